//! The Schur complement `FᵀHF` of a semidefinite cone: the numbers `⟨Fᵢ, A·Fⱼ·B⟩`, for symmetric matrices
//! `Fᵢ` that are usually very sparse.
//!
//! The matrices are taken densest first, and each by the cheapest of three formulas, as Fujisawa, Kojima
//! and Nakata (1997) do.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use faer::{Mat, Par};

use crate::linalg::dense::product;
use crate::linalg::packed::{premultiplied, unpacked_place};
use crate::linalg::vector::add_scaled;
use crate::linalg::{Sparse, Threads};

/// A matrix product does about this many multiplications in the time of one on scattered entries.
const DENSE_ADVANTAGE: usize = 12;

/// What it costs to set a product up, in multiplications on scattered entries.
const OVERHEAD: usize = 200;

/// The term `value·(eᵢeⱼᵀ + eⱼeᵢᵀ)`.
#[derive(Clone, Copy)]
struct Entry {
    i: u32,
    j: u32,
    value: f64,
    /// The place of `(i, j)` in the pattern.
    place: u32,
}

pub(super) struct Schur {
    /// The unknown of the Newton system that each matrix multiplies.
    unknowns: Vec<usize>,
    /// One packed matrix in each column, and their entries in the same order.
    forms: Sparse,
    entries: Vec<Entry>,
    /// Every place at which some matrix has an entry.
    pattern: Vec<(u32, u32)>,
    /// The lower triangle of the complement, column by column.
    values: Vec<f64>,
    par: Par,
}

impl Schur {
    /// `forms` has a packed matrix for each of the `unknowns`.
    pub(super) fn new(forms: &Sparse, unknowns: &[usize], threads: Threads) -> Self {
        let mut order: Vec<usize> = (0..unknowns.len()).collect();
        order.sort_by_key(|&k| std::cmp::Reverse(forms.span(k).len()));
        let mut sorted = Sparse::with_capacity(forms.rows(), order.len(), forms.nonzeros());
        order.iter().for_each(|&k| sorted.push_column(forms.column(k)));
        let mut places: Vec<usize> = sorted.entries().map(|(index, ..)| index).collect();
        places.sort_unstable();
        places.dedup();
        let pattern: Vec<(u32, u32)> =
            places.iter().map(|&index| unpacked_place(index)).map(|(i, j)| (i as u32, j as u32)).collect();
        let entry = |(index, _, value): (usize, usize, f64)| {
            let place = places.partition_point(|&other| other < index);
            let (i, j) = pattern[place];
            Entry { i, j, value: value * if i == j { 0.5 } else { FRAC_1_SQRT_2 }, place: place as u32 }
        };
        Self {
            unknowns: order.iter().map(|&k| unknowns[k]).collect(),
            entries: sorted.entries().map(entry).collect(),
            values: vec![0.0; order.len() * (order.len() + 1) / 2],
            par: threads.par((forms.rows() as f64).powf(1.5) * SQRT_2),
            forms: sorted,
            pattern,
        }
    }

    pub(super) fn update(&mut self, [a, b]: [&Mat<f64>; 2]) {
        let (order, mut values) = (a.nrows(), std::mem::take(&mut self.values));
        let (mut rest, mut active, mut on_pattern) =
            (&mut values[..], Vec::new(), vec![0.0; self.pattern.len()]);
        for k in 0..self.unknowns.len() {
            let column = rest.split_off_mut(..self.unknowns.len() - k).expect("the triangle has this column");
            let (own, later) = (self.form(k), self.entries.len() - self.forms.span(k).start);
            active.clear();
            active.extend(own.iter().flat_map(|entry| [entry.i, entry.j]));
            active.sort_unstable();
            active.dedup();
            let by_product = OVERHEAD + own.len() * order + active.len() * self.cost_per_rank(order) + later;
            if 4 * own.len() * later <= by_product {
                column.fill(0.0);
                own.iter().for_each(|entry| self.add_single(column, k, [a, b], entry));
            } else {
                let left = times_form(a, own, &active);
                let right = Mat::from_fn(order, active.len(), |i, k| b[(i, active[k] as usize)]);
                self.write_product(&mut on_pattern, &left, &right);
                column.iter_mut().zip(k..).for_each(|(value, other)| *value = self.inner(other, &on_pattern));
                // As tr(AF·BF) this cannot drown in the rounding of AFB, where F is nearly orthogonal to A or B.
                let other = times_form(b, own, &active);
                let pairs =
                    active.iter().enumerate().flat_map(|p| active.iter().enumerate().map(move |q| (p, q)));
                column[0] =
                    pairs.map(|((p, &i), (q, &j))| left[(i as usize, q)] * other[(j as usize, p)]).sum();
            }
        }
        self.values = values;
    }

    /// Visits each pair of unknowns once, with its value.
    pub(super) fn entries(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let mut values = self.values.iter();
        for (k, &a) in self.unknowns.iter().enumerate() {
            self.unknowns[k..]
                .iter()
                .zip(&mut values)
                .for_each(|(&b, &value)| visit(a.min(b), a.max(b), value));
        }
    }

