//! What training and prediction take in memory, so that a job too large is refused before it begins.

use super::primal::Primal;
use super::rows::Rows;
use crate::error::Result;
use crate::kernel::Dataset;
use crate::linalg::{CORES, Threads, claim};
use crate::solver::Settings;

/// Measured peaks in bytes: for each row of the function that is being solved, with one slack or with two,
const PER_ROW: f64 = 1100.0;
const PER_ROW_WITH_TWO_SLACKS: f64 = 1750.0;
/// for each function that is kept, for each of its rows,
const PER_FUNCTION: f64 = 150.0;
const PER_COEFFICIENT: f64 = 32.0;
/// and for each feature that is not zero, as it is laid out for the kernel.
const PER_FEATURE: f64 = 20.0;

/// The allocator's gaps and unused capacity take this share more of the address space, up to so many bytes.
const UNTOUCHED: (f64, f64) = (0.35, 3.5e7);

/// The working set lays out at most so many rows at once, with zeros for up to so many times their own features.
const MOST_LAID_OUT: usize = 4096;
const MOST_PADDING: usize = 32;

/// Kernel values are given less than was asked if that is needed to fit, but no less than this.
const LEAST_KERNEL_MEMORY: usize = 1 << 20;

/// A job with fewer kernel values to find than this is not worth asking about.
const FEW_VALUES: usize = 10_000;

/// The settings with as many threads and kernel values as fit beside the training of `fits` machines on these rows.
pub(super) fn for_training<T: 'static>(
    primal: &Primal,
    rows: &Rows<T>,
    fits: usize,
    settings: &Settings,
) -> Result<Settings> {
    let mut sizes = Vec::from_iter(rows.by_class().iter().map(Vec::len));
    sizes.sort_unstable();
    let (largest, others) = (sizes.iter().rev().take(2).sum::<usize>(), sizes.len().max(2) - 1);
    let functions = others * (others + 1) / 2;
    if rows.len().saturating_mul(rows.len()) < FEW_VALUES {
        return Ok(settings.clone());
    }
    let per_row = if matches!(primal, Primal::NuTube { .. } | Primal::Own(_)) {
        PER_ROW_WITH_TWO_SLACKS
    } else {
        PER_ROW
    };
    let of_rows = per_row * largest as f64;
    let solving = of_rows + (UNTOUCHED.0 * of_rows).min(UNTOUCHED.1) + laid_out(&rows.points, largest);
    let kept = PER_FUNCTION * functions as f64 + PER_COEFFICIENT * (rows.len() * others) as f64;
    // A regression may have two variables for each row.
    let block = 8.0 * (largest as f64 * if rows.classes == 0 { 2.0 } else { 1.0 }).powi(2);
    let mut kernel_memory = settings.kernel_memory;
    let cached = |bytes: usize, workers: usize| (workers as f64 * block).min(bytes as f64);
    while let Err(refusal) = claim("training", solving + kept + cached(kernel_memory, 1)) {
        kernel_memory = cached(kernel_memory, 1) as usize / 2;
        if kernel_memory < LEAST_KERNEL_MEMORY {
            return Err(refusal);
        }
    }
    let count = if let Threads::AtMost(count) = settings.threads { count.min(*CORES) } else { *CORES };
    // Threads take a part each only if there are more parts than threads.
    let [solvers, keepers] = [fits.max(functions), fits].map(|parts| if count < parts { count } else { 1 });
    let in_parallel = solvers as f64 * solving + keepers as f64 * kept + cached(kernel_memory, solvers);
    Ok(Settings { kernel_memory, threads: settings.threads.affordable(in_parallel), ..settings.clone() })
}

/// The threads that fit beside `values` results for these points and centres.
pub(super) fn for_prediction<T: 'static>(
    points: &Dataset<T>,
    centres: &Dataset<T>,
    values: usize,
    threads: Threads,
) -> Result<Threads> {
    if (points.len() * centres.len()).max(values) < FEW_VALUES {
        return Ok(threads);
    }
    let needed = 16.0 * (values + points.len()) as f64 + laid_out(centres, centres.len());
    claim("prediction", needed)?;
    Ok(threads.affordable(needed))
}

/// The bytes of `count` such points in the kernel's own layout.
fn laid_out<T: 'static>(points: &Dataset<T>, count: usize) -> f64 {
    let Some(samples) = points.as_samples() else { return 0.0 };
    let mean =
        samples.iter().map(|sample| sample.entries().len()).sum::<usize>().div_ceil(samples.len().max(1));
    let width = samples.iter().filter_map(|sample| sample.largest_index()).max().unwrap_or(0) as usize;
    let padded = if width > MOST_PADDING * (mean + 1) { mean } else { width };
    PER_FEATURE * (mean * count) as f64 + 8.0 * (padded * count.min(MOST_LAID_OUT)) as f64
}
