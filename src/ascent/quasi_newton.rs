//! Limited-memory BFGS on the multipliers that are off their floors, with a projected backtracking search.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use super::space::{Space, Tangent};
use super::steps::{Climber, ROUNDING};
use crate::error::Result;
use crate::linalg::vector::{add_scaled, dot, norm_inf};

/// The moves that the curvature is estimated from.
const MEMORY: usize = 20;

/// The share of the predicted rise that a step must bring.
const SUFFICIENT: f64 = 1e-4;

/// Where the rise cannot be seen, the slope at the end of a step may be this far down, beside that at its start.
const OVERSHOOT: f64 = 0.8;

/// A move whose cosine with the supergradient's fall is less than this shows no curvature.
const LEAST_COSINE: f64 = 1e-10;

/// Shortenings of one step, after which the dual function is taken to have a kink or an edge there.
const BACKTRACKS: usize = 25;

/// Steps that may pass without halving the error, beyond half of those that it took.
const PATIENCE: usize = 40;

/// A move, and how much the supergradient fell along it.
type Pair = (Vec<f64>, Vec<f64>);

/// Ends the run, or else gives the multipliers at which it stopped making progress.
pub(crate) fn run<C: Climber>(climb: &mut C, start: Vec<f64>) -> Result<ControlFlow<C::End, Vec<f64>>> {
    let Some(mut probe) = climb.trial(start.clone())? else { return Ok(ControlFlow::Continue(start)) };
    let (mut pairs, mut record) = (VecDeque::<Pair>::new(), (0, f64::INFINITY));
    for step in 0.. {
        if let Some(outcome) = climb.record(&probe, None)? {
            return Ok(ControlFlow::Break(outcome));
        }
        if climb.error() < 0.5 * record.1 {
            record = (step, climb.error());
        }
        if step > record.0 + record.0 / 2 + PATIENCE {
            break;
        }
        let direction = direction(climb.space(), &probe, &pairs);
        let Some(next) = search(climb, &probe, &direction)? else { break };
        let difference = |a: &[f64], b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a - b));
        pairs.push_front((
            difference(&next.lambda, &probe.lambda),
            difference(&probe.supergradient, &next.supergradient),
        ));
        pairs.truncate(MEMORY);
        probe = next;
    }
    Ok(ControlFlow::Continue(probe.lambda.clone()))
}

fn direction(space: &Space, probe: &Tangent, pairs: &VecDeque<Pair>) -> Vec<f64> {
    let is_free = Vec::from_iter(space.free(probe));
    let masked = |vector: &[f64]| {
        Vec::from_iter(
            vector.iter().zip(&is_free).map(|(entry, &is_free)| if is_free { *entry } else { 0.0 }),
        )
    };
    let curved = |(step, fall): &Pair| {
        let (step, fall) = (masked(step), masked(fall));
        let curvature = dot(&step, &fall);
        (curvature > LEAST_COSINE * (dot(&step, &step) * dot(&fall, &fall)).sqrt())
            .then_some((step, fall, curvature))
    };
    let (pairs, mut direction, mut weights) =
        (Vec::from_iter(pairs.iter().filter_map(curved)), masked(&probe.supergradient), Vec::new());
    for (step, fall, curvature) in &pairs {
        let weight = dot(step, &direction) / curvature;
        add_scaled(&mut direction, -weight, fall);
        weights.push(weight);
    }
    // With no curvature yet, the step is as long as the multipliers are large.
    let blind = (1.0 + norm_inf(&probe.lambda)) / norm_inf(&direction).max(f64::MIN_POSITIVE);
    let scale = pairs.first().map_or(blind, |(_, fall, curvature)| curvature / dot(fall, fall));
    direction.iter_mut().for_each(|entry| *entry *= scale);
    for ((step, fall, curvature), weight) in pairs.iter().zip(weights).rev() {
        let correction = weight - dot(fall, &direction) / curvature;
        add_scaled(&mut direction, correction, step);
    }
    direction
}

fn search<C: Climber>(climb: &mut C, from: &Tangent, direction: &[f64]) -> Result<Option<C::Probe>> {
    let mut length = 1.0;
    for _ in 0..BACKTRACKS {
        if climb.cut_off().is_some() {
            break;
        }
        let lambda = climb.space().moved(&from.lambda, length, direction);
        let step = Vec::from_iter(lambda.iter().zip(&from.lambda).map(|(new, old)| new - old));
        let predicted = dot(&step, &from.supergradient);
        length *= match (predicted > 0.0).then(|| climb.trial(lambda)).transpose()?.flatten() {
            Some(probe) => {
                let (rise, slope) = (probe.value - from.value, dot(&step, &probe.supergradient));
                // Near the top the rise is lost in rounding, and only the slopes can tell.
                let is_level = rise.abs() <= ROUNDING * (1.0 + from.value.abs());
                if rise >= SUFFICIENT * predicted
                    || slope >= 0.0
                    || (is_level && slope >= -OVERSHOOT * predicted)
                {
                    return Ok(Some(probe));
                }
                (predicted / (predicted - slope)).clamp(0.1, 0.5)
            }
            None => 0.25,
        };
    }
    Ok(None)
}
