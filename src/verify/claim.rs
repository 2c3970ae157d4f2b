//! What a solver says of a problem, as plain numbers that may be wrong in any way.

use crate::error::{Error, Result};
use crate::model::Problem;

/// An answer for [`Problem::verify`] to judge. [`format::solution`](crate::format::solution) reads one from a file.
///
/// Values are in the order of [`Problem::variable_names`]. Multipliers have the order and the signs of
/// [`Multipliers::net_of_constraints`](crate::Multipliers::net_of_constraints): positive where an upper bound binds, and negative
/// where a lower one does, in either sense. So they are minus the shadow prices of a minimisation, and equal to those of a
/// maximisation. [`Solution::multiplier`](crate::Solution::multiplier) has the other sign for a `>=`.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Claim {
    pub(super) evidence: Evidence,
    pub(super) bounds: Option<Vec<f64>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Evidence {
    Point(Vec<f64>),
    /// A point, and the multipliers of the rows.
    Pair(Vec<f64>, Vec<f64>),
    Farkas(Vec<f64>),
    Direction(Vec<f64>),
}

impl Claim {
    /// That this point is feasible.
    pub fn feasible(point: impl Into<Vec<f64>>) -> Self {
        Self { evidence: Evidence::Point(point.into()), bounds: None }
    }

    /// That this point is optimal, as these multipliers of the constraints show.
    pub fn optimal(point: impl Into<Vec<f64>>, multipliers: impl Into<Vec<f64>>) -> Self {
        Self { evidence: Evidence::Pair(point.into(), multipliers.into()), bounds: None }
    }

    /// That the constraints contradict each other when they are added up with these multipliers.
    pub fn infeasible(ray: impl Into<Vec<f64>>) -> Self {
        Self { evidence: Evidence::Farkas(ray.into()), bounds: None }
    }

    /// That the objective improves without end along this direction.
    pub fn unbounded(direction: impl Into<Vec<f64>>) -> Self {
        Self { evidence: Evidence::Direction(direction.into()), bounds: None }
    }

    /// Adds the multipliers of the bounds, which are otherwise derived from stationarity. They count only beside those of
    /// the constraints.
    pub fn with_bound_multipliers(self, multipliers: impl Into<Vec<f64>>) -> Self {
        Self { bounds: Some(multipliers.into()), ..self }
    }

    /// Refuses numbers that are too many, too few, or not finite.
    pub(super) fn check_against(&self, problem: &Problem) -> Result<()> {
        let (values, rows) = match &self.evidence {
            Evidence::Point(x) | Evidence::Direction(x) => (Some(x), None),
            Evidence::Pair(x, rows) => (Some(x), Some(rows)),
            Evidence::Farkas(rows) => (None, Some(rows)),
        };
        let (n, m) = (problem.variable_count(), problem.constraint_count());
        for (name, numbers, count) in [
            ("values", values, n),
            ("multipliers of constraints", rows, m),
            ("multipliers of bounds", self.bounds.as_ref(), n),
        ] {
            let Some(numbers) = numbers else { continue };
            if numbers.len() != count {
                let found = format!("{}; it needs {count}", numbers.len());
                return Err(Error::argument(format!("the number of {name}"), "the problem's", found));
            }
            if let Some(k) = numbers.iter().position(|number| !number.is_finite()) {
                return Err(Error::argument(format!("entry {k} of the {name}"), "finite", numbers[k]));
            }
        }
        Ok(())
    }
}
