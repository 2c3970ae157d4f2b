//! Models and scalings under serde, in a form with a version, which is checked as it is read.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::machine::{Machine, owners};
use super::pairs::pairs;
use super::probability::Calibration;
use super::{Classification, Intake, Model, Novelty, Output, Parameters, Regression, Scaling};
use crate::kernel::{Kernel, Sample};
use crate::linalg::vector::all_finite;
use crate::linalg::{Sparse, Threads, Triplet};

/// It comes first, so that a later form is refused as that, before its other fields can puzzle the reader.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
struct Version<const LATEST: u32>(u32);

impl<const LATEST: u32> From<Version<LATEST>> for u32 {
    fn from(version: Version<LATEST>) -> Self {
        version.0
    }
}

impl<const LATEST: u32> TryFrom<u32> for Version<LATEST> {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match (1..=LATEST).contains(&version) {
            true => Ok(Self(version)),
            false => Err(format!("`format_version` is {version}, and this release reads up to {LATEST}")),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task<Labels> {
    Classification { labels: Labels, support_counts: Vec<usize> },
    Regression,
    Novelty,
}

#[derive(Serialize, Deserialize)]
struct Stored<K, Points, Labels> {
    format_version: Version<4>,
    task: Task<Labels>,
    kernel: K,
    support_vectors: Points,
    /// As (function, support vector, coefficient).
    coefficients: Vec<Triplet>,
    biases: Vec<f64>,
    nu: bool,
    calibration: Calibration,
    /// Version 1 lacks it. Version 3 adds only the marks of one class, and is written only for a model that has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    training: Option<Training>,
    /// Version 4 adds them, and is written only for a model that has some.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    remainders: Vec<(usize, Sample)>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Training {
    parameters: Option<Parameters>,
    width: Option<u32>,
    scaling: Option<Scaling>,
}

const FIELDS: &[&str] = &[
    "format_version",
    "task",
    "kernel",
    "support_vectors",
    "coefficients",
    "biases",
    "nu",
    "calibration",
    "training",
    "remainders",
];

/// In a format that names no fields, only the version tells how many there are.
struct ByVersion<T>(PhantomData<T>);

impl<'de, K: Deserialize<'de>, P: Deserialize<'de>, L: Deserialize<'de>> Visitor<'de>
    for ByVersion<Stored<K, P, L>>
{
    type Value = Stored<K, P, L>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a model")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        Stored::deserialize(MapAccessDeserializer::new(fields))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(fields: &mut A) -> Result<T, A::Error> {
            fields.next_element()?.ok_or_else(|| A::Error::custom("the model has too few fields"))
        }
        let format_version: Version<4> = next(&mut fields)?;
        Ok(Stored {
            format_version,
            task: next(&mut fields)?,
            kernel: next(&mut fields)?,
            support_vectors: next(&mut fields)?,
            coefficients: next(&mut fields)?,
            biases: next(&mut fields)?,
            nu: next(&mut fields)?,
            calibration: next(&mut fields)?,
            training: if format_version.0 > 1 { next(&mut fields)? } else { None },
            remainders: if format_version.0 > 3 { next(&mut fields)? } else { Vec::new() },
        })
    }
}

fn write<K, L: Serialize, S: Serializer>(
    machine: &Machine<K>,
    task: Task<&[L]>,
    serializer: S,
) -> Result<S::Ok, S::Error>
where
    K: Kernel<Input: Serialize> + Serialize,
{
    let Intake { width, scaling, .. } = machine.intake.clone();
    let training = Training { parameters: machine.parameters.clone(), width, scaling };
    let version = match machine.calibration {
        _ if !machine.remainders.is_empty() => 4,
        Calibration::Marks(_) => 3,
        _ => 1 + u32::from(training != Training::default()),
    };
    Stored {
        format_version: Version(version),
        task,
        kernel: &*machine.kernel,
        support_vectors: Vec::from_iter(machine.centres.iter()),
        coefficients: machine
            .coefficients
            .entries()
            .map(|(function, centre, beta)| (function as u32, centre as u32, beta))
            .collect(),
        biases: machine.biases.clone(),
        nu: machine.is_nu,
        calibration: machine.calibration.clone(),
        training: (version > 1).then_some(training),
        remainders: machine.remainders.clone(),
    }
    .serialize(serializer)
}

