//! `solve`, `dual` and `convert`.

use std::io::{IsTerminal, stderr};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use karush::format::{self, Encoding, ProblemReader, smps};
use karush::{Method, Outcome, Problem, Settings, Solution, Status};
use signal_hook::consts::SIGINT;
use signal_hook::flag;

use crate::certified::Certified;
use crate::failure::{Failure, json, log, print};
use crate::output;
use crate::report::Report;
use crate::stochastic::{self, Sampling};
use crate::trace::Plots;
use crate::verdict::Verdict;

#[derive(Args)]
pub struct Input {
    /// MPS, QPS, CPLEX LP, CBF or sparse SDPA, or the core file of SMPS; plain or gzipped; the extension names the format
    pub file: PathBuf,
    /// Read integer and binary variables as continuous ones
    #[arg(long)]
    relax: bool,
    #[command(flatten)]
    pub sampling: Sampling,
    #[arg(from_global)]
    pub encoding: Encoding,
}

impl Input {
    pub fn reader(&self) -> ProblemReader {
        ProblemReader::new().relax_integers(self.relax).encoding(self.encoding)
    }

    /// Reads the problem, unless `output` would then replace it. A stochastic program gives its extensive form.
    pub fn read(&self, output: Option<&PathBuf>) -> Result<Problem, Failure> {
        if smps::is_core(&self.file) {
            let program =
                self.sampling.read(self.reader(), &self.file, output.map(PathBuf::as_path).as_slice())?;
            self.sampling.notice(&program).inspect(|notice| log(&format!("karush: this is {notice}")));
            return program.extensive_form().map_err(Failure::about(&self.file));
        } else if self.sampling.scenarios.is_some() {
            return Err(self.not_stochastic("--scenarios"));
        }
        output.map_or(Ok(()), |output| output::check(output, &[&self.file]))?;
        Ok(self.reader().read(&self.file)?)
    }

    fn not_stochastic(&self, option: &str) -> Failure {
        Failure::Refused(format!(
            "{}: {option} is only for the core file of a stochastic program",
            self.file.display()
        ))
    }
}

#[derive(Args)]
pub struct Solve {
    #[command(flatten)]
    pub input: Input,
    /// The method; `auto` picks by the problem's structure
    #[arg(long, default_value = "auto", value_parser = method())]
    method: Method,
    /// The most that the relative residuals and gap may be
    #[arg(long, value_name = "T", default_value = "1e-8", value_parser = tolerance)]
    tol: f64,
    /// The most iterations [default: 1000 of the interior point, and more of the other methods]
    #[arg(long, value_name = "N")]
    max_iter: Option<usize>,
    /// Stop after this long, with the best point so far
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// The most threads; 0 for all
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub threads: usize,
    /// Prove bounds on the optimal value, with rounding accounted for
    #[arg(long)]
    pub certify: bool,
    /// Take a linear program's solution to a vertex, and report its basis
    #[arg(long)]
    pub vertex: bool,
    /// Also report how far each cost and each binding limit can move before that basis changes
    #[arg(long)]
    pub ranges: bool,
    /// If there is no optimum, name the constraints that conflict, or the variables that run away
    #[arg(long, conflicts_with = "json")]
    pub explain: bool,
    /// Log the iterations even when standard error is not a terminal
    #[arg(short, long, conflicts_with = "quiet")]
    verbose: bool,
    /// Do not log the iterations
    #[arg(short, long)]
    pub quiet: bool,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    pub json: bool,
    /// Also write the JSON object to this file
    #[arg(short, long, value_name = "SOLUTION.json")]
    pub output: Option<PathBuf>,
    /// For SMPS: resume from this file if it exists, and save to it as the run goes on
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    #[command(flatten)]
    pub plots: Plots,
}

fn method() -> impl TypedValueParser<Value = Method> {
    let named = |name: String| Method::NAMED.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
    PossibleValuesParser::new(Method::NAMED.iter().map(|entry| entry.0))
        .map(move |name| named(name).expect("the parser admits only these names"))
}

pub fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&value| value > 0.0 && value < 1.0).ok_or("expected a number between 0 and 1")
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    match text.parse::<f64>() {
        Ok(seconds) if seconds >= 0.0 => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        _ => Err("expected a number of seconds, at least 0".into()),
    }
}

impl Solve {
    pub fn settings(&self) -> Settings {
        let settings = Settings::new().tolerance(self.tol).method(self.method).threads(self.threads);
        let settings = self.max_iter.into_iter().fold(settings, Settings::max_iterations);
        self.time_limit.into_iter().fold(settings, Settings::time_limit).vertex(self.vertex || self.ranges)
    }

    pub fn is_logged(&self) -> bool {
        self.verbose || (stderr().is_terminal() && !self.quiet)
    }

