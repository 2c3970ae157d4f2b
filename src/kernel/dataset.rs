//! A shared list of a kernel's inputs.

use std::any::Any;
use std::ops::Index;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::Sample;
use crate::error::{Error, Result};

/// A list of points. Clones and subsets share the points, so both are cheap.
#[derive(Debug)]
pub struct Dataset<T = Sample> {
    items: Arc<[T]>,
    /// Which of the items belong to the list, if not all.
    subset: Option<Arc<[usize]>>,
}

impl<T> Dataset<T> {
    /// How many points there are.
    pub fn len(&self) -> usize {
        self.subset.as_ref().map_or(self.items.len(), |subset| subset.len())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The points in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> {
        (0..self.len()).map(|i| &self[i])
    }

    /// The points at the given positions, which must be in range.
    pub(crate) fn subset(&self, positions: impl IntoIterator<Item = usize>) -> Self {
        let subset = positions.into_iter().map(|i| self.item_index(i)).collect();
        Self { items: Arc::clone(&self.items), subset: Some(subset) }
    }

    /// Whether the two are clones of one list.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.items, &other.items) && self.subset == other.subset
    }

    fn item_index(&self, position: usize) -> usize {
        self.subset.as_ref().map_or(position, |subset| subset[position])
    }
}

impl<T: 'static> Dataset<T> {
    /// The points as samples, if that is what they are.
    pub(crate) fn as_samples(&self) -> Option<&Dataset> {
        (self as &dyn Any).downcast_ref()
    }
}

impl Dataset<Sample> {
    /// One point for each row of features.
    ///
    /// # Errors
    /// If a feature is not finite, or the rows differ in length.
    pub fn from_rows<R: AsRef<[f64]>>(rows: impl IntoIterator<Item = R>) -> Result<Self> {
        let mut width = None;
        let sample = |(i, row): (usize, R)| {
            let row = row.as_ref();
            if *width.get_or_insert(row.len()) != row.len() {
                return Err(Error::argument(format!("the length of row {i}"), "that of row 0", row.len()));
            }
            match row.iter().position(|value| !value.is_finite()) {
                Some(j) => Err(Error::argument(format!("entry {j} of row {i}"), "a finite number", row[j])),
                None => Sample::dense(row),
            }
        };
        rows.into_iter().enumerate().map(sample).collect()
    }

    /// One point for each row of the matrix.
    ///
    /// # Errors
    /// If an entry is not finite.
    pub fn from_matrix(matrix: &DMatrix<f64>) -> Result<Self> {
        Self::from_rows(matrix.row_iter().map(|row| row.iter().copied().collect::<Vec<f64>>()))
    }
}

impl<T> Clone for Dataset<T> {
    fn clone(&self) -> Self {
        Self { items: Arc::clone(&self.items), subset: self.subset.clone() }
    }
}

impl<T> Index<usize> for Dataset<T> {
    type Output = T;

    fn index(&self, position: usize) -> &T {
        &self.items[self.item_index(position)]
    }
}

impl<T> FromIterator<T> for Dataset<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self { items: items.into_iter().collect(), subset: None }
    }
}

impl<T> From<Vec<T>> for Dataset<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items: items.into(), subset: None }
    }
}
