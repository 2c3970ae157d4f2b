//! Settles a small linear or quadratic program in rational arithmetic, where floating point cannot be trusted or has failed.
//!
//! The exact answer replaces the method's, unless the two agree, or only the last digits of the data set them apart.

use super::budget::Budget;
use super::solution::Solution;
use super::task::{Ray, Task, Verdict};
use crate::check::{
    BackwardError, LastDigits::Binary, PLAIN_ROW, Rigour, SMALL, farkas_margin, has_nearly_parallel_lines,
    is_exact_farkas_ray, is_slight, measure, objective_unit, refit_bound_multipliers, widest_row,
};
use crate::error::Result;
use crate::linalg::Alarm;
use crate::linalg::vector::dot;
use crate::method::{Exact, solve_exactly};
use crate::program::{Candidate, Program};
use crate::status::{Algorithm, Caveat, Status, objective_allowance};

/// The most columns and rows, and the most work, for testing a claim. It takes some milliseconds at most.
const TESTED: (usize, usize) = (SMALL, 2_000_000);

/// The same for finding an answer where there is none. It takes up to a second.
const RESCUED: (usize, usize) = (2000, 30_000_000);

fn fits(Program { qp, features, concavity, .. }: &Program, (most, _): (usize, usize)) -> bool {
    qp.lower.len() <= most && qp.is_polyhedral() && features.is_empty() && *concavity == 0.0
}

/// Whether a claim about this program can be tested exactly at little cost.
pub(crate) fn is_testable(program: &Program) -> bool {
    fits(program, TESTED)
}

/// Whether a solution of such a program is so well conditioned that the test can be spared.
pub(crate) fn is_beyond_doubt(
    program: &Program,
    candidate: &Candidate,
    objective: f64,
    tolerance: f64,
) -> Result<bool> {
    let mut test = BackwardError::default();
    let mut holds = |rigour| test.is_small(program, candidate, objective, (rigour, tolerance));
    Ok(!has_nearly_parallel_lines(&program.qp) && holds(Rigour::Rounding)? && holds(Rigour::Exact)?)
}

pub(super) fn review(task: Task<'_>, verdict: Verdict, budget: &mut Budget<'_, Solution>) -> Result<Verdict> {
    let Task { program, tolerance, .. } = task;
    let (solution, effort) = match &verdict {
        Verdict::Ray(ray) => {
            return match refutation(program, ray, &budget.alarm) {
                Some(exact) => adopt(task, exact, budget),
                None => Ok(verdict),
            };
        }
        Verdict::Optimal(solution) if fits(program, TESTED) => (solution, TESTED),
        Verdict::Stopped(Status::Inaccurate | Status::NumericalError, best) if fits(program, RESCUED) => {
            (best, RESCUED)
        }
        _ => return Ok(verdict),
    };
    let (candidate, objective) = (solution.candidate.clone(), solution.objective());
    let is_claimed = matches!(verdict, Verdict::Optimal(_));
    if is_claimed && is_beyond_doubt(program, &candidate, objective, tolerance)? {
        return Ok(verdict);
    }
    let Some((exact, has_met_noise)) = solve_exactly(program, &candidate, effort.1, &budget.alarm) else {
        return Ok(verdict);
    };

    // A point that meets the optimality conditions may only have lacked a proof.
    let is_plausible = is_claimed
        || (task.passes(solution)
            && Task { rigour: Rigour::Forgiving, ..task }.trusts(solution, &mut BackwardError::default())?
            && !task.refutes(solution, &budget.allowance()));
    let (agrees, is_within_rounding) = match &exact {
        Exact::Optimum(optimum) => {
            let truth = measure(program, optimum)?.objective;
            let (size, miss) = (truth.abs().max(objective_unit(program)), (truth - objective).abs());
            let sizes = optimum.x.iter().zip(&candidate.x);
            let x = Vec::from_iter(sizes.map(|(a, b)| a.abs().max(if is_plausible { b.abs() } else { 0.0 })));
            let rounding = Binary.in_rows(&program.qp, &x, &optimum.y)
                + Binary.in_limits(&program.qp, &optimum.y)
                + Binary.in_slope(&program.qp, &program.squares, &x, &x);
            (miss <= objective_allowance(size, tolerance), rounding >= if is_plausible { miss } else { size })
        }
        Exact::Farkas(ray) => {
            let is_within_rounding = is_plausible && explains_farkas(program, &candidate, ray);
            (is_within_rounding || is_slight(&program.qp, ray, &candidate.x, tolerance), false)
        }
        Exact::Improving(ray) => (false, is_plausible && explains_improving(program, &candidate, ray)),
    };
    let is_ambiguous = is_within_rounding && has_met_noise;
    if is_plausible && (agrees || (is_ambiguous && widest_row(&program.qp) <= PLAIN_ROW)) {
        Ok(Verdict::Optimal(Solution { symptom: None, ..solution.clone() }))
    } else if is_ambiguous {
        Ok(Verdict::Stopped(
            Status::Inaccurate,
            Solution { symptom: Some(Caveat::IllConditioned), ..solution.clone() },
        ))
    } else {
        adopt(task, exact, budget)
    }
}

