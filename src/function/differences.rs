//! Holds a function's derivatives against central differences.

use super::Smooth;
use crate::error::Result;
use crate::linalg::vector::norm_inf;

/// The steps that are tried, as shares of an argument's size. An entry passes if any of them agrees with it:
/// long ones miss sharp curves, and short ones drown in rounding.
const STEPS: [f64; 4] = [1e-3, 1e-5, 1e-7, 1e-9];

/// The share by which a derivative may differ, beyond the rounding of the difference itself.
const AGREEMENT: f64 = 1e-5;

/// The share of the longest step's rounding that is allowed for. A shorter step gets no more, or it could excuse anything.
const ROUNDING: f64 = 1e3 * f64::EPSILON;

impl Smooth {
    pub(crate) fn check_derivatives(&self, x: &[f64]) -> Result<()> {
        let value = self.value(x)?;
        let outside = || self.fault(x, "cannot be checked outside its domain, or on its edge".into());
        let derivatives = value.is_finite().then(|| self.derivatives(x)).ok_or_else(outside)??;
        let hessian = self.matrix(&derivatives, &[]);
        // What is differentiated: the gradient, and then the value.
        let levels = [&derivatives.gradient[..], &[value]].concat();
        for j in 0..x.len() {
            let claimed: Vec<f64> =
                (0..x.len()).map(|i| hessian.get(i, j)).chain([derivatives.gradient[j]]).collect();
            let mut found = Vec::new();
            let sizes = [x[j].abs().max(1.0), x[j].abs()]
                .into_iter()
                .take(if (1e-100..1e-2).contains(&x[j].abs()) { 2 } else { 1 });
            for step in sizes.flat_map(|size| STEPS.map(|share| share * size)) {
                found.extend(self.differences(x, j, step)?.map(|differences| (step, differences)));
            }
            let (longest, _) = found.first().ok_or_else(outside)?;
            for i in (0..=x.len()).rev() {
                let size = claimed[i].abs() + 1e-3 * norm_inf(&claimed[..x.len()]);
                let allowed = AGREEMENT * size + ROUNDING * levels[i].abs() / longest;
                // A step's own error is a ten-thousandth of that of the step before, which their difference shows.
                let truncation =
                    found.get(1).map_or(0.0, |second| 1e-3 * (second.1[i] - found[0].1[i]).abs());
                if !found
                    .iter()
                    .any(|(_, differences)| (differences[i] - claimed[i]).abs() <= allowed + truncation)
                {
                    let entry = if i < x.len() {
                        format!("Hessian entry ({}, {})", i.max(j), i.min(j))
                    } else {
                        format!("gradient entry {j}")
                    };
                    let estimate = found[found.len().min(2) - 1].1[i];
                    return Err(self.fault(
                        x,
                        format!("gives {} for its {entry}, but differences give {estimate:.6e}", claimed[i]),
                    ));
                }
            }
        }
        self.confirm_convex(x, &derivatives)
    }

    /// The differences of the gradient and then of the value along one argument, unless the step leaves the domain.
    fn differences(&self, x: &[f64], j: usize, step: f64) -> Result<Option<Vec<f64>>> {
        let mut ends = Vec::new();
        for end in [x[j] - step, x[j] + step] {
            let moved = [&x[..j], &[end], &x[j + 1..]].concat();
            let Some(value) = self.value(&moved).ok().filter(|value| value.is_finite()) else {
                return Ok(None);
            };
            ends.push([self.derivatives(&moved)?.gradient, vec![value]].concat());
        }
        Ok(Some(
            ends[1].iter().zip(&ends[0]).map(|(ahead, behind)| (ahead - behind) / (2.0 * step)).collect(),
        ))
    }
}
