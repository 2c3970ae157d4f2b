//! What every test needs to know of the whole problem, and a pass that adds up what the blocks give to the links.

use super::member::zeros;
use crate::check::Sums;
use crate::decomposition::piece::{Piece, Pieces};
use crate::decomposition::team::Team;
use crate::error::Result;
use crate::linalg::vector::{add_scaled, norm_inf};
use crate::program::{Candidate, Qp};

pub(in crate::decomposition) struct Judge<'a> {
    pub(in crate::decomposition) team: Team<'a>,
    pub(in crate::decomposition) pieces: &'a dyn Pieces,
    /// Its links are its linking constraints, and the linking variables that any block uses.
    pub(in crate::decomposition) master: Piece,
    /// What stands for 1 beside the objective: 1, unless all its coefficients are smaller.
    pub(in crate::decomposition) unit: f64,
    /// The largest coefficient in each of the master's columns and rows, in any member.
    pub(super) coefficients: Vec<f64>,
}

/// The largest in each column, with the objective's, and in each row.
pub(super) fn coefficients(qp: &Qp) -> Vec<f64> {
    let mut largest = vec![0.0_f64; qp.lower.len()];
    let mut note = |k: usize, entry: f64| largest[k] = largest[k].max(entry.abs());
    qp.matrix
        .entries()
        .for_each(|(i, j, entry)| [qp.columns() + i, j].into_iter().for_each(|k| note(k, entry)));
    qp.linear.iter().enumerate().for_each(|(j, &cost)| note(j, cost));
    qp.hessian.for_each(|_, j, entry| note(j, entry));
    largest
}

pub(super) fn raise(maxima: &mut [f64], values: &[f64]) {
    maxima.iter_mut().zip(values).for_each(|(most, value)| *most = most.max(value.abs()));
}

pub(super) fn merge(sums: &mut Sums, other: &Sums) {
    add_scaled(&mut sums.values, 1.0, &other.values);
    add_scaled(&mut sums.sizes, 1.0, &other.sizes);
}

impl<'a> Judge<'a> {
    pub(in crate::decomposition) fn new(team: Team<'a>, pieces: &'a dyn Pieces) -> Result<Self> {
        let of_objective = |qp: &Qp| norm_inf(&qp.linear).max(qp.hessian.largest_entry());
        let mut master = Piece::apart(pieces.master().clone());
        let (n, length) = (master.qp.columns(), master.qp.lower.len());
        // The last entry is for the objective.
        let mut largest = vec![0.0; length + 1];
        let parts = team.try_shares(&mut vec![(); team.own().len()], |share, _| {
            let mut largest = largest.clone();
            for piece in share.map(|index| pieces.piece(index)) {
                let own = coefficients(&piece.qp);
                piece.links(n).for_each(|(k, place)| largest[place] = own[k].max(largest[place]));
                // A linking constraint is one even if no block has a term in it.
                piece
                    .linked_rows
                    .iter()
                    .for_each(|&(_, i)| raise(&mut largest[n + i..], &[f64::MIN_POSITIVE]));
                raise(&mut largest[length..], &[of_objective(&piece.qp)]);
            }
            Ok(largest)
        })?;
        parts.iter().for_each(|part| raise(&mut largest, part));
        team.maximum(&mut largest);
        let linked = |own: &[f64]| (0..own.len()).filter(|&k| own[k] > 0.0).map(|k| (k, k)).collect();
        (master.linked_columns, master.linked_rows) = (linked(&largest[..n]), linked(&largest[n..length]));
        raise(&mut largest, &coefficients(&master.qp));
        let unit = of_objective(&master.qp).max(largest[length]).min(1.0);
        Ok(Self { team, pieces, master, unit: if unit > 0.0 { unit } else { 1.0 }, coefficients: largest })
    }

    /// Shows each block to `visit`, with the notes of its thread. Returns those notes, and the totals over all the processes of the
    /// linked entries of the sums that it gives.
    pub(super) fn survey<N: Clone + Send + Sync>(
        &self,
        blocks: &mut [Candidate],
        blank: N,
        visit: impl Fn(&mut N, &Piece, &mut Candidate) -> Sums + Sync,
    ) -> Result<(Vec<N>, Sums)> {
        let (pieces, master) = (self.pieces, &self.master.qp);
        let parts = self.team.try_shares(blocks, |share, blocks| {
            let (mut notes, mut shared) = (blank.clone(), zeros(master.lower.len()));
            for (piece, candidate) in share.map(|index| pieces.piece(index)).zip(blocks) {
                let own = visit(&mut notes, &piece, candidate);
                for (k, place) in piece.links(master.columns()) {
                    shared.values[place] += own.values[k];
                    shared.sizes[place] += own.sizes[k];
                }
            }
            Ok((notes, shared))
        })?;
        let mut total = zeros(master.lower.len());
        parts.iter().for_each(|part| merge(&mut total, &part.1));
        self.team.sum(&mut total.values);
        self.team.sum(&mut total.sizes);
        Ok((parts.into_iter().map(|part| part.0).collect(), total))
    }
}
