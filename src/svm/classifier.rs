//! Training: states the primal, solves it through its derived dual, and keeps the support vectors.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use nalgebra::DVector;

use super::primal::{Margin, Primal};
use super::{Machine, Model};
use crate::duality::Dual;
use crate::error::{Error, Result, positive};
use crate::kernel::{Dataset, Expansion, Kernel};
use crate::model::{Point, Problem};
use crate::solve::{Outcome, Settings, Solution, Statistics};
use crate::status::Status;

/// Tighter than the solver's default, so that the multipliers of rows off the margin are negligible.
const DEFAULT_TOLERANCE: f64 = 1e-10;

/// A run that stalls short of that still gives a model if it passes at the solver's usual tolerance.
const USABLE_ACCURACY: f64 = 1e-8;

/// The most that the returned model's own gap may be, relative to its objective.
const USABLE_GAP: f64 = 1e-4;

/// A multiplier is idle if its share of the largest is below this times its row's room,
const IDLE_RATIO: f64 = 1e-3;
/// where room beyond this counts for no more. So no multiplier above 10⁻⁵ of the largest is dropped.
const AMPLE_ROOM: f64 = 1e-2;

/// The settings of a two-class support vector machine.
#[derive(Clone, Debug)]
#[must_use]
pub struct Classifier<K> {
    kernel: K,
    margin: Margin,
    class_weights: Vec<(f64, f64)>,
    settings: Settings,
}

/// A trained model, and what training found out. The figures are those of the model as it is
/// returned, after the rows that do not support it were dropped.
#[non_exhaustive]
pub struct Fit<K: Kernel> {
    /// The classifier.
    pub model: Model<K>,
    /// Each row's multiplier `αᵢ ≥ 0`.
    pub alphas: DVector<f64>,
    /// The rows whose multiplier is not zero: the support vectors.
    pub support: Vec<usize>,
    /// `1/‖w‖`: the distance in feature space from the boundary to either margin.
    pub margin: f64,
    /// The primal objective at a feasible point, so an upper bound on the optimum.
    pub primal_objective: f64,
    /// The dual objective at `alphas`, so a lower bound.
    pub dual_objective: f64,
    /// The first less the second.
    pub gap: f64,
    /// The work that was done.
    pub statistics: Statistics,
}

impl<K: Kernel + Clone> Classifier<K> {
    /// A soft margin with `C = 1`.
    pub fn new(kernel: K) -> Self {
        Self {
            kernel,
            margin: Margin::Soft(1.0),
            class_weights: Vec::new(),
            settings: Settings::new().tolerance(DEFAULT_TOLERANCE),
        }
    }

    /// Minimises `½‖w‖² + CΣξᵢ` subject to `yᵢ(⟨w, Φ(xᵢ)⟩ + b) ≥ 1 − ξᵢ` and `ξ ≥ 0`.
    pub fn soft_margin(self, c: f64) -> Self {
        Self { margin: Margin::Soft(c), ..self }
    }

    /// Minimises `½‖w‖²` subject to `yᵢ(⟨w, Φ(xᵢ)⟩ + b) ≥ 1`.
    pub fn hard_margin(self) -> Self {
        Self { margin: Margin::Hard, ..self }
    }

    /// Minimises `½‖w‖² − νnρ + Σξᵢ` subject to `yᵢ(⟨w, Φ(xᵢ)⟩ + b) ≥ ρ − ξᵢ` and `ξ ≥ 0`, over `n`
    /// rows. As in LIBSVM, the results are then divided by `ρ`, and the objectives by `ρ²`.
    pub fn nu(self, nu: f64) -> Self {
        Self { margin: Margin::Nu(nu), ..self }
    }

    /// Multiplies a soft margin's `C` by `weight` for the rows with this label.
    pub fn class_weight(mut self, label: f64, weight: f64) -> Self {
        self.class_weights.push((label, weight));
        self
    }

