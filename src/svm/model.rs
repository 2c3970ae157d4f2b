//! A trained classifier.

use std::fmt;

use nalgebra::DVector;

use crate::error::{Error, Result};
use crate::kernel::{Dataset, Expansion, Kernel};

/// Which formulation a model came from. Prediction is the same, but a model file records it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Machine {
    C,
    Nu,
}

/// The rule `⟨w, Φ(x)⟩ + b > 0`, which decides between two labels.
pub struct Model<K: Kernel> {
    pub(crate) machine: Machine,
    pub(crate) labels: [f64; 2],
    pub(crate) weights: Expansion<K>,
    pub(crate) bias: f64,
}

impl<K: Kernel> Model<K> {
    /// The label of a positive decision value, and the other. Training puts the larger first.
    pub fn labels(&self) -> [f64; 2] {
        self.labels
    }

    /// `w`. Its centres are the support vectors, and its coefficients their `yᵢαᵢ`.
    pub fn weights(&self) -> &Expansion<K> {
        &self.weights
    }

    /// `b`.
    pub fn bias(&self) -> f64 {
        self.bias
    }

    /// `⟨w, Φ(x)⟩ + b` for each point.
    ///
    /// # Errors
    /// If the kernel overflows on a point.
    pub fn decision_function(&self, points: &Dataset<K::Input>) -> Result<DVector<f64>> {
        let values = self.weights.evaluate_all(points).add_scalar(self.bias);
        match values.iter().position(|value| !value.is_finite()) {
            Some(row) => {
                Err(Error::Overflow { what: format!("the decision value of point {row}, counted from 0,") })
            }
            None => Ok(values),
        }
    }

    /// The label of each point.
    ///
    /// # Errors
    /// As for [`decision_function`](Self::decision_function).
    pub fn predict(&self, points: &Dataset<K::Input>) -> Result<Vec<f64>> {
        Ok(self
            .decision_function(points)?
            .iter()
            .map(|&value| self.labels[usize::from(value <= 0.0)])
            .collect())
    }
}

impl<K: Kernel> Clone for Model<K> {
    fn clone(&self) -> Self {
        Self { weights: self.weights.clone(), ..*self }
    }
}

impl<K: Kernel> fmt::Debug for Model<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("labels", &self.labels)
            .field("weights", &self.weights)
            .field("bias", &self.bias)
            .finish()
    }
}
