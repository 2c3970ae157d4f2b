//! The one-class machine, which learns where ordinary points lie.

use nalgebra::DVector;

use super::primal::Primal;
use super::probability::Calibration;
use super::{Fit, Model, Trainer};
use crate::error::Result;
use crate::kernel::{Dataset, Expansion, Kernel};
use crate::model::Problem;

/// The task of telling points like the training ones from novel ones.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Novelty;

/// The settings of a one-class machine with the kernel `K`.
pub type OneClass<K> = Trainer<K, Novelty>;

impl<K: Kernel> OneClass<K> {
    /// With `ν = 0.5`.
    pub fn new(kernel: K) -> Self {
        Self::start(kernel, Primal::OneClass { nu: 0.5 }, Novelty)
    }

    /// Minimises `½‖w‖² + νnb + Σξᵢ` subject to `⟨w, Φ(xᵢ)⟩ + b ≥ −ξᵢ` and `ξ ≥ 0`. At most a share `ν` of the `n` rows is
    /// left outside.
    pub fn nu(self, nu: f64) -> Self {
        self.with(|engine| engine.primal = Primal::OneClass { nu })
    }

    /// Whether to fit probabilities too, from the values of the training rows. The model [gets none](Model::has_probabilities)
    /// if fewer than five rows are inside, or fewer than five outside.
    pub fn estimate_probabilities(self, is_wanted: bool) -> Self {
        self.with(|engine| engine.has_probabilities = is_wanted)
    }

    /// The primal problem, to print or to take the dual of.
    ///
    /// # Errors
    /// Unless the settings are in range.
    pub fn primal(&self, points: &Dataset<K::Input>) -> Result<Problem> {
        self.problem(&self.rows(points, vec![1.0; points.len()], 0)?)
    }

    /// Trains on points.
    ///
    /// # Errors
    /// As for [`primal`](Self::primal) and [`Problem::solve`], or if the solver stalls.
    pub fn fit(&self, points: &Dataset<K::Input>) -> Result<Fit<Model<K, Novelty>>> {
        Ok(self
            .engine
            .fit(&self.rows(points, vec![1.0; points.len()], 0)?)?
            .map(|machine| Model { machine, task: Novelty }))
    }

    /// Whether each row is ordinary, by a model that was trained on the other folds.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit), if there are fewer than two folds, or if a limit cuts one short.
    pub fn cross_validate(&self, points: &Dataset<K::Input>, folds: usize) -> Result<Vec<bool>> {
        let values = self.engine.held_out_outputs(&self.rows(points, vec![1.0; points.len()], 0)?, folds)?;
        Ok(values.iter().map(|&value| value > 0.0).collect())
    }
}

impl<K: Kernel> Model<K, Novelty> {
    /// Whether each point is ordinary, which it is if its decision value is positive.
    ///
    /// # Errors
    /// If a point has other features than the model, or the kernel overflows on it.
    pub fn predict(&self, points: &Dataset<K::Input>) -> Result<Vec<bool>> {
        self.machine.decisions(points, |values| values[0] > 0.0)
    }

    /// `⟨w, Φ(x)⟩ + b` for each point.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    #[doc(alias = "decision_function")]
    pub fn decision_values(&self, points: &Dataset<K::Input>) -> Result<DVector<f64>> {
        Ok(self.machine.values(points)?.into())
    }

    /// Whether [`predict_probabilities`](Self::predict_probabilities) can answer.
    pub fn has_probabilities(&self) -> bool {
        self.machine.calibration != Calibration::None
    }

    /// The probability that each point is ordinary, as LIBSVM gives it: 0.001, 0.1, 0.2, …, 0.9 or 0.999.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict), or if it has no probabilities.
    #[doc(alias = "predict_proba")]
    pub fn predict_probabilities(&self, points: &Dataset<K::Input>) -> Result<DVector<f64>> {
        Ok(self.machine.probabilities(points)?.column(0).into())
    }

    /// `w`, which lives among the scaled points if the model has a scaling.
    pub fn weights(&self) -> Expansion<K> {
        self.machine.weights().next().expect("it has one function")
    }

    /// `b`.
    pub fn bias(&self) -> f64 {
        self.machine.biases[0]
    }
}
