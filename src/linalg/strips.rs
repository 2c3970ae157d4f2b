//! Products of large dense matrices with sparse ones, and with the inverse of a sparse [`Root`].
//!
//! Their time goes to memory, not to arithmetic. So a strip of rows is taken through a whole product while it is in the cache,
//! no other matrix is formed, and threads share the strips.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};
use std::ops::Range;

use super::packed::packed_place;
use super::padded::{LINE, Line, Padded, add_line, total};
use super::vector::{add_scaled, vectorised};
use super::{Root, Sparse, Threads};

const HEIGHT: usize = 4 * LINE;

/// So many columns of a strip fit the first cache.
const WINDOW: usize = 2 * HEIGHT;

/// Below this order whole matrices stay in the cache.
const LEAST_ORDER: usize = 128;

/// Each entry of a product takes about the time of so many multiplications.
const FLOPS_PER_ENTRY: f64 = 64.0;

/// For symmetric matrices of one order. A root must be sparse, since a dense one may use threads itself.
#[derive(Clone, Copy)]
pub(crate) struct Strips {
    order: usize,
    threads: Threads,
}

impl Strips {
    /// `None` if strips gain nothing at this order.
    pub(crate) fn new(order: usize, threads: Threads) -> Option<Self> {
        (order >= LEAST_ORDER).then_some(Self { order, threads })
    }

    /// Adds `factor` times the symmetric part of `WX(LLᵀ)⁻¹` to `out`. That and `W` are packed.
    pub(crate) fn add_sandwich(self, out: &mut [f64], factor: f64, w: &[f64], x: &Sparse, root: &Root) {
        self.each(
            || [self.strip(), self.strip()],
            |rows, [left, product]| {
                for (j, places) in self.below(rows) {
                    let entries = left.column_mut(j).iter_mut().zip(&w[places]);
                    entries.for_each(|(entry, value)| *entry = FRAC_1_SQRT_2 * value);
                }
                for (lane, first, places) in Self::before(rows) {
                    (first..).zip(&w[places]).for_each(|(j, value)| left[(lane, j)] = FRAC_1_SQRT_2 * value);
                }
                rows.clone().enumerate().for_each(|(lane, i)| left[(lane, i)] = w[packed_place(i, i).0]);
                product.set_combinations(left, self.order, |j| x.column(j));
                root.divide(product);
                rows.clone().enumerate().for_each(|diagonal| product[diagonal] *= SQRT_2);
            },
            |rows, [_, product]| {
                let factor = FRAC_1_SQRT_2 * factor;
                for (lane, first, places) in Self::before(&rows) {
                    (first..).zip(&mut out[places]).for_each(|(j, sum)| *sum += factor * product[(lane, j)]);
                }
                for (j, places) in self.below(&rows) {
                    out[places]
                        .iter_mut()
                        .zip(product.column(j))
                        .for_each(|(sum, entry)| *sum += factor * entry);
                }
            },
        );
    }

    /// Writes the whole of `(LLᵀ)⁻¹`.
    pub(crate) fn write_inverse(self, inverse: &mut Padded, root: &Root) {
        self.each(
            || self.strip(),
            |rows, strip| {
                strip.clear();
                rows.clone().enumerate().for_each(|diagonal| strip[diagonal] = 1.0);
                root.divide(strip);
            },
            |rows, strip| {
                for j in 0..rows.end {
                    inverse.column_mut(j)[rows.clone()].copy_from_slice(&strip.column(j)[..rows.len()]);
                }
            },
        );
        inverse.symmetrise(|_, below| below);
    }

    /// The entries of `AXB + BXA` at these places.
    pub(crate) fn product_at(self, places: &[(u32, u32)], [a, b]: [&Padded; 2], x: &Sparse) -> Vec<f64> {
        let mut entries = vec![0.0; places.len()];
        self.each(
            || (Padded::zeros(self.order, HEIGHT), [self.strip(), self.strip()], vec![0.0; places.len()]),
            |rows, (ax, [xa, right], parts)| {
                ax.set_combinations(a, rows.len(), |lane| x.column(rows.start + lane));
                (rows.len()..HEIGHT).for_each(|lane| ax.column_mut(lane).fill(0.0));
                xa.as_mut().copy_from(ax.as_ref().transpose());
                for j in 0..self.order {
                    right.column_mut(j)[..rows.len()].copy_from_slice(&b.column(j)[rows.clone()]);
                }
                vectorised(
                    #[inline(always)]
                    || {
                        for (part, &(i, j)) in parts.iter_mut().zip(places) {
                            let [ij, ji] = [(i, j), (j, i)].map(
                                #[inline(always)]
                                |(i, j)| by_lanes(xa.column(i as usize), right.column(j as usize)),
                            );
                            *part = total(&add_line(ij, 1.0, &ji));
                        }
                    },
                );
            },
            |_, (.., parts)| add_scaled(&mut entries, 1.0, parts),
        );
        entries
    }

