//! `svm predict`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use karush::format::libsvm::{ModelFile, Predictor};
use karush::format::{Data, DataReader, write_atomically};

use karush::nalgebra::{DMatrix, DVector};
use serde_json::json;

use super::score::{Score, short};
use super::{Common, is_same_label};
use crate::failure::{Failure, keep_inputs};

#[derive(Args)]
#[command(args_override_self = true)]
pub struct Predict {
    #[command(flatten)]
    common: Common,
    /// LIBSVM text or a table (.csv, .tsv), plain or gzipped
    data: PathBuf,
    /// A model from karush or from LIBSVM
    model: PathBuf,
    /// Where to write the predictions, one on each line
    output: PathBuf,
}

enum Predictions {
    Labels(Vec<String>),
    /// The classes, and a row for each point.
    Probabilities(Vec<String>, DMatrix<f64>),
    /// With the scale of their noise, if that was asked for.
    Values(DVector<f64>, Option<f64>),
}

impl Predict {
    pub fn run(self) -> Result<(), Failure> {
        keep_inputs(&self.output, &[&self.data, &self.model])?;
        let file = ModelFile::read(&self.model)?;
        let data = file
            .columns
            .clone()
            .into_iter()
            .fold(self.common.table.reader(), DataReader::expecting)
            .read(&self.data)?;

        let started = Instant::now();
        let predictions = self.predict(file, &data)?;
        let seconds = started.elapsed().as_secs_f64();

        let of_labels = |ours: &[String]| {
            data.labels().map(|given| {
                Score::of_labels(ours.iter().zip(&given).map(|(ours, given)| is_same_label(ours, given)))
            })
        };
        let (text, score) = match &predictions {
            Predictions::Labels(labels) => (labels.join("\n") + "\n", of_labels(labels)),
            Predictions::Values(values, _) => {
                let targets = data.labels().map(|_| data.targets()).transpose()?;
                (
                    values.iter().map(|value| format!("{value}\n")).collect(),
                    targets.map(|targets| Score::of_values(values.as_slice(), targets)),
                )
            }
            Predictions::Probabilities(classes, rows) => {
                let labels =
                    Vec::from_iter(rows.row_iter().map(|row| classes[row.transpose().imax()].clone()));
                let line =
                    |(label, row): (&String, Vec<String>)| format!("{} {}\n", word(label), row.join(" "));
                let lines = labels
                    .iter()
                    .zip(rows.row_iter().map(|row| row.iter().map(|&share| short(share)).collect()))
                    .map(line);
                (
                    line((&"labels".into(), classes.iter().map(|class| word(class)).collect()))
                        + &String::from_iter(lines),
                    of_labels(&labels),
                )
            }
        };
        write_atomically(&self.output, text)?;
        let (mut report, mut summary) =
            score.map_or((json!({}), String::new()), |score| (score.json(), score.text(false)));
        report["predict_seconds"] = seconds.into();
        if let Predictions::Values(_, Some(noise)) = predictions {
            report["noise"] = noise.into();
            summary += &format!("Errors follow a Laplace distribution with sigma={}\n", short(noise));
        }
        self.common.show(&report, &summary)
    }

    fn predict(&self, file: ModelFile, data: &Data) -> Result<Predictions, Failure> {
        let (blame, threads, wants_probabilities) =
            (Failure::about(&self.data), self.common.threads, self.common.probability == 1);
        let points = &file.prepare(data).map_err(&blame)?;
        let predictions = match file.predictor {
            Predictor::Classifier(model) if wants_probabilities && model.has_probabilities() => {
                let classes = model.classes().to_vec();
                model
                    .threads(threads)
                    .predict_proba(points)
                    .map(|rows| Predictions::Probabilities(classes, rows))
            }
            Predictor::Regressor(model) if !wants_probabilities || model.noise().is_some() => {
                let noise = model.noise().filter(|_| wants_probabilities);
                model.threads(threads).predict(points).map(|values| Predictions::Values(values, noise))
            }
            _ if wants_probabilities => {
                return Err(Failure::Refused(format!(
                    "{}: the model has no probability estimates; train it with -b 1",
                    self.model.display()
                )));
            }
            Predictor::Classifier(model) => model.threads(threads).predict(points).map(Predictions::Labels),
            Predictor::OneClass(model) => {
                let label = |is_ordinary: bool| if is_ordinary { "1" } else { "-1" }.to_owned();
                model
                    .threads(threads)
                    .predict(points)
                    .map(|verdicts| Predictions::Labels(verdicts.into_iter().map(label).collect()))
            }
            _ => unreachable!("the program and the library are released together"),
        };
        predictions.map_err(blame)
    }
}

/// A label among words that spaces separate.
fn word(label: &str) -> String {
    if label.contains(|c: char| c.is_whitespace() || c == '"') {
        format!("\"{}\"", label.replace('"', "\"\""))
    } else {
        label.to_owned()
    }
}
