//! What every trained model offers.

use std::fmt;

use super::machine::Machine;
use crate::kernel::{Dataset, Kernel};
use crate::solve::Settings;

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

    /// The training points that it is made of; class by class, for a classifier.
    pub fn support_vectors(&self) -> &Dataset<K::Input> {
        &self.machine.centres
    }

    /// Whether it is a ν-SVC or a ν-SVR.
    pub fn has_nu(&self) -> bool {
        self.machine.is_nu
    }

    /// The same model, which predicts with at most this many threads; 0 for all of rayon's current pool.
    #[must_use]
    pub fn with_threads(mut self, count: usize) -> Self {
        self.machine.threads = Settings::new().threads(count).threads;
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
