//! When to use more than one thread.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{LazyLock, Mutex, PoisonError};

use super::memory::claim;

/// Below this many multiplications, waking other threads costs more than it saves.
const PARALLEL_FLOPS: f64 = 2e8;

/// The same for jobs that the calling thread shares in.
const SHARED_FLOPS: f64 = 8e6;

/// The address space that a thread takes at once, for its stack and the allocator's arena. It hardly touches it.
const PER_THREAD: usize = 70 << 20;

pub(crate) static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// How many threads a computation may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Threads {
    /// As many as rayon's current pool has, and any [`Ceiling`] allows.
    #[default]
    All,
    AtMost(usize),
}

thread_local! {
    static CEILING: Cell<Threads> = const { Cell::new(Threads::All) };
}

/// While it lives, it is what [`Threads::All`] means on this thread. A limit thus reaches the code that is handed no
/// settings, such as the value of an expression that holds a Gram matrix.
#[must_use]
pub(crate) struct Ceiling {
    outer: Threads,
}

impl Drop for Ceiling {
    fn drop(&mut self) {
        CEILING.set(self.outer);
    }
}

impl Threads {
    pub(crate) fn as_ceiling(self) -> Ceiling {
        Ceiling { outer: CEILING.replace(self.under_ceiling()) }
    }

    fn under_ceiling(self) -> Self {
        if self == Self::All { CEILING.get() } else { self }
    }

    /// One thread, if the whole pool and `needed` bytes would not fit. A limit on the address space is what stops them first.
    pub(crate) fn affordable(self, needed: f64) -> Self {
        let reserved = |bytes: usize| {
            let mut block = Vec::<u8>::new();
            block.try_reserve_exact(bytes).ok().map(|()| block)
        };
        let fits = || {
            // The allocator takes twice an arena's size to align it.
            let pool = std::iter::repeat_n(PER_THREAD, *CORES + 1).chain([needed as usize]);
            std::hint::black_box(pool.map(reserved).collect::<Option<Vec<_>>>()).is_some()
                && claim("the threads", needed).is_ok()
        };
        if self == Self::AtMost(1) || fits() { self } else { Self::AtMost(1) }
    }

    /// How many threads are worth using on a job of this size. Small jobs never start the pool.
    pub(crate) fn for_flops(self, flops: f64) -> usize {
        match self.under_ceiling() {
            _ if flops < PARALLEL_FLOPS => 1,
            Self::AtMost(0 | 1) => 1,
            Self::AtMost(count) => count.min(rayon::current_num_threads()),
            Self::All => rayon::current_num_threads(),
        }
    }

    /// The same for jobs that are [shared out](Self::share_out).
    pub(crate) fn for_sharing(self, flops: f64) -> usize {
        self.for_flops(flops * PARALLEL_FLOPS / SHARED_FLOPS)
    }

    /// Has some threads, this one among them, each call `work` on the jobs that it gets to first. It suits short tasks,
    /// since this thread never sleeps while there is a job.
    pub(crate) fn share_out<J: Send>(
        self,
        flops: f64,
        jobs: impl Iterator<Item = J> + Send,
        work: impl Fn(&mut dyn Iterator<Item = J>) + Sync,
    ) {
        let (jobs, count) = (Mutex::new(jobs), self.for_sharing(flops));
        let worker =
            || work(&mut std::iter::from_fn(|| jobs.lock().unwrap_or_else(PoisonError::into_inner).next()));
        if count == 1 {
            return worker();
        }
        rayon::in_place_scope(|scope| {
            (1..count).for_each(|_| scope.spawn(|_| worker()));
            worker();
        });
    }

    /// [Shares out](Self::share_out) jobs that write to one place. A thread `prepare`s a job in its own `storage`, and `commit`s it
    /// after the earlier ones, so the result is that of one thread. None of these may use threads itself.
    pub(crate) fn in_order<J: Send, S>(
        self,
        flops: f64,
        jobs: impl Iterator<Item = J> + Send,
        storage: impl Fn() -> S + Sync,
        prepare: impl Fn(&J, &mut S) + Sync,
        commit: impl FnMut(J, &S) + Send,
    ) {
        let (committed, commit, crew) = (AtomicUsize::new(0), Mutex::new(commit), Crew::default());
        self.share_out(flops, jobs.enumerate(), |jobs| {
            let (_member, mut own) = (crew.join(), storage());
            for (turn, job) in jobs {
                prepare(&job, &mut own);
                crew.wait_for(|| (committed.load(Acquire) == turn).then_some(()));
                commit.lock().unwrap_or_else(PoisonError::into_inner)(job, &own);
                committed.store(turn + 1, Release);
            }
        });
    }

    pub(crate) fn par(self, flops: f64) -> faer::Par {
        match self.for_flops(flops) {
            1 => faer::Par::Seq,
            count => faer::Par::rayon(count),
        }
    }
}

/// Threads that wait for each other's results. The waits are shorter than waking from a sleep, so they spin.
#[derive(Default)]
pub(super) struct Crew {
    has_panicked: AtomicBool,
}

/// A thread holds this while it works for a crew, so that nobody waits for it after a panic.
pub(super) struct Member<'a>(&'a Crew);

impl Drop for Member<'_> {
    fn drop(&mut self) {
        self.0.has_panicked.fetch_or(std::thread::panicking(), Release);
    }
}

impl Crew {
    pub(super) fn join(&self) -> Member<'_> {
        Member(self)
    }

    /// The thread that is waited for must not enter the pool, where it might take on a job that waits for itself.
    pub(super) fn wait_for<T>(&self, result: impl Fn() -> Option<T>) -> T {
        loop {
            if let Some(result) = result() {
                return result;
            }
            assert!(!self.has_panicked.load(Acquire), "another thread has panicked");
            std::thread::yield_now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_are_committed_in_their_order() {
        let (mut squares, square) = (Vec::new(), |job: &u64, own: &mut u64| *own = job * job);
        Threads::All.in_order(f64::INFINITY, 0..5000, || 0, square, |_, own| squares.push(*own));
        assert!(squares.into_iter().eq((0..5000).map(|job| job * job)));
    }

    #[test]
    #[should_panic]
    fn a_panic_leaves_no_thread_waiting() {
        Threads::All.in_order(f64::INFINITY, 0..5000, || (), |&job, ()| assert_ne!(job, 2500), |_, ()| ());
    }
}
