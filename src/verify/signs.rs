//! Takes the faults of sign out of multipliers.
//!
//! The least such fault makes the dual objective −∞, and every solver leaves some of the size of its tolerance. So the
//! other conditions are judged on the corrected multipliers, where a fault that matters shows again in the gradient of
//! the Lagrangian.

use crate::cone::Space;
use crate::linalg::vector::norm_inf;
use crate::model::Model;

/// Net multipliers of the right signs, and how far each had to move, for all the columns and then all the rows.
pub(super) struct Signed {
    pub(super) multipliers: Vec<f64>,
    pub(super) faults: Vec<f64>,
}

impl Signed {
    /// Bounds with no multipliers get zeros.
    pub(super) fn new(
        model: &Model,
        [lower, upper]: [&[f64]; 2],
        rows: &[f64],
        bounds: Option<&[f64]>,
    ) -> Self {
        let mut y = bounds.map_or_else(|| vec![0.0; model.columns()], <[f64]>::to_vec);
        y.extend(rows);
        let mut faults = vec![0.0; y.len()];
        for (k, y) in y.iter_mut().enumerate() {
            if (if *y > 0.0 { upper[k] } else { lower[k] }).is_infinite() {
                faults[k] = std::mem::take(y).abs();
            }
        }
        for (row, cone) in model.cones() {
            let span = model.columns() + row..model.columns() + row + cone.dimension();
            let lambda = Vec::from_iter(y[span.clone()].iter().map(|y| -y));
            if !cone.holds(Space::Dual, &lambda) {
                faults[span.clone()].fill(cone.correct_multipliers(&mut y[span]));
            }
        }
        Self { multipliers: y, faults }
    }

    /// The largest fault, over `unit` plus the largest multiplier.
    pub(super) fn residual(&self, unit: f64) -> f64 {
        match norm_inf(&self.faults) {
            0.0 => 0.0,
            fault @ ..f64::INFINITY => fault / (unit + norm_inf(&self.multipliers)),
            _ => f64::INFINITY,
        }
    }
}
