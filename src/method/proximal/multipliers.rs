//! The proximal method of multipliers (Rockafellar, 1976), for a program without cones.
//!
//! Each round minimises `f(x) + σ/2·‖x − x̄‖² + Σ ρₖ/2·dist²((Bx)ₖ + ȳₖ/ρₖ, limitsₖ)`, and takes its multipliers from the
//! penalties. That function is piecewise quadratic, so Newton's method ends once it has found the right piece.
//!
//! It first dashes: whole steps under firm penalties, which from a good start find the piece in two or three. If they
//! stop closing in, it starts again with mild penalties and an exact line search, which cannot cycle. Once the
//! error is small, it offers the [exact solution](super::active_set) on the piece that it has reached.

use super::active_set::ActiveSet;
use super::penalties::Penalties;
use super::residuals::{Gauge, Residuals};
use super::search::{Excess, Kinks};
use crate::kkt::WeightedKkt;
use crate::linalg::vector::{add_scaled, all_finite, dot, norm_inf};
use crate::method::stepper::Goal;
use crate::program::{Candidate, Qp};

/// The relative gradient at which the first round ends, from afar and from near by. Each later one asks a tenth.
const FIRST_TARGETS: [f64; 2] = [1e-1, 1e-4];

/// No round aims below this share of the tolerance,
const LEAST_TARGET: f64 = 1e-3;
/// or takes more steps than this.
const ROUND_STEPS: usize = 100;

/// A direction is refined until its error would add the first share of the gradient, and refused if that stays above the second.
const DIRECTION_ERRORS: [f64; 2] = [1e-3, 0.3];

/// The exact solve is first tried at this error. It is tried again once the error has fallen to the first share, or to the
/// second if the iterate may be the last.
const EXACT_FROM: f64 = 1e-4;
const EXACT_AGAIN: [f64; 2] = [1e-2, 0.5];

#[derive(Clone, Copy)]
enum Gait {
    /// With the fewest entries that a step has taken to another piece, and whether the last step took no fewer.
    Dash {
        fewest: usize,
        has_slipped: bool,
    },
    Search,
}

pub(super) struct Augmented {
    pub(super) point: Candidate,
    pub(super) residuals: Residuals,
    /// The last round's move.
    pub(super) drift: Candidate,
    /// `x̄` and `ȳ`.
    centre: Candidate,
    penalties: Penalties,
    is_near: bool,
    gait: Gait,
    /// Of `Bx + ȳ/ρ`. They are stepped, not recomputed, so that `ρ` does not multiply the rounding of `Bx`.
    excesses: Vec<Excess>,
    gauge: Gauge,
    /// What the gradient must fall to in this round, relatively.
    target: f64,
    rounds: usize,
    steps_in_round: usize,
    is_round_over: bool,
    /// Minus the gradient of this round's function.
    descent: Vec<f64>,
    /// The step `d` with the rows' multipliers, `Bd` and `Pd`.
    direction: Vec<f64>,
    activities: Vec<f64>,
    bend: Vec<f64>,
    kinks: Kinks,
    active_set: ActiveSet,
    /// The error at which it was last solved on, and whether that was in the last step and met the goal.
    tried_at: f64,
    is_exact: bool,
}

impl Augmented {
    pub(super) fn new(qp: &Qp) -> Self {
        let (origin, n, order) = (Candidate::zero(qp), qp.columns(), qp.lower.len());
        Self {
            point: origin.clone(),
            residuals: Residuals::default(),
            drift: origin.clone(),
            centre: origin,
            penalties: Penalties::new(order),
            is_near: false,
            gait: Gait::Search,
            excesses: vec![Excess::default(); order],
            gauge: Gauge::new(qp),
            target: 0.0,
            rounds: 0,
            steps_in_round: 0,
            is_round_over: false,
            descent: vec![0.0; n],
            direction: vec![0.0; order],
            activities: vec![0.0; order],
            bend: vec![0.0; n],
            kinks: Kinks::new(order),
            active_set: ActiveSet::new(qp),
            tried_at: f64::INFINITY,
            is_exact: false,
        }
    }

