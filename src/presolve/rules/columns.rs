//! Columns that are fixed, dominated, or the slack of one row.

use super::undo::Step;
use super::{Work, line, scaled};
use crate::linalg::vector::NoisySum;
use crate::presolve::scaling::quantile_size;
use crate::program::Qp;

/// A slack's entry must be this share of its row's largest, or recovering it would magnify the row's error.
pub(in crate::presolve) const LEAST_PIVOT: f64 = 1e-3;

/// The cost of a bounded slack may be a penalty, which would drown the small costs if it were more than this many times theirs.
const MOST_COST_RATIO: f64 = 1e5;

/// The most that a bounded column may add to the cost of another. Beside cones, the solves have no digits to spare for that.
pub(in crate::presolve) fn largest_passed_cost(qp: &Qp) -> f64 {
    let small = qp.cones.is_empty().then(|| quantile_size(qp.linear.iter().copied(), 0.1));
    MOST_COST_RATIO * small.flatten().unwrap_or(0.0)
}

impl Work {
    pub(super) fn fix_if_pinned(&mut self, column: usize) {
        if self.is_kept[column] && self.qp.lower[column] == self.qp.upper[column] {
            self.fix(column, self.qp.lower[column]);
        }
    }

    pub(super) fn fix(&mut self, column: usize, value: f64) {
        let qp = &mut self.qp;
        self.steps.push(Step::Fixed { column, value, cost: qp.linear[column] });
        if value != 0.0 {
            qp.constant += value * (qp.linear[column] + value * qp.hessian.get(column, column) / 2.0);
            qp.hessian.for_column(column, |j, entry| qp.linear[j] += entry * value);
            for (row, entry) in line(&qp.matrix, &self.rows, column) {
                let lost = &mut self.lost[row - qp.linear.len()];
                (qp.lower[row], lost[0]) = shifted(qp.lower[row], lost[0], -entry * value);
                (qp.upper[row], lost[1]) = shifted(qp.upper[row], lost[1], -entry * value);
                self.shifted[row] += (entry * value).abs();
            }
        }
        self.remove(column);
    }

    pub(super) fn reduce_column(&mut self, column: usize) {
        // Whether no row objects if it falls, and if it rises.
        let mut is_free = [true; 2];
        for (row, value) in self.entries(column) {
            let limits = scaled(self.limits(row), value.signum());
            is_free = [is_free[0] && limits[0].is_infinite(), is_free[1] && limits[1].is_infinite()];
            if is_free == [false; 2] {
                break;
            }
        }
        let (cost, [lower, upper]) = (self.qp.linear[column], self.limits(column));
        let best = match is_free {
            [true, true] if cost == 0.0 => self.qp.clip(column, 0.0),
            [true, _] if cost >= 0.0 => lower,
            [_, true] if cost <= 0.0 => upper,
            _ => f64::NAN,
        };
        // A far bound is often a stand-in for infinity, and would swamp the rows if nothing calls for it.
        if best.is_finite() && (cost != 0.0 || best == self.qp.clip(column, 0.0)) {
            self.fix(column, best);
        } else if let Some((row, value)) = self.only_entry(column) {
            self.absorb_slack(column, row, value);
        }
    }

    /// A column in one row only widens that row's limits. If the row is an equality, its cost passes to the row's
    /// other columns.
    fn absorb_slack(&mut self, column: usize, row: usize, value: f64) {
        let (cost, bounds, limits) = (self.qp.linear[column], self.limits(column), self.limits(row));
        let is_free = bounds.iter().all(|bound| bound.is_infinite());
        if self.is_curved[row] || (cost != 0.0 && limits[0] != limits[1]) {
            return;
        }
        self.allowance = self.allowance.saturating_sub(self.rows.span(row - self.qp.columns()).len());
        let largest = self.entries(row).fold(0.0, |most, entry| entry.1.abs().max(most)) / value.abs();
        if LEAST_PIVOT * largest > 1.0 || (!is_free && cost.abs() * largest > self.largest_cost) {
            return;
        }
        self.steps.push(Step::Slack { column, row, value, cost, bounds, limits });
        self.remove(column);
        if cost != 0.0 {
            self.qp.constant += cost / value * limits[0];
            for (j, other) in line(&self.qp.matrix, &self.rows, row) {
                self.qp.linear[j] = NoisySum::of([self.qp.linear[j], -cost / value * other]);
            }
        }
        let [least, most] = scaled(bounds, value);
        self.set_limits(row, [limits[0] - most, limits[1] - least]);
    }
}

/// `limit + lost + shift`, and what rounding loses of it (Knuth's two-sum). Shifts that cancel then leave the limit as it was.
fn shifted(limit: f64, lost: f64, shift: f64) -> (f64, f64) {
    let sum = limit + shift;
    let lost = lost + ((limit - (sum - (sum - limit))) + (shift - (sum - limit)));
    if sum.is_finite() { (sum + lost, lost - ((sum + lost) - sum)) } else { (sum, 0.0) }
}
