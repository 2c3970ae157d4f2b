//! Crossover: from an optimal point and multipliers to a basis, by the pushes of Megiddo (1991).
//!
//! The first basis takes as many as it can of the variables that are between their limits. A dual push then takes a basic
//! variable's reduced cost to zero, and a primal push takes a variable that is not basic to a limit. Where something blocks the
//! way, the two change places. Each push is one step that keeps the pair optimal, and is never undone.

use super::form::Form;
use super::limits::{Halt, Limits};
use super::ratio::{Blocker, Leniency, SOUND_PIVOT, ratio_test};
use super::state::Simplex;
use crate::program::{Candidate, Qp};

/// The first basis takes no smaller pivot. A column that it leaves out wrongly comes in by a push.
const LEAST_PIVOT: f64 = 1e-4;

/// An interior solution is no more accurate than this overshoot.
const LENIENCY: Leniency = Leniency { overshoot: 1e-9, ignored: SOUND_PIVOT };

impl Simplex {
    /// Starts at any point and multipliers. The nearer to optimal they are, the less is left for [`Self::optimise`].
    pub(crate) fn crossover(qp: &Qp, near: &Candidate, limits: &Limits<'_>) -> Result<Self, Halt> {
        let mut simplex = Self::new(Form::new(qp, &near.x));
        simplex.make_complementary(qp, near);
        let is_between = |k: usize| simplex.primal_infeasibility(k) < 0.0;
        let offered = Vec::from_iter((0..simplex.values.len()).map(is_between));
        simplex.tableau.choose(|k| offered[k], LEAST_PIVOT, limits)?;
        for k in 0..simplex.values.len() {
            while simplex.tableau.lu.is_basic(k) && simplex.reduced[k] != 0.0 {
                simplex.push_reduced_cost(k);
                simplex.prepare_pivot(limits)?;
            }
        }
        for k in 0..simplex.values.len() {
            let rest = simplex.tableau.form.resting_place(k, simplex.values[k]);
            while !simplex.tableau.lu.is_basic(k) && simplex.values[k] != rest {
                simplex.push_value(k, rest);
                simplex.prepare_pivot(limits)?;
            }
        }
        Ok(simplex)
    }

    /// Of each variable's distance from a limit and its multiplier, the smaller becomes zero.
    fn make_complementary(&mut self, qp: &Qp, Candidate { x, y }: &Candidate) {
        let form = &self.tableau.form;
        qp.write_activities(&mut self.values, x);
        for (k, (value, reduced)) in self.values.iter_mut().zip(&mut self.reduced).enumerate() {
            *value = qp.clip(k, *value) / form.units[k];
            *reduced = -y[k] * form.units[k] / form.cost_unit;
            let limit = if *reduced > 0.0 { form.lower[k] } else { form.upper[k] };
            if (*value - limit).abs() <= reduced.abs() {
                *value = limit;
            } else {
                *reduced = 0.0;
            }
        }
    }

    fn push_reduced_cost(&mut self, basic: usize) {
        let target = self.reduced[basic];
        self.tableau.find_row(basic);
        match ratio_test(&self.tableau.row, target, LENIENCY, |k, falls| self.dual_slack(k, falls)) {
            None => self.move_reduced_cost(basic, target),
            Some(Blocker { variable, pivot, step }) => {
                let was_fresh = self.tableau.lu.updates() == 0;
                if self.tableau.exchange(basic, variable, pivot) {
                    self.move_reduced_cost(basic, step);
                    self.reduced[variable] = 0.0;
                } else if was_fresh {
                    self.reduced[basic] = 0.0;
                }
            }
        }
    }

    fn push_value(&mut self, variable: usize, rest: f64) {
        let target = rest - self.values[variable];
        self.tableau.find_column(variable);
        match ratio_test(&self.tableau.column, target, LENIENCY, |k, falls| self.primal_slack(k, falls)) {
            None => {
                self.move_value(variable, target);
                self.values[variable] = rest;
            }
            Some(Blocker { variable: basic, pivot, step }) => {
                let was_fresh = self.tableau.lu.updates() == 0;
                if self.tableau.exchange(basic, variable, pivot) {
                    self.move_value(variable, step);
                    self.values[basic] = self.tableau.form.resting_place(basic, self.values[basic]);
                } else if was_fresh {
                    self.values[variable] = rest;
                }
            }
        }
    }
}
