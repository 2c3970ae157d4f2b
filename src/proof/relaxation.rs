//! The least change of the limits that lets them all hold.

use std::fmt;

use super::members::{Member, Members, tie_breakers};
use crate::error::Result;
use crate::model::expr::functions::dot;
use crate::model::{Point, Problem, ToExpr};
use crate::solve::{Outcome, Settings, Stopped};

/// The most by which the prices of two slacks differ. Of equally small changes, that picks one with few members.
const TIE: f64 = 1e-4;
/// It takes this tolerance to tell them apart.
const TIE_TOLERANCE: f64 = 1e-12;

/// A slack below this share of the total is rounding.
const NOISE: f64 = 1e-6;

/// How far some limits must give way. `{}` prints them as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Relaxation {
    /// Each with the distance, in its own units, by which the point misses it; for a cone, along its axis.
    pub changes: Vec<(Member, f64)>,
    /// A point that meets the limits once they have.
    pub point: Point,
}

impl Problem {
    /// The changes of limits and bounds, least in total to four digits, that make the problem feasible. If it is so already there are none.
    ///
    /// # Errors
    /// As for [`solve_with`](Self::solve_with), or if that finds no optimum, as when the domains of atoms conflict.
    pub fn least_relaxation(&self, settings: &Settings) -> Result<Relaxation> {
        let members = Members::new(self)?;
        let mut problem = members.bare();
        let slacks = problem.vector("slack", members.all.len());
        problem.set_bounds(slacks, 0.0, f64::INFINITY);
        problem.minimize(dot(
            Vec::from_iter(tie_breakers(members.all.len()).map(|share| 1.0 + TIE * share)),
            slacks,
        ));
        let (part, tight) = (
            members.part(problem, &members.all, Some(&slacks.to_expr())),
            settings.tolerance.min(TIE_TOLERANCE),
        );
        let solution = match part.problem.solve_with(&settings.clone().tolerance(tight))? {
            Outcome::Stopped(Stopped { best, .. }) if best.accuracy() <= settings.tolerance => best,
            outcome => outcome.optimal()?,
        };
        let least = (NOISE * solution.objective()).max(10.0 * settings.tolerance);
        let changes = members.all.iter().zip(solution.entries(slacks)?).filter(|change| *change.1 > least);
        Ok(Relaxation {
            changes: changes.map(|(&place, &slack)| (members.named(place), slack)).collect(),
            point: solution.point().clone().narrowed(self),
        })
    }
}

impl fmt::Display for Relaxation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.changes.is_empty() {
            return writeln!(f, "No limit needs to give way by more than the tolerance.");
        }
        writeln!(f, "All would hold if these gave way by so much, which is the least in total.")?;
        self.changes.iter().try_for_each(|(member, change)| writeln!(f, "  {change:>13.6e}  {member}"))
    }
}
