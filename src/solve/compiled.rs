//! What a [`Solver`](super::Solver) keeps between solves, and its two ways to solve: warm, or from scratch.

use super::outcome::{Outcome, Restriction, Stopped};
use super::remeasure::measure_as_stated;
use super::solution::Solution;
use super::{Budget, solve_conic};
use crate::check::Measures;
use crate::compile::{Change, Template, conic_form_with_premises, lower};
use crate::error::{Error, Result};
use crate::model::{Multipliers, Point, Problem, Side, Target};
use crate::program::{Candidate, Program};
use crate::solver::{Settings, Source, WarmStart, check_tolerance, sharpen};
use crate::status::Status;

/// Residuals below this are rounding. Piecewise atoms then have the values of their conic forms.
const EXACT: f64 = 1e-12;

/// The model that a warm answer is judged on, with its switches.
struct Stated<'a>(&'a Problem);

impl Source for Stated<'_> {
    /// Evaluating the atoms allocates, so it is spared where it could change nothing.
    fn remeasure(&self, program: &Program, candidate: &Candidate, measures: Measures) -> Result<Measures> {
        if self.0.model().is_conic() || (program.qp.is_polyhedral() && measures.error <= EXACT) {
            return Ok(measures);
        }
        let stated = switched(self.0);
        let mut point = Point::zero(&stated);
        point.overwrite(&stated, &candidate.x);
        measure_as_stated((&stated, &point), (program, candidate), measures)
    }
}

/// The same problem without the limits that are switched off.
fn switched(problem: &Problem) -> Problem {
    let mut stated = problem.clone();
    problem.model().disabled.restrict(stated.edit(), false);
    stated
}

pub(super) struct Compiled {
    conic: Problem,
    pub(super) template: Template,
    pub(super) warm: WarmStart,
    /// Whether it must be made again, because new values or settings do not suit it.
    pub(super) is_stale: bool,
}

impl Compiled {
    pub(super) fn new(problem: &Problem, settings: &Settings) -> Result<Self> {
        check_tolerance(settings.tolerance)?;
        if !problem.checked()?.features.is_empty() {
            let what = "compiling a problem with a feature vector".into();
            return Err(Error::Unsupported { what, advice: "compile its dual" });
        }
        let ((conic, premises), threads) = (conic_form_with_premises(problem)?, settings.threads);
        lower(conic.model(), threads)?.convex(conic.model(), threads)?;
        let template = Template::new(conic.model(), &premises, threads)?;
        let warm = WarmStart::new(template.program(), settings)?;
        let mut compiled = Self { conic, template, warm, is_stale: false };
        problem.model().blocks().try_for_each(|(target, ..)| compiled.switch(target, problem))?;
        match compiled.update(problem) {
            true => Ok(compiled),
            false => Err(Error::Overflow { what: "an expression of the parameters".into() }),
        }
    }

    pub(super) fn switch(&mut self, target: Target, problem: &Problem) -> Result<()> {
        self.warm.restart();
        let is_on = [Side::Lower, Side::Upper].map(|side| !problem.model().disabled.has(target, side));
        self.template.switch(self.conic.model().locate(target)?.1, is_on);
        Ok(())
    }

    /// Any variables and rows of the conic form that these do not cover stay where they were.
    pub(super) fn start_from(&mut self, point: &Point, multipliers: &Multipliers) {
        let (Candidate { x, y }, given) = (self.warm.start_mut(), point.entries());
        x[..given.len()].copy_from_slice(given);
        (0..given.len()).for_each(|j| y[j] = multipliers.net(j));
        y[x.len()..].iter_mut().zip(multipliers.net_of_constraints()).for_each(|(y, given)| *y = given);
    }

    /// Takes the problem's values, and tells whether it could.
    pub(super) fn update(&mut self, problem: &Problem) -> bool {
        let change = self.template.update(problem.model());
        self.is_stale = change == Change::Everything;
        if !self.is_stale {
            let (program, is_convex) = (self.template.program(), self.template.is_evidently_convex());
            self.warm.follow(program, change == Change::Matrices, is_convex);
        }
        !self.is_stale
    }

    /// `None` if the problem must be solved from scratch.
    pub(super) fn solve_warm(
        &mut self,
        problem: &Problem,
        spare: Option<Solution>,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Outcome>> {
        let (warm, program) = (&mut self.warm, self.template.program());
        budget.converting(&|iterate| Solution::reusing(None, problem, iterate), |budget| {
            Ok(warm.solve(program, &Stated(problem), budget)?.map(|(reason, found)| match Solution::reusing(
                spare, problem, found,
            ) {
                solution if reason == Status::Optimal => Outcome::Optimal(solution),
                best => Outcome::Stopped(Stopped { reason, best }),
            }))
        })
    }

    pub(super) fn solve_from_scratch(
        &mut self,
        problem: &Problem,
        budget: &mut Budget<'_>,
    ) -> Result<Outcome> {
        let mut conic = self.conic.clone();
        conic.follow(problem);
        problem.model().disabled.restrict(conic.edit(), false);
        // The outcome's copy must not share storage with the solver's, which is overwritten in place.
        let mut own = problem.clone();
        own.follow(problem);
        let (stated, warm_steps) = (switched(&own), budget.statistics().iterations);
        let back = Restriction { problem: &own, explicit: None };
        let shown = |iterate: &Solution| iterate.clone().restricted(&back);
        let outcome = budget.converting(&shown, |budget| solve_conic(&stated, &conic, budget))?;
        self.warm.note_cold(outcome.status(), budget.statistics().iterations - warm_steps);
        if let Outcome::Optimal(solution) = &outcome {
            self.start_from(solution.point(), solution.multipliers());
            if !solution.is_polished
                && let Some(sharp) = sharpen(self.template.program(), &Stated(&own), self.warm.last(), budget)
            {
                self.warm.start_mut().copy_from(&sharp.candidate);
                return Ok(Outcome::Optimal(Solution::reusing(None, &own, &sharp)));
            }
        }
        Ok(outcome.restricted(&back))
    }
}
