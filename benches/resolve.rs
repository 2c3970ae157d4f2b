//! Model-predictive control and a frontier from compiled models, dual decomposition at two sizes, and entropic transport by
//! dual ascent. Run with `cargo bench --bench resolve`.

#[allow(dead_code)]
#[path = "../tests/common/models.rs"]
mod models;

use std::time::{Duration, Instant};

use karush::prelude::*;
use models::{Flows, Fund, Springs, transport};

/// Each time is the least over so many runs.
const REPEATS: usize = 5;

fn main() -> karush::Result<()> {
    [Method::Auto, Method::Admm].into_iter().try_for_each(control)?;
    let [small, large] = [decompose(10_000)?, decompose(100_000)?];
    println!("ten times the flows take {:.1} times as long", large / small);
    frontier()?;
    let ascended = transport(20, 0.02).solve_with(&Settings::new().threads(1).method(Method::DualAscent))?;
    println!("entropic transport: {:.1?}, {ascended}", ascended.statistics().elapsed);
    Ok(())
}

fn frontier() -> karush::Result<()> {
    let (Fund { mut problem, limit }, settings) = (Fund::new(500, 1000), Settings::new().threads(1));
    let started = Instant::now();
    let mut solver = problem.compile_with(&settings)?;
    let (mut compiled, mut afresh) = (started.elapsed(), Duration::ZERO);
    for value in Fund::frontier(20) {
        solver.set_parameter(limit, value)?;
        problem.set_parameter(limit, value)?;
        compiled += solver.solve()?.as_optimal()?.statistics().elapsed;
        afresh += problem.solve_with(&settings)?.optimal()?.statistics().elapsed;
    }
    println!("a frontier under a CVaR limit: {compiled:.2?} compiled, {afresh:.2?} afresh");
    Ok(())
}

fn control(method: Method) -> karush::Result<()> {
    let (springs, mut times, mut total) = (Springs::new(), vec![f64::INFINITY; 1000], 0.0);
    for _ in 0..REPEATS {
        let mut solver =
            springs.problem.compile_with(&Settings::new().tolerance(1e-6).threads(1).method(method))?;
        let mut slots = times.iter_mut();
        (total, _) = springs.closed_loop(|state| {
            let started = Instant::now();
            let input = springs.control(&mut solver, state).expect("every step has an optimum");
            slots
                .next()
                .into_iter()
                .for_each(|least| *least = least.min(1e3 * started.elapsed().as_secs_f64()));
            input
        });
    }

    let slowest = (0..times.len()).max_by(|&a, &b| times[a].total_cmp(&times[b])).unwrap_or(0);
    println!(
        "{method:?}: {:.1} ms in all, the slowest {:.3} ms at step {}; loop total {total:.6}",
        times.iter().sum::<f64>(),
        times[slowest],
        slowest + 1
    );
    Ok(())
}

fn decompose(count: usize) -> karush::Result<f64> {
    let (Flows { problem, links, .. }, mut least) = (Flows::new(count), f64::INFINITY);
    for repeat in 1..=REPEATS {
        let started = Instant::now();
        let solution = problem.lagrangian()?.relaxing_only([links])?.ascent().solve()?.outcome.optimal()?;
        least = least.min(started.elapsed().as_secs_f64());
        if repeat == REPEATS {
            println!(
                "{count} flows: {:.1} ms, {} steps, value {:.5}",
                1e3 * least,
                solution.statistics().iterations,
                solution.objective()
            );
        }
    }
    Ok(least)
}
