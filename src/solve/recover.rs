//! From a solution of a derived dual to one of its primal, measured there.

use super::outcome::{Outcome, Restriction};
use super::primal_recovery::PrimalRecovery;
use super::solution::Solution;
use super::solve_directly;
use crate::check::{measure, objective_unit};
use crate::compile::lower;
use crate::duality::Dual;
use crate::error::Result;
use crate::kernel::Gram;
use crate::linalg::Threads;
use crate::linalg::vector::all_finite;
use crate::model::Point;
use crate::program::{Candidate, Kind, Program};
use crate::solver::{Settings, Statistics};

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
        let recovered = Assessor::new(&dual, PrimalRecovery::new(&dual)?, None).assess(
            &of_dual,
            None,
            solution.statistics(),
        )?;
        let is_lost = recovered.least_tolerance() > LOSS * solution.least_tolerance().max(settings.tolerance);
        if is_lost
            && solution.least_tolerance() <= ROUGH
            && !dual.extended.model().is_conic()
            && let Outcome::Optimal(solved) = solve_directly(&dual.primal, &settings)?
        {
            return Ok(solved);
        }
        Ok(recovered.restricted(&Restriction { problem: &dual.primal, explicit: None }))
    }
}

/// Carries points of a dual back, and measures them on the problem that it was derived from.
pub(super) struct Assessor<'a> {
    dual: &'a Dual,
    recovery: PrimalRecovery,
    /// That problem, if it has no atoms and has been lowered.
    stated: Option<Program>,
}

impl<'a> Assessor<'a> {
    pub(super) fn new(dual: &'a Dual, recovery: PrimalRecovery, stated: Option<Program>) -> Self {
        Self { dual, recovery, stated }
    }

    /// `known` is the only feature vector's Gram matrix, if its product by the dual's coefficients is known.
    pub(super) fn assess(
        &mut self,
        of_dual: &Candidate,
        known: Option<Gram>,
        statistics: Statistics,
    ) -> Result<Solution> {
        let (mut primal, is_conic) = (self.dual.extended.clone(), self.stated.is_some());
        let below = |columns: Option<&[f64]>| {
            Ok(lower(self.dual.minorant(&of_dual.x, columns)?.checked()?, Threads::AtMost(1))?.unchecked())
        };
        let mut stated = self.stated.take().map_or_else(|| below(None), Ok)?;
        let candidate = self.recovery.cross(&stated.qp, of_dual, Kind::Point);
        if all_finite(&candidate.x)
            && primal.model().constraints.iter().any(|block| block.body.traits().curved)
        {
            stated = below(Some(&candidate.x))?;
        }
        if let Some(gram) = known {
            let gram = gram.aligned_with(&candidate.x[stated.features[0].columns.clone()]);
            (primal.edit().features[0].gram, stated.features[0].gram) = (gram.clone(), gram);
        }
        let mut measures = measure(&stated, &candidate)?;
        if primal.model().objective.traits().beyond_quadratic {
            let objective = primal.objective_at(&Point::from_columns(&primal, candidate.x.clone()))?;
            measures = measures.with_objective(primal.sense().sign() * objective, objective_unit(&stated));
        }
        self.stated = is_conic.then_some(stated);
        Ok(Solution::new(&primal, candidate, measures, statistics))
    }
}
