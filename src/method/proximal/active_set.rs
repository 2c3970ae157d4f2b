//! The exact solve on an active set, with which the method of multipliers ends.
//!
//! The limits that bind become equalities, and the others are left out. What remains is a linear system, which is refined
//! to rounding on the factor of a firm Newton step. If the set is right, its solution has no gap, and exact zeros. A dash
//! that has just found the set leaves that factor, and the next run's dash begins with it.

use super::penalties::{FIRM_PENALTY, FIRM_PROXIMITY};
use super::residuals::{Gauge, Residuals};
use super::search::Excess;
use crate::kkt::WeightedKkt;
use crate::linalg::vector::norm_inf;
use crate::program::{Candidate, Qp};

/// A round that does not shrink the residuals by this factor is the last. Each gains up to seven digits.
const WORTHWHILE_GAIN: f64 = 10.0;

/// An entry this small beside the largest is only rounding. The residuals must fall well below it for all such to show.
const NOISE: f64 = 1e-14;
const CONVERGED: f64 = NOISE / 4.0;

/// Scaling makes entries about 1. One beyond this must not make noise of all the others.
const LARGEST_TYPICAL: f64 = 1e2;

/// A tiny entry that one round cuts to this share is on its way to zero, even if no other is larger.
const VANISHING: f64 = 1e-4;

pub(super) struct ActiveSet {
    pub(super) point: Candidate,
    pub(super) residuals: Residuals,
    gauge: Gauge,
    /// The change of `x`, and of the rows' multipliers.
    step: Vec<f64>,
}

impl ActiveSet {
    pub(super) fn new(qp: &Qp) -> Self {
        let (point, step) = (Candidate::zero(qp), vec![0.0; qp.lower.len()]);
        Self { point, residuals: Residuals::default(), gauge: Gauge::new(qp), step }
    }

    /// Solves on the set that binds by these excesses, from a point near by. A wrong set shows in the residuals.
    pub(super) fn solve(
        &mut self,
        qp: &Qp,
        system: &mut WeightedKkt,
        from: &Candidate,
        excesses: &[Excess],
    ) -> Option<()> {
        let n = qp.columns();
        system.factor(excesses.iter().enumerate().map(|(k, excess)| {
            let weight = if excess.binds() { FIRM_PENALTY } else { 0.0 };
            if k < n { weight + FIRM_PROXIMITY } else { weight }
        }))?;
        self.point.copy_from(from);
        let mut error = self.settle(qp, excesses);
        loop {
            let Gauge { gradient, misses, .. } = &self.gauge;
            self.step
                .iter_mut()
                .zip(gradient.iter().chain(&misses[n..]))
                .for_each(|(side, left)| *side = -left);
            system.solve(&mut self.step);
            // The products take about a solve's time.
            system.work += 1.0;
            // A variable stays on its bound, whose multiplier takes the step instead.
            let Candidate { x, y } = &mut self.point;
            advance(x, &self.step, |j| f64::from(!excesses[j].binds()));
            advance(y, &self.step, |k| {
                f64::from(excesses[k].binds()) * if k < n { FIRM_PENALTY } else { 1.0 }
            });
            let before = std::mem::replace(&mut error, self.settle(qp, excesses));
            if !self.residuals.is_finite() {
                return None;
            } else if error <= CONVERGED || WORTHWHILE_GAIN * error > before {
                return Some(());
            }
        }
    }

    /// Makes the bounds and the multipliers' signs exact, and returns the larger residual.
    fn settle(&mut self, qp: &Qp, excesses: &[Excess]) -> f64 {
        let target = |k: usize, value: f64| match excesses[k] {
            Excess { above: 0.0.., .. } => qp.upper[k],
            Excess { below: ..=0.0, .. } => qp.lower[k],
            _ => qp.clip(k, value),
        };
        let Candidate { x, y } = &mut self.point;
        x.iter_mut().enumerate().for_each(|(j, x)| *x = target(j, *x));
        for (k, y) in y.iter_mut().enumerate().filter(|(k, _)| qp.lower[*k] != qp.upper[*k]) {
            *y = if excesses[k].above >= 0.0 { y.max(0.0) } else { y.min(0.0) };
        }
        qp.write_activities(&mut self.gauge.misses, x);
        self.gauge.misses.iter_mut().enumerate().for_each(|(k, miss)| *miss -= target(k, *miss));
        self.gauge.set_curvature(qp, x);
        self.residuals = self.gauge.read(qp, &self.point);
        self.residuals.primal_residual.max(self.residuals.dual_residual)
    }
}

/// Adds a multiple of its step to each entry, and clears those that are left with only rounding.
fn advance(entries: &mut [f64], steps: &[f64], multiple: impl Fn(usize) -> f64) {
    let noise = NOISE * norm_inf(entries).min(LARGEST_TYPICAL);
    for (k, (entry, step)) in entries.iter_mut().zip(steps).enumerate() {
        let new = *entry + multiple(k) * step;
        *entry = if new.abs() <= noise.max(NOISE.min(VANISHING * entry.abs())) { 0.0 } else { new };
    }
}
