//! `LDLᵀ` a column at a time, for very sparse factors.
//!
//! Each row's entries are listed once, so a factorisation searches no tree, and it can skip every column that a change
//! of the diagonal does not reach.

use super::{Sparse, ZeroPivot};

pub(super) struct Simplicial {
    /// The entries below the diagonal, by columns.
    starts: Vec<u32>,
    rows: Vec<u32>,
    values: Vec<f64>,
    /// For each row, its entries as (column, place among the values).
    row_starts: Vec<u32>,
    row_entries: Vec<(u32, u32)>,
    pivots: Vec<f64>,
    /// Zero between columns.
    work: Vec<f64>,
}

impl Simplicial {
    /// From the factor's pattern by columns, each with its diagonal entry first.
    pub(super) fn new(starts: &[u32], rows: &[u32]) -> Self {
        let n = starts.len() - 1;
        let rows = Vec::from_iter(
            starts.windows(2).flat_map(|ends| &rows[ends[0] as usize + 1..ends[1] as usize]).copied(),
        );
        let starts = Vec::from_iter(starts.iter().zip(0..).map(|(start, j)| start - j));
        let mut row_starts = vec![0_u32; n + 2];
        rows.iter().for_each(|&i| row_starts[i as usize + 2] += 1);
        (2..n + 2).for_each(|i| row_starts[i] += row_starts[i - 1]);
        let mut row_entries = vec![(0, 0); rows.len()];
        for (ends, j) in starts.windows(2).zip(0..) {
            for place in ends[0]..ends[1] {
                let next = &mut row_starts[rows[place as usize] as usize + 1];
                row_entries[*next as usize] = (j, place);
                *next += 1;
            }
        }
        Self {
            values: vec![0.0; rows.len()],
            starts,
            rows,
            row_starts,
            row_entries,
            pivots: vec![0.0; n],
            work: vec![0.0; n],
        }
    }

    /// Recomputes the columns that are `stale` and those that depend on them, and clears the marks. `mend` turns each
    /// pivot into the one to use.
    pub(super) fn factor(
        &mut self,
        lower: &Sparse,
        stale: &mut [bool],
        inverse_pivots: &mut [f64],
        mend: impl Fn(usize, f64) -> f64,
    ) -> Result<(), ZeroPivot> {
        let Self { starts, rows, values, row_starts, row_entries, pivots, work } = self;
        let (starts, work, values) = (&starts[..], &mut work[..], &mut values[..]);
        let rows = &rows[..values.len()];
        for j in 0..stale.len() {
            if !stale[j] {
                continue;
            }
            lower.column(j).for_each(|(i, value)| work[i] = value);
            let mut pivot = std::mem::take(&mut work[j]);
            for &(k, place) in &row_entries[row_starts[j] as usize..row_starts[j + 1] as usize] {
                let (own, below) =
                    (values[place as usize], place as usize + 1..starts[k as usize + 1] as usize);
                let weight = own * pivots[k as usize];
                pivot -= own * weight;
                rows[below.clone()]
                    .iter()
                    .zip(&values[below])
                    .for_each(|(&i, value)| work[i as usize] -= value * weight);
            }
            let (pivot, span) = (mend(j, pivot), starts[j] as usize..starts[j + 1] as usize);
            let inverse = 1.0 / pivot;
            for (&i, value) in rows[span.clone()].iter().zip(&mut values[span.clone()]) {
                *value = std::mem::take(&mut work[i as usize]) * inverse;
            }
            (pivots[j], inverse_pivots[j]) = (pivot, inverse);
            if let Some(&parent) = rows[span].first() {
                stale[parent as usize] = true;
            }
            if pivot == 0.0 || !pivot.is_finite() {
                return Err(ZeroPivot);
            }
            stale[j] = false;
        }
        Ok(())
    }

    /// The entries of `L` below the diagonal.
    pub(super) fn column(&self, j: usize) -> impl Iterator<Item = (usize, f64)> {
        (self.starts[j] as usize..self.starts[j + 1] as usize)
            .map(|k| (self.rows[k] as usize, self.values[k]))
    }

    pub(super) fn solve(&self, inverse_pivots: &[f64], x: &mut [f64]) {
        let rows = &self.rows[..self.values.len()];
        let below_diagonal = |ends: &[u32]| {
            let span = ends[0] as usize..ends[1] as usize;
            rows[span.clone()].iter().zip(&self.values[span])
        };
        for (j, ends) in self.starts.windows(2).enumerate() {
            let value = x[j];
            below_diagonal(ends).for_each(|(&i, l)| x[i as usize] -= l * value);
        }
        // The nearest rows come last, since their values have only just been found.
        for (j, ends) in self.starts.windows(2).enumerate().rev() {
            let sum = below_diagonal(ends).rev().fold(0.0, |sum, (&i, l)| sum + l * x[i as usize]);
            x[j] = x[j] * inverse_pivots[j] - sum;
        }
    }
}
