//! Symmetric matrices as vectors: the lower triangle, row by row, with the entries off the diagonal
//! multiplied by √2, so that the inner products agree.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use faer::{Mat, MatRef, Par};

use super::dense::{mirrored, product};
use super::vector::{add_scaled, dot};

/// A matrix product does about this many multiplications in the time that a sparse one does one.
const DENSE_ADVANTAGE: usize = 8;

/// The row, the column and the weight of each packed entry.
pub(crate) fn packing(order: usize) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
    (0..order).flat_map(|i| (0..=i).map(move |j| (i, j, if i == j { 1.0 } else { SQRT_2 })))
}

/// The place and the weight of the entry `(i, j)`.
pub(crate) fn packed_place(i: usize, j: usize) -> (usize, f64) {
    (i.max(j) * (i.max(j) + 1) / 2 + i.min(j), if i == j { 1.0 } else { SQRT_2 })
}

/// The row and the column of a packed entry.
pub(crate) fn unpacked_place(index: usize) -> (usize, usize) {
    let row = (((8 * index + 1) as f64).sqrt() as usize - 1) / 2;
    (row, index - row * (row + 1) / 2)
}

/// Each row's entries before the diagonal, and the one on it.
fn rows(packed: &[f64]) -> impl Iterator<Item = (&[f64], f64)> {
    (0..(2 * packed.len()).isqrt()).map(|i| (&packed[i * (i + 1) / 2..][..i], packed[i * (i + 3) / 2]))
}

/// The lower triangle, with zeros above it.
pub(crate) fn unpack(packed: &[f64]) -> Mat<f64> {
    let order = (2 * packed.len()).isqrt();
    let mut matrix = Mat::zeros(order, order);
    for (i, (before, own)) in rows(packed).enumerate() {
        matrix.row_mut(i).iter_mut().zip(before).for_each(|(entry, value)| *entry = FRAC_1_SQRT_2 * value);
        matrix[(i, i)] = own;
    }
    matrix
}

/// Adds `factor` times the symmetric matrix that has this lower triangle.
pub(crate) fn add_packed(packed: &mut [f64], factor: f64, lower: MatRef<'_, f64>) {
    for i in 0..lower.nrows() {
        let row = &mut packed[i * (i + 1) / 2..][..=i];
        row[..i]
            .iter_mut()
            .zip(lower.row(i).iter())
            .for_each(|(entry, value)| *entry += factor * SQRT_2 * value);
        row[i] += factor * lower[(i, i)];
    }
}

/// `y ← Xv`.
pub(crate) fn write_product(y: &mut [f64], packed: &[f64], v: &[f64]) {
    for (i, (before, own)) in rows(packed).enumerate() {
        y[i] = own * v[i] + FRAC_1_SQRT_2 * dot(before, &v[..i]);
        add_scaled(&mut y[..i], FRAC_1_SQRT_2 * v[i], before);
    }
}

/// `WX`, at a cost that follows the non-zeros of `X`.
pub(crate) fn premultiplied(w: &Mat<f64>, packed: &[f64], par: Par) -> Mat<f64> {
    if DENSE_ADVANTAGE * packed.iter().filter(|&&entry| entry != 0.0).count() > packed.len() {
        return product(w.as_ref(), mirrored(unpack(packed)).as_ref(), par);
    }
    let mut product = Mat::zeros(w.nrows(), w.ncols());
    for (i, (before, own)) in rows(packed).enumerate() {
        add_scaled(product.col_as_slice_mut(i), own, w.col_as_slice(i));
        for (j, value) in before.iter().enumerate().filter(|entry| *entry.1 != 0.0) {
            add_scaled(product.col_as_slice_mut(i), FRAC_1_SQRT_2 * value, w.col_as_slice(j));
            add_scaled(product.col_as_slice_mut(j), FRAC_1_SQRT_2 * value, w.col_as_slice(i));
        }
    }
    product
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_go_both_ways() {
        assert!(
            packing(40)
                .enumerate()
                .all(|(k, (i, j, _))| unpacked_place(k) == (i, j) && packed_place(j, i).0 == k)
        );
        assert_eq!(unpacked_place(packed_place(13_999, 13_999).0), (13_999, 13_999));
    }

    #[test]
    fn sparse_and_dense_products_agree_with_the_unpacked_matrix() {
        let w = Mat::from_fn(9, 9, |i, j| ((i * j + i) as f64).cos());
        for spacing in [1, 11] {
            let packed: Vec<f64> =
                (0..45).map(|k| if k % spacing == 0 { f64::from(k + 1).sin() } else { 0.0 }).collect();
            let (whole, mut y) = (mirrored(unpack(&packed)), [0.0; 9]);
            assert!((premultiplied(&w, &packed, Par::Seq) - &w * &whole).norm_max() < 1e-14);
            write_product(&mut y, &packed, w.col_as_slice(2));
            assert!((faer::ColRef::from_slice(&y) - &whole * w.col(2)).norm_max() < 1e-14);
        }
    }
}
