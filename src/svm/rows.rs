//! Training rows, with their labels as numbers, and their division into folds.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::kernel::Dataset;

pub(super) struct Rows<T> {
    pub(super) points: Dataset<T>,
    /// Each row's target, or the number of its class.
    pub(super) targets: Vec<f64>,
    pub(super) weights: Vec<f64>,
    /// 0 unless they are for a classifier.
    pub(super) classes: usize,
    /// Whether they are what a fold trains on.
    pub(super) is_fold: bool,
    /// What errors call the classes.
    pub(super) names: Arc<[String]>,
}

impl<T> Rows<T> {
    pub(super) fn new(
        points: &Dataset<T>,
        targets: Vec<f64>,
        weights: Option<&[f64]>,
        classes: usize,
    ) -> Result<Self> {
        let weights = weights.map_or_else(|| vec![1.0; points.len()], <[f64]>::to_vec);
        for (name, values) in [("labels", &targets), ("sample weights", &weights)] {
            if values.len() != points.len() {
                return Err(Error::argument(
                    format!("the number of {name}"),
                    "that of the points",
                    values.len(),
                ));
            }
        }
        if let Some(row) = targets.iter().position(|target| !target.is_finite()) {
            return Err(Error::argument(format!("the label of row {row}"), "finite", targets[row]));
        }
        match weights.iter().position(|weight| !(*weight >= 0.0 && weight.is_finite())) {
            Some(row) => Err(Error::argument(
                format!("the weight of row {row}"),
                "finite and at least 0",
                weights[row],
            )),
            None => Ok(Self {
                points: points.clone(),
                targets,
                weights,
                classes,
                is_fold: false,
                names: Arc::default(),
            }),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.targets.len()
    }

    pub(super) fn subset(&self, rows: &[usize]) -> Self {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        Self {
            points: self.points.subset(rows.iter().copied()),
            targets: pick(&self.targets),
            weights: pick(&self.weights),
            classes: self.classes,
            is_fold: self.is_fold,
            names: Arc::clone(&self.names),
        }
    }

    /// For each class, or for all as one, the rows that count.
    pub(super) fn by_class(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.classes.max(1)];
        (0..self.len())
            .filter(|&row| self.weights[row] > 0.0)
            .for_each(|row| members[self.class_of(row)].push(row));
        members
    }

    /// In a pair of classes, the label −1 counts as 0.
    pub(super) fn class_of(&self, row: usize) -> usize {
        if self.classes == 0 { 0 } else { self.targets[row] as usize }
    }

    /// For each fold, the rows that it holds out. Every class is dealt out evenly, in an order that the seed decides.
    pub(super) fn folds(&self, count: usize, seed: u64) -> Result<Vec<Vec<usize>>> {
        if count < 2 || self.len() < 2 {
            return Err(Error::argument(
                "the number of folds, and of rows,",
                "at least 2",
                count.min(self.len()),
            ));
        }
        let (mut order, mut folds) = (Vec::from_iter(0..self.len()), vec![Vec::new(); count.min(self.len())]);
        order.sort_by_cached_key(|&row| (self.class_of(row), fold_key(seed, row)));
        order.iter().zip((0..folds.len()).cycle()).for_each(|(&row, fold)| folds[fold].push(row));
        folds.iter_mut().for_each(|fold| fold.sort_unstable());
        Ok(folds)
    }

    /// The rows that a fold trains on.
    pub(super) fn without(&self, held_out: &[usize]) -> Self {
        Self { is_fold: true, ..self.subset(&self.others(held_out)) }
    }

    /// The rows that are not in a sorted list.
    pub(super) fn others(&self, listed: &[usize]) -> Vec<usize> {
        let mut others = Vec::from_iter(0..self.len());
        others.retain(|row| listed.binary_search(row).is_err());
        others
    }

    /// What an error calls ν. One near its limit may suit all the rows and not those of a fold.
    pub(super) fn nu_name(&self) -> &'static str {
        if self.is_fold { "nu, on the rows of each fold," } else { "nu" }
    }

    /// An error from training one of several pairs of classes. If it is about ν, it says which.
    pub(super) fn blame(&self, mut error: Error, first: usize, second: usize) -> Error {
        if let Error::InvalidArgument { name, found, .. } = &mut error
            && self.names.len() > 2
            && name == self.nu_name()
        {
            *found += &format!(" for the classes {} and {}", self.names[first], self.names[second]);
        }
        error
    }
}

/// The rows of a class are dealt out to the folds in the order of this.
pub(super) fn fold_key(seed: u64, row: usize) -> u64 {
    scrambled(scrambled(seed) ^ row as u64)
}

/// SplitMix64's output function. It is fixed here, so that a seed gives the same folds in every release.
fn scrambled(seed: u64) -> u64 {
    let rounds = [(30, 0xBF58_476D_1CE4_E5B9), (27, 0x94D0_49BB_1331_11EB), (31, 1)];
    rounds.iter().fold(seed.wrapping_add(0x9E37_79B9_7F4A_7C15), |bits, &(shift, factor)| {
        (bits ^ (bits >> shift)).wrapping_mul(factor)
    })
}
