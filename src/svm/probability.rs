//! From decision values to probabilities.

use nalgebra::{DMatrix, DVector, Matrix2, Vector2};

use super::pairs::pairs;

const MAX_NEWTON_STEPS: usize = 100;

/// With more rows the softened labels are extreme, and their logits are no guide to the curve.
const FEW_ROWS: usize = 50;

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
    pub(super) fn push_curve(&mut self, curve: [f64; 2]) {
        match self {
            Self::Curves(curves) => curves.push(curve),
            _ => *self = Self::Curves(vec![curve]),
        }
    }

    /// Takes in that of the next functions.
    pub(super) fn append(&mut self, next: &Self) {
        match next {
            Self::None => {}
            Self::Curves(curves) => curves.iter().for_each(|&curve| self.push_curve(curve)),
            _ => *self = next.clone(),
        }
    }

    /// Gives the pairs that have no curve, up to this many, even odds.
    pub(super) fn pad(&mut self, count: usize) {
        if let Self::Curves(curves) = self {
            curves.resize(count, [0.0; 2]);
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
    let targets = [1.0 / (negative + 2.0), (positive + 1.0) / (positive + 2.0)];
    let rows = || {
        values.iter().zip(labels).zip(weights).map(|((&value, &label), &weight)| {
            (Vector2::new(value, 1.0), targets[usize::from(label > 0.0)], weight)
        })
    };
    // The loss, with its gradient and its Hessian.
    let at = |curve: &Vector2<f64>| {
        let mut sums = (0.0, Vector2::zeros(), Matrix2::identity() * 1e-12 * (positive + negative));
        for (x, target, weight) in rows() {
            let z = x.dot(curve);
            let small = (-z.abs()).exp();
            let p = if z > 0.0 { small } else { 1.0 } / (1.0 + small);
            sums.0 += weight * (target * z + (-z).max(0.0) + (1.0 + small).ln());
            sums.1 += weight * (target - p) * x;
            sums.2 += weight * p * (1.0 - p) * x * x.transpose();
        }
        sums
    };
    // Least squares on the logits of the targets is near the optimum for few rows, where a step's cost counts.
    let logits = targets.map(|target| (1.0 / target - 1.0).ln());
    let (mut normal, mut right) = (Matrix2::identity() * 1e-6 * (positive + negative), Vector2::zeros());
    for ((x, _, weight), &label) in rows().zip(labels) {
        normal += weight * x * x.transpose();
        right += weight * logits[usize::from(label > 0.0)] * x;
    }
    let is_few = values.len() <= FEW_ROWS;
    let mut curve = match normal.try_inverse().filter(|_| is_few) {
        Some(inverse) => inverse * right,
        None => Vector2::new(0.0, ((negative + 1.0) / (positive + 1.0)).ln()),
    };
    let (mut least, mut gradient, mut hessian) = at(&curve);
    for _ in 0..MAX_NEWTON_STEPS {
        let step = hessian.try_inverse().map_or_else(Vector2::zeros, |inverse| -inverse * gradient);
        // The next step would be about the square of this one.
        if -gradient.dot(&step) <= 1e-6 * least {
            return (curve + step).into();
        }
        let mut tries =
            std::iter::successors(Some(step), |step| Some(0.5 * step)).take(30).map(|step| curve + step);
        let Some(better) = tries.find_map(|next| Some((next, at(&next))).filter(|tried| tried.1.0 < least))
        else {
            break;
        };
        (curve, (least, gradient, hessian)) = better;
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
