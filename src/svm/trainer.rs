//! The settings that every kind of machine has.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::engine::Engine;
use super::primal::{Primal, Terms};
use super::rows::Rows;
use super::split::Split;
use super::{Grid, Model, Scaler, Tuning};
use crate::error::Result;
use crate::kernel::{Dataset, Kernel, Sample};
use crate::model::{Expr, Problem};
use crate::solver::Settings;

/// LIBSVM's and scikit-learn's.
const DEFAULT_TOLERANCE: f64 = 1e-3;

/// The settings of a machine with the kernel `K`. It is made as a [`Classifier`](super::Classifier), a
/// [`Regressor`](super::Regressor) or a [`OneClass`](super::OneClass).
#[must_use]
pub struct Trainer<K, Task> {
    pub(super) engine: Engine<K>,
    pub(super) task: Task,
}

impl<K: Kernel, Task> Trainer<K, Task> {
    pub(super) fn start(kernel: impl Into<Arc<K>>, primal: Primal, task: Task) -> Self {
        let engine = Engine {
            kernel: kernel.into(),
            cost: 1.0,
            settings: Settings::new().tolerance(DEFAULT_TOLERANCE),
            gap: None,
            sample_weights: None,
            has_probabilities: false,
            is_novelty: matches!(primal, Primal::OneClass { .. }),
            scaler: None,
            allows_indefinite: false,
            certifies: false,
            class_names: Arc::default(),
            seed: 0,
            progress: None,
            primal,
        };
        Self { engine, task }
    }

    pub(super) fn with(mut self, change: impl FnOnce(&mut Engine<K>)) -> Self {
        change(&mut self.engine);
        self
    }

    fn with_settings(self, change: impl FnOnce(Settings) -> Settings) -> Self {
        self.with(|engine| engine.settings = change(engine.settings.clone()))
    }

    /// `C`, the price of the loss, for a primal that has one; 1 at first.
    pub fn cost(self, c: f64) -> Self {
        self.with(|engine| engine.cost = c)
    }

