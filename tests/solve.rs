//! Outcomes, limits and convexity.

use std::ops::ControlFlow;
use std::time::Duration;

use crate::common::*;
use karush::nalgebra::dmatrix;
use karush::prelude::*;
use karush::{Error, Result};

/// The nearest point to `sin(j)` in a polyhedron of 30 dimensions.
fn projection() -> Problem {
    let mut problem = Problem::new();
    let x = problem.vector("x", 30);
    problem.minimize(sum_squares(x - tabulate(30, f64::sin)));
    problem.constrain("faces", constraint!(sines(20, 30) * x <= 0.1));
    problem
}

/// The outcome, directly and by way of the dual.
fn both_ways(problem: &Problem) -> [Outcome; 2] {
    [problem.solve().unwrap(), problem.solve_with(&Settings::new().through(Through::Dual)).unwrap()]
}

#[test]
fn infeasibility_comes_with_the_contradiction() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    problem.minimize(x + 2.0 * y);
    let rows = [
        problem.constrain("need", constraint!(x + y >= 1.00005)),
        problem.constrain("slope", constraint!(2.0 * x - y <= 0.2)),
        problem.constrain("roof", constraint!(y <= 0.6)),
    ];
    for outcome in both_ways(&problem) {
        let Outcome::Infeasible(proof) = outcome else { panic!("{outcome:?}") };
        let weights = rows.map(|row| proof.multipliers.value(row).unwrap()[0]);
        assert_all_near(&weights.map(|weight| weight / weights[0]), &[1.0, 0.5, 1.5], 1e-8);
    }
    Ok(())
}

#[test]
fn crossed_bounds_are_their_own_contradiction() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    let bounds = problem.set_bounds(x, [0.0, 2.5], 1.5);
    let Outcome::Infeasible(proof) = problem.solve()? else { panic!() };
    assert_eq!(proof.multipliers.value(bounds.lower())?.as_slice(), [0.0, 1.0]);
    assert_eq!(proof.multipliers.value(bounds.upper())?.as_slice(), [0.0, 1.0]);
    Ok(())
}

#[test]
fn unboundedness_comes_with_a_point_and_a_direction() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    problem.set_bounds(x, 0.0, f64::INFINITY);
    problem.maximize(x.at(0) + x.at(1) - square(x.at(0) - x.at(1)) - square(x.at(2)));
    let need = problem.constrain("need", constraint!(x.at(0) + x.at(2) >= 1.0));
    for outcome in both_ways(&problem) {
        let Outcome::Unbounded(proof) = outcome else { panic!("{outcome:?}") };
        assert!(problem.is_feasible(&proof.point, 1e-8)?);
        assert_all_near(
            proof.direction.value(x)?.normalize().as_slice(),
            &[0.5_f64.sqrt(), 0.5_f64.sqrt(), 0.0],
            1e-8,
        );
    }
    assert!(problem.constraint_at(need, &Point::zero(&problem))?[0] > 0.0);

    // The same direction proves nothing once no point is feasible.
    problem.constrain("impossible", constraint!(x.at(2) <= -1.0));
    assert_eq!(both_ways(&problem).map(|outcome| outcome.status()), [Status::Infeasible; 2]);
    Ok(())
}

#[test]
fn a_large_solution_is_not_mistaken_for_infeasibility() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 8);
    problem.minimize(x.at(7));
    problem.constrain("first", constraint!(x.at(0) >= 1.0));
    problem.constrain("growth", constraint!(x.slice(1..) >= 1000.0 * x.slice(..7)));
    match problem.solve()? {
        Outcome::Optimal(solution) => assert_near(solution.objective(), 1e21, 1e-5),
        outcome => assert!(matches!(outcome, Outcome::Stopped(_)), "{outcome:?}"),
    }
    Ok(())
}

#[test]
fn a_large_solution_does_not_hide_a_contradiction() -> Result<()> {
    for (cost, distance, floor) in [(1.0, 1e-3, 1e6), (0.0, 1.0, 1e9), (-1.0, 1.0, 1e9)] {
        let mut problem = Problem::new();
        let (x, y) = (problem.scalar("x"), problem.scalar("y"));
        problem.minimize(cost * x);
        problem.set_bounds(x, floor, f64::INFINITY);
        problem.constrain("apart", constraint!(x - y >= distance));
        problem.constrain("together", constraint!(x - y <= 0.0));
        assert_eq!(problem.solve()?.status(), Status::Infeasible);
    }
    Ok(())
}

