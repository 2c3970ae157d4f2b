//! Removes the rounding noise from a point, so that each condition can be held to its own terms.
//!
//! Where a solution has zeros a computed one has noise, and a sum of noise does not cancel. So a broken condition moves
//! the unknown that disturbs the others least, or else sets all its unknowns to zero. Noise vanishes into the larger terms
//! of its neighbours. A small number that matters does not: removing it breaks a condition that nothing can mend.

use std::collections::VecDeque;

use crate::linalg::Sparse;

/// The repair gives up after reading each entry of the matrix about this often.
const MOST_PASSES: usize = 50;

/// Sums, each of which must lie within its limits, give or take a share of the sizes of its terms.
#[derive(Default)]
pub(super) struct Conditions {
    pub(super) values: Vec<f64>,
    pub(super) terms: Vec<f64>,
    pub(super) limits: Vec<[f64; 2]>,
    pub(super) shares: Vec<f64>,
}

/// A number that the sums depend on. Moving it by `δ` loosens the bound on the optimum by `price·|δ| + curvature·δ²`.
pub(super) struct Unknown {
    pub(super) value: f64,
    pub(super) domain: [f64; 2],
    pub(super) price: f64,
    pub(super) curvature: f64,
}

/// What a repair has done to an unknown. Each can happen once, so it ends.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    None,
    Moved,
    Zeroed,
}

pub(super) struct Repair<'a> {
    pub(super) conditions: &'a mut Conditions,
    pub(super) unknowns: Vec<Unknown>,
    /// One column for each condition, and its transpose.
    by_conditions: Sparse,
    by_unknowns: Sparse,
    /// The part of each sum that no unknown changes, and the size of its terms.
    constants: Vec<(f64, f64)>,
    changes: Vec<Change>,
    broken: VecDeque<usize>,
    /// What the moves may still cost, and how many entries they may still read.
    allowance: f64,
    work_left: usize,
}

impl Conditions {
    pub(super) fn hold(&self) -> bool {
        (0..self.values.len()).all(|k| self.holds(k))
    }

    pub(super) fn set_shares(&mut self, share: f64) {
        self.shares.clear();
        self.shares.resize(self.values.len(), share);
    }

    #[inline]
    fn holds(&self, k: usize) -> bool {
        self.admits(k, self.values[k])
    }

    #[inline]
    fn admits(&self, k: usize, value: f64) -> bool {
        let ([lower, upper], allowance) = (self.limits[k], self.shares[k] * self.terms[k]);
        lower - value <= allowance && value - upper <= allowance
    }
}

impl<'a> Repair<'a> {
    pub(super) fn new(
        conditions: &'a mut Conditions,
        by_conditions: Sparse,
        constants: Vec<(f64, f64)>,
        unknowns: Vec<Unknown>,
        allowance: f64,
    ) -> Self {
        Self {
            by_unknowns: by_conditions.transpose(),
            changes: vec![Change::None; unknowns.len()],
            broken: VecDeque::new(),
            work_left: MOST_PASSES * (by_conditions.nonzeros() + constants.len()),
            conditions,
            unknowns,
            by_conditions,
            constants,
            allowance,
        }
    }

    /// Whether every condition can be made to hold within the allowance.
    pub(super) fn run(&mut self) -> bool {
        self.broken.extend((0..self.constants.len()).filter(|&k| !self.conditions.holds(k)));
        while let Some(k) = self.broken.pop_front() {
            let [lower, upper] = self.conditions.limits[k];
            if !self.meets(k) {
                let value = self.conditions.values[k];
                self.shift(k, value.max(lower).min(upper) - value);
            }
            if !self.meets(k) {
                self.zero(k);
            }
            if !(self.meets(k) && self.allowance >= 0.0 && self.work_left > 0) {
                return false;
            }
        }
        true
    }

    /// Changes a sum by `change`, if one of its unknowns can still do that.
    pub(super) fn shift(&mut self, k: usize, change: f64) {
        let (mut best, mut work) = (None::<((f64, f64), usize, f64)>, 0);
        for (u, a) in self.by_conditions.column(k).filter(|entry| self.changes[entry.0] == Change::None) {
            let (unknown, step) = (&self.unknowns[u], change / a);
            let [lower, upper] = unknown.domain;
            if !((lower..=upper).contains(&(unknown.value + step)) && unknown.cost(step) <= self.allowance) {
                continue;
            }
            work += self.by_unknowns.span(u).len();
            // The largest share of its terms by which another condition would break.
            let (conditions, least) = (&self.conditions, best.map_or(f64::INFINITY, |(rank, _, _)| rank.0));
            let damage = (self.by_unknowns.column(u))
                .filter(|&(other, b)| {
                    other != k && !conditions.admits(other, conditions.values[other] + b * step)
                })
                .map(|(other, b)| (b * step).abs() / conditions.terms[other])
                .try_fold(0.0, |most, share| Some(share.max(most)).filter(|&most| most <= least));
            let Some(damage) = damage else { continue };
            let rank = (damage, (step / unknown.value).abs());
            if best.is_none_or(|(least, _, _)| rank < least) {
                best = Some((rank, u, unknown.value + step));
            }
        }
        self.work_left = self.work_left.saturating_sub(work);
        if let Some((_, u, value)) = best {
            self.set(u, value, Change::Moved);
        }
    }

    fn zero(&mut self, k: usize) {
        for (u, _) in Vec::from_iter(self.by_conditions.column(k)) {
            let [lower, upper] = self.unknowns[u].domain;
            self.set(u, 0.0_f64.max(lower).min(upper), Change::Zeroed);
        }
    }

    fn set(&mut self, u: usize, value: f64, change: Change) {
        let old = std::mem::replace(&mut self.unknowns[u].value, value);
        self.changes[u] = change;
        if value == old {
            return;
        }
        self.allowance -= self.unknowns[u].cost(value - old);
        for (k, a) in self.by_unknowns.column(u) {
            self.conditions.values[k] += a * (value - old);
            self.conditions.terms[k] += a.abs() * (value.abs() - old.abs());
            self.broken.extend((!self.conditions.holds(k)).then_some(k));
        }
    }

    /// Adds a sum up afresh, since the updates of one that has vanished leave their own rounding behind.
    pub(super) fn meets(&mut self, k: usize) -> bool {
        let terms = self.by_conditions.column(k).map(|(u, a)| a * self.unknowns[u].value);
        self.work_left = self.work_left.saturating_sub(terms.len());
        (self.conditions.values[k], self.conditions.terms[k]) =
            terms.fold(self.constants[k], |(sum, size), term| (sum + term, size + term.abs()));
        self.conditions.holds(k)
    }
}

impl Unknown {
    fn cost(&self, step: f64) -> f64 {
        (self.price + self.curvature * step.abs()) * step.abs()
    }
}
