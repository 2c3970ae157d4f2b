//! `solve` on a stochastic program, by one process or by several.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use clap::Args;
use karush::decomposition::{self, BlockRun, Communicator, Culprit, Reduction};
use karush::format::ProblemReader;
use karush::format::smps::{self, StochasticProgram};
use karush::{Outcome, Status};
use serde::Serialize;

use crate::failure::{Failure, json, log};
use crate::number::readable;
use crate::output;
use crate::problem::{Solve, ctrl_c, log_iterate};
use crate::report::Report;

#[derive(Args)]
pub struct Sampling {
    /// For SMPS: draw this many scenarios from the distribution, instead of listing them all
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub scenarios: Option<u64>,
    /// The seed of those draws [default: 0]
    #[arg(long, value_name = "S", requires = "scenarios")]
    seed: Option<u64>,
}

impl Sampling {
    /// Refuses an output that would replace one of its files.
    pub fn read(
        &self,
        reader: ProblemReader,
        core: &Path,
        outputs: &[&Path],
    ) -> Result<StochasticProgram, Failure> {
        let inputs = smps::files(core);
        let mut files = Vec::from_iter(inputs.iter().map(PathBuf::as_path));
        for output in outputs {
            output::check(output, &files)?;
            files.push(output);
        }
        let mut program = reader.read_stochastic(core).map_err(Failure::about(core))?;
        if let Some(draws) = self.scenarios {
            program = program.sampled(draws.try_into().unwrap_or(usize::MAX), self.seed.unwrap_or(0))?;
        }
        program.scenarios().map_err(Failure::about(core))?;
        Ok(program)
    }

    /// That a sample stands in for the distribution, if one does.
    pub fn notice(&self, program: &StochasticProgram) -> Option<String> {
        let (draws, seed, size) = (self.scenarios?, self.seed.unwrap_or(0), program.distribution_size());
        let size = if size < 1e9 { size.to_string() } else { format!("{:.2e}", size.min(f64::MAX)) };
        Some(format!(
            "a sample of {draws} from {size} scenarios, with seed {seed}; its optimum is only an estimate"
        ))
    }
}

#[derive(Serialize)]
struct StochasticReport {
    #[serde(flatten)]
    report: Report,
    scenarios: usize,
    sampled: bool,
    seed: Option<u64>,
    processes: usize,
    lower_bound: f64,
    upper_bound: f64,
    culprit: Option<String>,
}

impl StochasticReport {
    fn new(
        run: &BlockRun,
        program: &StochasticProgram,
        sampling: &Sampling,
        processes: usize,
    ) -> karush::Result<Self> {
        let mut bounds = [run.bounds.dual, run.bounds.primal];
        if program.first_stage().sense() == karush::Sense::Maximize {
            bounds.reverse();
        }
        let culprit = run.culprit.map(|culprit| match culprit {
            Culprit::Master => "the first stage".into(),
            Culprit::Block(index) => format!("scenario {}", index + 1),
            _ => "the first stage and the scenarios together".into(),
        });
        Ok(Self {
            report: Report::new(program.first_stage(), &run.outcome),
            scenarios: program.scenarios()?,
            sampled: sampling.scenarios.is_some(),
            seed: sampling.scenarios.map(|_| sampling.seed.unwrap_or(0)),
            processes,
            lower_bound: bounds[0],
            upper_bound: bounds[1],
            culprit,
        })
    }

    /// The usual summary, with some more lines after the status.
    fn summary(&self, notice: Option<String>) -> String {
        let mut lines = vec![("scenarios", notice.unwrap_or_else(|| self.scenarios.to_string()))];
        lines.extend((self.processes > 1).then(|| ("processes", self.processes.to_string())));
        lines.extend(self.culprit.clone().map(|culprit| ("because of", culprit)));
        if self.culprit.is_none() && self.report.record.status != Status::Optimal {
            let known = |bound: f64| if bound.is_finite() { readable(bound) } else { "none yet".into() };
            lines
                .extend([("lower bound", known(self.lower_bound)), ("upper bound", known(self.upper_bound))]);
        }
        let lines = String::from_iter(lines.iter().map(|(name, value)| format!("\n{name:15} {value}")));
        self.report.to_string().replacen('\n', &(lines + "\n"), 1)
    }
}

