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
//! `dv − (H + δI)dy = c − r_side` with `dy = −dz`. One that has `dz + H⁻¹ds = c` takes `dy = c − dz`.
//!
//! `ρ` and `δ` make this a step of the proximal method of multipliers
//! about the current point (Friedlander and Orban, 2012): they damp the step, and leave the solution
//! unchanged.

use super::regularisation::Regularisation;
use super::sides::{Run, Sides};
use super::state::{Iterate, Residuals};
use crate::error::Result;
use crate::kkt::{Accuracy, Block, Kkt, Misses};
use crate::linalg::vector::{add_scaled, vectorised};
use crate::linalg::{Alarm, Threads, ZeroPivot};
use crate::program::Qp;

/// From this many sides on, threads are worth having, if the rest of the run's memory still fits beside them.
const LEAST_SHARED_ROWS: usize = 8000;
const BYTES_PER_ROW: f64 = 1e3;

/// The parts in which threads share the scaling of small cones. A large one shares its own work.
const JOBS: usize = 64;

pub(super) struct Newton<'a> {
    qp: &'a Qp,
    /// For the cones.
    threads: Threads,
    pub(super) kkt: Kkt<'a>,
    /// `w` and `1/z` for each scalar side.
    pub(super) weights: Vec<f64>,
    inverse_z: Vec<f64>,
    pub(super) rhs: Vec<f64>,
    dv: Vec<f64>,
}

impl<'a> Newton<'a> {
    pub(super) fn new(qp: &'a Qp, sides: &Sides, threads: Threads, alarm: Alarm) -> Result<Self> {
        let (per_side, per_entry) = (vec![0.0; sides.scalars], vec![0.0; qp.lower.len()]);
        let is_large = |rows: usize| rows >= LEAST_SHARED_ROWS;
        let threads = if is_large(sides.len()) {
            threads.affordable(BYTES_PER_ROW * sides.len() as f64)
        } else {
            threads
        };
        let is_shared = is_large(sides.len() - sides.scalars)
            && !sides.cones.iter().any(|(_, span)| is_large(span.len()));
        Ok(Self {
            qp,
            threads: if is_shared { threads } else { Threads::AtMost(1) },
            kkt: Kkt::new(qp, threads, alarm)?,
            weights: per_side.clone(),
            inverse_z: per_side,
            rhs: per_entry.clone(),
            dv: per_entry,
        })
    }

    pub(super) fn scale_cones_at(&mut self, sides: &Sides, point: &Iterate) {
        let (blocks, size) = (&mut self.kkt.blocks.list, sides.cones.len().div_ceil(JOBS).max(1));
        self.threads.share_out(
            f64::INFINITY,
            blocks.chunks_mut(size).zip(sides.cones.chunks(size)),
            |jobs| {
                for (block, (_, span)) in jobs.flat_map(|(blocks, cones)| blocks.iter_mut().zip(cones)) {
                    block.update(&point.s[span.clone()], &point.z[span.clone()]);
                }
            },
        );
    }

    /// Gives every side the same weight.
    pub(super) fn scale_at_centre(&mut self, sides: &Sides) {
        self.weights.fill(1.0);
        let mut centre = Vec::new();
        for (block, (cone, _)) in self.kkt.blocks.list.iter_mut().zip(&sides.cones) {
            centre.clear();
            centre.extend((0..cone.dimension()).map(|k| cone.centre(k)));
            block.update(&centre, &centre);
        }
    }

    pub(super) fn factor_at(
        &mut self,
        sides: &Sides,
        point: &Iterate,
        by: Regularisation,
    ) -> Result<(), ZeroPivot> {
        vectorised(
            #[inline(always)]
            || {
                let sides =
                    self.weights.iter_mut().zip(&mut self.inverse_z).zip(point.s.iter().zip(&point.z));
                for ((w, inverse), (s, z)) in sides {
                    *inverse = z.recip();
                    *w = (s * *inverse + by.dual).recip();
                }
            },
        );
        self.weigh(sides, by);
        self.kkt.factor_for_step(by.inflation)
    }

    /// Factors with the present [`Self::weights`]. Directions then hold `s` as it is.
    pub(super) fn factor_without_complementarity(
        &mut self,
        sides: &Sides,
        by: Regularisation,
    ) -> Result<(), ZeroPivot> {
        self.inverse_z.fill(0.0);
        self.weigh(sides, by);
        self.kkt.factor()
    }

    /// Fills the diagonal from the present [`Self::weights`].
    pub(super) fn weigh(&mut self, sides: &Sides, by: Regularisation) {
        let diagonal = &mut self.kkt.diagonal;
        diagonal[..self.qp.columns()].fill(by.primal);
        diagonal[self.qp.columns()..].fill(0.0);
        for run in sides.scalar_runs() {
            add_scaled(&mut diagonal[run.entries.clone()], 1.0, &self.weights[run.sides.clone()]);
        }
        for rows in &sides.inequalities {
            diagonal[rows.clone()]
                .iter_mut()
                .for_each(|entry| *entry = -(*entry + f64::MIN_POSITIVE).recip());
        }
        sides.equalities.iter().for_each(|rows| diagonal[rows.clone()].fill(-by.dual));
        sides.conic_runs().iter().for_each(|run| diagonal[run.entries.clone()].fill(-by.dual));
    }

