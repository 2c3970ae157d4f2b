//! A compiled problem, which is solved again and again with other values of its parameters.

use std::fmt;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::compiled::Compiled;
use super::derivative::Derivative;
use super::observer::{Reply, heeded};
use super::outcome::{Outcome, Stopped};
use super::solution::Solution;
use super::{Budget, Observer};
use crate::error::{Error, ModelFault, Result};
use crate::model::expr::Numbers;
use crate::model::{Constraint, Multipliers, Parameter, Point, Problem, ToExpr};
use crate::sensitivity::Linearisation;
use crate::solver::{Batch, Settings};

/// A problem made ready to be solved many times. Each solve starts from the last solution, as long as that saves work.
///
/// ```
/// use karush::prelude::*;
///
/// let mut problem = Problem::new();
/// let (x, budget) = (problem.vector("x", 2), problem.parameter("budget", 2.0, Sign::Any));
/// problem.minimize(sum_squares(x - [3.0, 1.0]));
/// problem.constrain("cap", constraint!(sum(x) <= budget));
///
/// let mut solver = problem.compile()?;
/// for value in [2.0, 1.0, 0.0] {
///     solver.set_parameter(budget, value)?;
///     let solution = solver.solve()?.as_optimal()?;
///     assert!((solution.entries(x)?[0] - (1.0 + value / 2.0)).abs() < 1e-6);
///     assert!((solver.sensitivity(budget)?[0] - (value - 4.0)).abs() < 1e-6);
/// }
/// # Ok::<(), karush::Error>(())
/// ```
pub struct Solver {
    /// With the parameters' present values, and the switches.
    problem: Problem,
    settings: Settings,
    compiled: Compiled,
    outcome: Option<Outcome>,
    /// Made for the first derivative of that outcome.
    linearisation: Option<Linearisation>,
    /// Where the next solve is to start, if not at the last solution.
    start: Option<(Point, Multipliers)>,
    /// For the largest parameter.
    buffer: Numbers,
}

impl Problem {
    /// Lowers, scales and orders the problem once, for a [`Solver`]. The manual's page on methods says where parameters may stand.
    ///
    /// # Errors
    /// As for [`solve`](Self::solve), or if there is a feature vector.
    pub fn compile(&self) -> Result<Solver> {
        self.compile_with(&Settings::new())
    }

    /// The same, with the given settings.
    ///
    /// # Errors
    /// As for [`compile`](Self::compile), or if a setting is out of range, or the method cannot start warm on this problem.
    pub fn compile_with(&self, settings: &Settings) -> Result<Solver> {
        let mut problem = self.clone();
        // It gets storage of its own now, so that new values need none.
        problem.follow(self);
        let largest =
            self.model().parameters.iter().map(|parameter| parameter.values.len()).fold(1, usize::max);
        Ok(Solver {
            compiled: Compiled::new(self, settings)?,
            problem,
            settings: settings.clone(),
            outcome: None,
            linearisation: None,
            start: None,
            buffer: Numbers(Vec::with_capacity(largest)),
        })
    }

    /// So many solvers of this problem, to be used side by side. The settings' threads are for all of them together, and their
    /// limits for each solve.
    ///
    /// # Errors
    /// As for [`compile_with`](Self::compile_with).
    pub fn compile_batch(&self, count: usize, settings: &Settings) -> Result<Batch<Solver>> {
        Batch::new(0..count, settings, |_, settings| self.compile_with(settings))
    }
}

impl Solver {
    /// Gives a parameter a new value for the next solve. A scalar is broadcast. Plain, dense numbers allocate nothing.
    ///
    /// # Errors
    /// As for [`Problem::set_parameter`].
    #[track_caller]
    pub fn set_parameter(&mut self, parameter: Parameter, value: impl ToExpr) -> Result<()> {
        self.compiled.warm.restart();
        self.problem.overwrite_parameter(parameter, value, &mut self.buffer)
    }

    /// Switches a constraint, one side of it, or a variable's bounds off or on, for the next solve. One that is off has no
    /// multiplier, and no part in [a proof](Outcome::certify). The domains of its atoms still hold.
    ///
    /// # Errors
    /// If the constraint is another problem's.
    #[track_caller]
    pub fn set_enabled(&mut self, constraint: Constraint, is_enabled: bool) -> Result<()> {
        let mut disabled = std::mem::take(&mut self.problem.edit().disabled);
        let outcome = Arc::make_mut(&mut disabled).set(self.problem.model(), constraint, !is_enabled);
        self.problem.edit().disabled = disabled;
        outcome.and_then(|()| self.compiled.switch(constraint.target, &self.problem))
    }

    /// Replaces the settings. Another method, or another number of threads, has the next solve compile again.
    pub fn set_settings(&mut self, settings: &Settings) {
        self.compiled.is_stale |=
            (settings.method, settings.threads) != (self.settings.method, self.settings.threads);
        self.settings.clone_from(settings);
    }

