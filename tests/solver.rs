//! Compiled problems: whole loops, every place where a parameter may stand, switches, starts and limits.

use crate::common::models::{Fund, Springs};
use crate::common::{assert_all_near, assert_near, optimum, sines, tabulate};
use karush::prelude::*;
use karush::{Algorithm, Error, Parameter, Result};

#[test]
fn a_closed_loop_from_one_model_allocates_nothing() -> Result<()> {
    let springs = Springs::new();
    for method in [Method::Auto, Method::Admm] {
        let mut solver = springs.problem.compile_with(&Settings::new().method(method))?;
        assert_all_near(
            &springs.control(&mut solver, Springs::first_state().as_slice())?,
            &[0.3, 0.3, 0.1740202],
            1e-6,
        );
        let first = solver.solve()?.as_optimal()?;
        assert_near(first.objective(), 45.985461764, 1e-8);
        let prices = [-18.586144, -109.887664, -1.877288];
        assert_all_near(&first.multiplier(springs.start)?.as_slice()[..3], &prices, 1e-6);
        assert_all_near(
            &solver.sensitivity(springs.measured)?.as_slice()[..3],
            &prices.map(|price| -price),
            1e-6,
        );

        let (total, last) = springs.closed_loop(|state| {
            let mut input = [0.0; 3];
            let allocations =
                allocation_counter::measure(|| input = springs.control(&mut solver, state).unwrap());
            assert_eq!(allocations.count_total, 0);
            input
        });
        assert_near(total, 267.18741, 1e-6);
        assert_all_near(&last.as_slice()[..2], &[-0.0245100, -0.2197276], 1e-5);
    }
    Ok(())
}

/// Solves at a new value, and tells the number of allocations.
fn resolve(solver: &mut Solver, parameter: Parameter, value: f64) -> u64 {
    let run = || {
        solver.set_parameter(parameter, value).unwrap();
        solver.solve().unwrap().as_optimal().unwrap();
    };
    allocation_counter::measure(run).count_total
}

#[test]
fn a_frontier_from_one_model() -> Result<()> {
    let factors = DMatrix::from_fn(8, 200, |k, _| 0.1 * f64::from(k == 0)) + 0.1 * sines(8, 200);
    let returns = tabulate(200, |i| 0.06 + 0.03 * i.sin() + 0.02 * (i * i).sin());
    let mut problem = Problem::new();
    let (w, gamma) = (problem.vector("w", 200), problem.parameter("γ", 1.0, Sign::Positive));
    let risk = sum_squares(factors * w) + dot(tabulate(200, |i| 0.02 + 0.01 * (3.0 * i).cos()), square(w));
    problem.minimize(gamma * &risk - dot(&returns, w));
    let budget = problem.constrain("budget", constraint!(sum(w) == 1.0));
    problem.set_bounds(w, 0.0, 0.05);

    let mut solver = problem.compile()?;
    let mut known =
        [(-0.09967686098, 0.0908422, 21), (-0.07059168793, 0.0498408, 34), (-0.04216603717, 0.0307132, 43)]
            .into_iter();
    for j in 0..=50 {
        assert!(resolve(&mut solver, gamma, 10_f64.powf(-1.0 + f64::from(j) / 25.0)) == 0 || j == 0, "{j}");
        if let Some((objective, price, count)) = (j % 25 == 0).then(|| known.next()).flatten() {
            let solution = solver.solve()?.as_optimal()?.clone();
            assert_near(solution.objective(), objective, 1e-8);
            assert_near(solution.multiplier(budget)?[0], price, 1e-6);
            assert_eq!(solution.entries(w)?.iter().filter(|&&share| share > 1e-6).count(), count);
            assert_near(solver.sensitivity(gamma)?[0], solution.evaluate(&risk)?[0], 1e-9);
        }
    }
    Ok(())
}

