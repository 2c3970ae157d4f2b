//! Lagrangian relaxation: jobs go to machines of limited capacity, at the least cost.
//!
//! With "each job is done once" relaxed, every machine has a knapsack of its own, which a table solves exactly. That bound
//! is better than the linear program's, because the knapsacks stay whole.

use karush::prelude::*;

const MACHINES: usize = 3;
const JOBS: usize = 12;
const CAPACITY: usize = 26;

fn size(machine: usize, job: usize) -> usize {
    3 + (5 * machine + 7 * job + machine * job) % 8
}

/// For each machine, the jobs that fit and make the total slope least.
fn knapsacks(slopes: &DVector<f64>) -> DMatrix<f64> {
    let mut chosen = DMatrix::zeros(MACHINES, JOBS);
    for machine in 0..MACHINES {
        let mut best = vec![(0.0, Vec::new()); CAPACITY + 1];
        for job in 0..JOBS {
            for capacity in (size(machine, job)..=CAPACITY).rev() {
                let (cost, jobs) = &best[capacity - size(machine, job)];
                let cost = cost + slopes[machine + MACHINES * job];
                if cost < best[capacity].0 {
                    best[capacity] = (cost, [&jobs[..], &[job]].concat());
                }
            }
        }
        best[CAPACITY].1.iter().for_each(|&job| chosen[(machine, job)] = 1.0);
    }
    chosen
}

fn main() -> karush::Result<()> {
    let sizes = DMatrix::from_fn(MACHINES, JOBS, |machine, job| size(machine, job) as f64);
    let costs =
        DMatrix::from_fn(MACHINES, JOBS, |i, j| 30.0 - 2.0 * sizes[(i, j)] + ((i * 11 + j * j) % 7) as f64);
    let mut problem = Problem::new();
    let x = problem.matrix("x", MACHINES, JOBS);
    problem.set_bounds(x, 0.0, 1.0);
    problem.minimize(dot(costs, x));
    problem.constrain("capacity", constraint!(row_sums(times(sizes, x)) <= CAPACITY as f64));
    let once = problem.constrain("once", constraint!(column_sums(x) == 1.0));
    let linear = problem.solve()?.optimal()?.objective();

    let lagrangian =
        problem.lagrangian()?.relaxing_only([once])?.with_minimizer(x, |slopes, _| knapsacks(slopes))?;
    let ascent = lagrangian.ascent().solve()?;
    let bound = ascent.history.iter().map(|bounds| bounds.dual).fold(f64::NEG_INFINITY, f64::max);
    println!("the linear program's bound: {linear:.4}");
    println!(
        "the relaxation's, after {} steps: {bound:.4} ({})",
        ascent.history.len() - 1,
        ascent.outcome.status()
    );
    assert!(bound > linear);
    Ok(())
}
