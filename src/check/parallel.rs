//! Finds rows or columns of a small program that are nearly, but not quite, multiples of each other.
//!
//! Two or three such pairs multiply their effects, until a residual that is smaller than rounding hides a large error.

use super::last_digits::{PLAIN_ROW, widest_row};
use crate::program::Qp;

/// The most rows and columns together of a small program.
pub(crate) const SMALL: usize = 50;

/// Lines are nearly parallel if their directions differ by more than rounding and less than this. Unless the rows are plain,
/// rounding counts too.
const NEAR: f64 = 1e-3;
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// The costs count as a row. It allocates nothing.
pub(crate) fn has_nearly_parallel_lines(qp: &Qp) -> bool {
    let (rows, columns) = (qp.rows() + 1, qp.columns());
    let entry = |i: usize, j: usize| if i < qp.rows() { qp.matrix.get(i, j) } else { qp.linear[j] };
    let least = if widest_row(qp) <= PLAIN_ROW { ROUNDING } else { f64::MIN_POSITIVE };
    has_near_pair(rows, columns, least, entry) || has_near_pair(columns, rows, least, |j, i| entry(i, j))
}

fn has_near_pair(count: usize, length: usize, least: f64, entry: impl Fn(usize, usize) -> f64) -> bool {
    // Each quotient with its rounding error, which could hide a difference in the last digit.
    let mut directions = [[[0.0; 2]; SMALL + 1]; SMALL + 1];
    for (k, direction) in directions[..count].iter_mut().enumerate() {
        let size = (0..length).fold(f64::MIN_POSITIVE, |size, place| size.max(entry(k, place).abs()));
        for (place, quotient) in direction[..length].iter_mut().enumerate() {
            let value = entry(k, place);
            *quotient = [value / size, (value / size).mul_add(-size, value) / size];
        }
    }
    let distance = |a: usize, b: usize, sign: f64| {
        let pairs = directions[a][..length].iter().zip(&directions[b]);
        pairs.map(|(a, b)| ((a[0] - sign * b[0]) + (a[1] - sign * b[1])).abs()).fold(0.0, f64::max)
    };
    (0..count).any(|a| (0..a).any(|b| (least..NEAR).contains(&distance(a, b, 1.0).min(distance(a, b, -1.0)))))
}
