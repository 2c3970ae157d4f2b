//! Training with labels as numbers: one function, or one for each pair of classes, shared out among the threads.

use std::sync::Arc;
use std::time::Instant;

use super::Fit;
use super::function::Function;
use super::machine::Machine;
use super::primal::Primal;
use super::probability::{Calibration, fitted_curve, noise_scale};
use super::rows::{Rows, Split, on_a_fold};
use super::share::Share;
use crate::enclosure::Certificate;
use crate::error::Result;
use crate::kernel::{Batch, Kernel};
use crate::linalg::Sparse;
use crate::solve::{Settings, Statistics};
use crate::status::Status;

/// The folds that probabilities are fitted on.
const CALIBRATION_FOLDS: usize = 5;

/// The curve that logistic regression's own values need.
const LOGISTIC: [f64; 2] = [-1.0, 0.0];

pub(super) type Progress = dyn Fn(f64) + Send + Sync;

pub(super) struct Engine<K> {
    pub(super) kernel: Arc<K>,
    pub(super) primal: Primal,
    pub(super) cost: f64,
    pub(super) settings: Settings,
    pub(super) gap: Option<f64>,
    pub(super) sample_weights: Option<Arc<[f64]>>,
    pub(super) has_probabilities: bool,
    pub(super) allows_indefinite: bool,
    pub(super) certifies: bool,
    pub(super) seed: u64,
    pub(super) progress: Option<Arc<Progress>>,
}

/// A machine, and for each of its functions the coefficients of that function's rows.
pub(super) type Trained<K> = (Fit<Machine<K>>, Vec<Vec<f64>>);

impl<K: Kernel> Engine<K> {
    pub(super) fn is_stationary(&self) -> bool {
        self.allows_indefinite && !self.kernel.is_semidefinite()
    }

