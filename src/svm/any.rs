//! A trainer and a model whose type of machine is chosen at run time.

use super::parameters::Output;
use super::rows::Rows;
use super::{
    Classification, Classifier, Fit, Grid, Loss, Mismatch, Model, Novelty, Regression, Trainer, Tuning,
    Verification,
};
use crate::error::{Error, Result};
use crate::kernel::{Dataset, Kernel, Sample};

/// The task that a [`Loss`] implies. Its labels are numbers, as in LIBSVM: classes, or targets, or for one class unread.
#[derive(Clone, Debug)]
pub struct AnyTask {
    output: Output,
    classes: Classification<f64>,
}

/// The settings of a machine of any type. With a [`Standard`](crate::kernel::Standard) kernel, that is chosen at run time too.
///
/// ```
/// use karush::kernel::{Dataset, Standard};
/// use karush::svm::{AnyTrainer, Loss};
///
/// let (points, labels) = (Dataset::from_rows([[0.0], [1.0], [3.0], [4.0]])?, [2.0, 2.0, 7.0, 7.0]);
/// for loss in [Loss::Hinge, Loss::NuHinge(0.5), Loss::Logistic] {
///     let fit = AnyTrainer::new(Standard::Linear, loss)?.cost(10.0).fit(&points, &labels)?;
///     assert_eq!(fit.model.predict(&points)?, labels);
/// }
/// # Ok::<(), karush::Error>(())
/// ```
pub type AnyTrainer<K> = Trainer<K, AnyTask>;

/// What an [`AnyTrainer`] makes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum AnyModel<K: Kernel> {
    /// A classifier.
    Classifier(Model<K, Classification<f64>>),
    /// A regression.
    Regressor(Model<K, Regression>),
    /// A one-class machine.
    OneClass(Model<K, Novelty>),
}

fn sign(is_ordinary: bool) -> f64 {
    if is_ordinary { 1.0 } else { -1.0 }
}

impl<K: Kernel> AnyModel<K> {
    /// Each point's class or target. For one class that is 1 if the point is ordinary, and otherwise −1.
    ///
    /// # Errors
    /// If a point has other features than the model, or the kernel overflows on it.
    pub fn predict(&self, points: &Dataset<K::Input>) -> Result<Vec<f64>> {
        match self {
            Self::Classifier(model) => model.predict(points),
            Self::Regressor(model) => model.machine.values(points),
            Self::OneClass(model) => Ok(model.predict(points)?.into_iter().map(sign).collect()),
        }
    }
}

impl<K: Kernel> AnyTrainer<K> {
    /// For the machine with this loss.
    ///
    /// # Errors
    /// If the loss is [`Loss::Own`]. Choose any loss of the same task, and then call [`own_primal`](Self::own_primal).
    pub fn new(kernel: K, loss: Loss) -> Result<Self> {
        let (primal, output) = loss
            .primal()
            .zip(loss.output(0))
            .ok_or_else(|| Error::argument("the loss", "a built-in one", "your own"))?;
        Ok(Self::start(kernel, primal, AnyTask { output, classes: Classification::unweighted() }))
    }

    /// Multiplies the weight of each row that has this label. Only a classifier may have any.
    pub fn class_weight(mut self, label: f64, weight: f64) -> Self {
        self.task.classes = self.classifier().class_weight(label, weight).task;
        self
    }

    /// What errors call the classes, in increasing order of their labels. It is for labels that only number them.
    pub fn class_names(self, names: impl IntoIterator<Item = String>) -> Self {
        self.with(|engine| engine.class_names = names.into_iter().collect())
    }

    /// Whether to fit probabilities too or, for a regression, its noise.
    pub fn estimate_probabilities(self, is_wanted: bool) -> Self {
        self.with(|engine| engine.has_probabilities = is_wanted)
    }

    fn classifier(&self) -> Classifier<K, f64> {
        Trainer { engine: self.engine.clone(), task: self.task.classes.clone() }
    }

    fn labelled(&self, points: &Dataset<K::Input>, labels: &[f64]) -> Result<Rows<K::Input>> {
        match (self.task.output, self.task.classes.labels.len()) {
            (Output::Classes(_), _) => Ok(self.classifier().numbered(points, labels)?.0),
            (Output::Value, 0) => self.rows(points, labels.to_vec(), 0),
            (Output::Novelty, 0) => self.rows(points, vec![1.0; points.len()], 0),
            (_, count) => Err(Error::argument("the number of class weights", "0 without classes", count)),
        }
    }

    /// Trains on labelled points.
    ///
    /// # Errors
    /// As for the `fit` of a [`Classifier`], a [`Regressor`](super::Regressor) or a [`OneClass`](super::OneClass).
    pub fn fit(&self, points: &Dataset<K::Input>, labels: &[f64]) -> Result<Fit<AnyModel<K>>> {
        let fit = || self.engine.fit(&self.labelled(points, labels)?);
        Ok(match self.task.output {
            Output::Classes(_) => self.classifier().fit(points, labels)?.map(AnyModel::Classifier),
            Output::Value => fit()?.map(|machine| AnyModel::Regressor(Model { machine, task: Regression })),
            Output::Novelty => fit()?.map(|machine| AnyModel::OneClass(Model { machine, task: Novelty })),
        })
    }

    /// What a model that was trained on the other folds [predicts](AnyModel::predict) for each row.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit), if there are fewer than two folds, or if a limit cuts one short.
    pub fn cross_validate(
        &self,
        points: &Dataset<K::Input>,
        labels: &[f64],
        folds: usize,
    ) -> Result<Vec<f64>> {
        let outputs = || self.engine.held_out_outputs(&self.labelled(points, labels)?, folds);
        match self.task.output {
            Output::Classes(_) => self.classifier().cross_validate(points, labels, folds),
            Output::Value => outputs(),
            Output::Novelty => Ok(outputs()?.into_iter().map(|value| sign(value > 0.0)).collect()),
        }
    }

    /// Cross-validates every kernel and `C` of a grid.
    ///
    /// # Errors
    /// As for [`cross_validate`](Self::cross_validate), or if the primal has no `C`.
    pub fn tune(&self, points: &Dataset<K::Input>, labels: &[f64], grid: Grid<K>) -> Result<Tuning<Self>> {
        self.tuned(&self.labelled(points, labels)?, grid)
    }
}

impl<K: Kernel<Input = Sample>> AnyTrainer<K> {
    /// Measures how far a model is from the optimum, as a [`Classifier`]'s `verify` does. One for another task is a [`Mismatch`].
    ///
    /// # Errors
    /// As for a classifier.
    pub fn verify(&self, points: &Dataset, labels: &[f64], model: &AnyModel<K>) -> Result<Verification> {
        match (self.task.output, model) {
            (Output::Classes(_), AnyModel::Classifier(model)) => {
                self.classifier().verify(points, labels, model)
            }
            (Output::Value, AnyModel::Regressor(Model { machine, .. }))
            | (Output::Novelty, AnyModel::OneClass(Model { machine, .. })) => {
                self.engine.audit(&self.labelled(points, labels)?, machine)
            }
            _ => Ok(self.engine.without_bounds(Mismatch::Machine)),
        }
    }
}
