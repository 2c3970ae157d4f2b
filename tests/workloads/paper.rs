//! Three unknowns and three linear constraints, so every figure of the duality theory can be checked by hand:
//! `L_D(λ, μ) = −(λ₁ + μ)²/2 − (λ₁ − μ)²/4 − (λ₂ + μ)²/6 + λ₁ − 2λ₂ − 3μ`.

use karush::prelude::*;

use super::{assert_near, assert_prints, assert_value};
use crate::common::assert_all_near;

#[test]
fn duality_by_hand() -> karush::Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    problem.minimize(0.5 * dot([1.0, 2.0, 3.0], square(x)));
    let order = problem.constrain("λ₁", constraint!(x.at(0) - x.at(1) <= -1.0));
    let cap = problem.constrain("λ₂", constraint!(x.at(2) <= 2.0));
    let total = problem.constrain("μ", constraint!(sum(x) == 3.0));

    let (lagrangian, dual) = (problem.lagrangian()?, problem.dual()?);
    assert_prints(
        &lagrangian,
        &["L(x; λ₁, λ₂, μ) = 0.5 (1, 2, 3)ᵀx² + λ₁·(x[0] − x[1] + 1) + λ₂·(x[2] − 2) + μ·(Σx − 3)"],
    );
    assert_prints(
        &dual,
        &["maximise λ₁ − 2 λ₂ − 3 μ − 0.5 (λ₁ + μ)² − 0.25 (−λ₁ + μ)² − 0.166667 (λ₂ + μ)²"],
    );
    for (l1, l2, mu, value) in [(1.0, 0.0, -1.0, 17.0 / 6.0), (1.0, 1.0, -2.0, 25.0 / 12.0)] {
        let multipliers = Multipliers::zero(&problem).with(order, l1)?.with(cap, l2)?.with(total, mu)?;
        assert_near(lagrangian.dual_function(&multipliers)?.value(), value, 1e-14);
        assert_near(
            dual.problem().objective_at(&Point::from_entries(dual.problem(), &[l1, l2, mu])?)?,
            value,
            1e-14,
        );
    }
    assert!(problem.slater()?.holds());
    let inside = Point::zero(&problem).with(x, [0.0, 2.0, 1.0])?;
    assert_eq!(
        [order, cap, total].map(|each| problem.constraint_at(each, &inside).unwrap()[0]),
        [-1.0, -1.0, 0.0]
    );

    let solution = problem.solve()?.optimal()?;
    assert_value(solution.objective(), 11.0 / 3.0);
    assert_value(solution.dual_objective(), 11.0 / 3.0);
    assert_all_near(solution.entries(x)?, &[2.0 / 3.0, 5.0 / 3.0, 2.0 / 3.0], 1e-7);
    for (constraint, multiplier) in [(order, 4.0 / 3.0), (cap, 0.0), (total, -2.0)] {
        assert_near(solution.multiplier_scalar(constraint)?, multiplier, 1e-7);
    }
    let report = problem.gap_report(solution.point(), solution.multipliers())?;
    assert!(report.gap.abs() < 1e-8 && report.largest_miss() < 1e-8, "{report}");

    let run = lagrangian
        .ascent()
        .step_rule(StepRule::Fixed(0.5))
        .solve_with(&Settings::new().max_iterations(10))?;
    for (steps, value) in [(1, 3.125), (2, 3.5677083333), (5, 3.6660398911), (10, 3.6666665306)] {
        assert_value(run.history[steps].dual, value);
    }
    Ok(())
}
