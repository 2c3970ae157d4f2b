//! What LIBSVM's models and ranges have no field for. It comes last, where LIBSVM has stopped reading. A file that needs none of it
//! has none, since stricter readers of the format would refuse it.
//!
//! ```text
//! # karush 1
//! # label setosa
//! # column petal%20width
//! # target species
//! # interval -1 1
//! # range 1 0.1 2.5
//! # end
//! ```

use std::fmt;

use percent_encoding::{percent_decode_str, percent_encode_byte};

use super::ranges::{interval, range};
use crate::error::{Error, Result};
use crate::format::Columns;
use crate::format::number::{Exact, quoted};
use crate::svm::Scaling;

const VERSION: &str = "1";

#[derive(Default)]
pub(super) struct Extras {
    pub(super) labels: Vec<String>,
    pub(super) columns: Option<Columns>,
    pub(super) scaling: Option<Scaling>,
}

impl Extras {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let comments = (1..).zip(text.lines()).filter_map(|(number, line)| {
            let mut words = line.trim().strip_prefix('#')?.split_whitespace();
            Some((number, words.next()?, Vec::from_iter(words)))
        });
        let is_start = |key: &str, words: &[&str]| {
            key == "karush" && matches!(words, [version] if version.parse::<u32>().is_ok())
        };
        let mut comments = comments.skip_while(|(_, key, words)| !is_start(key, words));
        let (mut extras, mut ends, mut ranges) = (Self::default(), None, Vec::new());
        match comments.next() {
            Some((number, _, version)) if version != [VERSION] => {
                return Err(Error::parse(number, "the file is from a later release of karush"));
            }
            Some(_) => {}
            None => return Ok(extras),
        }
        for (number, key, words) in comments {
            let blame = |cause: String| Error::parse(number, cause);
            match key {
                "label" => extras.labels.push(unescaped(&words.concat())),
                "column" => extras.columns.get_or_insert_default().features.push(unescaped(&words.concat())),
                "target" => extras.columns.get_or_insert_default().label = unescaped(&words.concat()),
                "interval" => ends = Some(interval(&words).map_err(blame)?),
                "range" => ranges.push(range(&words).map_err(blame)?),
                "end" => {
                    let scaling =
                        ends.map(|(lower, upper)| Scaling::from_ranges(ranges, lower, upper)).transpose();
                    return Ok(Self {
                        scaling: scaling.map_err(|error| blame(error.to_string()))?,
                        ..extras
                    });
                }
                _ => return Err(blame(format!("unknown field {}", quoted(key)))),
            }
        }
        Err(Error::parse(None, "the file ends before `# end`, so it may be truncated"))
    }
}

impl fmt::Display for Extras {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.labels.is_empty() && self.columns.is_none() && self.scaling.is_none() {
            return Ok(());
        }
        writeln!(f, "# karush {VERSION}")?;
        self.labels.iter().try_for_each(|label| writeln!(f, "# label {}", escaped(label)))?;
        if let Some(Columns { features, label }) = &self.columns {
            features.iter().try_for_each(|column| writeln!(f, "# column {}", escaped(column)))?;
            writeln!(f, "# target {}", escaped(label))?;
        }
        if let Some(scaling) = &self.scaling {
            writeln!(f, "# interval {} {}", Exact(scaling.interval().0), Exact(scaling.interval().1))?;
            scaling.ranges().iter().try_for_each(|&(index, least, most)| {
                writeln!(f, "# range {index} {} {}", Exact(least), Exact(most))
            })?;
        }
        writeln!(f, "# end")
    }
}

/// As in a URL, with `%` and two digits for each byte of a space, a control character or `%` itself. Other letters stay legible.
fn escaped(text: &str) -> String {
    let word = |c: char| match c.is_whitespace() || c.is_control() || c == '%' {
        true => c.to_string().bytes().map(percent_encode_byte).collect(),
        false => c.to_string(),
    };
    text.chars().map(word).collect()
}

fn unescaped(word: &str) -> String {
    percent_decode_str(word).decode_utf8_lossy().into_owned()
}
