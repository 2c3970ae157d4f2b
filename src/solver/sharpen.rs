//! Newton's method on the optimality conditions, for a solver that is asked for many digits.
//!
//! Near a curved boundary an interior point is only as accurate as the root of its gap. That is too rough for the differences with
//! which users test derivatives, and it limits the derivatives themselves.

use super::budget::Budget;
use super::solution::Solution;
use super::task::{Source, Task};
use crate::cone::Cone;
use crate::error::Result;
use crate::program::{Candidate, Program};
use crate::sensitivity::Linearisation;

/// A looser tolerance does not ask for these digits.
const LOOSEST: f64 = 1e-10;

/// Each step doubles the digits, and an interior point has at least four.
const STEPS: usize = 2;

/// A step on a larger matrix would cost more than the whole solve.
const LARGEST_MATRIX: usize = 30;

/// A better solution than an optimal one that is not polished, if the tolerance calls for one and it is found.
pub(crate) fn sharpen<S>(
    program: &Program,
    source: &dyn Source,
    rough: &Candidate,
    budget: &Budget<'_, S>,
) -> Option<Solution> {
    let is_large =
        |(_, cone): &(usize, Cone)| matches!(cone, Cone::Semidefinite(order) if *order > LARGEST_MATRIX);
    if budget.settings.tolerance > LOOSEST || program.qp.cones.iter().any(is_large) {
        return None;
    }
    let task = Task::new(program, source, budget.settings.tolerance);
    let attempt = || -> Result<[Solution; 2]> {
        let mut point = rough.clone();
        for _ in 0..STEPS {
            Linearisation::at(program, &point, budget.settings.threads, &budget.alarm)?.settle(
                program,
                &mut point,
                &budget.alarm,
            )?;
        }
        point.x.iter_mut().enumerate().for_each(|(j, x)| *x = program.qp.clip(j, *x));
        point.y.iter_mut().enumerate().for_each(|(k, y)| *y = program.qp.clip_multiplier(k, *y));
        Ok([task.solution(point, budget.statistics())?, task.solution(rough.clone(), budget.statistics())?])
    };
    let [sharp, rough] = attempt().ok()?;
    (task.passes(&sharp)
        && sharp.least_tolerance() <= rough.least_tolerance()
        && task.agree(sharp.objective(), rough.objective()))
    .then_some(sharp)
}
