//! Kernel regression on the rings' targets under three losses, each with the dual that is derived for it.

use karush::prelude::*;

use super::assert_prints;
use super::rings::{Expected, Rings, assert_fit, kernels};

/// Minimises `½‖w‖² + 2 Σ loss(z − f − b)` with each kernel. There is a `b` if the table has one.
fn check(loss: impl Fn(Expr) -> Expr, dual: &[&str], table: [Expected; 2]) -> karush::Result<()> {
    let Rings { points, z, .. } = Rings::new(60, 0.7);
    for (kernel, expected) in kernels()?.into_iter().zip(table) {
        let mut problem = Problem::new();
        let (w, b) = (problem.feature_vector("w", kernel), expected.1.map(|_| problem.scalar("b")));
        let mut error = constant("z", &z) - w.at(&points);
        if let Some(b) = b {
            error -= b;
        }
        problem.minimize(0.5 * w.norm_squared() + 2.0 * sum(loss(error)));
        assert_prints(&problem.dual()?, dual);
        assert_fit(&problem, &w, b, expected)?;
    }
    Ok(())
}

#[test]
fn insensitive() -> karush::Result<()> {
    let rbf = (11.004613741, Some(-0.092806), 0.939861, Some(41));
    let quadratic = (12.896551360, Some(-0.038291), 0.717027, Some(39));
    let dual = ["maximise zᵀβ − 0.1 ‖β‖₁ − 0.5 βᵀ K β", "subject to Σβ = 0 (b)", "−2 ≤ β ≤ 2"];
    check(|e| pos(abs(e) - 0.1), &dual, [rbf, quadratic])
}

#[test]
fn quantile() -> karush::Result<()> {
    let rbf = (10.282040727, Some(0.172466), 0.779510, Some(60));
    let quadratic = (7.7103993954, Some(0.021237), 0.773963, Some(60));
    let dual = ["maximise zᵀβ − 0.5 βᵀ K β", "subject to Σβ = 0 (b)", "−0.4 ≤ β ≤ 1.6"];
    check(|e| maximum(0.8 * &e, (0.8 - 1.0) * &e), &dual, [rbf, quadratic])
}

#[test]
fn ridge() -> karush::Result<()> {
    let rbf = (9.3537020777, None, 0.818835, Some(60));
    let quadratic = (8.4786816454, None, 0.612797, Some(60));
    let dual = ["maximise zᵀν − 0.125 ‖ν‖² − 0.5 νᵀ K ν", "where w = Σ νᵢΦ(xᵢ)"];
    check(square, &dual, [rbf, quadratic])
}
