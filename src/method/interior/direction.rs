//! The search direction: Mehrotra's predictor and corrector (1992), then Gondzio's (1996).

use super::state::Iterate;
use super::{Aim, InteriorPoint};
use crate::cone::Space;
use crate::kkt::Accuracy;
use crate::linalg::vector::{dot, larger, step_to_boundary};

/// A linear solve may leave this share of the residual that the step is meant to remove, or of the
/// tolerance once the residual is below that.
const INEXACTNESS: f64 = 1e-2;

/// The predictor only estimates, so it may be this much less accurate.
const PREDICTOR_SLACK: f64 = 1e3;

/// A direction whose error is more than this multiple of the wanted accuracy is not worth taking.
pub(super) const USABLE_ERROR: f64 = 1e2;

/// Complementarity is asked to fall by at most this factor, so that it does not outrun the residuals.
const LEAST_CENTRING: f64 = 1e-6;

/// A predictor shorter than this has its second-order term trusted only in proportion.
const SHORT_PREDICTOR: f64 = 0.2;

/// Each of Gondzio's correctors costs a solve, and saves less than the last. Each is tried if a factorisation costs so many
/// solves more than the sparsest does.
const CORRECTOR_THRESHOLDS: [f64; 6] = [0.0, 0.15, 2.0, 6.0, 14.0, 30.0];

/// A factorisation is sound if a solve with it leaves at most this share of the error allowed. The predictor's
/// and the correctors' solves then go unchecked.
const SOUND: f64 = 0.1;

/// A step this long needs no corrector.
const LONG_STEP: f64 = 0.9;

/// A product `sₖzₖ` within this factor of the target is left alone by a corrector.
const NEIGHBOURHOOD: f64 = 10.0;

