//! The primal simplex method, which keeps the basic values within their limits and gives the reduced costs their signs.

use super::limits::{Halt, Limits};
use super::ratio::{Blocker, ratio_test};
use super::state::{SLIGHT, Simplex};

impl Simplex {
    /// The basis must be feasible. It ends early if the basis had to be repaired, or an edge seems endless in numbers that
    /// steps may have spoilt.
    pub(super) fn run_primal(&mut self, round: usize, limits: &Limits<'_>) -> Result<(), Halt> {
        self.pricing.restart(&self.excused);
        let first_step = self.steps + 1;
        while self.prepare_pivot(limits)? {
            let Some(entering) = self.choose(Self::dual_infeasibility, limits)? else { break };
            let far_limit = if self.reduced[entering] < 0.0 {
                self.tableau.form.upper[entering]
            } else {
                self.tableau.form.lower[entering]
            };
            let target = far_limit - self.values[entering];
            self.tableau.find_column(entering);
            let slack = |k: usize, falls: bool| self.primal_slack(k, falls);
            match ratio_test(&self.tableau.column, target, self.leniency(round), slack) {
                None if target.is_infinite()
                    && self.steps > first_step
                    && self.reduced[entering].abs() > SLIGHT =>
                {
                    break;
                }
                None if target.is_infinite() => self.excuse(entering, self.reduced[entering])?,
                None => {
                    self.move_value(entering, target);
                    self.values[entering] = far_limit;
                }
                Some(Blocker { variable: leaving, pivot, step }) => {
                    self.tableau.find_row(leaving);
                    if !self.try_exchange(leaving, entering, pivot, entering) {
                        continue;
                    }
                    self.move_value(entering, step);
                    self.move_reduced_cost(leaving, self.reduced[entering] / pivot);
                    let limit = if (pivot > 0.0) == (target > 0.0) {
                        self.tableau.form.lower[leaving]
                    } else {
                        self.tableau.form.upper[leaving]
                    };
                    (self.values[leaving], self.reduced[entering]) = (limit, 0.0);
                    self.pricing.update(entering, leaving, pivot, &self.tableau.row);
                    if let Some(size) = self.pricing.stalling(step, round, self.tolerance) {
                        self.perturb_values(size);
                    }
                }
            }
        }
        Ok(())
    }

    /// Moves each basic value that is near a limit away from it, by a random amount. That stands for a change of the right-hand side.
    fn perturb_values(&mut self, size: f64) {
        for k in (0..self.values.len()).filter(|&k| self.tableau.lu.is_basic(k)) {
            let margin = (size * (1.0 + self.random.f64()))
                .min((self.tableau.form.upper[k] - self.tableau.form.lower[k]) / 2.0);
            self.values[k] = self.values[k]
                .max(self.tableau.form.lower[k] + margin)
                .min(self.tableau.form.upper[k] - margin);
        }
    }
}
