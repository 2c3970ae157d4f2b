//! The simplex method as the driver sees it, for a linear program whose factor would be far denser than its matrix.
//!
//! Its steps then cost next to nothing beside the interior point's, though nobody can say how many it needs. So it goes first,
//! with a small share of the work that the interior point is expected to take.

use crate::error::Result;
use crate::linalg::Alarm;
use crate::method::{Patience, Progress, Stepper, Suspect};
use crate::program::{Candidate, Qp};
use crate::simplex::{Limits, Simplex, TOLERANCES, pass};
use crate::status::Algorithm;

/// The entries that it may read for each multiplication in a factorisation. That takes about a seventh of the interior point's time.
const STAKE: f64 = 0.05;

/// Where the method does well, it takes about this many passes over the program. A smaller stake would only be lost.
const LEAST_PASSES: f64 = 1000.0;

pub(super) struct SimplexFirst<'a> {
    qp: &'a Qp,
    limits: Limits<'a>,
    /// Absent until it has reached a vertex.
    simplex: Option<Simplex>,
    /// How often it has done so.
    rounds: usize,
}

impl<'a> SimplexFirst<'a> {
    /// `None` unless it is worth a try beside factorisations of so many multiplications.
    pub(super) fn new(qp: &'a Qp, flops: f64, alarm: &'a Alarm) -> Option<Self> {
        let limits = Limits { work: (STAKE * flops) as usize, ..Limits::of(alarm) };
        (STAKE * flops >= LEAST_PASSES * pass(qp) as f64
            && qp.is_polyhedral()
            && qp.hessian.largest_entry() == 0.0)
            .then_some(Self { qp, limits, simplex: None, rounds: 0 })
    }

    /// Goes to an optimal vertex at the next tolerance, and counts the steps.
    fn optimise(&mut self) -> Option<usize> {
        let (&tolerance, before) =
            (TOLERANCES.get(self.rounds)?, self.simplex.as_ref().map_or(0, Simplex::steps));
        let mut simplex =
            self.simplex.take().or_else(|| Simplex::from_scratch(self.qp, tolerance, &self.limits).ok())?;
        simplex.optimise(tolerance, &self.limits).ok()?;
        self.rounds += 1;
        Some(self.simplex.insert(simplex).steps() - before)
    }
}

impl Stepper for SimplexFirst<'_> {
    fn algorithm(&self) -> Algorithm {
        Algorithm::Simplex
    }

    fn patience(&self) -> Patience {
        Patience { steps: usize::MAX / 2, ..Patience::default() }
    }

    fn start(&mut self) -> Result<bool> {
        Ok(true)
    }

    /// It is not tried under a limit on the steps.
    fn step(&mut self, _most: usize) -> Result<Option<usize>> {
        Ok(self.optimise())
    }

    fn progress(&self) -> Progress {
        let error = if self.simplex.is_some() { 0.0 } else { f64::INFINITY };
        Progress { error, measures: [error; 4] }
    }

    fn write_point(&self, point: &mut Candidate) {
        match &self.simplex {
            Some(simplex) => simplex.write_point(self.qp, point),
            None => *point = Candidate::zero(self.qp),
        }
    }

    fn suspected_rays(&mut self) -> Vec<Suspect> {
        Vec::new()
    }

    fn polish(&mut self) -> Option<Candidate> {
        let mut point = Candidate::default();
        self.simplex.as_ref()?.write_point(self.qp, &mut point);
        Some(point)
    }
}
