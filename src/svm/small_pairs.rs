//! Trains a batch of small pairs of classes on their whole Gram matrices, with nothing derived or allocated for any one pair.
//!
//! A pair lists its first class and then its second. An inner fold is the same pair, with no weight on the rows that it holds out.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::calibration::CALIBRATION_FOLDS;
use super::engine::Engine;
use super::function::Function;
use super::primal::{Primal, largest_nu};
use super::probability::fitted_curve;
use super::rows::fold_key;
use super::series::Series;
use super::shared_dual::SharedDuals;
use super::split::{Batch, Split};
use crate::check::Row;
use crate::error::Result;
use crate::kernel::Kernel;
use crate::method::DENSE_PADDING;
use crate::solve::{RowwiseDual, Workspace};

pub(super) struct SmallPairs<'a, K: Kernel> {
    engine: &'a Engine<K>,
    split: &'a Split<'a, K>,
    duals: &'a SharedDuals,
    dual: Arc<RowwiseDual>,
    first: usize,
    /// The kernel values of the other classes, with a column for each row of the first, and how many rows have been used.
    between: (DMatrix<f64>, usize),
    matrix: Vec<f64>,
    rows: Vec<Row>,
    space: Workspace,
    folds: Folds,
}

#[derive(Default)]
struct Folds {
    /// The rows in the order that they are dealt out in, each with its class and its key.
    order: Vec<(usize, u64, usize)>,
    rows: Vec<Row>,
    space: Workspace,
    /// Each row's held-out value, label and weight.
    values: Vec<f64>,
    labels: Vec<f64>,
    weights: Vec<f64>,
}

impl<'a, K: Kernel> SmallPairs<'a, K> {
    /// `None` unless the batch is of small pairs.
    pub(super) fn new(
        engine: &'a Engine<K>,
        split: &'a Split<'a, K>,
        batch: &Batch,
        duals: &'a SharedDuals,
    ) -> Result<Option<Self>> {
        if !split.is_small(batch.first, batch.seconds.start) {
            return Ok(None);
        }
        let Some(dual) = engine.shared_dual(&split.rows.points, duals)? else { return Ok(None) };
        let [firsts, seconds] = [batch.first..batch.first + 1, batch.seconds.clone()]
            .map(|classes| split.rows.points.subset(split.members[classes].iter().flatten().copied()));
        let between = engine.kernel.block(&seconds, &firsts);
        Ok((between.shape() == (seconds.len(), firsts.len())).then(|| Self {
            engine,
            split,
            duals,
            dual,
            first: batch.first,
            between: (between, 0),
            matrix: Vec::new(),
            rows: Vec::new(),
            space: Workspace::default(),
            folds: Folds::default(),
        }))
    }

    /// Adds the batch's next pair to the series, and tells whether it could. `start` is empty, or has its coefficients.
    pub(super) fn train(
        &mut self,
        second: usize,
        calibrates: bool,
        start: &[f64],
        series: &mut Series,
    ) -> Result<bool> {
        self.load(second);
        let (engine, problem) = (self.engine, (&self.rows[..], &self.matrix[..]));
        let found =
            self.dual.solve_dense(problem, start, engine.settings.tolerance, &mut self.space, &|found| {
                engine.accepts(found)
            });
        let Some(found) = found else { return Ok(false) };
        if calibrates {
            let Some(curve) = self.curve(second)? else { return Ok(false) };
            series.calibration.push_curve(curve);
        }
        series.push(
            self.space.point.coefficients.iter().map(|beta| beta / found.outputs[1]),
            Function::of_shared(found),
        );
        Ok(true)
    }

