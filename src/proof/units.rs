//! How far each entry of a system may be moved, beside the others.

use crate::cone::Cone;
use crate::enclosure::System;
use crate::linalg::Sparse;
use crate::linalg::packed::{packed_place, packing};
use crate::linalg::vector::norm_inf;
use crate::presolve::{geometric_units, quantile_size};

/// A column in a cone counts as at least this share of the largest. Any less, and the equalities would look dependent.
const LEAST_SHARE: f64 = 1e-6;

/// What counts as 1 in each column and then each row.
pub(super) fn units(system: &System, matrix: &Sparse, guess: &[f64]) -> Vec<f64> {
    let mut units = geometric_units(matrix);
    let Some(typical) = quantile_size(guess.iter().zip(&units).map(|(u, unit)| u / unit), 0.5) else {
        return units;
    };
    // A column with tiny coefficients gets a huge unit, in which a small step would cost much.
    let most = norm_inf(guess) / typical;
    units[..guess.len()].iter_mut().for_each(|unit| *unit = unit.min(most));

    // In a cone, small entries have little slack.
    if system.cones().iter().any(|cone| cone.2.end <= guess.len()) {
        let mut sizes = Vec::from_iter(
            guess.iter().zip(system.bounds()).map(|(u, [lower, upper])| (u - lower).min(upper - u)),
        );
        for (cone, _, span) in system.cones() {
            let (point, sizes) = (&guess[span.clone()], &mut sizes[span.clone()]);
            match *cone {
                Cone::Semidefinite(order) => {
                    let own = |i: usize| point[packed_place(i, i).0].abs().sqrt();
                    sizes
                        .iter_mut()
                        .zip(packing(order))
                        .for_each(|(size, (i, j, _))| *size = own(i) * own(j));
                }
                _ => sizes.fill(norm_inf(point)),
            }
        }
        let largest = norm_inf(guess);
        units
            .iter_mut()
            .zip(sizes)
            .for_each(|(unit, size)| *unit = most * (size / largest).clamp(LEAST_SHARE, 1.0));
    }
    units
}
