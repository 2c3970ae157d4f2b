//! The Schur complement `FᵀHF` of a semidefinite cone: the numbers `⟨Fᵢ, A·Fⱼ·B⟩`, for symmetric matrices
//! `Fᵢ` that are usually very sparse.
//!
//! Each `A·Fⱼ·B` is formed from the [outer products](super::outer) of `Fⱼ`, and only at the places where a later matrix
//! has an entry (Fujisawa, Kojima and Nakata, 1997). A batch of matrices goes through this together, one in each lane of a
//! vector register, so the scattered accesses are paid for once a batch.

use std::cmp::Reverse;
use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use faer::Par;

use super::outer::OuterProducts;
use crate::linalg::packed::{Multiplier, packed_order, unpacked_place};
use crate::linalg::padded::{LINE, Line, Padded, add_line};
use crate::linalg::vector::{norm_inf, vectorised};
use crate::linalg::{Doubled, Sparse, Strips, Threads};

/// A matrix product does about this many multiplications in the time of one on scattered entries.
const DENSE_ADVANTAGE: usize = 12;

/// A matrix of more outer products than this is multiplied out by itself, or its whole batch would pay for them.
const MOST_BATCHED_TERMS: usize = 12;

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
    /// One for each thread that shares the batches.
    work: Vec<Work>,
    threads: Threads,
    /// Roughly the multiplications in an update.
    flops: f64,
}

/// Scratch storage for a product `left·rightᵀ`, or for a batch of them.
struct Work {
    left: Padded,
    right: Padded,
    whole: Padded,
    /// Row by row and term by term, a batch's `left` and `right`.
    factors: Vec<[Line; 2]>,
    /// For one matrix, each `uᵣᵀAwₛ` and `uᵣᵀBwₛ`.
    overlaps: Vec<[f64; 2]>,
    /// The products plus their transposes, on the pattern.
    on_pattern: Vec<Line>,
    par: Par,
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
        let par = threads.par((order as f64).powi(3) / 2.0);
        Self {
            unknowns: sequence.iter().map(|&(k, _)| unknowns[k]).collect(),
            terms: sequence.into_iter().map(|(_, terms)| terms).collect(),
            work: (0..threads.for_sharing(flops)).map(|_| Work::new(order, pattern.len(), par)).collect(),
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
        let (mut values, mut work) = (std::mem::take(&mut self.values), std::mem::take(&mut self.work));
        let (count, mut rest, threads) = (self.unknowns.len(), &mut values[..], Threads::AtMost(work.len()));
        let batches =
            (0..count).step_by(LINE).map_while(|first| Some((first, rest.split_off_mut(..count - first)?)));
        let idle = Mutex::new(work.iter_mut());
        threads.share_out(self.flops, batches, |batches| {
            let work =
                idle.lock().unwrap_or_else(PoisonError::into_inner).next().expect("each thread has its own");
            batches.for_each(|(first, values)| self.write_batch(values, first, scaling, work));
        });
        (self.values, self.work) = (values, work);
    }

    fn write_batch(&self, values: &mut [Line], first: usize, scaling: [&Padded; 2], work: &mut Work) {
        let diagonal = self.multiply_batch(first, scaling, work);
        vectorised(
            #[inline(always)]
            || {
                for (products, k) in values[1..].iter_mut().zip(first + 1..) {
                    let mut sums = [0.0; LINE];
                    for &(place, value) in &self.entries[self.forms.span(k)] {
                        sums = add_line(sums, value, &work.on_pattern[place as usize]);
                    }
                    *products = sums;
                }
            },
        );
        values.iter_mut().zip(0..LINE).for_each(|(products, lane)| products[lane] = diagonal[lane]);
    }

