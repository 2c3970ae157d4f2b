//! What a solve of a program returns.

use std::time::Duration;

use crate::check::Measures;
use crate::error::{Error, Result};
use crate::program::Candidate;
use crate::simplex::Basis;
use crate::status::{Algorithm, Caveat, Status};

/// How a solve of a [`Program`](crate::conic::Program) ended. The first three are claims, and each was checked on its data.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub enum Outcome {
    /// The point and its multipliers meet the optimality conditions to the tolerance.
    Optimal(Solution),
    /// No point meets the constraints.
    #[non_exhaustive]
    Infeasible {
        /// Multipliers of the bounds and then of the rows, which add the constraints up to a contradiction.
        ray: Vec<f64>,
    },
    /// The objective falls without end.
    #[non_exhaustive]
    Unbounded {
        /// A feasible point.
        point: Vec<f64>,
        /// A direction from it that stays feasible, and along which the objective falls steadily.
        direction: Vec<f64>,
    },
    /// Nothing is claimed.
    #[non_exhaustive]
    Stopped {
        /// Why the run ended.
        reason: Status,
        /// The best point so far.
        best: Solution,
    },
}

/// A point of a [`Program`](crate::conic::Program) with its multipliers, and how near to optimal they are.
///
/// A multiplier is positive where an upper limit binds and negative where a lower one does, so that
/// `Px + q + bound_multipliers + Aᵀ·row_multipliers = 0`. Those of a cone are minus a point of its dual cone.
#[derive(Clone, Debug, Default)]
pub struct Solution {
    pub(crate) candidate: Candidate,
    pub(crate) measures: Measures,
    pub(crate) statistics: Statistics,
    /// What the run that led here noticed of itself.
    pub(crate) symptom: Option<Caveat>,
    pub(crate) is_polished: bool,
    pub(crate) basis: Option<Basis>,
}

/// The work done by a solve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Iterations of all the algorithms that ran.
    pub iterations: usize,
    /// The time since the call, set-up included.
    pub elapsed: Duration,
    /// The algorithm that produced the result, which may not be the one that the run began with. There is none if no step was
    /// needed, or for the many solves of a training.
    pub algorithm: Option<Algorithm>,
}

impl Outcome {
    /// The outcome in a word.
    pub fn status(&self) -> Status {
        match self {
            Self::Optimal(_) => Status::Optimal,
            Self::Infeasible { .. } => Status::Infeasible,
            Self::Unbounded { .. } => Status::Unbounded,
            Self::Stopped { reason, .. } => *reason,
        }
    }

    /// The solution, if it is optimal.
    ///
    /// # Errors
    /// [`Error::NotOptimal`] for any other outcome.
    pub fn optimal(&self) -> Result<&Solution> {
        match self {
            Self::Optimal(solution) => Ok(solution),
            Self::Stopped { reason, best } => {
                Err(Error::NotOptimal { status: *reason, caveat: best.symptom })
            }
            _ => Err(Error::NotOptimal { status: self.status(), caveat: None }),
        }
    }
}

impl Solution {
    /// The point.
    pub fn x(&self) -> &[f64] {
        &self.candidate.x
    }

    /// One for each variable.
    pub fn bound_multipliers(&self) -> &[f64] {
        &self.candidate.y[..self.candidate.x.len()]
    }

    /// One for each row, those of cones included, in the order in which they were added.
    pub fn row_multipliers(&self) -> &[f64] {
        &self.candidate.y[self.candidate.x.len()..]
    }

    /// The optimal basis, if [a vertex](crate::Settings::vertex) was asked for.
    pub fn basis(&self) -> Option<&Basis> {
        self.basis.as_ref()
    }

    /// The objective at the point.
    pub fn objective(&self) -> f64 {
        self.measures.objective
    }

    /// The dual's objective at the multipliers.
    pub fn dual_objective(&self) -> f64 {
        self.measures.dual_objective
    }

    /// The least tolerance at which the residuals and the gap pass.
    pub fn least_tolerance(&self) -> f64 {
        self.measures.error
    }

    /// The largest violation of a constraint or bound, over one plus the largest value among them.
    pub fn primal_residual(&self) -> f64 {
        self.measures.primal_residual
    }

    /// The largest entry of the Lagrangian's gradient, over one plus the largest of its terms.
    pub fn dual_residual(&self) -> f64 {
        self.measures.dual_residual
    }

    /// A reason for doubt that the run noticed, and that the residuals do not show.
    pub fn caveat(&self) -> Option<Caveat> {
        self.symptom
    }

    /// The work that was done to get here.
    pub fn statistics(&self) -> Statistics {
        self.statistics
    }

    /// Unlike a derived `clone_from`, this keeps its storage.
    pub(super) fn copy_from(&mut self, other: &Self) {
        self.candidate.copy_from(&other.candidate);
        (self.measures, self.statistics) = (other.measures, other.statistics);
        (self.symptom, self.is_polished) = (other.symptom, other.is_polished);
        self.basis.clone_from(&other.basis);
    }

    /// Whether it meets the optimality conditions, but its backward error is not small.
    pub(super) fn is_doubted(&self) -> bool {
        self.symptom == Some(Caveat::IllConditioned)
    }
}
