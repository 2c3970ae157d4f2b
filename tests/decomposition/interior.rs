//! The interior point over blocks, against the same problems stated as one.

use karush::decomposition::{Block, BlockProblem, Culprit};
use karush::prelude::*;
use karush::{Error, Result};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::generated::Generated;
use crate::common::{assert_all_near, assert_near};

const INFINITY: f64 = f64::INFINITY;

fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// The status is the twin's, and so is any optimum, whose point the twin accepts.
fn agrees_with_its_twin(generated: Generated) {
    let (twin, run) = (generated.as_one(), generated.in_blocks().solve().unwrap());
    let expected = twin.solve().unwrap();
    assert_eq!(run.outcome.status(), expected.status(), "{generated:?}");
    assert_eq!(run.culprit.is_some(), expected.best().is_none());
    if let (Outcome::Optimal(found), Outcome::Optimal(expected)) = (&run.outcome, expected) {
        assert_near(found.objective(), expected.objective(), 1e-6);
        assert_all_near(&[run.bounds.dual, run.bounds.primal], &[expected.objective(); 2], 1e-6);
        let point = generated.joined(&twin, found.point(), &run);
        assert_near(twin.lagrangian().unwrap().primal_function(&point).unwrap(), expected.objective(), 1e-6);
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn blocks_have_the_optimum_of_the_whole(seed: u64, decades in 0..5) {
        agrees_with_its_twin(Generated { decades, ..Generated::new(seed) });
    }

    #[test]
    fn blocks_have_the_status_of_the_whole(seed: u64, is_planted: bool, is_boxed: bool) {
        let generated = Generated::new(seed);
        agrees_with_its_twin(Generated { is_planted, is_boxed, blocks: 1 + generated.blocks / 3, ..generated });
    }

    /// Strong duality: with only the linking constraints relaxed, the dual function at the prices is the optimum.
    #[test]
    fn the_prices_close_the_gap(seed: u64) {
        let generated = Generated { linking_constraints: 2, blocks: 9, ..Generated::new(seed) };
        let (twin, run) = (generated.as_one(), generated.in_blocks().solve()?);
        let links = twin.find_constraint("links").unwrap();
        let side = |sign: f64| Vec::from_iter(run.prices.iter().map(|price| (sign * price).max(0.0)));
        let multipliers = Multipliers::zero(&twin).with(links.lower(), side(-1.0))?.with(links.upper(), side(1.0))?;
        let bound = twin.lagrangian()?.relaxing_only([links])?.dual_function(&multipliers)?.value();
        assert_near(bound, run.outcome.optimal()?.objective(), 1e-6);
    }
}

/// A block of one variable `x` within these bounds, with this cost.
fn single(cost: f64, [lower, upper]: [f64; 2]) -> (Problem, Variable<f64>) {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.set_bounds(x, lower, upper);
    problem.minimize(cost * x);
    (problem, x)
}

fn shared((problem, x): (Problem, Variable<f64>)) -> Result<Block> {
    Ok(Block::new(problem).share(x))
}

#[test]
fn a_maximum_keeps_its_sense_its_atoms_and_its_multipliers() -> Result<()> {
    // Each of two blocks earns (index + 1)·min(x, 3) − |x − z|. With x₀ + x₁ ≤ 4, the second gets 2 + d and the first 2 − d, for 6 − d.
    let earner = |index: usize| {
        let mut problem = Problem::new();
        let (x, z) = (problem.scalar("x"), problem.scalar("z"));
        problem.maximize((index + 1) as f64 * minimum(x, 3.0) - abs(x - z));
        problem.set_bounds(z, -INFINITY, if index == 0 { 1.75 } else { INFINITY });
        Ok(Block::new(problem).share(x + 1.0).linking(z))
    };
    let mut master = Problem::new();
    let z = master.scalar("z");
    let run = BlockProblem::new(2, earner)
        .master(Block::new(master).linking(z))
        .limits(&[-INFINITY], &[6.0])
        .solve()?;
    // The first block's bound holds z at 1.75. The second then earns 1 from each unit beyond it, and the first nothing.
    let solution = run.outcome.as_optimal()?;
    assert_all_near(&[solution.objective(), solution.value(z)?, run.prices[0]], &[5.75, 1.75, 1.0], 1e-6);
    assert_all_near(run.block(1).unwrap().point.entries(), &[2.25, 1.75], 1e-6);
    assert_all_near(&Vec::from_iter(run.blocks[0].multipliers.net_of_bounds()), &[0.0, 1.0], 1e-6);
    assert!(run.block(2).is_none());
    Ok(())
}

#[test]
fn a_ray_names_its_place() -> Result<()> {
    let verdict = |problem: BlockProblem<'_>| problem.solve().map(|run| (run.outcome.status(), run.culprit));
    let contradictory = |index: usize| {
        let (mut problem, x) = single(1.0, [0.0, 1.0]);
        problem.constrain("floor", constraint!(x >= f64::from(index == 7) * 2.0));
        shared((problem, x))
    };
    let run = BlockProblem::new(10, contradictory).limits(&[0.0], &[20.0]).solve()?;
    assert_eq!((run.outcome.status(), run.culprit), (Status::Infeasible, Some(Culprit::Block(7))));
    let [floor, bound] = [
        run.blocks[7].multipliers.net_of_constraints().sum(),
        run.blocks[7].multipliers.net_of_bounds().sum::<f64>(),
    ];
    assert!(floor < 0.0 && floor + bound == 0.0, "{floor} {bound}");

    let crossed = |index: usize| shared(single(1.0, [f64::from(index == 2) * 2.0, 1.0]));
    assert_eq!(
        verdict(BlockProblem::new(4, crossed).limits(&[0.0], &[9.0]))?,
        (Status::Infeasible, Some(Culprit::Block(2)))
    );
    let run = BlockProblem::new(10, |_| shared(single(1.0, [0.0, 1.0]))).limits(&[10.5], &[11.0]).solve()?;
    assert_eq!((run.outcome.status(), run.culprit), (Status::Infeasible, Some(Culprit::Links)));
    assert!(run.prices[0] < 0.0);

    let runaway =
        |index: usize| Ok(Block::new(single(if index == 3 { -1.0 } else { 1.0 }, [0.0, INFINITY]).0));
    assert_eq!(verdict(BlockProblem::new(5, runaway))?, (Status::Unbounded, Some(Culprit::Block(3))));
    let master = Block::new(single(-1.0, [0.0, INFINITY]).0);
    assert_eq!(
        verdict(BlockProblem::new(3, runaway).master(master))?,
        (Status::Unbounded, Some(Culprit::Master))
    );
    // Each block alone is held by the linking constraint, and together they trade without end.
    let traders = |index: usize| shared(single(index as f64, [-INFINITY, INFINITY]));
    assert_eq!(
        verdict(BlockProblem::new(2, traders).limits(&[1.0], &[1.0]))?,
        (Status::Unbounded, Some(Culprit::Links))
    );
    Ok(())
}

#[test]
fn small_residuals_do_not_hide_a_far_optimum() -> Result<()> {
    // In each block the origin has residuals of 10⁻⁹, but the optimum is −1000, at y = 10¹².
    let hiding = |_| {
        let mut problem = Problem::new();
        let v = problem.vector("v", 3);
        problem.set_bounds(v, 0.0, [1000.0, INFINITY, INFINITY]);
        problem.minimize(dot([-1.0, 1.0, 0.0], v));
        problem.constrain("row", constraint!(dot([1e9, -1.0, -1.0], v) <= 1.0));
        Ok(Block::new(problem))
    };
    let outcome = BlockProblem::new(8, hiding).solve()?.outcome;
    match outcome.status() {
        Status::Optimal => assert_near(outcome.optimal()?.objective(), -8000.0, 1e-4),
        status => assert_eq!(status, Status::Inaccurate),
    }
    Ok(())
}

#[test]
fn a_solution_far_beyond_the_other_data_is_reached() -> Result<()> {
    // Each block follows z down, and only the master's remote bound stops that.
    let follower = |index: usize| {
        let (mut problem, x) = single(1.0, [-INFINITY, INFINITY]);
        let z = problem.scalar("z");
        problem.constrain("above", constraint!(x >= z + index as f64));
        Ok(Block::new(problem).linking(z))
    };
    for bound in [-1e9, -1e11, -1e13, -1e15] {
        let (master, z) = single(-7.99, [bound, INFINITY]);
        let problem = BlockProblem::new(8, follower).master(Block::new(master).linking(z));
        let run = problem.solve_with(&Settings::new().max_iterations(60))?;
        assert_near(run.outcome.optimal()?.objective(), 0.01 * bound + 28.0, 1e-6);
    }
    Ok(())
}

/// The rows `x ≥ y`, `y ≥ z` and `z ≥ (1 − δ)x + 2δ` add up to `x ≥ 2`, but `x = 1` misses them by only `δ`.
#[test]
fn nearly_dependent_rows_make_no_false_claim() -> Result<()> {
    for (exponent, is_spread) in
        (20..45).step_by(3).flat_map(|exponent| [(exponent, false), (exponent, true)])
    {
        let delta = 0.5_f64.powi(exponent);
        let rows = [([1.0, -1.0, 0.0], 0.0), ([0.0, 1.0, -1.0], 0.0), ([delta - 1.0, 0.0, 1.0], 2.0 * delta)];
        // Either each block has all the rows, or it has one, and the variables link them.
        let block = |index: usize| {
            let mut problem = Problem::new();
            let v = problem.vector("v", 3);
            problem.set_bounds(v, 1.0, 5.0);
            problem.minimize(dot([1.0, 0.0, 0.0], v));
            for (k, &(row, limit)) in rows.iter().enumerate().filter(|row| !is_spread || row.0 == index) {
                problem.constrain(format!("row{k}"), constraint!(dot(row, v) >= limit));
            }
            Ok(if is_spread { Block::new(problem).linking(v) } else { Block::new(problem) })
        };
        let mut master = Problem::new();
        let v = master.vector("v", 3);
        master.set_bounds(v, 1.0, 5.0);
        let run = BlockProblem::new(3, block).master(Block::new(master).linking(v)).solve()?;
        assert!(
            matches!(run.outcome.status(), Status::Optimal | Status::Inaccurate),
            "{exponent} {is_spread}"
        );
        assert!(
            run.bounds.dual <= 6.0006 && run.bounds.primal >= 5.9994,
            "{exponent} {is_spread} {:?}",
            run.bounds
        );
    }
    Ok(())
}

/// The same in the columns: the direction `(1, 1, 1)` gains only `δ` for each unit, but it goes on for `1/δ` units.
#[test]
fn nearly_dependent_columns_make_no_false_claim() -> Result<()> {
    for delta in (20..45).step_by(3).map(|exponent| 0.5_f64.powi(exponent)) {
        let block = |_| {
            let mut problem = Problem::new();
            let v = problem.vector("v", 3);
            problem.minimize(dot([1.0, 1.0, -2.0 - delta], v));
            problem.constrain("first", constraint!(dot([1.0, 0.0, -1.0], v) >= 0.0));
            problem.constrain("second", constraint!(dot([0.0, 1.0, -1.0], v) >= 0.0));
            problem.constrain("end", constraint!(dot([0.0, 0.0, delta], v) <= 1.0));
            Ok(Block::new(problem))
        };
        let run = BlockProblem::new(2, block).solve()?;
        assert!(matches!(run.outcome.status(), Status::Optimal | Status::Inaccurate), "{delta}");
        assert!(run.bounds.dual <= -1.9998 && run.bounds.primal >= -2.0002, "{delta} {:?}", run.bounds);
    }
    Ok(())
}

#[test]
fn mistakes_are_refused_with_their_block() {
    let refusal = |problem: BlockProblem<'_>| problem.solve().unwrap_err();
    let plain = |_| shared(single(1.0, [0.0, 1.0]));
    let message = refusal(BlockProblem::new(3, plain).limits(&[0.0; 2], &[1.0; 2])).to_string();
    assert!(message.starts_with("block 0: the length of its share"), "{message}");
    assert!(matches!(
        refusal(BlockProblem::new(3, plain).limits(&[2.0], &[1.0])),
        Error::InvalidArgument { .. }
    ));
    assert!(matches!(refusal(BlockProblem::new(usize::MAX, plain)), Error::TooLarge { .. }));
    let with = |objective: fn(&mut Problem, Variable<f64>)| {
        BlockProblem::new(3, move |index| {
            let (mut problem, x) = single(1.0, [0.0, 1.0]);
            (index == 1).then(|| objective(&mut problem, x));
            Ok(Block::new(problem))
        })
    };
    let concave = refusal(with(|problem, x| problem.minimize(-square(x))));
    assert!(
        matches!(concave, Error::InBlock { block: 1, cause, .. } if matches!(*cause, Error::NotConvex { .. }))
    );
    assert!(
        refusal(with(|problem, x| problem.maximize(x)))
            .to_string()
            .contains("all minimised or all maximised")
    );
    let unlinked = |_| Ok(single(1.0, [0.0, 1.0])).map(|(problem, x)| Block::new(problem).linking(x));
    assert!(refusal(BlockProblem::new(1, unlinked)).to_string().contains("1 where the master has 0"));
}

#[test]
fn a_master_needs_no_blocks() -> Result<()> {
    let master = shared(single(-2.0, [0.0, 5.0]))?;
    let run = BlockProblem::new(0, |_| unreachable!()).master(master).limits(&[0.0], &[3.0]).solve()?;
    assert_all_near(&[run.prices[0], run.outcome.optimal()?.objective()], &[2.0, -6.0], 1e-6);
    Ok(())
}
