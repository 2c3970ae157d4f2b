//! The flags together with their data, ready to fit, cross-validate, tune or verify.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use karush::format::libsvm::Predictor;
use karush::format::{Data, DataReader};
use karush::kernel::{Dataset, Standard};
use karush::nalgebra::DMatrix;
use karush::svm::{Classifier, Fit, Grid, OneClass, Regressor, Verification};

use super::flags::Flags;
use super::score::Score;
use super::{doubts, is_same_label};
use crate::failure::Failure;

pub struct Job<'a> {
    flags: &'a Flags,
    pub data: Data,
    /// For its next step. At first it is that of the flags.
    pub time_limit: Option<Duration>,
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
            2 if flags.common.probability == 1 => {
                return Err(Failure::Refused("a one-class machine has no probability estimates".into()));
            }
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
        Ok(Self { flags, data, time_limit: flags.time_limit, weights, labels })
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

    fn classifier(
        &self,
        kernel: Standard,
        cost: f64,
        weights: &[(usize, f64)],
    ) -> Classifier<Standard, usize> {
        let (flags, classifier) = (self.flags, Classifier::new(kernel).cost(cost));
        let classifier = match (flags.machine, cost) {
            (1, _) => classifier.nu(flags.nu),
            (5, _) => classifier.logistic(),
            (_, f64::INFINITY) => classifier.hard_margin(),
            _ => classifier,
        };
        let weighted = weights
            .iter()
            .fold(classifier, |classifier, &(class, weight)| classifier.class_weight(class, weight));
        flags.applied(
            weighted.estimate_probabilities(flags.common.probability == 1),
            self.weights.as_deref(),
            self.time_limit,
        )
    }

    fn regressor(&self, kernel: Standard, cost: f64) -> Regressor<Standard> {
        let (flags, regressor) = (self.flags, Regressor::new(kernel).cost(cost));
        let regressor = match flags.machine {
            3 => regressor.epsilon(flags.tube),
            4 => regressor.nu(flags.nu),
            _ => regressor.ridge(),
        };
        flags.applied(
            regressor.estimate_noise(flags.common.probability == 1),
            self.weights.as_deref(),
            self.time_limit,
        )
    }

    fn one_class(&self, kernel: Standard) -> OneClass<Standard> {
        self.flags.applied(OneClass::new(kernel).nu(self.flags.nu), self.weights.as_deref(), self.time_limit)
    }

    pub fn fit(&self, points: &Dataset, kernel: Standard, cost: f64) -> karush::Result<Fit<Predictor>> {
        Ok(match &self.labels {
            Labels::Classes(classes, names, weights) => self
                .classifier(kernel, cost, weights)
                .fit(points, classes)?
                .map(|model| model.map_labels(|class| &names[class]).into()),
            Labels::Targets(targets) => {
                self.regressor(kernel, cost).fit(points, targets)?.map(Predictor::from)
            }
            Labels::OneClass => self.one_class(kernel).fit(points)?.map(Predictor::from),
        })
    }

    /// The flags must name the model's type of machine.
    pub fn verify(&self, points: &Dataset, model: Predictor, cost: f64) -> karush::Result<Verification> {
        match (&self.labels, model) {
            (Labels::Classes(classes, names, weights), Predictor::Classifier(model)) => {
                let number = |label: String| names.iter().position(|name| is_same_label(name, &label));
                let model = model.map_labels(|label| number(label).unwrap_or(usize::MAX));
                self.classifier(*model.kernel(), cost, weights).verify(points, classes, &model)
            }
            (Labels::Targets(targets), Predictor::Regressor(model)) => {
                self.regressor(*model.kernel(), cost).verify(points, targets, &model)
            }
            (Labels::OneClass, Predictor::OneClass(model)) => {
                self.one_class(*model.kernel()).verify(points, &model)
            }
            _ => unreachable!("`verify` refuses a type that contradicts the model"),
        }
    }

    pub fn cross_validate(&self, kernel: Standard, cost: f64, folds: usize) -> karush::Result<Score> {
        let points = &self.data.points;
        Ok(match &self.labels {
            Labels::Classes(classes, _, weights) => Score::of_labels(
                self.classifier(kernel, cost, weights)
                    .cross_validate(points, classes, folds)?
                    .iter()
                    .zip(classes)
                    .map(|(ours, given)| ours == given),
            ),
            Labels::Targets(targets) => Score::of_values(
                self.regressor(kernel, cost).cross_validate(points, targets, folds)?.as_slice(),
                targets,
            ),
            Labels::OneClass => {
                let (ordinary, labels) = (
                    self.one_class(kernel).cross_validate(points, folds)?,
                    self.data.labels().unwrap_or_default(),
                );
                Score::of_labels(
                    ordinary.iter().zip(&labels).map(|(&is_ordinary, label)| {
                        is_same_label(if is_ordinary { "1" } else { "-1" }, label)
                    }),
                )
            }
        })
    }

    /// The errors on the grid and the best place in it, and whether those are of labels.
    pub fn tune(
        &self,
        points: &Dataset,
        grid: Grid<Standard>,
    ) -> karush::Result<(DMatrix<f64>, (usize, usize), bool)> {
        match &self.labels {
            Labels::Classes(classes, _, weights) => self
                .classifier(Standard::Linear, 1.0, weights)
                .tune(points, classes, grid)
                .map(|found| (found.errors, found.best, true)),
            Labels::Targets(targets) => self
                .regressor(Standard::Linear, 1.0)
                .tune(points, targets, grid)
                .map(|found| (found.errors, found.best, false)),
            Labels::OneClass => unreachable!("`tune` refuses a machine without a C"),
        }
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