    /// Starts from a point, which `is_near` if it solved a similar program.
    pub(super) fn start(&mut self, qp: &Qp, point: &Candidate, is_near: bool) {
        self.point.copy_from(point);
        self.drift.set_difference(point, point);
        self.penalties.start_firm();
        (self.gait, self.is_near) = (Gait::Dash { fewest: usize::MAX, has_slipped: false }, is_near);
        (self.target, self.rounds, self.tried_at, self.is_exact) = (0.0, 0, f64::INFINITY, false);
        self.begin_round(qp);
    }

    /// The iterate, or the exact solution beside it. If that is refused, the steps go on from the iterate.
    pub(super) fn offer(&self) -> (&Candidate, Residuals) {
        match self.is_exact {
            true => (&self.active_set.point, self.active_set.residuals),
            false => (&self.point, self.residuals),
        }
    }

    fn give_up_dash(&mut self, qp: &Qp) {
        self.point.copy_from(&self.centre);
        self.penalties.start_mild(qp, &self.point.y, self.is_near);
        (self.gait, self.target) = (Gait::Search, FIRST_TARGETS[usize::from(self.is_near)]);
        self.begin_round(qp);
    }

    fn begin_round(&mut self, qp: &Qp) {
        self.centre.copy_from(&self.point);
        qp.write_activities(&mut self.activities, &self.point.x);
        for (k, excess) in self.excesses.iter_mut().enumerate() {
            let own =
                Excess { below: self.activities[k] - qp.lower[k], above: self.activities[k] - qp.upper[k] };
            *excess = own.moved(self.centre.y[k] / self.penalties.values[k]);
        }
        self.gauge.set_curvature(qp, &self.point.x);
        (self.is_round_over, self.steps_in_round) = (false, 0);
        self.measure(qp);
    }

    fn measure(&mut self, qp: &Qp) {
        let sources = self.excesses.iter().zip(&self.penalties.values).zip(&self.centre.y);
        for ((y, miss), ((excess, penalty), centre)) in
            self.point.y.iter_mut().zip(&mut self.gauge.misses).zip(sources)
        {
            (*y, *miss) = (penalty * excess.outside(), excess.outside() - centre / penalty);
        }
        self.residuals = self.gauge.read(qp, &self.point);
        let terms = self.centre.x.iter().zip(&self.point.x).zip(&self.gauge.gradient);
        for (descent, ((centre, x), gradient)) in self.descent.iter_mut().zip(terms) {
            *descent = self.penalties.proximity * (centre - x) - gradient;
        }
    }

    /// One Newton step; `None` if the arithmetic broke down.
    pub(super) fn step(&mut self, qp: &Qp, system: &mut WeightedKkt, goal: Goal) -> Option<()> {
        self.is_exact = false;
        if self.is_round_over {
            // From near by, one more round on the same factorisation is usually enough.
            self.penalties.adapt(&self.gauge.misses, &self.residuals, goal, self.rounds > 0 || !self.is_near);
            self.drift.set_difference(&self.point, &self.centre);
            (self.target, self.rounds) = (0.1 * self.target, self.rounds + 1);
            self.begin_round(qp);
        }
        while self.find_direction(qp, system).is_none() {
            if matches!(self.gait, Gait::Dash { .. }) {
                self.give_up_dash(qp);
                continue;
            }
            self.penalties.back_off(&self.residuals, goal)?;
            self.point.y.copy_from_slice(&self.centre.y);
            self.begin_round(qp);
        }
        let (before, was_dashing) = (norm_inf(&self.descent), matches!(self.gait, Gait::Dash { .. }));
        let Some((length, has_met_kink)) = self.find_length() else {
            self.give_up_dash(qp);
            return Some(());
        };
        add_scaled(&mut self.point.x, length, &self.direction[..qp.columns()]);
        add_scaled(&mut self.gauge.curvature, length, &self.bend);
        self.excesses
            .iter_mut()
            .zip(&self.activities)
            .for_each(|(excess, change)| *excess = excess.moved(length * change));
        self.measure(qp);
        self.steps_in_round += 1;

        let (left, enough) = (
            norm_inf(&self.descent),
            self.target.min(self.residuals.primal_residual).max(LEAST_TARGET * goal.tolerance),
        );
        let is_at_rounding = !has_met_kink && left > 0.5 * before;
        self.is_round_over = match was_dashing {
            true => !has_met_kink,
            false => {
                left <= enough * self.residuals.gradient_size
                    || is_at_rounding
                    || self.steps_in_round >= ROUND_STEPS
            }
        };
        self.residuals.is_finite().then(|| self.try_exact(qp, system, goal))
    }

