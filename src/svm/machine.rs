//! A trained machine with its labels as numbers: functions on shared support vectors, and how they decide.

use std::any::Any;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::pairs::pairs;
use super::probability::{Calibration, coupled, marked_probability};
use super::{Intake, Parameters, Scaling, memory};
use crate::error::{Error, Result};
use crate::kernel::{Batch, Dataset, Expansion, Kernel, Sample, Standard, standard_kernel};
use crate::linalg::{Sparse, Threads};

/// Points that are decided together, so that many classes need little memory.
const CHUNK_VALUES: usize = 4_000_000;

pub(crate) struct Machine<K: Kernel> {
    pub(crate) kernel: Arc<K>,
    /// Class by class.
    pub(crate) centres: Dataset<K::Input>,
    /// How many centres each class has. It is empty unless this is a classifier.
    pub(crate) counts: Vec<usize>,
    /// A row for each function, and a column for each centre.
    pub(crate) coefficients: Sparse,
    /// The functions that have a [remainder](Expansion::remainder), in order, each with it.
    pub(crate) remainders: Vec<(usize, Sample)>,
    pub(crate) biases: Vec<f64>,
    /// Whether it was trained with a ν, which a model file records.
    pub(crate) is_nu: bool,
    /// LIBSVM's own format has no field for them.
    pub(crate) parameters: Option<Parameters>,
    pub(crate) intake: Intake,
    pub(crate) calibration: Calibration,
    pub(crate) threads: Threads,
}

/// The class of each support vector, given how many each class has.
pub(crate) fn owners(counts: &[usize]) -> impl Iterator<Item = usize> {
    counts.iter().enumerate().flat_map(|(class, &count)| std::iter::repeat_n(class, count))
}

