//! The passes that polish: they project the iterate onto the face of the limits that seem active.
//!
//! That leaves exact zeros, and equations that hold to rounding, as a ray needs. Each step is a proximal one on the same pattern.

use super::batch::Batch;
use super::lanes::Lanes;
use super::layout::{Role, Unknown};
use super::newton::RIGID;
use super::pass::{Context, Pass};
use crate::kkt::FACE_REGULARISATION;

/// A number that is positive where the unknown's variable or row seems to be on a limit, and that limit.
#[inline(always)]
fn active<V: Lanes>(batch: &Batch<V>, unknown: &Unknown, (unit, price): (V, V)) -> (V, V) {
    let (mut lead, mut limit) = (V::ZERO, V::ZERO);
    for side in unknown.sides() {
        let own = batch.point.w[side] / price - batch.point.t[side] / unit;
        (lead, limit) = (lead.at_least(own), (own - lead).choose(batch.limits[side], limit));
    }
    match unknown.role {
        Role::Equality => (V::splat(1.0), V::ZERO),
        _ => (lead, limit),
    }
}

/// Keeps the iterate in the direction, puts it on the face, and writes the diagonal for steps within that.
pub(super) struct Enter;

impl Pass for Enter {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        batch.direction.u.copy_from_slice(&batch.point.u);
        for (k, unknown) in context.layout.unknowns.iter().enumerate() {
            let (unit, price) = context.units(batch, k);
            let ((is_active, limit), u, rigid) =
                (active(batch, unknown, (unit, price)), batch.point.u[k], V::splat(RIGID));
            let loose = batch.curvature(context.layout, k) + price / unit * FACE_REGULARISATION;
            (batch.point.u[k], batch.pivots[k]) = match unknown.role {
                Role::Column => (is_active.choose(limit, u), is_active.choose(rigid, loose)),
                Role::Fixed => (u, rigid),
                _ => (
                    is_active.choose(u, V::ZERO),
                    -is_active.choose(unit / price * FACE_REGULARISATION, rigid),
                ),
            };
        }
    }
}

/// Writes to the trial what is left of the face's equations, and finds the largest of that in units. The residuals become the reduced
/// costs of the variables that are on a bound.
pub(super) struct Distance;

impl Pass for Distance {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        context.multiply(&batch.coefficients.matrix, &mut batch.point.u, batch.mask);
        let mut most = V::ZERO;
        for (k, unknown) in context.layout.unknowns.iter().enumerate() {
            let ((unit, price), value) = (context.units(batch, k), context.work[k] + batch.constants[k]);
            let (is_active, limit) = active(batch, unknown, (unit, price));
            (batch.trial.u[k], batch.residuals[k]) = match unknown.role {
                Role::Column => (is_active.choose(V::ZERO, -value), is_active.choose(value, V::ZERO)),
                Role::Fixed => (V::ZERO, value),
                _ => (is_active.choose(limit - value, V::ZERO), V::ZERO),
            };
            most = most
                .at_least(batch.trial.u[k].magnitude() / if unknown.role.is_column() { price } else { unit });
        }
        context.tally.add(batch.mask, [], [most]);
    }
}

/// Adds the trial to the unknowns that are free to move.
pub(super) struct Slide;

impl Pass for Slide {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        for (k, unknown) in context.layout.unknowns.iter().enumerate() {
            let (is_active, step) = (active(batch, unknown, context.units(batch, k)).0, batch.trial.u[k]);
            batch.point.u[k] += match unknown.role {
                Role::Column => is_active.choose(V::ZERO, step),
                Role::Fixed => V::ZERO,
                _ => is_active.choose(step, V::ZERO),
            };
        }
    }
}

/// Returns to the iterate.
pub(super) struct Leave;

impl Pass for Leave {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, _: &mut Context<'_, V>) {
        batch.point.u.copy_from_slice(&batch.direction.u);
    }
}
