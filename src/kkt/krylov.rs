//! Generalised conjugate residuals (Eisenstat, Elman and Schultz, 1983), for a solve that plain refinement
//! cannot repair.
//!
//! Near the boundary of a semidefinite cone, or where columns are nearly collinear, rounding spoils the factors in a few directions.
//! Refinement then stalls, but choosing the best combination of all its corrections removes those directions one by one.

use super::{Accuracy, Kkt, Misses};
use crate::linalg::vector::{add_scaled, dot, scale_each};

const MAX_CORRECTIONS: usize = 30;

/// The search ends after this many corrections in a row that do not shrink the error by `GAIN`. A Schur complement
/// is spoilt in many directions at once, and with fewer its error stays above the default tolerance.
const PATIENCE: usize = 10;
const GAIN: f64 = 1.5;

impl Kkt<'_> {
    /// Improves `solution`.
    pub(super) fn minimise_residual(
        &mut self,
        rhs: &[f64],
        solution: &mut [f64],
        accuracy: Accuracy,
    ) -> Misses {
        let weight = |(k, diagonal): (usize, &f64)| match k < self.qp.columns() {
            true => accuracy.columns.recip(),
            false if k >= self.qp.lower.len() => 0.0,
            false => (accuracy.rows * (1.0 - diagonal)).recip(),
        };
        let weights: Vec<f64> = self.diagonal.iter().enumerate().map(weight).collect();
        let (zero, mut trial) = (vec![0.0; rhs.len()], solution.to_vec());
        let mut residual = zero.clone();
        let (mut error, mut idle) = (self.measure(rhs, solution, &mut residual, accuracy), 0);
        // Corrections, each with its effect on the weighted residual. The effects are orthonormal.
        let mut basis: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
        while error.largest() > 1.0 && idle < PATIENCE && basis.len() < MAX_CORRECTIONS {
            let (mut correction, mut effect) = (residual.clone(), zero.clone());
            self.solve_once(&mut correction);
            self.measure(&zero, &correction, &mut effect, accuracy);
            scale_each(&mut effect, &weights);
            for (earlier, its_effect) in &basis {
                let overlap = dot(&effect, its_effect);
                add_scaled(&mut effect, -overlap, its_effect);
                add_scaled(&mut correction, -overlap, earlier);
            }
            let size = dot(&effect, &effect).sqrt();
            effect.iter_mut().chain(&mut correction).for_each(|entry| *entry /= size);
            scale_each(&mut residual, &weights);
            add_scaled(&mut trial, -dot(&residual, &effect), &correction);
            basis.push((correction, effect));

            let reached = self.measure(rhs, &trial, &mut residual, accuracy);
            idle = if reached.largest() * GAIN > error.largest() { idle + 1 } else { 0 };
            if reached.largest() < error.largest() {
                error = reached;
                solution.copy_from_slice(&trial);
            }
        }
        error
    }
}
