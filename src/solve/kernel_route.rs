//! Solves a problem in feature space through its dual, if that has the shape, and chooses among the ways to do so.
//!
//! Coordinate descent goes first if the features are explicit and wide. Then comes the working set, unless it is expected to cost
//! far more than solving in the features. It gives way to the features, or for a small problem to the interior point on the whole Gram matrix,
//! once it has done as much work as they would. The last is how rays are found too, and for a large problem it is given a part.

use super::kernel_ray::find_ray;
use super::kernel_run::{End, Run};
use super::outcome::{Outcome, Restriction, Stopped};
use super::primal_recovery::PrimalRecovery;
use super::recover::Assessor;
use super::{Budget, solve_conic};
use crate::compile::{as_kernel_qp, conic_form, lower};
use crate::duality::Dual;
use crate::error::Result;
use crate::linalg::Threads;
use crate::method::{LowRank, WorkingSet, estimated_start, expected_work};
use crate::model::Problem;
use crate::program::{KernelQp, Program};
use crate::status::Status;

/// The most variables that are handed to the interior point, which needs four dense matrices of that order,
const MOST_HANDED_OVER: usize = 5000;
/// and its work, in the method's units, over the cube of their number.
const INTERIOR_WORK: f64 = 10.0;

/// What is handed over is badly conditioned, and a loose tolerance would let rounding through.
const HANDED_OVER_TOLERANCE: f64 = 1e-8;

/// The working set is passed over if it is expected to cost this many times as much as solving in the features. Its guess is rough.
const CLEAR_LEAD: f64 = 4.0;

/// What the method can use of a caller that solves many problems.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hints<'a> {
    /// Coefficients of the feature vector to start near.
    pub(crate) start: Option<&'a [f64]>,
    /// Is told how far along the method seems to be, from 0 to 1.
    pub(crate) pulse: Option<&'a (dyn Fn(f64) + Sync)>,
    /// The caller can do without an answer, so a stall is not worth the interior point.
    pub(crate) is_optional: bool,
}

/// A problem's dual in the shape that these methods take, with the way back from it.
pub(super) struct Derived {
    conic: Option<Problem>,
    /// The problem, lowered, if it has no atoms.
    pub(super) stated: Option<Program>,
    dual: Dual,
    pub(super) qp: KernelQp,
    pub(super) recovery: PrimalRecovery,
}

impl Derived {
    /// `None` if the problem is for the interior point alone.
    pub(super) fn new(problem: &Problem, threads: Threads) -> Result<Option<Self>> {
        let conic = conic_form(problem)?;
        let model = conic.as_ref().unwrap_or(problem).checked()?;
        let stated = lower(model, threads)?.convex(model, threads)?;
        if stated.qp.first_crossed().is_some() || !stated.qp.smooth.is_empty() {
            return Ok(None);
        }
        let (stated, dual) = (conic.is_none().then_some(stated), Dual::of_convex(problem)?);
        let Some(qp) = as_kernel_qp(dual.problem().model())? else { return Ok(None) };
        Ok(Some(Self { conic, stated, qp, recovery: PrimalRecovery::new(&dual)?, dual }))
    }
}

fn interior_work(qp: &KernelQp) -> f64 {
    INTERIOR_WORK * (qp.costs.len() as f64 + 50.0).powi(3)
}

/// By the working set and, where they are few, in the features. Without those the working set may do `allowance` of work.
fn by_cheapest(run: &mut Run<'_, '_>, mut start: Vec<f64>, hints: Hints<'_>, allowance: f64) -> Result<End> {
    let (in_features, mut earlier) = (LowRank::work(run.qp), Vec::new());
    let work = in_features.unwrap_or(allowance);
    match run.by_coordinates(&start, work)? {
        Some(End::Stalled(reached, best)) => (start, earlier) = (reached, vec![best]),
        Some(end) => return Ok(end),
        None => {}
    }
    if in_features.is_none() || hints.start.is_some() || expected_work(run.qp)? <= CLEAR_LEAD * work {
        match run.by_working_set(start, work)? {
            End::Stalled(reached, best) if in_features.is_some() => {
                start = reached;
                earlier.push(best);
            }
            end => return Ok(earlier.into_iter().fold(end, End::or_better)),
        }
    }
    let end = match run.in_features()? {
        // A point that only just falls short is a good start for the working set.
        Some(End::Stalled(reached, best)) => run.by_working_set(reached, CLEAR_LEAD * work)?.or_better(best),
        Some(end) => end,
        None => run.by_working_set(start, allowance)?,
    };
    Ok(earlier.into_iter().fold(end, End::or_better))
}

