//! Positive semidefinite matrices, a cone that is its own dual. They are [packed](crate::linalg::packed).
//!
//! The scaling is that of Helmberg, Kojima and Monteiro: `H(X)` is the symmetric part of `Z⁻¹XS`. Unlike Nesterov
//! and Todd's it needs no eigenvectors, and a sparse `X` saves one of its two products.

use faer::dyn_stack::MemStack;
use faer::linalg::cholesky::llt::solve::solve_in_place;
use faer::{Mat, Par};

use super::{Scaling, Space};
use crate::linalg::dense::{
    cholesky, eigenpairs, eigenvalues, inverse, lower_product, mirrored, solve_lower, solve_upper,
};
use crate::linalg::packed::{add_packed, packing, premultiplied, unpack, write_product};
use crate::linalg::vector::add_scaled;
use crate::linalg::{Threads, least_eigenvalue};

pub(super) fn is_definite(x: &[f64]) -> bool {
    cholesky(unpack(x), Par::Seq).is_some()
}

/// Whether it is definite, with its diagonal lowered by the share `doubt`, apart from rows that are exactly zero.
pub(super) fn is_definite_on_its_face(x: &[f64], doubt: f64) -> bool {
    let mut matrix = mirrored(unpack(x));
    for j in 0..matrix.ncols() {
        let is_zero = matrix.col_as_slice(j).iter().all(|&entry| entry == 0.0);
        matrix[(j, j)] = if is_zero { 1.0 } else { (1.0 - doubt) * matrix[(j, j)] };
    }
    cholesky(matrix, Par::Seq).is_some()
}

/// Minus the least eigenvalue. Beside a huge one that is lost in rounding, though the diagonal may still show it.
pub(super) fn miss(x: &[f64]) -> f64 {
    let matrix = unpack(x);
    let least = eigenvalues(&matrix, Par::Seq).map_or(f64::NEG_INFINITY, |values| values[0]);
    -(0..matrix.ncols()).map(|j| matrix[(j, j)]).fold(least, f64::min)
}

/// Replaces each eigenvalue by a function of it.
pub(super) fn map_eigenvalues(x: &mut [f64], function: impl Fn(f64) -> f64) {
    let Some((values, vectors)) = eigenpairs(&unpack(x), Par::Seq) else { return x.fill(f64::NAN) };
    let weighted = Mat::from_fn(values.len(), values.len(), |i, k| vectors[(i, k)] * function(values[k]));
    x.fill(0.0);
    add_packed(x, 1.0, lower_product(weighted.as_ref(), vectors.as_ref(), Par::Seq).as_ref());
}

pub(super) struct Congruence {
    /// The Cholesky factors of `S` and of `Z`.
    factors: [Mat<f64>; 2],
    s: Mat<f64>,
    z_inverse: Mat<f64>,
    par: Par,
}

impl Congruence {
    /// The scaling at the identity.
    pub(super) fn new(order: usize, threads: Threads) -> Self {
        let identity = || Mat::identity(order, order);
        let par = threads.par((order as f64).powi(3));
        Self { factors: [identity(), identity()], s: identity(), z_inverse: identity(), par }
    }

    fn at(s: &[f64], z: &[f64], par: Par) -> Option<Self> {
        let s = mirrored(unpack(s));
        let factors = [cholesky(s.clone(), par)?, cholesky(unpack(z), par)?];
        Some(Self { z_inverse: inverse(&factors[1], par), factors, s, par })
    }

    /// Adds `factor` times the symmetric part of `Z⁻¹·x·right`, for a symmetric `right`.
    fn add_sandwich(&self, out: &mut [f64], factor: f64, x: &[f64], right: &Mat<f64>) {
        let mut whole = premultiplied(right, x, self.par);
        // Solving keeps the rounding out of the directions in which S is small, which `z_inverse` would not.
        solve_in_place(self.factors[1].as_ref(), whole.transpose_mut(), self.par, MemStack::new(&mut []));
        add_packed(out, factor / 2.0, whole.as_ref());
        add_packed(out, factor / 2.0, whole.transpose());
    }
}

impl Scaling for Congruence {
    fn update(&mut self, s: &[f64], z: &[f64]) {
        match Self::at(s, z, self.par) {
            Some(scaling) => *self = scaling,
            // Rounding has put a matrix on the boundary. The factorisation will notice.
            None => self.z_inverse.fill(f64::NAN),
        }
    }

    fn add_product(&self, out: &mut [f64], factor: f64, x: &[f64]) {
        self.add_sandwich(out, factor, x, &self.s);
    }

    /// `μZ⁻¹ − S − Z⁻¹·dZ·dS`.
    fn aim(&mut self, change: &mut [f64], s: &[f64], mu: f64, predicted: Option<(&[f64], &[f64])>) {
        change.fill(0.0);
        add_packed(change, mu, self.z_inverse.as_ref());
        add_scaled(change, -1.0, s);
        if let Some((ds, dz)) = predicted {
            self.add_sandwich(change, -1.0, dz, &mirrored(unpack(ds)));
        }
    }

    /// From the least eigenvalue of `L⁻¹·direction·L⁻ᵀ`. Its estimate can only err towards too long a step.
    fn room(&self, space: Space, _: &[f64], direction: &[f64], most: f64) -> f64 {
        let (factor, mut moved) =
            (&self.factors[usize::from(space == Space::Dual)], vec![0.0; self.s.nrows()]);
        let least = least_eigenvalue(moved.len(), most.recip(), |v| {
            solve_upper(factor, v);
            write_product(&mut moved, direction, v);
            v.copy_from_slice(&moved);
            solve_lower(factor, v);
        });
        (-least).max(most.recip()).recip()
    }

    fn entries(&self, visit: &mut dyn FnMut(usize, usize, f64)) {
        let entries = packing(self.s.nrows()).enumerate();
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

    fn congruence(&self) -> Option<[&Mat<f64>; 2]> {
        Some([&self.z_inverse, &self.s])
    }
}
