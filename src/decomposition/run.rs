//! What a solve of a problem in blocks returns.

use super::verdict::Culprit;
use crate::ascent::Bracket;
use crate::check::Measures;
use crate::model::{Multipliers, Point};
use crate::solve::Outcome;

/// For a run that ended before it had a point.
pub(super) const UNMEASURED: Measures = Measures {
    objective: f64::INFINITY,
    dual_objective: f64::NEG_INFINITY,
    primal_residual: f64::INFINITY,
    dual_residual: f64::INFINITY,
    gap: f64::INFINITY,
    relative_gap: f64::INFINITY,
    strain: 0.0,
    bare_error: f64::INFINITY,
    error: f64::INFINITY,
};

/// How a solve of a [`BlockProblem`](super::BlockProblem) went. All but its `blocks` is the same in every process.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct BlockRun {
    /// Its status, objectives and residuals are those of the whole problem. Its point, multipliers and rays are the master's part.
    pub outcome: Outcome,
    /// The multiplier of each linking constraint, or its weight in a contradiction. It is positive where the upper limit binds, and
    /// negative where the lower one does.
    pub prices: Vec<f64>,
    /// The best bounds on the optimum, from points and multipliers that were checked to be feasible.
    pub bounds: Bracket,
    /// Where the fault lies, if the problem is infeasible or unbounded.
    pub culprit: Option<Culprit>,
    /// The blocks of this process, in order. There are none if the run ended before it had a point.
    pub blocks: Vec<BlockSolution>,
}

/// One block's part of a solution or a ray, in terms of its own problem.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BlockSolution {
    /// The block's index.
    pub index: usize,
    /// The values of its variables, or their direction if the problem is unbounded.
    pub point: Point,
    /// The multipliers of its own constraints and bounds, or their weights if the problem is infeasible. Dual ascent leaves them zero.
    pub multipliers: Multipliers,
}

impl BlockRun {
    /// The solution of one block, if this process has it.
    pub fn block(&self, index: usize) -> Option<&BlockSolution> {
        self.blocks.get(index.checked_sub(self.blocks.first()?.index)?)
    }
}
