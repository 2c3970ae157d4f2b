//! The rows of each function: of each pair of classes, or else all. Those without weight are left out.
//!
//! Small pairs that share their first class are trained as a batch, whose kernel values are computed in one call.

use nalgebra::DMatrix;

use super::kernel_values::KernelValues;
use super::pairs::pairs;
use super::rows::Rows;
use crate::kernel::Kernel;

/// With more rows than this, a pair needs too few of its kernel values to compute them all.
const MOST_ROWS: usize = 200;

/// More pairs in a batch would save little, and leave threads idle at the end.
const MOST_BATCHED: usize = 64;

pub(super) struct Split<'a, K: Kernel> {
    rows: &'a Rows<K::Input>,
    members: Vec<Vec<usize>>,
    pairs: Vec<(usize, usize)>,
    /// Present if small pairs are to know their kernel values, with those within each small class.
    kernel: Option<(&'a K, Vec<DMatrix<f64>>)>,
}

impl<'a, K: Kernel> Split<'a, K> {
    pub(super) fn new(rows: &'a Rows<K::Input>, kernel: Option<&'a K>) -> Self {
        let members = rows.by_class();
        let within = |kernel: &K, class: &[usize]| {
            let points =
                (1..MOST_ROWS).contains(&class.len()).then(|| rows.points.subset(class.iter().copied()));
            points.map_or_else(DMatrix::default, |points| kernel.block(&points, &points))
        };
        let kernel =
            kernel.map(|kernel| (kernel, members.iter().map(|class| within(kernel, class)).collect()));
        Self { rows, members, pairs: pairs(rows.classes).collect(), kernel }
    }

    /// The number of functions.
    pub(super) fn len(&self) -> usize {
        self.pairs.len().max(1)
    }

    /// The number of a function's rows.
    pub(super) fn size(&self, function: usize) -> usize {
        let of_pair =
            |&(first, second): &(usize, usize)| self.members[first].len() + self.members[second].len();
        self.pairs.get(function).map_or(self.members[0].len(), of_pair)
    }

    fn is_small(&self, function: usize) -> bool {
        let has_both = |&(first, second): &(usize, usize)| {
            !(self.members[first].is_empty() || self.members[second].is_empty())
        };
        self.kernel.is_some()
            && self.pairs.get(function).is_some_and(has_both)
            && self.size(function) <= MOST_ROWS
    }

    /// The functions of each batch.
    pub(super) fn batches(&self) -> Vec<Vec<usize>> {
        let (small, large): (Vec<usize>, Vec<usize>) = (0..self.len()).partition(|&k| self.is_small(k));
        let by_first = small.chunk_by(|&a, &b| self.pairs[a].0 == self.pairs[b].0);
        large
            .chunks(1)
            .chain(by_first.flat_map(|run| run.chunks(MOST_BATCHED)))
            .map(<[usize]>::to_vec)
            .collect()
    }

    /// One function's rows, by their numbers and as its primal is to see them.
    pub(super) fn part(&self, function: usize) -> (Vec<usize>, Rows<K::Input>) {
        let Some(&(first, second)) = self.pairs.get(function) else {
            return (self.members[0].clone(), self.rows.subset(&self.members[0]));
        };
        let mut own = [&self.members[first][..], &self.members[second]].concat();
        own.sort();
        let mut pair = self.rows.subset(&own);
        pair.targets.iter_mut().for_each(|class| *class = if *class as usize == second { 1.0 } else { -1.0 });
        (own, pair)
    }

    /// The [`part`](Self::part) of each function in a batch. Small ones know their kernel values.
    pub(super) fn parts(&self, batch: &[usize]) -> impl Iterator<Item = (Vec<usize>, Rows<K::Input>)> {
        let known = self.kernel.as_ref().filter(|_| self.is_small(batch[0])).and_then(|(kernel, within)| {
            let seconds = batch.iter().flat_map(|&k| &self.members[self.pairs[k].1]);
            let firsts = self.rows.points.subset(self.members[self.pairs[batch[0]].0].iter().copied());
            let seconds = self.rows.points.subset(seconds.copied());
            let between = kernel.block(&seconds, &firsts);
            (between.shape() == (seconds.len(), firsts.len())).then_some((within, between))
        });
        let mut next_row = 0;
        batch.iter().map(move |&function| {
            let (own, mut pair) = self.part(function);
            if let Some((within, between)) = &known {
                let (first, second) = self.pairs[function];
                let between = between.rows(next_row, self.members[second].len());
                next_row += between.nrows();
                pair.kernel_values =
                    KernelValues::of_pair(&pair.targets, [&within[first], &within[second]], between);
            }
            (own, pair)
        })
    }
}
