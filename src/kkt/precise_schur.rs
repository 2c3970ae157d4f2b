//! The [Schur complement](super::schur) in twice the working precision.
//!
//! Its condition grows as `1/μ²`, so in `f64` it loses its least eigenvalues at about `μ = 10⁻⁸`. With `Fᵢ = Σ uᵣwᵣᵀ`, its entries
//! are `Σ (uᵣᵀAuₛ)(wᵣᵀBwₛ)`. Those form a Gram matrix whatever rounding has done to `A`, `B` and the terms, so only the sums need
//! more digits.

use std::ops::Range;

use super::outer::OuterProducts;
use crate::linalg::padded::Padded;
use crate::linalg::vector::vectorised;
use crate::linalg::{Doubled, Sparse, Threads};

/// So many terms go through the matrices together.
const BATCH: usize = 64;
type Batch = [Doubled; BATCH];

impl OuterProducts {
    /// The multiplications in [`Self::precise_products`].
    pub(super) fn precise_flops(&self) -> f64 {
        let entries = self.left.nonzeros() + self.right.nonzeros();
        entries as f64 * (self.left.columns() as f64 / 2.0 + self.left.rows() as f64)
    }

    /// Visits the parts of the product of each two `matrices`, which are given by their unknowns and terms, in the order of both.
    pub(super) fn precise_products(
        &self,
        matrices: &[(usize, Range<usize>)],
        [a, b]: [&Padded; 2],
        threads: Threads,
        visit: &mut (dyn FnMut(usize, usize, Doubled) + Send),
    ) {
        let owners =
            Vec::from_iter(matrices.iter().flat_map(|(unknown, terms)| terms.clone().map(move |_| *unknown)));
        let later = |batch: &[usize]| &matrices[matrices.partition_point(|matrix| matrix.0 < batch[0])..];
        let zeros = |count: usize| vec![[Doubled::default(); BATCH]; count];
        threads.in_order(
            Doubled::COST * self.precise_flops(),
            owners.chunks(BATCH).zip((0..).step_by(BATCH)),
            || [zeros(a.rows()), zeros(a.rows()), zeros(matrices.len())],
            |&(batch, first), [left, right, products]| {
                vectorised(
                    #[inline(always)]
                    || {
                        multiply(left, a, &self.left, first..first + batch.len());
                        multiply(right, b, &self.right, first..first + batch.len());
                        for (sums, (_, terms)) in products.iter_mut().zip(later(batch)) {
                            *sums = [Doubled::default(); BATCH];
                            for r in terms.clone() {
                                let (u, w) = (combine(left, &self.left, r), combine(right, &self.right, r));
                                for ((sum, u), &w) in sums.iter_mut().zip(&u).zip(&w) {
                                    *sum = sum.plus(u.normalised().times(w));
                                }
                            }
                        }
                    },
                )
            },
            |(batch, _), [.., products]| {
                for (sums, (unknown, _)) in products.iter().zip(later(batch)) {
                    for (&owner, &sum) in batch.iter().zip(sums).take_while(|entry| entry.0 <= unknown) {
                        visit(owner, *unknown, sum);
                    }
                }
            },
        );
    }
}

/// Writes, row by row, the products of a matrix with these columns.
#[inline(always)]
fn multiply(products: &mut [Batch], matrix: &Padded, vectors: &Sparse, columns: Range<usize>) {
    products.fill([Doubled::default(); BATCH]);
    for (place, s) in columns.enumerate() {
        for (k, weight) in vectors.column(s) {
            for (row, &entry) in products.iter_mut().zip(matrix.column(k)) {
                row[place] = row[place].plus(Doubled::product(weight, entry));
            }
        }
    }
}

/// The inner products of a column with those products.
#[inline(always)]
fn combine(products: &[Batch], vectors: &Sparse, column: usize) -> Batch {
    let mut sums = [Doubled::default(); BATCH];
    for (i, weight) in vectors.column(column) {
        for (sum, entry) in sums.iter_mut().zip(&products[i]) {
            *sum = sum.plus(entry.scaled(weight));
        }
    }
    sums
}
