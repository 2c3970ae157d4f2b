//! The scaling of a semidefinite cone, which is that of Helmberg, Kojima and Monteiro: `H(X)` is the symmetric part of `Z⁻¹XS`.
//!
//! Unlike Nesterov and Todd's it needs no eigenvectors, and a sparse `X` saves one of its two products.

use std::cell::RefCell;

use faer::Par;

use super::scaling::{Scaling, Space};
use crate::linalg::dense::factor_in_place;
use crate::linalg::packed::{Multiplier, add_packed, packing, write_lower, write_whole};
use crate::linalg::padded::Padded;
use crate::linalg::vector::add_scaled;
use crate::linalg::{Alarm, Root, Strips, Threads, least_eigenvalue};

/// Up to this order a factorisation costs far less than an eigenvalue, and is tried first to see if a step fits.
const LARGEST_TRIED_ORDER: usize = 32;

/// Up to this order a step takes too little time to look at the alarm.
const LARGEST_UNWATCHED_ORDER: usize = 800;

pub(super) struct Congruence {
    /// The Cholesky factors of `S` and of `Z`, or of where a step that was confirmed takes them.
    roots: [Root; 2],
    s: Padded,
    z_inverse: Padded,
    scratch: RefCell<Scratch>,
    strips: Option<Strips>,
    par: Par,
    alarm: Alarm,
}

/// For a product and its factors, which strips leave untouched, and for a point along a step.
struct Scratch {
    product: Padded,
    factors: [Padded; 2],
    moved: Vec<f64>,
}

impl Congruence {
    /// It has no use until it is updated.
    pub(super) fn new(order: usize, threads: Threads) -> Self {
        let (zeros, par) = (|| Padded::zeros(order, order), threads.par((order as f64).powi(3)));
        Self {
            roots: [Root::new(order, par), Root::new(order, par)],
            s: zeros(),
            z_inverse: zeros(),
            scratch: RefCell::new(Scratch {
                product: zeros(),
                factors: [zeros(), zeros()],
                moved: Vec::new(),
            }),
            strips: Strips::new(order, threads),
            par,
            alarm: Alarm::default(),
        }
    }

    fn strips(&self) -> Option<Strips> {
        self.strips.filter(|_| self.roots[1].is_sparse())
    }

    /// Adds `factor` times the symmetric part of `Z⁻¹·x·right`, which is `S` if it is not given. Solving with `Z` keeps the
    /// rounding out of the directions in which `S` is small, which `z_inverse` would not.
    fn add_sandwich(&self, out: &mut [f64], factor: f64, x: &[f64], right: Option<&[f64]>) {
        let ([s, z], x) = (&self.roots, Multiplier::new(x));
        if let Some(strips) = self.strips()
            && let Some(x) = x.to_sparse(self.s.rows())
        {
            strips.add_sandwich(out, factor, right.unwrap_or(s.matrix()), &x, z);
        } else if !self.alarm.has_rung() {
            let Scratch { product, factors: [spare, whole], .. } = &mut *self.scratch.borrow_mut();
            right.iter().for_each(|right| write_whole(whole, right));
            x.write_premultiplied(product, right.map_or(&self.s, |_| whole), spare, self.par);
            z.divide(product);
            product.symmetrise(|above, below| (above + below) / 2.0);
            add_packed(out, factor, product.as_ref().transpose());
        }
        if self.alarm.has_rung() {
            out.fill(f64::NAN);
        }
    }

    /// Whether a matrix of small order is definite after this step.
    fn fits(&self, point: &[f64], step: f64, direction: &[f64]) -> bool {
        let Scratch { product, moved, .. } = &mut *self.scratch.borrow_mut();
        point.clone_into(moved);
        add_scaled(moved, step, direction);
        write_lower(product.as_mut(), moved);
        factor_in_place(product.as_mut(), Par::Seq)
    }
}

impl Scaling for Congruence {
    fn heed(&mut self, alarm: &Alarm) {
        if self.s.rows() > LARGEST_UNWATCHED_ORDER {
            (self.alarm, self.roots[1].alarm) = (alarm.clone(), alarm.clone());
        }
    }

    fn update(&mut self, s: &[f64], z: &[f64]) {
        write_whole(&mut self.s, s);
        let is_inside = self.roots[0].factor(s) && self.roots[1].factor(z);
        if is_inside && !self.alarm.has_rung() {
            match self.strips() {
                Some(strips) => strips.write_inverse(&mut self.z_inverse, &self.roots[1]),
                None => self.roots[1].write_inverse(&mut self.z_inverse),
            }
        }
        if !is_inside || self.alarm.has_rung() {
            // Rounding has put a matrix on the boundary, or time is up. The factorisation will notice.
            self.z_inverse.as_mut().fill(f64::NAN);
        }
    }

    fn add_product(&self, out: &mut [f64], factor: f64, x: &[f64]) {
        self.add_sandwich(out, factor, x, None);
    }

    /// `μZ⁻¹ − S − Z⁻¹·dZ·dS`.
    fn aim(&mut self, change: &mut [f64], s: &[f64], mu: f64, predicted: Option<(&[f64], &[f64])>) {
        change.iter_mut().zip(s).for_each(|(change, s)| *change = -s);
        add_packed(change, mu, self.z_inverse.as_ref().transpose());
        if let Some((ds, dz)) = predicted {
            self.add_sandwich(change, -1.0, dz, Some(ds));
        }
    }

    /// From the least eigenvalue of `L⁻¹·direction·L⁻ᵀ`. Its estimate can only err towards too long a step.
    fn step_to_boundary(&self, space: Space, point: &[f64], direction: &[f64], most: f64) -> f64 {
        let order = self.s.rows();
        if order <= LARGEST_TRIED_ORDER && self.fits(point, most, direction) {
            return most;
        }
        let (root, direction) = (&self.roots[usize::from(space == Space::Dual)], Multiplier::new(direction));
        let mut solved = vec![0.0; self.s.height()];
        let least = least_eigenvalue(order, most.recip(), |v| {
            solved.copy_from_slice(v);
            root.solve_upper(&mut solved);
            direction.write_product(v, &solved);
            root.solve_lower(v);
        });
        (-least).max(most.recip()).recip()
    }

    /// The factor that shows it is kept for the next update.
    fn confirms(&mut self, space: Space, point: &[f64], step: f64, direction: &[f64]) -> bool {
        !self.alarm.has_rung()
            && self.roots[usize::from(space == Space::Dual)].factor_along(point, step, direction)
    }

    fn entries(&self, visit: &mut dyn FnMut(usize, usize, f64)) {
        let entries = packing(self.s.rows()).enumerate();
        let term = |a: (usize, usize), b: (usize, usize)| {
            self.s[a] * self.z_inverse[b] + self.s[b] * self.z_inverse[a]
        };
        for (column, (k, l, column_weight)) in entries.clone() {
            for (row, (i, j, row_weight)) in entries.clone().take(column + 1) {
                let mean = (term((i, k), (j, l)) + term((i, l), (j, k))) / 4.0;
                visit(row, column, -row_weight * column_weight * mean);
            }
        }
    }

    fn congruence(&self) -> Option<[&Padded; 2]> {
        Some([&self.z_inverse, &self.s])
    }
}
