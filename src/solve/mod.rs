//! Picks the route by structure, runs a method along it, and has the answer checked.

mod ascent;
mod bridge;
mod budget;
mod charge;
mod compiled;
mod confirm;
mod domains;
mod driver;
mod dual_function;
mod exact;
mod gap;
mod infimum;
mod kernel_dual;
mod kernel_route;
mod observer;
mod outcome;
mod pursuit;
mod ray_search;
mod recover;
mod route;
mod second_look;
mod settings;
mod slater;
mod solution;
mod solver;
mod verify;
mod watch;

pub use ascent::{AscentRun, Bracket, DualAscent, StepRule};
pub use dual_function::DualValue;
pub use gap::{GapReport, Miss};
pub use observer::Reply;
pub use outcome::{Infeasibility, Outcome, Statistics, Stopped, Unboundedness};
pub use settings::{Method, Settings, Through};
pub use slater::Slater;
pub use solution::Solution;
pub use solver::Solver;
pub use verify::{Claim, ClaimKind, Verification};

use crate::check;
use crate::cone::Cone;
use crate::duality::Dual;
use crate::error::{Error, Result};
use crate::linalg::claim;
use crate::model::expr::{Op, Shape};
use crate::model::{Expr, Model, Multipliers, Point, Problem, Sense};
use crate::program::{Candidate, Coordinates, Presolve, Program, conic_form, has_bounded_norm, lower};
use crate::status::{Caveat, Status};
use budget::Budget;
pub(crate) use budget::Hints;
use driver::Verdict;
pub(crate) use kernel_dual::{Breach, KernelDual};
use observer::{Observer, heeded};
use outcome::WayBack;
use route::{Ray, Route, Task};
pub(crate) use settings::check_tolerance;

impl Problem {
    /// Solves with the default [`Settings`].
    ///
    /// # Errors
    /// If the problem holds a mistake, or cannot be shown to be convex. That it
    /// is infeasible or unbounded is an [`Outcome`], not an error.
    pub fn solve(&self) -> Result<Outcome> {
        self.solve_with(&Settings::new())
    }

    /// Solves with the given settings.
    ///
    /// # Errors
    /// As for [`solve`](Self::solve), or if a setting is out of range.
    pub fn solve_with(&self, settings: &Settings) -> Result<Outcome> {
        self.solve_hinted(settings, Hints::default(), None)
    }

    /// Solves, and shows every iterate to `observer`, which returns nothing, or a `ControlFlow` whose `Break` ends the run.
    ///
    /// # Errors
    /// As for [`solve_with`](Self::solve_with).
    pub fn solve_observed<R: Reply>(
        &self,
        settings: &Settings,
        observer: impl FnMut(&Solution) -> R,
    ) -> Result<Outcome> {
        self.solve_hinted(settings, Hints::default(), Some(&mut heeded(observer)))
    }

