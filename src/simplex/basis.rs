//! Which variables and rows of a linear program are basic, and where the others rest.

use std::fmt;

/// The place of a variable or a row in a [`Basis`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BasisStatus {
    /// Its value follows from the others, and its multiplier is zero. In a degenerate vertex it may still lie on a limit.
    Basic,
    /// It is at its lower limit. An equality has this status or the next by the sign of its multiplier.
    Lower,
    /// It is at its upper limit.
    Upper,
    /// It has no limit and is not basic, so it is zero. The optimum is then not unique.
    Zero,
}

/// An optimal basis of a linear program. As many of its members are basic as there are rows.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Basis {
    /// Of the columns and then the rows.
    pub(crate) statuses: Vec<BasisStatus>,
    pub(crate) width: usize,
}

impl Basis {
    /// One status for each variable.
    pub fn columns(&self) -> &[BasisStatus] {
        &self.statuses[..self.width]
    }

    /// One status for each row.
    pub fn rows(&self) -> &[BasisStatus] {
        &self.statuses[self.width..]
    }
}

impl Clone for Basis {
    fn clone(&self) -> Self {
        Self { statuses: self.statuses.clone(), width: self.width }
    }

    /// Unlike a derived one, this keeps its storage.
    fn clone_from(&mut self, other: &Self) {
        self.statuses.clone_from(&other.statuses);
        self.width = other.width;
    }
}

impl fmt::Display for BasisStatus {
    /// The name in lower case, as the program's JSON has it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Basic => "basic",
            Self::Lower => "lower",
            Self::Upper => "upper",
            Self::Zero => "zero",
        })
    }
}
