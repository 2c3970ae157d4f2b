//! Trains one function together with what turns its values into probabilities.

use super::engine::Engine;
use super::function::Function;
use super::primal::{Primal, largest_nu};
use super::probability::{Calibration, density_marks, fitted_curve, noise_scale};
use super::rows::Rows;
use super::share::Share;
use crate::error::{Error, Result};
use crate::kernel::{Batch, Kernel};
use crate::linalg::{Sparse, Threads};
use crate::status::Status;

/// The folds that probabilities are fitted on.
pub(super) const CALIBRATION_FOLDS: usize = 5;

/// The curve that logistic regression's own values need.
const LOGISTIC: [f64; 2] = [-1.0, 0.0];

impl<K: Kernel> Engine<K> {
    /// One function, with its probabilities if it `calibrates`.
    pub(super) fn train_part(
        &self,
        rows: &Rows<K::Input>,
        calibrates: bool,
        start: Option<&[f64]>,
        share: &Share<'_>,
    ) -> Result<(Function, Calibration)> {
        let is_logistic = matches!(self.primal, Primal::Logistic);
        if calibrates && !is_logistic && !self.is_novelty {
            return self.train_calibrated(rows, share);
        }
        let function = self.train_function(rows, start, share)?;
        let calibration = if is_logistic {
            Calibration::Curves(vec![LOGISTIC])
        } else if calibrates {
            let all = Vec::from_iter(0..rows.len());
            let values = self.values_of(&function, rows, (&all, &all), share.threads);
            density_marks(&values, &rows.weights).map_or(Calibration::None, Calibration::Marks)
        } else {
            Calibration::None
        };
        Ok((function, calibration))
    }

    /// The values at some of the rows of a function that was trained on others.
    fn values_of(
        &self,
        function: &Function,
        rows: &Rows<K::Input>,
        (trained, wanted): (&[usize], &[usize]),
        threads: Threads,
    ) -> Vec<f64> {
        let terms =
            trained.iter().copied().zip(function.coefficients.iter().copied()).filter(|term| term.1 != 0.0);
        let values = Batch {
            kernel: &*self.kernel,
            centres: &rows.points.subset(terms.clone().map(|term| term.0)),
            coefficients: &Sparse::row(terms.map(|term| term.1)),
            remainders: function.remainder.clone().map(|remainder| (0, remainder)).as_slice(),
        }
        .values(&rows.points.subset(wanted.iter().copied()), threads);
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
        let folds = if rows.len() < 2 { Vec::new() } else { rows.folds(CALIBRATION_FOLDS, self.seed)? };
        // The function itself comes first, so that it is the folds that a time limit leaves out.
        let (sizes, whole) = (vec![rows.len(); folds.len() + 1], share);
        let mut trained = share.divide_while(
            &sizes,
            || !whole.is_over(),
            |k, share| {
                let Some(held_out) = k.checked_sub(1).map(|fold| &folds[fold]) else {
                    return Ok((Vec::new(), self.train_function(rows, None, share)?));
                };
                let function = self.train_inner_fold(&rows.without(held_out), share)?;
                if whole.is_over() {
                    return Ok((Vec::new(), function));
                }
                let values =
                    self.values_of(&function, rows, (&rows.others(held_out), held_out), share.threads);
                Ok((Vec::from_iter(held_out.iter().copied().zip(values)), function))
            },
        )?;
        let mut found = Vec::from_iter(trained.iter().flat_map(|(_, (values, _))| values.iter().copied()));
        found.sort_by_key(|found| found.0);
        let (seen, values): (Vec<usize>, Vec<f64>) = found.into_iter().unzip();
        let [targets, weights] =
            [&rows.targets, &rows.weights].map(|all| Vec::from_iter(seen.iter().map(|&row| all[row])));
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