fn read<'de, K, L: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Model<K, Task<Vec<L>>>, D::Error>
where
    K: Kernel<Input: Deserialize<'de>> + Deserialize<'de>,
{
    let Stored::<K, Vec<K::Input>, Vec<L>> {
        format_version,
        task,
        kernel,
        support_vectors,
        coefficients,
        biases,
        nu,
        calibration,
        training,
        remainders,
    } = deserializer.deserialize_struct("Stored", FIELDS, ByVersion(PhantomData))?;
    if format_version.0 > 1 && training.is_none() {
        return Err(D::Error::missing_field("training"));
    }
    let Training { parameters, width, scaling } = training.unwrap_or_default();
    let output = match &task {
        Task::Classification { labels, .. } => Output::Classes(labels.len()),
        Task::Regression => Output::Value,
        Task::Novelty => Output::Novelty,
    };
    let (classes, counts) = match &task {
        Task::Classification { labels, support_counts } => (Some(labels.len()), support_counts.clone()),
        _ => (None, Vec::new()),
    };
    let (functions, centres) =
        (classes.map_or(1, |classes| classes * classes.saturating_sub(1) / 2), support_vectors.len());
    let is_calibrated = match &calibration {
        Calibration::None => true,
        Calibration::Curves(curves) => {
            classes.is_some() && curves.len() == functions && all_finite(curves.as_flattened())
        }
        Calibration::Noise(scale) => matches!(task, Task::Regression) && scale.is_finite(),
        Calibration::Marks(marks) => matches!(task, Task::Novelty) && all_finite(marks) && marks.is_sorted(),
    };
    let mut is_whole = is_calibrated
        && parameters.as_ref().is_none_or(|parameters| parameters.suit(output, nu))
        && biases.len() == functions
        && all_finite(&biases)
        && coefficients.iter().all(|&(function, centre, beta)| {
            (function as usize) < functions && (centre as usize) < centres && beta.is_finite()
        })
        && classes.is_none_or(|classes| {
            classes > 0
                && counts.len() == classes
                && counts.iter().try_fold(0_usize, |sum, &count| sum.checked_add(count)) == Some(centres)
        });
    if is_whole && classes.is_some() {
        let (contests, owners) = (Vec::from_iter(pairs(counts.len())), Vec::from_iter(owners(&counts)));

        is_whole = coefficients.iter().all(|&(function, centre, _)| {
            <[usize; 2]>::from(contests[function as usize]).contains(&owners[centre as usize])
        });
    }
    let disagreement =
        || D::Error::custom("the model's fields disagree, or hold a number that is out of range");
    if !is_whole {
        return Err(disagreement());
    }
    let coefficients = Sparse::from_triplets(functions, centres, &coefficients);
    let mut machine = Machine {
        kernel: Arc::new(kernel),
        centres: support_vectors.into(),
        counts,
        coefficients,
        remainders,
        biases,
        is_nu: nu,
        parameters,
        intake: Intake { width, ..Intake::default() },
        calibration,
        threads: Threads::All,
    };
    if !machine.has_sound_remainders() || (format_version.0 > 3) == machine.remainders.is_empty() {
        return Err(disagreement());
    }
    if let Some(scaling) = scaling {
        machine.set_scaling(scaling);
    }
    Ok(Model { machine, task })
}

impl<K: Kernel<Input: Serialize> + Serialize, L: Serialize> Serialize for Model<K, Classification<L>> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write(
            &self.machine,
            Task::Classification {
                labels: &self.task.labels[..],
                support_counts: self.machine.counts.clone(),
            },
            serializer,
        )
    }
}

impl<'de, K: Kernel<Input: Deserialize<'de>> + Deserialize<'de>, L: Deserialize<'de>> Deserialize<'de>
    for Model<K, Classification<L>>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match read(deserializer)? {
            Model { machine, task: Task::Classification { labels, .. } } => {
                Ok(Self::with_classes(machine, labels))
            }
            _ => Err(D::Error::custom("the model is not for Classification")),
        }
    }
}

macro_rules! of_one_function {
    ($($task:ident),+) => {$(
        impl<K: Kernel<Input: Serialize> + Serialize> Serialize for Model<K, $task> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                write::<K, (), S>(&self.machine, Task::$task, serializer)
            }
        }

        impl<'de, K: Kernel<Input: Deserialize<'de>> + Deserialize<'de>> Deserialize<'de> for Model<K, $task> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                match read::<K, serde::de::IgnoredAny, D>(deserializer)? {
                    Model { machine, task: Task::$task } => Ok(Self { machine, task: $task }),
                    _ => Err(D::Error::custom(concat!("the model is not for ", stringify!($task)))),
                }
            }
        }
    )+};
}

of_one_function!(Regression, Novelty);

#[derive(Serialize, Deserialize)]
struct StoredScaling {
    format_version: Version<1>,
    interval: (f64, f64),
    ranges: Vec<(u32, f64, f64)>,
}

impl Serialize for Scaling {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredScaling {
            format_version: Version(1),
            interval: self.interval(),
            ranges: self.ranges().to_vec(),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Scaling {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredScaling { format_version: _, interval, ranges } = StoredScaling::deserialize(deserializer)?;
        Self::from_ranges(ranges, interval.0, interval.1).map_err(D::Error::custom)
    }
}
