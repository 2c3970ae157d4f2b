//! An outcome as it is saved. Multipliers become shadow prices here.

use std::path::Path;

use serde::{Serialize, Serializer};

use super::json::VERSION;
use crate::error::Result;
use crate::format::write_atomically;
use crate::simplex::{BasisStatus, DataRange};
use crate::solve::{Outcome, Ranges, Solution};
use crate::status::{Algorithm, Status};

/// An outcome in flat lists, as `karush solve --json` prints it and [`read`](super::read) takes it back. It needs the feature `serde`.
///
/// The duals are shadow prices: `∇f = Aᵀ row_duals + column_duals`, in either sense. Feature vectors are left out.
///
/// ```
/// use karush::format::solution::Record;
/// use karush::prelude::*;
///
/// let mut problem = Problem::new();
/// let x = problem.scalar("x");
/// problem.maximize(3.0 * x);
/// problem.constrain("cap", constraint!(x <= 2.0));
///
/// let record = Record::new(&problem.solve()?);
/// assert_eq!((record.x, record.row_duals), (Some(vec![2.0]), Some(vec![3.0])));
/// # Ok::<(), karush::Error>(())
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Record {
    format_version: u32,
    /// How the run ended.
    #[serde(serialize_with = "in_words")]
    pub status: Status,
    /// [`Solution::objective`]. A ray has neither this nor the next four.
    pub objective: Option<f64>,
    /// [`Solution::dual_objective`].
    pub dual_objective: Option<f64>,
    /// [`Solution::gap`].
    pub gap: Option<f64>,
    /// [`Solution::primal_residual`].
    pub primal_residual: Option<f64>,
    /// [`Solution::dual_residual`].
    pub dual_residual: Option<f64>,
    /// [`Solution::is_polished`].
    #[serde(rename = "polished")]
    pub is_polished: bool,
    /// [`Statistics::algorithm`](crate::Statistics::algorithm).
    #[serde(serialize_with = "in_words_if_any")]
    pub method: Option<Algorithm>,
    /// Iterations of all the algorithms that ran.
    pub iterations: usize,
    /// The time of the solve, set-up included.
    pub solve_seconds: f64,
    /// [`Problem::variable_names`](crate::Problem::variable_names).
    pub column_names: Vec<String>,
    /// The point, or an unbounded problem's improving direction.
    pub x: Option<Vec<f64>>,
    /// The prices of the bounds, or their weights in an infeasible problem's ray, where a positive one weighs a lower bound.
    pub column_duals: Option<Vec<f64>>,
    /// [`Problem::constraint_names`](crate::Problem::constraint_names).
    pub row_names: Vec<String>,
    /// The same as [`column_duals`](Self::column_duals), for the constraints.
    pub row_duals: Option<Vec<f64>>,
    /// The status of each variable in the [basis](Solution::basis). This key and the next three are written only if they have a value.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "each_in_words")]
    pub column_basis: Option<Vec<BasisStatus>>,
    /// The same for the constraints.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "each_in_words")]
    pub row_basis: Option<Vec<BasisStatus>>,
    /// The ends of each cost's range, from [`with_ranges`](Self::with_ranges).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_ranges: Option<Vec<[f64; 2]>>,
    /// The same for the bound of each constraint that is not basic.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rhs_ranges: Option<Vec<Option<[f64; 2]>>>,
}

impl Record {
    /// The record of an outcome.
    pub fn new(outcome: &Outcome) -> Self {
        let (problem, best, statistics) = (outcome.problem(), outcome.best(), outcome.statistics());
        let (x, multipliers, sign) = match outcome {
            // A ray has no sense.
            Outcome::Infeasible(proof) => (None, Some(&proof.multipliers), -1.0),
            Outcome::Unbounded(proof) => (Some(&proof.direction), None, 0.0),
            _ => (best.map(Solution::point), best.map(Solution::multipliers), -problem.sense().sign()),
        };
        let basis = best.and_then(Solution::basis);
        // Adding zero turns −0 into 0.
        let price = |multiplier: f64| sign * multiplier + 0.0;
        Self {
            format_version: VERSION,
            status: outcome.status(),
            objective: best.map(Solution::objective),
            dual_objective: best.map(Solution::dual_objective),
            gap: best.map(Solution::gap),
            primal_residual: best.map(Solution::primal_residual),
            dual_residual: best.map(Solution::dual_residual),
            is_polished: best.is_some_and(Solution::is_polished),
            method: statistics.algorithm,
            iterations: statistics.iterations,
            solve_seconds: statistics.elapsed.as_secs_f64(),
            column_names: problem.variable_names().collect(),
            x: x.map(|x| x.entries().to_vec()),
            column_duals: multipliers.map(|all| all.net_of_bounds().map(price).collect()),
            row_names: problem.constraint_names().collect(),
            row_duals: multipliers.map(|all| all.net_of_constraints().map(price).collect()),
            column_basis: basis.map(|basis| basis.columns()[..problem.variable_count()].to_vec()),
            row_basis: basis.map(|basis| basis.rows()[..problem.constraint_count()].to_vec()),
            cost_ranges: None,
            rhs_ranges: None,
        }
    }

    /// The same record with the ranges of its solution.
    #[must_use]
    pub fn with_ranges(self, ranges: &Ranges) -> Self {
        Self {
            cost_ranges: Some(ranges.all().costs().iter().map(|range| range.ends()).collect()),
            rhs_ranges: Some(ranges.all().rows().iter().map(|range| range.map(DataRange::ends)).collect()),
            ..self
        }
    }

    /// Writes it atomically, as JSON. A number that is not finite becomes `null`.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let text = serde_json::to_string(self).expect("a record holds only numbers, strings and lists");
        write_atomically(path, text + "\n")
    }
}

fn in_words_if_any<S: Serializer>(algorithm: &Option<Algorithm>, serializer: S) -> Result<S::Ok, S::Error> {
    algorithm.map(|algorithm| algorithm.to_string()).serialize(serializer)
}

fn each_in_words<S: Serializer>(basis: &Option<Vec<BasisStatus>>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(basis.iter().flatten().map(BasisStatus::to_string))
}

fn in_words<S: Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(status)
}
