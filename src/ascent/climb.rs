//! What every kind of step shares: the dual function, the best of both bounds, the check, the observer and the limits.

use std::ops::Deref;

use super::space::{Space, Tangent};
use super::steps::{Climber, ROUNDING};
use super::{Bracket, DualAscent};
use crate::check::Measures;
use crate::error::{Error, Result};
use crate::lagrangian::{DualValue, Inquiry, Lagrangian, unit_of};
use crate::linalg::vector::all_finite;
use crate::model::{Multipliers, Point, Sense, Side};
use crate::solve::{Budget, Outcome, Solution, Stopped};
use crate::solver::Allowance;
use crate::status::{Algorithm, Caveat, Status};
use crate::verify::{Reading, WeakDuality, by_weak_duality};

/// A minimiser is at a bound if it is within this share of it.
const AT_BOUND: f64 = 1e-6;

/// The dual function at some multipliers.
#[derive(Clone)]
pub(super) struct Probe {
    pub(super) tangent: Tangent,
    pub(super) multipliers: Multipliers,
    /// The value, less the charge for what was forgiven. Only this is reported, or can close the gap.
    pub(super) bound: f64,
    /// The relative error of the value.
    pub(super) doubt: f64,
    /// At the minimiser.
    pub(super) reading: Reading,
    /// Whether the multipliers include those of the constraints that are kept.
    pub(super) is_complete: bool,
}

pub(super) struct Climb<'a, 'b> {
    ascent: &'a DualAscent<'a>,
    pub(super) lagrangian: &'a Lagrangian,
    pub(super) budget: &'a mut Budget<'b>,
    pub(super) check: WeakDuality,
    pub(super) space: Space,
    pub(super) history: Option<Vec<Bracket>>,
    /// The highest bound so far, and the point that goes best with it.
    best: Option<(Probe, Reading, Measures)>,
}

impl Deref for Probe {
    type Target = Tangent;

    fn deref(&self) -> &Tangent {
        &self.tangent
    }
}

impl<'a, 'b> Climb<'a, 'b> {
    pub(super) fn new(
        ascent: &'a DualAscent<'a>,
        budget: &'a mut Budget<'b>,
        keeps_history: bool,
    ) -> Result<Self> {
        let lagrangian = &ascent.lagrangian;
        budget.count(Algorithm::DualAscent, 0);
        let check = WeakDuality::new(&lagrangian.problem, unit_of(&lagrangian.problem)?)?;
        let (space, history) = (Space::new(lagrangian, &check.bounds), keeps_history.then(Vec::new));
        Ok(Self { ascent, lagrangian, budget, check, space, history, best: None })
    }

    /// `None` where the dual function is not finite.
    fn probe(&self, lambda: Vec<f64>, inquiry: Inquiry) -> Result<Option<Probe>> {
        let multipliers = self.space.multipliers(&self.lagrangian.problem, &lambda);
        let (DualValue::Finite { value, minimizer, forgiven }, charge) =
            self.lagrangian.uncharged(&multipliers, inquiry, &self.budget.allowance())?
        else {
            return Ok(None);
        };
        let reading = self.check.read(minimizer)?;
        let supergradient = self.space.supergradient(&reading.activities);
        let probe = Probe {
            tangent: Tangent { lambda, value, supergradient },
            multipliers,
            bound: value - charge,
            doubt: forgiven,
            reading,
            is_complete: false,
        };
        Ok(Some(probe).filter(|probe| all_finite(&probe.supergradient)))
    }

    /// For a pair that closes the gap. With a minimiser of the user's there is no problem to confirm it on.
    fn conclude(&self) -> Result<Outcome> {
        let (solution, tolerance) = (self.solution()?, self.budget.settings.tolerance);
        if !self.lagrangian.oracles.is_empty()
            || by_weak_duality(&solution, tolerance, &self.budget.allowance())?
        {
            return Ok(Outcome::Optimal(solution));
        }
        let reason = self.budget.cut_off().unwrap_or(Status::Inaccurate);
        Ok(Outcome::Stopped(Stopped { reason, best: solution.doubted() }))
    }

