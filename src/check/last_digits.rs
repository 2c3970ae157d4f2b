//! What the last digits of the data could change.
//!
//! `0.1x + 0.2y = 0.3` and `0.3x + 0.6y = 0.9` are one row to their author, and two as `f64`. An exact answer that rests on
//! such a difference says nothing of the problem that was meant.

use super::{Sums, support_terms};
use crate::linalg::vector::{compensated_sum, last_place};
use crate::program::{Program, Qp};

/// A number that was computed from a few others may be off by this many units in its last place.
const UNITS: f64 = 4.0;

/// A contradiction is slight if each limit need move by only this share of the tolerance, both absolutely and relatively.
pub(super) const SLIGHT: f64 = 0.1;

/// Coefficients of one row that are further apart than this can lose each other in a sum. Only without them does a sum that
/// cancels to its last digits show that its terms were meant to be equal.
pub(crate) const PLAIN_ROW: f64 = 1e4;

/// The largest ratio of two coefficients in one row, the objective included. It allocates nothing, and suits a small program.
pub(crate) fn widest_row(qp: &Qp) -> f64 {
    let width = |entries: &mut dyn Iterator<Item = f64>| {
        let sizes = entries.filter(|&a| a != 0.0).map(f64::abs);
        let (least, most) =
            sizes.fold((f64::INFINITY, 0.0_f64), |(least, most), a| (least.min(a), most.max(a)));
        most / least
    };
    let of_rows = (0..qp.rows()).map(|i| width(&mut (0..qp.columns()).map(|j| qp.matrix.get(i, j))));
    of_rows.fold(width(&mut qp.linear.iter().copied()).max(1.0), f64::max)
}

/// What rounded numbers may add to `yᵀAx`.
pub(crate) fn rounding_in_rows(qp: &Qp, x: &[f64], y: &[f64]) -> f64 {
    UNITS * qp.matrix.entries().map(|(i, j, a)| (y[x.len() + i] * x[j]).abs() * last_place(a)).sum::<f64>()
}

/// What they may add to the limits that `y` weighs.
pub(crate) fn rounding_in_limits(qp: &Qp, y: &[f64]) -> f64 {
    let weighed = y.iter().enumerate().filter(|entry| *entry.1 != 0.0);
    UNITS * weighed.map(|(k, &y)| y.abs() * last_place(qp.weighed_bound(k, y))).sum::<f64>()
}

/// What they may add to `∇f(x)ᵀ·step`. A sum of squares stays one, whatever its numbers.
pub(crate) fn rounding_in_slope(Program { qp, squares, .. }: &Program, x: &[f64], step: &[f64]) -> f64 {
    let mut sum = qp.linear.iter().zip(step).map(|(&cost, step)| step.abs() * last_place(cost)).sum::<f64>();
    qp.hessian.for_each(|i, j, entry| sum += (x[i] * step[j]).abs() * last_place(entry));
    for (j, k, a) in squares.forms.entries() {
        let argument = squares.forms.column_dot(k, x) + squares.offsets[k];
        sum += (2.0 * squares.weights[k] * argument * step[j]).abs() * last_place(a);
    }
    UNITS * sum
}

/// The contradiction that a Farkas ray adds up to.
pub(crate) fn farkas_margin(qp: &Qp, y: &[f64]) -> f64 {
    -compensated_sum(support_terms(qp, y))
}

/// Whether the limits that a Farkas ray weighs disagree by far less than the tolerance, or only in their last digits. A row is as
/// large as its limit, or as its terms at `x`.
pub(crate) fn is_slight(qp: &Qp, y: &[f64], x: &[f64], tolerance: f64) -> bool {
    let mut terms = Sums::of(|sums| sums.set_activities(qp, x)).sizes;
    terms[..x.len()].fill(0.0);
    let weighed = y.iter().enumerate().filter(|entry| *entry.1 != 0.0);
    let sizes = weighed.map(|(k, &y)| y.abs() * qp.weighed_bound(k, y).abs().max(terms[k]).min(1.0));
    farkas_margin(qp, y) <= SLIGHT * tolerance * sizes.sum::<f64>() + rounding_in_limits(qp, y)
}
