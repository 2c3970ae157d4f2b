//! Models as `svm-train` writes them.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Arc;

use super::data::{check_last_line, lines, row};
use super::extras::Extras;
use super::{ModelFile, Predictor};
use crate::error::{Error, Result};
use crate::format::number::{Exact, Parsed, finite, quoted};
use crate::format::text::normalized;
use crate::kernel::{Polynomial, Rbf, Sigmoid, Standard};
use crate::linalg::{Sparse, Threads};
use crate::svm::{
    Calibration, Intake, MARKS, MAX_CLASSES, Machine, Model, Novelty, Output, Regression, owners, pair_number,
};

/// LIBSVM stops at this field, where it would otherwise predict from points that are not scaled.
pub(super) const NEEDS_SCALING: &str = "needs_karush_to_scale_its_input";

const KEYS: [&str; 14] = [
    "svm_type",
    "kernel_type",
    "degree",
    "gamma",
    "coef0",
    "nr_class",
    "total_sv",
    "rho",
    "label",
    "probA",
    "probB",
    "prob_density_marks",
    "nr_sv",
    NEEDS_SCALING,
];

impl FromStr for ModelFile {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = &normalized(text);
        let mut lines = lines(text).peekable();
        let header = Header::read(&mut lines)?;
        check_last_line(text)?;
        let width = lines.peek().and_then(|(_, line)| marked_width(line));
        let kind = header.field("svm_type", |word| match word {
            "c_svc" | "nu_svc" | "one_class" | "epsilon_svr" | "nu_svr" => Ok(word),
            _ => Err(format!("unknown svm_type {}", quoted(word))),
        })?;
        let (is_classifier, classes) = (kind.ends_with("svc"), header.field("nr_class", whole::<usize>)?);
        if !(if is_classifier { 1..=MAX_CLASSES } else { 2..=2 }).contains(&classes) {
            let cause = format!(
                "nr_class is out of range: the limit is {MAX_CLASSES} for a classifier, and others have 2"
            );
            return Err(header.blame("nr_class", cause));
        }
        let mut machine = header.machine(kind, classes, lines)?;

        let Extras { mut labels, columns, scaling, parameters, remainders } = Extras::parse(text)?;
        let are_named = header
            .0
            .get("label")
            .is_some_and(|field| field.1.split_whitespace().eq((1..=classes).map(|k| format!("+{k}"))));
        if header.0.contains_key(NEEDS_SCALING) != scaling.is_some()
            || ![if are_named { classes } else { 0 }, classes].contains(&labels.len())
        {
            return Err(Error::parse(
                None,
                "the lines after the support vectors disagree with the header, so the model may be truncated",
            ));
        }
        let output = match kind {
            _ if is_classifier => Output::Classes(classes),
            "one_class" => Output::Novelty,
            _ => Output::Value,
        };
        if parameters.as_ref().is_some_and(|parameters| !parameters.suit(output, machine.is_nu)) {
            let cause =
                "the loss, the cost or the class weights are out of range, or disagree with the header";
            return Err(Error::parse(None, cause));
        }
        (machine.parameters, machine.remainders) = (parameters, remainders);
        if !machine.has_sound_remainders() {
            let cause =
                "a remainder needs a linear kernel, and the number of a function, in increasing order";
            return Err(Error::parse(None, cause));
        }
        machine.intake.width = columns.as_ref().map(|columns| columns.features.len() as u32).or(width);
        scaling.iter().for_each(|scaling| machine.set_scaling(scaling.clone()));
        let predictor = match output {
            Output::Classes(_) => {
                let numbers = header.list("label", classes, finite)?;
                labels.extend(numbers.into_iter().skip(labels.len()).map(|label| Exact(label).to_string()));
                Predictor::Classifier(Model::with_classes(machine, labels))
            }
            Output::Novelty => Predictor::OneClass(Model { machine, task: Novelty }),
            Output::Value => Predictor::Regressor(Model { machine, task: Regression }),
        };
        Ok(Self { predictor, scaling, columns })
    }
}

/// The index of a row's last feature, if it has a plus sign.
fn marked_width(row: &str) -> Option<u32> {
    row.split_whitespace().next_back()?.strip_prefix('+')?.split_once(':')?.0.parse().ok()
}

fn whole<T: FromStr>(word: &str) -> Parsed<T> {
    word.parse().map_err(|_| format!("expected a whole number in range, found {}", quoted(word)))
}

