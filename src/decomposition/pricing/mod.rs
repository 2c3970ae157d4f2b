//! Dual decomposition: the linking constraints get prices, each block answers them alone, and dual ascent moves them.

mod augmented;
mod climb;
mod market;
mod rays;
mod subproblem;

use std::ops::ControlFlow;
use std::path::Path;

use climb::{Climb, block_settings};
use market::{Failure, Market};
use subproblem::Response;

use super::block::Block;
use super::checkpoint::{Checkpoint, Content, fingerprint};
use super::run::{BlockRun, BlockSolution};
use super::team::Team;
use super::verdict::Culprit;
use crate::ascent::{Bracket, Climber, StepRule, bundle, plain, quasi_newton};
use crate::error::{Error, Result};
use crate::model::{Multipliers, Point};
use crate::solve::{Budget, Infeasibility, Outcome, Stopped, Unboundedness};
use crate::status::Status;

/// What an ascent is asked to do.
#[derive(Clone, Copy)]
pub(super) struct Pricing<'a> {
    pub(super) team: Team<'a>,
    pub(super) limits: &'a [Vec<f64>; 2],
    pub(super) step: StepRule,
    pub(super) start: &'a [f64],
    pub(super) checkpoint: Option<&'a Path>,
}

/// Quasi-Newton steps while the dual function is smooth, a bundle while it is finite, and then the augmented Lagrangian.
fn climb_by_all(climb: &mut Climb<'_, '_>, start: Vec<f64>) -> Result<Status> {
    let reached = match quasi_newton::run(climb, start)? {
        ControlFlow::Break(end) => return Ok(end),
        ControlFlow::Continue(reached) => reached,
    };
    try_refuting(climb)?;
    match bundle::run(climb, reached) {
        Ok(Status::Inaccurate) if augmented::suits(climb) => try_refuting(climb)?,
        Err(_)
            if climb.failure.as_ref().is_some_and(|failure| !failure.is_infeasible)
                && augmented::suits(climb) => {}
        end => return end,
    }
    climb.caveat = None;
    augmented::run(climb, &climb.highest.0.clone())
}

/// If no point has met the linking constraints, the prices or the violations may show that none can.
fn try_refuting(climb: &mut Climb<'_, '_>) -> Result<()> {
    let Some((reading, _)) = climb.best.clone().filter(|_| climb.primal_bound.is_infinite()) else {
        return Ok(());
    };
    rays::refutes(climb, climb.prices(&climb.highest.0))?;
    rays::refutes(climb, climb.market.violations(&reading.total))
}

