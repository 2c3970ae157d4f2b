//! A kernel whose values are already known.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Dataset, Kernel};
use crate::error::{Error, Result};

/// A kernel given by its Gram matrix. Its inputs are row numbers, and one out of range gives NaN.
///
/// To predict at new points, include them in the matrix and train on the numbers of the others.
#[derive(Clone, Debug)]
pub struct Precomputed(Arc<DMatrix<f64>>);

impl Precomputed {
    /// The kernel `k(i, j) = matrix[(i, j)]`. It is tested on the points that a problem uses.
    ///
    /// # Errors
    /// If the matrix is not square.
    pub fn new(matrix: DMatrix<f64>) -> Result<Self> {
        match matrix.shape() {
            (rows, columns) if rows == columns => Ok(Self(Arc::new(matrix))),
            (rows, columns) => {
                Err(Error::argument("a precomputed kernel", "square", format!("{rows}×{columns}")))
            }
        }
    }

    /// All its inputs, in order.
    pub fn points(&self) -> Dataset<usize> {
        (0..self.0.nrows()).collect()
    }
}

impl Kernel for Precomputed {
    type Input = usize;

    fn evaluate(&self, &i: &usize, &j: &usize) -> f64 {
        self.0.get((i, j)).copied().unwrap_or(f64::NAN)
    }
}
