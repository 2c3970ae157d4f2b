//! The augmented Lagrangian over blocks, by the alternating direction method for sharing (Boyd and others, 2011).
//!
//! Its penalty on the sum of the shares would couple the blocks. So each is instead asked to make up an equal part of what that sum
//! misses, and pays `ρ/2` times the square of what it leaves undone. A block that is unbounded at some prices is then bounded.

use std::sync::Arc;

use super::climb::{Climb, block_settings, ended};
use super::rays::refutes;
use crate::ascent::Climber;
use crate::error::{Error, Result};
use crate::linalg::vector::{add_scaled, norm_inf};
use crate::status::{Algorithm, Status};

/// The dual function is evaluated, and the penalty reviewed, once in so many steps.
const PERIOD: usize = 10;

/// The penalty changes if one residual is this many times the other, by at most the second factor. It does so only so often, since the
/// method converges with any penalty that stays.
const IMBALANCE: f64 = 5.0;
const MOST_CHANGE: f64 = 10.0;
const MOST_CHANGES: usize = 40;

/// Whether no block has a minimiser of the user's or a share that is not affine, neither of which could take the penalty.
pub(super) fn suits(climb: &Climb<'_, '_>) -> bool {
    !climb.may_have_gap()
        && !climb.market.team.any(climb.market.members.iter().any(|member| member.share.traits().curved))
}

/// For each linking constraint, how many members take part in it, and the inverse of its largest coefficient.
fn survey(climb: &mut Climb<'_, '_>) -> Result<(Vec<f64>, Vec<f64>)> {
    let (team, links) = (climb.market.team, climb.market.limits[0].len());
    let (mut counts, mut largest) = (vec![0.0; links], vec![0.0_f64; links]);
    for coefficients in climb.market.each(|_, member| member.coefficients())? {
        add_scaled(&mut counts, 1.0, &Vec::from_iter(coefficients.iter().map(|&size| f64::from(size > 0.0))));
        largest.iter_mut().zip(coefficients).for_each(|(most, size)| *most = most.max(size));
    }
    team.sum(&mut counts);
    team.maximum(&mut largest);
    let scales = largest.into_iter().map(|size| if size > 0.0 { size.recip() } else { 1.0 });
    Ok((counts.into_iter().map(|count| count.max(1.0)).collect(), scales.collect()))
}

pub(super) fn run(climb: &mut Climb<'_, '_>, start: &[f64]) -> Result<Status> {
    if !suits(climb) {
        let what =
            "the augmented Lagrangian with a minimiser of your own, or with a share that is not affine,"
                .into();
        return Err(Error::Unsupported { what, advice: "use `StepRule::Bundle`" });
    }
    let ((counts, scales), mut prices) = (survey(climb)?, climb.prices(start));
    let (links, team, tolerance) = (prices.len(), climb.market.team, climb.tolerance());
    let (mut rho, mut changes) = (climb.market.unit, 0);
    // What each member's share is drawn towards.
    let mut targets = vec![vec![0.0; links]; climb.market.members.len()];
    for step in 1_usize.. {
        let (weights, settings) =
            (Vec::from_iter(scales.iter().map(|scale| rho * scale * scale)), block_settings(climb.budget));
        let found = climb.market.gather(|place, member| {
            let own = Vec::from_iter((0..links).map(|k| prices[k] - weights[k] * targets[place][k]));
            member.respond_penalised(&own, (rho / 2.0, &scales), &settings, tolerance.sqrt())
        })?;
        let Some(reading) = climb.heed(found)?.map(Arc::new) else {
            // A ray leaves the penalised share as it is, so it is one of the whole problem.
            return if climb.failure.as_ref().is_some_and(|failure| failure.is_unbounded) {
                ended(Status::Unbounded)
            } else {
                climb.stall()
            };
        };
        let pushed =
            Vec::from_iter((0..links).map(|k| reading.total[k] + counts[k] * prices[k] / weights[k]));
        let excess = climb.market.violations(&pushed);
        let parts = Vec::from_iter((0..links).map(|k| excess[k] / counts[k] - prices[k] / weights[k]));
        prices = (0..links).map(|k| weights[k] * excess[k] / counts[k]).collect();
        // How far the targets have moved, and how large the shares are.
        let mut sizes = [0.0_f64; 2];
        for (targets, share) in targets.iter_mut().zip(&reading.shares) {
            for k in 0..links {
                let old = std::mem::replace(&mut targets[k], share[k] - parts[k]);
                sizes = [
                    sizes[0].max(scales[k] * (targets[k] - old).abs()),
                    sizes[1].max(scales[k] * share[k].abs()),
                ];
            }
        }

        let is_review = step % PERIOD == 0;
        let probe =
            if is_review || step == 1 { climb.trial(climb.space.coordinates_of_net(&prices))? } else { None };
        if let Some(end) =
            climb.note(probe.as_ref(), Some(Arc::clone(&reading)), Algorithm::AugmentedLagrangian)?
        {
            return Ok(end);
        }
        if is_review
            && (step / PERIOD).is_power_of_two()
            && climb.best.as_ref().is_some_and(|best| best.1.primal_residual > tolerance)
        {
            refutes(climb, Vec::from_iter(parts.iter().zip(&weights).map(|(part, weight)| part * weight)))?;
        }
        if is_review {
            team.maximum(&mut sizes);
            let largest = |entries: &[f64], power: i32| {
                norm_inf(&Vec::from_iter(
                    entries.iter().zip(&scales).map(|(entry, scale)| entry * scale.powi(power)),
                ))
            };
            let (primal, dual) =
                (largest(&parts, 1) / sizes[1], rho * sizes[0] / largest(&prices, -1).max(climb.market.unit));
            if primal.max(dual) <= f64::EPSILON {
                return climb.stall();
            }
            let ratio = primal / dual;
            if changes < MOST_CHANGES && !ratio.is_nan() && !(IMBALANCE.recip()..=IMBALANCE).contains(&ratio)
            {
                (rho, changes) = (rho * ratio.sqrt().clamp(MOST_CHANGE.recip(), MOST_CHANGE), changes + 1);
            }
        }
    }
    unreachable!("the budget ends every run")
}
