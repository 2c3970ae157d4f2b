//! Several functions of a kernel's feature space on the same centres, evaluated at many points.

use std::any::Any;

use rayon::prelude::*;

use super::explicit::{as_feature_map, remainder_at};
use super::sums::{Functions, MAX_WEIGHTS};
use super::{Dataset, Kernel, Linear, Polynomial, Rbf, Sample, Sigmoid, Standard};
use crate::linalg::{Sparse, Threads};

/// Points whose kernel values against as many centres are held at once, for a kernel that is not a standard one.
const BATCH: usize = 256;

/// A guess at the multiplications in one value of such a kernel.
const VALUE_FLOPS: f64 = 1e3;

/// The error of a sum in single precision, as a share of the root of its squared terms' bounds.
const SINGLE_DOUBT: f64 = 1e-5;

/// `γ‖x‖²` beyond which rounding the features themselves would add to that.
const MOST_EXPONENT: f64 = 100.0;

/// The kernel as a [`Standard`] one, if that is what it is.
pub(crate) fn standard_kernel<K: Kernel>(kernel: &K) -> Option<Standard> {
    fn is<T: Copy + Into<Standard> + 'static>(kernel: &dyn Any) -> Option<Standard> {
        kernel.downcast_ref::<T>().map(|&kernel| kernel.into())
    }
    let tests = [is::<Standard>, is::<Linear>, is::<Polynomial>, is::<Rbf>, is::<Sigmoid>];
    tests.iter().find_map(|test| test(kernel))
}

/// With the points as samples.
pub(super) fn as_standard<'a, K: Kernel>(
    kernel: &K,
    points: &'a Dataset<K::Input>,
) -> Option<(Standard, Vec<&'a Sample>)> {
    Some((standard_kernel(kernel)?, points.as_samples()?.iter().collect()))
}

/// `Σ βᵢk(xᵢ, ·)`, for each row of coefficients.
pub(crate) struct Batch<'a, K: Kernel> {
    pub(crate) kernel: &'a K,
    pub(crate) centres: &'a Dataset<K::Input>,
    pub(crate) coefficients: &'a Sparse,
    /// The functions that have a [remainder](super::Expansion::remainder), each with it.
    pub(crate) remainders: &'a [(usize, Sample)],
}

impl<K: Kernel> Batch<'_, K> {
    /// Each function's value at each point, point by point.
    pub(crate) fn values(&self, points: &Dataset<K::Input>, threads: Threads) -> Vec<f64> {
        let mut values = self.sums(points, threads);
        for (function, remainder) in self.remainders {
            for (values, x) in values.chunks_mut(self.coefficients.rows()).zip(points.iter()) {
                values[*function] += remainder_at(self.kernel, remainder, x);
            }
        }
        values
    }

    fn sums(&self, points: &Dataset<K::Input>, threads: Threads) -> Vec<f64> {
        if let (Some((kernel, centres)), Some((_, points))) =
            (as_standard(self.kernel, self.centres), as_standard(self.kernel, points))
            && let Some(values) = kernel.values::<f64>(
                Functions { centres: &centres, coefficients: self.coefficients },
                &points,
                threads,
            )
        {
            return values;
        }
        if let Some(map) = as_feature_map(self.kernel)
            && let Some(values) =
                map.values((self.centres.iter(), self.coefficients), points.iter(), MAX_WEIGHTS)
        {
            return values;
        }
        let (outputs, count) = (self.coefficients.rows(), self.centres.len());
        let mut values = vec![0.0; points.len() * outputs];
        let fill = |first: usize, values: &mut [f64]| {
            for (number, values) in values.chunks_mut(BATCH * outputs).enumerate() {
                let batch = points.subset((0..values.len() / outputs).map(|k| first + number * BATCH + k));
                for start in (0..count).step_by(BATCH) {
                    let part = start..count.min(start + BATCH);
                    let block = self.kernel.block(&self.centres.subset(part.clone()), &batch);
                    for (point, values) in values.chunks_mut(outputs).enumerate() {
                        for centre in part.clone() {
                            let value = block.get((centre - start, point)).copied().unwrap_or(f64::NAN);
                            self.coefficients
                                .column(centre)
                                .for_each(|(function, beta)| values[function] += beta * value);
                        }
                    }
                }
            }
        };
        match threads.for_flops(VALUE_FLOPS * (points.len() * count) as f64) {
            _ if values.is_empty() => {}
            1 => fill(0, &mut values),
            threads => {
                let share = points.len().div_ceil(threads);
                values
                    .par_chunks_mut(share * outputs)
                    .enumerate()
                    .for_each(|(k, values)| fill(k * share, values));
            }
        }
        values
    }

    /// The same in single precision, with the doubt in each function's values, where that is faster and safe.
    pub(crate) fn rough_values(
        &self,
        points: &Dataset<K::Input>,
        threads: Threads,
    ) -> Option<(Vec<f64>, Vec<f64>)> {
        let ((kernel, centres), (_, points)) =
            (as_standard(self.kernel, self.centres)?, as_standard(self.kernel, points)?);
        let largest = centres.iter().chain(&points).map(|x| x.norm_squared()).fold(0.0, f64::max);
        let size = match kernel {
            Standard::Rbf(rbf) if rbf.gamma() * largest <= MOST_EXPONENT => 1.0 + rbf.gamma() * largest / 4.0,
            Standard::Polynomial(k) => {
                (k.gamma() * largest + k.offset().abs()).powi(k.degree().into())
                    * f64::from(k.degree().max(1))
            }
            _ => return None,
        };
        let mut squares = vec![0.0; self.coefficients.rows()];
        self.coefficients.entries().for_each(|(function, _, beta)| squares[function] += beta * beta);
        let doubts: Vec<f64> = squares.iter().map(|sum| SINGLE_DOUBT * size * sum.sqrt()).collect();
        // With more doubt, most points would have to be done again.
        if !doubts.iter().all(|doubt| (1e-12..0.05).contains(doubt)) {
            return None;
        }
        Some((
            kernel.values::<f32>(
                Functions { centres: &centres, coefficients: self.coefficients },
                &points,
                threads,
            )?,
            doubts,
        ))
    }
}
