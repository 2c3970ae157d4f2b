//! A start from the basis of the rows, which is far from optimal. So long a way needs the steepest edges, and costs without ties.

use super::form::Form;
use super::limits::{Halt, Limits};
use super::state::Simplex;
use crate::program::Qp;

/// The least share of itself, and of 1, by which each cost moves.
const PERTURBATION: f64 = 1e-6;

impl Simplex {
    /// At a basis that is optimal for nearby costs, if the dual method finds one. [`Self::optimise`] does the rest.
    pub(crate) fn from_scratch(qp: &Qp, tolerance: f64, limits: &Limits<'_>) -> Result<Self, Halt> {
        let mut simplex = Self::new(Form::new(qp, &vec![0.0; qp.columns()]));
        simplex.tolerance = tolerance;
        simplex.tableau.adopt(|_| false, limits)?;
        let form = &simplex.tableau.form;
        for (k, value) in simplex.values.iter_mut().enumerate() {
            let cheaper = if form.costs[k] < 0.0 { form.upper[k] } else { form.lower[k] };
            *value = if cheaper.is_finite() && form.costs[k] != 0.0 { cheaper } else { 0.0 };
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
        Ok(simplex)
    }
}
