//! Shares the blocks among processes and threads, and keeps the processes in step.
//!
//! Whatever decides the next collective call must be the same in every process, or they would wait for each other without end.
//! So each sum is made in one process and sent to the rest, and failures and limits are agreed on before anyone acts on them.

use std::ops::Range;

use rayon::prelude::*;

use super::communicator::{Communicator, Reduction};
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::status::Status;

/// The reasons to stop that one process may have alone. The last wins.
const STOPS: [Status; 3] = [Status::IterationLimit, Status::TimeLimit, Status::Interrupted];

#[derive(Clone, Copy)]
pub(super) struct Team<'a> {
    communicator: &'a dyn Communicator,
    /// In all the processes together.
    pub(super) blocks: usize,
    threads: usize,
}

/// One of so many runs of nearly equal length that a range is cut into.
fn part(whole: &Range<usize>, number: usize, parts: usize) -> Range<usize> {
    let cut = |k: usize| whole.start + (whole.len() as u128 * k as u128 / parts as u128) as usize;
    cut(number)..cut(number + 1)
}

impl<'a> Team<'a> {
    pub(super) fn new(communicator: &'a dyn Communicator, blocks: usize, threads: Threads) -> Self {
        let team = Self { communicator, blocks, threads: 1 };
        Self { threads: threads.for_flops(f64::INFINITY).min(team.own().len()).max(1), ..team }
    }

    pub(super) fn rank(&self) -> usize {
        self.communicator.rank()
    }

    pub(super) fn size(&self) -> usize {
        self.communicator.size()
    }

    /// Whether this is the process that does what only one need do.
    pub(super) fn leads(&self) -> bool {
        self.rank() == 0
    }

    /// The blocks of this process.
    pub(super) fn own(&self) -> Range<usize> {
        part(&(0..self.blocks), self.rank(), self.size())
    }

    /// The blocks of each of its threads. They never move, so the sums repeat exactly.
    pub(super) fn shares(&self) -> Vec<Range<usize>> {
        (0..self.threads).map(|thread| part(&self.own(), thread, self.threads)).collect()
    }

    /// Has each thread work on its blocks, for which `items` has one entry each. If any process fails, they all do.
    pub(super) fn try_shares<T: Send, R: Send>(
        &self,
        mut items: &mut [T],
        work: impl Fn(Range<usize>, &mut [T]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let split = |share: Range<usize>| {
            (items.split_off_mut(..share.len()).expect("an item for each block"), share)
        };
        let mut jobs = Vec::from_iter(self.shares().into_iter().map(split));
        self.agree(in_parallel(&mut jobs, |(items, share)| work(share.clone(), items)).into_iter().collect())
    }

    /// The same with a result for each block, and an error that names the block.
    pub(super) fn try_blocks<T: Send, R: Send>(
        &self,
        items: &mut [T],
        work: impl Fn(usize, &mut T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let shares = self.try_shares(items, |share, items| {
            let each = share.zip(items).map(|(index, item)| work(index, item).map_err(in_block(index)));
            each.collect::<Result<Vec<R>>>()
        })?;
        Ok(shares.into_iter().flatten().collect())
    }

    /// The same with no items.
    pub(super) fn try_indices<R: Send>(&self, work: impl Fn(usize) -> Result<R> + Sync) -> Result<Vec<R>> {
        self.try_blocks(&mut vec![(); self.own().len()], |index, ()| work(index))
    }

    /// Only the leader is left with the sums.
    pub(super) fn sum_to_leader(&self, values: &mut [f64]) {
        if !values.is_empty() {
            self.communicator.reduce(values, Reduction::Sum);
        }
    }

    pub(super) fn follow_leader(&self, values: &mut [f64]) {
        if !values.is_empty() {
            self.communicator.broadcast(values, 0);
        }
    }

    pub(super) fn sum(&self, values: &mut [f64]) {
        self.sum_to_leader(values);
        self.follow_leader(values);
    }

    pub(super) fn maximum(&self, values: &mut [f64]) {
        if !values.is_empty() {
            self.communicator.reduce(values, Reduction::Maximum);
        }
        self.follow_leader(values);
    }

    /// Both at once, for which the processes wait for each other only once.
    pub(super) fn combine(&self, sums: &mut [f64], maxima: &mut [f64]) {
        self.sum_to_leader(sums);
        self.maximum(maxima);
        self.follow_leader(sums);
    }

    pub(super) fn total(&self, value: f64) -> f64 {
        let mut values = [value];
        self.sum(&mut values);
        values[0]
    }

    pub(super) fn largest(&self, value: f64) -> f64 {
        let mut values = [value];
        self.maximum(&mut values);
        values[0]
    }

    pub(super) fn any(&self, holds: bool) -> bool {
        self.largest(holds.into()) > 0.0
    }

    /// The least number that any process offers.
    pub(super) fn first(&self, offer: Option<usize>) -> Option<usize> {
        let least = -self.largest(offer.map_or(f64::NEG_INFINITY, |number| -(number as f64)));
        least.is_finite().then_some(least as usize)
    }

    /// The limit that has ended the run in any process.
    pub(super) fn stop(&self, own: Option<Status>) -> Option<Status> {
        self.first(STOPS.iter().rev().position(|&reason| Some(reason) == own))
            .map(|k| STOPS[STOPS.len() - 1 - k])
    }

    /// This process's result, unless another has failed. It then gets the message of the first that did.
    pub(super) fn agree<T>(&self, result: Result<T>) -> Result<T> {
        let Some(process) = self.first(result.is_err().then_some(self.rank())) else { return result };
        let message = result.as_ref().err().map(Error::to_string).unwrap_or_default();
        let mut length = [message.len() as f64];
        self.communicator.broadcast(&mut length, process);
        let mut bytes = Vec::from_iter(message.bytes().map(f64::from));
        bytes.resize(length[0] as usize, 0.0);
        self.communicator.broadcast(&mut bytes, process);
        let bytes = Vec::from_iter(bytes.into_iter().map(|byte| byte as u8));
        result.and(Err(Error::InProcess { process, cause: String::from_utf8_lossy(&bytes).into_owned() }))
    }
}

pub(super) fn in_block(block: usize) -> impl Fn(Error) -> Error {
    move |cause| Error::InBlock { block, cause: Box::new(cause) }
}

/// Does each job on a thread of its own, and on no more than one.
pub(super) fn in_parallel<T: Send, R: Send>(jobs: &mut [T], work: impl Fn(&mut T) -> R + Sync) -> Vec<R> {
    let alone = |job: &mut T| {
        let _ceiling = Threads::AtMost(1).as_ceiling();
        work(job)
    };
    match jobs {
        [only] => vec![alone(only)],
        _ => jobs.par_iter_mut().with_max_len(1).map(alone).collect(),
    }
}
