//! Two-class models, as `svm-train` writes them and `svm-predict` reads them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::data::{lines, row};
use crate::error::{Error, Result};
use crate::format::file::{read_with, write_atomically};
use crate::format::number::{Exact, Parsed, finite, put, quoted};
use crate::kernel::{Expansion, Polynomial, Rbf, Standard};
use crate::svm::{Machine, Model};

const KEYS: [&str; 12] = [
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
    "nr_sv",
];

/// Refuses a class label that a model file cannot hold, so that it can be found before training.
///
/// # Errors
/// Unless it is a whole number of 32 bits.
pub fn check_label(label: f64) -> Result<()> {
    match f64::from(label as i32) == label {
        true => Ok(()),
        false => Err(Error::argument("a class label in a LIBSVM model", "a whole number of 32 bits", label)),
    }
}

/// The model as text. Numbers keep every digit.
///
/// # Errors
/// As for [`check_label`].
pub fn model_to_string(model: &Model<Standard>) -> Result<String> {
    let ([positive, negative], w) = (model.labels(), model.weights());
    model.labels().into_iter().try_for_each(check_label)?;
    let mut text = format!("svm_type {}\n", if model.machine == Machine::Nu { "nu_svc" } else { "c_svc" });
    match w.kernel() {
        Standard::Linear => put!(text, "kernel_type linear\n"),
        Standard::Polynomial(k) => {
            put!(
                text,
                "kernel_type polynomial\ndegree {}\ngamma {}\ncoef0 {}\n",
                k.degree(),
                Exact(k.gamma()),
                Exact(k.offset())
            );
        }
        Standard::Rbf(k) => put!(text, "kernel_type rbf\ngamma {}\n", Exact(k.gamma())),
    }
    let (first, second): (Vec<_>, Vec<_>) =
        w.coefficients().iter().zip(w.centres()).partition(|(beta, _)| **beta > 0.0);
    put!(text, "nr_class 2\ntotal_sv {}\nrho {}\n", w.coefficients().len(), Exact(-model.bias()));
    put!(text, "label {} {}\nnr_sv {} {}\nSV\n", Exact(positive), Exact(negative), first.len(), second.len());
    for (&beta, sample) in first.into_iter().chain(second) {
        put!(text, "{}", Exact(beta));
        sample.entries().for_each(|(index, value)| put!(text, " {index}:{}", Exact(value)));
        text.push('\n');
    }
    Ok(text)
}

/// Writes a model file atomically.
///
/// # Errors
/// As for [`model_to_string`], or if the file cannot be written.
pub fn write_model(model: &Model<Standard>, path: impl AsRef<Path>) -> Result<()> {
    write_atomically(path, model_to_string(model)?)
}

/// Reads a model file.
///
/// # Errors
/// As for [`parse_model`], or if the file cannot be read.
pub fn read_model(path: impl AsRef<Path>) -> Result<Model<Standard>> {
    read_with(path.as_ref(), parse_model)
}

/// Reads a model from text.
///
/// # Errors
/// If a field is missing, fields disagree, or it is not a two-class model with a [`Standard`] kernel.
pub fn parse_model(text: &str) -> Result<Model<Standard>> {
    let (mut lines, mut header) = (lines(text), Header::default());
    loop {
        let (number, line) = lines
            .next()
            .ok_or_else(|| Error::parse(None, "the model ends before `SV`, so it may be truncated"))?;
        let (key, values) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match key {
            "SV" => break,
            _ if !KEYS.contains(&key) => {
                return Err(Error::parse(number, format!("unknown field {} in a model", quoted(key))));
            }
            _ if header.0.insert(key, (number, values)).is_some() => {
                return Err(Error::parse(number, format!("`{key}` is repeated")));
            }
            _ => {}
        }
    }
    let [machine] = header.field("svm_type", |word| match word {
        "c_svc" => Ok(Machine::C),
        "nu_svc" => Ok(Machine::Nu),
        _ => Err(format!("unsupported svm_type {}", quoted(word))),
    })?;
    header.field::<_, 1>("nr_class", |word| {
        if word == "2" { Ok(()) } else { Err("too many classes: the limit is two".into()) }
    })?;
    let (kernel, [rho], labels) =
        (header.kernel()?, header.field("rho", finite)?, header.field("label", finite)?);
    let ([total], [first, second]) =
        (header.field("total_sv", whole::<usize>)?, header.field("nr_sv", whole::<usize>)?);
    if first.checked_add(second) != Some(total) {
        return Err(header.blame("nr_sv", "the counts do not add up to total_sv"));
    }
    let (mut coefficients, mut samples) = (Vec::new(), Vec::new());
    for (number, line) in lines {
        let (coefficient, sample, _) =
            row(line, "coefficient").map_err(|cause| Error::parse(number, cause))?;
        coefficients.push(coefficient);
        samples.push(sample);
    }
    if samples.len() != total {
        return Err(
            header.blame("total_sv", format!("expected {total} support vectors, found {}", samples.len()))
        );
    }
    Ok(Model {
        machine,
        labels,
        weights: Expansion::new(Arc::new(kernel), vec![samples.into()], coefficients),
        bias: -rho,
    })
}

fn whole<T: std::str::FromStr>(word: &str) -> Parsed<T> {
    word.parse().map_err(|_| format!("expected a whole number in range, found {}", quoted(word)))
}

/// Each field's line and text.
#[derive(Default)]
struct Header<'a>(HashMap<&'a str, (usize, &'a str)>);

impl<'a> Header<'a> {
    fn blame(&self, key: &str, cause: impl Into<String>) -> Error {
        Error::parse(self.0.get(key).map(|field| field.0), cause)
    }

    fn field<T, const N: usize>(&self, key: &str, parse: impl Fn(&'a str) -> Parsed<T>) -> Result<[T; N]> {
        let (_, text) =
            self.0.get(key).ok_or_else(|| Error::parse(None, format!("the model's `{key}` is missing")))?;
        let values: Vec<T> = text
            .split_whitespace()
            .map(parse)
            .collect::<Parsed<_>>()
            .map_err(|cause| self.blame(key, cause))?;
        values.try_into().map_err(|_| self.blame(key, format!("expected {N} value(s) after `{key}`")))
    }

    fn kernel(&self) -> Result<Standard> {
        let number = |key: &str| self.field(key, finite).map(|[value]| value);
        let kernel = match self.field("kernel_type", Ok)? {
            ["linear"] => Ok(Standard::Linear),
            ["polynomial"] => {
                let [degree] = self.field("degree", whole)?;
                Polynomial::new(degree, number("gamma")?, number("coef0")?).map(Standard::from)
            }
            ["rbf"] => Rbf::with_gamma(number("gamma")?).map(Standard::from),
            [other] => {
                return Err(
                    self.blame("kernel_type", format!("unknown or unsupported kernel {}", quoted(other)))
                );
            }
        };
        kernel.map_err(|error| self.blame("gamma", error.to_string()))
    }
}
