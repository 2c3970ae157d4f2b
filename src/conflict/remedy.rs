//! The least change of the bounds that lets them all hold.
//!
//! A solve with a priced slack in every member only suggests a point. The changes are what that point misses by, each judged
//! at its own member's scale, so the point shows them to be enough however the solve ended.

use std::cell::OnceCell;
use std::fmt;

use super::members::{Member, Members, Part, Residuals};
use super::trials::Trials;
use crate::error::{Error, Result};
use crate::linalg::vector::add_scaled;
use crate::model::expr::Shape;
use crate::model::expr::functions::dot;
use crate::model::{Expr, Point, Problem, ToExpr};
use crate::proof::tie_breakers;
use crate::solve::{Outcome, Stopped};
use crate::solver::Settings;
use crate::status::Status;

/// The most by which the prices of two slacks differ. Of equally small changes, that picks one with few members.
const TIE: f64 = 1e-4;
/// It takes this tolerance to tell them apart.
const TIE_TOLERANCE: f64 = 1e-12;

/// A solve that takes more iterations is crawling towards a point far from the origin, as along a chain of rows.
const PATIENCE: usize = 100;

/// A solve's gap is absolute below 1, so a total below this is sought again at its own scale.
const SMALL_TOTAL: f64 = 1e-3;

/// A change below the first share of the total and the second of its own scale may be only what a tie has left over.
const LEFTOVER: [f64; 2] = [1e-6, 1e-2];

/// Misses within these shares of the tolerance are left out, in turn, until the rest are enough.
const NOISE_LEVELS: [f64; 3] = [1.0, 1e-4, 0.0];

/// Changes of bounds that make a problem feasible. `{}` prints them as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remedy {
    /// The bounds and then the constraints, in the problem's order. A violation is left out only if it is within the tolerance at
    /// its own row's scale, and a further solve does not find it necessary.
    pub changes: Vec<Change>,
    /// A point that meets the changed bounds, and each other one to within the tolerance at its own scale.
    pub point: Point,
    /// Whether their total was shown to be the least, to about four digits. If not, a solve ended short of its tolerance.
    pub is_least: bool,
}

/// How far one bound must give way.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Change {
    /// The bound. An equality appears as the side of it that gives way.
    pub member: Member,
    /// A positive number in the member's own units: down for a lower bound, up for an upper, and along its axis for a cone.
    pub distance: f64,
}

impl Problem {
    /// The changes of right-hand sides and bounds, least in total, that make the problem feasible. If it is so already, to the tolerance,
    /// there are none.
    ///
    /// ```
    /// use karush::conflict::Limit;
    /// use karush::prelude::*;
    ///
    /// let mut problem = Problem::new();
    /// let x = problem.scalar("x");
    /// let demand = problem.constrain("demand", constraint!(x >= 3.0));
    /// problem.constrain("hours", constraint!(2.0 * x <= 4.0));
    ///
    /// let change = &problem.remedy()?.changes[0];
    /// assert_eq!((change.member.constraint, change.member.limit), (demand, Limit::AtLeast(3.0)));
    /// assert!((change.distance - 1.0).abs() < 1e-6);
    /// # Ok::<(), karush::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`solve`](Self::solve), or if that finds no point, as when the domains of atoms conflict.
    pub fn remedy(&self) -> Result<Remedy> {
        self.remedy_with(&Settings::new())
    }

    /// The same with the given settings. The time limit is for all the solves together.
    ///
    /// # Errors
    /// As for [`remedy`](Self::remedy), or if a setting is out of range, or a limit ends the first solve.
    pub fn remedy_with(&self, settings: &Settings) -> Result<Remedy> {
        let search = Search {
            problem: self,
            members: Members::new(self)?,
            trials: Trials::new(settings),
            origin: OnceCell::new(),
        };
        let found = search.best()?;
        let distances = search.sufficient(&found)?;
        let changes = found.residuals.iter().zip(distances).filter(|pair| pair.1 > 0.0);
        Ok(Remedy {
            changes: changes
                .map(|(residual, distance)| Change { member: search.members.named(residual.side), distance })
                .collect(),
            is_least: found.is_least(),
            point: found.point,
        })
    }
}

struct Search<'a> {
    problem: &'a Problem,
    members: Members<'a>,
    trials: Trials<'a>,
    /// The point that solves are stated around, once one has run out of patience.
    origin: OnceCell<Vec<f64>>,
}

struct Found {
    point: Point,
    residuals: Vec<Residuals>,
    /// Of the misses that are over the tolerance.
    total: f64,
    /// The dual's bound on the priced total; 0 if it has none.
    floor: f64,
}

impl Found {
    fn is_least(&self) -> bool {
        self.total <= (1.0 + TIE) * self.floor
    }
}

/// Each member's miss, or 0 where that is within this share of its scale.
fn misses_over(residuals: &[Residuals], share: f64) -> Vec<f64> {
    residuals.iter().map(|each| if each.miss > share * each.scale { each.miss } else { 0.0 }).collect()
}

