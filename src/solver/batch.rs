//! Many solvers, which work side by side.

use std::sync::{Mutex, PoisonError};

use super::settings::Settings;
use crate::error::Result;
use crate::linalg::Threads;

/// Solvers of separate problems, which share out the threads among them. Each has one thread, so the results do not depend on how
/// many there are.
///
/// [`conic::Solver::batch`](crate::conic::Solver::batch) and [`Problem::compile_batch`](crate::Problem::compile_batch) make one.
///
/// ```
/// use karush::prelude::*;
///
/// let mut problem = Problem::new();
/// let (x, target) = (problem.scalar("x"), problem.parameter("target", 0.0, Sign::Any));
/// problem.set_bounds(x, 0.0, 2.5);
/// problem.minimize(square(x - target));
///
/// let mut batch = problem.compile_batch(4, &Settings::new())?;
/// let clipped = batch.map(|k, solver| {
///     solver.set_parameter(target, k as f64 + 1.0)?;
///     solver.solve()?.as_optimal()?.value(x)
/// });
/// assert!((clipped[3].clone()? - 2.5).abs() < 1e-6);
/// # Ok::<(), karush::Error>(())
/// ```
#[derive(Debug)]
pub struct Batch<S> {
    solvers: Vec<S>,
    threads: Threads,
}

impl<S: Send> Batch<S> {
    /// Makes a solver of each input, under settings that give it one thread.
    pub(crate) fn new<I: Send>(
        inputs: impl Iterator<Item = I> + Send,
        settings: &Settings,
        make: impl Fn(I, &Settings) -> Result<S> + Sync,
    ) -> Result<Self> {
        let (threads, own) = (settings.threads, settings.clone().threads(1));
        let solvers =
            share_out(threads, inputs, |_, input| make(input, &own)).into_iter().collect::<Result<_>>()?;
        Ok(Self { solvers, threads })
    }

    /// Calls `work` on each solver with its index, on all the threads that the settings allow. The results are in order.
    pub fn map<R: Send>(&mut self, work: impl Fn(usize, &mut S) -> R + Sync) -> Vec<R> {
        share_out(self.threads, self.solvers.iter_mut(), work)
    }

    /// The solvers, for work that needs no threads.
    pub fn solvers(&mut self) -> &mut [S] {
        &mut self.solvers
    }
}

fn share_out<J: Send, R: Send>(
    threads: Threads,
    jobs: impl Iterator<Item = J> + Send,
    work: impl Fn(usize, J) -> R + Sync,
) -> Vec<R> {
    let done = Mutex::new(Vec::new());
    threads.share_out(f64::INFINITY, jobs.enumerate(), |jobs| {
        let own = Vec::from_iter(jobs.map(|(index, job)| (index, work(index, job))));
        done.lock().unwrap_or_else(PoisonError::into_inner).extend(own);
    });
    let mut done = done.into_inner().unwrap_or_else(PoisonError::into_inner);
    done.sort_unstable_by_key(|result| result.0);
    done.into_iter().map(|result| result.1).collect()
}
