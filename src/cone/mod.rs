//! Convex cones: membership, and the scalings that an interior-point method steps with.
//!
//! A slack `s` lies in the cone and its multiplier `z` in the dual cone. Each cone linearises its
//! complementarity as `ds + H·dz = change`, with `H` positive definite and `Hz = s`. For the
//! nonnegative numbers that is `H = s/z`, which the method handles itself.

mod barrier;
mod exponential;
mod power;
mod second_order;
mod semidefinite;

use std::fmt;

use barrier::{Barrier, BarrierScaling};
use exponential::Exponential;
use power::Power;
use second_order::NesterovTodd;
use semidefinite::Congruence;

use crate::linalg::packed::{packed_place, unpacked_place};
use crate::linalg::padded::Padded;
use crate::linalg::vector::{add_scaled, all_finite, dot, norm_inf};
use crate::linalg::{Alarm, Threads};

/// The largest order of a semidefinite cone. Each of its entries is a row, so memory runs out long before.
pub(crate) const MAX_MATRIX_ORDER: usize = 40_000;

/// Above this dimension, two extra rows hold fewer entries of a second-order cone than its dense block does.
pub(crate) const LARGEST_SPECTRAL: usize = 5;

/// More than rounding can hide in a logarithm or a power, whose exponents reach 700.
const CURVED_MARGIN: f64 = 4096.0 * f64::EPSILON;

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

    fn add_product(self, out: &mut [f64], factor: f64, x: &[f64]) {
        self.pairs().for_each(|(vector, value)| add_scaled(out, factor * value * dot(vector, x), vector));
    }

    fn entries(self, visit: &mut dyn FnMut(usize, usize, f64)) {
        for j in 0..self.values.len() {
            (0..=j).for_each(|i| {
                visit(i, j, self.pairs().map(|(vector, value)| -value * vector[i] * vector[j]).sum())
            });
        }
    }
}

/// A cone's part of the Newton equations, at one pair `(s, z)`.
pub(crate) trait Scaling {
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

impl Cone {
    /// The number of rows that it takes.
    pub fn dimension(self) -> usize {
        match self {
            Self::SecondOrder(dimension) => dimension,
            Self::Semidefinite(order) => order * (order + 1) / 2,
            Self::Exponential | Self::Power(_) => 3,
        }
    }

    /// `⟨s, z⟩/μ` on the central path.
    pub(crate) fn degree(self) -> usize {
        match self {
            Self::SecondOrder(_) => 1,
            Self::Semidefinite(order) => order,
            Self::Exponential | Self::Power(_) => 3,
        }
    }

    pub(crate) fn is_symmetric(self) -> bool {
        matches!(self, Self::SecondOrder(_) | Self::Semidefinite(_))
    }

    /// Moves net multipliers along the centre until their negatives lie in the dual cone, and tells how far.
    pub(crate) fn correct_multipliers(self, y: &mut [f64]) -> f64 {
        let miss = self.miss(Space::Dual, &Vec::from_iter(y.iter().map(|y| -y)));
        y.iter_mut().enumerate().for_each(|(k, y)| *y -= miss * self.centre(k));
        miss
    }

    /// One entry of the point that is its own partner on the central path, and so lies in both cones.
    pub(crate) fn centre(self, index: usize) -> f64 {
        match self {
            Self::SecondOrder(_) => f64::from(index == 0),
            Self::Semidefinite(_) => f64::from(matches!(unpacked_place(index), (i, j) if i == j)),
            Self::Exponential => Exponential.centre()[index],
            Self::Power(alpha) => Power(alpha).centre()[index],
        }
    }

    /// Whether `point + step·direction` is in the interior, for a cone that is not symmetric.
    fn has_inside(self, space: Space, point: &[f64], step: f64, direction: impl Fn(usize) -> f64) -> bool {
        let moved = nalgebra::Vector3::from_fn(|k, _| point[k] + step * direction(k));
        match self {
            Self::Exponential => Exponential.has_inside(space, &moved),
            Self::Power(alpha) => Power(alpha).has_inside(space, &moved),
            _ => {
                unreachable!("a symmetric cone has its distance and its step to the boundary in closed form")
            }
        }
    }

    /// The least step along the centre that takes `point` into the cone; 0 if it is there.
    pub(crate) fn miss(self, space: Space, point: &[f64]) -> f64 {
        let is_enough = |step: f64| self.has_inside(space, point, step, |k| self.centre(k));
        match self {
            _ if point.iter().any(|entry| !entry.is_finite()) => f64::INFINITY,
            Self::SecondOrder(_) => second_order::miss(point).max(0.0),
            Self::Semidefinite(_) if semidefinite::is_definite(point) => 0.0,
            Self::Semidefinite(_) => semidefinite::miss(point).max(0.0),
            _ if is_enough(0.0) => 0.0,
            _ => bisect(16.0 * norm_inf(point), 0.0, f64::MANTISSA_DIGITS + 4, is_enough),
        }
    }

