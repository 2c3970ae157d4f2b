//! The Schur complement `FᵀHF` of a semidefinite cone: the numbers `⟨Fᵢ, A·Fⱼ·B⟩`, for symmetric matrices
//! `Fᵢ` that are usually very sparse.
//!
//! Each `A·Fⱼ·B` is formed from the [outer products](super::outer) of `Fⱼ`, and only at the places where a later matrix
//! has an entry (Fujisawa, Kojima and Nakata, 1997). Threads share the [batches](super::batch) of matrices.

use std::cmp::Reverse;
use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use faer::Mat;

use super::batch::{Batch, DENSE_ADVANTAGE};
use super::outer::OuterProducts;
use crate::linalg::packed::{Multiplier, packed_order, unpacked_place};
use crate::linalg::padded::{LINE, Line, Padded, add_line};
use crate::linalg::vector::vectorised;
use crate::linalg::{Doubled, Sparse, Threads};

/// The term `value·(eᵢeⱼᵀ + eⱼeᵢᵀ)`, as the place of `(i, j)` in the pattern and that value.
type Entry = (u32, f64);

pub(super) struct Schur {
    /// The unknown of the Newton system that each matrix multiplies. The densest come first, so that no
    /// product is summed over more entries than it was made from.
    unknowns: Vec<usize>,
    /// One packed matrix in each column.
    forms: Sparse,
    /// Their entries again, in the same order.
    entries: Vec<Entry>,
    /// Every place at which some matrix has an entry, and how many of the first serve the matrices after each.
    pattern: Vec<(u32, u32)>,
    needed: Vec<usize>,
    outer: OuterProducts,
    terms: Vec<Range<usize>>,
    /// For each batch, its products with every matrix from its own first on.
    values: Vec<Line>,
    /// One for each thread.
    batches: Vec<Batch>,
    threads: Threads,
    /// Roughly the multiplications in an update.
    flops: f64,
}

impl Schur {
    /// `forms` has a packed matrix for each of the `unknowns`.
    pub(super) fn new(forms: &Sparse, unknowns: &[usize], threads: Threads) -> Self {
        let order = packed_order(forms.rows());
        let (mut outer, mut lower) = (OuterProducts::new(order), Vec::new());
        let mut terms_of = |k: usize| {
            lower.clear();
            lower.extend(forms.column(k).map(|(index, value)| {
                let (i, j) = unpacked_place(index);
                (i as u32, j as u32, if i == j { value } else { FRAC_1_SQRT_2 * value })
            }));
            outer.push(&lower)
        };
        let mut sequence: Vec<(usize, Range<usize>)> =
            (0..unknowns.len()).map(|k| (k, terms_of(k))).collect();
        // Those of an entry or two keep their order, which is that of the system's memory.
        sequence.sort_by_key(|&(k, _)| Reverse(forms.span(k).len().max(2)));
        let mut sorted = Sparse::with_capacity(forms.rows(), sequence.len(), forms.nonzeros());
        sequence.iter().for_each(|&(k, _)| sorted.push_column(forms.column(k)));
        let (pattern, needed, entries) = lay_out(&sorted);
        let flops = (DENSE_ADVANTAGE * (outer.left.columns() * (order + pattern.len() / LINE))) as f64;
        let workers = match threads.for_sharing(flops) {
            1 => 1,
            count => {
                threads.affordable((count * Batch::bytes(order, pattern.len())) as f64).for_sharing(flops)
            }
        };
        Self {
            unknowns: sequence.iter().map(|&(k, _)| unknowns[k]).collect(),
            terms: sequence.into_iter().map(|(_, terms)| terms).collect(),
            batches: (0..workers).map(|_| Batch::new(order, pattern.len(), threads)).collect(),
            threads,
            flops,
            values: vec![[0.0; LINE]; (0..unknowns.len()).step_by(LINE).map(|k| unknowns.len() - k).sum()],
            forms: sorted,
            entries,
            pattern,
            needed,
            outer,
        }
    }

