//! Judges an answer from any solver, by the tests that a solve's own status is held to.

mod cancellation;
mod claim;
mod confirm;
mod domains;
mod gap;
mod point;
mod ray;
mod signs;
mod slater;
mod weak_duality;

pub use claim::Claim;
pub(crate) use confirm::by_weak_duality;
pub use gap::{GapReport, Miss};
pub use slater::Slater;
pub(crate) use weak_duality::{Reading, WeakDuality};

use std::fmt;

use crate::compile::{conic_form, lower};
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::model::Problem;
use crate::program::Program;
use crate::solve::Solution;
use crate::solver::check_tolerance;
use claim::Evidence;
use gap::write_misses;

/// What a [`Claim`] asserts. Each has the name of the function that makes such a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClaimKind {
    /// That the point is optimal.
    Optimal,
    /// Only that the point is feasible, since it came without multipliers.
    Feasible,
    /// That the multipliers are a Farkas ray, so that no point is feasible.
    Infeasible,
    /// That the objective improves without end along a direction. The problem is then unbounded if any point is feasible,
    /// which is not tested.
    Unbounded,
}

/// What [`Problem::verify`] finds.
///
/// Each list has the entries that miss a condition at all, worst first, in the problem's own units. A list is empty too
/// if the [`kind`](Self::kind) of claim has no such condition.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verification {
    /// What was tested.
    pub kind: ClaimKind,
    /// Whether that holds.
    pub is_verified: bool,
    /// For a point, the least tolerance at which it passes. There is none if its residuals pass but hide a large error.
    pub least_tolerance: Option<f64>,
    /// For a point, that point with its objectives, gap and residuals. The multipliers are those given, with their faults of
    /// sign taken out. If none were given they are zero, and the gap is infinite.
    pub solution: Option<Solution>,
    /// For a ray, what must be positive: the contradiction that it adds up to, or the rate at which the objective improves.
    pub margin: Option<f64>,
    /// Limits and domains of atoms that the point breaks, or limits that the direction runs into.
    pub primal_feasibility: Vec<Miss>,
    /// Multipliers that weigh an absent limit, or lie outside their dual cone.
    pub dual_feasibility: Vec<Miss>,
    /// Entries of `∇L`. For a Farkas ray the objective is left out, and for a direction these are the entries of `∇²f` times it.
    pub stationarity: Vec<Miss>,
    /// Multipliers times the slack in their limits.
    pub complementarity: Vec<Miss>,
}

impl Problem {
    /// Judges a point or a ray from anywhere. A point must pass the tests of a solve at `tolerance`, with no gap hidden by a far bound and no
    /// miss by large terms. A ray is held to a solve's fixed standard. 10⁻⁶ suits most solvers' defaults.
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

struct Judge<'a> {
    problem: &'a Problem,
    /// The problem in numbers, unless that would take auxiliary variables, whose values no claim holds.
    stated: Option<Program>,
    /// As [`Program::concavity`].
    concavity: f64,
    tolerance: f64,
}

impl Verification {
    fn of(kind: ClaimKind, is_verified: bool) -> Self {
        Self {
            kind,
            is_verified,
            least_tolerance: None,
            solution: None,
            margin: None,
            primal_feasibility: Vec::new(),
            dual_feasibility: Vec::new(),
            stationarity: Vec::new(),
            complementarity: Vec::new(),
        }
    }

    /// The lists that its kind of claim is tested by, each with the name of its field.
    pub fn conditions(&self) -> impl Iterator<Item = (&'static str, &[Miss])> {
        let tested = match self.kind {
            ClaimKind::Optimal => [true; 4],
            ClaimKind::Feasible => [true, false, false, false],
            ClaimKind::Infeasible => [false, true, true, false],
            ClaimKind::Unbounded => [true, false, true, false],
        };
        let all = [
            ("primal_feasibility", &self.primal_feasibility[..]),
            ("dual_feasibility", &self.dual_feasibility),
            ("stationarity", &self.stationarity),
            ("complementarity", &self.complementarity),
        ];
        all.into_iter().zip(tested).filter_map(|(condition, is_tested)| is_tested.then_some(condition))
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match (self.kind, self.is_verified) {
            (ClaimKind::Optimal, true) => "optimal",
            (ClaimKind::Optimal, false) if self.solution.as_ref().is_some_and(Solution::is_doubted) => {
                "not verified: the residuals are small, but the objective could not be shown to be near the optimum"
            }
            (ClaimKind::Optimal, false) => "not verified: the optimality conditions are missed",
            (ClaimKind::Feasible, true) => "feasible; with no duals for the rows, optimality was not judged",
            (ClaimKind::Feasible, false) => "not verified: the point is not feasible",
            (ClaimKind::Infeasible, true) => "infeasible, as the ray shows",
            (ClaimKind::Infeasible, false) => "not verified: the duals are no Farkas ray",
            (ClaimKind::Unbounded, true) => {
                "an improving ray: the problem is unbounded, unless it is infeasible"
            }
            (ClaimKind::Unbounded, false) => "not verified: the values are no improving ray",
        };
        writeln!(f, "verdict             {verdict}")?;
        if let Some(solution) = &self.solution {
            writeln!(f, "objective           {:.9e}", solution.objective())?;
            if self.kind == ClaimKind::Optimal {
                writeln!(f, "dual objective      {:.9e}", solution.dual_objective())?;
                writeln!(f, "gap                 {:.1e}", solution.gap())?;
                writeln!(f, "dual residual       {:.1e}", solution.dual_residual())?;
            }
            writeln!(f, "primal residual     {:.1e}", solution.primal_residual())?;
        }
        for (name, value) in [("least tolerance", self.least_tolerance), ("margin", self.margin)] {
            value.map_or(Ok(()), |value| writeln!(f, "{name:20}{value:.1e}"))?;
        }
        self.conditions().try_for_each(|(condition, misses)| write_misses(f, condition, misses))
    }
}
