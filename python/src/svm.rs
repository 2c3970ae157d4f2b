//! Training a kernel machine, and its predictions. Classes are numbered from 0.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use karush::kernel::{Expansion, Standard};
use karush::nalgebra::DMatrix;
use karush::svm::{AnyModel, AnyTrainer, Loss};
use pyo3::prelude::*;

use crate::arrays::{Counts, NewMatrix, Numbers, Vector, entries, to_numpy};
use crate::error::{Failure, Result};
use crate::features::{Kernel, Points};
use crate::settings::choose;
use crate::worker;

/// The attributes of `karush.svm._base.Training`.
#[derive(FromPyObject)]
struct Training {
    loss: String,
    /// The loss's `ν` or `ε`.
    setting: f64,
    cost: f64,
    tolerance: f64,
    kernel_memory: usize,
    max_iterations: Option<usize>,
    /// That of the folds for probabilities, if they are wanted.
    seed: Option<u64>,
    /// What errors call the classes.
    class_names: Vec<String>,
}

impl Training {
    fn trainer(&self, kernel: Standard) -> Result<AnyTrainer<Standard>> {
        let losses = [
            ("hinge", Loss::Hinge),
            ("hard_margin", Loss::HardMargin),
            ("nu_hinge", Loss::NuHinge(self.setting)),
            ("one_class", Loss::OneClass(self.setting)),
            ("epsilon_insensitive", Loss::EpsilonInsensitive(self.setting)),
            ("nu_insensitive", Loss::NuInsensitive(self.setting)),
        ];
        // scikit-learn trains with any kernel, and does not test it.
        let trainer = AnyTrainer::new(kernel, choose("loss", &self.loss, &losses)?)?
            .allow_indefinite(true)
            .cost(self.cost)
            .class_names(self.class_names.clone())
            .tolerance(self.tolerance)
            .kernel_memory(self.kernel_memory)
            .estimate_probabilities(self.seed.is_some())
            .seed(self.seed.unwrap_or(0));
        Ok(self.max_iterations.into_iter().fold(trainer, AnyTrainer::max_iterations))
    }
}

#[derive(IntoPyObject)]
struct Fit {
    machine: Machine,
    status: String,
    support: Counts,
    gap: f64,
    iterations: Counts,
    /// As functions, support vectors and values.
    coefficients: (Counts, Counts, Numbers),
    biases: Numbers,
    /// Each pair's slope and offset in turn.
    sigmoids: Numbers,
}

#[pyclass(frozen, module = "karush._native")]
pub struct Machine(pub AnyModel<Standard>);

#[pymethods]
impl Machine {
    #[staticmethod]
    fn train(
        py: Python<'_>,
        kernel: &Kernel,
        training: Training,
        points: &Points,
        targets: Vector<'_>,
        weights: Vector<'_>,
        progress: Option<Py<PyAny>>,
    ) -> Result<Fit> {
        let flag = Arc::<AtomicBool>::default();
        let trainer = training.trainer(kernel.0)?.sample_weights(entries(&weights).iter().copied());
        let trainer = progress.map(by_percent).into_iter().fold(trainer, AnyTrainer::on_progress);
        let trainer = trainer.interrupt_on(Arc::clone(&flag));
        let (points, targets) = (points.0.clone(), entries(&targets).into_owned());
        let fit = worker::run_until(py, &flag, move || trainer.fit(&points, &targets))?;
        let (coefficients, biases, sigmoids, model) = match fit.model {
            AnyModel::Classifier(m) => (
                m.coefficients(),
                m.biases().to_vec(),
                m.sigmoids().to_vec(),
                AnyModel::Classifier(m.compact()),
            ),
            AnyModel::Regressor(m) => {
                (m.coefficients(), vec![m.bias()], vec![], AnyModel::Regressor(m.compact()))
            }
            AnyModel::OneClass(m) => {
                (m.coefficients(), vec![m.bias()], vec![], AnyModel::OneClass(m.compact()))
            }
            _ => return Err(unknown_task()),
        };
        let (functions, centres, values) = coefficients.disassemble();
        Ok(Fit {
            machine: Self(model),
            status: fit.status.to_string(),
            support: Counts(fit.support),
            gap: fit.gap,
            iterations: Counts(fit.iterations),
            coefficients: (Counts(functions), Counts(centres), Numbers(values)),
            biases: Numbers(biases),
            sigmoids: Numbers(sigmoids.into_flattened()),
        })
    }

