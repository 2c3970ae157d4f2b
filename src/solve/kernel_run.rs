//! Runs a method on a kernel dual, and has its points checked on the primal.
//!
//! The working set runs in single precision where the tolerance allows, and again in double if that falls short.

use super::Budget;
use super::pace::{LEAST_SCALE, MOST_DOUBT, Record, SINGLE_TOLERANCE, stricter};
use super::recover::Assessor;
use super::solution::Solution;
use crate::error::{Error, Result};
use crate::kernel::{Gram, LongSums};
use crate::linalg::lanes::Real;
use crate::linalg::vector::{all_finite, dot};
use crate::method::{CoordinateDescent, Found, Iterate, LowRank, Reading, WorkingSet, sift, with_sums_met};
use crate::model::expr::Op;
use crate::model::{Expander, Expr, Model};
use crate::program::{Candidate, GROUPS, KernelQp, Program};
use crate::solver;
use crate::status::{Algorithm, Status};

/// Single precision is tried on more variables than this. With fewer, the audit of its rounding would compute every value in double.
const FEW_VARIABLES: usize = 32;

/// A relative residual that is only rounding.
const ROUNDING: f64 = 1e-12;

/// What the interior point is asked for in the features, so that it shows which variables are at their ends.
const FEATURES_TOLERANCE: f64 = 1e-9;

/// A run there that has not ended by now is lost, and leaves the rest of its steps to the other ways.
const MOST_INTERIOR_STEPS: usize = 400;

/// How readily variables are put on their ends after it, at the first try and at the second.
const EAGERNESS: [f64; 2] = [1.0, 1e-4];

/// Newton's steps in the features end after so many, or once this many have moved no variable by this share of the largest.
const MOST_NEWTON_STEPS: usize = 100;
const SETTLED: (usize, f64) = (3, 1e-9);

/// The coefficients express `w` well enough if their error is this share of the tolerance, or keeping `w` would not cut it to this share.
const SUFFICIENT: f64 = 0.1;

/// Coordinate descent gives way to the working set after visits worth so many passes over all the variables.
const MOST_PASSES: usize = 200;

pub(super) enum End {
    Optimal(Solution),
    Stopped(Status, Solution),
    /// It cannot go on from these variables.
    Stalled(Vec<f64>, Solution),
}

impl End {
    /// With another solution instead of its own, if it claims nothing and the other is nearer to optimal.
    pub(super) fn or_better(mut self, other: Solution) -> Self {
        if let Self::Stopped(_, best) | Self::Stalled(_, best) = &mut self
            && other.least_tolerance() < best.least_tolerance()
        {
            *best = other;
        }
        self
    }
}

/// The dual's objective as one to minimise, without the Gram matrix's term.
pub(super) fn other_terms(dual: &Model, columns: &[f64]) -> Result<f64> {
    let is_gram =
        |node: &Expr| matches!(node.op(), Op::QuadForm([_, matrix]) if matches!(matrix.op(), Op::Gram(_)));
    let others =
        dual.objective.with_curved_nodes(|node| if is_gram(node) { Expr::default() } else { node.clone() });
    Ok(dual.sense.sign() * Expander::at(dual, columns).values(&others)?[0])
}

pub(super) struct Run<'a, 'b> {
    dual: &'a Model,
    pub(super) qp: &'a KernelQp,
    assessor: Assessor<'a>,
    pub(super) budget: &'a mut Budget<'b>,
    pulse: Option<&'a (dyn Fn(f64) + Sync)>,
    /// For the working set, which stalls without any.
    pub(super) work_left: f64,
}

impl<'a, 'b> Run<'a, 'b> {
    pub(super) fn new(
        dual: &'a Model,
        qp: &'a KernelQp,
        assessor: Assessor<'a>,
        budget: &'a mut Budget<'b>,
        pulse: Option<&'a (dyn Fn(f64) + Sync)>,
    ) -> Self {
        Self { dual, qp, assessor, budget, pulse, work_left: 0.0 }
    }

    /// A point of the dual, whose Gram matrix's term has this value, measured on the primal.
    fn assess(&mut self, candidate: &Candidate, known: Option<Gram>, gram_term: f64) -> Result<Solution> {
        let solution = self.assessor.assess(candidate, known, self.budget.statistics())?;
        // Squares have no multipliers, so their error shows as a slope, and the checker's dual objective is no bound.
        Ok(match solution.dual_residual() > ROUNDING {
            true => solution.with_bound(-other_terms(self.dual, &candidate.x)? - gram_term),
            false => solution,
        })
    }

