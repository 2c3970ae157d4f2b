//! `svm tune`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use karush::kernel::Standard;
use karush::nalgebra::DMatrix;
use karush::svm::{Grid, Tuning};
use serde_json::json;

use super::flags::{Flags, Scale};
use super::job::Job;
use super::pictures;
use super::train::finish;
use crate::failure::Failure;
use crate::number::{short, to_digits};
use crate::picture;

/// The quarters of a time limit that the search may take. The rest is for training on what it finds.
const SEARCH_QUARTERS: u32 = 3;

#[derive(Args)]
#[command(disable_help_flag = true, allow_negative_numbers = true, args_override_self = true)]
#[command(mut_arg("cost", |arg| arg.help("Try only this C [default: 2^-5, 2^-3, ..., 2^15]")))]
#[command(mut_arg("gamma", |arg| arg.help("Try only this gamma [default: 2^-15, 2^-13, ..., 2^3]")))]
#[command(mut_arg("folds", |arg| arg.help("The number of folds [default: 5]")))]
#[command(mut_arg("time_limit", |arg| arg.help("End within this many seconds, and give up on the settings that do not fit in")))]
pub struct Tune {
    /// How to scale the features, within each fold [default: interval]
    #[arg(long, value_name = "HOW", conflicts_with = "no_scaling")]
    scale: Option<Scale>,
    /// Leave the features as they are
    #[arg(long)]
    no_scaling: bool,
    /// Draw the error at each C and gamma
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

impl Tune {
    pub fn run(self) -> Result<(), Failure> {
        let (flags, blame) = (&self.flags, Failure::about(&self.flags.data));
        if matches!(flags.machine, 1 | 2) {
            return Err(Failure::Refused(
                "-s 1 and -s 2 have no C to tune; try each nu with `svm train -v`".into(),
            ));
        }
        let (path, mut job) = (flags.model_path()?, Job::read(flags)?);
        self.plot.iter().try_for_each(|plot| pictures::check_file(plot, flags, &path))?;
        let (started, default) =
            (Instant::now(), (!self.no_scaling && flags.kernel != 4).then_some(Scale::Interval));
        job.scaler = self.scale.or(default).map(|scale| scale.scaler(&job.data));

        let powers = |given: Option<f64>, from: i32, to: i32| {
            given.map_or_else(
                || Vec::from_iter((from..=to).step_by(2).map(|k| 2.0_f64.powi(k))),
                |value| vec![value],
            )
        };
        let (costs, has_gamma) = (powers(flags.cost, -5, 15), (1..=3).contains(&flags.kernel));
        let gammas = if has_gamma { powers(flags.gamma(), -15, 3) } else { vec![f64::NAN] };
        let kernels: Vec<Standard> =
            gammas.iter().map(|&gamma| flags.kernel(gamma)).collect::<Result<_, _>>()?;
        let grid = Grid::new(costs.clone(), kernels.clone()).folds(flags.folds.unwrap_or(5) as usize);
        job.time_limit = flags.time_limit.map(|limit| limit / 4 * SEARCH_QUARTERS);
        let (errors, best) =
            job.tune(grid).map(|Tuning { errors, best, .. }| (errors, best)).map_err(&blame)?;
        let are_labels = !job.names().is_empty();
        let (cost, gamma, seconds) = (costs[best.0], gammas[best.1], started.elapsed().as_secs_f64());
        job.time_limit = flags.time_limit.map(|limit| limit.saturating_sub(started.elapsed()));
        let fit = job.fit(kernels[best.1], cost).map_err(&blame)?;

        let (key, scores) = if are_labels {
            ("accuracy", errors.map(|error| 1.0 - error))
        } else {
            ("mean_squared_error", errors.clone())
        };
        let rows = Vec::from_iter(scores.row_iter().map(|row| Vec::from_iter(row.iter().copied())));
        let report = json!({ "c": cost, "gamma": gamma, key: scores[best], "grid": { "c": costs, "gamma": gammas, key: rows }, "tune_seconds": seconds });
        let (title, shown) =
            if are_labels { ("accuracy (%)", 100.0 * scores) } else { ("mean squared error", scores) };
        let chosen = if has_gamma { format!("-c {cost} -g {gamma}") } else { format!("-c {cost}") };
        let summary = format!(
            "Cross-validated {title}\n{}\nbest             {chosen}, with {title} {}\n",
            table(&shown, &costs, &gammas),
            short(shown[best])
        );
        let draw =
            |plot: &PathBuf| picture::write(plot, pictures::grid(&errors, are_labels, &costs, &gammas));
        finish(flags, &job, fit, &path, (report, summary), |_| self.plot.iter().try_for_each(draw))
    }
}

fn table(scores: &DMatrix<f64>, costs: &[f64], gammas: &[f64]) -> String {
    let cell = |value: &f64| format!("{:>9}", if value.is_nan() { "-".into() } else { to_digits(*value, 3) });
    let rows = costs
        .iter()
        .zip(scores.row_iter())
        .map(|(cost, row)| format!("{:>9}{}\n", short(*cost), String::from_iter(row.iter().map(cell))));
    format!("C \\ gamma{}\n{}", String::from_iter(gammas.iter().map(cell)), String::from_iter(rows))
}
