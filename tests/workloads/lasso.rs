//! Sparse regression, `½‖Ax − b‖² + t‖x‖₁` with 60 rows and 150 columns, as the penalty `t` falls.
//! The derived dual keeps `t` as a parameter, and its variable is the residual.

use karush::prelude::*;

use super::{assert_entry, assert_prints, assert_value, matrix, vector};
use crate::common::optimum;

#[test]
fn path_and_dual() -> karush::Result<()> {
    let a = matrix(60, 150, |i, j| (i * j).sin());
    let truth = vector(150, |j| if j % 15.0 == 0.0 { j.cos() } else { 0.0 });
    let b = &a * truth + vector(60, |i| 0.1 * (i * i).sin());
    let t_max = a.tr_mul(&b).amax();
    assert_value(t_max, 29.854957565);

    let mut problem = Problem::new();
    let (x, t) = (problem.vector("x", 150), problem.parameter("t", t_max, Sign::Positive));
    let misfit = constant("A", &a) * x - constant("b", &b);
    problem.minimize(0.5 * sum_squares(&misfit) + t * norm_1(x));
    let mut dual = problem.dual()?;
    let nu = dual.problem().find_variable("ν").unwrap();
    assert_prints(&dual, &["maximise −bᵀν − 0.5 ‖ν‖²", "subject to ‖Aᵀν‖_∞ ≤ t (x)"]);

    let mut solver = problem.compile()?;
    let mut previous = f64::INFINITY;
    for j in 1..=50 {
        solver.set_parameter(t, t_max * 10f64.powf(-f64::from(j) / 25.0))?;
        let value = solver.solve()?.as_optimal()?.objective();
        assert!(value < previous);
        previous = value;
    }
    for (share, value, count, residual) in [
        (0.5, 63.058866186, 7, 0.3530116),
        (0.1, 18.323233557, 11, 0.0607490),
        (0.01, 2.0256288766, 34, -0.0143963),
    ] {
        problem.set_parameter(t, share * t_max)?;
        for solution in [optimum(&problem), problem.solve()?.optimal()?] {
            assert_value(solution.objective(), value);
            assert_eq!(solution.entries(x)?.iter().filter(|&&entry| entry != 0.0).count(), count);
            assert_entry(solution.evaluate(&misfit)?[0], residual);
        }

        dual.set_parameter(t, share * t_max)?;
        let solution = optimum(dual.problem());
        assert_value(solution.objective(), value);
        assert_entry(solution.value(nu)?[0], residual);
    }
    Ok(())
}
