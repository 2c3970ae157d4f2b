//! The numeric program that every model is compiled to, and that every method works on, as plain data.
//!
//! Bounds and multipliers are indexed over `v = (x, Ax)`: the columns, then the rows. A multiplier is
//! that of the upper side less that of the lower, so stationarity reads `∇f + y_x + Aᵀy_A = 0`.

mod assemble;
pub(crate) mod auxiliary;
mod build;
mod convexity;
mod kernel_qp;
mod ranges;
mod relaxation;
mod residuals;
mod separable_cost;
mod smooth;

pub(crate) use assemble::{Quadratic, is_dense};
pub(crate) use build::finite_vector;
pub(crate) use convexity::{MOST_SHIFT, concavity};
pub(crate) use kernel_qp::{GROUPS, KernelQp};
pub(crate) use ranges::Ranges;
pub(crate) use separable_cost::SeparableCost;
pub(crate) use smooth::SmoothRow;

use std::ops::Range;

use crate::cone::Cone;
use crate::kernel::Gram;
use crate::linalg::vector::{add_scaled, norm_inf};
use crate::linalg::{Sparse, Symmetric};

/// The limits of an entry that has none.
pub(crate) const FREE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// Minimise `½xᵀPx + qᵀx + constant` subject to `lower ≤ (x, Ax) ≤ upper`.
///
/// The rows of a cone have equal limits, its apex, and `Ax` less the apex must lie in the cone. Minus
/// their multipliers lie in the dual cone. An equality is the case of the cone `{0}`.
#[derive(Clone, Debug)]
pub(crate) struct Qp {
    pub(crate) hessian: Symmetric,
    pub(crate) linear: Vec<f64>,
    pub(crate) constant: f64,
    pub(crate) matrix: Sparse,
    pub(crate) lower: Vec<f64>,
    pub(crate) upper: Vec<f64>,
    /// Each cone with its first row, in order.
    pub(crate) cones: Vec<(usize, Cone)>,
    pub(crate) smooth: Vec<SmoothRow>,
}

/// Minimise `½xᵀPx + qᵀx` subject to bounds on `x`, rows `l ≤ Ax ≤ u`, and rows `Gx + h` that lie in cones.
///
/// [The module](crate::conic) has an example.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) qp: Qp,
    /// A model's objective can have terms that would lose accuracy or sparsity if they were multiplied out.
    pub(crate) squares: Squares,
    pub(crate) features: Vec<FeatureColumns>,
    /// For each column, the total size of the terms that were added up to its linear coefficient. Only
    /// lowering fills it, with the terms that no template follows.
    pub(crate) linear_terms: Vec<f64>,
    /// How far slight negative curvature could take the objective below its tangents, within the constraints.
    pub(crate) concavity: f64,
}

/// `Σ weightsᵢ(formsᵢᵀx + offsetsᵢ)²`, with one column of `forms` for each square.
#[derive(Clone, Debug)]
pub(crate) struct Squares {
    pub(crate) forms: Sparse,
    pub(crate) offsets: Vec<f64>,
    pub(crate) weights: Vec<f64>,
}

/// The columns of a feature vector `w = Σ βᵢΦ(xᵢ)`. A point holds `β` in them, the program's
/// coefficients multiply `Kβ`, and the objective has the further term `weight·‖w‖²`.
#[derive(Clone, Debug)]
pub(crate) struct FeatureColumns {
    pub(crate) columns: Range<usize>,
    pub(crate) weight: f64,
    pub(crate) gram: Gram,
}

/// A point with multipliers, or a direction of each.
#[derive(Clone, Debug, Default)]
pub(crate) struct Candidate {
    pub(crate) x: Vec<f64>,
    pub(crate) y: Vec<f64>,
}

/// A ray is a difference of points, so constant terms drop out when it is carried back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Point,
    Ray,
}

impl Program {
    pub(crate) fn of(qp: Qp) -> Self {
        let squares = Squares::none(qp.columns());
        Self { qp, squares, features: Vec::new(), linear_terms: Vec::new(), concavity: 0.0 }
    }

    pub(crate) fn has_objective(&self) -> bool {
        norm_inf(&self.qp.linear) > 0.0 || !self.squares.weights.is_empty() || self.qp.hessian.stored() > 0
    }

    /// The same constraints under an objective that is bounded below: zero, or the norms of the feature vectors.
    pub(crate) fn feasibility(&self) -> Self {
        let n = self.qp.columns();
        let qp = Qp { hessian: Symmetric::zeros(n), linear: vec![0.0; n], constant: 0.0, ..self.qp.clone() };
        let features = self.features.iter().map(|feature| FeatureColumns { weight: 1.0, ..feature.clone() });
        Self { features: features.collect(), ..Self::of(qp) }
    }
}

