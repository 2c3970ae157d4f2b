//! The cost of one more call of a dual function. Run with `cargo bench`.

#[allow(dead_code)]
#[path = "../tests/common/models.rs"]
mod models;

use divan::Bencher;
use karush::prelude::*;

fn main() {
    divan::main();
}

/// Flows that share ten links: one closed form for each.
#[divan::bench(args = [30, 10_000, 100_000], sample_count = 20)]
fn flows(bencher: Bencher<'_, '_>, count: usize) {
    let models::Flows { problem, links, .. } = models::Flows::new(count);
    repeat(bencher, &problem, links);
}

/// Plants that meet one demand, each within a ball of its own: one solve for each.
#[divan::bench(args = [16, 1000], sample_count = 10)]
fn plants(bencher: Bencher<'_, '_>, count: usize) {
    let mut problem = Problem::new();
    let x = problem.matrix("x", 5, count);
    problem.minimize(dot(DMatrix::from_fn(5, count, |i, j| ((i * j) as f64).sin()), x));
    for j in 0..count {
        problem.constrain("ball", constraint!(norm(x.column(j)) <= 1.0));
    }
    let demand = problem.constrain("demand", constraint!(row_sums(x) >= 1.0));
    repeat(bencher, &problem, demand);
}

fn repeat(bencher: Bencher<'_, '_>, problem: &Problem, relaxed: karush::Constraint) {
    let lagrangian = problem.lagrangian().unwrap().relaxing_only([relaxed]).unwrap();
    let multipliers = Multipliers::zero(problem).with(relaxed, 1.0).unwrap();
    lagrangian.dual_function(&multipliers).unwrap();
    bencher.bench(|| lagrangian.dual_function(&multipliers).unwrap());
}
