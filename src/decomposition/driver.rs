//! Steps the interior point, enforces the limits, saves checkpoints, and has every claim checked.

use std::path::Path;

use super::check::Judge;
use super::checkpoint::{Checkpoint, Content, fingerprint};
use super::interior::{InteriorPoint, Progress};
use super::piece::{Answer, Pieces};
use super::team::Team;
use super::verdict::{Found, Verdict};
use crate::check::{Measures, Rigour};
use crate::error::Result;
use crate::program::{Candidate, Qp};
use crate::solver::{Budget, Statistics};
use crate::status::{Algorithm, Caveat, Status};

/// Newton's method takes the residuals this low, unless rows or columns are nearly dependent.
const CONVERGED: f64 = 1e-12;

/// A run has stalled if neither a residual nor the gap has halved in so many steps.
pub(super) const PATIENCE: usize = 20;

/// It has diverged once its gap, its variables or its multipliers have grown by this factor from their least.
const DIVERGENCE: f64 = 1e9;

/// The most steps after the method's own error first meets the tolerance.
const LAST_STEPS: usize = 12;

/// An iterate is polished after so many of them, and at the end if its own error is below the second number.
const STEPS_BEFORE_POLISH: usize = 3;
const WORTH_POLISHING: f64 = 1e-4;

/// What an observer is shown: the master's part of the iterate, the measures of the whole, and the work so far.
pub(super) type Iterate = (Candidate, Measures, Statistics);

pub(super) struct Driver<'a> {
    team: Team<'a>,
    pub(super) method: InteriorPoint<'a>,
    judge: Judge<'a>,
    checkpoint: Option<Checkpoint<'a>>,
    best: Option<Found>,
    /// The best dual and primal objectives among the answers that the judge has found feasible on that side.
    pub(super) bounds: [f64; 2],
}

/// Follows some numbers that should fall.
struct Watch {
    /// Of the residuals and the gap, each when it last halved.
    marks: [f64; 3],
    /// Of the gap and the sizes.
    least: [f64; 3],
    idle: usize,
}

impl Watch {
    fn has_stalled(&mut self, now: &Progress, patience: usize) -> bool {
        self.idle += 1;
        for (mark, value) in
            self.marks.iter_mut().zip([now.residuals[0], now.residuals[1], now.complementarity])
        {
            if value < 0.5 * *mark && *mark > 0.0 {
                (*mark, self.idle) = (if value > CONVERGED { value } else { 0.0 }, 0);
            }
        }
        let values = [now.complementarity, now.sizes[0], now.sizes[1]];
        self.least.iter_mut().zip(values).for_each(|(least, value)| *least = least.min(value));
        let has_diverged = self.least.iter().zip(values).any(|(least, value)| value > DIVERGENCE * least);
        self.idle > patience
            || (has_diverged && patience == PATIENCE)
            || !(now.objective + now.dual_objective).is_finite()
    }
}

fn fingerprint_of(qp: &Qp) -> u64 {
    let mut entries =
        Vec::from_iter(qp.matrix.entries().flat_map(|(i, j, entry)| [i as f64, j as f64, entry]));
    qp.hessian.for_each(|i, j, entry| entries.extend([i as f64, j as f64, entry]));
    fingerprint([&qp.linear, &qp.lower, &qp.upper, &entries].into_iter().flatten().copied())
}

fn open<'a>(team: Team<'a>, pieces: &dyn Pieces, path: &'a Path) -> Result<Checkpoint<'a>> {
    let mut fingerprints = team.try_indices(|index| Ok(fingerprint_of(&pieces.piece(index).qp)))?;
    fingerprints.push(fingerprint_of(pieces.master()));
    Checkpoint::new(team, path, Content::Iterate, fingerprints)
}

impl<'a> Driver<'a> {
    /// At the checkpoint's iterate if there is one, and otherwise at a fresh start. Or the limit that has cut the set-up short.
    pub(super) fn new<S>(
        team: Team<'a>,
        pieces: &'a dyn Pieces,
        checkpoint: Option<&'a Path>,
        budget: &mut Budget<'_, S>,
    ) -> Result<Result<Self, Status>> {
        let mut method = match InteriorPoint::new(team, pieces, budget.settings.threads, &budget.alarm)? {
            Ok(method) => method,
            Err(reason) => return Ok(Err(reason)),
        };
        let checkpoint = checkpoint.map(|path| open(team, pieces, path)).transpose()?;
        let mut state = checkpoint.as_ref().map(|_| method.state(team.own().len())).unwrap_or_default();
        match checkpoint.as_ref().map(|checkpoint| checkpoint.load(&mut state)).transpose()?.flatten() {
            Some(iterations) => {
                method.restore(state);
                budget.count(Algorithm::InteriorPoint, iterations);
            }
            None => {
                method.start();
                budget.count(Algorithm::InteriorPoint, 0);
            }
        }
        let (judge, bounds) = (Judge::new(team, pieces)?, [f64::NEG_INFINITY, f64::INFINITY]);
        Ok(Ok(Self { team, method, judge, checkpoint, best: None, bounds }))
    }

    /// The method's own view of its iterate.
    pub(super) fn estimate(&self) -> Measures {
        let Progress { objective, dual_objective, complementarity, residuals, .. } = self.method.progress;
        let (gap, size) = ((objective - dual_objective).abs(), self.judge.unit + objective.abs());
        Measures {
            objective,
            dual_objective,
            primal_residual: residuals[0],
            dual_residual: residuals[1],
            gap,
            relative_gap: gap / size,
            error: (gap.max(complementarity) / size).max(residuals[0]).max(residuals[1]),
            ..Measures::default()
        }
    }

