//! What the blocks add to the master's columns and rows, and a master that stands alone with it.

use crate::check::Sums;
use crate::decomposition::piece::Piece;
use crate::decomposition::team::Team;
use crate::linalg::vector::add_scaled;
use crate::linalg::{Sparse, Symmetric, Triplet};
use crate::program::{Candidate, Qp};

/// For each column, its entry of `Aᵀy`; and for each row, its entry of `Ax`.
pub(super) fn products(qp: &Qp, Candidate { x, y }: &Candidate) -> Sums {
    let (n, mut sums) = (qp.columns(), zeros(qp.lower.len()));
    for (i, j, entry) in qp.matrix.entries() {
        add(&mut sums, j, entry * y[n + i]);
        add(&mut sums, n + i, entry * x[j]);
    }
    sums
}

/// Adds the objective's gradient to the columns' sums.
pub(super) fn add_gradient(sums: &mut Sums, qp: &Qp, x: &[f64]) {
    qp.linear.iter().enumerate().for_each(|(j, &cost)| add(sums, j, cost));
    if qp.hessian.stored() > 0 {
        qp.hessian.for_each(|i, j, entry| add(sums, j, entry * x[i]));
    }
}

pub(super) fn zeros(length: usize) -> Sums {
    Sums { values: vec![0.0; length], sizes: vec![0.0; length] }
}

#[inline]
fn add(sums: &mut Sums, index: usize, term: f64) {
    sums.values[index] += term;
    sums.sizes[index] += term.abs();
}

/// Adds a piece's linked sums to those of the master's columns and rows.
pub(super) fn carry(shared: &mut Sums, master: &Qp, piece: &Piece, own: &Sums) {
    for (k, place) in piece.links(master.columns()) {
        shared.values[place] += own.values[k];
        shared.sizes[place] += own.sizes[k];
    }
}

pub(super) fn merge(sums: &mut Sums, other: &Sums) {
    add_scaled(&mut sums.values, 1.0, &other.values);
    add_scaled(&mut sums.sizes, 1.0, &other.sizes);
}

/// Of all the threads and all the processes.
pub(super) fn total<'a>(team: Team<'_>, length: usize, parts: impl Iterator<Item = &'a Sums>) -> Sums {
    let mut total = zeros(length);
    parts.for_each(|part| merge(&mut total, part));
    team.sum(&mut total.values);
    team.sum(&mut total.sizes);
    total
}

/// A program with a point, which takes further columns and rows.
pub(super) struct Extension {
    pub(super) qp: Qp,
    pub(super) candidate: Candidate,
    entries: Vec<Triplet>,
}

impl Extension {
    pub(super) fn of(qp: Qp, candidate: &Candidate) -> Self {
        Self { qp, candidate: candidate.clone(), entries: Vec::new() }
    }

    pub(super) fn limit(&mut self, index: usize, [lower, upper]: [f64; 2]) {
        (self.qp.lower[index], self.qp.upper[index]) = (lower, upper);
    }

    /// The master, with what the blocks add to it. The positive and the negative terms of a column become two rows with these
    /// limits and a multiplier of 1. Those of a row become two columns with those bounds and a value of 1.
    pub(super) fn of_master(
        qp: &Qp,
        candidate: &Candidate,
        shared: &Sums,
        [limits, bounds]: [[f64; 2]; 2],
    ) -> Self {
        let (n, mut whole) = (qp.columns(), Self::of(qp.clone(), candidate));
        let halves = |k: usize| [1.0, -1.0].map(|sign| (shared.values[k] + sign * shared.sizes[k]) / 2.0);
        let terms =
            (0..qp.lower.len()).flat_map(|k| halves(k).map(|half| (k, half))).filter(|term| term.1 != 0.0);
        let (of_columns, of_rows): (Vec<_>, Vec<_>) = terms.partition(|term| term.0 < n);
        whole
            .entries
            .extend(of_columns.iter().zip(qp.rows() as u32..).map(|(&(j, half), i)| (i, j as u32, half)));
        whole.entries.extend(of_rows.iter().zip(n as u32..).map(|(&(k, half), j)| ((k - n) as u32, j, half)));
        whole.add_rows(of_columns.len(), limits);
        whole.add_columns(of_rows.len(), bounds, 0.0);
        whole
    }

    /// Each has a multiplier of 1.
    pub(super) fn add_rows(&mut self, count: usize, [lower, upper]: [f64; 2]) {
        for (all, value) in
            [(&mut self.qp.lower, lower), (&mut self.qp.upper, upper), (&mut self.candidate.y, 1.0)]
        {
            all.resize(all.len() + count, value);
        }
    }

    /// Each has a value of 1.
    pub(super) fn add_columns(&mut self, count: usize, [lower, upper]: [f64; 2], cost: f64) {
        let (n, Self { qp, candidate: Candidate { x, y }, .. }) = (self.qp.columns(), self);
        let added =
            [(&mut qp.lower, lower), (&mut qp.upper, upper), (&mut qp.linear, cost), (x, 1.0), (y, 0.0)];
        for (all, value) in added {
            all.splice(n..n, std::iter::repeat_n(value, count));
        }
    }

    pub(super) fn finish(mut self) -> (Qp, Candidate) {
        let (qp, columns) = (&mut self.qp, self.candidate.x.len());
        let rows = qp.lower.len() - columns;
        if (rows, columns) != (qp.matrix.rows(), qp.matrix.columns()) {
            self.entries.extend(qp.matrix.entries().map(|(i, j, entry)| (i as u32, j as u32, entry)));
            qp.matrix = Sparse::from_triplets(rows, columns, &self.entries);
            let mut curved = Vec::new();
            qp.hessian.for_each(|i, j, entry| curved.push((i as u32, j as u32, entry)));
            qp.hessian = Symmetric::Sparse(Sparse::from_triplets(columns, columns, &curved));
        }
        (self.qp, self.candidate)
    }
}
