//! Solves a [`Program`](crate::program::Program), from scratch or from a warm start.
//!
//! One driver steps the interior point, ADMM and the method of multipliers. It owns the limits, the observer, the detection of stalls, the search for rays and the
//! fall-backs, and it has every answer checked on the program as it was stated.

mod batch;
mod budget;
mod cold;
mod crossover;
mod dependence;
mod derivative;
mod driver;
mod exact;
mod ledger;
mod matrices;
mod methods;
mod ray_search;
mod refinement;
mod reoptimise;
mod route;
mod settings;
mod sharpen;
mod simplex_first;
mod solution;
mod stall;
mod task;
mod vertex;
mod warm;

pub use batch::Batch;
pub(crate) use budget::{Allowance, Budget, Observer};
pub(crate) use cold::claim_vectors;
pub(crate) use crossover::solve;
pub(crate) use dependence::is_refuted;
pub use derivative::{Derivative, Perturbation, Variation};
pub(crate) use exact::{is_beyond_doubt, is_testable, refutation};
pub use matrices::Solver;
pub(crate) use settings::check_tolerance;
pub use settings::{Settings, Through};
pub(crate) use sharpen::sharpen;
pub use solution::{Outcome, Solution, Statistics};
pub(crate) use task::{DualProgram, Estimate, Ray, Source};
pub(crate) use vertex::{lacks_basis, not_linear, ranges};
pub(crate) use warm::WarmStart;
