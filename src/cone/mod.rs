//! Convex cones. Each has a file, which implements the traits of [`geometry`].

mod barrier;
mod congruence;
mod exponential;
mod geometry;
mod power;
mod scaling;
mod second_order;
mod semidefinite;
mod ties;

use std::fmt;

use exponential::Exponential;
use geometry::{Definition, DualMap, Geometry};
pub(crate) use geometry::{Maps, bisect};
use power::Power;
pub(crate) use scaling::{LARGEST_SPECTRAL, Scaling, Space, Spectrum};
use second_order::SecondOrder;
pub(crate) use semidefinite::MAX_MATRIX_ORDER;
use semidefinite::Semidefinite;
pub(crate) use ties::{Face, Ties};

use crate::error::Result;
use crate::linalg::Threads;
use crate::linalg::vector::{all_finite, norm_inf};

/// A cone that some rows of a [`Program`](crate::conic::Program) lie in.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cone {
    /// `(t, x)` with `t ≥ ‖x‖`, of this dimension in all.
    SecondOrder(usize),
    /// `(x, y, z)` with `y·exp(x/y) ≤ z` and `y > 0`, and its closure.
    Exponential,
    /// `(x, y, z)` with `x^α·y^(1−α) ≥ |z|`, for this `0 < α < 1`.
    Power(f64),
    /// Positive semidefinite matrices of this order. Each is given as its lower triangle, row by row, with the entries off the
    /// diagonal multiplied by √2.
    Semidefinite(usize),
}

/// Calls a method of the type that stands for a cone. A trait object would do, but the methods' inner loops ask for dimensions
/// and centres.
macro_rules! ask {
    ($cone:expr, $($call:tt)+) => {
        match $cone {
            Cone::SecondOrder(dimension) => SecondOrder(dimension).$($call)+,
            Cone::Exponential => Exponential.$($call)+,
            Cone::Power(alpha) => Power(alpha).$($call)+,
            Cone::Semidefinite(order) => Semidefinite(order).$($call)+,
        }
    };
}

/// A method that has no comment is described in `geometry.rs`.
impl Cone {
    /// The number of rows that it takes.
    pub fn dimension(self) -> usize {
        ask!(self, dimension())
    }

    pub(crate) fn validate(self, rows: usize) -> Result<()> {
        ask!(self, validate(rows))
    }

    pub(crate) fn dual_map(self) -> Option<DualMap> {
        ask!(self, dual_map())
    }

    pub(crate) fn balance(self, s: &[f64], z: &[f64], maps: &mut dyn Maps) -> Vec<f64> {
        ask!(self, balance(s, z, maps))
    }

    pub(crate) fn degree(self) -> usize {
        ask!(self, degree())
    }

    pub(crate) fn is_symmetric(self) -> bool {
        ask!(self, is_symmetric())
    }

    pub(crate) fn centre(self, index: usize) -> f64 {
        ask!(self, centre(index))
    }

    pub(crate) fn miss(self, space: Space, point: &[f64]) -> f64 {
        if all_finite(point) { ask!(self, miss(space, point)) } else { f64::INFINITY }
    }

    pub(crate) fn project(self, point: &mut [f64]) {
        ask!(self, project(point))
    }

    pub(crate) fn holds_within(self, point: &[f64], allowance: impl Fn(usize) -> f64) -> bool {
        all_finite(point) && ask!(self, holds_within(point, allowance))
    }

    pub(crate) fn surely_holds(self, space: Space, point: &[f64]) -> bool {
        all_finite(point) && ask!(self, surely_holds(space, point))
    }

    pub(crate) fn keep_inside(self, point: &mut [f64]) {
        ask!(self, keep_inside(point))
    }

    pub(crate) fn scaling(self, threads: Threads) -> Box<dyn Scaling> {
        ask!(self, scaling(threads))
    }

    pub(crate) fn tie(self, face: &Face<'_>, ties: &mut Ties, threads: Threads) -> Result<bool> {
        ask!(self, tie(face, ties, threads))
    }

    /// The multiplier that puts an interior slack on the central path at `mu`.
    pub(crate) fn write_partner(self, z: &mut [f64], s: &[f64], mu: f64) {
        ask!(self, write_partner(z, s));
        z.iter_mut().for_each(|z| *z *= mu);
    }

    /// Moves net multipliers along the centre until their negatives lie in the dual cone, and tells how far.
    pub(crate) fn correct_multipliers(self, y: &mut [f64]) -> f64 {
        let miss = self.miss(Space::Dual, &Vec::from_iter(y.iter().map(|y| -y)));
        y.iter_mut().enumerate().for_each(|(k, y)| *y -= miss * self.centre(k));
        miss
    }

    /// The Euclidean distance from a point to the cone.
    pub(crate) fn distance(self, point: &[f64]) -> f64 {
        if !all_finite(point) {
            return f64::INFINITY;
        }
        let mut nearest = point.to_vec();
        self.project(&mut nearest);
        nearest.iter().zip(point).fold(0.0, |distance, (a, b)| (a - b).hypot(distance))
    }

    /// Whether the point is in the cone, to within rounding.
    pub(crate) fn holds(self, space: Space, point: &[f64]) -> bool {
        self.miss(space, point) <= 1e-12 * norm_inf(point)
    }
}

impl fmt::Display for Cone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ask!(*self, fmt(f))
    }
}

#[cfg(test)]
mod tests;