    pub(super) fn update(&mut self, scaling: [&Padded; 2]) {
        let (mut values, mut batches) = (std::mem::take(&mut self.values), std::mem::take(&mut self.batches));
        let (count, mut rest) = (self.unknowns.len(), &mut values[..]);
        let jobs =
            (0..count).step_by(LINE).map_while(|first| Some((first, rest.split_off_mut(..count - first)?)));
        let (threads, idle) = (Threads::AtMost(batches.len()), Mutex::new(batches.iter_mut()));
        threads.share_out(self.flops, jobs, |jobs| {
            let batch =
                idle.lock().unwrap_or_else(PoisonError::into_inner).next().expect("each thread has one");
            jobs.for_each(|(first, values)| self.write_batch(values, first, scaling, batch));
        });
        (self.values, self.batches) = (values, batches);
    }

    fn write_batch(&self, values: &mut [Line], first: usize, scaling: [&Padded; 2], batch: &mut Batch) {
        let terms = &self.terms[first..self.terms.len().min(first + LINE)];
        let diagonal = batch.multiply((&self.outer, terms), scaling, &self.pattern[..self.needed[first]]);
        vectorised(
            #[inline(always)]
            || {
                for (products, k) in values[1..].iter_mut().zip(first + 1..) {
                    let mut sums = [0.0; LINE];
                    for &(place, value) in &self.entries[self.forms.span(k)] {
                        sums = add_line(sums, value, &batch.on_pattern[place as usize]);
                    }
                    *products = sums;
                }
            },
        );
        values.iter_mut().zip(0..LINE).for_each(|(products, lane)| products[lane] = diagonal[lane]);
    }

    /// Each unknown's place among them, with its values beside itself and the later ones.
    fn columns(&self) -> impl Iterator<Item = (usize, impl Iterator<Item = f64>)> {
        let (count, mut rest) = (self.unknowns.len(), &self.values[..]);
        (0..count).step_by(LINE).flat_map(move |first| {
            let values = rest.split_off(..count - first).expect("each batch has its storage");
            (first..count)
                .zip(0..LINE)
                .map(move |(k, lane)| (k, values[lane..].iter().map(move |line| line[lane])))
        })
    }

    /// Visits each pair of unknowns once, in either order, with its value.
    pub(super) fn entries(&self, mut visit: impl FnMut(usize, usize, f64)) {
        for (k, values) in self.columns() {
            self.unknowns[k..]
                .iter()
                .zip(values)
                .for_each(|(&other, value)| visit(self.unknowns[k], other, value));
        }
    }

    /// Adds `sign` times those entries to a matrix in which the unknowns have these `places`. The first of a pair names the column.
    pub(super) fn add_to(&self, matrix: &mut Mat<f64>, places: &[usize], sign: f64) {
        let rows = Vec::from_iter(self.unknowns.iter().map(|&k| places[k]));
        for (k, values) in self.columns() {
            let column = matrix.col_as_slice_mut(rows[k]);
            rows[k..].iter().zip(values).for_each(|(&i, value)| column[i] += sign * value);
        }
    }

    /// The upper triangle for this scaling, in twice the precision, and in parts that add up.
    pub(super) fn precise_entries(
        &self,
        scaling: [&Padded; 2],
        visit: &mut (dyn FnMut(usize, usize, Doubled) + Send),
    ) {
        let mut matrices = Vec::from_iter(self.unknowns.iter().copied().zip(self.terms.iter().cloned()));
        matrices.sort_unstable_by_key(|matrix| matrix.0);
        self.outer.precise_products(&matrices, scaling, self.threads, visit);
    }

    /// The multiplications in that, and roughly in all else that an iteration does with this cone.
    pub(super) fn flops(&self) -> [f64; 2] {
        const PRODUCTS_PER_ITERATION: f64 = 10.0;
        [
            self.outer.precise_flops(),
            PRODUCTS_PER_ITERATION * (packed_order(self.forms.rows()) as f64).powi(3),
        ]
    }

    /// `packed += factor·Σ wᵢFᵢ`, where `w` is indexed as the Newton system is.
    pub(super) fn add_combination(&self, packed: &mut [f64], factor: f64, w: &[f64]) {
        for (k, weight) in self.unknowns.iter().map(|&i| factor * w[i]).enumerate() {
            self.forms.column(k).for_each(|(index, value)| packed[index] += weight * value);
        }
    }