#[test]
fn nearly_a_ray_is_no_ray() -> Result<()> {
    let (mut problem, nearly_one) = (Problem::new(), 1.0 + 1e-10);
    let x = problem.vector("x", 2);
    problem.minimize(quad_form(x, dmatrix![nearly_one, -1.0; -1.0, nearly_one]) - sum(x));
    assert_ne!(problem.solve()?.status(), Status::Unbounded);
    problem.minimize(0.0);
    problem.set_bounds(x, 0.0, f64::INFINITY);
    problem.constrain("wedge", constraint!(dmatrix![-1.0, 1.0; 1.0, -nearly_one] * x <= [-1.0, 0.0]));
    assert_ne!(problem.solve()?.status(), Status::Infeasible);
    Ok(())
}

#[test]
fn a_fit_far_from_the_origin_keeps_its_small_residual() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    for (data, least) in [([1000000.1, 1000000.2, 1000000.6], 0.14), ([1e8, 1e8 + 1.0, 1e8 + 2.0], 2.0)] {
        for objective in [sum_squares(x - data), data.iter().map(|value| square(x - value)).sum()] {
            problem.minimize(objective);
            let values = [problem.solve()?, problem.dual()?.problem().solve()?]
                .map(|outcome| outcome.optimal().unwrap().objective());
            assert_all_near(&values, &[least; 2], 1e-7);
        }
    }
    Ok(())
}

#[test]
fn the_answer_does_not_depend_on_units() -> Result<()> {
    for (cost, row, column) in [(1e-12, 1.0, 1.0), (1e12, 1e-9, 1.0), (1.0, 1e9, 1e-9), (1e-6, 1e-6, 1e9)] {
        let mut problem = Problem::new();
        let raw = problem.vector("x", 2);
        let x = times([column, 1.0], raw);
        problem.minimize(cost * sum_squares(&x - [3.0, 1.0]));
        problem.constrain("cap", constraint!(row * sum(&x) <= row * 3.0));
        problem.set_bounds(raw, -1e18, 1e18);
        assert_all_near(problem.solve()?.optimal()?.evaluate(x)?.as_slice(), &[2.5, 0.5], 1e-4);
    }
    Ok(())
}

#[test]
fn no_status_rests_on_rounding_in_the_models_own_sums() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    problem.minimize(0.1 * x + 0.2 * x - 0.3 * x);
    problem.constrain("zero", constraint!(y == 0.0));
    problem.constrain("also zero", constraint!(y + 0.1 + 0.2 == 0.3));
    assert_eq!(both_ways(&problem).map(|outcome| outcome.status()), [Status::Optimal; 2]);
    Ok(())
}

#[test]
fn empty_and_fixed_problems_are_ordinary() -> Result<()> {
    let mut problem = Problem::new();
    problem.maximize(4.0);
    assert_eq!(optimum(&problem).objective(), 4.0);
    let (x, none) = (problem.vector("x", 2), problem.vector("none", 0));
    let fixed = problem.set_bounds(x, [1.0, 2.0], [1.0, 2.0]);
    problem.minimize(sum_squares(x) + sum(none));
    problem.constrain("nothing", constraint!(none >= 1.0));
    problem.constrain("holds", constraint!(0.1 * x.at(0) + 0.1 * x.at(1) == 0.3));
    for outcome in both_ways(&problem) {
        let solution = outcome.optimal()?;
        assert_near(solution.objective(), 5.0, 1e-8);
        assert_eq!(solution.value(x)?.as_slice(), [1.0, 2.0]);
    }
    assert_eq!(optimum(&problem).multiplier(fixed)?.as_slice(), [-2.0, -4.0]);
    problem.constrain("fails", constraint!(1.0 >= 2.0));
    assert_eq!(problem.solve()?.status(), Status::Infeasible);
    Ok(())
}

#[test]
fn least_squares_of_every_shape_match_the_normal_equations() -> Result<()> {
    // Multiplied out sparsely, multiplied out densely, and lifted.
    for (rows, columns) in [(5, 3), (400, 80), (10, 120)] {
        let (a, b) = (sines(rows, columns), DVector::from(tabulate(rows, f64::cos)));
        let mut problem = Problem::new();
        let x = problem.vector("x", columns);
        problem.minimize(sum_squares(&a * x - &b) + sum_squares(x));
        let normal = a.transpose() * &a + DMatrix::identity(columns, columns);
        let expected = normal.cholesky().unwrap().solve(&(a.transpose() * b));
        assert_all_near(optimum(&problem).value(x)?.as_slice(), expected.as_slice(), 1e-9);
    }
    Ok(())
}

