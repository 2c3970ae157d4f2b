//! The blocks of one thread, in batches, and a pass over them.

use std::ops::Range;
use std::sync::Arc;

use super::batch::{Batch, Member, Readout};
use super::lanes::{Lanes, Wide};
use super::layout::Layout;
use super::pass::{Context, Pass, Scale, Tally};
use crate::linalg::Sparse;
use crate::linalg::vector::vectorised;
use crate::program::Candidate;

/// Batches with one layout and one border.
pub(super) struct Group<V> {
    layout: Arc<Layout>,
    /// `Gᵀ`.
    border: Sparse,
    batches: Vec<Batch<V>>,
}

pub(super) struct Worker {
    pub(super) blocks: Range<usize>,
    pub(super) wide: Vec<Group<Wide>>,
    pub(super) narrow: Vec<Group<f64>>,
}

/// What a pass over some blocks has found, in terms of the master's unknowns.
pub(super) struct Yield {
    pub(super) tally: Tally<f64>,
    pub(super) outward: Vec<f64>,
    /// The lower triangle on the coupled unknowns, packed by rows. It is empty unless the pass eliminates.
    pub(super) complement: Vec<f64>,
}

/// What the master tells a pass.
#[derive(Clone, Copy)]
pub(super) struct Inward<'a> {
    pub(super) scale: Scale,
    pub(super) vector: &'a [f64],
    /// The unknowns that any block is tied to, and the place of each unknown among those.
    pub(super) coupled: &'a [usize],
    pub(super) places: &'a [usize],
}

impl<V: Lanes> Group<V> {
    /// Adds a batch to the last of the groups that has its layout, if that has its border too.
    pub(super) fn enlist(groups: &mut Vec<Self>, layout: &Arc<Layout>, border: Sparse, members: &[Member]) {
        /// Patterns that alternate still share their groups, and many different ones are not all searched.
        const RECENT: usize = 16;
        let group = groups.iter_mut().rev().take(RECENT).find(|group| Arc::ptr_eq(&group.layout, layout));
        let previous = group.as_ref().and_then(|group| group.batches.last());
        let batch = Batch::new(layout, members, previous.map(|batch| &batch.coefficients));
        match group.filter(|group| group.border == border) {
            Some(group) => group.batches.push(batch),
            None => groups.push(Self { layout: Arc::clone(layout), border, batches: vec![batch] }),
        }
    }

    fn run<P: Pass>(&mut self, pass: &P, master: Inward<'_>, found: &mut Yield) {
        let (layout, ports) = (&*self.layout, self.border.columns());
        let inward =
            Vec::from_iter((0..ports).map(|port| V::splat(self.border.column_dot(port, master.vector))));
        let mut context = Context {
            layout,
            scale: master.scale,
            inward: &inward,
            outward: &mut vec![V::ZERO; ports],
            outside: &[],
            work: &mut vec![V::ZERO; layout.order()],
            complement: &mut vec![V::ZERO; if P::ELIMINATES { ports * (ports + 1) / 2 } else { 0 }],
            tally: Tally::ZERO,
        };
        vectorised(
            #[inline(always)]
            || {
                for batch in &mut self.batches {
                    pass.run(batch, &mut context);
                }
            },
        );
        found.tally.absorb(&context.tally);
        let totals = |all: &[V]| Vec::from_iter(all.iter().map(|sum| sum.total()));
        self.border.add_product(&mut found.outward, &totals(context.outward));
        if P::ELIMINATES {
            add_congruence(&mut found.complement, &self.border, &totals(context.complement), master.places);
        }
    }

    fn visit_points(&mut self, visit: &mut impl FnMut(usize, &mut f64)) {
        let mut by_index = Vec::from_iter(0..self.layout.unknowns.len());
        by_index.sort_unstable_by_key(|&k| self.layout.unknowns[k].index);
        for batch in &mut self.batches {
            let members = batch.members.clone();
            batch.visit_point(&self.layout, &by_index, |all| {
                let lanes = all.lanes_mut();
                members.iter().zip(&mut *lanes).for_each(|(&index, value)| visit(index, value));
                let first = lanes[0];
                lanes[members.len()..].fill(first);
            });
        }
    }

    fn candidates(&self, readout: Readout) -> impl Iterator<Item = (usize, Candidate)> {
        self.batches.iter().flat_map(move |batch| {
            let read = move |(lane, &index)| (index, batch.candidate(&self.layout, lane, readout));
            batch.members.iter().enumerate().map(read)
        })
    }
}

/// Adds `GᵀHG` to a lower triangle that is packed by rows, for an `H` whose lower triangle is packed by columns.
fn add_congruence(sum: &mut [f64], border: &Sparse, inner: &[f64], places: &[usize]) {
    let ports = border.columns();
    let at = |i: usize, j: usize| inner[i.min(j) * (2 * ports - i.min(j) - 1) / 2 + i.max(j)];
    let mut entries = Vec::from_iter(border.entries().map(|(k, port, value)| (places[k], port, value)));
    entries.sort_by_key(|entry| entry.0);
    let (mut image, mut seen) = (vec![0.0; ports], 0);
    for row in entries.chunk_by(|a, b| a.0 == b.0) {
        for (port, entry) in image.iter_mut().enumerate() {
            *entry = row.iter().map(|&(_, other, value)| value * at(port, other)).sum();
        }
        seen += row.len();
        let sums = &mut sum[row[0].0 * (row[0].0 + 1) / 2..];
        entries[..seen].iter().for_each(|&(place, port, value)| sums[place] += value * image[port]);
    }
}

impl Worker {
    pub(super) fn run<P: Pass>(&mut self, pass: &P, master: Inward<'_>) -> Yield {
        let order = if P::ELIMINATES { master.coupled.len() } else { 0 };
        let (outward, complement) = (vec![0.0; master.vector.len()], vec![0.0; order * (order + 1) / 2]);
        let mut found = Yield { tally: Tally::ZERO, outward, complement };
        self.wide.iter_mut().for_each(|group| group.run(pass, master, &mut found));
        self.narrow.iter_mut().for_each(|group| group.run(pass, master, &mut found));
        found
    }

    /// The master's unknowns that its blocks are tied to, with repeats.
    pub(super) fn coupled(&self) -> impl Iterator<Item = usize> {
        let borders =
            self.wide.iter().map(|group| &group.border).chain(self.narrow.iter().map(|group| &group.border));
        borders.flat_map(Sparse::entries).map(|entry| entry.0)
    }

    /// Visits each number of each block's iterate, with the block's index. Those of one block come in an order of its own.
    pub(super) fn visit_points(&mut self, mut visit: impl FnMut(usize, &mut f64)) {
        self.wide.iter_mut().for_each(|group| group.visit_points(&mut visit));
        self.narrow.iter_mut().for_each(|group| group.visit_points(&mut visit));
    }

    /// In the order of the blocks.
    pub(super) fn candidates(&self, readout: Readout) -> Vec<Candidate> {
        let mut candidates = vec![Candidate::default(); self.blocks.len()];
        let wide = self.wide.iter().flat_map(|group| group.candidates(readout));
        for (index, candidate) in wide.chain(self.narrow.iter().flat_map(|group| group.candidates(readout))) {
            candidates[index - self.blocks.start] = candidate;
        }
        candidates
    }
}
