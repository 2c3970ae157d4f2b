//! ADMM, as the Douglas–Rachford iteration on `w = z + y/ρ`, where `z` is the nearest point within the limits and cones.
//!
//! It is accelerated by Halpern's anchoring of the reflected step, with restarts (Lu and Yang, 2024). Only a change
//! of the penalty needs a new factorisation.

use super::residuals::{Gauge, Residuals};
use super::system::System;
use crate::program::{Candidate, Qp};

/// The penalty at first, and its range.
const FIRST_PENALTY: f64 = 0.3;
const PENALTIES: [f64; 2] = [1e-5, 1e5];

/// An equality's penalty over the others', and that of an entry with no limit.
const EQUALITY_WEIGHT: f64 = 1e3;
const FREE_WEIGHT: f64 = 1e-6;

/// The anchor is set anew once the squared step has fallen to the first share, or to the second and then risen, or once it
/// has lasted for the third share of all steps.
const SUFFICIENT: f64 = 0.04;
const NECESSARY: f64 = 0.5;
const OLDEST: f64 = 0.2;

/// The penalty is first looked at after so many steps, and then after this share more each time.
const FIRST_REVIEW: usize = 20;
const REVIEW_GROWTH: f64 = 0.3;

/// It changes only by more than the first factor, and by at most the second.
const IMBALANCE: f64 = 3.0;
const MOST_CHANGE: f64 = 10.0;

pub(super) struct Splitting {
    pub(super) point: Candidate,
    /// The move of the last step.
    pub(super) drift: Candidate,
    pub(super) residuals: Residuals,
    penalty: f64,
    /// The penalty of each entry.
    weights: Vec<f64>,
    state: Vec<f64>,
    nearest: Vec<f64>,
    solved: Vec<f64>,
    anchor: Vec<f64>,
    /// Steps since the anchor was set, and the squared lengths of the first and the last of them.
    age: usize,
    lengths: [f64; 2],
    steps: usize,
    /// The step after which the penalty is next looked at.
    review: usize,
    gauge: Gauge,
}

impl Splitting {
    pub(super) fn new(qp: &Qp) -> Self {
        let zeros = vec![0.0; qp.lower.len()];
        Self {
            point: Candidate::zero(qp),
            drift: Candidate::zero(qp),
            residuals: Residuals::default(),
            penalty: FIRST_PENALTY,
            weights: zeros.clone(),
            state: zeros.clone(),
            nearest: zeros.clone(),
            solved: zeros.clone(),
            anchor: zeros,
            age: 0,
            lengths: [0.0; 2],
            steps: 0,
            review: 0,
            gauge: Gauge::new(qp),
        }
    }

    /// Starts from a point, with the penalty that it has.
    pub(super) fn start(&mut self, qp: &Qp, point: &Candidate) {
        (self.steps, self.review) = (0, FIRST_REVIEW);
        self.resume(qp, point);
    }

    /// Goes on from another point.
    pub(super) fn resume(&mut self, qp: &Qp, point: &Candidate) {
        self.point.copy_from(point);
        qp.write_activities(&mut self.state, &self.point.x);
        self.project(qp);
        self.weigh(qp);
    }

    /// Gives every entry its penalty, and anchors the state at `nearest` with the point's multipliers.
    fn weigh(&mut self, qp: &Qp) {
        for (k, weight) in self.weights.iter_mut().enumerate() {
            *weight = match (qp.lower[k], qp.upper[k]) {
                (f64::NEG_INFINITY, f64::INFINITY) => FREE_WEIGHT,
                (lower, upper) if lower == upper => EQUALITY_WEIGHT * self.penalty,
                _ => self.penalty,
            };
        }
        qp.cone_spans().for_each(|(_, span)| self.weights[span].fill(self.penalty));
        for (k, state) in self.state.iter_mut().enumerate() {
            *state = self.nearest[k] + qp.clip_multiplier(k, self.point.y[k]) / self.weights[k];
        }
        self.age = 0;
    }

    fn project(&mut self, qp: &Qp) {
        for ((z, &w), (&lower, &upper)) in
            self.nearest.iter_mut().zip(&self.state).zip(qp.lower.iter().zip(&qp.upper))
        {
            *z = if w < lower {
                lower
            } else if w > upper {
                upper
            } else {
                w
            };
        }
        for (cone, span) in qp.cone_spans() {
            let (nearest, apex) = (&mut self.nearest[span.clone()], &qp.lower[span.clone()]);
            nearest.iter_mut().zip(&self.state[span]).for_each(|(z, w)| *z = w - *z);
            cone.project(nearest);
            nearest.iter_mut().zip(apex).for_each(|(z, apex)| *z += apex);
        }
    }

