//! Steps a method until the checker accepts a point or a ray, or nothing is left to try.
//!
//! A run that stalls may have no optimum to find. Two auxiliary programs, which always have one, then
//! look for a ray. If there is none, the run goes on with more patience, and after that starts again
//! with other strategies.

use super::budget::Budget;
use super::ray_search::{RAY_SUSPICION, search_for_rays};
use super::route::{Ray, Route};
use super::watch::Watch;
use super::{Solution, Statistics};
use crate::check::Rigour;
use crate::error::Result;
use crate::linalg::vector::norm_inf;
use crate::method::{Aim, InteriorPoint, Progress, Strategy};
use crate::program::Candidate;
use crate::status::Status;

/// The checker is asked once the method's own errors are within this many tolerances. Scaling makes
/// the two differ, and no point counts as optimal that the method would not call close.
pub(super) const NEARLY: f64 = 10.0;

/// Iterations without progress before rays are sought, and before a strategy is given up.
const FIRST_PATIENCE: usize = 10;
const LATER_PATIENCE: usize = 30;

/// A run with cones that stalls below this error looks for rays last.
const NEAR_OPTIMUM: f64 = 1e-6;

/// Polishing is first tried at this error, again each time that the error has fallen to this share, and last at the
/// tolerance. A try costs most of an iteration, and a success saves about two.
const POLISH_FROM: f64 = 1e-4;
const POLISH_AGAIN: f64 = 1e-2;

/// Once near the central path, each squares the distance from it.
const MAX_CENTRING_STEPS: usize = 8;

/// With matrices, this many centred points that fail the check show that the solves have no more digits to give.
const MAX_MATRIX_MISSES: usize = 2;

/// Centring ends once the next step would move by less than this many tolerances.
const SETTLED: f64 = 30.0;

pub(super) enum Verdict {
    Optimal(Solution),
    /// After an improving ray, whether the primal is feasible is still open.
    Ray(Ray),
    Stopped(Status, Solution),
}

/// How a stretch of iterations ended.
enum End {
    Optimal(Box<Solution>),
    Ray(Ray),
    Stopped(Status),
    Stalled,
    BrokeDown,
}

impl End {
    /// Whether something else may still be tried.
    fn is_open(&self) -> bool {
        matches!(self, Self::Stalled | Self::BrokeDown)
    }
}

pub(super) fn run(route: &Route<'_>, budget: &mut Budget<'_>) -> Result<Verdict> {
    if let Some(ray) = route.try_contradiction()? {
        return Ok(Verdict::Ray(ray));
    }
    let qp = route.qp();
    let mut origin =
        Candidate { x: (0..qp.columns()).map(|j| qp.clip(j, 0.0)).collect(), y: vec![0.0; qp.lower.len()] };
    qp.smooth.iter().for_each(|term| term.write_start(&mut origin.x));
    let method =
        InteriorPoint::new(qp, budget.settings.tolerance, budget.settings.threads, budget.alarm.clone())?;
    let mut run = Run {
        route,
        budget,
        method,
        current: origin.clone(),
        best: origin,
        best_error: f64::INFINITY,
        polish_below: 0.0,
        rigour: Rigour::of_newton(&route.stated.qp),
        doubted: None,
    };
    let reason = match run.try_everything()? {
        End::Optimal(solution) => return Ok(Verdict::Optimal(*solution)),
        End::Ray(ray) => return Ok(Verdict::Ray(ray)),
        End::Stopped(reason) => reason,
        End::BrokeDown if run.best_error.is_infinite() => Status::NumericalError,
        End::Stalled | End::BrokeDown => Status::Inaccurate,
    };
    let best = run.doubted.map_or_else(|| route.assess(&run.best, Statistics::default()), Ok)?;
    Ok(Verdict::Stopped(reason, best.with_statistics(run.budget.statistics())))
}

