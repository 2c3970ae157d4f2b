//! A point of numeric features.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::num::NonZeroU64;

use crate::error::{Error, Result};

/// The indices 1, 2, 3, …, which samples with no zero share.
static COUNTING: [u32; 4096] = {
    let (mut indices, mut k) = ([0; 4096], 0);
    while k < indices.len() {
        indices[k] = k as u32 + 1;
        k += 1;
    }
    indices
};

/// A vector of finite features. Only the non-zeros are stored, so memory does not depend on how
/// large the indices are, and features that are not listed are zero. Two samples are equal if their features are.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    indices: Cow<'static, [u32]>,
    values: Box<[f64]>,
    norm_squared: f64,
    width: Option<u32>,
    /// The fingerprint of the map of features that made it, if one did.
    origin: Option<NonZeroU64>,
}

impl PartialEq for Sample {
    fn eq(&self, other: &Self) -> bool {
        self.indices == other.indices && self.values == other.values
    }
}

impl Sample {
    /// The sample with these features. They are numbered from 1, as in files.
    ///
    /// # Errors
    /// If a value is not finite.
    pub fn dense(values: impl AsRef<[f64]>) -> Result<Self> {
        let values = values.as_ref();
        let (width, norm_squared) =
            (values.len().try_into().ok(), values.iter().map(|value| value * value).sum::<f64>());
        // Most rows of a table can be copied as they are.
        if let Some(indices) =
            COUNTING.get(..values.len()).filter(|_| norm_squared.is_finite() && !values.contains(&0.0))
        {
            return Ok(Self {
                indices: indices.into(),
                values: values.into(),
                norm_squared,
                width,
                origin: None,
            });
        }
        Ok(Self { width, ..Self::sparse((1..).zip(values.iter().copied()))? })
    }

    /// The sample with the given `(index, value)` pairs, in any order. Count from 1 to agree with [`dense`](Self::dense)
    /// and [`Dataset::from_rows`](super::Dataset::from_rows): index 0 is a further feature, before their first.
    ///
    /// # Errors
    /// If a value is not finite or an index is repeated.
    pub fn sparse(entries: impl IntoIterator<Item = (u32, f64)>) -> Result<Self> {
        let mut entries: Vec<(u32, f64)> = entries.into_iter().collect();
        entries.sort_by_key(|entry| entry.0);
        if let Some((index, value)) = entries.iter().find(|entry| !entry.1.is_finite()) {
            return Err(Error::argument(format!("feature {index}"), "a finite number", value));
        }
        if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::argument(format!("feature {}", pair[0].0), "given once", "twice"));
        }
        entries.retain(|entry| entry.1 != 0.0);
        let own = || entries.iter().map(|entry| entry.0);
        let shared = COUNTING.get(..entries.len()).filter(|counting| counting.iter().copied().eq(own()));
        Ok(Self {
            indices: shared.map_or_else(|| own().collect(), Cow::Borrowed),
            values: entries.iter().map(|entry| entry.1).collect(),
            norm_squared: entries.iter().map(|entry| entry.1 * entry.1).sum(),
            width: None,
            origin: None,
        })
    }

    /// How many features it has, zeros included, if it was made [dense](Self::dense). A sparse one does not say.
    pub fn width(&self) -> Option<u32> {
        self.width
    }

    pub(crate) fn origin(&self) -> Option<NonZeroU64> {
        self.origin
    }

    /// As the image of a sample of this width, under the map with this fingerprint.
    pub(crate) fn made_by(self, origin: NonZeroU64, width: Option<u32>) -> Self {
        Self { origin: Some(origin), width, ..self }
    }

    /// The largest index of a feature that is not zero.
    pub(crate) fn largest_index(&self) -> Option<u32> {
        self.indices.last().copied()
    }

    /// The value of one feature. The first of a dense sample is feature 1.
    pub fn feature(&self, index: u32) -> f64 {
        self.features([index]).sum()
    }

    /// The values of several. They need no search if the non-zeros have no gap.
    pub(super) fn features(&self, indices: impl IntoIterator<Item = u32>) -> impl Iterator<Item = f64> {
        let first = self.indices.first().copied().unwrap_or(0);
        let is_gapless =
            self.indices.last().is_some_and(|last| (last - first) as usize + 1 == self.indices.len());
        indices.into_iter().map(move |index| {
            let place = if is_gapless {
                Some(index.wrapping_sub(first) as usize)
            } else {
                self.indices.binary_search(&index).ok()
            };
            place.and_then(|place| self.values.get(place)).copied().unwrap_or(0.0)
        })
    }

    /// The non-zero features as `(index, value)`, by increasing index.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (u32, f64)> {
        self.indices.iter().copied().zip(self.values.iter().copied())
    }

    pub(super) fn indices(&self) -> &[u32] {
        &self.indices
    }

    pub(super) fn norm_squared(&self) -> f64 {
        self.norm_squared
    }

    /// `uᵀv`.
    pub fn dot(&self, other: &Self) -> f64 {
        if std::ptr::eq(self, other) { self.norm_squared } else { self.sum_over_pairs(other, |u, v| u * v) }
    }

    /// The product with weights that are listed by index. It keeps several sums, so that no addition waits for the last.
    pub(super) fn weighed(&self, weights: &[f64]) -> f64 {
        let ((indices, last_indices), (values, last_values)) =
            (self.indices.as_chunks::<4>(), self.values.as_chunks::<4>());
        let mut sums = [0.0; 4];
        for (indices, values) in indices.iter().zip(values) {
            (0..4).for_each(|k| sums[k] += values[k] * weights[indices[k] as usize]);
        }
        let rest =
            last_indices.iter().zip(last_values).map(|(&index, value)| value * weights[index as usize]);
        rest.sum::<f64>() + (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// `‖u − v‖²`, from the differences, so that nothing cancels.
    pub fn distance_squared(&self, other: &Self) -> f64 {
        if std::ptr::eq(self, other) { 0.0 } else { self.sum_over_pairs(other, |u, v| (u - v) * (u - v)) }
    }

    /// `‖u − v‖₁`.
    pub(super) fn taxicab_distance(&self, other: &Self) -> f64 {
        self.sum_over_pairs(other, |u, v| (u - v).abs())
    }

    /// `Σ term(uᵢ, vᵢ)` over the features that either sample has.
    fn sum_over_pairs(&self, other: &Self, term: impl Fn(f64, f64) -> f64) -> f64 {
        let (mut i, mut j, mut sum) = (0, 0, 0.0);
        while i < self.indices.len() && j < other.indices.len() {
            let order = self.indices[i].cmp(&other.indices[j]);
            let (in_self, in_other) = (order != Ordering::Greater, order != Ordering::Less);
            sum += term(
                if in_self { self.values[i] } else { 0.0 },
                if in_other { other.values[j] } else { 0.0 },
            );
            (i, j) = (i + usize::from(in_self), j + usize::from(in_other));
        }
        let sum = self.values[i..].iter().fold(sum, |sum, &u| sum + term(u, 0.0));
        other.values[j..].iter().fold(sum, |sum, &v| sum + term(0.0, v))
    }
}
