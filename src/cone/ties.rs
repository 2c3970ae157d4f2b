//! The combinations of a program's rows that a small change of the data leaves held.
//!
//! A slack `s` and its multiplier `z` are nearly complementary. Projecting `w = s − z` on the cone and on its polar gives the exact
//! pair that they stand for (Moreau, 1962). The slack is then held rigidly along the normals of its face. Where the boundary curves
//! it is held with the compliance `radius/‖z‖`, and along its own ray it is free. This is the Jacobian of the projection, in its
//! eigenvectors.

use crate::linalg::Sparse;

/// One cone at a solution, in units that make its slack and its multiplier comparable.
pub(crate) struct Face<'a> {
    pub(crate) first_row: usize,
    pub(crate) w: &'a [f64],
    /// How far `w` may be from that of the true solution.
    pub(crate) doubt: f64,
}

/// A tie with the weights `t` and the compliance `c` says `tᵀ·d(Ax) = c·ν`, and adds `t·ν` to the change of the multipliers.
#[derive(Clone)]
pub(crate) struct Ties {
    /// A column for each.
    pub(crate) weights: Sparse,
    pub(crate) compliances: Vec<f64>,
    /// For some ties, a further unknown that they share, and their coefficient for it. It frees one direction among them, as a
    /// dense projection otherwise would.
    pub(crate) releases: Vec<Option<(usize, f64)>>,
    pub(crate) release_count: usize,
}

impl Ties {
    pub(crate) fn new(rows: usize) -> Self {
        Self {
            weights: Sparse::zeros(rows, 0),
            compliances: Vec::new(),
            releases: Vec::new(),
            release_count: 0,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.compliances.len()
    }

    /// The weights are those of the rows from `first` on. A tie that yields without limit holds nothing, and is left out.
    pub(crate) fn push(&mut self, first: usize, weights: impl IntoIterator<Item = f64>, compliance: f64) {
        if (0.0..f64::INFINITY).contains(&compliance) {
            self.weights.push_column((first..).zip(weights).filter(|entry| entry.1 != 0.0));
            self.compliances.push(compliance);
            self.releases.push(None);
        }
    }

    /// Holds each of these rows rigidly.
    pub(crate) fn hold(&mut self, rows: std::ops::Range<usize>) {
        rows.for_each(|row| self.push(row, [1.0], 0.0));
    }

    /// Holds the rows from `first` on with this compliance, except along one `direction`.
    pub(crate) fn hold_across(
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
