//! The flattest distribution on 50 outcomes that meets three limits on its moments. The dual is
//! `−bᵀλ − log Σ exp(−Aᵀλ)` once μ is maximised out, in only three unknowns.

use karush::prelude::*;

use super::{assert_entry, assert_near, assert_prints, assert_starts_with, assert_value, matrix};
use crate::common::optimum;

#[test]
fn dual_in_three_unknowns() -> karush::Result<()> {
    let (a, b) = (constant("A", matrix(3, 50, |i, j| (i * j).sin())), constant("b", [-0.2, -0.1, 0.3]));
    let mut problem = Problem::new();
    let x = problem.vector("x", 50);
    problem.minimize(-sum(entropy(x)));
    let moments = problem.constrain("λ", constraint!(a * x <= b));
    let mass = problem.constrain("μ", constraint!(sum(x) == 1.0));

    let (lagrangian, dual) = (problem.lagrangian()?, problem.dual()?);
    assert_prints(&lagrangian, &["L(x; λ, μ) = −Σentropy(x) + λᵀ(A x − b) + μ·(Σx − 1)"]);
    assert_prints(&dual, &["maximise −bᵀλ − log_sum_exp(−Aᵀλ)", "subject to λ ≥ 0"]);
    assert_eq!(dual.problem().variable_count(), 3);
    let zero = Multipliers::zero(&problem);
    assert_value(lagrangian.dual_function(&zero)?.value(), -50.0 / std::f64::consts::E);
    let multipliers = zero.with(moments, [1.0, 0.0, 0.0])?.with(mass, 3.0)?;
    assert_value(lagrangian.dual_function(&multipliers)?.value(), -3.9623632647);
    assert!(problem.slater()?.holds());

    let mut gaps = Vec::new();
    let direct = problem.solve_observed(&Settings::new(), |iterate| gaps.push(iterate.gap()))?;
    assert!(gaps.last() < gaps.first());
    for (solution, tolerance) in [(direct.optimal()?, 1e-8), (dual.recover(&optimum(dual.problem()))?, 1e-6)]
    {
        assert_near(solution.objective(), -3.8632281674, tolerance);
        assert_starts_with(&solution.multiplier(moments)?, &[0.4034594, 0.1946511, 0.0]);
        assert_entry(solution.multiplier_scalar(mass)?, 2.9633852);
        let report = problem.gap_report(solution.point(), solution.multipliers())?;
        assert!(report.gap.abs() < 1e-6 && report.largest_miss() < 1e-5, "{report}");
    }
    Ok(())
}
