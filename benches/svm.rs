//! The memory of training at size, and what a user pays for writing the primal. Run with `cargo bench --bench svm`.

use std::hint::black_box;
use std::time::Instant;

use karush::prelude::*;
use karush::svm::Classifier;

const ROWS: usize = 200_000;
const FEATURES: usize = 50;
const KERNEL_MEMORY: usize = 100 << 20;
const SAMPLES: usize = 15;

fn main() -> karush::Result<()> {
    // First, since a process's peak never falls.
    at_size()?;
    [2_000, 20_000].into_iter().try_for_each(own_beside_built_in)
}

/// Two overlapping clouds.
fn at_size() -> karush::Result<()> {
    let mut state = 1_u64;
    let mut uniform = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 11) as f64 / (1_u64 << 52) as f64 - 1.0
    };
    let labels = alternating(ROWS);
    let row = |y: &f64| std::array::from_fn::<f64, FEATURES, _>(|_| uniform() + 0.15 * y);
    let points = Dataset::from_rows(labels.iter().map(row))?;
    println!(
        "{ROWS} rows of {FEATURES} features: {:.0} MB as a dense matrix",
        (8 * ROWS * FEATURES) as f64 / 1e6
    );
    println!("  loaded: peak {}", peak());
    let fit = Classifier::new(Rbf::with_gamma(0.02)?)
        .kernel_memory(KERNEL_MEMORY)
        .threads(1)
        .fit(&points, &labels)?;
    println!(
        "  RBF:    peak {}, {:.1?}, {} support vectors",
        peak(),
        fit.statistics.elapsed,
        fit.support.len()
    );
    let fit = Classifier::new(Linear).threads(1).fit(&points, &labels)?;
    println!("  linear: {:.1?}, {} support vectors", fit.statistics.elapsed, fit.support.len());
    Ok(())
}

/// A soft margin on two noisy rings.
fn own_beside_built_in(count: usize) -> karush::Result<()> {
    let (y, kernel) = (alternating(count), Rbf::with_sigma(1.0)?);
    let points = Dataset::from_rows((1..).map(|i: u32| f64::from(i)).zip(&y).map(|(i, y)| {
        let radius = 1.5 - 0.5 * y + 0.7 * (i * i).sin();
        [radius * (2.4 * i).cos(), radius * (2.4 * i).sin()]
    }))?;
    let (mut own, mut built_in) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..SAMPLES {
        let started = Instant::now();
        let mut problem = Problem::new();
        let (w, b, slack) =
            (problem.feature_vector("w", kernel), problem.scalar("b"), problem.vector("ξ", count));
        problem.minimize(0.5 * w.norm_squared() + 2.0 * sum(slack));
        problem.constrain("α", constraint!(times(&y, w.at(&points) + b) >= 1.0 - slack));
        problem.constrain("r", constraint!(slack >= 0.0));
        black_box(problem.solve_with(&Settings::new().tolerance(1e-3).threads(1))?.optimal()?);
        own = own.min(started.elapsed().as_secs_f64());

        let started = Instant::now();
        black_box(Classifier::new(kernel).cost(2.0).threads(1).fit(&points, &y)?);
        built_in = built_in.min(started.elapsed().as_secs_f64());
    }
    println!(
        "{count} rows on rings: built in {:.2} ms, the user's primal {:.2} times that",
        1e3 * built_in,
        own / built_in
    );
    Ok(())
}

fn alternating(count: usize) -> Vec<f64> {
    [1.0, -1.0].into_iter().cycle().take(count).collect()
}

fn peak() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim().to_owned()
}
