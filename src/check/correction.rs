//! The least change of some multipliers after which their combination of the rows cancels, to twice the working precision.
//!
//! Each moves in proportion to its own size, or to that of its cone's, so zeros stay and signs rarely turn.

use super::Sums;
use crate::linalg::vector::{norm_inf, scale_each};
use crate::linalg::{Doubled, Pivoting, Sparse, SparseLdl, Threads};
use crate::program::Qp;

/// A bound takes up what is left in its column, if its multiplier is at least this share of the terms there.
const ABSORBING: f64 = 1e-9;

/// It lets columns depend on each other. Refinement takes it out again.
const REGULARISATION: f64 = 1e-13;
const REFINEMENTS: usize = 6;

/// No time limit holds here, so a factor may take only about a second.
const MOST_FLOPS: f64 = 1e10;

/// One entry for each of `y`, which is `(y_x, y_A)`. `None` if it cannot be found quickly.
pub(crate) fn correction(qp: &Qp, y: &[f64]) -> Option<Vec<f64>> {
    let (n, m, pull) = (qp.columns(), qp.rows(), Sums::of(|sums| sums.set_pull(qp, y)));
    let mut sizes = Vec::from_iter(y[n..].iter().map(|y| y.abs()));
    qp.cone_spans().for_each(|(_, span)| sizes[span.start - n..span.end - n].fill(norm_inf(&y[span])));
    let weighted =
        |j: usize| qp.matrix.column(j).map(|(i, a)| (i, a * sizes[i])).filter(|entry| entry.1 != 0.0);
    let (absorbed, equations): (Vec<usize>, Vec<usize>) =
        (0..n).partition(|&j| y[j].abs() > ABSORBING * pull.sizes[j]);
    let units = Vec::from_iter(
        equations.iter().map(|&j| weighted(j).fold(f64::MIN_POSITIVE, |most, entry| most.max(entry.1.abs()))),
    );

    let mut upper = Sparse::zeros(m + equations.len(), 0);
    (0..m).for_each(|i| upper.push_column([(i, 1.0)]));
    for ((&j, unit), place) in equations.iter().zip(&units).zip(m..) {
        upper.push_column(weighted(j).map(|(i, a)| (i, a / unit)).chain([(place, 1.0)]));
    }
    let mut ldl =
        SparseLdl::analyse(upper, Threads::AtMost(1)).ok().filter(|ldl| ldl.flops() <= MOST_FLOPS)?;
    ldl.factor(&[vec![1.0; m], vec![-REGULARISATION; equations.len()]].concat(), Pivoting::Guarded).ok()?;

    let mut change = vec![0.0; y.len()];
    for _ in 0..REFINEMENTS {
        let left = equations.iter().zip(&units).map(|(&j, unit)| -corrected_pull(qp, y, &change, j) / unit);
        let mut step = Vec::from_iter(std::iter::repeat_n(0.0, m).chain(left));
        ldl.solve(&mut step);
        scale_each(&mut step, &sizes);
        change[n..].iter_mut().zip(step).for_each(|(change, step)| *change += step);
    }
    absorbed.into_iter().for_each(|j| change[j] = -corrected_pull(qp, y, &change, j));
    Some(change)
}

/// A column's entry of `y_x + Aᵀy_A` for the multipliers `y + change`, which are not rounded.
pub(super) fn corrected_pull(qp: &Qp, y: &[f64], change: &[f64], column: usize) -> f64 {
    let entries = qp.matrix.column(column).map(|(i, a)| (qp.columns() + i, a)).chain([(column, 1.0)]);
    let terms = entries.flat_map(|(k, a)| [Doubled::product(a, y[k]), Doubled::product(a, change[k])]);
    terms.fold(Doubled::default(), Doubled::plus).value()
}
