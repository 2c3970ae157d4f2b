//! Certificates that a problem in blocks has no optimum.
//!
//! The margin of a ray is added up over the blocks. Each block, and the master, is then made a program that stands alone, with its share
//! of that margin, and must pass the usual test.

use super::judge::{Judge, merge};
use super::member::{alone, products, zeros};
use crate::check::{self, Cancellation, LEAST_MARGIN, Sums, support_terms};
use crate::decomposition::piece::Answer;
use crate::error::Result;
use crate::linalg::vector::{compensated_sum, norm_inf};
use crate::program::{Candidate, FREE, Program, Qp};

/// A sum that is below this share of its terms has cancelled, and needs no bound to take it up.
const CANCELLED: f64 = 8.0 * f64::EPSILON;

/// The sum of some terms, the sum of their sizes, and the number of members that have a part in the ray.
type Margin = [f64; 3];

/// Has the bounds take up what the rows leave in each column, where they can.
fn balance(qp: &Qp, y: &mut [f64], pull: &Sums) {
    for (j, own) in y[..qp.columns()].iter_mut().enumerate() {
        let is_cancelled = pull.values[j].abs() <= CANCELLED * pull.sizes[j];
        *own = if is_cancelled { 0.0 } else { qp.clip_multiplier(j, -pull.values[j]) };
    }
}

/// Gives a direction and multipliers the signs that the limits allow.
fn clip(qp: &Qp, Candidate { x, y }: &mut Candidate) {
    x.iter_mut().enumerate().for_each(|(j, step)| *step = qp.clip_direction(j, *step));
    y.iter_mut().enumerate().for_each(|(k, y)| *y = qp.clip_multiplier(k, *y));
}

/// The contradiction in a program's own limits, or the fall of its objective.
fn margin(qp: &Qp, Candidate { x, y }: &Candidate) -> Margin {
    let of_own = Vec::from_iter(y.iter().enumerate().map(|(k, &y)| qp.clip_multiplier(k, y)));
    let terms = support_terms(qp, &of_own).chain(x.iter().zip(&qp.linear).map(|(step, cost)| step * cost));
    [-compensated_sum(terms.clone()), terms.map(f64::abs).sum(), f64::from(norm_inf(x) + norm_inf(y) > 0.0)]
}

/// Whether a member passes the usual test, with this `share` in place of its own margin.
fn holds(qp: &Qp, ray: &Candidate, rest: &Sums, is_farkas: bool, share: f64) -> Result<bool> {
    let excess = margin(qp, ray)[0] - share;
    let (mut qp, ray) = alone(qp, ray, rest, [if is_farkas { [0.0; 2] } else { FREE }; 2]);
    if is_farkas {
        [*qp.lower.last_mut().expect("rows were added"), *qp.upper.last_mut().expect("rows were added")] =
            [FREE[0], excess];
        check::is_farkas_ray(&Program::of(qp), &ray.y, Cancellation::FULL)
    } else {
        *qp.linear.last_mut().expect("columns were added") = excess;
        Ok(check::is_improving_ray(&Program::of(qp), &ray.x, Cancellation::FULL))
    }
}

impl Judge<'_> {
    /// Whether the rows' multipliers add the constraints up to a contradiction, or else whether the objective falls without end along
    /// the directions. The other of the two must be zero. It clips the ray to the limits, and fills in the bounds' multipliers.
    pub(in crate::decomposition) fn is_ray(
        &self,
        Answer { master: top, blocks }: &mut Answer,
        is_farkas: bool,
    ) -> Result<bool> {
        let (team, pieces, master) = (self.team, self.pieces, &self.master.qp);
        let add = |sum: Margin, own: Margin| [0, 1, 2].map(|k| sum[k] + own[k]);
        clip(master, top);
        let (margins, shared) = self.survey(blocks, [0.0; 3], |sum, piece, ray| {
            clip(&piece.qp, ray);
            piece.follow(top, ray);
            let sums = products(&piece.qp, ray);
            balance(&piece.qp, &mut ray.y, &sums);
            *sum = add(*sum, margin(&piece.qp, ray));
            sums
        })?;
        let (mut sums, mut of_blocks) = (products(master, top), margins.into_iter().fold([0.0; 3], add));
        merge(&mut sums, &shared);
        balance(master, &mut top.y, &sums);
        team.sum(&mut of_blocks);
        let [whole, terms, _] = add(of_blocks, margin(master, top));
        if team.any(!(whole.is_finite() && whole > LEAST_MARGIN * terms)) {
            return Ok(false);
        }

        let verdicts = team.try_blocks(blocks, |index, ray| {
            let (piece, mut ray) = (pieces.piece(index), ray.clone());
            let (mut qp, pull) = (piece.qp.clone(), products(&piece.qp, &ray));
            // The master answers for the links.
            for (k, _) in piece.links(0).filter(|_| is_farkas) {
                (qp.lower[k], qp.upper[k]) = (0.0, 0.0);
                ray.y[k] -= if k < qp.columns() { pull.values[k] } else { 0.0 };
            }
            Ok(margin(&qp, &ray)[2] == 0.0
                || holds(&qp, &ray, &zeros(ray.y.len()), is_farkas, whole / of_blocks[2])?)
        })?;
        let of_master = team.agree(holds(master, top, &shared, is_farkas, whole))?;
        Ok(!team.any(!of_master || verdicts.contains(&false)))
    }
}