    fn try_exact(&mut self, qp: &Qp, system: &mut WeightedKkt, goal: Goal) {
        let error = self.residuals.error(goal.unit);
        let is_near = goal.is_near(error);
        if (is_near || error <= EXACT_FROM) && error < EXACT_AGAIN[usize::from(is_near)] * self.tried_at {
            self.tried_at = error;
            self.is_exact = self.active_set.solve(qp, system, &self.point, &self.excesses).is_some()
                && self.active_set.residuals.error(goal.unit) <= goal.tolerance;
        }
    }

    /// Finds the Newton direction with its products, unless the factorisation is too inaccurate.
    fn find_direction(&mut self, qp: &Qp, system: &mut WeightedKkt) -> Option<()> {
        let (n, proximity) = (qp.columns(), self.penalties.proximity);
        let weights = self
            .excesses
            .iter()
            .zip(&self.penalties.values)
            .map(|(excess, &penalty)| if excess.binds() { penalty } else { 0.0 });
        system.factor(
            weights.clone().enumerate().map(|(k, weight)| if k < n { weight + proximity } else { weight }),
        )?;
        self.direction[..n].copy_from_slice(&self.descent);
        self.direction[n..].fill(0.0);
        system.solve(&mut self.direction);
        // The products and the search take about two solves' time.
        system.work += 2.0;
        let (size, mut last) = (norm_inf(&self.descent), f64::INFINITY);
        loop {
            qp.write_activities(&mut self.activities, &self.direction[..n]);
            // What the penalties would make of the rows' errors, beyond the rounding of their products.
            let rounding = 16.0 * f64::EPSILON * norm_inf(&self.direction[..n]);
            let rows = weights.clone().zip(self.activities.iter().zip(&self.direction)).skip(n);
            let error = rows
                .map(|(weight, (change, nu))| (weight * change - nu).abs() - weight * rounding)
                .fold(0.0, f64::max);
            let has_stalled = error >= 0.5 * std::mem::replace(&mut last, error);
            if !all_finite(&self.direction) || (has_stalled && error > DIRECTION_ERRORS[1] * size) {
                return None;
            }
            if has_stalled || error <= DIRECTION_ERRORS[0] * size {
                break;
            }
            system.refine(qp, &self.descent, &mut self.direction);
        }
        self.bend.fill(0.0);
        qp.hessian.add_product(&mut self.bend, &self.direction[..n]);
        (dot(&self.descent, &self.direction[..n]) >= 0.0).then_some(())
    }

    /// The length of the step, and whether the piece changes along it; `None` if a dash has stopped closing in.
    fn find_length(&mut self) -> Option<(f64, bool)> {
        let (direction, entries) =
            (&self.direction[..self.descent.len()], self.excesses.iter().zip(&self.activities));
        let Gait::Dash { fewest, has_slipped } = self.gait else {
            let smooth =
                dot(direction, &self.bend).max(0.0) + self.penalties.proximity * dot(direction, direction);
            let entries = entries
                .zip(&self.penalties.values)
                .map(|((&excess, &change), &penalty)| (excess, change, penalty));
            return Some(self.kinks.search(-dot(direction, &self.descent), smooth, entries));
        };
        let crossings = entries.filter(|(excess, change)| excess.crosses(**change)).count();
        self.gait = match crossings {
            0 => Gait::Search,
            _ if crossings >= fewest && has_slipped => return None,
            _ => Gait::Dash { fewest: fewest.min(crossings), has_slipped: crossings >= fewest },
        };
        Some((1.0, crossings > 0))
    }
}
