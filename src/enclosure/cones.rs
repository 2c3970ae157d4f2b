//! Whether a whole box lies in a cone: inside it, or exactly on a face.

use std::f64::consts::SQRT_2;

use super::definite::is_dense_semidefinite;
use crate::cone::{Cone, Space};
use crate::interval::Interval;
use crate::linalg::packed::packed_place;

/// The exponent of a power cone may be the rounded quotient of an atom's settings, or of sums along a tree of means.
const EXPONENT_ERROR: f64 = 64.0 * f64::EPSILON;

pub(super) fn holds(cone: Cone, space: Space, point: &[Interval]) -> bool {
    let is_zero = |entry: Interval| entry == Interval::ZERO;
    match (cone, point) {
        (Cone::SecondOrder(_), [head, tail @ ..]) => {
            let entries = Vec::from_iter(tail.iter().copied().filter(|&entry| !is_zero(entry)));
            head.low() >= if let [only] = entries[..] { only.size() } else { Interval::norm(entries).high() }
        }
        (Cone::Semidefinite(order), _) => {
            // With `w` the rounded √2, a primal entry unpacks by `1/w` and a dual one by `w/2`. This interval holds both.
            let unpack = Interval::around(SQRT_2) * 0.5;
            is_dense_semidefinite(order, |i, j| {
                point[packed_place(i, j).0] * if i == j { Interval::ONE } else { unpack }
            })
        }
        (Cone::Exponential, &[u, v, w]) => {
            let (x, y) = if space == Space::Primal { (u, v) } else { (u - v, -u) };
            w.low() >= 0.0
                && if is_zero(y) {
                    x.high() <= 0.0
                } else {
                    y.low() > 0.0 && (y * (x / y).exp()).high() <= w.low()
                }
        }
        (Cone::Power(alpha), &[x, y, z]) => {
            let alpha = Interval::from(alpha).widened(EXPONENT_ERROR);
            let factor = |base: Interval, weight: Interval| {
                if space == Space::Primal { base } else { base / weight }.pow(weight)
            };
            x.low() >= 0.0
                && y.low() >= 0.0
                && (is_zero(z) || z.size() <= (factor(x, alpha) * factor(y, -alpha + 1.0)).low())
        }
        (Cone::SecondOrder(_) | Cone::Exponential | Cone::Power(_), _) => false,
    }
}
