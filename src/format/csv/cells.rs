//! A table's records and cells, as text.

use ::csv::{ReaderBuilder, StringRecord};
use unicode_normalization::UnicodeNormalization;

use super::numbers;

/// The records that hold something.
pub(super) fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // Text in memory cannot fail to be read, or to be UTF-8.
    reader.into_records().flatten().filter(|record| filled(record) > 0)
}

/// The byte at which a record starts.
pub(super) fn start_of(record: &StringRecord) -> usize {
    record.position().map_or(0, |position| position.byte() as usize)
}

/// The line of the record that starts at this byte.
pub(super) fn line_at(text: &str, byte: usize) -> usize {
    let start = text.len() - text[byte..].trim_start_matches(['\r', '\n']).len();
    1 + text[..start].matches('\n').count()
}

/// A cell without its spaces, and without quotes that came after a space.
pub(super) fn clean(cell: &str) -> &str {
    let trimmed = cell.trim();
    trimmed
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .filter(|_| cell.starts_with(' '))
        .unwrap_or(trimmed)
}

/// A name or a label, spelt alike however its accents and spaces were stored.
pub(super) fn words(cell: &str) -> String {
    match clean(cell) {
        plain if plain.is_ascii() => plain.to_owned(),
        other => other.replace('\u{a0}', " ").nfc().collect(),
    }
}

/// The number of cells up to the last that is not empty.
pub(super) fn filled(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

pub(super) fn is_number(cell: &str) -> bool {
    numbers::is_number(clean(cell))
}

/// Whether a cell says that a value is missing.
pub(super) fn is_missing(cell: &str) -> bool {
    let is_failed_formula = clean(cell).starts_with('#') && clean(cell).ends_with(['!', '?']);
    is_failed_formula
        || ["", "na", "n/a", "#n/a", "nan", "null", "?"]
            .iter()
            .any(|word| clean(cell).eq_ignore_ascii_case(word))
}
