//! A product with a Gram matrix that is already known, and need not be computed again.

use crate::linalg::vector::{dot, norm_inf};

/// The share of the largest coefficient by which adding up their changes may have rounded them.
const DRIFT: f64 = 64.0 * f64::EPSILON;

/// `values = K·coefficients`, each to within about `doubt`.
pub(super) struct KnownProduct {
    pub(super) coefficients: Vec<f64>,
    pub(super) values: Vec<f64>,
    pub(super) doubt: f64,
    /// `w` in explicit features, if the values are its own, and the coefficients add up to it only nearly.
    pub(super) weights: Option<Vec<f64>>,
}

impl KnownProduct {
    pub(super) fn aligned_with(&self, coefficients: &[f64]) -> Option<Self> {
        let size = dot(&self.coefficients, &self.coefficients);
        let factor = if size > 0.0 { dot(coefficients, &self.coefficients) / size } else { 1.0 };
        let allowed = DRIFT * norm_inf(coefficients);
        let scaled = |numbers: &Vec<f64>| numbers.iter().map(|number| factor * number).collect();
        coefficients
            .iter()
            .zip(&self.coefficients)
            .all(|(given, own)| (given - factor * own).abs() <= allowed)
            .then(|| Self {
                coefficients: coefficients.to_vec(),
                values: scaled(&self.values),
                weights: self.weights.as_ref().map(scaled),
                doubt: factor.abs() * self.doubt,
            })
    }
}