    /// Replaces the solver's settings, whose tolerance here is 10⁻¹⁰ at first.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// The primal problem that [`fit`](Self::fit) solves, to print or to take the dual of.
    ///
    /// # Errors
    /// Unless there is a finite label for each point, with two distinct values, and the settings are
    /// in range.
    pub fn primal(&self, points: &Dataset<K::Input>, labels: &[f64]) -> Result<Problem> {
        Ok(self.state(points, labels)?.0.problem)
    }

    /// Trains on labelled points.
    ///
    /// # Errors
    /// As for [`primal`](Self::primal) and [`Problem::solve`]; [`Error::NotSeparable`] if a hard margin
    /// does not exist; and [`Error::NotOptimal`] if the solver does not converge.
    pub fn fit(&self, points: &Dataset<K::Input>, labels: &[f64]) -> Result<Fit<K>> {
        let started = Instant::now();
        let (primal, classes, y) = self.state(points, labels)?;
        let dual = primal.problem.dual_on(self.settings.threads)?;
        let outcome = dual.solve_primal(&self.settings)?;
        let solution = match outcome {
            Outcome::Infeasible(_) => return Err(Error::NotSeparable),
            Outcome::Stopped(stopped) if stopped.best.accuracy() <= USABLE_ACCURACY => stopped.best,
            outcome => outcome.optimal()?,
        };
        let mut fit = self.extract(&primal, &dual, &solution, points, (classes, &y))?;
        fit.statistics.elapsed = started.elapsed();
        // The solver's tolerance is partly absolute, so a tiny objective needs this test of its own.
        let is_converged =
            fit.gap.abs() <= USABLE_GAP.max(self.settings.tolerance.sqrt()) * fit.primal_objective.abs();
        if is_converged {
            Ok(fit)
        } else {
            Err(Error::NotOptimal { status: Status::Inaccurate, caveat: None })
        }
    }

    /// The primal, the two labels with the larger first, and each row's sign.
    fn state(&self, points: &Dataset<K::Input>, labels: &[f64]) -> Result<(Primal<K>, [f64; 2], Vec<f64>)> {
        if labels.len() != points.len() {
            return Err(Error::argument("the number of labels", "that of the points", labels.len()));
        }
        if let Some(row) = labels.iter().position(|label| !label.is_finite()) {
            return Err(Error::argument(format!("the label of row {row}"), "finite", labels[row]));
        }
        let mut classes = labels.to_vec();
        classes.sort_by(|a, b| b.total_cmp(a));
        classes.dedup();
        let classes: [f64; 2] = classes
            .try_into()
            .map_err(|all: Vec<f64>| Error::argument("the number of classes", "two", all.len()))?;
        let y: Vec<f64> = labels.iter().map(|&label| if label == classes[0] { 1.0 } else { -1.0 }).collect();

        let mut weights = vec![1.0; labels.len()];
        for &(label, weight) in &self.class_weights {
            if !classes.contains(&label) {
                return Err(Error::argument("the label of a class weight", "one of the data's", label));
            }
            let weight = positive("a class weight", weight)?;
            weights
                .iter_mut()
                .zip(labels)
                .filter(|(_, row)| **row == label)
                .for_each(|(total, _)| *total *= weight);
        }
        let positives = y.iter().filter(|&&y| y > 0.0).count();
        let largest_nu = 2.0 * positives.min(y.len() - positives) as f64 / y.len() as f64;
        match self.margin {
            Margin::Soft(c) => drop(positive("C", c)?),
            _ if !self.class_weights.is_empty() => {
                return Err(Error::Unsupported {
                    what: "a class weight without a C to multiply".into(),
                    advice: "use a soft margin",
                });
            }
            Margin::Nu(nu) if !(nu > 0.0 && nu <= largest_nu) => {
                return Err(Error::argument(
                    "nu",
                    "positive, and at most twice the smaller class's share of the rows",
                    nu,
                ));
            }
            Margin::Nu(_) | Margin::Hard => {}
        }
        Ok((Primal::new(self.kernel.clone(), self.margin, points, &y, &weights), classes, y))
    }

