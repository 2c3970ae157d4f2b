//! The products `AFB` of a [Schur complement](super::schur), on its pattern.
//!
//! A batch of matrices `F` goes through this together, one in each lane of a vector register, so the scattered accesses are paid
//! for once a batch.

use std::ops::Range;

use faer::Par;

use super::outer::OuterProducts;
use crate::linalg::packed::Multiplier;
use crate::linalg::padded::{LINE, Line, Padded};
use crate::linalg::vector::{norm_inf, vectorised};
use crate::linalg::{Sparse, Strips, Threads};

/// A matrix product does about this many multiplications in the time of one on scattered entries.
pub(super) const DENSE_ADVANTAGE: usize = 12;

/// A matrix of more outer products than this is multiplied out by itself, or its whole batch would pay for them.
const MOST_BATCHED_TERMS: usize = 12;

/// Scratch storage for a product `left·rightᵀ`, or for a batch of them.
pub(super) struct Batch {
    left: Padded,
    right: Padded,
    whole: Padded,
    /// Row by row and term by term, a batch's `left` and `right`.
    factors: Vec<[Line; 2]>,
    /// For one matrix, each `uᵣᵀAwₛ` and `uᵣᵀBwₛ`.
    overlaps: Vec<[f64; 2]>,
    /// The products plus their transposes, on the pattern.
    pub(super) on_pattern: Vec<Line>,
    strips: Option<Strips>,
    par: Par,
}

impl Batch {
    /// For matrices of this order, and a pattern of so many places.
    pub(super) fn new(order: usize, places: usize, threads: Threads) -> Self {
        let zeros = || Padded::zeros(order, order);
        Self {
            left: zeros(),
            right: zeros(),
            whole: zeros(),
            factors: Vec::new(),
            overlaps: Vec::new(),
            on_pattern: vec![[0.0; LINE]; places],
            strips: Strips::new(order, threads),
            par: threads.par((order as f64).powi(3) / 2.0),
        }
    }

    pub(super) fn bytes(order: usize, places: usize) -> usize {
        size_of::<f64>() * (3 * order * order + LINE * places)
    }

    /// For the matrices with these terms, puts each `AFB` on the pattern, and returns each `⟨F, AFB⟩`.
    pub(super) fn multiply(
        &mut self,
        (outer, matrices): (&OuterProducts, &[Range<usize>]),
        [a, b]: [&Padded; 2],
        pattern: &[(u32, u32)],
    ) -> Line {
        let width =
            matrices.iter().map(Range::len).filter(|&count| count <= MOST_BATCHED_TERMS).max().unwrap_or(0);
        self.factors.resize(width * a.rows(), [[0.0; LINE]; 2]);
        self.on_pattern[..pattern.len()].fill([0.0; LINE]);
        let mut diagonal = [0.0; LINE];
        for (lane, terms) in matrices.iter().enumerate() {
            self.left.set_combinations(a, terms.len(), |r| outer.left.column(terms.start + r));
            self.right.set_combinations(b, terms.len(), |r| outer.right.column(terms.start + r));
            self.whole.set_combinations(a, terms.len(), |r| outer.right.column(terms.start + r));
            diagonal[lane] = self.trace(&outer.left, terms);
            if terms.len() > width {
                self.multiply_alone(lane, pattern, terms.len(), None);
            }
            self.join_batch(lane, width, if terms.len() > width { 0 } else { terms.len() });
        }
        self.multiply_together(pattern, width);
        diagonal
    }

    /// Puts `AXB` on the pattern, in the first lane.
    pub(super) fn multiply_matrix(
        &mut self,
        x: &Multiplier<'_>,
        [a, b]: [&Padded; 2],
        pattern: &[(u32, u32)],
    ) {
        if let Some(strips) = self.strips
            && DENSE_ADVANTAGE * pattern.len() < a.rows().pow(2)
            && let Some(x) = x.to_sparse(a.rows())
        {
            let entries = strips.product_at(pattern, [a, b], &x);
            self.on_pattern.iter_mut().zip(entries).for_each(|(products, entry)| products[0] = entry);
        } else {
            x.write_premultiplied(&mut self.left, a, &mut self.whole, self.par);
            self.on_pattern.iter_mut().for_each(|products| products[0] = 0.0);
            self.multiply_alone(0, pattern, a.rows(), Some(b));
        }
    }

