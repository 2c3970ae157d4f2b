//! Certificates that a problem in blocks has no optimum.
//!
//! The margin of a ray is added up over the blocks. Each block, and the master, is then made a program that stands alone, with its share
//! of that margin, and must pass the usual test.

use super::links::{self, Extension, carry, merge, products};
use crate::check::{self, Cancellation, Sums};
use crate::decomposition::piece::{Answer, Piece, Pieces};
use crate::decomposition::team::Team;
use crate::error::Result;
use crate::linalg::vector::{abs_dot, compensated_sum, dot};
use crate::program::{Candidate, Program, Qp};

/// A margin must exceed this share of the terms that it is the sum of, or rounding could explain it.
const LEAST_MARGIN: f64 = 1e-12;

/// A sum that is below this share of its terms has cancelled, and needs no bound to take it up.
const CANCELLED: f64 = 8.0 * f64::EPSILON;

const FREE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// The sum of some terms, and of their sizes.
type Margin = [f64; 2];

/// The whole margin, from that of the master and those of this process's blocks, unless rounding could explain it.
fn whole(team: Team<'_>, master: Margin, blocks: impl Iterator<Item = Margin>) -> Option<f64> {
    let mut sums = blocks.fold([0.0; 2], |sum, own| [sum[0] + own[0], sum[1] + own[1]]);
    team.sum(&mut sums);
    let (margin, terms) = (sums[0] + master[0], sums[1] + master[1]);
    (!team.any(!(margin.is_finite() && margin > LEAST_MARGIN * terms))).then_some(margin)
}

/// Has the bounds take up what the rows leave in each column, where they can.
fn balance(qp: &Qp, y: &mut [f64], pull: &Sums) {
    for (j, own) in y[..qp.columns()].iter_mut().enumerate() {
        let is_cancelled = pull.values[j].abs() <= CANCELLED * pull.sizes[j];
        *own = if is_cancelled { 0.0 } else { qp.clip_multiplier(j, -pull.values[j]) };
    }
}

/// Of the limits that a program has of its own.
fn contradiction(qp: &Qp, y: &[f64]) -> Margin {
    let terms =
        y.iter().enumerate().map(|(k, &y)| (k, qp.clip_multiplier(k, y))).filter(|entry| entry.1 != 0.0);
    let terms = terms.map(|(k, y)| -y * qp.weighed_bound(k, y));
    [compensated_sum(terms.clone()), terms.map(f64::abs).sum()]
}

fn keep_signs(qp: &Qp, y: &mut [f64]) {
    y.iter_mut().enumerate().for_each(|(k, y)| *y = qp.clip_multiplier(k, *y));
}

/// What a pass over the blocks adds up, after `prepare` has had each of them and given its margin.
fn survey(
    team: Team<'_>,
    pieces: &dyn Pieces,
    blocks: &mut [Candidate],
    prepare: impl Fn(&Piece, &mut Candidate) -> (Margin, Sums) + Sync,
) -> Result<(Vec<Margin>, Sums)> {
    let length = pieces.master().lower.len();
    let parts = team.try_shares(blocks, |share, blocks| {
        let (mut margins, mut shared) = (Vec::new(), links::zeros(length));
        for (index, ray) in share.zip(blocks) {
            let piece = pieces.piece(index);
            let (margin, sums) = prepare(&piece, ray);
            carry(&mut shared, pieces.master(), &piece, &sums);
            margins.push(margin);
        }
        Ok((margins, shared))
    })?;
    let shared = links::total(team, length, parts.iter().map(|part| &part.1));
    Ok((parts.into_iter().flat_map(|part| part.0).collect(), shared))
}

