//! Works out a table's separator, width and header from its first records.

use ::csv::StringRecord;

use super::cells::{clean, filled, is_missing, is_number, line_at, records, start_of, words};
use super::header::is_header;
use super::numbers;
use super::options::Options;
use super::roles::Roles;
use crate::error::{Error, Result};
use crate::format::text::legible;

/// The records that are looked at.
const HEAD: usize = 100;

pub(super) struct Layout {
    pub(super) separator: u8,
    /// If it was given, or a number shows it beyond doubt.
    pub(super) decimal_mark: Option<char>,
    /// Records that come before the header or the data.
    pub(super) titles: usize,
    pub(super) has_header: bool,
    /// Without any columns at the end that are empty throughout.
    pub(super) width: usize,
    pub(super) roles: Roles,
}

impl Layout {
    pub(super) fn of(options: &Options, text: &str) -> Result<Self> {
        let expected = options.columns.as_ref().map(|columns| &columns.features[..]);
        // Below a lone heading, a comma can only be a decimal mark.
        let is_one_column = matches!(expected, Some([name]) if text.lines().next().map(clean) == Some(name));
        let guessed = || if is_one_column { b';' } else { separator_of(text) };
        let separator = options.separator.map_or_else(guessed, |given| given as u8);
        let skipped = options.title_rows.unwrap_or(0);
        let head: Vec<StringRecord> = records(text, separator).skip(skipped).take(HEAD).collect();
        let width = width_of(&head);
        let titles =
            head.iter().take_while(|record| options.title_rows.is_none() && is_title(record, width)).count();
        let first = head.get(titles).ok_or_else(|| Error::parse(None, "there are no rows of data"))?;
        let (names, blame) =
            (names_in(first, width), |cause: String| Error::parse(line_at(text, start_of(first)), cause));
        let is_named =
            options.label_column.as_ref().is_some_and(|name| names.contains(name) && !is_number(name));
        let has_header = match options.has_header {
            Some(given) => given,
            None => is_named || is_one_column || is_header(&names, &head[titles + 1..]).map_err(blame)?,
        };
        if has_header {
            names
                .iter()
                .try_for_each(|name| legible(name).map(drop))
                .map_err(|cause| blame(format!("the heading {cause}")))?;
        }
        let shown = || head[titles..].iter().flatten().find_map(|cell| numbers::mark_shown_by(clean(cell)));
        Ok(Self {
            separator,
            decimal_mark: options.decimal_mark.or_else(shown),
            titles: skipped + titles,
            has_header,
            width,
            roles: Roles::of(options, has_header.then_some(&names), width)?,
        })
    }
}

/// The one that parts the most numbers. Of equals the last wins, since commas also stand within numbers.
fn separator_of(text: &str) -> u8 {
    let numbers = |separator: u8| {
        let head = records(text, separator).take(HEAD).filter(|record| record.len() > 1);
        head.map(|record| record.iter().filter(|cell| is_number(cell)).count()).sum::<usize>()
    };
    let merit = |separator: &u8| (numbers(*separator), text.as_bytes().contains(separator));
    b",;\t".iter().copied().max_by_key(merit).unwrap_or(b',')
}

fn has_numbers(record: &StringRecord) -> bool {
    record.iter().any(is_number)
}

/// That of most rows of numbers, or of their header: a column with a heading is there even if no row fills it.
fn width_of(head: &[StringRecord]) -> usize {
    let is_row = |record: &StringRecord, width: usize| has_numbers(record) && filled(record) == width;
    let count = |width: usize| head.iter().filter(|record| is_row(record, width)).count();
    let width = head.iter().map(filled).max_by_key(|&width| (count(width), width)).unwrap_or(0);
    let Some([above, row]) = head.array_windows().find(|[_, record]| is_row(record, width)) else {
        return width;
    };
    let is_full = above.iter().take(filled(above)).skip(1).all(|cell| !clean(cell).is_empty());
    if is_full && !has_numbers(above) && filled(above) <= row.len() {
        width.max(filled(above))
    } else {
        width
    }
}

/// Whether a record above the table is prose, and neither a header nor a row.
fn is_title(record: &StringRecord, width: usize) -> bool {
    let cells = record.iter().filter(|cell| !clean(cell).is_empty()).count();
    let is_lone = cells == 1 && (filled(record) == 1 || width > 2);
    let is_note = has_numbers(record) && !is_missing(&record[0]);
    let is_short = cells + 1 < width || (cells < width && (is_lone || is_note));
    !is_number(&record[0]) && (filled(record) > width || is_short)
}

/// The columns' names, if this record is the header.
fn names_in(first: &StringRecord, width: usize) -> Vec<String> {
    // R's `write.table` gives the rows' own names no heading at all.
    let unnamed = usize::from(first.len() + 1 == width && !has_numbers(first));
    let cells = std::iter::repeat_n("", unnamed).chain(first.iter()).chain(std::iter::repeat(""));
    let mut names = Vec::from_iter(cells.take(width).map(words));
    // NumPy writes a header as a comment.
    names.iter_mut().take(1).for_each(|name| *name = name.trim_start_matches("# ").to_owned());
    names
}
