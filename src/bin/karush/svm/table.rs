//! The flags that say how to read a table, and the line that says how one was read.

use std::path::Path;

use clap::Args;
use karush::format::{Columns, Data, DataReader, Encoding, TableLayout};

use crate::failure::log;

#[derive(Args, Clone)]
pub struct Table {
    /// The column of a table that holds the labels, by name or number [default: the last]
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// Whether a table has a header [default: guessed]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// How many rows that are not empty stand above a table and its header [default: guessed]
    #[arg(long, value_name = "N")]
    title_rows: Option<usize>,
    /// How many columns on a table's left name its rows [default: those without a heading]
    #[arg(long, value_name = "N")]
    row_name_columns: Option<usize>,
    /// The character that parts a table's cells, or `tab` [default: guessed]
    #[arg(long, value_name = "CHARACTER", value_parser = separator)]
    separator: Option<char>,
    /// A table's decimal mark; the other may then group thousands [default: found from the numbers]
    #[arg(long, value_name = ".|,")]
    decimal_mark: Option<char>,
    #[arg(from_global)]
    encoding: Encoding,
}

fn separator(text: &str) -> Result<char, &'static str> {
    if text == "tab" { Ok('\t') } else { text.parse().map_err(|_| "expected one character, or `tab`") }
}

impl Table {
    /// A table must have the `expected` columns, if there are any.
    pub fn read(&self, path: &Path, expected: Option<Columns>, is_quiet: bool) -> karush::Result<Data> {
        let reader = DataReader::new().encoding(self.encoding);
        let reader = self.header.into_iter().fold(reader, DataReader::header);
        let reader = self.title_rows.into_iter().fold(reader, DataReader::title_rows);
        let reader = self.row_name_columns.into_iter().fold(reader, DataReader::row_name_columns);
        let reader = self.separator.into_iter().fold(reader, DataReader::separator);
        let reader = self.decimal_mark.into_iter().fold(reader, DataReader::decimal_mark);
        let reader = self.label_column.iter().fold(reader, DataReader::label_column);
        let data = expected.into_iter().fold(reader, DataReader::expecting).read(path)?;
        if let (Some(layout), Some(columns), false) = (&data.layout, &data.columns, is_quiet) {
            log(&format!("karush: {}: {}", path.display(), described(layout, columns, data.points.len())));
        }
        Ok(data)
    }
}

/// Each choice, with the flag that overrules it. What is as in any plain table goes unsaid.
fn described(layout: &TableLayout, columns: &Columns, rows: usize) -> String {
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let labels = match layout.label_column {
        None => "no labels".into(),
        Some(number) if columns.label.is_empty() => format!("labels in column {number}"),
        Some(number) => format!("labels in column {number}, `{}`", columns.label.escape_debug()),
    };
    let parts = [
        Some(format!("read {} of {}", counted(rows, "row"), counted(columns.features.len(), "feature"))),
        Some(format!("{} header (--header)", if layout.has_header { "a" } else { "no" })),
        Some(format!("{labels} (--label-column)")),
        (layout.title_rows > 0)
            .then(|| format!("{} left out (--title-rows)", counted(layout.title_rows, "title row"))),
        (layout.row_name_columns > 0).then(|| {
            format!(
                "{} of row names left out (--row-name-columns)",
                counted(layout.row_name_columns, "column")
            )
        }),
        (layout.separator != ',').then(|| format!("cells parted by {:?} (--separator)", layout.separator)),
        (layout.decimal_mark == Some(',')).then(|| "decimal commas (--decimal-mark)".into()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("; ")
}
