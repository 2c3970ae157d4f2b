//! The dual function of a problem in blocks, with the best of both bounds, the check, the observer, the limits and the checkpoint.
//!
//! The check is by weak duality: the point must meet every constraint, and its objective must meet a value of the dual function.

use std::ops::Deref;
use std::sync::Arc;

use super::market::{Failure, Market, Reading};
use crate::ascent::{Climber, ROUNDING, Space, Tangent};
use crate::check::{Measures, OBJECTIVE_ALLOWANCE};
use crate::decomposition::checkpoint::Checkpoint;
use crate::decomposition::run::UNMEASURED;
use crate::decomposition::team::in_block;
use crate::decomposition::verdict::Culprit;
use crate::error::{Error, Result};
use crate::linalg::vector::{abs_dot, all_finite, dot, norm_inf};
use crate::model::{Multipliers, Sense};
use crate::solve::{Budget, Solution};
use crate::solver::{Allowance, Settings};
use crate::status::{Algorithm, Caveat, Status};

/// The blocks are solved to this share of the tolerance, but no closer than the second number. A minimiser is less accurate than its value.
const BLOCK_TOLERANCE: (f64, f64) = (1e-3, 1e-11);

#[derive(Clone)]
pub(super) struct Probe {
    tangent: Tangent,
    pub(super) reading: Arc<Reading>,
}

impl Deref for Probe {
    type Target = Tangent;

    fn deref(&self) -> &Tangent {
        &self.tangent
    }
}

pub(super) struct Climb<'a, 'b> {
    pub(super) market: Market<'a>,
    pub(super) budget: &'a mut Budget<'b>,
    pub(super) space: Space,
    checkpoint: Option<Checkpoint<'a>>,
    /// The multipliers with the highest bound so far, and that bound.
    pub(super) highest: (Vec<f64>, f64),
    /// The point that goes best with them.
    pub(super) best: Option<(Arc<Reading>, Measures)>,
    /// The least objective at a point that met the linking constraints.
    pub(super) primal_bound: f64,
    /// What stands for 1 in each linking constraint: the largest that its terms have been, if that is smaller.
    floors: Vec<f64>,
    /// Why the last minimisation found no minimum, if it did not.
    pub(super) failure: Option<Failure>,
    pub(super) caveat: Option<Caveat>,
    may_have_gap: bool,
}

/// For the solves of the blocks.
pub(super) fn block_settings(budget: &Budget<'_>) -> Settings {
    let tolerance = budget.settings.tolerance;
    budget
        .allowance()
        .on_one_thread()
        .settings((BLOCK_TOLERANCE.0 * tolerance).max(BLOCK_TOLERANCE.1.min(tolerance)))
}

/// Unwinds the steps, in every process, for a reason that ends the run.
pub(super) fn ended<T>(status: Status) -> Result<T> {
    Err(Error::NotOptimal { status, caveat: None })
}

impl<'a, 'b> Climb<'a, 'b> {
    /// At the checkpoint's prices if there is one, and otherwise at these.
    pub(super) fn new(
        market: Market<'a>,
        prices: &[f64],
        checkpoint: Option<Checkpoint<'a>>,
        budget: &'a mut Budget<'b>,
    ) -> Result<Self> {
        let (space, floors) = (Space::of_limits(&market.limits), vec![0.0; prices.len()]);
        let mut records = Self::records(&market, space.coordinates_of_net(prices));
        let iterations = checkpoint.as_ref().map(|checkpoint| checkpoint.load(&mut records)).transpose()?;
        budget.count(Algorithm::DualAscent, iterations.flatten().unwrap_or(0));
        let highest = (records.pop().unwrap_or_default(), f64::NEG_INFINITY);
        let may_have_gap =
            market.team.any(market.members.iter().any(|member| member.block.minimizer.is_some()));
        let (best, failure, caveat, primal_bound) = (None, None, None, f64::INFINITY);
        Ok(Self {
            market,
            budget,
            space,
            checkpoint,
            highest,
            best,
            primal_bound,
            floors,
            failure,
            caveat,
            may_have_gap,
        })
    }

    /// The multipliers are the master's, and the blocks have no state.
    fn records(market: &Market<'_>, lambda: Vec<f64>) -> Vec<Vec<f64>> {
        std::iter::repeat_n(Vec::new(), market.team.own().len()).chain([lambda]).collect()
    }

