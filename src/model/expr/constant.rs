//! Numbers held in an expression.

use std::sync::{Arc, OnceLock};

use super::Shape;
use crate::linalg::{Sparse, Triplet};

#[derive(Clone, Debug)]
pub(crate) struct Constant {
    /// What it is called in print. Unnamed data get a letter there.
    pub(crate) name: Option<Arc<str>>,
    pub(crate) entries: Entries,
    /// How far each entry may be from the exact one, if any was rounded here. Only proofs read it.
    pub(crate) radii: Option<Arc<SparseData>>,
}

impl Constant {
    pub(super) fn exact(entries: Entries) -> Self {
        Self { name: None, entries, radii: None }
    }

    pub(super) fn rounded(entries: Entries, shape: Shape, radii: &[Triplet]) -> Self {
        let radii = (radii.iter().any(|radius| radius.2 != 0.0))
            .then(|| Arc::new(SparseData::new(Sparse::from_triplets(shape.rows, shape.columns, radii))));
        Self { name: None, entries, radii }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Entries {
    Dense(Arc<[f64]>),
    Sparse(Arc<SparseData>),
}

/// A sparse matrix that can be walked by columns or by rows.
#[derive(Debug)]
pub(crate) struct SparseData {
    columns: Sparse,
    rows: OnceLock<Sparse>,
}

impl PartialEq for SparseData {
    fn eq(&self, other: &Self) -> bool {
        self.columns.entries().eq(other.columns.entries())
    }
}

impl SparseData {
    pub(crate) fn new(columns: Sparse) -> Self {
        Self { columns, rows: OnceLock::new() }
    }

    pub(crate) fn by_columns(&self) -> &Sparse {
        &self.columns
    }

    /// The transpose, made on first use.
    pub(crate) fn by_rows(&self) -> &Sparse {
        self.rows.get_or_init(|| self.columns.transpose())
    }
}

impl Entries {
    /// The numbers that are stored: all of them, or the non-zeros.
    pub(crate) fn stored(&self) -> &[f64] {
        match self {
            Self::Dense(values) => values,
            Self::Sparse(matrix) => matrix.columns.values(),
        }
    }

    pub(crate) fn get(&self, index: usize) -> f64 {
        match self {
            Self::Dense(values) => values[index],
            Self::Sparse(matrix) => {
                let rows = matrix.columns.rows();
                matrix.columns.get(index % rows, index / rows)
            }
        }
    }
}
