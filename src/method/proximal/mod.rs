//! The methods that start warm: the method of multipliers, and ADMM, which polishes with it.
//!
//! They borrow the program for each call, so its values may change between solves. Once made they allocate nothing,
//! unless the program has a semidefinite cone.

mod active_set;
mod multipliers;
mod penalties;
mod residuals;
mod search;
mod splitting;
mod stepper;
mod system;

use multipliers::Augmented;
use residuals::Residuals;
use splitting::Splitting;
use system::System;

use super::stepper::Goal;
use crate::error::Result;
use crate::linalg::Threads;
use crate::program::{Candidate, Qp};

/// ADMM's steps between two measurements.
const STRIDE: usize = 10;

/// Polishing is first tried after so many steps, and again once the work has grown by this factor.
const FIRST_POLISH: f64 = 20.0;
const NEXT_POLISH: f64 = 1.5;

/// A try may double the work so far, or take this many Newton steps. It may double it again if it has cut the error to this share.
const LEAST_POLISH: f64 = 4.0;
const PROMISING: f64 = 1e-2;

pub(crate) struct Proximal {
    system: System,
    multipliers: Augmented,
    /// Absent for the method of multipliers alone.
    splitting: Option<Splitting>,
    /// While polishing, the work at which that is given up.
    polish_until: Option<f64>,
    /// The work at which polishing is next tried.
    polish_from: f64,
    /// Where a run starts, and whether that solved a similar program.
    pub(crate) origin: Candidate,
    pub(crate) is_near: bool,
    /// The [work](Self::work) at which a run gives up.
    pub(crate) most_work: f64,
    /// Of the present run.
    steps: usize,
    next_ray_step: usize,
    scratch: Vec<f64>,
}

impl Proximal {
    /// The program has none of the user's functions.
    pub(crate) fn admm(qp: &Qp, threads: Threads) -> Result<Self> {
        Self::new(qp, true, threads)
    }

    /// The program is polyhedral.
    pub(crate) fn multipliers(qp: &Qp, threads: Threads) -> Result<Self> {
        Self::new(qp, false, threads)
    }

    fn new(qp: &Qp, splits: bool, threads: Threads) -> Result<Self> {
        debug_assert!(qp.smooth.is_empty() && (splits || qp.cones.is_empty()));
        Ok(Self {
            system: System::new(qp, !splits, threads)?,
            multipliers: Augmented::new(qp),
            splitting: splits.then(|| Splitting::new(qp)),
            polish_until: None,
            polish_from: 0.0,
            origin: Candidate::zero(qp),
            is_near: false,
            most_work: f64::INFINITY,
            steps: 0,
            next_ray_step: 0,
            scratch: vec![0.0; qp.lower.len()],
        })
    }

    /// Takes new values of the program's matrices.
    pub(crate) fn load(&mut self, qp: &Qp) {
        self.system.factored().into_iter().for_each(|factored| factored.load(qp));
    }

    /// The cost of a factorisation, in solves with its factor.
    pub(crate) fn factor_work(&self) -> f64 {
        self.system.weighing_work()
    }

    /// What the last run has spent, in the same units.
    pub(crate) fn work(&self) -> f64 {
        if let System::Factored(factored) = &self.system { factored.work } else { 0.0 }
    }

    fn start(&mut self, qp: &Qp) {
        self.system.factored().into_iter().for_each(|factored| factored.work = 0.0);
        (self.polish_from, self.polish_until) = (self.system.weighing_work() + FIRST_POLISH, None);
        match &mut self.splitting {
            Some(splitting) => splitting.start(qp, &self.origin),
            None => self.multipliers.start(qp, &self.origin, self.is_near),
        }
    }

    /// Takes at least one step and at most `most`, and says how many; `None` if the arithmetic broke down, or the work is spent.
    fn advance(&mut self, qp: &Qp, most: usize, goal: Goal) -> Option<usize> {
        if self.work() >= self.most_work {
            return None;
        } else if self.splitting.is_some() && self.polish(qp, goal).is_some() {
            return Some(1);
        }
        match &mut self.splitting {
            Some(splitting) => splitting.advance(qp, &mut self.system, most.min(STRIDE)),
            None => self.multipliers.step(qp, self.system.factored()?, goal).map(|()| 1),
        }
    }

    /// Takes a step of ADMM's polishing, if it is time for one.
    fn polish(&mut self, qp: &Qp, goal: Goal) -> Option<()> {
        let (splitting, system) = (self.splitting.as_mut()?, self.system.factored()?);
        let (work, polisher) = (system.work, &mut self.multipliers);
        if self.polish_until.is_none() && work >= self.polish_from && qp.cones.is_empty() {
            polisher.start(qp, &splitting.point, true);
            self.polish_until = Some(work + work.max(LEAST_POLISH * (system.factor_work() + 3.0)));
        }
        let until = self.polish_until?;
        let gain = polisher.residuals.error(goal.unit) / splitting.residuals.error(goal.unit);
        let allowed = if gain < PROMISING { 2.0 * until } else { until };
        if work < allowed && polisher.step(qp, system, goal).is_some() {
            return Some(());
        }
        (self.polish_until, self.polish_from) = (None, NEXT_POLISH * system.work);
        if gain < 1.0 && polisher.residuals.is_finite() {
            splitting.resume(qp, &polisher.point);
        }
        None
    }

    /// ADMM, if it took the last step.
    fn mover(&self) -> Option<&Splitting> {
        self.splitting.as_ref().filter(|_| self.polish_until.is_none())
    }

    fn point(&self) -> &Candidate {
        self.mover().map_or(self.multipliers.offer().0, |splitting| &splitting.point)
    }

    fn residuals(&self) -> Residuals {
        self.mover().map_or(self.multipliers.offer().1, |splitting| splitting.residuals)
    }

    /// A recent move. Where there is no optimum, it tends to a ray.
    fn drift(&self) -> &Candidate {
        self.mover().map_or(&self.multipliers.drift, |splitting| &splitting.drift)
    }
}
