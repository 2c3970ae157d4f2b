//! Trained functions that follow one another, stored end to end, since there may be millions.

use super::function::Function;
use super::probability::Calibration;
use crate::enclosure::Certificate;
use crate::kernel::Sample;
use crate::status::Status;

#[derive(Default)]
pub(super) struct Series {
    /// For each function, those of its first class, and then those of its second.
    pub(super) coefficients: Vec<f64>,
    pub(super) biases: Vec<f64>,
    pub(super) iterations: Vec<usize>,
    /// Each with the place of its function.
    pub(super) remainders: Vec<(usize, Sample)>,
    pub(super) certificates: Vec<Certificate>,
    pub(super) calibration: Calibration,
    /// The sums of the primals' and of the duals'.
    pub(super) objectives: [f64; 2],
    /// The first status that is not `Optimal`.
    pub(super) shortfall: Option<Status>,
}

impl Series {
    /// Adds a function, with these coefficients in place of its own.
    #[inline]
    pub(super) fn push(&mut self, coefficients: impl Iterator<Item = f64>, function: Function) {
        self.coefficients.extend(coefficients);
        self.remainders.extend(function.remainder.map(|remainder| (self.biases.len(), remainder)));
        self.biases.push(function.bias);
        self.iterations.push(function.iterations);
        self.certificates.extend(function.certificate.map(|certificate| *certificate));
        self.objectives = [0, 1].map(|side| self.objectives[side] + function.objectives[side]);
        self.shortfall = self.shortfall.or(Some(function.status).filter(|&status| status != Status::Optimal));
    }
}
