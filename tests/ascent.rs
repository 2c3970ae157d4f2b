//! Dual ascent: the textbook's iterates, the default steps, recovery of the primal, and Lagrangian relaxation.

use crate::common::models::{Flows, transport};
use crate::common::{assert_all_near, assert_near, optimum, sines, tabulate};
use karush::prelude::*;
use karush::{Caveat, Constraint, Error, Result, Variable};

fn on_paper() -> (Problem, Variable) {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    problem.minimize(0.5 * dot([1.0, 2.0, 3.0], square(x)));
    problem.constrain("λ", constraint!(stack([x.at(0) - x.at(1), x.at(2)]) <= [-1.0, 2.0]));
    problem.constrain("μ", constraint!(sum(x) == 3.0));
    (problem, x)
}

/// Its minimisers jump between the corners of a box.
fn linear() -> (Problem, Variable, Constraint) {
    let mut problem = Problem::new();
    let x = problem.vector("x", 8);
    problem.maximize(dot(tabulate(8, |j| 2.0 + j.sin()), x));
    problem.set_bounds(x, 0.0, 1.0);
    let rows = problem.constrain("rows", constraint!(sines(3, 8).abs() * x <= 2.0));
    (problem, x, rows)
}

#[test]
fn projected_steps_give_the_iterates_worked_on_paper() -> Result<()> {
    let (problem, x) = on_paper();
    let ascent = problem.lagrangian()?.ascent();
    let history = ascent.clone().step_rule(StepRule::Fixed(0.5)).solve()?.history;
    assert_all_near(
        &[1, 2, 5, 10].map(|k| history[k].dual),
        &[3.125, 3.5677083333, 3.6660398911, 3.6666665306],
        1e-10,
    );
    for step in [
        StepRule::Fixed(0.5),
        StepRule::Diminishing(0.7),
        StepRule::Polyak(11.0 / 3.0),
        StepRule::Auto,
        StepRule::Bundle,
        StepRule::Augmented,
    ] {
        let run = ascent.clone().step_rule(step).solve_with(&Settings::new().tolerance(1e-4))?;
        assert!(
            run.history
                .iter()
                .all(|bounds| bounds.dual <= 11.0 / 3.0 + 1e-7 && 11.0 / 3.0 - 1e-7 <= bounds.primal),
            "{step:?}"
        );
        assert_all_near(run.outcome.optimal()?.entries(x)?, &[2.0 / 3.0, 5.0 / 3.0, 2.0 / 3.0], 1e-2);
    }
    Ok(())
}

#[test]
fn decomposition_gives_both_bounds_at_every_step() -> Result<()> {
    let Flows { problem, x, links, loads } = Flows::new(30);
    let ascent = problem.lagrangian()?.relaxing_only([links])?.ascent();
    let shrink = |point: Point| {
        let flows = point.value(x)?;
        point.with(x, &flows / (&loads * &flows).max().max(1.0))
    };
    let plain = ascent
        .clone()
        .step_rule(StepRule::Fixed(0.5))
        .start_from(&Multipliers::zero(&problem).with(links, 1.0)?)
        .repair(shrink);
    let history = plain.solve_with(&Settings::new().tolerance(1e-15).max_iterations(1000))?.history;
    let steps = [0, 1, 10, 100, 1000];
    assert_all_near(
        &steps.map(|k| history[k].dual),
        &[75.0307852, 99.1312495, 121.9071530, 126.5935922, 126.6336112],
        1e-9,
    );
    assert_all_near(
        &steps.map(|k| history[k].primal),
        &[155.2924872, 152.1306792, 143.2337659, 128.4307104, 126.6336113],
        1e-9,
    );

    let solution = ascent.solve()?.outcome.optimal()?;
    let prices = [0.0, 1.776208, 19.764762, 3.166755, 0.0, 0.0, 0.0, 1.365804, 11.124323, 9.695672];
    assert_all_near(solution.multiplier(links)?.as_slice(), &prices, 1e-5);
    assert!(solution.statistics().iterations < 100);
    Ok(())
}

#[test]
fn maximum_entropy_by_ascent_on_four_multipliers() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 50);
    problem.minimize(-sum(entropy(x)));
    let moments = problem.constrain("λ", constraint!(sines(3, 50) * x <= [-0.2, -0.1, 0.3]));
    let mass = problem.constrain("μ", constraint!(sum(x) == 1.0));
    let solution = problem.solve_with(&Settings::new().method(Method::DualAscent))?.optimal()?;
    assert_near(solution.objective(), -3.8632281674, 1e-8);
    assert_all_near(solution.multiplier(moments)?.as_slice(), &[0.4034594, 0.1946511, 0.0], 1e-6);
    assert_near(solution.multiplier(mass)?[0], 2.9633852, 1e-6);
    Ok(())
}

