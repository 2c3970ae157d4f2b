//! The cost of each stage, at two sizes, so that growth shows. Run with `cargo bench`.

use divan::Bencher;
use karush::prelude::*;
use karush::svm::Classifier;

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

#[divan::bench(args = [500, 2000], sample_count = 3)]
fn train_a_classifier(bencher: Bencher<'_, '_>, rows: u32) {
    let points =
        Dataset::from_rows((0..rows).map(f64::from).map(|i| [(2.4 * i).cos(), (i * i).sin()])).unwrap();
    let labels: Vec<f64> =
        points.iter().map(|x| (x.dot(x) - 1.0 + 0.3 * (99.0 * x.get(0)).sin()).signum()).collect();
    let classifier = Classifier::new(Rbf::with_sigma(1.0).unwrap());
    bencher.bench(|| classifier.fit(&points, &labels).unwrap());
}
