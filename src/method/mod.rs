//! Numerical methods on flat programs. They know nothing of models, and never decide a status.

mod interior;
mod kkt;

pub(crate) use interior::{Aim, InteriorPoint, Progress, Strategy};