#[test]
fn a_lasso_path_from_one_model() -> Result<()> {
    let (a, largest) = (sines(60, 150), 29.854957565);
    let b = &a * DVector::from(tabulate(150, |j| f64::from(j % 15.0 == 0.0) * j.cos()))
        + DVector::from(tabulate(60, |i| 0.1 * (i * i).sin()));
    let mut problem = Problem::new();
    let (x, t) = (problem.vector("x", 150), problem.parameter("t", largest, Sign::Nonnegative));
    problem.minimize(0.5 * sum_squares(&a * x - &b) + t * norm_1(x));

    let mut solver = problem.compile()?;
    for j in 1..=50 {
        assert!(resolve(&mut solver, t, largest * 10_f64.powf(-f64::from(j) / 25.0)) == 0 || j == 1, "{j}");
        let entries = solver.solve()?.as_optimal()?.entries(x)?;
        assert!(entries.iter().all(|entry| *entry == 0.0 || entry.abs() > 1e-6), "{j}");
        if let Some((objective, count)) = [(25, (18.323233557, 11)), (50, (2.0256288766, 34))]
            .iter()
            .find(|row| row.0 == j)
            .map(|row| row.1)
        {
            let solution = solver.solve()?.as_optimal()?;
            assert_near(solution.objective(), objective, 1e-7);
            assert_eq!(solution.entries(x)?.iter().filter(|entry| entry.abs() > 1e-6).count(), count);
        }
    }
    Ok(())
}

#[test]
fn warm_starts_that_keep_losing_are_given_up_and_tried_again_later() -> Result<()> {
    lose_and_try_again(Fund::with_ridge(30, 60, Some(1e-6)), Algorithm::AugmentedLagrangian, 100)?;
    // A step of the simplex method costs far less than a factorisation.
    lose_and_try_again(Fund::new(30, 60), Algorithm::Simplex, 200)
}

fn lose_and_try_again(Fund { mut problem, limit }: Fund, warm: Algorithm, most_extra: usize) -> Result<()> {
    let (mut solver, mut extra) = (problem.compile()?, 0);
    // Between these limits nearly every active constraint changes.
    for value in [0.05, 0.2].repeat(6) {
        solver.set_parameter(limit, value)?;
        problem.set_parameter(limit, value)?;
        let (found, fresh) = (solver.solve()?.as_optimal()?, problem.solve()?.optimal()?);
        assert_near(found.objective(), fresh.objective(), 1e-8);
        extra += found.statistics().iterations.saturating_sub(fresh.statistics().iterations);
    }
    assert!(extra < most_extra, "{extra}");
    let is_warm = |outcome: &Outcome| outcome.statistics().algorithm == Some(warm);
    assert!((0..32).any(|_| is_warm(solver.solve().unwrap())));
    assert!((0..5).all(|_| is_warm(solver.solve().unwrap())));
    Ok(())
}

#[test]
fn a_warm_answer_is_judged_on_the_atoms() -> Result<()> {
    let mut problem = Problem::new();
    let (x, t) = (problem.vector("x", 20), problem.parameter("t", 1.0, Sign::Positive));
    let cost = norm(x - tabulate(20, f64::sin)) + 0.2 * t * norm_1(x);
    problem.minimize(&cost);
    let idle = problem.constrain("idle", constraint!(norm(x) <= 1e-3));
    let mut solver = problem.compile_with(&Settings::new().method(Method::Admm).tolerance(1e-3))?;
    solver.set_enabled(idle, false)?;
    for value in [1.0, 1.1] {
        solver.set_parameter(t, value)?;
        let solution = solver.solve()?.as_optimal()?;
        assert_eq!(solution.statistics().algorithm, Some(Algorithm::Admm));
        assert_near(solution.objective(), solution.evaluate_scalar(&cost)?, 1e-14);
    }
    Ok(())
}

type Statement = fn(&mut Problem, Expr, [Expr; 3]);

