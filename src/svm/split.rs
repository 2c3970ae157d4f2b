//! The rows of each function: of each pair of classes, or else all. Those without weight are left out.
//!
//! Without classes, all the rows are in the first class of one pair, and its second is empty.

use std::ops::Range;

use nalgebra::DMatrix;

use super::pairs::pairs;
use super::rows::Rows;
use crate::kernel::Kernel;

/// With more rows than this, a pair needs too few of its kernel values to compute them all.
const MOST_ROWS: usize = 256;

/// More pairs in a batch would save little, and leave threads idle at the end.
const MOST_BATCHED: usize = 64;

pub(super) struct Split<'a, K: Kernel> {
    pub(super) rows: &'a Rows<K::Input>,
    pub(super) members: Vec<Vec<usize>>,
    /// The kernel values within each class. They are empty unless one of its pairs is small.
    pub(super) within: Vec<DMatrix<f64>>,
}

/// Functions that follow one another: one pair, or small ones that share their first class.
pub(super) struct Batch {
    pub(super) first: usize,
    pub(super) seconds: Range<usize>,
}

impl<'a, K: Kernel> Split<'a, K> {
    /// No pair is small without a `kernel`.
    pub(super) fn new(rows: &'a Rows<K::Input>, kernel: Option<&K>) -> Self {
        let mut members = rows.by_class();
        members.resize(members.len().max(2), Vec::new());
        let mut sizes = Vec::from_iter(members.iter().map(Vec::len).filter(|&size| size > 0));
        sizes.sort_unstable();
        let within = |class: &Vec<usize>| {
            let smallest_other = sizes.get(usize::from(sizes.first() == Some(&class.len())))?;
            let kernel = kernel.filter(|_| !class.is_empty() && class.len() + smallest_other <= MOST_ROWS)?;
            let points = rows.points.subset(class.iter().copied());
            Some(kernel.block(&points, &points)).filter(|block| block.shape() == (class.len(), class.len()))
        };
        Self {
            rows,
            within: members.iter().map(|class| within(class).unwrap_or_default()).collect(),
            members,
        }
    }

    /// The classes of each function.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        pairs(self.members.len())
    }

    /// The number of a pair's rows.
    pub(super) fn size(&self, first: usize, second: usize) -> usize {
        self.members[first].len() + self.members[second].len()
    }

    pub(super) fn is_small(&self, first: usize, second: usize) -> bool {
        self.size(first, second) <= MOST_ROWS
            && !(self.within[first].is_empty() || self.within[second].is_empty())
    }

    /// In the order of the functions.
    pub(super) fn batches(&self) -> Vec<Batch> {
        let (mut batches, mut is_open) = (Vec::<Batch>::new(), false);
        for (first, second) in self.pairs() {
            let is_small = self.is_small(first, second);
            match batches.last_mut().filter(|last| last.first == first && last.seconds.len() < MOST_BATCHED) {
                Some(last) if is_open && is_small => last.seconds.end += 1,
                _ => batches.push(Batch { first, seconds: second..second + 1 }),
            }
            is_open = is_small;
        }
        batches
    }

    /// A pair's rows, by their numbers and as its primal is to see them.
    pub(super) fn part(&self, first: usize, second: usize) -> (Vec<usize>, Rows<K::Input>) {
        let mut own = [&self.members[first][..], &self.members[second]].concat();
        own.sort();
        let mut pair = self.rows.subset(&own);
        if pair.classes > 0 {
            pair.targets
                .iter_mut()
                .for_each(|class| *class = if *class as usize == second { 1.0 } else { -1.0 });
        }
        (own, pair)
    }
}
