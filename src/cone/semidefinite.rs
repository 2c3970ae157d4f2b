//! Positive semidefinite matrices, a cone that is its own dual, with Nesterov and Todd's scaling.
//!
//! A symmetric matrix is packed as its lower triangle, row by row, with the entries off the diagonal
//! multiplied by √2, so that the inner products agree. The scaling is `H(X) = GXG` with `G = RRᵀ`, where
//! `RᵀZR = R⁻¹SR⁻ᵀ = Λ` is diagonal.

use std::f64::consts::SQRT_2;

use nalgebra::{DMatrix, DVector};

use super::Scaling;
use crate::linalg::vector::add_scaled;

/// The row, the column and the weight of each packed entry.
pub(crate) fn packing(order: usize) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
    (0..order).flat_map(|i| (0..=i).map(move |j| (i, j, if i == j { 1.0 } else { SQRT_2 })))
}

/// The place and the weight of the entry `(i, j)`.
pub(crate) fn packed_place(i: usize, j: usize) -> (usize, f64) {
    (i.max(j) * (i.max(j) + 1) / 2 + i.min(j), if i == j { 1.0 } else { SQRT_2 })
}

/// Whether a packed entry is on the diagonal, which is where `8·index + 9` is a square.
pub(super) fn is_diagonal(index: usize) -> bool {
    (8 * index + 9).isqrt().pow(2) == 8 * index + 9
}

fn unpack(packed: &[f64]) -> DMatrix<f64> {
    let order = (2 * packed.len()).isqrt();
    DMatrix::from_fn(order, order, |i, j| packed[packed_place(i, j).0] / packed_place(i, j).1)
}

/// Adds `factor` times the symmetric part of `matrix`.
fn add_packed(packed: &mut [f64], factor: f64, matrix: &DMatrix<f64>) {
    for (entry, (i, j, weight)) in packed.iter_mut().zip(packing(matrix.nrows())) {
        *entry += factor * weight * matrix[(i, j)].midpoint(matrix[(j, i)]);
    }
}

/// Minus the least eigenvalue.
pub(super) fn miss(x: &[f64]) -> f64 {
    -unpack(x).symmetric_eigenvalues().min()
}

pub(super) fn room(x: &[f64], direction: &[f64]) -> f64 {
    let Some(factor) = unpack(x).cholesky().map(|factor| factor.unpack()) else { return 0.0 };
    let mut moved = unpack(direction);
    for _ in 0..2 {
        factor.solve_lower_triangular_mut(&mut moved);
        moved.transpose_mut();
    }
    if moved.sum().is_finite() { (-moved.symmetric_eigenvalues().min()).max(0.0).recip() } else { 0.0 }
}

pub(super) fn write_inverse(inverse: &mut [f64], x: &[f64]) {
    inverse.fill(0.0);
    if let Some(factor) = unpack(x).cholesky() {
        add_packed(inverse, 1.0, &factor.inverse());
    }
}

pub(super) struct Congruence {
    r: DMatrix<f64>,
    r_inverse: DMatrix<f64>,
    g: DMatrix<f64>,
    lambda: DVector<f64>,
}

impl Congruence {
    /// The scaling at the identity.
    pub(super) fn new(order: usize) -> Self {
        let identity = DMatrix::identity(order, order);
        Self {
            r: identity.clone(),
            r_inverse: identity.clone(),
            g: identity,
            lambda: DVector::repeat(order, 1.0),
        }
    }

    /// From `S = LLᵀ`, `Z = MMᵀ` and `MᵀL = UΛVᵀ`, which never forms an ill-conditioned product.
    fn at(s: &[f64], z: &[f64]) -> Option<Self> {
        let (l, m) = (unpack(s).cholesky()?.unpack(), unpack(z).cholesky()?.unpack());
        let svd = m.tr_mul(&l).try_svd_unordered(true, true, f64::EPSILON, 1000 * s.len())?;
        let scale = DMatrix::from_diagonal(&svd.singular_values.map(|value| value.sqrt().recip()));
        let r = l * svd.v_t?.transpose() * &scale;
        Some(Self {
            g: &r * r.transpose(),
            r,
            r_inverse: scale * (m * svd.u?).transpose(),
            lambda: svd.singular_values,
        })
    }
}

impl Scaling for Congruence {
    fn update(&mut self, s: &[f64], z: &[f64]) {
        match Self::at(s, z) {
            Some(scaling) => *self = scaling,
            // Rounding has put a matrix on the boundary. The factorisation will notice.
            None => self.g.fill(f64::NAN),
        }
    }

    fn add_product(&self, out: &mut [f64], factor: f64, x: &[f64]) {
        add_packed(out, factor, &(&self.g * unpack(x) * &self.g));
    }

    fn aim(&mut self, change: &mut [f64], s: &[f64], mu: f64, (ds, dz): (&[f64], &[f64])) {
        let product =
            &self.r_inverse * unpack(ds) * self.r_inverse.transpose() * self.r.tr_mul(&unpack(dz)) * &self.r;
        let wanted =
            |i: usize, j: usize| if i == j { mu } else { 0.0 } - product[(i, j)].midpoint(product[(j, i)]);
        let scaled = DMatrix::from_fn(product.nrows(), product.ncols(), |i, j| {
            wanted(i, j) / self.lambda[i].midpoint(self.lambda[j])
        });
        change.fill(0.0);
        add_packed(change, 1.0, &(&self.r * scaled * self.r.transpose()));
        add_scaled(change, -1.0, s);
    }

    fn entries(&self, visit: &mut dyn FnMut(usize, usize, f64)) {
        let (g, entries) = (&self.g, packing(self.g.nrows()).enumerate());
        for (column, (k, l, column_weight)) in entries.clone() {
            for (row, (i, j, row_weight)) in entries.clone().take(column + 1) {
                visit(
                    row,
                    column,
                    -row_weight * column_weight * (g[(i, k)] * g[(j, l)]).midpoint(g[(i, l)] * g[(j, k)]),
                );
            }
        }
    }
}
