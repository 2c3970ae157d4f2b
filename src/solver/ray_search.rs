//! Looks for a ray by two auxiliary programs, which always have an optimum.

use super::budget::Budget;
use super::route::Route;
use super::solution::Solution;
use super::stall::StallDetector;
use super::task::Ray;
use crate::error::Result;
use crate::method::{Goal, PathFollowing, RAY_SUSPICION, Stepper, Suspect};
use crate::program::{Candidate, Qp, auxiliary};
use crate::status::{Caveat, Status};

/// A ray must cancel to its last digits, so the programs that find one are solved as far as they go.
const GOAL: Goal = Goal { tolerance: 1e-12, unit: 1.0, is_feasibility: false };

/// The solves lose digits as the gap closes, and a ray need not be optimal. So once the optimum is clearly not zero, up to so many
/// steps stay at that gap, well inside the cones, and take the residuals down to rounding.
const CENTRING_STEPS: usize = 8;

/// A solution that fails the check is nearly a ray if its error is below this share of the optimum.
const NEARLY: f64 = 1e-5;

pub(super) enum Found {
    Ray(Ray),
    /// The limit that ended the search.
    Limit(Status),
    /// What it came close to showing.
    Near(Caveat),
    Nothing,
}

pub(super) fn search_for_rays(route: Route<'_>, budget: &mut Budget<'_, Solution>) -> Result<Found> {
    let violation = auxiliary::least_violation(route.qp);
    let first = solve(&violation, (Suspect::Farkas, Caveat::NearlyInfeasible), route, budget)?;
    if matches!(first, Found::Ray(_) | Found::Limit(_)) {
        return Ok(first);
    }
    drop(violation);
    let (recession, suspect) =
        (auxiliary::steepest_recession(route.qp), |found: Candidate| Suspect::Improving(found.x));
    Ok(match (first, solve(&recession, (suspect, Caveat::NearlyUnbounded), route, budget)?) {
        (near @ Found::Near(_), Found::Near(_) | Found::Nothing) => near,
        (_, second) => second,
    })
}

/// Iterates on a program whose optimal value is zero unless its solution is a ray.
fn solve(
    qp: &Qp,
    (suspect, caveat): (fn(Candidate) -> Suspect, Caveat),
    route: Route<'_>,
    budget: &mut Budget<'_, Solution>,
) -> Result<Found> {
    let Ok(mut method) = PathFollowing::new(qp, GOAL, budget.settings.threads, budget.alarm.clone()) else {
        return Ok(Found::Nothing);
    };
    let (mut stall, mut taken) = (StallDetector::new(method.patience()), method.start()?.then_some(0));
    let (mut centring, mut is_near) = (0..CENTRING_STEPS, false);
    while let Some(steps) = taken {
        let (progress, reached) = (method.progress(), method.optimality());
        let is_clear = reached.gap < 0.5 * reached.objective.abs() && reached.residual() < RAY_SUSPICION;
        is_near |= progress.error < NEARLY * reached.objective.abs().min(1.0);
        if is_clear {
            let mut found = Candidate::default();
            method.write_point(&mut found);
            let suspect = suspect(found);
            let mut ray = route.try_ray(&suspect)?;
            if ray.is_none() && reached.residual() <= GOAL.tolerance && !budget.alarm.has_rung() {
                ray = route.try_corrected(&suspect)?;
            }
            if let Some(ray) = ray {
                return Ok(Found::Ray(ray));
            }
        }
        // Rounding can hold the residuals up, long after the optimum has proved to be zero.
        let is_zero = progress.error < GOAL.tolerance && reached.objective.abs() < GOAL.tolerance.powi(2);
        stall.record(steps, progress);
        if stall.has_stalled() || progress.error < 1e-2 * GOAL.tolerance || is_zero {
            break;
        }
        if let Err(reason) = budget.steps_left(method.algorithm(), qp.columns()) {
            return Ok(Found::Limit(reason));
        }
        budget.count(method.algorithm(), 1);
        taken = if is_clear && centring.next().is_some() {
            method.centre()?.then_some(0)
        } else {
            method.step(1)?
        };
    }
    Ok(if is_near { Found::Near(caveat) } else { Found::Nothing })
}
