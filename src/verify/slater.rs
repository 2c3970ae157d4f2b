//! The search for a point that meets the inequalities strictly.

use std::fmt;

use crate::compile::Domains;
use crate::error::Result;
use crate::model::atom::pos;
use crate::model::{Block, Bounds, Expander, Expr, Point, Problem, Relation, ToExpr};
use crate::solve::{Outcome, solve_directly};
use crate::solver::Settings;
use crate::status::Status;

/// A margin below this cannot be told from the solver's tolerance on the equalities.
const LEAST_MARGIN: f64 = 1e-6;

/// The weights on a feature vector's `‖w‖²` that are tried in turn. The search has no dual without one.
const NORM_WEIGHTS: [f64; 2] = [1e-6, 1e-10];

/// The weight on the user's functions, which keeps the search off the edges of domains that it cannot see.
const FUNCTION_WEIGHT: f64 = 1e-3;

/// What [`Problem::slater`] finds. In the first two cases a convex problem with a finite optimum has no duality
/// gap, and has multipliers. The point then lies strictly inside the domains of the atoms and functions, both the
/// objective's and the constraints', and the distance to their declared edges counts in the margin.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Slater {
    /// A point meets the equalities, and every inequality, bound and cone strictly.
    #[non_exhaustive]
    Strict {
        /// That point.
        point: Point,
        /// The least slack, up to 1, in the constraints' own units.
        margin: f64,
    },
    /// No such point was found, but one is strictly feasible in all but affine inequalities, which need no slack.
    #[non_exhaustive]
    TightAffine {
        /// That point.
        point: Point,
        /// The least slack in the others, up to 1.
        margin: f64,
    },
    /// No point has a slack of 10⁻⁶. There may be a gap, or no multipliers, or no feasible point at all.
    /// A feature vector `w` is searched only so far: none has a slack of 10⁻⁶ + 10⁻¹⁰‖w‖².
    Fails,
    /// The search ended without an answer, for this reason.
    Unknown(Status),
}

impl Slater {
    /// Whether a point was found, so that a convex problem with a finite optimum has no gap.
    pub fn holds(&self) -> bool {
        matches!(self, Self::Strict { .. } | Self::TightAffine { .. })
    }
}

impl fmt::Display for Slater {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Strict { margin, .. } => {
                write!(f, "Slater's condition holds, with a margin of {margin:.1e}")
            }
            Self::TightAffine { margin, .. } => {
                write!(
                    f,
                    "Slater's condition holds, with a margin of {margin:.1e} in all but affine inequalities"
                )
            }
            Self::Fails => f.write_str("there is no Slater point, so the gap may not close"),
            Self::Unknown(status) => write!(f, "the search for a Slater point ended as {status}"),
        }
    }
}

/// A point and its margin; or how the search ended, which is `Optimal` if there is too little.
type Found = Result<(Point, f64), Status>;

impl Problem {
    /// Searches for a Slater point, by maximising the least slack in the inequalities and the domains.
    ///
    /// # Errors
    /// As for [`solve`](Self::solve).
    pub fn slater(&self) -> Result<Slater> {
        let domains = Domains::of(self)?;
        let is_affine = |block: &Block| !block.body.traits().curved && block.bounds.cone().is_none();
        Ok(match self.inside(&domains, &|_| true)? {
            Ok((point, margin)) => Slater::Strict { point, margin },
            Err(_) => match self.inside(&domains, &|block| !is_affine(block))? {
                Ok((point, margin)) => Slater::TightAffine { point, margin },
                Err(Status::Optimal | Status::Infeasible) => Slater::Fails,
                Err(status) => Slater::Unknown(status),
            },
        })
    }

    /// A point that is strictly feasible in the chosen blocks and the domains, at which the user's functions are finite.
    fn inside(&self, domains: &Domains, is_chosen: &dyn Fn(&Block) -> bool) -> Result<Found> {
        let (mut search, model) = (self.clone(), self.model());
        let margin = search.scalar("margin");
        search.set_bounds(margin, f64::NEG_INFINITY, 1.0);
        search.maximize(margin);
        let (margin, mut slacks) = (margin.to_expr(), Vec::new());
        let chosen = model.blocks().map(|(_, block, _)| block).filter(|block| is_chosen(block));
        for block in chosen.chain(&domains.constraints) {
            slacks.extend(tighten(&mut search, block, &margin)?);
        }
        let widest = |search: &Problem| -> Result<Found> {
            let [first, second] = NORM_WEIGHTS;
            match self.widest(search, &margin, &slacks, first)? {
                Err(_) if !model.features.is_empty() => self.widest(search, &margin, &slacks, second),
                found => Ok(found),
            }
        };
        match widest(&search)? {
            Ok((point, _)) if !domains.admit(&point)? => {}
            found => return Ok(found),
        }
        // Only a solve that evaluates a function keeps to the part of its domain that it does not declare.
        search.maximize(&margin - FUNCTION_WEIGHT * domains.opaque.iter().map(pos).sum::<Expr>());
        Ok(match widest(&search)? {
            Ok((point, _)) if !domains.admit(&point)? => Err(Status::Inaccurate),
            // The functions may have outweighed the margin, so this is no verdict.
            Err(Status::Optimal) => Err(Status::Inaccurate),
            found => found,
        })
    }

    /// Maximises the search's objective, less `weight·‖w‖²` of each feature vector, and measures the least slack afresh.
    fn widest(&self, search: &Problem, margin: &Expr, slacks: &[Expr], weight: f64) -> Result<Found> {
        let norms: Expr = self.model().features.iter().map(|feature| feature.norm_squared()).sum();
        let mut search = search.clone();
        search.maximize(&search.model().objective - weight * norms);
        let solution = match solve_directly(&search, &Settings::new())? {
            Outcome::Optimal(solution) => solution,
            other => return Ok(Err(other.status())),
        };
        let (mut at, mut least) = (search.expander_at(solution.point())?, 1.0_f64);
        for slack in slacks.iter().chain([margin]) {
            least = at.values(slack)?.iter().fold(least, |least, &slack| least.min(slack));
        }
        Ok(if least >= LEAST_MARGIN {
            Ok((solution.point().clone().narrowed(self), least))
        } else {
            Err(Status::Optimal)
        })
    }
}

/// States a block's inequalities again with the margin, and returns their slacks. A cone has none to return.
fn tighten(search: &mut Problem, block: &Block, margin: &Expr) -> Result<Vec<Expr>> {
    if let Bounds::Cone(set) = &block.bounds {
        let axis: Vec<f64> =
            (0..block.body.len()).map(|k| set.cone.centre(k % set.cone.dimension())).collect();
        let body = &block.body - margin.times(&Expr::dense(axis, block.body.dimensions()));
        search.constrain(&block.name.text, Relation { body, bounds: block.bounds.clone() });
        return Ok(Vec::new());
    }
    let ([lower, upper], mut slacks) = (Expander::new(search.model()).bounds_of(block)?, Vec::new());
    for (bounds, sign) in [(&lower, 1.0), (&upper, -1.0)] {
        let entries: Vec<usize> =
            (0..bounds.len()).filter(|&k| bounds[k].is_finite() && lower[k] != upper[k]).collect();
        if !entries.is_empty() {
            let bounds = Expr::vector(entries.iter().map(|&k| bounds[k]).collect::<Vec<f64>>());
            let slack = sign * (block.body.select(entries) - bounds);
            search.constrain(&block.name.text, Relation::at_least(&slack - margin, 0.0));
            slacks.push(slack);
        }
    }
    Ok(slacks)
}