impl Pricing<'_> {
    fn take_steps(&self, climb: &mut Climb<'_, '_>) -> Result<Status> {
        let start = climb.highest.0.clone();
        let end = match self.step {
            StepRule::Auto => climb_by_all(climb, start),
            StepRule::Bundle => bundle::run(climb, start),
            StepRule::Augmented => augmented::run(climb, &start),
            step => plain::run(climb, start, step),
        }?;
        if matches!(end, Status::Inaccurate | Status::IterationLimit) {
            try_refuting(climb)?;
        }
        Ok(end)
    }

    /// For the master and the blocks of this process.
    pub(super) fn solve(
        &self,
        master: Block,
        blocks: Vec<Block>,
        budget: &mut Budget<'_>,
    ) -> Result<BlockRun> {
        let team = self.team;
        let checkpoint = self.checkpoint.map(|path| {
            let sizes =
                blocks.iter().map(|block| [block.problem.variable_count(), block.problem.constraint_count()]);
            let of_blocks = sizes.map(|sizes| fingerprint(sizes.map(|size| size as f64)));
            Checkpoint::new(
                team,
                path,
                Content::Prices,
                of_blocks.chain([fingerprint(self.limits.concat())]).collect(),
            )
        });
        let (checkpoint, market) = (
            checkpoint.transpose()?,
            Market::new(team, master, blocks, self.limits, &block_settings(budget))?,
        );
        let mut climb = Climb::new(market, self.start, checkpoint, budget)?;
        let status = match self.take_steps(&mut climb) {
            Err(Error::NotOptimal { status, .. }) => status,
            end => end?,
        };
        if status.is_cut_off() || status == Status::IterationLimit {
            climb.save(true)?;
        }
        let failure =
            climb.failure.take().filter(|_| matches!(status, Status::Infeasible | Status::Unbounded));
        match failure {
            Some(failure) => self.tell_ray(climb, failure),
            None => Ok(tell_point(&climb, status)),
        }
    }

    /// A ray is one member's, and zero in the others.
    fn tell_ray(
        &self,
        mut climb: Climb<'_, '_>,
        Failure { culprit, is_infeasible, own, .. }: Failure,
    ) -> Result<BlockRun> {
        let mut parts = solutions(&climb.market, &vec![0.0; climb.market.columns()]);
        match own {
            Some((place, Response::Infeasible(Multipliers { lower, upper, .. }))) => {
                let own = &mut parts[place].multipliers;
                (own.lower, own.upper) = (lower, upper);
            }
            Some((place, Response::Unbounded(Some(ray)))) => {
                parts[place].point = climb.market.members[place].point(ray.columns())
            }
            _ => {}
        }
        let BlockSolution { point, mut multipliers, .. } = parts.pop().expect("there is a master");
        let (master, mut direction) = (point.problem(), point.columns().to_vec());
        [&mut direction, &mut multipliers.lower, &mut multipliers.upper]
            .into_iter()
            .for_each(|part| self.team.follow_leader(part));
        let outcome = if is_infeasible {
            Outcome::Infeasible(Infeasibility { multipliers, statistics: climb.budget.statistics() })
        } else {
            // A ray makes the problem unbounded only if there is a feasible point to start it from.
            let feasible = self.find_point(&mut climb)?;
            let Outcome::Optimal(found) = &feasible.outcome else {
                let status = feasible.outcome.status();
                return Ok(if status == Status::Infeasible { feasible } else { tell_point(&climb, status) });
            };
            let [point, direction] = [found.point().columns()[..direction.len()].to_vec(), direction]
                .map(|x| Point::from_columns(master, x));
            Outcome::Unbounded(Unboundedness { point, direction, statistics: found.statistics() })
        };
        let prices = if culprit == Culprit::Links {
            climb.prices(&climb.highest.0)
        } else {
            vec![0.0; self.start.len()]
        };
        let bounds = Bracket::of_minimum([f64::NEG_INFINITY, f64::INFINITY], climb.sense());
        Ok(BlockRun { outcome, prices, bounds, culprit: Some(culprit), blocks: parts })
    }

    fn find_point(&self, climb: &mut Climb<'_, '_>) -> Result<BlockRun> {
        let bare = |block: &Block| Block::new(rays::constraints_of(block));
        let mut blocks = Vec::from_iter(
            climb.market.members.iter().map(|member| bare(&member.block).share(&member.share)),
        );
        let (master, start) = (blocks.pop().expect("there is a master"), vec![0.0; self.start.len()]);
        let search = Pricing { step: StepRule::Augmented, start: &start, checkpoint: None, ..*self };
        climb.budget.observed_by(None, |budget| search.solve(master, blocks, budget))
    }
}

/// Of each member, at these columns.
fn solutions(market: &Market<'_>, x: &[f64]) -> Vec<BlockSolution> {
    let members = market.members.iter().enumerate().map(|(place, member)| BlockSolution {
        index: market.team.own().start + place,
        point: member.point(&x[market.span(place)]),
        multipliers: Multipliers::zero(&member.block.problem),
    });
    members.collect()
}

fn tell_point(climb: &Climb<'_, '_>, status: Status) -> BlockRun {
    let mut blocks = climb.best.as_ref().map(|best| solutions(&climb.market, &best.0.x)).unwrap_or_default();
    blocks.pop();
    let best = climb.solution();
    BlockRun {
        outcome: if status == Status::Optimal {
            Outcome::Optimal(best)
        } else {
            Outcome::Stopped(Stopped { reason: status, best })
        },
        prices: climb.prices(&climb.highest.0),
        bounds: Bracket::of_minimum([climb.highest.1, climb.primal_bound], climb.sense()),
        culprit: None,
        blocks,
    }
}
