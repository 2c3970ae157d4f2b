//! What tells a long computation to give up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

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
    pub(crate) fn is_raised(&self) -> bool {
        self.flag.as_ref().is_some_and(|flag| flag.0.load(Ordering::Relaxed))
    }

    /// Whether the flag is raised or the deadline has passed.
    pub(crate) fn has_rung(&self) -> bool {
        self.is_raised() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
