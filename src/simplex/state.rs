//! A basis with its point and reduced costs, and the loop that makes it optimal.

use std::hint::select_unpredictable;

use super::basis::{Basis, BasisStatus};
use super::form::Form;
use super::limits::{Halt, Limits};
use super::lu::Entry;
use super::pricing::Pricing;
use super::ratio::{Leniency, SOUND_PIVOT};
use super::tableau::Tableau;
use crate::linalg::vector::all_finite;
use crate::program::{Candidate, Qp};

/// Each round removes the perturbations of the last, and mends what that breaks. Two or three are usual.
const MOST_ROUNDS: usize = 30;

/// Rounds of refinement in a basic solution, the first included.
const CORRECTIONS: usize = 2;

/// A computed value that is within this share of the tolerance from a limit, or from zero, is there.
const NOISE: f64 = 1e-6;

/// The most infeasibility that the last digits of the data may be blamed for, in scaled units.
pub(super) const SLIGHT: f64 = 1e-5;

pub(crate) struct Simplex {
    pub(super) tableau: Tableau,
    /// A run shifts these two to get past infeasibility and degeneracy. Computing them again removes the shifts.
    pub(super) values: Vec<f64>,
    pub(super) reduced: Vec<f64>,
    pub(super) pricing: Pricing,
    /// By how much a value may pass its limit, or a reduced cost zero.
    pub(super) tolerance: f64,
    /// The variables whose slight infeasibility no step can mend. The check judges whether it matters.
    pub(super) excused: Vec<bool>,
    /// The storage of a long step: the entries of the tableau that could block it, and a number with each that flips.
    pub(super) blockers: Vec<Entry>,
    pub(super) flips: Vec<(f64, u32, f64)>,
    /// Present while the dual method prices by the steepest edge. See [`Tableau::find_overlaps`].
    pub(super) overlaps: Option<Vec<f64>>,
    pub(super) random: fastrand::Rng,
    pub(super) steps: usize,
    earlier_work: usize,
}

impl Simplex {
    /// With no basis yet.
    pub(super) fn new(form: Form) -> Self {
        let zeros = || vec![0.0; form.width()];
        Self {
            values: zeros(),
            reduced: zeros(),
            pricing: Pricing::default(),
            tolerance: 0.0,
            excused: vec![false; form.width()],
            blockers: Vec::new(),
            flips: Vec::new(),
            overlaps: None,
            random: fastrand::Rng::with_seed(0),
            steps: 0,
            earlier_work: 0,
            tableau: Tableau::new(form),
        }
    }

    /// At a basis of a program with the same shape, whose solution was `x`.
    pub(crate) fn at(qp: &Qp, basis: &Basis, x: &[f64], limits: &Limits<'_>) -> Result<Self, Halt> {
        let mut simplex = Self::new(Form::new(qp, x));
        simplex.follow_vectors(qp, basis);
        simplex.tableau.adopt(|k| basis.statuses[k] == BasisStatus::Basic, limits)?;
        Ok(simplex)
    }

    /// Takes new costs and limits. Each variable that is not basic stays on the side that `basis` gives it. The counts of steps and work
    /// start again.
    pub(crate) fn follow_vectors(&mut self, qp: &Qp, basis: &Basis) {
        self.tableau.form.follow_vectors(qp);
        (self.steps, self.earlier_work) = (0, self.earlier_work + self.work());
        for (k, status) in basis.statuses.iter().enumerate() {
            match status {
                BasisStatus::Lower if self.tableau.form.lower[k].is_finite() => {
                    self.values[k] = self.tableau.form.lower[k]
                }
                BasisStatus::Upper if self.tableau.form.upper[k].is_finite() => {
                    self.values[k] = self.tableau.form.upper[k]
                }
                _ => {}
            }
        }
    }

    /// The steps of the simplex method so far. The pushes of a crossover do not count.
    pub(crate) fn steps(&self) -> usize {
        self.steps
    }

    /// The entries of sparse vectors that have been read so far.
    pub(crate) fn work(&self) -> usize {
        self.tableau.work() + self.pricing.work - self.earlier_work
    }