    /// Takes so many steps, or fewer if the alarm rings, and measures the last; `None` if the arithmetic broke down.
    pub(super) fn advance(&mut self, qp: &Qp, system: &mut System, count: usize) -> Option<usize> {
        if self.steps >= self.review {
            self.adapt(qp, system);
        }
        system.weigh(&self.weights)?;
        let (mut taken, mut is_last) = (0, false);
        while !is_last {
            let length = self.find_step(qp, system);
            if !length.is_finite() {
                return None;
            }
            taken += 1;
            is_last = taken >= count || system.alarm().has_rung();
            if is_last {
                self.measure(qp);
            }
            self.take_step(length);
        }
        self.residuals.is_finite().then_some(taken)
    }

    /// Leaves `x` in `solved`, and the step `Bx − z` in the gauge's misses. Returns the step's squared length.
    fn find_step(&mut self, qp: &Qp, system: &mut System) -> f64 {
        let n = qp.columns();
        self.project(qp);
        let (state, nearest, weights) = (&self.state, &self.nearest, &self.weights);
        self.solved.iter_mut().zip(nearest.iter().zip(state)).for_each(|(side, (z, w))| *side = 2.0 * z - w);
        self.solved
            .iter_mut()
            .zip(weights.iter().zip(&qp.linear))
            .for_each(|(side, (weight, q))| *side = weight * *side - q);
        system.solve(qp, &mut self.solved);
        let (columns, rows) = self.gauge.misses.split_at_mut(n);
        columns.iter_mut().zip(self.solved.iter().zip(nearest)).for_each(|(step, (x, z))| *step = x - z);
        let of_rows = self.solved[n..].iter().zip(&weights[n..]).zip(nearest[n..].iter().zip(&state[n..]));
        rows.iter_mut().zip(of_rows).for_each(|(step, ((nu, weight), (z, w)))| *step = nu / weight + (z - w));
        self.gauge.misses.iter().zip(weights).map(|(step, weight)| weight * step * step).sum()
    }

    fn take_step(&mut self, length: f64) {
        if self.age == 0 {
            self.anchor.copy_from_slice(&self.state);
            self.lengths = [length; 2];
        }
        let [first, last] = self.lengths;
        (self.age, self.steps, self.lengths[1]) = (self.age + 1, self.steps + 1, length);
        let restarts = length <= SUFFICIENT * first
            || (length <= NECESSARY * first && length > last)
            || self.age as f64 >= OLDEST * self.steps as f64 + 2.0;
        let (stride, pull) = if restarts { (1.0, 0.0) } else { (2.0, 1.0 / (self.age + 1) as f64) };
        for (w, (step, anchor)) in self.state.iter_mut().zip(self.gauge.misses.iter().zip(&self.anchor)) {
            *w += stride * step;
            *w += pull * (anchor - *w);
        }
        if restarts {
            self.age = 0;
        }
    }

    fn read_multipliers(&mut self) {
        for (k, y) in self.point.y.iter_mut().enumerate() {
            *y = self.weights[k] * (self.state[k] - self.nearest[k]);
        }
    }

    fn measure(&mut self, qp: &Qp) {
        let n = qp.columns();
        self.drift.copy_from(&self.point);
        self.point.x.copy_from_slice(&self.solved[..n]);
        self.read_multipliers();
        self.drift.x.iter_mut().zip(&self.point.x).for_each(|(old, new)| *old = new - *old);
        self.drift.y.iter_mut().zip(&self.point.y).for_each(|(old, new)| *old = new - *old);
        self.gauge.set_curvature(qp, &self.point.x);
        self.residuals = self.gauge.read(qp, &self.point);
    }

    /// Balances the two residuals, as OSQP does, ever less often.
    fn adapt(&mut self, qp: &Qp, system: &System) {
        self.review = self.steps + (REVIEW_GROWTH * self.steps as f64).max(system.weighing_work()) as usize;
        let ratio = (self.residuals.primal_residual / self.residuals.dual_residual).sqrt();
        if ratio > IMBALANCE || ratio < IMBALANCE.recip() {
            self.penalty = (self.penalty * ratio.clamp(MOST_CHANGE.recip(), MOST_CHANGE))
                .clamp(PENALTIES[0], PENALTIES[1]);
            self.project(qp);
            self.read_multipliers();
            self.weigh(qp);
        }
    }
}
