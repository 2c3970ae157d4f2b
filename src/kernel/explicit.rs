//! Kernels whose features can be written out, so that `w = Σ βᵢΦ(xᵢ)` can be too.
//!
//! On features in everyday units the terms of that sum may be 10¹⁵ times its size, so it is added up to twice the digits.

use std::any::Any;

use super::recipe::Numbering;
use super::{FeatureMap, Gram, Kernel, Sample, Standard};
use crate::linalg::vector::dot;
use crate::linalg::{Sparse, claim};

/// The most entries that are written out.
const MAX_ENTRIES: usize = 200_000_000;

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
        for (j, &factor) in factors.iter().enumerate().filter(|term| *term.1 != 0.0) {
            matrix.column(j).for_each(|(i, value)| sums.add(i, factor, value));
        }
        sums
    }

    #[inline]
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

impl Gram {
    fn linear_samples(&self) -> Option<(Vec<&Sample>, Numbering, usize)> {
        let (_, samples) = self.as_standard().filter(|found| found.0 == Standard::Linear)?;
        let entries = samples.iter().map(|sample| sample.indices().len()).sum();
        let numbering = Numbering::new(samples.iter().copied(), entries);
        Some((samples, numbering, entries))
    }

    /// The most rows and the most entries that [`features`](Self::features) has.
    pub(crate) fn extent(&self) -> Option<(usize, usize)> {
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
            // In order of appearance, common features lie together, and a rare one beside the others of its point.
            let (mut rows, mut used, mut column) = (vec![u32::MAX; count], 0, Vec::new());
            for sample in &samples {
                numbering.each(sample, |feature, _| {
                    if rows[feature] == u32::MAX {
                        (rows[feature], used) = (used, used + 1);
                    }
                });
            }
            let mut matrix = Sparse::with_capacity(used as usize, self.order(), entries);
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
