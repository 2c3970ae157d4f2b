//! Rows that are idle, single, forcing or implied by the bounds (Andersen and Andersen, 1995).

use super::undo::Step;
use super::{ROUNDING, Work, scaled};

/// A row forces its columns only if the range of each is this many times the rounding of the row.
const LEAST_RANGE: f64 = 1e6;

impl Work {
    pub(super) fn reduce_row(&mut self, row: usize) {
        if let Some((column, value)) = self.only_entry(row) {
            self.pass_limits(row, column, value);
        } else {
            self.compare_with_bounds(row);
        }
        self.drop_if_idle(row);
    }

    /// Drops a row that has no limit, or no entry and is met.
    pub(super) fn drop_if_idle(&mut self, row: usize) {
        let is_met = self.qp.clip(row, 0.0).abs() <= 10.0 * ROUNDING * self.shifted[row];
        let is_idle =
            self.limits(row) == [f64::NEG_INFINITY, f64::INFINITY] || (self.lengths[row] == 0 && is_met);
        if is_idle && self.is_kept[row] && !self.is_curved[row] {
            self.remove(row);
        }
    }

    /// Replaces a row that is `ratio` times a column or another row, the `heir`, by limits on that, unless they would cross.
    pub(super) fn pass_limits(&mut self, row: usize, heir: usize, ratio: f64) {
        let (own, [lower, upper]) = (self.limits(heir), self.limits(row).map(|limit| limit / ratio));
        let passed = if ratio > 0.0 { [lower, upper] } else { [upper, lower] };
        let mut limits = [own[0].max(passed[0]), own[1].min(passed[1])];
        let doubt = ROUNDING * (limits[0].abs().min(limits[1].abs()) + self.shifted[row] / ratio.abs());
        let overflows =
            [lower, upper].iter().zip(self.limits(row)).any(|(new, old)| new.is_finite() != old.is_finite());
        if overflows {
            return;
        } else if limits[0] > limits[1] + doubt {
            let sign = if passed[0] > own[1] { 1.0 } else { -1.0 };
            return self.clash.extend([(heir, sign), (row, -sign / ratio)]);
        }
        if limits[1] - limits[0] <= doubt && doubt.is_finite() {
            limits = [if limits[0] == own[0] { own[0] } else { limits[1].max(own[0]) }; 2];
        }
        self.steps.push(Step::Passed {
            row,
            heir,
            ratio,
            is_tighter: [passed[0] > own[0], passed[1] < own[1]],
        });
        self.remove(row);
        if limits != own {
            self.set_limits(heir, limits);
        }
        if heir < self.qp.columns() {
            self.fix_if_pinned(heir);
        }
    }

    /// A limit that the bounds cannot pass is dropped, and one that they only just reach fixes every column of the row.
    fn compare_with_bounds(&mut self, row: usize) {
        let (mut reach, mut sizes) = ([0.0; 2], [self.shifted[row]; 2]);
        for (j, value) in self.entries(row) {
            let terms = scaled(self.limits(j), value);
            reach = [reach[0] + terms[0], reach[1] + terms[1]];
            sizes = [sizes[0] + terms[0].abs(), sizes[1] + terms[1].abs()];
        }
        let [lower, upper] = self.limits(row);
        for (side, limit) in [(0, upper), (1, lower)] {
            let doubt = ROUNDING * sizes[side];
            // Among huge terms, a small column could have all its range within the doubt.
            let is_clear = || {
                self.entries(row).all(|(j, value)| {
                    (self.qp.upper[j] - self.qp.lower[j]) * value.abs() > LEAST_RANGE * doubt
                })
            };
            let excess = if side == 0 { reach[0] - limit } else { limit - reach[1] };
            if excess > 10.0 * doubt {
                return self.clash.push((row, if side == 0 { 1.0 } else { -1.0 }));
            } else if doubt.is_finite() && excess.abs() <= doubt && is_clear() {
                return self.force(row, side == 0);
            }
        }
        let needed = [
            if reach[0] - ROUNDING * (sizes[0] - reach[0].abs()) >= lower {
                f64::NEG_INFINITY
            } else {
                lower
            },
            if reach[1] + ROUNDING * (sizes[1] - reach[1].abs()) <= upper { f64::INFINITY } else { upper },
        ];
        // Half of an equality would make an inequality with less slack than it seems to have.
        if needed != [lower, upper] && lower != upper {
            self.set_limits(row, needed);
        }
    }

    fn force(&mut self, row: usize, is_at_upper: bool) {
        self.steps.push(Step::Forced { row, is_at_upper });
        self.remove(row);
        for (j, value) in Vec::from_iter(self.entries(row)) {
            self.fix(j, self.limits(j)[usize::from((value > 0.0) != is_at_upper)]);
        }
    }
}