    fn predict(slf: Py<Self>, py: Python<'_>, points: Py<Points>) -> Result<Numbers> {
        worker::run(py, move || slf.get().0.predict(&points.get().0).map(Numbers))
    }

    /// With a row for each point, and a column for each function.
    fn decision_values(slf: Py<Self>, py: Python<'_>, points: Py<Points>) -> Result<NewMatrix<'_>> {
        let column = |values: &[f64]| DMatrix::from_column_slice(values.len(), 1, values);
        let values = worker::run(py, move || match (&slf.get().0, &points.get().0) {
            (AnyModel::Classifier(model), points) => model.decision_values(points),
            (AnyModel::OneClass(model), points) => Ok(column(model.decision_values(points)?.as_slice())),
            (regressor, points) => Ok(column(&regressor.predict(points)?)),
        });
        Ok(to_numpy(py, values?))
    }

    /// The same without the biases, and to the last digits where the kernel is linear.
    fn products(slf: Py<Self>, py: Python<'_>, points: Py<Points>) -> Result<NewMatrix<'_>> {
        let values = worker::run(py, move || {
            let at = |w: Expansion<Standard>| w.evaluate_all(&points.get().0);
            Ok(match &slf.get().0 {
                AnyModel::Classifier(model) => Some(model.weights().map(at).collect()),
                AnyModel::Regressor(model) => Some(vec![at(model.weights())]),
                AnyModel::OneClass(model) => Some(vec![at(model.weights())]),
                _ => None,
            })
        });
        Ok(to_numpy(py, DMatrix::from_columns(&values?.ok_or_else(unknown_task)?)))
    }

    fn probabilities(slf: Py<Self>, py: Python<'_>, points: Py<Points>) -> Result<NewMatrix<'_>> {
        let values = worker::run(py, move || match &slf.get().0 {
            AnyModel::Classifier(model) => model.predict_probabilities(&points.get().0).map(Some),
            _ => Ok(None),
        });
        Ok(to_numpy(py, values?.ok_or_else(unknown_task)?))
    }

    /// The task, and the library's stored form of the model, which later releases keep reading.
    fn store(&self, py: Python<'_>) -> Result<(&'static str, String)> {
        let (task, json) = py.detach(|| match &self.0 {
            AnyModel::Classifier(model) => Ok(("classifier", serde_json::to_string(model))),
            AnyModel::Regressor(model) => Ok(("regressor", serde_json::to_string(model))),
            AnyModel::OneClass(model) => Ok(("one_class", serde_json::to_string(model))),
            _ => Err(unknown_task()),
        })?;
        Ok((task, json.map_err(Failure::internal)?))
    }

    #[staticmethod]
    fn load(py: Python<'_>, task: &str, json: &str) -> Result<Self> {
        let model = py.detach(|| match task {
            "classifier" => serde_json::from_str(json).map(AnyModel::Classifier),
            "regressor" => serde_json::from_str(json).map(AnyModel::Regressor),
            _ => serde_json::from_str(json).map(AnyModel::OneClass),
        });
        model
            .map(Self)
            .map_err(|cause| Failure::Binding("ParseError", format!("cannot read the stored model: {cause}")))
    }
}

/// Training reports far more often than Python should be called.
fn by_percent(progress: Py<PyAny>) -> impl Fn(f64) + Send + Sync {
    let (progress, shown) = (Arc::new(progress), AtomicU32::new(0));
    move |share| {
        let percent = (100.0 * share) as u32;
        if shown.fetch_max(percent, Ordering::Relaxed) < percent {
            let progress = Arc::clone(&progress);
            worker::call_back(move |py| progress.call1(py, (percent,)).map(drop));
        }
    }
}

pub fn unknown_task() -> Failure {
    Failure::internal("this machine is for another task")
}
