//! From decision values to probabilities.

use crate::linalg::scalar::softplus;
use nalgebra::{DMatrix, DVector, Matrix2, Vector2};

use super::pairs::pairs;

const MAX_NEWTON_STEPS: usize = 100;

/// No pair's probability is nearer than this to 0 or 1, so that the classes stay coupled.
const LEAST_PROBABILITY: f64 = 1e-7;

/// Residuals beyond this many standard deviations say nothing of the noise.
const OUTLIER: f64 = 5.0;

pub(crate) const MARKS: usize = 10;

/// The probability of being ordinary below the first mark, and of being novel beyond the last.
const BEYOND_MARKS: f64 = 1e-3;

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
pub(crate) enum Calibration {
    #[default]
    None,
    /// For each pair of classes, `[a, b]`: at the value `v`, the second has the probability `1/(1 + exp(av + b))`.
    Curves(Vec<[f64; 2]>),
    /// The scale of a Laplace distribution of a regression's errors.
    Noise(f64),
    /// For one class, the values at which the probability rises by a tenth, in increasing order.
    Marks([f64; MARKS]),
}

impl Calibration {
    /// Takes in that of one of `count` functions. Until then, a pair's curve gives even odds.
    pub(super) fn include(&mut self, own: &Self, function: usize, count: usize) {
        match (&mut *self, own) {
            (Self::Curves(curves), Self::Curves(own)) => curves[function] = own[0],
            (_, Self::Curves(_)) => {
                *self = Self::Curves(vec![[0.0; 2]; count]);
                self.include(own, function, count);
            }
            _ => *self = own.clone(),
        }
    }
}

/// The likeliest curve for held-out values with labels of ±1 (Platt, 1999). The labels are softened by a row's worth,
/// so that it stays finite on classes that are apart.
pub(super) fn fitted_curve(values: &[f64], labels: &[f64], weights: &[f64]) -> [f64; 2] {
    let total = |sign: f64| {
        labels.iter().zip(weights).filter(|(label, _)| **label == sign).map(|row| row.1).sum::<f64>()
    };
    let (positive, negative) = (total(1.0), total(-1.0));
    let target =
        |label: f64| if label > 0.0 { (positive + 1.0) / (positive + 2.0) } else { 1.0 / (negative + 2.0) };
    let rows = || {
        values
            .iter()
            .zip(labels)
            .zip(weights)
            .map(|((&value, &label), &weight)| (Vector2::new(value, 1.0), target(label), weight))
    };
    let loss = |curve: &Vector2<f64>| -> f64 {
        let of = |z: f64, target: f64| target * z + softplus(-z);
        rows().map(|(x, target, weight)| weight * of(x.dot(curve), target)).sum()
    };
    let mut curve = Vector2::new(0.0, ((negative + 1.0) / (positive + 1.0)).ln());
    let mut least = loss(&curve);
    for _ in 0..MAX_NEWTON_STEPS {
        let (mut gradient, mut hessian) =
            (Vector2::zeros(), Matrix2::identity() * 1e-12 * (positive + negative));
        for (x, target, weight) in rows() {
            let p = 1.0 / (1.0 + x.dot(&curve).exp());
            gradient += weight * (target - p) * x;
            hessian += weight * p * (1.0 - p) * x * x.transpose();
        }
        let step = hessian.lu().solve(&-gradient).unwrap_or_default();
        if -gradient.dot(&step) <= 1e-12 * least {
            break;
        }
        let tries = (0..30).map(|halvings| curve + step * 0.5_f64.powi(halvings));
        let Some(better) = tries.map(|next| (next, loss(&next))).find(|tried| tried.1 < least) else { break };
        (curve, least) = better;
    }
    curve.into()
}

/// The probabilities that best agree with each pair's: the second method of Wu, Lin and Weng (2004), solved exactly.
pub(super) fn coupled(curves: &[[f64; 2]], values: &[f64], classes: usize) -> Vec<f64> {
    // The least of pᵀQp with Σp = 1 is also the least of pᵀ(Q + 11ᵀ)p, whose matrix is definite.
    let mut form = DMatrix::repeat(classes, classes, 1.0);
    for (((first, second), [a, b]), value) in pairs(classes).zip(curves).zip(values) {
        let p = (1.0 / (1.0 + (a * value + b).exp())).clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY);
        form[(first, first)] += p * p;
        form[(second, second)] += (1.0 - p) * (1.0 - p);
        form[(first, second)] -= p * (1.0 - p);
        form[(second, first)] -= p * (1.0 - p);
    }
    let ones = DVector::repeat(classes, 1.0);
    let shares =
        form.cholesky().map_or(ones.clone(), |factor| factor.solve(&ones)).map(|share: f64| share.max(0.0));
    (&shares / shares.sum()).data.into()
}

