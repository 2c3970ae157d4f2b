//! Steps any method until the checker accepts a point or a ray, or nothing is left to try.
//!
//! A run that stalls may have no optimum to find. Two auxiliary programs, which always have one, then look for a ray. If there
//! is none, the method tries its other strategies.

use super::budget::Budget;
use super::dependence::{Finding, Trial};
use super::ray_search::{Found, search_for_rays};
use super::route::Route;
use super::solution::Solution;
use super::stall::StallDetector;
use super::task::{Ray, Task};
use crate::check::{BackwardError, Checker, LastDigits, Rigour, make_complementary};
use crate::error::Result;
use crate::kkt::Equations;
use crate::linalg::vector::norm_inf;
use crate::method::{CONVERGED, Stepper};
use crate::program::{Candidate, Kind};
use crate::status::{Algorithm, Caveat, Status};

/// A run with cones that stalls below this error lacks digits, which is no sign of a ray. It looks for rays last.
const NEAR_OPTIMUM: f64 = 1e-6;

/// After a point that could not be trusted, a run gets as many steps again to find a better one, and this many more.
const EXTRA_STEPS: usize = 30;

/// A warm run takes up to this many more steps before it has a point repaired. A step costs less, and allocates nothing.
const STEPS_BEFORE_REPAIR: usize = 4;

/// An entry below this share of the largest may be noise.
const NOISE: f64 = 1e-13;

/// Past so many columns and rows, memory matters more than allocations do, and no test keeps its storage during the next.
const LARGEST_KEPT: usize = 200_000;

/// How a run ended. Unless it found a ray, its solution is in the [`Workspace`].
pub(super) enum End {
    Optimal,
    Ray(Ray),
    Stopped(Status),
}

/// What a run keeps. A second run of the same size allocates nothing, unless it is very large.
#[derive(Default)]
pub(super) struct Workspace {
    /// Of the stated program.
    pub(super) solution: Solution,
    /// The last one that met the optimality conditions, but could not be trusted.
    doubted: Option<Solution>,
    /// The objective of the last one that was shown to be far from a true solution.
    pub(super) refuted: Option<f64>,
    /// What a search for a ray came close to showing.
    pub(super) near_ray: Option<Caveat>,
    /// Of the method's program.
    current: Candidate,
    best: Candidate,
    best_error: f64,
    stall: StallDetector,
    false_rays: usize,
    has_searched: bool,
    steps_before_repair: usize,
    checker: Checker,
    backward_error: BackwardError,
}

pub(super) struct Run<'a, 'b> {
    pub(super) route: Route<'a>,
    pub(super) method: &'a mut dyn Stepper,
    pub(super) work: &'a mut Workspace,
    pub(super) budget: &'a mut Budget<'b, Solution>,
}

/// How a stretch of steps ended.
enum Pause {
    Ended(End),
    Stalled,
    BrokeDown,
}

impl Workspace {
    /// Forgets everything but what has been refuted, and the last near ray.
    pub(super) fn clear(&mut self) {
        *self = Self { refuted: self.refuted, near_ray: self.near_ray, ..Self::default() };
    }
}

impl Run<'_, '_> {
    /// Runs the method from its start, with every remedy for a stall, unless it `gives_way` at the point of its first. Taking
    /// the most steps counts as one.
    pub(super) fn with_remedies(
        mut self,
        most_steps: usize,
        gives_way: &mut dyn FnMut(&Candidate) -> bool,
    ) -> Result<End> {
        self.work.steps_before_repair = 0;
        let early = self.start()?;
        self.work.stall.allow(most_steps);
        let mut pause = early.map_or_else(|| self.iterate(true), Ok)?;
        if !matches!(pause, Pause::Ended(_)) && !self.method.suspected_rays().is_empty() {
            pause = self.or_ray(pause)?;
        }
        if !matches!(pause, Pause::Ended(_)) && self.work.best_error.is_finite() {
            self.method.write_point(&mut self.work.current);
            let Workspace { current, best, best_error, .. } = &*self.work;
            let is_lost = *best_error < NEAR_OPTIMUM || !self.method.progress().error.is_finite();
            if gives_way(&self.route.restored(if is_lost { best } else { current }, Kind::Point)) {
                return self.finish(End::Stopped(Status::Inaccurate));
            }
        }
        let is_ray_likely = self.route.qp.cones.is_empty() || self.work.best_error > NEAR_OPTIMUM;
        if is_ray_likely {
            pause = self.or_ray(pause)?;
        }
        while !matches!(pause, Pause::Ended(_)) && self.method.retry(matches!(pause, Pause::Stalled))? {
            pause = self.begin()?.map_or_else(|| self.iterate(true), Ok)?;
        }
        if !is_ray_likely {
            pause = self.or_ray(pause)?;
        }
        self.finish(match pause {
            Pause::Ended(end) => end,
            Pause::BrokeDown if self.work.best_error.is_infinite() => End::Stopped(Status::NumericalError),
            Pause::Stalled | Pause::BrokeDown => End::Stopped(Status::Inaccurate),
        })
    }