/// Each field's line and text.
#[derive(Default)]
struct Header<'a>(HashMap<&'a str, (usize, &'a str)>);

impl<'a> Header<'a> {
    fn blame(&self, key: &str, cause: impl Into<String>) -> Error {
        Error::parse(self.0.get(key).map(|field| field.0), cause)
    }

    /// Takes the lines up to `SV`.
    fn read(lines: &mut impl Iterator<Item = (usize, &'a str)>) -> Result<Self> {
        let mut header = Self::default();
        for (number, line) in lines {
            let (key, values) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            match key {
                "SV" => return Ok(header),
                _ if !KEYS.contains(&key) => {
                    return Err(Error::parse(number, format!("unknown field {} in a model", quoted(key))));
                }
                _ if header.0.insert(key, (number, values)).is_some() => {
                    return Err(Error::parse(number, format!("`{key}` is repeated")));
                }
                _ => {}
            }
        }
        Err(Error::parse(None, "the model ends before `SV`, so it may be truncated"))
    }

    fn list<T>(&self, key: &str, count: usize, parse: impl Fn(&'a str) -> Parsed<T>) -> Result<Vec<T>> {
        let (_, text) =
            self.0.get(key).ok_or_else(|| Error::parse(None, format!("the model's `{key}` is missing")))?;
        let values: Vec<T> = text
            .split_whitespace()
            .map(parse)
            .collect::<Parsed<_>>()
            .map_err(|cause| self.blame(key, cause))?;
        if values.len() == count {
            Ok(values)
        } else {
            Err(self.blame(key, format!("expected {count} value(s) after `{key}`")))
        }
    }

    fn field<T>(&self, key: &str, parse: impl Fn(&'a str) -> Parsed<T>) -> Result<T> {
        Ok(self.list(key, 1, parse)?.swap_remove(0))
    }

    /// With the support vectors, which are the rest of the lines.
    fn machine(
        &self,
        kind: &str,
        classes: usize,
        lines: impl Iterator<Item = (usize, &'a str)>,
    ) -> Result<Machine<Standard>> {
        let (is_classifier, total) = (kind.ends_with("svc"), self.field("total_sv", whole::<usize>)?);
        let (functions, sign) = (classes * (classes - 1) / 2, if is_classifier { -1.0 } else { 1.0 });
        let biases = self.list("rho", functions, finite)?.iter().map(|rho| -sign * rho).collect();
        let counts = if is_classifier { self.counts(classes, total)? } else { Vec::new() };
        let function = |first: usize, second: usize| pair_number(classes, first, second);
        let (mut coefficients, mut samples) = (Sparse::zeros(functions, 0), Vec::new());
        for ((number, line), class) in lines.zip(owners(&counts).chain(std::iter::repeat(0))) {
            let (mut leading, blame) = (Vec::new(), |cause| Error::parse(number, cause));
            samples.push(row(line, "coefficients", classes - 1, &mut leading).map_err(blame)?.0);
            let entries = leading.iter().enumerate().filter(|entry| *entry.1 != 0.0);
            coefficients.push_column(entries.map(|(k, beta)| {
                (if k < class { function(k, class) } else { function(class, k + 1) }, sign * beta)
            }));
        }
        if samples.len() != total {
            let cause = format!("expected {total} support vectors, found {}", samples.len());
            return Err(self.blame("total_sv", cause));
        }
        Ok(Machine {
            calibration: self.calibration(kind, functions)?,
            kernel: Arc::new(self.kernel()?),
            centres: samples.into(),
            counts,
            coefficients,
            remainders: Vec::new(),
            biases,
            is_nu: kind.starts_with("nu"),
            parameters: None,
            intake: Intake::default(),
            threads: Threads::All,
        })
    }

    /// Of each class's support vectors.
    fn counts(&self, classes: usize, total: usize) -> Result<Vec<usize>> {
        let counts: Vec<usize> = self.list("nr_sv", classes, whole)?;
        match counts.iter().try_fold(0_usize, |sum, &count| sum.checked_add(count)) == Some(total) {
            true => Ok(counts),
            false => Err(self.blame("nr_sv", "the counts do not add up to total_sv")),
        }
    }

    fn calibration(&self, kind: &str, functions: usize) -> Result<Calibration> {
        Ok(match kind {
            "one_class" if self.0.contains_key("prob_density_marks") => {
                let marks = self.list("prob_density_marks", MARKS, finite)?;
                if !marks.is_sorted() {
                    return Err(self.blame("prob_density_marks", "the marks are not in increasing order"));
                }
                Calibration::Marks(std::array::from_fn(|k| marks[k]))
            }
            _ if !self.0.contains_key("probA") => Calibration::None,
            "one_class" => Calibration::None,
            "c_svc" | "nu_svc" => {
                let slopes = self.list("probA", functions, finite)?;
                let offsets = self.list("probB", functions, finite)?;
                Calibration::Curves(slopes.into_iter().zip(offsets).map(|(a, b)| [a, -b]).collect())
            }
            _ => Calibration::Noise(self.field("probA", finite)?),
        })
    }

    fn kernel(&self) -> Result<Standard> {
        let number = |key: &str| self.field(key, finite);
        let kernel = match self.field("kernel_type", Ok)? {
            "linear" => Ok(Standard::Linear),
            "polynomial" => Polynomial::new(self.field("degree", whole)?, number("gamma")?, number("coef0")?)
                .map(Standard::from),
            "rbf" => Rbf::with_gamma(number("gamma")?).map(Standard::from),
            "sigmoid" => Sigmoid::new(number("gamma")?, number("coef0")?).map(Standard::from),
            "precomputed" => Ok(Standard::Precomputed),
            other => return Err(self.blame("kernel_type", format!("unknown kernel {}", quoted(other)))),
        };
        kernel.map_err(|error| self.blame("gamma", error.to_string()))
    }
}
