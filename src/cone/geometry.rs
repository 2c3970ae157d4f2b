//! What each cone says about itself. [`Cone`](super::Cone) passes every question on to these two traits.

use std::fmt;

use super::scaling::{Scaling, Space};
use super::ties::{Face, Ties};
use crate::error::Result;
use crate::linalg::Threads;

/// A map `D` of three entries, for which `m` is in the dual cone exactly if `Dm` is in the cone. Each row lists its terms as
/// an entry of `m` and what that is divided by.
pub(crate) type DualMap = [Vec<(usize, f64)>; 3];

/// Where a cone writes the maps that [balance](Definition::balance) it.
pub(crate) trait Maps {
    /// Sets an entry that is not the identity's. The first map may only add and subtract; the second follows it.
    fn set(&mut self, map: usize, i: usize, j: usize, value: f64);

    /// `ratio^exponent`, as nearly as the rows may be scaled by it.
    fn factor(&self, ratio: f64, exponent: f64) -> f64;
}

/// A cone's name, its parameter and its symmetries.
pub(super) trait Definition: fmt::Display {
    /// Refuses a parameter that is out of range, in a program with so many rows in cones.
    fn validate(&self, _rows: usize) -> Result<()> {
        Ok(())
    }

    /// There is none if the cone is its own dual.
    fn dual_map(&self) -> Option<DualMap>;

    /// Writes two maps whose product takes the cone onto itself, and brings a slack and its multiplier closest to each other in
    /// size. Returns the factors that they are made from.
    fn balance(&self, s: &[f64], z: &[f64], maps: &mut dyn Maps) -> Vec<f64>;
}

/// A cone's shape. One of three entries gets all of this from its [`Barrier`](super::barrier::Barrier). Every point is finite.
pub(super) trait Geometry {
    fn dimension(&self) -> usize;

    /// `⟨s, z⟩/μ` on the central path.
    fn degree(&self) -> usize;

    /// One entry of the point that is its own partner on the central path, and so lies in both cones.
    fn centre(&self, index: usize) -> f64;

    /// The least step along the centre that takes `point` into the cone; 0 if it is there.
    fn miss(&self, space: Space, point: &[f64]) -> f64;

    /// Moves a point to the nearest one of the cone.
    fn project(&self, point: &mut [f64]);

    /// Whether the point gets into the cone if each entry may move by its own `allowance`. Where that is negative,
    /// the entry moves the wrong way instead.
    fn holds_within(&self, point: &[f64], allowance: impl Fn(usize) -> f64) -> bool;

    /// Whether the point is in the cone beyond doubt: well inside, or on a face that takes no arithmetic
    /// to recognise. A ray needs this. Cones curve, so one that misses by `ε` may only show that the
    /// solution is as large as `1/ε`.
    fn surely_holds(&self, space: Space, point: &[f64]) -> bool;

    /// The multiplier that puts an interior slack on the central path at `μ = 1`.
    fn write_partner(&self, z: &mut [f64], s: &[f64]);

    fn is_symmetric(&self) -> bool;

    /// Moves an iterate that rounding has put on or past the boundary back inside, where the scaling needs that. The move shows in
    /// the residuals.
    fn keep_inside(&self, _: &mut [f64]) {}

    fn scaling(self, threads: Threads) -> Box<dyn Scaling>;

    /// Adds the [ties](super::ties) of the face, and tells whether another face lies within its doubt.
    fn tie(&self, face: &Face<'_>, ties: &mut Ties, threads: Threads) -> Result<bool>;
}

/// Narrows the interval between a value that `holds` and one that does not, and returns the first end.
pub(crate) fn bisect(mut good: f64, mut bad: f64, rounds: u32, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..rounds {
        let middle = good.midpoint(bad);
        *(if holds(middle) { &mut good } else { &mut bad }) = middle;
    }
    good
}