/// Each has a vector `x`, and the parameters `s > 0`, a vector `v` and a square matrix `m`.
const STATEMENTS: [Statement; 15] = [
    |p, x, [s, v, _]| {
        let q = [[2.0, 1.0, 0.5], [0.0, 3.0, 1.0], [0.5, 0.0, 2.0]];
        p.minimize(quad_form(&x, q) + quad_form(&x - v, q) + s * quad_form(x - 1.0, q))
    },
    |p, x, [s, v, _]| {
        let squares = sum_squares(&x - v);
        p.minimize(2.0 * &squares - s * squares + dot(&x + 1.0, x))
    },
    |p, x, [s, v, m]| {
        p.minimize(sum_squares(&x - 3.0));
        p.constrain("fixed", constraint!(sum(&x) + 1.0 <= 2.0 * s));
        p.constrain("rows", constraint!(m * x + v <= [0.0, f64::INFINITY, 1.0]));
    },
    |p, x, [s, v, m]| p.minimize(sum_squares(m * &x - v) + s * sum_squares(x)),
    |p, x, [s, v, m]| p.minimize(quad_form(&x - v, m.transpose() * &m) + sum(x) / s),
    |p, x, [s, v, _]| p.minimize(&s * quad_form(&x, DMatrix::identity(3, 3)) + &s * &s * dot(v, x)),
    |p, x, [s, v, m]| p.maximize(dot(&m * (&m * v), &x) - sqrt(s) * sum_squares(x)),
    |p, x, [s, v, _]| {
        p.minimize(
            dot(&x, &x) + 0.1 * s * x.at(0) * x.at(1) + quad_form(&v, DMatrix::identity(3, 3)) * x.at(2),
        )
    },
    |p, x, [s, v, m]| {
        p.minimize(sum_squares(&x - 3.0));
        p.constrain("rows", constraint!(-&s <= m * x + v <= 2.0 * &s));
    },
    |p, x, [s, v, _]| p.minimize(norm_1(&x - v) + s * sum_squares(x)),
    |p, x, [s, v, m]| p.minimize(s * norm(m * &x - v) + sum_squares(x - 2.0)),
    |p, x, [s, v, m]| {
        p.minimize(dot(v, &x));
        p.constrain("ball", constraint!(s * sum_squares(&x) + sum_squares(m * &x) <= 1.0));
    },
    |p, x, [s, v, _]| p.minimize(norm_1(&x - &v) + 0.5 * s * x.at(0) / 2.0 + sum_squares(pos(x - v))),
    |p, x, [s, v, _]| p.minimize(log_sum_exp(times(v, &x)) + exp(s) * sum_squares(x)),
    |p, x, [s, v, _]| {
        let bowl = Function::convex("bowl", 3, |x| x[0].cosh() + x[1].powi(2) + x[2].cosh()).unwrap();
        p.minimize(s * bowl.at(&x - v) + sum_squares(x));
    },
];

#[test]
fn a_parameter_may_stand_anywhere_and_has_the_slope_of_the_optimal_value() -> Result<()> {
    for (number, state) in STATEMENTS.iter().enumerate() {
        let mut problem = Problem::new();
        let x = problem.vector("x", 3);
        // Zeros at first must not fix the pattern.
        let parameters = [
            problem.parameter("s", 1.0, Sign::Positive),
            problem.parameter("v", [0.0, 1.0, 0.0], Sign::Any),
            problem.parameter("m", DMatrix::identity(3, 3), Sign::Any),
        ];
        state(&mut problem, x.to_expr(), parameters.map(|parameter| parameter.to_expr()));
        let mut solver = problem.compile_with(&Settings::new().tolerance(1e-10))?;
        for round in [1.0, 2.0] {
            let values = [
                vec![0.7 * round],
                tabulate(3, |i| (i + round).sin()),
                tabulate(9, |k| f64::from(k % 4.0 == 1.0) + 0.3 * (k * round).cos()),
            ];
            for (&parameter, values) in parameters.iter().zip(&values) {
                solver.set_parameter(parameter, values)?;
                problem.set_parameter(parameter, values)?;
            }
            let (found, expected) =
                (solver.solve()?.as_optimal()?.objective(), optimum(&problem).objective());
            assert!((found - expected).abs() < 1e-8, "{number}: {found} {expected}");
            for (&parameter, values) in parameters.iter().zip(&values) {
                let direction = DVector::from(tabulate(values.len(), f64::cos));
                let [ahead, behind] = [1e-4, -1e-4].map(|step| {
                    let mut moved = problem.clone();
                    moved
                        .set_parameter(parameter, DVector::from(values.clone()) + step * &direction)
                        .unwrap();
                    optimum(&moved).objective()
                });
                let slope =
                    DVector::from_column_slice(solver.sensitivity(parameter)?.as_slice()).dot(&direction);
                assert!(
                    (slope - (ahead - behind) / 2e-4).abs() < 1e-4 * (1.0 + slope.abs()),
                    "{number}: {slope} {}",
                    (ahead - behind) / 2e-4
                );
            }
        }
    }
    Ok(())
}

