//! Confirms a claim that no Newton method made: one of dual ascent, or of another solver.
//!
//! It stands if its backward error is small. Otherwise the problem is solved, and the two answers must agree.

use crate::check::{BackwardError, Cancellation, Rigour, Side, is_farkas_ray, is_improving_ray};
use crate::compile::lower_affine_rows;
use crate::error::Result;
use crate::lagrangian::unit_of;
use crate::linalg::Alarm;
use crate::method::Exact;
use crate::model::Problem;
use crate::program::Program;
use crate::solve::{Outcome, Solution, feasibility_of, solve_directly};
use crate::solver::{Allowance, Ray, Settings, is_beyond_doubt, is_refuted, is_testable, refutation};
use crate::status::objective_allowance;

/// The loosest tolerance of that solve.
const LOOSEST: f64 = 1e-6;

/// For a solution that meets the optimality conditions of `stated`, which is its own problem in numbers.
pub(super) fn by_conditions(stated: &Program, solution: &Solution, tolerance: f64) -> Result<bool> {
    let (candidate, objective) = (solution.candidate(), solution.measures().objective);
    let is_sure = match is_testable(stated) {
        true => is_beyond_doubt(stated, &candidate, objective, tolerance)?,
        false => {
            BackwardError::default().is_small(stated, &candidate, objective, (Rigour::Usual, tolerance))?
                && !is_refuted(stated, (&candidate, objective), tolerance, &Allowance::default())
        }
    };
    Ok(is_sure || by_solving(solution, tolerance, &Allowance::default())?)
}

/// Whether a ray of `stated`, which is the problem in numbers, proves what it claims.
pub(super) fn ray(problem: &Problem, stated: &Program, ray: &Ray) -> Result<bool> {
    let holds = |cancellation| match ray {
        Ray::Farkas(y) => is_farkas_ray(stated, y, cancellation),
        Ray::Improving(direction) => Ok(is_improving_ray(stated, direction, cancellation)),
    };
    if !holds(Cancellation::PARTIAL)? {
        return Ok(false);
    }
    let (constraints, alarm) = (feasibility_of(problem), Alarm::default());
    Ok(match ray {
        Ray::Farkas(_) if holds(Cancellation::FULL)? => {
            refutation(&stated.feasibility(), ray, &alarm).is_none()
        }
        Ray::Farkas(_) => matches!(solve_directly(&constraints, &Settings::new())?, Outcome::Infeasible(_)),
        Ray::Improving(_) if holds(Cancellation::FULL)? => {
            !matches!(refutation(stated, ray, &alarm), Some(Exact::Optimum(_)))
        }
        Ray::Improving(_) => matches!(
            solve_directly(problem, &Settings::new())?,
            Outcome::Unbounded(_) | Outcome::Infeasible(_)
        ),
    })
}

/// For a nearly feasible solution whose objective meets a value of the dual function. Only its violations are in doubt.
pub(crate) fn by_weak_duality(solution: &Solution, tolerance: f64, allowance: &Allowance) -> Result<bool> {
    let (problem, point) = (solution.point().problem(), solution.point());
    let (model, mut expander) = (problem.model(), problem.expander_at(point)?);
    if !model.features.is_empty() {
        return Ok(true);
    }
    let mut rows = lower_affine_rows(model, allowance.threads)?;
    rows.qp.linear = expander.gradient(&model.objective)?;
    let mut is_sure = true;
    for block in model.constraints.iter().filter(|block| block.body.traits().curved) {
        is_sure &= expander.excesses(block)?.iter().all(|&(below, above)| below.max(above) <= 0.0);
    }
    let is_quadratic = model.nonlinear_constraint().is_none() && !model.objective.traits().beyond_quadratic;
    let (candidate, objective) = (solution.candidate(), solution.measures().objective);
    is_sure = is_sure
        && !(is_quadratic && is_testable(&rows))
        && BackwardError::default().is_small_on(
            Side::Primal,
            &rows,
            &candidate,
            objective,
            (Rigour::Usual, tolerance),
        );
    Ok(is_sure || by_solving(solution, tolerance, allowance)?)
}

fn by_solving(solution: &Solution, tolerance: f64, allowance: &Allowance) -> Result<bool> {
    let problem = solution.point().problem();
    let Outcome::Optimal(solved) = solve_directly(problem, &allowance.settings(tolerance.min(LOOSEST)))?
    else {
        return Ok(false);
    };
    let size = solved.objective().abs().max(unit_of(problem)?);
    Ok((solved.objective() - solution.objective()).abs() <= objective_allowance(size, tolerance))
}