struct Run<'a, 'b> {
    route: &'a Route<'a>,
    budget: &'a mut Budget<'b>,
    method: InteriorPoint<'a>,
    current: Candidate,
    best: Candidate,
    best_error: f64,
    /// The error at which polishing is next tried.
    polish_below: f64,
    rigour: Rigour,
    /// The last point that met the optimality conditions, but could not be trusted.
    doubted: Option<Solution>,
}

impl Run<'_, '_> {
    fn try_everything(&mut self) -> Result<End> {
        let start = self.method.restart(Strategy::FIRST)?;
        let mut end = self.iterate(start, FIRST_PATIENCE)?;
        // Near the boundary of a cone a run stalls for want of digits, which is no sign of a ray.
        let is_ray_likely = self.route.qp().cones.is_empty() || self.best_error > NEAR_OPTIMUM;
        if is_ray_likely {
            end = self.or_ray(end)?;
        }
        if matches!(end, End::Stalled) {
            end = self.iterate(Some(self.method.progress()), LATER_PATIENCE)?;
        }
        for strategy in Strategy::FALLBACKS {
            if end.is_open() {
                let start = self.method.restart(strategy)?;
                end = self.iterate(start, LATER_PATIENCE)?;
            }
        }
        if is_ray_likely { Ok(end) } else { self.or_ray(end) }
    }

    fn or_ray(&mut self, end: End) -> Result<End> {
        let found = if end.is_open() { search_for_rays(self.route, self.budget)? } else { None };
        Ok(found.map_or(end, |found| found.map_or_else(End::Stopped, End::Ray)))
    }

    fn iterate(&mut self, mut state: Option<Progress>, patience: usize) -> Result<End> {
        let mut watch = Watch::new(patience);
        self.polish_below = POLISH_FROM.max(self.budget.settings.tolerance);
        while let Some(progress) = state {
            if let Some(end) = self.examine(&progress)? {
                return Ok(end);
            }
            if watch.has_stalled(&progress) {
                return Ok(End::Stalled);
            }
            if let Some(reason) = self.budget.spend() {
                return Ok(End::Stopped(reason));
            }
            state = self.method.step(Aim::Optimum)?;
        }
        Ok(self.budget.cut_off().map_or(End::BrokeDown, End::Stopped))
    }

    /// Shows the iterate to the observer and, if it looks like an answer, to the checker.
    fn examine(&mut self, progress: &Progress) -> Result<Option<End>> {
        let (route, tolerance) = (self.route, self.budget.settings.tolerance);
        let error = if route.is_feasibility { progress.primal_residual } else { progress.error(route.unit) };
        if error < self.best_error {
            self.best_error = error;
            self.method.write_point(&mut self.best);
        }
        let is_close = error <= NEARLY * tolerance;
        if is_close
            || self.budget.observer.is_some()
            || progress.farkas_error.min(progress.improving_error) < RAY_SUSPICION
        {
            self.method.write_point(&mut self.current);
        }
        if let Some(polished) = self.polished(error)? {
            self.budget.observer.iter_mut().for_each(|observer| _ = observer(&polished));
            return Ok(Some(End::Optimal(Box::new(polished))));
        }
        if is_close || self.budget.observer.is_some() {
            let solution = route.assess(&self.current, self.budget.statistics())?;
            let wish = self.budget.observer.as_mut().map(|observer| observer(&solution));
            if is_close && solution.least_tolerance() <= tolerance {
                let solution = if self.doubted.is_none() { self.centred(solution)? } else { solution };
                if let Some(solution) = self.trusted(solution)? {
                    return Ok(Some(End::Optimal(Box::new(solution))));
                }
            }
            if wish.is_some_and(|wish| wish.is_break()) {
                return Ok(Some(End::Stopped(Status::Interrupted)));
            }
        }
        let n = self.current.x.len();
        let mut ray = None;
        if progress.farkas_error < RAY_SUSPICION {
            ray = route.try_multipliers(&self.current.y[n..], &self.current.x)?;
            if ray.is_none() {
                ray = route.try_multipliers(&self.method.last_direction().y[n..], &self.current.x)?;
            }
        }
        if ray.is_none() && progress.improving_error < RAY_SUSPICION {
            ray = route.try_direction(&self.current.x)?;
            if ray.is_none() {
                ray = route.try_direction(&self.method.last_direction().x)?;
            }
        }
        Ok(ray.map(End::Ray))
    }

