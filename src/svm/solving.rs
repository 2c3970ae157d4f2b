//! Trains one function: states its primal, solves that, and reads the answer.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::engine::Engine;
use super::function::{CLEAR_OF_ZERO, Function};
use super::primal::{Primal, Readout};
use super::rows::Rows;
use super::share::Share;
use crate::check::Row;
use crate::enclosure::{Certificate, Unproved};
use crate::error::{Error, Result};
use crate::kernel::{Gram, Kernel};
use crate::linalg::vector::abs_dot;
use crate::model::{Expr, Problem};
use crate::solve::{Hints, Outcome, Solution, Stopped};
use crate::solver::Settings;
use crate::status::Status;

/// With more rows than this, a pair's own derivation takes a small part of its time, and whole rows of its Gram matrix much memory.
const MOST_SHARED_ROWS: usize = 5000;

/// Up to so many, the derivation on all the rows takes longer than the steps, even for a single pair.
const FEW_ROWS: usize = 500;

/// A dual residual below this is only rounding.
const USABLE_ACCURACY: f64 = 1e-8;

/// A run that stalls still gives a model, which is `Inaccurate`, if it passes at this tolerance.
const ROUGH: f64 = 0.1;

/// The tolerance of a second solve, if the first cannot tell a thin margin from none.
const SHARP_TOLERANCE: f64 = 1e-10;

/// The share of its target by which rounding may move a function's value, where kernel values cancel.
const VALUE_ROUNDING: f64 = 1e-11;

/// The share of the tolerance that the rounding of a division by the margin may take.
const MOST_FROM_DIVISION: f64 = 0.1;

/// The most further solves that are spent on a function's own gap, and the least tolerance that they ask for.
const MOST_REFINEMENTS: usize = 4;
const LEAST_TOLERANCE: f64 = 1e-13;

/// A function that passes only by its allowance for rounding gets this many times its steps, and this many more, to do better.
const EXTRA_EFFORT: (usize, usize) = (4, 10_000);

/// A function's primal, and how to read a solution of it.
struct Stated<'a> {
    problem: Problem,
    readout: Readout,
    /// `⟨w, Φ(xᵢ)⟩`.
    values: Expr,
    targets: &'a [f64],
    weights: &'a [f64],
    /// What the rounding of the function's values may cost in the loss.
    rounding: f64,
}

impl<K: Kernel> Engine<K> {
    /// The rows must all have weight. A classifier's targets are ±1, and a class may be missing.
    pub(super) fn train_function(
        &self,
        rows: &Rows<K::Input>,
        start: Option<&[f64]>,
        share: &Share<'_>,
    ) -> Result<Function> {
        if rows.classes > 0 && rows.targets.iter().all(|y| Some(y) == rows.targets.first()) {
            let constant = Function::constant(rows.len(), rows.targets.first().copied().unwrap_or(-1.0));
            return Ok(Function { certificate: Some(Box::new(self.primal.with_one_class())), ..constant });
        }
        if rows.len() == 0 {
            return Err(Error::argument("the number of rows with a weight", "at least 1", 0));
        }
        if let Some(gap) = self.gap.filter(|gap| !(*gap > 0.0 && *gap < 1.0)) {
            return Err(Error::argument("the gap to stop at", "between 0 and 1", gap));
        }
        if let Some(function) = self.solve_shared(rows, start, share)? {
            return Ok(function);
        }
        let (problem, readout, values) = self.problem(rows)?;
        let cost = if self.primal.has_cost() { self.cost } else { 1.0 };
        let rounding = VALUE_ROUNDING * cost * abs_dot(&rows.weights, &rows.targets);
        let stated =
            Stated { problem, readout, values, targets: &rows.targets, weights: &rows.weights, rounding };
        let hints = Hints { start, pulse: Some(share.pulse), ..Hints::default() };
        let (mut solution, mut status) = self.solve(&stated, &share.settings(&self.settings), hints)?;
        if status == Status::Optimal && !self.is_clear(&solution) {
            let sharp = share.settings(&self.settings).tolerance(SHARP_TOLERANCE);
            (solution, status) = self.solve(&stated, &sharp, hints)?;
        }
        if let (Primal::NuMargin { nu }, Status::Optimal) = (&self.primal, status)
            && !self.has_margin(&stated.readout, &solution)?
        {
            return Err(Error::argument(
                rows.nu_name(),
                "large enough to leave a margin between the classes",
                nu,
            ));
        }
        let mut function = Function { status, ..self.read(&stated, &solution)? };
        if status == Status::Optimal {
            (solution, function) = self.refined(&stated, solution, function, share)?;
        }
        let certificate =
            self.certifies.then(|| solution.certify_with(&share.settings(&self.settings))).transpose()?;
        Ok(Function { certificate: certificate.map(Box::new), ..function })
    }

