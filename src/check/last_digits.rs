//! What the last digits of the data could change.
//!
//! `0.1x + 0.2y = 0.3` and `0.3x + 0.6y = 0.9` are one row to their author, and two as `f64`. An exact answer that rests on
//! such a difference says nothing of the problem that was meant.

use super::{Sums, support_terms};
use crate::linalg::vector::{compensated_sum, last_place};
use crate::program::{Candidate, Qp, Squares};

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

/// The digits of the data that are taken to be rounded.
#[derive(Clone, Copy)]
pub(crate) enum LastDigits {
    /// Those of an `f64`.
    Binary,
    /// Those too of a long decimal such as `0.333333333333`, which a program has printed. Nobody printed `1.00000000001`
    /// or `0.99999999999`.
    Printed,
}

impl LastDigits {
    /// How far a number may be from the one that was meant.
    fn doubt(self, value: f64) -> f64 {
        const LONG: usize = 8;
        let binary = UNITS * last_place(value);
        if binary == 0.0 || matches!(self, Self::Binary) {
            return binary;
        }
        let text = format!("{value:e}");
        let digits = text.chars().take_while(|&c| c != 'e').filter(char::is_ascii_digit);
        let [zeros, nines] = ['0', '9'].map(|filler| digits.clone().filter(|&digit| digit == filler).count());
        let length = digits.count();
        let unit = 10_f64.powf(value.abs().log10().floor() + 1.0 - length as f64);
        if length >= LONG && 2 * zeros < length && nines + 2 < length { binary.max(unit) } else { binary }
    }

    fn weighed(self, weight: f64, value: f64) -> f64 {
        if weight == 0.0 { 0.0 } else { weight.abs() * self.doubt(value) }
    }

    /// What they may add to `yᵀAx`.
    pub(crate) fn in_rows(self, qp: &Qp, x: &[f64], y: &[f64]) -> f64 {
        qp.matrix.entries().map(|(i, j, a)| self.weighed(y[x.len() + i] * x[j], a)).sum()
    }

    /// What they may add to the limits that `y` weighs.
    pub(crate) fn in_limits(self, qp: &Qp, y: &[f64]) -> f64 {
        y.iter().enumerate().map(|(k, &y)| self.weighed(y, qp.weighed_bound(k, y))).sum()
    }

    /// What they may add, at a point, to each column that a ray moves and each row that it weighs.
    pub(crate) fn by_line(self, qp: &Qp, point: &Candidate, ray: &Candidate) -> Vec<f64> {
        let n = qp.columns();
        let costs = qp.linear.iter().zip(&ray.x).map(|(&cost, &step)| self.weighed(step, cost));
        let limits = (n..ray.y.len()).map(|k| self.weighed(ray.y[k], qp.weighed_bound(k, ray.y[k])));
        let mut doubts = Vec::from_iter(costs.chain(limits));
        for (i, j, a) in qp.matrix.entries() {
            doubts[j] += self.weighed(point.y[n + i] * ray.x[j], a);
            doubts[n + i] += self.weighed(ray.y[n + i] * point.x[j], a);
        }
        doubts
    }

    /// What they may add to `∇f(x)ᵀ·step`. A sum of squares stays one, whatever its numbers.
    pub(crate) fn in_slope(self, qp: &Qp, squares: &Squares, x: &[f64], step: &[f64]) -> f64 {
        let mut sum = qp.linear.iter().zip(step).map(|(&cost, &step)| self.weighed(step, cost)).sum::<f64>();
        qp.hessian.for_each(|i, j, entry| sum += self.weighed(x[i] * step[j], entry));
        let arguments = squares.arguments(x);
        for (j, k, a) in squares.forms.entries() {
            sum += self.weighed(2.0 * squares.weights[k] * arguments[k] * step[j], a);
        }
        sum
    }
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
    farkas_margin(qp, y) <= SLIGHT * tolerance * sizes.sum::<f64>() + LastDigits::Binary.in_limits(qp, y)
}
