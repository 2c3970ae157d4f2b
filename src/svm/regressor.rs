//! Regression.

use nalgebra::DVector;

use super::primal::Primal;
use super::probability::Calibration;
use super::{Fit, Grid, Model, Trainer, Tuning};
use crate::error::Result;
use crate::kernel::{Dataset, Expansion, Kernel};
use crate::model::Problem;

/// The task of predicting a number.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Regression;

/// The settings of a regression with the kernel `K`. Below, `eᵢ = yᵢ − ⟨w, Φ(xᵢ)⟩ − b`, and a sum weighs each row.
pub type Regressor<K> = Trainer<K, Regression>;

impl<K: Kernel> Regressor<K> {
    /// ε-SVR with `ε = 0.1`.
    pub fn new(kernel: K) -> Self {
        Self::start(kernel, Primal::Tube { epsilon: 0.1 }, Regression)
    }

    /// ε-SVR: minimises `½‖w‖² + CΣ max(0, |eᵢ| − ε)`.
    pub fn epsilon(self, epsilon: f64) -> Self {
        self.with(|engine| engine.primal = Primal::Tube { epsilon })
    }

    /// ν-SVR: minimises the same plus `Cνnε`, over `ε` too, for `n` rows.
    pub fn nu(self, nu: f64) -> Self {
        self.with(|engine| engine.primal = Primal::NuTube { nu })
    }

    /// Kernel ridge regression: minimises `½‖w‖² + CΣeᵢ²`, with `b = 0`.
    pub fn ridge(self) -> Self {
        self.with(|engine| engine.primal = Primal::Ridge)
    }

    /// Whether to estimate the [noise](Model::noise) too, on five folds.
    pub fn estimate_noise(self, is_wanted: bool) -> Self {
        self.with(|engine| engine.has_probabilities = is_wanted)
    }

    /// The primal problem, to print or to take the dual of.
    ///
    /// # Errors
    /// Unless each point has a finite target, and the settings are in range.
    pub fn primal(&self, points: &Dataset<K::Input>, targets: &[f64]) -> Result<Problem> {
        self.problem(&self.rows(points, targets.to_vec(), 0)?)
    }

    /// Trains on points and their targets.
    ///
    /// # Errors
    /// As for [`primal`](Self::primal) and [`Problem::solve`], or if the solver stalls.
    pub fn fit(&self, points: &Dataset<K::Input>, targets: &[f64]) -> Result<Fit<Model<K, Regression>>> {
        Ok(self
            .engine
            .fit(&self.rows(points, targets.to_vec(), 0)?)?
            .map(|machine| Model { machine, task: Regression }))
    }

    /// Each row's target, as predicted by a model that was trained on the other folds.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit), if there are fewer than two folds, or if a limit cuts one short.
    pub fn cross_validate(
        &self,
        points: &Dataset<K::Input>,
        targets: &[f64],
        folds: usize,
    ) -> Result<DVector<f64>> {
        Ok(self.engine.held_out_outputs(&self.rows(points, targets.to_vec(), 0)?, folds)?.into())
    }

    /// Cross-validates every kernel and `C` of a grid.
    ///
    /// # Errors
    /// As for [`cross_validate`](Self::cross_validate), or if the primal has no `C`.
    pub fn tune(&self, points: &Dataset<K::Input>, targets: &[f64], grid: Grid<K>) -> Result<Tuning<Self>> {
        self.tuned(&self.rows(points, targets.to_vec(), 0)?, grid)
    }
}

impl<K: Kernel> Model<K, Regression> {
    /// `⟨w, Φ(x)⟩ + b` for each point.
    ///
    /// # Errors
    /// If a point has other features than the model, or the kernel overflows on it.
    pub fn predict(&self, points: &Dataset<K::Input>) -> Result<DVector<f64>> {
        Ok(self.machine.values(points)?.into())
    }

    /// The `σ` of a density `exp(−|e|/σ)/2σ` for its errors, if that was [estimated](Regressor::estimate_noise).
    pub fn noise(&self) -> Option<f64> {
        if let Calibration::Noise(scale) = self.machine.calibration { Some(scale) } else { None }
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