impl Squares {
    /// What each squares at this point.
    pub(crate) fn arguments(&self, x: &[f64]) -> Vec<f64> {
        let mut arguments = self.offsets.clone();
        self.forms.add_transposed_product(&mut arguments, x);
        arguments
    }

    pub(crate) fn none(columns: usize) -> Self {
        Self { forms: Sparse::zeros(columns, 0), offsets: Vec::new(), weights: Vec::new() }
    }
}

impl Qp {
    pub(crate) fn columns(&self) -> usize {
        self.linear.len()
    }

    pub(crate) fn rows(&self) -> usize {
        self.matrix.rows()
    }

    /// Writes `(x, Ax)`.
    pub(crate) fn write_activities(&self, activities: &mut [f64], x: &[f64]) {
        let (columns, rows) = activities.split_at_mut(x.len());
        columns.copy_from_slice(x);
        rows.fill(0.0);
        self.matrix.add_product(rows, x);
    }

    /// Whether all its constraints are linear.
    pub(crate) fn is_polyhedral(&self) -> bool {
        self.cones.is_empty() && self.smooth.is_empty()
    }

    /// Whether a cone is semidefinite.
    pub(crate) fn has_matrix(&self) -> bool {
        self.cones.iter().any(|(_, cone)| matches!(cone, Cone::Semidefinite(_)))
    }

    /// Each cone with its place in `(x, Ax)`.
    pub(crate) fn cone_spans(&self) -> impl Iterator<Item = (Cone, Range<usize>)> {
        self.cones
            .iter()
            .map(|&(row, cone)| (cone, self.columns() + row..self.columns() + row + cone.dimension()))
    }

    /// For each entry of `(x, Ax)`, whether it belongs to a cone.
    pub(crate) fn in_cones(&self) -> Vec<bool> {
        let mut in_cones = vec![false; self.lower.len()];
        self.cone_spans().for_each(|(_, span)| in_cones[span].fill(true));
        in_cones
    }

    /// The first entry of `(x, Ax)` whose lower limit is above its upper one.
    pub(crate) fn first_crossed(&self) -> Option<usize> {
        self.lower.iter().zip(&self.upper).position(|(lower, upper)| lower > upper)
    }

    /// The bound that a multiplier of this sign weighs.
    pub(crate) fn weighed_bound(&self, index: usize, multiplier: f64) -> f64 {
        if multiplier > 0.0 { self.upper[index] } else { self.lower[index] }
    }

    pub(crate) fn nearer_limit(&self, index: usize, value: f64) -> f64 {
        let [lower, upper] = [self.lower[index], self.upper[index]];
        if value - lower < upper - value { lower } else { upper }
    }

    /// For each entry of `(x, Ax)`, whether it seems to bind: whether its slack is below its multiplier, or lost among its terms.
    pub(crate) fn binding(&self, Candidate { x, y }: &Candidate) -> Vec<bool> {
        const LOST: f64 = 1e-12;
        let [mut values, mut terms] = [(); 2].map(|()| vec![0.0; y.len()]);
        self.write_activities(&mut values, x);
        self.matrix.entries().for_each(|(i, j, a)| terms[x.len() + i] += (a * x[j]).abs());
        let slack = |k: usize| (values[k] - self.lower[k]).min(self.upper[k] - values[k]);
        (0..y.len()).map(|k| slack(k) <= y[k].abs().max(LOST * terms[k])).collect()
    }

    /// The point of `[lower, upper]` nearest to `value`.
    pub(crate) fn clip(&self, index: usize, value: f64) -> f64 {
        value.max(self.lower[index]).min(self.upper[index])
    }

    /// The nearest step that never meets a bound, however long it is continued.
    pub(crate) fn clip_direction(&self, index: usize, step: f64) -> f64 {
        if self.weighed_bound(index, step).is_finite() { 0.0 } else { step }
    }

    /// The nearest multiplier that weighs a finite bound.
    pub(crate) fn clip_multiplier(&self, index: usize, multiplier: f64) -> f64 {
        if self.weighed_bound(index, multiplier).is_finite() { multiplier } else { 0.0 }
    }
}

impl Candidate {
    pub(crate) fn zero(qp: &Qp) -> Self {
        Self { x: vec![0.0; qp.columns()], y: vec![0.0; qp.lower.len()] }
    }

    /// Unlike a derived `clone_from`, this keeps its storage.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.x.clone_from(&other.x);
        self.y.clone_from(&other.y);
    }

    pub(crate) fn set_difference(&mut self, new: &Self, old: &Self) {
        self.copy_from(new);
        add_scaled(&mut self.x, -1.0, &old.x);
        add_scaled(&mut self.y, -1.0, &old.y);
    }
}
