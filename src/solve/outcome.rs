//! What a solve returns.

use std::fmt;

use super::solution::Solution;
use crate::compile::Coordinates;
use crate::error::{Error, Result};
use crate::model::{Multipliers, Point, Problem};
use crate::solver;
use crate::solver::Statistics;
use crate::status::Status;

/// How a solve ended. The first three are claims, and each was checked on the problem as stated.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub enum Outcome {
    /// The point and its multipliers meet the optimality conditions to the tolerance.
    Optimal(Solution),
    /// No point meets the constraints.
    Infeasible(Infeasibility),
    /// The objective improves without end.
    Unbounded(Unboundedness),
    /// Nothing is claimed.
    Stopped(Stopped),
}

impl Outcome {
    /// The solution, if it is optimal.
    ///
    /// # Errors
    /// [`Error::NotOptimal`] for any other outcome.
    pub fn optimal(self) -> Result<Solution> {
        match self {
            Self::Optimal(solution) => Ok(solution),
            _ => Err(self.not_optimal()),
        }
    }

    /// The same for an outcome that is only lent, as a [`Solver`](crate::Solver)'s is.
    ///
    /// # Errors
    /// [`Error::NotOptimal`] for any other outcome.
    pub fn as_optimal(&self) -> Result<&Solution> {
        match self {
            Self::Optimal(solution) => Ok(solution),
            _ => Err(self.not_optimal()),
        }
    }

    /// The optimal solution, or the best one of a run that stopped. A ray has none.
    pub fn best(&self) -> Option<&Solution> {
        match self {
            Self::Optimal(solution) | Self::Stopped(Stopped { best: solution, .. }) => Some(solution),
            Self::Infeasible(_) | Self::Unbounded(_) => None,
        }
    }

    pub(super) fn of_program(problem: &Problem, outcome: solver::Outcome, statistics: Statistics) -> Self {
        let point = |columns| Point::from_columns(problem, columns);
        match outcome {
            solver::Outcome::Optimal(solution) => Self::Optimal(Solution::of_program(problem, solution)),
            solver::Outcome::Infeasible { ray } => Self::Infeasible(Infeasibility {
                multipliers: Multipliers::from_net(problem, &ray),
                statistics,
            }),
            solver::Outcome::Unbounded { point: from, direction } => {
                Self::Unbounded(Unboundedness { point: point(from), direction: point(direction), statistics })
            }
            solver::Outcome::Stopped { reason, best } => {
                Self::Stopped(Stopped { reason, best: Solution::of_program(problem, best) })
            }
        }
    }

    pub(crate) fn problem(&self) -> &Problem {
        match self {
            Self::Optimal(solution) | Self::Stopped(Stopped { best: solution, .. }) => {
                solution.point().problem()
            }
            Self::Infeasible(proof) => proof.multipliers.problem(),
            Self::Unbounded(proof) => proof.point.problem(),
        }
    }

    fn not_optimal(&self) -> Error {
        Error::NotOptimal { status: self.status(), caveat: self.best().and_then(Solution::caveat) }
    }

    pub(crate) fn restricted(self, back: &Restriction<'_>) -> Self {
        match self {
            Self::Optimal(solution) => Self::Optimal(solution.restricted(back)),
            Self::Infeasible(proof) => {
                Self::Infeasible(Infeasibility { multipliers: back.multipliers(proof.multipliers), ..proof })
            }
            Self::Unbounded(Unboundedness { point, direction, statistics }) => {
                Self::Unbounded(Unboundedness {
                    point: back.point(point),
                    direction: back.point(direction),
                    statistics,
                })
            }
            Self::Stopped(Stopped { reason, best }) => {
                Self::Stopped(Stopped { reason, best: best.restricted(back) })
            }
        }
    }

    /// The outcome in a word.
    pub fn status(&self) -> Status {
        match self {
            Self::Optimal(_) => Status::Optimal,
            Self::Infeasible(_) => Status::Infeasible,
            Self::Unbounded(_) => Status::Unbounded,
            Self::Stopped(stopped) => stopped.reason,
        }
    }

    /// The work that was done.
    pub fn statistics(&self) -> Statistics {
        match self {
            Self::Optimal(solution) | Self::Stopped(Stopped { best: solution, .. }) => solution.statistics(),
            Self::Infeasible(Infeasibility { statistics, .. })
            | Self::Unbounded(Unboundedness { statistics, .. }) => *statistics,
        }
    }
}

/// One line: the status, any objective and gap, and any caveat.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} after {} iterations", self.status(), self.statistics().iterations)?;
        let Some(best) = self.best() else { return Ok(()) };
        write!(f, ", with the objective {:.8e} and a gap of {:.1e}", best.objective(), best.gap())?;
        best.caveat().map_or(Ok(()), |caveat| write!(f, "; {caveat}"))
    }
}

/// From the conic form of `problem` to the user's problem, which is that one unless it was given coordinates.
pub(crate) struct Restriction<'a> {
    pub(crate) problem: &'a Problem,
    pub(crate) explicit: Option<&'a Coordinates>,
}

impl Restriction<'_> {
    pub(crate) fn point(&self, point: Point) -> Point {
        let point = point.narrowed(self.problem);
        self.explicit.map(|explicit| explicit.point(&point)).unwrap_or(point)
    }

    pub(crate) fn multipliers(&self, multipliers: Multipliers) -> Multipliers {
        let multipliers = multipliers.narrowed(self.problem);
        self.explicit.map(|explicit| explicit.multipliers(&multipliers)).unwrap_or(multipliers)
    }
}

impl Solution {
    pub(crate) fn restricted(mut self, back: &Restriction<'_>) -> Self {
        (self.point, self.multipliers) = (back.point(self.point), back.multipliers(self.multipliers));
        self
    }
}

/// A proof that the constraints contradict each other.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Infeasibility {
    /// A Farkas ray: with these multipliers, `λᵀg(x) + μᵀh(x)` is a positive constant, though it
    /// would be at most 0 at a feasible point.
    pub multipliers: Multipliers,
    /// The work that was done.
    pub statistics: Statistics,
}

/// A proof that the objective has no finite optimum.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unboundedness {
    /// A feasible point.
    pub point: Point,
    /// A direction from it that stays feasible, and along which the objective improves steadily.
    pub direction: Point,
    /// The work that was done.
    pub statistics: Statistics,
}

/// A run that ended without a claim.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stopped {
    /// Why it ended.
    pub reason: Status,
    /// The best point so far. Its residuals say how good that is.
    pub best: Solution,
}