#[test]
fn where_the_minimiser_jumps_its_average_converges() -> Result<()> {
    let (problem, x, rows) = linear();
    let (known, ascent) = (optimum(&problem), problem.lagrangian()?.relaxing_only([rows])?.ascent());
    for (step, tolerance) in
        [(StepRule::Diminishing(1.0), 2e-3), (StepRule::Bundle, 1e-8), (StepRule::Auto, 1e-8)]
    {
        let run = ascent.clone().step_rule(step).solve_with(&Settings::new().tolerance(tolerance))?;
        assert!(run.history.iter().all(|bounds| bounds.dual >= known.objective() - 1e-7), "{step:?}");
        let solution = run.outcome.optimal()?;
        assert_near(solution.objective(), known.objective(), 2.0 * tolerance);
        assert!(
            problem.is_feasible(solution.point(), 3.0 * tolerance)?
                && solution.entries(x)?.iter().any(|x| (0.01..0.99).contains(x))
        );
    }
    Ok(())
}

#[test]
fn plain_ascent_says_why_it_fails_and_what_would_not() -> Result<()> {
    let (problem, _, rows) = linear();
    let everything = problem.lagrangian()?.ascent();
    let refusal = everything.clone().step_rule(StepRule::Fixed(0.1)).solve().unwrap_err().to_string();
    assert!(refusal.contains("not finite") && refusal.contains("method of multipliers"), "{refusal}");
    assert_eq!(everything.solve()?.outcome.status(), Status::Optimal);

    let jumping = problem.lagrangian()?.relaxing_only([rows])?.ascent().step_rule(StepRule::Fixed(0.1));
    let Outcome::Stopped(stopped) = jumping.solve_with(&Settings::new().max_iterations(200))?.outcome else {
        panic!("a fixed step cannot settle")
    };
    assert_eq!((stopped.reason, stopped.best.caveat()), (Status::IterationLimit, Some(Caveat::Zigzag)));
    let ascent = on_paper().0.lagrangian()?.ascent();
    assert!(
        ascent
            .clone()
            .step_rule(StepRule::Fixed(100.0))
            .solve()
            .unwrap_err()
            .to_string()
            .contains("StepRule::Auto")
    );
    assert!(ascent.step_rule(StepRule::Fixed(-1.0)).solve().is_err());
    Ok(())
}

#[test]
fn a_tiny_row_is_not_taken_for_met() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.minimize(square(x));
    problem.constrain("floor", constraint!(1e-10 * x >= 1e-10));
    assert_near(
        problem.solve_with(&Settings::new().method(Method::DualAscent))?.optimal()?.value(x)?,
        1.0,
        1e-6,
    );
    Ok(())
}

#[test]
fn relaxation_of_a_knapsack_gives_the_linear_bound_and_claims_no_more() -> Result<()> {
    let (mut problem, x, rows) = linear();
    let relaxed = optimum(&problem).objective();
    let whole = |problem: &Problem| {
        problem
            .lagrangian()?
            .relaxing_only([rows])?
            .with_minimizer(x, |slope, _| slope.map(|r| f64::from(r < 0.0)))
    };
    let Outcome::Stopped(stopped) = whole(&problem)?.ascent().solve()?.outcome else {
        panic!("there is a gap")
    };
    assert_eq!(stopped.reason, Status::BestBound);
    assert_near(stopped.best.dual_objective(), relaxed, 1e-8);
    assert!(stopped.best.entries(x)?.iter().all(|&taken| taken == 0.0 || taken == 1.0));
    assert!(problem.is_feasible(stopped.best.point(), 0.0)?);

    problem.maximize(x.at(0) - sum(x.select(1..8)));
    assert_eq!(whole(&problem)?.ascent().solve()?.outcome.optimal()?.objective(), 1.0);
    Ok(())
}

#[test]
fn the_best_bound_does_not_depend_on_units() -> Result<()> {
    for (cost, weight) in [(1.0, 2.0), (1e6, 2e-6), (1e12, 2.0)] {
        let mut problem = Problem::new();
        let x = problem.vector("x", 3);
        problem.maximize(cost * dot([3.0, 4.0, 5.0], x));
        problem.constrain("weight", constraint!(weight * sum(x) <= 1.5 * weight));
        problem.constrain("idle", constraint!(1e4 * sum(x) <= 2.5e4));
        let lagrangian =
            problem.lagrangian()?.with_minimizer(x, |slope, _| slope.map(|r| f64::from(r < 0.0)))?;
        let Outcome::Stopped(stopped) = lagrangian.ascent().solve()?.outcome else {
            panic!("there is a gap")
        };
        assert_eq!(stopped.reason, Status::BestBound);
        assert_near(stopped.best.dual_objective() / cost, 7.0, 1e-7);
    }
    Ok(())
}

#[test]
fn a_slight_slope_over_a_long_way_is_not_forgiven() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(x.at(0) - 1.0000005 * x.at(1));
    let (bounds, order) = (
        problem.set_bounds(x, 0.0, f64::INFINITY),
        problem.constrain("order", constraint!(x.at(1) <= x.at(0))),
    );
    problem.constrain("cap", constraint!(x.at(0) <= 1e6));
    let ascent = problem
        .lagrangian()?
        .keeping([bounds])?
        .ascent()
        .start_from(&Multipliers::zero(&problem).with(order, 1.0)?);
    let run = ascent.solve()?;
    assert!(run.history.iter().all(|bounds| bounds.dual < -0.4999 && bounds.primal > -0.5001));
    assert_near(run.outcome.optimal()?.objective(), -0.5, 1e-5);
    Ok(())
}

