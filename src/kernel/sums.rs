//! Weighted sums of a standard kernel's values, which are never stored.

use nalgebra::DMatrix;
use pulp::{Arch, Simd};

use super::recipe::{Layout, REGISTERS, Recipe};
use super::tile::{BATCH, Queries, Rows, Sink, Tile};
use super::{Kernel, LongSums, Sample, Standard};
use crate::linalg::aligned::Aligned;
use crate::linalg::lanes::{Lanes, Real};
use crate::linalg::vector::vectorised;
use crate::linalg::{Sparse, Threads};

/// Terms that are added up in single precision before their sum joins one in double.
const RUN: usize = 16;

/// Samples in a tile of postings, whose every query pays for a look at each of its features.
const POSTINGS: usize = 2048;

/// Laying a sample out costs as much as this many of its kernel values.
pub(super) const LOADING: f64 = 50.0;

/// The most numbers in a linear kernel's weight vectors.
pub(super) const MAX_WEIGHTS: usize = 20_000_000;

/// Functions `Σ βᵢk(xᵢ, ·)` on the same centres.
#[derive(Clone, Copy)]
pub(super) struct Functions<'a> {
    pub(super) centres: &'a [&'a Sample],
    /// A row for each function, and a column for each centre.
    pub(super) coefficients: &'a Sparse,
}

/// Adds each function's value at each point to `values`, which lists them point by point.
pub(super) fn add_values<T: Real>(
    recipe: &Recipe,
    functions: Functions<'_>,
    points: &[&Sample],
    values: &mut [f64],
    threads: Threads,
) {
    let Functions { centres, coefficients } = functions;
    if centres.is_empty() || values.is_empty() {
        return;
    }
    let (queries, outputs) = (Queries::<T>::new(recipe, centres.iter().copied()), coefficients.rows());
    let tile_size = if recipe.layout == Layout::Postings { POSTINGS } else { recipe.width };
    let run = if T::IS_SINGLE {
        RUN.max(4 * outputs).max(if recipe.bands.0 > 1 { BATCH } else { 0 })
    } else {
        centres.len()
    };
    let flops = points.len() as f64 * (centres.len() as f64 + LOADING) * recipe.cost;
    threads.share_out(flops, points.chunks(tile_size).zip(values.chunks_mut(tile_size * outputs)), |tiles| {
        let (mut tile, mut sums) = (Tile::new(), Aligned::<T>::zeros(outputs * tile_size));
        let mut totals = vec![0.0; sums.len()];
        for (points, values) in tiles {
            tile.load(recipe, points);
            totals.fill(0.0);
            for first in (0..queries.len()).step_by(run) {
                let sink = Weighing { coefficients, sums: &mut sums, stride: tile_size };
                tile.sweep(recipe, &queries, first..queries.len().min(first + run), sink);
                vectorised(
                    #[inline(always)]
                    || {
                        for (total, sum) in totals.iter_mut().zip(sums.iter_mut()) {
                            *total += std::mem::replace(sum, T::zero()).as_();
                        }
                    },
                );
            }
            for (lane, values) in values.chunks_mut(outputs).enumerate() {
                values
                    .iter_mut()
                    .zip(totals[lane..].iter().step_by(tile_size))
                    .for_each(|(value, total)| *value += total);
            }
        }
    });
}

struct Weighing<'a, T> {
    coefficients: &'a Sparse,
    sums: &'a mut [T],
    stride: usize,
}

impl<T: Real> Sink<T> for Weighing<'_, T> {
    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, query: usize, first: usize, values: &[Lanes<S, T>; REGISTERS]) {
        for (function, coefficient) in self.coefficients.column(query) {
            add_multiple(simd, &mut self.sums[function * self.stride + first..], T::of(coefficient), values);
        }
    }
}

