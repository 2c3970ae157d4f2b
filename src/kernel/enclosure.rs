//! Kernel values with their rounding accounted for.

use super::{Gram, Sample};
use crate::interval::Interval;
use crate::linalg::Threads;

/// A rough cost of one enclosed value, in multiplications.
const FLOPS_PER_VALUE: f64 = 200.0;

/// More than all the terms of a sum that underflow can add up to.
const UNDERFLOW: f64 = 1e-290;

pub(super) fn ends(value: Interval) -> Option<[f64; 2]> {
    Some([value.low(), value.high()])
}

pub(super) fn between(ends: Option<[f64; 2]>) -> Option<Interval> {
    ends.map(|[low, high]| Interval::new(low, high))
}

impl Sample {
    /// A rounded sum over the features of two samples, given the sum of its terms' sizes. Each term has at most three roundings,
    /// and `ε` is twice what one of them errs by.
    fn enclosed_sum(&self, other: &Self, sum: f64, size: f64) -> Interval {
        let roundings = (self.indices().len() + other.indices().len() + 3) as f64;
        Interval::within(roundings * f64::EPSILON * size + UNDERFLOW) + sum
    }

    pub(super) fn enclosed_dot(&self, other: &Self) -> Interval {
        let [own, others] = [self, other].map(|sample| (sample.norm_squared() + UNDERFLOW).sqrt());
        self.enclosed_sum(other, self.dot(other), own * others)
    }

    /// Of a sum with no negative term.
    pub(super) fn enclosed_distance(&self, other: &Self, distance: fn(&Self, &Self) -> f64) -> Interval {
        let sum = distance(self, other);
        self.enclosed_sum(other, sum, sum)
    }
}

impl Gram {
    pub(crate) fn enclosed_column(&self, column: usize) -> impl Iterator<Item = Interval> {
        (0..self.order()).map(move |row| self.enclosed_entry(row, column))
    }

    /// `Kβ`.
    pub(crate) fn enclosed_product(&self, coefficients: &[f64], threads: Threads) -> Vec<Interval> {
        let terms = Vec::from_iter(coefficients.iter().copied().enumerate().filter(|term| term.1 != 0.0));
        let mut values = vec![Interval::ZERO; self.order()];
        let flops = FLOPS_PER_VALUE * (terms.len() * values.len()) as f64;
        threads.share_out(flops, values.iter_mut().enumerate(), |jobs| {
            jobs.for_each(|(i, value)| {
                *value = terms.iter().map(|&(j, beta)| self.enclosed_entry(j, i) * beta).sum()
            })
        });
        values
    }
}
