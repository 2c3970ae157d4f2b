//! [`Problem::solve`], which sends a problem to the solver or to dual ascent.

use crate::ascent::{StepRule, climb_dual};
use crate::error::{Error, Result};
use crate::model::Problem;
use crate::solve::{
    Budget, Hints, Observer, Outcome, Reply, Solution, heeded, is_quadratic, solve_by, solve_conic,
};
use crate::solver::{Settings, not_linear};
use crate::status::Method;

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
        self.solve_hinted(settings, Hints::default(), None)
    }

    /// Solves, and shows every iterate to `observer`, which returns nothing, or a `ControlFlow` whose `Break` ends the run.
    ///
    /// # Errors
    /// As for [`solve_with`](Self::solve_with).
    pub fn solve_observed<R: Reply>(
        &self,
        settings: &Settings,
        observer: impl FnMut(&Solution) -> R,
    ) -> Result<Outcome> {
        self.solve_hinted(settings, Hints::default(), Some(&mut heeded(observer)))
    }

    pub(crate) fn solve_hinted(
        &self,
        settings: &Settings,
        hints: Hints<'_>,
        observer: Option<Observer<'_>>,
    ) -> Result<Outcome> {
        solve_by(by_method, self, hints, &mut Budget::new(settings, observer)?)
    }
}

fn by_method(problem: &Problem, conic: &Problem, budget: &mut Budget<'_>) -> Result<Outcome> {
    match budget.settings.method {
        _ if budget.settings.vertex && !is_quadratic(conic) => Err(not_linear()),
        Method::DualAscent if budget.settings.vertex => {
            Err(Error::Unsupported { what: "a vertex by dual ascent".into(), advice: "use another method" })
        }
        Method::DualAscent => climb_dual(problem, StepRule::Auto, budget),
        Method::AugmentedLagrangian if !is_quadratic(conic) => {
            climb_dual(problem, StepRule::Augmented, budget)
        }
        _ => solve_conic(problem, conic, budget),
    }
}