#[inline(always)]
fn add_multiple<S: Simd, T: Real>(simd: S, sums: &mut [T], factor: T, values: &[Lanes<S, T>; REGISTERS]) {
    // With a loop of a known length, the values stay in registers.
    let sums = Lanes::<S, T>::registers_mut(&mut sums[..REGISTERS * Lanes::<S, T>::COUNT]);
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum = value.mul_add(Lanes::splat(simd, factor), Lanes::load(simd, *sum)).register();
    }
}

/// One function's values at its own centres. Each kernel value is computed once, for both of its points.
pub(super) fn values_at_centres(recipe: &Recipe, centres: &[&Sample], betas: &[f64]) -> Vec<f64> {
    let (queries, width) = (Queries::<f64>::new(recipe, centres.iter().copied()), recipe.width);
    let (mut tile, mut across) = (Tile::new(), Aligned::zeros(centres.len() * width / REGISTERS));
    let [mut values, mut padded] =
        [(); 2].map(|()| Aligned::<f64>::zeros(centres.len().next_multiple_of(width)));
    padded[..betas.len()].copy_from_slice(betas);
    for (number, (points, sums)) in centres.chunks(width).zip(values.chunks_mut(width)).enumerate() {
        let start = number * width;
        tile.load(recipe, points);
        tile.sweep(
            recipe,
            &queries,
            0..start + points.len(),
            BothWays { betas: &padded, start, sums, across: &mut across },
        );
    }
    values
        .iter()
        .zip(across.chunks(width / REGISTERS))
        .map(|(value, lanes)| value + lanes.iter().sum::<f64>())
        .collect()
}

/// For a tile of one panel, whose centres begin at `start`.
struct BothWays<'a> {
    betas: &'a [f64],
    start: usize,
    sums: &'a mut [f64],
    /// For each earlier centre, a register of what later panels have added to its value.
    across: &'a mut [f64],
}

impl Sink<f64> for BothWays<'_> {
    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, query: usize, _: usize, values: &[Lanes<S, f64>; REGISTERS]) {
        add_multiple(simd, self.sums, self.betas[query], values);
        let width = REGISTERS * Lanes::<S, f64>::COUNT;
        if query < self.start {
            let slot = &mut Lanes::<S, f64>::registers_mut(self.across)[query];
            let mut sum = Lanes::load(simd, *slot);
            for (value, beta) in
                values.iter().zip(Lanes::<S, f64>::registers(&self.betas[self.start..][..width]))
            {
                sum = value.mul_add(Lanes::load(simd, *beta), sum);
            }
            *slot = sum.register();
        }
    }
}

impl Standard {
    /// Each function's value at each point, point by point; `None` if `T` or vector instructions do not suit the samples.
    pub(super) fn values<T: Real>(
        self,
        functions: Functions<'_>,
        points: &[&Sample],
        threads: Threads,
    ) -> Option<Vec<f64>> {
        let recipe = Recipe::new::<T>(self, functions.centres.iter().chain(points).copied(), Arch::new())?;
        let outputs = functions.coefficients.rows();
        let mut values = vec![0.0; points.len() * outputs];
        if self != Self::Linear || recipe.numbering.count.saturating_mul(outputs) > MAX_WEIGHTS {
            add_values::<T>(&recipe, functions, points, &mut values, threads);
            return Some(values);
        }
        let mut sums = LongSums::zeros(recipe.numbering.count * outputs);
        for (function, centre, beta) in functions.coefficients.entries() {
            recipe.numbering.each(functions.centres[centre], |feature, x| {
                sums.add(feature * outputs + function, beta, x)
            });
        }
        let weights = sums.rounded();
        for (point, values) in points.iter().zip(values.chunks_mut(outputs.max(1))) {
            recipe.numbering.each(point, |feature, x| {
                values
                    .iter_mut()
                    .zip(&weights[feature * outputs..])
                    .for_each(|(value, weight)| *value += x * weight);
            });
        }
        Some(values)
    }

