//! What watches a run, and what it may answer.

use std::ops::ControlFlow;

use super::solution::Solution;

mod sealed {
    pub trait Sealed {
        fn into_flow(self) -> std::ops::ControlFlow<()>;
    }
}

/// What an observer returns: `()` if it only watches, or a [`ControlFlow`], whose `Break` ends the run.
pub trait Reply: sealed::Sealed {}

impl Reply for () {}

impl sealed::Sealed for () {
    fn into_flow(self) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

impl Reply for ControlFlow<()> {}

impl sealed::Sealed for ControlFlow<()> {
    fn into_flow(self) -> Self {
        self
    }
}

pub(crate) fn heeded<R: Reply>(
    mut observer: impl FnMut(&Solution) -> R,
) -> impl FnMut(&Solution) -> ControlFlow<()> {
    move |iterate| observer(iterate).into_flow()
}
