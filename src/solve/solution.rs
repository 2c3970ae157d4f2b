//! A point and multipliers, with their residuals on the problem as stated.

use std::fmt;

use nalgebra::{DMatrix, DVector};

use crate::check::Measures;
use crate::error::{Error, Result};
use crate::kernel::{Expansion, Kernel};
use crate::model::{Constraint, FeatureVector, Multipliers, Point, Problem, ToExpr, Value, Variable};
use crate::program::Candidate;
use crate::simplex::Basis;
use crate::solver;
use crate::solver::Statistics;
use crate::status::Caveat;

/// A point and multipliers, with their residuals on the problem as stated.
#[derive(Clone)]
pub struct Solution {
    pub(super) point: Point,
    pub(super) multipliers: Multipliers,
    measures: Measures,
    statistics: Statistics,
    /// What the run that led here noticed of itself.
    pub(crate) symptom: Option<Caveat>,
    pub(crate) is_polished: bool,
    /// Of the conic form.
    pub(super) basis: Option<Basis>,
}

impl Solution {
    pub(crate) fn new(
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

    pub(crate) fn of_parts(
        point: Point,
        multipliers: Multipliers,
        measures: Measures,
        statistics: Statistics,
    ) -> Self {
        Self { point, multipliers, measures, statistics, symptom: None, is_polished: false, basis: None }
    }

    pub(super) fn of_program(problem: &Problem, solution: solver::Solution) -> Self {
        let solver::Solution { candidate, measures, statistics, symptom, is_polished, basis } = solution;
        Self { symptom, is_polished, basis, ..Self::new(problem, candidate, measures, statistics) }
    }

    /// The solution of `problem` that one of its conic form's program stands for, in the storage of a `spare` one.
    pub(super) fn reusing(spare: Option<Self>, problem: &Problem, found: &solver::Solution) -> Self {
        let (mut point, mut multipliers, mut basis) = spare.map_or_else(
            || (Point::zero(problem), Multipliers::zero(problem), None),
            |spare| (spare.point, spare.multipliers, spare.basis),
        );
        basis.clone_from(&found.basis);
        point.overwrite(problem, found.x());
        multipliers.overwrite(problem, (found.bound_multipliers(), found.row_multipliers()));
        Self {
            symptom: found.symptom,
            is_polished: found.is_polished,
            basis,
            ..Self::of_parts(point, multipliers, found.measures, found.statistics)
        }
    }

    pub(crate) fn measures(&self) -> Measures {
        self.measures
    }

    pub(crate) fn candidate(&self) -> Candidate {
        let y = (0..self.multipliers.lower.len()).map(|k| self.multipliers.net(k)).collect();
        Candidate { x: self.point.columns().to_vec(), y }
    }

    /// For one that meets the optimality conditions, but whose backward error is not small.
    pub(crate) fn doubted(self) -> Self {
        Self { symptom: Some(Caveat::IllConditioned), ..self }
    }

    pub(crate) fn is_doubted(&self) -> bool {
        self.symptom == Some(Caveat::IllConditioned)
    }

    pub(crate) fn with_bound(self, bound: f64) -> Self {
        Self { measures: self.measures.with_bound(bound), ..self }
    }

    /// With each objective moved outwards by what rounding may have put into it.
    pub(crate) fn widened(mut self, rounding: f64) -> Self {
        self.measures.objective += rounding;
        self.measures.dual_objective -= rounding;
        self.measures.gap += 2.0 * rounding;
        self
    }

    /// The same, but the wider gap also counts against its being optimal.
    pub(crate) fn with_doubt(self, doubt: f64) -> Self {
        let (mut wider, gap) = (self.widened(doubt), 2.0 * doubt);
        let share = gap / (1.0 + wider.measures.objective.abs());
        wider.measures.relative_gap += share;
        wider.measures.error = wider.measures.error.max(wider.measures.relative_gap);
        wider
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

    /// The entries of any expression, down its columns, with the parameters as they were when the problem was solved.
    ///
    /// # Errors
    /// If the expression holds a mistake or another problem's handle.
    #[track_caller]
    pub fn evaluate(&self, expr: impl ToExpr) -> Result<DVector<f64>> {
        self.point.evaluate(expr)
    }

    /// The same for an expression of one entry.
    ///
    /// # Errors
    /// As for [`evaluate`](Self::evaluate), or if it has more.
    #[track_caller]
    pub fn evaluate_scalar(&self, expr: impl ToExpr) -> Result<f64> {
        self.point.evaluate_scalar(expr)
    }

    /// The same in the expression's own shape.
    ///
    /// # Errors
    /// As for [`evaluate`](Self::evaluate).
    #[track_caller]
    pub fn evaluate_matrix(&self, expr: impl ToExpr) -> Result<DMatrix<f64>> {
        self.point.evaluate_matrix(expr)
    }

    /// The multipliers of a constraint, one for each entry, with the signs that [`Constraint`] gives.
    ///
    /// # Errors
    /// If the constraint is another problem's.
    #[track_caller]
    pub fn multiplier(&self, constraint: Constraint) -> Result<DVector<f64>> {
        self.multipliers.value(constraint)
    }

    /// The same for a constraint of one entry.
    ///
    /// # Errors
    /// If the constraint is another problem's, or has more.
    #[track_caller]
    pub fn multiplier_scalar(&self, constraint: Constraint) -> Result<f64> {
        self.multipliers.scalar(constraint)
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
        if problem.model().locate(constraint.target)?.0.bounds.cone().is_some() {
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
    pub fn least_tolerance(&self) -> f64 {
        self.measures.error
    }

    /// A reason for doubt that the residuals do not show, if there is one.
    pub fn caveat(&self) -> Option<Caveat> {
        /// Well-posed problems have a strain near 1.
        const MOST_STRAIN: f64 = 1e3;
        let is_near_ray = matches!(self.symptom, Some(Caveat::NearlyInfeasible | Caveat::NearlyUnbounded));
        (self.measures.strain > MOST_STRAIN && !is_near_ray)
            .then_some(Caveat::HugeMultipliers)
            .or(self.symptom)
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
