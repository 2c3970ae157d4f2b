//! Kernels whose features can be written out, so that `w = Σ βᵢΦ(xᵢ)` can be too.
//!
//! On features in everyday units the terms of that sum may be 10¹⁵ times its size, so it is added up to twice the digits.
//! Even the last digit of a coefficient can then move `w` visibly. A method that knows `w` better may have it kept, and what the sum
//! misses of it is the *remainder*: a [`Sample`] in the same features.

use std::any::Any;

use super::known_product::KnownProduct;
use super::recipe::Numbering;
use super::{FeatureMap, Gram, Kernel, Sample, Standard};
use crate::linalg::vector::{dot, vectorised};
use crate::linalg::{Sparse, claim};

/// The most entries that are written out.
const MAX_ENTRIES: usize = 200_000_000;

/// So many weights stay in the cache, in any order.
const CACHED_FEATURES: usize = 50_000;

/// The share of a weight that its remainder need not keep. It spares a wide `w` a remainder in every feature.
const SLIGHT: f64 = 64.0 * f64::EPSILON;

/// Sums of products, each rounded only once it is complete.
pub(crate) struct LongSums {
    high: Vec<f64>,
    low: Vec<f64>,
}

impl LongSums {
    pub(crate) fn zeros(count: usize) -> Self {
        Self { high: vec![0.0; count], low: vec![0.0; count] }
    }

    /// Of a matrix's rows, times a vector.
    pub(crate) fn of_product(matrix: &Sparse, factors: &[f64]) -> Self {
        let mut sums = Self::zeros(matrix.rows());
        // Without the processor's own instruction, each fused product is a call.
        vectorised(
            #[inline(always)]
            || {
                for (j, &factor) in factors.iter().enumerate().filter(|term| *term.1 != 0.0) {
                    for (i, value) in matrix.column(j) {
                        sums.add(i, factor, value);
                    }
                }
            },
        );
        sums
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, index: usize, a: f64, b: f64) {
        let (before, product) = (self.high[index], a * b);
        let sum = before + product;
        let taken = sum - before;
        self.low[index] += (before - (sum - taken)) + (product - taken) + a.mul_add(b, -product);
        self.high[index] = sum;
    }

    pub(crate) fn rounded(mut self) -> Vec<f64> {
        self.high.iter_mut().zip(self.low).for_each(|(high, low)| *high += low);
        self.high
    }
}

pub(super) fn as_feature_map<K: Kernel>(kernel: &K) -> Option<&FeatureMap<K::Input>> {
    (kernel as &dyn Any).downcast_ref()
}

/// `⟨remainder, Φ(x)⟩`, for a linear kernel or a feature map.
pub(super) fn remainder_at<K: Kernel>(kernel: &K, remainder: &Sample, x: &K::Input) -> f64 {
    let term = |(index, value): (u32, f64)| value * remainder.feature(index);
    match (as_feature_map(kernel), (x as &dyn Any).downcast_ref::<Sample>()) {
        (Some(map), _) => (0..).zip(map.of(x)).map(term).sum(),
        (None, sample) => sample.map_or(f64::NAN, |sample| sample.entries().map(term).sum()),
    }
}

/// The index and the number of each feature that some sample has, in the order of their rows.
fn in_order(samples: &[&Sample], numbering: &Numbering) -> Vec<(u32, u32)> {
    let (mut is_seen, mut order) = (vec![false; numbering.count], Vec::new());
    for sample in samples {
        let mut indices = sample.indices().iter();
        numbering.each(sample, |feature, _| {
            let index = indices.next().filter(|_| !std::mem::replace(&mut is_seen[feature], true));
            order.extend(index.map(|&index| (index, feature as u32)));
        });
    }
    // In order of appearance, common features lie together, and a rare one beside the others of its point. But then each point's
    // own have to be sorted.
    if order.len() <= CACHED_FEATURES {
        order.sort_unstable();
    }
    order
}

impl Gram {
    /// The same matrix, for which these coefficients stand for `w`. That has a weight for each row of the [`features`](Self::features).
    pub(crate) fn keeping(&self, coefficients: Vec<f64>, w: Vec<f64>) -> Option<Self> {
        let features = self.features()?;
        let values = (0..self.order()).map(|point| features.column_dot(point, &w)).collect();
        Some(self.knowing(KnownProduct { coefficients, values, doubt: 0.0, weights: Some(w) }))
    }

