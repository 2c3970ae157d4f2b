//! Labelled points, from LIBSVM text or from a table.

use std::path::Path;

use super::number::Exact;
use super::text::normalized;
use super::{Encoding, csv, file, libsvm};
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

/// How a table was read. A [`DataReader`] guesses each of these unless it is told.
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

/// Reads data files.
///
/// ```
/// let data = karush::format::DataReader::new().parse_table("size;kind\n1,5;small\n12;large\n")?;
/// assert_eq!(data.points[0].feature(1), 1.5);
/// assert_eq!(data.labels().unwrap(), ["small", "large"]);
/// # Ok::<(), karush::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DataReader {
    pub(super) label_column: Option<String>,
    pub(super) columns: Option<Columns>,
    pub(super) has_header: Option<bool>,
    pub(super) decimal_mark: Option<char>,
    pub(super) separator: Option<char>,
    pub(super) title_rows: Option<usize>,
    pub(super) row_name_columns: Option<usize>,
    encoding: Encoding,
}

impl DataReader {
    /// A table's labels are in its last column.
    pub fn new() -> Self {
        Self::default()
    }

    /// A table's labels are in the column of this name, or failing that of this number, from 1.
    pub fn label_column(self, name: impl Into<String>) -> Self {
        Self { label_column: Some(name.into()), ..self }
    }

    /// A table must have the features of an earlier one's [`Data::columns`]. It then needs no labels, and if both have
    /// headers its columns may come in any order, among others.
    pub fn expecting(self, columns: Columns) -> Self {
        Self { columns: Some(columns), ..self }
    }

    /// Says whether a table's first row after any titles names its columns. Otherwise that is guessed, and a table
    /// that leaves it in doubt is refused.
    pub fn header(self, has_header: bool) -> Self {
        Self { has_header: Some(has_header), ..self }
    }

    /// Says whether a table's decimal mark is `.` or `,`. The other may then group thousands. Otherwise the mark is found from
    /// the numbers, and a table that leaves it in doubt is refused.
    pub fn decimal_mark(self, mark: char) -> Self {
        Self { decimal_mark: Some(mark), ..self }
    }

    /// Says which ASCII character parts a table's cells. Otherwise it is the comma, semicolon or tab that parts the most numbers.
    pub fn separator(self, separator: char) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// Says how many rows that are not empty stand above a table and its header. Otherwise they are those that look like prose.
    pub fn title_rows(self, count: usize) -> Self {
        Self { title_rows: Some(count), ..self }
    }

    /// Says how many columns on a table's left name its rows. Otherwise they are those that R and pandas leave without a heading.
    pub fn row_name_columns(self, count: usize) -> Self {
        Self { row_name_columns: Some(count), ..self }
    }

    /// The encoding of a file that has no byte-order mark. The default is UTF-8.
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// Reads a table if the name ends in `.csv` or `.tsv`, and LIBSVM text otherwise. It may be gzipped.
    ///
    /// # Errors
    /// If it cannot be read, or breaks the format. The error names the file, the line and the cause.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Data> {
        let path = path.as_ref();
        let mut data = file::read_with(path, self.encoding, file::Appetite::ROWS, |text| {
            match (file::extension(path).as_str(), &self.label_column) {
                ("csv" | "tsv", _) => self.parse_table(text),
                (_, Some(_)) => Err(Error::parse(
                    None,
                    "LIBSVM text has no named columns; a table's name ends in .csv or .tsv",
                )),
                _ => libsvm::parse_data(text).map_err(|error| match error {
                    Error::Parse { place, cause } if is_tabular(text) => Error::Parse {
                        place,
                        cause: format!("{cause}; a table's name must end in .csv or .tsv"),
                    },
                    error => error,
                }),
            }
        })?;
        if let Labels::Text(_, error) = &mut data.labels {
            *error = error.clone().in_file(path);
        }
        Ok(data)
    }

    /// Reads a table from text.
    ///
    /// # Errors
    /// If it breaks the format, or has no rows.
    pub fn parse_table(&self, text: &str) -> Result<Data> {
        csv::parse(self, &normalized(text))
    }
}

fn is_tabular(text: &str) -> bool {
    text.lines().next().is_some_and(|line| line.contains([',', ';', '\t']) && !line.contains(':'))
}
