//! Training with labels as numbers: one function, or one for each pair of classes, shared out among the threads.

use std::any::Any;
use std::sync::Arc;
use std::time::Instant;

use super::function::Function;
use super::machine::Machine;
use super::primal::{Primal, largest_nu};
use super::probability::{Calibration, density_marks, fitted_curve, noise_scale};
use super::rows::{Rows, Split};
use super::shapes::Shapes;
use super::share::Share;
use super::{Fit, Intake, Parameters, Scaler, Scaling, memory};
use crate::enclosure::{Certificate, Unproved};
use crate::error::{Error, Result};
use crate::kernel::{Batch, Dataset, Kernel, Standard};
use crate::linalg::{Sparse, Threads};
use crate::solver::{Settings, Statistics};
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
    /// Whether it is for one class, whose probabilities take no folds.
    pub(super) is_novelty: bool,
    pub(super) scaler: Option<Scaler>,
    pub(super) allows_indefinite: bool,
    pub(super) certifies: bool,
    pub(super) seed: u64,
    pub(super) progress: Option<Arc<Progress>>,
}

/// A machine, and for each of its functions the coefficients of that function's rows.
pub(super) type Trained<K> = (Fit<Machine<K>>, Vec<Vec<f64>>);

/// One trained function, with the numbers of its rows.
struct Part {
    rows: Vec<usize>,
    function: Function,
    calibration: Calibration,
}

impl<K: Kernel> Engine<K> {
    pub(super) fn is_stationary(&self) -> bool {
        self.allows_indefinite && !self.kernel.is_semidefinite()
    }

