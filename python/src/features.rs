//! Kernels, their points, and vectors in their feature spaces.

use karush::kernel::{self, Dataset, Polynomial, Rbf, Sample, Sigmoid, Standard};
use pyo3::prelude::*;

use crate::arrays::{Matrix, Numbers};
use crate::error::{Failure, Result};
use crate::expr::Expr;
use crate::worker;

#[pyclass(frozen, module = "karush._native")]
pub struct Kernel(pub Standard);

#[pymethods]
impl Kernel {
    #[new]
    #[pyo3(signature = (kind, *, degree=1, gamma=1.0, offset=0.0))]
    fn new(kind: &str, degree: i64, gamma: f64, offset: f64) -> Result<Self> {
        let refuse = |_| Failure::argument(format!("degree must be from 0 to {}, not {degree}", u16::MAX));
        Ok(Self(match kind {
            "linear" => Standard::Linear,
            "poly" => Polynomial::new(degree.try_into().map_err(refuse)?, gamma, offset)?.into(),
            "rbf" => Rbf::with_gamma(gamma)?.into(),
            "sigmoid" => Sigmoid::new(gamma, offset)?.into(),
            "precomputed" => Standard::Precomputed,
            _ => return Err(Failure::internal(format!("there is no kernel `{kind}`"))),
        }))
    }
}

#[pyclass(frozen, module = "karush._native")]
pub struct Points(pub Dataset);

#[pymethods]
impl Points {
    /// One for each row. The training rows of a precomputed kernel are `numbered`, in feature 0.
    #[new]
    #[pyo3(signature = (rows, *, numbered=false))]
    fn new(py: Python<'_>, rows: Matrix<'_>, numbered: bool) -> Result<Self> {
        let samples = match &rows {
            Matrix::Dense(dense) => {
                let dense = dense.as_array();
                collect(py, dense.nrows(), |i| match (dense.row(i), numbered) {
                    (row, true) => {
                        Sample::sparse((0..).zip([i as f64 + 1.0].into_iter().chain(row.iter().copied())))
                    }
                    (row, false) => row.as_slice().map_or_else(|| Sample::dense(row.to_vec()), Sample::dense),
                })
            }
            Matrix::Sparse(sparse) => {
                let sparse = sparse.to_csr()?;
                if u32::try_from(sparse.ncols()).is_err() {
                    return Err(Failure::argument(format!("points may have at most {} features", u32::MAX)));
                }
                collect(py, sparse.nrows(), |i| {
                    let row = sparse.row(i);
                    Sample::sparse(
                        row.col_indices().iter().map(|&j| j as u32 + 1).zip(row.values().iter().copied()),
                    )
                })
            }
        };
        samples.map(Self)
    }
}

fn collect(
    py: Python<'_>,
    count: usize,
    sample: impl Fn(usize) -> karush::Result<Sample>,
) -> Result<Dataset> {
    let mut samples = Vec::with_capacity(count);
    for row in 0..count {
        py.check_signals()?;
        samples.push(sample(row).map_err(|error| Failure::argument(format!("row {row}: {error}")))?);
    }
    Ok(samples.into())
}

#[pyclass(module = "karush._native")]
pub struct FeatureVector {
    pub inner: karush::FeatureVector<Standard>,
    /// Python converts its array at every call. Equal points must be one list, or each use would enlarge the Gram matrix.
    known: Vec<Dataset>,
}

impl FeatureVector {
    pub fn new(inner: karush::FeatureVector<Standard>) -> Self {
        Self { inner, known: Vec::new() }
    }

    fn shared(&mut self, points: &Points) -> Dataset {
        self.known.iter().find(|known| known.iter().eq(points.0.iter())).cloned().unwrap_or_else(|| {
            self.known.push(points.0.clone());
            points.0.clone()
        })
    }
}

#[pymethods]
impl FeatureVector {
    fn at(&mut self, points: &Points) -> Result<Expr> {
        let points = self.shared(points);
        Expr::checked(self.inner.at(&points))
    }

    fn distances_squared(&mut self, points: &Points) -> Result<Expr> {
        let points = self.shared(points);
        Expr::checked(self.inner.distances_squared(&points))
    }

    fn norm_squared(&self) -> Expr {
        Expr(self.inner.norm_squared())
    }
}

#[pyclass(frozen, module = "karush._native")]
pub struct Expansion(pub kernel::Expansion<Standard>);

#[pymethods]
impl Expansion {
    fn coefficients(&self) -> Numbers {
        self.0.coefficients().into()
    }

    fn evaluate(&self, py: Python<'_>, points: &Points) -> Result<Numbers> {
        let (expansion, points) = (self.0.clone(), points.0.clone());
        worker::run(py, move || Ok(Numbers(expansion.evaluate_all(&points).data.into())))
    }
}
