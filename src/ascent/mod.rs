//! Dual ascent: climbs a Lagrangian's dual function, and recovers the primal from its minimisers.

mod augmented;
pub(crate) mod bundle;
mod climb;
pub(crate) mod plain;
pub(crate) mod quasi_newton;
mod space;
mod steps;

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use climb::Climb;
pub(crate) use space::{Space, Tangent};
pub(crate) use steps::{Climber, ROUNDING};

use crate::error::{Error, Result, positive};
use crate::lagrangian::Lagrangian;
use crate::model::{Multipliers, Point, Problem, Sense};
use crate::solve::{Budget, Outcome, Reply, Solution, heeded};
use crate::solver::Settings;

/// How dual ascent moves. The first three need the dual function to be finite wherever they step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum StepRule {
    /// This multiple of the supergradient, and then the projection onto `λ ≥ 0`.
    Fixed(f64),
    /// This multiple over `√k`, at step `k`.
    Diminishing(f64),
    /// Polyak's: as far as would reach this value, your estimate of the optimum, if the dual function were linear.
    /// A run that passes it ends as [`Status::Inaccurate`](crate::Status::Inaccurate).
    Polyak(f64),
    /// Quasi-Newton steps while the dual function is smooth, and then `Augmented`; or `Bundle`, with a minimiser of your own.
    #[default]
    Auto,
    /// A proximal bundle, which needs only values and supergradients, so blocks stay apart. It takes no relaxed cone.
    Bundle,
    /// The method of multipliers. It copes with a dual function that is −∞ off a set, but its penalty couples the blocks.
    Augmented,
}

impl StepRule {
    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::Fixed(size) | Self::Diminishing(size) => positive("the step", size).map(drop),
            Self::Polyak(target) if !target.is_finite() => {
                Err(Error::argument("Polyak's target", "finite", target))
            }
            _ => Ok(()),
        }
    }
}

/// The most that the dual function forgives here, which is only rounding.
const FORGIVEN: f64 = 1e-13;

type Repair<'a> = dyn Fn(Point) -> Result<Point> + Send + Sync + 'a;

/// The settings of a dual ascent, from [`Lagrangian::ascent`].
///
/// ```
/// use karush::prelude::*;
///
/// let mut problem = Problem::new();
/// let x = problem.scalar("x");
/// problem.minimize(square(x));
/// problem.constrain("λ", constraint!(x >= 1.0));
///
/// let ascent = problem.lagrangian()?.ascent().step_rule(StepRule::Fixed(1.0)).solve()?;
/// assert_eq!([0, 1, 2].map(|k| ascent.history[k].dual), [0.0, 0.75, 0.9375]);
/// assert!((ascent.outcome.optimal()?.value(x)? - 1.0).abs() < 1e-6);
/// # Ok::<(), karush::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct DualAscent<'a> {
    lagrangian: Lagrangian,
    step: StepRule,
    start: Option<Multipliers>,
    repair: Option<Arc<Repair<'a>>>,
}

/// How a dual ascent went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AscentRun {
    /// Its solution has the best bound, and the point that comes nearest to closing the gap with it.
    pub outcome: Outcome,
    /// For the start and for each step. They are that iterate's own, not the best so far.
    pub history: Vec<Bracket>,
}

/// Two values that the optimum lies between, in the problem's own sense. One that is not known is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bracket {
    /// The dual function.
    pub dual: f64,
    /// The objective at a feasible point: a minimiser, an average of them, or a repaired one.
    pub primal: f64,
}

impl Bracket {
    /// From a lower and an upper bound on a minimum, which is of minus the objective if that is maximised.
    pub(crate) fn of_minimum([lower, upper]: [f64; 2], sense: Sense) -> Self {
        Self { dual: sense.sign() * lower, primal: sense.sign() * upper }
    }
}

impl Lagrangian {
    /// Dual ascent on the constraints that it relaxes, from zero multipliers.
    pub fn ascent<'a>(&self) -> DualAscent<'a> {
        // The steps cannot see what a forgiven reduced cost is charged, and would settle where that keeps the gap open.
        let lagrangian = Self { tolerance: self.tolerance.min(FORGIVEN), ..self.clone() };
        DualAscent { lagrangian, step: StepRule::Auto, start: None, repair: None }
    }
}