#[test]
fn values_that_break_the_problem_are_refused_and_others_then_serve() -> Result<()> {
    for is_atom in [false, true] {
        let mut problem = Problem::new();
        let (x, weight) = (problem.scalar("x"), problem.parameter("weight", 0.0, Sign::Any));
        problem.minimize(weight * if is_atom { abs(x) } else { square(x) } + square(x - 2.0));
        let mut solver = problem.compile()?;
        assert!(solver.sensitivity(weight).is_err());
        assert!(
            solver.set_parameter(weight, [1.0, 2.0]).is_err()
                && solver.set_parameter(weight, [f64::NAN]).is_err()
        );
        solver.solve()?.as_optimal()?;
        assert!(solver.sensitivity(weight).map_or(is_atom, |slope| (slope[0] - 4.0).abs() < 1e-6));
        solver.set_parameter(weight, [-3.0])?;
        assert!(matches!(solver.solve(), Err(Error::NotConvex { .. } | Error::Composition { .. })));
        solver.set_parameter(weight, 1.0)?;
        assert_near(solver.solve()?.as_optimal()?.value(x)?, if is_atom { 1.5 } else { 1.0 }, 1e-7);
    }
    Ok(())
}

#[test]
fn constraints_are_switched_off_and_on() -> Result<()> {
    for method in [Method::Auto, Method::Admm, Method::InteriorPoint] {
        let mut problem = Problem::new();
        let x = problem.vector("x", 2);
        problem.maximize(sum(x));
        let bounds = problem.set_bounds(x, -4.0, 4.0);
        let (cap, floor) = (
            problem.constrain("cap", constraint!(sum(x) == 5.0)),
            problem.constrain("floor", constraint!(x.at(0) >= -1.0)),
        );
        let ball = (method != Method::Auto)
            .then(|| problem.constrain("ball", Relation::second_order_cone(2_f64.sqrt(), x)));
        let tight = ball.unwrap_or_else(|| problem.constrain("tight", constraint!(x <= 1.0)));
        let mut solver = problem.compile_with(&Settings::new().method(method))?;
        assert_eq!(solver.solve()?.status(), Status::Infeasible);
        for (constraint, is_enabled, value) in [
            (tight, false, 5.0),
            (cap, false, 8.0),
            (bounds.upper(), false, f64::INFINITY),
            (tight, true, 2.0),
            (floor, false, 2.0),
        ] {
            solver.set_enabled(constraint, is_enabled)?;
            let outcome = solver.solve()?;
            let proved = outcome.certify()?;
            assert!((proved.lower.unwrap()..=proved.upper.unwrap()).contains(&value), "{method:?} {value}");
            match outcome {
                Outcome::Unbounded(_) => assert!(value.is_infinite()),
                outcome => {
                    assert_near(outcome.as_optimal()?.objective(), value, 1e-7);
                    assert!(is_enabled || outcome.as_optimal()?.multiplier(constraint)?.amax() == 0.0);
                }
            }
        }
    }
    Ok(())
}

#[test]
fn a_proof_is_of_the_switches_at_its_own_solve() -> Result<()> {
    let parabola = Function::convex("parabola", 1, |u| (u[0] - 7.0) * (u[0] - 7.0))?;
    // Each holds x at 5 or more. With it off, x falls to −3, or to the edge of the root's domain.
    let floors: [(&dyn Fn(Expr) -> Relation, f64); 4] = [
        (&|x| constraint!(x >= 5.0), -3.0),
        (&|x| constraint!(abs(x - 7.0) <= 2.0), -3.0),
        (&|x| constraint!(sqrt(x - 1.0) >= 2.0), 1.0),
        (&|x| constraint!(parabola.at(x) <= 4.0), -3.0),
    ];
    for (floor, relaxed) in floors {
        let mut problem = Problem::new();
        let x = problem.scalar("x");
        problem.minimize(x);
        problem.set_bounds(x, -3.0, 20.0);
        let floor = problem.constrain("floor", floor(x.to_expr()));
        let (mut solver, mut outcomes) = (problem.compile()?, Vec::new());
        for is_enabled in [true, false, true] {
            solver.set_enabled(floor, is_enabled)?;
            outcomes.push(solver.solve()?.clone());
        }
        for (outcome, value) in outcomes.iter().zip([5.0, relaxed, 5.0]) {
            let proved = outcome.certify()?;
            assert!(proved.gap() < 1e-4, "{value}: {proved}");
            assert!((proved.lower.unwrap()..=proved.upper.unwrap()).contains(&value));
        }
    }
    Ok(())
}

