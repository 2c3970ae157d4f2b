//! Solves a problem in feature space by the working-set method, if its dual has the shape.
//!
//! The method runs in single precision where the tolerance allows, and again in double if that falls short. It hands a
//! small problem over to the interior point once it has done as much work as that would, which is how rays are found too.

use super::outcome::{Outcome, Restriction, Stopped};
use super::primal_recovery::PrimalRecovery;
use super::recover::Assessor;
use super::solution::Solution;
use super::{Budget, solve_conic};
use crate::compile::as_kernel_qp;
use crate::compile::{conic_form, lower};
use crate::duality::Dual;
use crate::error::Result;
use crate::linalg::lanes::Real;
use crate::method::{Reading, WorkingSet};
use crate::model::expr::Op;
use crate::model::{Expander, Expr, Model, Problem};
use crate::program::{GROUPS, KernelQp, Program};
use crate::status::{Algorithm, Status};

/// Single precision is tried down to this tolerance.
const SINGLE_TOLERANCE: f64 = 1e-5;

/// The share of the tolerance that kernel values may be in doubt by.
const MOST_DOUBT: f64 = 0.5;

/// The most variables that are handed to the interior point, which needs four dense matrices of that order,
const MOST_HANDED_OVER: usize = 5000;
/// and its work, in the method's units, over the cube of their number.
const INTERIOR_WORK: f64 = 10.0;

/// What is handed over is badly conditioned, and a loose tolerance would let rounding through.
const HANDED_OVER_TOLERANCE: f64 = 1e-8;

/// Slopes are judged beside their own size where that is below 1, but it counts as at least this share of its first value.
const LEAST_SCALE: f64 = 1e-4;

/// A relative residual that is only rounding.
const ROUNDING: f64 = 1e-12;

/// Rounds that may pass without a new least violation, beyond twice those that it took.
const PATIENCE: usize = 200;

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

enum End {
    Optimal(Solution),
    Stopped(Status, Solution),
    /// It cannot go on from these variables.
    Stalled(Vec<f64>, Solution),
}

