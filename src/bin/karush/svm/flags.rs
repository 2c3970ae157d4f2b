//! The flags of `svm-train`, and the trainers that they stand for.

use std::io::{IsTerminal, stderr};
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, ValueEnum, value_parser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use karush::format::Data;
use karush::kernel::{Polynomial, Rbf, Sigmoid, Standard};
use karush::svm::{AnyTrainer, Loss, Scaler, Trainer};

use super::Common;
use crate::failure::Failure;
use crate::output;
use crate::problem::seconds;

/// The library's tolerance also bounds a relative gap, so it must be below 1.
const LOOSEST_TOLERANCE: f64 = 0.9;

const BAR_STEPS: f64 = 1000.0;

#[derive(Args, Clone)]
pub struct Flags {
    /// 0 C-SVC, 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR, 5 logistic regression, 6 ridge regression
    #[arg(short = 's', value_name = "TYPE", default_value_t = 0, value_parser = value_parser!(u8).range(0..=6))]
    pub machine: u8,
    /// 0 u'v, 1 (gamma u'v + coef0)^degree, 2 exp(-gamma |u - v|^2), 3 tanh(gamma u'v + coef0), 4 precomputed
    #[arg(short = 't', value_name = "KERNEL", default_value_t = 2, value_parser = value_parser!(u8).range(0..=4))]
    pub kernel: u8,
    /// The polynomial's degree
    #[arg(short, default_value_t = 3)]
    pub degree: u16,
    /// The kernel's gamma [default: 1 / the largest index of a feature]
    #[arg(short)]
    pub gamma: Option<f64>,
    /// The kernel's constant
    #[arg(short = 'r', default_value_t = 0.0)]
    pub coef0: f64,
    /// The price of the loss; `inf` for a hard margin [default: 1]
    #[arg(short)]
    pub cost: Option<f64>,
    /// The nu of nu-SVC, one-class and nu-SVR
    #[arg(short, default_value_t = 0.5)]
    pub nu: f64,
    /// The error that epsilon-SVR does not count
    #[arg(short = 'p', value_name = "EPSILON", default_value_t = 0.1)]
    pub tube: f64,
    /// The most megabytes of kernel values to keep
    #[arg(short = 'm', value_name = "MB", default_value_t = 100.0, value_parser = positive)]
    pub memory: f64,
    /// The tolerance of the optimality conditions, and of the relative gap
    #[arg(short = 'e', default_value_t = 0.001, value_parser = positive)]
    pub tolerance: f64,
    /// LIBSVM's shrinking; accepted, and always on
    #[arg(short = 'h', value_name = "0|1", value_parser = value_parser!(u8).range(0..=1))]
    pub shrinking: Option<u8>,
    /// Multiply the cost for one class; also written as LIBSVM does, -wLABEL WEIGHT
    #[arg(long, num_args = 2, value_names = ["LABEL", "WEIGHT"])]
    pub weight: Vec<String>,
    /// Weights by label that come from a model, and hold for any type of classifier.
    #[arg(skip)]
    pub model_weights: Vec<(String, f64)>,
    /// A file with a weight for each row, one on each line
    #[arg(short = 'W', value_name = "FILE")]
    pub sample_weights: Option<PathBuf>,
    /// Cross-validate on this many folds
    #[arg(short = 'v', value_name = "FOLDS", value_parser = value_parser!(u32).range(2..))]
    pub folds: Option<u32>,
    /// Decides the folds
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Stop as soon as the relative duality gap is this small
    #[arg(long, value_name = "GAP", value_parser = positive)]
    pub gap: Option<f64>,
    /// Prove bounds on the optimal objective, with rounding accounted for
    #[arg(long, conflicts_with = "folds")]
    pub certify: bool,
    /// Stop after this many seconds, write the model so far, and exit with 1
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<Duration>,
    #[command(flatten)]
    pub common: Common,
    /// Print help
    #[arg(long, action = ArgAction::Help)]
    pub help: Option<bool>,
    /// LIBSVM text or a table (.csv, .tsv), plain or gzipped
    pub data: PathBuf,
    /// Where to write the model [default: DATA's name with .model, in this folder]
    pub model: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Scale {
    /// To [-1, 1], or sparse features to [0, 1]
    Interval,
    /// To a mean of 0 and a standard deviation of 1
    Standard,
}

impl Scale {
    pub fn scaler(self, Data { points, largest_index, .. }: &Data) -> Scaler {
        let entries: usize = points.iter().map(|point| point.entries().len()).sum();
        match self {
            Self::Standard => Scaler::Standard,
            // An interval from 0 keeps sparse data sparse.
            Self::Interval if 2 * entries < points.len() * *largest_index as usize => {
                Scaler::Interval(0.0, 1.0)
            }
            Self::Interval => Scaler::Interval(-1.0, 1.0),
        }
    }
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&value| value > 0.0).ok_or("expected a positive number")
}

impl Flags {
    pub fn model_path(&self) -> Result<PathBuf, Failure> {
        let beside_data =
            || PathBuf::from(self.data.file_name().unwrap_or_default()).with_added_extension("model");
        let path = self.model.clone().unwrap_or_else(beside_data);
        output::check(
            &path,
            &Vec::from_iter([&self.data].into_iter().chain(&self.sample_weights).map(PathBuf::as_path)),
        )?;
        Ok(path)
    }

    /// As in LIBSVM, 0 also asks for the default.
    pub fn gamma(&self) -> Option<f64> {
        self.gamma.filter(|&gamma| gamma != 0.0)
    }

    pub fn kernel(&self, gamma: f64) -> karush::Result<Standard> {
        Ok(match self.kernel {
            0 => Standard::Linear,
            1 => Polynomial::new(self.degree, gamma, self.coef0)?.into(),
            2 => Rbf::with_gamma(gamma)?.into(),
            3 => Sigmoid::new(gamma, self.coef0)?.into(),
            _ => Standard::Precomputed,
        })
    }

    pub fn loss(&self, cost: f64) -> Loss {
        match self.machine {
            0 if cost == f64::INFINITY => Loss::HardMargin,
            0 => Loss::Hinge,
            1 => Loss::NuHinge(self.nu),
            2 => Loss::OneClass(self.nu),
            3 => Loss::EpsilonInsensitive(self.tube),
            4 => Loss::NuInsensitive(self.nu),
            5 => Loss::Logistic,
            _ => Loss::Squared,
        }
    }

    /// Applies the flags that every machine has. Its bar is cleared when the trainer is dropped.
    pub fn applied(
        &self,
        trainer: AnyTrainer<Standard>,
        weights: Option<&[f64]>,
        time_limit: Option<Duration>,
    ) -> AnyTrainer<Standard> {
        let mut trainer = trainer
            .tolerance(self.tolerance.min(LOOSEST_TOLERANCE))
            .kernel_memory((self.memory * f64::from(1 << 20)) as usize)
            .threads(self.common.threads)
            .seed(self.seed)
            .estimate_probabilities(self.common.probability == 1)
            .certify(self.certify)
            .allow_indefinite(true);
        trainer = self.gap.into_iter().fold(trainer, Trainer::stop_at_gap);
        trainer = time_limit.into_iter().fold(trainer, Trainer::time_limit);
        trainer = weights
            .into_iter()
            .fold(trainer, |trainer, weights| trainer.sample_weights(weights.iter().copied()));
        if self.common.quiet || !stderr().is_terminal() {
            return trainer;
        }
        let style = ProgressStyle::with_template("training {wide_bar} {percent:>3}% {elapsed}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(BAR_STEPS as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        trainer.on_progress(move |share| bar.set_position((share * BAR_STEPS) as u64))
    }
}
