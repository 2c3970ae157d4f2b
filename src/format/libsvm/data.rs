//! Rows of the form `label index:value index:value …`.

use std::path::Path;

use crate::error::{Error, Result};
use crate::format::file;
use crate::format::number::{Parsed, finite, quoted};
use crate::kernel::{Dataset, Sample};

/// The largest index that LIBSVM's own programs can hold.
const MAX_INDEX: u32 = i32::MAX as u32;

/// Labelled points. Features keep the indices that the file gives them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Data {
    /// One for each row.
    pub points: Dataset,
    /// One for each row.
    pub labels: Vec<f64>,
    /// The largest index that appears, even with the value 0. LIBSVM's default γ is one over it.
    pub largest_index: u32,
}

/// Reads a data file, plain or gzipped.
///
/// # Errors
/// If it cannot be read, or breaks the format. The error names the file, the line and the cause.
pub fn read_data(path: impl AsRef<Path>) -> Result<Data> {
    let path = path.as_ref();
    if matches!(file::extension(path).as_str(), "csv" | "tsv") {
        return Err(
            Error::parse(None, "tables are not supported; the data must be LIBSVM text").in_file(path)
        );
    }
    file::read_with(path, parse_data)
}

/// Reads data from text. Blank lines, `#` comments and `qid:` fields are skipped.
///
/// # Errors
/// If it breaks the format, or has no rows.
pub fn parse_data(text: &str) -> Result<Data> {
    let (mut samples, mut labels, mut largest_index) = (Vec::new(), Vec::new(), 0);
    for (number, line) in lines(text) {
        let (label, sample, largest) = row(line, "label").map_err(|cause| Error::parse(number, cause))?;
        labels.push(label);
        samples.push(sample);
        largest_index = largest_index.max(largest);
    }
    if labels.is_empty() {
        return Err(Error::parse(None, "there are no rows of data"));
    }
    Ok(Data { points: samples.into(), labels, largest_index })
}

/// The lines that hold something, with their numbers.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let uncommented =
        text.trim_start_matches('\u{feff}').lines().map(|line| line.split('#').next().unwrap_or(line).trim());
    (1..).zip(uncommented).filter(|(_, line)| !line.is_empty())
}

/// The leading number, the features, and the largest index among them.
pub(super) fn row(line: &str, leading: &str) -> Parsed<(f64, Sample, u32)> {
    let mut words = line.split_whitespace();
    let first = finite(words.next().unwrap_or(""))
        .map_err(|cause| format!("the row must start with its {leading}: {cause}"))?;
    let mut entries = Vec::new();
    for word in words.filter(|word| !word.starts_with("qid:")) {
        let (index, value) =
            word.split_once(':').ok_or_else(|| format!("expected index:value, found {}", quoted(word)))?;
        let index = index.parse().ok().filter(|&index| index <= MAX_INDEX).ok_or_else(|| {
            format!("the index {} is not a whole number in the range from 0 to {MAX_INDEX}", quoted(index))
        })?;
        entries.push((index, finite(value)?));
    }
    let largest = entries.iter().map(|entry| entry.0).max().unwrap_or(0);
    Ok((first, Sample::sparse(entries).map_err(|error| error.to_string())?, largest))
}