#[test]
fn a_dense_problem_reaches_its_planted_solution() -> Result<()> {
    let (n, m) = (150, 260);
    let (a, root, x0) = (sines(m, n), sines(n, n), DVector::from(tabulate(n, f64::cos)));
    let p = root.transpose() * &root + DMatrix::identity(n, n);
    // Ten equalities, forty rows that bind from above, and the rest slack.
    let y = DVector::from(tabulate(m, |i| if i <= 50.0 { 1.0 + i.sin().abs() } else { 0.0 }));
    let (v, q) = (&a * &x0, -(&p * &x0 + a.transpose() * &y));
    let lower = &v - DVector::from(tabulate(m, |i| if i <= 10.0 { 0.0 } else { 5.0 }));
    let upper = &v + DVector::from(tabulate(m, |i| if i <= 50.0 { 0.0 } else { 1.0 }));
    let (problem, x, rows) = Problem::from_matrices(&p, &q, &a, &lower, &upper);
    let solution = optimum(&problem);
    assert_all_near(solution.value(x)?.as_slice(), x0.as_slice(), 1e-6);
    assert_all_near(solution.multiplier(rows)?.as_slice(), y.as_slice(), 1e-5);
    Ok(())
}

#[test]
fn one_triangle_of_a_hessian_is_refused() -> Result<()> {
    let solve =
        |p: DMatrix<f64>| Problem::from_matrices(&p, [1.0, 1.0], [[1.0, 1.0]], [1.0], [1.0]).0.solve();
    // On x + y = 1 the objective is 2x² − x + 2.
    assert_near(solve(dmatrix![4.0, 1.0; 1.0 + 1e-15, 2.0])?.optimal()?.objective(), 1.875, 1e-8);
    for triangle in [dmatrix![4.0, 1.0; 0.0, 2.0], dmatrix![4e9, 0.0; 1.0, 2e-9]] {
        let message = solve(triangle).unwrap_err().to_string();
        assert!(message.contains(file!()) && message.contains("symmetric P"), "{message}");
    }
    Ok(())
}

#[test]
fn convexity_is_judged_on_the_whole_objective() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.set_bounds(x, -1.0, 1.0);
    let saddles = [
        quad_form(x, dmatrix![1.0, -3.0; -3.0, 1.0]),
        x.at(0) * x.at(1),
        square(sum(x)) - 1e-6 * square(x.at(0)),
        -sum_squares(x),
    ];
    for saddle in saddles {
        problem.minimize(saddle);
        assert!(matches!(problem.solve(), Err(Error::NotConvex { needed: "convex", .. })));
        assert!(matches!(problem.dual(), Err(Error::NotConvex { .. })));
    }
    problem.maximize(sum_squares(x));
    assert!(problem.solve().unwrap_err().to_string().contains("not concave"));
    problem.minimize(sum_squares(x) + x.at(0) * x.at(1) - 1.5 * sum(x));
    assert_near(optimum(&problem).objective(), -0.75, 1e-9);
    Ok(())
}

#[test]
fn the_observer_sees_every_iterate_and_can_stop() -> Result<()> {
    let (problem, mut seen) = (projection(), Vec::new());
    let outcome = problem.solve_observed(&Settings::new(), |iterate| {
        assert_near(problem.objective_at(iterate.point()).unwrap(), iterate.objective(), 1e-12);
        seen.push(iterate.statistics().iterations);
        ControlFlow::Continue(())
    })?;
    assert_eq!(seen, (0..=outcome.statistics().iterations).collect::<Vec<_>>());
    assert_eq!(outcome.optimal()?.objective(), problem.solve()?.optimal()?.objective());

    let impatient = |iterate: &karush::Solution| {
        if iterate.statistics().iterations == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let outcome = problem.solve_observed(&Settings::new(), impatient)?;
    assert_eq!((outcome.status(), outcome.statistics().iterations), (Status::Interrupted, 2));
    Ok(())
}

#[test]
fn limits_return_the_best_point_and_no_claim() -> Result<()> {
    let problem = projection();
    let Outcome::Stopped(stopped) = problem.solve_with(&Settings::new().max_iterations(2))? else { panic!() };
    assert_eq!((stopped.reason, stopped.best.statistics().iterations), (Status::IterationLimit, 2));
    assert!(stopped.best.relative_gap() > 1e-8 && stopped.best.relative_gap() < 1.0);
    let outcome = problem.solve_with(&Settings::new().time_limit(Duration::ZERO))?;
    assert!(matches!(outcome.optimal(), Err(Error::NotOptimal { status: Status::TimeLimit, .. })));
    assert_eq!(problem.solve_with(&Settings::new().tolerance(1e-30))?.status(), Status::Inaccurate);
    for tolerance in [0.0, -1.0, 1.0, f64::NAN] {
        assert!(matches!(
            problem.solve_with(&Settings::new().tolerance(tolerance)),
            Err(Error::InvalidArgument { .. })
        ));
    }
    Ok(())
}
