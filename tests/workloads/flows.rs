//! Flows with logarithmic utilities compete for 10 links. Once the links have prices, each flow picks
//! its rate alone, and raising the prices of the crowded links closes the bounds on the optimum.

use karush::prelude::*;

use super::{assert_near, assert_prints, assert_starts_with, assert_value, matrix, vector};
use crate::common::optimum;

/// The routes `R`, the capacities `c` and the weights `w`.
fn network(flows: usize) -> (DMatrix<f64>, DVector<f64>, DVector<f64>) {
    let r = matrix(10, flows, |l, s| f64::from((l * s + l * l).sin() > 0.4 || (s - l) % 10.0 == 0.0));
    (r, vector(10, |l| (3.0 + 2.0 * l.cos()) * flows as f64 / 30.0), vector(flows, |s| 2.0 + s.sin()))
}

/// The problem, its rates and its links.
fn sharing(flows: usize) -> (Problem, Variable, Constraint) {
    let (r, c, w) = network(flows);
    let mut problem = Problem::new();
    let x = problem.vector("x", flows);
    problem.minimize(-dot(constant("w", w), log(x)));
    problem.set_bounds(x, f64::NEG_INFINITY, 1.0);
    let links = problem.constrain("λ", constraint!(constant("R", r) * x <= constant("c", c)));
    (problem, x, links)
}

#[test]
fn prices_of_the_links() -> karush::Result<()> {
    let (problem, _, links) = sharing(30);
    assert_prints(&problem.lagrangian()?.relaxing_only([links])?, &["L(x; λ) = λᵀ(R x − c) − wᵀlog(x)"]);
    assert_prints(&problem.dual()?, &["maximise −cᵀλ − Σx.upper + wᵀlog((x.upper + Rᵀλ)/w) + Σw"]);
    assert!(problem.slater()?.holds());

    let solution = optimum(&problem);
    let prices = [0.0, 1.776208, 19.764762, 3.166755, 0.0, 0.0, 0.0, 1.365804, 11.124323, 9.695672];
    assert_value(solution.objective(), 126.63361116);
    assert_starts_with(&solution.multiplier(links)?, &prices);
    let report = problem.gap_report(solution.point(), solution.multipliers())?;
    assert!(report.gap.abs() < 1e-5, "{report}");
    Ok(())
}

#[test]
fn fixed_steps_close_the_bounds() -> karush::Result<()> {
    let ((problem, x, links), (r, c, w)) = (sharing(30), network(30));
    let lagrangian = problem.lagrangian()?.relaxing_only([links])?;
    assert_eq!(lagrangian.dual_function(&Multipliers::zero(&problem))?.value(), 0.0);
    let start = Multipliers::zero(&problem).with(links, 1.0)?;
    let rates = lagrangian.dual_function(&start)?.minimizer().unwrap().value(x)?;
    assert_starts_with(&rates, w.component_div(&r.row_sum_tr()).map(|x| x.min(1.0)).as_slice());

    let ascent = lagrangian.ascent().start_from(&start).step_rule(StepRule::Fixed(0.5)).repair(|point| {
        let rates = point.value(x)?;
        point.with(x, &rates / (&r * &rates).component_div(&c).max().max(1.0))
    });
    let history = ascent.solve_with(&Settings::new().max_iterations(1000).tolerance(1e-12))?.history;
    for (steps, lower, upper) in [
        (0, 75.0307852, 155.2924872),
        (1, 99.1312495, 152.1306792),
        (10, 121.9071530, 143.2337659),
        (100, 126.5935922, 128.4307104),
        (1000, 126.6336112, 126.6336113),
    ] {
        assert_value(history[steps].dual, lower);
        assert_value(history[steps].primal, upper);
    }
    Ok(())
}

#[test]
fn ten_thousand_flows() -> karush::Result<()> {
    let (problem, _, links) = sharing(10_000);
    let run = problem.lagrangian()?.relaxing_only([links])?.ascent().solve()?;
    assert_near(run.outcome.optimal()?.objective(), 40040.094854, 1e-7);
    Ok(())
}
