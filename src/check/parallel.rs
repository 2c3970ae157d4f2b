//! Finds rows or columns of a small program that are nearly, but not quite, multiples of each other.
//!
//! Two or three such pairs multiply their effects, until a residual that is smaller than rounding hides a large error.

use faer::{Mat, MatRef};

use crate::program::Qp;

/// Lines are nearly parallel if their directions differ by more than rounding and less than this.
const NEAR: f64 = 1e-3;
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// The costs count as a row. It takes time in the cube of the size.
pub(crate) fn has_nearly_parallel_lines(qp: &Qp) -> bool {
    let entry = |i: usize, j: usize| if i < qp.rows() { qp.matrix.get(i, j) } else { qp.linear[j] };
    let matrix = Mat::from_fn(qp.rows() + 1, qp.columns(), entry);
    has_nearly_parallel_columns(matrix.as_ref()) || has_nearly_parallel_columns(matrix.transpose())
}

fn has_nearly_parallel_columns(matrix: MatRef<'_, f64>) -> bool {
    let directions = Vec::from_iter(matrix.col_iter().filter_map(|column| {
        let size = column.iter().fold(0.0_f64, |size, entry| size.max(entry.abs()));
        (size > 0.0).then(|| Vec::from_iter(column.iter().map(|entry| entry / size)))
    }));
    let distance = |a: &[f64], b: &[f64], sign: f64| {
        a.iter().zip(b).map(|(a, b)| (a - sign * b).abs()).fold(0.0, f64::max)
    };
    let is_near =
        |a: &[f64], b: &[f64]| (ROUNDING..NEAR).contains(&distance(a, b, 1.0).min(distance(a, b, -1.0)));
    directions.iter().enumerate().any(|(k, a)| directions[..k].iter().any(|b| is_near(a, b)))
}
