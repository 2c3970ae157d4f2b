//! Keeps a step within the reach of the tangents to the user's functions.
//!
//! A step of length `α` leaves a function `e(α) ≥ 0` above its tangent, which costs the Lagrangian `λ·e(α)`. Newton's
//! model foresaw `½α²·dᵀHd` of that, against a gain of `α·dᵀHd`. The step is halved until the cost is below the
//! gain, plus a share of the gap that the step closes. Without constraints this is Armijo's rule.

use super::InteriorPoint;
use crate::error::Result;
use crate::linalg::vector::dot;

/// The shares of the model's gain, and of the gap, that the functions' curving may use up.
const OF_GAIN: f64 = 0.6;
const OF_GAP: f64 = 0.1;

/// Complementarity may be this share of what the functions still have to gain, and of the dual residual.
const LEAD: f64 = 0.1;
const LEAD_ON_RESIDUAL: f64 = 1e-3;

/// Far from the optimum of a flat function, Newton's step can be too long by any factor.
const MAX_HALVINGS: usize = 200;

/// A value's rounding, as a share of its size.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

impl InteriorPoint<'_> {
    /// The longest of `length` and its halves that the functions allow, if any is.
    pub(super) fn trusted(&self, mut length: f64) -> Result<Option<f64>> {
        let (point, direction) = (&self.point, &self.direction);
        let tangents = || self.newton.kkt.blocks.tangents.iter().zip(&self.sides.smooth);
        let allowed = OF_GAIN * self.curvature() + OF_GAP * (dot(&point.s, &point.z) + self.excess());
        for _ in 0..MAX_HALVINGS {
            let mut cost = 0.0;
            for (tangent, &side) in tangents() {
                let moved: Vec<f64> =
                    tangent.term.columns.clone().map(|j| point.xy[j] + length * direction.xy[j]).collect();
                let foreseen = tangent.value + length * tangent.slope_along(&direction.xy);
                let above = tangent.term.value(&moved)? - foreseen - ROUNDING * tangent.value.abs();
                cost += above.max(0.0) * (point.z[side] + length * direction.z[side].max(0.0));
            }
            if cost.is_finite() && cost <= length * allowed {
                return Ok(Some(length));
            }
            length /= 2.0;
        }
        Ok(None)
    }

    /// The least complementarity worth aiming at along the predictor. If that outran the functions, their multipliers
    /// would vanish before they are needed, and their arguments would be pressed against the edge of the domain.
    pub(super) fn least_gap(&self) -> f64 {
        if self.sides.smooth.is_empty() {
            return 0.0;
        }
        let unsettled = self.optimality.dual_residual * (1.0 + self.optimality.objective.abs());
        LEAD * (self.excess() + self.curvature()) + LEAD_ON_RESIDUAL * unsettled
    }

    /// `dᵀHd` of the functions along the direction, each weighed by its multiplier.
    pub(super) fn curvature(&self) -> f64 {
        let tangents = self.newton.kkt.blocks.tangents.iter();
        tangents
            .map(|tangent| tangent.multiplier * tangent.curvature_along(&self.direction.xy).max(0.0))
            .sum()
    }

    /// The part of the gap that comes from the functions' rows missing their slacks.
    fn excess(&self) -> f64 {
        self.sides.smooth.iter().map(|&side| self.point.z[side] * self.residuals.sides[side].abs()).sum()
    }

    /// Takes the functions' tangents at the iterate.
    pub(super) fn linearise(&mut self) -> Result<()> {
        let mut tangents = self.newton.kkt.blocks.tangents.iter_mut().zip(&self.sides.smooth);
        tangents.try_for_each(|(tangent, &side)| tangent.move_to(&self.point.xy, self.point.z[side]))
    }
}