    /// `None` if that gives no point, as when the dual has no optimum or memory is short.
    pub(super) fn in_features(&mut self) -> Result<Option<End>> {
        let Some(method) = LowRank::new(self.qp) else { return Ok(None) };
        if let Some(start) = method.smooth_start() {
            return self.by_newton(&method, start);
        }
        let most = self.budget.statistics().iterations + MOST_INTERIOR_STEPS;
        let solve = |program: &Program, tolerance: f64| {
            let outcome = self.budget.observed_by(None, |budget| {
                budget.settings.max_iterations =
                    Some(budget.settings.max_iterations.map_or(most, |own| own.min(most)));
                budget.settings.tolerance = tolerance;
                solver::solve(program, &solver::Estimate, budget)
            });
            Ok(match outcome {
                Ok(solver::Outcome::Optimal(found)) => Found::Optimum(found.candidate),
                Ok(solver::Outcome::Stopped {
                    reason: Status::Inaccurate | Status::NumericalError,
                    best,
                }) => Found::Stalled(best.candidate),
                Ok(solver::Outcome::Stopped { best, .. }) => Found::CutShort(best.candidate),
                Ok(_) | Err(Error::OutOfMemory { .. }) => Found::Nothing,
                Err(error) => return Err(error),
            })
        };
        let Some(found) = sift(method.program(), FEATURES_TOLERANCE, solve)? else { return Ok(None) };
        let [eager, wary] = EAGERNESS;
        Ok(match self.by_newton(&method, method.snapped(&found, eager))? {
            Some(End::Stalled(reached, best)) => {
                match self.by_newton(&method, method.snapped(&found, wary))? {
                    Some(end) => Some(end.or_better(best)),
                    None => Some(End::Stalled(reached, best)),
                }
            }
            end => end,
        })
    }

    fn by_newton(&mut self, method: &LowRank<'_>, mut iterate: Iterate) -> Result<Option<End>> {
        let (qp, mut settled, mut limit) = (self.qp, 0, None);
        for _ in 0..MOST_NEWTON_STEPS {
            limit = self.budget.steps_left(Algorithm::WorkingSet, qp.costs.len()).err();
            if limit.is_some() || settled == SETTLED.0 {
                break;
            }
            let Some(moved) = method.step(&mut iterate) else { break };
            self.budget.count(Algorithm::WorkingSet, 1);
            settled += usize::from(moved <= SETTLED.1);
        }
        self.budget.count(Algorithm::InteriorPoint, 0);
        self.judge(method, iterate, limit)
    }

    /// By coordinate descent, if that suits, for at most this much work. It leaves half of the steps to other ways, in case it stalls.
    pub(super) fn by_coordinates(&mut self, start: &[f64], allowance: f64) -> Result<Option<End>> {
        // An observer would have every pass checked, which costs several. It gets the working set, if that has a chance.
        let is_wanted =
            |method: &CoordinateDescent<'_>| self.budget.observer.is_none() || method.has_large_features();
        let Some(mut method) = CoordinateDescent::new(self.qp, start).filter(is_wanted) else {
            return Ok(None);
        };
        let (tolerance, count) = (self.budget.settings.tolerance, start.len());
        let mut steps_left = self.budget.steps_left(Algorithm::WorkingSet, count).unwrap_or(0) / 2;
        let most_visits = if method.has_large_features() { usize::MAX } else { MOST_PASSES * count };
        let mut visits_left = most_visits.min((allowance / method.work_of_visit()) as usize);
        // A violation lies between two slopes, and each is measured from the level here.
        let mut target = 0.5 * tolerance;
        loop {
            let (visits, steps) = method.pass(steps_left);
            self.budget.count(Algorithm::WorkingSet, steps);
            (steps_left, visits_left) = (steps_left - steps, visits_left.saturating_sub(visits));
            self.pulse.inspect(|pulse| pulse((method.violation.ln() / target.ln()).clamp(0.0, 1.0)));
            let (limit, is_close) = (self.budget.cut_off(), method.violation <= target);
            let is_last = limit.is_some() || steps_left == 0 || visits_left == 0;
            if is_last || (is_close && visits == count) {
                match self.judge(&method.rows, method.iterate(), limit)? {
                    Some(End::Stalled(_, best)) if !is_last && steps > 0 => {
                        target = method.violation * (0.5 * tolerance / best.least_tolerance()).max(0.05);
                    }
                    end => return Ok(end),
                }
            } else if is_close {
                method.wake();
            }
        }
    }

