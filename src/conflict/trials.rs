//! Solves that share one time limit.

use crate::error::Result;
use crate::linalg::Alarm;
use crate::model::Problem;
use crate::solve::Outcome;
use crate::solver::Settings;
use crate::status::Status;

pub(super) struct Trials<'a> {
    settings: &'a Settings,
    alarm: Alarm,
}

impl<'a> Trials<'a> {
    pub(super) fn new(settings: &'a Settings) -> Self {
        Self { settings, alarm: settings.alarm() }
    }

    /// The caller's.
    pub(super) fn tolerance(&self) -> f64 {
        self.settings.tolerance
    }

    pub(super) fn solve(&self, problem: &Problem, tolerance: f64) -> Result<Outcome> {
        problem.solve_with(&self.settings.clone().tolerance(tolerance).until(&self.alarm))
    }

    /// The same, or `None` if it takes over so many iterations.
    pub(super) fn attempt(&self, problem: &Problem, tolerance: f64, most: usize) -> Result<Option<Outcome>> {
        let most = self.settings.max_iterations.map_or(most, |own| own.min(most));
        let settings = self.settings.clone().tolerance(tolerance).max_iterations(most).until(&self.alarm);
        Ok(Some(problem.solve_with(&settings)?).filter(|outcome| outcome.status() != Status::IterationLimit))
    }
}