/// `None` if the problem is for the interior point alone. The outcome is that of a problem which extends it.
pub(super) fn solve_in_feature_space(
    problem: &Problem,
    hints: Hints<'_>,
    budget: &mut Budget<'_>,
) -> Result<Option<Outcome>> {
    let (conic, threads) = (conic_form(problem)?, budget.settings.threads);
    let model = conic.as_ref().unwrap_or(problem).checked()?;
    let stated = lower(model, threads)?.convex(model, threads)?;
    if stated.qp.first_crossed().is_some() || !stated.qp.smooth.is_empty() {
        return Ok(None);
    }
    let dual = Dual::of_convex(problem)?;
    let Some(qp) = as_kernel_qp(dual.problem().model())? else { return Ok(None) };
    let Some(start) = WorkingSet::<f64>::start(&qp, hints.start) else { return Ok(None) };
    let stated: Option<Program> = conic.is_none().then_some(stated);
    let can_hand_over = qp.costs.len().max(qp.gram.order()) <= MOST_HANDED_OVER && !qp.gram.is_vouched();
    let allowance =
        if can_hand_over { INTERIOR_WORK * (qp.costs.len() as f64 + 50.0).powi(3) } else { f64::INFINITY };
    let mut run = Run {
        dual: dual.problem().model(),
        qp: &qp,
        assessor: Assessor::new(&dual, PrimalRecovery::new(&dual)?, stated),
        budget,
        pulse: hints.pulse,
        allowance,
        work_left: allowance,
    };

    let best = match run.in_either_precision(start)? {
        End::Optimal(solution) => return Ok(Some(Outcome::Optimal(solution))),
        End::Stopped(reason, best) => return Ok(Some(Outcome::Stopped(Stopped { reason, best }))),
        End::Stalled(_, best) => best,
    };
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
    run.work_left = run.allowance;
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

/// The dual's objective as one to minimise, without the Gram matrix's term.
pub(super) fn other_terms(dual: &Model, columns: &[f64]) -> Result<f64> {
    let is_gram =
        |node: &Expr| matches!(node.op(), Op::QuadForm([_, matrix]) if matches!(matrix.op(), Op::Gram(_)));
    let others =
        dual.objective.with_curved_nodes(|node| if is_gram(node) { Expr::default() } else { node.clone() });
    Ok(dual.sense.sign() * Expander::at(dual, columns).values(&others)?[0])
}

struct Run<'a, 'b> {
    dual: &'a Model,
    qp: &'a KernelQp,
    assessor: Assessor<'a>,
    budget: &'a mut Budget<'b>,
    pulse: Option<&'a (dyn Fn(f64) + Sync)>,
    allowance: f64,
    work_left: f64,
}

impl Run<'_, '_> {
    fn in_either_precision(&mut self, mut start: Vec<f64>) -> Result<End> {
        if self.budget.settings.tolerance >= SINGLE_TOLERANCE {
            match self.in_precision::<f32>(&start)? {
                Some(End::Stalled(reached, _)) if self.work_left > 0.0 => start = reached,
                Some(end) => return Ok(end),
                None => {}
            }
        }
        Ok(self.in_precision::<f64>(&start)?.expect("double precision suits every kernel"))
    }

    fn in_precision<T: Real>(&mut self, start: &[f64]) -> Result<Option<End>> {
        let settings = self.budget.settings.clone();
        self.budget.count(Algorithm::WorkingSet, 0);
        let Some(mut method) =
            WorkingSet::<T>::new(self.qp, start, settings.kernel_memory, settings.threads)?
        else {
            return Ok(None);
        };
        if !method.begin(&self.budget.alarm)? {
            // Zero is the one point that can be measured at no cost.
            let zero = self.qp.candidate(&vec![0.0; start.len()], [0.0; GROUPS], start.iter().map(|_| 0.0));
            let solution = self.assessor.assess(&zero, None, self.budget.statistics())?;
            return Ok(Some(End::Stopped(self.budget.cut_off().unwrap_or(Status::TimeLimit), solution)));
        }
        let (least_scale, first_violation) = (LEAST_SCALE * method.scale(), method.violation());
        let (mut strictness, mut rounds, mut record, mut is_stuck) = (1.0, 0, (0, f64::INFINITY), false);
        let mut has_moved = true;
        loop {
            let tolerance = settings.tolerance * method.scale().max(least_scale).min(1.0);
            let target = (strictness * tolerance).max(8.0 * f64::EPSILON * method.scale());
            let (is_close, limit) =
                (method.violation() <= target, self.budget.steps_left(Algorithm::WorkingSet, start.len()));
            if (is_close || is_stuck) && !method.is_awake() {
                method.wake()?;
                // Without a step since it last woke, it would only set the same variables aside again.
                is_stuck &= !std::mem::take(&mut has_moved);
                record = (rounds, f64::INFINITY);
                continue;
            }
            let has_stalled = is_stuck || self.work_left <= 0.0 || rounds > 3 * record.0 + PATIENCE;
            let is_at_rounding = target > strictness * tolerance;
            let stricter = |violation: f64, error: f64| {
                violation / tolerance * (0.8 * settings.tolerance / error).clamp(0.05, 0.8)
            };
            if is_close
                && !has_stalled
                && !is_at_rounding
                && method.violation() > 0.0
                && let gap = method.relative_gap()
                && gap > settings.tolerance
            {
                strictness = stricter(method.violation(), gap);
                continue;
            }
            if is_close || has_stalled || limit.is_err() || self.budget.observer.is_some() {
                let Reading { candidate, gram, rounding } =
                    method.read(is_close.then_some(settings.tolerance))?;
                let is_doubtful = self.qp.weight * gram.doubt() > MOST_DOUBT * tolerance;
                let mut solution = self.assessor.assess(&candidate, Some(gram), self.budget.statistics())?;
                // Squares have no multipliers, so their error shows as a slope, and the checker's dual objective is no bound.
                if solution.dual_residual() > ROUNDING {
                    solution =
                        solution.with_bound(-other_terms(self.dual, &candidate.x)? - method.gram_term());
                }
                let solution = solution.widened(rounding);
                let is_interrupted = self.budget.show(&solution);
                match limit {
                    _ if method.violation() <= target.max(tolerance)
                        && !is_doubtful
                        && solution.least_tolerance() <= settings.tolerance =>
                    {
                        return Ok(Some(End::Optimal(solution)));
                    }
                    Err(reason) => return Ok(Some(End::Stopped(reason, solution))),
                    _ if is_interrupted => {
                        return Ok(Some(End::Stopped(Status::Interrupted, solution)));
                    }
                    _ if has_stalled
                        || is_doubtful
                        || (is_close && is_at_rounding)
                        || method.violation() <= 0.0 =>
                    {
                        return Ok(Some(End::Stalled(method.variables().to_vec(), solution)));
                    }
                    _ if is_close => strictness = stricter(method.violation(), solution.least_tolerance()),
                    _ => {}
                }
            }
            let round = method.round(0.9 * target.min(strictness * tolerance), limit.unwrap_or(0))?;
            self.budget.count(Algorithm::WorkingSet, round.steps);
            has_moved |= round.steps > 0;
            (is_stuck, rounds, self.work_left) = (round.steps == 0, rounds + 1, self.work_left - round.work);
            if method.violation() < record.1 {
                record = (rounds, method.violation());
                self.pulse.inspect(|pulse| {
                    pulse(
                        ((first_violation / record.1).ln() / (first_violation / target).ln()).clamp(0.0, 1.0),
                    )
                });
            }
        }
    }
}
