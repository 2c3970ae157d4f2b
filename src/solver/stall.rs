//! Notices when a run has stopped making progress.

use crate::method::{Patience, Progress};

#[derive(Default)]
pub(crate) struct StallDetector {
    patience: Patience,
    /// Each measure where it last made progress.
    lows: [f64; 4],
    starts: usize,
    steps: usize,
    last_progress: usize,
    /// The run counts as stalled after so many steps, whatever its progress.
    deadline: usize,
}

impl StallDetector {
    pub(crate) fn new(patience: Patience) -> Self {
        Self { patience, lows: [f64::INFINITY; 4], deadline: usize::MAX, ..Self::default() }
    }

    /// Notes the measures after so many more steps.
    pub(crate) fn record(&mut self, steps: usize, Progress { measures, starts, .. }: Progress) {
        self.steps += steps;
        if std::mem::replace(&mut self.starts, starts) != starts {
            self.lows.fill(f64::INFINITY);
        }
        for (low, measure) in self.lows.iter_mut().zip(measures) {
            if measure < self.patience.improvement * *low {
                (*low, self.last_progress) = (measure, self.steps);
            }
        }
    }

    pub(crate) fn has_stalled(&self) -> bool {
        let Patience { steps, growth, .. } = self.patience;
        self.steps >= self.deadline.min((1 + growth) * self.last_progress + steps)
    }

    pub(super) fn steps(&self) -> usize {
        self.steps
    }

    /// Allows at most so many more steps.
    pub(super) fn allow(&mut self, steps: usize) {
        self.deadline = self.deadline.min(self.steps.saturating_add(steps));
    }
}
