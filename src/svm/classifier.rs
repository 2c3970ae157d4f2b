//! Classifiers, for labels of any type.

use std::cmp::Ordering;
use std::fmt::Debug;

use nalgebra::DMatrix;

use super::primal::Primal;
use super::probability::Calibration;
use super::rows::Rows;
use super::{Fit, Grid, Machine, Model, Trainer, Tuning};
use crate::error::{Error, Result, within_limit};
use crate::kernel::{Dataset, Expansion, Kernel};
use crate::model::Problem;

/// Each pair of classes has a function.
pub(crate) const MAX_CLASSES: usize = 2000;

/// The task of telling classes apart by their labels `L`, one pair at a time.
#[derive(Clone, Debug)]
pub struct Classification<L> {
    /// A model's classes, or those that a trainer has weights for.
    pub(crate) labels: Vec<L>,
    /// One for each of those labels, or none.
    weights: Vec<f64>,
}

impl<L> Classification<L> {
    pub(super) fn unweighted() -> Self {
        Self { labels: Vec::new(), weights: Vec::new() }
    }
}

impl<K: Kernel, L> Model<K, Classification<L>> {
    pub(crate) fn with_classes(machine: Machine<K>, labels: Vec<L>) -> Self {
        let weights =
            machine.parameters.iter().flat_map(|parameters| parameters.class_weights.clone()).collect();
        Self { machine, task: Classification { labels, weights } }
    }
}

/// The settings of a classifier with the kernel `K`, for labels `L`. Below, `yᵢ = ±1` and `fᵢ = ⟨w, Φ(xᵢ)⟩ + b`, and a
/// sum weighs each row.
pub type Classifier<K, L> = Trainer<K, Classification<L>>;

impl<K: Kernel, L: Clone + PartialOrd + Debug> Classifier<K, L> {
    /// C-SVC, the soft margin: minimises `½‖w‖² + CΣξᵢ` subject to `yᵢfᵢ ≥ 1 − ξᵢ` and `ξ ≥ 0`.
    pub fn new(kernel: K) -> Self {
        Self::start(kernel, Primal::SoftMargin, Classification::unweighted())
    }

    /// Minimises `½‖w‖²` subject to `yᵢfᵢ ≥ 1`.
    pub fn hard_margin(self) -> Self {
        self.with(|engine| engine.primal = Primal::HardMargin)
    }

    /// ν-SVC: minimises `½‖w‖² − νnρ + Σξᵢ` subject to `yᵢfᵢ ≥ ρ − ξᵢ` and `ξ ≥ 0`, over `n`
    /// rows. As in LIBSVM, the function is then divided by `ρ`, and the objectives by `ρ²`.
    pub fn nu(self, nu: f64) -> Self {
        self.with(|engine| engine.primal = Primal::NuMargin { nu })
    }

    /// Kernel logistic regression: minimises `½‖w‖² + CΣ log(1 + exp(−yᵢfᵢ))`. Its model always has probabilities.
    pub fn logistic(self) -> Self {
        self.with(|engine| engine.primal = Primal::Logistic)
    }

    /// Multiplies the weight of each row that has this label.
    pub fn class_weight(mut self, label: L, weight: f64) -> Self {
        self.task.labels.push(label);
        self.task.weights.push(weight);
        self
    }

    /// Whether to fit probabilities too, on five folds, which takes about four times as long.
    pub fn estimate_probabilities(self, is_wanted: bool) -> Self {
        self.with(|engine| engine.has_probabilities = is_wanted)
    }

    /// The primal problem for the first two classes, to print or to take the dual of.
    ///
    /// # Errors
    /// Unless each point has a label, there are two classes or more, and the settings are in range.
    pub fn primal(&self, points: &Dataset<K::Input>, labels: &[L]) -> Result<Problem> {
        self.problem(&self.numbered(points, labels)?.0)
    }

    /// Trains on labelled points.
    ///
    /// # Errors
    /// As for [`primal`](Self::primal) and [`Problem::solve`]; [`Error::NotSeparable`] if a hard margin
    /// does not exist; and [`Error::NotOptimal`] if the solver stalls.
    pub fn fit(&self, points: &Dataset<K::Input>, labels: &[L]) -> Result<Fit<Model<K, Classification<L>>>> {
        let (rows, labels) = self.numbered(points, labels)?;
        let weight = |class: &L| {
            let given = self.task.labels.iter().zip(&self.task.weights);
            given.filter(|(label, _)| *label == class).map(|(_, weight)| weight).product()
        };
        let class_weights = Vec::from_iter(labels.iter().map(weight));
        Ok(self.engine.fit(&rows)?.map(|mut machine| {
            if let Some(parameters) = &mut machine.parameters
                && class_weights.iter().any(|&weight| weight != 1.0)
            {
                parameters.class_weights = class_weights;
            }
            Model::with_classes(machine, labels)
        }))
    }

    /// Each row's label, as predicted by a model that was trained on the other folds. The folds are stratified.
    ///
    /// # Errors
    /// As for [`fit`](Self::fit), if there are fewer than two folds, or if a limit cuts one short.
    pub fn cross_validate(&self, points: &Dataset<K::Input>, labels: &[L], folds: usize) -> Result<Vec<L>> {
        let (rows, classes) = self.numbered(points, labels)?;
        Ok(self
            .engine
            .held_out_outputs(&rows, folds)?
            .into_iter()
            .map(|class| classes[class as usize].clone())
            .collect())
    }

