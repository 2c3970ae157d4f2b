//! The numbers of a factor: computing them, and solving with them.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use pulp::{Arch, Simd, WithSimd};

use super::layout::Layout;
use super::pivots::Pending;
use super::schedule::Schedule;
use super::tile::{EMPTY_STRIP, Strip, TILE, Tile};
use crate::linalg::aligned::Aligned;
use crate::linalg::threads::Crew;
use crate::linalg::{Alarm, Threads};

pub(super) struct Factor {
    pub(super) layout: Layout,
    pub(super) values: Aligned<f64>,
    /// For the rows of one supernode that are columns of another.
    scratch: Aligned<f64>,
    pub(super) arch: Arch,
    threads: Threads,
    schedule: Schedule,
}

impl Factor {
    pub(super) fn new(layout: Layout, threads: Threads) -> Self {
        let widest = layout.supernodes.iter().map(|supernode| supernode.columns.len()).max().unwrap_or(0);
        let scratch = Aligned::zeros(widest * (widest.next_multiple_of(TILE) + TILE));
        let (values, schedule) = (Aligned::zeros(layout.length), Schedule::new(&layout));
        Self { layout, values, scratch, arch: Arch::new(), threads, schedule }
    }

    /// Turns the matrix in `values` into its factor. Returns whether it got to the end before the alarm.
    pub(super) fn eliminate(&mut self, mut pivots: Pending<'_>, alarm: &Alarm) -> bool {
        self.layout.thin.factor(&mut self.values, &mut pivots);
        pivots.take(self.layout.thin.columns);
        if self.layout.supernodes.is_empty() {
            true
        } else if self.threads.for_sharing(self.schedule.work) == 1 {
            self.eliminate_in_turn(pivots, alarm)
        } else {
            self.eliminate_together(pivots, alarm)
        }
    }

    fn eliminate_in_turn(&mut self, mut pivots: Pending<'_>, alarm: &Alarm) -> bool {
        let (Self { layout, values, scratch, arch, .. }, mut strip) = (self, EMPTY_STRIP);
        layout.supernodes.iter().enumerate().all(|(k, supernode)| {
            let (earlier, own) = values[..supernode.start + supernode.length()].split_at_mut(supernode.start);
            let finished = |source: usize| layout.supernodes[source].tiles(earlier);
            let own = (k, own, &mut pivots.take(supernode.columns.len()));
            arch.dispatch(Eliminate {
                layout,
                finished,
                own,
                scratch: (scratch.as_chunks_mut().0, &mut strip),
            });
            !alarm.has_rung()
        })
    }

    /// Each supernode takes its updates in one order, whichever thread has it, so the factor is the same as on one.
    fn eliminate_together(&mut self, mut pivots: Pending<'_>, alarm: &Alarm) -> bool {
        let Self { layout, values, scratch, arch, threads, schedule } = self;
        let mut rest = &mut values[layout.supernodes[0].start..];
        let mut parts = Vec::from_iter(layout.supernodes.iter().enumerate().map(|(k, supernode)| {
            let own = rest.split_off_mut(..supernode.length()).expect("the supernodes follow each other");
            (k, own, pivots.take(supernode.columns.len()))
        }));
        parts.sort_by_key(|part| schedule.jobs[part.0]);
        let (published, is_cut_off) = (vec![OnceLock::<&[Tile]>::new(); parts.len()], AtomicBool::new(false));
        let crew = Crew::default();
        let finished = |source: usize| crew.wait_for(|| published[source].get().copied());
        let jobs = parts.chunk_by_mut(|a, b| schedule.jobs[a.0] == schedule.jobs[b.0]);
        threads.share_out(schedule.work, jobs, |jobs| {
            let (_member, mut scaled, mut strip) =
                (crew.join(), Aligned::<f64>::zeros(scratch.len()), EMPTY_STRIP);
            for (k, own, pivots) in jobs.flatten() {
                if alarm.has_rung() {
                    is_cut_off.store(true, Relaxed);
                } else {
                    let scratch = (scaled.as_chunks_mut().0, &mut strip);
                    arch.dispatch(Eliminate { layout, finished, own: (*k, own, pivots), scratch });
                }
                published[*k].get_or_init(|| std::mem::take(own).as_chunks().0);
            }
        });
        !is_cut_off.into_inner()
    }

    /// `x` has one entry to spare at its end, which is zero.
    pub(super) fn solve(&mut self, inverse_pivots: &[f64], x: &mut [f64]) {
        self.layout.thin.forward(&self.values, x);
        self.arch.dispatch(Solve(self, inverse_pivots, x));
        self.layout.thin.backward(&self.values, x);
    }
}

/// Updates one supernode, given by its number, its values and its pivots, and factors it.
struct Eliminate<'a, 'p, F> {
    layout: &'a Layout,
    finished: F,
    own: (usize, &'a mut [f64], &'a mut Pending<'p>),
    scratch: (&'a mut [Tile], &'a mut Strip),
}

impl<'v, F: Fn(usize) -> &'v [Tile]> WithSimd for Eliminate<'_, '_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { layout, finished, own: (k, values, pivots), scratch: (scaled, strip) } = self;
        for update in &layout.updates[k] {
            let source = (&layout.supernodes[update.source], finished(update.source));
            update.apply(simd, source, (&layout.supernodes[k], values, pivots), (scaled, strip));
        }
        layout.supernodes[k].factor(simd, values.as_chunks_mut().0, pivots, (scaled, strip));
    }
}

struct Solve<'a>(&'a mut Factor, &'a [f64], &'a mut [f64]);

impl WithSimd for Solve<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(Factor { layout, values, scratch, .. }, inverse_pivots, x) = self;
        let (values, sums) = (&values[..], scratch.as_chunks_mut().0);
        for supernode in &layout.supernodes {
            supernode.forward(simd, values, x);
        }
        x.iter_mut().zip(inverse_pivots).for_each(|(x, inverse)| *x *= inverse);
        for supernode in layout.supernodes.iter().rev() {
            supernode.backward(simd, values, x, sums);
        }
    }
}
