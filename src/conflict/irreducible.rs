//! An irreducible set of constraints that cannot hold together.
//!
//! The multipliers of the least common slack, with ties broken, are a vertex of the set of Farkas rays, and for linear
//! constraints such a vertex weighs an irreducible set (Gleeson and Ryan, 1990). That is only a guess here. A set counts as
//! infeasible once a solve has checked a ray for it, and a member as needed once one has checked a point without it.
//!
//! That takes a solve for each member, but one solve can stand for many. If all linear members but one have independent normals, the
//! ray is their only dependence. Without any member that it weighs, the rest are independent, and can all be met as equalities.

use std::fmt;

use super::members::{Member, Members, Part, Place};
use super::trials::Trials;
use crate::error::{Error, Result};
use crate::linalg::Sparse;
use crate::model::{Expr, Multipliers, Problem, Relation, ToExpr};
use crate::proof::tie_breakers;
use crate::solve::Outcome;
use crate::solver::Settings;
use crate::status::Status;

/// Multipliers below each of these shares of the largest are taken for zero, in turn.
const NOISE_LEVELS: [f64; 3] = [1e-5, 1e-8, 1e-11];

/// A member whose term in the ray is over this share of the largest is no noise.
const CLEAR_SHARE: f64 = 1e-6;

/// The tolerance of the guess, which is tight so that its zeros stand out, and of the test of rank.
const GUESS_TOLERANCE: f64 = 1e-11;

/// Constraints and bounds that cannot hold together. `{}` prints them as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conflict {
    /// The bounds and then the constraints, in the problem's order.
    pub members: Vec<Member>,
    /// The multiplier of each; the largest is 1 in size. Only an equality's may be negative, where its left side falls short.
    /// That of a cone is the size of its largest entry.
    pub weights: Vec<f64>,
    /// The least that `λᵀg(x) + μᵀh(x)` can be with their weights for multipliers, though it would be at most 0 at a feasible point.
    /// It is infinite if the domains of their atoms leave no point at all, and `None` if it could not be found.
    pub shortfall: Option<f64>,
    /// Whether the rest were shown to be feasible without each member. If not, a solve ended without a verdict.
    pub is_irreducible: bool,
}

impl Problem {
    /// An irreducible conflict among the constraints and bounds; `None` if they can all hold, to the tolerance. The objective plays no part, and nor
    /// do the domains of its atoms. A linear conflict usually takes a few solves, and any other one small solve for each member.
    ///
    /// ```
    /// use karush::prelude::*;
    ///
    /// let mut problem = Problem::new();
    /// let x = problem.vector("x", 3);
    /// problem.set_bounds(x, 0.0, 1.0);
    /// problem.constrain("demand", constraint!(x.at(0) + x.at(1) >= 2.5));
    ///
    /// let conflict = problem.conflict()?.unwrap();
    /// let members = Vec::from_iter(conflict.members.iter().map(ToString::to_string));
    /// assert_eq!(members, ["x[0] ≤ 1", "x[1] ≤ 1", "demand (≥)"]);
    /// assert!((conflict.shortfall.unwrap() - 0.5).abs() < 1e-9);
    /// # Ok::<(), karush::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`solve`](Self::solve), or if that cannot tell whether they can hold.
    pub fn conflict(&self) -> Result<Option<Conflict>> {
        self.conflict_with(&Settings::new())
    }

    /// The same with the given settings. The time limit is for all the solves together.
    ///
    /// # Errors
    /// As for [`conflict`](Self::conflict), or if a setting is out of range.
    pub fn conflict_with(&self, settings: &Settings) -> Result<Option<Conflict>> {
        let search = Search { members: Members::new(self)?, trials: Trials::new(settings) };
        let Some(mut found) = search.first()? else { return Ok(None) };
        let (mut needed, mut is_irreducible) = (0, true);
        let mut is_known = search.plainly_needed(&found)?;
        while needed < found.places.len() {
            if is_known[needed] {
                needed += 1;
                continue;
            }
            let mut rest = found.places.clone();
            rest.remove(needed);
            match search.test(rest)? {
                Ok(smaller) => (is_known, found) = (search.plainly_needed(&smaller)?, smaller),
                Err(status) if status.is_cut_off() => (needed, is_irreducible) = (found.places.len(), false),
                Err(status) => {
                    (needed, is_irreducible) = (needed + 1, is_irreducible && status == Status::Optimal)
                }
            }
        }
        let Infeasible { places, part, ray } = found;
        let weights = Vec::from_iter(part.weights(&places, &ray));
        let largest = weights.iter().fold(f64::MIN_POSITIVE, |largest, weight| largest.max(weight.abs()));
        let least = part.problem.lagrangian()?.dual_function(&ray).ok().map(|least| least.value());
        Ok(Some(Conflict {
            members: places.iter().map(|&place| search.members.named(place)).collect(),
            weights: weights.iter().map(|weight| weight / largest).collect(),
            shortfall: least.filter(|&least| least > 0.0).map(|least| least / largest),
            is_irreducible,
        }))
    }
}

