//! A start from the basis of the rows, which is far from optimal. So long a way needs the steepest edges, and costs without ties.

use super::form::Form;
use super::limits::{Halt, Limits};
use super::state::Simplex;
use crate::program::Qp;

/// The least share of itself, and of 1, by which each cost moves.
const PERTURBATION: f64 = 1e-6;

/// A variable whose cost would take it without end stops here at first, in units that make the bounds about 1. Few end there,
/// whereas shifting their costs would leave thousands of primal steps.
const ARTIFICIAL_BOUND: f64 = 1e4;

impl Simplex {
    /// At a basis that is optimal for nearby costs and bounds, if the dual method finds one. [`Self::optimise`] does the rest.
    pub(crate) fn from_scratch(qp: &Qp, tolerance: f64, limits: &Limits<'_>) -> Result<Self, Halt> {
        let mut simplex = Self::new(Form::new(qp, &vec![0.0; qp.columns()]));
        simplex.tolerance = tolerance;
        simplex.tableau.adopt(|_| false, limits)?;
        let form = &mut simplex.tableau.form;
        for (k, value) in simplex.values.iter_mut().enumerate().filter(|entry| form.costs[entry.0] != 0.0) {
            let (cheaper, other, way) = match form.costs[k] < 0.0 {
                true => (&mut form.upper[k], form.lower[k].max(0.0), 1.0),
                false => (&mut form.lower[k], form.upper[k].min(0.0), -1.0),
            };
            *cheaper = if cheaper.is_finite() { *cheaper } else { other + way * ARTIFICIAL_BOUND };
            *value = *cheaper;
        }
        simplex.recompute()?;
        for j in 0..qp.columns() {
            let size = PERTURBATION * (1.0 + simplex.reduced[j].abs()) * (1.0 + simplex.random.f64());
            let feasible = if simplex.dual_infeasibility(j) > 0.0 { 0.0 } else { simplex.reduced[j] };
            simplex.reduced[j] = feasible + simplex.way_inwards(j) * size;
        }
        simplex.overlaps = Some(vec![0.0; simplex.values.len()]);
        simplex.run_dual(0, limits)?;
        simplex.overlaps = None;
        simplex.tableau.form.follow_vectors(qp);
        Ok(simplex)
    }
}