    /// `None` unless the shared dual gives an optimal function. Explicit features have ways of their own, unless they outnumber
    /// the rows.
    fn solve_shared(
        &self,
        rows: &Rows<K::Input>,
        start: Option<&[f64]>,
        share: &Share<'_>,
    ) -> Result<Option<Function>> {
        if rows.len() > MOST_SHARED_ROWS || !self.shares_a_dual() || share.is_over() {
            return Ok(None);
        }
        let gram = Gram::sharing(Arc::clone(&self.kernel), &rows.points);
        let has_few_features = || gram.extent().is_some_and(|(features, _)| features <= rows.len());
        if rows.len() > FEW_ROWS && (rows.classes <= 2 || has_few_features()) {
            return Ok(None);
        }
        let Some(dual) = self.shared_dual(&rows.points, share.duals)? else { return Ok(None) };
        let row = |(&label, &weight): (&f64, &f64)| Row { kind: usize::from(label > 0.0), weight };
        let rows = Vec::from_iter(rows.targets.iter().zip(&rows.weights).map(row));
        let (start, settings) = (start.unwrap_or_default(), share.settings(&self.settings));
        let found = dual.solve((&rows, &gram), start, &settings, &|found| self.accepts(found))?;
        Ok(found.map(|(found, betas)| Function {
            coefficients: betas.iter().map(|beta| beta / found.outputs[1]).collect(),
            ..Function::of_shared(found)
        }))
    }

    /// Whether the gap that is reported is as small as `Optimal` promises.
    fn is_converged(&self, stated: &Stated<'_>, &Function { objectives, .. }: &Function) -> bool {
        let (gap, [primal, dual]) = (objectives[0] - objectives[1], objectives.map(f64::abs));
        match (self.gap, self.settings.tolerance) {
            _ if !gap.is_finite() => false,
            (Some(share), _) => gap <= share * (1.0 + primal.min(dual)),
            (None, tolerance) => {
                self.relative_gap(objectives) <= tolerance || gap <= stated.rounding.min(tolerance)
            }
        }
    }

    /// The solver judges the problem as stated, beside an objective of 1 or more. A thin margin, which divides the
    /// function, or a tiny objective leaves the function's own gap far wider, so it is solved on from where it stands.
    fn refined(
        &self,
        stated: &Stated<'_>,
        mut solution: Solution,
        mut function: Function,
        share: &Share<'_>,
    ) -> Result<(Solution, Function)> {
        let (wanted, mut shortfall) = (self.gap.unwrap_or(self.settings.tolerance), Status::Inaccurate);
        for _ in 0..MOST_REFINEMENTS {
            let (error, is_converged) =
                (self.relative_gap(function.objectives), self.is_converged(stated, &function));
            if is_converged && (error <= wanted || self.gap.is_some()) {
                break;
            }
            let spent = function.iterations;
            let left = self.settings.max_iterations.map(|most| most.saturating_sub(spent));
            let extra = is_converged.then(|| EXTRA_EFFORT.0 * spent + EXTRA_EFFORT.1);
            let settings = Settings {
                tolerance: (0.5 * solution.relative_gap() * wanted / error)
                    .max(LEAST_TOLERANCE)
                    .min(0.5 * wanted),
                max_iterations: left.into_iter().chain(extra).min(),
                ..share.settings(&self.settings)
            };
            let hints =
                Hints { start: Some(coefficients(&solution)?), pulse: None, is_optional: is_converged };
            let outcome = stated.problem.solve_hinted(&settings, hints, None)?;
            function.iterations += outcome.statistics().iterations;
            let Some(next) = outcome.best() else { break };
            let read = self.read(stated, next)?;
            if next.least_tolerance() <= wanted && self.relative_gap(read.objectives) < error {
                (solution, function) = (next.clone(), Function { iterations: function.iterations, ..read });
            }
            match outcome.status() {
                Status::Optimal if settings.tolerance > LEAST_TOLERANCE => continue,
                limit @ (Status::TimeLimit | Status::IterationLimit | Status::Interrupted) => {
                    shortfall = limit
                }
                _ => {}
            }
            break;
        }
        function.status = if self.is_converged(stated, &function) { Status::Optimal } else { shortfall };
        Ok((solution, function))
    }

    fn is_clear(&self, solution: &Solution) -> bool {
        !matches!(self.primal, Primal::NuMargin { .. })
            || solution.objective().abs() > CLEAR_OF_ZERO * solution.gap()
    }

    fn has_margin(&self, readout: &Readout, solution: &Solution) -> Result<bool> {
        Ok(self.is_clear(solution) && solution.evaluate_scalar(&readout.unit)? > 0.0)
    }