    /// Runs a whole job, of so many fits on these rows, within the limits, which count from now.
    pub(super) fn within_limits<R>(
        &self,
        rows: &Rows<K::Input>,
        fits: usize,
        job: impl FnOnce(&Share<'_>) -> Result<R>,
    ) -> Result<R> {
        let settings = memory::for_training(&self.primal, rows, fits, &self.settings)?;
        job(&Share::whole(&settings, &Shapes::default(), &|fraction| {
            self.progress.iter().for_each(|progress| progress(fraction))
        }))
    }

    pub(super) fn fit(&self, rows: &Rows<K::Input>) -> Result<Fit<Machine<K>>> {
        let fits = if self.has_probabilities && !self.is_novelty { CALIBRATION_FOLDS + 1 } else { 1 };
        let fit = self
            .within_limits(rows, fits, |share| Ok(self.train(rows, self.has_probabilities, &[], share)?.0))?;
        Ok(fit.map(|mut machine| {
            (machine.threads, machine.intake.width) = (self.settings.threads, Intake::of(&rows.points).width);
            machine
        }))
    }

    /// The rows as the kernel is to see them, and the scaling that was fitted to them, if one is asked for.
    pub(super) fn scaled(&self, rows: &Rows<K::Input>) -> Result<Option<(Rows<K::Input>, Scaling)>> {
        let (Some(scaler), Some(samples)) = (self.scaler, rows.points.as_samples()) else { return Ok(None) };
        let kernel: &dyn Any = &*self.kernel;
        if kernel.downcast_ref() == Some(&Standard::Precomputed) {
            return Err(Error::Unsupported {
                what: "scaling a precomputed kernel".into(),
                advice: "scale the points that it was computed from",
            });
        }
        let scaling = scaler.fit(&samples.subset((0..rows.len()).filter(|&row| rows.weights[row] > 0.0)))?;
        let points: &dyn Any = &scaling.apply(samples)?;
        let points = points.downcast_ref::<Dataset<K::Input>>().expect("the points are samples").clone();
        Ok(Some((
            Rows { points, targets: rows.targets.clone(), weights: rows.weights.clone(), ..*rows },
            scaling,
        )))
    }

    /// `starts` is empty, or has coefficients for each function.
    pub(super) fn train(
        &self,
        rows: &Rows<K::Input>,
        calibrates: bool,
        starts: &[Vec<f64>],
        share: &Share<'_>,
    ) -> Result<Trained<K>> {
        let (started, (scaled, scaling)) = (Instant::now(), self.scaled(rows)?.unzip());
        let rows = scaled.as_ref().unwrap_or(rows);
        let split = Split::new(rows);
        let sizes = split.sizes();
        let parts = share.divide_while(
            &sizes,
            || !share.is_over(),
            |k, share| {
                let (own, rows) = split.part(k);
                let start = starts.get(k).map(|start| &start[..]);
                let (function, calibration) = match self.primal {
                    Primal::Logistic => {
                        (self.train_function(&rows, start, share)?, Calibration::Curves(vec![LOGISTIC]))
                    }
                    _ if calibrates && self.is_novelty => {
                        let function = self.train_function(&rows, start, share)?;
                        let values = self.values_of(&function, &rows, &rows.points, share.threads);
                        (
                            function,
                            density_marks(&values, &rows.weights)
                                .map_or(Calibration::None, Calibration::Marks),
                        )
                    }
                    _ if calibrates => self.train_calibrated(&rows, share)?,
                    _ => (self.train_function(&rows, start, share)?, Calibration::None),
                };
                Ok(Part { rows: own, function, calibration })
            },
        )?;

        let (mut machine, support) = self.assembled(rows, sizes.len(), &parts, share.threads);
        scaling.into_iter().for_each(|scaling| machine.set_scaling(scaling));
        let (functions, is_whole) =
            (|| parts.iter().map(|(_, part)| &part.function), parts.len() == sizes.len());
        let [primal_objective, dual_objective] = match is_whole {
            true => [0, 1].map(|side| functions().map(|function| function.objectives[side]).sum::<f64>()),
            false => [f64::INFINITY, f64::NEG_INFINITY],
        };
        let at_best = if self.is_stationary() { Status::Stationary } else { Status::Optimal };
        let shortfall = functions().map(|function| function.status).find(|&status| status != Status::Optimal);
        let proved = match is_whole {
            true => Certificate::exactly(0.0),
            false => Certificate::unproved(Unproved::TimeLimit, Unproved::TimeLimit),
        };
        let mut iterations = vec![0; sizes.len()];
        parts.iter().for_each(|(k, part)| iterations[*k] = part.function.iterations);
        let fit = Fit {
            model: machine,
            status: if is_whole { shortfall.unwrap_or(at_best) } else { share.cut_off() },
            support,
            primal_objective,
            dual_objective,
            gap: primal_objective - dual_objective,
            certificate: functions()
                .try_fold(proved, |sum, function| Some(sum.plus(function.certificate.as_ref()?)))
                .filter(|_| self.certifies),
            statistics: Statistics {
                iterations: functions().map(|function| function.iterations).sum(),
                elapsed: started.elapsed(),
                algorithm: None,
            },
            iterations,
        };
        Ok((
            fit,
            parts.into_iter().filter(|_| is_whole).map(|(_, part)| part.function.coefficients).collect(),
        ))
    }

    /// The machine of `count` functions, and the rows that are its support vectors. A function that has no part is zero.
    fn assembled(
        &self,
        rows: &Rows<K::Input>,
        count: usize,
        parts: &[(usize, Part)],
        threads: Threads,
    ) -> (Machine<K>, Vec<usize>) {
        let (mut triplets, mut biases, mut calibration) = (Vec::new(), vec![0.0; count], Calibration::None);
        for (k, Part { rows, function, calibration: own }) in parts {
            let terms = rows.iter().zip(&function.coefficients).filter(|term| *term.1 != 0.0);
            triplets.extend(terms.map(|(&row, &beta)| (*k as u32, row as u32, beta)));
            biases[*k] = function.bias;
            calibration.include(own, *k, count);
        }
        let by_row = Sparse::from_triplets(count, rows.len(), &triplets);
        let mut support = Vec::from_iter((0..rows.len()).filter(|&row| !by_row.span(row).is_empty()));
        support.sort_by_key(|&row| rows.class_of(row));
        let (mut coefficients, mut counts) =
            (Sparse::with_capacity(count, support.len(), triplets.len()), vec![0; rows.classes]);
        for &row in &support {
            coefficients.push_column(by_row.column(row));
            counts.get_mut(rows.class_of(row)).into_iter().for_each(|count| *count += 1);
        }
        let machine = Machine {
            kernel: Arc::clone(&self.kernel),
            centres: rows.points.subset(support.iter().copied()),
            counts,
            coefficients,
            biases,
            is_nu: matches!(self.primal, Primal::NuMargin { .. } | Primal::NuTube { .. }),
            parameters: Some(Parameters::of(&self.primal, self.cost)),
            intake: Intake::default(),
            calibration,
            threads,
        };
        (machine, support)
    }

    /// The values at some points of a function that was trained on these rows.
    fn values_of(
        &self,
        function: &Function,
        rows: &Rows<K::Input>,
        points: &Dataset<K::Input>,
        threads: Threads,
    ) -> Vec<f64> {
        let support = (0..rows.len()).filter(|&row| function.coefficients[row] != 0.0);
        let (centres, coefficients) = (
            &rows.points.subset(support.clone()),
            &Sparse::row(support.map(|row| function.coefficients[row])),
        );
        let values = Batch { kernel: &*self.kernel, centres, coefficients }.values(points, threads);
        values.into_iter().map(|value| value + function.bias).collect()
    }

    /// The user did not choose these rows, so a ν that they cannot meet is lowered, and one that leaves them no margin gives zero.
    fn train_inner_fold(&self, rows: &Rows<K::Input>, share: &Share<'_>) -> Result<Function> {
        let mut engine = Self { certifies: false, ..self.clone() };
        let Primal::NuMargin { nu } = &mut engine.primal else {
            return engine.train_function(rows, None, share);
        };
        *nu = nu.min(largest_nu(&rows.targets, &rows.weights));
        match engine.train_function(rows, None, share) {
            Err(Error::InvalidArgument { .. }) => Ok(Function::constant(rows.len(), 0.0)),
            trained => trained,
        }
    }

    /// The function, with the curve or the noise that fits its values on held-out rows.
    fn train_calibrated(&self, rows: &Rows<K::Input>, share: &Share<'_>) -> Result<(Function, Calibration)> {
        let classes = Rows {
            targets: rows.targets.iter().map(|y| y.max(0.0)).collect(),
            ..rows.subset(&Vec::from_iter(0..rows.len()))
        };
        let folds = if rows.len() < 2 { Vec::new() } else { classes.folds(CALIBRATION_FOLDS, self.seed)? };
        // The function itself comes first, so that it is the folds that a time limit leaves out.
        let (sizes, whole) = (vec![rows.len(); folds.len() + 1], share);
        let mut trained = share.divide_while(
            &sizes,
            || !whole.is_over(),
            |k, share| {
                let held_out = if k == 0 { &[][..] } else { &folds[k - 1] };
                let kept = rows.without(held_out);
                let function = match k {
                    0 => self.train_function(rows, None, share)?,
                    _ => self.train_inner_fold(&kept, share)?,
                };
                if k == 0 || whole.is_over() {
                    return Ok((Vec::new(), function));
                }
                let points = rows.points.subset(held_out.iter().copied());
                let values = self.values_of(&function, &kept, &points, share.threads);
                Ok((Vec::from_iter(held_out.iter().copied().zip(values)), function))
            },
        )?;
        let mut found = Vec::from_iter(trained.iter().flat_map(|(_, (values, _))| values.iter().copied()));
        found.sort_by_key(|found| found.0);
        let (seen, values): (Vec<usize>, Vec<f64>) = found.into_iter().unzip();
        let Rows { targets, weights, .. } = rows.subset(&seen);
        let errors = || Vec::from_iter(values.iter().zip(&targets).map(|(value, target)| target - value));
        let calibration = match rows.classes {
            0 if seen.is_empty() => Calibration::None,
            0 => Calibration::Noise(noise_scale(&errors(), &weights)),
            _ => Calibration::Curves(vec![fitted_curve(&values, &targets, &weights)]),
        };
        let shortfall =
            trained.iter().map(|(_, part)| part.1.status).find(|&status| status != Status::Optimal);
        let is_whole = folds.is_empty() || seen.len() == rows.len();
        let status = if is_whole { shortfall.unwrap_or(Status::Optimal) } else { whole.cut_off() };
        let (_, (_, function)) = trained.swap_remove(0);
        Ok((Function { status, ..function }, calibration))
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
