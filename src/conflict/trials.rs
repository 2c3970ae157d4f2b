//! Solves that share one time limit.

use std::time::Instant;

use crate::error::Result;
use crate::model::Problem;
use crate::solve::{Outcome, Settings};

pub(super) struct Trials<'a> {
    settings: &'a Settings,
    started: Instant,
}

impl<'a> Trials<'a> {
    pub(super) fn new(settings: &'a Settings) -> Self {
        Self { settings, started: Instant::now() }
    }

    /// The caller's.
    pub(super) fn tolerance(&self) -> f64 {
        self.settings.tolerance
    }

    pub(super) fn solve(&self, problem: &Problem, tolerance: f64) -> Result<Outcome> {
        let time_limit = self.settings.time_limit.map(|limit| limit.saturating_sub(self.started.elapsed()));
        problem.solve_with(&Settings { tolerance, time_limit, ..self.settings.clone() })
    }
}
