//! The values of a Gram matrix on demand, by the fastest way that its kernel allows.

use pulp::Arch;

use super::recipe::{Layout, Recipe};
use super::sums::{Functions, add_values, values_at_centres};
use super::tile::{Queries, Rows, Tile};
use super::{Gram, Kernel, Sample, Standard};
use crate::error::Result;
use crate::linalg::aligned::Aligned;
use crate::linalg::lanes::{MOST_LANES, Real};
use crate::linalg::vector::dot;
use crate::linalg::{Sparse, Threads};

/// The most rows and columns that any other kernel is asked for at once.
const BATCH: usize = 512;

/// A rough cost of any other kernel's value, in vectorised multiplications.
const OTHER_COST: f64 = 500.0;

/// Copies of a point are looked for once a sum takes this many kernel values for each point of the matrix.
const WORTH_MERGING: usize = 100;

pub(super) struct Source<'a> {
    gram: &'a Gram,
    /// For a standard kernel.
    pub(super) fast: Option<(Recipe, Vec<&'a Sample>)>,
    /// For one that vector instructions do not suit.
    plain: Option<(Standard, Vec<&'a Sample>)>,
}

impl<'a> Source<'a> {
    pub(super) fn new<T: Real>(gram: &'a Gram) -> Self {
        let plain = gram.as_standard();
        match plain
            .as_ref()
            .and_then(|(kernel, samples)| Recipe::new::<T>(*kernel, samples.iter().copied(), Arch::new()))
        {
            Some(recipe) => Self { gram, fast: plain.map(|(_, samples)| (recipe, samples)), plain: None },
            None => Self { gram, fast: None, plain },
        }
    }

    /// Of one value, in multiplications.
    pub(super) fn cost(&self) -> f64 {
        self.fast.as_ref().map_or(OTHER_COST, |(recipe, _)| recipe.cost)
    }

    /// `Σ βᵢk(xᵢ, x)` at each of the `points`, over the `(i, βᵢ)` in `terms`. `T` must be the one it was made for.
    pub(super) fn sums<T: Real>(
        &self,
        terms: &[(usize, f64)],
        points: &[usize],
        threads: Threads,
    ) -> Result<Vec<f64>> {
        let is_large = self.fast.is_some() && terms.len() * points.len() >= WORTH_MERGING * self.gram.order();
        let Some(copies) = is_large.then(|| self.gram.copies()).flatten() else {
            return self.plain_sums::<T>(terms, points, threads);
        };
        let (centres, places) = copies.distinct(terms.iter().map(|term| term.0));
        let mut merged = Vec::from_iter(centres.into_iter().map(|centre| (centre, 0.0)));
        places.into_iter().zip(terms).for_each(|(place, term)| merged[place].1 += term.1);
        let (distinct, places) = copies.distinct(points.iter().copied());
        let values = self.plain_sums::<T>(&merged, &distinct, threads)?;
        Ok(places.into_iter().map(|place| values[place]).collect())
    }

    fn plain_sums<T: Real>(
        &self,
        terms: &[(usize, f64)],
        points: &[usize],
        threads: Threads,
    ) -> Result<Vec<f64>> {
        let mut values = vec![0.0; points.len()];
        if let Some((recipe, samples)) = &self.fast {
            let coefficients = Sparse::row(terms.iter().map(|term| term.1));
            let centres = &Vec::from_iter(terms.iter().map(|term| samples[term.0]));
            let points = Vec::from_iter(points.iter().map(|&point| samples[point]));
            add_values::<T>(
                recipe,
                Functions { centres, coefficients: &coefficients },
                &points,
                &mut values,
                threads,
            );
            return Ok(values);
        }
        for terms in terms.chunks(BATCH) {
            let (centres, betas): (Vec<usize>, Vec<f64>) = terms.iter().copied().unzip();
            for (points, values) in points.chunks(BATCH).zip(values.chunks_mut(BATCH)) {
                let block = self.gram.block(&centres, points)?;
                values
                    .iter_mut()
                    .zip(block.as_slice().chunks(centres.len()))
                    .for_each(|(value, column)| *value += dot(column, &betas));
            }
        }
        Ok(values)
    }

    /// The [`sums`](Self::sums) in double precision at the terms' own points. One thread gains as much from symmetry as two would.
    pub(super) fn sums_at_terms(&self, terms: &[(usize, f64)], threads: Threads) -> Result<Vec<f64>> {
        let (points, betas): (Vec<usize>, Vec<f64>) = terms.iter().copied().unzip();
        match &self.fast {
            Some((recipe, samples))
                if recipe.layout != Layout::Postings
                    && threads.for_flops(recipe.cost * terms.len().pow(2) as f64) <= 2 =>
            {
                Ok(values_at_centres(
                    recipe,
                    &Vec::from_iter(points.iter().map(|&point| samples[point])),
                    &betas,
                ))
            }
            _ => self.sums::<f64>(terms, &points, threads),
        }
    }
}

/// Rows of a Gram matrix on some of its columns, each computed when it is first needed.
pub(crate) struct Block<T> {
    /// The points that the columns stand for. They may repeat.
    pub(super) columns: Vec<usize>,
    tile: Option<Tile<T>>,
    /// For a precomputed kernel, the feature that holds the values of each column.
    numbers: Vec<u32>,
    stride: usize,
    /// Those beyond the `count` are spare.
    rows: Vec<Aligned<T>>,
    /// For each point, the number of its row, if it has one.
    slots: Vec<Option<u32>>,
    count: usize,
}

impl<T: Real> Block<T> {
    pub(super) fn new(order: usize) -> Self {
        Self {
            columns: Vec::new(),
            tile: None,
            numbers: Vec::new(),
            stride: 0,
            rows: Vec::new(),
            slots: vec![None; order],
            count: 0,
        }
    }

    /// Starts again on other columns, unless they are the same.
    pub(super) fn focus(&mut self, source: &Source<'_>, columns: Vec<usize>) {
        if columns == self.columns {
            return;
        }
        self.columns.iter().for_each(|&point| self.slots[point] = None);
        self.stride = columns.len().next_multiple_of(MOST_LANES);
        if let Some((recipe, samples)) = &source.fast {
            let tile = self.tile.get_or_insert_with(Tile::new);
            tile.load(recipe, &Vec::from_iter(columns.iter().map(|&point| samples[point])));
        }
        if let Some((Standard::Precomputed, samples)) = &source.plain {
            self.numbers = columns.iter().map(|&point| samples[point].feature(0) as u32).collect();
        }
        self.rows.retain(|row| row.len() >= self.stride);
        (self.columns, self.count) = (columns, 0);
    }

    /// Gives back the memory of its rows.
    pub(super) fn release(&mut self) {
        self.columns.iter().for_each(|&point| self.slots[point] = None);
        (self.rows, self.count) = (Vec::new(), 0);
    }

    /// Makes sure of the rows of some of the columns' points.
    pub(super) fn fetch(&mut self, source: &Source<'_>, points: impl Iterator<Item = usize>) -> Result<()> {
        let (first, mut missing) = (self.count, Vec::new());
        for point in points {
            if !self.has(point) {
                (self.slots[point], self.count) = (Some(self.count as u32), self.count + 1);
                missing.push(point);
            }
        }
        self.rows.resize_with(self.count.max(self.rows.len()), || Aligned::zeros(self.stride));
        let rows = &mut self.rows[first..self.count];
        if let (Some(tile), Some((recipe, samples))) = (&mut self.tile, &source.fast) {
            let queries = Queries::new(recipe, missing.iter().map(|&point| samples[point]));
            tile.sweep(recipe, &queries, 0..missing.len(), Rows(rows));
            return Ok(());
        }
        for (row, point) in rows.iter_mut().zip(missing) {
            match &source.plain {
                Some((Standard::Precomputed, samples)) => {
                    fill(row, samples[point].features(self.numbers.iter().copied()))
                }
                Some((kernel, samples)) => fill(
                    row,
                    self.columns.iter().map(|&other| kernel.evaluate(samples[other], samples[point])),
                ),
                None => fill(row, source.gram.block(&self.columns, &[point])?.iter().copied()),
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn has(&self, point: usize) -> bool {
        self.slots[point].is_some()
    }

    /// A row that has been fetched.
    #[inline]
    pub(crate) fn row(&self, point: usize) -> Option<&[T]> {
        Some(&self.rows[self.slots[point]? as usize][..self.columns.len()])
    }

    /// How many values it has computed on these columns.
    pub(crate) fn filled(&self) -> usize {
        self.count * self.columns.len()
    }
}

fn fill<T: Real>(row: &mut [T], values: impl Iterator<Item = f64>) {
    row.iter_mut().zip(values).for_each(|(slot, value)| *slot = T::of(value));
}
