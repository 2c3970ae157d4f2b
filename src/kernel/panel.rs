//! Blocks of inner products and distances between samples, vectorised for sparse and dense data.
//!
//! The rows are taken a panel at a time and laid out feature by feature. Each non-zero of a column's
//! sample then updates the whole panel with a few vector instructions, and its zeros cost nothing.

use nalgebra::DMatrix;
use rustc_hash::FxHashMap;

use super::Dataset;
use crate::linalg::vector::vectorised;

/// Samples in a panel: their running sums fill eight AVX2 registers.
const WIDTH: usize = 32;

/// `‖u‖² + ‖v‖² − 2uᵀv` loses four digits when it is this share of the norms. Closer pairs are
/// measured again from their differences.
const CANCELLATION: f64 = 1e-4;

/// The matrix of `rows[i]ᵀcolumns[j]`.
pub(super) fn inner_products(rows: &Dataset, columns: &Dataset) -> DMatrix<f64> {
    // Features are renumbered by first use, so that memory does not depend on the indices.
    let mut numbers: FxHashMap<u32, usize> = FxHashMap::default();
    let mut number = |index: u32| {
        let next = numbers.len();
        *numbers.entry(index).or_insert(next)
    };
    let queries: Vec<Vec<(usize, f64)>> = columns
        .iter()
        .map(|sample| sample.entries().map(|(index, value)| (number(index), value)).collect())
        .collect();

    let mut products = DMatrix::zeros(rows.len(), columns.len());
    // Line 0 stays zero, and stands for every feature that the panel lacks.
    let (mut lines, mut line_of) = (vec![[0.0; WIDTH]], vec![0; numbers.len()]);
    for start in (0..rows.len()).step_by(WIDTH) {
        let count = WIDTH.min(rows.len() - start);
        lines.truncate(1);
        line_of.fill(0);
        for lane in 0..count {
            for (index, value) in rows[start + lane].entries() {
                let Some(&feature) = numbers.get(&index) else { continue };
                if line_of[feature] == 0 {
                    line_of[feature] = lines.len();
                    lines.push([0.0; WIDTH]);
                }
                lines[line_of[feature]][lane] = value;
            }
        }
        vectorised(
            #[inline(always)]
            || {
                for (query, column) in
                    queries.iter().zip(products.as_mut_slice().chunks_exact_mut(rows.len()))
                {
                    let mut sums = [0.0; WIDTH];
                    for &(feature, value) in query {
                        sums.iter_mut().zip(&lines[line_of[feature]]).for_each(|(sum, x)| *sum += value * x);
                    }
                    column[start..start + count].copy_from_slice(&sums[..count]);
                }
            },
        );
    }
    products
}

/// The matrix of `‖rows[i] − columns[j]‖²`.
pub(super) fn squared_distances(rows: &Dataset, columns: &Dataset) -> DMatrix<f64> {
    let row_norms: Vec<f64> = rows.iter().map(|u| u.dot(u)).collect();
    let mut block = inner_products(rows, columns);
    for (v, mut column) in columns.iter().zip(block.column_iter_mut()) {
        let column_norm = v.dot(v);
        for (i, entry) in column.iter_mut().enumerate() {
            let norms = row_norms[i] + column_norm;
            let estimate = norms - 2.0 * *entry;
            *entry = if estimate > CANCELLATION * norms { estimate } else { rows[i].distance_squared(v) };
        }
    }
    block
}
