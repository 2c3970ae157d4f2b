//! Models and scalings under serde, in a form with a version, which is checked as it is read.

use std::sync::Arc;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::machine::{Machine, owners, pairs};
use super::probability::Calibration;
use super::{Classification, Model, Novelty, Regression, Scaling};
use crate::kernel::Kernel;
use crate::linalg::vector::all_finite;
use crate::linalg::{Sparse, Threads, Triplet};

/// It comes first, so that a later form is refused as that, before its other fields can puzzle the reader.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
struct Version(u32);

const VERSION: Version = Version(1);

impl From<Version> for u32 {
    fn from(version: Version) -> Self {
        version.0
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match (1..=VERSION.0).contains(&version) {
            true => Ok(Self(version)),
            false => {
                Err(format!("`format_version` is {version}, and this release reads up to {}", VERSION.0))
            }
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
    format_version: Version,
    task: Task<Labels>,
    kernel: K,
    support_vectors: Points,
    /// As (function, support vector, coefficient).
    coefficients: Vec<Triplet>,
    biases: Vec<f64>,
    nu: bool,
    calibration: Calibration,
}

fn write<K, L: Serialize, S: Serializer>(
    machine: &Machine<K>,
    task: Task<&[L]>,
    serializer: S,
) -> Result<S::Ok, S::Error>
where
    K: Kernel<Input: Serialize> + Serialize,
{
    Stored {
        format_version: VERSION,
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
        format_version: _,
        task,
        kernel,
        support_vectors,
        coefficients,
        biases,
        nu,
        calibration,
    } = Stored::deserialize(deserializer)?;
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
    };
    let mut is_whole = is_calibrated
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
    if !is_whole {
        return Err(D::Error::custom(
            "the model's fields disagree in their sizes, or hold a number that is not finite",
        ));
    }
    let coefficients = Sparse::from_triplets(functions, centres, &coefficients);
    let machine = Machine {
        kernel: Arc::new(kernel),
        centres: support_vectors.into(),
        counts,
        coefficients,
        biases,
        is_nu: nu,
        calibration,
        threads: Threads::All,
    };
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
                Ok(Self { machine, task: Classification { labels, weights: Vec::new() } })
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
    format_version: Version,
    interval: (f64, f64),
    ranges: Vec<(u32, f64, f64)>,
}

impl Serialize for Scaling {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredScaling { format_version: VERSION, interval: self.interval(), ranges: self.ranges().to_vec() }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Scaling {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredScaling { format_version: _, interval, ranges } = StoredScaling::deserialize(deserializer)?;
        Self::from_ranges(ranges, interval.0, interval.1).map_err(D::Error::custom)
    }
}
