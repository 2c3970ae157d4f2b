//! Solves a linear or quadratic program in blocks, and tells the answer in terms of the user's problems.

use std::path::Path;

use super::driver::{Driver, Iterate, PATIENCE};
use super::piece::{Answer, Pieces};
use super::ray_search::RaySearch;
use super::run::{BlockRun, BlockSolution};
use super::team::Team;
use super::verdict::{Found, Verdict};
use crate::ascent::Bracket;
use crate::check::Measures;
use crate::error::{Error, Result};
use crate::model::{Multipliers, Point};
use crate::program::Candidate;
use crate::solve::{Budget, Infeasibility, Outcome, Solution, Stopped, Unboundedness};
use crate::solver::{self, Statistics};
use crate::status::{Status, objective_allowance};

/// A stalled run whose best point passes at this tolerance has no ray to find.
const NEARLY_OPTIMAL: f64 = 1e-6;

/// If no ray is found, a run that was only slow gets this many times the patience.
const SECOND_CHANCE: usize = 3;

/// Pieces that were made from problems, and can tell their answers in those terms.
pub(crate) trait Compiled: Pieces {
    /// For a block of this process, or else the master.
    fn restore(&self, block: Option<usize>, candidate: Candidate) -> (Point, Multipliers);

    /// The multipliers of the linking constraints, among the master's.
    fn prices(&self, _master: &Candidate) -> Vec<f64> {
        Vec::new()
    }

    /// How far slight negative curvature could take the whole objective below its tangents.
    fn concavity(&self) -> f64;
}

/// With the best dual and primal bounds of the minimisation.
fn decide(
    team: Team<'_>,
    pieces: &dyn Pieces,
    path: Option<&Path>,
    budget: &mut solver::Budget<'_, Iterate>,
) -> Result<(Verdict, [f64; 2])> {
    let unknown = [f64::NEG_INFINITY, f64::INFINITY];
    let mut driver = match Driver::new(team, pieces, path, budget)? {
        Ok(driver) => driver,
        Err(reason) => return Ok((Verdict::Stopped(reason, None), unknown)),
    };
    let mut status = driver.run(PATIENCE, budget)?;
    if status == Status::Inaccurate && driver.error() > NEARLY_OPTIMAL {
        if let Some(verdict) = (RaySearch { judge: &driver.judge, budget }).run()? {
            return Ok((verdict, unknown));
        }
        status = driver.run(SECOND_CHANCE * PATIENCE, budget)?;
    }
    let bounds =
        if status == Status::Optimal { unknown } else { driver.bounds(budget.settings.tolerance)? };
    Ok((driver.verdict(status), bounds))
}

pub(super) fn solve(
    team: Team<'_>,
    compiled: &dyn Compiled,
    path: Option<&Path>,
    budget: &mut Budget<'_>,
) -> Result<BlockRun> {
    let solution = |master: Candidate, measures: Measures, statistics: Statistics| {
        let (point, multipliers) = compiled.restore(None, master);
        Solution::of_parts(point, multipliers, measures, statistics)
    };
    let shown = |(master, measures, statistics): &Iterate| solution(master.clone(), *measures, *statistics);
    let (verdict, mut bounds) = budget.converting(&shown, |budget| decide(team, compiled, path, budget))?;
    let statistics = budget.statistics();
    let best = |Found { answer, measures, caveat }: Found| {
        let mut best = solution(answer.master.clone(), measures, statistics);
        best.symptom = caveat;
        (best, answer)
    };
    let (outcome, answer, culprit) = match verdict {
        Verdict::Optimal(found) => {
            let Measures { objective, dual_objective, .. } = found.measures;
            if compiled.concavity() > objective_allowance(objective.abs().max(1.0), budget.settings.tolerance)
            {
                let cause =
                    "its slight curvature the wrong way could matter over the range of its variables".into();
                return Err(Error::NotConvex { needed: "convex", cause });
            }
            let (best, answer) = best(found);
            bounds = [dual_objective, objective];
            (Outcome::Optimal(best), answer, None)
        }
        Verdict::Stopped(reason, found) => {
            let (best, answer) = best(found.unwrap_or_else(|| {
                let answer = Answer { master: Candidate::zero(compiled.master()), blocks: Vec::new() };
                Found { answer, measures: super::run::UNMEASURED, caveat: None }
            }));
            (Outcome::Stopped(Stopped { reason, best }), answer, None)
        }
        Verdict::Infeasible { ray, culprit } => {
            let multipliers = compiled.restore(None, ray.master.clone()).1;
            (Outcome::Infeasible(Infeasibility { multipliers, statistics }), ray, Some(culprit))
        }
        Verdict::Unbounded { point, direction, culprit } => {
            let [point, of_master] =
                [point.master, direction.master.clone()].map(|part| compiled.restore(None, part).0);
            (
                Outcome::Unbounded(Unboundedness { point, direction: of_master, statistics }),
                direction,
                Some(culprit),
            )
        }
    };
    let told = |(index, candidate)| {
        let (point, multipliers) = compiled.restore(Some(index), candidate);
        BlockSolution { index, point, multipliers }
    };
    let bounds = Bracket::of_minimum(bounds, outcome.problem().sense());
    Ok(BlockRun {
        outcome,
        prices: compiled.prices(&answer.master),
        bounds,
        culprit,
        blocks: team.own().zip(answer.blocks).map(told).collect(),
    })
}
