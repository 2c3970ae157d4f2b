//! `svm train`, `predict`, `scale`, `tune` and `verify`, with LIBSVM's flags.

mod doubts;
mod flags;
mod job;
mod pictures;
mod predict;
mod predictions;
mod scale;
mod score;
mod settings;
mod table;
mod train;
mod tune;
mod verify;

use std::ffi::OsString;
use std::path::Path;

use clap::{Args, Subcommand};
use karush::format::{Columns, Data};
use table::Table;

use crate::failure::{Failure, json, log};
use crate::output;

#[derive(Subcommand)]
pub enum Command {
    /// Train a model and write it, or cross-validate
    Train(train::Train),
    /// Predict for each row, and report the accuracy or the error
    Predict(predict::Predict),
    /// Scale each feature to an interval, and print the rows
    Scale(scale::Scale),
    /// Scale, search for the best C and gamma by cross-validation, and write a model for raw data
    Tune(tune::Tune),
    /// Report the duality gap of a model from karush or LIBSVM, given its training data
    Verify(verify::Verify),
}

impl Command {
    pub fn run(self) -> Result<(), Failure> {
        match self {
            Self::Train(command) => command.run(),
            Self::Predict(command) => command.run(),
            Self::Scale(command) => command.run(),
            Self::Tune(command) => command.run(),
            Self::Verify(command) => command.run(),
        }
    }
}

/// LIBSVM glues a label to its flag, as in `-w-1 3`. This rewrites that as `--weight -1 3`.
pub fn rewrite_weights(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = arguments.collect();
    let is_svm = arguments.get(1).is_some_and(|command| command == "svm");
    let flags = arguments.iter().take_while(|argument| *argument != "--").count();
    let files = arguments.split_off(flags);
    let rewrite = |argument: OsString| match argument.to_str().and_then(|text| text.strip_prefix("-w")) {
        Some(label) if is_svm && !label.is_empty() => vec!["--weight".into(), label.into()],
        _ => vec![argument],
    };
    arguments.into_iter().flat_map(rewrite).chain(files).collect()
}

#[derive(Args, Clone)]
struct Common {
    /// 1 for probability estimates
    #[arg(short = 'b', value_name = "0|1", default_value_t = 0, value_parser = clap::value_parser!(u8).range(0..=1))]
    probability: u8,
    /// Print nothing but errors
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    table: Table,
    /// The most threads; 0 for all
    #[arg(long, value_name = "N", default_value_t = 0)]
    threads: usize,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    json: bool,
}

impl Common {
    fn read(&self, path: &Path, expected: Option<Columns>) -> karush::Result<Data> {
        self.table.read(path, expected, self.quiet)
    }

    fn show(&self, report: &serde_json::Value, summary: &str, written: Option<&Path>) -> Result<(), Failure> {
        match (self.json, self.quiet) {
            (true, _) => output::report(&json(report), written),
            (false, true) => Ok(()),
            (false, false) => output::report(summary, written),
        }
    }

    fn warn(&self, message: &str) {
        if !self.quiet {
            log(&format!("karush: warning: {message}"));
        }
    }
}

/// Whether two labels are the same text, or the same number.
fn is_same_label(first: &str, second: &str) -> bool {
    first == second || first.parse::<f64>().is_ok_and(|number| second.parse() == Ok(number))
}
