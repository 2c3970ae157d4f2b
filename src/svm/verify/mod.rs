//! The duality gap of a model from anywhere, on the data and under the settings that it is said to come from.

mod matching;
mod objectives;

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::engine::Engine;
use super::machine::Machine;
use super::primal::Primal;
use super::rows::Rows;
use super::split::Split;
use super::{Classification, Classifier, Model, Novelty, OneClass, Regression, Regressor};
use crate::error::Result;
use crate::kernel::{Dataset, Kernel, Sample};
use crate::linalg::scalar::significant;
use matching::Twins;

/// What a trainer's `verify` finds. The figures are sums over the pairs of classes, in the units of a [`Fit`](super::Fit).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verification {
    /// The primal objective at the model's own `w` and `b`, so an upper bound on the optimum. It is ∞ if they are not
    /// feasible, or cannot be evaluated on these data.
    pub primal_objective: f64,
    /// The dual objective at the model's coefficients, so a lower bound. It is −∞ if there is a [`mismatch`](Self::mismatch).
    pub dual_objective: f64,
    /// The first less the second.
    pub gap: f64,
    /// The gap over the larger of the two in size.
    pub relative_gap: f64,
    /// The first reason why training on these data with these settings cannot have given the model.
    pub mismatch: Option<Mismatch>,
    /// Whether the kernel went untested, under [`allow_indefinite`](super::Trainer::allow_indefinite). The objectives are
    /// then bounds only if it is positive semidefinite.
    pub assumes_semidefinite: bool,
}

/// Why a model does not belong to the data or the settings. Its fields count from 0, and its message from 1, as files do.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Mismatch {
    /// It is another type of machine: it has a ν or a bias where the primal has none, or lacks a ν.
    Machine,
    /// Its classes are not those of the data.
    Classes,
    /// A support vector is no row of the data that has a weight and is of its class.
    #[non_exhaustive]
    SupportVector {
        /// Its place in the model.
        index: usize,
    },
    /// A coefficient is outside the dual's limits, as it is if `C` or a weight was larger in training. A classifier's is
    /// positive for the later class of its pair, and a ν-SVC's is taken before the division by `ρ`.
    #[non_exhaustive]
    Coefficient {
        /// The row of the data that it belongs to.
        row: usize,
        /// The coefficient.
        value: f64,
        /// The least and the most that it may be.
        limits: (f64, f64),
    },
    /// The coefficients break an equality of the dual, as they do if `ν` was another in training.
    #[non_exhaustive]
    Sum {
        /// What those in the equality add up to.
        found: f64,
        /// What they should.
        needed: f64,
    },
}

impl<K: Kernel<Input = Sample>, L: Clone + PartialOrd + Debug> Classifier<K, L> {
    /// Measures how far a model is from the optimum for these points and settings, without training. The kernel and any scaling
    /// are the model's. [`Model::trainer`] gives the settings that it was trained with.
    ///
    /// ```
    /// use karush::prelude::*;
    /// use karush::svm::Classifier;
    ///
    /// let (points, labels) = (Dataset::from_rows([[0.0], [1.0]])?, ["low", "high"]);
    /// let model = Classifier::new(Linear).fit(&points, &labels)?.model;
    /// assert!(Classifier::new(Linear).verify(&points, &labels, &model)?.relative_gap < 1e-3);
    /// assert!(Classifier::new(Linear).cost(0.5).verify(&points, &labels, &model)?.mismatch.is_some());
    /// # Ok::<(), karush::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`primal`](Self::primal); if the points have another width than the model; if the kernel overflows or fails its test; or if a primal of your own has a dual that
    /// the working set does not suit. A model that does not fit the data is a [`Mismatch`], not an error.
    pub fn verify(
        &self,
        points: &Dataset,
        labels: &[L],
        model: &Model<K, Classification<L>>,
    ) -> Result<Verification> {
        let (mut rows, classes) = self.numbered(points, labels)?;
        // The order of the model's classes decides its pairs and their signs.
        let places = classes.iter().map(|class| model.classes().iter().position(|own| own == class));
        match places.collect::<Option<Vec<usize>>>().filter(|places| places.len() == model.classes().len()) {
            Some(places) => {
                rows.targets.iter_mut().for_each(|class| *class = places[*class as usize] as f64);
                self.engine.audit(&rows, &model.machine)
            }
            None => Ok(self.engine.without_bounds(Mismatch::Classes)),
        }
    }
}

