//! From a solution of a derived dual to one of its primal, measured there.

use super::bridge::Bridge;
use super::{Outcome, Settings, Solution, Statistics, WayBack};
use crate::check::{measure, objective_unit};
use crate::duality::Dual;
use crate::error::Result;
use crate::linalg::Threads;
use crate::linalg::vector::all_finite;
use crate::model::Point;
use crate::program::{Candidate, Kind, lower};

/// A recovered solution may be this many times less accurate than the dual's, or than the default tolerance.
const LOSS: f64 = 1e3;

/// A solution of the dual that is rougher than this is no optimum, and is recovered as it is.
const ROUGH: f64 = 1e-4;

impl Dual {
    /// The primal point and multipliers that a solution of the dual stands for. The objectives and
    /// residuals are measured afresh, on the primal, at the parameter values that it was solved for.
    ///
    /// Where an atom is nearly flat, or a bound on a norm is slack, the dual's optimum does not fix the point. The primal
    /// is then solved for it.
    ///
    /// # Errors
    /// If the solution is not one of [`problem`](Self::problem).
    #[track_caller]
    pub fn recover(&self, solution: &Solution) -> Result<Solution> {
        let model = self.problem().model();
        solution.multipliers().check_in(model)?;
        let y = (0..model.columns() + model.rows()).map(|k| solution.multipliers().net(k)).collect();
        let of_dual = Candidate { x: solution.point().columns_in(model)?.to_vec(), y };
        let (dual, settings) = (self.with_parameters_of(solution.point().problem()), Settings::new());
        let recovered = assess(&dual, &Bridge::new(&dual)?, &of_dual, solution.statistics())?;
        let is_lost = recovered.accuracy() > LOSS * solution.accuracy().max(settings.tolerance);
        if is_lost
            && solution.accuracy() <= ROUGH
            && !dual.extended.model().is_conic()
            && let Outcome::Optimal(solved) = dual.primal.solve_with(&settings)?
        {
            return Ok(solved);
        }
        Ok(recovered.carried(&WayBack { problem: &dual.primal, explicit: None }))
    }
}

/// Carries a point of the dual back, and measures it on the problem that the dual was derived from.
pub(super) fn assess(
    dual: &Dual,
    bridge: &Bridge,
    of_dual: &Candidate,
    statistics: Statistics,
) -> Result<Solution> {
    let (primal, threads) = (&dual.extended, Threads::AtMost(1));
    let below = |columns: Option<&[f64]>| {
        Ok(lower(dual.minorant(&of_dual.x, columns)?.checked()?, threads)?.unchecked())
    };
    let mut stated = below(None)?;
    let candidate = bridge.cross(&stated.qp, of_dual, Kind::Point);
    if all_finite(&candidate.x) && primal.model().constraints.iter().any(|block| block.body.traits().curved) {
        stated = below(Some(&candidate.x))?;
    }
    let mut measures = measure(&stated, &candidate)?;
    if primal.model().objective.traits().beyond_quadratic {
        let objective = primal.objective_at(&Point::from_columns(primal, candidate.x.clone()))?;
        measures = measures.with_objective(primal.sense().sign() * objective, objective_unit(&stated));
    }
    Ok(Solution::new(primal, candidate, measures, statistics))
}