/// Whether the rows' multipliers add the constraints up to a contradiction. It fills in those of the bounds. The points must be zero.
pub(in crate::decomposition) fn is_farkas_ray(
    team: Team<'_>,
    pieces: &dyn Pieces,
    ray: &mut Answer,
) -> Result<bool> {
    let (master, Answer { master: top, blocks }) = (pieces.master(), ray);
    keep_signs(master, &mut top.y);
    let (margins, shared) = survey(team, pieces, blocks, |piece, ray| {
        keep_signs(&piece.qp, &mut ray.y);
        piece.follow(top, ray);
        let pull = products(&piece.qp, ray);
        balance(&piece.qp, &mut ray.y, &pull);
        (contradiction(&piece.qp, &ray.y), pull)
    })?;
    let mut pull = products(master, top);
    merge(&mut pull, &shared);
    balance(master, &mut top.y, &pull);
    let Some(margin) = whole(team, contradiction(master, &top.y), margins.into_iter()) else {
        return Ok(false);
    };

    let holds = |mut alone: Extension, share: f64| {
        let own = contradiction(&alone.qp, &alone.candidate.y)[0];
        alone.add_rows(1, [f64::NEG_INFINITY, own - share]);
        let (qp, ray) = alone.finish();
        check::is_farkas_ray(&Program::of(qp), &ray.y, Cancellation::FULL)
    };
    let is_used = |ray: &Candidate| ray.y.iter().any(|&y| y != 0.0);
    let share = margin / team.total(blocks.iter().filter(|ray| is_used(ray)).count() as f64);
    let verdicts = team.try_blocks(blocks, |index, ray| {
        if !is_used(ray) {
            return Ok(true);
        }
        let piece = pieces.piece(index);
        let (pull, mut alone) = (products(&piece.qp, ray), Extension::of(piece.qp.clone(), ray));
        piece.links(0).for_each(|(k, _)| alone.limit(k, [0.0; 2]));
        piece.linked_columns.iter().for_each(|&(j, _)| alone.candidate.y[j] = -pull.values[j]);
        holds(alone, share)
    })?;
    let of_master = team.agree(holds(Extension::of_master(master, top, &shared, [[0.0; 2]; 2]), margin))?;
    Ok(!team.any(!of_master || verdicts.contains(&false)))
}

/// Whether the objective falls without end along these directions, once they are clipped to the bounds. The multipliers must be zero.
pub(in crate::decomposition) fn is_improving_ray(
    team: Team<'_>,
    pieces: &dyn Pieces,
    ray: &mut Answer,
) -> Result<bool> {
    let (master, Answer { master: top, blocks }) = (pieces.master(), ray);
    let clip = |qp: &Qp, x: &mut [f64]| {
        x.iter_mut().enumerate().for_each(|(j, step)| *step = qp.clip_direction(j, *step))
    };
    let fall = |qp: &Qp, x: &[f64]| [-dot(&qp.linear, x), abs_dot(&qp.linear, x)];
    clip(master, &mut top.x);
    let (margins, shared) = survey(team, pieces, blocks, |piece, ray| {
        clip(&piece.qp, &mut ray.x);
        piece.follow(top, ray);
        (fall(&piece.qp, &ray.x), products(&piece.qp, ray))
    })?;
    let Some(margin) = whole(team, fall(master, &top.x), margins.into_iter()) else { return Ok(false) };

    let holds = |mut alone: Extension, share: f64| {
        alone.add_columns(1, FREE, fall(&alone.qp, &alone.candidate.x)[0] - share);
        let (qp, ray) = alone.finish();
        check::is_improving_ray(&Program::of(qp), &ray.x, Cancellation::FULL)
    };
    let is_used = |ray: &Candidate| ray.x.iter().any(|&step| step != 0.0);
    let share = margin / team.total(blocks.iter().filter(|ray| is_used(ray)).count() as f64);
    let verdicts = team.try_blocks(blocks, |index, ray| {
        Ok(!is_used(ray) || holds(Extension::of(pieces.piece(index).qp.clone(), ray), share))
    })?;
    let of_master = holds(Extension::of_master(master, top, &shared, [FREE; 2]), margin);
    Ok(!team.any(!of_master || verdicts.contains(&false)))
}
