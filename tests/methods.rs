//! One suite of problems that every method must pass, with the interior point's answers for reference.

use std::ops::ControlFlow;
use std::time::Duration;

use crate::common::models::Flows;
use crate::common::{assert_all_near, assert_near, optimum, rings_of, sines, tabulate};
use karush::prelude::*;
use karush::{Result, Through};

const METHODS: [Method; 4] =
    [Method::InteriorPoint, Method::Admm, Method::AugmentedLagrangian, Method::DualAscent];

fn problem(state: impl FnOnce(&mut Problem, karush::Variable)) -> Problem {
    let mut problem = Problem::new();
    let x = problem.vector("x", 6);
    state(&mut problem, x);
    problem
}

/// Each has one solution, and one set of multipliers.
fn suite() -> Vec<Problem> {
    let (a, c) = (sines(3, 6), tabulate(6, f64::cos));
    vec![
        problem(|p, x| p.minimize(sum_squares(sines(9, 6) * x - 1.0))),
        problem(|p, x| {
            p.maximize(dot(&c, x));
            p.set_bounds(x, 0.0, f64::INFINITY);
            p.constrain("rows", constraint!(a.abs() * x <= [1.0, 2.0, 1.5]));
        }),
        problem(|p, x| {
            p.minimize(dot(tabulate(6, f64::exp), square(x - &c)));
            p.set_bounds(x, [-0.5, -0.5, -0.5, 0.2, -0.5, -0.5], [0.5, 0.5, 0.5, 0.2, 0.5, 0.5]);
            p.constrain("band", constraint!(0.1 <= &a * x <= 0.3));
        }),
        problem(|p, x| {
            p.minimize(sum_squares(x - &c) + 0.5 * norm_1(x));
            p.constrain("sum", constraint!(sum(x) == 2.0));
        }),
        problem(|p, x| {
            p.minimize(dot(&c, x));
            p.constrain("ball", constraint!(norm(x) <= 1.0));
            p.constrain("cut", constraint!(sum(x) >= 0.5));
        }),
        problem(|p, x| {
            p.minimize(sum_squares(x - &c));
            p.constrain("cone", Relation::second_order_cone(x.at(0), x.select(1..4)));
            p.constrain("disc", constraint!(sum_squares(x.select(4..6)) <= 0.25));
        }),
        problem(|p, x| {
            p.maximize(geo_mean(x) - 0.1 * log_sum_exp(x));
            p.constrain("budget", constraint!(dot(tabulate(6, f64::sqrt), x) <= 3.0));
        }),
        problem(|p, x| {
            let matrix = p.symmetric("X", 3);
            p.minimize(dot(sines(3, 3), matrix) + sum_squares(x));
            p.constrain("trace", constraint!(trace(matrix) == 1.0));
            p.constrain("cone", Relation::semidefinite(matrix));
        }),
        Flows::new(30).problem,
    ]
}

#[test]
fn every_method_finds_the_same_points_and_multipliers() -> Result<()> {
    for (number, problem) in suite().iter().enumerate() {
        let known = optimum(problem);
        for method in METHODS {
            println!("problem {number} by {method:?}");
            let solution = problem.solve_with(&Settings::new().method(method))?.optimal()?;
            assert_all_near(
                &[solution.objective(), solution.dual_objective()],
                &[known.objective(); 2],
                1e-7,
            );
            assert_all_near(solution.point().entries(), known.point().entries(), 1e-4);
            let [found, expected] = [&solution, &known].map(|own| {
                Vec::from_iter(
                    own.multipliers().net_of_bounds().chain(own.multipliers().net_of_constraints()),
                )
            });
            assert_all_near(&found, &expected, 1e-3);
        }
    }
    Ok(())
}

#[test]
fn every_method_finds_rays() -> Result<()> {
    let empty = problem(|p, x| {
        p.minimize(sum_squares(x));
        p.set_bounds(x, 0.0, 1.0);
        p.constrain("far", constraint!(sum(x) >= 7.0));
    });
    let apart = problem(|p, x| {
        p.constrain("ball", constraint!(norm(x) <= 1.0));
        p.constrain("far", constraint!(sum(x) >= 3.0));
    });
    let endless = problem(|p, x| {
        p.minimize(square(x.at(0)) - x.at(1));
        p.constrain("wedge", constraint!(x.at(1) <= 2.0 * x.at(2) + 1.0));
    });
    for method in METHODS {
        let settings = Settings::new().method(method);
        let statuses =
            [&empty, &apart, &endless].map(|problem| problem.solve_with(&settings).unwrap().status());
        assert_eq!(statuses, [Status::Infeasible, Status::Infeasible, Status::Unbounded], "{method:?}");
    }
    Ok(())
}

#[test]
fn every_method_heeds_the_limits_and_the_observer() -> Result<()> {
    for problem in [&suite()[1], &suite()[6]] {
        for settings in METHODS.map(|method| Settings::new().method(method)) {
            let capped = problem.solve_with(&settings.clone().max_iterations(1))?;
            assert_eq!(
                (capped.status(), capped.statistics().iterations),
                (Status::IterationLimit, 1),
                "{settings:?}"
            );
            assert_eq!(
                problem.solve_with(&settings.clone().time_limit(Duration::ZERO))?.status(),
                Status::TimeLimit,
                "{settings:?}"
            );
            assert_eq!(
                problem.solve_observed(&settings, |_| ControlFlow::Break(()))?.status(),
                Status::Interrupted,
                "{settings:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn every_method_takes_the_dual_side_and_kernels() -> Result<()> {
    let (points, y) = rings_of(30, 0.7);
    let mut margin = Problem::new();
    let (w, b) = (margin.feature_vector("w", Rbf::with_sigma(1.0)?), margin.scalar("b"));
    margin.minimize(0.5 * w.norm_squared() + 2.0 * sum(hinge(times(&y, w.at(&points) + b))));
    for (problem, through) in [(&margin, Through::Auto), (&suite()[2], Through::Dual)] {
        for method in METHODS {
            let solution = problem.solve_with(&Settings::new().method(method).through(through))?.optimal()?;
            assert_near(solution.objective(), optimum(problem).objective(), 1e-7);
        }
    }
    Ok(())
}

#[test]
fn a_function_of_the_users_suits_all_but_admm() -> Result<()> {
    let bowl = Function::convex("bowl", 6, |x| x.iter().map(|x| x.cosh()).sum())?;
    let problem = problem(|p, x| {
        p.minimize(bowl.at(x));
        p.constrain("sum", constraint!(sum(x) == 6.0));
    });
    for method in METHODS {
        match problem.solve_with(&Settings::new().method(method)) {
            Err(error) => {
                assert!(method == Method::Admm && error.to_string().contains("use the interior point"))
            }
            Ok(outcome) => assert_near(outcome.optimal()?.objective(), 6.0 * 1_f64.cosh(), 1e-7),
        }
    }
    Ok(())
}
