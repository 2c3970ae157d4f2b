//! Reads a data file as LIBSVM text or as a table, according to its name.

use std::path::Path;

use super::data::{Data, Labels};
use super::{Encoding, file, libsvm};
#[cfg(feature = "tables")]
use super::{csv, data::Columns, text::normalized};
use crate::error::{Error, Result};

/// Reads data files: LIBSVM text, and with the feature `tables` also CSV and TSV.
///
/// ```
/// # #[cfg(feature = "tables")] {
/// let data = karush::format::DataReader::new().parse_table("size;kind\n1,5;small\n12;large\n")?;
/// assert_eq!(data.points[0].feature(1), 1.5);
/// assert_eq!(data.labels().unwrap(), ["small", "large"]);
/// # }
/// # Ok::<(), karush::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DataReader {
    #[cfg(feature = "tables")]
    table: csv::Options,
    encoding: Encoding,
}

impl DataReader {
    /// A table's labels are in its last column.
    pub fn new() -> Self {
        Self::default()
    }

    /// The encoding of a file that has no byte-order mark. The default is UTF-8.
    pub fn encoding(mut self, encoding: Encoding) -> Self {
        self.encoding = encoding;
        self
    }

    /// Reads a table if the name ends in `.csv` or `.tsv`, and LIBSVM text otherwise. It may be gzipped.
    ///
    /// # Errors
    /// If it cannot be read, or breaks the format. The error names the file, the line and the cause. Without the feature
    /// `tables`, a table is refused.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Data> {
        let path = path.as_ref();
        let mut data = file::read_with(path, self.encoding, file::Appetite::ROWS, |text| {
            match file::extension(path).as_str() {
                #[cfg(feature = "tables")]
                "csv" | "tsv" => self.parse_table(text),
                #[cfg(not(feature = "tables"))]
                "csv" | "tsv" => {
                    Err(Error::parse(None, "a table can be read only with karush's feature `tables`"))
                }
                #[cfg(feature = "tables")]
                _ if self.table.label_column.is_some() => Err(Error::parse(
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
}

#[cfg(feature = "tables")]
impl DataReader {
    /// A table's labels are in the column of this name, or failing that of this number, from 1.
    pub fn label_column(mut self, name: impl Into<String>) -> Self {
        self.table.label_column = Some(name.into());
        self
    }

    /// A table must have the features of an earlier one's [`Data::columns`]. It then needs no labels, and if both have
    /// headers its columns may come in any order, among others.
    pub fn expecting(mut self, columns: Columns) -> Self {
        self.table.columns = Some(columns);
        self
    }

    /// Says whether a table's first row after any titles names its columns. Otherwise that is guessed, and a table
    /// that leaves it in doubt is refused.
    pub fn header(mut self, has_header: bool) -> Self {
        self.table.has_header = Some(has_header);
        self
    }

    /// Says whether a table's decimal mark is `.` or `,`. The other may then group thousands. Otherwise the mark is found from
    /// the numbers, and a table that leaves it in doubt is refused.
    pub fn decimal_mark(mut self, mark: char) -> Self {
        self.table.decimal_mark = Some(mark);
        self
    }

    /// Says which ASCII character parts a table's cells. Otherwise it is the comma, semicolon or tab that parts the most numbers.
    pub fn separator(mut self, separator: char) -> Self {
        self.table.separator = Some(separator);
        self
    }

    /// Says how many rows that are not empty stand above a table and its header. Otherwise they are those that look like prose.
    pub fn title_rows(mut self, count: usize) -> Self {
        self.table.title_rows = Some(count);
        self
    }

    /// Says how many columns on a table's left name its rows. Otherwise they are those that R and pandas leave without a heading.
    pub fn row_name_columns(mut self, count: usize) -> Self {
        self.table.row_name_columns = Some(count);
        self
    }

    /// Reads a table from text.
    ///
    /// # Errors
    /// If it breaks the format, or has no rows.
    pub fn parse_table(&self, text: &str) -> Result<Data> {
        csv::parse(&self.table, &normalized(text))
    }
}

fn is_tabular(text: &str) -> bool {
    text.lines().next().is_some_and(|line| line.contains([',', ';', '\t']) && !line.contains(':'))
}
