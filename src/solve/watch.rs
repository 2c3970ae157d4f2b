//! Notices when a run has stopped making progress.

use crate::method::Progress;

/// A measure makes progress when it falls below this share of its lowest value so far.
const IMPROVEMENT: f64 = 0.8;

/// The primal residual, the dual residual, complementarity and the functions' decrement are only rounding below these levels.
const NOISE: [f64; 4] = [1e-13, 1e-13, 1e-18, 1e-13];

pub(super) struct Watch {
    lows: [f64; 4],
    idle: usize,
    patience: usize,
}

impl Watch {
    /// A run has stalled after `patience` iterations in which no measure made progress.
    pub(super) fn new(patience: usize) -> Self {
        Self { lows: [f64::INFINITY; 4], idle: 0, patience }
    }

    pub(super) fn has_stalled(&mut self, progress: &Progress) -> bool {
        self.idle += 1;
        let measures =
            [progress.primal_residual, progress.dual_residual, progress.complementarity, progress.decrement];
        for ((low, measure), noise) in self.lows.iter_mut().zip(measures).zip(NOISE) {
            if measure.max(noise) < IMPROVEMENT * *low {
                (*low, self.idle) = (measure.max(noise), 0);
            }
        }
        self.idle >= self.patience
    }
}