    /// Puts the batch's `AFB` on the pattern, and returns each `⟨F, AFB⟩`.
    fn multiply_batch(&self, first: usize, [a, b]: [&Padded; 2], work: &mut Work) -> Line {
        let outer = &self.outer;
        let (batch, pattern) = (self.terms[first..].iter().take(LINE), &self.pattern[..self.needed[first]]);
        let width =
            batch.clone().map(Range::len).filter(|&count| count <= MOST_BATCHED_TERMS).max().unwrap_or(0);
        work.factors.resize(width * a.rows(), [[0.0; LINE]; 2]);
        work.on_pattern[..pattern.len()].fill([0.0; LINE]);
        let mut diagonal = [0.0; LINE];
        for (lane, terms) in batch.enumerate() {
            work.left.set_combinations(a, terms.len(), |r| outer.left.column(terms.start + r));
            work.right.set_combinations(b, terms.len(), |r| outer.right.column(terms.start + r));
            work.whole.set_combinations(a, terms.len(), |r| outer.right.column(terms.start + r));
            diagonal[lane] = work.trace(&outer.left, terms);
            if terms.len() > width {
                work.multiply_alone(lane, pattern, terms.len(), None);
            }
            work.join_batch(lane, width, if terms.len() > width { 0 } else { terms.len() });
        }
        work.multiply_together(pattern, width);
        diagonal
    }

    /// Visits each pair of unknowns once, with its value.
    pub(super) fn entries(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let mut rest = &self.values[..];
        for unknowns in (0..self.unknowns.len()).step_by(LINE).map(|first| &self.unknowns[first..]) {
            let values = rest.split_off(..unknowns.len()).expect("each batch has its storage");
            for (lane, &a) in (0..LINE).zip(unknowns) {
                for (&b, products) in unknowns[lane..].iter().zip(&values[lane..]) {
                    if a <= b { visit(a, b, products[lane]) } else { visit(b, a, products[lane]) }
                }
            }
        }
    }

    /// The same for this scaling, in twice the precision, and in parts that add up.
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
        [self.outer.precise_flops(), PRODUCTS_PER_ITERATION * (self.work[0].whole.rows() as f64).powi(3)]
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
        [a, b]: [&Padded; 2],
        packed: &[f64],
    ) {
        let (x, work, order) = (Multiplier::new(packed), &mut self.work[0], a.rows());
        if x.is_zero() {
            return;
        }
        if let Some(strips) = Strips::new(order, self.threads)
            && DENSE_ADVANTAGE * self.pattern.len() < order * order
            && let Some(x) = x.to_sparse(order)
        {
            let entries = strips.product_at(&self.pattern, [a, b], &x);
            work.on_pattern.iter_mut().zip(entries).for_each(|(products, entry)| products[0] = entry);
        } else {
            x.write_premultiplied(&mut work.left, a, &mut work.whole, work.par);
            work.on_pattern.iter_mut().for_each(|products| products[0] = 0.0);
            work.multiply_alone(0, &self.pattern, order, Some(b));
        }
        for (k, &i) in self.unknowns.iter().enumerate() {
            let terms = self.entries[self.forms.span(k)].iter();
            w[i] +=
                factor * terms.map(|&(place, value)| value * work.on_pattern[place as usize][0]).sum::<f64>();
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

impl Work {
    fn new(order: usize, places: usize, par: Par) -> Self {
        let ([left, right, whole], on_pattern) =
            ([(); 3].map(|()| Padded::zeros(order, order)), vec![[0.0; LINE]; places]);
        Self { left, right, whole, factors: Vec::new(), overlaps: Vec::new(), on_pattern, par }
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

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use faer::Mat;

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
            schur.entries(|a, b, value| assert_relative_eq!(value, precise[(a, b)], epsilon = 1e-9));
            for b in 0..count {
                let mut w = vec![0.0; count];
                schur.add_scaled_inner_products(&mut w, 1.0, scaling, dense.col_as_slice(b));
                (0..count).for_each(|a| assert_relative_eq!(w[a], trace(a, b), epsilon = 1e-9));
            }
        }
    }
}
