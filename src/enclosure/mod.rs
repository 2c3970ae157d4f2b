//! All that a proof must trust, beside [`interval`](crate::interval).
//!
//! It reads a problem for itself, in intervals, and accepts or rejects witnesses that others have found. It calls no method, and
//! takes no number from one on trust. `docs/proofs.md` states each theorem.

mod affine;
mod bounds;
mod certificate;
mod cones;
mod definite;
mod exact;
mod existence;
mod expand;
mod functions;
mod objective;
mod program;
mod proof;
mod signs;
mod systems;

pub(crate) use bounds::Reading;
pub use certificate::Certificate;
pub(crate) use definite::RankWitness;
pub(crate) use existence::{Enclosure, System, Witness};
pub(crate) use program::Enclosed;
pub(crate) use proof::Proof;
pub(crate) use signs::{diagonal_support, has_nonnegative_rest, signed_weights};

/// Why a side has no proved bound.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unproved {
    /// No exactly feasible point was enclosed. There may be none.
    #[error(
        "no exactly feasible point was found; the constraints may not be strictly feasible, or may conflict in their last digits"
    )]
    Point,
    /// No exactly feasible multipliers were enclosed. There may be none.
    #[error("no exactly feasible multipliers were found; the dual may not be strictly feasible")]
    Multipliers,
    /// A quadratic form or a Gram matrix was not proved positive semidefinite. Rounding may have made it indefinite.
    #[error("a quadratic form or a Gram matrix was not proved positive semidefinite")]
    Convexity,
    /// The problem holds this, which no proof covers.
    #[error("no proof covers {0}")]
    Unsupported(&'static str),
    /// The time limit ended the search.
    #[error("the time limit was reached before a proof was found")]
    TimeLimit,
    /// The [flag](crate::Settings::interrupt_on) was set.
    #[error("the search was interrupted before a proof was found")]
    Interrupted,
    /// The iteration limit ended a solve that the search needed.
    #[error("the iteration limit was reached before a proof was found")]
    IterationLimit,
    /// A solve that the search needed was refused, with this message.
    #[error("the proof needs a further solve, which failed: {0}")]
    Solve(String),
}

pub(crate) type Proved<T> = Result<T, Unproved>;

#[cfg(test)]
mod tests;