impl<'a> DualAscent<'a> {
    /// How it moves.
    pub fn step_rule(self, step: StepRule) -> Self {
        Self { step, ..self }
    }

    /// The first multipliers.
    pub fn start_from(self, multipliers: &Multipliers) -> Self {
        Self { start: Some(multipliers.clone()), ..self }
    }

    /// Has `repair` turn each minimiser into a feasible point, for the primal bound. A point that breaks a constraint is
    /// ignored. Variables that have a minimiser of your own must be kept within the set that it ranges over.
    pub fn repair(self, repair: impl Fn(Point) -> Result<Point> + Send + Sync + 'a) -> Self {
        Self { repair: Some(Arc::new(repair)), ..self }
    }

    /// Climbs until the gap closes or a limit of the default [`Settings`] is met.
    ///
    /// # Errors
    /// As for [`Lagrangian::dual_function`] and [`Problem::solve`], or if the steps do not suit the problem. The error
    /// then names those that do.
    pub fn solve(&self) -> Result<AscentRun> {
        self.solve_with(&Settings::new())
    }

    /// The same with the given settings, whose method is ignored.
    ///
    /// # Errors
    /// As for [`solve`](Self::solve), or if a setting is out of range.
    pub fn solve_with(&self, settings: &Settings) -> Result<AscentRun> {
        self.run(&mut Budget::new(settings, None)?, true)
    }

    /// The same, and shows every iterate to `observer`, as [`Problem::solve_observed`] does.
    ///
    /// # Errors
    /// As for [`solve`](Self::solve).
    pub fn solve_observed<R: Reply>(
        &self,
        settings: &Settings,
        observer: impl FnMut(&Solution) -> R,
    ) -> Result<AscentRun> {
        self.run(&mut Budget::new(settings, Some(&mut heeded(observer)))?, true)
    }

    fn run(&self, budget: &mut Budget<'_>, keeps_history: bool) -> Result<AscentRun> {
        self.step.check()?;
        let _ceiling = budget.settings.threads.as_ceiling();
        let mut climb = Climb::new(self, budget, keeps_history)?;
        let start = self
            .start
            .as_ref()
            .map(|start| climb.space.coordinates_of(&self.lagrangian.problem, start))
            .transpose()?;
        let start = start.unwrap_or_else(|| vec![0.0; climb.space.len()]);
        let outcome = match self.take_steps(&mut climb, start) {
            Err(Error::NotOptimal { status, .. }) if status.is_cut_off() => climb.stop(status)?,
            outcome => outcome?,
        };
        Ok(AscentRun { outcome, history: climb.history.unwrap_or_default() })
    }

    fn take_steps(&self, climb: &mut Climb<'_, '_>, start: Vec<f64>) -> Result<Outcome> {
        match self.step {
            StepRule::Bundle => bundle::run(climb, start),
            StepRule::Auto if !self.lagrangian.oracles.is_empty() => bundle::run(climb, start),
            StepRule::Augmented => augmented::run(climb, start),
            // If each value takes a solve of a quadratic program, an augmented one costs no more and gains far more.
            StepRule::Auto
                if climb.space.has_cones()
                    || (!self.lagrangian.is_closed()? && augmented::is_flat(climb)?) =>
            {
                augmented::run(climb, start)
            }
            StepRule::Auto => match quasi_newton::run(climb, start)? {
                ControlFlow::Break(outcome) => Ok(outcome),
                ControlFlow::Continue(reached) => augmented::run(climb, reached),
            },
            step => plain::run(climb, start, step),
        }
    }
}

/// With every constraint relaxed and every bound kept.
pub(crate) fn climb_dual(problem: &Problem, step: StepRule, budget: &mut Budget<'_>) -> Result<Outcome> {
    let bounds = problem.checked()?.variables.iter().map(|block| block.bounds());
    Ok(problem.lagrangian()?.keeping(bounds)?.ascent().step_rule(step).run(budget, false)?.outcome)
}

impl fmt::Debug for DualAscent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DualAscent")
            .field("step", &self.step)
            .field("start", &self.start)
            .finish_non_exhaustive()
    }
}
