//! `svm train` and `svm predict`, with LIBSVM's flags.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

use clap::{ArgAction, Args, Subcommand};
use karush::Settings;
use karush::format::{libsvm, write_atomically};
use karush::kernel::{Polynomial, Rbf, Standard};
use karush::svm::Classifier;
use serde_json::json;

use crate::failure::{Failure, json, keep_inputs, print};

#[derive(Subcommand)]
pub enum Command {
    /// Train a two-class classifier, and write its model
    Train(Train),
    /// Predict a label for each row, and report the accuracy
    Predict(Predict),
}

impl Command {
    pub fn run(self) -> Result<(), Failure> {
        match self {
            Self::Train(command) => command.run(),
            Self::Predict(command) => command.run(),
        }
    }
}

/// LIBSVM glues a label to its flag, as in `-w-1 3`. This rewrites that as `--weight -1 3`.
pub fn rewrite_weights(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let arguments: Vec<OsString> = arguments.collect();
    let is_svm = arguments.get(1).is_some_and(|command| command == "svm");
    let rewrite = |argument: OsString| match argument.to_str().and_then(|text| text.strip_prefix("-w")) {
        Some(label) if is_svm && label.parse::<f64>().is_ok() => vec!["--weight".into(), label.into()],
        _ => vec![argument],
    };
    arguments.into_iter().flat_map(rewrite).collect()
}

#[derive(Args)]
struct Common {
    /// Print nothing but errors
    #[arg(short)]
    quiet: bool,
    /// Probability estimates; only 0 is supported
    #[arg(short = 'b', value_name = "0", default_value = "0", value_parser = ["0"], hide = true)]
    probability: String,
    /// The most threads; 0 for all
    #[arg(long, value_name = "N", default_value_t = 0)]
    threads: usize,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    json: bool,
}

impl Common {
    fn show(&self, report: &serde_json::Value, summary: &str) -> Result<(), Failure> {
        match (self.json, self.quiet) {
            (true, _) => print(&json(report)),
            (false, true) => Ok(()),
            (false, false) => print(summary),
        }
    }
}

#[derive(Args)]
#[command(disable_help_flag = true, allow_negative_numbers = true)]
pub struct Train {
    /// 0 for C-SVC, 1 for nu-SVC
    #[arg(short = 's', value_name = "TYPE", default_value = "0", value_parser = ["0", "1"])]
    machine: String,
    /// 0 for u'v, 1 for (gamma u'v + coef0)^degree, 2 for exp(-gamma |u - v|^2)
    #[arg(short = 't', value_name = "KERNEL", default_value = "2", value_parser = ["0", "1", "2"])]
    kernel: String,
    /// The polynomial's degree
    #[arg(short, default_value_t = 3)]
    degree: u16,
    /// The kernel's gamma [default: 1 / the number of features]
    #[arg(short)]
    gamma: Option<f64>,
    /// The polynomial's constant
    #[arg(short = 'r', default_value_t = 0.0)]
    coef0: f64,
    /// The price of slack in C-SVC; `inf` for a hard margin
    #[arg(short, default_value_t = 1.0, value_parser = positive)]
    cost: f64,
    /// The nu of nu-SVC
    #[arg(short, default_value_t = 0.5, value_parser = positive)]
    nu: f64,
    /// Multiply the cost for one class; also written as LIBSVM does, -wLABEL WEIGHT
    #[arg(long, num_args = 2, value_names = ["LABEL", "WEIGHT"])]
    weight: Vec<f64>,
    /// LIBSVM's tolerance. Training goes on to 1e-10, or to this if it is smaller
    #[arg(short, default_value_t = 0.001, value_parser = positive)]
    epsilon: f64,
    /// LIBSVM's cache size; accepted, and not needed
    #[arg(short = 'm', value_name = "MB")]
    cache: Option<f64>,
    /// LIBSVM's shrinking; accepted, and not needed
    #[arg(short = 'h', value_name = "0|1")]
    shrinking: Option<u8>,
    #[command(flatten)]
    common: Common,
    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,
    /// LIBSVM text, plain or gzipped
    data: PathBuf,
    /// Where to write the model [default: DATA's name with .model, in this folder]
    model: Option<PathBuf>,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&value| value > 0.0).ok_or("expected a positive number")
}

