//! Steps the interior point, enforces the limits, saves checkpoints, and has every claim checked.

use std::path::Path;

use super::check::Judge;
use super::checkpoint::{Checkpoint, Content, fingerprint};
use super::interior::{InteriorPoint, Progress};
use super::piece::{Answer, Pieces};
use super::team::Team;
use super::verdict::{Found, Verdict};
use crate::check::{Measures, Side};
use crate::error::Result;
use crate::method::CONVERGED;
use crate::program::{Candidate, Qp};
use crate::solver::{Budget, Statistics};
use crate::status::{Algorithm, Caveat, Status};

/// A run has stalled if neither a residual nor the gap has halved in so many steps.
pub(super) const PATIENCE: usize = 20;

/// It has diverged once its gap, its variables or its multipliers have grown by this factor from their least.
const DIVERGENCE: f64 = 1e9;

/// The most steps after the method's own error first meets the tolerance.
const LAST_STEPS: usize = 12;

/// An iterate is polished every so many of them, and at the end if its own error is below the second number. After two polishes have
/// failed, rare blocks are suspected of lacking digits.
const STEPS_BEFORE_POLISH: usize = 2;
const WORTH_POLISHING: f64 = 1e-4;

/// What an observer is shown: the master's part of the iterate, the measures of the whole, and the work so far.
pub(super) type Iterate = (Candidate, Measures, Statistics);

pub(super) struct Driver<'a> {
    team: Team<'a>,
    pub(super) method: InteriorPoint<'a>,
    pub(super) judge: Judge<'a>,
    checkpoint: Option<Checkpoint<'a>>,
    best: Option<Found>,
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
    const FRESH: Self = Self { marks: [f64::INFINITY; 3], least: [f64::INFINITY; 3], idle: 0 };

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
        Ok(Ok(Self { team, method, judge: Judge::new(team, pieces)?, checkpoint, best: None }))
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

    /// Keeps the answer if it is the best so far, and tells whether it is optimal.
    fn offer(&mut self, mut answer: Answer, tolerance: f64) -> Result<bool> {
        let (measures, shared) = self.judge.measure(&mut answer)?;
        let passes = measures.error <= tolerance;
        let mut trusts =
            |side| self.judge.trusts(&mut answer, (measures.objective, &shared), side, tolerance);
        let is_optimal = passes && trusts(Side::Primal)? && trusts(Side::Dual)?;
        if is_optimal || measures.error <= self.error() {
            let caveat = (passes && !is_optimal).then_some(Caveat::IllConditioned);
            self.best = Some(Found { answer, measures, caveat });
        }
        Ok(is_optimal)
    }

    fn offer_iterate(&mut self, is_cleaned: bool, tolerance: f64) -> Result<bool> {
        let answer = self.method.answer(is_cleaned);
        self.offer(answer, tolerance)
    }

    fn offer_polished(&mut self, tolerance: f64) -> Result<bool> {
        let answer = self.method.polished();
        self.offer(answer, tolerance)
    }

    /// Whether the iterate is a solution of a problem that has no objective, for which no multipliers are needed.
    pub(super) fn offer_point(&mut self, tolerance: f64) -> Result<bool> {
        let mut answer = self.method.answer(true);
        answer.blocks.iter_mut().chain([&mut answer.master]).for_each(|part| part.y.fill(0.0));
        self.offer(answer, tolerance)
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
        let mut watch = Watch::FRESH;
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
            if last_steps == 2 * STEPS_BEFORE_POLISH && self.method.restart_lighter() {
                (last_steps, watch) = (0, Watch::FRESH);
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

    /// The dual and the primal objective of the best answer, each only if the judge finds that side feasible.
    pub(super) fn bounds(&mut self, tolerance: f64) -> Result<[f64; 2]> {
        let mut bounds = [f64::NEG_INFINITY, f64::INFINITY];
        let Some(Found { answer, .. }) = &mut self.best else { return Ok(bounds) };
        let (Measures { objective, dual_objective, primal_residual, dual_residual, .. }, shared) =
            self.judge.measure(answer)?;
        let sides = [(Side::Dual, dual_residual, dual_objective), (Side::Primal, primal_residual, objective)];
        for (bound, (side, residual, value)) in bounds.iter_mut().zip(sides) {
            // The other side may still be huge, and must not set the error that this one is allowed.
            let size = value.abs().min(objective.abs());
            if residual <= tolerance && self.judge.trusts(answer, (size, &shared), side, tolerance)? {
                *bound = value;
            }
        }
        Ok(bounds)
    }

    pub(super) fn verdict(self, status: Status) -> Verdict {
        match self.best {
            Some(best) if status == Status::Optimal => Verdict::Optimal(best),
            best => Verdict::Stopped(status, best),
        }
    }
}