    /// Steps until the basis is optimal to the tolerance, which is in scaled units.
    pub(crate) fn optimise(&mut self, tolerance: f64, limits: &Limits<'_>) -> Result<(), Halt> {
        self.tolerance = tolerance;
        self.excused.fill(false);
        for round in 0..MOST_ROUNDS {
            self.recompute()?;
            let is_broken = |miss: fn(&Self, usize) -> f64| {
                (0..self.values.len()).any(|k| miss(self, k) > tolerance && !self.excused[k])
            };
            match (is_broken(Self::primal_infeasibility), is_broken(Self::dual_infeasibility)) {
                (true, _) => self.run_dual(round, limits)?,
                (false, true) => self.run_primal(round, limits)?,
                (false, false) => return Ok(()),
            }
        }
        Err(Halt::Stuck)
    }

    /// Puts each variable that is not basic at rest, and solves for the others and for the reduced costs.
    pub(super) fn recompute(&mut self) -> Result<(), Halt> {
        let Self { tableau, values, reduced, .. } = self;
        for (k, value) in values.iter_mut().enumerate() {
            *value = if tableau.lu.is_basic(k) { 0.0 } else { tableau.form.resting_place(k, *value) };
        }
        reduced.fill(0.0);
        for _ in 0..CORRECTIONS {
            tableau.correct_values(values);
            tableau.correct_prices(reduced);
        }
        tableau.price_columns(reduced);
        if all_finite(values) && all_finite(reduced) { Ok(()) } else { Err(Halt::Stuck) }
    }

    /// How far a variable is outside its limits.
    #[inline]
    pub(super) fn primal_infeasibility(&self, k: usize) -> f64 {
        (self.tableau.form.lower[k] - self.values[k]).max(self.values[k] - self.tableau.form.upper[k])
    }

    /// How far the reduced cost of a variable is on the side where moving it would pay.
    #[inline]
    pub(super) fn dual_infeasibility(&self, k: usize) -> f64 {
        -self.dual_slack(k, self.reduced[k] < 0.0)
    }

    /// How far a variable can fall, or rise.
    #[inline]
    pub(super) fn primal_slack(&self, k: usize, falls: bool) -> f64 {
        if falls {
            self.values[k] - self.tableau.form.lower[k]
        } else {
            self.tableau.form.upper[k] - self.values[k]
        }
    }

    /// How far a reduced cost can fall, or rise, before moving its variable would pay.
    #[inline]
    pub(super) fn dual_slack(&self, k: usize, falls: bool) -> f64 {
        let (value, reduced, form) = (self.values[k], self.reduced[k], &self.tableau.form);
        let can_move = select_unpredictable(falls, value < form.upper[k], value > form.lower[k]);
        select_unpredictable(can_move, select_unpredictable(falls, reduced, -reduced), f64::INFINITY)
    }

    /// +1 for a variable on its lower limit alone, −1 for one on its upper, and otherwise 0.
    pub(super) fn way_inwards(&self, k: usize) -> f64 {
        f64::from(self.values[k] == self.tableau.form.lower[k])
            - f64::from(self.values[k] == self.tableau.form.upper[k])
    }

    /// Moves a variable, whose column the tableau holds, and the basic ones with it.
    pub(super) fn move_value(&mut self, variable: usize, step: f64) {
        self.values[variable] += step;
        self.tableau.column.iter().for_each(|&(k, rate)| subtract(&mut self.values[k as usize], step * rate));
    }

    /// Lowers the reduced cost of a basic variable, whose row the tableau holds, and moves the others with it.
    pub(super) fn move_reduced_cost(&mut self, basic: usize, step: f64) {
        self.reduced[basic] -= step;
        self.tableau.row.iter().for_each(|&(k, rate)| subtract(&mut self.reduced[k as usize], step * rate));
    }

