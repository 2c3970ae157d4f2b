//! Kernels `k(u, v) = ⟨Φ(u), Φ(v)⟩`, the points they act on, and their Gram matrices.
//!
//! ```
//! use karush::kernel::{Gram, Kernel, Dataset, Rbf};
//!
//! let points = Dataset::from_rows([[0.0, 0.0], [3.0, 4.0]])?;
//! let rbf = Rbf::with_sigma(5.0)?;
//! assert_eq!(rbf.evaluate(&points[0], &points[1]), (-0.5_f64).exp());
//! assert!(Gram::new(rbf, &points).is_semidefinite()?);
//! # Ok::<(), karush::Error>(())
//! ```

mod algebra;
mod batch;
mod copies;
mod dataset;
mod enclosure;
mod expansion;
mod explicit;
mod features;
mod formula;
mod function;
mod gram;
mod known_product;
mod precomputed;
mod recipe;
mod running;
mod sample;
mod source;
mod spectrum;
mod standard;
#[cfg(feature = "serde")]
mod stored;
mod sums;
mod tile;

use nalgebra::DMatrix;

pub use algebra::{Normalized, Product, Scaled, Sum};
pub(crate) use batch::{Batch, standard_kernel};
pub use dataset::Dataset;
pub use expansion::Expansion;
pub(crate) use explicit::LongSums;
pub use features::FeatureMap;
pub use function::FnKernel;
pub use gram::Gram;
pub use precomputed::Precomputed;
pub(crate) use running::RunningProduct;
pub use sample::Sample;
pub(crate) use spectrum::Spectrum;
pub use standard::{Laplacian, Linear, Polynomial, Rbf, Sigmoid, Standard};

use crate::error::{Result, positive};

/// An inner product of feature vectors that are never formed.
///
/// Such a feature map exists exactly when every Gram matrix is symmetric and positive semidefinite.
/// Unless [`is_semidefinite`](Self::is_semidefinite) vouches for that, it is tested on the data
/// before a problem is solved. For a closure, see [`FnKernel`].
pub trait Kernel: Send + Sync + 'static {
    /// What the kernel compares: a [`Sample`] of numbers, a string, or anything else.
    type Input: Send + Sync + 'static;

    /// `k(u, v)`.
    fn evaluate(&self, u: &Self::Input, v: &Self::Input) -> f64;

    /// The matrix of `k(rows[i], columns[j])`. Override it where a batch can be done faster.
    fn block(&self, rows: &Dataset<Self::Input>, columns: &Dataset<Self::Input>) -> DMatrix<f64> {
        DMatrix::from_fn(rows.len(), columns.len(), |i, j| self.evaluate(&rows[i], &columns[j]))
    }

    /// Whether a theorem makes every Gram matrix positive semidefinite, so that none needs testing.
    fn is_semidefinite(&self) -> bool {
        false
    }

    /// A lower and an upper bound on the exact `k(u, v)`, for all inputs or none, for [proofs](crate::Outcome::certify). Without them a proof is about
    /// the values that [`evaluate`](Self::evaluate) returns, and must show those to be semidefinite.
    fn enclose(&self, _u: &Self::Input, _v: &Self::Input) -> Option<[f64; 2]> {
        None
    }

    /// The sum of two kernels, whose features are those of both.
    fn plus<K: Kernel<Input = Self::Input>>(self, other: K) -> Sum<Self, K>
    where
        Self: Sized,
    {
        Sum(self, other)
    }

    /// The product of two kernels, whose features are all the products of theirs.
    fn times<K: Kernel<Input = Self::Input>>(self, other: K) -> Product<Self, K>
    where
        Self: Sized,
    {
        Product(self, other)
    }

    /// The kernel times a number.
    ///
    /// # Errors
    /// Unless the number is positive and finite.
    fn scaled(self, factor: f64) -> Result<Scaled<Self>>
    where
        Self: Sized,
    {
        Ok(Scaled(positive("the factor of a kernel", factor)?, self))
    }

    /// The kernel with each feature vector scaled to a length of 1, unless it is zero.
    fn normalized(self) -> Normalized<Self>
    where
        Self: Sized,
    {
        Normalized(self)
    }
}
