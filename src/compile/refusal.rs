//! Why a problem has no conic form.

use crate::enclosure::Unproved;
use crate::error::Error;

pub(super) enum Refusal {
    Problem(Error),
    /// There is none that a proof can use.
    Proof(Unproved),
}

pub(super) type Converted<T> = Result<T, Refusal>;

/// The refusal of something that has no exact form.
pub(super) fn inexact(what: &'static str) -> Refusal {
    Unproved::Unsupported(what).into()
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Problem(error)
    }
}

impl From<Unproved> for Refusal {
    fn from(reason: Unproved) -> Self {
        Self::Proof(reason)
    }
}

impl Refusal {
    pub(super) fn into_error(self) -> Error {
        match self {
            Self::Problem(error) => error,
            Self::Proof(_) => unreachable!("only a form for a proof is refused as one"),
        }
    }
}