    /// Trains with your own primal. The closure states it in the problem that it is given, and returns the bias.
    ///
    /// ```
    /// use karush::prelude::*;
    /// use karush::svm::Classifier;
    ///
    /// let squared_hinge = Classifier::new(Linear).own_primal(|problem, terms| {
    ///     let b = problem.scalar("b");
    ///     let losses = square(hinge(times(terms.targets, &terms.values + b)));
    ///     problem.minimize(0.5 * &terms.norm_squared + terms.cost * dot(terms.sample_weights, losses));
    ///     b.to_expr()
    /// });
    /// let points = Dataset::from_rows([[0.0], [1.0], [3.0], [4.0]])?;
    /// let labels = ["low", "low", "high", "high"];
    /// assert_eq!(squared_hinge.fit(&points, &labels)?.model.predict(&points)?, labels);
    /// # Ok::<(), karush::Error>(())
    /// ```
    pub fn own_primal(
        self,
        state: impl Fn(&mut Problem, &Terms<'_>) -> Expr + Send + Sync + 'static,
    ) -> Self {
        self.with(|engine| engine.primal = Primal::Own(Arc::new(state)))
    }

    /// A weight for each row's loss. A row of weight 2 counts as two rows, and one of weight 0 as none.
    pub fn sample_weights(self, weights: impl IntoIterator<Item = f64>) -> Self {
        self.with(|engine| engine.sample_weights = Some(weights.into_iter().collect()))
    }

    /// The most by which the optimality conditions may be missed, as LIBSVM measures that, and the most that the relative
    /// gap may be; 10⁻³ at first.
    pub fn tolerance(self, tolerance: f64) -> Self {
        self.with_settings(|settings| settings.tolerance(tolerance))
    }

    /// Stops once each function's gap is at most this share of one plus its objective, whatever the tolerance. It must
    /// lie between 0 and 1.
    pub fn stop_at_gap(self, gap: f64) -> Self {
        self.with(|engine| engine.gap = Some(gap))
    }

    /// After this time, `fit` returns the model that it has, with its gap.
    pub fn time_limit(self, limit: Duration) -> Self {
        self.with_settings(|settings| settings.time_limit(limit))
    }

    /// Once `flag` is set, `fit` returns the model that it has, as [`Status::Interrupted`](crate::Status::Interrupted).
    pub fn interrupt_on(self, flag: Arc<AtomicBool>) -> Self {
        self.with_settings(|settings| settings.interrupt_on(flag))
    }

    /// The most steps for each function; see [`Settings::max_iterations`].
    pub fn max_iterations(self, count: usize) -> Self {
        self.with_settings(|settings| settings.max_iterations(count))
    }

    /// The most threads for training and for the model's predictions; 0 for all of rayon's current pool.
    pub fn threads(self, count: usize) -> Self {
        self.with_settings(|settings| settings.threads(count))
    }

    /// The most bytes of kernel values that are kept; 100 MiB at first.
    pub fn kernel_memory(self, bytes: usize) -> Self {
        self.with_settings(|settings| settings.kernel_memory(bytes))
    }

    /// Decides the folds, of cross-validation and of probability estimates; 0 at first.
    pub fn seed(self, seed: u64) -> Self {
        self.with(|engine| engine.seed = seed)
    }

    /// Whether to train without testing a kernel that no theorem vouches for. The result is then only
    /// [`Status::Stationary`](crate::Status::Stationary).
    pub fn allow_indefinite(self, is_allowed: bool) -> Self {
        self.with(|engine| engine.allows_indefinite = is_allowed)
    }

    /// Whether `fit` [proves](crate::Outcome::certify) bounds on the optimum. That takes a kernel value for each row and support
    /// vector, in intervals, and a second training if the bounds are missing or wide.
    ///
    /// A loss with atoms, as in ε-regression and logistic regression, is always solved again in its conic form. That holds the
    /// whole Gram matrix and takes cubic time, and past 10,000 rows nothing is proved. The model is returned whatever is proved.
    pub fn certify(self, is_wanted: bool) -> Self {
        self.with(|engine| engine.certifies = is_wanted)
    }

    /// Has `report` told, from any thread, what share of the work seems to be done.
    pub fn on_progress(self, report: impl Fn(f64) + Send + Sync + 'static) -> Self {
        self.with(|engine| engine.progress = Some(Arc::new(report)))
    }

    pub(super) fn rows(
        &self,
        points: &Dataset<K::Input>,
        targets: Vec<f64>,
        classes: usize,
    ) -> Result<Rows<K::Input>> {
        Rows::new(points, targets, self.engine.sample_weights.as_deref(), classes)
    }

    /// The first function's primal.
    pub(super) fn problem(&self, rows: &Rows<K::Input>) -> Result<Problem> {
        let scaled = self.engine.scaled(rows)?;
        Ok(self
            .engine
            .problem(&Split::<K>::new(scaled.as_ref().map_or(rows, |scaled| &scaled.0), None).part(0, 1).1)?
            .0)
    }

    pub(super) fn tuned(&self, rows: &Rows<K::Input>, grid: Grid<K>) -> Result<Tuning<Self>>
    where
        Task: Clone,
    {
        let Tuning { trainer: engine, best, errors } = self.engine.tune(rows, grid)?;
        Ok(Tuning { trainer: Self { engine, task: self.task.clone() }, best, errors })
    }
}

impl<K: Kernel<Input = Sample>, Task> Trainer<K, Task> {
    /// Scales the features as a part of training. The model keeps the [scaling](Model::scaling) and takes raw points. In
    /// cross-validation and tuning each fold fits its own, so that the held-out rows stay unseen. Every row that has a weight
    /// counts once in it.
    pub fn scale(self, scaler: Scaler) -> Self {
        self.with(|engine| engine.scaler = Some(scaler))
    }
}

impl<K: Kernel, Task: Clone> Model<K, Task> {
    /// A trainer with this model's kernel and [`parameters`](Self::parameters), to verify it or to train its like. There is
    /// none if they are not recorded, or if the primal was your own.
    pub fn trainer(&self) -> Option<Trainer<K, Task>> {
        let parameters = self.parameters()?;
        let trainer =
            Trainer::start(Arc::clone(&self.machine.kernel), parameters.loss.primal()?, self.task.clone());
        Some(parameters.cost.into_iter().fold(trainer, Trainer::cost))
    }
}

impl<K, Task: Clone> Clone for Trainer<K, Task> {
    fn clone(&self) -> Self {
        Self { engine: self.engine.clone(), task: self.task.clone() }
    }
}

impl<K: fmt::Debug, Task: fmt::Debug> fmt::Debug for Trainer<K, Task> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Engine { kernel, settings, .. } = &self.engine;
        f.debug_struct("Trainer")
            .field("kernel", kernel)
            .field("task", &self.task)
            .field("settings", settings)
            .finish_non_exhaustive()
    }
}
