//! Dense matrices whose columns are whole cache lines, so that no loop over one has a remainder.
//!
//! Their products and substitutions all come down to adding up multiples of columns. A strip of that sum stays in
//! registers, and the multiples may be sparse. Nothing is set up, so they also suit matrices too small for faer.

use std::ops::{Index, IndexMut};

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::Alarm;
use super::aligned::{Aligned, CACHE_LINE};
use super::vector::vectorised;

/// The numbers in a cache line.
pub(crate) const LINE: usize = CACHE_LINE / size_of::<f64>();

pub(crate) type Line = [f64; LINE];

/// `sum + factor·line`.
#[inline(always)]
pub(crate) fn add_line(mut sum: Line, factor: f64, line: &Line) -> Line {
    for k in 0..LINE {
        sum[k] += factor * line[k];
    }
    sum
}

#[inline(always)]
pub(crate) fn total(line: &Line) -> f64 {
    ((line[0] + line[4]) + (line[2] + line[6])) + ((line[1] + line[5]) + (line[3] + line[7]))
}

/// Up to this order a product stays in the first cache, and faer's packing gains nothing.
const SMALL_ORDER: usize = 48;

/// Both dimensions are filled up to whole lines with zeros.
pub(crate) struct Padded {
    rows: usize,
    columns: usize,
    stride: usize,
    values: Aligned<f64>,
}

impl Padded {
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        // An odd number of lines, so that the entries of one row do not all compete for one set of the cache.
        let stride = (rows.div_ceil(LINE) | 1) * LINE;
        Self { rows, columns, stride, values: Aligned::zeros(stride * columns.next_multiple_of(LINE)) }
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    /// The length of a column with its padding.
    #[inline]
    pub(crate) fn height(&self) -> usize {
        self.rows.next_multiple_of(LINE)
    }

    #[inline]
    pub(crate) fn column(&self, j: usize) -> &[f64] {
        &self.values[j * self.stride..][..self.height()]
    }

    #[inline]
    pub(crate) fn column_mut(&mut self, j: usize) -> &mut [f64] {
        let height = self.height();
        &mut self.values[j * self.stride..][..height]
    }

    pub(crate) fn as_ref(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice_with_stride(&self.values, self.rows, self.columns, self.stride)
    }

    pub(crate) fn as_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_column_major_slice_mut(
            &mut self.values,
            self.stride,
            self.columns.next_multiple_of(LINE),
        )
        .submatrix_mut(0, 0, self.rows, self.columns)
    }

    pub(crate) fn clear(&mut self) {
        self.values.fill(0.0);
    }

    pub(crate) fn set_identity(&mut self) {
        self.clear();
        (0..self.rows).for_each(|j| self[(j, j)] = 1.0);
    }

    /// Sets each pair of mirror images to a function of the one above the diagonal and the one below.
    pub(crate) fn symmetrise(&mut self, join: impl Fn(f64, f64) -> f64) {
        let (stride, values) = (self.stride, &mut *self.values);
        // A line's worth of columns at a time, so that every line that is fetched is used up.
        for top in (0..self.rows).step_by(LINE) {
            for j in top..self.rows {
                let (before, column) = values.split_at_mut(j * stride);
                let mirror_images = before[top * stride..].chunks_exact_mut(stride);
                for (above, earlier) in column[top..top + LINE].iter_mut().zip(mirror_images) {
                    *above = join(*above, earlier[j]);
                    earlier[j] = *above;
                }
            }
        }
    }

    /// Makes the first `count` columns combinations of those of `source`. `terms` gives their columns and weights.
    #[inline(always)]
    pub(crate) fn set_combinations<T: Terms>(
        &mut self,
        source: &Self,
        count: usize,
        terms: impl Fn(usize) -> T,
    ) {
        by_strips(self.height(), Combinations { target: self, source, count, terms });
    }

    /// Makes it `left·right`, with as many of the first columns of `left` as `right` has rows.
    pub(crate) fn set_product(&mut self, left: &Self, right: MatRef<'_, f64>, par: Par) {
        if self.rows <= SMALL_ORDER {
            return self.set_combinations(left, right.ncols(), |j| right.col(j).iter().copied().enumerate());
        }
        matmul(self.as_mut(), Accum::Replace, left.as_ref().subcols(0, right.nrows()), right, 1.0, par);
    }

    /// Takes from `x` a combination of a line's worth of columns, from the entry `(top, first)` on.
    pub(crate) fn subtract_columns(&self, x: &mut [f64], (top, first): (usize, usize), weights: Line) {
        let values = &self.values[first * self.stride + top..];
        by_strips(x.len(), Subtraction { x, values, stride: self.stride, weights });
    }

    /// For each column `j` of `sequence` in turn, takes its `terms` from it and multiplies what is left by `scales[j]`. It is left
    /// unfinished if the alarm rings.
    #[inline(always)]
    pub(crate) fn substitute<T: Terms>(
        &mut self,
        sequence: impl Iterator<Item = usize> + Clone,
        scales: &[f64],
        alarm: &Alarm,
        terms: impl Fn(usize) -> T,
    ) {
        by_strips(self.height(), Substitution { matrix: self, sequence, scales, alarm, terms });
    }
}

