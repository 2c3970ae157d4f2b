//! The textbook's projected supergradient steps.

use super::StepRule;
use super::steps::Climber;
use crate::error::Result;
use crate::linalg::vector::dot;
use crate::status::{Caveat, Status};

/// The last steps in which to look for a turn.
const RECENT: usize = 20;

pub(crate) fn run<C: Climber>(climb: &mut C, start: Vec<f64>, step: StepRule) -> Result<C::End> {
    let mut probe = climb.finite_probe(start)?;
    let (mut average, mut total) = (vec![0.0; climb.minimizer(&probe).0.len()], 0.0);
    let (mut last_move, mut last_turn) = (vec![0.0; probe.lambda.len()], None);
    // The squared supergradient at the last two powers of two.
    let mut earlier = [0.0; 2];
    for k in 1_usize.. {
        let free = probe.supergradient.iter().zip(climb.space().free(&probe)).filter(|(_, is_free)| *is_free);
        let squared: f64 = free.map(|(slope, _)| slope * slope).sum();
        earlier = if k.is_power_of_two() { [earlier[1], squared] } else { earlier };
        let length = match step {
            StepRule::Fixed(size) => size,
            StepRule::Diminishing(size) => size / (k as f64).sqrt(),
            StepRule::Polyak(target) => (climb.sense().sign() * target - probe.value) / squared,
            _ => unreachable!("the others are not plain"),
        };
        let is_usable = length > 0.0 && length.is_finite();
        // The average begins again at each power of two, so that it forgets the start.
        total = if k.is_power_of_two() { 0.0 } else { total } + if is_usable { length } else { 0.0 };
        let (x, share) = (climb.minimizer(&probe).0, if is_usable { length / total } else { 0.0 });
        average.iter_mut().zip(x).for_each(|(mean, x)| *mean += share * (x - *mean));
        let ended = climb.record(&probe, (k > 1).then(|| average.clone()))?;
        if ended.is_some() || !is_usable {
            let symptom = match last_turn {
                Some(turn) if turn + RECENT > k => Some(Caveat::Zigzag),
                _ => (squared > 0.5 * earlier[0]).then_some(Caveat::StillRising),
            };
            let end = ended.map_or_else(|| climb.stop(Status::Inaccurate), Ok)?;
            return Ok(climb.noting(end, symptom.filter(|_| k > RECENT)));
        }
        let next = climb.space().moved(&probe.lambda, length, &probe.supergradient);
        let this_move = Vec::from_iter(next.iter().zip(&probe.lambda).map(|(new, old)| new - old));
        last_turn = if dot(&this_move, &last_move) < 0.0 { Some(k) } else { last_turn };
        (last_move, probe) = (this_move, climb.finite_probe(next)?);
    }
    unreachable!("the budget ends every run")
}
