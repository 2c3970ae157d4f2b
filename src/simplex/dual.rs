//! The dual simplex method, which keeps the reduced costs feasible and brings the basic values within their limits.

use super::ratio::{Blocker, ratio_test};
use super::state::{Halt, Limits, SLIGHT, Simplex};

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
            let excess = self.values[leaving] - limit;
            self.tableau.find_row(leaving);
            let slack = |k: usize, falls: bool| self.dual_slack(k, falls);
            let found =
                ratio_test(&self.tableau.row, f64::INFINITY.copysign(excess), self.leniency(round), slack);
            let Some(Blocker { variable: entering, pivot, step }) = found else {
                if self.steps > first_step && excess.abs() > SLIGHT {
                    break;
                }
                self.excuse(leaving, excess)?;
                continue;
            };
            self.tableau.find_column(entering);
            if !self.try_exchange(leaving, entering, pivot, leaving) {
                continue;
            }
            self.move_value(entering, excess / pivot);
            self.move_reduced_cost(leaving, step);
            (self.values[leaving], self.reduced[entering]) = (limit, 0.0);
            self.pricing.update(leaving, entering, pivot, &self.tableau.column);
            if let Some(size) = self.pricing.stalling(step, round, self.tolerance) {
                self.perturb_costs(size);
            }
        }
        Ok(())
    }

    /// Moves each reduced cost that is near zero away from it, by a random amount.
    fn perturb_costs(&mut self, size: f64) {
        for k in 0..self.values.len() {
            let way = f64::from(self.values[k] == self.tableau.form.lower[k])
                - f64::from(self.values[k] == self.tableau.form.upper[k]);
            if !self.tableau.lu.is_basic(k) && self.reduced[k].abs() < size {
                self.reduced[k] = way * size * (1.0 + self.random.f64());
            }
        }
    }
}