    /// Heeds the limits, and renews worn factors. Tells whether the basis is still the same one.
    pub(super) fn prepare_pivot(&mut self, limits: &Limits<'_>) -> Result<bool, Halt> {
        let left = limits.after(self.work())?;
        if self.tableau.lu.is_worn() { self.tableau.refactor(&left) } else { Ok(true) }
    }

    /// Later rounds pass over less, so that they end.
    pub(super) fn leniency(&self, round: usize) -> Leniency {
        Leniency { overshoot: self.tolerance / 2.0, ignored: SOUND_PIVOT * 0.1_f64.powi(round as i32 / 2) }
    }

    /// The variable that the next step deals with, if any is infeasible. The step is counted.
    pub(super) fn choose(
        &mut self,
        infeasibility: impl Fn(&Self, usize) -> f64,
        limits: &Limits<'_>,
    ) -> Result<Option<usize>, Halt> {
        let mut pricing = std::mem::take(&mut self.pricing);
        let chosen = pricing.choose(self.tolerance, |k| infeasibility(self, k));
        self.pricing = pricing;
        if chosen.is_some() && self.steps >= limits.steps {
            return Err(Halt::Steps);
        } else if self.pricing.is_losing() && self.work() > limits.patience {
            return Err(Halt::Work);
        }
        self.steps += usize::from(chosen.is_some());
        Ok(chosen)
    }

    /// Tells whether the exchange was made. If even fresh factors cannot take it, the `chosen` variable waits for the next round.
    pub(super) fn try_exchange(
        &mut self,
        leaving: usize,
        entering: usize,
        pivot: f64,
        chosen: usize,
    ) -> bool {
        let is_made = self.tableau.exchange(leaving, entering, pivot);
        if !is_made && self.tableau.lu.updates() == 0 {
            self.pricing.set_aside(chosen);
        }
        is_made
    }

    /// For a variable that no step can make feasible. Unless it misses only slightly, the program seems to have no optimum.
    pub(super) fn excuse(&mut self, variable: usize, miss: f64) -> Result<(), Halt> {
        self.pricing.set_aside(variable);
        self.excused[variable] = true;
        if miss.abs() <= SLIGHT { Ok(()) } else { Err(Halt::Stuck) }
    }

    pub(crate) fn write_basis(&self, basis: &mut Basis) {
        let Tableau { form, lu, .. } = &self.tableau;
        basis.width = form.columns();
        basis.statuses.clear();
        basis.statuses.extend(self.values.iter().enumerate().map(|(k, &value)| {
            match [form.lower[k], form.upper[k]].map(|limit| value == limit) {
                _ if lu.is_basic(k) => BasisStatus::Basic,
                [true, true] if self.reduced[k] < 0.0 => BasisStatus::Upper,
                [true, _] => BasisStatus::Lower,
                [false, true] => BasisStatus::Upper,
                [false, false] => BasisStatus::Zero,
            }
        }));
    }

    /// Writes the basic solution. Bounds and signs are made exact, so that any infeasibility shows in the residuals.
    pub(crate) fn write_point(&self, qp: &Qp, Candidate { x, y }: &mut Candidate) {
        let (form, noise) = (&self.tableau.form, NOISE * self.tolerance);
        x.clear();
        x.extend(self.values[..qp.columns()].iter().enumerate().map(|(j, &value)| {
            let rest = form.resting_place(j, value);
            let near = [rest, 0.0].into_iter().find(|place| (value - place).abs() <= noise);
            qp.clip(j, near.unwrap_or(value) * form.units[j]) + 0.0
        }));
        y.clear();
        y.extend(self.reduced.iter().enumerate().map(|(k, &reduced)| {
            let is_zero = reduced.abs() <= noise || self.dual_infeasibility(k) > 0.0;
            if is_zero { 0.0 } else { -reduced * form.cost_unit / form.units[k] }
        }));
    }
}

/// A difference that has cancelled is zero, so that the rounding of large numbers does not pass for infeasibility.
#[inline]
fn subtract(value: &mut f64, change: f64) {
    const CANCELLED: f64 = 1e-14;
    *value = if (*value - change).abs() <= CANCELLED * change.abs() { 0.0 } else { *value - change };
}
