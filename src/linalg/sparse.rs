//! Compressed sparse columns with 32-bit indices, which halve the index traffic of a product.

use std::ops::Range;

use super::Groups;
use super::vector::{NoisySum, Total};

use super::vector::{add_scaled, dot};

/// A row, a column and a value.
pub(crate) type Triplet = (u32, u32, f64);

/// Each column's rows are sorted and distinct.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sparse {
    rows: usize,
    starts: Vec<u32>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Sparse {
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, starts: vec![0; columns + 1], indices: Vec::new(), values: Vec::new() }
    }

    /// Adds up repeated entries and drops zeros. The cost does not depend on `rows`.
    pub(crate) fn from_triplets(rows: usize, columns: usize, triplets: &[Triplet]) -> Self {
        let mut grouped =
            Groups::new(columns, triplets.iter().map(|&(i, j, value)| (j as usize, (i, value))));
        let mut matrix = Self::with_capacity(rows, columns, triplets.len());
        for j in 0..columns {
            let column = grouped.of_mut(j);
            if !column.is_sorted_by_key(|entry| entry.0) {
                column.sort_by_key(|entry| entry.0);
            }
            let runs = column.chunk_by(|a, b| a.0 == b.0);
            let sums = runs.map(|run| (run[0].0 as usize, Total::of(run.iter().map(|entry| entry.1))));
            matrix.push_column(sums.filter(|entry| entry.1 != 0.0));
        }
        matrix
    }

    /// A matrix with no columns yet, and capacity for those to come.
    pub(crate) fn with_capacity(rows: usize, columns: usize, entries: usize) -> Self {
        let mut starts = Vec::with_capacity(columns + 1);
        starts.push(0);
        Self { rows, starts, indices: Vec::with_capacity(entries), values: Vec::with_capacity(entries) }
    }

    /// A matrix of one row, with no entry where a value is zero.
    pub(crate) fn row(values: impl IntoIterator<Item = f64>) -> Self {
        let mut row = Self::zeros(1, 0);
        values.into_iter().for_each(|value| row.push_column((value != 0.0).then_some((0, value))));
        row
    }

    /// Appends a column, whose rows must increase.
    pub(crate) fn push_column(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        entries.into_iter().for_each(|(row, value)| {
            self.indices.push(row as u32);
            self.values.push(value);
        });
        self.starts.push(self.indices.len() as u32);
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    pub(crate) fn columns(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn nonzeros(&self) -> usize {
        self.values.len()
    }

    /// A symmetric matrix of this kind is diagonal.
    pub(super) fn has_one_entry_per_row_in_order(&self) -> bool {
        self.indices.len() == self.rows
            && self.indices.iter().zip(0..).fold(0, |odd, (i, k)| odd | (i ^ k)) == 0
    }

    pub(crate) fn values(&self) -> &[f64] {
        &self.values
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// Where a column's entries lie among [`Self::values`].
    #[inline]
    pub(crate) fn span(&self, column: usize) -> Range<usize> {
        self.starts[column] as usize..self.starts[column + 1] as usize
    }

    #[inline]
    pub(crate) fn column(&self, column: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone {
        let span = self.span(column);
        self.indices[span.clone()].iter().zip(&self.values[span]).map(|(&row, &value)| (row as usize, value))
    }

    /// A column without its first `skipped` entries.
    #[inline]
    pub(crate) fn column_from(&self, column: usize, skipped: usize) -> impl Iterator<Item = (usize, f64)> {
        let span = self.span(column).start + skipped..self.span(column).end;
        self.indices[span.clone()].iter().zip(&self.values[span]).map(|(&row, &value)| (row as usize, value))
    }

    /// Every entry as (row, column, value), column by column.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        (0..self.columns()).flat_map(move |j| self.column(j).map(move |(i, value)| (i, j, value)))
    }

    /// Where an entry lies among [`Self::values`], if it is stored.
    pub(crate) fn slot(&self, row: usize, column: usize) -> Option<usize> {
        let span = self.span(column);
        self.indices[span.clone()].binary_search(&(row as u32)).ok().map(|k| span.start + k)
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        self.slot(row, column).map_or(0.0, |slot| self.values[slot])
    }

    pub(crate) fn transpose(&self) -> Self {
        let starts = running_starts(self.rows, self.indices.iter().copied());
        let (mut next, mut indices) = (starts.clone(), vec![0; self.nonzeros()]);
        let mut values = vec![0.0; self.nonzeros()];
        self.entries().for_each(|(i, j, value)| {
            let slot = next[i] as usize;
            (indices[slot], values[slot]) = (j as u32, value);
            next[i] += 1;
        });
        Self { rows: self.columns(), starts, indices, values }
    }

    /// The same matrix, with zeros stored at any of these places that it lacks.
    pub(crate) fn widened(&self, places: impl Iterator<Item = (usize, usize)>) -> Self {
        let places = self.entries().map(|(i, j, _)| (i, j)).chain(places);
        let ones = Vec::from_iter(places.map(|(i, j)| (i as u32, j as u32, 1.0)));
        let pattern = Self::from_triplets(self.rows, self.columns(), &ones);
        Self { values: pattern.entries().map(|(i, j, _)| self.get(i, j)).collect(), ..pattern }
    }

    /// The same matrix without the zeros that it stores.
    pub(crate) fn without_zeros(&self) -> Self {
        let mut kept = Self::with_capacity(self.rows, self.columns(), self.nonzeros());
        (0..self.columns()).for_each(|j| kept.push_column(self.column(j).filter(|entry| entry.1 != 0.0)));
        kept
    }

    /// The submatrix on increasing lists of rows and columns.
    pub(crate) fn select(&self, rows: &[usize], columns: &[usize]) -> Self {
        let mut renumbered = vec![None; self.rows];
        rows.iter().enumerate().for_each(|(new, &old)| renumbered[old] = Some(new));
        let mut matrix = Self::with_capacity(rows.len(), columns.len(), self.nonzeros());
        for &j in columns {
            matrix.push_column(self.column(j).filter_map(|(i, value)| Some((renumbered[i]?, value))));
        }
        matrix
    }

    /// The transpose of the submatrix on these columns and rows, in any order.
    pub(crate) fn select_transposed(&self, columns: &[usize], rows: &[usize]) -> Self {
        // Entries of other rows go to one more column, which is then cut off.
        let mut renumbered = vec![rows.len() as u32; self.rows];
        rows.iter().zip(0..).for_each(|(&old, new)| renumbered[old] = new);
        let keys = columns.iter().flat_map(|&j| &self.indices[self.span(j)]).map(|&i| renumbered[i as usize]);
        let mut starts = running_starts(rows.len() + 1, keys);
        let (length, mut next) = (starts.pop().unwrap_or(0) as usize, starts.clone());
        let (mut indices, mut values) = (vec![0; length], vec![0.0; length]);
        for (&j, new) in columns.iter().zip(0..) {
            for (i, value) in self.column(j) {
                let slot = &mut next[renumbered[i] as usize];
                (indices[*slot as usize], values[*slot as usize]) = (new, value);
                *slot += 1;
            }
        }
        indices.truncate(starts[rows.len()] as usize);
        values.truncate(indices.len());
        Self { rows: columns.len(), starts, indices, values }
    }

    /// Multiplies entry (i, j) by `rows[i]·columns[j]`.
    pub(crate) fn scale(&mut self, rows: &[f64], columns: &[f64]) {
        for (j, column) in columns.iter().enumerate() {
            let span = self.span(j);
            for (&i, value) in self.indices[span.clone()].iter().zip(&mut self.values[span]) {
                *value *= rows[i as usize] * column;
            }
        }
    }

    /// An entry that equals its column's divisor becomes exactly 1.
    pub(crate) fn divide_columns(&mut self, divisors: &[f64]) {
        for (j, divisor) in divisors.iter().enumerate() {
            let span = self.span(j);
            self.values[span].iter_mut().for_each(|value| *value /= divisor);
        }
    }

    /// `y += Ax`.
    pub(crate) fn add_product(&self, y: &mut [f64], x: &[f64]) {
        for (j, &x) in x.iter().enumerate() {
            match stretch(&self.indices[self.span(j)]) {
                Some(rows) => add_scaled(&mut y[rows], x, &self.values[self.span(j)]),
                None => self.column(j).for_each(|(i, value)| y[i] += value * x),
            }
        }
    }

    /// `x += Aᵀy`.
    pub(crate) fn add_transposed_product(&self, x: &mut [f64], y: &[f64]) {
        // Many Hessians have entries only in a stretch of their columns.
        let first = self.starts.partition_point(|&start| start == 0) - 1;
        let end = self.starts.partition_point(|&start| (start as usize) < self.values.len());
        x.iter_mut().enumerate().take(end).skip(first).for_each(|(j, x)| *x += self.column_dot(j, y));
    }

    /// `ax += Ax` and `aty += Aᵀy`, in one pass over the matrix.
    pub(crate) fn add_both_products(&self, ax: &mut [f64], x: &[f64], aty: &mut [f64], y: &[f64]) {
        let ax = &mut ax[..y.len()];
        let (mut indices, mut values) = (&self.indices[..], &self.values[..self.indices.len()]);
        for ((&x, aty), ends) in x.iter().zip(aty).zip(self.starts.windows(2)) {
            let (length, mut sum) = ((ends[1] - ends[0]) as usize, 0.0);
            let (rows, column);
            ((rows, indices), (column, values)) = (indices.split_at(length), values.split_at(length));
            if let Some(rows) = stretch(rows) {
                add_scaled(&mut ax[rows.clone()], x, column);
                *aty += dot(column, &y[rows]);
                continue;
            }
            for (&i, value) in rows.iter().zip(column) {
                sum += value * y[i as usize];
                ax[i as usize] += value * x;
            }
            *aty += sum;
        }
    }

    #[inline]
    pub(crate) fn column_dot(&self, column: usize, y: &[f64]) -> f64 {
        self.column(column).fold(0.0, |sum, (i, value)| sum + value * y[i])
    }

    /// The product `self·right` (Gustavson).
    pub(crate) fn times(&self, right: &Self) -> Self {
        let mut product = Self::with_capacity(self.rows, right.columns(), self.nonzeros());
        let (mut sums, mut seen_in) = (vec![NoisySum::default(); self.rows], vec![usize::MAX; self.rows]);
        let mut pattern = Vec::new();
        for j in 0..right.columns() {
            for (k, factor) in right.column(j) {
                for (i, value) in self.column(k) {
                    if std::mem::replace(&mut seen_in[i], j) != j {
                        pattern.push(i);
                    }
                    sums[i].add(factor * value);
                }
            }
            pattern.sort_unstable();
            let column = pattern.drain(..).map(|i| (i, std::mem::take(&mut sums[i]).value()));
            product.push_column(column.filter(|entry| entry.1 != 0.0));
        }
        product
    }

    pub(crate) fn from_dense(dense: faer::MatRef<'_, f64>) -> Self {
        let mut matrix = Self::zeros(dense.nrows(), 0);
        for column in dense.col_iter() {
            matrix.push_column(column.iter().copied().enumerate().filter(|entry| entry.1 != 0.0));
        }
        matrix
    }

    /// `(A + Aᵀ)/2` of a square matrix, or `None` if that is the matrix itself.
    pub(crate) fn symmetrised(&self) -> Option<Self> {
        let halves = |(i, j, value): (usize, usize, f64)| {
            [(i as u32, j as u32, value / 2.0), (j as u32, i as u32, value / 2.0)]
        };
        (*self != self.transpose()).then(|| {
            Self::from_triplets(self.rows, self.rows, &self.entries().flat_map(halves).collect::<Vec<_>>())
        })
    }

    /// An entry of a square matrix that differs from its mirror image by more than rounding would, beside the most that a
    /// semidefinite matrix allows there.
    pub(crate) fn asymmetry(&self) -> Option<(usize, usize, f64)> {
        const ROUNDING: f64 = 1e-6;
        let roots = Vec::from_iter((0..self.rows).map(|k| self.get(k, k).abs().sqrt()));
        self.entries().find(|&(i, j, value)| (value - self.get(j, i)).abs() > ROUNDING * roots[i] * roots[j])
    }

    pub(crate) fn to_dense(&self) -> faer::Mat<f64> {
        let mut dense = faer::Mat::zeros(self.rows, self.columns());
        self.entries().for_each(|(i, j, value)| dense[(i, j)] = value);
        dense
    }
}

/// A column's rows, if they follow each other and are enough to repay the vector kernels.
#[inline]
fn stretch(rows: &[u32]) -> Option<Range<usize>> {
    const LEAST: usize = 32;
    let span = || rows[0] as usize..rows[rows.len() - 1] as usize + 1;
    (rows.len() >= LEAST).then(span).filter(|span| span.len() == rows.len())
}

/// Where each of `buckets` groups starts when `keys` are sorted, and the total after them.
fn running_starts(buckets: usize, keys: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut starts = vec![0; buckets + 1];
    keys.for_each(|key| starts[key as usize + 1] += 1);
    for bucket in 0..buckets {
        starts[bucket + 1] += starts[bucket];
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Sparse {
        let triplets = [(1, 2, 4.0), (0, 0, 1.0), (0, 2, 2.0), (1, 1, 5.0), (1, 2, -1.0), (1, 1, -5.0)];
        Sparse::from_triplets(2, 3, &triplets)
    }

    #[test]
    fn triplets_are_sorted_summed_and_pruned() {
        assert_eq!(sample().entries().collect::<Vec<_>>(), [(0, 0, 1.0), (0, 2, 2.0), (1, 2, 3.0)]);
    }

    #[test]
    fn products_agree_with_hand_arithmetic() {
        let a = sample();
        let square: Vec<_> = a.times(&a.transpose()).entries().collect();
        assert_eq!(square, [(0, 0, 5.0), (1, 0, 6.0), (0, 1, 6.0), (1, 1, 9.0)]);
        let (mut ax, mut aty) = ([0.0; 2], [0.0; 3]);
        a.add_both_products(&mut ax, &[1.0, 2.0, 3.0], &mut aty, &[1.0, -1.0]);
        assert_eq!((ax, aty), ([7.0, 9.0], [1.0, 0.0, -1.0]));
    }
}
