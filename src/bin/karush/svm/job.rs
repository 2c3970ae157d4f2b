//! The flags together with their data, ready to fit, cross-validate, tune or verify.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use karush::format::libsvm::Predictor;
use karush::format::{Data, DataReader};
use karush::kernel::{Dataset, Standard};
use karush::svm::{AnyModel, AnyTrainer, Fit, Grid, Scaler, Tuning, Verification};

use super::flags::Flags;
use super::score::Score;
use super::{doubts, is_same_label};
use crate::failure::Failure;

pub struct Job<'a> {
    flags: &'a Flags,
    pub data: Data,
    /// For its next step. At first it is that of the flags.
    pub time_limit: Option<Duration>,
    pub scaler: Option<Scaler>,
    weights: Option<Vec<f64>>,
    labels: Labels,
}

enum Labels {
    /// Each row's class as a number, the classes' names, and the weights that some have.
    Classes(Vec<usize>, Vec<String>, Vec<(usize, f64)>),
    Targets(Vec<f64>),
    OneClass,
}

impl<'a> Job<'a> {
    pub fn read(flags: &'a Flags) -> Result<Self, Failure> {
        Self::new(flags, flags.common.read(&flags.data, None)?)
    }

    pub fn new(flags: &'a Flags, data: Data) -> Result<Self, Failure> {
        let weights =
            flags.sample_weights.as_ref().map(|path| weights(path, data.points.len())).transpose()?;
        let labels = match flags.machine {
            0 | 1 | 5 => classes(flags, &data.labels().unwrap_or_default())?,
            2 => Labels::OneClass,
            _ => Labels::Targets(data.targets()?.to_vec()),
        };
        if !flags.weight.is_empty() && !matches!(flags.machine, 0 | 5) {
            flags.common.warn("-w is ignored by this type of machine, as in LIBSVM");
        }
        let is_numbered =
            |number: f64| number.fract() == 0.0 && (1.0..=f64::from(data.largest_index)).contains(&number);
        if flags.kernel == 4
            && let Some(row) = data.points.iter().position(|point| !is_numbered(point.feature(0)))
        {
            let cause =
                "with a precomputed kernel each row starts with `0:` and the number of its own column";
            return Err(Failure::Refused(format!("{}: row {}: {cause}", flags.data.display(), row + 1)));
        }
        Ok(Self { flags, data, time_limit: flags.time_limit, scaler: None, weights, labels })
    }

    /// What was read, in a line.
    pub fn description(&self) -> String {
        let has_zeroth = self.flags.kernel != 4 && doubts::with_index_zero(&self.data.points) > 0;
        let features = u64::from(self.data.largest_index) + u64::from(has_zeroth);
        let mut text = format!("{} rows, {features} features", self.data.points.len());
        if let Labels::Classes(_, names, _) = &self.labels {
            text += &format!(", {} classes", names.len());
        }
        text
    }

    /// The kernel that the flags name.
    pub fn kernel(&self) -> karush::Result<Standard> {
        self.flags.kernel(self.flags.gamma().unwrap_or(1.0 / f64::from(self.data.largest_index.max(1))))
    }

    fn trainer(&self, kernel: Standard, cost: f64) -> karush::Result<AnyTrainer<Standard>> {
        let mut trainer = AnyTrainer::new(kernel, self.flags.loss(cost))?
            .cost(cost)
            .class_names(self.names().iter().map(|name| format!("`{name}`")));
        if let Labels::Classes(_, _, weights) = &self.labels {
            for &(class, weight) in weights {
                trainer = trainer.class_weight(class as f64, weight);
            }
        }
        trainer = self.scaler.into_iter().fold(trainer, AnyTrainer::scale);
        Ok(self.flags.applied(trainer, self.weights.as_deref(), self.time_limit))
    }

    /// Each row's class or target.
    fn numbers(&self) -> Vec<f64> {
        match &self.labels {
            Labels::Classes(classes, ..) => classes.iter().map(|&class| class as f64).collect(),
            Labels::Targets(targets) => targets.clone(),
            Labels::OneClass => Vec::new(),
        }
    }

    /// Those of the classes, if it has any.
    pub fn names(&self) -> &[String] {
        if let Labels::Classes(_, names, _) = &self.labels { names } else { &[] }
    }

