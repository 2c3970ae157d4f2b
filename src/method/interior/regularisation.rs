//! How much the Newton system is regularised.
//!
//! A step leaves `ρ·dx` in the dual residual and `δ·dy` in the primal one, and so holds the gap open by
//! about `ρΣ|x·dx|` and `δΣ|y·dy|`. That is the *drag* of each. Either is lowered while its drag
//! matters, which problems with huge solutions or multipliers need. When a factorisation proves
//! inaccurate, one is raised again. A pivot `δ` leaves rounding of `ε/δ` in the columns, and a pivot `ρ` leaves `ε/ρ` in the
//! rows, so an error in either block is the fault of the other.

use crate::kkt::Misses;

/// The share of the gap that a drag may be.
const HARMLESS_DRAG: f64 = 1e-3;

/// The most that either falls in one step, and the least that it may be.
const STEEPEST_FALL: f64 = 1e-2;
const LEAST: f64 = 1e-18;

/// How fast either returns to its usual level after it was raised.
const DECAY: f64 = 0.3;

/// The most that either rises in one step, and what their geometric mean rises by after a breakdown.
const BOOST: f64 = 30.0;

/// With `ρδ` above the unit roundoff a factorisation in any order is stable, so raising it further
/// cannot make a solve more accurate.
const STABLE_PRODUCT: f64 = 1e-14;

/// A Schur complement rounds in proportion to its diagonal, which spans too many orders for `ρ` to cover.
/// These are the least share that can help, and the most that refinement can still take out.
const INFLATION: (f64, f64) = (1e-15, 1e-7);
const INFLATION_DECAY: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
pub(super) struct Regularisation {
    /// `ρ` and `δ`.
    pub(super) primal: f64,
    pub(super) dual: f64,
    /// The share by which the diagonal grows in the factors, though not in the system that they solve.
    pub(super) inflation: f64,
    usual: f64,
    /// The drag of each, as a share of the gap.
    drag: (f64, f64),
}

impl Regularisation {
    pub(super) fn new(usual: f64) -> Self {
        Self { primal: usual, dual: usual, inflation: 0.0, usual, drag: (1.0, 1.0) }
    }

    pub(super) fn is_stable(&self) -> bool {
        self.primal * self.dual >= STABLE_PRODUCT
    }

    /// Raises the inflation, unless it is at its limit.
    pub(super) fn inflate(&mut self) -> bool {
        let can_grow = self.inflation < INFLATION.1;
        self.inflation = (10.0 * self.inflation).clamp(INFLATION.0, INFLATION.1);
        can_grow
    }

    /// After a solve that was too inaccurate to use.
    pub(super) fn mend(&mut self, misses: Misses) {
        let factor = |miss: f64| miss.sqrt().clamp(1.0, BOOST * BOOST);
        self.multiply(factor(misses.rows), factor(misses.columns));
    }

    /// After a breakdown. Unless `evenly`, the side that drags less takes more of the rise.
    pub(super) fn raise(&mut self, evenly: bool) {
        let tilt = (self.drag.1 / self.drag.0).sqrt().clamp(BOOST.recip(), BOOST);
        let tilt = if evenly || tilt.is_nan() { 1.0 } else { tilt };
        self.multiply(BOOST * tilt, BOOST / tilt);
    }

    /// After a step whose `Σ|x·dx|` and `Σ|y·dy|` were these shares of the gap. A miss that is left is weighed against
    /// the drag of the side that causes it.
    pub(super) fn adapt(&mut self, primal_motion: f64, dual_motion: f64, misses: Misses) {
        self.inflation *= INFLATION_DECAY;
        self.drag = (self.primal * primal_motion, self.dual * dual_motion);
        let factor = |level: f64, drag: f64, miss: f64| {
            if miss > 1.0 {
                return (miss / (drag / HARMLESS_DRAG).max(1.0)).sqrt().clamp(DECAY, BOOST);
            }
            let at_most = if level > self.usual { DECAY } else { 1.0 };
            (HARMLESS_DRAG / drag).min(at_most).max(STEEPEST_FALL).max(LEAST / level)
        };
        // Stability rests on their product, so a side that drags too much to rise hands its miss to the other.
        let miss = |own: f64, drag: f64, other_drag: f64| {
            if other_drag > drag.max(HARMLESS_DRAG) { misses.largest() } else { own }
        };
        let (primal, dual) = self.drag;
        self.multiply(
            factor(self.primal, primal, miss(misses.rows, primal, dual)),
            factor(self.dual, dual, miss(misses.columns, dual, primal)),
        );
    }

    fn multiply(&mut self, primal: f64, dual: f64) {
        (self.primal, self.dual) = (self.primal * primal, self.dual * dual);
        self.drag = (self.drag.0 * primal, self.drag.1 * dual);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_miss_in_the_columns_raises_the_regularisation_of_the_rows() {
        let mut regularisation = Regularisation::new(1.0);
        regularisation.adapt(0.0, 0.0, Misses { columns: 16.0, rows: 0.5 });
        assert_eq!((regularisation.primal, regularisation.dual), (1.0, 4.0));
    }

    #[test]
    fn a_side_that_drags_hands_its_miss_to_the_other() {
        let mut regularisation = Regularisation::new(1.0);
        regularisation.adapt(16.0 * HARMLESS_DRAG, 0.0, Misses { columns: 0.5, rows: 16.0 });
        assert_eq!((regularisation.primal, regularisation.dual), (1.0, 4.0));
    }

    #[test]
    fn the_side_that_drags_falls_and_the_other_takes_the_rise() {
        let mut regularisation = Regularisation::new(1e-10);
        regularisation.adapt(1.0, 1e12, Misses::default());
        assert_eq!((regularisation.primal, regularisation.dual), (1e-10, 1e-10 * STEEPEST_FALL));
        let before = regularisation;
        regularisation.raise(false);
        approx::assert_relative_eq!(
            regularisation.primal / before.primal,
            BOOST * BOOST,
            max_relative = 1e-12
        );
        approx::assert_relative_eq!(regularisation.dual / before.dual, 1.0, max_relative = 1e-12);
    }
}
