//! Looks for a ray by two auxiliary programs, which always have an optimum.

use super::budget::Budget;
use super::route::Route;
use super::solution::Solution;
use super::stall::StallDetector;
use super::task::Ray;
use crate::error::Result;
use crate::method::{Goal, PathFollowing, RAY_SUSPICION, Stepper, Suspect};
use crate::program::{Candidate, Qp, auxiliary};
use crate::status::Status;

/// A ray must cancel to its last digits, so the programs that find one are solved as far as they go.
const GOAL: Goal = Goal { tolerance: 1e-12, unit: 1.0, is_feasibility: false };

/// The solves lose digits as the gap closes, and a ray need not be optimal. So once the optimum is clearly not zero, up to so many
/// steps stay at that gap, well inside the cones, and take the residuals down to rounding.
const CENTRING_STEPS: usize = 8;

/// A ray, or the limit that ended the search.
type Found = Result<Ray, Status>;

pub(super) fn search_for_rays(route: Route<'_>, budget: &mut Budget<'_, Solution>) -> Result<Option<Found>> {
    match solve(&auxiliary::least_violation(route.qp), Suspect::Farkas, route, budget)? {
        None => solve(
            &auxiliary::steepest_recession(route.qp),
            |found| Suspect::Improving(found.x),
            route,
            budget,
        ),
        found => Ok(found),
    }
}

/// Iterates on a program whose optimal value is zero unless its solution is a ray.
fn solve(
    qp: &Qp,
    suspect: fn(Candidate) -> Suspect,
    route: Route<'_>,
    budget: &mut Budget<'_, Solution>,
) -> Result<Option<Found>> {
    let Ok(mut method) = PathFollowing::new(qp, GOAL, budget.settings.threads, budget.alarm.clone()) else {
        return Ok(None);
    };
    let (mut stall, mut taken) = (StallDetector::new(method.patience()), method.start()?.then_some(0));
    let mut centring = 0..CENTRING_STEPS;
    while let Some(steps) = taken {
        let (progress, reached) = (method.progress(), method.optimality());
        let is_clear = reached.gap < 0.5 * reached.objective.abs() && reached.residual() < RAY_SUSPICION;
        if is_clear {
            let mut found = Candidate::default();
            method.write_point(&mut found);
            let suspect = suspect(found);
            let mut ray = route.try_ray(&suspect)?;
            if ray.is_none() && reached.residual() <= GOAL.tolerance && !budget.alarm.has_rung() {
                ray = route.try_corrected(&suspect)?;
            }
            if let Some(ray) = ray {
                return Ok(Some(Ok(ray)));
            }
        }
        stall.record(steps, progress.measures);
        if stall.has_stalled() || progress.error < 1e-2 * GOAL.tolerance {
            break;
        }
        if let Err(reason) = budget.steps_left(method.algorithm(), qp.columns()) {
            return Ok(Some(Err(reason)));
        }
        budget.count(method.algorithm(), 1);
        taken = if is_clear && centring.next().is_some() {
            method.centre()?.then_some(0)
        } else {
            method.step(1)?
        };
    }
    Ok(None)
}
