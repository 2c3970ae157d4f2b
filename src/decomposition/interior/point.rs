//! The passes that start, move and measure the iterate.
//!
//! Each finite limit of a variable or an inequality is a *side*, with a slack `t = ±(v − limit)` and a multiplier `w`. The central
//! path has `tw = μ·weight`, so that a scenario of small probability is as far from its limits as any other.

use super::batch::{Batch, Vectors};
use super::lanes::Lanes;
use super::layout::Role;
use super::pass::{Context, Pass};

/// A side whose slack is more than so many units is far. It starts with a multiplier that is as much smaller.
const FAR: f64 = 1e4;

/// A multiplier has vanished below so many units. Near the optimum, one that binds has about 1 or more, and any other about `μ`.
const VANISHED: f64 = 1e-3;

/// Below this weight, a block's pivots would rival those that hold an unknown [still](super::newton::RIGID).
const LIGHTEST: f64 = 1e-60;

/// Gives each block the weight of its costs, or this one if that is more.
pub(super) struct Weigh(pub(super) f64);

impl Pass for Weigh {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, _: &mut Context<'_, V>) {
        batch.weight = batch.own_weight.at_least(V::splat(self.0));
    }
}

/// Gives each block whose multipliers have vanished the weight of its costs, if it has any. Finds the largest factor of such a fall.
pub(super) struct Lighten;

impl Pass for Lighten {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        let mut size = V::ZERO;
        for (k, _) in context.layout.unknowns.iter().enumerate().filter(|entry| !entry.1.role.is_column()) {
            size = size.at_least(batch.point.u[k].magnitude() / context.units(batch, k).1);
        }
        let (old, own) = (batch.weight, batch.own_weight.at_least(V::splat(LIGHTEST)));
        batch.weight = batch.own_weight.at_most(V::splat(VANISHED) - size).choose(own, old);
        context.tally.add(batch.mask, [], [old / batch.weight]);
    }
}

/// Puts each unknown as near to zero as its bounds allow. Gives each side a slack of at least its unit, and the multiplier that centres
/// it. Adds up the weights of the sides.
pub(super) struct Begin;

impl Pass for Begin {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        let layout = context.layout;
        for (k, unknown) in layout.unknowns.iter().enumerate() {
            let (unit, price) = context.units(batch, k);
            if unknown.role != Role::Fixed {
                batch.point.u[k] = V::ZERO;
            }
            for side in unknown.sides().filter(|_| unknown.role.is_column()) {
                let (u, limit) = (batch.point.u[k], batch.limits[side]);
                batch.point.u[k] = ((limit - u) * layout.signs[side]).choose(limit, u);
            }
            for side in unknown.sides() {
                let t = ((batch.point.u[k] - batch.limits[side]) * layout.signs[side]).at_least(unit);
                (batch.point.t[side], batch.point.w[side]) = (t, unit * price / t);
            }
        }
        context.tally.add(batch.mask, [batch.weight * layout.signs.len() as f64], []);
    }
}

/// Adds so many units to every slack and every multiplier. In units, it then adds up `tw`, `t` and `w`, and finds the most by which
/// a `t` and a `w` are negative.
pub(super) struct Shift {
    pub(super) by: [f64; 2],
    pub(super) is_last: bool,
}

impl Pass for Shift {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        let (mut sums, mut deficits) = ([V::ZERO; 3], [V::ZERO; 2]);
        let far = V::splat(FAR * self.by[0].max(1.0));
        for (k, unknown) in context.layout.unknowns.iter().enumerate() {
            let (unit, price) = context.units(batch, k);
            for side in unknown.sides() {
                let t = batch.point.t[side] / unit + V::splat(self.by[0]);
                let w = batch.point.w[side] / price + V::splat(self.by[1]);
                let near = t.at_most(far);
                batch.point.t[side] = t * unit;
                batch.point.w[side] = if self.is_last { w * near / t } else { w } * price;
                sums = [sums[0] + near * w, sums[1] + near, sums[2] + w];
                deficits = [deficits[0].at_least(-t), deficits[1].at_least(-w)];
            }
        }
        context.tally.add(batch.mask * batch.weight, sums, deficits);
    }
}

/// Moves along the direction, by a primal and a dual length.
#[derive(Clone, Copy)]
pub(super) struct Advance(pub(super) [f64; 2]);

impl Pass for Advance {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        let (Self([primal, dual]), layout) = (*self, context.layout);
        let (Vectors { u, t, w }, direction) = (&mut batch.point, &batch.direction);
        for (k, unknown) in layout.unknowns.iter().enumerate() {
            let mut net = V::ZERO;
            for side in unknown.sides() {
                t[side] += direction.t[side] * primal;
                w[side] += direction.w[side] * dual;
                net -= w[side] * layout.signs[side];
            }
            match unknown.role {
                Role::Column => u[k] += direction.u[k] * primal,
                Role::Equality => u[k] += direction.u[k] * dual,
                Role::Inequality => u[k] = net,
                Role::Fixed | Role::Idle => {}
            }
        }
    }
}

/// Writes the residuals. It adds up `tw`, `qᵀx`, `xᵀPx` and the limits' terms of the dual objective. In units, it finds the largest
/// primal and dual residual, and the largest term of each.
pub(super) struct Measure;

impl Pass for Measure {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        context.multiply(&batch.coefficients.matrix, &mut batch.point.u, batch.mask);
        let layout = context.layout;
        let [mut products, mut linear, mut form, mut support] = [V::ZERO; 4];
        let [mut primal, mut dual, mut primal_terms, mut dual_terms] = [V::ZERO; 4];
        for (k, unknown) in layout.unknowns.iter().enumerate() {
            let (u, image, constant) = (batch.point.u[k], context.work[k], batch.constants[k]);
            let ((unit, price), is_column) = (context.units(batch, k), unknown.role.is_column());
            let (activity, mut residual) = (if is_column { u } else { image }, image + constant);
            for side in unknown.sides() {
                let (sign, limit) = (layout.signs[side], batch.limits[side]);
                let (t, w) = (batch.point.t[side], batch.point.w[side]);
                batch.side_residuals[side] = (activity - limit) * sign - t;
                primal = primal.at_least(batch.side_residuals[side].magnitude() / (unit + limit.magnitude()));
                residual -= w * sign;
                products += t * w;
                support += limit * w * sign;
            }
            batch.residuals[k] = residual;
            if is_column {
                linear += constant * u;
                form += u * image;
            } else {
                form -= u * image;
            }
            match unknown.role {
                Role::Column => {
                    let inverse = price.inverse();
                    dual = dual.at_least(residual.magnitude() * inverse);
                    dual_terms =
                        dual_terms.at_least(image.magnitude().at_least(constant.magnitude()) * inverse);
                }
                Role::Fixed => support += residual * u,
                Role::Equality => {
                    primal = primal.at_least(residual.magnitude() / unit);
                    support += constant * u;
                }
                Role::Inequality => {}
                Role::Idle => continue,
            }
            primal_terms = primal_terms.at_least(activity.magnitude() / unit);
        }
        context.tally.add(
            batch.mask,
            [products, linear, form, support],
            [primal, dual, primal_terms, dual_terms],
        );
    }
}
