//! The method of multipliers on any problem.
//!
//! A relaxed constraint on `g(x)` is put on `g(x) − s` instead, and `s` costs `yᵀs + ρ/2·‖s‖²`. Minimising over `s` alone
//! would give the augmented Lagrangian. The multiplier of the softened constraint is `y + ρs`, which is the next `y`, and
//! the dual function there is the softened problem's value plus `ρ/2·‖s‖²`.

use std::ops::ControlFlow;

use super::Bracket;
use super::climb::{Climb, Probe};
use super::space::Tangent;
use super::steps::Climber;
use crate::compile::conic_form;
use crate::error::{Error, Result};
use crate::model::expr::functions::{dot, sum_squares};
use crate::model::{Bounds, Expr, Multipliers, Name, Problem, Sense, ToExpr};
use crate::solve::{
    Observer, Outcome, Restriction, Solution, Stopped, is_quadratic, solve_conic, solve_directly,
};
use crate::status::Method;
use crate::verify::Reading;

/// The penalty, beside the objective's unit. It grows tenfold after a round that leaves over `SLOW` of the error.
const FIRST_PENALTY: f64 = 10.0;
const LAST_PENALTY: f64 = 1e10;
const SLOW: f64 = 0.1;

/// Whether it is a quadratic program with every row relaxed, for which there is a method that needs no inner solver.
pub(super) fn is_flat(climb: &Climb<'_, '_>) -> Result<bool> {
    let problem = &climb.lagrangian.problem;
    Ok(!climb.keeps_rows() && is_quadratic(conic_form(problem)?.as_ref().unwrap_or(problem)))
}

pub(super) fn run(climb: &mut Climb<'_, '_>, start: Vec<f64>) -> Result<Outcome> {
    let problem = &climb.lagrangian.problem;
    if !climb.lagrangian.oracles.is_empty() {
        let what =
            "the augmented Lagrangian with a minimiser of your own, which would not see its penalty,".into();
        return Err(Error::Unsupported { what, advice: "use `StepRule::Bundle`" });
    }
    if is_flat(climb)? {
        return run_flat(climb);
    }
    let (mut multipliers, unit, tolerance) =
        (climb.space.multipliers(problem, &start), climb.check.unit, climb.budget.settings.tolerance);
    let mut penalty = FIRST_PENALTY * unit;
    while penalty <= LAST_PENALTY * unit {
        let (softened, slacks) = soften(climb, &multipliers, penalty);
        let solution = match solve_directly(&softened, &climb.budget.allowance().settings(0.1 * tolerance))? {
            Outcome::Optimal(solution) => solution,
            Outcome::Stopped(Stopped { reason, .. }) if reason.is_cut_off() => return climb.stop(reason),
            Outcome::Stopped(Stopped { best, .. }) if best.least_tolerance() <= tolerance.sqrt() => best,
            _ => break,
        };
        let value = solution.dual_objective() + 0.5 * penalty * solution.evaluate_scalar(slacks)?;
        // Residuals that could hide a large error leave the value no bound.
        let bound = if solution.is_doubted() { f64::NEG_INFINITY } else { value };
        let (doubt, before) = (solution.least_tolerance(), climb.error());
        let solution = solution.restricted(&Restriction { problem, explicit: None });
        multipliers = solution.multipliers().clone();
        let reading = climb.check.read(solution.point().clone())?;
        let probe = Probe {
            tangent: Tangent { value, ..Tangent::default() },
            multipliers: multipliers.clone(),
            bound,
            doubt,
            reading,
            is_complete: true,
        };
        if let Some(outcome) = climb.record(&probe, None)? {
            return Ok(outcome);
        }
        penalty *= if climb.error() < SLOW * before { 1.0 } else { 10.0 };
    }
    // There may be no optimum to find, and a ray must be found and checked on the problem itself.
    match solve_directly(problem, &climb.budget.allowance().settings(tolerance))? {
        ray @ (Outcome::Infeasible(_) | Outcome::Unbounded(_)) => Ok(ray),
        _ => climb.stall(),
    }
}

/// With `‖s‖²`. Bounds, and constraints with a side that is kept, stay hard.
fn soften(climb: &Climb<'_, '_>, multipliers: &Multipliers, penalty: f64) -> (Problem, Expr) {
    let (problem, kept) = (&climb.lagrangian.problem, &climb.lagrangian.kept);
    let (model, mut softened) = (problem.model(), problem.clone());
    let (mut costs, mut squares) = (model.objective.scaled(model.sense.sign()), Expr::default());
    for (number, (target, block, span)) in model.blocks().skip(model.variables.len()).enumerate() {
        if kept.has_either_side(target) || matches!(block.bounds, Bounds::None) {
            continue;
        }
        let slack = softened.add_variable::<f64>(Name::new("s"), block.body.dimensions()).to_expr();
        costs += dot(
            Expr::dense(Vec::from_iter(span.map(|k| multipliers.net(k))), block.body.dimensions()),
            &slack,
        );
        squares += sum_squares(&slack);
        softened.edit().constraints[number].body = block.body.minus(&slack);
    }
    softened.optimize(Sense::Minimize, costs + 0.5 * penalty * &squares);
    (softened, squares)
}

fn run_flat(climb: &mut Climb<'_, '_>) -> Result<Outcome> {
    let problem = &climb.lagrangian.problem;
    let (back, sign) = (Restriction { problem, explicit: None }, problem.sense().sign());
    let (lagrangian, check, tolerance) = (climb.lagrangian, &climb.check, climb.budget.settings.tolerance);
    let (mut observer, history, is_closed) =
        (climb.budget.observer.take(), &mut climb.history, lagrangian.is_closed()?);
    let allowance = climb.budget.allowance();
    let is_watched = observer.is_some() || history.is_some();
    // An iterate's own objectives are bounds only once it is optimal.
    let bounds = |iterate: &Solution| {
        if iterate.least_tolerance() <= tolerance {
            return Bracket { dual: iterate.dual_objective(), primal: iterate.objective() };
        }
        let dual = is_closed.then(|| lagrangian.bound(iterate.multipliers(), &allowance).ok()).flatten();
        let primal = check.read(iterate.point().clone()).ok().filter(Reading::is_feasible);
        Bracket {
            dual: sign * dual.map_or(f64::NEG_INFINITY, |(dual, _)| dual.value()),
            primal: sign * primal.map_or(f64::INFINITY, |reading| reading.objective),
        }
    };
    let mut watch = |iterate: &Solution| {
        let iterate = iterate.clone().restricted(&back);
        history.iter_mut().for_each(|history| history.push(bounds(&iterate)));
        observer.as_mut().map_or(ControlFlow::Continue(()), |observer| observer(&iterate))
    };
    let conic = conic_form(problem)?;
    let outcome = climb.budget.observed_by(is_watched.then_some(&mut watch as Observer<'_>), |budget| {
        budget.settings.method = Method::AugmentedLagrangian;
        solve_conic(problem, conic.as_ref().unwrap_or(problem), budget)
    })?;
    Ok(outcome.restricted(&back))
}
