//! From a point that nearly solves a system to a witness that it has an exact solution nearby.
//!
//! The point is held to thirty digits, and projected onto the equalities. That is enough if it is further inside the other bounds
//! than it is from the equalities. If not, a [closer look](super::zoom) moves it inside, and shows which bounds have no
//! slack at any feasible point.

use std::collections::VecDeque;

use super::rank::Factored;
use super::units::units;
use crate::enclosure::{Enclosure, System, Witness};
use crate::interval::{Interval, Precise};
use crate::linalg::vector::{norm_inf, scale_each};
use crate::linalg::{Alarm, Sparse, Threads};

/// The most corrections in a projection, and the relative residual at which it ends.
const MAX_CORRECTIONS: usize = 8;
const SETTLED: f64 = 1e-24;

/// A row whose extreme value is within this share of its terms from its bound forces its columns to their bounds.
const FORCING: f64 = 1e-13;

/// The most entries that dense columns may add to `EEᵀ`.
const MAX_FILL: usize = 30_000_000;

pub(super) struct Repair<'a> {
    pub(super) system: &'a System,
    /// The middle of its matrix, and the transpose of that.
    pub(super) by_columns: Sparse,
    pub(super) by_rows: Sparse,
    /// What counts as 1 in each column and then each row.
    pub(super) units: Vec<f64>,
    pub(super) point: Vec<Precise>,
    /// The bound that each column and row is to meet exactly, if any.
    pub(super) pins: Vec<Option<f64>>,
    pub(super) threads: Threads,
    pub(super) alarm: Alarm,
}

/// The proof that the system has a solution near the guess, if one is found.
pub(super) fn enclose<'a>(
    system: &'a System,
    guess: &[f64],
    threads: Threads,
    alarm: &Alarm,
) -> Option<Enclosure<'a>> {
    let mut repair = Repair::new(system, guess, threads, alarm.clone());
    repair.pin_forced();
    repair.raise_slacks();
    let start = repair.point.clone();
    if let Some(enclosure) = repair.finish() {
        return Some(enclosure);
    }
    repair.point = start;
    repair.zoom()?;
    repair.finish().or_else(|| {
        // What looked like an equality may be a sliver, which a still closer look can enter.
        repair.unpin();
        repair.zoom()?;
        repair.finish()
    })
}

impl<'a> Repair<'a> {
    fn new(system: &'a System, guess: &[f64], threads: Threads, alarm: Alarm) -> Self {
        let (by_rows, bounds) = (system.rows().middle_by_rows(), system.bounds());
        let by_columns = by_rows.transpose();
        let point: Vec<Precise> = guess
            .iter()
            .zip(bounds)
            .map(|(u, [lower, upper])| Precise::sum(u.max(*lower).min(*upper), 0.0))
            .collect();
        let units = units(system, &by_columns, guess);
        let mut repair = Self { system, by_columns, by_rows, units, point, pins: Vec::new(), threads, alarm };
        repair.unpin();
        repair
    }

    fn unpin(&mut self) {
        self.pins =
            self.system.bounds().iter().map(|[lower, upper]| (lower == upper).then_some(*lower)).collect();
    }

    pub(super) fn pin(&mut self, entry: usize, bound: f64) {
        self.pins[entry] = Some(bound);
        self.point.get_mut(entry).into_iter().for_each(|value| *value = Precise::sum(bound, 0.0));
    }

    pub(super) fn advance(&mut self, column: usize, step: f64) {
        let Precise { head, tail } = self.point[column];
        let moved = Precise::sum(head, step);
        self.point[column] = Precise::sum(moved.head, moved.tail.middle() + tail.middle());
    }

    pub(super) fn value(&self, entry: usize) -> Precise {
        entry
            .checked_sub(self.point.len())
            .map_or_else(|| self.point[entry], |i| self.system.rows().precise_value(i, &self.point))
    }

    /// Pins the columns of each row that can only just reach its bound.
    fn pin_forced(&mut self) {
        let (n, bounds) = (self.point.len(), self.system.bounds());
        // In a queue without repeats, a long row is not read again for each of its columns.
        let mut waiting = VecDeque::from_iter((0..self.by_rows.columns()).rev());
        let mut is_waiting = vec![true; waiting.len()];
        while let Some(i) = waiting.pop_front().filter(|_| !self.alarm.has_rung()) {
            is_waiting[i] = false;
            for side in (0..2).filter(|&side| bounds[n + i][side].is_finite()) {
                let end = |j: usize, a: f64| {
                    self.pins[j].unwrap_or(bounds[j][usize::from((a > 0.0) == (side == 0))])
                };
                let terms = self.by_rows.column(i).map(|(j, a)| a * end(j, a));
                let terms = terms.chain([self.system.rows().offset(i).middle(), -bounds[n + i][side]]);
                let (slack, size) =
                    terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
                if slack.is_finite() && slack.abs() <= FORCING * size {
                    let loose = self.by_rows.column(i).filter(|entry| self.pins[entry.0].is_none());
                    for (j, bound) in Vec::from_iter(loose.map(|(j, a)| (j, end(j, a)))) {
                        self.pin(j, bound);
                        let rows = self.by_columns.column(j).map(|entry| entry.0);
                        waiting.extend(rows.filter(|&row| !std::mem::replace(&mut is_waiting[row], true)));
                    }
                }
            }
        }
    }

