//! `verify`.

use std::path::PathBuf;

use clap::Args;
use karush::format::solution;
use karush::{Miss, Solution, Subject, Verification};
use serde_json::{Map, Value, json};

use crate::certified::Certified;
use crate::failure::{Failure, json, print};
use crate::problem::{Input, tolerance};

/// The most offenders of each condition in the JSON.
const LISTED: usize = 10;

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    input: Input,
    /// karush's JSON, a HiGHS solution file, or lines of `name value`; plain or gzipped
    solution: PathBuf,
    /// The most that the relative residuals and gap may be
    #[arg(long, value_name = "T", default_value = "1e-6", value_parser = tolerance)]
    tol: f64,
    /// Also prove bounds on the optimal value, which may take a solve
    #[arg(long)]
    certify: bool,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub fn run(self) -> Result<(), Failure> {
        let problem = self.input.read(None)?;
        let claim = solution::read(&self.solution, &problem)?;
        let found = problem.verify(&claim, self.tol).map_err(Failure::about(&self.input.file))?;
        let (mut report, mut summary) = (report(&found, self.tol), found.to_string());
        if self.certify {
            let prove =
                || found.solution.as_ref().map_or_else(|| problem.solve()?.certify(), Solution::certify);
            let certified =
                Certified::by(problem.sense(), prove).map_err(Failure::about(&self.input.file))?;
            (report["certified"], summary) = (json!(certified), format!("{summary}{certified:20}"));
        }
        print(&if self.json { json(&report) } else { summary })?;
        match found.subject {
            _ if found.is_verified => Ok(()),
            Subject::FarkasRay | Subject::ImprovingRay => Err(Failure::Inconclusive(Some(format!(
                "{}: its status promises a ray; some solvers, HiGHS among them, write their last iterate instead",
                self.solution.display()
            )))),
            _ => Err(Failure::Inconclusive(found.accuracy.map(|accuracy| {
                let path = self.solution.display();
                format!("{path}: its accuracy is {accuracy:.1e}, and the tolerance (--tol) is {:e}", self.tol)
            }))),
        }
    }
}

fn report(found: &Verification, tolerance: f64) -> Value {
    let subject = match found.subject {
        Subject::Optimality => "optimality",
        Subject::Feasibility => "feasibility",
        Subject::FarkasRay => "farkas_ray",
        Subject::ImprovingRay => "improving_ray",
        _ => unreachable!("the program and the library are released together"),
    };
    let point = found.solution.as_ref();
    let pair = point.filter(|_| found.subject == Subject::Optimality);
    let worst = |misses: &[Miss]| {
        Value::from_iter(
            misses.iter().take(LISTED).map(|miss| json!({ "name": miss.name, "size": miss.size })),
        )
    };
    json!({
        "verified": found.is_verified,
        "subject": subject,
        "tolerance": tolerance,
        "accuracy": found.accuracy,
        "objective": point.map(Solution::objective),
        "dual_objective": pair.map(Solution::dual_objective),
        "gap": pair.map(Solution::gap),
        "primal_residual": point.map(Solution::primal_residual),
        "dual_residual": pair.map(Solution::dual_residual),
        "margin": found.margin,
        "offenders": Map::from_iter(found.conditions().map(|(condition, misses)| (condition.into(), worst(misses)))),
    })
}