    fn load(&mut self, second: usize) {
        let (Split { rows, members, within, .. }, (between, used)) = (self.split, &mut self.between);
        self.rows.clear();
        for (kind, class) in [self.first, second].into_iter().enumerate() {
            self.rows.extend(members[class].iter().map(|&row| Row { kind, weight: rows.weights[row] }));
        }
        let (middle, order) = (members[self.first].len(), self.rows.len());
        let (stride, length, between) =
            (order.next_multiple_of(DENSE_PADDING), between.nrows(), &between.as_slice()[*used..]);
        *used += order - middle;
        self.matrix.clear();
        self.matrix.resize(order * stride, 0.0);
        let (upper, lower) = self.matrix.split_at_mut(middle * stride);
        let [firsts, seconds] = [self.first, second].map(|class| within[class].as_slice());
        for i in 0..middle {
            let (own, others) = upper[i * stride..][..order].split_at_mut(middle);
            own.copy_from_slice(&firsts[i * middle..][..middle]);
            others.copy_from_slice(&between[i * length..][..others.len()]);
        }
        for j in 0..order - middle {
            let (others, own) = lower[j * stride..][..order].split_at_mut(middle);
            others.iter_mut().enumerate().for_each(|(i, entry)| *entry = between[i * length + j]);
            own.copy_from_slice(&seconds[j * own.len()..][..own.len()]);
        }
    }

    /// Orders the rows as [`Rows::folds`](super::rows::Rows::folds) would, which numbers them as they come in the data.
    fn deal(&mut self, second: usize) {
        let (classes, order) =
            ([self.first, second].map(|class| &self.split.members[class]), &mut self.folds.order);
        order.clear();
        for kind in 0..2 {
            let mut others = classes[1 - kind].iter().peekable();
            let mut place = 0;
            for row in classes[kind] {
                while others.next_if(|&other| other < row).is_some() {
                    place += 1;
                }
                order.push((kind, fold_key(self.engine.seed, place), order.len()));
                place += 1;
            }
        }
        order.sort_unstable_by_key(|row| (row.0, row.1));
    }

    /// The curve that fits the pair's held-out values. Each fold starts from the pair's own solution.
    fn curve(&mut self, second: usize) -> Result<Option<[f64; 2]>> {
        self.deal(second);
        let (engine, Folds { order, rows, space, values, labels, weights }) = (self.engine, &mut self.folds);
        values.resize(order.len(), 0.0);
        labels.clear();
        labels.extend(self.rows.iter().map(|row| 2.0 * row.kind as f64 - 1.0));
        let count = CALIBRATION_FOLDS.min(order.len());
        for fold in 0..count {
            let held_out = || order[fold..].iter().step_by(count).map(|row| row.2);
            rows.clone_from(&self.rows);
            held_out().for_each(|k| rows[k].weight = 0.0);
            if let Some(absent) =
                (0..2).find(|&kind| rows.iter().all(|row| row.kind != kind || row.weight == 0.0))
            {
                held_out().for_each(|k| values[k] = 1.0 - 2.0 * absent as f64);
                continue;
            }
            let mut lowered = None;
            if let Primal::NuMargin { nu } = engine.primal {
                weights.clear();
                weights.extend(rows.iter().map(|row| row.weight));
                if let most = largest_nu(labels, weights)
                    && most < nu
                {
                    let engine = Engine { primal: Primal::NuMargin { nu: most }, ..engine.clone() };
                    lowered = engine.shared_dual(&self.split.rows.points, self.duals)?;
                }
            }
            let (dual, start) = (lowered.as_ref().unwrap_or(&self.dual), &self.space.point.coefficients);
            let found =
                dual.solve_dense((rows, &self.matrix), start, engine.settings.tolerance, space, &|found| {
                    engine.accepts(found)
                });
            let Some([bias, unit]) = found.map(|found| found.outputs) else { return Ok(None) };
            held_out().for_each(|k| values[k] = (space.point.values[k] + bias) / unit);
        }
        weights.clear();
        weights.extend(self.rows.iter().map(|row| row.weight));
        Ok(Some(fitted_curve(values, labels, weights)))
    }
}
