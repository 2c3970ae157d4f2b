//! Trains one function: states its primal, solves that, and reads the answer.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::engine::Engine;
use super::primal::{Primal, Readout, Terms};
use super::rows::Rows;
use super::share::Share;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::model::{Expr, Problem};
use crate::solve::{Hints, Outcome, Settings, Solution, Stopped};
use crate::status::Status;

/// A run that stalls short of a tighter tolerance still gives a model if it passes at this one.
const USABLE_ACCURACY: f64 = 1e-8;

/// With a ν, an objective within this many gaps of zero may be that of `w = 0`, which has no margin.
const CLEAR_OF_ZERO: f64 = 20.0;

pub(super) struct Function {
    /// One for each row.
    pub(super) coefficients: Vec<f64>,
    pub(super) bias: f64,
    /// The primal's and the dual's.
    pub(super) objectives: [f64; 2],
    pub(super) status: Status,
    pub(super) iterations: usize,
}

impl Function {
    pub(super) fn constant(rows: usize, bias: f64) -> Self {
        Self {
            coefficients: vec![0.0; rows],
            bias,
            objectives: [0.0; 2],
            status: Status::Optimal,
            iterations: 0,
        }
    }
}

impl<K: Kernel> Engine<K> {
    /// With its readout, and `⟨w, Φ(xᵢ)⟩`.
    pub(super) fn problem(&self, rows: &Rows<K::Input>) -> Result<(Problem, Readout, Expr)> {
        self.primal.check(&rows.targets, &rows.weights)?;
        let mut problem = Problem::new();
        let w = problem.shared_feature_vector("w", Arc::clone(&self.kernel));
        if self.is_stationary() {
            problem.edit().features[0].gram.vouch();
        }
        let terms = Terms {
            values: w.at(&rows.points),
            norm_squared: w.norm_squared(),
            targets: &rows.targets,
            weights: &rows.weights,
        };
        let readout = self.primal.state(&mut problem, &terms);
        if problem.checked()?.features[0].gram.order() != rows.len() || readout.bias.shape() != (1, 1) {
            return Err(Error::argument(
                "your own primal",
                "one that uses `values`, and returns a scalar bias",
                "this one",
            ));
        }
        Ok((problem, readout, terms.values))
    }

    /// The rows must all have weight. A classifier's targets are ±1, and a class may be missing.
    pub(super) fn train_function(
        &self,
        rows: &Rows<K::Input>,
        start: Option<&[f64]>,
        share: &Share<'_>,
    ) -> Result<Function> {
        if rows.classes > 0 && rows.targets.iter().all(|y| Some(y) == rows.targets.first()) {
            return Ok(Function::constant(rows.len(), rows.targets.first().copied().unwrap_or(-1.0)));
        }
        if rows.len() == 0 {
            return Err(Error::argument("the number of rows with a weight", "at least 1", 0));
        }
        let (problem, Readout { bias, unit }, values) = self.problem(rows)?;
        let (settings, hints) = (share.settings(&self.settings), Hints { start, pulse: Some(share.pulse) });
        let (mut solution, mut status) = self.solve(&problem, &settings, hints)?;
        if matches!(self.primal, Primal::NuMargin { .. }) && status == Status::Optimal {
            let is_clear = |solution: &Solution| solution.objective().abs() > CLEAR_OF_ZERO * solution.gap();
            if !is_clear(&solution) {
                (solution, status) = self.solve(&problem, &settings.tolerance(1e-10), hints)?;
            }
            if !is_clear(&solution) || solution.evaluate(&unit)?[0] <= 0.0 {
                return Err(Error::argument(
                    "nu",
                    "large enough to leave a margin between the classes",
                    "this small",
                ));
            }
        }
        // A run that was cut short may have no margin yet, and any positive unit gives the same labels.
        let unit = Some(solution.evaluate(&unit)?[0]).filter(|&unit| unit > 0.0).unwrap_or(1.0);
        let (bias, mut primal) = (solution.evaluate(&bias)?[0], solution.objective());
        if matches!(self.primal, Primal::HardMargin) {
            // With no slack, the feasible point is (w, b) over the least score.
            let scores = solution.evaluate(&values)?;
            let least =
                scores.iter().zip(&rows.targets).map(|(f, y)| y * (f + bias)).fold(f64::INFINITY, f64::min);
            primal = if least > 0.0 { primal / (least * least) } else { f64::INFINITY };
        }
        let columns = &solution.point().columns_in(problem.model())?[problem.model().feature_columns(0)];
        Ok(Function {
            coefficients: columns.iter().map(|beta| beta / unit).collect(),
            bias: bias / unit,
            objectives: [primal, solution.dual_objective()].map(|objective| objective / (unit * unit)),
            status,
            iterations: solution.statistics().iterations,
        })
    }

    fn solve(&self, problem: &Problem, settings: &Settings, hints: Hints<'_>) -> Result<(Solution, Status)> {
        let outcome = match self.gap {
            None => problem.solve_hinted(settings, hints, None)?,
            Some(gap) => {
                let mut until_small = |iterate: &Solution| {
                    if iterate.accuracy() <= gap { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                };
                problem.solve_hinted(
                    &settings.clone().tolerance(settings.tolerance.min(gap)),
                    hints,
                    Some(&mut until_small),
                )?
            }
        };
        match outcome {
            Outcome::Infeasible(_) if matches!(self.primal, Primal::HardMargin) => Err(Error::NotSeparable),
            Outcome::Stopped(Stopped { reason: Status::Interrupted, best }) => Ok((best, Status::Optimal)),
            Outcome::Stopped(Stopped { reason, best })
                if best.accuracy() <= USABLE_ACCURACY
                    || (matches!(reason, Status::TimeLimit | Status::IterationLimit)
                        && best.gap().is_finite()) =>
            {
                Ok((best, reason))
            }
            outcome => Ok((outcome.optimal()?, Status::Optimal)),
        }
    }
}
