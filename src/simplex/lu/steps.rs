//! The record of an elimination, from which the factors are built.

use crate::linalg::Triplet;

/// Columns are numbered as they were offered.
#[derive(Default)]
pub(super) struct Steps {
    /// The row, the column and the value of each pivot.
    pub(super) pivots: Vec<Triplet>,
    /// A row, the number of a pivot, and the multiple of the pivot's row that was taken from it.
    pub(super) lower: Vec<Triplet>,
    /// A column, the number of a pivot, and the entry of the pivot's row there.
    pub(super) upper: Vec<Triplet>,
    /// The entries that were read.
    pub(super) work: usize,
}
