//! An objective `qᵀx + c + uᵀSu + Σ weight·‖w‖²`, with `u` affine in `x`, and the proof that it is convex.

use super::affine::{Affine, Entry, dot};
use super::definite::{RankFinder, is_semidefinite};
use super::expand::Expander;
use super::{Proved, Unproved};
use crate::interval::Interval;
use crate::model::expr::Op;
use crate::model::{Model, ToExpr};

/// The most points of a Gram matrix that is proved semidefinite by its entries.
const MAX_TESTED_POINTS: usize = 2000;

#[derive(Clone)]
pub(super) struct Objective {
    /// One row: `q` and `c`.
    pub(super) linear: Affine,
    pub(super) arguments: Affine,
    /// `S`.
    pub(super) inner: Affine,
    /// One for each feature vector.
    pub(super) weights: Vec<Interval>,
    /// Whether it is proved convex, along with any kernel.
    pub(super) is_convex: bool,
}

impl Objective {
    /// As one to minimise.
    pub(super) fn of(model: &Model, expander: &mut Expander<'_>, finder: RankFinder<'_>) -> Proved<Self> {
        let terms = expander.terms(&model.objective.scaled(model.sense.sign()))?;
        let (mut arguments, mut inner) = (Affine::empty(model.columns()), Vec::<Entry>::new());
        let (mut weights, mut is_evident) = (vec![Interval::ZERO; model.features.len()], true);
        for (node, entries) in &terms.curved {
            let (first, weight) = (arguments.rows(), entries.iter().map(|entry| entry.2).sum::<Interval>());
            match node.op() {
                Op::Square(operand) => {
                    arguments.append(&expander.affine(operand)?);
                    inner.extend(entries.iter().map(|&(_, k, weight)| (first + k, first + k, weight)));
                    is_evident &= entries.iter().all(|entry| entry.2.low() >= 0.0);
                }
                Op::Times([a, b]) => {
                    [a, b]
                        .into_iter()
                        .try_for_each(|operand| expander.affine(operand).map(|u| arguments.append(&u)))?;
                    let pairs =
                        entries.iter().map(|&(_, k, weight)| (first + k, first + a.len() + k, weight * 0.5));
                    inner.extend(pairs.flat_map(|(i, j, half)| [(i, j, half), (j, i, half)]));
                    is_evident = false;
                }
                Op::QuadForm([operand, matrix]) => {
                    arguments.append(&expander.affine(operand)?);
                    let block = expander.symmetric_part(matrix, weight)?;
                    inner.extend(block.entries().map(|(i, j, value)| (first + i, first + j, value)));
                    is_evident &= weight.low() >= 0.0
                        && matches!(matrix.op(), Op::Gram(gram) if gram.is_proved_kernel());
                }
                Op::FeatureNorm(key) => weights[key.index] += weight,
                _ => return Err(Unproved::Unsupported("an atom outside a conic form")),
            }
        }
        let inner =
            Affine::new(arguments.rows(), inner.iter().copied(), vec![Interval::ZERO; arguments.rows()]);
        let is_convex = is_evident || is_semidefinite(&inner, finder);
        let mut objective = Self { linear: terms.affine, arguments, inner, weights, is_convex };
        if !is_convex && !matches!(&terms.curved[..], [(node, _)] if matches!(node.op(), Op::QuadForm(_))) {
            objective.multiply_out();
            objective.is_convex = is_semidefinite(&objective.inner, finder);
        }
        for (feature, weight) in model.features.iter().zip(&objective.weights) {
            let gram = &feature.gram;
            objective.is_convex &= weight.low() >= 0.0
                && (gram.is_proved_kernel()
                    || (gram.order() <= MAX_TESTED_POINTS
                        && is_semidefinite(
                            &expander.symmetric_part(&gram.to_expr(), Interval::ONE)?,
                            finder,
                        )));
        }
        Ok(objective)
    }

    /// Makes `u` the point itself. The terms may not all be convex though their sum is.
    fn multiply_out(&mut self) {
        let (n, image) = (self.arguments.columns(), self.inner.after(&self.arguments));
        let total = self.arguments.transposed().after(&image);
        let costs = total.offsets.iter().enumerate().map(|(j, &cost)| (0, j, cost * 2.0));
        let constant = self.linear.offset(0) + dot(&self.arguments.offsets, &image.offsets);
        self.linear = Affine::new(n, self.linear.entries().chain(costs), vec![constant]);
        self.arguments = Affine::new(n, (0..n).map(|j| (j, j, Interval::ONE)), vec![Interval::ZERO; n]);
        self.inner = total.linear();
    }

    /// The constant zero.
    pub(super) fn cleared(&self) -> Self {
        let n = self.linear.columns();
        Self {
            linear: Affine::new(n, std::iter::empty(), vec![Interval::ZERO]),
            arguments: Affine::empty(n),
            inner: Affine::empty(0),
            weights: vec![Interval::ZERO; self.weights.len()],
            is_convex: true,
        }
    }
}
