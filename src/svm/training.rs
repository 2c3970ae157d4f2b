//! Trains a machine: one function, or one for each pair of classes, shared out among the threads.

use std::sync::Arc;
use std::time::Instant;

use super::calibration::CALIBRATION_FOLDS;
use super::engine::Engine;
use super::function::Function;
use super::machine::Machine;
use super::primal::Primal;
use super::probability::Calibration;
use super::rows::Rows;
use super::shapes::Shapes;
use super::share::Share;
use super::split::Split;
use super::{Fit, Intake, Parameters, memory};
use crate::enclosure::{Certificate, Unproved};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::linalg::{Sparse, Threads};
use crate::solver::Statistics;
use crate::status::Status;

/// A machine, and for each of its functions the coefficients of that function's rows.
pub(super) type Trained<K> = (Fit<Machine<K>>, Vec<Vec<f64>>);

/// One trained function, with the numbers of its rows.
struct Part {
    number: usize,
    rows: Vec<usize>,
    function: Function,
    calibration: Calibration,
}

impl<K: Kernel> Engine<K> {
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
        let split = Split::new(rows, self.uses_shapes().then_some(&*self.kernel));
        let (batches, whole) = (split.batches(), share);
        let size = |batch: &Vec<usize>| batch.iter().map(|&k| split.size(k).pow(2)).sum::<usize>().isqrt();
        let train_batch = |k: usize, share: &Share<'_>| {
            let mut parts = Vec::with_capacity(batches[k].len());
            for (&number, (own, rows)) in batches[k].iter().zip(split.parts(&batches[k])) {
                if !parts.is_empty() && whole.is_over() {
                    break;
                }
                let start = starts.get(number).map(|start| &start[..]);
                let (function, calibration) = self.train_part(&rows, calibrates, start, share)?;
                parts.push(Part { number, rows: own, function, calibration });
                (share.pulse)(parts.len() as f64 / batches[k].len() as f64);
            }
            Ok(parts)
        };
        let done = share.divide_while(
            &Vec::from_iter(batches.iter().map(size)),
            || !whole.is_over(),
            train_batch,
        )?;
        let parts = || done.iter().flat_map(|batch| &batch.1);

        let (mut machine, support) = self.assembled(rows, split.len(), parts(), share.threads);
        scaling.into_iter().for_each(|scaling| machine.set_scaling(scaling));
        let (functions, is_whole) = (|| parts().map(|part| &part.function), parts().count() == split.len());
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
        let mut iterations = vec![0; split.len()];
        parts().for_each(|part| iterations[part.number] = part.function.iterations);
        let fit = Fit {
            model: machine,
            status: if is_whole { shortfall.unwrap_or(at_best) } else { share.cut_off() },
            support,
            primal_objective,
            dual_objective,
            gap: primal_objective - dual_objective,
            certificate: functions()
                .try_fold(proved, |sum, function| Some(sum.plus(function.certificate.as_deref()?)))
                .filter(|_| self.certifies),
            statistics: Statistics {
                iterations: functions().map(|function| function.iterations).sum(),
                elapsed: started.elapsed(),
                algorithm: None,
            },
            iterations,
        };
        let mut coefficients = vec![Vec::new(); if is_whole { split.len() } else { 0 }];
        for part in done.into_iter().filter(|_| is_whole).flat_map(|batch| batch.1) {
            coefficients[part.number] = part.function.coefficients;
        }
        Ok((fit, coefficients))
    }

    /// The machine of `count` functions, and the rows that are its support vectors. A function that has no part is zero.
    fn assembled<'a>(
        &self,
        rows: &Rows<K::Input>,
        count: usize,
        parts: impl Iterator<Item = &'a Part>,
        threads: Threads,
    ) -> (Machine<K>, Vec<usize>) {
        let (mut triplets, mut biases, mut calibration) = (Vec::new(), vec![0.0; count], Calibration::None);
        let mut remainders = Vec::new();
        for Part { number: k, rows, function, calibration: own } in parts {
            let terms = rows.iter().zip(&function.coefficients).filter(|term| *term.1 != 0.0);
            triplets.extend(terms.map(|(&row, &beta)| (*k as u32, row as u32, beta)));
            remainders.extend(function.remainder.clone().map(|own| (*k, own)));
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
            remainders,
            biases,
            is_nu: matches!(self.primal, Primal::NuMargin { .. } | Primal::NuTube { .. }),
            parameters: Some(Parameters::of(&self.primal, self.cost)),
            intake: Intake::default(),
            calibration,
            threads,
        };
        (machine, support)
    }
}
