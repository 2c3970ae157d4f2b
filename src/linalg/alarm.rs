//! What tells a long computation to give up.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::status::Status;

/// A flag that another thread, or a signal handler, may raise. Two are equal if they are the same one.
#[derive(Clone, Debug)]
pub(crate) struct Flag(pub(crate) Arc<AtomicBool>);

impl PartialEq for Flag {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Alarm {
    pub(crate) deadline: Option<Instant>,
    pub(crate) flag: Option<Flag>,
}

impl Alarm {
    /// The most multiplications in dense blocks between two looks at it: about a quarter of a second.
    const UNWATCHED_FLOPS: usize = 4_000_000_000;

    /// Cuts `count` jobs of so many multiplications each into the parts between which to look.
    pub(crate) fn parts(count: usize, flops: usize) -> impl Iterator<Item = Range<usize>> {
        let size = (Self::UNWATCHED_FLOPS / flops.max(1)).max(1);
        (0..count).step_by(size).map(move |start| start..count.min(start + size))
    }

    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.flag.as_ref().is_some_and(|flag| flag.0.load(Ordering::Relaxed))
    }

    /// Why the work must stop now, if it must.
    pub(crate) fn cut_off(&self) -> Option<Status> {
        self.has_rung().then(|| if self.is_raised() { Status::Interrupted } else { Status::TimeLimit })
    }

    /// Whether the flag is raised or the deadline has passed.
    pub(crate) fn has_rung(&self) -> bool {
        self.is_raised() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
