//! The limits of one call, and what it has spent of them.

use std::time::Instant;

use super::observer::Observer;
use super::{Settings, Statistics, check_tolerance};
use crate::error::Result;
use crate::linalg::{Alarm, Threads};
use crate::status::Status;

const INTERIOR_ITERATIONS: usize = 1000;
const STEPS: usize = 10_000_000;
const STEPS_PER_VARIABLE: usize = 100;

/// What the working-set method can use of a caller that solves many problems.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hints<'a> {
    /// Coefficients of the feature vector to start near.
    pub(crate) start: Option<&'a [f64]>,
    /// Is told how far along the method seems to be, from 0 to 1.
    pub(crate) pulse: Option<&'a (dyn Fn(f64) + Sync)>,
    /// The caller can do without an answer, so a stall is not worth the interior point.
    pub(crate) is_optional: bool,
}

/// What the solves within one step of a method may use.
#[derive(Clone, Default)]
pub(super) struct Allowance {
    pub(super) threads: Threads,
    alarm: Alarm,
}

impl Allowance {
    /// With the default method and iterations, and the time that is left.
    pub(super) fn settings(&self, tolerance: f64) -> Settings {
        Settings { tolerance, threads: self.threads, ..Settings::new() }.until(&self.alarm)
    }

    pub(super) fn on_one_thread(&self) -> Self {
        Self { threads: Threads::AtMost(1), ..self.clone() }
    }
}

pub(super) struct Budget<'a> {
    pub(super) settings: Settings,
    started: Instant,
    pub(super) alarm: Alarm,
    /// Of the interior point, and of the other methods.
    iterations: usize,
    steps: usize,
    pub(super) observer: Option<Observer<'a>>,
    pub(super) hints: Hints<'a>,
}

impl<'a> Budget<'a> {
    pub(super) fn new(settings: &Settings, hints: Hints<'a>) -> Result<Self> {
        check_tolerance(settings.tolerance)?;
        Ok(Self {
            settings: settings.clone(),
            started: Instant::now(),
            alarm: settings.alarm(),
            iterations: 0,
            steps: 0,
            observer: None,
            hints,
        })
    }

    /// What is left, for a solve that this observer watches.
    pub(super) fn observed_by<'b>(&self, observer: Option<Observer<'b>>) -> Budget<'b>
    where
        'a: 'b,
    {
        let Self { started, iterations, steps, hints, .. } = *self;
        let (settings, alarm) = (self.settings.clone(), self.alarm.clone());
        Budget { settings, alarm, started, iterations, steps, observer, hints }
    }

    pub(super) fn allowance(&self) -> Allowance {
        Allowance { threads: self.settings.threads, alarm: self.alarm.clone() }
    }

    pub(super) fn statistics(&self) -> Statistics {
        Statistics { iterations: self.iterations + self.steps, elapsed: self.started.elapsed() }
    }

    /// Takes one iteration of the interior point from the budget, or says which limit forbids it.
    pub(super) fn spend(&mut self) -> Option<Status> {
        let limit = self.left(INTERIOR_ITERATIONS.saturating_sub(self.iterations)).err();
        self.iterations += usize::from(limit.is_none());
        limit
    }

    /// The steps that are left to the working-set method on so many variables, or the limit that leaves none.
    pub(super) fn limit_on_steps(&self, variables: usize) -> Result<usize, Status> {
        self.steps_left(STEPS.max(STEPS_PER_VARIABLE * variables))
    }

    /// The same for a method that may take `by_default` of them.
    pub(super) fn steps_left(&self, by_default: usize) -> Result<usize, Status> {
        self.left(by_default.saturating_sub(self.steps))
    }

    pub(super) fn count_steps(&mut self, steps: usize) {
        self.steps += steps;
    }

    /// Why the run must stop now, whatever steps are left.
    pub(super) fn cut_off(&self) -> Option<Status> {
        self.alarm
            .has_rung()
            .then(|| if self.alarm.is_raised() { Status::Interrupted } else { Status::TimeLimit })
    }

    fn left(&self, by_default: usize) -> Result<usize, Status> {
        match self
            .settings
            .max_iterations
            .map_or(by_default, |most| most.saturating_sub(self.iterations + self.steps))
        {
            0 => Err(Status::IterationLimit),
            left => self.cut_off().map_or(Ok(left), Err),
        }
    }
}
