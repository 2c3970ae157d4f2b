//! Rows of the form `label index:value index:value …`.

use std::fmt;

use crate::error::{Error, Result};
use crate::format::Data;
use crate::format::data::Labels;
use crate::format::number::{Exact, Parsed, finite, put, quoted};
use crate::format::text::normalized;
use crate::kernel::{Dataset, Sample};

/// The largest index that LIBSVM's own programs can hold.
const MAX_INDEX: u32 = i32::MAX as u32;

/// Reads data from text. Blank lines, `#` comments and `qid:` fields are skipped.
///
/// # Errors
/// If it breaks the format, or has no rows.
pub fn parse_data(text: &str) -> Result<Data> {
    let (mut samples, mut labels, mut largest_index, mut shortest_row) =
        (Vec::new(), Vec::new(), 0, u32::MAX);
    for (number, line) in lines(&normalized(text)) {
        let (sample, largest) =
            row(line, "label", 1, &mut labels).map_err(|cause| Error::parse(number, cause))?;
        samples.push(sample);
        (largest_index, shortest_row) = (largest_index.max(largest), shortest_row.min(largest));
    }
    if labels.is_empty() {
        return Err(Error::parse(None, "there are no rows of data"));
    }
    Ok(Data {
        points: samples.into(),
        largest_index,
        shortest_row,
        columns: None,
        layout: None,
        labels: Labels::Numbers(labels),
    })
}

/// A line for each point and its label. Numbers keep every digit.
///
/// # Errors
/// Unless there are as many labels as points.
pub fn data_to_string(points: &Dataset, labels: &[f64]) -> Result<String> {
    if labels.len() != points.len() {
        return Err(Error::argument("the number of labels", "that of the points", labels.len()));
    }
    let mut text = String::new();
    points.iter().zip(labels).for_each(|(point, &label)| put_row(&mut text, &[label], point.entries()));
    Ok(text)
}

pub(super) fn put_row(mut text: &mut String, leading: &[f64], features: impl Iterator<Item = (u32, f64)>) {
    leading.iter().for_each(|&number| put!(text, "{} ", Exact(number)));
    features.for_each(|(index, value)| put!(text, "{index}:{} ", Exact(value)));
    text.pop();
    text.push('\n');
}

/// A line of a key and its values.
pub(super) fn list(
    f: &mut fmt::Formatter<'_>,
    key: &str,
    values: impl IntoIterator<Item: fmt::Display>,
) -> fmt::Result {
    f.write_str(key)?;
    values.into_iter().try_for_each(|value| write!(f, " {value}"))?;
    writeln!(f)
}

/// Refuses a model or ranges whose last line is not ended. Every program ends it, and a number that is cut is still a number.
pub(super) fn check_last_line(text: &str) -> Result<()> {
    match text.rsplit('\n').next().is_some_and(|last| !last.trim().is_empty()) {
        true => {
            Err(Error::parse(text.lines().count(), "the last line has no end, so the file may be truncated"))
        }
        false => Ok(()),
    }
}

/// The lines that hold something, with their numbers.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let uncommented = text.lines().map(|line| line.split('#').next().unwrap_or(line).trim());
    (1..).zip(uncommented).filter(|(_, line)| !line.is_empty())
}

pub(super) fn index(word: &str) -> Parsed<u32> {
    word.parse().ok().filter(|&index| index <= MAX_INDEX).ok_or_else(|| {
        format!("the index {} is not a whole number in the range from 0 to {MAX_INDEX}", quoted(word))
    })
}

/// Appends the `count` leading numbers to `leading`, and returns the features and the largest index among them.
pub(super) fn row(line: &str, name: &str, count: usize, leading: &mut Vec<f64>) -> Parsed<(Sample, u32)> {
    let (mut words, mut entries) = (line.split_whitespace(), Vec::new());
    for _ in 0..count {
        leading.push(
            finite(words.next().unwrap_or(""))
                .map_err(|cause| format!("the row must start with its {name}: {cause}"))?,
        );
    }
    for word in words.filter(|word| !word.starts_with("qid:")) {
        let (feature, value) =
            word.split_once(':').ok_or_else(|| format!("expected index:value, found {}", quoted(word)))?;
        entries.push((index(feature)?, finite(value)?));
    }
    let largest = entries.iter().map(|entry| entry.0).max().unwrap_or(0);
    Ok((Sample::sparse(entries).map_err(|error| error.to_string())?, largest))
}