    pub fn run(self) -> Result<(), Failure> {
        if smps::is_core(&self.input.file) {
            return stochastic::solve(&self);
        } else if self.checkpoint.is_some() {
            return Err(self.input.not_stochastic("--checkpoint"));
        }
        let problem = self.input.read(self.output.as_ref())?;
        let files = [&[&*self.input.file], self.output.as_deref().as_slice()].concat();
        let mut trace = self.plots.trace(&problem, &files)?;
        let settings = self.settings().interrupt_on(ctrl_c());
        let started = Instant::now();
        // The time limit is for the solve, the ranges, the proof and the explanation together.
        let remaining = || {
            let left = self.time_limit.map(|limit| limit.saturating_sub(started.elapsed()));
            left.into_iter().fold(settings.clone(), Settings::time_limit)
        };
        let is_logged = self.is_logged();
        let outcome = match is_logged || trace.is_some() {
            true => problem.solve_observed(&settings, |iterate| {
                trace.iter_mut().for_each(|trace| trace.record(iterate));
                if is_logged { log_iterate(iterate) } else { ControlFlow::Continue(()) }
            }),
            false => problem.solve_with(&settings),
        };
        let outcome = outcome.map_err(Failure::about(&self.input.file))?;
        if let Some(caveat) = outcome.best().and_then(|best| best.caveat())
            && !self.quiet
        {
            log(&format!("karush: warning: {caveat}"));
        }
        let mut report = Report::new(&problem, &outcome);
        report.omits_ray = self.explain;
        let mut unfinished = None;
        if let (true, Outcome::Optimal(solution)) = (self.ranges, &outcome) {
            match solution.ranges_with(&remaining()) {
                Ok(ranges) => report = report.with_ranges(ranges),
                Err(error) => unfinished = Some(error.to_string()),
            }
        }
        if self.certify {
            let verdict = Verdict::of_outcome(&outcome, self.tol);
            let certified = Certified::by(problem.sense(), verdict, || outcome.certify_with(&remaining()));
            report.add_proof(certified.map_err(Failure::about(&self.input.file))?);
        }
        if let Some(path) = &self.output {
            output::write(path, json(&report))?;
        }
        let show = |text: String| output::report(&text, self.output.as_deref());
        show(if self.json { json(&report) } else { report.to_string() })?;
        if self.explain {
            show(explanation(&problem, &outcome, remaining))?;
        }
        trace.map_or(Ok(()), |trace| trace.draw(&outcome))?;
        match report.record.status {
            _ if unfinished.is_some() => Err(Failure::Inconclusive(unfinished)),
            Status::Optimal | Status::Infeasible | Status::Unbounded => Ok(()),
            _ => Err(Failure::Inconclusive(None)),
        }
    }
}

/// A flag that Ctrl-C sets. A second one ends the program at once, as the first does if the system refuses the handler.
pub fn ctrl_c() -> Arc<AtomicBool> {
    let flag = Arc::new(AtomicBool::new(false));
    let _ = flag::register_conditional_default(SIGINT, Arc::clone(&flag))
        .and_then(|_| flag::register(SIGINT, Arc::clone(&flag)));
    flag
}

/// The status stands whatever becomes of this, so a failure here is only reported.
fn explanation(problem: &Problem, outcome: &Outcome, settings: impl Fn() -> Settings) -> String {
    match outcome {
        Outcome::Infeasible(_) => {
            let conflict = match problem.conflict_with(&settings()) {
                Ok(Some(conflict)) => conflict.to_string(),
                Ok(None) => {
                    "The constraints can be met to within the tolerance, though not exactly.\n".into()
                }
                Err(error) => format!("No conflict could be isolated: {error}.\n"),
            };
            let remedy = problem
                .remedy_with(&settings())
                .map_or_else(|error| format!("No remedy was found: {error}.\n"), |found| found.to_string());
            format!("\n{conflict}\n{remedy}")
        }
        Outcome::Unbounded(proof) => {
            let moving =
                problem.variable_names().zip(proof.direction.entries()).filter(|(_, rate)| **rate != 0.0);
            let lines = moving.map(|(name, rate)| format!("  {rate:>13.6e}  {}\n", name.escape_debug()));
            format!(
                "\nThe objective improves without end as these run away, at these rates.\n{}",
                String::from_iter(lines)
            )
        }
        _ => String::new(),
    }
}

pub fn log_iterate(iterate: &Solution) -> ControlFlow<()> {
    let statistics = iterate.statistics();
    if statistics.iterations == 0 {
        log("iter        objective   dual objective    primal      dual       gap   seconds");
    }
    log(&format!(
        "{:4} {:16.8e} {:16.8e} {:9.1e} {:9.1e} {:9.1e} {:9.3}",
        statistics.iterations,
        iterate.objective(),
        iterate.dual_objective(),
        iterate.primal_residual(),
        iterate.dual_residual(),
        iterate.relative_gap(),
        statistics.elapsed.as_secs_f64(),
    ));
    ControlFlow::Continue(())
}

#[derive(Args)]
struct Writing {
    /// Write a maximum as the minimum of minus its objective, as SDPA needs; the optimal value changes sign
    #[arg(long, requires = "output")]
    minimize: bool,
}

impl Writing {
    fn write(&self, problem: &Problem, path: &Path) -> karush::Result<()> {
        let negated = self.minimize.then(|| format::as_minimization(problem));
        format::write(negated.as_ref().unwrap_or(problem), path)
    }
}

#[derive(Args)]
pub struct Dual {
    #[command(flatten)]
    input: Input,
    /// Write the dual to this .mps, .qps, .lp, .cbf or .dat-s file instead of printing it
    #[arg(short, long, value_name = "DUAL")]
    output: Option<PathBuf>,
    #[command(flatten)]
    writing: Writing,
}

impl Dual {
    pub fn run(self) -> Result<(), Failure> {
        let blame = Failure::about(&self.input.file);
        let dual = self.input.read(self.output.as_ref())?.dual().map_err(&blame)?;
        match &self.output {
            Some(path) => self.writing.write(dual.problem(), path).map_err(blame),
            None => print(&format!("{dual:#}")),
        }
    }
}

#[derive(Args)]
pub struct Convert {
    #[command(flatten)]
    input: Input,
    /// The .mps, .qps, .lp, .cbf or .dat-s file to write, perhaps with .gz
    output: PathBuf,
    #[command(flatten)]
    writing: Writing,
}

impl Convert {
    pub fn run(self) -> Result<(), Failure> {
        self.writing
            .write(&self.input.read(Some(&self.output))?, &self.output)
            .map_err(Failure::about(&self.input.file))
    }
}
