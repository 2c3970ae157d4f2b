//! The limits of one call, and what it has spent of them.

use std::ops::ControlFlow;
use std::time::Instant;

use super::{Settings, Solution, Statistics};
use crate::error::{Error, Result};
use crate::status::Status;

pub(super) type Observer<'a> = &'a mut dyn FnMut(&Solution) -> ControlFlow<()>;

pub(super) struct Budget<'a> {
    pub(super) settings: Settings,
    started: Instant,
    iterations: usize,
    pub(super) observer: Option<Observer<'a>>,
}

impl Budget<'static> {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        if !(settings.tolerance > 0.0 && settings.tolerance < 1.0) {
            return Err(Error::argument("the tolerance", "between 0 and 1", settings.tolerance));
        }
        Ok(Self { settings: settings.clone(), started: Instant::now(), iterations: 0, observer: None })
    }

    pub(super) fn observed_by(self, observer: Option<Observer<'_>>) -> Budget<'_> {
        Budget { settings: self.settings, started: self.started, iterations: self.iterations, observer }
    }
}

impl Budget<'_> {
    /// What is left, for a solve of some other problem than the one that the observer watches.
    pub(super) fn unobserved(&self) -> Budget<'static> {
        Budget {
            settings: self.settings.clone(),
            started: self.started,
            iterations: self.iterations,
            observer: None,
        }
    }

    pub(super) fn statistics(&self) -> Statistics {
        Statistics { iterations: self.iterations, elapsed: self.started.elapsed() }
    }

    /// Takes one iteration from the budget, or says which limit forbids it.
    pub(super) fn spend(&mut self) -> Option<Status> {
        if self.iterations >= self.settings.max_iterations {
            return Some(Status::IterationLimit);
        }
        if self.settings.time_limit.is_some_and(|limit| self.started.elapsed() >= limit) {
            return Some(Status::TimeLimit);
        }
        self.iterations += 1;
        None
    }
}
