//! `svm predict`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use karush::format::libsvm::{ModelFile, Predictor};
use karush::kernel::Dataset;
use serde_json::json;

use super::predictions::Predictions;
use super::score::Score;
use super::{Common, doubts, is_same_label};
use crate::failure::Failure;
use crate::number::short;
use crate::output;

#[derive(Args)]
#[command(args_override_self = true)]
pub struct Predict {
    #[command(flatten)]
    common: Common,
    /// LIBSVM text or a table (.csv, .tsv), plain or gzipped
    data: PathBuf,
    /// A model from karush or from LIBSVM
    model: PathBuf,
    /// Where to write the predictions, one on each line; as a table if the name ends in .csv or .tsv
    output: PathBuf,
}

impl Predict {
    pub fn run(self) -> Result<(), Failure> {
        output::check(&self.output, &[&self.data, &self.model])?;
        let file = ModelFile::read(&self.model)?;
        let data = self.common.read(&self.data, file.columns.clone())?;
        let points = file.prepare(&data).map_err(Failure::about(&self.data))?;
        doubts::about_new_data(&file.predictor, &data).for_each(|doubt| self.common.warn(&doubt));

        let started = Instant::now();
        let predictions = self.predict(file.predictor, &points)?;
        let seconds = started.elapsed().as_secs_f64();

        let score = match (&predictions, data.labels()) {
            (_, None) => None,
            (Predictions::Values(values, _), Some(_)) => {
                Some(Score::of_values(values.as_slice(), data.targets()?))
            }
            (_, Some(given)) => Some(Score::of_labels(
                predictions.labels().into_iter().zip(&given).map(|(ours, given)| is_same_label(ours, given)),
            )),
        };
        output::write(&self.output, predictions.to_file(&self.output))?;
        let (mut report, mut summary) =
            score.map_or((json!({}), String::new()), |score| (score.json(), score.text(false)));
        report["predict_seconds"] = seconds.into();
        if let Predictions::Values(_, Some(noise)) = predictions {
            report["noise"] = noise.into();
            summary += &format!("Errors follow a Laplace distribution with sigma={}\n", short(noise));
        }
        self.common.show(&report, &summary, Some(&self.output))
    }

    fn predict(&self, model: Predictor, points: &Dataset) -> Result<Predictions, Failure> {
        let (blame, threads, wants_probabilities) =
            (Failure::about(&self.data), self.common.threads, self.common.probability == 1);
        let predictions = match model {
            Predictor::Classifier(model) if wants_probabilities && model.has_probabilities() => {
                let classes = model.classes().to_vec();
                model
                    .with_threads(threads)
                    .predict_probabilities(points)
                    .map(|rows| Predictions::Probabilities(classes, rows))
            }
            Predictor::Regressor(model) if !wants_probabilities || model.noise().is_some() => {
                let noise = model.noise().filter(|_| wants_probabilities);
                model.with_threads(threads).predict(points).map(|values| Predictions::Values(values, noise))
            }
            Predictor::OneClass(model) if !wants_probabilities || model.has_probabilities() => {
                let model = model.with_threads(threads);
                let shares = wants_probabilities.then(|| model.predict_probabilities(points)).transpose();
                shares.and_then(|shares| Ok(Predictions::Novelty(model.predict(points)?, shares)))
            }
            _ if wants_probabilities => {
                return Err(Failure::Refused(format!(
                    "{}: the model has no probability estimates; train it with -b 1",
                    self.model.display()
                )));
            }
            Predictor::Classifier(model) => {
                model.with_threads(threads).predict(points).map(Predictions::Labels)
            }
            _ => unreachable!("the program and the library are released together"),
        };
        predictions.map_err(blame)
    }
}
