//! What a solve returns.

use std::fmt;
use std::time::Duration;

use nalgebra::{DMatrix, DVector};

use crate::check::Measures;
use crate::error::{Error, Result};
use crate::kernel::{Expansion, Kernel};
use crate::model::{Constraint, FeatureVector, Multipliers, Point, Problem, ToExpr, Value, Variable};
use crate::program::{Candidate, Coordinates};
use crate::status::{Caveat, Status};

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

    fn not_optimal(&self) -> Error {
        let caveat = if let Self::Stopped(stopped) = self { stopped.best.caveat() } else { None };
        Error::NotOptimal { status: self.status(), caveat }
    }

    pub(super) fn carried(self, back: &WayBack<'_>) -> Self {
        match self {
            Self::Optimal(solution) => Self::Optimal(solution.carried(back)),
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
                Self::Stopped(Stopped { reason, best: best.carried(back) })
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
            Self::Optimal(solution) | Self::Stopped(Stopped { best: solution, .. }) => solution.statistics,
            Self::Infeasible(Infeasibility { statistics, .. })
            | Self::Unbounded(Unboundedness { statistics, .. }) => *statistics,
        }
    }
}

/// From the conic form of `problem` to the user's problem, which is that one unless it was given coordinates.
pub(super) struct WayBack<'a> {
    pub(super) problem: &'a Problem,
    pub(super) explicit: Option<&'a Coordinates>,
}

impl WayBack<'_> {
    fn point(&self, point: Point) -> Point {
        let point = point.narrowed(self.problem);
        self.explicit.map(|explicit| explicit.point(&point)).unwrap_or(point)
    }

    fn multipliers(&self, multipliers: Multipliers) -> Multipliers {
        let multipliers = multipliers.narrowed(self.problem);
        self.explicit.map(|explicit| explicit.multipliers(&multipliers)).unwrap_or(multipliers)
    }
}

/// The work done by a solve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Iterations of the method.
    pub iterations: usize,
    /// The time since the call, set-up included.
    pub elapsed: Duration,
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

/// A point and multipliers, with their standing on the problem as stated.
#[derive(Clone)]
pub struct Solution {
    point: Point,
    multipliers: Multipliers,
    measures: Measures,
    statistics: Statistics,
    /// What the dual ascent that led here noticed of itself.
    pub(super) symptom: Option<Caveat>,
    pub(super) is_polished: bool,
}

impl Solution {
    pub(super) fn new(
        problem: &Problem,
        Candidate { x, y }: Candidate,
        measures: Measures,
        statistics: Statistics,
    ) -> Self {
        Self::of_parts(
            Point::from_columns(problem, x),
            Multipliers::from_net(problem, &y),
            measures,
            statistics,
        )
    }

    pub(super) fn of_parts(
        point: Point,
        multipliers: Multipliers,
        measures: Measures,
        statistics: Statistics,
    ) -> Self {
        Self { point, multipliers, measures, statistics, symptom: None, is_polished: false }
    }

    /// Becomes the solution of `problem` that one of its conic form stands for, in place.
    pub(super) fn overwrite(
        &mut self,
        problem: &Problem,
        Candidate { x, y }: &Candidate,
        measures: Measures,
        statistics: Statistics,
    ) {
        self.point.overwrite(problem, x);
        self.multipliers.overwrite(problem, y.split_at(x.len()));
        (self.measures, self.statistics, self.is_polished) = (measures, statistics, false);
    }

    pub(super) fn with_statistics(self, statistics: Statistics) -> Self {
        Self { statistics, ..self }
    }

    pub(super) fn with_bound(self, bound: f64) -> Self {
        Self { measures: self.measures.with_bound(bound), ..self }
    }

    pub(super) fn carried(self, back: &WayBack<'_>) -> Self {
        Self { point: back.point(self.point), multipliers: back.multipliers(self.multipliers), ..self }
    }

    /// The value of a variable: an `f64`, a `DVector` or a `DMatrix`.
    ///
    /// # Errors
    /// If the variable is another problem's.
    #[track_caller]
    pub fn value<V: Value>(&self, variable: Variable<V>) -> Result<V> {
        self.point.value(variable)
    }

    /// The entries of a variable, down its columns, without a copy. A symmetric one has its lower triangle, row by row.
    ///
    /// # Errors
    /// If the variable is another problem's.
    #[track_caller]
    pub fn entries<V>(&self, variable: Variable<V>) -> Result<&[f64]> {
        self.point.entries_of(variable)
    }

    /// The value of a feature vector, as a function that can be evaluated on new points.
    ///
    /// # Errors
    /// If the vector is another problem's.
    #[track_caller]
    pub fn feature_value<K: Kernel>(&self, w: &FeatureVector<K>) -> Result<Expansion<K>> {
        self.point.feature_value(w)
    }