impl Index<(usize, usize)> for Padded {
    type Output = f64;

    #[inline]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.values[j * self.stride + i]
    }
}

impl IndexMut<(usize, usize)> for Padded {
    #[inline]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.values[j * self.stride + i]
    }
}

/// Columns, each with a weight.
pub(crate) trait Terms: Iterator<Item = (usize, f64)> {}

impl<T: Iterator<Item = (usize, f64)>> Terms for T {}

/// Work that treats all rows alike.
trait Stripwise {
    /// Does it for `HEIGHT` rows from `top`.
    fn run<const HEIGHT: usize>(&mut self, top: usize);
}

/// Four lines keep the adders busy, and still fit in sixteen registers of half a line.
#[inline(always)]
fn by_strips(height: usize, mut work: impl Stripwise) {
    vectorised(
        #[inline(always)]
        || {
            for top in (0..height).step_by(4 * LINE) {
                match (height - top) / LINE {
                    1 => work.run::<LINE>(top),
                    2 => work.run::<{ 2 * LINE }>(top),
                    3 => work.run::<{ 3 * LINE }>(top),
                    _ => work.run::<{ 4 * LINE }>(top),
                }
            }
        },
    );
}

/// The sum of the `terms` on the strip at which `values` start.
#[inline(always)]
fn strip_sum<const HEIGHT: usize>(values: &[f64], stride: usize, terms: impl Terms) -> [f64; HEIGHT] {
    let mut sum = [0.0; HEIGHT];
    for (j, weight) in terms {
        let strip = &values[j * stride..][..HEIGHT];
        for k in 0..HEIGHT {
            sum[k] += weight * strip[k];
        }
    }
    sum
}

struct Combinations<'a, F> {
    target: &'a mut Padded,
    source: &'a Padded,
    count: usize,
    terms: F,
}

impl<T: Terms, F: Fn(usize) -> T> Stripwise for Combinations<'_, F> {
    #[inline(always)]
    fn run<const HEIGHT: usize>(&mut self, top: usize) {
        let (source, stride) = (&self.source.values[top..], self.source.stride);
        for (j, column) in self.target.values.chunks_exact_mut(stride).take(self.count).enumerate() {
            column[top..][..HEIGHT].copy_from_slice(&strip_sum::<HEIGHT>(source, stride, (self.terms)(j)));
        }
    }
}

struct Subtraction<'a> {
    x: &'a mut [f64],
    values: &'a [f64],
    stride: usize,
    weights: Line,
}

impl Stripwise for Subtraction<'_> {
    #[inline(always)]
    fn run<const HEIGHT: usize>(&mut self, top: usize) {
        let sum =
            strip_sum::<HEIGHT>(&self.values[top..], self.stride, self.weights.iter().copied().enumerate());
        self.x[top..][..HEIGHT].iter_mut().zip(sum).for_each(|(x, sum)| *x -= sum);
    }
}

struct Substitution<'a, S, F> {
    matrix: &'a mut Padded,
    sequence: S,
    scales: &'a [f64],
    alarm: &'a Alarm,
    terms: F,
}

impl<S: Iterator<Item = usize> + Clone, T: Terms, F: Fn(usize) -> T> Stripwise for Substitution<'_, S, F> {
    #[inline(always)]
    fn run<const HEIGHT: usize>(&mut self, top: usize) {
        if self.alarm.has_rung() {
            return;
        }
        let (values, stride) = (&mut self.matrix.values[top..], self.matrix.stride);
        for j in self.sequence.clone() {
            let (known, scale) = (strip_sum::<HEIGHT>(values, stride, (self.terms)(j)), self.scales[j]);
            let strip = &mut values[j * stride..][..HEIGHT];
            for k in 0..HEIGHT {
                strip[k] = scale * (strip[k] - known[k]);
            }
        }
    }
}

#[cfg(test)]
impl Padded {
    pub(crate) fn of(matrix: &faer::Mat<f64>) -> Self {
        let mut padded = Self::zeros(matrix.nrows(), matrix.ncols());
        padded.as_mut().copy_from(matrix);
        padded
    }
}

#[cfg(test)]
mod tests {
    use faer::Mat;

    use super::*;

    #[test]
    fn strips_of_every_height_multiply_and_symmetrise_as_faer_does() {
        for order in [1, 8, 13, 24, 31, 45, 70] {
            let [a, b] =
                [1, 2].map(|seed| Mat::from_fn(order, order, |i, j| ((i * j + seed * i) as f64).sin()));
            let (mut product, expected) = (Padded::zeros(order, order), &a * &b);
            product.set_product(&Padded::of(&a), b.as_ref(), Par::Seq);
            assert!((product.as_ref() - &expected).norm_max() < 1e-12, "{order}");
            product.symmetrise(f64::midpoint);
            assert!((product.as_ref() - (&expected + expected.transpose()) / 2.0).norm_max() < 1e-12);
            assert!((0..order).all(|j| product.column(j)[order..].iter().all(|&entry| entry == 0.0)));
        }
    }
}