    /// `wᵢ += factor·⟨Fᵢ, X⟩`.
    pub(super) fn add_inner_products(&self, w: &mut [f64], factor: f64, packed: &[f64]) {
        self.unknowns
            .iter()
            .enumerate()
            .for_each(|(k, &i)| w[i] += factor * self.forms.column_dot(k, packed));
    }

    /// `wᵢ += factor·⟨Fᵢ, AXB⟩`.
    pub(super) fn add_scaled_inner_products(
        &mut self,
        w: &mut [f64],
        factor: f64,
        scaling: [&Padded; 2],
        packed: &[f64],
    ) {
        let (x, batch) = (Multiplier::new(packed), &mut self.batches[0]);
        if x.is_zero() {
            return;
        }
        batch.multiply_matrix(&x, scaling, &self.pattern);
        for (k, &i) in self.unknowns.iter().enumerate() {
            let terms = self.entries[self.forms.span(k)].iter();
            w[i] += factor
                * terms.map(|&(place, value)| value * batch.on_pattern[place as usize][0]).sum::<f64>();
        }
    }
}

/// The places that the matrices use, from the last matrix's on; how many serve those after each; and their entries.
fn lay_out(forms: &Sparse) -> (Vec<(u32, u32)>, Vec<usize>, Vec<Entry>) {
    let (mut pattern, mut needed) = (Vec::new(), vec![0; forms.columns()]);
    let (mut places, mut entries) = (vec![None; forms.rows()], vec![(0, 0.0); forms.nonzeros()]);
    for k in (0..forms.columns()).rev() {
        needed[k] = pattern.len();
        for (entry, (index, value)) in entries[forms.span(k)].iter_mut().zip(forms.column(k)) {
            let (i, j) = unpacked_place(index);
            let place = *places[index].get_or_insert_with(|| {
                pattern.push((i as u32, j as u32));
                pattern.len() as u32 - 1
            });
            *entry = (place, value * if i == j { 0.5 } else { FRAC_1_SQRT_2 });
        }
    }
    (pattern, needed, entries)
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;
    use crate::linalg::dense::mirrored;
    use crate::linalg::packed::unpack;

    #[test]
    fn every_formula_gives_the_traces() {
        let (order, dimension) = (40, 820);
        let [g, h] = [1, 2].map(|seed| Mat::from_fn(order, order, |i, j| ((i * j + seed) as f64).sin()));
        let scaling = [&Padded::of(&g), &Padded::of(&h)];
        // With a full matrix the pattern is dense, and without one it is sparse.
        for spacings in [&[400, 1, 30, 811, 7, 500, 900, 300, 200, 2, 601][..], &[400, 37, 811, 74, 74, 37]] {
            let (count, mut forms) = (spacings.len(), Sparse::zeros(dimension, 0));
            for (k, &spacing) in spacings.iter().enumerate() {
                forms.push_column(
                    (0..dimension).step_by(spacing).map(|index| (index, ((index + k) as f64).cos())),
                );
            }
            let dense = forms.to_dense();
            let half = |matrix: &Mat<f64>, k: usize| matrix * mirrored(unpack(dense.col_as_slice(k)));
            let trace = |a: usize, b: usize| (half(&g, a) * half(&h, b)).diagonal().column_vector().sum();
            let (mut schur, mut visits) = (Schur::new(&forms, &Vec::from_iter(0..count), Threads::All), 0);
            schur.update(scaling);
            schur.entries(|a, b, value| {
                visits += 1;
                assert_relative_eq!(value, trace(a, b), epsilon = 1e-9);
            });
            assert_eq!(visits, count * (count + 1) / 2);
            let mut precise = Mat::<f64>::zeros(count, count);
            schur.precise_entries(scaling, &mut |a, b, part| precise[(a, b)] += part.value());
            schur.entries(|a, b, value| {
                assert_relative_eq!(value, precise[(a.min(b), a.max(b))], epsilon = 1e-9)
            });
            for b in 0..count {
                let mut w = vec![0.0; count];
                schur.add_scaled_inner_products(&mut w, 1.0, scaling, dense.col_as_slice(b));
                (0..count).for_each(|a| assert_relative_eq!(w[a], trace(a, b), epsilon = 1e-9));
            }
        }
    }
}