    /// Moves a finite point to the nearest one of the cone.
    pub(crate) fn project(self, point: &mut [f64]) {
        match self {
            Self::SecondOrder(_) => second_order::project(point),
            Self::Semidefinite(_) if semidefinite::is_definite(point) => {}
            Self::Semidefinite(_) => semidefinite::map_eigenvalues(point, |value| value.max(0.0)),
            Self::Exponential => Exponential.project(point),
            Self::Power(alpha) => Power(alpha).project(point),
        }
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

    /// Whether the point gets into the cone if each entry may move by its own `allowance`. Where that is negative,
    /// the entry moves the wrong way instead.
    pub(crate) fn holds_within(self, point: &[f64], allowance: impl Fn(usize) -> f64) -> bool {
        let raised = |k: usize| point[k] + allowance(k);
        let shrunk = |k: usize| (point[k].abs() - allowance(k)).max(0.0);
        let is_inside = |moved: [f64; 3]| self.holds_with_margin(Space::Primal, moved, 0.0);
        match self {
            _ if !all_finite(point) => false,
            Self::SecondOrder(_) => {
                (1..point.len()).map(|k| shrunk(k).powi(2)).sum::<f64>().sqrt() <= raised(0)
            }
            Self::Semidefinite(order) => {
                let mut moved = point.to_vec();
                (0..order).map(|i| packed_place(i, i).0).for_each(|k| moved[k] = raised(k));
                semidefinite::is_definite_on_its_face(&moved, 0.0)
            }
            Self::Exponential => [point[1], raised(1), (point[1] - allowance(1)).max(0.0)]
                .into_iter()
                .any(|y| is_inside([point[0] - allowance(0), y, raised(2)])),
            Self::Power(_) => is_inside([raised(0), raised(1), shrunk(2)]),
        }
    }

    /// Whether the point is in the cone beyond doubt: well inside, or on a face that takes no arithmetic
    /// to recognise. A ray needs this. Cones curve, so one that misses by `ε` may only show that the
    /// solution is as large as `1/ε`.
    pub(crate) fn surely_holds(self, space: Space, point: &[f64]) -> bool {
        let doubt = 8.0 * f64::EPSILON * norm_inf(point);
        match (self, space, point) {
            _ if point.iter().any(|entry| !entry.is_finite()) => false,
            (Self::SecondOrder(_), _, [head, tail @ ..])
                if tail.iter().filter(|&&x| x != 0.0).count() <= 1 =>
            {
                norm_inf(tail) <= *head
            }
            (Self::SecondOrder(_), ..) => second_order::miss(point) < -doubt,
            (Self::Semidefinite(order), ..) => {
                semidefinite::is_definite_on_its_face(point, 8.0 * f64::EPSILON * (order * order) as f64)
            }
            _ => self.holds_with_margin(space, [point[0], point[1], point[2]], CURVED_MARGIN),
        }
    }

    /// For a cone that is not symmetric: whether the point is on a flat face, or stays inside when its entries move
    /// outwards by this `share` of themselves.
    fn holds_with_margin(self, space: Space, point: [f64; 3], share: f64) -> bool {
        let outwards = match (self, space, point) {
            (Self::Exponential, Space::Primal, [x, 0.0, z]) => return x <= 0.0 && z >= 0.0,
            (Self::Exponential, Space::Dual, [0.0, y, z]) | (Self::Power(_), _, [y, z, 0.0]) => {
                return y >= 0.0 && z >= 0.0;
            }
            (Self::Exponential, Space::Primal, [x, _, z]) => [x.abs(), 0.0, -z],
            (Self::Exponential, Space::Dual, [_, y, z]) => [0.0, -y.abs(), -z],
            (.., [.., z]) => [0.0, 0.0, z],
        };
        all_finite(&point) && self.has_inside(space, &point, share, |k| outwards[k])
    }

    /// The multiplier that puts an interior slack on the central path at `mu`.
    pub(crate) fn write_partner(self, z: &mut [f64], s: &[f64], mu: f64) {
        let slack = || nalgebra::Vector3::from_column_slice(s);
        match self {
            Self::SecondOrder(_) => second_order::write_inverse(z, s),
            Self::Semidefinite(_) => {
                z.copy_from_slice(s);
                semidefinite::map_eigenvalues(z, f64::recip);
            }
            Self::Exponential => z.copy_from_slice(Exponential.partner(&slack()).as_slice()),
            Self::Power(alpha) => z.copy_from_slice(Power(alpha).partner(&slack()).as_slice()),
        }
        z.iter_mut().for_each(|z| *z *= mu);
    }

    pub(crate) fn scaling(self, threads: Threads) -> Box<dyn Scaling> {
        match self {
            Self::SecondOrder(dimension) => Box::new(NesterovTodd::new(dimension)),
            Self::Semidefinite(order) => Box::new(Congruence::new(order, threads)),
            Self::Exponential => Box::new(BarrierScaling::new(Exponential)),
            Self::Power(alpha) => Box::new(BarrierScaling::new(Power(alpha))),
        }
    }
}

/// Narrows the interval between a value that `holds` and one that does not, and returns the first end.
pub(crate) fn bisect(mut good: f64, mut bad: f64, rounds: u32, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..rounds {
        let middle = good.midpoint(bad);
        *(if holds(middle) { &mut good } else { &mut bad }) = middle;
    }
    good
}

impl fmt::Display for Cone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SecondOrder(_) => f.write_str("the second-order cone"),
            Self::Semidefinite(_) => f.write_str("the semidefinite cone"),
            Self::Exponential => f.write_str("the exponential cone"),
            Self::Power(alpha) => write!(f, "the power cone of {alpha}"),
        }
    }
}

#[cfg(test)]
mod tests;