impl InteriorPoint<'_> {
    /// Fills the direction, and returns the error of its linear solve as a multiple of what is wanted.
    pub(super) fn find_direction(&mut self, aim: Aim) -> f64 {
        let wanted = |(residual, size): (f64, f64)| INEXACTNESS * residual.max(self.tolerance * size);
        let accuracy = Accuracy { columns: wanted(self.residuals.dual), rows: wanted(self.residuals.primal) };
        let point = &self.point;
        let state = (&self.sides, point, &self.residuals);
        if self.change.is_empty() {
            return self.newton.solve(state, &[], accuracy, &mut self.direction);
        }

        // The predictor aims straight at optimality.
        self.change.iter_mut().zip(point.s.iter().zip(&point.z)).for_each(|(c, (s, z))| *c = -s * z);
        let scalars = self.sides.scalars;
        for (block, (_, span)) in self.newton.kkt.blocks.list.iter().zip(&self.sides.cones) {
            block.predict(&mut self.change[span.clone()], &point.s[span.clone()], &point.z[span.clone()]);
        }
        let rough = match self.newton.kkt.unrefined_error <= 10.0 * SOUND && !self.sides.has_matrix() {
            true => Accuracy::UNCHECKED,
            false => Accuracy {
                columns: PREDICTOR_SLACK * accuracy.columns,
                rows: PREDICTOR_SLACK * accuracy.rows,
            },
        };
        if aim == Aim::Centre {
            self.direction.s.fill(0.0);
            self.direction.z.fill(0.0);
        } else if self.newton.solve(state, &self.change, rough, &mut self.direction).is_infinite() {
            return f64::INFINITY;
        }
        let (predictor, lengths) = (&self.direction, self.lengths(&self.direction, 1.0));
        let target = self.target(lengths);
        // A predictor that is far too long, as it is where a function is flat, has a second-order term that leads astray.
        let trust = match self.sides.smooth.is_empty() {
            true => (lengths.0.min(lengths.1) / SHORT_PREDICTOR).min(1.0),
            false => lengths.0,
        };
        let second_order = predictor.s[..scalars].iter().zip(&predictor.z);
        self.change.iter_mut().zip(second_order).for_each(|(c, (ds, dz))| *c += target - trust * ds * dz);
        for (block, (_, span)) in self.newton.kkt.blocks.list.iter_mut().zip(&self.sides.cones) {
            let predicted = (aim == Aim::Optimum).then(|| predictor.sides(span));
            block.aim(&mut self.change[span.clone()], point.sides(span), target, predicted);
        }
        let error = self.newton.solve(state, &self.change, accuracy, &mut self.direction);
        if error > USABLE_ERROR || !self.sides.cones.is_empty() {
            error
        } else {
            self.correct_centrality(target, accuracy, error)
        }
    }

    /// The complementarity to aim at. The longer the predictor's steps, the less centring is needed.
    fn target(&self, (primal, dual): (f64, f64)) -> f64 {
        let (point, predictor, optimality) = (&self.point, &self.direction, &self.optimality);
        let (mu, degree) = (optimality.complementarity, self.sides.degree as f64);

        let first_order = primal * dot(&predictor.s, &point.z) + dual * dot(&point.s, &predictor.z);
        let reached = mu + (first_order + primal * dual * dot(&predictor.s, &predictor.z)) / degree;

        let share = reached / mu;
        let share = match self.sides.is_polyhedral() {
            true => share.powi(4),
            // With matrices a short predictor is a sign of lost centrality (Toh, Todd and Tütüncü, 1999).
            false if self.sides.has_matrix() => share.powf((3.0 * primal.min(dual).powi(2)).max(1.0)),
            false => share.powi(3),
        };
        let target = mu * share.clamp(LEAST_CENTRING, 1.0);
        let target = target.max(mu.min(self.least_gap() / degree));
        // Where the optimum is not attained, residuals too small to remove still lower the gap. Complementarity
        // that fell below their share would only widen it again, and ruin the factorisation.
        let is_feasible = optimality.primal_residual.max(optimality.dual_residual) <= self.tolerance;
        if is_feasible && !self.sides.cones.is_empty() {
            target.max(mu - optimality.signed_gap.max(0.0) / degree)
        } else {
            target
        }
    }

    /// Tries for a longer step, by pulling the products that would then stray back towards the target.
    fn correct_centrality(&mut self, target: f64, accuracy: Accuracy, mut error: f64) -> f64 {
        let (low, high) = (target / NEIGHBOURHOOD, target * NEIGHBOURHOOD);
        let (mut primal, mut dual) = self.lengths(&self.direction, 1.0);
        let accuracy = if self.newton.kkt.unrefined_error <= SOUND { Accuracy::UNCHECKED } else { accuracy };
        let extra_solves = self.newton.kkt.solves_per_factorisation() - 2.0;
        for _ in 0..CORRECTOR_THRESHOLDS.partition_point(|&threshold| threshold <= extra_solves) {
            if primal.min(dual) > LONG_STEP {
                break;
            }
            let longer = |length: f64| (1.5 * length + 0.1).min(1.0);
            let (point, direction, aim) = (&self.point, &self.direction, (longer(primal), longer(dual)));
            let sides = point.s.iter().zip(&direction.s).zip(point.z.iter().zip(&direction.z));
            for (c, ((s, ds), (z, dz))) in self.change.iter_mut().zip(sides) {
                let product = (s + aim.0 * ds) * (z + aim.1 * dz);
                *c += larger(larger(low - product, 0.0) - larger(product - high, 0.0), -high);
            }
            let state = (&self.sides, point, &self.residuals);
            let trial_error = self.newton.solve(state, &self.change, accuracy, &mut self.trial);
            let reached = self.lengths(&self.trial, 1.0);
            if reached.0 + reached.1 < 1.01 * (primal + dual) || trial_error > 10.0 * error.max(1.0) {
                break;
            }
            std::mem::swap(&mut self.direction, &mut self.trial);
            ((primal, dual), error) = (reached, trial_error);
        }
        error
    }

    /// The primal and dual steps, at most 1, that go this fraction of the way to the boundary.
    pub(super) fn lengths(&self, direction: &Iterate, fraction: f64) -> (f64, f64) {
        let (primal, dual) = self.steps_to_boundary(direction, fraction.recip());
        ((fraction * primal).min(1.0), (fraction * dual).min(1.0))
    }

    /// The primal and dual steps, up to `most`, that reach the boundary.
    pub(super) fn steps_to_boundary(&self, direction: &Iterate, most: f64) -> (f64, f64) {
        let longest = |space: Space, point: &[f64], direction: &[f64], most: f64| {
            let scalars = self.sides.scalars;
            let step = step_to_boundary(&point[..scalars], &direction[..scalars]).min(most);
            let cones = self.newton.kkt.blocks.list.iter().zip(&self.sides.cones);
            cones.fold(step, |step, (block, (_, span))| {
                block.step_to_boundary(space, &point[span.clone()], &direction[span.clone()], step)
            })
        };
        let is_curved = !self.sides.cones.is_empty() && self.qp.hessian.stored() > 0;
        let is_tied = self.strategy.equal_steps
            || is_curved
            || !self.sides.smooth.is_empty()
            || !self.sides.is_symmetric();
        let primal = longest(Space::Primal, &self.point.s, &direction.s, most);
        let dual = longest(Space::Dual, &self.point.z, &direction.z, if is_tied { primal } else { most });
        (if is_tied { dual } else { primal }, dual)
    }
}
