//! A long-only fund of 200 assets, whose risk comes from 8 factors: first with risk priced at a
//! sweep of aversions `γ`, then with its root capped.

use karush::prelude::*;

use super::{assert_entry, assert_near, assert_value, matrix, non_zeros, vector};
use crate::common::optimum;

/// The weights, the budget, the return and the risk.
fn fund(problem: &mut Problem) -> (Variable, Constraint, Expr, Expr) {
    let f = matrix(200, 8, |i, k| 0.1 * (i * k).sin() + if k == 1.0 { 0.1 } else { 0.0 });
    let d = vector(200, |i| 0.02 + 0.01 * (3.0 * i).cos());
    let m = vector(200, |i| 0.06 + 0.03 * i.sin() + 0.02 * (i * i).sin());
    let w = problem.vector("w", 200);
    problem.set_bounds(w, 0.0, 0.05);
    let budget = problem.constrain("budget", constraint!(sum(w) == 1.0));
    (w, budget, dot(m, w), sum_squares(f.transpose() * w) + dot(d, square(w)))
}

#[test]
fn frontier() -> karush::Result<()> {
    let mut problem = Problem::new();
    let (w, budget, gain, risk) = fund(&mut problem);
    let aversion = problem.parameter("γ", 1.0, Sign::Positive);
    problem.minimize(aversion * risk - &gain);

    let mut solver = problem.compile()?;
    let mut frontier = Vec::new();
    for j in 0..=50 {
        solver.set_parameter(aversion, 10f64.powf(f64::from(j) / 25.0 - 1.0))?;
        frontier.push(solver.solve()?.as_optimal()?.clone());
    }
    for (j, value, price, expected_gain, held) in [
        (0, -0.09967686098, 0.0908422, 0.1035887, 21),
        (25, -0.07059168793, 0.0498408, 0.0908287, 34),
        (50, -0.04216603717, 0.0307132, 0.0535400, 43),
    ] {
        let solution = &frontier[j];
        assert_value(solution.objective(), value);
        assert_entry(solution.multiplier_scalar(budget)?, price);
        assert_entry(solution.evaluate_scalar(&gain)?, expected_gain);
        assert_eq!(non_zeros(&solution.value(w)?), held);
    }

    let mut dual = problem.dual()?.problem().clone();
    for (value, objective) in [(0.1, -0.09967686098), (10.0, -0.04216603717)] {
        problem.set_parameter(aversion, value)?;
        dual.set_parameter(aversion, value)?;
        assert_value(optimum(&problem).objective(), objective);
        assert_value(optimum(&dual).objective(), objective);
    }
    Ok(())
}

#[test]
fn capped_risk() -> karush::Result<()> {
    let mut problem = Problem::new();
    let (_, budget, gain, risk) = fund(&mut problem);
    problem.minimize(-gain);
    let cap = problem.constrain("cap", constraint!(sqrt(risk) <= 0.1));

    let solution = problem.solve()?.optimal()?;
    assert_near(solution.objective(), -0.07842977495, 1e-8);
    assert_entry(solution.multiplier_scalar(budget)?, 0.0478520);
    assert_entry(solution.multiplier_scalar(cap)?, 0.3036535);
    Ok(())
}
