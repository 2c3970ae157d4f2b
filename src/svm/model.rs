//! What every trained model offers.

use std::fmt;

use nalgebra_sparse::CooMatrix;

use super::machine::Machine;
use super::{Parameters, Scaling};
use crate::kernel::{Dataset, Kernel, Sample, Standard};
use crate::solver::Settings;

/// A trained machine with the kernel `K`, for the task of [`Classification`](super::Classification),
/// [`Regression`](super::Regression) or [`Novelty`](super::Novelty).
pub struct Model<K: Kernel, Task> {
    pub(crate) machine: Machine<K>,
    pub(crate) task: Task,
}

impl<K: Kernel, Task> Model<K, Task> {
    /// The kernel.
    pub fn kernel(&self) -> &K {
        &self.machine.kernel
    }

    /// The training points that it is made of; class by class, for a classifier. They are scaled, if it has a scaling.
    pub fn support_vectors(&self) -> &Dataset<K::Input> {
        &self.machine.centres
    }

    /// The coefficients of each `w`, with a row for each decision function and a column for each support vector.
    pub fn coefficients(&self) -> CooMatrix<f64> {
        let mut matrix = CooMatrix::new(self.machine.biases.len(), self.machine.centres.len());
        self.machine
            .coefficients
            .entries()
            .for_each(|(function, centre, beta)| matrix.push(function, centre, beta));
        matrix
    }

    /// Whether it is a ν-SVC or a ν-SVR.
    pub fn has_nu(&self) -> bool {
        self.machine.is_nu
    }

    /// The loss, `C` and class weights of its training. A file in LIBSVM's own format does not record them.
    pub fn parameters(&self) -> Option<&Parameters> {
        self.machine.parameters.as_ref()
    }

    /// The same model, which predicts with at most this many threads; 0 for all of rayon's current pool.
    #[must_use]
    pub fn with_threads(mut self, count: usize) -> Self {
        self.machine.threads = Settings::new().threads(count).threads;
        self
    }
}

impl<K: Kernel<Input = Sample>, Task> Model<K, Task> {
    /// The number of its features, if it was trained on dense rows or a table. It then refuses points of another width.
    pub fn width(&self) -> Option<u32> {
        self.machine.intake.width
    }

    /// What it applies to new points.
    pub fn scaling(&self) -> Option<&Scaling> {
        self.machine.intake.scaling.as_ref()
    }

    /// The same model, for raw points: `scaling` is the one that its training points went through. It is applied to every
    /// point that it has not made itself, so none is scaled twice, and it is saved with the model.
    ///
    /// ```
    /// use karush::prelude::*;
    /// use karush::svm::{Classifier, Scaling};
    ///
    /// let raw = Dataset::from_rows([[100.0], [300.0]])?;
    /// let scaling = Scaling::fit(&raw, -1.0, 1.0)?;
    /// let scaled = scaling.apply(&raw)?;
    /// let model = Classifier::new(Linear).fit(&scaled, &["low", "high"])?.model.with_scaling(scaling);
    /// assert_eq!(model.predict(&raw)?, ["low", "high"]);
    /// assert_eq!(model.predict(&scaled)?, ["low", "high"]);
    /// # Ok::<(), karush::Error>(())
    /// ```
    #[must_use]
    pub fn with_scaling(mut self, scaling: Scaling) -> Self {
        self.machine.set_scaling(scaling);
        self
    }
}

impl<Task> Model<Standard, Task> {
    /// The same model in the least memory. A trained one shares its support vectors with the training points, and so keeps all of
    /// those alive. Of a precomputed kernel's rows, only the numbers are needed.
    #[must_use]
    pub fn compact(mut self) -> Self {
        let is_numbered = *self.kernel() == Standard::Precomputed;
        let number = |centre: &Sample| Sample::sparse([(0, centre.feature(0))]).expect("a feature is finite");
        let centres = self.machine.centres.iter();
        self.machine.centres =
            centres.map(|centre| if is_numbered { number(centre) } else { centre.clone() }).collect();
        self
    }
}

impl<K: Kernel, Task: Clone> Clone for Model<K, Task> {
    fn clone(&self) -> Self {
        Self { machine: self.machine.clone(), task: self.task.clone() }
    }
}

impl<K: Kernel, Task: fmt::Debug> fmt::Debug for Model<K, Task> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Machine { centres, biases, .. } = &self.machine;
        f.debug_struct("Model")
            .field("task", &self.task)
            .field("support_vectors", &centres.len())
            .field("biases", biases)
            .finish_non_exhaustive()
    }
}