    /// The best pair so far; before any, the origin, with no bound.
    fn solution(&self) -> Result<Solution> {
        let (problem, statistics) = (&self.lagrangian.problem, self.budget.statistics());
        let Some((probe, reading, measures)) = &self.best else {
            let (reading, multipliers) = (self.check.read(Point::zero(problem))?, Multipliers::zero(problem));
            let measures = self.check.measure(&reading, &multipliers, f64::NEG_INFINITY, 0.0);
            return Ok(Solution::of_parts(reading.point, multipliers, measures, statistics));
        };
        let multipliers =
            if probe.is_complete { probe.multipliers.clone() } else { self.with_kept_bounds(probe)? };
        Ok(Solution::of_parts(reading.point.clone(), multipliers, *measures, statistics))
    }

    /// If only bounds are kept, each one that binds gets the multiplier that makes the minimiser stationary.
    fn with_kept_bounds(&self, probe: &Probe) -> Result<Multipliers> {
        let (model, mut multipliers) = (self.lagrangian.problem.model(), probe.multipliers.clone());
        let is_kept = |target, side| self.lagrangian.kept.has(target, side);
        if self.keeps_rows() || !self.lagrangian.oracles.is_empty() {
            return Ok(multipliers);
        }
        let slopes = self.lagrangian.gradient(&probe.reading.point, &multipliers)?;
        for (target, _, span) in model.blocks().take(model.variables.len()) {
            for j in span {
                let (slope, x) = (slopes.entries()[j], probe.reading.activities[j]);
                let (side, limit, own) = match slope > 0.0 {
                    true => (Side::Lower, self.check.bounds[0][j], &mut multipliers.lower[j]),
                    false => (Side::Upper, self.check.bounds[1][j], &mut multipliers.upper[j]),
                };
                if is_kept(target, side)
                    && slope.is_finite()
                    && (x - limit).abs() <= AT_BOUND * (1.0 + x.abs())
                {
                    *own = slope.abs();
                }
            }
        }
        Ok(multipliers)
    }

    pub(super) fn keeps_rows(&self) -> bool {
        let (model, kept) = (self.lagrangian.problem.model(), &self.lagrangian.kept);
        model.blocks().skip(model.variables.len()).any(|(target, ..)| kept.has_either_side(target))
    }
}

impl Climber for Climb<'_, '_> {
    type Probe = Probe;
    type End = Outcome;

    fn space(&self) -> &Space {
        &self.space
    }

    fn sense(&self) -> Sense {
        self.lagrangian.problem.sense()
    }

    fn tolerance(&self) -> f64 {
        self.budget.settings.tolerance
    }

    fn allowance(&self) -> Allowance {
        self.budget.allowance()
    }

    fn may_have_gap(&self) -> bool {
        !self.lagrangian.oracles.is_empty()
    }

    fn trial(&mut self, lambda: Vec<f64>) -> Result<Option<Probe>> {
        match self.probe(lambda, Inquiry::Trial) {
            Err(Error::NotOptimal { .. } | Error::Overflow { .. }) => Ok(None),
            probe => probe,
        }
    }

    fn finite_probe(&mut self, lambda: Vec<f64>) -> Result<Probe> {
        let step = self.budget.statistics().iterations;
        let refusal = |what: String, advice: &'static str| Err(Error::Unsupported { what, advice });
        let cause = match self.probe(lambda.clone(), Inquiry::Full) {
            Ok(Some(probe)) => return Ok(probe),
            Err(Error::Overflow { .. }) if step > 0 => {
                return refusal(
                    format!("a step so long that the multipliers overflow, as step {step} is,"),
                    "shorten it, or use `StepRule::Auto`",
                );
            }
            Err(Error::NotOptimal { status, .. }) if !status.is_cut_off() => "could not be found",
            Err(error) => return Err(error),
            Ok(None) => {
                match self
                    .lagrangian
                    .bound(
                        &self.space.multipliers(&self.lagrangian.problem, &lambda),
                        &self.budget.allowance(),
                    )?
                    .0
                {
                    DualValue::PlusInfinity => {
                        return refusal(
                            "dual ascent under kept constraints that no point meets".into(),
                            "`Problem::solve` finds the proof",
                        );
                    }
                    DualValue::Finite { .. } => "has no finite supergradient",
                    _ => "is not finite",
                }
            }
        };
        let advice = match self.lagrangian.oracles.is_empty() {
            true => "keep more bounds, or use `StepRule::Auto`, which turns to the method of multipliers",
            false => "keep more constraints",
        };
        refusal(format!("this ascent on a dual function that {cause} at step {step}"), advice)
    }

