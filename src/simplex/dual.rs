//! The dual simplex method, which keeps the reduced costs feasible and brings the basic values within their limits.

use super::limits::{Halt, Limits};
use super::ratio::{Blocker, SOUND_PIVOT, ratio_test};
use super::state::{SLIGHT, Simplex};

/// Flips leave this share of an excess, so that rounding cannot change its sign.
const KEPT: f64 = 1e-3;

impl Simplex {
    /// Shifts the costs as it needs to, so it can start from any basis. It ends early if the basis had to be repaired,
    /// or a row seems infeasible in numbers that steps may have spoilt.
    pub(super) fn run_dual(&mut self, round: usize, limits: &Limits<'_>) -> Result<(), Halt> {
        for k in 0..self.values.len() {
            if self.dual_infeasibility(k) > 0.0 {
                self.reduced[k] = 0.0;
            }
        }
        self.pricing.restart(&self.excused);
        let first_step = self.steps + 1;
        while self.prepare_pivot(limits)? {
            let Some(leaving) = self.choose(Self::primal_infeasibility, limits)? else { break };
            let limit = self.values[leaving]
                .clamp(self.tableau.form.lower[leaving], self.tableau.form.upper[leaving]);
            self.tableau.find_row(leaving);
            self.find_blockers(self.values[leaving] - limit);
            self.flip_bounds(self.values[leaving] - limit);
            let excess = self.values[leaving] - limit;
            let slack = |k: usize, falls: bool| self.dual_slack(k, falls);
            let found =
                ratio_test(&self.blockers, f64::INFINITY.copysign(excess), self.leniency(round), slack);
            let Some(Blocker { variable: entering, pivot, step }) = found else {
                if self.steps > first_step && excess.abs() > SLIGHT {
                    break;
                }
                self.excuse(leaving, excess)?;
                continue;
            };
            let edge = self.overlaps.as_mut().map(|overlaps| self.tableau.find_overlaps(overlaps));
            self.tableau.find_column(entering);
            if !self.try_exchange(leaving, entering, pivot, leaving) {
                continue;
            }
            self.move_value(entering, excess / pivot);
            self.move_reduced_cost(leaving, step);
            (self.values[leaving], self.reduced[entering]) = (limit, 0.0);
            match edge.zip(self.overlaps.as_ref()) {
                Some((edge, overlaps)) => {
                    self.pricing.update_exactly((entering, pivot, edge), &self.tableau.column, overlaps)
                }
                None => self.pricing.update(leaving, entering, pivot, &self.tableau.column),
            }
            if let Some(size) = self.pricing.stalling(step, round, self.tolerance) {
                self.perturb_costs(size);
            }
        }
        Ok(())
    }

    /// Keeps the few entries of the tableau's row that could block the step, so that only this pass reads all of it.
    fn find_blockers(&mut self, excess: f64) {
        let (mut blockers, mut reach) = (std::mem::take(&mut self.blockers), f64::INFINITY);
        blockers.clear();
        for &(k, rate) in &self.tableau.row {
            // Most are too far from zero, which shows without the limits. One that is far on the wrong side waits for the next round.
            if self.reduced[k as usize].abs() >= reach * rate.abs() + self.tolerance {
                continue;
            }
            let slack = self.dual_slack(k as usize, (rate > 0.0) == (excess > 0.0));
            if slack < reach * rate.abs() {
                blockers.push((k, rate));
                if rate.abs() > SOUND_PIVOT && self.part(k, rate) >= excess.abs() {
                    reach = reach.min((slack.max(0.0) + self.tolerance) / rate.abs());
                }
            }
        }
        self.blockers = blockers;
    }

    /// How much of an excess a variable removes by going to its other bound.
    fn part(&self, k: u32, rate: f64) -> f64 {
        rate.abs() * (self.tableau.form.upper[k as usize] - self.tableau.form.lower[k as usize])
    }

    /// The long step of Fourer (1994). A variable with two bounds need not block: it can go to its other one, which removes part
    /// of the `excess`. This flips them in the order in which they would block, while some excess is left.
    fn flip_bounds(&mut self, excess: f64) {
        let (mut flips, mut end) = (std::mem::take(&mut self.flips), f64::INFINITY);
        flips.clear();
        for &(k, rate) in self.blockers.iter().filter(|entry| entry.1.abs() > SOUND_PIVOT) {
            let step = self.dual_slack(k as usize, (rate > 0.0) == (excess > 0.0)).max(0.0) / rate.abs();
            match self.part(k, rate) < excess.abs() {
                true => flips.push((step, k, rate)),
                false => end = end.min(step),
            }
        }
        flips.retain(|flip| flip.0 < end);
        flips.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let mut left = (1.0 - KEPT) * excess.abs();
        flips.retain(|&(_, k, rate)| {
            left -= self.part(k, rate);
            left > 0.0
        });
        // Something must be left to pivot on.
        if left > 0.0 && end.is_infinite() {
            flips.pop();
        }
        let form = &self.tableau.form;
        for (step, k, _) in &mut flips {
            let (value, k) = (self.values[*k as usize], *k as usize);
            self.values[k] = if value == form.lower[k] { form.upper[k] } else { form.lower[k] };
            *step = self.values[k] - value;
        }
        if !flips.is_empty() {
            self.tableau.find_combination(flips.iter().map(|&(step, k, _)| (k as usize, step)));
            self.tableau.column.iter().for_each(|&(k, change)| self.values[k as usize] -= change);
            self.pricing.list(&self.tableau.column);
        }
        self.flips = flips;
    }

    /// Moves each reduced cost that is near zero away from it, by a random amount.
    fn perturb_costs(&mut self, size: f64) {
        for k in 0..self.values.len() {
            if !self.tableau.lu.is_basic(k) && self.reduced[k].abs() < size {
                self.reduced[k] = self.way_inwards(k) * size * (1.0 + self.random.f64());
            }
        }
    }
}
