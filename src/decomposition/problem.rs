//! A problem in blocks, and the choice of its method.

use std::fmt;
use std::path::PathBuf;

use super::block::Block;
use super::communicator::{Alone, Communicator};
use super::lowering::{Lowering, is_quadratic_block};
use super::pricing::Pricing;
use super::quadratic::{self, Compiled};
use super::run::BlockRun;
use super::team::Team;
use crate::ascent::StepRule;
use crate::error::{Error, Result, within_limit};
use crate::model::{Problem, Sense};
use crate::program::finite_vector;
use crate::solve::{Budget, Reply, Solution, heeded};
use crate::solver::Settings;
use crate::status::Method;

/// The most blocks in a problem.
pub(crate) const MOST_BLOCKS: usize = 100_000_000;

type Builder<'a> = dyn Fn(usize) -> Result<Block> + Sync + 'a;

enum Statement<'a> {
    Blocks(Box<Builder<'a>>),
    Pieces(&'a dyn Compiled),
}

/// The sum of the objectives of a master and some blocks, each under its own constraints. The blocks are tied by linking
/// constraints on the sum of their [shares](Block::share), and by the master's [linking variables](Block::linking).
///
/// [The module](super) has an example.
#[must_use]
pub struct BlockProblem<'a> {
    count: usize,
    statement: Statement<'a>,
    master: Option<Block>,
    limits: [Vec<f64>; 2],
    communicator: &'a dyn Communicator,
    checkpoint: Option<PathBuf>,
    step: Option<StepRule>,
    start: Option<Vec<f64>>,
}

impl<'a> BlockProblem<'a> {
    /// So many blocks, which `build` makes from their indices. Each is built once in a solve, by the process that works on it.
    pub fn new(count: usize, build: impl Fn(usize) -> Result<Block> + Sync + 'a) -> Self {
        Self::stated(count, Statement::Blocks(Box::new(build)))
    }

    pub(crate) fn of_pieces(count: usize, pieces: &'a dyn Compiled) -> Self {
        Self::stated(count, Statement::Pieces(pieces))
    }

    fn stated(count: usize, statement: Statement<'a>) -> Self {
        Self {
            count,
            statement,
            master: None,
            limits: Default::default(),
            communicator: &Alone,
            checkpoint: None,
            step: None,
            start: None,
        }
    }

    /// The linking constraints: the sum of all the shares must lie between these limits, which may be infinite or equal.
    pub fn limits(self, lower: &[f64], upper: &[f64]) -> Self {
        Self { limits: [lower.to_vec(), upper.to_vec()], ..self }
    }

    /// The block that every process holds. It owns the linking variables, with their cost and their constraints.
    pub fn master(self, master: Block) -> Self {
        Self { master: Some(master), ..self }
    }

    /// Shares the blocks among these processes, in runs of consecutive indices. Each must state the same problem and settings.
    pub fn over(self, communicator: &'a dyn Communicator) -> Self {
        Self { communicator, ..self }
    }

    /// Resumes from this file if it exists, and saves to it as the run goes on and when a limit ends it. Every process must see it.
    pub fn checkpoint(self, path: impl Into<PathBuf>) -> Self {
        Self { checkpoint: Some(path.into()), ..self }
    }

    /// Solves by dual ascent, with these steps, unless the settings name another method.
    pub fn step_rule(self, step: StepRule) -> Self {
        Self { step: Some(step), ..self }
    }

    /// The first prices of a dual ascent. They are zero otherwise.
    pub fn start_from(self, prices: &[f64]) -> Self {
        Self { start: Some(prices.to_vec()), ..self }
    }

    /// Solves with the default [`Settings`].
    ///
    /// # Errors
    /// If a block holds a mistake, is not convex or does not suit the method, or the checkpoint cannot be used. If one process
    /// fails, they all do.
    pub fn solve(&self) -> Result<BlockRun> {
        self.solve_with(&Settings::new())
    }

    /// Solves with the given settings. The threads are those of each process.
    ///
    /// # Errors
    /// As for [`solve`](Self::solve), or if a setting is out of range.
    pub fn solve_with(&self, settings: &Settings) -> Result<BlockRun> {
        self.run(&mut Budget::new(settings, None)?)
    }

    /// The same, and shows `observer` the master's part of every iterate, with the objectives and residuals of the whole. A `Break` in
    /// any process ends the run in all.
    ///
    /// # Errors
    /// As for [`solve_with`](Self::solve_with).
    pub fn solve_observed<R: Reply>(
        &self,
        settings: &Settings,
        observer: impl FnMut(&Solution) -> R,
    ) -> Result<BlockRun> {
        self.run(&mut Budget::new(settings, Some(&mut heeded(observer)))?)
    }