/// `None` if the problem is for the interior point alone. The outcome is that of a problem which extends it.
pub(super) fn solve_in_feature_space(
    problem: &Problem,
    hints: Hints<'_>,
    budget: &mut Budget<'_>,
) -> Result<Option<Outcome>> {
    let Some(Derived { conic, stated, dual, qp, recovery }) = Derived::new(problem, budget.settings.threads)?
    else {
        return Ok(None);
    };
    let Some(mut start) = WorkingSet::<f64>::start(&qp, hints.start) else { return Ok(None) };
    if hints.start.is_none() {
        let means = (budget.settings.kernel_memory, budget.settings.threads);
        start = estimated_start(&qp, &start, means, &budget.alarm)?.unwrap_or(start);
    }
    let mut can_hand_over = qp.costs.len().max(qp.gram.order()) <= MOST_HANDED_OVER;
    let allowance = if can_hand_over { interior_work(&qp) } else { f64::INFINITY };
    let assessor = Assessor::new(&dual, &recovery, stated);
    let mut run = Run::new(dual.problem().model(), &qp, assessor, budget, hints.pulse);

    let mut end = by_cheapest(&mut run, start, hints, allowance)?;
    // A kernel that was vouched for may be indefinite, and only the working set can go on with that.
    if can_hand_over
        && qp.gram.is_vouched()
        && let End::Stalled(reached, best) = &end
        && !qp.gram.is_semidefinite().unwrap_or(false)
    {
        can_hand_over = false;
        if run.work_left <= 0.0 {
            end = run.by_working_set(reached.clone(), f64::INFINITY)?.or_better(best.clone());
        }
    }
    let (reached, best) = match end {
        End::Optimal(solution) => return Ok(Some(Outcome::Optimal(solution))),
        End::Stopped(reason, best) => return Ok(Some(Outcome::Stopped(Stopped { reason, best }))),
        End::Stalled(reached, best) => (reached, best),
    };
    if !can_hand_over
        && !hints.is_optional
        && conic.is_none()
        && !qp.gram.is_vouched()
        && let Some(outcome) = find_ray(problem, (&dual, &qp), &reached, run.budget)?
    {
        return Ok(Some(outcome));
    }
    if !can_hand_over || hints.is_optional {
        return Ok(Some(Outcome::Stopped(Stopped { reason: Status::Inaccurate, best })));
    }
    let back = Restriction { problem, explicit: None };
    let asked = run.budget.settings.tolerance;
    run.budget.settings.tolerance = asked.min(HANDED_OVER_TOLERANCE);
    let outcome = solve_conic(problem, conic.as_ref().unwrap_or(problem), run.budget)?.restricted(&back);
    run.budget.settings.tolerance = asked;
    // An interior point leaves no coefficient at zero. A few steps from it do.
    let Some(interior) = outcome.best() else { return Ok(Some(outcome)) };
    let coefficients = &interior.point().columns_in(problem.model())?[problem.model().feature_columns(0)];
    run.work_left = allowance;
    if let Some(start) = WorkingSet::<f64>::start(&qp, Some(coefficients))
        && let Some(End::Optimal(sparse)) = run.in_precision::<f64>(&start)?
    {
        return Ok(Some(Outcome::Optimal(sparse)));
    }
    Ok(Some(match outcome {
        Outcome::Stopped(Stopped { reason, best: interior })
            if best.least_tolerance() < interior.least_tolerance() =>
        {
            Outcome::Stopped(Stopped { reason, best })
        }
        outcome => outcome,
    }))
}
