//! Prices 100 links that many flows share, by dual ascent. Each process builds only its own flows.
//!
//! ```sh
//! cargo build --release --features mpi --example flows
//! mpirun -n 4 target/release/examples/flows 10000000
//! ```

use karush::decomposition::{self, Block, BlockProblem};
use karush::nalgebra_sparse::{CooMatrix, CscMatrix};
use karush::prelude::*;

const LINKS: usize = 100;
const FLOWS_PER_BLOCK: usize = 10_000;

/// Each flow crosses two to four links, and values a rate of `x ≤ 1` at `weight·log x`.
fn flows(block: usize, count: usize) -> Block {
    let mut random = fastrand::Rng::with_seed(block as u64);
    let mut routes = CooMatrix::new(LINKS, count);
    for flow in 0..count {
        let (first, stride) = (random.usize(..LINKS), random.usize(1..LINKS / 4));
        (0..random.usize(2..=4)).for_each(|hop| routes.push((first + hop * stride) % LINKS, flow, 1.0));
    }
    let weights = Vec::from_iter((0..count).map(|_| 1.0 + 2.0 * random.f64()));

    let mut problem = Problem::new();
    let rates = problem.vector("x", count);
    problem.maximize(dot(weights, log(rates)));
    problem.set_bounds(rates, f64::NEG_INFINITY, 1.0);
    Block::new(problem).share(constant("R", CscMatrix::from(&routes)) * rates)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let count: usize = std::env::args().nth(1).map_or(Ok(100_000), |count| count.parse())?;
    let world = decomposition::world()?;

    let build = |block: usize| Ok(flows(block, FLOWS_PER_BLOCK.min(count - block * FLOWS_PER_BLOCK)));
    let capacity = |link: usize| (0.3 + 0.2 * (link as f64).cos()) * 3.0 * count as f64 / LINKS as f64;
    let problem = BlockProblem::new(count.div_ceil(FLOWS_PER_BLOCK), build)
        .limits(&[f64::NEG_INFINITY; LINKS], &Vec::from_iter((0..LINKS).map(capacity)))
        .over(&*world);

    let settings = Settings::new().tolerance(1e-6).threads(if world.size() > 1 { 1 } else { 0 });
    let run = problem.solve_observed(&settings, |iterate| {
        if world.rank() == 0 {
            let (step, overload) = (iterate.statistics().iterations, iterate.primal_residual());
            println!("{step:3} {:.9e} {:.9e} {overload:.1e}", iterate.objective(), iterate.dual_objective());
        }
    })?;
    let solution = run.outcome.as_optimal()?;
    if world.rank() == 0 {
        println!("{count} flows on {} process(es): {}", world.size(), run.outcome);
        println!(
            "the relative gap is {:.1e}, and the first prices are {:.4?}",
            solution.relative_gap(),
            &run.prices[..4]
        );
    }
    Ok(())
}
