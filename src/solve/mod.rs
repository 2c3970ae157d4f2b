//! A model's way down to the solver and back, with the check on the model itself.

mod compiled;
mod kernel_dual;
mod kernel_route;
mod observer;
mod outcome;
mod primal_recovery;
mod recover;
mod remeasure;
mod resolve;
mod solution;
mod source;

pub(crate) use kernel_dual::{Breach, KernelDual};
pub(crate) use kernel_route::Hints;
pub use observer::Reply;
pub(crate) use observer::heeded;
pub(crate) use outcome::Restriction;
pub use outcome::{Infeasibility, Outcome, Stopped, Unboundedness};
pub use resolve::Solver;
pub use solution::Solution;
pub(crate) use source::feasibility_of;

use crate::compile::{Coordinates, conic_form, has_bounded_norm, lower};
use crate::error::{Error, Result};
use crate::model::{Multipliers, Problem, Sense};
use crate::solver;
use crate::solver::{Method, Settings, Through, claim_vectors};
use crate::status::{Caveat, Status};
use kernel_route::solve_in_feature_space;
use source::Compilation;

pub(crate) type Budget<'a> = solver::Budget<'a, Solution>;
pub(crate) type Observer<'a> = solver::Observer<'a, Solution>;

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

/// Lowers the conic form of a problem and hands it to the solver. The outcome is that of the conic form.
pub(crate) fn solve_conic(problem: &Problem, conic: &Problem, budget: &mut Budget<'_>) -> Result<Outcome> {
    let (model, Settings { threads, through, .. }) = (conic.checked()?, budget.settings.clone());
    claim_vectors(model.columns(), model.rows(), model.cones().map(|cone| cone.1))?;
    let program = lower(model, threads)?.convex(model, threads)?;
    if let Some(index) = program.qp.first_crossed() {
        let mut multipliers = Multipliers::zero(conic);
        (multipliers.lower[index], multipliers.upper[index]) = (1.0, 1.0);
        return Ok(Outcome::Infeasible(Infeasibility { multipliers, statistics: budget.statistics() }));
    }
    let source = Compilation { problem: problem.clone(), conic: conic.clone(), through, threads };
    let shown = |iterate: &solver::Solution| Solution::of_program(conic, iterate.clone());
    match budget.converting(&shown, |budget| solver::solve(&program, &source, budget)) {
        Ok(outcome) => Ok(Outcome::of_program(conic, outcome, budget.statistics())),
        Err(Error::NotConvex { cause, .. }) if model.sense == Sense::Maximize => {
            Err(Error::NotConvex { needed: "concave", cause })
        }
        Err(error) => Err(error),
    }
}

/// Whether a conic form has no cone and none of the user's functions.
pub(crate) fn is_quadratic(conic: &Problem) -> bool {
    conic.model().nonlinear_constraint().is_none() && conic.model().epigraphs.is_empty()
}
