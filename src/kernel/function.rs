//! A closure as a kernel.

use std::fmt;
use std::sync::Arc;

use super::{Kernel, Sample};

type Function<T> = dyn Fn(&T, &T) -> f64 + Send + Sync;

/// A kernel given by a closure. Its Gram matrices are tested before they are relied on.
///
/// ```
/// use karush::kernel::{FnKernel, Kernel};
///
/// let shared_prefix = FnKernel::new(|u: &String, v: &String| {
///     u.chars().zip(v.chars()).take_while(|(a, b)| a == b).count() as f64
/// });
/// assert_eq!(shared_prefix.evaluate(&"dual".into(), &"duel".into()), 2.0);
/// ```
pub struct FnKernel<T = Sample> {
    function: Arc<Function<T>>,
    is_semidefinite: bool,
}

impl<T> FnKernel<T> {
    /// The kernel `k(u, v) = function(u, v)`.
    pub fn new(function: impl Fn(&T, &T) -> f64 + Send + Sync + 'static) -> Self {
        Self { function: Arc::new(function), is_semidefinite: false }
    }

    /// Takes your word that it is positive semidefinite. No Gram matrix is then tested, or held whole.
    #[must_use]
    pub fn assume_semidefinite(self) -> Self {
        Self { is_semidefinite: true, ..self }
    }
}

impl<T: Send + Sync + 'static> Kernel for FnKernel<T> {
    type Input = T;

    fn evaluate(&self, u: &T, v: &T) -> f64 {
        (self.function)(u, v)
    }

    fn is_semidefinite(&self) -> bool {
        self.is_semidefinite
    }
}

impl<T> Clone for FnKernel<T> {
    fn clone(&self) -> Self {
        Self { function: Arc::clone(&self.function), ..*self }
    }
}

impl<T> fmt::Debug for FnKernel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FnKernel")
    }
}
