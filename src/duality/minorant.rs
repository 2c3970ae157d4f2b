//! A problem without atoms whose Lagrangian lies below the primal's, and touches it at a solution of the dual.
//!
//! Each term that entered the dual through its conjugate becomes its tangent `⟨ν, u⟩ − price`. A curved constraint moves into the
//! objective at its multiplier, and leaves only its value behind. A bound on that problem is a bound on the primal.

use super::Dual;
use super::adjoint::Weighted;
use super::atoms::AtomTerm;
use super::quadratic::Collected;
use super::sides::Side;
use crate::error::Result;
use crate::linalg::vector::norm_inf;
use crate::model::atom::Domain;
use crate::model::expr::{Op, Selection};
use crate::model::{Expander, Expr, Problem};

/// Stands for a value that is not finite, as outside an atom's domain. It fails every check, and overflows in none.
const OUT_OF_REACH: f64 = 1e100;

/// What took the place of the curved terms. The weights are in the variables of the whole dual.
#[derive(Clone, Default)]
pub(super) struct Tangents {
    /// Each side of a curved constraint: that constraint's index, the side's entries, and its net multiplier.
    rows: Vec<(usize, Selection, Expr)>,
    /// Expressions whose affine parts count. The bodies of those sides are among them.
    linear: Vec<Weighted>,
    constant: Expr,
    /// The objective's quadratic terms that stay as they are.
    kept: Vec<Weighted>,
    /// The slopes whose prices are finite only if they are nonnegative, by their indices.
    nonnegative: Vec<usize>,
    /// The constraints of the dual within which the tangents lie below their terms.
    pub(super) domain_rows: Vec<usize>,
    /// Each term, with the indices of its slopes.
    pub(super) terms: Vec<(Expr, Vec<usize>)>,
}

impl Tangents {
    /// `bodies` are those of the `sides`, with their weights.
    pub(super) fn new(
        sides: &[Side<'_>],
        bodies: Vec<Weighted>,
        collected: Collected,
        atoms: &[AtomTerm],
    ) -> Self {
        let rows = sides
            .iter()
            .zip(&bodies)
            .map(|(side, body)| (side.block.key.index, side.entries.clone(), body.1.clone()))
            .collect();
        let Collected { seeds, constant, left, .. } = collected;
        let mut tangents =
            Self { rows, linear: [bodies, seeds].concat(), constant, kept: left, ..Self::default() };
        for atom in atoms {
            let slopes = || atom.conjugate.slopes.iter();
            tangents.linear.extend(atom.seeds(true));
            tangents.constant -= atom.conjugate.price.summed();
            tangents
                .nonnegative
                .extend(slopes().filter(|own| own.domain != Domain::All).map(|own| own.variable.key.index));
            tangents.terms.push((atom.node.clone(), slopes().map(|own| own.variable.key.index).collect()));
        }
        tangents
    }
}

pub(crate) struct Minorant {
    pub(crate) problem: Problem,
    /// The most by which the point violates a curved constraint, over the size of its bound and its coefficients.
    pub(crate) primal_residual: f64,
    /// The same for the slopes and their constraints.
    pub(crate) dual_residual: f64,
}

impl Dual {
    /// Whether the objective of the [minorant](Self::minorant) differs from the primal's.
    pub(crate) fn has_tangents(&self) -> bool {
        !self.tangents.terms.is_empty() || !self.tangents.rows.is_empty()
    }

    /// At the columns `of_dual` of the [whole](Self::whole) dual. Without the primal's own `columns`, the curved constraints have the
    /// value zero.
    pub(crate) fn minorant(&self, of_dual: &[f64], columns: Option<&[f64]>) -> Result<Minorant> {
        let Tangents { rows, linear, constant, kept, nonnegative, domain_rows, .. } = &self.tangents;
        let (model, dual, mut minorant) =
            (self.extended.model(), self.whole().model(), self.extended.clone());
        let mut point = of_dual.to_vec();
        for &index in nonnegative {
            point[dual.variables[index].span()].iter_mut().for_each(|slope| *slope = slope.max(0.0));
        }
        let mut at = Expander::at(dual, &point);
        let mut cost = model.objective.affine_part().scaled(model.sense.sign()) + numbers(&mut at, constant)?;
        kept.iter().for_each(|(node, weight)| cost += weight.inner_product(node));
        for (expr, weight) in linear {
            let rest = expr.with_curved_nodes(|node| match node.op() {
                Op::FeatureNorm(_) => node.clone(),
                _ => Expr::zeros(node.dimensions()),
            });
            cost += numbers(&mut at, weight)?.inner_product(&rest);
        }

        let (mut primal, mut primal_residual) = (Expander::at(model, columns.unwrap_or_default()), 0.0_f64);
        for (index, block) in
            model.constraints.iter().enumerate().filter(|(_, block)| block.body.traits().curved)
        {
            let mut values = vec![0.0; block.body.len()];
            if columns.is_some() {
                let ([lower, upper], sizes) =
                    (primal.bounds_of(block)?, primal.terms(&block.body)?.largest_coefficients(values.len()));
                for (k, value) in primal.values(&block.body)?.iter().map(usable).enumerate() {
                    values[k] = value.max(lower[k]).min(upper[k]);
                    primal_residual = primal_residual
                        .max((value - values[k]).abs() / (sizes[k].min(1.0) + values[k].abs()));
                }
            }
            minorant.edit().constraints[index].body = Expr::dense(values, block.body.dimensions());
        }
        for (constraint, entries, weight) in rows {
            cost -= numbers(&mut at, weight)?
                .inner_product(&minorant.model().constraints[*constraint].body.part(entries));
        }
        minorant.optimize(model.sense, cost.scaled(model.sense.sign()));

        let mut dual_residual = 0.0_f64;
        for block in domain_rows.iter().map(|&row| &dual.constraints[row]) {
            let sizes = block
                .body
                .variable_indices()
                .into_iter()
                .map(|index| norm_inf(&point[dual.variables[index].span()]));
            let violation = at.violations(block).map_or(f64::INFINITY, |violations| norm_inf(&violations));
            dual_residual = dual_residual.max(violation / (1.0 + sizes.fold(0.0, f64::max)));
        }
        Ok(Minorant { problem: minorant, primal_residual, dual_residual })
    }
}

fn usable(&value: &f64) -> f64 {
    if value.is_nan() { OUT_OF_REACH } else { value.clamp(-OUT_OF_REACH, OUT_OF_REACH) }
}

fn numbers(at: &mut Expander<'_>, expr: &Expr) -> Result<Expr> {
    Ok(Expr::dense(Vec::from_iter(at.values(expr)?.iter().map(usable)), expr.dimensions()))
}