    fn read(&self, stated: &Stated<'_>, solution: &Solution) -> Result<Function> {
        let (Stated { readout, values, targets, weights, .. }, gram) =
            (stated, &solution.point().problem().model().features[0].gram);
        let (unit, betas) = (unit_of(solution, readout)?, coefficients(solution)?);
        let (bias, mut primal) = (solution.evaluate_scalar(&readout.bias)?, solution.objective());
        let coefficients = Vec::from_iter(betas.iter().map(|beta| beta / unit));
        let mut needs_remainder = gram.kept_weights(betas).is_some();
        if !needs_remainder && unit != 1.0 && gram.extent().is_some() {
            // Large features magnify what the division rounds off. The slacks must cover that, or else a remainder.
            let errors = coefficients.iter().zip(betas).map(|(divided, beta)| divided.mul_add(unit, -beta));
            let slacks = abs_dot(weights, &gram.times(&Vec::from_iter(errors))?);
            needs_remainder = slacks > MOST_FROM_DIVISION * self.settings.tolerance * primal.abs();
            primal += if needs_remainder { 0.0 } else { slacks };
        }
        let overflow = || Error::Overflow { what: "the function's weights".into() };
        let remainder =
            needs_remainder.then(|| gram.remainder(betas, unit).ok_or_else(overflow)).transpose()?;
        if matches!(self.primal, Primal::HardMargin) {
            // With no slack, the feasible point is (w, b) over the least score.
            let scores = solution.evaluate(values)?;
            let least =
                scores.iter().zip(*targets).map(|(f, y)| y * (f + bias)).fold(f64::INFINITY, f64::min);
            primal = if least > 0.0 { primal / (least * least) } else { f64::INFINITY };
        }
        let has_bound = solution.dual_residual() <= self.settings.tolerance.max(USABLE_ACCURACY);
        let dual = if has_bound { solution.dual_objective() } else { f64::NEG_INFINITY };
        Ok(Function {
            coefficients,
            remainder,
            objectives: [primal, dual].map(|objective| objective / (unit * unit)),
            iterations: solution.statistics().iterations,
            ..Function::constant(0, bias / unit)
        })
    }

    fn solve(
        &self,
        stated: &Stated<'_>,
        settings: &Settings,
        hints: Hints<'_>,
    ) -> Result<(Solution, Status)> {
        let has_met_gap = |iterate: &Solution| {
            self.gap.is_some_and(|gap| iterate.primal_residual() <= gap)
                && self.is_clear(iterate)
                && self.read(stated, iterate).is_ok_and(|function| self.is_converged(stated, &function))
        };
        let outcome = match self.gap {
            None => stated.problem.solve_hinted(settings, hints, None)?,
            Some(gap) => {
                let mut until_met = |iterate: &Solution| {
                    if has_met_gap(iterate) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                };
                // A hard margin's gap is a few times the solver's.
                let settings = settings.clone().tolerance(settings.tolerance.min(0.1 * gap));
                stated.problem.solve_hinted(&settings, hints, Some(&mut until_met))?
            }
        };
        match outcome {
            Outcome::Infeasible(_) if matches!(self.primal, Primal::HardMargin) => Err(Error::NotSeparable),
            Outcome::Stopped(Stopped { best, .. }) if has_met_gap(&best) => Ok((best, Status::Optimal)),
            Outcome::Stopped(Stopped { reason, best })
                if best.least_tolerance() <= ROUGH
                    || (matches!(
                        reason,
                        Status::TimeLimit | Status::IterationLimit | Status::Interrupted
                    ) && best.gap().is_finite()) =>
            {
                Ok((best, reason))
            }
            outcome => Ok((outcome.optimal()?, Status::Optimal)),
        }
    }
}

/// Those of `w`, one for each row.
fn coefficients(solution: &Solution) -> Result<&[f64]> {
    let model = solution.point().problem().model();
    Ok(&solution.point().columns_in(model)?[model.feature_columns(0)])
}

/// A run that was cut short may have no margin yet, and any positive unit gives the same labels.
fn unit_of(solution: &Solution, readout: &Readout) -> Result<f64> {
    Ok(Some(solution.evaluate_scalar(&readout.unit)?).filter(|&unit| unit > 0.0).unwrap_or(1.0))
}

impl Primal {
    /// What is known of a classifier's optimum when a class has no rows.
    fn with_one_class(&self) -> Certificate {
        let reason = Unproved::Unsupported("this primal on a single class");
        match self {
            // The bias alone takes the loss to zero.
            Self::HardMargin | Self::SoftMargin | Self::Logistic => Certificate::exactly(0.0),
            _ => Certificate::unproved(reason.clone(), reason),
        }
    }
}
