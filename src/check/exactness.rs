//! What a polished solution promises: every limit that has a multiplier is met, a bound exactly and a row to within rounding.

use super::Sums;
use crate::linalg::vector::norm_inf;
use crate::program::{Candidate, Program, Qp};

/// A limit is met if it is missed by less than the first share of its own size, plus 1, and the second of the terms in its row.
const OF_LIMIT: f64 = 1e-9;
const OF_TERMS: f64 = 1e-12;

/// A variable this near to a bound, beside the largest variable and 1, got there by a subtraction.
const NOISE: f64 = 1e-14;

/// Gives each bound that is met the multiplier that cancels its variable's reduced cost, if that has the right sign.
pub(crate) fn refit_bound_multipliers(program: &Program, Candidate { x, y }: &mut Candidate) {
    let (Program { qp, squares, .. }, n) = (program, x.len());
    let arguments = Sums::of(|sums| sums.set_arguments(squares, x, &squares.offsets));
    let curvature = Sums::of(|sums| sums.set_curvature(program, x, &arguments.values));
    for j in 0..n {
        let wanted = -(curvature.values[j] + qp.linear[j] + qp.matrix.column_dot(j, &y[n..]));
        y[j] = if qp.weighed_bound(j, wanted) == x[j] { wanted } else { 0.0 };
    }
}

/// Moves variables onto the bounds that they all but meet, and tells whether the promise then holds.
pub(crate) fn make_complementary(qp: &Qp, Candidate { x, y }: &mut Candidate) -> bool {
    let is_met = |k: usize, value: f64, terms: f64| {
        let limit = qp.weighed_bound(k, y[k]);
        (value - limit).abs() <= OF_LIMIT * (1.0 + limit.abs()) + OF_TERMS * terms
    };
    let largest = norm_inf(x);
    for (j, x) in x.iter_mut().enumerate() {
        let nearer = qp.nearer_limit(j, *x);
        match y[j] {
            0.0 if (*x - nearer).abs() <= NOISE * largest.min(1.0) => *x = nearer,
            0.0 => {}
            _ if is_met(j, *x, 0.0) => *x = qp.weighed_bound(j, y[j]),
            _ => return false,
        }
    }
    let v = Sums::of(|sums| sums.set_activities(qp, x));
    (x.len()..y.len())
        .all(|k| y[k] == 0.0 || qp.lower[k] == qp.upper[k] || is_met(k, v.values[k], v.sizes[k]))
}