    /// What the sum misses of the `w` that these coefficients stand for, once both are divided by `unit`.
    pub(crate) fn remainder(&self, coefficients: &[f64], unit: f64) -> Option<Sample> {
        let features = self.features()?;
        let sum = |betas: &[f64]| LongSums::of_product(features, betas).rounded();
        let w = self.kept_weights(coefficients).map_or_else(|| sum(coefficients), <[f64]>::to_vec);
        let divided = sum(&Vec::from_iter(coefficients.iter().map(|beta| beta / unit)));
        let miss = |(w, sum): (f64, f64)| Some(w / unit - sum).filter(|miss| miss.abs() > SLIGHT * sum.abs());
        let misses = w.into_iter().zip(divided).map(miss);
        Sample::sparse(
            self.feature_indices(features.rows())
                .into_iter()
                .zip(misses)
                .filter_map(|(index, miss)| Some((index, miss?))),
        )
        .ok()
    }

    /// The index that each of so many rows of the features has in a sample.
    fn feature_indices(&self, count: usize) -> Vec<u32> {
        match self.linear_samples() {
            Some((samples, numbering, _)) => {
                in_order(&samples, &numbering).into_iter().map(|feature| feature.0).collect()
            }
            None => (0..count as u32).collect(),
        }
    }

    fn linear_samples(&self) -> Option<(Vec<&Sample>, Numbering, usize)> {
        let (_, samples) = self.as_standard().filter(|found| found.0 == Standard::Linear)?;
        let entries = samples.iter().map(|sample| sample.indices().len()).sum();
        let numbering = Numbering::new(samples.iter().copied(), entries);
        Some((samples, numbering, entries))
    }

    pub(super) fn measure_extent(&self) -> Option<(usize, usize)> {
        let extent = match self.linear_samples() {
            Some((_, numbering, entries)) => (numbering.count, entries),
            None => self.mapped().next()?.map(|first| (first.len(), first.len() * self.order()))?,
        };
        (extent.1 <= MAX_ENTRIES).then_some(extent)
    }

    pub(super) fn write_features(&self) -> Option<Sparse> {
        let (count, entries) = self.extent()?;
        claim("the features", 12.0 * entries as f64).ok()?;
        if let Some((samples, numbering, _)) = self.linear_samples() {
            let (order, mut rows, mut column) =
                (in_order(&samples, &numbering), vec![u32::MAX; count], Vec::new());
            (0..).zip(&order).for_each(|(row, feature)| rows[feature.1 as usize] = row);
            let mut matrix = Sparse::with_capacity(order.len(), self.order(), entries);
            for sample in samples {
                numbering.each(sample, |feature, x| column.push((rows[feature] as usize, x)));
                column.sort_unstable_by_key(|entry| entry.0);
                matrix.push_column(column.drain(..));
            }
            return Some(matrix);
        }
        let mut matrix = Sparse::with_capacity(count, self.order(), entries);
        for features in self.mapped() {
            let features = features.filter(|features| features.len() == count)?;
            matrix.push_column(features.into_iter().enumerate().filter(|entry| entry.1 != 0.0));
        }
        Some(matrix)
    }
}

impl<T> FeatureMap<T> {
    /// The functions with these rows of coefficients, point by point; `None` if the points get different numbers of features,
    /// or there are over `most` weights.
    pub(super) fn values<'a>(
        &self,
        (centres, coefficients): (impl Iterator<Item = &'a T>, &Sparse),
        points: impl Iterator<Item = &'a T>,
        most: usize,
    ) -> Option<Vec<f64>>
    where
        T: 'a,
    {
        let mut centres = centres.map(|centre| self.of(centre)).peekable();
        let (width, outputs) = (centres.peek()?.len(), coefficients.rows());
        let mut sums = LongSums::zeros(Some(width * outputs).filter(|count| (1..=most).contains(count))?);
        for (centre, features) in centres.enumerate() {
            (features.len() == width).then_some(())?;
            for (function, beta) in coefficients.column(centre) {
                features.iter().enumerate().for_each(|(k, &x)| sums.add(function * width + k, beta, x));
            }
        }
        let (weights, mut values) = (sums.rounded(), Vec::new());
        for features in points.map(|point| self.of(point)) {
            (features.len() == width).then_some(())?;
            values.extend(weights.chunks(width).map(|w| dot(w, &features)));
        }
        Some(values)
    }
}
