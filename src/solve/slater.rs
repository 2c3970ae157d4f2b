//! The search for a point that meets the inequalities strictly.

use super::Outcome;
use crate::error::Result;
use crate::model::expr::Shape;
use crate::model::{Block, Expander, Expr, Limits, Point, Problem, Relation, ToExpr};
use crate::status::Status;

/// A margin below this cannot be told from the solver's tolerance on the equalities.
const LEAST_MARGIN: f64 = 1e-6;

/// What [`Problem::slater`] finds. In the first two cases a convex problem with a finite optimum has no duality
/// gap, and has multipliers, provided that the point also lies inside the domains of its atoms and functions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Slater {
    /// A point meets the equalities, and every inequality, bound and cone with room to spare.
    #[non_exhaustive]
    Strict {
        /// That point.
        point: Point,
        /// The least room, up to 1, in the constraints' own units.
        margin: f64,
    },
    /// No such point was found, but one has room in all but affine inequalities, which need none.
    #[non_exhaustive]
    TightAffine {
        /// That point.
        point: Point,
        /// The least room in the others, up to 1.
        margin: f64,
    },
    /// No point has room of 10⁻⁶. There may be a gap, or no multipliers, or no feasible point at all.
    Fails,
    /// The search ended without an answer, for this reason.
    Unknown(Status),
}

impl Problem {
    /// Searches for a Slater point, by maximising the least room in the inequalities.
    ///
    /// # Errors
    /// As for [`solve`](Self::solve), or if the problem has a feature vector.
    pub fn slater(&self) -> Result<Slater> {
        let is_affine = |block: &Block| !block.body.traits().curved && block.limits.cone().is_none();
        Ok(match self.widest(&|_| true)? {
            Ok((point, margin)) => Slater::Strict { point, margin },
            Err(_) => match self.widest(&|block| !is_affine(block))? {
                Ok((point, margin)) => Slater::TightAffine { point, margin },
                Err(Status::Optimal | Status::Infeasible) => Slater::Fails,
                Err(status) => Slater::Unknown(status),
            },
        })
    }

    /// The point with the most room in the chosen blocks and that room, measured afresh; or how the search ended.
    fn widest(&self, is_chosen: &dyn Fn(&Block) -> bool) -> Result<Result<(Point, f64), Status>> {
        let (model, mut search) = (self.checked()?, self.clone());
        let margin = search.scalar("margin");
        search.set_bounds(margin, f64::NEG_INFINITY, 1.0);
        search.maximize(margin);
        // Each inequality is stated again with the margin, as an expression that must not be negative.
        let (mut expander, mut slacks) = (Expander::new(model), Vec::new());
        for (_, block, _) in model.blocks().filter(|(_, block, _)| is_chosen(block)) {
            if let Limits::Cone(set) = &block.limits {
                let axis: Vec<f64> =
                    (0..block.body.len()).map(|k| set.cone.centre(k % set.cone.dimension())).collect();
                let body = &block.body - margin.to_expr().times(&Expr::dense(axis, block.body.dimensions()));
                search.constrain(&block.name.text, Relation { body, limits: block.limits.clone() });
                continue;
            }
            let (mut lower, mut upper) = (Vec::new(), Vec::new());
            expander.push_limits(block, &mut lower, &mut upper)?;
            for (limits, sign) in [(&lower, 1.0), (&upper, -1.0)] {
                let entries: Vec<usize> =
                    (0..limits.len()).filter(|&k| limits[k].is_finite() && lower[k] != upper[k]).collect();
                let limits = Expr::dense(
                    entries.iter().map(|&k| limits[k]).collect::<Vec<f64>>(),
                    Shape::vector(entries.len()),
                );
                slacks.push(sign * (block.body.select(entries) - limits));
                search
                    .constrain(&block.name.text, Relation::at_least(&slacks[slacks.len() - 1] - margin, 0.0));
            }
        }
        let solution = match search.solve()? {
            Outcome::Optimal(solution) => solution,
            other => return Ok(Err(other.status())),
        };
        let (mut at, mut room) = (search.expander_at(solution.point())?, solution.objective());
        for slack in &slacks {
            room = at.values(slack)?.iter().fold(room, |room, &slack| room.min(slack));
        }
        Ok(if room >= LEAST_MARGIN {
            Ok((solution.point().clone().narrowed(self), room))
        } else {
            Err(Status::Optimal)
        })
    }
}