    /// The direction that removes the residuals and changes `s∘z` by `change`.
    pub(super) fn solve(
        &mut self,
        (sides, point, residuals): (&Sides, &Iterate, &Residuals),
        change: &[f64],
        accuracy: Accuracy,
        direction: &mut Iterate,
    ) -> Misses {
        vectorised(
            #[inline(always)]
            || self.eliminate_sides((sides, residuals), change, &mut direction.z),
        );
        let rhs = &mut self.rhs;
        for (Run { sides: span, entries, .. }, block) in sides.with_blocks(&self.kkt.blocks.list) {
            let (change, rows) = (&change[span.clone()], entries.clone());
            rhs[rows.clone()].iter_mut().zip(&residuals.sides[span.clone()]).for_each(|(rhs, r)| *rhs = -r);
            match block.inverted() {
                Some(condensed) => condensed.add_pull(rhs, change),
                None => add_scaled(&mut rhs[rows], 1.0, change),
            }
        }

        let error = self.kkt.solve(rhs, &mut direction.xy, accuracy);
        vectorised(
            #[inline(always)]
            || self.recover_sides((sides, point), change, direction),
        );
        self.finish_cones((sides, residuals), change, error.largest() > 1.0 && sides.has_matrix, direction);
        error
    }

    /// Fills `h`, and the right-hand side apart from the cones.
    #[inline(always)]
    fn eliminate_sides(&mut self, (sides, residuals): (&Sides, &Residuals), change: &[f64], h: &mut [f64]) {
        for (((h, c), inverse), r) in h.iter_mut().zip(change).zip(&self.inverse_z).zip(&residuals.sides) {
            *h = c * inverse - r;
        }
        for (rhs, r) in self.rhs.iter_mut().zip(&residuals.equations) {
            *rhs = -r;
        }
        for Run { sides, entries, sign } in sides.scalar_runs() {
            let pulls = self.weights[sides.clone()].iter().zip(&h[sides.clone()]);
            for (rhs, (w, h)) in self.rhs[entries.clone()].iter_mut().zip(pulls) {
                *rhs += sign * w * h;
            }
        }
        for rows in &sides.inequalities {
            for (rhs, diagonal) in self.rhs[rows.clone()].iter_mut().zip(&self.kkt.diagonal[rows.clone()]) {
                *rhs *= -diagonal;
            }
        }
    }

    /// Fills the scalar sides' `ds` and `dz` from the solution of the system, and from `h` in the place of `dz`.
    #[inline(always)]
    fn recover_sides(&mut self, (sides, point): (&Sides, &Iterate), change: &[f64], direction: &mut Iterate) {
        let (n, Iterate { xy, s: ds, z: dz }) = (self.qp.columns(), direction);
        self.dv[..n].copy_from_slice(&xy[..n]);
        // A row's dv comes from its dy, not from A·dx, whose error a large W would magnify.
        for rows in &sides.inequalities {
            let known =
                self.rhs[rows.clone()].iter().zip(&self.kkt.diagonal[rows.clone()]).zip(&xy[rows.clone()]);
            for (dv, ((rhs, diagonal), dy)) in self.dv[rows.clone()].iter_mut().zip(known) {
                *dv = rhs - diagonal * dy;
            }
        }
        for Run { sides, entries, sign } in sides.scalar_runs() {
            let known = self.weights[sides.clone()].iter().zip(&self.dv[entries.clone()]);
            for (dz, (w, dv)) in dz[sides.clone()].iter_mut().zip(known) {
                *dz = w * (*dz - sign * dv);
            }
        }
        let known = change.iter().zip(&point.s).zip(dz.iter().zip(&self.inverse_z));
        for (ds, ((c, s), (dz, inverse))) in ds.iter_mut().zip(known) {
            *ds = (c - s * dz) * inverse;
        }
    }

    /// Fills the cones' `ds` and `dz` from the solution of the system.
    fn finish_cones(
        &mut self,
        (sides, residuals): (&Sides, &Residuals),
        change: &[f64],
        is_inexact: bool,
        direction: &mut Iterate,
    ) {
        // Near the boundary H·dz cancels, in a program with matrices. If the solve shows it, `ds` comes from `A·dx` instead: the error then
        // goes into complementarity, where the next step mends it, instead of undoing feasibility.
        let follows_rows = |block: &Block| is_inexact || block.is_condensed();
        let (n, dv) = (self.qp.columns(), &mut self.dv);
        if sides.with_blocks(&self.kkt.blocks.list).any(|(_, block)| follows_rows(block)) {
            dv[n..].fill(0.0);
            self.qp.matrix.add_product(&mut dv[n..], &direction.xy[..n]);
        }
        for (Run { sides: span, entries, .. }, block) in sides.with_blocks(&self.kkt.blocks.list) {
            let (change, rows) = (&change[span.clone()], entries.clone());
            let (dy, ds, dz) =
                (&direction.xy[rows.clone()], &mut direction.s[span.clone()], &mut direction.z[span.clone()]);
            dz.iter_mut().zip(dy).for_each(|(dz, dy)| *dz = -dy);
            if follows_rows(block) {
                ds.copy_from_slice(&residuals.sides[span.clone()]);
                add_scaled(ds, 1.0, &dv[rows.clone()]);
                add_scaled(ds, self.kkt.diagonal[rows.start], dy);
            } else {
                ds.copy_from_slice(change);
                add_scaled(ds, 1.0, &self.kkt.products[rows]);
            }
            if block.inverted().is_some() {
                add_scaled(dz, 1.0, change);
            }
        }
    }
}
