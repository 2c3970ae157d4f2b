//! The combinations of a program's rows that a small change of the data leaves held.

use crate::linalg::Sparse;

/// A tie with the weights `t` and the compliance `c` says `tᵀ·d(Ax) = c·ν`, and adds `t·ν` to the change of the multipliers.
#[derive(Clone)]
pub(super) struct Ties {
    /// A column for each.
    pub(super) weights: Sparse,
    pub(super) compliances: Vec<f64>,
    /// For some ties, a further unknown that they share, and their coefficient for it. It frees one direction among them, as a
    /// dense projection otherwise would.
    pub(super) releases: Vec<Option<(usize, f64)>>,
    pub(super) release_count: usize,
}

impl Ties {
    pub(super) fn new(rows: usize) -> Self {
        Self {
            weights: Sparse::zeros(rows, 0),
            compliances: Vec::new(),
            releases: Vec::new(),
            release_count: 0,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.compliances.len()
    }

    /// The weights are those of the rows from `first` on. A tie that yields without limit holds nothing, and is left out.
    pub(super) fn push(&mut self, first: usize, weights: impl IntoIterator<Item = f64>, compliance: f64) {
        if (0.0..f64::INFINITY).contains(&compliance) {
            self.weights.push_column((first..).zip(weights).filter(|entry| entry.1 != 0.0));
            self.compliances.push(compliance);
            self.releases.push(None);
        }
    }

    /// Holds each of these rows rigidly.
    pub(super) fn hold(&mut self, rows: std::ops::Range<usize>) {
        rows.for_each(|row| self.push(row, [1.0], 0.0));
    }

    /// Holds the rows from `first` on with this compliance, except along one `direction`.
    pub(super) fn hold_across(
        &mut self,
        first: usize,
        direction: impl Iterator<Item = f64>,
        compliance: f64,
    ) {
        for (row, entry) in (first..).zip(direction) {
            self.weights.push_column([(row, 1.0)]);
            self.compliances.push(compliance);
            self.releases.push(Some((self.release_count, entry)));
        }
        self.release_count += 1;
    }
}
