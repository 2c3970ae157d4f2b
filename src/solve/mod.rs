//! Picks the route by structure, runs a method along it, and has the answer checked.

mod bridge;
mod budget;
mod domains;
mod driver;
mod dual_function;
mod gap;
mod infimum;
mod outcome;
mod route;
mod settings;
mod slater;
mod watch;

use std::ops::ControlFlow;

pub use dual_function::DualValue;
pub use gap::{GapReport, Miss};
pub use outcome::{Infeasibility, Outcome, Solution, Statistics, Stopped, Unboundedness};
pub use settings::{Settings, Through};
pub use slater::Slater;

use crate::check;
use crate::duality::Dual;
use crate::error::{Error, Result};
use crate::model::expr::{Op, Shape};
use crate::model::{Expr, Multipliers, Point, Problem, Sense};
use crate::program::{Candidate, Kind, Program, conic_form, lower};
use bridge::Bridge;
use budget::{Budget, Observer};
use driver::Verdict;
use route::Route;

impl Problem {
    /// Solves with the default [`Settings`].
    ///
    /// # Errors
    /// If the problem holds a mistake, or cannot be shown to be convex. That it
    /// is infeasible or unbounded is an [`Outcome`], not an error.
    pub fn solve(&self) -> Result<Outcome> {
        self.solve_with(&Settings::new())
    }

    /// Solves with the given settings.
    ///
    /// # Errors
    /// As for [`solve`](Self::solve), or if a setting is out of range.
    pub fn solve_with(&self, settings: &Settings) -> Result<Outcome> {
        self.solve_within(Budget::new(settings, None)?)
    }

    /// Solves, and shows every iterate to `observer`, which can end the run with `ControlFlow::Break`.
    ///
    /// # Errors
    /// As for [`solve_with`](Self::solve_with).
    pub fn solve_observed(
        &self,
        settings: &Settings,
        mut observer: impl FnMut(&Solution) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        let observer: Observer<'_> = &mut |iterate| observer(&iterate.clone().narrowed(self));
        self.solve_within(Budget::new(settings, Some(observer))?)
    }

    fn solve_within(&self, mut budget: Budget<'_>) -> Result<Outcome> {
        match conic_form(self)? {
            Some(conic) => Ok(solve(&conic, None, &mut budget)?.narrowed(self)),
            None => solve(self, None, &mut budget),
        }
    }
}

impl Dual {
    /// Solves the primal by way of this dual. The outcome is the primal's, and is checked on it.
    ///
    /// # Errors
    /// As for [`Problem::solve_with`].
    pub fn solve_primal(&self, settings: &Settings) -> Result<Outcome> {
        let mut budget = Budget::new(settings, None)?;
        // The checker works on the conic form, all of whose variables only that form's own dual gives back.
        let of_conic = conic_form(&self.extended)?.map(|conic| Self::derive(&conic)).transpose()?;
        let dual = of_conic.as_ref().unwrap_or(self);
        Ok(solve(&dual.extended, Some(dual), &mut budget)?.narrowed(&self.primal))
    }

    /// The primal point and multipliers that a solution of the dual stands for. The objectives and
    /// residuals are measured afresh, on the primal, at the parameter values that it was solved for. Where the dual
    /// uses an atom's conjugate, the dual objective and residual are the solution's own.
    ///
    /// # Errors
    /// If the solution is not one of [`problem`](Self::problem).
    #[track_caller]
    pub fn recover(&self, solution: &Solution) -> Result<Solution> {
        let model = self.problem().model();
        solution.multipliers().check_in(model)?;
        let y = (0..model.columns() + model.rows()).map(|k| solution.multipliers().net(k)).collect();
        let of_dual = Candidate { x: solution.point().columns_in(model)?.to_vec(), y };
        let dual = self.with_parameters_of(solution.point().problem());
        let has_atoms = !dual.extended.model().is_conic();
        let lowered = if has_atoms { feasibility_of(&dual.extended) } else { dual.extended.clone() };
        let stated = lower(lowered.model(), Settings::new().threads)?.unchecked();
        let candidate = Bridge::new(&dual)?.cross(&stated.qp, &of_dual, Kind::Point);
        let mut measures = check::measure(&stated, &candidate)?;
        if has_atoms {
            let (sign, point) =
                (dual.extended.sense().sign(), Point::from_columns(&dual.extended, candidate.x.clone()));
            measures = measures.with_values(
                sign * dual.extended.objective_at(&point)?,
                sign * solution.objective(),
                solution.primal_residual(),
            );
        }
        Ok(Solution::new(&dual.extended, candidate, measures, solution.statistics()).narrowed(&dual.primal))
    }
}

