//! Sums of repeated terms. A proof is about the numbers of the file, so each sum is exact, or knows how far it may be off.

use crate::interval::{Ball, Interval};
use crate::linalg::Triplet;
use crate::linalg::vector::Total;

pub(super) fn sum(terms: impl Iterator<Item = f64> + Clone) -> Ball {
    Ball::new(Total::of(terms.clone()), terms.map(Interval::from).sum())
}

/// The sum in each of so many rows.
pub(super) fn row_sums(mut terms: Vec<(usize, f64)>, rows: usize) -> Vec<Ball> {
    let mut sums = vec![Ball::ZERO; rows];
    terms.sort_by_key(|term| term.0);
    terms.chunk_by(|a, b| a.0 == b.0).for_each(|run| sums[run[0].0] = sum(run.iter().map(|term| term.1)));
    sums
}

/// Adds up the terms of each place where that is exact, and drops zeros.
pub(super) fn folded(mut terms: Vec<Triplet>) -> Vec<Triplet> {
    terms.sort_by_key(|&(i, j, _)| (i, j));
    let fold = |run: &[Triplet]| match sum(run.iter().map(|term| term.2)).exact() {
        Some(value) => vec![(run[0].0, run[0].1, value)],
        None => run.to_vec(),
    };
    terms.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).flat_map(fold).filter(|term| term.2 != 0.0).collect()
}
