//! The eigenpairs of a Gram matrix, which give its points coordinates.

use faer::Mat;
use nalgebra::{DMatrix, DVector};

use super::Gram;
use crate::error::{Error, Result, within_limit};
use crate::linalg::Threads;
use crate::linalg::dense::eigenpairs;

const MAX_POINTS: usize = 3000;

/// The eigenvalues that rounding cannot explain, and their vectors. A zero matrix has one pair, with a zero vector.
pub(crate) struct Spectrum {
    pub(crate) values: Vec<f64>,
    pub(crate) vectors: DMatrix<f64>,
}

impl Gram {
    pub(crate) fn spectrum(&self, threads: Threads) -> Result<Spectrum> {
        let order = self.order();
        within_limit("the number of points of a feature vector that needs coordinates", order, MAX_POINTS)?;
        self.confirm_semidefinite(threads)?;
        let matrix = self.matrix(threads)?;
        let (values, vectors) = eigenpairs(
            &Mat::from_fn(order, order, |i, j| matrix.get(i, j)),
            threads.par((order as f64).powi(3)),
        )
        .ok_or_else(|| Error::Overflow { what: "the kernel".into() })?;
        let noise = f64::EPSILON * (order as f64).sqrt() * values.last().map_or(0.0, |top| top.abs());
        let first = values.partition_point(|&value| value <= noise);
        Ok(match order - first {
            0 => Spectrum { values: vec![1.0], vectors: DMatrix::zeros(order, 1) },
            rank => Spectrum {
                values: values[first..].to_vec(),
                vectors: DMatrix::from_fn(order, rank, |i, j| vectors[(i, first + j)]),
            },
        })
    }
}

impl Spectrum {
    /// `UΛ^power`.
    pub(crate) fn vectors_times(&self, power: f64) -> DMatrix<f64> {
        let (mut scaled, factors) = (
            self.vectors.clone(),
            DVector::from_iterator(self.values.len(), self.values.iter().map(|value| value.powf(power))),
        );
        scaled.column_iter_mut().zip(&factors).for_each(|(mut column, factor)| column *= *factor);
        scaled
    }
}
