//! The cost of each stage, at two sizes, so that growth shows. Run with `cargo bench`.

use divan::Bencher;
use karush::prelude::*;

fn main() {
    divan::main();
}

/// A smooth path near noisy data, with one scalar constraint added for each step.
fn smoothing(steps: usize) -> Problem {
    let mut problem = Problem::new();
    let x = problem.vector("x", steps + 1);
    problem.minimize(sum_squares(
        x - (0..=steps).map(|t| (t as f64 * 0.01).sin() + (t as f64).cos()).collect::<Vec<f64>>(),
    ));
    for t in 0..steps {
        problem.constrain("step", constraint!(-0.02 <= x.at(t + 1) - x.at(t) <= 0.02));
    }
    problem
}

#[divan::bench(args = [10_000, 100_000], sample_count = 5)]
fn derive_the_dual(bencher: Bencher<'_, '_>, steps: usize) {
    let problem = smoothing(steps);
    bencher.bench(|| problem.dual().unwrap());
}

#[divan::bench(args = [10_000, 100_000], sample_count = 5)]
fn solve(bencher: Bencher<'_, '_>, steps: usize) {
    let problem = smoothing(steps);
    bencher.bench(|| problem.solve_with(&Settings::new().threads(1)).unwrap().optimal().unwrap());
}
