//! Labelled points, from LIBSVM text or from a table.

use super::number::Exact;
use crate::error::{Error, Result};
use crate::kernel::Dataset;

/// The rows of a data file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Data {
    /// One for each row. Features keep the indices that LIBSVM text gives them, and a table's count from 1.
    pub points: Dataset,
    /// The largest index that appears, even with the value 0. LIBSVM's default γ is one over it.
    pub largest_index: u32,
    /// A table's.
    pub columns: Option<Columns>,
    /// How a table was read.
    pub layout: Option<TableLayout>,
    /// The least of the rows' largest indices.
    pub(super) shortest_row: u32,
    pub(super) labels: Labels,
}

/// The names of a table's columns. They are empty if it has no header.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Columns {
    /// Of the features, in order.
    pub features: Vec<String>,
    /// Of the labels.
    pub label: String,
}

/// How a table was read. A [`DataReader`](super::DataReader) guesses each of these unless it is told.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableLayout {
    /// What parts the cells.
    pub separator: char,
    /// The decimal mark, unless no number has one.
    pub decimal_mark: Option<char>,
    /// The rows above the table that were left out. Empty ones do not count.
    pub title_rows: usize,
    /// Whether the next row names the columns.
    pub has_header: bool,
    /// The columns on the left that name the rows, and were left out.
    pub row_name_columns: usize,
    /// The number of the labels' column, from 1, if there are labels.
    pub label_column: Option<usize>,
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "tables"), expect(dead_code, reason = "LIBSVM text has only numbers"))]
pub(super) enum Labels {
    Numbers(Vec<f64>),
    /// With the error for the first that is no number.
    Text(Vec<String>, Error),
    None,
}

impl Data {
    /// Each row's label as text, unless the rows have none. Equal numbers are spelt alike.
    pub fn labels(&self) -> Option<Vec<String>> {
        match &self.labels {
            Labels::Numbers(numbers) => {
                Some(numbers.iter().map(|&number| Exact(number).to_string()).collect())
            }
            Labels::Text(labels, _) => Some(labels.clone()),
            Labels::None => None,
        }
    }

    /// Each row's label as a number.
    ///
    /// # Errors
    /// If one is no number, or the rows have none.
    pub fn targets(&self) -> Result<&[f64]> {
        match &self.labels {
            Labels::Numbers(numbers) => Ok(numbers),
            Labels::Text(_, error) => Err(error.clone()),
            Labels::None => Err(Error::parse(None, "the table has no column of labels")),
        }
    }
}