    /// Keeps the answer if it is the best so far, and tells whether it is optimal. Newton's method has left it these primal and
    /// dual `residuals`.
    fn offer(&mut self, mut answer: Answer, residuals: [f64; 2], tolerance: f64) -> Result<bool> {
        let measures = self.judge.measure(&mut answer)?;
        let (passes, [primal, dual]) = (measures.error <= tolerance, residuals);
        let mut trusts = |sides: [bool; 2], residual: f64| {
            let rigour = if residual <= CONVERGED { Rigour::Settled } else { Rigour::Usual };
            self.judge.trusts(&mut answer, measures.objective, sides, (rigour, tolerance))
        };
        let is_optimal = passes && trusts([true; 2], primal.max(dual))?;
        if !is_optimal && measures.dual_residual <= tolerance && trusts([true, false], dual)? {
            self.bounds[0] = self.bounds[0].max(measures.dual_objective);
        }
        if !is_optimal && measures.primal_residual <= tolerance && trusts([false, true], primal)? {
            self.bounds[1] = self.bounds[1].min(measures.objective);
        }
        if is_optimal || self.best.as_ref().is_none_or(|best| measures.error <= best.measures.error) {
            let caveat = (passes && !is_optimal).then_some(Caveat::IllConditioned);
            self.best = Some(Found { answer, measures, caveat });
        }
        Ok(is_optimal)
    }

    fn offer_iterate(&mut self, is_cleaned: bool, tolerance: f64) -> Result<bool> {
        let answer = self.method.answer(is_cleaned);
        self.offer(answer, self.method.progress.residuals, tolerance)
    }

    fn offer_polished(&mut self, tolerance: f64) -> Result<bool> {
        let (answer, residual) = self.method.polished();
        self.offer(answer, [residual; 2], tolerance)
    }

    /// Whether the iterate is a solution of a problem that has no objective, for which no multipliers are needed.
    pub(super) fn offer_point(&mut self, tolerance: f64) -> Result<bool> {
        let mut answer = self.method.answer(true);
        answer.blocks.iter_mut().chain([&mut answer.master]).for_each(|part| part.y.fill(0.0));
        self.offer(answer, [self.method.progress.residuals[0]; 2], tolerance)
    }

    fn save(&mut self, iterations: usize, is_last: bool) -> Result<()> {
        match &mut self.checkpoint {
            Some(checkpoint) if is_last || checkpoint.is_due() => {
                checkpoint.save(iterations, &self.method.state(self.team.own().len()))
            }
            _ => Ok(()),
        }
    }

    /// Steps until the run is over, or has made no progress for so many steps. It is then [`Status::Inaccurate`], and can go on.
    pub(super) fn run(&mut self, patience: usize, budget: &mut Budget<'_, Iterate>) -> Result<Status> {
        let (tolerance, mut last_steps) = (budget.settings.tolerance, 0);
        let mut watch = Watch { marks: [f64::INFINITY; 3], least: [f64::INFINITY; 3], idle: 0 };
        let mut last_residual = f64::INFINITY;
        loop {
            let (estimate, iterations) = (self.estimate(), budget.statistics().iterations);
            let residual = estimate.primal_residual.max(estimate.dual_residual);
            let is_broken_off = budget.observer.is_some()
                && budget.show(&(self.method.master(), estimate, budget.statistics()));
            let limit = budget.steps_left(Algorithm::InteriorPoint, 0).err();
            if let Some(reason) = self.team.stop(is_broken_off.then_some(Status::Interrupted).or(limit)) {
                self.save(iterations, true)?;
                return Ok(if self.offer_iterate(false, tolerance)? { Status::Optimal } else { reason });
            }
            if estimate.error <= tolerance || last_steps > 0 {
                // The check costs several steps, and is far easier to pass once the residuals have stopped falling.
                let is_ready = residual <= CONVERGED || residual > 0.1 * last_residual || last_steps > 1;
                last_steps += 1;
                if (is_ready && self.offer_iterate(true, tolerance)?)
                    || (last_steps % STEPS_BEFORE_POLISH == 0 && self.offer_polished(tolerance)?)
                {
                    return Ok(Status::Optimal);
                }
            }
            if last_steps > LAST_STEPS
                || watch.has_stalled(&self.method.progress, patience)
                || !self.method.step()
            {
                let is_optimal = self.offer_iterate(false, tolerance)?
                    || (estimate.error <= WORTH_POLISHING && self.offer_polished(tolerance)?);
                return Ok(if is_optimal { Status::Optimal } else { Status::Inaccurate });
            }
            budget.count(Algorithm::InteriorPoint, 1);
            self.save(iterations + 1, false)?;
            last_residual = residual;
        }
    }

    /// The least tolerance at which any answer has passed.
    pub(super) fn error(&self) -> f64 {
        self.best.as_ref().map_or(f64::INFINITY, |best| best.measures.error)
    }

    pub(super) fn verdict(self, status: Status) -> Verdict {
        match self.best {
            Some(best) if status == Status::Optimal => Verdict::Optimal(best),
            best => Verdict::Stopped(status, best),
        }
    }
}
