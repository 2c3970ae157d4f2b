//! An estimate of the least eigenvalue of a symmetric operator, by Lanczos's method.

use super::padded::{LINE, Line};
use super::vector::{add_scaled, dot, vectorised};

/// The estimate is taken anew after this many products, and is final once it moves by less than
/// `SETTLED` of its size.
const ROUND: usize = 4;
const SETTLED: f64 = 1e-3;

const MAX_PRODUCTS: usize = 60;

/// The estimate is never too low, and is exact for small orders. Sizes below `negligible` need not be told
/// apart. `apply` multiplies in place, a vector that is padded with zeros to whole lines.
pub(crate) fn least_eigenvalue(order: usize, negligible: f64, mut apply: impl FnMut(&mut [f64])) -> f64 {
    let (height, most) = (order.next_multiple_of(LINE), order.min(MAX_PRODUCTS));
    let (mut basis, mut tridiagonal) = (Vec::with_capacity(most * height), Vec::with_capacity(most));
    // Any start will do that no structure in the data is likely to share.
    let mut v: Vec<f64> =
        (1..=order).map(|k| (k as f64 * std::f64::consts::GOLDEN_RATIO).fract() - 0.4).collect();
    v.resize(height, 0.0);
    let (mut length, mut estimate) = (dot(&v, &v).sqrt(), f64::INFINITY);
    for count in 1..=most {
        v.iter_mut().for_each(|entry| *entry /= length);
        basis.extend_from_slice(&v);
        apply(&mut v);
        let (own, size) = (dot(&v, &basis[basis.len() - height..]), dot(&v, &v).sqrt());
        tridiagonal.push((own, if count == 1 { 0.0 } else { length }));
        for earlier in basis.chunks(height).rev() {
            let overlap = dot(&v, earlier);
            add_scaled(&mut v, -overlap, earlier);
        }
        length = dot(&v, &v).sqrt();
        if !length.is_finite() {
            return f64::NEG_INFINITY;
        }
        if length <= 1e-10 * size {
            break;
        }
        if count % ROUND == 0 && count > ROUND {
            let before = std::mem::replace(&mut estimate, least_of_tridiagonal(&tridiagonal, negligible));
            if before - estimate <= SETTLED * estimate.abs().max(negligible) {
                return estimate;
            }
        }
    }
    least_of_tridiagonal(&tridiagonal, negligible)
}

/// By testing whether the shifted matrix is definite, at a line's worth of shifts at once. Each row is its diagonal
/// entry and the one before.
fn least_of_tridiagonal(rows: &[(f64, f64)], negligible: f64) -> f64 {
    let mut high = rows.iter().map(|row| row.0).fold(f64::INFINITY, f64::min);
    let mut width = 2.0 * rows.iter().map(|row| row.1).fold(0.0, f64::max);
    while width > 1e-2 * SETTLED * high.abs().max(negligible) {
        width /= (LINE + 1) as f64;
        let shifts = std::array::from_fn(|k| high - (k + 1) as f64 * width);
        high -= least_pivots(rows, shifts).iter().filter(|&&pivot| pivot <= 0.0).count() as f64 * width;
    }
    high
}

/// For each shift, a number that is positive if every pivot is.
fn least_pivots(rows: &[(f64, f64)], shifts: Line) -> Line {
    vectorised(
        #[inline(always)]
        || {
            let (mut pivots, mut least) = ([1.0; LINE], [1.0; LINE]);
            for &(own, before) in rows {
                for k in 0..LINE {
                    pivots[k] = own - shifts[k] - before * before / pivots[k];
                    least[k] = if pivots[k] < least[k] { pivots[k] } else { least[k] };
                }
            }
            least
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_of_a_known_spectrum_is_found_from_above() {
        for order in [1, 2, 7, 300] {
            let eigenvalue = |k: usize| if k == order / 2 { -3.0 } else { 2.0 * (k as f64).sin() };
            let found = least_eigenvalue(order, 1.0, |v| (0..order).for_each(|k| v[k] *= eigenvalue(k)));
            assert!((-3.0 - 1e-12..-2.999).contains(&found), "{order}: {found}");
        }
    }
}