impl<K: Kernel> Machine<K> {
    fn batch(&self) -> Batch<'_, K> {
        Batch {
            kernel: &self.kernel,
            centres: &self.centres,
            coefficients: &self.coefficients,
            remainders: &self.remainders,
        }
    }

    /// The points as its kernel is to see them.
    pub(crate) fn admit(&self, points: &Dataset<K::Input>) -> Result<Dataset<K::Input>> {
        self.intake.admit(points, &self.centres)
    }

    /// Its centres are taken to be points that the scaling has made.
    pub(crate) fn set_scaling(&mut self, scaling: Scaling) {
        let origin = scaling.fingerprint();
        if let Some(centres) = (&mut self.centres as &mut dyn Any).downcast_mut::<Dataset>() {
            *centres = centres.iter().map(|centre| centre.clone().made_by(origin, centre.width())).collect();
        }
        self.intake.scaling = Some(scaling);
    }

    /// Each function's value at each admitted point, point by point. An error counts the points from `row_of`.
    fn values_at(
        &self,
        points: &Dataset<K::Input>,
        threads: Threads,
        row_of: impl Fn(usize) -> usize,
    ) -> Result<Vec<f64>> {
        let mut values = self.batch().values(points, threads);
        values.iter_mut().zip(self.biases.iter().cycle()).for_each(|(value, bias)| *value += bias);
        match values.iter().position(|value| !value.is_finite()) {
            Some(place) => {
                let what = format!(
                    "the decision value of point {}, counted from 0,",
                    row_of(place / self.biases.len())
                );
                Err(Error::Overflow { what })
            }
            None => Ok(values),
        }
    }

    pub(super) fn values(&self, points: &Dataset<K::Input>) -> Result<Vec<f64>> {
        let points = &self.admit(points)?;
        let threads =
            memory::for_prediction(points, &self.centres, points.len() * self.biases.len(), self.threads)?;
        self.values_at(points, threads, |row| row)
    }

    /// Applies `decide` to each point's values, of which it may use only the signs. Single precision finds most of those,
    /// and a point with one in doubt is done again in double.
    pub(super) fn decisions<D>(
        &self,
        points: &Dataset<K::Input>,
        decide: impl Fn(&[f64]) -> D,
    ) -> Result<Vec<D>> {
        let points = &self.admit(points)?;
        let (count, mut decisions) = (self.biases.len(), Vec::with_capacity(points.len()));
        if count == 0 {
            return Ok(points.iter().map(|_| decide(&[])).collect());
        }
        let held = count * points.len().min(CHUNK_VALUES.div_ceil(count));
        let threads = memory::for_prediction(points, &self.centres, held, self.threads)?;
        for first in (0..points.len()).step_by(CHUNK_VALUES.div_ceil(count)) {
            let chunk = points.subset(first..points.len().min(first + CHUNK_VALUES.div_ceil(count)));
            let Some((mut values, doubts)) = self.batch().rough_values(&chunk, threads) else {
                decisions
                    .extend(self.values_at(&chunk, threads, |row| first + row)?.chunks(count).map(&decide));
                continue;
            };
            let mut doubtful = Vec::new();
            for (row, values) in values.chunks_mut(count).enumerate() {
                values.iter_mut().zip(&self.biases).for_each(|(value, bias)| *value += bias);
                doubtful.extend(
                    (!values.iter().zip(&doubts).all(|(value, doubt)| value.abs() > *doubt)).then_some(row),
                );
            }
            if !doubtful.is_empty() {
                let exact = self
                    .values_at(&chunk.subset(doubtful.iter().copied()), threads, |k| first + doubtful[k])?;
                doubtful
                    .iter()
                    .zip(exact.chunks(count))
                    .for_each(|(row, exact)| values[row * count..][..count].copy_from_slice(exact));
            }
            decisions.extend(values.chunks(count).map(&decide));
        }
        Ok(decisions)
    }

    /// For each point, the class with the most votes. The earlier class takes a draw.
    pub(super) fn classes(&self, points: &Dataset<K::Input>) -> Result<Vec<usize>> {
        let contests = Vec::from_iter(pairs(self.counts.len()));
        self.decisions(points, |values| {
            let mut votes = vec![0_usize; self.counts.len()];
            contests
                .iter()
                .zip(values)
                .for_each(|(&(first, second), &value)| votes[if value < 0.0 { first } else { second }] += 1);
            (0..votes.len()).rev().max_by_key(|&class| votes[class]).unwrap_or(0)
        })
    }

    /// Each point's class as a number, or else its one function's value.
    pub(super) fn outputs(&self, points: &Dataset<K::Input>) -> Result<Vec<f64>> {
        match self.counts.len() {
            0 => self.values(points),
            _ => Ok(self.classes(points)?.into_iter().map(|class| class as f64).collect()),
        }
    }

    pub(super) fn probabilities(&self, points: &Dataset<K::Input>) -> Result<DMatrix<f64>> {
        if let Calibration::Marks(marks) = &self.calibration {
            let values = self.values(points)?.into_iter();
            return Ok(DMatrix::from_iterator(
                points.len(),
                1,
                values.map(|value| marked_probability(marks, value)),
            ));
        }
        let Calibration::Curves(curves) = &self.calibration else {
            return Err(Error::Unsupported {
                what: "asking this model for probabilities".into(),
                advice: "train it with probability estimates",
            });
        };
        let (values, classes) = (self.values(points)?, self.counts.len());
        let rows = (0..points.len())
            .flat_map(|row| coupled(curves, &values[row * curves.len()..][..curves.len()], classes));
        Ok(DMatrix::from_row_iterator(points.len(), classes, rows))
    }

    pub(super) fn remainder(&self, function: usize) -> Option<&(usize, Sample)> {
        Some(&self.remainders[self.remainders.binary_search_by_key(&function, |own| own.0).ok()?])
    }

    /// Whether remainders that were read from a file suit it.
    pub(crate) fn has_sound_remainders(&self) -> bool {
        self.remainders.is_sorted_by(|a, b| a.0 < b.0)
            && self.remainders.last().is_none_or(|last| {
                last.0 < self.biases.len() && standard_kernel(&*self.kernel) == Some(Standard::Linear)
            })
    }

    /// Each function's `w`.
    pub(super) fn weights(&self) -> impl ExactSizeIterator<Item = Expansion<K>> {
        let by_function = self.coefficients.transpose();
        (0..self.biases.len()).map(move |function| {
            let (centres, betas): (Vec<usize>, Vec<f64>) = by_function.column(function).unzip();
            Expansion::new(
                Arc::clone(&self.kernel),
                vec![self.centres.subset(centres)],
                betas,
                self.remainder(function).map(|own| own.1.clone()),
            )
        })
    }
}

impl<K: Kernel> Clone for Machine<K> {
    fn clone(&self) -> Self {
        Self {
            kernel: Arc::clone(&self.kernel),
            centres: self.centres.clone(),
            counts: self.counts.clone(),
            coefficients: self.coefficients.clone(),
            remainders: self.remainders.clone(),
            biases: self.biases.clone(),
            parameters: self.parameters.clone(),
            intake: self.intake.clone(),
            calibration: self.calibration.clone(),
            ..*self
        }
    }
}
