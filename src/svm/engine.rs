//! A trainer's settings with labels as numbers, and the primal problem that they state for some rows.

use std::any::Any;
use std::sync::Arc;

use super::primal::{Primal, Readout, Terms};
use super::rows::Rows;
use super::{Scaler, Scaling};
use crate::error::{Error, Result};
use crate::kernel::{Dataset, Kernel, Standard};
use crate::model::{Expr, Problem};
use crate::solver::Settings;

/// Objectives below this share of `C`, or of 1 if that is less, are zero but for rounding.
const NEGLIGIBLE: f64 = 1e-6;

pub(super) type Progress = dyn Fn(f64) + Send + Sync;

pub(super) struct Engine<K> {
    pub(super) kernel: Arc<K>,
    pub(super) primal: Primal,
    pub(super) cost: f64,
    pub(super) settings: Settings,
    pub(super) gap: Option<f64>,
    pub(super) sample_weights: Option<Arc<[f64]>>,
    pub(super) has_probabilities: bool,
    /// Whether it is for one class, whose probabilities take no folds.
    pub(super) is_novelty: bool,
    pub(super) scaler: Option<Scaler>,
    pub(super) allows_indefinite: bool,
    pub(super) certifies: bool,
    /// What errors call the classes, if not by their labels.
    pub(super) class_names: Arc<[String]>,
    pub(super) seed: u64,
    pub(super) progress: Option<Arc<Progress>>,
}

impl<K: Kernel> Engine<K> {
    pub(super) fn is_stationary(&self) -> bool {
        self.allows_indefinite && !self.kernel.is_semidefinite()
    }

    /// The rows as the kernel is to see them, and the scaling that was fitted to them, if one is asked for.
    pub(super) fn scaled(&self, rows: &Rows<K::Input>) -> Result<Option<(Rows<K::Input>, Scaling)>> {
        let (Some(scaler), Some(samples)) = (self.scaler, rows.points.as_samples()) else { return Ok(None) };
        let kernel: &dyn Any = &*self.kernel;
        if kernel.downcast_ref() == Some(&Standard::Precomputed) {
            return Err(Error::Unsupported {
                what: "scaling a precomputed kernel".into(),
                advice: "scale the points that it was computed from",
            });
        }
        let counted = (0..rows.len()).filter(|&row| rows.weights[row] > 0.0);
        let weights = Vec::from_iter(counted.clone().map(|row| rows.weights[row]));
        let scaling = scaler.fit(&samples.subset(counted), &weights)?;
        let points: &dyn Any = &scaling.apply(samples)?;
        let points = points.downcast_ref::<Dataset<K::Input>>().expect("the points are samples").clone();
        Ok(Some((
            Rows {
                points,
                targets: rows.targets.clone(),
                weights: rows.weights.clone(),
                names: rows.names.clone(),
                ..*rows
            },
            scaling,
        )))
    }

    /// With its readout, and `⟨w, Φ(xᵢ)⟩`.
    pub(super) fn problem(&self, rows: &Rows<K::Input>) -> Result<(Problem, Readout, Expr)> {
        self.primal.check(self.cost, &rows.targets, &rows.weights, rows.nu_name())?;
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

    /// The gap over the larger objective in size, so that it does not depend on the units of the data.
    pub(super) fn relative_gap(&self, [primal, dual]: [f64; 2]) -> f64 {
        let floor = NEGLIGIBLE * if self.primal.has_cost() { self.cost.min(1.0) } else { 1.0 };
        match primal - dual {
            gap if gap.is_finite() => gap / primal.abs().max(dual.abs()).max(floor),
            _ => f64::INFINITY,
        }
    }
}

impl<K> Clone for Engine<K> {
    fn clone(&self) -> Self {
        Self {
            kernel: Arc::clone(&self.kernel),
            primal: self.primal.clone(),
            settings: self.settings.clone(),
            sample_weights: self.sample_weights.clone(),
            class_names: Arc::clone(&self.class_names),
            progress: self.progress.clone(),
            ..*self
        }
    }
}
