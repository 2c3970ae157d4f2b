//! Gives feature vectors coordinates, for a problem that cannot be solved through its kernel dual.
//!
//! Only the part of `w` in the span of its points changes its values, and any other part only adds to its norm. With
//! `K = UΛUᵀ`, that part has the orthonormal coordinates `v`, the values `UΛ^½v` and the coefficients `UΛ^−½v`.

use super::collect::collect_norms;
use crate::error::Result;
use crate::kernel::Spectrum;
use crate::linalg::Threads;
use crate::model::expr::{Op, Selection};
use crate::model::{Expr, Model, Multipliers, Point, Problem, ToExpr};

pub(crate) struct Coordinates {
    /// With one more variable for each feature vector, and none of those.
    pub(crate) problem: Problem,
    original: Problem,
    spectra: Vec<Spectrum>,
}

/// Whether the norm of a feature vector is anywhere but a term of the objective, and cannot be moved there.
pub(crate) fn has_bounded_norm(problem: &Problem) -> Result<bool> {
    if problem.checked()?.features.is_empty() || problem.model().is_conic() {
        return Ok(false);
    }
    let collected = collect_norms(problem)?;
    let holds_norm = |expr: &Expr| {
        let nodes = expr.nodes_where(|node| node.traits().features && node.traits().curved);
        nodes.iter().any(|node| matches!(node.op(), Op::FeatureNorm(_)))
    };
    let Model { objective, constraints, .. } = collected.model();
    let nested = objective
        .nodes_where(|node| node.traits().beyond_quadratic)
        .into_iter()
        .filter(|node| node.is_curved_node());
    Ok(constraints.iter().map(|block| &block.body).chain(nested).any(holds_norm))
}

impl Coordinates {
    pub(crate) fn new(original: &Problem, threads: Threads) -> Result<Self> {
        let (model, mut problem) = (original.checked()?, original.clone());
        let spectra: Vec<Spectrum> =
            model.features.iter().map(|feature| feature.gram.spectrum(threads)).collect::<Result<_>>()?;
        problem.edit().features.clear();
        let mut stand_ins = Vec::new();
        for (feature, spectrum) in model.features.iter().zip(&spectra) {
            let v = problem.vector(&feature.name, spectrum.values.len()).to_expr();
            stand_ins.push((v.squared().summed(), spectrum.vectors_times(0.5).to_expr().product(false, &v)));
        }
        let is_leaf = |node: &Expr| matches!(node.op(), Op::FeatureNorm(_) | Op::FeatureValues(..));
        let stand_in = |leaf: &Expr| match leaf.op() {
            Op::FeatureNorm(key) if model.feature(*key).is_ok() => stand_ins[key.index].0.clone(),
            Op::FeatureValues(key, points)
                if let Some(start) = model.features[key.index].gram.offset_of(points) =>
            {
                stand_ins[key.index].1.part(&Selection::Range { start, len: leaf.len() })
            }
            _ => leaf.clone(),
        };
        let explicit = problem.edit();
        for expr in
            explicit.constraints.iter_mut().map(|block| &mut block.body).chain([&mut explicit.objective])
        {
            *expr = expr.rebuilt(|node| node.traits().features && !is_leaf(node), stand_in);
        }
        Ok(Self { problem, original: original.clone(), spectra })
    }

    pub(crate) fn point(&self, point: &Point) -> Point {
        let (ordinary, mut rest) = point.entries().split_at(self.original.variable_count());
        let mut columns = ordinary.to_vec();
        for spectrum in &self.spectra {
            let v = rest.split_off(..spectrum.values.len()).unwrap_or_default();
            columns.extend(&(spectrum.vectors_times(-0.5) * nalgebra::DVector::from_column_slice(v)));
        }
        Point::from_columns(&self.original, columns)
    }

    pub(crate) fn multipliers(&self, multipliers: &Multipliers) -> Multipliers {
        let (model, mut restored) = (self.original.model(), Multipliers::zero(&self.original));
        let (ordinary, first_row) = (model.ordinary_columns(), self.problem.variable_count());
        for (own, given) in
            [(&mut restored.lower, &multipliers.lower), (&mut restored.upper, &multipliers.upper)]
        {
            own[..ordinary].copy_from_slice(&given[..ordinary]);
            own[model.columns()..].copy_from_slice(&given[first_row..]);
        }
        restored
    }
}
