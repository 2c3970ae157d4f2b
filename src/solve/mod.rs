//! A model's way down to the solver and back, with the check on the model itself.

mod compiled;
mod derivative;
mod kernel_dual;
mod kernel_ray;
mod kernel_route;
mod kernel_run;
mod observer;
mod outcome;
mod pace;
mod parameter_range;
mod primal_recovery;
mod ranges;
mod recover;
mod remeasure;
mod resolve;
mod rowwise_dual;
mod solution;
mod source;
mod variation;

pub use derivative::Derivative;
pub(crate) use kernel_dual::{Breach, KernelDual};
pub(crate) use kernel_route::Hints;
pub use observer::Reply;
pub(crate) use observer::heeded;
pub(crate) use outcome::Restriction;
pub use outcome::{Infeasibility, Outcome, Stopped, Unboundedness};
pub use ranges::Ranges;
pub use resolve::Solver;
pub(crate) use rowwise_dual::{Checked, RowwiseDual, Workspace};
pub use solution::Solution;
pub(crate) use source::{Budget, Observer, feasibility_of, is_quadratic, solve_conic};
pub use variation::{Cotangent, Gradient, Tangent, Variation};

use crate::compile::{Coordinates, conic_form, has_bounded_norm};
use crate::duality::Dual;
use crate::error::Result;
use crate::model::Problem;
use crate::solver::{Settings, Through, not_linear};
use crate::status::{Caveat, Method, Status};
use kernel_route::solve_in_feature_space;
use primal_recovery::PrimalRecovery;
use recover::Assessor;

/// A recovered solution may be this many times less accurate than the dual's, or than the default tolerance.
const LOSS: f64 = 1e3;

/// A solution of the dual that is rougher than this is no optimum, and is recovered as it is.
const ROUGH: f64 = 1e-4;

/// Solves a problem, given with its conic form, for the outcome of either.
pub(crate) type Strategy = fn(&Problem, &Problem, &mut Budget<'_>) -> Result<Outcome>;

/// For the solves within a larger computation, which never ask for dual ascent.
pub(crate) fn solve_directly(problem: &Problem, settings: &Settings) -> Result<Outcome> {
    solve_by(solve_conic, problem, Hints::default(), &mut Budget::new(settings, None)?)
}

/// Gives feature vectors coordinates if they need them, and leaves to the `strategy` what the working set does not suit.
pub(crate) fn solve_by(
    strategy: Strategy,
    stated: &Problem,
    hints: Hints<'_>,
    budget: &mut Budget<'_>,
) -> Result<Outcome> {
    let Settings { threads, through, method, .. } = budget.settings;
    let _ceiling = threads.as_ceiling();
    if budget.settings.vertex && !stated.model().features.is_empty() {
        return Err(not_linear());
    }
    let is_primal_asked = through == Through::Primal && !stated.model().features.is_empty();
    let needs_coordinates = is_primal_asked || has_bounded_norm(stated)?;
    let explicit = needs_coordinates.then(|| Coordinates::new(stated, threads)).transpose()?;
    let problem = explicit.as_ref().map_or(stated, |explicit| &explicit.problem);
    let back = Restriction { problem, explicit: explicit.as_ref() };
    let outcome = budget.converting(&|iterate: &Solution| iterate.clone().restricted(&back), |budget| {
        if problem.model().features.len() == 1
            && method == Method::Auto
            && let Some(outcome) = solve_in_feature_space(problem, hints, budget)?
        {
            return Ok(outcome);
        }
        let conic = conic_form(problem)?;
        let conic = conic.as_ref().unwrap_or(problem);
        let mut outcome = strategy(problem, conic, budget)?;
        if let Outcome::Stopped(Stopped { reason: Status::Inaccurate | Status::NumericalError, best }) =
            &mut outcome
            && !is_quadratic(conic)
        {
            best.symptom.get_or_insert(Caveat::MayLackRoom);
        }
        Ok(outcome)
    })?;
    Ok(outcome.restricted(&back))
}

impl Dual {
    /// The primal point and multipliers that a solution of the dual stands for. The objectives and
    /// residuals are measured afresh, on the primal, at the parameter values that it was solved for.
    ///
    /// Where an atom is nearly flat, a constraint on an atom is slack, or the dual is at a kink, the dual's optimum does not fix the point. The primal
    /// is then solved for it.
    ///
    /// # Errors
    /// If the solution is not one of [`problem`](Self::problem).
    #[track_caller]
    pub fn recover(&self, solution: &Solution) -> Result<Solution> {
        let model = self.problem().model();
        solution.multipliers().check_in(model)?;
        solution.point().columns_in(model)?;
        let (dual, settings) = (self.with_parameters_of(solution.point().problem()), Settings::new());
        let recovered = Assessor::new(&dual, &PrimalRecovery::new(&dual)?, None).assess(
            &solution.candidate(),
            None,
            solution.statistics(),
        )?;
        let is_kept =
            recovered.least_tolerance() <= LOSS * solution.least_tolerance().max(settings.tolerance);
        if !is_kept
            && solution.least_tolerance() <= ROUGH
            && !dual.extended.model().is_conic()
            && let Outcome::Optimal(solved) = solve_directly(&dual.primal, &settings)?
        {
            return Ok(solved);
        }
        Ok(recovered.restricted(&Restriction { problem: &dual.primal, explicit: None }))
    }
}