#[test]
fn a_slope_that_is_forgiven_is_charged_for() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(x.at(0) - (1.0 + 5e-14) * x.at(1));
    let bounds = problem.set_bounds(x, 0.0, f64::INFINITY);
    let order = problem.constrain("order", constraint!(x.at(1) <= x.at(0)));
    problem.constrain("cap", constraint!(x.at(0) <= 1e14));
    let start = Multipliers::zero(&problem).with(order, 1.0)?;
    let ascent = problem.lagrangian()?.keeping([bounds])?.ascent().start_from(&start);
    let run = ascent.step_rule(StepRule::Fixed(1e-30)).solve_with(&Settings::new().max_iterations(1))?;
    assert!(run.history[0].dual < -4.9 && run.outcome.best().unwrap().dual_objective() < -4.9);
    assert_ne!(run.outcome.status(), Status::Optimal);
    Ok(())
}

#[test]
fn entropic_transport_steps_back_from_an_overflow() -> Result<()> {
    let problem = transport(20, 0.02);
    let solution = problem.solve_with(&Settings::new().method(Method::DualAscent))?.optimal()?;
    assert_near(solution.objective(), -0.0846796108, 1e-8);
    assert!(solution.statistics().iterations < 100);
    Ok(())
}

#[test]
fn a_closed_form_needs_no_solve_to_overflow_or_to_approach_its_infimum() -> Result<()> {
    // Every solve is cut off at once, so only a closed form can give a value.
    let first = |cost: fn(Variable) -> Expr, price: f64| {
        let mut problem = Problem::new();
        let x = problem.vector("x", 2);
        problem.minimize(sum(cost(x)));
        let total = problem.constrain("μ", constraint!(sum(x) == 1.0));
        let ascent =
            problem.lagrangian()?.ascent().start_from(&Multipliers::zero(&problem).with(total, price)?);
        let run = ascent
            .step_rule(StepRule::Fixed(1.0))
            .solve_with(&Settings::new().time_limit(Default::default()))?;
        Ok(run.history[0].dual)
    };
    assert!(matches!(first(|x| -entropy(x), -1e3), Err(Error::Overflow { .. })));
    assert!(matches!(first(exp, -1e307), Err(Error::Overflow { .. })));
    assert_near(first(exp, 0.0)?, 0.0, 1e-14);
    assert_near(first(logistic, 0.0)?, 0.0, 1e-14);
    assert_near(first(logistic, -1.0)?, 1.0, 1e-14);
    Ok(())
}

#[test]
fn steps_that_climb_for_ever_suspect_that_nothing_is_feasible() -> Result<()> {
    let (mut problem, x) = on_paper();
    problem.constrain("clash", constraint!(sum(x) <= 2.0));
    for step in [StepRule::Fixed(0.1), StepRule::Bundle] {
        let outcome = problem
            .lagrangian()?
            .ascent()
            .step_rule(step)
            .solve_with(&Settings::new().max_iterations(500))?
            .outcome;
        assert!(outcome.optimal().unwrap_err().to_string().contains("infeasible"), "{step:?}");
    }
    Ok(())
}

#[test]
fn an_interrupt_reaches_the_solves_within_a_step() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    problem.minimize(log_sum_exp(x) + norm(x) + sum_squares(x));
    problem.constrain("μ", constraint!(sum(x) == 3.0));
    let raised = Settings::new().interrupt_on(std::sync::Arc::new(true.into()));
    for rule in [StepRule::Fixed(0.1), StepRule::Auto, StepRule::Bundle, StepRule::Augmented] {
        let run = problem.lagrangian()?.ascent().step_rule(rule).solve_with(&raised)?;
        assert_eq!((run.outcome.status(), run.history.len()), (Status::Interrupted, 0), "{rule:?}");
    }
    Ok(())
}

#[test]
fn ascent_climbs_the_conjugates_of_powers_and_whole_matrices() -> Result<()> {
    let mut cubes = Problem::new();
    let x = cubes.vector("x", 6);
    cubes.minimize(sum(power(x, 3.0)));
    cubes.constrain("μ", constraint!(sines(2, 6) * x == [1.0, -2.0]));
    let mut volume = Problem::new();
    let x = volume.symmetric("X", 3);
    volume.minimize(dot(sines(3, 3) * sines(3, 3) + DMatrix::identity(3, 3), x) - log_det(x));
    volume.constrain("μ", constraint!(x.diagonal() == 0.5));
    for problem in [cubes, volume] {
        let (run, value) = (problem.lagrangian()?.ascent().solve()?, problem.solve()?.optimal()?.objective());
        assert!(run.history.iter().all(|bounds| bounds.dual <= value + 1e-7));
        assert_near(run.outcome.optimal()?.objective(), value, 1e-6);
    }
    Ok(())
}
