//! A start for a dual whose sums keep many variables off zero, as with a ν.
//!
//! Each of those costs a row of kernel values at the start, and two more if another has to take its place. So a sample of the
//! variables is solved roughly first, and the sums go to those whose slopes it shows to be the best.

use super::WorkingSet;
use super::choice::chance;
use super::start::{feasible_point, sums_met_in_order};
use crate::error::Result;
use crate::linalg::{Alarm, Threads};
use crate::program::{KernelQp, SeparableCost};

/// The share of the variables that is sampled. A larger one ranks them better, and costs that share of the first rows.
const SHARE: f64 = 0.1;

/// With fewer variables off zero, the sample has too few to go by.
const LEAST_OFF_ZERO: usize = 1000;

/// The sample is solved until this share of its violation is left, in at most so many rounds.
const REDUCTION: f64 = 0.01;
const MOST_ROUNDS: usize = 200;

/// `None` if the start `u` is as good, or the kernel or the costs do not suit.
pub(crate) fn estimated_start(
    qp: &KernelQp,
    u: &[f64],
    (memory, threads): (usize, Threads),
    alarm: &Alarm,
) -> Result<Option<Vec<f64>>> {
    let ends_at_zero = |cost: &SeparableCost| {
        (cost.lower == 0.0 || cost.upper == 0.0)
            && cost.square == 0.0
            && cost.kink == 0.0
            && !cost.has_entropy()
    };
    // Two variables of one point cancel, and a sample would part them.
    let suits = || u.len() == qp.gram.order() && qp.costs.iter().all(ends_at_zero);
    if u.iter().filter(|&&u| u != 0.0).count() < LEAST_OFF_ZERO || !suits() {
        return Ok(None);
    }
    let (mut sample, is_sampled) = (qp.clone(), |j: usize| chance(j, 0) < SHARE);
    for (j, cost) in sample.costs.iter_mut().enumerate() {
        let widened = |end: f64| if is_sampled(j) { end / SHARE } else { 0.0 };
        (cost.lower, cost.upper) = (widened(cost.lower), widened(cost.upper));
    }
    let Some(first) = feasible_point(&sample, None) else { return Ok(None) };
    let method = WorkingSet::<f32>::new(&sample, &first, memory, threads)?;
    let Some(mut method) = method.filter(|method| !method.product.is_linear()) else { return Ok(None) };
    method.active = (0..u.len()).filter(|&j| is_sampled(j)).map(|j| (j, 0.0, 0.0)).collect();
    method.watch_active();
    if !method.add_first_terms(alarm)? {
        return Ok(None);
    }
    method.survey();
    let target = REDUCTION * method.violation();
    for _ in 0..MOST_ROUNDS {
        if method.violation() <= target || alarm.has_rung() || method.round(target, usize::MAX)?.steps == 0 {
            break;
        }
    }
    let Some(mut whole) = WorkingSet::<f32>::new(&sample, &method.u, memory, threads)? else {
        return Ok(None);
    };
    if !whole.add_first_terms(alarm)? {
        return Ok(None);
    }
    let rank = |j: usize, _, missing: f64| missing.signum() * (whole.pull(j) + qp.costs[j].linear);
    Ok(sums_met_in_order(qp, vec![0.0; u.len()], rank))
}