    /// Cross-validates every kernel and `C` of a grid.
    ///
    /// # Errors
    /// As for [`cross_validate`](Self::cross_validate), or if the primal has no `C`.
    pub fn tune(&self, points: &Dataset<K::Input>, labels: &[L], grid: Grid<K>) -> Result<Tuning<Self>> {
        self.tuned(&self.numbered(points, labels)?.0, grid)
    }

    /// The rows, and the classes in increasing order.
    pub(super) fn numbered(
        &self,
        points: &Dataset<K::Input>,
        labels: &[L],
    ) -> Result<(Rows<K::Input>, Vec<L>)> {
        let place = |classes: &[L], label: &L| {
            classes.binary_search_by(|class| class.partial_cmp(label).unwrap_or(Ordering::Less))
        };
        let mut classes: Vec<L> = Vec::new();
        for (row, label) in labels.iter().enumerate() {
            if let Err(at) = place(&classes, label) {
                if classes.iter().chain([label]).any(|class| class.partial_cmp(label).is_none()) {
                    return Err(Error::argument(
                        format!("the label of row {row}"),
                        "comparable",
                        format!("{label:?}"),
                    ));
                }
                classes.insert(at, label.clone());
                within_limit("the number of classes", classes.len(), MAX_CLASSES)?;
            }
        }
        let targets = labels.iter().map(|label| place(&classes, label).unwrap_or(0) as f64).collect();
        let mut rows = self.rows(points, targets, classes.len())?;
        rows.names = match &self.engine.class_names {
            names if names.len() == classes.len() => names.clone(),
            _ => classes.iter().map(|class| format!("{class:?}")).collect(),
        };
        for (label, &weight) in self.task.labels.iter().zip(&self.task.weights) {
            let class = place(&classes, label).map_err(|_| {
                Error::argument("the label of a class weight", "one of the data's", format!("{label:?}"))
            })?;
            if !(weight >= 0.0 && weight.is_finite()) {
                return Err(Error::argument("a class weight", "finite and at least 0", weight));
            }
            rows.weights
                .iter_mut()
                .zip(&rows.targets)
                .filter(|(_, own)| **own as usize == class)
                .for_each(|(total, _)| *total *= weight);
        }
        match rows.by_class().iter().filter(|members| !members.is_empty()).count() {
            count @ ..2 => Err(Error::argument("the number of classes", "at least two", count)),
            _ => Ok((rows, classes)),
        }
    }
}

impl<K: Kernel, L> Model<K, Classification<L>> {
    /// The labels. Training lists them in increasing order.
    pub fn classes(&self) -> &[L] {
        &self.task.labels
    }

    /// The same model with other names for its classes.
    pub fn map_labels<M>(self, rename: impl FnMut(L) -> M) -> Model<K, Classification<M>> {
        Model::with_classes(self.machine, self.task.labels.into_iter().map(rename).collect())
    }

    /// The label of each point: the one that wins the most pairs, and of equals the first.
    ///
    /// # Errors
    /// If a point has other features than the model, or the kernel overflows on it.
    pub fn predict(&self, points: &Dataset<K::Input>) -> Result<Vec<L>>
    where
        L: Clone,
    {
        Ok(self.machine.classes(points)?.into_iter().map(|class| self.task.labels[class].clone()).collect())
    }

    /// `⟨w, Φ(x)⟩ + b`, with a row for each point and a column for each pair of classes: (0, 1), (0, 2), …, (1, 2), ….
    /// A positive value favours the later class.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict).
    #[doc(alias = "decision_function")]
    pub fn decision_values(&self, points: &Dataset<K::Input>) -> Result<DMatrix<f64>> {
        Ok(DMatrix::from_row_slice(points.len(), self.machine.biases.len(), &self.machine.values(points)?))
    }

    /// Whether [`predict_probabilities`](Self::predict_probabilities) can answer.
    pub fn has_probabilities(&self) -> bool {
        self.machine.calibration != Calibration::None
    }

    /// Platt's `[a, b]` for each pair of classes, if it has probabilities. At the decision value `v`, the later class has the
    /// probability `1/(1 + exp(av + b))`.
    pub fn sigmoids(&self) -> &[[f64; 2]] {
        if let Calibration::Curves(curves) = &self.machine.calibration { curves } else { &[] }
    }

    /// A row for each point, with the probability of each class. The likeliest need not be the one that is predicted.
    ///
    /// # Errors
    /// As for [`predict`](Self::predict), or if it was trained without probabilities.
    #[doc(alias = "predict_proba")]
    pub fn predict_probabilities(&self, points: &Dataset<K::Input>) -> Result<DMatrix<f64>> {
        self.machine.probabilities(points)
    }

    /// Each pair's `w`, in the order of [`decision_values`](Self::decision_values). Its coefficients are the `yᵢαᵢ`.
    /// Like the support vectors, it lives among the scaled points if the model has a scaling.
    pub fn weights(&self) -> impl ExactSizeIterator<Item = Expansion<K>> {
        self.machine.weights()
    }

    /// Each pair's `b`.
    pub fn biases(&self) -> &[f64] {
        &self.machine.biases
    }
}
