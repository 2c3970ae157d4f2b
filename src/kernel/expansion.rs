//! A vector of a kernel's feature space, as a function of new points.

use std::fmt;
use std::sync::Arc;

use nalgebra::DVector;

use super::explicit::remainder_at;
use super::{Batch, Dataset, Kernel, Sample};
use crate::linalg::{Sparse, Threads};

/// `w = Σ βᵢΦ(xᵢ)`, which acts on a point `x` as `⟨w, Φ(x)⟩ = Σ βᵢk(xᵢ, x)`.
pub struct Expansion<K: Kernel> {
    kernel: Arc<K>,
    /// The centres `xᵢ`, list by list.
    centres: Vec<Dataset<K::Input>>,
    coefficients: Vec<f64>,
    remainder: Option<Sample>,
}

impl<K: Kernel> Expansion<K> {
    pub(crate) fn new(
        kernel: Arc<K>,
        centres: Vec<Dataset<K::Input>>,
        coefficients: Vec<f64>,
        remainder: Option<Sample>,
    ) -> Self {
        debug_assert_eq!(centres.iter().map(Dataset::len).sum::<usize>(), coefficients.len());
        Self { kernel, centres, coefficients, remainder }
    }

    /// The kernel whose feature space holds `w`.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// The centres `xᵢ`.
    pub fn centers(&self) -> impl Iterator<Item = &K::Input> {
        self.centres.iter().flat_map(Dataset::iter)
    }

    /// The coefficients `βᵢ`, in the order of the centres.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// What `w` has beyond the sum. With a linear kernel or a feature map on very large features, the coefficients have too few
    /// digits to express `w`, and this makes up for them. A feature map's features count from 0.
    pub fn remainder(&self) -> Option<&Sample> {
        self.remainder.as_ref()
    }

    /// `⟨w, Φ(x)⟩`. On large explicit features its terms cancel, and [`evaluate_all`](Self::evaluate_all) is more accurate.
    pub fn evaluate(&self, x: &K::Input) -> f64 {
        let terms = self
            .centers()
            .zip(&self.coefficients)
            .map(|(centre, beta)| beta * self.kernel.evaluate(centre, x));
        terms.chain(self.remainder.iter().map(|remainder| remainder_at(&*self.kernel, remainder, x))).sum()
    }

    /// `⟨w, Φ(x)⟩` for every point, in batches.
    pub fn evaluate_all(&self, points: &Dataset<K::Input>) -> DVector<f64> {
        let (mut values, mut remaining) = (DVector::zeros(points.len()), self.coefficients.iter());
        let mut remainder = self.remainder.clone().map(|remainder| (0, remainder));
        for centres in &self.centres {
            let coefficients = &Sparse::row(remaining.by_ref().take(centres.len()).copied());
            values += DVector::from(
                Batch {
                    kernel: &*self.kernel,
                    centres,
                    coefficients,
                    remainders: remainder.take().as_slice(),
                }
                .values(points, Threads::All),
            );
        }
        values
    }
}

impl<K: Kernel> Clone for Expansion<K> {
    fn clone(&self) -> Self {
        Self::new(
            Arc::clone(&self.kernel),
            self.centres.clone(),
            self.coefficients.clone(),
            self.remainder.clone(),
        )
    }
}

impl<K: Kernel> fmt::Debug for Expansion<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Expansion").field("coefficients", &self.coefficients).finish_non_exhaustive()
    }
}