    /// Runs the method from its start, or goes on from where a limit stopped it. `None` if it stalls or seems to
    /// diverge, which are left to a solve from scratch.
    pub(super) fn attempt(mut self, is_resumed: bool) -> Result<Option<End>> {
        self.work.steps_before_repair = STEPS_BEFORE_REPAIR;
        let early = if is_resumed { None } else { self.start()? };
        match early.map_or_else(|| self.iterate(false), Ok)? {
            Pause::Ended(end) => self.finish(end).map(Some),
            Pause::Stalled | Pause::BrokeDown => Ok(None),
        }
    }

    fn start(&mut self) -> Result<Option<Pause>> {
        let (qp, work) = (self.route.qp, &mut *self.work);
        (work.best_error, work.false_rays, work.has_searched, work.doubted) = (f64::INFINITY, 0, false, None);
        self.budget.count(self.method.algorithm(), 0);
        if self.method.start()? {
            self.method.write_point(&mut work.best);
            return self.begin();
        }
        work.best =
            Candidate { x: (0..qp.columns()).map(|j| qp.clip(j, 0.0)).collect(), ..Candidate::zero(qp) };
        qp.smooth.iter().for_each(|term| term.write_start(&mut work.best.x));
        Ok(Some(self.broken()))
    }

    /// Begins a stretch at the present iterate.
    fn begin(&mut self) -> Result<Option<Pause>> {
        self.work.stall = StallDetector::new(self.method.patience());
        self.examine(0, true)
    }

    fn iterate(&mut self, seeks_rays: bool) -> Result<Pause> {
        let algorithm = self.method.algorithm();
        while !self.work.stall.has_stalled() {
            let taken = match self.budget.steps_left(algorithm, self.route.qp.columns()) {
                Ok(left) => self.method.step(left)?,
                Err(reason) => return Ok(Pause::Ended(End::Stopped(reason))),
            };
            self.budget.count(algorithm, taken.unwrap_or(1));
            let Some(taken) = taken else { return Ok(self.broken()) };
            if let Some(pause) = self.examine(taken, seeks_rays)? {
                return Ok(pause);
            }
        }
        Ok(Pause::Stalled)
    }

    fn broken(&self) -> Pause {
        self.budget.cut_off().map_or(Pause::BrokeDown, |reason| Pause::Ended(End::Stopped(reason)))
    }

    /// Shows the iterate after so many more steps to the observer and, if it looks like an answer, to the checker.
    fn examine(&mut self, steps: usize, seeks_rays: bool) -> Result<Option<Pause>> {
        let (progress, ended) = (self.method.progress(), |end| Ok(Some(Pause::Ended(end))));
        self.work.stall.record(steps, progress);
        if progress.error < self.work.best_error {
            self.work.best_error = progress.error;
            self.method.write_point(&mut self.work.best);
        }
        if self.polish()? {
            self.budget.show(&self.work.solution);
            return ended(End::Optimal);
        }
        let is_near = self.route.is_near(progress.error);
        if is_near || (self.budget.observer.is_some() && progress.error.is_finite()) {
            self.method.write_point(&mut self.work.current);
            // A costly check waits until the point has been centred, unless an observer needs its measures now.
            let is_deferred = self.budget.observer.is_none() && self.route.is_costly_to_check();
            let may_pass = is_deferred || self.assess()?;
            let is_interrupted = self.budget.show(&self.work.solution);
            if is_near && may_pass && self.centre(!is_deferred)? && self.trust()? {
                return ended(End::Optimal);
            } else if is_interrupted {
                return ended(End::Stopped(Status::Interrupted));
            } else if progress.error <= self.route.goal.tolerance {
                self.method.tighten();
            }
        }
        let suspects = self.method.suspected_rays();
        if suspects.is_empty() {
            return Ok(None);
        } else if !seeks_rays {
            return Ok(Some(Pause::Stalled));
        }
        for suspect in &suspects {
            if let Some(ray) = self.route.try_ray(suspect)? {
                return ended(End::Ray(ray));
            }
        }
        self.work.false_rays += 1;
        let is_time = !self.work.has_searched
            && self.method.patience().false_rays.is_some_and(|most| self.work.false_rays >= most);
        Ok(if is_time { self.search()?.map(Pause::Ended) } else { None })
    }

