//! The test of the backward error, block by block.
//!
//! Each block, and the master, is made a program that stands alone, in which the rest of the problem is data. Each gets its share of
//! the error that the objective may have. A repair may then move only what belongs to it alone.

use super::links::{self, Extension, add_gradient, carry, products};
use super::optimality::Judge;
use crate::check::{BackwardError, Rigour};
use crate::decomposition::piece::Answer;
use crate::error::Result;
use crate::presolve::power_of_two;
use crate::program::{Candidate, Program, Qp};

/// No repair can afford to change the multiplier of a row whose limits are this far away.
const REMOTE: [f64; 2] = [-1e30, 1e30];

/// In the units in which an objective of this size is 1.
fn normalised((mut qp, mut candidate): (Qp, Candidate), size: f64) -> (Program, Candidate) {
    let factor = power_of_two(size.recip());
    qp.hessian.scale(factor, &vec![1.0; qp.columns()]);
    qp.linear.iter_mut().chain(&mut candidate.y).for_each(|value| *value *= factor);
    (Program::of(qp), candidate)
}

/// In the dual, in the primal, or in both. `size` is that of the whole objective.
pub(super) fn has_small_backward_error(
    &Judge { team, pieces, .. }: &Judge<'_>,
    Answer { master: top, blocks }: &mut Answer,
    size: f64,
    [in_dual, in_primal]: [bool; 2],
    standard: (Rigour, f64),
) -> Result<bool> {
    let in_rows = |test: &mut BackwardError, program: &Program, point: &Candidate| {
        !in_primal || test.is_small_in_rows(program, point, 1.0, standard)
    };
    let in_both = |test: &mut BackwardError, program: &Program, point: &Candidate| {
        in_rows(test, program, point) && (!in_dual || test.is_small_in_columns(program, point, 1.0, standard))
    };
    let (master, share) = (pieces.master(), size / team.blocks as f64);
    let parts = team.try_shares(blocks, |indices, blocks| {
        let (mut test, mut shared) = (BackwardError::default(), links::zeros(master.lower.len()));
        for (index, candidate) in indices.zip(blocks) {
            let piece = pieces.piece(index).into_owned();
            let mut sums = products(&piece.qp, candidate);
            add_gradient(&mut sums, &piece.qp, &candidate.x);
            carry(&mut shared, master, &piece, &sums);

            let (n, mut alone) = (piece.qp.columns(), Extension::of(piece.qp, candidate));
            piece.linked_columns.iter().for_each(|&(j, _)| alone.limit(j, [candidate.x[j]; 2]));
            // First its shares must stay as they are, and then their prices.
            piece.linked_rows.iter().for_each(|&(i, _)| alone.limit(n + i, [sums.values[n + i]; 2]));
            let (mut program, point) = normalised(alone.finish(), share);
            let keeps_shares = piece.linked_rows.is_empty() || in_rows(&mut test, &program, &point);
            let qp = &mut program.qp;
            piece.linked_rows.iter().for_each(|&(i, _)| [qp.lower[n + i], qp.upper[n + i]] = REMOTE);
            if !(keeps_shares && in_both(&mut test, &program, &point)) {
                return Ok((false, shared));
            }
        }
        Ok((true, shared))
    })?;
    if team.any(parts.iter().any(|part| !part.0)) {
        return Ok(false);
    }

    let shared = links::total(team, master.lower.len(), parts.iter().map(|part| &part.1));
    let (mut program, point) =
        normalised(Extension::of_master(master, top, &shared, [REMOTE, [1.0; 2]]).finish(), size);
    let mut test = BackwardError::default();
    let is_small = in_both(&mut test, &program, &point);
    // The blocks rest on the linking variables, so its rows must also hold without moving those.
    for j in (0..master.columns()).filter(|&j| shared.sizes[j] > 0.0) {
        (program.qp.lower[j], program.qp.upper[j]) = (top.x[j], top.x[j]);
    }
    Ok(!team.any(!(is_small && in_rows(&mut test, &program, &point))))
}
