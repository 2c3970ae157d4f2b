//! Numerical methods on flat programs. They know nothing of models, and never decide a status.

mod coordinate;
mod criss_cross;
mod interior;
mod low_rank;
mod proximal;
mod stepper;
mod working_set;

pub(crate) use coordinate::CoordinateDescent;
pub(crate) use criss_cross::{Exact, solve_exactly};
pub(crate) use interior::{CONVERGED, PathFollowing};
pub(crate) use low_rank::{Found, Iterate, LowRank, sift};
pub(crate) use proximal::Proximal;
pub(crate) use stepper::{Goal, Patience, Progress, RAY_SUSPICION, Stepper, Suspect};
pub(crate) use working_set::{
    Chunking, DENSE_PADDING, DenseSmo, DenseVariable, Reading, WorkingSet, add_dense_product,
    estimated_start, expected_work, meet_sums, with_sums_met,
};