fn solve(problem: &Problem, dual: Option<&Dual>, budget: &mut Budget<'_>) -> Result<Outcome> {
    let (model, threads) = (problem.checked()?, budget.settings.threads);
    let stated = lower(model, threads)?.convex(model, threads)?;
    if let Some(multipliers) = crossed_limits(problem, &stated) {
        return Ok(Outcome::Infeasible(Infeasibility { multipliers, statistics: budget.statistics() }));
    }
    // A feature vector has no coordinates to solve for, but its dual has.
    let needs_dual = match (budget.settings.through, model.features.first()) {
        (Through::Primal, Some(feature)) if dual.is_none() => {
            let what = format!("solving for the feature vector `{}` through the primal", feature.name);
            return Err(Error::Unsupported { what, advice: "use `Through::Dual`, or explicit features" });
        }
        (through, feature) => through == Through::Dual || feature.is_some(),
    };
    let derived = if dual.is_none() && needs_dual { Some(Dual::derive(problem)?) } else { None };
    let route = Route::new(problem, stated, dual.or(derived.as_ref()), threads)?;
    Ok(match driver::run(&route, budget)? {
        Verdict::Optimal(solution) => Outcome::Optimal(solution),
        Verdict::Stopped(reason, best) => Outcome::Stopped(Stopped { reason, best }),
        Verdict::Infeasible(ray) => Outcome::Infeasible(Infeasibility {
            multipliers: Multipliers::from_net(problem, &ray),
            statistics: budget.statistics(),
        }),
        // A ray makes the problem unbounded only if there is a feasible point to start it from.
        Verdict::Improving(direction) => {
            match solve(&feasibility_of(problem), None, &mut budget.unobserved())? {
                Outcome::Optimal(feasible) => {
                    let statistics = feasible.statistics();
                    let point = Point::from_columns(problem, feasible.point().columns_in(model)?.to_vec());
                    Outcome::Unbounded(Unboundedness {
                        point,
                        direction: Point::from_columns(problem, direction),
                        statistics,
                    })
                }
                Outcome::Stopped(Stopped { reason, best }) => {
                    let x = best.point().columns_in(model)?.to_vec();
                    let candidate = Candidate { y: vec![0.0; x.len() + model.rows()], x };
                    let measures = check::measure(&route.stated, &candidate)?;
                    Outcome::Stopped(Stopped {
                        reason,
                        best: Solution::new(problem, candidate, measures, best.statistics()),
                    })
                }
                infeasible => infeasible,
            }
        }
    })
}

/// The certificate for a lower limit above its upper one: both multipliers are 1.
fn crossed_limits(problem: &Problem, stated: &Program) -> Option<Multipliers> {
    let index = stated.qp.lower.iter().zip(&stated.qp.upper).position(|(lower, upper)| lower > upper)?;
    let mut multipliers = Multipliers::zero(problem);
    (multipliers.lower[index], multipliers.upper[index]) = (1.0, 1.0);
    Some(multipliers)
}

/// The same constraints under an objective that is bounded below.
fn feasibility_of(problem: &Problem) -> Problem {
    let norms = problem
        .model()
        .features
        .iter()
        .map(|feature| Expr::node(Op::FeatureNorm(feature.key), Shape::SCALAR));
    let mut feasibility = problem.clone();
    feasibility.optimize(Sense::Minimize, norms.sum());
    feasibility
}