    /// Runs a whole job within the limits, which count from now.
    pub(super) fn within_limits<R>(&self, job: impl FnOnce(&Share<'_>) -> Result<R>) -> Result<R> {
        job(&Share::whole(&self.settings, &|fraction| {
            self.progress.iter().for_each(|progress| progress(fraction))
        }))
    }

    pub(super) fn fit(&self, rows: &Rows<K::Input>) -> Result<Fit<Machine<K>>> {
        self.within_limits(|share| Ok(self.train(rows, self.has_probabilities, &[], share)?.0))
    }

    /// `starts` is empty, or has coefficients for each function.
    pub(super) fn train(
        &self,
        rows: &Rows<K::Input>,
        calibrates: bool,
        starts: &[Vec<f64>],
        share: &Share<'_>,
    ) -> Result<Trained<K>> {
        let (started, split) = (Instant::now(), Split::new(rows));
        let parts = share.divide(&split.sizes(), |k, share| {
            let (own, rows) = split.part(k);
            let start = starts.get(k).map(|start| &start[..]);
            let (function, calibration) = match self.primal {
                Primal::Logistic => {
                    (self.train_function(&rows, start, share)?, Calibration::Curves(vec![LOGISTIC]))
                }
                _ if calibrates => self.train_calibrated(&rows, share)?,
                _ => (self.train_function(&rows, start, share)?, Calibration::None),
            };
            Ok((own, function, calibration))
        })?;

        let mut triplets = Vec::new();
        for (k, (own, function, _)) in (0..).zip(&parts) {
            triplets.extend(
                own.iter()
                    .zip(&function.coefficients)
                    .filter(|term| *term.1 != 0.0)
                    .map(|(&row, &beta)| (k, row as u32, beta)),
            );
        }
        let by_row = Sparse::from_triplets(parts.len(), rows.len(), &triplets);
        let mut support = Vec::from_iter((0..rows.len()).filter(|&row| !by_row.span(row).is_empty()));
        support.sort_by_key(|&row| rows.class_of(row));
        let (mut coefficients, mut counts) =
            (Sparse::with_capacity(parts.len(), support.len(), triplets.len()), vec![0; rows.classes]);
        for &row in &support {
            coefficients.push_column(by_row.column(row));
            counts.get_mut(rows.class_of(row)).into_iter().for_each(|count| *count += 1);
        }
        let functions = || parts.iter().map(|part| &part.1);
        let machine = Machine {
            kernel: Arc::clone(&self.kernel),
            centres: rows.points.subset(support.iter().copied()),
            counts,
            coefficients,
            biases: functions().map(|function| function.bias).collect(),
            is_nu: matches!(self.primal, Primal::NuMargin { .. } | Primal::NuTube { .. }),
            calibration: parts.iter().map(|part| part.2.clone()).fold(Calibration::None, Calibration::then),
            threads: share.threads,
        };
        let [primal_objective, dual_objective] =
            [0, 1].map(|side| functions().map(|function| function.objectives[side]).sum::<f64>());
        let at_best = if self.is_stationary() { Status::Stationary } else { Status::Optimal };
        let fit = Fit {
            model: machine,
            status: functions()
                .map(|function| function.status)
                .find(|&status| status != Status::Optimal)
                .unwrap_or(at_best),
            support,
            primal_objective,
            dual_objective,
            gap: primal_objective - dual_objective,
            certificate: functions()
                .try_fold(Certificate::exactly(0.0), |sum, function| {
                    Some(sum.plus(function.certificate.as_ref()?))
                })
                .filter(|_| self.certifies),
            statistics: Statistics {
                iterations: functions().map(|function| function.iterations).sum(),
                elapsed: started.elapsed(),
            },
        };
        Ok((fit, parts.into_iter().map(|part| part.1.coefficients).collect()))
    }

    /// The function, with the curve or the noise that fits its values on held-out rows.
    fn train_calibrated(&self, rows: &Rows<K::Input>, share: &Share<'_>) -> Result<(Function, Calibration)> {
        let classes = Rows {
            targets: rows.targets.iter().map(|y| y.max(0.0)).collect(),
            ..rows.subset(&Vec::from_iter(0..rows.len()))
        };
        let folds = if rows.len() < 2 { Vec::new() } else { classes.folds(CALIBRATION_FOLDS, self.seed)? };
        let mut trained = share.divide(&vec![rows.len(); folds.len() + 1], |k, share| {
            let held_out = folds.get(k).map_or(&[][..], |fold| fold);
            let kept = rows.without(held_out);
            let engine = Self { certifies: self.certifies && held_out.is_empty(), ..self.clone() };
            let function = engine.train_function(&kept, None, share).map_err(on_a_fold)?;
            let support = Vec::from_iter((0..kept.len()).filter(|&row| function.coefficients[row] != 0.0));
            let (centres, coefficients) = (
                &kept.points.subset(support.iter().copied()),
                &Sparse::row(support.iter().map(|&row| function.coefficients[row])),
            );
            let values = Batch { kernel: &*self.kernel, centres, coefficients }
                .values(&rows.points.subset(held_out.iter().copied()), share.threads);
            Ok((values, function))
        })?;
        let mut values = vec![0.0; rows.len()];
        for (fold, (of_fold, function)) in folds.iter().zip(&trained) {
            fold.iter().zip(of_fold).for_each(|(&row, value)| values[row] = value + function.bias);
        }
        let errors =
            || Vec::from_iter(values.iter().zip(&rows.targets).map(|(value, target)| target - value));
        let calibration = match rows.classes {
            0 => Calibration::Noise(noise_scale(&errors(), &rows.weights)),
            _ => Calibration::Curves(vec![fitted_curve(&values, &rows.targets, &rows.weights)]),
        };
        let status = trained
            .iter()
            .map(|part| part.1.status)
            .find(|&status| status != Status::Optimal)
            .unwrap_or(Status::Optimal);
        Ok((Function { status, ..trained.swap_remove(folds.len()).1 }, calibration))
    }
}

impl<K> Clone for Engine<K> {
    fn clone(&self) -> Self {
        Self {
            kernel: Arc::clone(&self.kernel),
            primal: self.primal.clone(),
            settings: self.settings.clone(),
            sample_weights: self.sample_weights.clone(),
            progress: self.progress.clone(),
            ..*self
        }
    }
}