    /// The matrix of `k(rows[i], columns[j])`.
    pub(super) fn matrix(self, rows: &[&Sample], columns: &[&Sample], arch: Arch) -> DMatrix<f64> {
        if self == Self::Precomputed {
            let (numbers, mut values) = (
                Vec::from_iter(rows.iter().map(|row| row.feature(0) as u32)),
                Vec::with_capacity(rows.len() * columns.len()),
            );
            columns.iter().for_each(|column| values.extend(column.features(numbers.iter().copied())));
            return DMatrix::from_vec(rows.len(), columns.len(), values);
        }
        let Some(recipe) = Recipe::new::<f64>(self, rows.iter().chain(columns).copied(), arch) else {
            return DMatrix::from_fn(rows.len(), columns.len(), |i, j| self.evaluate(rows[i], columns[j]));
        };
        let (queries, mut tile) = (Queries::<f64>::new(&recipe, columns.iter().copied()), Tile::new());
        let size = if recipe.layout == Layout::Postings { POSTINGS } else { recipe.width };
        let (mut matrix, mut values) = (DMatrix::zeros(rows.len(), columns.len()), Vec::new());
        for (number, rows) in rows.chunks(size).enumerate() {
            tile.load(&recipe, rows);
            let stride = tile.padded();
            values.resize(stride * columns.len(), 0.0);
            tile.sweep(
                &recipe,
                &queries,
                0..columns.len(),
                Rows(&mut Vec::from_iter(values.chunks_mut(stride))),
            );
            for (mut column, values) in matrix.column_iter_mut().zip(values.chunks(stride)) {
                column.rows_mut(number * size, rows.len()).copy_from_slice(&values[..rows.len()]);
            }
        }
        matrix
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Polynomial, Rbf, Sigmoid};
    use crate::linalg::lanes::instruction_sets;

    #[test]
    fn every_instruction_set_layout_and_precision_agrees_with_single_values() -> crate::Result<()> {
        let mut layouts = Vec::new();
        for (spread, size) in [(1, 0.3), (1, 3.0), (997, 0.3)] {
            let sample = |i: u32| {
                Sample::sparse((0..6).map(|j| (j + 6 * (i % spread), size * f64::from(i * j + j).sin())))
            };
            let samples: Vec<Sample> = (0..150).map(sample).collect::<crate::Result<_>>()?;
            let (points, betas) =
                (Vec::from_iter(&samples), Vec::from_iter((0..70).map(|k| (0, k, f64::from(k).cos()))));
            let functions =
                Functions { centres: &points[..70], coefficients: &Sparse::from_triplets(1, 70, &betas) };
            let kernels = [
                Standard::Linear,
                Polynomial::new(5, 0.03, 0.5)?.into(),
                Rbf::with_gamma(0.4)?.into(),
                Sigmoid::new(2.0, -0.3)?.into(),
            ];
            for (kernel, arch) in kernels
                .into_iter()
                .flat_map(|kernel| instruction_sets().into_iter().map(move |arch| (kernel, arch)))
            {
                let exact = DMatrix::from_fn(150, 70, |i, j| kernel.evaluate(points[i], points[j]));
                assert!(
                    (kernel.matrix(&points, functions.centres, arch) - &exact).amax() < 2e-14 * exact.amax()
                );
                let (recipe, mut values) =
                    (Recipe::new::<f32>(kernel, points.iter().copied(), arch).unwrap(), vec![0.0; 150]);
                add_values::<f32>(&recipe, functions, &points, &mut values, Threads::All);
                let expected = &exact * nalgebra::DVector::from_iterator(70, betas.iter().map(|beta| beta.2));
                assert!(
                    (expected - nalgebra::DVector::from(values)).amax() < 1e-5 * exact.amax(),
                    "{kernel:?} {arch:?}"
                );
                layouts.push(recipe.layout);
            }
        }
        assert!(
            [Layout::Products, Layout::Differences, Layout::Postings]
                .iter()
                .all(|layout| layouts.contains(layout))
        );
        Ok(())
    }
}