    fn minimizer<'p>(&self, probe: &'p Probe) -> (&'p [f64], f64) {
        (probe.reading.point.columns(), probe.reading.objective)
    }

    fn record(&mut self, probe: &Probe, average: Option<Vec<f64>>) -> Result<Option<Outcome>> {
        let repaired = self
            .ascent
            .repair
            .as_ref()
            .map(|repair| self.check.read(repair(probe.reading.point.clone())?))
            .transpose()?;
        // An average need not lie in the set that the user's minimiser ranges over.
        let average = average
            .filter(|_| self.lagrangian.oracles.is_empty())
            .map(|x| self.check.read(Point::from_columns(&self.lagrangian.problem, x)))
            .transpose()?;
        let mut readings = Vec::from_iter(
            [Some(probe.reading.clone()), repaired.filter(Reading::is_feasible), average]
                .into_iter()
                .flatten(),
        );
        let feasible =
            readings.iter().filter(|reading| reading.is_feasible()).map(|reading| reading.objective);
        let sign = self.lagrangian.problem.sense().sign();
        let bounds = Bracket {
            dual: sign
                * if probe.doubt <= self.budget.settings.tolerance { probe.bound } else { f64::NEG_INFINITY },
            primal: sign * feasible.fold(f64::INFINITY, f64::min),
        };
        self.history.iter_mut().for_each(|history| history.push(bounds));

        let (highest, earlier) = self.best.take().map(|best| (best.0, best.1)).unzip();
        let noise = (ROUNDING + probe.doubt + highest.as_ref().map_or(0.0, |highest| highest.doubt))
            * (1.0 + probe.value.abs());
        let highest =
            highest.filter(|highest| highest.bound > probe.bound + noise).unwrap_or_else(|| probe.clone());
        readings.extend(earlier);
        let measured = readings.into_iter().map(|reading| {
            (self.check.measure(&reading, &highest.multipliers, highest.bound, highest.doubt), reading)
        });
        // Where the gap may never close, a feasible point is worth more than one that is nearly so.
        let rank = |(measures, reading): &(Measures, Reading)| {
            (!self.lagrangian.oracles.is_empty() && !reading.is_feasible(), measures.error)
        };
        let (measures, reading) = measured
            .reduce(|a, b| if rank(&b) < rank(&a) { b } else { a })
            .expect("the minimiser is among them");
        self.best = Some((highest, reading, measures));

        let is_optimal = measures.error <= self.budget.settings.tolerance;
        let shown = self.budget.observer.is_some().then(|| self.solution()).transpose()?;
        let is_interrupted = shown.is_some_and(|shown| self.budget.show(&shown));
        match self.budget.steps_left(Algorithm::DualAscent, 0) {
            _ if is_optimal => self.conclude().map(Some),
            _ if is_interrupted => self.stop(Status::Interrupted).map(Some),
            Err(reason) => self.stop(reason).map(Some),
            Ok(_) => {
                self.budget.count(Algorithm::DualAscent, 1);
                Ok(None)
            }
        }
    }

    fn error(&self) -> f64 {
        self.best.as_ref().map_or(f64::INFINITY, |best| best.2.error)
    }

    fn cut_off(&self) -> Option<Status> {
        self.budget.cut_off()
    }

    fn stop(&mut self, reason: Status) -> Result<Outcome> {
        Ok(Outcome::Stopped(Stopped { reason, best: self.solution()? }))
    }

    fn noting(&mut self, mut outcome: Outcome, symptom: Option<Caveat>) -> Outcome {
        if let Outcome::Stopped(stopped) = &mut outcome {
            stopped.best.symptom = symptom;
        }
        outcome
    }
}
