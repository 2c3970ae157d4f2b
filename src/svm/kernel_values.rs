//! The whole Gram matrix of a few rows.

use nalgebra::{DMatrix, DMatrixView};

use crate::linalg::vector::abs_dot;

pub(super) struct KernelValues {
    order: usize,
    entries: Vec<f64>,
}

impl KernelValues {
    /// For rows with labels of ∓1, from the blocks within the two classes and that of the second against the first. `None` if a
    /// block has the wrong size.
    pub(super) fn of_pair(
        labels: &[f64],
        within: [&DMatrix<f64>; 2],
        between: DMatrixView<'_, f64>,
    ) -> Option<Self> {
        let (order, (count, split)) = (labels.len(), between.shape());
        (within.map(DMatrix::shape) == [(split, split), (count, count)]).then_some(())?;
        let mut places = Vec::from_iter(0..order);
        places.sort_by_key(|&row| labels[row] > 0.0);
        let ((firsts, seconds), mut entries) = (places.split_at(split), vec![0.0; order * order]);
        for (class, block) in [firsts, seconds].into_iter().zip(within) {
            for (&j, column) in class.iter().zip(block.as_slice().chunks_exact(class.len().max(1))) {
                class.iter().zip(column).for_each(|(&i, &value)| entries[j * order + i] = value);
            }
        }
        for (&j, column) in firsts.iter().zip(between.column_iter()) {
            for (&i, &value) in seconds.iter().zip(column.as_slice()) {
                (entries[j * order + i], entries[i * order + j]) = (value, value);
            }
        }
        Some(Self { order, entries })
    }

    pub(super) fn as_slice(&self) -> &[f64] {
        &self.entries
    }

    pub(super) fn row(&self, row: usize) -> &[f64] {
        &self.entries[row * self.order..][..self.order]
    }

    /// Those among some of the rows, in this order.
    pub(super) fn among(&self, rows: &[usize]) -> Self {
        let mut entries = Vec::with_capacity(rows.len() * rows.len());
        rows.iter().map(|&i| self.row(i)).for_each(|row| entries.extend(rows.iter().map(|&j| row[j])));
        Self { order: rows.len(), entries }
    }

    /// `wᵀ|K||β|`.
    pub(super) fn weighed_size(&self, weights: impl Iterator<Item = f64>, coefficients: &[f64]) -> f64 {
        weights.enumerate().map(|(i, weight)| weight * abs_dot(self.row(i), coefficients)).sum()
    }
}
