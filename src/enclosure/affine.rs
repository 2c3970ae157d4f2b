//! Sparse affine maps whose numbers are intervals.

use crate::interval::{Interval, Precise};
use crate::linalg::{Groups, Sparse};

/// A row, a column and a value.
pub(super) type Entry = (usize, usize, Interval);

/// `x ↦ Ax + offsets`, by rows. Each row's columns rise, and no entry is exactly zero.
#[derive(Clone, Debug)]
pub(crate) struct Affine {
    columns: usize,
    starts: Vec<usize>,
    entries: Vec<(usize, Interval)>,
    pub(super) offsets: Vec<Interval>,
}

impl Affine {
    pub(super) fn empty(columns: usize) -> Self {
        Self { columns, starts: vec![0], entries: Vec::new(), offsets: Vec::new() }
    }

    /// Repeated entries add up.
    pub(super) fn new(
        columns: usize,
        entries: impl Iterator<Item = Entry> + Clone,
        offsets: Vec<Interval>,
    ) -> Self {
        let mut grouped = Groups::new(offsets.len(), entries.map(|(i, j, value)| (i, (j, value))));
        let mut map = Self::empty(columns);
        map.entries.reserve(grouped.len());
        for (i, offset) in offsets.into_iter().enumerate() {
            let row = grouped.of_mut(i);
            row.sort_by_key(|entry| entry.0);
            let sum = |run: &[(usize, Interval)]| run[1..].iter().fold(run[0].1, |sum, entry| sum + entry.1);
            map.push(row.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, sum(run))), offset);
        }
        map
    }

    /// Appends a row, whose columns must rise.
    pub(super) fn push(&mut self, row: impl IntoIterator<Item = (usize, Interval)>, offset: Interval) {
        self.entries.extend(row.into_iter().filter(|entry| entry.1 != Interval::ZERO));
        self.starts.push(self.entries.len());
        self.offsets.push(offset);
    }

    pub(super) fn append(&mut self, other: &Self) {
        (0..other.rows()).for_each(|i| self.push(other.row(i), other.offsets[i]));
    }

    pub(crate) fn rows(&self) -> usize {
        self.offsets.len()
    }

    pub(crate) fn columns(&self) -> usize {
        self.columns
    }

    pub(crate) fn row(&self, i: usize) -> impl ExactSizeIterator<Item = (usize, Interval)> + Clone {
        self.entries[self.starts[i]..self.starts[i + 1]].iter().copied()
    }

    pub(crate) fn offset(&self, i: usize) -> Interval {
        self.offsets[i]
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry> + Clone {
        (0..self.rows()).flat_map(|i| self.row(i).map(move |(j, value)| (i, j, value)))
    }

    /// The same with no offsets.
    pub(super) fn linear(mut self) -> Self {
        self.offsets.fill(Interval::ZERO);
        self
    }

    /// Allows for a relative error in every number.
    pub(super) fn widen(&mut self, share: f64) {
        let numbers = self.entries.iter_mut().map(|entry| &mut entry.1).chain(&mut self.offsets);
        numbers.filter(|value| **value != Interval::ZERO).for_each(|value| *value = value.widened(share));
    }

    pub(super) fn transposed(&self) -> Self {
        Self::new(
            self.rows(),
            self.entries().map(|(i, j, value)| (j, i, value)),
            vec![Interval::ZERO; self.columns],
        )
    }

    /// This map after `inner`.
    pub(super) fn after(&self, inner: &Self) -> Self {
        let (mut map, mut sums, mut touched) =
            (Self::empty(inner.columns), vec![None; inner.columns], Vec::new());
        for i in 0..self.rows() {
            for (k, factor) in self.row(i) {
                for (j, value) in inner.row(k) {
                    touched.extend(sums[j].is_none().then_some(j));
                    *sums[j].get_or_insert(Interval::ZERO) += factor * value;
                }
            }
            touched.sort_unstable();
            map.push(
                touched.drain(..).filter_map(|j| Some((j, sums[j].take()?))),
                self.value(i, &inner.offsets),
            );
        }
        map
    }

    pub(super) fn value(&self, i: usize, x: &[Interval]) -> Interval {
        self.row(i).fold(self.offsets[i], |sum, (j, value)| sum + value * x[j])
    }

    pub(crate) fn values(&self, x: &[Interval]) -> Vec<Interval> {
        (0..self.rows()).map(|i| self.value(i, x)).collect()
    }

    pub(crate) fn precise_value(&self, i: usize, x: &[Precise]) -> Precise {
        let mut sum = Precise::from(self.offsets[i]);
        self.row(i).for_each(|(j, value)| sum.add_product(value, x[j]));
        sum
    }

    /// The transpose of some matrix near its middle.
    pub(crate) fn middle_by_rows(&self) -> Sparse {
        let mut middle = Sparse::with_capacity(self.columns, self.rows(), self.entries.len());
        (0..self.rows()).for_each(|i| middle.push_column(self.row(i).map(|(j, value)| (j, value.middle()))));
        middle
    }

    /// The Frobenius norm of the distances from that matrix, which is at least the spectral one.
    pub(super) fn radius(&self) -> f64 {
        Interval::norm(self.entries.iter().map(|entry| entry.1.radius().into())).high()
    }

    /// Some rows, each times its scale, with each column times its own.
    pub(super) fn scaled(&self, rows: &[(usize, f64)], column_scales: &[f64]) -> Self {
        let mut map = Self::empty(self.columns);
        for &(i, scale) in rows {
            map.push(self.row(i).map(|(j, value)| (j, value * scale * column_scales[j])), Interval::ZERO);
        }
        map
    }
}

pub(super) fn dot(a: &[Interval], b: &[Interval]) -> Interval {
    a.iter().zip(b).map(|(&a, &b)| a * b).sum()
}
