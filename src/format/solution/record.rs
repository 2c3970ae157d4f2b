//! An outcome as it is saved. Multipliers become shadow prices here.

use std::path::Path;

use serde::{Serialize, Serializer};

use super::json::VERSION;
use crate::error::Result;
use crate::format::write_atomically;
use crate::model::{Multipliers, Problem};
use crate::solve::{Outcome, Solution, Stopped};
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
    /// [`Problem::variable_names`].
    pub column_names: Vec<String>,
    /// The point, or an unbounded problem's improving direction.
    pub x: Option<Vec<f64>>,
    /// The prices of the bounds, or their weights in an infeasible problem's ray, where a positive one weighs a lower limit.
    pub column_duals: Option<Vec<f64>>,
    /// [`Problem::constraint_names`].
    pub row_names: Vec<String>,
    /// The same as [`column_duals`](Self::column_duals), for the constraints.
    pub row_duals: Option<Vec<f64>>,
}

impl Record {
    /// The record of an outcome.
    pub fn new(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Optimal(solution) | Outcome::Stopped(Stopped { best: solution, .. }) => {
                Self::of_solution(outcome, solution)
            }
            // A ray has no sense.
            Outcome::Infeasible(proof) => {
                Self::bare(outcome, proof.multipliers.problem()).with_duals(&proof.multipliers, -1.0)
            }
            Outcome::Unbounded(proof) => Self {
                x: Some(proof.direction.entries().to_vec()),
                ..Self::bare(outcome, proof.direction.problem())
            },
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

    fn bare(outcome: &Outcome, problem: &Problem) -> Self {
        Self {
            format_version: VERSION,
            status: outcome.status(),
            objective: None,
            dual_objective: None,
            gap: None,
            primal_residual: None,
            dual_residual: None,
            is_polished: false,
            method: outcome.statistics().algorithm,
            iterations: outcome.statistics().iterations,
            solve_seconds: outcome.statistics().elapsed.as_secs_f64(),
            column_names: problem.variable_names().collect(),
            x: None,
            column_duals: None,
            row_names: problem.constraint_names().collect(),
            row_duals: None,
        }
    }

    fn of_solution(outcome: &Outcome, solution: &Solution) -> Self {
        let problem = solution.point().problem();
        Self {
            objective: Some(solution.objective()),
            dual_objective: Some(solution.dual_objective()),
            gap: Some(solution.gap()),
            primal_residual: Some(solution.primal_residual()),
            dual_residual: Some(solution.dual_residual()),
            is_polished: solution.is_polished(),
            x: Some(solution.point().entries().to_vec()),
            ..Self::bare(outcome, problem).with_duals(solution.multipliers(), -problem.sense().sign())
        }
    }

    fn with_duals(self, multipliers: &Multipliers, sign: f64) -> Self {
        // Adding zero turns −0 into 0.
        let price = |multiplier: f64| sign * multiplier + 0.0;
        Self {
            column_duals: Some(multipliers.net_of_bounds().map(price).collect()),
            row_duals: Some(multipliers.net_of_constraints().map(price).collect()),
            ..self
        }
    }
}

fn in_words_if_any<S: Serializer>(algorithm: &Option<Algorithm>, serializer: S) -> Result<S::Ok, S::Error> {
    algorithm.map(|algorithm| algorithm.to_string()).serialize(serializer)
}

fn in_words<S: Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(status)
}