/// Que and Lin's binning by density, for one class. The training values on each side of zero are cut into five equal shares,
/// and a mark lies midway between two cuts. `None` unless each side has a weight of five.
pub(super) fn density_marks(values: &[f64], weights: &[f64]) -> Option<[f64; MARKS]> {
    let (mut rows, mut total) = (Vec::from_iter(values.iter().copied().zip(weights.iter().copied())), 0.0);
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (_, weight) in &mut rows {
        total += *weight;
        *weight = total;
    }
    let (half, outside) = ((MARKS / 2) as f64, rows.iter().rfind(|row| row.0 < 0.0)?.1);
    let at = |rank: f64| rows[rows.partition_point(|row| row.1 <= rank).min(rows.len() - 1)].0;
    let cut = |k: usize| match k as f64 - half {
        0.0 => 0.0,
        ..0.0 => at(k as f64 * outside / half),
        above => at(outside - 1.0 + above * (total - outside) / half),
    };
    (outside.min(total - outside) >= half).then(|| std::array::from_fn(|k| cut(k).midpoint(cut(k + 1))))
}

/// The probability that a point with this value is ordinary.
pub(super) fn marked_probability(marks: &[f64; MARKS], value: f64) -> f64 {
    (marks.partition_point(|&mark| mark <= value) as f64 / MARKS as f64)
        .clamp(BEYOND_MARKS, 1.0 - BEYOND_MARKS)
}

/// The mean size of held-out residuals, outliers aside.
pub(super) fn noise_scale(residuals: &[f64], weights: &[f64]) -> f64 {
    let mean_below = |limit: f64| {
        let kept = residuals.iter().zip(weights).filter(|(residual, _)| residual.abs() <= limit);
        let (sum, total) = kept.fold((0.0, 0.0), |(sum, total), (residual, weight)| {
            (sum + weight * residual.abs(), total + weight)
        });
        sum / total
    };
    mean_below(OUTLIER * std::f64::consts::SQRT_2 * mean_below(f64::INFINITY))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_that_agree_with_some_probabilities_give_them_back() {
        let truth = [0.5, 0.1, 0.15, 0.25];
        let values = Vec::from_iter(pairs(4).map(|(first, second)| f64::ln(truth[second] / truth[first])));
        let found = coupled(&[[-1.0, 0.0]; 6], &values, 4);
        assert!(found.iter().zip(truth).all(|(found, truth)| (found - truth).abs() < 1e-12), "{found:?}");
    }

    #[test]
    fn marks_lie_between_fifths_of_each_side() {
        // The cuts are −7, −6, −5, −3, −2, 0, 1, 3, 6, 8 and 11.
        let values = Vec::from_iter((-7..=11).rev().map(f64::from));
        let marks = [-6.5, -5.5, -4.0, -2.5, -1.0, 0.5, 2.0, 4.5, 7.0, 9.5];
        assert_eq!(density_marks(&values, &[1.0; 19]), Some(marks));
        assert_eq!(density_marks(&values, &[2.0; 19]), density_marks(&values.repeat(2), &[1.0; 38]));
        assert_eq!(density_marks(&values[..16], &[1.0; 16]), None);
        let found = [-7.0, -6.0, 0.0, 9.0, 10.0].map(|value| marked_probability(&marks, value));
        assert_eq!(found, [0.001, 0.1, 0.5, 0.9, 0.999]);
    }

    #[test]
    fn a_curve_through_two_values_meets_their_softened_shares() {
        // Weights of 3 and 8 soften the labels to 4/5 and 1/10.
        let [a, b] = fitted_curve(&[2.0, -1.0], &[1.0, -1.0], &[3.0, 8.0]);
        assert!((2.0 * a + b - 0.25_f64.ln()).abs() < 1e-5 && (b - a - 9.0_f64.ln()).abs() < 1e-5, "{a} {b}");
    }
}
