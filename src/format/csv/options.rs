//! What the user has said of a table. The rest is guessed.

use crate::format::data::Columns;

#[derive(Clone, Debug, Default)]
pub(in crate::format) struct Options {
    pub(in crate::format) label_column: Option<String>,
    pub(in crate::format) columns: Option<Columns>,
    pub(in crate::format) has_header: Option<bool>,
    pub(in crate::format) decimal_mark: Option<char>,
    pub(in crate::format) separator: Option<char>,
    pub(in crate::format) title_rows: Option<usize>,
    pub(in crate::format) row_name_columns: Option<usize>,
}
