//! Supernodal `LDLᵀ` of a sparse quasi-definite matrix whose pattern never changes.
//!
//! The matrix is ordered and analysed once; on one thread, a factorisation or a solve allocates nothing. The short columns at the bottom
//! of the elimination tree are [`thin`], and the rest are gathered into dense [supernodes](supernode).

mod factor;
mod layout;
mod partition;
mod pivots;
mod schedule;
mod supernode;
mod thin;
mod tile;
mod update;

use std::sync::atomic::Ordering::Relaxed;

use factor::Factor;
use layout::Layout;
use partition::Partition;
pub(crate) use pivots::Pivoting;
use pivots::Pivots;

use super::memory::claim_for_factor;
use super::ordering::{Ordering, inverse};
use super::vector::all_finite;
use super::{Alarm, Sparse, Threads, Triplet, ZeroPivot};
use crate::error::Result;

/// How many times faster a multiplication is in a factorisation than in a solve, roughly.
const DENSE_SPEED: f64 = 3.0;

/// Clearing so many values for the first time takes a tenth of a second, since their pages are new.
const UNWATCHED_VALUES: usize = 1 << 24;

pub(crate) struct SparseLdl {
    /// The upper triangle, in its original order.
    matrix: Sparse,
    /// The original index of each pivot.
    order: Vec<u32>,
    /// The pivot of each original index.
    position: Vec<u32>,
    factor: Factor,
    pivots: Pivots,
    permuted: Vec<f64>,
    flops: f64,
    /// Ends a long factorisation, as if it had broken down.
    pub(crate) alarm: Alarm,
}

impl SparseLdl {
    /// Analyses a matrix given by its upper triangle, in which every diagonal entry is stored.
    pub(crate) fn analyse(upper: Sparse, threads: Threads) -> Result<Self> {
        let ordering = Ordering::by_degree(&upper, &[])?;
        Self::in_order(upper, ordering, threads)
    }

    /// The same for a matrix that is stored as a dense one, if it is large and this costs far less. `lower` gives the non-zeros of its
    /// lower triangle, unless there are more than so many.
    pub(crate) fn instead_of_dense(
        order: usize,
        lower: impl FnOnce(usize) -> Option<Vec<Triplet>>,
    ) -> Option<Self> {
        const LEAST_ORDER: usize = 400;
        const MOST_PER_ROW: usize = 20;
        const LEAST_SAVING: f64 = 5.0;
        let lower = (order >= LEAST_ORDER).then(|| lower(MOST_PER_ROW * order))??;
        let above = lower.into_iter().filter(|(i, j, _)| i != j).map(|(i, j, value)| (j, i, value));
        let upper = Vec::from_iter(above.chain((0..order as u32).map(|j| (j, j, 1.0))));
        let ldl = Self::analyse(Sparse::from_triplets(order, order, &upper), Threads::AtMost(1)).ok()?;
        (LEAST_SAVING * ldl.flops < (order as f64).powi(3) / 6.0).then_some(ldl)
    }

    /// As [`Self::analyse`], for an ordering of that matrix.
    pub(crate) fn in_order(upper: Sparse, ordering: Ordering, threads: Threads) -> Result<Self> {
        let (n, Ordering { order: sparse_order, tree, flops, .. }) = (upper.columns(), ordering);
        let partition = Partition::new(&tree);
        claim_for_factor(partition.bytes(&tree))?;
        let order = Vec::from_iter(partition.order.iter().map(|&j| sparse_order[j as usize]));
        Ok(Self {
            matrix: upper,
            position: inverse(&order),
            order,
            factor: Factor::new(Layout::new(&tree, &partition), threads),
            pivots: Pivots::new(n),
            permuted: vec![0.0; n + 1],
            flops,
            alarm: Alarm::default(),
        })
    }

    /// The multiplications in a factorisation.
    pub(crate) fn flops(&self) -> f64 {
        self.flops
    }

    /// The time of a factorisation over that of a solve, roughly.
    pub(crate) fn solves_per_factorisation(&self) -> f64 {
        2.0 + self.flops / (DENSE_SPEED * (2 * self.factor.layout.length + 1) as f64)
    }

    /// Where an entry of the analysed pattern is kept, among the values of [`Self::matrix_mut`].
    pub(crate) fn slot(&self, i: usize, j: usize) -> usize {
        self.matrix.slot(i.min(j), i.max(j)).expect("the entry was analysed")
    }

    /// Only its values may change.
    pub(crate) fn matrix_mut(&mut self) -> &mut Sparse {
        &mut self.matrix
    }

    /// Factors the matrix with `diagonal`, given in the original order, in place of its own.
    pub(crate) fn factor(&mut self, diagonal: &[f64], pivoting: Pivoting) -> Result<(), ZeroPivot> {
        let (values, layout) = (&mut self.factor.values[..], &self.factor.layout);
        for part in values.chunks_mut(UNWATCHED_VALUES) {
            part.fill(0.0);
            if self.alarm.has_rung() {
                return Err(ZeroPivot);
            }
        }
        layout
            .slots
            .iter()
            .zip(self.matrix.values())
            .for_each(|(&slot, &value)| values[slot as usize] = value);
        for ((own, &original), &slot) in
            self.pivots.diagonal.iter_mut().zip(&self.order).zip(&layout.pivot_slots)
        {
            *own = diagonal[original as usize];
            values[slot as usize] = *own;
        }
        let is_done = self.factor.eliminate(self.pivots.begin(pivoting), &self.alarm);
        if is_done && all_finite(&self.pivots.inverses) { Ok(()) } else { Err(ZeroPivot) }
    }

    /// Whether a pivot of the last factorisation lacked the sign of its diagonal entry.
    pub(crate) fn is_spoilt(&self) -> bool {
        self.pivots.is_spoilt.load(Relaxed)
    }

    /// Each pivot with its original index, in the order of elimination.
    pub(crate) fn pivots(&self) -> impl Iterator<Item = (usize, f64)> {
        self.order
            .iter()
            .zip(&self.pivots.inverses)
            .map(|(&index, inverse)| (index as usize, inverse.recip()))
    }

    /// An `R` with `RᵀR` for the matrix, in its original order. The pivots must be positive.
    pub(crate) fn root(&self) -> Sparse {
        let (n, Factor { layout, values, .. }) = (self.order.len(), &self.factor);
        let roots = Vec::from_iter(self.pivots().map(|pivot| pivot.1.sqrt()));
        let mut entries: Vec<Triplet> = Vec::with_capacity(layout.length);
        let mut add =
            |i: usize, j: usize, value: f64| entries.push((j as u32, self.order[i], value * roots[j]));
        (0..n).for_each(|j| add(j, j, 1.0));
        layout.thin.entries(values, &mut add);
        layout.supernodes.iter().for_each(|supernode| supernode.entries(values, &mut add));
        Sparse::from_triplets(n, n, &entries)
    }

    pub(crate) fn solve(&mut self, x: &mut [f64]) {
        let permuted = &mut self.permuted[..];
        permuted.iter_mut().zip(&self.order).for_each(|(y, &original)| *y = x[original as usize]);
        permuted[self.order.len()] = 0.0;
        self.factor.solve(&self.pivots.inverses, permuted);
        x.iter_mut().zip(&self.position).for_each(|(x, &pivot)| *x = permuted[pivot as usize]);
    }
}

#[cfg(test)]
mod tests;
