//! Trains a machine: one function, or one for each pair of classes, shared out among the threads.

use std::sync::Arc;
use std::time::Instant;

use super::calibration::CALIBRATION_FOLDS;
use super::engine::Engine;
use super::machine::Machine;
use super::pairs::pair_number;
use super::primal::Primal;
use super::probability::Calibration;
use super::rows::Rows;
use super::series::Series;
use super::share::Share;
use super::shared_dual::SharedDuals;
use super::small_pairs::SmallPairs;
use super::split::{Batch, Split};
use super::{Fit, Intake, Parameters, memory};
use crate::enclosure::{Certificate, Unproved};
use crate::error::Result;
use crate::kernel::Kernel;
use crate::linalg::{Sparse, Threads};
use crate::solver::Statistics;
use crate::status::Status;

/// A machine, and the coefficients of each batch of its functions.
pub(super) type Trained<K> = (Fit<Machine<K>>, Vec<Vec<f64>>);

impl<K: Kernel> Engine<K> {
    /// Runs a whole job, of so many fits on these rows, within the limits, which count from now.
    pub(super) fn within_limits<R>(
        &self,
        rows: &Rows<K::Input>,
        fits: usize,
        job: impl FnOnce(&Share<'_>) -> Result<R>,
    ) -> Result<R> {
        let settings = memory::for_training(&self.primal, rows, fits, &self.settings)?;
        job(&Share::whole(&settings, &SharedDuals::default(), &|fraction| {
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

    /// `starts` is empty, or has coefficients for each batch.
    pub(super) fn train(
        &self,
        rows: &Rows<K::Input>,
        calibrates: bool,
        starts: &[Vec<f64>],
        share: &Share<'_>,
    ) -> Result<Trained<K>> {
        let (started, (scaled, scaling)) = (Instant::now(), self.scaled(rows)?.unzip());
        let rows = scaled.as_ref().unwrap_or(rows);
        let split = Split::new(rows, self.shares_a_dual().then_some(&*self.kernel));
        let (batches, whole) = (split.batches(), share);
        let size = |batch: &Batch| {
            batch.seconds.clone().map(|second| split.size(batch.first, second).pow(2)).sum::<usize>().isqrt()
        };
        let train_batch = |k: usize, share: &Share<'_>| {
            let start = starts.get(k).map_or(&[][..], Vec::as_slice);
            self.train_batch((&split, &batches[k]), calibrates, start, [whole, share])
        };
        let mut done = Vec::from_iter(batches.iter().map(|_| Series::default()));
        for (k, series) in
            share.divide_while(&Vec::from_iter(batches.iter().map(size)), || !whole.is_over(), train_batch)?
        {
            done[k] = series;
        }

        let (mut machine, support) = self.assembled(&split, &batches, &done, share.threads);
        scaling.into_iter().for_each(|scaling| machine.set_scaling(scaling));
        let is_whole =
            batches.iter().zip(&done).all(|(batch, series)| series.biases.len() == batch.seconds.len());
        let [primal_objective, dual_objective] = match is_whole {
            true => [0, 1].map(|side| done.iter().map(|series| series.objectives[side]).sum::<f64>()),
            false => [f64::INFINITY, f64::NEG_INFINITY],
        };
        let at_best = if self.is_stationary() { Status::Stationary } else { Status::Optimal };
        let shortfall = done.iter().find_map(|series| series.shortfall);
        let proved = match is_whole {
            true => Certificate::exactly(0.0),
            false => Certificate::unproved(Unproved::TimeLimit, Unproved::TimeLimit),
        };
        let iterations = end_to_end(&batches, done.iter().map(|series| &series.iterations));
        let fit = Fit {
            model: machine,
            status: if is_whole { shortfall.unwrap_or(at_best) } else { share.cut_off() },
            support,
            primal_objective,
            dual_objective,
            gap: primal_objective - dual_objective,
            certificate: self.certifies.then(|| {
                done.iter().flat_map(|series| &series.certificates).fold(proved, |sum, next| sum.plus(next))
            }),
            statistics: Statistics {
                iterations: iterations.iter().sum(),
                elapsed: started.elapsed(),
                algorithm: None,
            },
            iterations,
        };
        Ok((fit, done.into_iter().filter(|_| is_whole).map(|series| series.coefficients).collect()))
    }

    /// As many of its functions as the `whole` job has time for. `starts` is empty, or has their coefficients.
    fn train_batch(
        &self,
        (split, batch): (&Split<'_, K>, &Batch),
        calibrates: bool,
        mut starts: &[f64],
        [whole, share]: [&Share<'_>; 2],
    ) -> Result<Series> {
        let (mut series, first) = (Series::default(), batch.first);
        series
            .coefficients
            .reserve_exact(batch.seconds.clone().map(|second| split.size(first, second)).sum());
        let mut small =
            if share.is_over() { None } else { SmallPairs::new(self, split, batch, share.duals)? };
        for second in batch.seconds.clone() {
            if second > batch.seconds.start && whole.is_over() {
                break;
            }
            let start = starts.split_off(..split.size(first, second)).unwrap_or_default();
            if small.as_mut().map(|small| small.train(second, calibrates, start, &mut series)).transpose()?
                != Some(true)
            {
                self.train_pair((split, first, second), calibrates, start, share, &mut series)?;
            }
            if self.progress.is_some() {
                (share.pulse)(series.biases.len() as f64 / batch.seconds.len() as f64);
            }
        }
        Ok(series)
    }

    /// Adds a pair to the series. Its own primal has the rows as they come in the data, and the series has them class by class.
    fn train_pair(
        &self,
        (split, first, second): (&Split<'_, K>, usize, usize),
        calibrates: bool,
        start: &[f64],
        share: &Share<'_>,
        series: &mut Series,
    ) -> Result<()> {
        let (own, rows) = split.part(first, second);
        let mut places = Vec::from_iter(0..own.len());
        places.sort_by_key(|&k| split.rows.class_of(own[k]));
        let mut in_order = vec![0.0; start.len()];
        places.iter().zip(start).for_each(|(&k, &beta)| in_order[k] = beta);
        let (mut function, calibration) = self
            .train_part(&rows, calibrates, (!start.is_empty()).then_some(&in_order), share)
            .map_err(|error| split.rows.blame(error, first, second))?;
        let coefficients = std::mem::take(&mut function.coefficients);
        series.push(places.iter().map(|&k| coefficients[k]), function);
        series.calibration.append(&calibration);
        Ok(())
    }

    /// The machine, and the rows that are its support vectors. A function that was not trained is zero.
    fn assembled(
        &self,
        split: &Split<'_, K>,
        batches: &[Batch],
        done: &[Series],
        threads: Threads,
    ) -> (Machine<K>, Vec<usize>) {
        let biases = end_to_end(batches, done.iter().map(|series| &series.biases));
        let has_curves = done.iter().any(|series| matches!(series.calibration, Calibration::Curves(_)));
        let mut calibration = if has_curves {
            Calibration::Curves(Vec::with_capacity(biases.len()))
        } else {
            Calibration::None
        };
        let (mut of_functions, mut remainders) = (Vec::with_capacity(biases.len()), Vec::new());
        for (batch, series) in batches.iter().zip(done) {
            remainders.extend(series.remainders.iter().map(|(k, own)| (of_functions.len() + k, own.clone())));
            let mut rest = &series.coefficients[..];
            of_functions.extend(
                batch
                    .seconds
                    .clone()
                    .map(|second| rest.split_off(..split.size(batch.first, second)).unwrap_or_default()),
            );
            calibration.append(&series.calibration);
            calibration.pad(of_functions.len());
        }
        let (Split { rows, members, .. }, mut support, mut counts) =
            (split, Vec::new(), vec![0; split.rows.classes]);
        let entries =
            done.iter().map(|series| series.coefficients.iter().filter(|&&beta| beta != 0.0).count()).sum();
        let mut coefficients = Sparse::with_capacity(biases.len(), rows.len(), entries);
        for (class, own) in members.iter().enumerate() {
            let of_class = |other: usize| {
                let function = pair_number(members.len(), class.min(other), class.max(other));
                let start = if other < class { members[other].len() } else { 0 };
                Some((function, of_functions[function].get(start..start + own.len())?))
            };
            let functions =
                Vec::from_iter((0..members.len()).filter(|&other| other != class).filter_map(of_class));
            for (k, &row) in own.iter().enumerate() {
                let column = functions
                    .iter()
                    .map(|(function, betas)| (*function, betas[k]))
                    .filter(|term| term.1 != 0.0);
                if column.clone().next().is_some() {
                    coefficients.push_column(column);
                    support.push(row);
                    counts.get_mut(class).into_iter().for_each(|count| *count += 1);
                }
            }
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

/// One entry for each function, from those of each batch. A function that was not trained gets zero.
fn end_to_end<'a, T: Copy + Default + 'a>(
    batches: &[Batch],
    entries: impl Iterator<Item = &'a Vec<T>>,
) -> Vec<T> {
    let mut all = Vec::with_capacity(batches.iter().map(|batch| batch.seconds.len()).sum());
    for (batch, own) in batches.iter().zip(entries) {
        all.extend(own);
        all.resize(all.len() + batch.seconds.len() - own.len(), T::default());
    }
    all
}