    /// Measures the current point on the stated program, and tells whether it passes.
    fn assess(&mut self) -> Result<bool> {
        let (task, Workspace { solution, current, checker, .. }) = (self.route.task, &mut *self.work);
        (self.route.postsolve)(current, Kind::Point, &mut solution.candidate);
        solution.measures = task.measure(&solution.candidate, checker)?;
        (solution.statistics, solution.symptom, solution.is_polished) =
            (self.budget.statistics(), None, false);
        // A matrix with a zero on its diagonal is semidefinite only if that whole row is exactly zero.
        let noise = NOISE * norm_inf(solution.x());
        let is_noise = |x: &f64| *x != 0.0 && x.abs() <= noise;
        if !task.passes(solution) && task.program.qp.has_matrix() && solution.x().iter().any(is_noise) {
            let mut cleaned = solution.candidate.clone();
            cleaned.x.iter_mut().filter(|x| is_noise(x)).for_each(|x| *x = 0.0);
            let cleaned = task.solution(cleaned, solution.statistics)?;
            if task.passes(&cleaned) {
                *solution = cleaned;
            }
        }
        let passes = task.passes(solution);
        self.release_storage();
        Ok(passes)
    }

    /// Whether the solution, which passes, has a small backward error too. If not, more steps may yet give it one.
    fn trust(&mut self) -> Result<bool> {
        let route @ Route { task, may_settle, .. } = self.route;
        let finds_dependence =
            || self.method.finds_dependence(&|point, ray| route.misses(point, ray, LastDigits::Printed));
        let rigour = match (task.rigour == Rigour::Usual).then(finds_dependence).flatten() {
            Some(true) => None,
            Some(false) if may_settle => Some(Rigour::Settled),
            _ => Some(task.rigour),
        };
        let Workspace { solution, backward_error, steps_before_repair, .. } = &mut *self.work;
        backward_error.skips_repair = *steps_before_repair > 0;
        let is_small =
            rigour.map_or(Ok(false), |rigour| Task { rigour, ..task }.trusts(solution, backward_error))?;
        self.release_storage();
        if is_small && !self.is_refuted() {
            return Ok(true);
        }
        let Workspace { solution, doubted, stall, steps_before_repair, .. } = &mut *self.work;
        if *steps_before_repair > 0 {
            *steps_before_repair -= 1;
        } else {
            stall.allow(stall.steps() + EXTRA_STEPS);
            *doubted = Some(Solution { symptom: Some(Caveat::IllConditioned), ..solution.clone() });
        }
        Ok(false)
    }

    fn release_storage(&mut self) {
        if self.route.task.program.qp.lower.len() > LARGEST_KEPT {
            (self.work.checker, self.work.backward_error) = Default::default();
        }
    }

    /// Whether nearly dependent rows or columns show that the solution is far from a true one, or have shown that of an earlier
    /// one with the same objective.
    fn is_refuted(&mut self) -> bool {
        let (Workspace { solution, current, refuted, .. }, task) = (&mut *self.work, self.route.task);
        let objective = solution.objective();
        let mut is_refuted = refuted.is_some_and(|earlier| task.agree(objective, earlier));
        if !is_refuted && let Some(trial) = Trial::new(self.route, current, objective) {
            let mut finding = Finding::Nothing;
            self.method.lend_face(current, &mut |kkt| finding = trial.examine(kkt, Equations::BOTH));
            // Only the stated program shows which lines were printed, and the method's face cannot see through a cone.
            let is_outside =
                !task.program.qp.cones.is_empty() && solution.measures.primal_residual > CONVERGED;
            is_refuted = matches!(finding, Finding::Refuted)
                || ((is_outside || matches!(finding, Finding::Excused(_)))
                    && task.refutes(solution, &self.budget.allowance()));
            *refuted = is_refuted.then_some(objective).or(*refuted);
        }
        is_refuted
    }

