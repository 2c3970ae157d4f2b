//! How accurate the linear solves must be, and how the regularisation follows what they achieve.

use std::ops::Range;

use super::state::{Iterate, Residuals};
use super::{Aim, InteriorPoint};
use crate::kkt::{Accuracy, Misses};
use crate::linalg::vector::{abs_dot, add_scaled, dot, norm_inf};

/// A linear solve may leave this share of the residual that the step is meant to remove, or of one that would be small enough.
const INEXACTNESS: f64 = 1e-2;

/// A relative residual is small enough at the tolerance or at this share of the relative gap, if it cannot move the objective by
/// as much as the gap. It always is at the second share of its terms.
const LEAD: f64 = 1e-3;
const ROUNDING: f64 = 1e-13;

/// A direction whose error is more than this multiple of the wanted accuracy is not worth taking.
pub(super) const USABLE_ERROR: f64 = 1e2;

/// The same once the residuals in vector cones are small enough. They may then grow a little, whereas more regularisation would
/// hold the gap open.
const USABLE_WHEN_FEASIBLE: f64 = 1e4;

/// One whose error is more than this multiple spoils the residuals step by step, so a Schur complement then gets more digits.
const STRAINED_ERROR: f64 = 3.0;

/// A gap so many times the complementarity is held open by the residuals. If the solves miss too, regularisation will not close it,
/// and with cones there is no crossover to turn to.
const HELD_OPEN: f64 = 2.0;

/// How often one step may raise the regularisation, and after how many it raises both sides alike.
const MAX_RETRIES: usize = 12;
const TILTED_RETRIES: usize = 3;

/// What regularisation leaves in a residual counts as a drag of this share of the gap, if it is as large as that residual.
const DRAG_OF_RESIDUAL: f64 = 1e-2;

/// The residuals that may be spared, in tolerances. One that has fallen lower can evidently be removed.
const SPARED: Range<f64> = 0.02..0.5;

/// Cones are widened once the gap is within so many tolerances. The widening is worth this multiple of the gap, but at most
/// so many tolerances.
const NEAR: f64 = 100.0;
const WIDENING: (f64, f64) = (10.0, 30.0);

