//! What LIBSVM's models and ranges have no field for. It comes last, where LIBSVM has stopped reading. A file that needs none of it
//! has none, since stricter readers of the format would refuse it.
//!
//! ```text
//! # karush 3
//! # label setosa
//! # column petal%20width
//! # target species
//! # interval -1 1
//! # range 1 0.1 2.5
//! # loss hinge
//! # cost 8
//! # class_weights 1 2.5
//! # remainder 0 1:2.5e-9 4:-1e-3
//! # end
//! ```

use std::fmt;

use percent_encoding::{percent_decode_str, percent_encode_byte};

use super::data::{index, list, row};
use crate::error::{Error, Result};
use crate::format::Columns;
use crate::format::number::{Exact, Parsed, finite, quoted};
use crate::format::text::legible;
use crate::kernel::Sample;
use crate::svm::{Loss, Parameters, Scaling};

/// Version 2 added the parameters, and version 3 the remainders. A file is written in the first version that can hold it.
const VERSIONS: [&str; 3] = ["1", "2", "3"];

#[derive(Default)]
pub(super) struct Extras {
    pub(super) labels: Vec<String>,
    pub(super) columns: Option<Columns>,
    pub(super) scaling: Option<Scaling>,
    pub(super) parameters: Option<Parameters>,
    /// By function, and with karush's signs.
    pub(super) remainders: Vec<(usize, Sample)>,
}

impl Extras {
    pub(super) fn is_empty(&self) -> bool {
        self.labels.is_empty()
            && self.columns.is_none()
            && self.scaling.is_none()
            && self.parameters.is_none()
            && self.remainders.is_empty()
    }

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
            Some((number, _, version)) if !VERSIONS.contains(&version[0]) => {
                return Err(Error::parse(number, "the file is from a later release of karush"));
            }
            Some(_) => {}
            None => return Ok(extras),
        }
        for (number, key, words) in comments {
            let blame = |cause: String| Error::parse(number, cause);
            let name = || legible(&words.concat()).map(unescaped).map_err(blame);
            let numbers =
                || words.iter().map(|word| finite(word)).collect::<Parsed<Vec<f64>>>().map_err(blame);
            match (key, &mut extras.parameters) {
                ("label", _) => extras.labels.push(name()?),
                ("column", _) => extras.columns.get_or_insert_default().features.push(name()?),
                ("target", _) => extras.columns.get_or_insert_default().label = name()?,
                ("loss", parameters) => {
                    *parameters = Some(Parameters {
                        loss: loss(&words).map_err(blame)?,
                        cost: None,
                        class_weights: Vec::new(),
                    });
                }
                ("cost", Some(parameters)) => {
                    parameters.cost = Some(finite(&words.join(" ")).map_err(blame)?)
                }
                ("class_weights", Some(parameters)) => parameters.class_weights = numbers()?,
                ("remainder", _) => extras.remainders.push(remainder(&words).map_err(blame)?),
                ("interval", _) => ends = Some(interval(&words).map_err(blame)?),
                ("range", _) => ranges.push(range(&words).map_err(blame)?),
                ("end", _) => {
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
        if self.is_empty() {
            return Ok(());
        }
        let version = if self.remainders.is_empty() { usize::from(self.parameters.is_some()) } else { 2 };
        writeln!(f, "# karush {}", VERSIONS[version])?;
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
        if let Some(Parameters { loss, cost, class_weights }) = &self.parameters {
            let (name, number) = spelt(*loss);
            list(f, &format!("# loss {name}"), number.map(Exact))?;
            cost.iter().try_for_each(|&cost| list(f, "# cost", [Exact(cost)]))?;
            if !class_weights.is_empty() {
                list(f, "# class_weights", class_weights.iter().copied().map(Exact))?;
            }
        }
        for (function, remainder) in &self.remainders {
            let entries = remainder.entries().map(|(index, value)| format!("{index}:{}", Exact(value)));
            list(f, &format!("# remainder {function}"), entries)?;
        }
        writeln!(f, "# end")
    }
}

/// Its name, and its `ν` or `ε`.
fn spelt(loss: Loss) -> (&'static str, Option<f64>) {
    match loss {
        Loss::Hinge => ("hinge", None),
        Loss::HardMargin => ("hard_margin", None),
        Loss::NuHinge(nu) => ("nu_hinge", Some(nu)),
        Loss::Logistic => ("logistic", None),
        Loss::OneClass(nu) => ("one_class", Some(nu)),
        Loss::EpsilonInsensitive(epsilon) => ("epsilon_insensitive", Some(epsilon)),
        Loss::NuInsensitive(nu) => ("nu_insensitive", Some(nu)),
        Loss::Squared => ("squared", None),
        Loss::Own => ("own", None),
    }
}

fn loss(words: &[&str]) -> Parsed<Loss> {
    let number = words.get(1).map(|word| finite(word)).transpose()?;
    let with_number = [Loss::NuHinge, Loss::OneClass, Loss::EpsilonInsensitive, Loss::NuInsensitive];
    [Loss::Hinge, Loss::HardMargin, Loss::Logistic, Loss::Squared, Loss::Own]
        .into_iter()
        .chain(with_number.into_iter().filter_map(|loss| number.map(loss)))
        .find(|&loss| matches!(words, [name] | [name, _] if spelt(loss) == (name, number)))
        .ok_or_else(|| format!("unknown loss {}", quoted(&words.join(" "))))
}

fn remainder(words: &[&str]) -> Parsed<(usize, Sample)> {
    let (function, entries) = words.split_first().ok_or("expected the number of a function")?;
    Ok((index(function)? as usize, row(&entries.join(" "), "", 0, &mut Vec::new())?.0))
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

pub(super) fn interval(words: &[&str]) -> Parsed<(f64, f64)> {
    let [lower, upper] = words else { return Err("expected a lower and an upper end".into()) };
    Ok((finite(lower)?, finite(upper)?))
}

pub(super) fn range(words: &[&str]) -> Parsed<(u32, f64, f64)> {
    let [feature, least, most] = words else {
        return Err("expected an index, a least value and a greatest".into());
    };
    Ok((index(feature)?, finite(least)?, finite(most)?))
}
