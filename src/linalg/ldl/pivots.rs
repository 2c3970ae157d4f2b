//! The pivots of a factor, as they are found, and what becomes of one that rounding has spoilt.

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
    /// The total size of what has been subtracted from each, to which its rounding is proportional.
    pub(super) updates: Vec<f64>,
    /// Whether one has lacked its sign.
    pub(super) is_spoilt: bool,
    pivoting: Pivoting,
    guard: f64,
}

impl Pivots {
    pub(super) fn new(order: usize) -> Self {
        let zeros = || vec![0.0; order];
        Self {
            diagonal: zeros(),
            inverses: zeros(),
            updates: zeros(),
            is_spoilt: false,
            pivoting: Pivoting::Exact,
            guard: 0.0,
        }
    }

    pub(super) fn begin(&mut self, pivoting: Pivoting) {
        (self.pivoting, self.guard) = (pivoting, if pivoting == Pivoting::Guarded { GUARD } else { 0.0 });
        self.updates.fill(0.0);
        self.is_spoilt = false;
    }

    /// Only then are the updates kept count of, which adds a sixth to a sparse factorisation.
    #[inline(always)]
    pub(super) fn are_guarded(&self) -> bool {
        self.pivoting == Pivoting::Guarded
    }

    #[inline(always)]
    pub(super) fn invert(&mut self, j: usize, mut pivot: f64) -> f64 {
        let (sign, noise) = (1.0_f64.copysign(self.diagonal[j]), self.guard * self.updates[j]);
        pivot += sign * noise;
        if sign * pivot <= LEAST + noise {
            std::hint::cold_path();
            self.is_spoilt = true;
            pivot = match self.pivoting {
                Pivoting::Exact => pivot,
                Pivoting::Replaced(size) => sign * size,
                Pivoting::Guarded => sign * pivot.abs().max(LEAST_SHARE * self.updates[j]).max(LEAST),
            };
        }
        // An infinite pivot must not pass for a finite inverse.
        self.inverses[j] = 1.0 / pivot + 0.0 * pivot;
        1.0 / pivot
    }
}
