//! Steps ADMM or the method of multipliers until the checker accepts a point, or something else must be tried.

use super::Method;
use super::budget::Budget;
use super::driver::{NEARLY, Verdict};
use super::ray_search::{RAY_SUSPICION, search_for_rays};
use super::route::Route;
use crate::check::Rigour;
use crate::error::{Error, Result};
use crate::method::{Goal, Proximal};
use crate::program::{Candidate, Qp};
use crate::status::Status;

/// The most steps of each method, unless the settings say otherwise.
const ADMM_STEPS: usize = 1_000_000;
const MULTIPLIER_STEPS: usize = 10_000;

/// Steps before the drift is first tried as a ray. Each later try waits half as long again.
const FIRST_RAY_STEP: usize = 20;

/// Drifts that look like a ray and fail the check, before the auxiliary programs are asked.
const RAY_TRIES: usize = 4;

/// The least steps that are granted for making a point trustworthy.
const EXTRA_STEPS: usize = 30;

/// Why a pursuit paused. Unless it was stopped, it can go on.
pub(super) enum Pause {
    /// The method's point is for the checker, or for the observer.
    Look {
        is_close: bool,
    },
    /// The method's drift may be a ray.
    Suspicion,
    Stalled,
    Stopped(Status),
}

pub(super) struct Pursuit {
    pub(super) method: Proximal,
    pub(super) best: Candidate,
    best_error: f64,
    most_steps: usize,
    allowance: usize,
    steps: usize,
    /// The step at which the error last halved, and what it was.
    record: (usize, f64),
    next_ray_step: usize,
}

impl Pursuit {
    pub(super) fn new(qp: &Qp, budget: &Budget<'_>) -> Result<Self> {
        if !qp.smooth.is_empty() {
            let advice = "use the interior point, the method of multipliers or dual ascent";
            return Err(Error::Unsupported { what: "ADMM with a function of your own".into(), advice });
        }
        let splits = budget.settings.method == Method::Admm || !qp.cones.is_empty();
        Ok(Self {
            method: Proximal::new(qp, splits, budget.settings.threads)?,
            best: Candidate::zero(qp),
            best_error: f64::INFINITY,
            most_steps: if splits { ADMM_STEPS } else { MULTIPLIER_STEPS },
            allowance: 0,
            steps: 0,
            record: (0, f64::INFINITY),
            next_ray_step: 0,
        })
    }

    /// Starts from `best`, which `is_near` if it solved a similar program. It counts as stalled after `allowance` steps.
    pub(super) fn start(&mut self, qp: &Qp, is_near: bool, allowance: Option<usize>) {
        self.allowance = allowance.unwrap_or(usize::MAX);
        self.method.start(qp, &self.best, is_near);
        (self.best_error, self.record) = (f64::INFINITY, (0, f64::INFINITY));
        (self.steps, self.next_ray_step) = (0, FIRST_RAY_STEP);
    }

    /// After a point that could not be trusted, the run counts as stalled unless it soon finds a better one.
    pub(super) fn hurry(&mut self) {
        self.allowance = self.allowance.min(self.steps + self.steps / 4 + EXTRA_STEPS);
    }

    /// `unit` stands for 1 beside the objective.
    pub(super) fn go_on(&mut self, qp: &Qp, unit: f64, budget: &mut Budget<'_>) -> Pause {
        let tolerance = budget.settings.tolerance;
        self.method.heed(&budget.alarm);
        loop {
            if self.steps >= self.next_ray_step {
                self.next_ray_step += self.next_ray_step / 2;
                if self.method.ray_errors(qp).iter().any(|&error| error < RAY_SUSPICION) {
                    return Pause::Suspicion;
                }
            }
            if self.steps > self.allowance.min(3 * self.record.0 + self.method.patience()) {
                return Pause::Stalled;
            }
            let taken = match budget.steps_left(self.most_steps) {
                Ok(left) => self.method.advance(qp, left, Goal { tolerance, unit }),
                Err(reason) => return Pause::Stopped(reason),
            };
            let Some(taken) = taken else { return budget.cut_off().map_or(Pause::Stalled, Pause::Stopped) };
            budget.count_steps(taken);
            self.steps += taken;
            let error = self.method.standing().error(unit);
            if error < self.best_error {
                self.best_error = error;
                self.best.copy_from(self.method.point());
            }
            if error < 0.5 * self.record.1 {
                self.record = (self.steps, error);
            }
            if error <= NEARLY * tolerance || budget.observer.is_some() {
                return Pause::Look { is_close: error <= NEARLY * tolerance };
            }
        }
    }
}

pub(super) fn run(route: &Route<'_>, budget: &mut Budget<'_>) -> Result<Verdict> {
    let (qp, mut pursuit) = (route.qp(), Pursuit::new(route.qp(), budget)?);
    let (n, mut suspicions, mut doubted) = (qp.columns(), 0, None);
    pursuit.start(qp, false, None);
    let reason = loop {
        let pause = pursuit.go_on(qp, route.unit, budget);
        let asks_for_search = match pause {
            Pause::Look { is_close } => {
                let solution = route.assess(pursuit.method.point(), budget.statistics())?;
                let wish = budget.observer.as_mut().map(|observer| observer(&solution));
                if is_close && solution.least_tolerance() <= budget.settings.tolerance {
                    if route.can_trust(&solution, Rigour::Scaling)? {
                        return Ok(Verdict::Optimal(solution));
                    }
                    pursuit.hurry();
                    doubted = Some(solution.doubted());
                }
                if wish.is_some_and(|wish| wish.is_break()) {
                    break Status::Interrupted;
                }
                false
            }
            Pause::Suspicion => {
                let drift = pursuit.method.drift();
                let farkas = route.try_multipliers(&drift.y[n..], &drift.x)?;
                if let Some(ray) = farkas.or(route.try_direction(&drift.x)?) {
                    return Ok(Verdict::Ray(ray));
                }
                suspicions += 1;
                suspicions == RAY_TRIES
            }
            Pause::Stalled => suspicions < RAY_TRIES && doubted.is_none(),
            Pause::Stopped(reason) => break reason,
        };
        match asks_for_search.then(|| search_for_rays(route, budget)).transpose()?.flatten() {
            Some(Ok(ray)) => return Ok(Verdict::Ray(ray)),
            Some(Err(reason)) => break reason,
            None if matches!(pause, Pause::Stalled) => break Status::Inaccurate,
            None => {}
        }
    };
    let best = doubted.map_or_else(|| route.assess(&pursuit.best, budget.statistics()), Ok)?;
    Ok(Verdict::Stopped(reason, best.with_statistics(budget.statistics())))
}