    pub fn fit(&self, kernel: Standard, cost: f64) -> karush::Result<Fit<Predictor>> {
        Ok(self.trainer(kernel, cost)?.fit(&self.data.points, &self.numbers())?.map(|model| match model {
            AnyModel::Classifier(model) => model.map_labels(|class| &self.names()[class as usize]).into(),
            AnyModel::Regressor(model) => model.into(),
            AnyModel::OneClass(model) => {
                if self.flags.common.probability == 1 && !model.has_probabilities() {
                    self.flags.common.warn(
                        "the model has no probabilities, which take five rows inside it and five outside",
                    );
                }
                model.into()
            }
            _ => unreachable!("the program and the library are released together"),
        }))
    }

    pub fn verify(&self, points: &Dataset, model: Predictor, cost: f64) -> karush::Result<Verification> {
        let number = |label: String| self.names().iter().position(|name| is_same_label(name, &label));
        let model = match model {
            Predictor::Classifier(model) => AnyModel::Classifier(
                model.map_labels(|label| number(label).map_or(-1.0, |class| class as f64)),
            ),
            Predictor::Regressor(model) => AnyModel::Regressor(model),
            Predictor::OneClass(model) => AnyModel::OneClass(model),
            _ => unreachable!("the program and the library are released together"),
        };
        // The kernel is the model's, whichever the trainer has.
        self.trainer(Standard::Linear, cost)?.verify(points, &self.numbers(), &model)
    }

    pub fn cross_validate(&self, kernel: Standard, cost: f64, folds: usize) -> karush::Result<Score> {
        let given = self.numbers();
        let found = self.trainer(kernel, cost)?.cross_validate(&self.data.points, &given, folds)?;
        Ok(match &self.labels {
            Labels::Classes(..) => {
                Score::of_labels(found.iter().zip(&given).map(|(ours, given)| ours == given))
            }
            Labels::Targets(_) => Score::of_values(&found, &given),
            Labels::OneClass => {
                let labels = self.data.labels().unwrap_or_default();
                Score::of_labels(found.iter().zip(&labels).map(|(ours, label)| label.parse() == Ok(*ours)))
            }
        })
    }

    pub fn tune(&self, grid: Grid<Standard>) -> karush::Result<Tuning<AnyTrainer<Standard>>> {
        self.trainer(Standard::Linear, 1.0)?.tune(&self.data.points, &self.numbers(), grid)
    }
}

fn weights(path: &Path, rows: usize) -> Result<Vec<f64>, Failure> {
    // A weight on each line reads as a label with no features.
    let weights = DataReader::new().read(path)?.targets()?.to_vec();
    let cause = match weights.iter().position(|&weight| weight < 0.0) {
        Some(row) => format!("weight number {} is negative", row + 1),
        None if weights.len() != rows => {
            format!("it has {} weights, and the data have {rows} rows", weights.len())
        }
        None => return Ok(weights),
    };
    Err(Failure::Refused(format!("{}: {cause}", path.display())))
}

/// Classes are numbered as LIBSVM does: as they first appear, except that +1 comes before −1.
fn classes(flags: &Flags, labels: &[String]) -> Result<Labels, Failure> {
    let (mut numbers, mut names) = (HashMap::new(), Vec::new());
    let mut classes = Vec::from_iter(labels.iter().map(|label| {
        *numbers.entry(label).or_insert_with(|| {
            names.push(label.clone());
            names.len() - 1
        })
    }));
    if names == ["-1", "1"] {
        names.reverse();
        classes.iter_mut().for_each(|class| *class = 1 - *class);
    }
    doubts::about_classes(&names, &classes).inspect(|doubt| flags.common.warn(doubt));
    let class_of = |label: &str| names.iter().position(|name| is_same_label(name, label));
    let mut weights = Vec::from_iter(
        flags.model_weights.iter().filter_map(|(label, weight)| Some((class_of(label)?, *weight))),
    );
    for [label, weight] in flags.weight.as_chunks().0.iter().filter(|_| flags.machine != 1) {
        let weight = weight.parse().map_err(|_| {
            Failure::Refused(format!("the weight of class {label} must be a number, not `{weight}`"))
        })?;
        match class_of(label) {
            Some(class) => weights.push((class, weight)),
            None => flags.common.warn(&format!("the class {label} has a weight, but is not in the data")),
        }
    }
    Ok(Labels::Classes(classes, names, weights))
}
