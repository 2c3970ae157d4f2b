//! Repeated terms, added up without rounding.
//!
//! A proof is about the numbers of the file, and reads the expression in intervals. So terms are folded into one coefficient only
//! if that is exact. The others stay in the expression as they were written.

use crate::interval::Interval;
use crate::linalg::vector::Total;
use crate::linalg::{Sparse, Triplet};
use crate::model::Expr;
use crate::model::expr::{Selection, Shape};

/// The sum, if it is exact. What is left of `0.3 − 0.1 − 0.2` happens to be, but only its terms show that it is noise.
pub(super) fn exact_sum(terms: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let sum = terms.clone().map(Interval::from).sum::<Interval>().exact()?;
    (sum == 0.0 || Total::of(terms) != 0.0).then_some(sum)
}

/// A matrix as the sum of two parts.
pub(super) struct Terms {
    /// At most one for each place, and no zero.
    pub(super) folded: Vec<Triplet>,
    /// Those of the places where folding would round.
    pub(super) apart: Vec<Triplet>,
}

impl Terms {
    pub(super) fn of(mut terms: Vec<Triplet>) -> Self {
        let (mut apart, mut kept, mut start) = (Vec::new(), 0, 0);
        terms.sort_by_key(|&(i, j, _)| (j, i));
        while let Some(&(i, j, first)) = terms.get(start) {
            let length = terms[start..].iter().take_while(|term| (term.0, term.1) == (i, j)).count();
            let run = &terms[start..start + length];
            match if length == 1 { Some(first) } else { exact_sum(run.iter().map(|term| term.2)) } {
                Some(0.0) => {}
                Some(sum) => (terms[kept], kept) = ((i, j, sum), kept + 1),
                None => apart.extend(run),
            }
            start += length;
        }
        terms.truncate(kept);
        Self { folded: terms, apart }
    }

    pub(super) fn folded_matrix(&self, rows: usize, columns: usize) -> Expr {
        Expr::sparse(Sparse::from_triplets(rows, columns, &self.folded))
    }

    /// The first column of the folded part.
    pub(super) fn folded_vector(&self, length: usize) -> Expr {
        let mut values = vec![0.0; length];
        self.folded.iter().for_each(|&(i, _, value)| values[i as usize] = value);
        Expr::vector(values)
    }
}

/// The product of a vector by the matrix of so many rows that these terms add up to, with each term on its own.
pub(super) fn unfolded_product(terms: &[Triplet], rows: usize, vector: &Expr) -> Expr {
    if terms.is_empty() {
        return Expr::zeros(Shape::vector(rows));
    }
    let one_in_each_row = Vec::from_iter((0..).zip(terms).map(|(k, &(_, j, value))| (k, j, value)));
    let places: Selection = terms.iter().map(|term| term.0 as usize).collect();
    Expr::sparse(Sparse::from_triplets(terms.len(), vector.len(), &one_in_each_row))
        .product(false, vector)
        .scattered(places, Shape::vector(rows))
}
