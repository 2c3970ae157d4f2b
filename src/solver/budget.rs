//! The limits of one call, what it has spent of them, and who is watching.

use std::ops::ControlFlow;
use std::time::Instant;

use super::settings::{Settings, check_tolerance};
use super::solution::Statistics;
use crate::error::Result;
use crate::linalg::{Alarm, Threads};
use crate::status::{Algorithm, Status};

/// Is shown each iterate, and may end the run.
pub(crate) type Observer<'a, S> = &'a mut dyn FnMut(&S) -> ControlFlow<()>;

/// What the solves within one step of a method may use.
#[derive(Clone, Default)]
pub(crate) struct Allowance {
    pub(crate) threads: Threads,
    pub(super) alarm: Alarm,
}

impl Allowance {
    /// With the default method and iterations, and the time that is left.
    pub(crate) fn settings(&self, tolerance: f64) -> Settings {
        Settings { tolerance, threads: self.threads, ..Settings::new() }.until(&self.alarm)
    }

    pub(crate) fn on_one_thread(&self) -> Self {
        Self { threads: Threads::AtMost(1), ..self.clone() }
    }
}

/// For a run whose iterates are of type `S`.
pub(crate) struct Budget<'a, S> {
    pub(crate) settings: Settings,
    pub(crate) alarm: Alarm,
    pub(crate) observer: Option<Observer<'a, S>>,
    spent: Spent,
}

#[derive(Clone, Copy)]
struct Spent {
    since: Instant,
    /// Of the interior point, and of the other methods.
    iterations: usize,
    steps: usize,
    algorithm: Option<Algorithm>,
}

impl<'a, S> Budget<'a, S> {
    pub(crate) fn new(settings: &Settings, observer: Option<Observer<'a, S>>) -> Result<Self> {
        check_tolerance(settings.tolerance)?;
        let spent = Spent { since: Instant::now(), iterations: 0, steps: 0, algorithm: None };
        Ok(Self { settings: settings.clone(), alarm: settings.alarm(), observer, spent })
    }

    /// Spends from this budget on a run that has another observer.
    pub(crate) fn observed_by<T, R>(
        &mut self,
        observer: Option<Observer<'_, T>>,
        run: impl FnOnce(&mut Budget<'_, T>) -> R,
    ) -> R {
        let mut inner = Budget {
            settings: self.settings.clone(),
            alarm: self.alarm.clone(),
            observer,
            spent: self.spent,
        };
        let result = run(&mut inner);
        self.spent = inner.spent;
        result
    }

    /// The same for a run whose iterates this budget's observer sees once they are converted.
    pub(crate) fn converting<T, R>(
        &mut self,
        convert: &dyn Fn(&T) -> S,
        run: impl FnOnce(&mut Budget<'_, T>) -> R,
    ) -> R {
        let mut observer = self.observer.take();
        let mut shown = observer.as_mut().map(|observer| move |iterate: &T| observer(&convert(iterate)));
        let result = self.observed_by(shown.as_mut().map(|shown| shown as Observer<'_, T>), run);
        self.observer = observer;
        result
    }

    /// Shows an iterate to the observer, and tells whether that wants the run to end.
    pub(crate) fn show(&mut self, iterate: &S) -> bool {
        self.observer.as_mut().is_some_and(|observer| observer(iterate).is_break())
    }

    pub(crate) fn allowance(&self) -> Allowance {
        Allowance { threads: self.settings.threads, alarm: self.alarm.clone() }
    }

    pub(crate) fn statistics(&self) -> Statistics {
        let Spent { since, iterations, steps, algorithm } = self.spent;
        Statistics { iterations: iterations + steps, elapsed: since.elapsed(), algorithm }
    }

    /// The steps that are left to an algorithm on so many variables, or the limit that leaves none.
    pub(crate) fn steps_left(&self, algorithm: Algorithm, variables: usize) -> Result<usize, Status> {
        let Spent { iterations, steps, .. } = self.spent;
        let most = self.settings.max_iterations.unwrap_or_else(|| algorithm.default_limit(variables));
        let taken = match algorithm {
            _ if self.settings.max_iterations.is_some() => iterations + steps,
            Algorithm::InteriorPoint => iterations,
            Algorithm::Simplex | Algorithm::ExactArithmetic => 0,
            _ => steps,
        };
        match most.saturating_sub(taken) {
            0 => Err(Status::IterationLimit),
            left => self.cut_off().map_or(Ok(left), Err),
        }
    }

    /// Counts steps. The result is put down to the last algorithm that was counted.
    pub(crate) fn count(&mut self, algorithm: Algorithm, steps: usize) {
        let Spent { iterations, steps: others, .. } = &mut self.spent;
        *(if algorithm == Algorithm::InteriorPoint { iterations } else { others }) += steps;
        self.spent.algorithm = Some(algorithm);
    }

    /// Why the run must stop now, whatever steps are left.
    pub(crate) fn cut_off(&self) -> Option<Status> {
        self.alarm.cut_off()
    }
}
