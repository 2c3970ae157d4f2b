//! The scalings that an interior-point method steps with.
//!
//! A slack `s` lies in the cone and its multiplier `z` in the dual cone. Each cone linearises its
//! complementarity as `ds + H·dz = change`, with `H` positive definite and `Hz = s`. For the
//! nonnegative numbers that is `H = s/z`, which the method handles itself.

use crate::linalg::Alarm;
use crate::linalg::padded::Padded;
use crate::linalg::vector::{add_scaled, dot};

/// Above this dimension, two extra rows hold fewer entries of a second-order cone than its dense block does.
pub(crate) const LARGEST_SPECTRAL: usize = 5;

/// Which of a cone and its dual is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Primal,
    Dual,
}

impl Space {
    pub(crate) fn other(self) -> Self {
        if self == Self::Primal { Self::Dual } else { Self::Primal }
    }
}

/// The orthonormal eigenvectors of a small `H`, one after another, and its eigenvalues.
#[derive(Clone, Copy)]
pub(crate) struct Spectrum<'a> {
    pub(crate) vectors: &'a [f64],
    pub(crate) values: &'a [f64],
}

impl<'a> Spectrum<'a> {
    pub(crate) fn pairs(self) -> impl Iterator<Item = (&'a [f64], f64)> {
        self.vectors.chunks_exact(self.values.len()).zip(self.values.iter().copied())
    }

    pub(super) fn add_product(self, out: &mut [f64], factor: f64, x: &[f64]) {
        self.pairs().for_each(|(vector, value)| add_scaled(out, factor * value * dot(vector, x), vector));
    }

    pub(super) fn entries(self, visit: &mut dyn FnMut(usize, usize, f64)) {
        for j in 0..self.values.len() {
            (0..=j).for_each(|i| {
                visit(i, j, self.pairs().map(|(vector, value)| -value * vector[i] * vector[j]).sum())
            });
        }
    }
}

/// A cone's part of the Newton equations, at one pair `(s, z)`.
pub(crate) trait Scaling: Send {
    /// Once this has rung, a cone whose steps take long gives NaN for its products, and confirms no step.
    fn heed(&mut self, _: &Alarm) {}

    /// Moves to a pair in the interior.
    fn update(&mut self, s: &[f64], z: &[f64]);

    /// `out += factor·Hx`.
    fn add_product(&self, out: &mut [f64], factor: f64, x: &[f64]);

    /// The `change` that aims at the central path at `mu`, corrected to second order for the
    /// predicted direction `(ds, dz)`, which aimed at zero.
    fn aim(&mut self, change: &mut [f64], s: &[f64], mu: f64, predicted: Option<(&[f64], &[f64])>);

    /// The longest step up to `most` that keeps `point`, which is `s` or `z`, inside; or nearly the longest.
    fn step_to_boundary(&self, space: Space, point: &[f64], direction: &[f64], most: f64) -> f64;

    /// Whether a step that [`Self::step_to_boundary`] allowed leaves the point inside. Only an update may follow.
    fn confirms(&mut self, _: Space, _point: &[f64], _step: f64, _direction: &[f64]) -> bool {
        true
    }

    /// Extra rows that keep a large `H` sparse: eliminating them from the block leaves `−H`.
    fn extra_rows(&self) -> usize {
        0
    }

    /// Visits the upper triangle of that block, in the same order every time. Extra rows come last.
    fn entries(&self, visit: &mut dyn FnMut(usize, usize, f64));

    /// For a cone of at most [`LARGEST_SPECTRAL`] rows. Even the least eigenvalue has most of its digits.
    fn spectrum(&self) -> Option<Spectrum<'_>> {
        None
    }

    /// For a cone of matrices, the `[A, B]` with which `H(X)` is the symmetric part of `AXB`.
    fn congruence(&self) -> Option<[&Padded; 2]> {
        None
    }
}