    /// The value of any expression, with the parameters as they were when the problem was solved.
    ///
    /// # Errors
    /// If the expression holds a mistake or another problem's handle.
    #[track_caller]
    pub fn evaluate(&self, expr: impl ToExpr) -> Result<DMatrix<f64>> {
        self.point.problem().evaluate(expr, &self.point)
    }

    /// The multipliers of a constraint, one for each entry, with the signs that [`Constraint`] gives.
    ///
    /// # Errors
    /// If the constraint is another problem's.
    #[track_caller]
    pub fn multiplier(&self, constraint: Constraint) -> Result<DVector<f64>> {
        self.multipliers.value(constraint)
    }

    /// The same in the constraint's own shape: for `X ⪰ 0`, a symmetric matrix.
    ///
    /// # Errors
    /// If the constraint is another problem's.
    #[track_caller]
    pub fn multiplier_matrix(&self, constraint: Constraint) -> Result<DMatrix<f64>> {
        self.multipliers.matrix(constraint)
    }

    /// Which entries of a constraint hold the solution back, with a multiplier that is not zero. One that is met at no price does not.
    /// Unless the solution [is polished](Self::is_polished) this is an estimate: whether the multiplier exceeds the slack.
    ///
    /// # Errors
    /// If the constraint is another problem's, or is a cone, whose entries bind only together.
    #[track_caller]
    pub fn binding(&self, constraint: Constraint) -> Result<Vec<bool>> {
        let (problem, multipliers) = (self.point.problem(), self.multiplier(constraint)?);
        if problem.model().locate(constraint.target)?.0.limits.cone().is_some() {
            let what = "asking which entries of a cone bind".into();
            return Err(Error::Unsupported { what, advice: "read its multiplier" });
        }
        let excesses = problem.constraint_at(constraint, &self.point)?;
        Ok(multipliers
            .iter()
            .zip(&excesses)
            .map(|(multiplier, excess)| {
                multiplier.abs() > if self.is_polished { 0.0 } else { (-excess).max(0.0) }
            })
            .collect())
    }

    /// Whether complementarity is exact: a bound with a multiplier is met exactly, and a constraint with one to within rounding.
    /// The interior point tries for this if there is no cone, feature vector or function of your own.
    pub fn is_polished(&self) -> bool {
        self.is_polished
    }

    /// The values of all the variables.
    pub fn point(&self) -> &Point {
        &self.point
    }

    /// The multipliers of all the constraints and bounds.
    pub fn multipliers(&self) -> &Multipliers {
        &self.multipliers
    }

    /// The objective at the point, in the problem's own sense.
    pub fn objective(&self) -> f64 {
        self.point.problem().sense().sign() * self.measures.objective
    }

    /// The dual's objective at the multipliers, in the same sense.
    pub fn dual_objective(&self) -> f64 {
        self.point.problem().sense().sign() * self.measures.dual_objective
    }

    /// The distance between the two objectives.
    pub fn gap(&self) -> f64 {
        self.measures.gap
    }

    /// The gap, over one plus the size of the objective.
    pub fn relative_gap(&self) -> f64 {
        self.measures.relative_gap
    }

    /// The largest violation of a constraint or bound, over one plus the largest value among them.
    pub fn primal_residual(&self) -> f64 {
        self.measures.primal_residual
    }

    /// The largest entry of the Lagrangian's gradient, over one plus the largest of its terms.
    pub fn dual_residual(&self) -> f64 {
        self.measures.dual_residual
    }

    /// The least tolerance at which this passes as optimal. An iterate, a stopped run's best point and
    /// a recovered solution carry no status, and this says how near they are to one.
    pub fn accuracy(&self) -> f64 {
        self.measures.error
    }

    /// A reason for doubt that the residuals do not show, if there is one.
    pub fn caveat(&self) -> Option<Caveat> {
        /// Well-posed problems have a strain near 1.
        const MOST_STRAIN: f64 = 1e3;
        (self.measures.strain > MOST_STRAIN).then_some(Caveat::HugeMultipliers).or(self.symptom)
    }

    /// The work that was done to get here.
    pub fn statistics(&self) -> Statistics {
        self.statistics
    }
}

impl fmt::Debug for Solution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solution")
            .field("objective", &self.objective())
            .field("caveat", &self.caveat())
            .field("gap", &self.gap())
            .field("primal_residual", &self.primal_residual())
            .field("dual_residual", &self.dual_residual())
            .field("point", &self.point)
            .field("multipliers", &self.multipliers)
            .finish_non_exhaustive()
    }
}