impl Train {
    fn classifier(&self, features: u32) -> karush::Result<Classifier<Standard>> {
        // As in LIBSVM, 0 also asks for the default.
        let gamma = self.gamma.filter(|&gamma| gamma != 0.0).unwrap_or(1.0 / f64::from(features.max(1)));
        let classifier = Classifier::new(match self.kernel.as_str() {
            "0" => Standard::Linear,
            "1" => Polynomial::new(self.degree, gamma, self.coef0)?.into(),
            _ => Rbf::with_gamma(gamma)?.into(),
        });
        let classifier = match (self.machine.as_str(), self.cost) {
            ("1", _) => classifier.nu(self.nu),
            (_, f64::INFINITY) => classifier.hard_margin(),
            (_, cost) => classifier.soft_margin(cost),
        };
        let weighted = self
            .weight
            .chunks(2)
            .fold(classifier, |classifier, pair| classifier.class_weight(pair[0], pair[1]));
        Ok(weighted.settings(Settings::new().tolerance(self.epsilon.min(1e-10)).threads(self.common.threads)))
    }

    fn run(self) -> Result<(), Failure> {
        let beside_data =
            || PathBuf::from(self.data.file_name().unwrap_or_default()).with_added_extension("model");
        let path = self.model.clone().unwrap_or_else(beside_data);
        keep_inputs(&path, &[&self.data])?;
        let (data, blame) = (libsvm::read_data(&self.data)?, Failure::about(&self.data));
        data.labels.iter().copied().try_for_each(libsvm::check_label).map_err(&blame)?;
        let fit = self.classifier(data.largest_index)?.fit(&data.points, &data.labels).map_err(&blame)?;
        libsvm::write_model(&fit.model, &path)?;

        let (iterations, seconds) = (fit.statistics.iterations, fit.statistics.elapsed.as_secs_f64());
        let report = json!({
            "primal_objective": fit.primal_objective,
            "dual_objective": fit.dual_objective,
            "gap": fit.gap,
            "support_vectors": fit.support.len(),
            "iterations": iterations,
            "train_seconds": seconds,
        });
        let summary = [
            format!("primal objective {:.9e}", fit.primal_objective),
            format!("dual objective   {:.9e}", fit.dual_objective),
            format!("gap              {:.1e}", fit.gap),
            format!("support vectors  {} of {}", fit.support.len(), data.labels.len()),
            format!("iterations       {iterations} in {seconds:.3} s"),
            format!("model            {}\n", path.display()),
        ];
        self.common.show(&report, &summary.join("\n"))
    }
}

#[derive(Args)]
pub struct Predict {
    #[command(flatten)]
    common: Common,
    /// LIBSVM text, plain or gzipped
    data: PathBuf,
    /// A two-class model from karush or from LIBSVM
    model: PathBuf,
    /// Where to write the labels, one on each line
    output: PathBuf,
}

impl Predict {
    fn run(self) -> Result<(), Failure> {
        keep_inputs(&self.output, &[&self.data, &self.model])?;
        let (model, data) = (libsvm::read_model(&self.model)?, libsvm::read_data(&self.data)?);
        let started = Instant::now();
        let predictions = model.predict(&data.points).map_err(Failure::about(&self.data))?;
        let seconds = started.elapsed().as_secs_f64();
        write_atomically(
            &self.output,
            predictions.iter().map(|label| format!("{label}\n")).collect::<String>(),
        )?;

        let (right, rows) = (
            predictions.iter().zip(&data.labels).filter(|(ours, given)| ours == given).count(),
            predictions.len(),
        );
        let accuracy = right as f64 / rows as f64;
        let summary =
            format!("Accuracy = {}% ({right}/{rows}) (classification)\n", (1e6 * accuracy).round() / 1e4);
        self.common.show(&json!({ "accuracy": accuracy, "predict_seconds": seconds }), &summary)
    }
}