    /// The solution at these variables, with `w` formed afresh from their coefficients, but for the entries that are `kept`. `None` if
    /// a number overflows.
    fn measured(
        &mut self,
        u: &[f64],
        levels: [f64; GROUPS],
        kept: &[(usize, f64)],
    ) -> Result<Option<Solution>> {
        let (qp, betas) = (self.qp, self.qp.coefficients(u));
        let Some(features) = qp.gram.features() else { return Ok(None) };
        let sum = LongSums::of_product(features, &betas).rounded();
        // The check takes `βᵀXᵀw` for both `‖w‖²` and `‖Xβ‖²`, so the objectives are widened by the most that either differs from it.
        let (mut w, mut along, mut square) = (sum.clone(), 0.0, 0.0);
        for &(feature, weight) in kept {
            let miss = std::mem::replace(&mut w[feature], weight) - weight;
            (along, square) = (along + miss * weight, square + miss * miss);
        }
        let (gram_term, doubt) =
            (0.5 * qp.weight * dot(&sum, &sum), 0.5 * qp.weight * (along.abs() + square));
        let known = (!kept.is_empty()).then(|| qp.gram.keeping(betas.clone(), w)).flatten();
        let values = known.as_ref().unwrap_or(&qp.gram).times(&betas)?;
        let pulls = Vec::from_iter((0..u.len()).map(|j| qp.weight * qp.map.column_dot(j, &values)));
        if !(all_finite(u) && all_finite(&pulls) && doubt.is_finite()) {
            return Ok(None);
        }
        let candidate = qp.pulled_candidate(u, levels, |j| pulls[j]);
        Ok(Some(self.assess(&candidate, known, gram_term)?.with_doubt(doubt)))
    }

    /// How a run that ends at this point has ended. Its own `w` is kept only if the coefficients cannot express it.
    fn judge(
        &mut self,
        rows: &LowRank<'_>,
        mut iterate: Iterate,
        limit: Option<Status>,
    ) -> Result<Option<End>> {
        let Some(u) = with_sums_met(self.qp, std::mem::take(&mut iterate.u)) else { return Ok(None) };
        let (levels, weights, tolerance) =
            (rows.levels(&iterate), rows.weights(&iterate), self.budget.settings.tolerance);
        let Some(mut solution) = self.measured(&u, levels, &[])? else { return Ok(None) };
        if solution.least_tolerance() > SUFFICIENT * tolerance
            && !weights.is_empty()
            && let Some(kept) = self.measured(&u, levels, &weights)?
            && kept.least_tolerance()
                < solution.least_tolerance()
                    * if solution.least_tolerance() <= tolerance { SUFFICIENT } else { 1.0 }
        {
            solution = kept;
        }
        let is_interrupted = self.budget.show(&solution);
        Ok(Some(match limit {
            _ if solution.least_tolerance() <= tolerance => End::Optimal(solution),
            Some(reason) => End::Stopped(reason, solution),
            None if is_interrupted => End::Stopped(Status::Interrupted, solution),
            None => End::Stalled(u, solution),
        }))
    }

    pub(super) fn by_working_set(&mut self, mut start: Vec<f64>, allowance: f64) -> Result<End> {
        self.work_left = allowance;
        if self.budget.settings.tolerance >= SINGLE_TOLERANCE && start.len() > FEW_VARIABLES {
            match self.in_precision::<f32>(&start)? {
                Some(End::Stalled(reached, _)) if self.work_left > 0.0 => start = reached,
                Some(end) => return Ok(end),
                None => {}
            }
        }
        Ok(self.in_precision::<f64>(&start)?.expect("double precision suits every kernel"))
    }

    pub(super) fn in_precision<T: Real>(&mut self, start: &[f64]) -> Result<Option<End>> {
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
        let (mut strictness, mut record, mut is_stuck) = (1.0, Record::new(start.len()), false);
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
                record.forget();
                continue;
            }
            let has_stalled = is_stuck
                || self.work_left <= 0.0
                || record.is_stale()
                || method.needs_double_precision(tolerance);
            let is_at_rounding = target > strictness * tolerance;
            let stricter =
                |violation: f64, error: f64| stricter(violation, error, settings.tolerance) / tolerance;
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
                let Reading { candidate, levels, gram, rounding } =
                    method.read(is_close.then_some(settings.tolerance))?;
                let is_doubtful = self.qp.weight * gram.doubt() > MOST_DOUBT * tolerance;
                // Explicit features let the check do without the running product, whose errors add up on repeated values.
                let (solution, is_reliable) = match self.measured(method.variables(), levels, &[])? {
                    Some(solution) => (solution, true),
                    None => (
                        self.assess(&candidate, Some(gram), method.gram_term())?.widened(rounding),
                        !is_doubtful,
                    ),
                };
                let is_interrupted = self.budget.show(&solution);
                match limit {
                    _ if method.violation() <= target.max(tolerance)
                        && is_reliable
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
            (is_stuck, self.work_left) = (round.steps == 0, self.work_left - round.work);
            if record.note(method.violation()) {
                self.pulse.inspect(|pulse| {
                    pulse(
                        ((first_violation / method.violation()).ln() / (first_violation / target).ln())
                            .clamp(0.0, 1.0),
                    )
                });
            }
        }
    }
}
