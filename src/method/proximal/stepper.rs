//! ADMM and the method of multipliers as the driver sees them.

use super::Proximal;
use super::residuals::ray_errors;
use crate::error::Result;
use crate::linalg::Alarm;
use crate::method::stepper::{Goal, Patience, Progress, RAY_SUSPICION, Stepper, Suspect};
use crate::program::{Candidate, Qp};
use crate::status::Algorithm;

/// Steps in which no progress is no surprise, for ADMM and for the method of multipliers.
const PATIENCE: [usize; 2] = [100_000, 2000];

/// Steps before the drift is first tried as a ray. Each later try waits half as long again.
const FIRST_RAY_STEP: usize = 20;

/// These methods are slow to stall, so a few drifts that fail as rays are reason enough to search.
const FALSE_RAYS: usize = 4;

/// One of them, lent to a program whose values may be different next time.
pub(crate) struct ProximalRun<'a> {
    method: &'a mut Proximal,
    qp: &'a Qp,
    goal: Goal,
}

impl Proximal {
    /// The next run starts from its `origin`, unless it goes on from the last.
    pub(crate) fn on<'a>(&'a mut self, qp: &'a Qp, goal: Goal, alarm: &Alarm) -> ProximalRun<'a> {
        self.system.alarm().clone_from(alarm);
        ProximalRun { method: self, qp, goal }
    }
}

impl Stepper for ProximalRun<'_> {
    fn algorithm(&self) -> Algorithm {
        if self.method.splitting.is_some() { Algorithm::Admm } else { Algorithm::AugmentedLagrangian }
    }

    fn patience(&self) -> Patience {
        let steps = PATIENCE[usize::from(self.method.splitting.is_none())];
        Patience { steps, growth: 2, improvement: 0.5, false_rays: Some(FALSE_RAYS) }
    }

    fn start(&mut self) -> Result<bool> {
        (self.method.steps, self.method.next_ray_step) = (0, FIRST_RAY_STEP);
        self.method.start(self.qp);
        Ok(true)
    }

    fn step(&mut self, most: usize) -> Result<Option<usize>> {
        let taken = self.method.advance(self.qp, most, self.goal);
        self.method.steps += taken.unwrap_or(0);
        Ok(taken)
    }

    fn progress(&self) -> Progress {
        let error = if self.method.steps == 0 {
            f64::INFINITY
        } else {
            self.method.residuals().error(self.goal.unit)
        };
        Progress { error, measures: [error; 4], starts: 0 }
    }

    fn write_point(&self, point: &mut Candidate) {
        point.copy_from(if self.method.steps == 0 { &self.method.origin } else { self.method.point() });
    }

    fn suspected_rays(&mut self) -> Vec<Suspect> {
        let method = &mut *self.method;
        if method.steps < method.next_ray_step {
            return Vec::new();
        }
        method.next_ray_step += method.next_ray_step / 2;
        let mut scratch = std::mem::take(&mut method.scratch);
        let errors = ray_errors(self.qp, method.drift(), &mut scratch);
        method.scratch = scratch;
        match errors.iter().any(|&error| error < RAY_SUSPICION) {
            true => {
                vec![Suspect::Farkas(method.drift().clone()), Suspect::Improving(method.drift().x.clone())]
            }
            false => Vec::new(),
        }
    }
}
