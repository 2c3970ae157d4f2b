//! How a solve ended, and by which method, in a word.

mod algorithm;

use std::fmt;

pub use algorithm::{Algorithm, Method};

/// The default tolerance. Tests that guard against gross errors are no harder at a tighter one.
pub(crate) const USUAL_TOLERANCE: f64 = 1e-8;

/// How far an optimal value of this size may be from one that is known to be right: half of what a status promises.
pub(crate) fn objective_allowance(size: f64, tolerance: f64) -> f64 {
    5e3 * tolerance.max(USUAL_TOLERANCE) * size
}

/// How a solve ended. The first three are claims; the rest say why there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The optimality conditions hold to the tolerance.
    Optimal,
    /// No point meets the constraints.
    Infeasible,
    /// The objective improves without end.
    Unbounded,
    /// Progress ended short of the tolerance.
    Inaccurate,
    /// [`Settings::max_iterations`](crate::Settings::max_iterations) was reached.
    IterationLimit,
    /// [`Settings::time_limit`](crate::Settings::time_limit) was reached.
    TimeLimit,
    /// The linear algebra broke down.
    NumericalError,
    /// The observer asked to stop, or the [flag](crate::Settings::interrupt_on) was set.
    Interrupted,
    /// The optimality conditions hold, but the problem may not be convex. Only training with
    /// [`allow_indefinite`](crate::svm::Trainer::allow_indefinite) ends so.
    Stationary,
    /// Dual ascent with a minimiser of your own has found the best bound that its relaxation gives, and a gap is left.
    BestBound,
}

impl Status {
    /// Whether it was the clock or the user that ended the run.
    pub(crate) fn is_cut_off(self) -> bool {
        matches!(self, Self::TimeLimit | Self::Interrupted)
    }
}

impl fmt::Display for Status {
    /// The name in lower case with underscores, as the program's JSON has it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Optimal => "optimal",
            Self::Infeasible => "infeasible",
            Self::Unbounded => "unbounded",
            Self::Inaccurate => "inaccurate",
            Self::IterationLimit => "iteration_limit",
            Self::TimeLimit => "time_limit",
            Self::NumericalError => "numerical_error",
            Self::Interrupted => "interrupted",
            Self::Stationary => "stationary",
            Self::BestBound => "best_bound",
        })
    }
}

/// A reason to distrust a solution that its residuals do not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caveat {
    /// The multipliers of the nonlinear constraints dwarf the objective, as they do where no true ones exist.
    /// [`Problem::slater`](crate::Problem::slater) can tell.
    HugeMultipliers,
    /// A problem with nonlinear constraints stalled, as one does that has no Slater point.
    MayLackRoom,
    /// The residuals are small, but they could hide a large error, and nothing could rule that out.
    IllConditioned,
    /// The problem was solved exactly, but its solution, rounded to `f64`, does not meet the tolerance.
    LostInRounding,
    /// Plain dual ascent was going back and forth.
    Zigzag,
    /// The dual function was still rising steadily, as it does without end if the problem is infeasible.
    StillRising,
    /// The solution is optimal, but the vertex that was asked for could not be found.
    NoVertex,
    /// Some multipliers nearly prove the problem infeasible, but do not cancel to their last digits.
    NearlyInfeasible,
    /// The objective improves along a direction that the constraints nearly allow without end.
    NearlyUnbounded,
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::HugeMultipliers => {
                "the multipliers dwarf the objective; there may be no Slater point and no true multipliers, and a \
                 violation within the tolerance may then have moved the optimum by far more"
            }
            Self::IllConditioned => {
                "the residuals are small, but a variable or a multiplier may range so far that they hide a large \
                 error; look for huge or tiny coefficients, and for rows that are nearly parallel"
            }
            Self::LostInRounding => {
                "this is the exact solution, rounded, but it is so ill-conditioned that the rounding alone leaves \
                 residuals above the tolerance"
            }
            Self::MayLackRoom => {
                "there may be no Slater point, and the gap then need not close; or the optimum may not be attained, \
                 or the units may be far from 1"
            }
            Self::NearlyInfeasible => {
                "the problem is probably infeasible, or else its feasible points are huge: a combination of the \
                 constraints nearly contradicts itself, but not exactly enough for a proof"
            }
            Self::NearlyUnbounded => {
                "the problem is probably unbounded, or else its solution is huge: the objective improves along a \
                 direction that the constraints nearly allow, but not exactly enough for a proof"
            }
            Self::NoVertex => {
                "this point is optimal, but no vertex passed the check; look for huge or tiny coefficients, and for \
                 rows that are nearly parallel"
            }
            Self::StillRising => {
                "the dual function is still rising steadily, because the steps are too short or the problem is \
                 infeasible; `StepRule::Auto` copes with both"
            }
            Self::Zigzag => {
                "the multipliers go back and forth, because the steps are too long or the dual function has a kink \
                 at its top; `StepRule::Auto` copes with both"
            }
        })
    }
}