/// The exact answer, if it is not the one that this ray claims.
pub(crate) fn refutation(program: &Program, ray: &Ray, alarm: &Alarm) -> Option<Exact> {
    if !is_testable(program) || matches!(ray, Ray::Farkas(y) if is_exact_farkas_ray(&program.qp, y)) {
        return None;
    }
    let (exact, has_met_noise) = solve_exactly(program, &Candidate::zero(&program.qp), TESTED.1, alarm)?;
    let may_be_excused = has_met_noise && widest_row(&program.qp) <= PLAIN_ROW;
    let stands = match (ray, &exact) {
        (Ray::Farkas(_), Exact::Farkas(_)) | (Ray::Improving(_), Exact::Improving(_)) => true,
        (Ray::Farkas(ray), Exact::Optimum(optimum)) => {
            may_be_excused && explains_farkas(program, optimum, ray)
        }
        (Ray::Improving(ray), Exact::Optimum(optimum)) => {
            may_be_excused && explains_improving(program, optimum, ray)
        }
        _ => false,
    };
    (!stands).then_some(exact)
}

/// Whether the last digits could decide between a feasible point and a contradiction.
fn explains_farkas(Program { qp, .. }: &Program, point: &Candidate, ray: &[f64]) -> bool {
    Binary.in_rows(qp, &point.x, ray) + Binary.in_limits(qp, ray) >= farkas_margin(qp, ray)
}

/// Whether they could decide between an optimum and a fall without end.
fn explains_improving(program: &Program, optimum: &Candidate, ray: &[f64]) -> bool {
    Binary.in_rows(&program.qp, ray, &optimum.y)
        + Binary.in_slope(&program.qp, &program.squares, &optimum.x, ray)
        >= -dot(&program.qp.linear, ray)
}

/// An exact solution must still meet the tolerance once it is rounded.
fn adopt(task: Task<'_>, exact: Exact, budget: &mut Budget<'_, Solution>) -> Result<Verdict> {
    budget.count(Algorithm::ExactArithmetic, 0);
    Ok(match exact {
        Exact::Farkas(ray) => Verdict::Ray(Ray::Farkas(ray)),
        Exact::Improving(ray) => Verdict::Ray(Ray::Improving(ray)),
        Exact::Optimum(mut optimum) => {
            refit_bound_multipliers(task.program, &mut optimum);
            let solution = Solution { is_polished: true, ..task.solution(optimum, budget.statistics())? };
            match task.passes(&solution) {
                true => Verdict::Optimal(solution),
                false => Verdict::Stopped(
                    Status::Inaccurate,
                    Solution { symptom: Some(Caveat::LostInRounding), ..solution },
                ),
            }
        }
    })
}
