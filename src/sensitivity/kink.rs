//! What keeps a solution from having a derivative.

use std::fmt;

/// A reason why a solution may have no derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kink {
    /// A constraint is met with no multiplier, as far as the solution's accuracy can tell. It is taken to be either active or
    /// inactive, so if there is only one, the derivative is that of one side.
    WeaklyActive,
    /// Other points are optimal too. The derivative has no part along them.
    PointNotUnique,
    /// The active constraints depend on each other. They share the change of their multipliers, and a change of the data that
    /// they cannot all follow is met in the sense of least squares.
    MultipliersNotUnique,
}

impl fmt::Display for Kink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WeaklyActive => "a constraint is met with no multiplier",
            Self::PointNotUnique => "the optimal point is not unique",
            Self::MultipliersNotUnique => "the multipliers are not unique",
        })
    }
}