struct Infeasible {
    places: Vec<Place>,
    part: Part,
    ray: Multipliers,
}

struct Search<'a> {
    members: Members<'a>,
    trials: Trials<'a>,
}

impl Search<'_> {
    /// The proof that these members conflict, or the status that came instead.
    fn test(&self, places: Vec<Place>) -> Result<Result<Infeasible, Status>> {
        let part = self.members.part(self.members.bare(), &places, None);
        Ok(match self.trials.solve(&part.problem, self.trials.tolerance())? {
            Outcome::Infeasible(proof) => Ok(Infeasible { places, part, ray: proof.multipliers }),
            outcome => Err(outcome.status()),
        })
    }

    /// For each member, whether the rank of their normals shows that it is needed.
    fn plainly_needed(&self, found: &Infeasible) -> Result<Vec<bool>> {
        let (count, unknown) = (found.places.len(), vec![false; found.places.len()]);
        let Some(normals) = self.members.normals(&found.places)? else { return Ok(unknown) };
        let sizes =
            Vec::from_iter((0..count).map(|k| normals.column(k).fold(0.0, |size, (_, a)| a.abs().max(size))));
        let weights = found.part.weights(&found.places, &found.ray);
        let terms = Vec::from_iter(weights.zip(&sizes).map(|(weight, size)| weight.abs() * size));
        let Some(largest) = (0..count).max_by(|&a, &b| terms[a].total_cmp(&terms[b])) else {
            return Ok(unknown);
        };

        let mut rest = Sparse::zeros(normals.rows(), 0);
        for k in (0..count).filter(|&k| k != largest) {
            rest.push_column(normals.column(k).map(|(j, a)| (j, a / sizes[k])));
        }
        // Equations are independent if they can meet right-hand sides that have no relation among them.
        let mut problem = Problem::new();
        let x = problem.vector("x", normals.rows()).to_expr();
        let sides = Vec::from_iter((1..count).map(|k| ((k * k) as f64).sin()));
        problem.constrain("rest", Relation::equal(Expr::sparse(rest).product(true, &x), sides));
        let is_independent = self.trials.solve(&problem, GUESS_TOLERANCE)?.status() == Status::Optimal;
        Ok(terms.iter().map(|&term| is_independent && term > CLEAR_SHARE * terms[largest]).collect())
    }

    /// A conflict that is likely to be irreducible, or nearly.
    fn first(&self) -> Result<Option<Infeasible>> {
        let mut found = match self.guess(&self.members.all)? {
            Some(found) => found,
            None => match self.test(self.members.all.clone())? {
                Ok(found) => found,
                Err(Status::Optimal) => return Ok(None),
                Err(status) => return Err(Error::NotOptimal { status, caveat: None }),
            },
        };
        while let Some(smaller) = self.guess(&found.places)? {
            found = smaller;
        }
        Ok(Some(found))
    }

    /// Fewer of these members that conflict, if the least common slack shows some.
    fn guess(&self, places: &[Place]) -> Result<Option<Infeasible>> {
        let shares = Vec::from_iter(tie_breakers(places.len()).map(|share| 1.0 + share)).to_expr();
        let part = self.members.with_common_slack(places, &shares);
        let outcome = self.trials.solve(&part.problem, GUESS_TOLERANCE)?;
        let Some(solution) = outcome.best() else { return Ok(None) };
        let weights = Vec::from_iter(part.weights(places, solution.multipliers()).map(f64::abs));
        let (largest, mut tried) = (weights.iter().copied().fold(0.0, f64::max), 0);
        for level in NOISE_LEVELS {
            let kept = Vec::from_iter(
                places.iter().zip(&weights).filter(|pair| *pair.1 > level * largest).map(|pair| *pair.0),
            );
            if (std::mem::replace(&mut tried, kept.len()) + 1..places.len()).contains(&kept.len())
                && let Ok(found) = self.test(kept)?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.members.len(), self.is_irreducible) {
            (1, _) => writeln!(f, "This cannot hold, even alone.")?,
            (count, true) => {
                writeln!(f, "These {count} cannot hold together; without any one, the rest can.")?
            }
            (count, false) => {
                writeln!(f, "These {count} cannot hold together; some of them may not be needed.")?
            }
        }
        self.weights
            .iter()
            .zip(&self.members)
            .try_for_each(|(weight, member)| writeln!(f, "  {weight:>13.6e}  {member}"))?;
        let lead = match self.members.len() {
            1 => "With that weight, it says",
            _ => "Added up with those weights, they say",
        };
        let shortfall = self.shortfall.filter(|shortfall| shortfall.is_finite());
        shortfall.map_or(Ok(()), |shortfall| writeln!(f, "{lead} that {shortfall:.7e} ≤ 0."))
    }
}
