//! Numerical methods on flat programs. They know nothing of models, and never decide a status.

mod criss_cross;
mod interior;
mod kkt;
mod proximal;
mod working_set;

pub(crate) use criss_cross::{Exact, solve_exactly};
pub(crate) use interior::{Aim, InteriorPoint, Progress, Strategy};
pub(crate) use proximal::{Goal, Proximal};
pub(crate) use working_set::{Reading, WorkingSet, with_sums_met};
