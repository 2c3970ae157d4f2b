//! A symmetric matrix, held whole in whichever storage suits it.

use faer::{Mat, Par};

use super::Sparse;
use super::dense::{lower_product, mirrored};
use super::vector::{abs_dot, add_scaled, all_finite, dot, norm_inf};

/// The largest order of a dense matrix. A solve holds about four, of 800 MB each at this size.
pub(crate) const MAX_DENSE_ORDER: usize = 10_000;

#[derive(Clone, Debug)]
pub(crate) enum Symmetric {
    Sparse(Sparse),
    Dense(Mat<f64>),
}

impl Symmetric {
    pub(crate) fn zeros(order: usize) -> Self {
        Self::Sparse(Sparse::zeros(order, order))
    }

    /// `F·diag(weights)·Fᵀ`.
    pub(crate) fn weighted_gram(f: &Mat<f64>, weights: &[f64]) -> Self {
        let weighted = Mat::from_fn(f.nrows(), f.ncols(), |i, k| f[(i, k)] * weights[k]);
        Self::Dense(mirrored(lower_product(f.as_ref(), weighted.as_ref(), Par::Seq)))
    }

    pub(crate) fn order(&self) -> usize {
        match self {
            Self::Sparse(matrix) => matrix.columns(),
            Self::Dense(matrix) => matrix.ncols(),
        }
    }

    /// How many entries are stored.
    pub(crate) fn stored(&self) -> usize {
        match self {
            Self::Sparse(matrix) => matrix.nonzeros(),
            Self::Dense(matrix) => matrix.ncols() * matrix.ncols(),
        }
    }

    /// The stored values of one column.
    pub(crate) fn column_values(&self, column: usize) -> &[f64] {
        match self {
            Self::Sparse(matrix) => &matrix.values()[matrix.span(column)],
            Self::Dense(matrix) => matrix.col_as_slice(column),
        }
    }

    /// Visits the row and the value of each entry in a column, from the top. It skips the zeros of a dense
    /// matrix, but not those that a sparse one stores.
    #[inline]
    pub(crate) fn for_column(&self, column: usize, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Sparse(matrix) => matrix.column(column).for_each(|(i, value)| visit(i, value)),
            Self::Dense(matrix) => {
                let entries = matrix.col_as_slice(column).iter().enumerate();
                entries.filter(|entry| *entry.1 != 0.0).for_each(|(i, &value)| visit(i, value));
            }
        }
    }

    /// Visits the row, the column and the value of each such entry.
    #[inline]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(usize, usize, f64)) {
        (0..self.order()).for_each(|j| self.for_column(j, |i, value| visit(i, j, value)));
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        match self {
            Self::Sparse(matrix) => matrix.get(row, column),
            Self::Dense(matrix) => matrix[(row, column)],
        }
    }

    pub(crate) fn diagonal(&self) -> Vec<f64> {
        match self {
            Self::Sparse(matrix) if matrix.has_one_entry_per_row_in_order() => matrix.values().to_vec(),
            _ => (0..self.order()).map(|j| self.get(j, j)).collect(),
        }
    }

    pub(crate) fn largest_entry(&self) -> f64 {
        match self {
            Self::Sparse(matrix) => norm_inf(matrix.values()),
            Self::Dense(_) => (0..self.order()).map(|j| norm_inf(self.column_values(j))).fold(0.0, f64::max),
        }
    }

    pub(crate) fn is_finite(&self) -> bool {
        match self {
            Self::Sparse(matrix) => all_finite(matrix.values()),
            Self::Dense(_) => (0..self.order()).all(|j| all_finite(self.column_values(j))),
        }
    }

    /// `y += Sx`.
    pub(crate) fn add_product(&self, y: &mut [f64], x: &[f64]) {
        match self {
            Self::Sparse(matrix) if matrix.has_one_entry_per_row_in_order() => {
                y.iter_mut().zip(matrix.values().iter().zip(x)).for_each(|(y, (entry, x))| *y += entry * x);
            }
            Self::Sparse(matrix) => matrix.add_transposed_product(y, x),
            Self::Dense(matrix) => {
                y.iter_mut().enumerate().for_each(|(j, y)| *y += dot(matrix.col_as_slice(j), x));
            }
        }
    }

    /// `y += |S||x|`: the size of the terms in [`Self::add_product`].
    pub(crate) fn add_abs_product(&self, y: &mut [f64], x: &[f64]) {
        for (j, y) in y.iter_mut().enumerate() {
            *y += match self {
                Self::Sparse(matrix) => matrix.column(j).map(|(i, value)| (value * x[i]).abs()).sum(),
                Self::Dense(matrix) => abs_dot(matrix.col_as_slice(j), x),
            };
        }
    }

    /// Multiplies entry (i, j) by `weight·factors[i]·factors[j]`.
    pub(crate) fn scale(&mut self, weight: f64, factors: &[f64]) {
        let weighted: Vec<f64> = factors.iter().map(|factor| weight * factor).collect();
        match self {
            Self::Sparse(matrix) => matrix.scale(factors, &weighted),
            Self::Dense(matrix) => {
                for (j, column) in weighted.iter().enumerate() {
                    let entries = matrix.col_as_slice_mut(j).iter_mut().zip(factors);
                    entries.for_each(|(value, row)| *value *= row * column);
                }
            }
        }
    }

    /// The principal submatrix on a list of indices.
    pub(crate) fn select(&self, kept: &[usize]) -> Self {
        match self {
            Self::Sparse(matrix) => Self::Sparse(matrix.select_transposed(kept, kept)),
            Self::Dense(matrix) => {
                Self::Dense(Mat::from_fn(kept.len(), kept.len(), |i, j| matrix[(kept[i], kept[j])]))
            }
        }
    }

    /// `F·self·Fᵀ`, in the same storage. A dense result has the order of `F`'s rows.
    pub(crate) fn congruence(&self, f: &Sparse) -> Self {
        let transposed = f.transpose();
        match self {
            Self::Sparse(inner) => Self::Sparse(f.times(&inner.times(&transposed))),
            Self::Dense(inner) => {
                let (mut result, mut mixed) = (Mat::zeros(f.rows(), f.rows()), vec![0.0; inner.nrows()]);
                for j in 0..f.rows() {
                    mixed.fill(0.0);
                    for (k, value) in transposed.column(j) {
                        add_scaled(&mut mixed, value, inner.col_as_slice(k));
                    }
                    f.add_product(result.col_as_slice_mut(j), &mixed);
                }
                Self::Dense(result)
            }
        }
    }
}
