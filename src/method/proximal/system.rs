//! The linear system under ADMM's steps: factored if that fits in memory, and otherwise solved by iteration.

use crate::error::{Error, Result};
use crate::kkt::{Iterative, WeightedKkt};
use crate::linalg::{Alarm, Threads};
use crate::program::Qp;

pub(super) enum System {
    Factored(Box<WeightedKkt>),
    Iterative(Box<Iterative>, Alarm),
}

impl System {
    /// The method of multipliers `needs_factor`, since its penalties are too unequal for iteration.
    pub(super) fn new(qp: &Qp, needs_factor: bool, threads: Threads) -> Result<Self> {
        match WeightedKkt::new(qp, threads) {
            Err(Error::OutOfMemory { .. }) if !needs_factor => {
                Ok(Self::Iterative(Box::new(Iterative::new(qp)), Alarm::default()))
            }
            factored => Ok(Self::Factored(Box::new(factored?))),
        }
    }

    pub(super) fn factored(&mut self) -> Option<&mut WeightedKkt> {
        if let Self::Factored(factored) = self { Some(factored) } else { None }
    }

    pub(super) fn alarm(&mut self) -> &mut Alarm {
        match self {
            Self::Factored(factored) => factored.alarm(),
            Self::Iterative(_, alarm) => alarm,
        }
    }

    /// The cost of new weights, in solves.
    pub(super) fn weighing_work(&self) -> f64 {
        if let Self::Factored(factored) = self { factored.factor_work() } else { 0.0 }
    }

    pub(super) fn weigh(&mut self, weights: &[f64]) -> Option<()> {
        match self {
            Self::Factored(factored) => factored.factor(weights.iter().copied())?,
            Self::Iterative(iterative, _) => iterative.weights.copy_from_slice(weights),
        }
        Some(())
    }

    /// As [`WeightedKkt::solve`].
    pub(super) fn solve(&mut self, qp: &Qp, sides: &mut [f64]) {
        match self {
            Self::Factored(factored) => factored.solve(sides),
            Self::Iterative(iterative, alarm) => iterative.solve(qp, sides, alarm),
        }
    }
}
