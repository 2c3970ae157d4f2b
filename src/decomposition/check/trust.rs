//! The test of the backward error, member by member.
//!
//! Each block, and the master, is made a program that stands alone, with its share of the error that the objective may have. A
//! repair may then move only what belongs to it alone, and must leave what it gives to the links as it is.
//!
//! Only rounding is excused. No factorisation here can show that rows or columns are far from dependent, and if they are within a
//! share `δ` of it, a residual of `δ` hides an error of any size.

use super::judge::Judge;
use super::member::{alone, products, with_gradient, zeros};
use crate::check::{BackwardError, Rigour, Side, Sums};
use crate::decomposition::piece::{Answer, Piece};
use crate::error::Result;
use crate::presolve::power_of_two;
use crate::program::{Candidate, Program};

/// No repair can afford to change the multiplier of a row whose limits are this far away.
const REMOTE: [f64; 2] = [-1e30, 1e30];

/// The test excuses the rounding of a sum of so many terms. A sum over more blocks is excused more in proportion, up to the second
/// factor.
const SHORT_SUM: (f64, f64) = (16.0, 1e5);

impl Side {
    /// Whether a member passes, given what the `rest` of the problem adds to it, and its share of the objective's `size`.
    fn holds(
        self,
        test: &mut BackwardError,
        (piece, candidate): (&Piece, &Candidate),
        rest: &Sums,
        [size, tolerance]: [f64; 2],
    ) -> bool {
        let (mut qp, mut point) = alone(&piece.qp, candidate, rest, [REMOTE, [1.0; 2]]);
        let (n, factor) = (qp.columns(), power_of_two(size.recip()));
        qp.hessian.scale(factor, &vec![1.0; n]);
        qp.linear.iter_mut().chain(&mut point.y).for_each(|value| *value *= factor);
        if self == Self::Dual {
            piece.linked_rows.iter().for_each(|&(i, _)| [qp.lower[n + i], qp.upper[n + i]] = REMOTE);
        } else {
            piece.linked_columns.iter().for_each(|&(j, _)| [qp.lower[j], qp.upper[j]] = [point.x[j]; 2]);
        }
        test.is_small_on(self, &Program::of(qp), &point, 1.0, (Rigour::Exact, tolerance))
    }
}

impl Judge<'_> {
    /// Whether one side of an answer that was measured, with this objective and these `shared` sums, has a small backward error.
    pub(in crate::decomposition) fn trusts(
        &self,
        Answer { master: top, blocks }: &mut Answer,
        (objective, shared): (f64, &Sums),
        side: Side,
        tolerance: f64,
    ) -> Result<bool> {
        let (team, pieces, master) = (self.team, self.pieces, &self.master.qp);
        let (size, count) = (objective.abs().max(self.unit), team.blocks as f64);
        let growth = (count / SHORT_SUM.0).clamp(1.0, SHORT_SUM.1);
        let sizes = shared.sizes.iter().map(|size| growth * size).collect();
        let rest = Sums { values: shared.values.clone(), sizes };
        if team.any(!side.holds(&mut BackwardError::default(), (&self.master, top), &rest, [size, tolerance]))
        {
            return Ok(false);
        }
        let of_master = with_gradient(products(master, top), master, &top.x).sizes;
        let verdicts = team.try_shares(blocks, |share, blocks| {
            let mut test = BackwardError::default();
            Ok(share.zip(blocks).all(|(index, candidate)| {
                // In a block, each link must add up to zero with the opposite of what it is now.
                let mut piece = pieces.piece(index).into_owned();
                let own = with_gradient(products(&piece.qp, candidate), &piece.qp, &candidate.x);
                let mut opposite = zeros(own.values.len());
                for (k, place) in piece.links(master.columns()) {
                    opposite.add(k, -own.values[k]);
                    opposite.sizes[k] += (rest.sizes[place] + of_master[place]) / count;
                }
                let n = piece.qp.columns();
                piece
                    .linked_rows
                    .iter()
                    .for_each(|&(i, _)| [piece.qp.lower[n + i], piece.qp.upper[n + i]] = [0.0; 2]);
                side.holds(&mut test, (&piece, candidate), &opposite, [size / count, tolerance])
            }))
        })?;
        Ok(!team.any(verdicts.contains(&false)))
    }
}
