//! Scales each feature to one interval, or to one mean and deviation.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;

use rustc_hash::FxHashMap;

use crate::error::{Error, Result, within_limit};
use crate::kernel::{Dataset, Sample};
use crate::linalg::claim;

/// The most zeros that scaling may turn into other numbers.
const MAX_FILLED: usize = 200_000_000;

/// How a [`Scaling`] is to be fitted, for a trainer that [does that itself](super::Trainer::scale).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scaler {
    /// To this lower and upper end, as [`Scaling::fit`] does.
    Interval(f64, f64),
    /// To a mean of 0 and a deviation of 1, as [`Scaling::standardize`] does.
    Standard,
}

impl Scaler {
    pub(super) fn fit(self, points: &Dataset, weights: &[f64]) -> Result<Scaling> {
        match self {
            Self::Interval(lower, upper) => Scaling::fit(points, lower, upper),
            Self::Standard => Scaling::standardize_weighted(points, weights),
        }
    }
}

/// A linear map of each feature, from its range on some data to a common interval.
///
/// ```
/// use karush::prelude::*;
/// use karush::svm::Scaling;
///
/// let scaling = Scaling::fit(&Dataset::from_rows([[10.0, 7.0], [30.0, 7.0]])?, -1.0, 1.0)?;
/// assert_eq!(scaling.apply(&Dataset::from_rows([[25.0, 8.0]])?)?[0], Sample::dense([0.5, 0.0])?);
/// # Ok::<(), karush::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    interval: (f64, f64),
    ranges: Vec<(u32, f64, f64)>,
}

impl Scaling {
    /// From each feature's least and greatest value on `points` to `lower` and `upper`. A feature that is constant there is
    /// dropped.
    ///
    /// # Errors
    /// Unless `lower` is below `upper`, and both are finite.
    pub fn fit(points: &Dataset, lower: f64, upper: f64) -> Result<Self> {
        let mut seen: FxHashMap<u32, (usize, f64, f64)> = FxHashMap::default();
        for (index, value) in points.iter().flat_map(Sample::entries) {
            let (count, least, most) = seen.entry(index).or_insert((0, value, value));
            (*count, *least, *most) = (*count + 1, least.min(value), most.max(value));
        }
        let range = |(index, (count, least, most)): (u32, (usize, f64, f64))| {
            if count < points.len() { (index, least.min(0.0), most.max(0.0)) } else { (index, least, most) }
        };
        Self::from_ranges(seen.into_iter().map(range), lower, upper)
    }

    /// To a mean of 0 and a standard deviation of 1 on `points`, where the variance is divided by their number. Each range is
    /// one deviation either side of the mean, and the interval is from −1 to 1. A feature that is constant there is dropped.
    ///
    /// # Errors
    /// If a feature's range overflows.
    pub fn standardize(points: &Dataset) -> Result<Self> {
        Self::standardize_weighted(points, &vec![1.0; points.len()])
    }

    fn standardize_weighted(points: &Dataset, weights: &[f64]) -> Result<Self> {
        let (Self { ranges, .. }, total) = (Self::fit(points, -1.0, 1.0)?, weights.iter().sum::<f64>());
        // Welford's count, mean and sum of squares, in shares of the range so that no square overflows.
        let mut moments = vec![(0.0, 0.0, 0.0); ranges.len()];
        let weighed = points
            .iter()
            .zip(weights)
            .flat_map(|(point, &weight)| point.entries().map(move |entry| (entry, weight)));
        for ((index, value), weight) in weighed {
            let Ok(k) = ranges.binary_search_by_key(&index, |range| range.0) else { continue };
            let ((count, mean, squares), (_, least, most)) = (&mut moments[k], ranges[k]);
            let step = (value - least) / (most - least) - *mean;
            *count += weight;
            *mean += step * weight / *count;
            *squares += weight * step * step * (1.0 - weight / *count);
        }
        let range = |((index, least, most), (count, mean, squares)): ((u32, f64, f64), (f64, f64, f64))| {
            // The zeros, which no sample lists, join as one lot.
            let (width, zeros) = (most - least, (1.0 - count / total).max(0.0));
            let step = -least / width - mean;
            let (mean, deviation) =
                (mean + zeros * step, ((squares + count * zeros * step * step) / total).sqrt());
            (index, least + width * (mean - deviation), least + width * (mean + deviation))
        };
        Self::from_ranges(ranges.into_iter().zip(moments).map(range), -1.0, 1.0)
    }