    /// `packed += factor·Σ wᵢFᵢ`, where `w` is indexed as the Newton system is.
    pub(super) fn add_combination(&self, packed: &mut [f64], factor: f64, w: &[f64]) {
        self.forms
            .entries()
            .for_each(|(index, k, value)| packed[index] += factor * value * w[self.unknowns[k]]);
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
        &self,
        w: &mut [f64],
        factor: f64,
        [a, b]: [&Mat<f64>; 2],
        packed: &[f64],
    ) {
        if packed.iter().any(|&entry| entry != 0.0) {
            let mut on_pattern = vec![0.0; self.pattern.len()];
            self.write_product(&mut on_pattern, &premultiplied(a, packed, self.par), b);
            self.unknowns.iter().enumerate().for_each(|(k, &i)| w[i] += factor * self.inner(k, &on_pattern));
        }
    }

    fn form(&self, k: usize) -> &[Entry] {
        &self.entries[self.forms.span(k)]
    }

    /// `⟨Fₖ, X⟩`, given `X + Xᵀ` on the pattern.
    fn inner(&self, k: usize, on_pattern: &[f64]) -> f64 {
        self.form(k).iter().map(|entry| entry.value * on_pattern[entry.place as usize]).sum::<f64>()
    }

    /// Adds what one entry of a matrix gives to the products with the matrices from `first` on.
    fn add_single(&self, column: &mut [f64], first: usize, [a, b]: [&Mat<f64>; 2], own: &Entry) {
        let [[a_k, a_l], [b_k, b_l]] =
            [a, b].map(|matrix| [own.i, own.j].map(|k| matrix.col_as_slice(k as usize)));
        for (sum, other) in column.iter_mut().zip(first..) {
            let term = |&Entry { i, j, value, .. }: &Entry| {
                let (i, j) = (i as usize, j as usize);
                value * (a_k[i] * b_l[j] + a_k[j] * b_l[i] + a_l[i] * b_k[j] + a_l[j] * b_k[i])
            };
            *sum += own.value * self.form(other).iter().map(term).sum::<f64>();
        }
    }

    fn cost_per_rank(&self, order: usize) -> usize {
        (2 * self.pattern.len()).min(order * order / DENSE_ADVANTAGE)
    }

    /// `left·rightᵀ` plus its transpose on the pattern, entry by entry or from the whole.
    fn write_product(&self, on_pattern: &mut [f64], left: &Mat<f64>, right: &Mat<f64>) {
        if self.cost_per_rank(left.nrows()) < 2 * self.pattern.len() {
            let whole = product(left.as_ref(), right.transpose(), self.par);
            let places = on_pattern.iter_mut().zip(&self.pattern);
            return places.for_each(|(value, &(i, j))| {
                *value = whole[(i as usize, j as usize)] + whole[(j as usize, i as usize)]
            });
        }
        on_pattern.fill(0.0);
        for k in 0..left.ncols() {
            let (u, v) = (left.col_as_slice(k), right.col_as_slice(k));
            on_pattern.iter_mut().zip(&self.pattern).for_each(|(value, &(i, j))| {
                *value += u[i as usize] * v[j as usize] + u[j as usize] * v[i as usize]
            });
        }
    }
}

/// `matrix·F` on the `active` columns, those in which `F` has an entry.
fn times_form(matrix: &Mat<f64>, form: &[Entry], active: &[u32]) -> Mat<f64> {
    let mut product = Mat::zeros(matrix.nrows(), active.len());
    for entry in form {
        for (i, j) in [(entry.i, entry.j), (entry.j, entry.i)] {
            let column = active.partition_point(|&other| other < j);
            add_scaled(product.col_as_slice_mut(column), entry.value, matrix.col_as_slice(i as usize));
        }
    }
    product
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::dense::mirrored;
    use crate::linalg::packed::unpack;

    #[test]
    fn every_formula_gives_the_traces() {
        let (order, dimension) = (40, 820);
        let [g, h] = [1, 2].map(|seed| Mat::from_fn(order, order, |i, j| ((i * j + seed) as f64).sin()));
        // With a full matrix the pattern is dense, and without one it is sparse.
        for spacings in [&[400, 1, 30, 811, 7, 500][..], &[400, 37, 811, 74, 74, 37]] {
            let mut forms = Sparse::zeros(dimension, 0);
            for (k, &spacing) in spacings.iter().enumerate() {
                forms.push_column(
                    (0..dimension).step_by(spacing).map(|index| (index, ((index + k) as f64).cos())),
                );
            }
            let dense = forms.to_dense();
            let half = |matrix: &Mat<f64>, k: usize| matrix * mirrored(unpack(dense.col_as_slice(k)));
            let (mut schur, mut count) = (Schur::new(&forms, &[0, 1, 2, 3, 4, 5], Threads::All), 0);
            schur.update([&g, &h]);
            schur.entries(|a, b, value| {
                count += 1;
                approx::assert_relative_eq!(
                    value,
                    (half(&g, a) * half(&h, b)).diagonal().column_vector().sum(),
                    epsilon = 1e-9
                );
            });
            assert_eq!(count, 21);
        }
    }
}
