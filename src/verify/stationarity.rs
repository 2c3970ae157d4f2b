//! How far a point is from minimising a Lagrangian that has kinks, or a domain with an edge.
//!
//! There the optimality condition is `0 ∈ ∂L(x)`, and the one subgradient that the atoms give need not be the one that
//! vanishes. With `L = S + N`, where `N` is the atoms on their domains, the gradient mapping `x − prox_N(x − ∇S(x))` is zero
//! exactly where the condition holds. Unlike a subgradient it is continuous, so it is small for a point that is nearly right.

use std::collections::BTreeSet;

use crate::compile::Domains;
use crate::error::Result;
use crate::lagrangian::solve_closely;
use crate::linalg::vector::{all_finite, dot, norm_inf};
use crate::model::expr::Op;
use crate::model::{Bounds, Expander, Expr, Model, Point, Problem};
use crate::solver::Allowance;

/// How near a kink must be to count, as a share of the point's size. A solver's point misses it by less.
const REACH: f64 = 1e-6;

/// The share of the residual by which the gradient must change within that reach. A smaller kink cannot explain the residual.
const JUMP: f64 = 1e-3;

/// A residual below this is not worth a solve to lessen.
const NEGLIGIBLE: f64 = 1e-9;

/// `L` at fixed multipliers, and where it is measured.
pub(super) struct Stationarity<'a> {
    pub(super) function: &'a Expr,
    pub(super) point: &'a Point,
    /// Whether the variables' bounds are kept, so that their multipliers are not in `L`.
    pub(super) keeps_bounds: bool,
}

impl Stationarity<'_> {
    /// The `residual` that one subgradient leaves, or the gradient mapping if a kink or an edge makes that smaller.
    pub(super) fn refine(&self, residual: Vec<f64>) -> Result<Vec<f64>> {
        let problem = self.point.problem();
        if problem.model().is_conic() {
            return Ok(residual);
        }
        let (size, domains) = (norm(problem.model(), &residual)?, Domains::of(problem)?);
        if size <= NEGLIGIBLE || (size.is_finite() && self.is_smooth_along(&residual, &domains)?) {
            return Ok(residual);
        }
        Ok(match self.gradient_mapping(&domains)? {
            Some(mapping) if norm(problem.model(), &mapping)? < size => mapping,
            _ => residual,
        })
    }

    /// Whether a short step against the residual stays in the domains and meets no kink. If so, `L` really falls at that rate.
    fn is_smooth_along(&self, residual: &[f64], domains: &Domains) -> Result<bool> {
        let (model, x) = (self.point.problem().model(), self.point.columns());
        let length = REACH * (1.0 + norm_inf(x)) / norm_inf(residual);
        let moved = Vec::from_iter(x.iter().zip(residual).map(|(x, entry)| x - length * entry));
        let mut there = Expander::at(model, &moved);
        let (before, after) =
            (Expander::at(model, x).gradient(self.function)?, there.gradient(self.function)?);
        let is_close = |(before, after): (&f64, &f64)| (before - after).abs() <= JUMP * norm_inf(residual);
        Ok(before.iter().zip(&after).all(is_close) && domains.violation(&mut there) == 0.0)
    }

    /// There is none if the atoms are not convex, or the solve for the proximal point ends without one.
    fn gradient_mapping(&self, domains: &Domains) -> Result<Option<Vec<f64>>> {
        let (problem, x) = (self.point.problem(), self.point.columns());
        let (mut here, mut atoms) = (problem.expander_at(self.point)?, Expr::default());
        for (node, weights) in here.terms(self.function)?.curved {
            if node.traits().beyond_quadratic {
                let mut dense = vec![0.0; node.len()];
                weights.iter().for_each(|weight| dense[weight.index as usize] += weight.value);
                atoms += Expr::dense(dense, node.dimensions()).inner_product(&node);
            }
        }
        let smooth = here.gradient(&self.function.minus(&atoms))?;
        let centre = Vec::from_iter(x.iter().zip(&smooth).map(|(x, gradient)| x - gradient));
        let Some(distance) = half_squared_distance(problem, &centre) else { return Ok(None) };

        let mut proximal = problem.clone();
        proximal.edit().constraints.clear();
        if !self.keeps_bounds {
            proximal.edit().variables.iter_mut().for_each(|block| block.bounds = Bounds::None);
        }
        domains.impose(&mut proximal);
        proximal.minimize(&atoms + distance);
        let Ok(outcome) = solve_closely(&proximal, &Allowance::default()) else { return Ok(None) };
        let Ok(solution) = outcome.optimal() else { return Ok(None) };
        let mut mapping = Vec::from_iter(x.iter().zip(solution.point().columns()).map(|(x, near)| x - near));

        // Where no atom or bound acts the mapping is the gradient, which is known to more digits than the solve has.
        let bodies = domains.constraints.iter().map(|block| &block.body);
        let in_atoms: BTreeSet<usize> = bodies.chain([&atoms]).flat_map(Expr::variable_indices).collect();
        for (index, block) in proximal.model().variables.iter().enumerate() {
            if !in_atoms.contains(&index) && matches!(block.bounds, Bounds::None) {
                mapping[block.span()].copy_from_slice(&smooth[block.span()]);
            }
        }
        Ok(Some(mapping))
    }
}

/// `½‖x − centre‖²` up to a constant, if the problem's expressions evaluate each feature vector wherever the centre needs.
fn half_squared_distance(problem: &Problem, centre: &[f64]) -> Option<Expr> {
    let (model, mut rest) = (problem.model(), centre.to_vec());
    let mut take = |first: usize, like: &Expr| {
        let entries = rest[first..][..like.len()].iter_mut().map(std::mem::take);
        Expr::dense(Vec::from_iter(entries), like.dimensions())
    };
    let mut distance: Expr = model.features.iter().map(|feature| 0.5 * feature.norm_squared()).sum();
    for block in &model.variables {
        distance += 0.5 * block.body.minus(&take(block.start, &block.body)).squared().summed();
    }
    let exprs = model.constraints.iter().map(|block| &block.body).chain([&model.objective]);
    for node in exprs.flat_map(|expr| expr.nodes_where(|node| node.traits().features)) {
        if let Op::FeatureValues(key, points) = node.op() {
            let offset = model.features[key.index].gram.offset_of(points)?;
            distance -= take(model.feature_columns(key.index).start + offset, node).inner_product(node);
        }
    }
    rest.iter().all(|&entry| entry == 0.0).then_some(distance)
}

/// The largest entry, with a feature vector counting as its length. It is infinite if an entry is not a number.
fn norm(model: &Model, columns: &[f64]) -> Result<f64> {
    if !all_finite(columns) {
        return Ok(f64::INFINITY);
    }
    let mut largest = norm_inf(&columns[..model.ordinary_columns()]);
    for (index, feature) in model.features.iter().enumerate() {
        let beta = &columns[model.feature_columns(index)];
        largest = largest.max(dot(beta, &feature.gram.times(beta)?).abs().sqrt());
    }
    Ok(largest)
}