    /// From these ranges, each as (feature, least, greatest).
    ///
    /// # Errors
    /// As for [`fit`](Self::fit), or if a range is reversed, is not finite or is given twice.
    pub fn from_ranges(
        ranges: impl IntoIterator<Item = (u32, f64, f64)>,
        lower: f64,
        upper: f64,
    ) -> Result<Self> {
        if !(lower < upper && (upper - lower).is_finite()) {
            return Err(Error::argument(
                "the interval to scale to",
                "finite, with its lower end first",
                format!("{lower} to {upper}"),
            ));
        }
        let mut ranges = Vec::from_iter(ranges.into_iter().filter(|range| range.1 != range.2));
        ranges.sort_by_key(|range| range.0);
        for (k, &(index, least, most)) in ranges.iter().enumerate() {
            if !(least < most && (most - least).is_finite()) || (k > 0 && ranges[k - 1].0 == index) {
                return Err(Error::argument(
                    format!("the range of feature {index}"),
                    "finite, increasing and given once",
                    format!("{least} to {most}"),
                ));
            }
        }
        Ok(Self { interval: (lower, upper), ranges })
    }

    /// The interval's lower and upper end.
    pub fn interval(&self) -> (f64, f64) {
        self.interval
    }

    /// As (feature, least, greatest), by increasing feature.
    pub fn ranges(&self) -> &[(u32, f64, f64)] {
        &self.ranges
    }

    /// The raw value of a feature that is scaled to this one.
    #[cfg(feature = "plot")]
    pub(crate) fn unscaled(&self, index: u32, value: f64) -> f64 {
        let ((lower, upper), range) = (self.interval, self.ranges.iter().find(|range| range.0 == index));
        range.map_or(value, |(_, least, most)| least + (most - least) * ((value - lower) / (upper - lower)))
    }

    /// What the points that it makes are marked with. Equal scalings have the same one.
    pub(crate) fn fingerprint(&self) -> NonZeroU64 {
        let (mut hasher, bits) =
            (DefaultHasher::new(), |(a, b): (f64, f64)| [a, b].map(|end| (end + 0.0).to_bits()));
        bits(self.interval).hash(&mut hasher);
        self.ranges.iter().for_each(|&(index, least, most)| (index, bits((least, most))).hash(&mut hasher));
        NonZeroU64::MIN | hasher.finish()
    }

    /// The scaled points. Values beyond their range land beyond the interval, and features without one are dropped.
    /// Each point remembers that it is scaled, so a model that [has this scaling](super::Model::with_scaling) takes it as it is.
    ///
    /// # Errors
    /// If a value overflows, or over 2·10⁸ zeros would become other numbers. An interval from 0 keeps the zeros of
    /// features that are never negative.
    pub fn apply(&self, points: &Dataset) -> Result<Dataset> {
        self.apply_unless(points, |_| false)
    }

    /// The same, but for the points that it has made itself.
    pub(crate) fn apply_once(&self, points: &Dataset) -> Result<Dataset> {
        let origin = Some(self.fingerprint());
        let is_scaled = |point: &Sample| point.origin() == origin;
        if points.iter().all(is_scaled) { Ok(points.clone()) } else { self.apply_unless(points, is_scaled) }
    }

    fn apply_unless(&self, points: &Dataset, is_kept: impl Fn(&Sample) -> bool) -> Result<Dataset> {
        let ((lower, upper), origin) = (self.interval, self.fingerprint());
        let scaled = |&(index, least, most): &(u32, f64, f64), value: f64| {
            (
                index,
                if value == most {
                    upper
                } else {
                    lower + (upper - lower) * ((value - least) / (most - least))
                },
            )
        };
        let of_zero =
            Vec::from_iter(self.ranges.iter().map(|range| scaled(range, 0.0)).filter(|entry| entry.1 != 0.0));
        let stored: usize = points.iter().map(|point| point.entries().len()).sum();
        within_limit(
            "the number of zeros that scaling fills in",
            (of_zero.len() * points.len()).saturating_sub(stored),
            MAX_FILLED,
        )?;
        let entries = stored.max(of_zero.len() * points.len());
        claim("scaling the points", (3 * size_of::<Sample>() * points.len() + 12 * entries) as f64)?;
        let range_of = |index: u32| {
            self.ranges.binary_search_by_key(&index, |range| range.0).ok().map(|k| &self.ranges[k])
        };
        let sample = |point: &Sample| {
            if is_kept(point) {
                return Ok(point.clone());
            }
            let own = point.entries().filter_map(|(index, value)| Some(scaled(range_of(index)?, value)));
            Sample::sparse(own.chain(of_zero.iter().copied().filter(|entry| point.feature(entry.0) == 0.0)))
                .map(|scaled| scaled.made_by(origin, point.width()))
        };
        points.iter().map(sample).collect()
    }
}
