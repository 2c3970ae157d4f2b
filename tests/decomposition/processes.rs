//! Several processes give the answer of one, stop together, and resume from each other's checkpoints.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::Duration;

use karush::decomposition::{Block, BlockProblem};
use karush::prelude::*;
use karush::{Error, Result};

use super::crowd::on_processes;
use super::generated::Generated;
use super::pricing::{best_of_users, users};
use crate::common::assert_near;

fn mixed() -> Generated {
    Generated { blocks: 21, linking_variables: 2, linking_constraints: 2, patterns: 2, ..Generated::new(3) }
}

#[test]
fn any_number_of_processes_gives_the_same_verdict() -> Result<()> {
    for seed in 0..12 {
        let generated =
            Generated { is_planted: seed % 3 != 1, is_boxed: seed % 3 != 2, ..Generated::new(seed) };
        let (alone, size) = (generated.in_blocks().solve()?, 2 + seed as usize % 4);
        let runs = on_processes(size, |world| generated.in_blocks().over(world).solve().unwrap());
        for run in &runs {
            assert_eq!((run.outcome.status(), run.culprit), (alone.outcome.status(), alone.culprit));
            assert_eq!((&run.prices, run.bounds), (&runs[0].prices, runs[0].bounds));
            run.outcome.best().inspect(|best| assert_near(best.objective(), alone.bounds.primal, 1e-6));
        }
        assert!(runs.iter().flat_map(|run| &run.blocks).map(|block| block.index).eq(0..generated.blocks));
    }
    for step in [StepRule::Auto, StepRule::Bundle, StepRule::Augmented] {
        for run in on_processes(3, |world| {
            users().step_rule(step).over(world).solve_with(&Settings::new().tolerance(1e-6))
        }) {
            assert_near(run?.outcome.optimal()?.objective(), best_of_users(), 1e-5);
        }
    }
    Ok(())
}

#[test]
fn each_process_builds_only_its_own_blocks_and_all_hear_of_a_failure() {
    let built = Mutex::new(Vec::new());
    let errors = on_processes(3, |world| {
        let (rank, built) = (world.rank(), &built);
        let build = move |index| {
            built.lock().unwrap().push((index, rank));
            let mut problem = Problem::new();
            let x = problem.scalar("x");
            problem.minimize(square(x) + if index == 3 { f64::NAN } else { 0.0 });
            Ok(Block::new(problem))
        };
        BlockProblem::new(6, build).over(world).solve().unwrap_err()
    });
    built.lock().unwrap().sort_unstable();
    assert_eq!(*built.lock().unwrap(), [(0, 0), (1, 0), (2, 1), (3, 1), (4, 2), (5, 2)]);
    assert!(matches!(errors[1], Error::InBlock { block: 3, .. }));
    assert_eq!(
        [0, 2].map(|rank| errors[rank].to_string()),
        [(); 2].map(|()| format!("process 1: {}", errors[1]))
    );

    let discord = on_processes(2, |world| {
        users().over(world).solve_with(&Settings::new().tolerance([1e-6, 1e-7][world.rank()]))
    });
    assert!(discord.iter().all(|run| matches!(run, Err(Error::InvalidArgument { .. }))));
}

#[test]
fn a_limit_in_one_process_ends_all() {
    let generated = mixed();
    for is_priced in [false, true] {
        let ends = on_processes(3, |world| {
            let problem = if is_priced { users() } else { generated.in_blocks() }.over(world);
            let is_tired = |iterate: &Solution| world.rank() == 2 && iterate.statistics().iterations == 2;
            let observer = |iterate: &Solution| {
                if is_tired(iterate) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let broken_off = problem.solve_observed(&Settings::new(), observer).unwrap().outcome;
            let hurried =
                Settings::new().time_limit(if world.rank() == 1 { Duration::ZERO } else { Duration::MAX });
            (
                broken_off.status(),
                broken_off.statistics().iterations,
                problem.solve_with(&hurried).unwrap().outcome.status(),
            )
        });
        assert_eq!(ends, [(Status::Interrupted, 2, Status::TimeLimit); 3]);
    }
}

#[test]
fn the_same_threads_give_the_same_digits() -> Result<()> {
    let generated = mixed();
    let [first, second] = [(); 2].map(|()| generated.in_blocks().solve_with(&Settings::new().threads(2)));
    assert_eq!(first?.bounds, second?.bounds);
    Ok(())
}

#[test]
fn a_checkpoint_resumes_with_any_number_of_processes() -> Result<()> {
    let (folder, generated) = (tempfile::tempdir().unwrap(), mixed());
    for is_priced in [false, true] {
        let path = folder.path().join(format!("{is_priced}"));
        let problem = || if is_priced { users() } else { generated.in_blocks() };
        let stop = |size| {
            on_processes(size, |world| {
                problem().over(world).checkpoint(&path).solve_with(&Settings::new().max_iterations(4))
            })
        };
        let stopped = stop(3).remove(0)?.outcome;
        assert_eq!(stopped.status(), Status::IterationLimit);
        assert_near(
            stop(5).remove(0)?.outcome.best().unwrap().dual_objective(),
            stopped.best().unwrap().dual_objective(),
            1e-9,
        );

        let mut first = None;
        let resumed = problem()
            .checkpoint(&path)
            .solve_observed(&Settings::new(), |iterate| _ = first.get_or_insert(iterate.statistics()))?;
        assert_eq!(first.unwrap().iterations, 4);
        assert_near(
            resumed.outcome.optimal()?.objective(),
            problem().solve()?.outcome.optimal()?.objective(),
            1e-7,
        );
    }
    Ok(())
}

#[test]
fn a_checkpoint_that_does_not_fit_is_refused_and_kept() -> Result<()> {
    let (folder, generated) = (tempfile::tempdir().unwrap(), mixed());
    let path = folder.path().join("state");
    assert_eq!(generated.in_blocks().checkpoint(&path).solve()?.outcome.status(), Status::Optimal);
    let whole = std::fs::read(&path).unwrap();
    let refuses = |problem: BlockProblem<'_>, bytes: &[u8], cause: &str| {
        std::fs::write(&path, bytes).unwrap();
        let message = problem.checkpoint(&path).solve().unwrap_err().to_string();
        assert!(message.contains("state: ") && message.contains(cause), "{message}");
        assert_eq!(std::fs::read(&path).unwrap(), bytes);
    };
    let mut damaged = whole.clone();
    *damaged.last_mut().unwrap() ^= 1;
    refuses(generated.in_blocks(), &damaged, "damaged in the master");
    refuses(generated.in_blocks(), &whole[..whole.len() - 1], "cut short");
    refuses(generated.in_blocks(), &[b"karush\x002", &whole[8..]].concat(), "a newer version");
    refuses(generated.in_blocks(), b"a letter", "not a checkpoint");
    refuses(Generated { blocks: 20, ..generated }.in_blocks(), &whole, "with 21 blocks");
    refuses(
        Generated { seed: 4, ..generated }.in_blocks(),
        &whole,
        "another problem, which differs in block 0",
    );
    refuses(users(), &whole, "another method");
    assert!(matches!(generated.in_blocks().checkpoint(path.join("below")).solve(), Err(Error::Io { .. })));
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    Ok(())
}