    /// Meets each broken inequality by a column that can move that way without nearing any bound, as a slack can.
    fn raise_slacks(&mut self) {
        let (n, bounds) = (self.point.len(), self.system.bounds());
        let mut is_in_cone = vec![false; bounds.len()];
        self.system.cones().iter().for_each(|cone| is_in_cone[cone.2.clone()].fill(true));
        let is_open =
            |k: usize, rate: f64| !is_in_cone[k] && bounds[k][usize::from(rate > 0.0)].is_infinite();
        let open = Vec::from_iter((0..n).map(|j| {
            [-1.0, 1.0]
                .map(|way| is_open(j, way) && self.by_columns.column(j).all(|(i, a)| is_open(n + i, way * a)))
        }));
        for (i, side) in (0..self.by_rows.columns())
            .flat_map(|i| [(i, 0), (i, 1)])
            .filter(|&(i, side)| bounds[n + i][side].is_finite())
        {
            let way = if side == 0 { 1.0 } else { -1.0 };
            let slacks = self.by_rows.column(i).filter(|&(j, a)| open[j][usize::from(way * a > 0.0)]);
            let Some((j, a)) = slacks.min_by_key(|entry| self.by_columns.span(entry.0).len()) else {
                continue;
            };
            let slack = self.value(n + i).above(bounds[n + i][side]) * way;
            if slack.low() < 0.0 {
                self.advance(j, way * (-slack.low() * (1.0 + 1e-9) + slack.radius()) / a);
            }
        }
    }

    /// Projects, and has the result checked. Dense columns would fill `EEᵀ`, so they move only if that is not enough.
    fn finish(&mut self) -> Option<Enclosure<'a>> {
        let (n, bounds) = (self.point.len(), self.system.bounds());
        let pinned = Vec::from_iter((0..self.by_rows.columns()).filter(|i| self.pins[n + i].is_some()));
        let mut counts = vec![0_usize; n];
        pinned.iter().for_each(|&i| self.by_rows.column(i).for_each(|(j, _)| counts[j] += 1));
        for j in 0..n {
            let is_at = |bound: &f64| bound.is_finite() && self.point[j].above(*bound) == Interval::ZERO;
            counts[j] *= usize::from(self.pins[j].is_none() && !bounds[j].iter().any(is_at));
        }
        let dense = 5 * pinned.len().isqrt().max(10);
        let fill: usize = counts.iter().filter(|&&count| count > dense).map(|count| count * count).sum();
        let attempts = [dense].into_iter().chain((1..=MAX_FILL).contains(&fill).then_some(usize::MAX));
        let alarm = self.alarm.clone();
        attempts.take_while(|_| !alarm.has_rung()).find_map(|most| {
            let units =
                (0..n).map(|j| if (1..=most).contains(&counts[j]) { self.units[j] } else { 0.0 }).collect();
            self.system.enclose(&self.witness(&pinned, units)?)
        })
    }

    /// The rows that nothing moves, and that only exact arithmetic can place within their bounds; `None` if a bound is broken.
    fn undecided(&self, solved: &[usize], units: &[f64]) -> Option<Vec<usize>> {
        let (n, mut undecided) = (self.point.len(), Vec::new());
        for (k, bounds) in self
            .system
            .bounds()
            .iter()
            .enumerate()
            .filter(|entry| entry.1.iter().any(|bound| bound.is_finite()))
        {
            if k >= n && solved.binary_search(&(k - n)).is_ok() {
                continue;
            }
            let value = self.value(k);
            let [below, above] =
                bounds.map(|bound| if bound.is_finite() { value.above(bound) } else { Interval::ZERO });
            if below.low() < 0.0 || above.high() > 0.0 {
                let is_still = k >= n && self.by_rows.column(k - n).all(|entry| units[entry.0] == 0.0);
                undecided.push((is_still && below.high() >= 0.0 && above.low() <= 0.0).then(|| k - n)?);
            }
        }
        Some(undecided)
    }

    fn witness(&mut self, pinned: &[usize], units: Vec<f64>) -> Option<Witness> {
        let n = self.point.len();
        let moving = |i: usize| self.by_rows.column(i).filter(|entry| units[entry.0] != 0.0);
        let rows = Vec::from_iter(pinned.iter().copied().filter(|&i| moving(i).next().is_some()));
        let mut equations = Sparse::with_capacity(n, rows.len(), self.by_rows.nonzeros());
        rows.iter().for_each(|&i| equations.push_column(moving(i).map(|(j, a)| (j, a * units[j]))));
        let mut factored = Factored::new(equations.transpose().times(&equations), self.threads, &self.alarm)?;

        let size = norm_inf(&Vec::from_iter((0..n).map(|j| self.point[j].head / self.units[j])));
        let mut last = f64::INFINITY;
        for _ in 0..MAX_CORRECTIONS {
            let residual = |&i: &usize| -self.value(n + i).above(self.pins[n + i].unwrap_or(0.0)).middle();
            let (mut weights, mut step) = (Vec::from_iter(rows.iter().map(residual)), vec![0.0; n]);
            factored.solve(&mut weights);
            equations.add_product(&mut step, &weights);
            let length = norm_inf(&step);
            scale_each(&mut step, &units);
            step.iter()
                .enumerate()
                .filter(|entry| *entry.1 != 0.0)
                .for_each(|(j, &step)| self.advance(j, step));
            // Each correction gains about as many digits as the last.
            if length == 0.0
                || length > 0.5 * last
                || (last.is_finite() && length * length <= SETTLED * size * last)
            {
                break;
            }
            last = length;
        }
        let still = self.undecided(&rows, &units)?;
        let mut rank = factored.witness(|k| rows[k])?;
        rank.dependent.extend(still);
        Some(Witness {
            point: self.point.iter().map(|value| [value.head, value.tail.middle()]).collect(),
            values: self.pins[n..].iter().map(|pin| pin.unwrap_or(0.0)).collect(),
            units,
            rank,
        })
    }
}
