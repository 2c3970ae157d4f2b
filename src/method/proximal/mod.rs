//! The methods that start warm: the method of multipliers, and ADMM, which polishes with it.
//!
//! They borrow the program for each call, so its values may change between solves. Once made they allocate nothing,
//! unless the program has a semidefinite cone.

mod factored;
mod iterative;
mod multipliers;
mod penalties;
mod search;
mod splitting;
mod standing;
mod system;

use multipliers::Augmented;
use splitting::Splitting;
pub(crate) use standing::Standing;
use system::System;

use crate::error::Result;
use crate::linalg::{Alarm, Threads};
use crate::program::{Candidate, Qp};

/// ADMM's steps between two measurements.
const STRIDE: usize = 10;

/// Polishing is first tried after so many steps, and again once the work has grown by this factor.
const FIRST_POLISH: f64 = 20.0;
const NEXT_POLISH: f64 = 1.5;

/// A try may double the work so far, or take this many Newton steps. It may double it again if it has cut the error to this share.
const LEAST_POLISH: f64 = 4.0;
const PROMISING: f64 = 1e-2;

/// Steps without progress after which ADMM, and the method of multipliers, have stalled.
const PATIENCE: [usize; 2] = [100_000, 2000];

/// When an iterate is good enough.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub(crate) tolerance: f64,
    /// What stands for 1 beside the objective.
    pub(crate) unit: f64,
}

pub(crate) struct Proximal {
    system: System,
    multipliers: Augmented,
    /// Absent for the method of multipliers alone.
    splitting: Option<Splitting>,
    /// While polishing, the work at which that is given up.
    polish_until: Option<f64>,
    /// The work at which polishing is next tried.
    polish_from: f64,
    scratch: Vec<f64>,
}

impl Proximal {
    /// ADMM if it `splits`, which it must if there are cones. The program has none of the user's functions.
    pub(crate) fn new(qp: &Qp, splits: bool, threads: Threads) -> Result<Self> {
        debug_assert!(qp.smooth.is_empty() && (splits || qp.cones.is_empty()));
        Ok(Self {
            system: System::new(qp, !splits, threads)?,
            multipliers: Augmented::new(qp),
            splitting: splits.then(|| Splitting::new(qp)),
            polish_until: None,
            polish_from: 0.0,
            scratch: vec![0.0; qp.lower.len()],
        })
    }

    /// Takes new values of the program's matrices.
    pub(crate) fn load(&mut self, qp: &Qp) {
        self.system.factored().into_iter().for_each(|factored| factored.load(qp));
    }

    /// Has a long step end early, or break down, once this alarm rings.
    pub(crate) fn heed(&mut self, alarm: &Alarm) {
        self.system.alarm().clone_from(alarm);
    }

    /// Starts from a point, which `is_near` if it solved a similar program.
    pub(crate) fn start(&mut self, qp: &Qp, point: &Candidate, is_near: bool) {
        self.system.factored().into_iter().for_each(|factored| factored.work = 0.0);
        (self.polish_from, self.polish_until) = (self.system.weighing_work() + FIRST_POLISH, None);
        match &mut self.splitting {
            Some(splitting) => splitting.start(qp, point),
            None => self.multipliers.start(qp, point, is_near),
        }
    }

    /// Takes at least one step and at most `most`, and says how many; `None` if the arithmetic broke down.
    pub(crate) fn advance(&mut self, qp: &Qp, most: usize, goal: Goal) -> Option<usize> {
        if self.splitting.is_some() && self.polish(qp, goal).is_some() {
            return Some(1);
        }
        match &mut self.splitting {
            Some(splitting) => {
                splitting.advance(qp, &mut self.system, most.min(STRIDE)).map(|()| most.min(STRIDE))
            }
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
        let gain = polisher.standing.error(goal.unit) / splitting.standing.error(goal.unit);
        let allowed = if gain < PROMISING { 2.0 * until } else { until };
        if work < allowed && polisher.step(qp, system, goal).is_some() {
            return Some(());
        }
        (self.polish_until, self.polish_from) = (None, NEXT_POLISH * system.work);
        if gain < 1.0 && polisher.standing.is_finite() {
            splitting.resume(qp, &polisher.point);
        }
        None
    }

    /// ADMM, if it took the last step.
    fn mover(&self) -> Option<&Splitting> {
        self.splitting.as_ref().filter(|_| self.polish_until.is_none())
    }

    pub(crate) fn point(&self) -> &Candidate {
        self.mover().map_or(&self.multipliers.point, |splitting| &splitting.point)
    }

    pub(crate) fn standing(&self) -> Standing {
        self.mover().map_or(self.multipliers.standing, |splitting| splitting.standing)
    }

    /// A recent move. Where there is no optimum, it tends to a ray.
    pub(crate) fn drift(&self) -> &Candidate {
        self.mover().map_or(&self.multipliers.drift, |splitting| &splitting.drift)
    }

    /// How nearly the drift's multipliers are a Farkas ray, and its `x` an improving one.
    pub(crate) fn ray_errors(&mut self, qp: &Qp) -> [f64; 2] {
        let mut scratch = std::mem::take(&mut self.scratch);
        let errors = standing::ray_errors(qp, self.drift(), &mut scratch);
        self.scratch = scratch;
        errors
    }

    /// Steps in which no progress is no surprise.
    pub(crate) fn patience(&self) -> usize {
        PATIENCE[usize::from(self.splitting.is_none())]
    }
}
