//! A problem without atoms whose Lagrangian lies below the primal's, and touches it at a solution of the dual.
//!
//! Each term that entered the dual through its conjugate becomes its tangent `⟨ν, u⟩ − price`. A curved constraint moves into the
//! objective at its multiplier, and leaves only its value behind. A bound on that problem is a bound on the primal.

use super::Dual;
use super::adjoint::Weighted;
use super::atoms::AtomTerm;
use super::quadratic::Collected;
use crate::error::Result;
use crate::linalg::vector::norm_inf;
use crate::model::atom::Domain;
use crate::model::expr::Op;
use crate::model::{Expander, Expr, Problem};

/// Stands for a value that is not finite, as outside an atom's domain. It fails every check, and overflows in none.
const OUT_OF_REACH: f64 = 1e100;

/// What took the place of the curved terms. The weights are in the variables of the whole dual.
#[derive(Clone, Default)]
pub(super) struct Tangents {
    /// The bodies of the curved constraints.
    rows: Vec<Weighted>,
    linear: Vec<Weighted>,
    constant: Expr,
    /// The objective's quadratic terms that stay as they are.
    kept: Vec<Weighted>,
    /// The slopes whose prices are finite only if they are nonnegative, by their indices.
    nonnegative: Vec<usize>,
    /// The constraints of the dual within which the tangents lie below their terms.
    pub(super) limits: Vec<usize>,
    /// Each term, with the indices of its slopes.
    pub(super) terms: Vec<(Expr, Vec<usize>)>,
}

impl Tangents {
    pub(super) fn new(
        rows: Vec<Weighted>,
        Collected { seeds, constant, left, .. }: Collected,
        atoms: &[AtomTerm],
    ) -> Self {
        let mut tangents = Self { rows, linear: seeds, constant, kept: left, ..Self::default() };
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

impl Dual {
    /// Whether the objective of the [minorant](Self::minorant) differs from the primal's.
    pub(crate) fn has_tangents(&self) -> bool {
        !self.tangents.terms.is_empty() || !self.tangents.rows.is_empty()
    }

    /// At the columns `of_dual` of the [whole](Self::whole) dual, with the relative amount by which those miss the limits on the
    /// slopes. Without the primal's own `columns`, the curved constraints have the value zero.
    pub(crate) fn minorant(&self, of_dual: &[f64], columns: Option<&[f64]>) -> Result<(Problem, f64)> {
        let Tangents { rows, linear, constant, kept, nonnegative, limits, .. } = &self.tangents;
        let (model, dual, mut minorant) =
            (self.extended.model(), self.whole().model(), self.extended.clone());
        let mut point = of_dual.to_vec();
        for &index in nonnegative {
            point[dual.variables[index].span()].iter_mut().for_each(|slope| *slope = slope.max(0.0));
        }
        let (mut at, mut primal) =
            (Expander::at(dual, &point), columns.map(|columns| Expander::at(model, columns)));
        let mut value_of = |expr: &Expr| match &mut primal {
            Some(primal) => numbers(primal, expr),
            None => Ok(Expr::zeros(expr.dimensions())),
        };

        let mut cost = model.objective.affine_part().scaled(model.sense.sign()) + numbers(&mut at, constant)?;
        kept.iter().for_each(|(node, weight)| cost += weight.inner_product(node));
        for (expr, weight) in rows.iter().chain(linear) {
            let rest = expr.with_curved_nodes(|node| match node.op() {
                Op::FeatureNorm(_) => node.clone(),
                _ => Expr::zeros(node.dimensions()),
            });
            cost += numbers(&mut at, weight)?.inner_product(&rest);
        }
        for (body, weight) in rows {
            cost -= numbers(&mut at, weight)?.inner_product(&value_of(body)?);
        }
        minorant.optimize(model.sense, cost.scaled(model.sense.sign()));
        for (index, block) in
            model.constraints.iter().enumerate().filter(|(_, block)| block.body.traits().curved)
        {
            minorant.edit().constraints[index].body = value_of(&block.body)?;
        }

        let mut miss = 0.0_f64;
        for block in limits.iter().map(|&row| &dual.constraints[row]) {
            let sizes = block
                .body
                .variable_indices()
                .into_iter()
                .map(|index| norm_inf(&point[dual.variables[index].span()]));
            let violation = at.violations(block).map_or(f64::INFINITY, |violations| norm_inf(&violations));
            miss = miss.max(violation / (1.0 + sizes.fold(0.0, f64::max)));
        }
        Ok((minorant, miss))
    }
}

fn numbers(at: &mut Expander<'_>, expr: &Expr) -> Result<Expr> {
    let usable =
        |&value: &f64| if value.is_nan() { OUT_OF_REACH } else { value.clamp(-OUT_OF_REACH, OUT_OF_REACH) };
    Ok(Expr::dense(Vec::from_iter(at.values(expr)?.iter().map(usable)), expr.dimensions()))
}
