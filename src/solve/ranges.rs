//! The basis of a model's solution, and the ranges of its costs and limits.

use super::solution::Solution;
use crate::compile::{conic_form, lower};
use crate::error::Result;
use crate::model::{Constraint, Problem, Sense, Variable};
use crate::simplex::{self, Basis, BasisStatus, DataRange};
use crate::solver::{Settings, lacks_basis, ranges};

/// For each cost and each binding limit of a linear [`Problem`], the interval over which its optimal basis stays optimal while all
/// the other data stay as they are.
///
/// A cost is the coefficient of a variable in the objective, in the problem's own sense. A limit is the right-hand side of a
/// constraint, once its variables are on the left and its constants on the right.
#[derive(Clone, Debug)]
pub struct Ranges {
    problem: Problem,
    all: simplex::Ranges,
}

impl Solution {
    /// The optimal basis, if [a vertex](Settings::vertex) was asked for. Its columns are in the order of
    /// [`Problem::variable_names`], and its rows in that of [`Problem::constraint_names`]. Any that atoms add come after those.
    pub fn basis(&self) -> Option<&Basis> {
        self.basis.as_ref()
    }

    /// The status in that basis of each entry of a constraint, or of a variable's [`bounds`](Variable::bounds).
    ///
    /// # Errors
    /// If no vertex was asked for, or the constraint is another problem's.
    #[track_caller]
    pub fn basis_status(&self, constraint: Constraint) -> Result<&[BasisStatus]> {
        let (basis, model) = (self.basis().ok_or_else(lacks_basis)?, self.point.problem().model());
        let span = model.locate(constraint.target)?.1;
        let added = if span.start < model.columns() { 0 } else { basis.width - model.columns() };
        Ok(&basis.statuses[span.start + added..span.end + added])
    }

    /// The ranges of the costs and the limits at this vertex.
    ///
    /// ```
    /// use karush::prelude::*;
    ///
    /// let mut problem = Problem::new();
    /// let x = problem.vector("x", 2);
    /// problem.set_bounds(x, 0.0, 3.0);
    /// problem.maximize(dot([3.0, 2.0], x));
    /// let cap = problem.constrain("cap", constraint!(sum(x) <= 4.0));
    ///
    /// let ranges = problem.solve_with(&Settings::new().vertex(true))?.optimal()?.ranges()?;
    /// assert_eq!(ranges.cost(x)?[1].ends(), [0.0, 3.0]);
    /// assert_eq!(ranges.limit(cap)?[0].map(|range| range.ends()), Some([3.0, 6.0]));
    /// # Ok::<(), karush::Error>(())
    /// ```
    ///
    /// # Errors
    /// If no [vertex](Settings::vertex) was asked for.
    pub fn ranges(&self) -> Result<Ranges> {
        self.ranges_with(&Settings::new())
    }

    /// The same under the time limit and the interrupt of these settings. It takes a solve with the basis for each variable.
    ///
    /// # Errors
    /// As for [`ranges`](Self::ranges), or [`Error::Unfinished`](crate::Error::Unfinished) if one of those ends the work.
    pub fn ranges_with(&self, settings: &Settings) -> Result<Ranges> {
        let (alarm, problem) = (settings.alarm(), self.point.problem());
        let basis = self.basis().ok_or_else(lacks_basis)?;
        let mut conic = conic_form(problem)?.unwrap_or_else(|| problem.clone());
        if !problem.model().disabled.is_empty() {
            problem.model().disabled.restrict(conic.edit(), false);
        }
        let qp = lower(conic.checked()?, settings.threads)?.unchecked().qp;
        let (n, mut x) = (problem.model().columns(), self.point.columns().to_vec());
        x.resize(qp.columns(), 0.0);
        let mut all = ranges(&qp, basis, &x, &alarm)?;
        all.costs.truncate(n);
        all.limits.drain(n..qp.columns());
        all.limits.truncate(n + problem.model().rows());
        for range in all.costs.iter_mut().filter(|_| problem.sense() == Sense::Maximize) {
            *range = DataRange { least: 0.0 - range.most, value: 0.0 - range.value, most: 0.0 - range.least };
        }
        Ok(Ranges { problem: problem.clone(), all })
    }
}

impl Ranges {
    /// The range of the cost of each of a variable's [entries](Solution::entries). Within it the point stays the same.
    ///
    /// # Errors
    /// If the variable is another problem's.
    #[track_caller]
    pub fn cost<V>(&self, variable: Variable<V>) -> Result<&[DataRange]> {
        Ok(&self.all.costs[self.problem.model().variable(variable.key)?.span()])
    }

    /// For each entry of a constraint, or of a variable's [`bounds`](Variable::bounds), the range of the limit that it rests on.
    /// Within it the multipliers stay the same. An entry that is basic has none.
    ///
    /// # Errors
    /// If the constraint is another problem's.
    #[track_caller]
    pub fn limit(&self, constraint: Constraint) -> Result<&[Option<DataRange>]> {
        Ok(&self.all.limits[self.problem.model().locate(constraint.target)?.1])
    }

    /// All of them, in the order of [`Problem::variable_names`] and [`Problem::constraint_names`].
    pub fn all(&self) -> &simplex::Ranges {
        &self.all
    }
}
