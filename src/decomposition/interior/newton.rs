//! The passes that find a Newton direction.
//!
//! A side with the residual `r` and the target `γ` has `dt = ±dv + r` and `w·dt + t·dw = γ`. Eliminating `dt` and `dw` leaves the
//! net multiplier of its variable or row changing by `θ·dv + h`, where `θ = Σ w/t` and `h = Σ ∓(γ − wr)/t`.

use super::batch::{Batch, Vectors};
use super::lanes::Lanes;
use super::layout::{Layout, Role, Unknown};
use super::pass::{Context, MAXIMA, Operand, Pass};

/// A diagonal entry that keeps its unknown from moving, whatever the units.
pub(super) const RIGID: f64 = 1e100;

/// The shares of a correction that are tried (Colombo and Gondzio, 2008).
pub(super) const BLENDS: [f64; MAXIMA / 2] = [1.0, 0.7, 0.45, 0.2];

/// A product of a slack and a multiplier is an outlier if it is not within this factor of the target.
const SPREAD: f64 = 10.0;

/// Writes the diagonal of the Newton matrix, with this proximal regularisation of the rows and of the columns. It is in units, or relative
/// to the unknown if that is larger: a fixed one would let a variable or a multiplier that is far out only creep.
pub(super) struct Diagonal(pub(super) [f64; 2]);

impl Pass for Diagonal {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        for (k, unknown) in context.layout.unknowns.iter().enumerate() {
            let ((unit, price), theta) = (context.units(batch, k), theta(&batch.point, unknown));
            let size = batch.point.u[k].magnitude();
            batch.pivots[k] = match unknown.role {
                Role::Column => {
                    batch.curvature(context.layout, k) + theta + price / (unit + size) * self.0[1]
                }
                Role::Fixed => V::splat(RIGID),
                Role::Equality => unit / (price + size) * -self.0[0],
                Role::Inequality => unit / (price + size) * -self.0[0] - theta.inverse(),
                Role::Idle => V::splat(-RIGID),
            };
        }
    }
}

#[inline(always)]
fn theta<V: Lanes>(point: &Vectors<V>, unknown: &Unknown) -> V {
    let mut sum = V::ZERO;
    for side in unknown.sides() {
        sum += point.w[side] / point.t[side];
    }
    sum
}

/// `h`, for the targets that the trial holds in place of `dw`.
#[inline(always)]
fn offset<V: Lanes>(batch: &Batch<V>, layout: &Layout, unknown: &Unknown) -> V {
    let mut sum = V::ZERO;
    for side in unknown.sides() {
        let rest = batch.trial.w[side] - batch.point.w[side] * batch.side_residuals[side];
        sum -= rest / batch.point.t[side] * layout.signs[side];
    }
    sum
}

/// What a direction aims at. As a pass, it writes the right-hand side to the trial.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aim {
    Optimum,
    /// The central path at `mu`, allowing for the curvature that the last direction shows (Mehrotra, 1992).
    Centre {
        mu: f64,
    },
    /// What the last direction did, but without the outliers that steps of these lengths would leave (Gondzio, 1996).
    NoOutliers {
        mu: f64,
        lengths: [f64; 2],
    },
}

impl Pass for Aim {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        for (k, unknown) in context.layout.unknowns.iter().enumerate() {
            for side in unknown.sides() {
                let (t, w) = (batch.point.t[side], batch.point.w[side]);
                batch.trial.w[side] = match *self {
                    Self::Optimum => -t * w,
                    Self::Centre { mu } => {
                        batch.weight * mu - t * w - batch.direction.t[side] * batch.direction.w[side]
                    }
                    Self::NoOutliers { mu, lengths } => {
                        let (dt, dw, target) =
                            (batch.direction.t[side], batch.direction.w[side], batch.weight * mu);
                        let product = (t + dt * lengths[0]) * (w + dw * lengths[1]);
                        let change =
                            product.at_least(target * SPREAD.recip()).at_most(target * SPREAD) - product;
                        w * dt + t * dw + change.at_least(target * -SPREAD)
                    }
                };
            }
            batch.trial.u[k] = match unknown.role {
                Role::Column => -batch.residuals[k] - offset(batch, context.layout, unknown),
                Role::Equality => -batch.residuals[k],
                Role::Inequality => -offset(batch, context.layout, unknown) / theta(&batch.point, unknown),
                Role::Fixed | Role::Idle => V::ZERO,
            };
        }
    }
}

/// Drops the residuals of the columns, or else those of the rows and the sides.
pub(super) struct Ignore {
    pub(super) columns: bool,
}

impl Pass for Ignore {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        for (residual, unknown) in batch.residuals.iter_mut().zip(&context.layout.unknowns) {
            *residual = if unknown.role.is_column() == self.columns { V::ZERO } else { *residual };
        }
        if !self.columns {
            batch.side_residuals.fill(V::ZERO);
        }
    }
}

