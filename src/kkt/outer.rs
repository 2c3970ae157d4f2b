//! Sparse symmetric matrices as short sums of outer products, `F = Σ uᵣwᵣᵀ`.
//!
//! Then `AFB = Σ (Auᵣ)(Bwᵣ)ᵀ` costs in proportion to the number of terms. One for each column in use always does. But
//! the matrices of a Lyapunov inequality fill only a few rows and their columns, and those of a sum of all entries, or of
//! a bar in a truss, have rank one.

use std::cmp::Reverse;
use std::ops::Range;

use crate::linalg::{Sparse, Triplet};

/// A matrix has rank one if each entry is that of an outer product to within this share: a few roundings.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

pub(super) struct OuterProducts {
    /// The `uᵣ` and the `wᵣ` of all the matrices.
    pub(super) left: Sparse,
    pub(super) right: Sparse,
    /// For each row, whether it is in the cover that is being built.
    in_cover: Vec<bool>,
}

impl OuterProducts {
    pub(super) fn new(order: usize) -> Self {
        Self { left: Sparse::zeros(order, 0), right: Sparse::zeros(order, 0), in_cover: vec![false; order] }
    }

    /// Adds the matrix that has this lower triangle, listed row by row, and returns its terms.
    pub(super) fn push(&mut self, lower: &[Triplet]) -> Range<usize> {
        let first = self.left.columns();
        match rank_one_row(lower) {
            Some(row) => {
                let corner = row[row.len() - 1].2;
                self.left.push_column(row.iter().map(|&(_, j, value)| (j as usize, value / corner)));
                self.right.push_column(row.iter().map(|&(_, j, value)| (j as usize, value)));
            }
            None => self.push_by_cover(lower),
        }
        first..self.left.columns()
    }

    /// Takes rows, longest first, until they and their columns cover every entry. Each gives a term, and its column
    /// gives another for what lies outside those rows.
    fn push_by_cover(&mut self, lower: &[Triplet]) {
        let mirror_images = lower.iter().filter(|(i, j, _)| i != j).map(|&(i, j, value)| (j, i, value));
        let mut whole: Vec<Triplet> = lower.iter().copied().chain(mirror_images).collect();
        whole.sort_unstable_by_key(|&(i, j, _)| (i, j));
        let mut rows: Vec<&[Triplet]> = whole.chunk_by(|a, b| a.0 == b.0).collect();
        rows.sort_by_key(|row| Reverse(row.len()));

        let in_cover = &mut self.in_cover;
        let sticks_out =
            |row: &[Triplet], in_cover: &[bool]| row.iter().any(|entry| !in_cover[entry.1 as usize]);
        rows.iter().for_each(|row| in_cover[row[0].0 as usize] = sticks_out(row, in_cover));
        let cover = rows.iter().filter(|row| in_cover[row[0].0 as usize]);
        if cover.map(|row| 1 + usize::from(sticks_out(row, in_cover))).sum::<usize>() >= rows.len() {
            rows.iter().for_each(|row| in_cover[row[0].0 as usize] = true);
        }
        for row in rows.iter().filter(|row| in_cover[row[0].0 as usize]) {
            let (unit, entries) =
                ([(row[0].0 as usize, 1.0)], row.iter().map(|&(_, j, value)| (j as usize, value)));
            self.left.push_column(unit);
            self.right.push_column(entries.clone());
            if sticks_out(row, in_cover) {
                self.left.push_column(entries.filter(|&(j, _)| !in_cover[j]));
                self.right.push_column(unit);
            }
        }
        rows.iter().for_each(|row| in_cover[row[0].0 as usize] = false);
    }
}

/// The last row, if every other is a multiple of it.
fn rank_one_row(lower: &[Triplet]) -> Option<&[Triplet]> {
    let row = lower.chunk_by(|a, b| a.0 == b.0).next_back()?;
    let corner = row[row.len() - 1].2;
    let expected =
        (0..row.len()).flat_map(|p| row[..=p].iter().map(move |q| (row[p].1, q.1, row[p].2 / corner * q.2)));
    let agree =
        |(a, b): (&Triplet, Triplet)| (a.0, a.1) == (b.0, b.1) && (a.2 - b.2).abs() <= ROUNDING * a.2.abs();
    (2 * lower.len() == row.len() * (row.len() + 1) && lower.iter().zip(expected).all(agree)).then_some(row)
}

#[cfg(test)]
mod tests {
    use faer::Mat;

    use super::*;
    use crate::linalg::packed::packing;

    #[test]
    fn the_terms_add_up_to_the_matrix_and_are_as_few_as_its_shape_allows() {
        type Entries<'a> = &'a dyn Fn(usize, usize) -> f64;
        let wave = |i: usize, j: usize| ((i * j + 1) as f64).sin();
        let cases: [(Entries<'_>, usize); 7] = [
            (&|i, j| f64::from(i == 4 && j == 4), 1),
            (&|i, j| f64::from(i * j == 10 && i + j == 7), 2),
            (&|i, j| -0.3 * ((i % 3) * (j % 3)) as f64, 1),
            (&|i, j| 1.0 + 1e-9 * f64::from(i + j == 0), 9),
            (&|i, j| f64::from([i, j].contains(&2) || [i, j].contains(&6)) * wave(i, j), 4),
            (&|i, j| f64::from(i == j), 9),
            (&wave, 9),
        ];
        let mut products = OuterProducts::new(9);
        for (entry, count) in cases {
            let lower = packing(9).map(|(i, j, _)| (i as u32, j as u32, entry(i, j)));
            let terms = products.push(&lower.filter(|entry| entry.2 != 0.0).collect::<Vec<_>>());
            let [u, w] = [&products.left, &products.right].map(Sparse::to_dense);
            let sum = u.get(.., terms.clone()) * w.get(.., terms.clone()).transpose();
            assert!((sum - Mat::from_fn(9, 9, entry)).norm_max() < 1e-15);
            assert_eq!(terms.len(), count);
        }
    }
}
