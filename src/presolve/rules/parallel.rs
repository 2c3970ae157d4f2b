//! Rows, and columns, that are multiples of each other. A free variable that was split in two is the common case.

use std::hash::Hasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use super::undo::Step;
use super::{Work, scaled};

/// Entries are proportional if they miss by no more than this share, which is what writing them down rounds.
const PROPORTIONAL: f64 = 4.0 * f64::EPSILON;

impl Work {
    pub(super) fn merge_parallel_lines(&mut self) {
        let (n, total) = (self.qp.columns(), self.is_kept.len());
        // Each line meets the first that has its fingerprint, so that the work stays linear.
        let mut firsts = FxHashMap::with_capacity_and_hasher(total, FxBuildHasher);
        for k in (n..total).chain(0..n) {
            if !self.is_kept[k] || self.is_curved[k] || self.lengths[k] == 0 || !self.clash.is_empty() {
                continue;
            }
            let first = *firsts.entry(self.fingerprint(k)).or_insert(k as u32) as usize;
            if first != k
                && let Some(ratio) = self.ratio(k, first)
            {
                if k < n { self.merge_columns(k, first, ratio) } else { self.pass_limits(k, first, ratio) }
            }
        }
    }

    /// The same for parallel lines, unless rounding falls between them.
    fn fingerprint(&self, k: usize) -> u64 {
        let scale = self.entries(k).next().map_or(1.0, |entry| entry.1.recip());
        let mut hasher = FxHasher::default();
        for (other, value) in self.entries(k) {
            hasher.write_u64((other as u64) << 32 | u64::from(((value * scale) as f32).to_bits()));
        }
        hasher.finish()
    }

    /// The `r` with which line `k` is `r` times the `other`.
    fn ratio(&self, k: usize, other: usize) -> Option<f64> {
        let mut pairs = self.entries(k).zip(self.entries(other));
        let ratio = pairs.clone().next().map(|(own, other)| own.1 / other.1)?;
        let matches = self.is_kept[other]
            && self.lengths[k] == self.lengths[other]
            && pairs.all(|(own, other)| own.0 == other.0 && is_multiple(own.1, ratio, other.1));
        (matches && ratio.is_normal()).then_some(ratio)
    }

    /// With costs in proportion too, only `heir + ratio·column` matters. Otherwise the dearer one is not used, if the other can always stand in.
    fn merge_columns(&mut self, column: usize, heir: usize, ratio: f64) {
        let (cost, heir_cost) = (self.qp.linear[column], self.qp.linear[heir]);
        let (bounds, heir_bounds) = (self.limits(column), self.limits(heir));
        if is_multiple(cost, ratio, heir_cost) {
            self.steps.push(Step::Merged { column, heir, ratio, bounds, heir_bounds });
            self.remove(column);
            let [least, most] = scaled(bounds, ratio);
            return self.set_limits(heir, [heir_bounds[0] + least, heir_bounds[1] + most]);
        }
        // The objective falls as the column falls and the heir makes up for it, or else as it rises.
        let falls = cost > ratio * heir_cost;
        let (stop, heir_stop) =
            (bounds[usize::from(!falls)], heir_bounds[usize::from(falls == (ratio > 0.0))]);
        if stop.is_finite() && heir_stop.is_infinite() {
            self.fix(column, stop);
        }
    }
}

fn is_multiple(value: f64, ratio: f64, other: f64) -> bool {
    (value - ratio * other).abs() <= PROPORTIONAL * value.abs()
}