    pub(super) fn prices(&self, lambda: &[f64]) -> Vec<f64> {
        self.space.net(lambda, self.floors.len())
    }

    /// The reading, or else `None` with the failure noted. One that is final ends the run.
    pub(super) fn heed(&mut self, found: Result<Reading, Failure>) -> Result<Option<Reading>> {
        let (reading, failure) =
            found.map_or_else(|failure| (None, Some(failure)), |reading| (Some(reading), None));
        self.failure = failure;
        match &self.failure {
            Some(Failure { is_infeasible: true, .. }) => ended(Status::Infeasible),
            Some(_) => self.cut_off().map_or(Ok(None), ended),
            None => Ok(reading.filter(|reading| reading.objective.is_finite() && all_finite(&reading.total))),
        }
    }

    /// The largest violation of a linking constraint, over its own limit and terms.
    fn infeasibility(&self, reading: &Reading, violations: &[f64]) -> f64 {
        let size = |k: usize| self.floors[k] + reading.terms[k] + (reading.total[k] - violations[k]).abs();
        (0..violations.len())
            .filter(|&k| violations[k] != 0.0)
            .map(|k| violations[k].abs() / size(k))
            .fold(0.0, f64::max)
    }

    fn measure(&self, reading: &Reading) -> Measures {
        let (objective, unit, (lambda, bound)) = (reading.objective, self.market.unit, &self.highest);
        let (violations, gap) = (self.market.violations(&reading.total), (objective - bound).abs());
        let (primal_residual, relative_gap) =
            (self.infeasibility(reading, &violations), gap / (unit + objective.abs()));
        let of_objective = (gap + abs_dot(&self.prices(lambda), &violations))
            / objective.abs().max(unit)
            / OBJECTIVE_ALLOWANCE;
        let error = norm_inf(&[primal_residual, relative_gap, of_objective]);
        Measures {
            objective,
            dual_objective: *bound,
            primal_residual,
            gap,
            relative_gap,
            error,
            ..Measures::default()
        }
    }

    /// The master's part of the best pair so far; before any, the origin.
    pub(super) fn solution(&self) -> Solution {
        let (market, place) = (&self.market, self.market.members.len() - 1);
        let (master, zeros) = (&market.members[place], vec![0.0; market.span(place).len()]);
        let (x, measures) = self
            .best
            .as_ref()
            .map_or((&zeros[..], UNMEASURED), |best| (&best.0.x[market.span(place)], best.1));
        let multipliers = Multipliers::zero(&master.block.problem);
        let mut solution =
            Solution::of_parts(master.point(x), multipliers, measures, self.budget.statistics());
        solution.symptom = self.caveat;
        solution
    }

    pub(super) fn save(&mut self, is_last: bool) -> Result<()> {
        let Some(checkpoint) = self.checkpoint.as_mut().filter(|checkpoint| is_last || checkpoint.is_due())
        else {
            return Ok(());
        };
        checkpoint
            .save(self.budget.statistics().iterations, &Self::records(&self.market, self.highest.0.clone()))
    }

    /// Takes note of a value of the dual function and of a further point, and counts a step of this algorithm unless the run is over.
    pub(super) fn note(
        &mut self,
        probe: Option<&Probe>,
        other: Option<Arc<Reading>>,
        algorithm: Algorithm,
    ) -> Result<Option<Status>> {
        let (tolerance, team) = (self.tolerance(), self.market.team);
        if let Some(probe) = probe
            .filter(|probe| probe.value - probe.reading.gap >= self.highest.1 - ROUNDING * probe.value.abs())
        {
            self.highest = (probe.lambda.clone(), probe.value - probe.reading.gap);
        }
        let readings = Vec::from_iter(probe.map(|probe| Arc::clone(&probe.reading)).into_iter().chain(other));
        for reading in &readings {
            self.floors
                .iter_mut()
                .zip(&reading.terms)
                .for_each(|(floor, terms)| *floor = floor.max(terms.min(1.0)));
        }
        let readings = readings.into_iter().chain(self.best.take().map(|best| best.0));
        let measured = Vec::from_iter(readings.map(|reading| (self.measure(&reading), reading)));
        let feasible = measured.iter().filter(|(measures, _)| measures.primal_residual <= tolerance);
        self.primal_bound =
            feasible.fold(self.primal_bound, |least, (measures, _)| least.min(measures.objective));
        // Where the gap may never close, a feasible point is worth more than one that is nearly so.
        let rank =
            |measures: &Measures| (self.may_have_gap && measures.primal_residual > tolerance, measures.error);
        let best = measured.into_iter().reduce(|a, b| if rank(&b.0) < rank(&a.0) { b } else { a });
        self.best = best.map(|(measures, reading)| (reading, measures));

        let is_broken_off = self.budget.observer.is_some() && self.budget.show(&self.solution());
        if let Some((reading, _)) = self.best.clone().filter(|best| best.1.error <= tolerance) {
            let holds = self.market.own_error(&reading.x)? <= tolerance;
            return Ok(Some(if holds { Status::Optimal } else { Status::Inaccurate }));
        }
        let limit = team.stop(
            is_broken_off.then_some(Status::Interrupted).or(self.budget.steps_left(algorithm, 0).err()),
        );
        if limit.is_none() {
            self.budget.count(algorithm, 1);
            self.save(false)?;
        }
        Ok(limit)
    }
}

