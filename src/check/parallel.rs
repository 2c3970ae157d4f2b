//! Finds rows or columns of a small program that are nearly, but not quite, multiples of each other.
//!
//! Two or three such pairs multiply their effects, until a residual that is smaller than rounding hides a large error.

use std::f64::consts::GOLDEN_RATIO;

use super::ROUNDING;
use super::last_digits::{PLAIN_ROW, widest_row};
use crate::program::Qp;

/// The most rows and columns together of a small program.
pub(crate) const SMALL: usize = 50;

/// Lines are nearly parallel if their directions differ by more than rounding and less than this. Unless the rows are plain,
/// rounding counts too.
const NEAR: f64 = 1e-3;

/// The costs count as a row. It allocates nothing.
pub(crate) fn has_nearly_parallel_lines(qp: &Qp) -> bool {
    let entries = qp.matrix.entries().chain(qp.linear.iter().zip(0..).map(|(&cost, j)| (qp.rows(), j, cost)));
    let entry = |i: usize, j: usize| if i < qp.rows() { qp.matrix.get(i, j) } else { qp.linear[j] };
    let least = if widest_row(qp) <= PLAIN_ROW { ROUNDING } else { f64::MIN_POSITIVE };
    let (rows, columns) = (qp.rows() + 1, qp.columns());
    has_near_pair((rows, columns), least, entries.clone(), entry)
        || has_near_pair((columns, rows), least, entries.map(|(i, j, a)| (j, i, a)), |j, i| entry(i, j))
}

/// `entries` gives the line, place and value of each entry, and `entry` finds one.
fn has_near_pair(
    (count, length): (usize, usize),
    least: f64,
    entries: impl Iterator<Item = (usize, usize, f64)>,
    entry: impl Fn(usize, usize) -> f64,
) -> bool {
    // Lines whose directions are near have their weighted sums near too, which rules out most pairs.
    let (mut sizes, mut sums) = ([f64::MIN_POSITIVE; SMALL + 1], [0.0; SMALL + 1]);
    entries.for_each(|(line, place, value)| {
        sizes[line] = sizes[line].max(value.abs());
        sums[line] += value.abs() * (place as f64 * GOLDEN_RATIO).fract();
    });
    let may_be_near =
        |a: usize, b: usize| (sums[a] / sizes[a] - sums[b] / sizes[b]).abs() <= NEAR * length as f64;
    // Each quotient with its rounding error, which could hide a difference in the last digit.
    let direction = |line: usize, place: usize| {
        let (value, size) = (entry(line, place), sizes[line]);
        [value / size, (value / size).mul_add(-size, value) / size]
    };
    let distance = |a: usize, b: usize, sign: f64| {
        let pairs = (0..length).map(|place| (direction(a, place), direction(b, place)));
        let mut gaps = pairs.map(|(a, b)| ((a[0] - sign * b[0]) + (a[1] - sign * b[1])).abs());
        gaps.try_fold(0.0, |most, gap| (gap < NEAR).then(|| gap.max(most)))
    };
    let is_near = |a, b| distance(a, b, 1.0).or_else(|| distance(a, b, -1.0)).is_some_and(|gap| gap >= least);
    (0..count).any(|a| (0..a).any(|b| may_be_near(a, b) && is_near(a, b)))
}
