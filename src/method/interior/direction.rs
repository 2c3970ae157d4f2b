//! The search direction: Mehrotra's predictor and corrector (1992), then Gondzio's (1996).

use super::state::Iterate;
use super::{Aim, InteriorPoint};
use crate::cone::Space;
use crate::linalg::vector::{dot, room_along};
use crate::method::kkt::Accuracy;

/// A linear solve may leave this share of the residual that the step is meant to remove, or of the
/// tolerance once the residual is below that.
const INEXACTNESS: f64 = 1e-2;

/// The predictor only estimates, so it may be this much less accurate.
const PREDICTOR_SLACK: f64 = 1e3;

/// A direction whose error is more than this multiple of the wanted accuracy is not worth taking.
pub(super) const USABLE_ERROR: f64 = 1e2;

/// Complementarity is asked to fall by at most this factor, so that it does not outrun the residuals.
const LEAST_CENTRING: f64 = 1e-6;

/// Each of Gondzio's correctors costs a solve. Two save a sixth of the iterations, and more save few.
const CORRECTORS: usize = 2;

/// A step this long needs no corrector.
const LONG_STEP: f64 = 0.9;

/// A product `sₖzₖ` within this factor of the target is left alone by a corrector.
const NEIGHBOURHOOD: f64 = 10.0;

/// A step takes only this share of the room in a cone that is not symmetric. From nearer its boundary
/// the next step is short.
const ASYMMETRIC_SHARE: f64 = 0.9;

impl InteriorPoint<'_> {
    /// Fills the direction, and returns the error of its linear solve as a multiple of what is wanted.
    pub(super) fn find_direction(&mut self, aim: Aim) -> f64 {
        let wanted = |(residual, size): (f64, f64)| INEXACTNESS * residual.max(self.tolerance * size);
        let accuracy = Accuracy { columns: wanted(self.residuals.dual), rows: wanted(self.residuals.primal) };
        let (point, mu) = (&self.point, self.progress.complementarity);
        let state = (&self.sides, point, &self.residuals);
        if self.change.is_empty() {
            return self.newton.solve(state, &[], accuracy, &mut self.direction);
        }

        // Aim straight at optimality; the further that gets, the less centring is needed.
        self.change.iter_mut().zip(point.s.iter().zip(&point.z)).for_each(|(c, (s, z))| *c = -s * z);
        let scalars = self.sides.scalars;
        self.change[scalars..].iter_mut().zip(&point.s[scalars..]).for_each(|(c, s)| *c = -s);
        let rough =
            Accuracy { columns: PREDICTOR_SLACK * accuracy.columns, rows: PREDICTOR_SLACK * accuracy.rows };
        if aim == Aim::Centre {
            self.direction.s.fill(0.0);
            self.direction.z.fill(0.0);
        } else if self.newton.solve(state, &self.change, rough, &mut self.direction).is_infinite() {
            return f64::INFINITY;
        }
        let (predictor, (primal, dual)) = (&self.direction, self.lengths(&self.direction, 1.0));
        let first_order = primal * dot(&predictor.s, &point.z) + dual * dot(&point.s, &predictor.z);
        let reached =
            mu + (first_order + primal * dual * dot(&predictor.s, &predictor.z)) / self.sides.degree as f64;
        let target = mu * (reached / mu).powi(3).clamp(LEAST_CENTRING, 1.0);

        let second_order = predictor.s[..scalars].iter().zip(&predictor.z);
        self.change.iter_mut().zip(second_order).for_each(|(c, (ds, dz))| *c += target - ds * dz);
        for (block, (_, span)) in self.newton.kkt.blocks.list.iter_mut().zip(&self.sides.cones) {
            let predicted = (&predictor.s[span.clone()], &predictor.z[span.clone()]);
            block.scaling.aim(&mut self.change[span.clone()], &point.s[span.clone()], target, predicted);
        }
        let error = self.newton.solve(state, &self.change, accuracy, &mut self.direction);
        if error > USABLE_ERROR || !self.sides.cones.is_empty() {
            error
        } else {
            self.correct_centrality(target, accuracy, error)
        }
    }

    /// Tries for a longer step, by pulling the products that would then stray back towards the target.
    fn correct_centrality(&mut self, target: f64, accuracy: Accuracy, mut error: f64) -> f64 {
        let (low, high) = (target / NEIGHBOURHOOD, target * NEIGHBOURHOOD);
        let (mut primal, mut dual) = self.lengths(&self.direction, 1.0);
        for _ in 0..CORRECTORS {
            if primal.min(dual) > LONG_STEP {
                break;
            }
            let longer = |length: f64| (1.5 * length + 0.1).min(1.0);
            let (point, direction, aim) = (&self.point, &self.direction, (longer(primal), longer(dual)));
            let sides = point.s.iter().zip(&direction.s).zip(point.z.iter().zip(&direction.z));
            for (c, ((s, ds), (z, dz))) in self.change.iter_mut().zip(sides) {
                let product = (s + aim.0 * ds) * (z + aim.1 * dz);
                *c += (product.max(low).min(high) - product).max(-high);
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
        let length = |space: Space, point: &[f64], direction: &[f64]| {
            let scalars = self.sides.scalars;
            let room = room_along(&point[..scalars], &direction[..scalars]).min(fraction.recip());
            let cones = self.sides.cones.iter();
            let room = cones.fold(room, |room, (cone, span)| {
                let share = if cone.is_symmetric() || fraction == 1.0 { 1.0 } else { ASYMMETRIC_SHARE };
                share * cone.room(space, &point[span.clone()], &direction[span.clone()], room / share)
            });
            (fraction * room).min(1.0)
        };
        let (primal, dual) = (
            length(Space::Primal, &self.point.s, &direction.s),
            length(Space::Dual, &self.point.z, &direction.z),
        );
        let is_tied = self.strategy.equal_steps || !self.sides.cones.is_empty();
        if is_tied { (primal.min(dual), primal.min(dual)) } else { (primal, dual) }
    }
}
