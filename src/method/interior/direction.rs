//! The search direction: Mehrotra's predictor and corrector (1992), then Gondzio's (1996).

use super::accuracy::USABLE_ERROR;
use super::embedding::Embedding;
use super::state::Iterate;
use super::{Aim, InteriorPoint};
use crate::cone::Space;
use crate::kkt::{Accuracy, Misses};
use crate::linalg::vector::{add_scaled, all_finite, dot, larger, step_to_boundary};

/// The predictor only estimates, so it may be this much less accurate.
const PREDICTOR_SLACK: f64 = 1e3;

/// Complementarity is asked to fall by at most this factor, so that it does not outrun the residuals.
const LEAST_CENTRING: f64 = 1e-6;

/// A predictor shorter than this has its second-order term trusted only in proportion.
const SHORT_PREDICTOR: f64 = 0.2;

/// In cones that are not symmetric the second-order term can lead to the boundary. It is dropped if it leaves less than this share
/// of the predictor's step, and the step then centres by at least the second share.
const MISLED: f64 = 0.3;
const RECENTRING: f64 = 0.1;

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
    /// Fills the direction.
    pub(super) fn find_direction(&mut self, aim: Aim) -> Misses {
        let accuracy = self.wanted_accuracy();
        if self.change.is_empty() {
            return self.solve_towards(0.0, 0.0, accuracy);
        } else if self.predict(aim, accuracy).largest().is_infinite() {
            return Misses::BREAKDOWN;
        }
        let lengths = self.lengths(&self.direction, 1.0);
        let (target, predicted) = (self.target(lengths), lengths.0.min(lengths.1));
        // A predictor that is far too long, as it is where a function is flat, has a second-order term that leads astray.
        let trust = match aim {
            Aim::Centre => 0.0,
            Aim::Optimum if self.sides.smooth.is_empty() => (predicted / SHORT_PREDICTOR).min(1.0),
            Aim::Optimum => lengths.0,
        };
        let misses = self.correct(target, trust, accuracy);
        if misses.largest() > USABLE_ERROR || self.embedding.is_some() {
            misses
        } else if self.sides.cones.is_empty() {
            self.correct_centrality(target, accuracy, misses)
        } else if trust > 0.0
            && !self.sides.is_symmetric
            && self.lengths(&self.direction, 1.0).0 < MISLED * predicted
        {
            self.correct(target.max(RECENTRING * self.optimality.complementarity), 0.0, accuracy)
        } else {
            misses
        }
    }

    /// The predictor aims straight at optimality. A centring step has none.
    fn predict(&mut self, aim: Aim, accuracy: Accuracy) -> Misses {
        let point = &self.point;
        let scalars = self.change[..self.sides.scalars].iter_mut();
        scalars.zip(point.s.iter().zip(&point.z)).for_each(|(c, (s, z))| *c = -s * z);
        for (run, block) in self.sides.with_blocks(&self.newton.kkt.blocks.list) {
            block.predict(&mut self.change[run.sides.clone()], point.sides(&run.sides));
        }
        if let Some(Embedding { change, shrinking, .. }) = &mut self.embedding {
            *change = self.change.iter().map(|c| 2.0 * c).collect();
            self.newton.solve((&self.sides, point, &self.residuals), change, accuracy, shrinking);
        }
        if aim == Aim::Centre {
            self.direction.s.fill(0.0);
            self.direction.z.fill(0.0);
            return Misses::default();
        }
        let rough = match self.newton.kkt.unrefined_error <= 10.0 * SOUND && !self.sides.has_matrix {
            true => Accuracy::UNCHECKED,
            false => Accuracy {
                columns: PREDICTOR_SLACK * accuracy.columns,
                rows: PREDICTOR_SLACK * accuracy.rows,
            },
        };
        self.solve_towards(0.0, 0.0, rough)
    }

    /// The corrector aims at `target`, with so much `trust` in the second-order term of the present direction. A cone takes all
    /// of that or none.
    fn correct(&mut self, target: f64, trust: f64, accuracy: Accuracy) -> Misses {
        let (point, predictor, scalars) = (&self.point, &self.direction, self.sides.scalars);
        let sides = point.s.iter().zip(&point.z).zip(predictor.s.iter().zip(&predictor.z));
        for (c, ((s, z), (ds, dz))) in self.change[..scalars].iter_mut().zip(sides) {
            *c = target - s * z - trust * ds * dz;
        }
        for (block, (_, span)) in self.newton.kkt.blocks.list.iter_mut().zip(&self.sides.cones) {
            let predicted = (trust > 0.0).then(|| predictor.sides(span));
            block.aim(&mut self.change[span.clone()], point.sides(span), target, predicted);
        }
        self.solve_towards(target, trust, accuracy)
    }

    /// Solves for the change that has been filled in, which aims at `target`.
    fn solve_towards(&mut self, target: f64, trust: f64, accuracy: Accuracy) -> Misses {
        let (state, sigma) = (
            (&self.sides, &self.point, &self.residuals),
            (target / self.optimality.complementarity).min(1.0),
        );
        self.embedding.iter().for_each(|embedding| add_scaled(&mut self.change, sigma, &embedding.change));
        let misses = self.newton.solve(state, &self.change, accuracy, &mut self.direction);
        let Some(embedding) = &mut self.embedding else { return misses };
        embedding.complete((&self.point, &self.residuals), &mut self.direction, (sigma, target, trust));
        if all_finite(&self.direction.z) { misses } else { Misses::BREAKDOWN }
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
            false if self.sides.has_matrix => share.powf((3.0 * primal.min(dual).powi(2)).max(1.0)),
            false => share.powi(3),
        };
        let target = mu * share.clamp(LEAST_CENTRING, 1.0);
        let target = target.max(mu.min(self.least_gap() / degree));
        // Where the optimum is not attained, residuals too small to remove still lower the gap. Complementarity
        // that fell below their share would only widen it again, and ruin the factorisation.
        let is_feasible = optimality.residual() <= self.tolerance;
        if is_feasible && !self.sides.cones.is_empty() && self.embedding.is_none() {
            target.max(mu - optimality.signed_gap.max(0.0) / degree)
        } else {
            target
        }
    }

    /// Tries for a longer step, by pulling the products that would then stray back towards the target.
    fn correct_centrality(&mut self, target: f64, accuracy: Accuracy, mut error: Misses) -> Misses {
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
            if reached.0 + reached.1 < 1.01 * (primal + dual)
                || trial_error.largest() > 10.0 * error.largest().max(1.0)
            {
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
            || !self.sides.is_symmetric;
        let most = self.embedding.as_ref().map_or(most, |embedding| embedding.step_to_boundary().min(most));
        let primal = longest(Space::Primal, &self.point.s, &direction.s, most);
        let dual = longest(Space::Dual, &self.point.z, &direction.z, if is_tied { primal } else { most });
        (if is_tied { dual } else { primal }, dual)
    }
}
