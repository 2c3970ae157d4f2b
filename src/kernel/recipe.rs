//! How a standard kernel is best computed on some samples, and at which precision it can be.

use pulp::Arch;
use rustc_hash::FxHashMap;

use super::{Sample, Standard};
use crate::linalg::lanes::{Real, lane_count};

/// Registers of running sums, which is enough to hide the latency of their additions.
pub(super) const REGISTERS: usize = 8;

/// With more features than this for each non-zero, a panel would be mostly zeros.
const WIDE: usize = 32;

/// `‖u‖² + ‖v‖² − 2uᵀv` is used while `γ‖u‖²`, which multiplies its rounding error, is below these.
const MOST_SINGLE_EXPONENT: f64 = 16.0;
const MOST_DOUBLE_EXPONENT: f64 = 500.0;

/// With at most this many features differences cost little, and are preferred from a quarter of that on.
const FEW_FEATURES: usize = 32;

/// Single precision is used only for squared norms between this and its inverse.
const SINGLE_RANGE: f64 = 1e20;

/// The bytes of a panel that stay in the first cache while a batch of queries reads them,
const BAND_BYTES: usize = 24 << 10;
/// and the non-zeros that a query needs among them to repay putting its sums aside in between.
const LEAST_IN_BAND: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    /// Panels that list every feature, to take products with.
    Products,
    /// The same, to take differences from.
    Differences,
    /// For each feature, the samples that have it.
    Postings,
}

#[derive(Clone)]
pub(super) struct Recipe {
    pub(super) kernel: Standard,
    pub(super) layout: Layout,
    pub(super) arch: Arch,
    /// Samples in a panel.
    pub(super) width: usize,
    pub(super) numbering: Numbering,
    /// A panel's features are read in so many bands, each of this many.
    pub(super) bands: (usize, usize),
    /// The mean number of multiplications in a kernel value, roughly.
    pub(super) cost: f64,
}

/// Numbers for the features, so that memory does not depend on how large their indices are.
#[derive(Clone)]
pub(super) struct Numbering {
    pub(super) count: usize,
    /// Absent if the indices are small enough to be the numbers.
    by_index: Option<FxHashMap<u32, u32>>,
}

impl Numbering {
    pub(super) fn new<'a>(samples: impl Iterator<Item = &'a Sample> + Clone, nonzeros: usize) -> Self {
        let count = samples
            .clone()
            .filter_map(|sample| sample.indices().last())
            .max()
            .map_or(0, |&last| last as usize + 1);
        if count <= nonzeros + 1 {
            return Self { count, by_index: None };
        }
        let mut by_index = FxHashMap::default();
        for &index in samples.flat_map(Sample::indices) {
            let next = by_index.len() as u32;
            by_index.entry(index).or_insert(next);
        }
        Self { count: by_index.len(), by_index: Some(by_index) }
    }

    pub(super) fn is_identity(&self) -> bool {
        self.by_index.is_none()
    }

    /// The product of one of the samples with weights that are listed by number.
    pub(super) fn dot(&self, sample: &Sample, weights: &[f64]) -> f64 {
        match &self.by_index {
            None => sample.weighed(weights),
            Some(numbers) => sample.entries().map(|(index, x)| x * weights[numbers[&index] as usize]).sum(),
        }
    }

    /// Calls `visit` with the number and the value of each feature of one of the samples.
    #[inline(always)]
    pub(super) fn each(&self, sample: &Sample, mut visit: impl FnMut(usize, f64)) {
        match &self.by_index {
            None => sample.entries().for_each(|(index, value)| visit(index as usize, value)),
            Some(numbers) => {
                sample.entries().for_each(|(index, value)| visit(numbers[&index] as usize, value))
            }
        }
    }
}

impl Recipe {
    /// For any two of these samples; `None` if `T` cannot be trusted with them.
    pub(super) fn new<'a, T: Real>(
        kernel: Standard,
        samples: impl Iterator<Item = &'a Sample> + Clone,
        arch: Arch,
    ) -> Option<Self> {
        let (count, nonzeros, largest) =
            samples.clone().fold((0_usize, 0, 0.0_f64), |(count, nonzeros, largest), sample| {
                (count + 1, nonzeros + sample.indices().len(), largest.max(sample.norm_squared()))
            });
        let (numbering, mean) = (Numbering::new(samples, nonzeros), nonzeros.div_ceil(count.max(1)));
        let is_wide = numbering.count > WIDE * (mean + 1);
        let most = if T::IS_SINGLE { MOST_SINGLE_EXPONENT } else { MOST_DOUBLE_EXPONENT };
        let (cancels, size) = match kernel {
            Standard::Precomputed => return None,
            Standard::Rbf(rbf) => (
                rbf.gamma() * largest > if numbering.count <= FEW_FEATURES { most / 4.0 } else { most },
                rbf.gamma(),
            ),
            Standard::Polynomial(k) => {
                (false, (k.gamma() * largest + k.offset().abs()).powi(k.degree().into()))
            }
            Standard::Sigmoid(sigmoid) => (false, sigmoid.gamma()),
            Standard::Linear => (false, 1.0),
        };
        let is_in_range = |size: f64| match T::IS_SINGLE {
            true => (SINGLE_RANGE.recip()..SINGLE_RANGE).contains(&size),
            false => size.is_finite(),
        };
        // Differences read every feature, so on sparse data products in double precision are faster.
        let is_sparse = is_wide || (T::IS_SINGLE && numbering.count > FEW_FEATURES.max(2 * mean));
        let layout = match (cancels, is_wide) {
            _ if !is_in_range(largest) || !is_in_range(size) || (cancels && is_sparse) => return None,
            (true, _) => Layout::Differences,
            (false, true) => Layout::Postings,
            (false, false) => Layout::Products,
        };
        let (read, width) = (if cancels { numbering.count } else { mean }, REGISTERS * lane_count::<T>(arch));
        let length = BAND_BYTES / (width * size_of::<T>());
        let count = numbering.count.div_ceil(length);
        let is_banded = !is_wide && numbering.is_identity() && count > 2 && read >= LEAST_IN_BAND * count;
        let bands = if is_banded { (count, length) } else { (1, numbering.count) };
        Some(Self { kernel, layout, arch, width, numbering, bands, cost: 16.0 + read as f64 })
    }
}
