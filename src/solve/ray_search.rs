//! Looks for a ray by two auxiliary programs, which always have an optimum.

use super::budget::Budget;
use super::route::{Ray, Route};
use super::watch::Watch;
use crate::error::Result;
use crate::method::{Aim, InteriorPoint, Strategy};
use crate::program::{Candidate, Qp, auxiliary};
use crate::status::Status;

/// An iterate is tried as a ray once it misses being one by less than this.
pub(super) const RAY_SUSPICION: f64 = 1e-4;

/// A ray must cancel to twelve digits, so the programs that find one are solved as far as they go.
const TOLERANCE: f64 = 1e-12;

/// Iterations without progress before a program is given up.
const PATIENCE: usize = 10;

/// A ray, or the limit that ended the search.
type Found = Result<Ray, Status>;

pub(super) fn search_for_rays(route: &Route<'_>, budget: &mut Budget<'_>) -> Result<Option<Found>> {
    let farkas = |found: &Candidate| {
        route.try_multipliers(&found.y[found.x.len()..], &found.x[..route.qp().columns()])
    };
    if let Some(found) = solve(&auxiliary::least_violation(route.qp()), budget, farkas)? {
        return Ok(Some(found));
    }
    solve(&auxiliary::steepest_recession(route.qp()), budget, |found| route.try_direction(&found.x))
}

/// Iterates on a program whose optimal value is zero unless `try_ray` can make a ray of its solution.
fn solve(
    qp: &Qp,
    budget: &mut Budget<'_>,
    try_ray: impl Fn(&Candidate) -> Result<Option<Ray>>,
) -> Result<Option<Found>> {
    let Ok(mut method) = InteriorPoint::new(qp, TOLERANCE, budget.settings.threads, budget.alarm.clone())
    else {
        return Ok(None);
    };
    let (mut state, mut watch) = (method.restart(Strategy::FIRST)?, Watch::new(PATIENCE));
    let mut found = Candidate::default();
    while let Some(progress) = state {
        if progress.gap < 0.5 * progress.objective.abs() && progress.error(1.0) < RAY_SUSPICION {
            method.write_point(&mut found);
            if let Some(ray) = try_ray(&found)? {
                return Ok(Some(Ok(ray)));
            }
        }
        if watch.has_stalled(&progress) || progress.error(1.0) < 1e-2 * TOLERANCE {
            break;
        }
        if let Some(reason) = budget.spend() {
            return Ok(Some(Err(reason)));
        }
        state = method.step(Aim::Optimum)?;
    }
    Ok(None)
}