    fn extract(
        &self,
        primal: &Primal<K>,
        dual: &Dual,
        solution: &Solution,
        points: &Dataset<K::Input>,
        (labels, y): ([f64; 2], &[f64]),
    ) -> Result<Fit<K>> {
        let (problem, level) = (&primal.problem, solution.evaluate(&primal.level)?[0]);
        // Too small a ν has the solution w = 0, ρ = 0, whose objective cannot be told from its gap.
        if matches!(self.margin, Margin::Nu(_))
            && (level <= 0.0 || solution.gap() > USABLE_GAP * solution.objective().abs())
        {
            return Err(Error::argument(
                "nu",
                "large enough to leave a margin between the classes",
                "this small",
            ));
        }
        let room = -problem.constraint_at(primal.reaches, solution.point())? / level;
        let alphas = drop_idle_rows(solution.multiplier(primal.reaches)?, room.as_slice(), y);
        let betas = alphas.component_mul(&DVector::from_column_slice(y));

        let mut point = solution.point().clone().with_feature_value(&primal.w, &betas)?;
        let scores = problem.evaluate(&primal.scores, &point)?;
        let mut inflation = 1.0;
        match primal.slack {
            Some(slack) => point = point.with(slack, scores.map(|score| (level - score).max(0.0)))?,
            // With no slack, the feasible point is (w, b) divided by the least score.
            None => inflation = scores.min().max(0.0).powi(-2),
        }
        let multiplier =
            dual.problem().find_variable("α").expect("the dual names its variables after the constraints");
        let primal_objective = problem.objective_at(&point)? * inflation / (level * level);
        let dual_objective =
            dual.problem().objective_at(&Point::zero(dual.problem()).with(multiplier, &alphas)?)?
                / (level * level);

        let support: Vec<usize> = (0..y.len()).filter(|&i| alphas[i] > 0.0).collect();
        let coefficients = support.iter().map(|&i| betas[i] / level).collect();
        let weights = Expansion::new(
            Arc::clone(&primal.w.kernel),
            vec![points.subset(support.iter().copied())],
            coefficients,
        );
        let machine = if matches!(self.margin, Margin::Nu(_)) { Machine::Nu } else { Machine::C };
        Ok(Fit {
            model: Model { machine, labels, weights, bias: solution.value(primal.b)? / level },
            alphas: alphas / level,
            support,
            margin: level / problem.evaluate(primal.w.norm_squared(), &point)?[0].max(0.0).sqrt(),
            primal_objective,
            dual_objective,
            gap: primal_objective - dual_objective,
            statistics: solution.statistics(),
        })
    }
}

/// An interior point leaves every multiplier positive. Of a row's multiplier and its room beyond the
/// margin one belongs at zero, so the multiplier is dropped where it is by far the smaller. The
/// heavier class is then scaled down, to weigh the same as the other again.
fn drop_idle_rows(mut alphas: DVector<f64>, room: &[f64], y: &[f64]) -> DVector<f64> {
    let scale = alphas.max() * IDLE_RATIO;
    alphas
        .iter_mut()
        .zip(room)
        .filter(|(alpha, room)| **alpha < scale * room.min(AMPLE_ROOM))
        .for_each(|(alpha, _)| *alpha = 0.0);
    let total = |sign: f64| -> f64 {
        alphas.iter().zip(y).filter(|(_, y)| **y == sign).map(|(alpha, _)| alpha).sum()
    };
    let (positive, negative) = (total(1.0), total(-1.0));
    let (heavier, factor) =
        if positive > negative { (1.0, negative / positive) } else { (-1.0, positive / negative) };
    alphas
        .iter_mut()
        .zip(y)
        .filter(|(alpha, y)| **y == heavier && **alpha > 0.0)
        .for_each(|(alpha, _)| *alpha *= factor);
    alphas
}

impl<K: Kernel> fmt::Debug for Fit<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fit")
            .field("model", &self.model)
            .field("support", &self.support)
            .field("gap", &self.gap)
            .finish_non_exhaustive()
    }
}
