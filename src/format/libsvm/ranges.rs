//! The ranges that `svm-scale` saves and restores.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use super::data::{check_last_line, lines};
use super::extras::{Extras, interval, range};
use crate::error::{Error, Result};
use crate::format::file::{Appetite, read_with};
use crate::format::number::{Exact, Parsed};
use crate::format::text::normalized;
use crate::format::{Columns, Encoding, write_atomically};
use crate::svm::Scaling;

/// A file of ranges. `{}` writes it, and `parse` reads it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ranges {
    /// Of the features.
    pub features: Scaling,
    /// Of the targets, taken as feature 1, if they are scaled.
    pub targets: Option<Scaling>,
    /// The [columns](crate::format::Data::columns) of the table that they were taken from.
    pub columns: Option<Columns>,
}

impl Ranges {
    /// With no columns.
    pub fn new(features: Scaling, targets: Option<Scaling>) -> Self {
        Self { features, targets, columns: None }
    }

    /// Reads a file.
    ///
    /// # Errors
    /// If it cannot be read, or breaks the format.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        read_with(path.as_ref(), Encoding::default(), Appetite::ROWS, str::parse)
    }

    /// Writes it atomically.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path, self.to_string())
    }
}

impl FromStr for Ranges {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        fn on<T>((number, line): (usize, &str), parse: fn(&[&str]) -> Parsed<T>) -> Result<T> {
            parse(&Vec::from_iter(line.split_whitespace())).map_err(|cause| Error::parse(number, cause))
        }
        let scaling = |ranges: Vec<(u32, f64, f64)>, line: (usize, &str)| {
            let (lower, upper) = on(line, interval)?;
            Scaling::from_ranges(ranges, lower, upper).map_err(|error| Error::parse(None, error.to_string()))
        };
        let text = &normalized(text);
        check_last_line(text)?;
        let all = Vec::from_iter(lines(text));
        let (targets, rest) = match &all[..] {
            [(_, "y"), ends, own, rest @ ..] => {
                (Some(scaling(vec![on(*own, interval).map(|(least, most)| (1, least, most))?], *ends)?), rest)
            }
            rest => (None, rest),
        };
        let [(_, "x"), ends, ranges @ ..] = rest else {
            return Err(Error::parse(
                rest.first().map(|line| line.0),
                "expected `x` and then an interval, as in a file of ranges",
            ));
        };
        Ok(Self {
            features: scaling(ranges.iter().map(|&line| on(line, range)).collect::<Result<_>>()?, *ends)?,
            targets,
            columns: Extras::parse(text)?.columns,
        })
    }
}

impl fmt::Display for Ranges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pair = |(first, second): (f64, f64)| format!("{} {}", Exact(first), Exact(second));
        if let Some(targets) = &self.targets {
            writeln!(
                f,
                "y\n{}\n{}",
                pair(targets.interval()),
                pair(targets.ranges().first().map_or((0.0, 0.0), |range| (range.1, range.2)))
            )?;
        }
        writeln!(f, "x\n{}", pair(self.features.interval()))?;
        self.features
            .ranges()
            .iter()
            .try_for_each(|&(index, least, most)| writeln!(f, "{index} {}", pair((least, most))))?;
        Extras { columns: self.columns.clone(), ..Extras::default() }.fmt(f)
    }
}
