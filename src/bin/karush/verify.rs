//! `verify`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use karush::format::solution;
use karush::{Certificate, ClaimKind, Miss, Problem, Settings, Solution, Verification};
use serde_json::{Map, Value, json};

use crate::certified::Certified;
use crate::failure::{Failure, json, print};
use crate::problem::{Input, seconds, tolerance};
use crate::verdict::Verdict;

/// The most offenders of each condition in the JSON.
const LISTED: usize = 10;

/// A proof is sought at least this sharply. At a looser tolerance its solves would miss the conflicts that the verdict did.
const PROOF_TOLERANCE: f64 = 1e-8;

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    input: Input,
    /// karush's JSON, a HiGHS solution file, or lines of `name value`; plain or gzipped
    solution: PathBuf,
    /// The most that the relative residuals and gap may be
    #[arg(long, value_name = "T", default_value = "1e-6", value_parser = tolerance)]
    tol: f64,
    /// Also prove bounds on the optimal value, which may take a solve, and fail if they contradict the verdict
    #[arg(long)]
    certify: bool,
    /// Give up on the proof after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "certify")]
    time_limit: Option<Duration>,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub fn run(self) -> Result<(), Failure> {
        let problem = self.input.read(None)?;
        let claim = solution::read_encoded(&self.solution, &problem, self.input.encoding)?;
        let found = problem.verify(&claim, self.tol).map_err(Failure::about(&self.input.file))?;
        let (mut report, mut summary) = (report(&found, self.tol), found.to_string());
        let mut contradiction = None;
        if self.certify {
            let verdict = Verdict::of_verification(&found, self.tol);
            let certified = Certified::by(problem.sense(), verdict, || self.prove(&problem, &found))
                .map_err(Failure::about(&self.input.file))?;
            (report["certified"], summary) = (json!(certified), format!("{summary}{certified:20}"));
            contradiction = certified.contradiction;
        }
        if contradiction.is_some() {
            let (_, findings) = summary.split_once('\n').expect("the verdict has the first line");
            summary = format!("{:20}not verified: the proof contradicts it\n{findings}", "verdict");
            report["verified"] = false.into();
        }
        print(&if self.json { json(&report) } else { summary })?;
        match found.kind {
            _ if let Some(fact) = contradiction => Err(Failure::Inconclusive(Some(format!(
                "{}: it passes the tests, but it is proved that {fact}",
                self.solution.display()
            )))),
            _ if found.is_verified => Ok(()),
            ClaimKind::Infeasible | ClaimKind::Unbounded => Err(Failure::Inconclusive(Some(format!(
                "{}: its status promises a ray; some solvers, HiGHS among them, write their last iterate instead",
                self.solution.display()
            )))),
            _ => Err(Failure::Inconclusive(found.least_tolerance.map(|least_tolerance| {
                let path = self.solution.display();
                format!("{path}: it needs a tolerance of {least_tolerance:.1e}, and --tol is {:e}", self.tol)
            }))),
        }
    }

    /// A ray leaves no point to start from, so it takes a solve.
    fn prove(&self, problem: &Problem, found: &Verification) -> karush::Result<Certificate> {
        let after = |spent: Duration| {
            let left = self.time_limit.map(|limit| limit.saturating_sub(spent));
            left.into_iter()
                .fold(Settings::new().tolerance(self.tol.min(PROOF_TOLERANCE)), Settings::time_limit)
        };
        match &found.solution {
            Some(solution) => solution.certify_with(&after(Duration::ZERO)),
            None => {
                let outcome = problem.solve_with(&after(Duration::ZERO))?;
                outcome.certify_with(&after(outcome.statistics().elapsed))
            }
        }
    }
}

fn report(found: &Verification, tolerance: f64) -> Value {
    let subject = match found.kind {
        ClaimKind::Optimal => "optimality",
        ClaimKind::Feasible => "feasibility",
        ClaimKind::Infeasible => "farkas_ray",
        ClaimKind::Unbounded => "improving_ray",
        _ => unreachable!("the program and the library are released together"),
    };
    let point = found.solution.as_ref();
    let pair = point.filter(|_| found.kind == ClaimKind::Optimal);
    let worst = |misses: &[Miss]| {
        Value::from_iter(
            misses.iter().take(LISTED).map(|miss| json!({ "name": miss.name, "size": miss.size })),
        )
    };
    json!({
        "verified": found.is_verified,
        "subject": subject,
        "tolerance": tolerance,
        "least_tolerance": found.least_tolerance,
        "objective": point.map(Solution::objective),
        "dual_objective": pair.map(Solution::dual_objective),
        "gap": pair.map(Solution::gap),
        "primal_residual": point.map(Solution::primal_residual),
        "dual_residual": pair.map(Solution::dual_residual),
        "margin": found.margin,
        "offenders": Map::from_iter(found.conditions().map(|(key, misses)| (key.into(), worst(misses)))),
    })
}