    /// `tr(AF·BF)`, given the `uᵣ` of `F`, with `Awᵣ` in `whole` and `Bwᵣ` in `right`. Unlike `⟨F, AFB⟩` it cannot drown in
    /// the rounding of `AFB`, where `F` is nearly orthogonal to `A` or `B`.
    fn trace(&mut self, u: &Sparse, terms: &Range<usize>) -> f64 {
        let (count, whole, right) = (terms.len(), self.whole.as_ref(), self.right.as_ref());
        self.overlaps.clear();
        self.overlaps.resize(count * count, [0.0; 2]);
        for (r, row) in terms.clone().zip(self.overlaps.chunks_exact_mut(count.max(1))) {
            for (i, value) in u.column(r) {
                for (sums, (a, b)) in row.iter_mut().zip(whole.row(i).iter().zip(right.row(i).iter())) {
                    *sums = [sums[0] + value * a, sums[1] + value * b];
                }
            }
        }
        let pair = |r: usize, s: usize| self.overlaps[r * count + s][0] * self.overlaps[s * count + r][1];
        (0..count).map(|r| (0..count).map(|s| pair(r, s)).sum::<f64>()).sum()
    }

    /// Copies the first `count` columns of `left` and `right` into a lane, and fills it up to `width` with zeros.
    fn join_batch(&mut self, lane: usize, width: usize, count: usize) {
        for r in 0..width {
            let slots = self.factors.chunks_exact_mut(width).map(|row| &mut row[r]);
            if r < count {
                let values = self.left.column(r).iter().zip(self.right.column(r));
                slots
                    .zip(values)
                    .for_each(|(slot, (&left, &right))| (slot[0][lane], slot[1][lane]) = (left, right));
            } else {
                slots.for_each(|slot| (slot[0][lane], slot[1][lane]) = (0.0, 0.0));
            }
        }
    }

    /// Adds the products of the batch.
    fn multiply_together(&mut self, pattern: &[(u32, u32)], width: usize) {
        let row = |i: u32| &self.factors[i as usize * width..][..width];
        vectorised(
            #[inline(always)]
            || {
                for (products, &(i, j)) in self.on_pattern.iter_mut().zip(pattern) {
                    let mut sums = *products;
                    for ([left_i, right_i], [left_j, right_j]) in row(i).iter().zip(row(j)) {
                        for k in 0..LINE {
                            sums[k] += left_i[k] * right_j[k] + left_j[k] * right_i[k];
                        }
                    }
                    *products = sums;
                }
            },
        );
    }

    /// Adds to one lane the product of the first `count` columns, entry by entry or from the whole. A matrix that is
    /// given stands in for `right`.
    fn multiply_alone(&mut self, lane: usize, pattern: &[(u32, u32)], count: usize, right: Option<&Padded>) {
        let (left, right) = (&self.left, right.unwrap_or(&self.right));
        let in_use: Vec<usize> = (0..count).filter(|&r| norm_inf(left.column(r)) != 0.0).collect();
        let places = pattern.iter().map(|&(i, j)| (i as usize, j as usize));
        if 2 * DENSE_ADVANTAGE * in_use.len() * pattern.len() > count * left.rows().pow(2) {
            self.whole.set_product(left, right.as_ref().subcols(0, count).transpose(), self.par);
            for (products, (i, j)) in self.on_pattern.iter_mut().zip(places) {
                products[lane] += self.whole[(i, j)] + self.whole[(j, i)];
            }
            return;
        }
        for (u, v) in in_use.into_iter().map(|r| (left.column(r), right.column(r))) {
            for (products, (i, j)) in self.on_pattern.iter_mut().zip(places.clone()) {
                products[lane] += u[i] * v[j] + u[j] * v[i];
            }
        }
    }
}
