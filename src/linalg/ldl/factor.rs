//! The numbers of a factor: computing them, and solving with them.

use pulp::{Arch, Simd, WithSimd};

use super::Pivots;
use super::layout::Layout;
use super::partition::WIDEST_SUPERNODE;
use super::supernode::{Supernode, Update};
use super::tile::{EMPTY_STRIP, TILE, Tile, ZERO};
use crate::linalg::aligned::Aligned;
use crate::linalg::{Alarm, Threads};

pub(super) struct Factor {
    pub(super) layout: Layout,
    pub(super) values: Aligned<f64>,
    /// Scratch storage for the largest supernode.
    scratch: Aligned<f64>,
    sizes: Vec<Tile>,
    pub(super) arch: Arch,
    threads: Threads,
}

impl Factor {
    pub(super) fn new(layout: Layout, threads: Threads) -> Self {
        let largest =
            layout.supernodes.iter().map(|supernode| supernode.length().max(WIDEST_SUPERNODE * TILE)).max();
        let (values, scratch) = (Aligned::zeros(layout.length), Aligned::zeros(largest.unwrap_or(0)));
        let tallest = layout
            .supernodes
            .iter()
            .map(|supernode| supernode.length() / supernode.columns.len() / TILE)
            .max();
        Self { sizes: vec![ZERO; tallest.unwrap_or(0)], layout, values, scratch, arch: Arch::new(), threads }
    }

    /// Turns the matrix in `values` into its factor. Returns whether it got to the end before the alarm.
    pub(super) fn eliminate(&mut self, pivots: &mut Pivots, alarm: &Alarm) -> bool {
        self.layout.thin.factor(&mut self.values, pivots);
        self.layout.supernodes.is_empty() || self.arch.dispatch(Eliminate(self, pivots, alarm))
    }

    /// `x` has one entry to spare at its end, which is zero.
    pub(super) fn solve(&mut self, inverse_pivots: &[f64], x: &mut [f64]) {
        self.layout.thin.forward(&self.values, x);
        self.arch.dispatch(Solve(self, inverse_pivots, x));
        self.layout.thin.backward(&self.values, x);
    }
}

struct Eliminate<'a>(&'a mut Factor, &'a mut Pivots, &'a Alarm);

impl WithSimd for Eliminate<'_> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> bool {
        let Self(
            Factor { layout: Layout { supernodes, .. }, values, scratch, sizes, arch, threads },
            pivots,
            alarm,
        ) = self;
        let mut strip = EMPTY_STRIP;
        for supernode in &*supernodes {
            let (end, flops) = (supernode.start + supernode.length(), supernode.update_flops());
            let (own, later) = values[supernode.start..].split_at_mut(supernode.length());
            let (own, scaled) = (own.as_chunks_mut().0, scratch.as_chunks_mut().0);
            supernode.factor(simd, (own, scaled, sizes), &mut strip, pivots);
            if threads.for_sharing(flops) == 1 {
                for update in &supernode.updates {
                    supernode.apply(simd, update, (own, scaled), &mut strip, (end, later));
                }
            } else {
                // Each update has a supernode of its own to write to, so the result does not depend on who takes it.
                let jobs = supernode.updates.iter().scan((end, later), |(base, rest), update| {
                    let target = &supernodes[update.target];
                    let reached = rest.split_off_mut(..target.start + target.length() - *base)?;
                    Some((update, (std::mem::replace(base, *base + reached.len()), reached)))
                });
                let (factors, arch) = ((&*own, &*scaled), *arch);
                threads.share_out(flops, jobs, |jobs| {
                    jobs.for_each(|(update, target)| {
                        arch.dispatch(Apply(supernode, update, factors, target))
                    });
                });
            }
            if alarm.has_rung() {
                return false;
            }
        }
        true
    }
}

struct Apply<'a>(&'a Supernode, &'a Update, (&'a [Tile], &'a [Tile]), (usize, &'a mut [f64]));

impl WithSimd for Apply<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        self.0.apply(simd, self.1, self.2, &mut { EMPTY_STRIP }, self.3);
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
