//! Works out a table's separator, width, header and columns from its first records.

use ::csv::{ReaderBuilder, StringRecord};
use unicode_normalization::UnicodeNormalization;

use super::numbers;
use crate::error::{Error, Result};
use crate::format::DataReader;
use crate::format::number::quoted;

/// The records that are looked at.
const HEAD: usize = 100;

pub(super) struct Layout {
    pub(super) separator: u8,
    /// If it was given, or a number shows it beyond doubt.
    pub(super) decimal_mark: Option<char>,
    /// Records that come before the data: titles, and the header.
    pub(super) skipped: usize,
    pub(super) has_header: bool,
    /// Without any columns at the end that are empty throughout.
    pub(super) width: usize,
    pub(super) label: Option<usize>,
    pub(super) label_name: String,
    /// Each feature's column and name.
    pub(super) features: Vec<(usize, String)>,
}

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

fn is_number(cell: &str) -> bool {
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

impl Layout {
    pub(super) fn of(reader: &DataReader, text: &str) -> Result<Self> {
        let numbers = |separator: &u8| {
            let head = records(text, *separator).take(HEAD).filter(|record| record.len() > 1);
            head.map(|record| record.iter().filter(|cell| is_number(cell)).count()).sum::<usize>()
        };
        // Of equals the last wins, since commas also stand within numbers.
        let separator = b",;\t"
            .iter()
            .copied()
            .max_by_key(|separator| (numbers(separator), text.as_bytes().contains(separator)))
            .unwrap_or(b',');
        let expected = reader.columns.as_ref().map(|columns| &columns.features);
        // Below a lone heading, a comma can only be a decimal mark.
        let is_one_column = expected.is_some_and(
            |names| matches!(&names[..], [name] if text.lines().next().map(clean) == Some(name)),
        );
        let separator = if is_one_column { b';' } else { separator };
        let head: Vec<StringRecord> = records(text, separator).take(HEAD).collect();
        let has_numbers = |record: &StringRecord| record.iter().any(is_number);
        let count = |width: usize| {
            head.iter().filter(|record| has_numbers(record) && filled(record) == width).count()
        };
        let width = head.iter().map(filled).max_by_key(|&width| (count(width), width)).unwrap_or(0);
        // A column with a heading is there even if no row fills it.
        let headed = head
            .windows(2)
            .find(|pair| has_numbers(&pair[1]) && filled(&pair[1]) == width)
            .and_then(|pair| {
                let is_full =
                    pair[0].iter().take(filled(&pair[0])).skip(1).all(|cell| !clean(cell).is_empty());
                (is_full && !has_numbers(&pair[0]) && filled(&pair[0]) <= pair[1].len())
                    .then(|| filled(&pair[0]))
            });
        let width = width.max(headed.unwrap_or(0));

        let is_title = |record: &&StringRecord| {
            let cells = record.iter().filter(|cell| !clean(cell).is_empty()).count();
            let is_short = cells + 1 < width
                || (cells < width
                    && ((cells == 1 && (filled(record) == 1 || width > 2))
                        || (has_numbers(record) && !is_missing(&record[0]))));
            !is_number(&record[0]) && (filled(record) > width || is_short)
        };
        let titles = head.iter().take_while(is_title).count();
        let first = head.get(titles).ok_or_else(|| Error::parse(None, "there are no rows of data"))?;
        // R's `write.table` gives the rows' own names no heading at all.
        let unnamed = usize::from(first.len() + 1 == width && !has_numbers(first));
        let cells = std::iter::repeat_n("", unnamed).chain(first.iter()).chain(std::iter::repeat(""));
        let mut names = Vec::from_iter(cells.take(width).map(words));
        // NumPy writes a header as a comment.
        names.iter_mut().take(1).for_each(|name| *name = name.trim_start_matches("# ").to_owned());
        let is_named =
            reader.label_column.as_ref().is_some_and(|name| names.contains(name) && !is_number(name));
        let has_header = reader
            .has_header
            .unwrap_or_else(|| is_named || is_one_column || is_header(&names, &head[titles + 1..]));
        let names = if has_header { names } else { vec![String::new(); width] };

        // R and pandas write the rows' own names first, under an empty heading, which pandas fills in if it reads that back.
        let is_row_name = |&(column, name): &(usize, &String)| {
            has_header
                && ((column == 0 && name.is_empty()) || name.starts_with("Unnamed: 0"))
                && width > column + 2 - usize::from(expected.is_some())
        };
        let start = names.iter().enumerate().take_while(is_row_name).count();
        let mut features = Vec::from_iter(names.iter().cloned().enumerate().skip(start));
        let by_name = expected.filter(|expected| has_header && expected.iter().all(|name| !name.is_empty()));
        let named = |name: &String| place_of(name, names.iter());
        let label = match (&reader.label_column, by_name) {
            (Some(name), _) => {
                let numbered = name.parse::<usize>().ok().filter(|number| (1..=width).contains(number));
                let column = named(name).or(numbered.map(|number| number - 1));
                Some(
                    column
                        .ok_or_else(|| Error::parse(None, format!("no column is named {}", quoted(name))))?,
                )
            }
            (None, Some(expected)) => {
                let is_last_spare =
                    features.len() == expected.len() + 1 && names[start..].starts_with(expected);
                let own = reader.columns.as_ref().and_then(|columns| named(&columns.label));
                is_last_spare.then(|| width - 1).or(own.filter(|&column| column >= start))
            }
            (None, None) => {
                expected.is_none_or(|expected| expected.len() != features.len()).then(|| width - 1)
            }
        };
        features.retain(|feature| Some(feature.0) != label);
        if features.is_empty()
            || (by_name.is_none() && expected.is_some_and(|expected| expected.len() != features.len()))
        {
            let wanted = expected.map_or("at least one".into(), |expected| expected.len().to_string());
            return Err(Error::parse(
                None,
                format!("the table has {} column(s) of features, and needs {wanted}", features.len()),
            ));
        }
        if let Some(expected) = by_name {
            let mut take = |name: &String| {
                let place = place_of(name, features.iter().map(|feature| &feature.1));
                place.map(|place| features.remove(place)).ok_or_else(|| {
                    Error::parse(None, format!("the column {} of the training data is missing", quoted(name)))
                })
            };
            features = expected.iter().map(&mut take).collect::<Result<_>>()?;
        }
        let label_name = label.map_or_else(String::new, |column| names[column].clone());
        let shown = || head[titles..].iter().flatten().find_map(|cell| numbers::mark_shown_by(clean(cell)));
        Ok(Self {
            decimal_mark: reader.decimal_mark.or_else(shown),
            label_name,
            separator,
            has_header,
            skipped: titles + usize::from(has_header),
            width,
            label,
            features,
        })
    }
}

/// The place of the name, or failing that of one that differs only by case.
fn place_of<'a>(name: &str, mut names: impl Iterator<Item = &'a String> + Clone) -> Option<usize> {
    names
        .clone()
        .position(|own| own == name)
        .or_else(|| names.position(|own| own.to_uppercase() == name.to_uppercase()))
}

