//! Tells what rounding leaves of terms that cancel from a true miss. A claim may hold numbers far larger than a solve would reach.

use crate::program::Qp;

/// A reduced cost within this share of its terms is rounding, as for a ray. Any less, and a bound of 10¹⁵ would make a
/// gap of it.
const REDUCED_COST_NOISE: f64 = 1e-12;

/// The share of a row's terms that may be lost in storing the point and adding them up.
const ROW_NOISE: f64 = 8.0 * f64::EPSILON;

/// How much looser than the tolerance the test of a row is when its terms excuse only that.
const ROW_ALLOWANCE: f64 = 1e3;

/// The most that rounding explains of entry `j` of `∇L`, with these multipliers of the rows.
pub(super) fn reduced_cost_noise(qp: &Qp, j: usize, rows: &[f64]) -> f64 {
    REDUCED_COST_NOISE
        * qp.matrix.column(j).fold(qp.linear[j].abs(), |size, (i, a)| size + (a * rows[i]).abs())
}

/// The least tolerance at which each row outside the cones holds at its own scale, however large its terms are.
pub(super) fn row_error(qp: &Qp, x: &[f64]) -> f64 {
    let n = qp.columns();
    let [mut values, mut terms, mut units] = std::array::from_fn(|_| vec![0.0_f64; n + qp.rows()]);
    for (i, j, a) in qp.matrix.entries() {
        values[n + i] += a * x[j];
        terms[n + i] += (a * x[j]).abs();
        units[n + i] = units[n + i].max(a.abs().min(1.0));
    }
    qp.cone_spans().for_each(|(_, span)| units[span].fill(f64::INFINITY));
    let errors = (n..values.len()).map(|k| {
        let nearest = qp.clip(k, values[k]);
        ((values[k] - nearest).abs() - ROW_NOISE * terms[k]) / (units[k] + nearest.abs())
    });
    errors.fold(0.0, f64::max) / ROW_ALLOWANCE
}