impl Search<'_> {
    fn best(&self) -> Result<Found> {
        let (any, tolerance) = (vec![f64::INFINITY; self.members.all.len()], self.trials.tolerance());
        let (mut found, mut unit) = (self.elastic(&any, 1.0)?, 1.0);
        if found.total > 0.0
            && (found.total < SMALL_TOTAL || !found.is_least())
            && let Ok(again) = self.elastic(&any, found.total)
            && (again.is_least() || again.total < found.total)
        {
            (unit, found) = (found.total, again);
        }
        let misses = misses_over(&found.residuals, tolerance);
        let caps = Vec::from_iter(misses.iter().zip(&found.residuals).map(|(&miss, residual)| {
            let is_clear = miss > (LEFTOVER[0] * found.total).min(LEFTOVER[1] * residual.scale);
            if is_clear { f64::INFINITY } else { 0.0 }
        }));
        if misses.iter().zip(&caps).any(|(miss, cap)| miss > cap)
            && let Ok(fewer) = self.elastic(&caps, unit)
            // Its own floor holds only for the members that it may move.
            && let fewer = (Found { floor: found.floor, ..fewer })
            && fewer.is_least()
        {
            found = fewer;
        }
        Ok(found)
    }

    /// The point of least total slack, with each slack at most its cap, and the total counted in this unit.
    fn elastic(&self, caps: &[f64], unit: f64) -> Result<Found> {
        let (mut problem, tolerance) = (self.members.bare(), self.trials.tolerance());
        let slacks = problem.vector("slack", caps.len());
        problem.set_bounds(slacks, 0.0, Expr::vector(caps));
        let prices = tie_breakers(caps.len()).map(|share| (1.0 + TIE * share) / unit);
        problem.minimize(dot(Vec::from_iter(prices), slacks));
        let part = self.members.part(problem, &self.members.all, Some(&slacks.to_expr()));
        let solution = match self.solve_elastic(part, tolerance.min(TIE_TOLERANCE))? {
            Outcome::Stopped(Stopped { reason, best })
                if best.least_tolerance() <= tolerance || reason == Status::Inaccurate =>
            {
                best
            }
            outcome => outcome.optimal()?,
        };
        let (mut point, is_accurate) =
            (solution.point().clone().narrowed(self.problem), solution.least_tolerance() <= tolerance);
        if let Some(origin) = self.origin.get() {
            let mut columns = origin.clone();
            add_scaled(&mut columns, 1.0, point.entries());
            point = Point::from_columns(self.problem, columns);
        }
        let mut residuals = self.members.residuals(&point)?;
        for (residual, &slack) in residuals.iter_mut().zip(solution.entries(slacks)?) {
            // A checked point may be just outside the domain of an atom, which has no value there.
            if !residual.miss.is_finite() {
                let refusal = Error::NotOptimal { status: Status::Inaccurate, caveat: None };
                residual.miss = is_accurate.then_some(slack).ok_or(refusal)?;
            }
        }
        let total = misses_over(&residuals, tolerance).iter().sum();
        let floor = if is_accurate { (unit * solution.dual_objective()).max(0.0) } else { 0.0 };
        Ok(Found { point, residuals, total, floor })
    }

    /// If it is slow, it starts again around the point of least common slack, which is found in few iterations.
    fn solve_elastic(&self, mut part: Part, tolerance: f64) -> Result<Outcome> {
        if self.origin.get().is_none() && self.problem.model().features.is_empty() {
            if let Some(outcome) = self.trials.attempt(&part.problem, tolerance, PATIENCE)? {
                return Ok(outcome);
            }
            let (places, tolerance) = (&self.members.all, self.trials.tolerance());
            let common =
                self.members.with_common_slack(places, &Expr::uniform(1.0, Shape::vector(places.len())));
            if let Outcome::Optimal(solution) = self.trials.solve(&common.problem, tolerance)? {
                self.origin
                    .get_or_init(|| solution.point().clone().narrowed(self.problem).entries().to_vec());
            }
        }
        self.origin.get().inspect(|origin| part.move_origin(origin));
        self.trials.solve(&part.problem, tolerance)
    }

    /// Each member's distance. A miss within the tolerance counts too, if a solve finds the problem infeasible without it.
    fn sufficient(&self, found: &Found) -> Result<Vec<f64>> {
        let (all, tolerance) = (misses_over(&found.residuals, 0.0), self.trials.tolerance());
        for level in NOISE_LEVELS {
            let distances = misses_over(&found.residuals, level * tolerance);
            if distances == all || !self.is_infeasible(&distances)? {
                return Ok(distances);
            }
        }
        Ok(all)
    }

    /// With each member moved by its distance.
    fn is_infeasible(&self, distances: &[f64]) -> Result<bool> {
        // Each is only known to the tolerance, and a contradiction can be proved from far less.
        let distances = (1.0 + self.trials.tolerance()) * Expr::vector(distances);
        let part = self.members.part(self.members.bare(), &self.members.all, Some(&distances));
        Ok(self.trials.solve(&part.problem, self.trials.tolerance())?.status() == Status::Infeasible)
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = match self.changes.len() {
            0 => return writeln!(f, "No bound needs to give way by more than the tolerance."),
            1 => "this",
            _ => "these",
        };
        let verdict = if self.is_least { "is" } else { "may not be" };
        writeln!(
            f,
            "All would hold to the tolerance if {subject} gave way by so much, which {verdict} the least in total."
        )?;
        self.changes
            .iter()
            .try_for_each(|change| writeln!(f, "  {:>13.6e}  {}", change.distance, change.member))
    }
}