impl InteriorPoint<'_> {
    /// Solves show strain when the matrices come too near to singular. If the gap is all but closed by then, the cones are widened
    /// by far less than the tolerance. That lowers the objective, so the gap closes while the matrices are still well inside.
    pub(super) fn widen_cones(&mut self) {
        let (now, near) = (&self.optimality, NEAR * self.tolerance * self.objective_size());
        let is_near = now.residual() <= self.tolerance && (0.0..near).contains(&now.signed_gap);
        if !(self.is_strained() && is_near && !self.is_widened) {
            return;
        }
        let centres =
            self.sides.cones.iter().flat_map(|(cone, _)| (0..cone.dimension()).map(|k| cone.centre(k)));
        let (centre, first) = (Vec::from_iter(centres), self.sides.scalars);
        let worth = (WIDENING.0 * now.signed_gap).min(WIDENING.1 * self.tolerance * self.objective_size());
        let shift = (worth / dot(&centre, &self.point.z[first..])).min(SPARED.start * self.tolerance);
        add_scaled(&mut self.point.s[first..], shift, &centre);
        self.optimality = self.residuals.update(self.qp, &self.sides, &self.point, &[]);
        self.is_widened = true;
    }

    fn is_strained(&self) -> bool {
        self.sides.has_matrix
            && self.sides.smooth.is_empty()
            && self.newton.kkt.has_strained
            && self.embedding.is_none()
    }

    /// Without an interior, the smaller a residual, the nearer to the boundary the iterates must lie, until a matrix loses its
    /// least eigenvalue to rounding. So once the solves show strain, a step leaves alone a residual that is small enough.
    pub(super) fn spare_residuals(&mut self) {
        let (now, n) = (&self.optimality, self.qp.columns());
        if self.is_widened {
            self.residuals.sides[self.sides.scalars..].fill(0.0);
        }
        if !(self.is_strained()
            && SPARED.contains(&(now.residual() / self.tolerance))
            && now.signed_gap > 0.0)
        {
            return;
        }
        // Each dimension that the interior lacks lets a residual take about `μ` off the gap.
        let lacks_interior = |worth: f64| -worth >= 0.5 * now.complementarity;
        let (Iterate { xy, z, .. }, Residuals { equations, sides, .. }) = (&self.point, &mut self.residuals);
        if lacks_interior(dot(&xy[..n], &equations[..n])) {
            equations[..n].fill(0.0);
        }
        if lacks_interior(dot(z, sides) - dot(&xy[n..], &equations[n..])) {
            equations[n..].fill(0.0);
            sides.fill(0.0);
        }
    }

    fn objective_size(&self) -> f64 {
        self.unit + self.optimality.objective.abs()
    }

    /// The gap that is left, but no less than this share of the gap that will do.
    fn gap(&self, share: f64) -> f64 {
        (self.optimality.complementarity * self.sides.degree as f64)
            .max(share * self.tolerance * self.objective_size())
    }

    pub(super) fn wanted_accuracy(&self) -> Accuracy {
        let gap = self.gap(1.0);
        let share = self.tolerance.max(LEAD * (gap / self.objective_size()).min(1.0));
        let wanted = |(residual, terms): (f64, f64), weights: &[f64]| {
            let harmless = (gap / dot(weights, weights).sqrt()).max(ROUNDING * terms);
            // Beside a Schur complement an error costs centrality, and little more than the tolerance is to be had.
            let enough =
                if self.sides.has_matrix { self.tolerance * terms } else { harmless.min(share * terms) };
            INEXACTNESS * residual.max(enough)
        };
        Accuracy {
            columns: wanted(self.residuals.dual, &self.point.xy[..self.qp.columns()]),
            rows: wanted(self.residuals.primal, &self.residuals.multipliers),
        }
    }

    pub(super) fn find_usable_direction(&mut self, aim: Aim) -> bool {
        let (mut retries, has_matrix) = (0..=MAX_RETRIES, self.sides.has_matrix);
        let is_lenient =
            !(has_matrix || self.sides.cones.is_empty()) && self.optimality.residual() <= self.tolerance;
        let usable = if is_lenient { USABLE_WHEN_FEASIBLE } else { USABLE_ERROR };
        loop {
            let factored = self.newton.factor_at(&self.sides, &self.point, self.regularisation);
            self.misses = factored.map_or(Misses::BREAKDOWN, |()| self.find_direction(aim));
            let error = self.misses.largest();
            if error.is_finite() && error > STRAINED_ERROR && self.newton.kkt.raise_precision() {
                self.regularisation.inflation = 0.0;
            } else if error <= usable || (error.is_finite() && self.regularisation.is_stable()) {
                return true;
            } else if self.newton.kkt.alarm.has_rung() {
                return false;
            } else if !(has_matrix && self.regularisation.inflate()) || error.is_finite() {
                // Inflation alone mends a breakdown, but not the rounding that a huge direction leaves in its residual.
                match retries.next() {
                    Some(..TILTED_RETRIES) if error.is_finite() && !has_matrix => {
                        self.regularisation.mend(self.misses)
                    }
                    Some(retry) => self.regularisation.raise(has_matrix || retry >= TILTED_RETRIES),
                    None => return false,
                }
            }
        }
    }

    pub(super) fn adapt_regularisation(&mut self) {
        let (n, point, direction, gap) = (self.qp.columns(), &self.point, &self.direction, self.gap(0.1));
        let is_held_open = !self.sides.cones.is_empty() && self.optimality.gap > HELD_OPEN * gap;
        self.newton.kkt.always_repairs |= is_held_open && self.misses.largest() > 1.0;
        let motion = |pairs: &mut dyn Iterator<Item = (&[f64], &[f64])>, (residual, terms): (f64, f64)| {
            let (weighed, longest) = pairs.fold((0.0, 0.0), |(sum, most), (at, step)| {
                (sum + abs_dot(at, step), norm_inf(step).max(most))
            });
            (weighed / gap).max(DRAG_OF_RESIDUAL * longest / residual.max(self.tolerance * terms))
        };
        let equalities =
            self.sides.equalities.iter().map(|rows| (&point.xy[rows.clone()], &direction.xy[rows.clone()]));
        let primal = motion(&mut std::iter::once((&point.xy[..n], &direction.xy[..n])), self.residuals.dual);
        let dual = motion(&mut equalities.chain([(&point.z[..], &direction.z[..])]), self.residuals.primal);
        // The error of a Schur complement is its own rounding, which no regularisation mends.
        self.regularisation.adapt(
            primal,
            dual,
            if self.sides.has_matrix { Misses::default() } else { self.misses },
        );
    }
}
