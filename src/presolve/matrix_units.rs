//! The units of a semidefinite cone's indices, as far as the data show them.
//!
//! An entry `(i, j)` scales by the product of two units, and a column by its own. They are fitted to the logarithms of all the
//! coefficients by least squares, as Curtis and Reid (1972) do for rows and columns. The constants count as one more column.

use std::ops::Range;

use nalgebra::DVectorView;

use crate::cone::Cone;
use crate::linalg::packed::unpacked_place;
use crate::program::Qp;

const PASSES: usize = 12;

/// The data are a rough guide, and a small matrix is cheaply balanced after a stall. So a matrix gets units only from this order
/// on, and if they typically differ from their mean by this factor. Among thousands, noise alone puts a few far out.
const LEAST_ORDER: usize = 20;
const LEAST_SPREAD: f64 = 2.0;

/// For each cone that should have them, its place in `(x, Ax)` and the logarithm of the factor for each index.
pub(super) fn matrix_units(qp: &Qp) -> Vec<(Range<usize>, Vec<f64>)> {
    // The rows and the units of each matrix. Any other row has a unit of its own.
    let (n, mut count, mut matrices) = (qp.columns(), qp.rows(), Vec::new());
    for &(start, cone) in &qp.cones {
        if let Cone::Semidefinite(order @ LEAST_ORDER..) = cone {
            matrices.push((start..start + cone.dimension(), count..count + order));
            count += order;
        }
    }
    if matrices.is_empty() {
        return Vec::new();
    }
    let units_of = |row: usize| match matrices.get(matrices.partition_point(|matrix| matrix.0.end <= row)) {
        Some((rows, units)) if rows.contains(&row) => {
            let (i, j) = unpacked_place(row - rows.start);
            [units.start + i, units.start + j]
        }
        _ => [row, row],
    };
    let constants = (0..qp.rows()).map(|i| (i, n, qp.clip(n + i, 0.0)));
    let entries = qp.matrix.entries().chain(constants).filter(|entry| entry.2 != 0.0);
    let entries = Vec::from_iter(entries.map(|(i, j, value)| (j, units_of(i), value.abs().ln())));

    let logs = fit(&entries, count);
    let is_spread = |logs: &[f64]| DVectorView::from(logs).variance().sqrt() >= LEAST_SPREAD.ln();
    let spread = matrices.into_iter().filter(|(_, units)| is_spread(&logs[units.clone()]));
    spread.map(|(rows, units)| (n + rows.start..n + rows.end, logs[units].to_vec())).collect()
}

/// For entries that come column by column, each with its two units and its logarithm.
fn fit(entries: &[(usize, [usize; 2], f64)], count: usize) -> Vec<f64> {
    let (mut logs, mut uses, mut misses) = (vec![0.0; count], vec![0.0; count], vec![0.0; count]);
    entries.iter().flat_map(|entry| entry.1).for_each(|unit| uses[unit] += 1.0);
    let used = Vec::from_iter((0..count).filter(|&unit| uses[unit] > 0.0));
    for _ in 0..PASSES {
        for column in entries.chunk_by(|a, b| a.0 == b.0) {
            let scaled = |&(_, [i, j], log): &(usize, [usize; 2], f64)| log + logs[i] + logs[j];
            let mean = column.iter().map(scaled).sum::<f64>() / column.len() as f64;
            for entry in column {
                entry.1.into_iter().for_each(|unit| misses[unit] += scaled(entry) - mean);
            }
        }
        used.iter().for_each(|&unit| logs[unit] -= std::mem::take(&mut misses[unit]) / (2.0 * uses[unit]));
    }
    logs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::packed::packed_place;
    use crate::linalg::{Sparse, Symmetric};

    /// One column holds a band of random entries, each multiplied by the units of its two indices.
    fn has_units(unit: impl Fn(usize) -> f64) -> bool {
        let (order, mut random) = (400, fastrand::Rng::with_seed(0));
        let band = (0..order).flat_map(|j: usize| (j.saturating_sub(5)..=j).map(move |i| (i, j)));
        let entries = band.map(|(i, j)| (packed_place(i, j).0 as u32, 0, unit(i) * unit(j) * random.f64()));
        let cone = Cone::Semidefinite(order);
        let qp = Qp {
            hessian: Symmetric::zeros(1),
            linear: vec![1.0],
            constant: 0.0,
            matrix: Sparse::from_triplets(cone.dimension(), 1, &Vec::from_iter(entries)),
            lower: vec![0.0; 1 + cone.dimension()],
            upper: vec![0.0; 1 + cone.dimension()],
            cones: vec![(0, cone)],
            smooth: Vec::new(),
        };
        !matrix_units(&qp).is_empty()
    }

    #[test]
    fn noise_and_a_lone_outlier_are_no_units() {
        assert!(!has_units(|i| if i == 7 { 1e-2 } else { 1.0 }));
        assert!(has_units(|i| if i.is_multiple_of(2) { 1e-2 } else { 1.0 }));
    }
}