/// Whether the first row names the columns. One that merely lacks a value must not be skipped as if it did.
fn is_header(cells: &[String], rest: &[StringRecord]) -> bool {
    let is_word = |cell: &&String| !is_number(cell) && !is_missing(cell);
    let Some((last, others)) = cells.split_last() else { return false };
    let later_labels = || rest.iter().filter_map(|record| record.get(others.len()));
    let counts_up = |cells: &[String], from: usize| {
        cells.len() > 2 && cells.iter().zip(from..).all(|(cell, k)| *cell == k.to_string())
    };
    let is_odd_label = is_word(&last) && !rest.is_empty() && later_labels().all(is_number);
    let is_new_label = is_word(&last) && later_labels().all(|label| clean(label) != last);
    let is_usual_heading =
        ["class", "label", "target", "y"].iter().any(|word| last.eq_ignore_ascii_case(word));
    let named = others.iter().filter(is_word).count();
    // pandas numbers columns that have no names. Above decimals, those whole numbers are no row of data.
    let is_numbered = counts_up(others.strip_prefix(&[String::new()]).unwrap_or(others), 0)
        && !rest.is_empty()
        && rest.iter().all(|record| record.iter().take(others.len()).any(|cell| cell.contains(['.', ','])));
    is_numbered
        || is_odd_label
        || (named > 0 && !cells.iter().any(|cell| is_number(cell)))
        || (is_new_label && (named > 0 || is_usual_heading || counts_up(others, 0) || counts_up(others, 1)))
}
