//! NumPy's and SciPy's arrays, as `karush._arrays` hands them over, and back.

use std::borrow::Cow;

use karush::nalgebra::DMatrix;
use karush::nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};
use numpy::ndarray::{Array2, ShapeBuilder};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::error::{Failure, Result};

/// The library's limit. A matrix that is stored by rows can declare more for nothing, and each would take an offset.
const MAX_COLUMNS: usize = 100_000_000;

pub type Vector<'py> = PyReadonlyArray1<'py, f64>;
pub type Indices<'py> = PyReadonlyArray1<'py, isize>;
pub type NewVector<'py> = Bound<'py, PyArray1<f64>>;
pub type NewMatrix<'py> = Bound<'py, PyArray2<f64>>;

/// A vector's entries, borrowed unless they are strided.
pub fn entries<'a>(vector: &'a Vector<'_>) -> Cow<'a, [f64]> {
    vector.as_slice().map_or_else(|_| vector.as_array().to_vec().into(), Cow::Borrowed)
}

/// Hands a matrix's storage to NumPy.
pub fn to_numpy(py: Python<'_>, matrix: DMatrix<f64>) -> NewMatrix<'_> {
    let array = Array2::from_shape_vec(matrix.shape().f(), matrix.data.into());
    array.expect("a matrix has the entries of its shape").into_pyarray(py)
}

/// Owned numbers, which become an array when they reach Python. A job can return them.
pub struct Numbers(pub Vec<f64>);

impl<'py> IntoPyObject<'py> for Numbers {
    type Target = PyArray1<f64>;
    type Output = NewVector<'py>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, py: Python<'py>) -> std::result::Result<Self::Output, Self::Error> {
        Ok(self.0.into_pyarray(py))
    }
}

impl From<&[f64]> for Numbers {
    fn from(numbers: &[f64]) -> Self {
        Self(numbers.to_vec())
    }
}

/// The same for counts and indices.
pub struct Counts(pub Vec<usize>);

impl<'py> IntoPyObject<'py> for Counts {
    type Target = PyArray1<isize>;
    type Output = Bound<'py, PyArray1<isize>>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, py: Python<'py>) -> std::result::Result<Self::Output, Self::Error> {
        Ok(Vec::from_iter(self.0.into_iter().map(usize::cast_signed)).into_pyarray(py))
    }
}

pub enum Matrix<'py> {
    Dense(PyReadonlyArray2<'py, f64>),
    Sparse(Compressed<'py>),
}

// A derived conversion would build an exception for each variant that it passes over, which shows in a tiny solve.
impl<'py> FromPyObject<'_, 'py> for Matrix<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        object.extract().map(Self::Dense).or_else(|_| object.extract().map(Self::Sparse))
    }
}

/// The arrays of a CSR or CSC matrix. Nothing about them is trusted, since users can edit them.
#[derive(FromPyObject)]
pub struct Compressed<'py> {
    name: String,
    shape: (usize, usize),
    by_rows: bool,
    offsets: Indices<'py>,
    indices: Indices<'py>,
    values: Vector<'py>,
}

impl Compressed<'_> {
    /// The matrix, or its transpose if it is stored by columns. Indices may come in any order, and repeated ones add up.
    fn lanes(&self) -> Result<CsrMatrix<f64>> {
        let corrupt =
            |cause| Failure::argument(format!("the sparse matrix {} is corrupt: {cause}", self.name));
        let (lanes, length) = if self.by_rows { self.shape } else { (self.shape.1, self.shape.0) };
        // A negative number wraps round to one that is out of range.
        let unsigned = |signed: &Indices<'_>| Vec::from_iter(signed.as_array().iter().map(|&k| k as usize));
        let (offsets, mut indices) = (unsigned(&self.offsets), unsigned(&self.indices));
        let mut values = entries(&self.values).into_owned();
        let stored = indices.len().min(values.len());
        if offsets.len() != lanes + 1 || offsets[0] != 0 || !offsets.is_sorted() || offsets[lanes] > stored {
            return Err(corrupt("`indptr` does not fit its shape and its entries"));
        }
        indices.truncate(offsets[lanes]);
        values.truncate(offsets[lanes]);
        let matrix = if offsets.windows(2).all(|lane| indices[lane[0]..lane[1]].is_sorted_by(|a, b| a < b)) {
            CsrMatrix::try_from_csr_data(lanes, length, offsets, indices, values)
        } else {
            let owners = (0..lanes).flat_map(|k| std::iter::repeat_n(k, offsets[k + 1] - offsets[k]));
            CooMatrix::try_from_triplets(lanes, length, owners.collect(), indices, values)
                .map(|coo| (&coo).into())
        };
        matrix.map_err(|_| corrupt("an index is out of range"))
    }

    pub fn to_csr(&self) -> Result<CsrMatrix<f64>> {
        self.lanes().map(|lanes| if self.by_rows { lanes } else { lanes.transpose() })
    }

    pub fn to_csc(&self) -> Result<CscMatrix<f64>> {
        if self.shape.1 > MAX_COLUMNS {
            return Err(Failure::argument(format!(
                "{} is too large: it may have {MAX_COLUMNS} columns",
                self.name
            )));
        }
        self.lanes().map(|lanes| if self.by_rows { (&lanes).into() } else { lanes.transpose_as_csc() })
    }
}

impl Matrix<'_> {
    /// A sparse matrix keeps its stored zeros, and a dense one loses them.
    pub fn to_csc(&self) -> Result<CscMatrix<f64>> {
        let dense = match self {
            Self::Sparse(sparse) => return sparse.to_csc(),
            Self::Dense(dense) => dense.as_array(),
        };
        let (mut offsets, mut entries) = (vec![0], (Vec::new(), Vec::new()));
        for column in dense.columns() {
            entries.extend(column.iter().copied().enumerate().filter(|entry| entry.1 != 0.0));
            offsets.push(entries.0.len());
        }
        CscMatrix::try_from_csc_data(dense.nrows(), dense.ncols(), offsets, entries.0, entries.1)
            .map_err(Failure::internal)
    }
}