impl Climber for Climb<'_, '_> {
    type Probe = Probe;
    type End = Status;

    fn space(&self) -> &Space {
        &self.space
    }

    fn sense(&self) -> Sense {
        self.market.members[0].block.problem.sense()
    }

    fn tolerance(&self) -> f64 {
        self.budget.settings.tolerance
    }

    fn allowance(&self) -> Allowance {
        self.budget.allowance()
    }

    fn may_have_gap(&self) -> bool {
        self.may_have_gap
    }

    fn trial(&mut self, lambda: Vec<f64>) -> Result<Option<Probe>> {
        let (prices, settings, tolerance) =
            (self.prices(&lambda), block_settings(self.budget), self.tolerance());
        if !all_finite(&prices) {
            return Ok(None);
        }
        let found = self.market.gather(|_, member| member.respond(&prices, &settings, tolerance))?;
        Ok(self.heed(found)?.map(|reading| {
            let supergradient = self.space.supergradient(&reading.total);
            let value = reading.objective + dot(&lambda, &supergradient);
            Probe { tangent: Tangent { lambda, value, supergradient }, reading: Arc::new(reading) }
        }))
    }

    fn finite_probe(&mut self, lambda: Vec<f64>) -> Result<Probe> {
        self.trial(lambda)?.ok_or_else(|| {
            let what = format!(
                "this ascent on a dual function that is not finite at step {}",
                self.budget.statistics().iterations
            );
            let refusal = Error::Unsupported { what, advice: "bound the variables, or use `StepRule::Auto`" };
            match self.failure {
                Some(Failure { culprit: Culprit::Block(index), .. }) => in_block(index)(refusal),
                _ => refusal,
            }
        })
    }

    fn minimizer<'p>(&self, probe: &'p Probe) -> (&'p [f64], f64) {
        (&probe.reading.x, probe.reading.objective)
    }

    fn record(&mut self, probe: &Probe, average: Option<Vec<f64>>) -> Result<Option<Status>> {
        // An average need not lie in the set that the user's minimiser ranges over.
        let average =
            average.filter(|_| !self.may_have_gap).map(|x| self.market.read(&x)).transpose()?.flatten();
        self.note(
            Some(probe),
            average.filter(|reading| reading.objective.is_finite()).map(Arc::new),
            Algorithm::DualAscent,
        )
    }

    fn error(&self) -> f64 {
        self.best.as_ref().map_or(f64::INFINITY, |best| best.1.error)
    }

    fn cut_off(&self) -> Option<Status> {
        self.market.team.stop(self.budget.cut_off())
    }

    fn stop(&mut self, reason: Status) -> Result<Status> {
        Ok(reason)
    }

    fn noting(&mut self, end: Status, symptom: Option<Caveat>) -> Status {
        self.caveat = symptom.filter(|_| end != Status::Optimal);
        end
    }

    fn decide(&self, numbers: &mut [f64], solve: impl FnOnce(&mut [f64]) -> Result<bool>) -> Result<bool> {
        let team = self.market.team;
        let is_solved = team.any(team.agree(if team.leads() { solve(numbers) } else { Ok(false) })?);
        team.follow_leader(numbers);
        Ok(is_solved)
    }
}
