//! How far each cost and each limit can move before an optimal basis stops being so.
//!
//! A cost changes only the reduced costs, along its row of the tableau, and a limit only the basic values, along its column.
//! Each end of an interval is a ratio test.

use super::basis::{Basis, BasisStatus};
use super::limits::Halt;
use super::lu::Entry;
use super::state::Simplex;
use crate::linalg::Alarm;
use crate::linalg::vector::larger;

/// An entry of the tableau below this share of its line's largest, or of 1, is taken for rounding.
const NOISE: f64 = 1e-11;

/// The interval within which one number of a problem may move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DataRange {
    /// The lower end, or −∞.
    pub least: f64,
    /// The number as it is.
    pub value: f64,
    /// The upper end, or +∞.
    pub most: f64,
}

impl DataRange {
    /// `[least, most]`.
    pub fn ends(self) -> [f64; 2] {
        [self.least, self.most]
    }

    /// From a value and the two steps to its ends, all in this unit. An end that cancels to within the accuracy of a solve is zero.
    pub(crate) fn around(value: f64, steps: [f64; 2], unit: f64) -> Self {
        let is_zero = |end: f64| end.abs() <= 1e2 * f64::EPSILON * value.abs();
        let [least, most] = steps.map(|step| if is_zero(value + step) { 0.0 } else { (value + step) * unit });
        Self { least, value: value * unit, most }
    }
}

/// For each cost and each binding limit of a linear program, the interval over which its optimal basis stays
/// optimal while all the other data stay as they are.
///
/// While a cost is within its range, the point stays the same. While a limit is, the multipliers do.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranges {
    pub(crate) costs: Vec<DataRange>,
    /// Of the columns and then the rows.
    pub(crate) limits: Vec<Option<DataRange>>,
}

impl Ranges {
    /// The range of each variable's cost.
    pub fn costs(&self) -> &[DataRange] {
        &self.costs
    }

    /// For each variable that rests on a bound, the range of that bound. A fixed variable's two bounds move together.
    pub fn bounds(&self) -> &[Option<DataRange>] {
        &self.limits[..self.costs.len()]
    }

    /// For each row that is not basic, the range of the limit that it rests on. An equality's two limits move together.
    pub fn rows(&self) -> &[Option<DataRange>] {
        &self.limits[self.costs.len()..]
    }
}

impl Simplex {
    /// The simplex must be [at](Self::at) this basis.
    pub(crate) fn ranges(&mut self, basis: &Basis, alarm: &Alarm) -> Result<Ranges, Halt> {
        self.recompute()?;
        let mut ranges = Ranges { costs: Vec::new(), limits: Vec::new() };
        for (k, &status) in basis.statuses.iter().enumerate() {
            if alarm.has_rung() {
                return Err(Halt::Alarm);
            } else if self.tableau.lu.is_basic(k) != (status == BasisStatus::Basic) {
                return Err(Halt::Stuck);
            }
            ranges.costs.extend((k < basis.width).then(|| self.cost_range(k)));
            let is_on_limit = matches!(status, BasisStatus::Lower | BasisStatus::Upper);
            ranges.limits.push(is_on_limit.then(|| self.limit_range(k, status)));
        }
        Ok(ranges)
    }

    fn cost_range(&mut self, j: usize) -> DataRange {
        let own = [(j as u32, -1.0)];
        let is_basic = self.tableau.lu.is_basic(j);
        if is_basic {
            self.tableau.find_row(j);
        }
        let steps =
            reach(if is_basic { &self.tableau.row } else { &own }, |k, falls| self.dual_slack(k, falls));
        let form = &self.tableau.form;
        DataRange::around(form.costs[j], steps, form.cost_unit / form.units[j])
    }

    fn limit_range(&mut self, k: usize, status: BasisStatus) -> DataRange {
        self.tableau.find_column(k);
        let mut steps = reach(&self.tableau.column, |k, falls| self.primal_slack(k, falls));
        let form = &self.tableau.form;
        // A limit cannot pass the other one.
        match (form.upper[k] - form.lower[k], status) {
            (0.0, _) => {}
            (width, BasisStatus::Lower) => steps[1] = steps[1].min(width),
            (width, _) => steps[0] = steps[0].max(-width),
        }
        DataRange::around(self.values[k], steps, form.units[k])
    }
}

/// The least and the largest step, if each quantity changes by minus its entry in `line` and has this slack to fall or to rise.
fn reach(line: &[Entry], slack: impl Fn(usize, bool) -> f64) -> [f64; 2] {
    let noise = NOISE * line.iter().fold(1.0, |most, entry| larger(most, entry.1.abs()));
    [-1.0, 1.0].map(|way: f64| {
        let moving = line.iter().filter(|entry| entry.1.abs() > noise);
        let steps = moving.map(|&(k, rate)| slack(k as usize, way * rate > 0.0).max(0.0) / rate.abs());
        way * steps.fold(f64::INFINITY, f64::min)
    })
}
