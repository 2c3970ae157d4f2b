//! The cheapest way to generate power on a grid of 8 buses and 10 lines. The multipliers of the
//! balances are the local prices, and those of the lines show where the grid is congested.

use karush::prelude::*;

use super::{assert_entry, assert_starts_with, assert_value, vector};
use crate::common::{assert_all_near, tight};

#[test]
fn prices_and_congestion() -> karush::Result<()> {
    let lines = Vec::from_iter((0..8).map(|l| (l, (l + 1) % 8)).chain([(0, 4), (2, 6)]));
    let m = DMatrix::from_fn(10, 8, |l, i| f64::from(i == lines[l].0) - f64::from(i == lines[l].1));
    let (linear, quadratic) = (vector(8, |i| 20.0 + 10.0 * i.sin()), vector(8, |i| 0.05 + 0.01 * i));
    let susceptance = vector(10, |l| 10.0 + 5.0 * l.cos());

    let mut problem = Problem::new();
    let (g, f, angle) = (problem.vector("g", 8), problem.vector("f", 10), problem.vector("θ", 8));
    let demand = problem.parameter("d", vector(8, |i| 50.0 + 30.0 * (2.0 * i).sin()), Sign::Positive);
    problem.minimize(dot(linear, g) + dot(quadratic, square(g)));
    let balance = problem.constrain("balance", constraint!(demand + m.transpose() * f - g == 0.0));
    problem.constrain("flow", constraint!(f == times(susceptance, &m * angle)));
    problem.constrain("reference", constraint!(angle.at(0) == 0.0));
    let limits = problem.set_bounds(f, -25.0, 25.0);
    problem.set_bounds(g, 0.0, 100.0);

    let prices = [32.568963, 32.959287, 33.585319, 29.155380, 25.832136, 24.664464, 38.293458, 35.989823];
    let congestion = [0.0, 0.0, 0.0, 0.0, 4.003758, 17.618562, 0.0, 0.0, 0.0, 0.0];
    for side in [Through::Primal, Through::Dual] {
        let solution = problem.solve_with(&tight().through(side))?.optimal()?;
        assert_value(solution.objective(), 10400.280394);
        assert_starts_with(&solution.multiplier(balance)?, &prices);
        assert_all_near(solution.multiplier(limits.upper())?.as_slice(), &congestion, 1e-5);
        assert_all_near(solution.multiplier(limits.lower())?.as_slice(), &[0.0; 10], 1e-5);
        assert_eq!(solution.binding(limits)?, congestion.map(|price| price > 0.0));
        assert_entry(solution.value(f)?[8], -24.996911);
    }
    let mut solver = problem.compile()?;
    solver.solve()?.as_optimal()?;
    assert_starts_with(&solver.sensitivity(demand)?, &prices);
    Ok(())
}
