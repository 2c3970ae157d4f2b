//! The regularised Newton equations, reduced to the KKT system.
//!
//! With `r` for the residuals and `c` for the wanted change in `s∘z`, a direction solves
//!
//! ```text
//! (P + ρI)dx + dy_x + Aᵀdy_A = −r_dual          A·dx − δ·dy = −r_equality
//! sign·dv − ds + δ·dz = −r_side                 z∘ds + s∘dz = c
//! ```
//!
//! Eliminating `ds` leaves `dz = w(h − sign·dv)` on each side, with `w = 1/(s/z + δ)` and
//! `h = c/z − r_side`. So the multiplier of `vₖ` changes by `Wₖdvₖ − gₖ`, where `Wₖ = Σw` and
//! `gₖ = Σ sign·w·h` over its sides. A cone has `ds + H·dz = c` instead, and keeps its rows, as
//! `dv − (H + δI)dy = c − r_side` with `dy = −dz`.
//!
//! `ρ` and `δ` make this a step of the proximal method of multipliers
//! about the current point (Friedlander and Orban, 2012): they damp the step, and leave the solution
//! unchanged.

use super::regularisation::Regularisation;
use super::sides::Sides;
use super::state::{Iterate, Residuals};
use crate::error::Result;
use crate::linalg::{Threads, ZeroPivot};
use crate::method::kkt::{Accuracy, Kkt};
use crate::program::Qp;

pub(super) struct Newton<'a> {
    qp: &'a Qp,
    pub(super) kkt: Kkt<'a>,
    /// `w` and `1/z` for each scalar side.
    pub(super) weights: Vec<f64>,
    inverse_z: Vec<f64>,
    pub(super) rhs: Vec<f64>,
    dv: Vec<f64>,
}

impl<'a> Newton<'a> {
    pub(super) fn new(qp: &'a Qp, sides: &Sides, threads: Threads) -> Result<Self> {
        let (per_side, per_entry) = (vec![0.0; sides.scalars], vec![0.0; qp.lower.len()]);
        let kkt = Kkt::new(qp, threads)?;
        Ok(Self {
            qp,
            kkt,
            weights: per_side.clone(),
            inverse_z: per_side,
            rhs: per_entry.clone(),
            dv: per_entry,
        })
    }

    pub(super) fn factor_at(
        &mut self,
        sides: &Sides,
        point: &Iterate,
        by: Regularisation,
    ) -> Result<(), ZeroPivot> {
        for (((w, inverse), s), z) in
            self.weights.iter_mut().zip(&mut self.inverse_z).zip(&point.s).zip(&point.z)
        {
            *inverse = z.recip();
            *w = (s * *inverse + by.dual).recip();
        }
        for (block, (_, span)) in self.kkt.blocks.list.iter_mut().zip(&sides.cones) {
            block.scaling.update(&point.s[span.clone()], &point.z[span.clone()]);
        }
        self.factor(sides, by)
    }

    /// Factors with the present [`Self::weights`].
    pub(super) fn factor(&mut self, sides: &Sides, by: Regularisation) -> Result<(), ZeroPivot> {
        let diagonal = &mut self.kkt.diagonal;
        diagonal[..self.qp.columns()].fill(by.primal);
        diagonal[self.qp.columns()..].fill(0.0);
        sides.iter().zip(&self.weights).for_each(|((k, _), w)| diagonal[k] += w);
        sides.inequalities.iter().for_each(|&k| diagonal[k] = -diagonal[k].max(f64::MIN_POSITIVE).recip());
        sides.equalities.iter().for_each(|&k| diagonal[k] = -by.dual);
        self.kkt.blocks.list.iter().for_each(|block| diagonal[block.span.clone()].fill(-by.dual));
        self.kkt.factor()
    }

    /// The direction that removes the residuals and changes `s∘z` by `change`. Returns the error of
    /// the linear solve, as a multiple of `accuracy`.
    pub(super) fn solve(
        &mut self,
        (sides, point, residuals): (&Sides, &Iterate, &Residuals),
        change: &[f64],
        accuracy: Accuracy,
        direction: &mut Iterate,
    ) -> f64 {
        let (n, rhs, dv) = (self.qp.columns(), &mut self.rhs, &mut self.dv);
        let h = &mut direction.z;
        for (((h, c), inverse), r) in h.iter_mut().zip(change).zip(&self.inverse_z).zip(&residuals.sides) {
            *h = c * inverse - r;
        }
        rhs.iter_mut().zip(&residuals.equations).for_each(|(rhs, r)| *rhs = -r);
        sides.iter().zip(self.weights.iter().zip(&*h)).for_each(|((k, sign), (w, h))| rhs[k] += sign * w * h);
        sides.inequalities.iter().for_each(|&k| rhs[k] *= -self.kkt.diagonal[k]);

        let of_cones = sides.iter().zip(change.iter().zip(&residuals.sides)).skip(sides.scalars);
        of_cones.for_each(|((k, _), (c, r))| rhs[k] = c - r);

        let error = self.kkt.solve(rhs, &mut direction.xy, accuracy);

        // A row's dv comes from its dy, not from A·dx, whose error a large W would magnify.
        dv[..n].copy_from_slice(&direction.xy[..n]);
        sides.inequalities.iter().for_each(|&k| dv[k] = rhs[k] - self.kkt.diagonal[k] * direction.xy[k]);
        for ((dz, (k, sign)), w) in direction.z.iter_mut().zip(sides.iter()).zip(&self.weights) {
            *dz = w * (*dz - sign * dv[k]);
        }
        let known = change.iter().zip(&point.s).zip(direction.z.iter().zip(&self.inverse_z));
        direction
            .s
            .iter_mut()
            .zip(known)
            .for_each(|(ds, ((c, s), (dz, inverse)))| *ds = (c - s * dz) * inverse);
        for (block, (_, span)) in self.kkt.blocks.list.iter().zip(&sides.cones) {
            let (dy, ds) = (&direction.xy[block.span.clone()], &mut direction.s[span.clone()]);
            direction.z[span.clone()].iter_mut().zip(dy).for_each(|(dz, dy)| *dz = -dy);
            ds.copy_from_slice(&change[span.clone()]);
            block.scaling.add_product(ds, 1.0, dy);
        }
        // Near the boundary H·dz cancels. If the solve shows it, the error goes into complementarity,
        // where the next step mends it, instead of undoing feasibility.
        if error > 1.0 && !sides.cones.is_empty() {
            dv[n..].fill(0.0);
            self.qp.matrix.add_product(&mut dv[n..], &direction.xy[..n]);
            for (k, (index, _)) in sides.iter().enumerate().skip(sides.scalars) {
                direction.s[k] = dv[index] + residuals.sides[k] - self.kkt.diagonal[index] * direction.z[k];
            }
        }
        error
    }
}
