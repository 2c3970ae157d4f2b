//! What has been proved of a program so far. A search can add to it only by solving the systems that it is handed.

use super::existence::Search;
use super::{Certificate, Enclosed, Proved, Reading, Unproved};
use crate::model::Sense;

pub(crate) struct Proof {
    program: Enclosed,
    /// Of the minimisation.
    best: Certificate,
}

/// For each of the user's functions, the points of its tangents.
pub(crate) type Tangents = [Vec<Vec<f64>>];

impl Proof {
    pub(crate) fn new(program: Enclosed) -> Self {
        Self { program, best: Certificate::unproved(Unproved::Multipliers, Unproved::Point) }
    }

    pub(crate) fn program(&self) -> &Enclosed {
        &self.program
    }

    pub(crate) fn best(&self) -> &Certificate {
        &self.best
    }

    /// The search is for a solution of the dual system.
    pub(crate) fn try_lower(&mut self, tangents: &Tangents, readings: &[Reading], search: Search<'_>) {
        self.best.tighten(Some(lower(&self.program, tangents, readings, search)), None);
    }

    /// The search is for a feasible point.
    pub(crate) fn try_upper(&mut self, tangents: &Tangents, readings: &[Reading], search: Search<'_>) {
        let upper = self.program.with_tangents(tangents).and_then(|relaxed| {
            let system = relaxed.primal_system(readings);
            self.program.upper_bound(&system.solved_by(search).ok_or(Unproved::Point)?, readings)
        });
        self.best.tighten(None, Some(upper));
    }

    /// No point is feasible if the objective zero has a positive lower bound. The search is for its multipliers.
    pub(crate) fn try_infeasible(&mut self, tangents: &Tangents, search: Search<'_>) {
        if self.program.has_crossed_bounds()
            || lower(&self.program.feasibility(), tangents, &[], search).is_ok_and(|least| least > 0.0)
        {
            self.best = Certificate::exactly(f64::INFINITY);
        }
    }

    /// The search is for a direction of recession. It counts only once a finite upper bound has shown a feasible point.
    pub(crate) fn try_unbounded(&mut self, search: Search<'_>) {
        if self.best.upper.as_ref().is_ok_and(|upper| upper.is_finite())
            && self
                .program
                .recession_system()
                .solved_by(search)
                .is_some_and(|ray| self.program.falls_along(&ray))
        {
            self.best = Certificate::exactly(f64::NEG_INFINITY);
        }
    }

    /// The bounds for a problem with this sense. Where the search was cut short, `hindrance` is the reason for what it did not find.
    pub(crate) fn finish(mut self, sense: Sense, hindrance: Option<Unproved>) -> Certificate {
        for side in [&mut self.best.lower, &mut self.best.upper] {
            if let (Err(reason @ (Unproved::Point | Unproved::Multipliers)), Some(hindrance)) =
                (side, &hindrance)
            {
                *reason = hindrance.clone();
            }
        }
        self.best.in_sense(sense)
    }
}

fn lower(program: &Enclosed, tangents: &Tangents, readings: &[Reading], search: Search<'_>) -> Proved<f64> {
    program.confirm_convex()?;
    let relaxed = program.with_tangents(tangents)?;
    let system = relaxed.dual_system();
    relaxed.lower_bound(&system.solved_by(search).ok_or(Unproved::Multipliers)?, readings)
}
