//! Numerical methods on flat programs. They know nothing of models, and never decide a status.

mod interior;
mod kkt;

pub(crate) use interior::{Aim, InteriorPoint, Progress, Strategy};

/// The method can go no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Breakdown;
