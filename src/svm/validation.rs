//! Cross-validation, of one setting or of a grid of them.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::engine::Engine;
use super::rows::Rows;
use super::share::Share;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::linalg::Alarm;
use crate::linalg::vector::norm_inf;
use crate::status::Status;

/// The multiplications that a support vector or a function adds to a prediction, roughly.
const TERM_COST: usize = 100;

/// The kernels and values of `C` to try, in every combination.
#[derive(Clone, Debug)]
#[must_use]
pub struct Grid<K> {
    kernels: Vec<K>,
    costs: Vec<f64>,
    folds: usize,
}

impl<K> Grid<K> {
    /// With five folds. Each `C` starts from the solution for the one before, so list them in increasing order.
    pub fn new(costs: impl IntoIterator<Item = f64>, kernels: impl IntoIterator<Item = K>) -> Self {
        Self { kernels: kernels.into_iter().collect(), costs: costs.into_iter().collect(), folds: 5 }
    }

    /// The number of folds, at least 2.
    pub fn folds(self, folds: usize) -> Self {
        Self { folds, ..self }
    }
}

/// What the search of a [`Grid`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning<T> {
    /// The trainer with the best kernel and `C`. Of equals it has the first `C`, and then the first kernel.
    pub trainer: T,
    /// Their places in the grid, as (`C`, kernel).
    pub best: (usize, usize),
    /// A row for each `C` and a column for each kernel: the share of held-out rows that are misclassified, or their mean
    /// squared error, by sample weight. It is NaN where training did not converge.
    pub errors: DMatrix<f64>,
}

impl<K: Kernel> Engine<K> {
    /// Each row's output from the machine of the fold that held it out.
    pub(super) fn held_out_outputs(&self, rows: &Rows<K::Input>, folds: usize) -> Result<Vec<f64>> {
        let (folds, mut outputs) = (rows.folds(folds, self.seed)?, vec![0.0; rows.len()]);
        let of_fold = |k: usize, share: &Share<'_>| self.try_fold(rows, &folds[k], &mut Vec::new(), share);
        let found = self.within_limits(rows, folds.len(), |share| {
            share.divide(&vec![rows.len(); folds.len()], of_fold)
        })?;
        folds.iter().flatten().zip(found.concat()).for_each(|(&row, output)| outputs[row] = output);
        Ok(outputs)
    }

    /// Trains without some rows, from `starts`, which become the result's coefficients, and gives those rows' outputs.
    fn try_fold(
        &self,
        rows: &Rows<K::Input>,
        held_out: &[usize],
        starts: &mut Vec<Vec<f64>>,
        share: &Share<'_>,
    ) -> Result<Vec<f64>> {
        let cut_short = |status: Status| Err(Error::NotOptimal { status, caveat: None });
        if share.is_over() {
            return cut_short(Status::TimeLimit);
        }
        let (fit, coefficients) =
            Self { certifies: false, ..self.clone() }.train(&rows.without(held_out), false, starts, share)?;
        *starts = coefficients;
        if matches!(fit.status, Status::TimeLimit | Status::IterationLimit) {
            return cut_short(fit.status);
        }
        let mut outputs = Vec::new();
        for part in
            Alarm::parts(held_out.len(), TERM_COST * (fit.model.centres.len() + fit.model.biases.len()))
        {
            if part.start > 0 && share.is_over() {
                return cut_short(Status::TimeLimit);
            }
            outputs.extend(fit.model.outputs(&rows.points.subset(held_out[part].iter().copied()))?);
        }
        Ok(outputs)
    }

    pub(super) fn tune(
        &self,
        rows: &Rows<K::Input>,
        Grid { kernels, costs, folds }: Grid<K>,
    ) -> Result<Tuning<Self>> {
        if !self.primal.has_cost() {
            return Err(Error::Unsupported {
                what: "tuning a primal that has no `C`".into(),
                advice: "cross-validate each setting",
            });
        }
        if kernels.is_empty() || costs.is_empty() {
            return Err(Error::argument("a grid", "of at least one kernel and one C", "empty"));
        }
        let (kernels, folds) =
            (Vec::from_iter(kernels.into_iter().map(Arc::new)), rows.folds(folds, self.seed)?);
        let at = |cost: usize, kernel: usize| Self {
            kernel: Arc::clone(&kernels[kernel]),
            cost: costs[cost],
            ..self.clone()
        };
        let weight = |row: usize| self.sample_weights.as_ref().map_or(1.0, |weights| weights[row]);
        let loss = |(&row, output): (&usize, f64)| {
            weight(row)
                * if rows.classes > 0 {
                    f64::from(output != rows.targets[row])
                } else {
                    (output - rows.targets[row]).powi(2)
                }
        };
        let path = |k: usize, share: &Share<'_>| {
            let (fold, mut starts, mut losses) =
                (&folds[k % folds.len()], Vec::<Vec<f64>>::new(), vec![f64::NAN; costs.len()]);
            for cost in 0..costs.len() {
                starts.iter_mut().for_each(|start| follow(start, costs[cost] / costs[cost - 1]));
                match at(cost, k / folds.len()).try_fold(rows, fold, &mut starts, &share.silent()) {
                    Ok(outputs) => losses[cost] = fold.iter().zip(outputs).map(loss).sum(),
                    // A larger C would be harder still.
                    Err(Error::NotOptimal { .. }) => break,
                    Err(error) => return Err(error),
                }
                (share.pulse)((cost + 1) as f64 / costs.len() as f64);
            }
            Ok(losses)
        };
        let paths = vec![rows.len(); kernels.len() * folds.len()];
        let losses = self.within_limits(rows, paths.len(), |share| share.divide(&paths, path))?;
        let total: f64 = (0..rows.len()).map(weight).sum();
        let errors = DMatrix::from_fn(costs.len(), kernels.len(), |cost, kernel| {
            losses[kernel * folds.len()..][..folds.len()].iter().map(|path| path[cost]).sum::<f64>() / total
        });
        let cells = (0..costs.len()).flat_map(|cost| (0..kernels.len()).map(move |kernel| (cost, kernel)));
        let best =
            cells.filter(|&cell| !errors[cell].is_nan()).min_by(|&a, &b| errors[a].total_cmp(&errors[b]));
        let status = match (self.settings.time_limit, self.settings.max_iterations) {
            (Some(_), _) => Status::TimeLimit,
            (_, Some(_)) => Status::IterationLimit,
            _ => Status::Inaccurate,
        };
        let best = best.ok_or(Error::NotOptimal { status, caveat: None })?;
        Ok(Tuning { trainer: at(best.0, best.1), best, errors })
    }
}

/// Coefficients for a `C` that is `ratio` times their own. They grow with it if most of them are at their bound.
fn follow(coefficients: &mut [f64], ratio: f64) {
    let (largest, count) = (norm_inf(coefficients), |holds: &dyn Fn(f64) -> bool| {
        coefficients.iter().filter(|beta| holds(beta.abs())).count()
    });
    if ratio < 1.0 || 2 * count(&|size| size == largest) > count(&|size| size > 0.0) {
        coefficients.iter_mut().for_each(|beta| *beta *= ratio);
    }
}
