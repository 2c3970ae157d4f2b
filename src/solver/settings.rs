//! Tolerances and limits.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::linalg::{Alarm, Flag, Threads};
use crate::status::Method;

/// Which of a problem and its derived dual the method works on. The outcome is the problem's own either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Through {
    /// The dual if the problem has a feature vector whose norm is a term of the objective, and otherwise the problem itself.
    #[default]
    Auto,
    /// The problem itself. A feature vector is given coordinates, which suits a few hundred points.
    Primal,
    /// The dual. The problem must have no function of your own.
    Dual,
}

/// How accurately to solve, and when to give up.
///
/// ```
/// use std::time::Duration;
///
/// let settings = karush::Settings::new().tolerance(1e-10).time_limit(Duration::from_secs(5));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Settings {
    pub(crate) tolerance: f64,
    pub(crate) max_iterations: Option<usize>,
    pub(crate) kernel_memory: usize,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) interrupt: Option<Flag>,
    pub(crate) threads: Threads,
    pub(crate) through: Through,
    pub(crate) method: Method,
    pub(crate) vertex: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tolerance: 1e-8,
            max_iterations: None,
            kernel_memory: 100 << 20,
            time_limit: None,
            interrupt: None,
            threads: Threads::All,
            through: Through::Auto,
            method: Method::Auto,
            vertex: false,
        }
    }
}

impl Settings {
    /// A tolerance of 10⁻⁸, no time limit, and all threads.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most that the relative residuals and the relative gap of an optimal solution may be.
    /// It must lie between 0 and 1.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The most iterations in all, those spent looking for a ray included. At first the interior point may take 1,000.
    /// The working set's are far cheaper, and it may take ten million, or 100 for each variable. ADMM may take a million,
    /// and the method of multipliers and dual ascent 10,000. The simplex method may take 10,000, and ten more for each variable and row.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations: Some(max_iterations), ..self }
    }

    /// The most bytes of kernel values that the working-set method keeps; 100 MiB at first.
    pub fn kernel_memory(self, bytes: usize) -> Self {
        Self { kernel_memory: bytes, ..self }
    }

    /// The time after which the run stops, with the best point so far. It counts from the call, set-up included.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Stops the run as a time limit would, but as [`Status::Interrupted`](crate::Status::Interrupted), once another
    /// thread or a signal handler sets `flag`.
    pub fn interrupt_on(self, flag: Arc<AtomicBool>) -> Self {
        Self { interrupt: Some(Flag(flag)), ..self }
    }

    /// The method.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Whether the solution of a linear program must be a vertex, with its [basis](crate::Solution::basis). Otherwise a tie
    /// between vertices may be answered with a blend of them. Any other problem is then refused.
    pub fn vertex(self, vertex: bool) -> Self {
        Self { vertex, ..self }
    }

    /// Which side the method works on.
    pub fn through(self, through: Through) -> Self {
        Self { through, ..self }
    }

    /// The most threads to use, from rayon's current pool; 0 for all of them. With the same count on
    /// the same machine, results repeat exactly.
    pub fn threads(self, count: usize) -> Self {
        Self { threads: if count == 0 { Threads::All } else { Threads::AtMost(count) }, ..self }
    }

    /// Starts the clock of the time limit.
    pub(crate) fn alarm(&self) -> Alarm {
        let deadline = self.time_limit.and_then(|limit| Instant::now().checked_add(limit));
        Alarm { deadline, flag: self.interrupt.clone() }
    }

    /// For one of several solves that share an alarm. They serve a larger question, and need no vertex.
    pub(crate) fn until(self, alarm: &Alarm) -> Self {
        Self { time_limit: alarm.time_left(), interrupt: alarm.flag.clone(), vertex: false, ..self }
    }
}

pub(crate) fn check_tolerance(tolerance: f64) -> Result<()> {
    match tolerance > 0.0 && tolerance < 1.0 {
        true => Ok(()),
        false => Err(Error::argument("the tolerance", "between 0 and 1", tolerance)),
    }
}
