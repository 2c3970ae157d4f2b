//! What a solver keeps between solves, and its two ways to solve: warm, or afresh.

use super::budget::{Budget, Hints};
use super::exact::is_testable;
use super::observer::Observer;
use super::pursuit::{Pause, Pursuit};
use super::{Method, Outcome, Settings, Solution, Stopped, WayBack};
use crate::check::{BackwardError, Checker, Rigour, has_nearly_parallel_lines, objective_unit};
use crate::error::{Error, Result};
use crate::linalg::semidefinite;
use crate::model::{Multipliers, Point, Problem, Side, Target};
use crate::program::{Candidate, Change, Scaled, Template, conic_form_with_premises, lower};
use crate::status::Status;

/// With `Method::Auto`, the steps after which the interior point takes over. It would have been done by then.
const WARM_STEPS: usize = 100;

pub(super) struct Compiled {
    conic: Problem,
    pub(super) template: Template,
    /// Absent if every solve starts afresh.
    warm: Option<(Scaled, Pursuit)>,
    /// Whether it must be made again, because new values or settings do not suit it.
    pub(super) is_stale: bool,
    is_convex: bool,
    /// The last point, of the conic form, and whether it is anything but the origin.
    pub(super) last: Candidate,
    is_near: bool,
    /// Whether a limit ended the last run, and nothing has changed since.
    pub(super) is_paused: bool,
    checker: Checker,
    backward_error: BackwardError,
}

impl Compiled {
    pub(super) fn new(problem: &Problem, settings: &Settings) -> Result<Self> {
        let (budget, threads) = (Budget::new(settings, Hints::default())?, settings.threads);
        if !problem.checked()?.features.is_empty() {
            return Err(Error::Unsupported {
                what: "compiling a problem with a feature vector".into(),
                advice: "compile its dual",
            });
        }
        let (conic, premises) = conic_form_with_premises(problem)?;
        lower(conic.model(), threads)?.convex(conic.model(), threads)?;
        let template = Template::new(conic.model(), &premises, threads)?;
        let stated = template.program();
        let is_quadratic = stated.qp.cones.is_empty() && stated.qp.smooth.is_empty();
        let is_warm = match settings.method {
            Method::Auto => is_quadratic,
            Method::InteriorPoint => false,
            Method::Admm if stated.qp.smooth.is_empty() => true,
            Method::AugmentedLagrangian if is_quadratic => true,
            method => {
                let advice =
                    "use the interior point, or for cones ADMM; `DualAscent::start_from` takes multipliers";
                return Err(Error::Unsupported {
                    what: format!("compiling this problem for `Method::{method:?}`"),
                    advice,
                });
            }
        };
        let is_delicate = is_testable(stated) && has_nearly_parallel_lines(&stated.qp);
        let warm = (is_warm && !is_delicate).then(|| Scaled::new(stated));
        let warm = warm
            .map(|scaled| Pursuit::new(&scaled.qp, &budget).map(|pursuit| (scaled, pursuit)))
            .transpose()?;
        let (last, checker) = (Candidate::zero(&stated.qp), Checker::default());
        let mut compiled = Self {
            conic,
            template,
            warm,
            is_stale: false,
            is_convex: false,
            last,
            is_near: false,
            is_paused: false,
            checker,
            backward_error: BackwardError::default(),
        };
        problem.model().blocks().try_for_each(|(target, ..)| compiled.switch(target, problem))?;
        match compiled.update(problem, settings)? {
            true => Ok(compiled),
            false => Err(Error::Overflow { what: "an expression of the parameters".into() }),
        }
    }

    pub(super) fn switch(&mut self, target: Target, problem: &Problem) -> Result<()> {
        self.is_paused = false;
        let is_on = [Side::Lower, Side::Upper].map(|side| !problem.model().disabled.has(target, side));
        self.template.switch(self.conic.model().locate(target)?.1, is_on);
        Ok(())
    }

    /// The conic form's own variables stay where they were.
    pub(super) fn start_from(&mut self, point: &Point, multipliers: &Multipliers) {
        let (Candidate { x, y }, given) = (&mut self.last, point.entries());
        x[..given.len()].copy_from_slice(given);
        (0..given.len()).for_each(|j| y[j] = multipliers.net(j));
        y[x.len()..].iter_mut().zip(multipliers.net_of_constraints()).for_each(|(y, given)| *y = given);
        (self.is_near, self.is_paused) = (true, false);
    }

