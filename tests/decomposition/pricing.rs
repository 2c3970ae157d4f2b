//! Dual decomposition.

use karush::Result;
use karush::decomposition::{Block, BlockProblem, Culprit};
use karush::prelude::*;

use super::generated::Generated;
use crate::common::{assert_all_near, assert_near};

const INFINITY: f64 = f64::INFINITY;

/// A user who values `x` at `(index + 1)·log x`. With a budget of 20, four of them get `2(index + 1)`, at a price of ½.
fn user(index: usize) -> (Problem, Variable<f64>) {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.maximize((index + 1) as f64 * log(x));
    problem.set_bounds(x, -INFINITY, 100.0);
    (problem, x)
}

pub fn users<'a>() -> BlockProblem<'a> {
    BlockProblem::new(4, |index| Ok(user(index)).map(|(problem, x)| Block::new(problem).share(x)))
        .limits(&[-INFINITY], &[20.0])
}

pub fn best_of_users() -> f64 {
    (1..=4).map(f64::from).map(|weight| weight * (2.0 * weight).ln()).sum()
}

#[test]
fn every_rule_finds_the_fair_shares() -> Result<()> {
    for step in [StepRule::Auto, StepRule::Bundle, StepRule::Augmented, StepRule::Fixed(0.02)] {
        let run = users().step_rule(step).start_from(&[1.0]).solve_with(&Settings::new().tolerance(1e-6))?;
        assert_near(run.outcome.as_optimal()?.objective(), best_of_users(), 1e-5);
        assert!(run.bounds.dual >= best_of_users() - 1e-7, "{step:?}");
        assert_all_near(&[run.prices[0], run.blocks[2].point.entries()[0]], &[0.5, 6.0], 1e-2);
    }
    assert_near(users().solve()?.outcome.optimal()?.objective(), best_of_users(), 1e-7);
    assert!(users().solve_with(&Settings::new().method(Method::InteriorPoint)).is_err());
    Ok(())
}

#[test]
fn solved_blocks_reach_the_optimum_of_the_whole() -> Result<()> {
    for (seed, step) in
        (0..6).zip([StepRule::Auto, StepRule::Bundle, StepRule::Augmented].into_iter().cycle())
    {
        let generated =
            Generated { blocks: 4, linking_variables: 0, linking_constraints: 2, ..Generated::new(seed) };
        let (twin, run) = (
            generated.as_one(),
            generated.in_blocks().step_rule(step).solve_with(&Settings::new().tolerance(1e-6))?,
        );
        let (found, expected) = (run.outcome.as_optimal()?, twin.solve()?.optimal()?.objective());
        assert_near(found.objective(), expected, 1e-4);
        assert!(run.bounds.dual <= expected + 1e-7 * expected.abs().max(1.0));
        assert_near(
            twin.objective_at(&generated.joined(&twin, found.point(), &run))?,
            found.objective(),
            1e-12,
        );
    }
    Ok(())
}

#[test]
fn cones_and_curved_shares_are_priced() -> Result<()> {
    // Each block maximises (index + 1)·(x₀ + x₁), and all share ‖x‖² summed ≤ 7. So x = (index + 1)/2, for 14.
    let ball = |index: usize| {
        let mut problem = Problem::new();
        let x = problem.vector("x", 2);
        problem.maximize((index + 1) as f64 * sum(x));
        problem.constrain("ball", constraint!(norm(x) <= 5.0));
        Ok(Block::new(problem).share(sum_squares(x)))
    };
    let run = BlockProblem::new(3, ball)
        .limits(&[-INFINITY], &[7.0])
        .solve_with(&Settings::new().tolerance(1e-6))?;
    assert_all_near(&[run.prices[0], run.outcome.optimal()?.objective()], &[1.0, 14.0], 1e-4);
    Ok(())
}

#[test]
fn a_minimiser_of_ones_own_gives_the_best_bound() -> Result<()> {
    // A knapsack of 7 whose items are taken or left. Its optimum is 11, and that of its relaxation 12.
    let item = |index: usize| {
        let (value, weight, mut problem) = ([6.0, 5.0, 4.0][index], [3.0, 3.0, 4.0][index], Problem::new());
        let x = problem.scalar("x");
        problem.maximize(value * x);
        let origin = Point::zero(&problem);
        Ok(Block::new(problem)
            .share(weight * x)
            .minimizer(move |prices| origin.clone().with(x, f64::from(value > weight * prices[0]))))
    };
    let run = BlockProblem::new(3, item).limits(&[-INFINITY], &[7.0]).solve()?;
    assert_eq!(run.outcome.status(), Status::BestBound);
    assert_all_near(&[run.bounds.primal, run.bounds.dual, run.prices[0]], &[11.0, 12.0, 1.0], 1e-6);
    assert_eq!(Vec::from_iter(run.blocks.iter().map(|block| block.point.entries()[0])), [1.0, 1.0, 0.0]);
    Ok(())
}

#[test]
fn a_minimiser_that_breaks_its_constraints_earns_no_claim() -> Result<()> {
    let cheat = |index: usize| {
        let (problem, x) = user(index);
        let beyond = Point::zero(&problem).with(x, 200.0)?;
        Ok(Block::new(problem).share(x).minimizer(move |_| Ok(beyond.clone())))
    };
    assert_eq!(
        BlockProblem::new(2, cheat).limits(&[-INFINITY], &[1000.0]).solve()?.outcome.status(),
        Status::Inaccurate
    );
    Ok(())
}

#[test]
fn rays_name_their_place() -> Result<()> {
    let verdict = |problem: BlockProblem<'_>| problem.solve().map(|run| (run.outcome.status(), run.culprit));
    assert_eq!(verdict(users().limits(&[401.0], &[INFINITY]))?, (Status::Infeasible, Some(Culprit::Links)));
    let changed = |change: fn(&mut Problem, Variable<f64>)| {
        let build = move |index| {
            let (mut problem, x) = user(index);
            (index == 2).then(|| change(&mut problem, x));
            Ok(Block::new(problem).share(x))
        };
        BlockProblem::new(4, build).limits(&[-INFINITY], &[20.0])
    };
    let contradictory = changed(|problem, x| _ = problem.constrain("floor", constraint!(x >= 101.0)));
    assert_eq!(verdict(contradictory)?, (Status::Infeasible, Some(Culprit::Block(2))));
    let runaway = changed(|problem, x| {
        let y = problem.scalar("y");
        problem.maximize(log(x) + y);
    });
    assert_eq!(verdict(runaway)?, (Status::Unbounded, Some(Culprit::Block(2))));
    Ok(())
}
