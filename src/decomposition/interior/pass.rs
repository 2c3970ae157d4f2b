//! One piece of work that is done to every batch, and the numbers that it adds up.

use super::batch::Batch;
use super::lanes::Lanes;
use super::layout::Layout;

pub(super) const SUMS: usize = 4;
pub(super) const MAXIMA: usize = 8;

/// Some sums, and some maxima that are at least zero. Each pass says what its own mean.
#[derive(Clone, Copy)]
pub(super) struct Tally<V> {
    pub(super) sums: [V; SUMS],
    pub(super) maxima: [V; MAXIMA],
}

impl<V: Lanes> Tally<V> {
    pub(super) const ZERO: Self = Self { sums: [V::ZERO; SUMS], maxima: [V::ZERO; MAXIMA] };

    #[inline(always)]
    pub(super) fn add<const S: usize, const M: usize>(&mut self, mask: V, sums: [V; S], maxima: [V; M]) {
        for (total, term) in self.sums.iter_mut().zip(sums) {
            *total += mask * term;
        }
        for (most, value) in self.maxima.iter_mut().zip(maxima) {
            *most = most.at_least(value);
        }
    }
}

impl Tally<f64> {
    pub(super) fn absorb<V: Lanes>(&mut self, other: &Tally<V>) {
        let largest = |all: V| all.lanes().iter().copied().fold(0.0, f64::max);
        self.add(1.0, other.sums.map(V::total), other.maxima.map(largest));
    }
}

/// The typical size of a variable in its own unit, and of its product with a multiplier in a block of weight 1.
///
/// The data are never scaled. These only say what is small or large, so the method behaves as if they had been.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub(super) primal: f64,
    pub(super) product: f64,
}

/// What the batches of one layout share during a pass.
pub(super) struct Context<'a, V> {
    pub(super) layout: &'a Layout,
    pub(super) scale: Scale,
    /// What the master's vector is at each port, and the sum of what the batches give back there.
    pub(super) inward: &'a [V],
    pub(super) outward: &'a mut [V],
    /// For the master, what all the blocks have given back to each of its unknowns.
    pub(super) outside: &'a [V],
    pub(super) work: &'a mut [V],
    /// The sum of the ports' Schur complements.
    pub(super) complement: &'a mut [V],
    pub(super) tally: Tally<V>,
}

impl<V: Lanes> Context<'_, V> {
    /// Writes `Ku` into `work`, with the master's values at the ports.
    #[inline(always)]
    pub(super) fn multiply(&mut self, matrix: &[V], u: &mut [V], mask: V) {
        let (layout, work) = (self.layout, &mut *self.work);
        u[layout.unknowns.len()..].copy_from_slice(self.inward);
        if self.outside.is_empty() {
            work.fill(V::ZERO)
        } else {
            work.copy_from_slice(self.outside)
        }
        for (j, &own) in u.iter().enumerate() {
            let mut sum = if layout.has_diagonal { matrix[layout.matrix.len() + j] * own } else { V::ZERO };
            for (i, &value) in layout.matrix.column(j, matrix) {
                work[i] += value * own;
                sum += value * u[i];
            }
            work[j] += sum;
        }
        for (sum, &value) in self.outward.iter_mut().zip(&work[layout.unknowns.len()..]) {
            *sum += mask * value;
        }
    }

    /// The typical size of an unknown's variable or row, and of its multiplier.
    #[inline(always)]
    pub(super) fn units(&self, batch: &Batch<V>, k: usize) -> (V, V) {
        let primal = batch.coefficients.units[k] * self.scale.primal;
        (primal, batch.weight * self.scale.product / primal)
    }
}

/// The master's vector that a pass is given at the ports.
pub(super) enum Operand {
    Point,
    Direction,
    Trial,
}

/// Its `run` must be inlined, or it is not compiled for the processor's vector instructions.
pub(super) trait Pass: Sync {
    /// Whether it adds to the Schur complement.
    const ELIMINATES: bool = false;
    const OPERAND: Operand = Operand::Point;

    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>);
}

/// One after the other, while the batch is in the cache.
impl<A: Pass, B: Pass> Pass for (&A, &B) {
    const ELIMINATES: bool = A::ELIMINATES || B::ELIMINATES;
    const OPERAND: Operand = if matches!(A::OPERAND, Operand::Point) { B::OPERAND } else { A::OPERAND };

    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        self.0.run(batch, context);
        self.1.run(batch, context);
    }
}

/// Factors the matrix, whose diagonal has been written to the pivots.
pub(super) struct Eliminate;

impl Pass for Eliminate {
    const ELIMINATES: bool = true;

    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        let (layout, mask) = (context.layout, batch.mask);
        batch.factor(layout).0.eliminate(&layout.matrix, context.work, mask, context.complement);
        let mut place = 0;
        for k in layout.unknowns.len()..layout.order() {
            context.complement[place] += mask * batch.curvature(layout, k);
            place += layout.order() - k;
        }
    }
}

/// The first half of a solve for the trial vector, which gives back the block's part of the master's right-hand side.
pub(super) struct Forward;

impl Pass for Forward {
    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        let (mask, count) = (batch.mask, context.layout.unknowns.len());
        let (factor, x) = batch.factor(context.layout);
        x[count..].fill(V::ZERO);
        factor.forward(x);
        for (sum, &value) in context.outward.iter_mut().zip(&x[count..]) {
            *sum += mask * value;
        }
    }
}

/// The second half, from the master's solution.
pub(super) struct Backward;

impl Pass for Backward {
    const OPERAND: Operand = Operand::Trial;

    #[inline(always)]
    fn run<V: Lanes>(&self, batch: &mut Batch<V>, context: &mut Context<'_, V>) {
        let (factor, x) = batch.factor(context.layout);
        x[context.layout.unknowns.len()..].copy_from_slice(context.inward);
        factor.backward(x);
    }
}