    /// Takes the problem's values, and tells whether it could.
    pub(super) fn update(&mut self, problem: &Problem, settings: &Settings) -> Result<bool> {
        let change = self.template.update(problem.model());
        self.is_stale = change == Change::Everything;
        if let Some((scaled, pursuit)) = self.warm.as_mut().filter(|_| !self.is_stale) {
            scaled.follow_vectors(self.template.program());
            if change == Change::Matrices {
                scaled.follow_matrices(self.template.program());
                pursuit.method.load(&scaled.qp);
                self.is_convex = false;
            }
            self.is_convex = self.is_convex
                || self.template.is_evidently_convex()
                || semidefinite(&scaled.qp.hessian, settings.threads)?.is_ok();
        }
        Ok(!self.is_stale)
    }

    /// `None` if it takes more than a warm method has: a test of convexity, a ray, a second look, or the interior point.
    pub(super) fn solve_warm(
        &mut self,
        problem: &Problem,
        mut spare: Option<Solution>,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Outcome>> {
        let stated = self.template.program();
        let is_crossed = stated.qp.first_crossed().is_some();
        let Some((scaled, pursuit)) = self.warm.as_mut().filter(|_| self.is_convex && !is_crossed) else {
            return Ok(None);
        };
        let unit = objective_unit(stated) * scaled.objective_scale();
        if !std::mem::take(&mut self.is_paused) {
            scaled.carry(stated, &self.last, &mut pursuit.best);
            pursuit.start(
                &scaled.qp,
                self.is_near,
                (budget.settings.method == Method::Auto).then_some(WARM_STEPS),
            );
        }
        let (status, solution) = loop {
            let (verdict, point) = match pursuit.go_on(&scaled.qp, unit, budget) {
                Pause::Look { is_close } => (is_close.then_some(Status::Optimal), pursuit.method.point()),
                Pause::Stopped(reason) => (Some(reason), &pursuit.best),
                Pause::Suspicion | Pause::Stalled => return Ok(None),
            };
            scaled.restore(point, &mut self.last);
            let (measures, statistics) = (self.checker.measure(stated, &self.last)?, budget.statistics());
            let mut solution = spare.unwrap_or_else(|| {
                Solution::of_parts(Point::zero(problem), Multipliers::zero(problem), measures, statistics)
            });
            solution.overwrite(problem, &self.last, measures, statistics);
            let is_interrupted =
                budget.observer.as_mut().is_some_and(|observer| observer(&solution).is_break());
            let (tolerance, mut verdict) = (budget.settings.tolerance, verdict);
            if verdict == Some(Status::Optimal) {
                // A small program that could magnify rounding is solved afresh, where it gets an exact test.
                let standard =
                    (if is_testable(stated) { Rigour::Rounding } else { Rigour::Scaling }, tolerance);
                if measures.error > tolerance {
                    verdict = None;
                } else if !self.backward_error.is_small(stated, &self.last, measures.objective, standard)? {
                    pursuit.hurry();
                    verdict = None;
                }
            }
            match verdict.or(is_interrupted.then_some(Status::Interrupted)) {
                Some(status) => break (status, solution),
                None => spare = Some(solution),
            }
        };
        if status == Status::Optimal && solution.leans_on_rounding(budget.settings.tolerance) {
            return Ok(None);
        }
        (self.is_near, self.is_paused) = (true, status != Status::Optimal);
        Ok(Some(if status == Status::Optimal {
            Outcome::Optimal(solution)
        } else {
            Outcome::Stopped(Stopped { reason: status, best: solution })
        }))
    }

    pub(super) fn solve_afresh(&mut self, problem: &Problem, budget: &mut Budget<'_>) -> Result<Outcome> {
        let mut conic = self.conic.clone();
        conic.follow(problem);
        problem.model().disabled.restrict(conic.edit(), false);
        // The outcome's copy must not share storage with the solver's, which is overwritten in place.
        let mut own = problem.clone();
        own.follow(problem);
        let back = WayBack { problem: &own, explicit: None };
        let mut shown = budget
            .observer
            .take()
            .map(|observer| |iterate: &Solution| observer(&iterate.clone().carried(&back)));
        let mut budget = budget.observed_by(shown.as_mut().map(|shown| shown as Observer<'_>));
        let outcome = super::solve(&own, &conic, &mut budget)?;
        if let Outcome::Optimal(solution) = &outcome {
            self.last.x.copy_from_slice(solution.point().entries());
            self.last.y.iter_mut().enumerate().for_each(|(k, y)| *y = solution.multipliers().net(k));
            self.is_near = true;
        }
        Ok(outcome.carried(&back))
    }
}
