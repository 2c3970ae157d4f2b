//! `svm train`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use karush::Status;
use karush::format::libsvm::{ModelFile, Predictor};
use karush::kernel::Standard;
use karush::svm::Fit;
use serde_json::{Value, json};

use super::doubts;
use super::flags::{Flags, Scale};
use super::job::Job;
use super::pictures::{self, Plane};
use crate::certified::Certified;
use crate::failure::{Failure, json, print};
use crate::output;

#[derive(Args)]
#[command(disable_help_flag = true, allow_negative_numbers = true, args_override_self = true)]
pub struct Train {
    /// Scale the features, and keep the scaling in the model; with -v, within each fold
    #[arg(long, value_name = "HOW")]
    scale: Option<Scale>,
    /// Draw the decision boundary of two classes in two features
    #[arg(long, value_name = "FILE.svg", conflicts_with = "folds")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

impl Train {
    pub fn run(self) -> Result<(), Failure> {
        let (flags, blame) = (&self.flags, Failure::about(&self.flags.data));
        let (path, mut job) = (flags.model_path()?, Job::read(flags)?);
        job.scaler = self.scale.map(|scale| scale.scaler(&job.data));
        self.plot.iter().try_for_each(|plot| pictures::check_file(plot, flags, &path))?;
        let plane = self.plot.as_ref().map(|plot| Plane::new(plot, flags, &job.data)).transpose()?;
        let (kernel, cost) = (job.kernel()?, flags.cost.unwrap_or(1.0));
        if kernel != Standard::Precomputed && self.scale.is_none() && !flags.common.quiet {
            doubts::about_scaling(&job.data.points).inspect(|warning| flags.common.warn(warning));
        }
        let Some(folds) = flags.folds else {
            let fit = job.fit(kernel, cost).map_err(blame)?;
            let draw = |model: &Predictor| plane.map_or(Ok(()), |plane| plane.draw(model));
            return finish(flags, &job, fit, &path, (json!({}), String::new()), draw);
        };
        let started = Instant::now();
        let score = job.cross_validate(kernel, cost, folds as usize).map_err(blame)?;
        let mut report = score.json();
        report["train_seconds"] = started.elapsed().as_secs_f64().into();
        // This is the command's result, so even -q prints it.
        print(&if flags.common.json { json(&report) } else { score.text(true) })
    }
}

/// Writes the model, and adds training's figures to a report and its summary. Only then does it `draw`.
pub fn finish(
    flags: &Flags,
    job: &Job<'_>,
    fit: Fit<Predictor>,
    path: &Path,
    (mut report, mut summary): (Value, String),
    draw: impl FnOnce(&Predictor) -> Result<(), Failure>,
) -> Result<(), Failure> {
    if !flags.common.quiet {
        doubts::about_cancellation(&fit.model).inspect(|warning| flags.common.warn(warning));
    }
    let mut file = ModelFile::new(fit.model);
    file.columns = job.data.columns.clone();
    output::write(path, file.to_string())?;

    let (iterations, seconds) = (fit.statistics.iterations, fit.statistics.elapsed.as_secs_f64());
    let figures: [(&str, Value); 7] = [
        ("status", fit.status.to_string().into()),
        ("primal_objective", fit.primal_objective.into()),
        ("dual_objective", fit.dual_objective.into()),
        ("gap", fit.gap.into()),
        ("support_vectors", fit.support.len().into()),
        ("iterations", iterations.into()),
        ("train_seconds", seconds.into()),
    ];
    figures.into_iter().for_each(|(key, value)| report[key] = value);
    let certified = fit.certificate.map(Certified::new);
    certified.iter().for_each(|certified| report["certified"] = json!(certified));
    let proviso = if fit.status == Status::Stationary {
        "; it is optimal only if the kernel is positive semidefinite"
    } else {
        ""
    };
    summary += &[
        format!("data             {}", job.description()),
        format!("status           {}{proviso}", fit.status),
        format!("primal objective {:.9e}", fit.primal_objective),
        format!("dual objective   {:.9e}", fit.dual_objective),
        format!("gap              {:.1e}", fit.gap),
        format!("support vectors  {} of {}", fit.support.len(), job.data.points.len()),
        format!("iterations       {iterations} in {seconds:.3} s"),
        format!("model            {}\n", path.display()),
    ]
    .join("\n");
    if let Some(certified) = certified {
        summary += &format!("{certified:17}");
        if flags.machine == 1 {
            summary += "proved of        the primal as stated; the objectives above are divided by rho^2, as in LIBSVM\n";
        }
    }
    flags.common.show(&report, &summary, Some(path))?;
    draw(&file.predictor)?;
    match fit.status {
        Status::Optimal | Status::Stationary => Ok(()),
        status => Err(Failure::Inconclusive(Some(format!(
            "training ended with the status {status}; the model was written, with a gap of {:.1e}",
            fit.gap
        )))),
    }
}
