//! A controller steers a chain of six masses, looking 20 steps ahead, with a soft limit on their speeds.
//! The model is compiled once, and each of 1,000 steps only sets the measured state.

use karush::nalgebra;
use karush::prelude::*;

use super::{assert_near, assert_starts_with, matrix, vector};

/// `A = [I − h²T, hI; −hT, I]` and `B = [h²E; hE]`.
#[allow(clippy::toplevel_ref_arg, reason = "the expansion of `stack!` uses it")]
fn dynamics() -> (DMatrix<f64>, DMatrix<f64>) {
    let (h, identity) = (0.2, DMatrix::<f64>::identity(6, 6));
    let t = 2.0 * &identity - matrix(6, 6, |i, j| f64::from((i - j).abs() == 1.0));
    let e = matrix(6, 3, |i, j| f64::from(i == 2.0 * j - 1.0));
    let a = nalgebra::stack![&identity - h * h * &t, h * &identity; -h * &t, identity];
    (a, nalgebra::stack![h * h * &e; h * &e])
}

#[test]
fn closed_loop() -> karush::Result<()> {
    let (a, b) = dynamics();
    let mut state = vector(12, |i| if i <= 6.0 { i.sin() } else { 0.0 });

    let mut problem = Problem::new();
    let (s, u, e) = (problem.matrix("s", 12, 21), problem.matrix("u", 3, 20), problem.vector("e", 20));
    let measured = problem.parameter("ŝ", &state, Sign::Any);
    problem.minimize(sum_squares(s.columns(1..)) + 0.1 * sum_squares(u) + 20.0 * sum(e));
    let start = problem.constrain("start", constraint!(s.column(0) == measured));
    problem.constrain("motion", constraint!(s.columns(1..) == &a * s.columns(..20) + &b * u));
    problem.constrain_each("speed", 0..20, |t| constraint!(abs(s.column(t + 1).slice(6..)) <= 0.6 + e.at(t)));
    problem.set_bounds(u, -0.3, 0.3);
    problem.set_bounds(e, 0.0, f64::INFINITY);

    let mut solver = problem.compile()?;
    let mut total = 0.0;
    for k in 1..=1000 {
        solver.set_parameter(measured, &state)?;
        let solution = solver.solve()?.as_optimal()?;
        let input = solution.evaluate(u.column(0))?;
        if k == 1 {
            assert_near(solution.objective(), 45.985461764, 1e-8);
            assert_starts_with(&input, &[0.3, 0.3, 0.1740202]);
            assert_starts_with(&solution.multiplier(start)?, &[-18.586144, -109.887664, -1.877288]);
        }
        let gust = vector(12, |i| 0.05 * (0.1 * f64::from(k) * (i - 6.0).max(0.0)).sin());
        state = &a * state + &b * &input + gust;
        total += state.norm_squared() + 0.1 * input.norm_squared();
    }
    assert_near(total, 267.18741, 1e-6);
    assert_starts_with(&state, &[-0.0245100, -0.2197276]);
    Ok(())
}