    fn run(&self, budget: &mut Budget<'_>) -> Result<BlockRun> {
        let (team, path) =
            (Team::new(self.communicator, self.count, budget.settings.threads), self.checkpoint.as_deref());
        team.agree(self.check(&budget.settings))?;
        // Processes that disagree on these would not even make the same calls.
        let terms = [
            self.count,
            self.limits[0].len(),
            self.master_size(),
            path.is_some().into(),
            budget.settings.method as usize,
        ];
        let mut extremes = Vec::from_iter(
            terms
                .map(|term| term as f64)
                .into_iter()
                .chain([budget.settings.tolerance])
                .flat_map(|term| [term, -term]),
        );
        team.maximum(&mut extremes);
        if extremes.chunks(2).any(|ends| ends[0] != -ends[1]) {
            return Err(Error::argument(
                "the problem and the settings",
                "the same in every process",
                "different ones",
            ));
        }
        let build = match &self.statement {
            Statement::Blocks(build) => build,
            Statement::Pieces(pieces) => return quadratic::solve(team, *pieces, path, budget),
        };
        let mut master = self.master.clone().unwrap_or_else(|| Block::new(Problem::new()));
        let (constraints, variables) = (self.limits[0].len(), team.agree(master.linked_columns())?.len());
        team.agree(master.check(constraints, variables))?;
        let mut blocks = team.try_indices(|index| {
            build(index).and_then(|block| block.check(constraints, variables).map(|()| block))
        })?;
        unify_senses(team, blocks.iter_mut().chain([&mut master]))?;

        let (method, unsupported) = (budget.settings.method, |what: &str, advice| {
            Err(Error::Unsupported { what: what.into(), advice })
        });
        if method == Method::InteriorPoint || (method == Method::Auto && self.step.is_none()) {
            let of_blocks = team.try_blocks(&mut blocks, |_, block| is_quadratic_block(block))?;
            if !team.any(!team.agree(is_quadratic_block(&master))? || of_blocks.contains(&false)) {
                return quadratic::solve(
                    team,
                    &Lowering::new(team, &master, blocks, &self.limits)?,
                    path,
                    budget,
                );
            } else if method == Method::InteriorPoint {
                return unsupported(
                    "the interior point on a block that is not a linear or quadratic program",
                    "use dual ascent",
                );
            }
        }
        if variables > 0 {
            let advice = "the interior point takes them in linear and quadratic blocks; otherwise tie their copies by linking constraints";
            return unsupported("dual ascent with linking variables", advice);
        }
        let step = match method {
            Method::AugmentedLagrangian => StepRule::Augmented,
            Method::Auto | Method::DualAscent | Method::InteriorPoint | Method::Admm => {
                self.step.unwrap_or_default()
            }
        };
        let start = self.start.clone().unwrap_or_else(|| vec![0.0; constraints]);
        Pricing { team, limits: &self.limits, step, start: &start, checkpoint: path }
            .solve(master, blocks, budget)
    }

    fn master_size(&self) -> usize {
        match (&self.statement, &self.master) {
            (Statement::Pieces(pieces), _) => pieces.master().lower.len(),
            (_, master) => master
                .as_ref()
                .map_or(0, |master| master.problem.variable_count() + master.problem.constraint_count()),
        }
    }

    fn check(&self, settings: &Settings) -> Result<()> {
        within_limit("the number of blocks", self.count, MOST_BLOCKS)?;
        self.step.into_iter().try_for_each(StepRule::check)?;
        self.start
            .iter()
            .try_for_each(|prices| finite_vector("the first prices", prices, self.limits[0].len()))?;
        let ([lower, upper], is_compiled) = (&self.limits, matches!(self.statement, Statement::Pieces(_)));
        let unsupported = |what: &str, advice| Err(Error::Unsupported { what: what.into(), advice });
        let is_met = |(&lower, &upper): (&f64, &f64)| {
            lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY
        };
        if lower.len() != upper.len() {
            Err(Error::argument(
                "the upper limits",
                "as many as the lower ones",
                format!("{} beside {}", upper.len(), lower.len()),
            ))
        } else if let Some(k) = lower.iter().zip(upper).position(|limits| !is_met(limits)) {
            let found = format!("{} and {}", lower[k], upper[k]);
            Err(Error::argument(
                format!("the limits of linking constraint {k}"),
                "in order, with a number between them",
                found,
            ))
        } else if settings.vertex {
            unsupported("a vertex of a problem in blocks", "solve it as one problem")
        } else if is_compiled && (self.master.is_some() || !lower.is_empty()) {
            unsupported(
                "another master or further limits for a stochastic program",
                "state its scenarios as blocks of your own",
            )
        } else if settings.method == Method::Admm
            || (is_compiled
                && (self.step.is_some() || !matches!(settings.method, Method::Auto | Method::InteriorPoint)))
        {
            unsupported(
                "this method on this problem in blocks",
                "use the interior point, or solve it as one problem",
            )
        } else {
            Ok(())
        }
    }
}

/// Gives every block the sense of those that have an objective.
fn unify_senses<'a>(team: Team<'_>, blocks: impl Iterator<Item = &'a mut Block>) -> Result<()> {
    let problems = Vec::from_iter(blocks.map(|block| &mut block.problem));
    let is_used =
        |sense| team.any(problems.iter().any(|own| own.sense() == sense && !own.model().objective.is_data()));
    let sense = match (is_used(Sense::Minimize), is_used(Sense::Maximize)) {
        (true, true) => {
            return Err(Error::argument(
                "the blocks' objectives",
                "all minimised or all maximised",
                "some of each",
            ));
        }
        (_, true) => Sense::Maximize,
        (_, false) => Sense::Minimize,
    };
    for problem in problems.into_iter().filter(|problem| problem.sense() != sense) {
        problem.optimize(sense, problem.model().objective.clone());
    }
    Ok(())
}

impl fmt::Debug for BlockProblem<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BlockProblem")
            .field("count", &self.count)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
