//! How far the working set is to go before its point is checked, and when it is no longer getting anywhere.

/// Slopes are judged beside their own size where that is below 1, but it counts as at least this share of its first value.
pub(super) const LEAST_SCALE: f64 = 1e-4;

/// Single precision is tried down to this tolerance.
pub(super) const SINGLE_TOLERANCE: f64 = 1e-5;

/// The share of the tolerance that kernel values may be in doubt by.
pub(super) const MOST_DOUBT: f64 = 0.5;

/// Rounds that may pass without a new least violation, beyond twice those that it took.
const PATIENCE: usize = 200;

/// One more may pass for each so many variables. On many rows the largest violation stays put until most have had their turn.
const VARIABLES_PER_ROUND: usize = 200;

/// The violation to aim for next, after this one has left an error that is over the tolerance.
pub(super) fn stricter(violation: f64, error: f64, tolerance: f64) -> f64 {
    violation * (0.8 * tolerance / error).clamp(0.05, 0.8)
}

/// The least violation of a run.
pub(super) struct Record {
    patience: usize,
    rounds: usize,
    /// The round that reached it.
    round: usize,
    violation: f64,
}

impl Record {
    pub(super) fn new(variables: usize) -> Self {
        Self {
            patience: PATIENCE + variables / VARIABLES_PER_ROUND,
            rounds: 0,
            round: 0,
            violation: f64::INFINITY,
        }
    }

    /// Counts a round, and tells whether its violation is the least so far.
    pub(super) fn note(&mut self, violation: f64) -> bool {
        self.rounds += 1;
        let is_least = violation < self.violation;
        if is_least {
            (self.round, self.violation) = (self.rounds, violation);
        }
        is_least
    }

    /// For when more variables have begun to count.
    pub(super) fn forget(&mut self) {
        (self.round, self.violation) = (self.rounds, f64::INFINITY);
    }

    pub(super) fn is_stale(&self) -> bool {
        self.rounds > 3 * self.round + self.patience
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rounds that a run is given, if its violation falls for so many and then stays put.
    fn rounds_given(variables: usize, falling: usize) -> usize {
        let mut record = Record::new(variables);
        let mut is_over = |round: usize| !record.note(1.0 / round.min(falling) as f64) && record.is_stale();
        (1..100_000).find(|&round| is_over(round)).unwrap()
    }

    #[test]
    fn patience_grows_with_the_variables_and_with_the_rounds_that_gained() {
        assert!((100..300).contains(&rounds_given(100, 1)));
        assert!(rounds_given(100, 1000) > 3000);
        // Rounds that move a hundred variables each must be able to reach a third of them.
        assert!(100 * rounds_given(1_000_000, 1) > 1_000_000 / 3);
    }
}
