//! Whether a table's first row names its columns.

use std::ops::RangeInclusive;

use ::csv::StringRecord;

use super::cells::{clean, is_missing, is_number};
use crate::format::number::Parsed;

/// Whole numbers that may be years.
const YEARS: RangeInclusive<i64> = 1800..=2200;

/// A row of data does not count up through so many columns by chance.
const BEYOND_CHANCE: usize = 6;

/// A row that merely lacks a value must not be skipped as if it were a header. One of numbers that could be either is refused.
pub(super) fn is_header(cells: &[String], rest: &[StringRecord]) -> Parsed<bool> {
    Ok(has_words(cells, rest) || is_numbered(cells, rest)?)
}

fn has_words(cells: &[String], rest: &[StringRecord]) -> bool {
    let is_word = |cell: &&String| !is_number(cell) && !is_missing(cell);
    let Some((last, others)) = cells.split_last() else { return false };
    let later_labels = || rest.iter().filter_map(|record| record.get(others.len()));
    let is_odd_label = is_word(&last) && !rest.is_empty() && later_labels().all(is_number);
    let is_new_label = is_word(&last) && later_labels().all(|label| clean(label) != last);
    let is_usual_heading =
        ["class", "label", "target", "y"].iter().any(|word| last.eq_ignore_ascii_case(word));
    let named = others.iter().filter(is_word).count();
    let counts_up =
        others.len() > 2 && (matches!(progression(others), Some((0 | 1, 1))) || are_years(others));
    is_odd_label
        || (named > 0 && !cells.iter().any(|cell| is_number(cell)))
        || (is_new_label && (named > 0 || is_usual_heading || counts_up))
}

/// Whether the columns are headed by years, or by their own numbers, as pandas heads those that have no names.
fn is_numbered(cells: &[String], rest: &[StringRecord]) -> Parsed<bool> {
    // pandas leaves the heading of its index empty, and numbers a column of labels that was joined on from 0 again.
    let first = usize::from(cells.first().is_some_and(String::is_empty));
    let is_series = |headings: &[String]| progression(headings) == Some((0, 1)) || are_years(headings);
    let ends = [cells.len(), cells.len().saturating_sub(1)].into_iter();
    let Some(span) =
        ends.map(|end| first..end).find(|span| span.len() > 1 && is_series(&cells[span.clone()]))
    else {
        return Ok(first == 1
            && !rest.is_empty()
            && cells[1..].iter().all(|cell| cell == "0")
            && cells.len() <= 3);
    };
    let below = Vec::from_iter(
        rest.iter().map(|record| Vec::from_iter(record.iter().take(span.end).skip(first).map(clean))),
    );
    let headings = &cells[span];
    // Two cells count up from 0 too often to say anything.
    let is_telling = first == 1 || headings.len() > 2 || are_years(headings);
    let step = |cells: &[&str]| progression(cells).map(|(_, step)| step);
    let own_step = progression(headings).map(|(_, step)| step);
    if below.is_empty() || !is_telling {
        return Ok(false);
    }
    let has_decimals = below.iter().all(|row| row.iter().any(|cell| cell.contains(['.', ','])));
    if first == 1 || has_decimals {
        return Ok(true);
    }
    if below.iter().all(|row| step(row) == own_step) {
        return Ok(false);
    }
    let is_apart = |(column, heading): (usize, &String)| {
        let number = |cell: &str| cell.replace(',', ".").parse::<f64>().ok();
        let sides =
            || below.iter().filter_map(|row| number(row.get(column)?)?.partial_cmp(&number(heading)?));
        sides().all(|side| side.is_lt()) || sides().all(|side| side.is_gt())
    };
    match headings.iter().enumerate().filter(|&heading| is_apart(heading)).count() {
        _ if headings.len() >= BEYOND_CHANCE => Ok(true),
        // Each is a value that its column may well have.
        0 => Ok(false),
        // One row says little of what its columns may have.
        apart if below.len() == 1 && apart < headings.len() => Ok(false),
        _ => Err("this row counts up, so it may be a header or a row of data; say which (`--header yes`, `--header no`)".into()),
    }
}

fn are_years(cells: &[String]) -> bool {
    progression(cells).is_some_and(|(first, step)| {
        [1, 5, 10].contains(&step.abs())
            && [first, first + step * (cells.len() as i64 - 1)].iter().all(|year| YEARS.contains(year))
    })
}

/// The first of two or more whole numbers, and the step from each to the next if it is always the same.
fn progression(cells: &[impl AsRef<str>]) -> Option<(i64, i64)> {
    let numbers = cells
        .iter()
        .map(|cell| cell.as_ref().parse::<i32>().ok().map(i64::from))
        .collect::<Option<Vec<i64>>>()?;
    let [first, second, ..] = numbers[..] else { return None };
    numbers.array_windows().all(|[a, b]| b - a == second - first).then_some((first, second - first))
}
