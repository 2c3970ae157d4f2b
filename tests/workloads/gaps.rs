//! Three problems outside the reach of strong duality: one has no multiplier, one is convex but has
//! a gap, and one is not convex, so that its dual is only a bound.

use karush::Caveat;
use karush::prelude::*;

use approx::assert_relative_eq;

use super::{assert_near, assert_prints, assert_value, matrix};

#[test]
fn no_multiplier() -> karush::Result<()> {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.minimize(x);
    let pinch = problem.constrain("λ", constraint!(square(x) <= 0.0));

    let lagrangian = problem.lagrangian()?;
    assert_prints(&lagrangian, &["L(x; λ) = x + λ·x²"]);
    for (multiplier, value) in [(0.0, f64::NEG_INFINITY), (0.5, -0.5), (100.0, -0.0025)] {
        let multipliers = Multipliers::zero(&problem).with(pinch, multiplier)?;
        assert_relative_eq!(lagrangian.dual_function(&multipliers)?.value(), value, max_relative = 1e-7);
    }
    assert!(matches!(problem.slater()?, Slater::Fails));

    let solution = problem.solve()?.optimal()?;
    assert!(solution.objective().abs() < 1e-5);
    assert_eq!(solution.caveat(), Some(Caveat::HugeMultipliers));
    Ok(())
}

#[test]
fn convex_with_a_gap() -> karush::Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    problem.minimize(exp(-x));
    let edge = problem.constrain("λ", constraint!(sqrt(square(x) + square(y)) - y <= 0.0));

    let lagrangian = problem.lagrangian()?;
    assert_prints(&lagrangian, &["L(x, y; λ) = exp(−x) + λ·(√(x² + y²) − y)"]);
    for multiplier in [0.0, 1.0, 10.0] {
        let multipliers = Multipliers::zero(&problem).with(edge, multiplier)?;
        let value = lagrangian.dual_function(&multipliers)?.value();
        assert!(value.abs() < 1e-3);
    }
    assert_eq!(lagrangian.primal_function(&Point::zero(&problem))?, 1.0);
    assert!(matches!(problem.slater()?, Slater::Fails));

    let outcome = problem.solve()?;
    assert!(outcome.to_string().contains("no Slater point"), "{outcome}");
    match outcome {
        Outcome::Optimal(solution) => assert_value(solution.objective(), 1.0),
        outcome => assert_eq!(outcome.status(), Status::Inaccurate),
    }
    Ok(())
}

#[test]
fn not_convex() -> karush::Result<()> {
    let w = matrix(10, 10, |i, j| (i * j).sin());
    let mut problem = Problem::new();
    let x = problem.vector("x", 10);
    problem.minimize(quad_form(x, constant("W", &w)));
    let signs = problem.constrain("μ", constraint!(square(x) == 1.0));
    assert!(matches!(problem.solve(), Err(karush::Error::Composition { .. })));

    let mut least = f64::INFINITY;
    for bits in 0..1024 {
        let corner = (0..10).map(|i| f64::from(2 * (bits >> i & 1) - 1));
        least = least.min(problem.objective_at(&Point::zero(&problem).with(x, Vec::from_iter(corner))?)?);
    }
    assert_value(least, -24.007131079);

    let lagrangian = problem.lagrangian()?;
    assert_prints(&lagrangian, &["L(x; μ) = xᵀ W x + μᵀ(x² − 1)"]);
    for (multiplier, value) in [(0.0, f64::NEG_INFINITY), (5.0, -50.0)] {
        let multipliers = Multipliers::zero(&problem).with(signs, multiplier)?;
        assert_relative_eq!(lagrangian.dual_function(&multipliers)?.value(), value, max_relative = 1e-7);
    }
    let bound = problem.semidefinite_bound()?;
    assert_near(bound.problem().solve()?.optimal()?.objective(), -25.868437856, 1e-7);
    Ok(())
}
