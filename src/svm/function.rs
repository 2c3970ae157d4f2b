//! Trains one function: states its primal, solves that, and reads the answer.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::engine::Engine;
use super::primal::{Primal, Readout, Terms};
use super::rows::Rows;
use super::share::Share;
use crate::enclosure::{Certificate, Unproved};
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::model::{Expr, Problem};
use crate::solve::{Hints, Outcome, Settings, Solution, Stopped};
use crate::status::Status;

/// A run that stalls short of a tighter tolerance still gives a model if it passes at this one.
const USABLE_ACCURACY: f64 = 1e-8;

/// The tolerance of a second solve, if the first cannot tell a thin margin from none.
const SHARP_TOLERANCE: f64 = 1e-10;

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
    /// If they were asked for, bounds on the primal's optimum. They are not divided by the unit, which is only as exact as the run.
    pub(super) certificate: Option<Certificate>,
}

impl Function {
    pub(super) fn constant(rows: usize, bias: f64) -> Self {
        Self {
            coefficients: vec![0.0; rows],
            bias,
            objectives: [0.0; 2],
            status: Status::Optimal,
            iterations: 0,
            certificate: None,
        }
    }
}

impl<K: Kernel> Engine<K> {
    /// With its readout, and `⟨w, Φ(xᵢ)⟩`.
    pub(super) fn problem(&self, rows: &Rows<K::Input>) -> Result<(Problem, Readout, Expr)> {
        self.primal.check(self.cost, &rows.targets, &rows.weights)?;
        let mut problem = Problem::new();
        let w = problem.shared_feature_vector("w", Arc::clone(&self.kernel));
        if self.is_stationary() {
            problem.edit().features[0].gram.vouch();
        }
        let terms = Terms {
            values: w.at(&rows.points),
            norm_squared: w.norm_squared(),
            targets: &rows.targets,
            sample_weights: &rows.weights,
            cost: self.cost,
        };
        let readout = self.primal.state(&mut problem, &terms);
        if problem.checked()?.features.first().map(|w| w.gram.order()) != Some(rows.len())
            || readout.bias.shape() != (1, 1)
        {
            return Err(Error::Unsupported {
                what: "this primal".into(),
                advice: "use `values`, and return a scalar bias",
            });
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
            let constant = Function::constant(rows.len(), rows.targets.first().copied().unwrap_or(-1.0));
            return Ok(Function { certificate: Some(self.primal.with_one_class()), ..constant });
        }
        if rows.len() == 0 {
            return Err(Error::argument("the number of rows with a weight", "at least 1", 0));
        }
        if let Some(gap) = self.gap.filter(|gap| !(*gap > 0.0 && *gap < 1.0)) {
            return Err(Error::argument("the gap to stop at", "between 0 and 1", gap));
        }
        let (problem, readout, values) = self.problem(rows)?;
        let (settings, hints) = (share.settings(&self.settings), Hints { start, pulse: Some(share.pulse) });
        let read = |solution: &Solution| self.read(solution, &readout, &values, &rows.targets);
        let (mut solution, mut status) = self.solve(&problem, &settings, hints, &read)?;
        if status == Status::Optimal && !self.is_clear(&solution) {
            (solution, status) = self.solve(&problem, &settings.tolerance(SHARP_TOLERANCE), hints, &read)?;
        }
        if let (Primal::NuMargin { nu }, Status::Optimal) = (&self.primal, status)
            && !(self.is_clear(&solution) && solution.evaluate_scalar(&readout.unit)? > 0.0)
        {
            return Err(Error::argument("nu", "large enough to leave a margin between the classes", nu));
        }
        let certificate =
            self.certifies.then(|| solution.certify_with(&share.settings(&self.settings))).transpose()?;
        Ok(Function { status, certificate, ..read(&solution)? })
    }

    fn is_clear(&self, solution: &Solution) -> bool {
        !matches!(self.primal, Primal::NuMargin { .. })
            || solution.objective().abs() > CLEAR_OF_ZERO * solution.gap()
    }

    fn read(
        &self,
        solution: &Solution,
        readout: &Readout,
        values: &Expr,
        targets: &[f64],
    ) -> Result<Function> {
        let unit = unit_of(solution, readout)?;
        let (bias, mut primal) = (solution.evaluate_scalar(&readout.bias)?, solution.objective());
        if matches!(self.primal, Primal::HardMargin) {
            // With no slack, the feasible point is (w, b) over the least score.
            let scores = solution.evaluate(values)?;
            let least = scores.iter().zip(targets).map(|(f, y)| y * (f + bias)).fold(f64::INFINITY, f64::min);
            primal = if least > 0.0 { primal / (least * least) } else { f64::INFINITY };
        }
        let has_bound = solution.dual_residual() <= self.settings.tolerance.max(USABLE_ACCURACY);
        let dual = if has_bound { solution.dual_objective() } else { f64::NEG_INFINITY };
        let model = solution.point().problem().model();
        let columns = &solution.point().columns_in(model)?[model.feature_columns(0)];
        Ok(Function {
            coefficients: columns.iter().map(|beta| beta / unit).collect(),
            bias: bias / unit,
            objectives: [primal, dual].map(|objective| objective / (unit * unit)),
            status: Status::Optimal,
            iterations: solution.statistics().iterations,
            certificate: None,
        })
    }

    fn solve(
        &self,
        problem: &Problem,
        settings: &Settings,
        hints: Hints<'_>,
        read: &dyn Fn(&Solution) -> Result<Function>,
    ) -> Result<(Solution, Status)> {
        let outcome = match self.gap {
            None => problem.solve_hinted(settings, hints, None)?,
            Some(gap) => {
                let mut until_small = |iterate: &Solution| {
                    let is_small = |Function { objectives: [primal, dual], .. }| {
                        primal - dual <= gap * (1.0 + f64::abs(dual).min(f64::abs(primal)))
                    };
                    let is_done = iterate.primal_residual() <= gap
                        && self.is_clear(iterate)
                        && read(iterate).is_ok_and(is_small);
                    if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                };
                // A hard margin's gap is a few times the solver's.
                let settings = settings.clone().tolerance(settings.tolerance.min(0.1 * gap));
                problem.solve_hinted(&settings, hints, Some(&mut until_small))?
            }
        };
        match outcome {
            Outcome::Infeasible(_) if matches!(self.primal, Primal::HardMargin) => Err(Error::NotSeparable),
            Outcome::Stopped(Stopped { reason: Status::Interrupted, best }) => Ok((best, Status::Optimal)),
            Outcome::Stopped(Stopped { reason, best })
                if best.least_tolerance() <= USABLE_ACCURACY
                    || (matches!(reason, Status::TimeLimit | Status::IterationLimit)
                        && best.gap().is_finite()) =>
            {
                Ok((best, reason))
            }
            outcome => Ok((outcome.optimal()?, Status::Optimal)),
        }
    }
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
