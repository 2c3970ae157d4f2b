//! One block or the master: the sums in its columns and rows, and a program in which it stands alone.

use crate::check::Sums;
use crate::linalg::{Sparse, Symmetric};
use crate::program::{Candidate, Qp};

pub(super) fn zeros(length: usize) -> Sums {
    Sums { values: vec![0.0; length], sizes: vec![0.0; length] }
}

/// For each column, its entry of `Aᵀy`; and for each row, its entry of `Ax`.
pub(super) fn products(qp: &Qp, Candidate { x, y }: &Candidate) -> Sums {
    let (n, mut sums) = (qp.columns(), zeros(qp.lower.len()));
    for (i, j, entry) in qp.matrix.entries() {
        sums.add(j, entry * y[n + i]);
        sums.add(n + i, entry * x[j]);
    }
    sums
}

/// Adds the objective's gradient to the columns' sums.
pub(super) fn with_gradient(mut sums: Sums, qp: &Qp, x: &[f64]) -> Sums {
    qp.linear.iter().enumerate().for_each(|(j, &cost)| sums.add(j, cost));
    qp.hessian.for_each(|i, j, entry| sums.add(j, entry * x[i]));
    sums
}

/// The program, with what the `rest` of the problem adds to its sums as data.
///
/// It gets three rows with these limits and a multiplier of 1, and three columns with these bounds and a value of 1. The first of
/// each holds the positive terms and the second the negative ones. The third is empty, and is left for the margin of a ray.
pub(super) fn alone(
    qp: &Qp,
    Candidate { x, y }: &Candidate,
    rest: &Sums,
    [limits, bounds]: [[f64; 2]; 2],
) -> (Qp, Candidate) {
    let (n, m, is_stored) = (qp.columns(), qp.rows(), |entry: &(usize, f64)| entry.1 != 0.0);
    let terms = |k: usize| [1.0, -1.0].map(|sign| (rest.values[k] + sign * rest.sizes[k]) / 2.0);
    let mut matrix = Sparse::with_capacity(m + 3, n + 3, qp.matrix.nonzeros() + 2 * (n + m));
    (0..n).for_each(|j| matrix.push_column(qp.matrix.column(j).chain((m..).zip(terms(j))).filter(is_stored)));
    (0..2).for_each(|half| matrix.push_column((0..m).map(|i| (i, terms(n + i)[half])).filter(is_stored)));
    matrix.push_column([]);
    let mut curved = Vec::new();
    qp.hessian.for_each(|i, j, entry| curved.push((i as u32, j as u32, entry)));
    let widened =
        |all: &[f64], column: f64, row: f64| [&all[..n], &[column; 3], &all[n..], &[row; 3]].concat();
    let program = Qp {
        hessian: Symmetric::Sparse(Sparse::from_triplets(n + 3, n + 3, &curved)),
        linear: [&qp.linear[..], &[0.0; 3]].concat(),
        constant: 0.0,
        matrix,
        lower: widened(&qp.lower, bounds[0], limits[0]),
        upper: widened(&qp.upper, bounds[1], limits[1]),
        cones: Vec::new(),
        smooth: Vec::new(),
    };
    (program, Candidate { x: [&x[..], &[1.0; 3]].concat(), y: widened(y, 0.0, 1.0) })
}
