//! Divides a job's threads, memory and time among its parts, and adds up their progress.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use rayon::prelude::*;

use super::shared_dual::SharedDuals;
use crate::error::Result;
use crate::linalg::{Flag, Threads};
use crate::solver::Settings;
use crate::status::Status;

/// The multiplications in training, roughly, over the square of the rows.
const WORK_PER_PAIR_OF_ROWS: f64 = 200.0;

/// What one part of a job may use, and where it reports how much of it is done.
#[derive(Clone, Copy)]
pub(super) struct Share<'a> {
    pub(super) threads: Threads,
    memory: usize,
    deadline: Option<Instant>,
    interrupt: Option<&'a Flag>,
    pub(super) pulse: &'a (dyn Fn(f64) + Sync),
    pub(super) duals: &'a SharedDuals,
}

impl<'a> Share<'a> {
    /// All that the settings allow, from now on.
    pub(super) fn whole(
        settings: &'a Settings,
        duals: &'a SharedDuals,
        pulse: &'a (dyn Fn(f64) + Sync),
    ) -> Self {
        Self {
            threads: settings.threads,
            memory: settings.kernel_memory,
            deadline: settings.alarm().deadline,
            interrupt: settings.interrupt.as_ref(),
            pulse,
            duals,
        }
    }

    pub(super) fn silent(&self) -> Self {
        Self { pulse: &|_| {}, ..*self }
    }

    /// Whether its time has run out, or the job was interrupted.
    pub(super) fn is_over(&self) -> bool {
        self.cut_off() == Status::Interrupted
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// The status of a job that was over before all its parts were begun.
    pub(super) fn cut_off(&self) -> Status {
        let is_interrupted = self.interrupt.is_some_and(|flag| flag.0.load(Ordering::Relaxed));
        if is_interrupted { Status::Interrupted } else { Status::TimeLimit }
    }

    pub(super) fn settings(&self, of_whole: &Settings) -> Settings {
        let time_limit = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        Settings { threads: self.threads, kernel_memory: self.memory, time_limit, ..of_whole.clone() }
    }

    /// Does parts of these sizes, in rows, largest first, and on one thread each if there are enough of them.
    pub(super) fn divide<R: Send>(
        &self,
        sizes: &[usize],
        part: impl Fn(usize, &Share<'_>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        Ok(self.divide_while(sizes, || true, part)?.into_iter().map(|done| done.1).collect())
    }

    /// The same, but after the first, a part is begun only if `may_begin`. Each result comes with the number of its part.
    pub(super) fn divide_while<R: Send>(
        &self,
        sizes: &[usize],
        may_begin: impl Fn() -> bool + Sync,
        part: impl Fn(usize, &Share<'_>) -> Result<R> + Sync,
    ) -> Result<Vec<(usize, R)>> {
        let works = Vec::from_iter(sizes.iter().map(|&size| (size as f64 + 1.0).powi(2)));
        let (total, mut order) = (works.iter().sum::<f64>(), Vec::from_iter(0..sizes.len()));
        order.sort_by_key(|&k| std::cmp::Reverse(sizes[k]));
        let workers = Some(self.threads.for_flops(WORK_PER_PAIR_OF_ROWS * total))
            .filter(|&count| count < sizes.len())
            .unwrap_or(1);
        let threads = if workers > 1 { Threads::AtMost(1) } else { self.threads };
        let (next, done) = (AtomicUsize::new(0), Mutex::new(0.0));
        let work = |_| {
            let (mut results, _ceiling) = (Vec::new(), threads.as_ceiling());
            while let Some(&k) = order.get(next.fetch_add(1, Ordering::Relaxed))
                && (k == order[0] || may_begin())
            {
                let reached = Mutex::new(0.0_f64);
                let pulse = |fraction: f64| {
                    let [mut reached, mut done] =
                        [&reached, &done].map(|lock| lock.lock().unwrap_or_else(PoisonError::into_inner));
                    *done += (fraction - *reached).max(0.0) * works[k] / total;
                    *reached = reached.max(fraction);
                    (self.pulse)(done.min(1.0));
                };
                // A part may take twice its due of the time that is left, so that the last are not starved.
                let left =
                    (1.0 - *done.lock().unwrap_or_else(PoisonError::into_inner)).max(f64::MIN_POSITIVE);
                let (now, due) =
                    (Instant::now(), (2.0 * workers as f64 * works[k] / (total * left)).clamp(0.25, 1.0));
                let deadline =
                    self.deadline.map(|deadline| now + deadline.saturating_duration_since(now).mul_f64(due));
                results.push((
                    k,
                    part(
                        k,
                        &Share { threads, memory: self.memory / workers, deadline, pulse: &pulse, ..*self },
                    ),
                ));
                pulse(1.0);
                if results.last().is_some_and(|result| result.1.is_err()) {
                    next.store(sizes.len(), Ordering::Relaxed);
                }
            }
            results
        };
        let mut results =
            if workers > 1 { (0..workers).into_par_iter().flat_map_iter(work).collect() } else { work(0) };
        results.sort_by_key(|result| result.0);
        results.into_iter().map(|(k, result)| Ok((k, result?))).collect()
    }
}