    /// Whether the method offers a polished point that is optimal. It is then the solution.
    fn polish(&mut self) -> Result<bool> {
        let (task, Some(polished)) = (self.route.task, self.method.polish()) else { return Ok(false) };
        let mut candidate = self.route.restored(&polished, Kind::Point);
        self.work.current.copy_from(&polished);
        // The rows of a feature vector multiply its values, which its columns do not hold.
        let is_polished = task.program.features.is_empty() && self.route.qp.cones.is_empty();
        if is_polished && !make_complementary(&task.program.qp, &mut candidate) {
            return Ok(false);
        }
        self.work.solution = Solution { is_polished, ..task.solution(candidate, self.budget.statistics())? };
        Ok(task.passes(&self.work.solution) && self.trust()?)
    }

    /// Takes the centring steps that the method wants, and tells whether the solution then passes. A check can cost more than a step,
    /// so of the points whose own error is too small to fail, only the last is checked.
    fn centre(&mut self, mut has_solution: bool) -> Result<bool> {
        let (algorithm, mut seems_optimal) = (self.method.algorithm(), true);
        let mut unchecked = (!has_solution).then(|| self.work.current.clone());
        let safe_error = match has_solution {
            true => {
                self.method.progress().error * self.route.task.tolerance / self.work.solution.measures.error
            }
            false => self.route.goal.tolerance,
        };
        while self.work.doubted.is_none()
            && self.method.wants_centring(seems_optimal)
            && self.budget.steps_left(algorithm, 0).is_ok()
        {
            self.budget.count(algorithm, 1);
            if !self.method.centre()? {
                break;
            }
            self.method.write_point(&mut self.work.current);
            seems_optimal = if self.method.progress().error <= safe_error {
                unchecked = Some(self.work.current.clone());
                true
            } else if self.adopt_if_it_passes()? {
                (unchecked, has_solution) = (None, true);
                true
            } else {
                false
            };
        }
        if let Some(point) = unchecked {
            self.work.current = point;
            has_solution |= self.adopt_if_it_passes()?;
        }
        Ok(has_solution)
    }

    fn adopt_if_it_passes(&mut self) -> Result<bool> {
        let before = std::mem::take(&mut self.work.solution);
        let passes = self.assess()?;
        if !passes {
            self.work.solution = before;
        }
        Ok(passes)
    }

    /// A method that has found a doubtful optimum leaves the search to the interior point.
    fn or_ray(&mut self, pause: Pause) -> Result<Pause> {
        let is_left = self.work.doubted.is_some() && self.method.algorithm() != Algorithm::InteriorPoint;
        if matches!(pause, Pause::Ended(_)) || is_left || self.work.has_searched {
            return Ok(pause);
        }
        Ok(self.search()?.map_or(pause, Pause::Ended))
    }

    fn search(&mut self) -> Result<Option<End>> {
        self.work.has_searched = true;
        let found = search_for_rays(self.route, self.budget)?;
        let algorithm =
            if matches!(found, Found::Ray(_)) { Algorithm::InteriorPoint } else { self.method.algorithm() };
        self.budget.count(algorithm, 0);
        Ok(match found {
            Found::Ray(ray) => Some(End::Ray(ray)),
            Found::Limit(reason) => Some(End::Stopped(reason)),
            Found::Near(caveat) => {
                self.work.near_ray = Some(caveat);
                None
            }
            Found::Nothing => None,
        })
    }

    /// A run that stopped has its best point for a solution.
    fn finish(&mut self, end: End) -> Result<End> {
        if let End::Stopped(_) = end {
            match &self.work.doubted {
                Some(doubted) => self.work.solution.copy_from(doubted),
                None => {
                    self.work.current.copy_from(&self.work.best);
                    self.assess()?;
                }
            }
            self.work.solution.statistics = self.budget.statistics();
        }
        Ok(end)
    }
}
