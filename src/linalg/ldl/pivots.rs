//! The pivots of a factor, as they are found, and what becomes of one that rounding has spoilt.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// What may be done to a pivot that lacks the sign of its diagonal entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pivoting {
    /// Nothing.
    Exact,
    /// It gets that sign, and this size.
    Replaced(f64),
    /// It gets that sign. Every pivot also grows by about its own rounding, which makes a wrong sign rare, and keeps a pivot
    /// that has cancelled from magnifying the noise in its column. Refinement makes up for the change.
    Guarded,
}

/// The share of its updates by which a guarded pivot grows, and the least share that a wrong one becomes.
const GUARD: f64 = 1e-15;
const LEAST_SHARE: f64 = 1e-14;

/// Its square is still a normal number.
const LEAST: f64 = 1.5e-154;

pub(super) struct Pivots {
    /// The diagonal of the matrix, whose signs they should have.
    pub(super) diagonal: Vec<f64>,
    pub(super) inverses: Vec<f64>,
    updates: Vec<f64>,
    /// Whether one has lacked its sign.
    pub(super) is_spoilt: AtomicBool,
}

/// Adjacent pivots that are yet to be found, numbered from zero.
pub(super) struct Pending<'a> {
    diagonal: &'a [f64],
    pub(super) inverses: &'a mut [f64],
    /// The total size of what has been subtracted from each, to which its rounding is proportional.
    pub(super) updates: &'a mut [f64],
    is_spoilt: &'a AtomicBool,
    pivoting: Pivoting,
    guard: f64,
}

impl Pivots {
    pub(super) fn new(order: usize) -> Self {
        let zeros = || vec![0.0; order];
        Self { diagonal: zeros(), inverses: zeros(), updates: zeros(), is_spoilt: false.into() }
    }

    pub(super) fn begin(&mut self, pivoting: Pivoting) -> Pending<'_> {
        let Self { diagonal, inverses, updates, is_spoilt } = self;
        updates.fill(0.0);
        *is_spoilt.get_mut() = false;
        let guard = if pivoting == Pivoting::Guarded { GUARD } else { 0.0 };
        Pending { diagonal, inverses, updates, is_spoilt, pivoting, guard }
    }
}

impl Pending<'_> {
    /// Splits off the first so many.
    #[inline]
    pub(super) fn take(&mut self, count: usize) -> Self {
        let all = "every column has a pivot";
        Self {
            diagonal: self.diagonal.split_off(..count).expect(all),
            inverses: self.inverses.split_off_mut(..count).expect(all),
            updates: self.updates.split_off_mut(..count).expect(all),
            ..*self
        }
    }

    /// Only then are the updates kept count of, which adds a sixth to a sparse factorisation.
    #[inline(always)]
    pub(super) fn are_guarded(&self) -> bool {
        self.pivoting == Pivoting::Guarded
    }

    /// Records a pivot, and returns it as it is to be used.
    #[inline(always)]
    pub(super) fn settle(&mut self, j: usize, mut pivot: f64) -> f64 {
        let (sign, noise) = (1.0_f64.copysign(self.diagonal[j]), self.guard * self.updates[j]);
        pivot += sign * noise;
        if sign * pivot <= LEAST + noise {
            std::hint::cold_path();
            self.is_spoilt.store(true, Relaxed);
            pivot = match self.pivoting {
                Pivoting::Exact => pivot,
                Pivoting::Replaced(size) => sign * size,
                Pivoting::Guarded => sign * pivot.abs().max(LEAST_SHARE * self.updates[j]).max(LEAST),
            };
        }
        // An infinite pivot must not pass for a finite inverse.
        self.inverses[j] = 1.0 / pivot + 0.0 * pivot;
        pivot
    }
}