#[test]
fn a_start_is_used_and_a_run_that_is_cut_short_goes_on() -> Result<()> {
    let mut springs = Springs::new();
    springs.problem.set_parameter(springs.measured, Springs::first_state())?;
    let mut solver = springs.problem.compile_with(&Settings::new().max_iterations(5))?;
    let Outcome::Stopped(stopped) = solver.solve()? else { panic!("five steps are too few") };
    assert!(
        stopped.reason == Status::IterationLimit
            && stopped.best.least_tolerance() > 1e-8
            && stopped.best.primal_residual() < 1.0
    );
    assert!((0..20).any(|_| solver.solve().unwrap().status() == Status::Optimal));

    let (known, mut solver) =
        (optimum(&springs.problem), springs.problem.compile_with(&Settings::new().max_iterations(3))?);
    solver.start_from(known.point(), known.multipliers())?;
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(solver.solve().unwrap().status(), Status::Optimal)).join().unwrap()
    });
    Ok(())
}

#[test]
fn values_that_the_conic_form_relied_on_have_it_made_again() -> Result<()> {
    let statements: [fn(&mut Problem, Expr, Expr); 3] = [
        |p, x, g| p.minimize(sum_squares(&x + 2.0) - g * sum(entropy(x))),
        |p, x, g| p.minimize(sqrt(&g * sum_squares(&x - 1.0) + g + 1.0) + sum_squares(x)),
        |p, x, g| {
            p.minimize(sum(&x));
            p.constrain(
                "ball",
                constraint!(quad_form(x, g * DMatrix::identity(2, 2) + diagonal_matrix([1.0, 2.0])) <= 1.0),
            );
        },
    ];
    for state in statements {
        let mut problem = Problem::new();
        let (x, g) = (problem.vector("x", 2), problem.parameter("g", 1.0, Sign::Nonnegative));
        state(&mut problem, x.to_expr(), g.to_expr());
        let mut solver = problem.compile()?;
        for value in [1.0, 3.0, 0.0] {
            solver.set_parameter(g, value)?;
            problem.set_parameter(g, value)?;
            assert_near(solver.solve()?.as_optimal()?.objective(), optimum(&problem).objective(), 1e-7);
        }
        assert!(matches!(solver.sensitivity(g), Err(Error::Unsupported { .. })));
    }
    Ok(())
}

#[test]
fn an_observer_and_new_settings_are_heeded() -> Result<()> {
    let mut springs = Springs::new();
    springs.problem.set_parameter(springs.measured, Springs::first_state())?;
    let mut solver = springs.problem.compile()?;
    for method in [Method::Auto, Method::InteriorPoint, Method::Admm] {
        solver.set_settings(&Settings::new().method(method));
        assert_eq!(
            solver.solve_observed(|_| std::ops::ControlFlow::Break(()))?.status(),
            Status::Interrupted
        );
        assert_near(solver.solve()?.as_optimal()?.objective(), 45.985461764, 1e-7);
    }
    Ok(())
}

#[test]
fn the_slope_by_a_vanishing_weight_is_right_or_refused() -> Result<()> {
    for weight in [1e-2, 1e-6, 1e-12] {
        let mut problem = Problem::new();
        let (x, g) = (problem.scalar("x"), problem.parameter("g", weight, Sign::Positive));
        problem.minimize(x + 100.0);
        problem.constrain("bowl", constraint!(g * square(x) - x <= 1.0));
        let mut solver = problem.compile()?;
        let least = solver.solve()?.as_optimal()?.value(x)?;
        match solver.sensitivity(g) {
            Ok(slope) => assert_near(slope[0], least * least / (1.0 - 2.0 * weight * least), 1e-3),
            Err(error) => assert!(weight < 1e-3, "{error}"),
        }
    }
    Ok(())
}

#[test]
fn a_new_start_leaves_the_last_sensitivity_alone() -> Result<()> {
    let mut problem = Problem::new();
    let (x, floor) = (problem.scalar("x"), problem.parameter("floor", 3.0, Sign::Any));
    problem.minimize(square(x));
    problem.constrain("λ", constraint!(x >= floor));
    let mut solver = problem.compile()?;
    solver.solve()?;
    solver.start_from(&Point::zero(&problem), &Multipliers::zero(&problem))?;
    assert_near(solver.sensitivity(floor)?[0], 6.0, 1e-6);
    Ok(())
}
