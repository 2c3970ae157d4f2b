//! The penalties `ρ` of the method of multipliers, and the weight `σ` of its tie to the last point.

use super::residuals::Residuals;
use crate::linalg::vector::norm_inf;
use crate::method::stepper::Goal;
use crate::program::Qp;

/// With these, one round on the right piece is accurate to about seven digits.
pub(super) const FIRM_PENALTY: f64 = 1e7;
pub(super) const FIRM_PROXIMITY: f64 = 1e-7;

const MOST_PENALTY: f64 = 1e10;
const LEAST_PROXIMITY: f64 = 1e-12;
const MOST_PROXIMITY: f64 = 1e-2;

/// A miss that a round leaves above this share of the last has its penalty multiplied: by the second number if it is the
/// worst, and by the first at least.
const SLOW: f64 = 0.02;
const GROWTH: [f64; 2] = [2.0, 10.0];

/// A side whose error is below this share of the other's, or of the tolerance, is left alone.
const DONE: f64 = 1e-2;

/// What `ρ/σ` is allowed at first, and the least that it is cut to before the arithmetic counts as broken.
const SPREADS: [f64; 2] = [1e17, 1e6];

pub(super) struct Penalties {
    pub(super) values: Vec<f64>,
    pub(super) proximity: f64,
    /// The most that `ρ/σ` may be. The factorisation loses about that many digits.
    spread: f64,
    last_misses: Vec<f64>,
}

impl Penalties {
    pub(super) fn new(order: usize) -> Self {
        Self { values: vec![0.0; order], proximity: 0.0, spread: 0.0, last_misses: vec![0.0; order] }
    }

    pub(super) fn start_firm(&mut self) {
        self.values.fill(FIRM_PENALTY);
        self.last_misses.fill(f64::INFINITY);
        (self.proximity, self.spread) = (FIRM_PROXIMITY, SPREADS[0]);
    }

    /// Mild penalties let a step cross many limits. An equality has none to cross, and from a point that `is_near`, a
    /// limit with a multiplier will probably go on binding.
    pub(super) fn start_mild(&mut self, qp: &Qp, multipliers: &[f64], is_near: bool) {
        let [equality, binding, slack, proximity] =
            if is_near { [1e5, 1e2, 1e1, 1e-6] } else { [1e4, 30.0, 30.0, 1e-4] };
        for (k, (penalty, &y)) in self.values.iter_mut().zip(multipliers).enumerate() {
            *penalty = match y {
                _ if qp.lower[k] == qp.upper[k] => equality,
                0.0 => slack,
                _ => binding,
            };
        }
        (self.proximity, self.spread) = (proximity, SPREADS[0]);
    }

    /// After a round, tightens the limits that were slow to be met, and loosens the tie if `may_loosen`.
    pub(super) fn adapt(&mut self, misses: &[f64], residuals: &Residuals, goal: Goal, may_loosen: bool) {
        let ([primal, dual], worst) = (residuals.blame(goal.unit), norm_inf(misses));
        let tightens = primal > DONE * dual.max(goal.tolerance);
        for ((penalty, last), miss) in self.values.iter_mut().zip(&mut self.last_misses).zip(misses) {
            let last = std::mem::replace(last, miss.abs());
            if tightens && miss.abs() > (SLOW * last).max(1e-6 * worst) {
                *penalty = (*penalty * (GROWTH[1] * miss.abs() / worst).max(GROWTH[0])).min(MOST_PENALTY);
            }
        }
        if may_loosen && dual > DONE * (0.1 * primal).max(goal.tolerance) {
            self.proximity = (0.1 * self.proximity).max(LEAST_PROXIMITY);
        }
        self.keep_spread(primal > dual);
    }

    /// Narrows the spread after a factorisation that was too inaccurate; `None` if it is narrow already.
    pub(super) fn back_off(&mut self, residuals: &Residuals, goal: Goal) -> Option<()> {
        let [primal, dual] = residuals.blame(goal.unit);
        self.spread = 0.1 * self.spread.min(norm_inf(&self.values) / self.proximity);
        (self.spread >= SPREADS[1]).then(|| self.keep_spread(primal > dual))
    }

    /// The side that is further on gives way.
    fn keep_spread(&mut self, favours_primal: bool) {
        if favours_primal {
            self.proximity = self.proximity.max(norm_inf(&self.values) / self.spread).min(MOST_PROXIMITY);
        }
        let most = self.spread * self.proximity;
        self.values.iter_mut().for_each(|penalty| *penalty = penalty.min(most));
    }
}
