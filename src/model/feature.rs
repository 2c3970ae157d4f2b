//! A variable that lives in a kernel's feature space.

use std::fmt;
use std::sync::Arc;

use super::expr::{Expr, Op, Shape};
use super::store::FeatureData;
use super::{Key, Problem};
use crate::interval::Ball;
use crate::kernel::{Dataset, Gram, Kernel};

/// A vector `w` in the Hilbert space of the kernel `K`, which may have infinitely many dimensions.
///
/// It enters a problem through [`at`](Self::at) and [`norm_squared`](Self::norm_squared). The dual
/// then holds only kernel values, so that is the side which [`Problem::solve`] solves, and `w`
/// comes back as an [`Expansion`](crate::kernel::Expansion).
pub struct FeatureVector<K> {
    pub(crate) key: Key,
    pub(crate) kernel: Arc<K>,
}

impl<K: Kernel> FeatureVector<K> {
    /// The vector of `⟨w, Φ(xᵢ)⟩`, one entry for each point.
    #[track_caller]
    pub fn at(&self, points: &Dataset<K::Input>) -> Expr {
        let gram = Box::new(Gram::sharing(Arc::clone(&self.kernel), points));
        Expr::node(Op::FeatureValues(self.key, gram), Shape::vector(points.len()))
    }

    /// The vector of `‖Φ(xᵢ) − w‖²`, one entry for each point.
    #[track_caller]
    pub fn distances_squared(&self, points: &Dataset<K::Input>) -> Expr {
        let gram = Gram::sharing(Arc::clone(&self.kernel), points);
        let own = points
            .iter()
            .enumerate()
            .map(|(i, x)| Ball::new(self.kernel.evaluate(x, x), gram.enclosed_entry(i, i)));
        Expr::computed("diag(K)", &Vec::from_iter(own)) - 2.0 * self.at(points) + self.norm_squared()
    }

    /// `‖w‖²`. It must be a term of the objective with a positive weight, or be bounded by a constraint.
    #[track_caller]
    pub fn norm_squared(&self) -> Expr {
        Expr::node(Op::FeatureNorm(self.key), Shape::SCALAR)
    }
}

impl Problem {
    /// Adds a variable in the feature space of `kernel`.
    pub fn feature_vector<K: Kernel>(&mut self, name: impl Into<String>, kernel: K) -> FeatureVector<K> {
        self.shared_feature_vector(name, Arc::new(kernel))
    }

    pub(crate) fn shared_feature_vector<K: Kernel>(
        &mut self,
        name: impl Into<String>,
        kernel: Arc<K>,
    ) -> FeatureVector<K> {
        let key = Key::new(self.model().features.len());
        self.edit().features.push(FeatureData { key, name: name.into(), gram: Gram::empty() });
        FeatureVector { key, kernel }
    }
}

impl<K> Clone for FeatureVector<K> {
    fn clone(&self) -> Self {
        Self { key: self.key, kernel: Arc::clone(&self.kernel) }
    }
}

impl<K> fmt::Debug for FeatureVector<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FeatureVector").field("index", &self.key.index).finish()
    }
}