    /// The solution, if its backward error is small. Otherwise more steps may yet make it so.
    fn trusted(&mut self, solution: Solution) -> Result<Option<Solution>> {
        if self.route.can_trust(&solution, self.rigour)? {
            return Ok(Some(solution));
        }
        self.doubted = Some(solution.doubted());
        Ok(None)
    }

    /// The polished solution, if it is time to try for one and it passes.
    fn polished(&mut self, error: f64) -> Result<Option<Solution>> {
        let (route, tolerance) = (self.route, self.budget.settings.tolerance);
        let passing = |run: &mut Self, candidate: &Candidate| -> Result<Option<Solution>> {
            let solution = route.assess_polished(candidate, run.budget.statistics())?;
            let solution = solution.filter(|solution| solution.least_tolerance() <= tolerance);
            solution.map_or(Ok(None), |solution| run.trusted(solution))
        };
        if self.method.has_only_equalities() && error <= NEARLY * tolerance {
            return passing(self, &self.current.clone());
        }
        if !(error <= self.polish_below && self.method.can_polish()) {
            return Ok(None);
        }
        self.polish_below = if error <= tolerance { -1.0 } else { (POLISH_AGAIN * error).max(tolerance) };
        if self.method.polish().is_some_and(|progress| progress.error(route.unit) <= tolerance) {
            let mut polished = Candidate::default();
            self.method.write_point(&mut polished);
            if let Some(solution) = passing(self, &polished)? {
                return Ok(Some(solution));
            }
        }
        self.method.unpolish();
        Ok(None)
    }

    /// Off the central path, a point on a curved boundary is only as accurate as the root of its gap.
    /// Centring recovers most of those digits. The solution is replaced only by one that passes too.
    fn centred(&mut self, mut solution: Solution) -> Result<Solution> {
        let steps = if self.route.qp().is_polyhedral() { 0 } else { MAX_CENTRING_STEPS };
        let has_matrix = self.route.qp().has_matrix();
        let (mut aim, mut last_move, mut misses) = (Aim::Centre, None, 0);
        for _ in 0..steps {
            let before = self.current.clone();
            if self.budget.spend().is_some() || self.method.step(aim)?.is_none() {
                break;
            }
            self.method.write_point(&mut self.current);
            let centred = self.route.assess(&self.current, self.budget.statistics())?;
            // Residuals may have hidden part of the gap, which must then shrink once more.
            if centred.least_tolerance() > self.budget.settings.tolerance {
                (aim, misses) = (Aim::Optimum, misses + 1);
                if has_matrix && misses == MAX_MATRIX_MISSES {
                    break;
                }
                continue;
            }
            solution = centred;
            let moved = |old: &[f64], new: &[f64]| {
                old.iter().zip(new).map(|(old, new)| (old - new).abs()).fold(0.0, f64::max)
                    / (1.0 + norm_inf(new))
            };
            if std::mem::replace(&mut aim, Aim::Centre) == Aim::Centre && self.method.progress().was_full_step
            {
                let moved = moved(&before.x, &self.current.x).max(moved(&before.y, &self.current.y));
                // The next move would shrink at least as this one did. Moves that do not shrink are along a face
                // of optima, and gain nothing.
                let ratio = last_move.replace(moved).map(|last: f64| moved / last);
                if moved * ratio.unwrap_or(1.0) <= SETTLED * self.budget.settings.tolerance
                    || ratio >= Some(1.0)
                {
                    break;
                }
            }
        }
        Ok(solution)
    }
}
