//! The smallest ball in feature space around the points, where leaving one outside has a price.

use karush::prelude::*;

use super::assert_prints;
use super::rings::{Rings, assert_fit, kernels};

#[test]
fn enclosing_ball() -> karush::Result<()> {
    let Rings { points, .. } = Rings::new(60, 0.7);
    let table = [
        (0.84171327247, Some(0.820450), 0.178254, Some(19)),
        (29.470004952, Some(16.023260), 5.323148, Some(15)),
    ];
    for (kernel, expected) in kernels()?.into_iter().zip(table) {
        let mut problem = Problem::new();
        let w = problem.feature_vector("w", kernel);
        let (rho, slack) = (problem.scalar("ρ"), problem.vector("ξ", 60));
        problem.minimize(rho + 0.08 * sum(slack));
        problem.constrain("β", constraint!(w.distances_squared(&points) <= rho + slack));
        problem.set_bounds(slack, 0.0, f64::INFINITY);
        assert_prints(
            &problem.dual()?,
            &["maximise diag(K)ᵀβ − βᵀ K β", "subject to Σβ = 1 (ρ)", "0 ≤ β ≤ 0.08 (ξ)"],
        );
        assert_fit(&problem, &w, Some(rho), expected)?;
    }
    Ok(())
}
