//! From an enclosed solution of one of the [systems](super::systems) to a bound on the optimal value.

use super::affine::dot;
use super::existence::Enclosure;
use super::{Enclosed, Proved, Unproved};
use crate::interval::Interval;
use crate::kernel::Gram;
use crate::linalg::Threads;

/// A reading serves for another vector whose distance from it is below this share of its norm.
const NEAR: f64 = 1e-6;

/// A feature vector `Σ βᵢΦ(xᵢ)`, and its values `Kβ`.
pub(crate) struct Reading {
    coefficients: Vec<Interval>,
    pub(super) values: Vec<Interval>,
    threads: Threads,
}

impl Reading {
    pub(super) fn new(gram: &Gram, coefficients: &[f64], threads: Threads) -> Self {
        let values = gram.enclosed_product(coefficients, threads);
        Self { coefficients: coefficients.iter().map(|&beta| beta.into()).collect(), values, threads }
    }

    fn norm_squared(&self) -> Interval {
        dot(&self.coefficients, &self.values)
    }

    /// At least `‖Σ dᵢΦ(xᵢ)‖²`, by way of `d = factor·β + e`; and whether `e` was small.
    pub(super) fn bound(&self, gram: &Gram, d: &[Interval], factor: f64) -> (Interval, bool) {
        let rest = Vec::from_iter(d.iter().zip(&self.coefficients).map(|(&d, &beta)| d - beta * factor));
        let lengths = rest.iter().enumerate().map(|(j, e)| e.abs() * gram.enclosed_entry(j, j).abs().sqrt());
        let (own, reach) = (self.norm_squared() * factor * factor, lengths.sum::<Interval>().squared());
        (own + dot(&rest, &self.values) * factor * 2.0 + reach, reach.high() <= NEAR * NEAR * own.low())
    }
}

impl Enclosed {
    pub(super) fn confirm_convex(&self) -> Proved<()> {
        self.objective.is_convex.then_some(()).ok_or(Unproved::Convexity)
    }

    /// Each feature vector, whose coefficients are in its columns of `x`.
    pub(crate) fn read(&self, x: &[f64], threads: Threads) -> Vec<Reading> {
        self.features.iter().map(|(gram, columns)| Reading::new(gram, &x[columns.clone()], threads)).collect()
    }

    /// What the coefficients multiply, at a point of the primal system.
    pub(crate) fn with_readings(&self, mut x: Vec<Interval>, readings: &[Reading]) -> Vec<Interval> {
        for ((_, columns), reading) in self.features.iter().zip(readings).filter(|pair| !pair.0.1.is_empty())
        {
            let stretch = x[columns.start];
            x[columns.clone()].iter_mut().zip(&reading.values).for_each(|(x, &value)| *x = stretch * value);
        }
        x
    }

    /// The objective at a solution of the primal system, if the functions' rows hold there too.
    pub(super) fn upper_bound(&self, point: &Enclosure<'_>, readings: &[Reading]) -> Proved<f64> {
        let (objective, x) = (&self.objective, self.with_readings(point.columns().to_vec(), readings));
        // A Gram matrix that is not semidefinite has no feature space.
        self.features.first().map_or(Ok(()), |_| self.confirm_convex())?;
        self.confirm_functions(&x)?;
        let u = objective.arguments.values(&x);
        let norms =
            self.features.iter().enumerate().filter(|(_, w)| !w.1.is_empty()).map(|(k, (_, columns))| {
                readings[k].norm_squared() * point.columns()[columns.start].squared() * objective.weights[k]
            });
        let value =
            objective.linear.value(0, &x) + dot(&u, &objective.inner.values(&u)) + norms.sum::<Interval>();
        Some(value.high()).filter(|value| value.is_finite()).ok_or(Unproved::Point)
    }

    /// Whether the objective falls along a solution of the recession system.
    pub(super) fn falls_along(&self, direction: &Enclosure<'_>) -> bool {
        let terms = self.objective.linear.row(0).map(|(j, cost)| cost * direction.columns()[j]);
        terms.sum::<Interval>().high() < 0.0
    }

    /// The dual function at a solution of the dual system, with the objective's tangent in its place. The readings may be
    /// of any vectors.
    pub(super) fn lower_bound(&self, multipliers: &Enclosure<'_>, readings: &[Reading]) -> Proved<f64> {
        let (objective, n) = (&self.objective, self.columns());
        self.confirm_convex()?;
        assert!(self.functions.is_empty(), "tangents have replaced them");
        let ((z, u), costs) = (multipliers.columns().split_at(self.rows()), multipliers.rows());
        // The system has given each the sign that an absent bound calls for, and a cone adds at least zero.
        let least = |(multiplier, bounds): (&Interval, &[Interval; 2])| {
            bounds
                .iter()
                .filter(|bound| bound.is_finite())
                .map(|&bound| bound * *multiplier)
                .reduce(Interval::hull)
        };
        let of_bounds =
            costs.iter().zip(&self.bounds).chain(z.iter().zip(&self.bounds[n..])).filter_map(least);
        let half_gradient = objective.inner.values(u);
        let mut value = objective.linear.offset(0)
            + of_bounds.map(|term| Interval::from(term.low())).sum::<Interval>()
            - dot(z, &self.rows.offsets)
            + dot(&half_gradient, &objective.arguments.offsets) * 2.0
            - dot(&half_gradient, u);
        for (k, (gram, columns)) in
            self.features.iter().enumerate().filter(|(k, _)| objective.weights[*k].low() > 0.0)
        {
            let (d, weight, reading) = (&costs[columns.clone()], objective.weights[k], &readings[k]);
            let norm = match reading.bound(gram, d, -2.0 * weight.middle()) {
                (norm, true) => norm,
                _ => {
                    Reading::new(gram, &Vec::from_iter(d.iter().map(|d| d.middle())), reading.threads)
                        .bound(gram, d, 1.0)
                        .0
                }
            };
            value += -norm / (weight * 4.0);
        }
        Some(value.low()).filter(|value| value.is_finite()).ok_or(Unproved::Multipliers)
    }
}