/// The first process that has failed, if any has.
fn first_to_fail(world: &dyn Communicator, has_failed: bool) -> Option<usize> {
    let mut rest = [if has_failed { (world.size() - world.rank()) as f64 } else { 0.0 }];
    world.reduce(&mut rest, Reduction::Maximum);
    world.broadcast(&mut rest, 0);
    (rest[0] > 0.0).then(|| world.size() - rest[0] as usize)
}

/// One process speaks for all, and its exit status is the job's. The others end quietly, since a launcher would kill it if they did not.
pub fn solve(command: &Solve) -> Result<(), Failure> {
    let world = decomposition::world()?;
    let (world, file) = (&*world, &command.input.file);
    let leads = world.rank() == 0;
    let outputs = [&command.output, &command.checkpoint].map(|path| path.as_deref().filter(|_| leads));
    let outputs = Vec::from_iter(outputs.into_iter().flatten());
    let prepare = || {
        if command.certify || command.vertex || command.ranges || command.explain {
            let cause = "--certify, --vertex, --ranges and --explain need the extensive form, which `karush convert` writes";
            return Err(Failure::Refused(format!("{}: {cause}", file.display())));
        }
        let program = command.input.sampling.read(command.input.reader(), file, &outputs)?;
        let trace =
            leads.then(|| command.plots.trace(program.first_stage(), &[&[&**file], &outputs[..]].concat()));
        Ok((trace.transpose()?.flatten(), program))
    };
    let prepared = prepare();
    if first_to_fail(world, prepared.is_err()).is_some_and(|process| process != world.rank()) {
        return Ok(());
    }
    let (mut trace, program) = prepared?;

    // A launcher passes on an interrupt as SIGTERM, and a batch system warns of its time limit with that or with SIGUSR1.
    let flag = ctrl_c();
    #[cfg(unix)]
    for signal in [signal_hook::consts::SIGTERM, signal_hook::consts::SIGUSR1] {
        let _ = signal_hook::flag::register(signal, flag.clone());
    }
    let threads = if command.threads == 0 && world.size() > 1 { 1 } else { command.threads };
    let (settings, is_logged) =
        (command.settings().threads(threads).interrupt_on(flag), leads && command.is_logged());
    let blocks =
        command.checkpoint.iter().fold(program.blocks()?.over(world), |blocks, path| blocks.checkpoint(path));
    let run = blocks.solve_observed(&settings, |iterate| {
        trace.iter_mut().for_each(|trace| trace.record(iterate));
        if is_logged { log_iterate(iterate) } else { ControlFlow::Continue(()) }
    });
    if !leads {
        return Ok(());
    }
    let run = run.map_err(Failure::about(file))?;
    let notice = command.input.sampling.notice(&program);
    let caveat = run.outcome.best().and_then(|best| best.caveat()).map(|caveat| format!("warning: {caveat}"));
    let remarks =
        notice.iter().filter(|_| command.json).map(|notice| format!("this is {notice}")).chain(caveat);
    remarks.filter(|_| !command.quiet).for_each(|remark| log(&format!("karush: {remark}")));

    let report = StochasticReport::new(&run, &program, &command.input.sampling, world.size())?;
    command.output.iter().try_for_each(|path| output::write(path, json(&report)))?;
    output::report(
        &if command.json { json(&report) } else { report.summary(notice) },
        command.output.as_deref(),
    )?;
    trace.map_or(Ok(()), |trace| trace.draw(&run.outcome))?;
    if matches!(run.outcome, Outcome::Stopped(_)) { Err(Failure::Inconclusive(None)) } else { Ok(()) }
}