    pub(crate) fn solve_hinted(
        &self,
        settings: &Settings,
        hints: Hints<'_>,
        observer: Option<Observer<'_>>,
    ) -> Result<Outcome> {
        let _ceiling = settings.threads.as_ceiling();
        let budget = Budget::new(settings, hints)?;
        let is_primal_asked = budget.settings.through == Through::Primal && !self.model().features.is_empty();
        let needs_coordinates = is_primal_asked || has_bounded_norm(self)?;
        let explicit =
            needs_coordinates.then(|| Coordinates::new(self, budget.settings.threads)).transpose()?;
        let problem = explicit.as_ref().map_or(self, |explicit| &explicit.problem);
        let back = WayBack { problem, explicit: explicit.as_ref() };
        let mut shown =
            observer.map(|observer| |iterate: &Solution| observer(&iterate.clone().carried(&back)));
        let mut budget = budget.observed_by(shown.as_mut().map(|shown| shown as Observer<'_>));
        if problem.model().features.len() == 1
            && budget.settings.method == Method::Auto
            && let Some(outcome) = kernel_route::solve(problem, &mut budget)?
        {
            return Ok(outcome.carried(&back));
        }
        let conic = conic_form(problem)?;
        let conic = conic.as_ref().unwrap_or(problem);
        let mut outcome = match budget.settings.method {
            Method::DualAscent => ascent::solve(problem, StepRule::Auto, &mut budget)?,
            Method::AugmentedLagrangian if !is_quadratic(conic) => {
                ascent::solve(problem, StepRule::Augmented, &mut budget)?
            }
            _ => solve(problem, conic, &mut budget)?,
        };
        if let Outcome::Stopped(Stopped { reason: Status::Inaccurate | Status::NumericalError, best }) =
            &mut outcome
            && !is_quadratic(conic)
        {
            best.symptom.get_or_insert(Caveat::MayLackRoom);
        }
        Ok(outcome.carried(&back))
    }
}

/// The outcome is that of `problem`, which is the conic form of the `original`.
fn solve(original: &Problem, problem: &Problem, budget: &mut Budget<'_>) -> Result<Outcome> {
    let (model, threads) = (problem.checked()?, budget.settings.threads);
    claim_vectors(model)?;
    let stated = lower(model, threads)?.convex(model, threads)?;
    if let Some(multipliers) = crossed_limits(problem, &stated) {
        return Ok(Outcome::Infeasible(Infeasibility { multipliers, statistics: budget.statistics() }));
    }
    // A feature vector has no coordinates to solve for, but its dual has.
    let needs_dual = budget.settings.through == Through::Dual || !model.features.is_empty();
    let dual = needs_dual.then(|| Dual::derive(problem, None)).transpose()?;
    let (curved, tolerance) = ((!original.model().is_conic()).then_some(original), budget.settings.tolerance);
    let task = Task { curved, conic: problem, tolerance, is_slightly_infeasible: false };
    let (mut route, mut verdict) = run(task, stated, dual.as_ref(), budget)?;
    // Limits that disagree by far less than the tolerance were meant to agree. If no point meets them that well, the ray stands.
    if matches!(&verdict, Verdict::Ray(Ray::Farkas(ray)) if check::is_slight(&route.stated.qp, ray, tolerance))
    {
        let forgiving = Task { is_slightly_infeasible: true, ..task };
        if let found @ (_, Verdict::Optimal(_) | Verdict::Ray(Ray::Improving(_))) =
            run(forgiving, route.stated.clone(), dual.as_ref(), budget)?
        {
            (route, verdict) = found;
        }
    }
    let verdict = match verdict {
        Verdict::Optimal(solution) => second_look::confirm(&route.stated, solution, budget)?,
        other => other,
    };
    Ok(match exact::review(&route, verdict, budget)? {
        Verdict::Optimal(solution) => {
            refuse_concavity(&route.stated, &solution, tolerance)?;
            Outcome::Optimal(solution)
        }
        Verdict::Stopped(reason, best) => Outcome::Stopped(Stopped { reason, best }),
        Verdict::Ray(Ray::Farkas(ray)) => Outcome::Infeasible(Infeasibility {
            multipliers: Multipliers::from_net(problem, &ray),
            statistics: budget.statistics(),
        }),
        // A ray makes the problem unbounded only if there is a feasible point to start it from.
        Verdict::Ray(Ray::Improving(direction)) => {
            match solve(&feasibility_of(original), &feasibility_of(problem), &mut budget.observed_by(None))? {
                Outcome::Optimal(feasible) => {
                    let statistics = feasible.statistics();
                    let point = Point::from_columns(problem, feasible.point().columns_in(model)?.to_vec());
                    Outcome::Unbounded(Unboundedness {
                        point,
                        direction: Point::from_columns(problem, direction),
                        statistics,
                    })
                }
                Outcome::Stopped(Stopped { reason, best }) => {
                    let x = best.point().columns_in(model)?.to_vec();
                    let candidate = Candidate { y: vec![0.0; x.len() + model.rows()], x };
                    let measures = check::measure(&route.stated, &candidate)?;
                    Outcome::Stopped(Stopped {
                        reason,
                        best: Solution::new(problem, candidate, measures, best.statistics()),
                    })
                }
                infeasible => infeasible,
            }
        }
    })
}

/// Slight negative curvature is forgiven unless the variables range far enough for it to matter beside the objective.
fn refuse_concavity(stated: &Program, solution: &Solution, tolerance: f64) -> Result<()> {
    let size = solution.objective().abs().max(check::objective_unit(stated));
    if stated.concavity <= check::objective_allowance(size, tolerance) {
        return Ok(());
    }
    Err(Error::NotConvex {
        needed: if solution.point().problem().sense() == Sense::Minimize { "convex" } else { "concave" },
        cause: format!(
            "it curves the wrong way only slightly, but over the range of its variables that could be worth {:.1e}",
            stated.concavity
        ),
    })
}

/// Runs the chosen method. The interior point takes over from another whose answer cannot be trusted. Presolve can hide the
/// scale of a row, so an interior point that fails tries again without it.
fn run<'a>(
    task: Task<'a>,
    mut stated: Program,
    dual: Option<&Dual>,
    budget: &mut Budget<'_>,
) -> Result<(Route<'a>, Verdict)> {
    let threads = budget.settings.threads;
    if !matches!(budget.settings.method, Method::Auto | Method::InteriorPoint) {
        let route = Route::new(task, stated, dual, Presolve::Least, threads)?;
        match pursuit::run(&route, budget)? {
            Verdict::Stopped(Status::Inaccurate, best) if best.is_doubted() => stated = route.into_stated(),
            verdict => return Ok((route, verdict)),
        }
    }
    let route = Route::new(task, stated, dual, Presolve::Full, threads)?;
    let (reason, best) = match driver::run(&route, budget)? {
        Verdict::Stopped(reason @ (Status::Inaccurate | Status::NumericalError), best) => (reason, best),
        verdict => return Ok((route, verdict)),
    };
    let (size, stated) = (route.qp().lower.len(), route.into_stated());
    let plain = Route::new(task, stated, dual, Presolve::Least, threads)?;
    let verdict = match (plain.qp().lower.len() > size).then(|| driver::run(&plain, budget)).transpose()? {
        Some(Verdict::Stopped(later, other)) if other.least_tolerance() < best.least_tolerance() => {
            Verdict::Stopped(later, other)
        }
        Some(Verdict::Stopped(..)) | None => {
            Verdict::Stopped(reason, best.with_statistics(budget.statistics()))
        }
        Some(verdict) => verdict,
    };
    Ok((plain, verdict))
}

/// A short file can declare millions of unknowns. The bytes are measured peaks, without the factor, which has its own claim.
fn claim_vectors(model: &Model) -> Result<()> {
    let is_matrix = |cone: Cone| matches!(cone, Cone::Semidefinite(_));
    let in_cones =
        model.cones().map(|(_, cone)| cone.dimension() as f64 * if is_matrix(cone) { 300.0 } else { 700.0 });
    let column = if model.cones().any(|(_, cone)| is_matrix(cone)) { 550.0 } else { 250.0 };
    claim("the solve", column * model.columns() as f64 + 150.0 * model.rows() as f64 + in_cones.sum::<f64>())
}

/// Whether a conic form has no cone and none of the user's functions.
fn is_quadratic(conic: &Problem) -> bool {
    conic.model().nonlinear_constraint().is_none() && conic.model().epigraphs.is_empty()
}

/// The certificate for a lower limit above its upper one: both multipliers are 1.
fn crossed_limits(problem: &Problem, stated: &Program) -> Option<Multipliers> {
    let index = stated.qp.first_crossed()?;
    let mut multipliers = Multipliers::zero(problem);
    (multipliers.lower[index], multipliers.upper[index]) = (1.0, 1.0);
    Some(multipliers)
}

/// The same constraints under an objective that is bounded below.
fn feasibility_of(problem: &Problem) -> Problem {
    let norms = problem
        .model()
        .features
        .iter()
        .map(|feature| Expr::node(Op::FeatureNorm(feature.key), Shape::SCALAR));
    let mut feasibility = problem.clone();
    feasibility.optimize(Sense::Minimize, norms.sum());
    feasibility
}
