//! How a run on a problem in blocks has ended.

use std::fmt;

use super::piece::Answer;
use crate::check::Measures;
use crate::status::{Caveat, Status};

/// Where the fault lies in a problem that is infeasible or unbounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Culprit {
    /// The master's own constraints contradict each other, or its own variables run away.
    Master,
    /// No values of the linking variables that the master allows let this block meet its constraints, or the objective improves
    /// without end as this block's variables alone run away.
    Block(usize),
    /// The ray needs a linking constraint, or several blocks and the linking variables between them.
    Links,
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Master => f.write_str("the master"),
            Self::Block(index) => write!(f, "block {index}"),
            Self::Links => f.write_str("the links"),
        }
    }
}

/// A point that has been measured.
#[derive(Clone)]
pub(super) struct Found {
    pub(super) answer: Answer,
    pub(super) measures: Measures,
    pub(super) caveat: Option<Caveat>,
}

pub(super) enum Verdict {
    Optimal(Found),
    Infeasible {
        ray: Answer,
        culprit: Culprit,
    },
    Unbounded {
        point: Answer,
        direction: Answer,
        culprit: Culprit,
    },
    /// There is no point if the run ended during its set-up.
    Stopped(Status, Option<Found>),
}