/// Completes the trial, whose unknowns have been solved for. It adds up `w·dt`, `t·dw` and `dt·dw`, and finds the inverse of the primal
/// and the dual step to the boundary for each blend of the trial with the direction.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Complete {
    /// There is no direction yet.
    First,
    Corrected,
    /// The unknowns are only a change to the direction, which removes what it [misses](Miss).
    Refined,
}

impl Pass for Complete {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        let (layout, mut sums, mut rates) = (context.layout, [V::ZERO; 3], [V::ZERO; MAXIMA]);
        for (k, unknown) in layout.unknowns.iter().enumerate() {
            let mut dv = batch.trial.u[k];
            if unknown.role == Role::Inequality {
                let offset = if *self == Self::Refined { V::ZERO } else { offset(batch, layout, unknown) };
                dv = (dv - offset) / theta(&batch.point, unknown);
            }
            let Batch { point, direction, trial, side_residuals, .. } = batch;
            if *self == Self::Refined {
                trial.u[k] += direction.u[k];
            }
            for side in unknown.sides() {
                let (t, w, change) = (point.t[side], point.w[side], dv * layout.signs[side]);
                let (per_t, per_w) = (-t.inverse(), -w.inverse());
                let (dt, dw) = match self {
                    Self::Refined => (direction.t[side] + change, direction.w[side] + w * change * per_t),
                    _ => {
                        let dt = change + side_residuals[side];
                        (dt, (w * dt - trial.w[side]) * per_t)
                    }
                };
                (trial.t[side], trial.w[side]) = (dt, dw);
                sums = [sums[0] + w * dt, sums[1] + t * dw, sums[2] + dt * dw];
                rates[0] = rates[0].at_least(dt * per_t);
                rates[1] = rates[1].at_least(dw * per_w);
                if *self == Self::Corrected {
                    let (old_t, old_w) = (direction.t[side], direction.w[side]);
                    for (pair, &blend) in BLENDS.iter().enumerate().skip(1) {
                        rates[2 * pair] = rates[2 * pair].at_least((old_t + (dt - old_t) * blend) * per_t);
                        rates[2 * pair + 1] =
                            rates[2 * pair + 1].at_least((old_w + (dw - old_w) * blend) * per_w);
                    }
                }
            }
        }
        context.tally.add(batch.mask, sums, rates);
    }
}

/// Moves the primal and the dual part of the direction by these shares of the way to the trial.
pub(super) struct Blend(pub(super) [f64; 2]);

impl Pass for Blend {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        let (Batch { direction, trial, .. }, [primal, dual]) = (batch, self.0);
        if self.0 == [1.0; 2] {
            return std::mem::swap(direction, trial);
        }
        for ((old, &new), unknown) in direction.u.iter_mut().zip(&trial.u).zip(&context.layout.unknowns) {
            *old += (new - *old) * if unknown.role.is_column() { primal } else { dual };
        }
        for (old, new, share) in
            [(&mut direction.t, &mut trial.t, primal), (&mut direction.w, &mut trial.w, dual)]
        {
            if share == 1.0 {
                std::mem::swap(old, new);
                continue;
            }
            for (old, &new) in old.iter_mut().zip(new.iter()) {
                *old += (new - *old) * share;
            }
        }
    }
}

/// Writes to the trial what the direction leaves of the linear equations, with no regularisation. In units, it finds the most that is
/// left in a row and in a column.
pub(super) struct Miss;

impl Pass for Miss {
    const OPERAND: Operand = Operand::Direction;

    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        context.multiply(&batch.coefficients.matrix, &mut batch.direction.u, batch.mask);
        let (layout, mut misses) = (context.layout, [V::ZERO; 2]);
        for (k, unknown) in layout.unknowns.iter().enumerate() {
            let (mut left, (unit, price)) = (-context.work[k], context.units(batch, k));
            match unknown.role {
                Role::Column | Role::Equality => {
                    left -= batch.residuals[k];
                    for side in unknown.sides() {
                        left += batch.direction.w[side] * layout.signs[side];
                    }
                }
                Role::Inequality => {
                    let side = unknown.sides().start;
                    left += (batch.direction.t[side] - batch.side_residuals[side]) * layout.signs[side];
                }
                Role::Fixed | Role::Idle => left = V::ZERO,
            }
            batch.trial.u[k] = left;
            match unknown.role.is_column() {
                true => misses[1] = misses[1].at_least(left.magnitude() / price),
                false => misses[0] = misses[0].at_least(left.magnitude() / unit),
            }
        }
        context.tally.add(batch.mask, [], misses);
    }
}

/// Leaves the trial as it is.
pub(super) struct Nothing;

impl Pass for Nothing {
    #[inline(always)]
    fn run<V: Lanes>(&self, _: &mut Batch<V>, _: &mut Context<'_, V>) {}
}
