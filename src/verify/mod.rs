//! Judges an answer from any solver, by the tests that a solve's own status is held to.

mod cancellation;
mod claim;
mod confirm;
mod gap;
mod point;
mod ray;
mod report;
mod signs;
mod slater;
mod stationarity;
mod weak_duality;

pub use claim::Claim;
pub(crate) use confirm::by_weak_duality;
pub use report::{ClaimKind, Miss, Verification};
pub use slater::Slater;
pub(crate) use weak_duality::{Reading, WeakDuality};

use crate::compile::{conic_form, lower};
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::model::Problem;
use crate::solver::check_tolerance;
use claim::Evidence;
use point::Judge;

impl Problem {
    /// Judges a point or a ray from anywhere. A point must pass the tests of a solve at `tolerance`, for which 10⁻⁶ suits most
    /// solvers' defaults. A ray is held to a solve's fixed standard.
    ///
    /// ```
    /// use karush::Claim;
    /// use karush::prelude::*;
    ///
    /// let mut problem = Problem::new();
    /// let x = problem.scalar("x");
    /// problem.minimize(square(x));
    /// problem.constrain("floor", constraint!(x >= 1.0));
    ///
    /// assert!(problem.verify(&Claim::optimal([1.0], [-2.0]), 1e-6)?.is_verified);
    /// let found = problem.verify(&Claim::optimal([1.5], [-3.0]), 1e-6)?;
    /// assert!(!found.is_verified);
    /// assert_eq!((&found.complementarity[0].name[..], found.complementarity[0].size), ("floor", 1.5));
    /// # Ok::<(), karush::Error>(())
    /// ```
    /// # Further rules
    /// - The largest multiplier of the wrong sign, divided by 1 + the largest of all, must be within the tolerance. The other
    ///   conditions are judged with such multipliers removed, so one that matters also shows up under `stationarity`.
    /// - Without [`Claim::with_bound_multipliers`], a reduced cost that pushes its variable towards a finite bound becomes that
    ///   bound's multiplier, whatever the distance and the curvature. If there is no such bound, or the reduced cost is within
    ///   10⁻¹² of the terms that make it up, it counts against stationarity instead.
    /// - With them, the gap that derived multipliers give must also be within 1,000 tolerances of the objective. If only that test
    ///   fails, the report shows the derived ones.
    /// - A row with large terms gets an allowance for their rounding. Beyond that, it may be violated by at most 1,000 tolerances,
    ///   at the scale of its right-hand side.
    ///
    /// # Errors
    /// If the problem holds a mistake or a feature vector, or cannot be shown to be convex; if the claim has too many or too
    /// few numbers, or one that is not finite; or if it is a ray, and the problem has atoms or quadratic constraints.
    pub fn verify(&self, claim: &Claim, tolerance: f64) -> Result<Verification> {
        check_tolerance(tolerance)?;
        if let Some(feature) = self.checked()?.features.first() {
            let what = format!("verifying a problem with the feature vector `{}`", feature.name);
            return Err(Error::Unsupported { what, advice: "use `gap_report`, or a trainer's `verify`" });
        }
        claim.check_against(self)?;
        // The conditions say nothing of a problem that is not convex.
        let conic = conic_form(self)?;
        let model = conic.as_ref().unwrap_or(self).checked()?;
        let program = lower(model, Threads::All)?.convex(model, Threads::All)?;
        let judge = Judge {
            problem: self,
            concavity: program.concavity,
            stated: conic.is_none().then_some(program),
            tolerance,
        };
        let bounds = claim.bounds.as_deref();
        match &claim.evidence {
            Evidence::Point(x) => judge.feasibility(x),
            Evidence::Pair(x, rows) => judge.optimality(x, rows, bounds),
            Evidence::Farkas(rows) => judge.farkas_ray(rows, bounds),
            Evidence::Direction(direction) => judge.improving_ray(direction),
        }
    }
}