    fn strip(self) -> Padded {
        Padded::zeros(HEIGHT, self.order)
    }

    /// As [`Threads::in_order`], with the rows of each strip for a job.
    fn each<S>(
        self,
        storage: impl Fn() -> S + Sync,
        prepare: impl Fn(&Range<usize>, &mut S) + Sync,
        commit: impl FnMut(Range<usize>, &S) + Send,
    ) {
        let strips = (0..self.order).step_by(HEIGHT).map(|top| top..self.order.min(top + HEIGHT));
        self.threads.in_order(
            FLOPS_PER_ENTRY * (self.order as f64).powi(2),
            strips,
            storage,
            prepare,
            commit,
        );
    }

    /// For each column of a strip, the places in a packed matrix of its entries that mirror those below the diagonal.
    fn below(self, rows: &Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        (rows.start..self.order)
            .map(|j| (j, packed_place(j, rows.start).0..packed_place(j, j.min(rows.end)).0))
    }

    /// The rest of the strip, a window at a time. Each piece of a row comes with its lane and its first column.
    fn before(rows: &Range<usize>) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        (0..=rows.start).step_by(WINDOW).flat_map(move |first| {
            let places =
                move |i: usize| packed_place(i, first).0..packed_place(i, i.min(first + WINDOW - 1)).0 + 1;
            rows.clone().enumerate().map(move |(lane, i)| (lane, first, places(i)))
        })
    }
}

/// The inner product of two columns of strips, in parts that add up.
#[inline(always)]
fn by_lanes(left: &[f64], right: &[f64]) -> Line {
    let mut sums = [0.0; LINE];
    for (left, right) in
        left[..HEIGHT].as_chunks::<LINE>().0.iter().zip(right[..HEIGHT].as_chunks::<LINE>().0)
    {
        (0..LINE).for_each(|k| sums[k] += left[k] * right[k]);
    }
    sums
}

#[cfg(test)]
mod tests {
    use faer::{Mat, Par};

    use super::*;
    use crate::linalg::dense::mirrored;
    use crate::linalg::packed::{packing, unpack};

    /// The order leaves a short last strip, and is enough for threads.
    const ORDER: usize = 365;

    fn band(width: usize, diagonal: f64) -> Mat<f64> {
        let off = |i: usize, j: usize| f64::from(i.abs_diff(j) <= width) * ((i * j + width) as f64).sin();
        Mat::from_fn(ORDER, ORDER, |i, j| if i == j { diagonal } else { off(i, j) })
    }

    #[test]
    fn each_product_is_that_of_whole_matrices_on_any_number_of_threads() {
        let (w, x, z) = (band(ORDER, 1.0), band(3, -0.5), band(2, 5.0));
        let packed =
            |matrix: &Mat<f64>| Vec::from_iter(packing(ORDER).map(|(i, j, weight)| weight * matrix[(i, j)]));
        let (sparse, places) = (Sparse::from_dense(x.as_ref()), [(0, 0), (364, 3), (200, 199), (364, 364)]);
        let mut root = Root::new(ORDER, Par::Seq);
        assert!(root.factor(&packed(&z)) && root.is_sparse());
        let [one, all] = [Threads::AtMost(1), Threads::All].map(|threads| {
            let (strips, mut inverse, mut sum) =
                (Strips::new(ORDER, threads).unwrap(), Padded::of(&w), packed(&x));
            strips.write_inverse(&mut inverse, &root);
            strips.add_sandwich(&mut sum, -2.0, &packed(&w), &sparse, &root);
            (
                inverse.as_ref().to_owned(),
                sum,
                strips.product_at(&places, [&Padded::of(&w), &inverse], &sparse),
            )
        });
        assert!(one == all);
        let (inverse, sum, entries) = one;
        assert!((&inverse * &z - Mat::<f64>::identity(ORDER, ORDER)).norm_max() < 1e-14);
        let both = &w * &x * &inverse + &inverse * &x * &w;
        assert!((mirrored(unpack(&sum)) + &both - &x).norm_max() < 1e-13);
        assert!(
            places
                .iter()
                .zip(entries)
                .all(|(&(i, j), entry)| (both[(i as usize, j as usize)] - entry).abs() < 1e-13)
        );
    }
}
