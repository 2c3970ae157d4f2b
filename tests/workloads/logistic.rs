//! A linear classifier for 200 points under the logistic loss, with its weights held to `‖w‖ ≤ 1`.

use karush::prelude::*;

use super::{assert_entry, assert_near, matrix, vector};

#[test]
fn weights_in_a_ball() -> karush::Result<()> {
    let a = matrix(200, 10, |i, j| (i * j).sin());
    let y = (&a * vector(10, f64::cos) + vector(200, |i| 1.5 * (i * i).sin() + 0.3)).map(f64::signum);

    let mut problem = Problem::new();
    let (w, b) = (problem.vector("w", 10), problem.scalar("b"));
    problem.minimize(sum(logistic(-times(y, a * w + b))));
    let ball = problem.constrain("ball", constraint!(norm(w) <= 1.0));

    let solution = problem.solve()?.optimal()?;
    assert_near(solution.objective(), 113.50650924, 1e-8);
    assert_entry(solution.multiplier_scalar(ball)?, 14.479601);
    assert_entry(solution.value(b)?, 0.1557281);
    assert_entry(solution.value(w)?[0], 0.2682847);
    Ok(())
}