impl<K: Kernel<Input = Sample>> Regressor<K> {
    /// Measures how far a model is from the optimum, as a [`Classifier`]'s `verify` does.
    ///
    /// # Errors
    /// As for a classifier.
    pub fn verify(
        &self,
        points: &Dataset,
        targets: &[f64],
        model: &Model<K, Regression>,
    ) -> Result<Verification> {
        self.engine.audit(&self.rows(points, targets.to_vec(), 0)?, &model.machine)
    }
}

impl<K: Kernel<Input = Sample>> OneClass<K> {
    /// Measures how far a model is from the optimum, as a [`Classifier`]'s `verify` does.
    ///
    /// # Errors
    /// As for a classifier.
    pub fn verify(&self, points: &Dataset, model: &Model<K, Novelty>) -> Result<Verification> {
        self.engine.audit(&self.rows(points, vec![1.0; points.len()], 0)?, &model.machine)
    }
}

impl<K: Kernel<Input = Sample>> Engine<K> {
    pub(super) fn audit(&self, rows: &Rows<Sample>, machine: &Machine<K>) -> Result<Verification> {
        let engine = Self { kernel: Arc::clone(&machine.kernel), ..self.clone() };
        if machine.is_nu != matches!(self.primal, Primal::NuMargin { .. } | Primal::NuTube { .. }) {
            return Ok(engine.without_bounds(Mismatch::Machine));
        }
        let rows = &Rows {
            points: machine.admit(&rows.points)?,
            targets: rows.targets.clone(),
            weights: rows.weights.clone(),
            names: rows.names.clone(),
            ..*rows
        };
        let twins = match Twins::new(rows, machine) {
            Ok(twins) => twins,
            Err(mismatch) => return Ok(engine.without_bounds(mismatch)),
        };
        let (split, by_function) = (Split::<K>::new(rows, None), machine.coefficients.transpose());
        let pairs = Vec::from_iter(split.pairs());
        let parts = engine.within_limits(rows, 1, |share| {
            share.divide(&Vec::from_iter(pairs.iter().map(|pair| split.size(pair.0, pair.1))), |k, share| {
                let (terms, (own, rows)) =
                    (Vec::from_iter(by_function.column(k)), split.part(pairs[k].0, pairs[k].1));
                engine.objectives(
                    &twins,
                    (&terms, machine.remainder(k).map(|own| &own.1), machine.biases[k]),
                    (&own, &rows),
                    share.threads,
                )
            })
        })?;
        let objectives = [0, 1].map(|side| parts.iter().map(|part| part.0[side]).sum());
        Ok(engine.summary(objectives, parts.into_iter().find_map(|part| part.1)))
    }

    pub(super) fn without_bounds(&self, mismatch: Mismatch) -> Verification {
        self.summary([f64::INFINITY, f64::NEG_INFINITY], Some(mismatch))
    }

    fn summary(&self, [primal, dual]: [f64; 2], mismatch: Option<Mismatch>) -> Verification {
        Verification {
            primal_objective: primal,
            dual_objective: dual,
            gap: primal - dual,
            relative_gap: self.relative_gap([primal, dual]),
            mismatch,
            assumes_semidefinite: self.is_stationary(),
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Enough digits to show any miss that counts.
        let short = |value: f64| significant(value, 8);
        match *self {
            Self::Machine => f.write_str("the model is another type of machine"),
            Self::Classes => f.write_str("the model's classes are not those of the data"),
            Self::SupportVector { index } => write!(
                f,
                "support vector number {} is not among the rows of the data that could have given it",
                index + 1
            ),
            Self::Coefficient { row, value, limits: (lower, upper) } => write!(
                f,
                "the coefficient of row number {} is {}, outside [{}, {}]; C, nu or a weight may have been another in training",
                row + 1,
                short(value),
                short(lower),
                short(upper)
            ),
            Self::Sum { found, needed } => write!(
                f,
                "coefficients that must add up to {} add up to {}; C, nu or the rows may have been others in training",
                short(needed),
                short(found)
            ),
        }
    }
}
