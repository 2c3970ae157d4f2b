//! Decides whether to start warm, from the work that doing so has saved or lost.
//!
//! A warm run may spend only what is in hand: the cost of a solve from scratch to begin with, what warm runs have saved
//! since, and a small share of each solve from scratch. That bounds what a series of solves can lose to solving each afresh,
//! however the data move. Work is counted in solves with the factor, so that results repeat.

use crate::status::Status;

/// What a solve from scratch spends on lowering, presolve and ordering, and in each iteration beside its factorisation.
const SET_UP: f64 = 100.0;
const ITERATION: f64 = 8.0;

/// Its iterations, until one has been seen.
const USUAL_ITERATIONS: usize = 15;

/// What a Newton step of the method of multipliers spends beside its factorisation.
const STEP: f64 = 3.0;

/// The steps that a run needs at best from the last solution, and usually from the origin. It is not begun with fewer in hand.
const NEAR_STEPS: f64 = 4.0;
const FAR_STEPS: f64 = 30.0;

/// In solves from scratch: what each sets aside for another try, the most that one run may spend, and the most that is kept.
/// One hard step must not use up the savings, and old savings must not pay for a long run of losses.
const SET_ASIDE: f64 = 1.0 / 32.0;
const MOST_STAKE: f64 = 2.0;
const MOST_SAVINGS: f64 = 8.0;

pub(super) struct Ledger {
    /// The cost of a factorisation.
    factor: f64,
    /// Of the last solve from scratch that found an optimum.
    iterations: Option<usize>,
    /// In solves from scratch.
    savings: f64,
    /// The steps that must be in hand for a try from the last solution. Each loss doubles them.
    least_steps: f64,
    /// Whether a warm run has used some of the present call's limits in vain.
    has_just_lost: bool,
}

impl Ledger {
    pub(super) fn new(factor: f64) -> Self {
        Self { factor, iterations: None, savings: 1.0, least_steps: NEAR_STEPS, has_just_lost: false }
    }

    /// The cost of a solve from scratch.
    fn cold(&self) -> f64 {
        SET_UP + self.iterations.unwrap_or(USUAL_ITERATIONS) as f64 * (self.factor + ITERATION)
    }

    /// The work that the next warm run may spend, if it is worth beginning.
    pub(super) fn stake(&self, is_near: bool) -> Option<f64> {
        let (cold, step) = (self.cold(), self.factor + STEP);
        let needed = if is_near { cold.min(self.least_steps * step) } else { FAR_STEPS * step };
        (self.savings * cold >= needed).then_some(self.savings.min(MOST_STAKE) * cold)
    }

    /// For the first point to start from. A loss from the origin says nothing against that.
    pub(super) fn reopen(&mut self) {
        (self.savings, self.least_steps) = (self.savings.max(1.0), NEAR_STEPS);
    }

    pub(super) fn note_warm(&mut self, work: f64, has_won: bool) {
        self.earn(f64::from(has_won) - work / self.cold());
        self.least_steps = if has_won { NEAR_STEPS } else { 2.0 * self.least_steps };
        self.has_just_lost = !has_won;
    }

    pub(super) fn note_cold(&mut self, status: Status, iterations: usize) {
        self.iterations = (status == Status::Optimal).then_some(iterations).or(self.iterations);
        // If a whole call is too short for it, only a warm run can finish, since that goes on in the next.
        let had_whole_call = !std::mem::take(&mut self.has_just_lost);
        let is_cut_short = had_whole_call && (status == Status::IterationLimit || status.is_cut_off());
        self.earn(if is_cut_short { MOST_SAVINGS } else { SET_ASIDE });
    }

    fn earn(&mut self, amount: f64) {
        self.savings = (self.savings + amount).min(MOST_SAVINGS);
    }
}