    /// Has the next solve start here instead.
    ///
    /// # Errors
    /// If the point or the multipliers are another problem's.
    #[track_caller]
    pub fn start_from(&mut self, point: &Point, multipliers: &Multipliers) -> Result<()> {
        point.columns_in(self.problem.model())?;
        multipliers.check_in(self.problem.model())?;
        self.start = Some((point.clone(), multipliers.clone()));
        Ok(())
    }

    /// Solves at the present values. The limits count from this call, and a warm method that meets one goes on in the next.
    ///
    /// # Errors
    /// If these values make the problem overflow, or not convex. The solver can still be given others.
    pub fn solve(&mut self) -> Result<&Outcome> {
        self.run(None)
    }

    /// The same, and shows every iterate to `observer`, as [`Problem::solve_observed`] does.
    ///
    /// # Errors
    /// As for [`solve`](Self::solve).
    pub fn solve_observed<R: Reply>(&mut self, observer: impl FnMut(&Solution) -> R) -> Result<&Outcome> {
        self.run(Some(&mut heeded(observer)))
    }

    fn run(&mut self, observer: Option<Observer<'_>>) -> Result<&Outcome> {
        let _ceiling = self.settings.threads.as_ceiling();
        let mut budget = Budget::new(&self.settings, observer)?;
        self.linearisation = None;
        let spare = match self.outcome.take() {
            Some(Outcome::Optimal(solution) | Outcome::Stopped(Stopped { best: solution, .. })) => {
                Some(solution)
            }
            _ => None,
        };
        if self.compiled.is_stale || !self.compiled.update(&self.problem) {
            self.compiled = Compiled::new(&self.problem, &self.settings)?;
        }
        if let Some((point, multipliers)) = self.start.take() {
            self.compiled.start_from(&point, &multipliers);
        }
        let outcome = match self.compiled.solve_warm(&self.problem, spare, &mut budget)? {
            Some(outcome) => outcome,
            None => self.compiled.solve_from_scratch(&self.problem, &mut budget)?,
        };
        Ok(self.outcome.insert(outcome))
    }

    /// The derivative of the optimal value by each entry of a parameter, at the last solve, whatever has been set since. It is that
    /// of the Lagrangian. If the solution or its multipliers are not unique there may be none, and this is only the one that they suggest.
    ///
    /// # Errors
    /// If the last solve was not optimal, the parameter is another problem's, any new value of it would need compiling again,
    /// or it is an atom's weight that is lost beside the gap.
    #[track_caller]
    pub fn sensitivity(&self, parameter: Parameter) -> Result<DMatrix<f64>> {
        self.problem.model().parameter(parameter.key)?;
        let unsolved = || ModelFault::Argument { function: "sensitivity", needs: "a solve before it" }.here();
        let gap = self.outcome.as_ref().ok_or_else(unsolved)?.as_optimal()?.gap();
        let slopes =
            self.compiled.template.derivatives(self.compiled.warm.last(), gap, parameter.key.index).ok_or_else(|| {
                Error::Unsupported {
                what:
                    "the derivative by a parameter that is an atom's weight near 0, or is factored into a cone,"
                        .into(),
                advice: "use a larger weight or a tighter tolerance, or write the cone as `norm(m * x)`",
            }
            })?;
        let (rows, columns) = parameter.shape();
        Ok(self.problem.sense().sign() * DMatrix::from_vec(rows, columns, slopes))
    }

    /// The derivative of the variables and the multipliers by the parameters, at the last solve, whatever has been set since. The
    /// first call after a solve factors one matrix, and every product with the derivative reuses that. The time limit counts from
    /// this call, and from each product.
    ///
    /// # Errors
    /// If the last solve was not optimal, or the factor would not fit in memory. [`Error::Unfinished`] if the time limit or an
    /// interrupt ends the work.
    #[track_caller]
    pub fn derivative(&mut self) -> Result<Derivative<'_>> {
        let Self { settings, compiled, outcome, linearisation, .. } = self;
        let unsolved = ModelFault::Argument { function: "derivative", needs: "a solve before it" }.here();
        let problem = outcome.as_ref().ok_or(unsolved)?.as_optimal()?.point().problem();
        let (template, point) = (&compiled.template, compiled.warm.last());
        let linearisation = match linearisation {
            Some(kept) => kept,
            None => linearisation.insert(Linearisation::at(
                template.program(),
                point,
                settings.threads,
                &settings.alarm(),
            )?),
        };
        Ok(Derivative { problem, template, point, settings, linearisation })
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solver")
            .field("settings", &self.settings)
            .field("outcome", &self.outcome)
            .finish_non_exhaustive()
    }
}
