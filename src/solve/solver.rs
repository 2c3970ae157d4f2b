//! A compiled problem, which is solved again and again with other values of its parameters.

use std::fmt;

use nalgebra::DMatrix;

use super::budget::{Budget, Hints};
use super::pursuit::{Pause, Pursuit};
use super::{Method, Outcome, Settings, Solution, Stopped, WayBack};
use crate::check::{Checker, objective_unit};
use crate::duality::Kept;
use crate::error::{Error, ModelFault, Result};
use crate::linalg::semidefinite;
use crate::model::{Constraint, Multipliers, Parameter, Point, Problem, Side, Target};
use crate::program::{Candidate, Change, Scaled, Template, conic_form_with_premises, lower};
use crate::status::Status;

/// With `Method::Auto`, the steps after which the interior point takes over. It would have been done by then.
const WARM_STEPS: usize = 100;

/// A problem made ready to be solved many times. Each solve starts from the last solution.
///
/// ```
/// use karush::prelude::*;
///
/// let mut problem = Problem::new();
/// let (x, budget) = (problem.vector("x", 2), problem.parameter("budget", 2.0, Sign::Any));
/// problem.minimize(sum_squares(x - [3.0, 1.0]));
/// problem.constrain("cap", constraint!(sum(x) <= budget));
///
/// let mut solver = problem.compile(&Settings::new())?;
/// for value in [2.0, 1.0, 0.0] {
///     solver.set_parameter(budget, &[value])?;
///     let solution = solver.solve()?.as_optimal()?;
///     assert!((solution.entries(x)?[0] - (1.0 + value / 2.0)).abs() < 1e-6);
///     assert!((solver.sensitivity(budget)?[0] - (value - 4.0)).abs() < 1e-6);
/// }
/// # Ok::<(), karush::Error>(())
/// ```
pub struct Solver {
    /// With the parameters' present values.
    problem: Problem,
    settings: Settings,
    /// The sides that are switched off.
    off: Kept,
    compiled: Compiled,
    outcome: Option<Outcome>,
}

struct Compiled {
    conic: Problem,
    template: Template,
    /// Absent if every solve is the interior point's.
    warm: Option<(Scaled, Pursuit)>,
    /// Whether the template may be in any state, because new values did not suit it.
    is_stale: bool,
    is_convex: bool,
    /// The last point, of the conic form, and whether it is anything but the origin.
    last: Candidate,
    is_near: bool,
    /// Whether a limit ended the last run, and nothing has changed since.
    is_paused: bool,
    checker: Checker,
}

impl Problem {
    /// Lowers, scales and orders the problem once, for a [`Solver`]. The manual's page on methods says where parameters may stand.
    ///
    /// # Errors
    /// As for [`solve_with`](Self::solve_with), or if there is a feature vector, or the method cannot start warm on this problem.
    pub fn compile(&self, settings: &Settings) -> Result<Solver> {
        let (mut problem, off) = (self.clone(), Kept::default());
        // It gets storage of its own now, so that new values need none.
        problem.copy_parameters(self);
        Ok(Solver {
            compiled: Compiled::new(self, settings, &off)?,
            problem,
            settings: settings.clone(),
            off,
            outcome: None,
        })
    }
}

impl Solver {
    /// Gives a parameter new values, down its columns, for the next solve. One value stands for all.
    ///
    /// # Errors
    /// As for [`Problem::set_parameter`].
    #[track_caller]
    pub fn set_parameter(&mut self, parameter: Parameter, values: &[f64]) -> Result<()> {
        self.compiled.is_paused = false;
        self.problem.overwrite_parameter(parameter, values)
    }

    /// Switches a constraint, one side of it, or a variable's bounds off or on, for the next solve. One that is off has no
    /// multiplier. The domains of its atoms still hold.
    ///
    /// # Errors
    /// If the constraint is another problem's.
    #[track_caller]
    pub fn set_enabled(&mut self, constraint: Constraint, is_enabled: bool) -> Result<()> {
        self.off.set(self.problem.model(), constraint, !is_enabled)?;
        self.compiled.switch(constraint.target, &self.off)
    }

    /// Has the next solve start here instead.
    ///
    /// # Errors
    /// If the point or the multipliers are another problem's.
    #[track_caller]
    pub fn start_from(&mut self, point: &Point, multipliers: &Multipliers) -> Result<()> {
        let (model, Candidate { x, y }) = (self.problem.model(), &mut self.compiled.last);
        multipliers.check_in(model)?;
        let n = model.columns();
        x[..n].copy_from_slice(point.columns_in(model)?);
        (0..n).for_each(|j| y[j] = multipliers.net(j));
        y[x.len()..].iter_mut().zip(multipliers.of_constraints()).for_each(|(y, given)| *y = given);
        (self.compiled.is_near, self.compiled.is_paused) = (true, false);
        Ok(())
    }

    /// Solves at the present values. The limits count from this call, and a warm method that meets one goes on in the next.
    ///
    /// # Errors
    /// If these values make the problem overflow, or not convex. The solver can still be given others.
    pub fn solve(&mut self) -> Result<&Outcome> {
        let mut budget = Budget::new(&self.settings, Hints::default())?;
        let spare = match self.outcome.take() {
            Some(Outcome::Optimal(solution) | Outcome::Stopped(Stopped { best: solution, .. })) => {
                Some(solution)
            }
            _ => None,
        };
        if self.compiled.is_stale || !self.compiled.update(&self.problem, &self.settings)? {
            self.compiled = Compiled::new(&self.problem, &self.settings, &self.off)?;
        }
        let outcome = match self.compiled.solve_warm(&self.problem, spare, &mut budget)? {
            Some(outcome) => outcome,
            None => self.compiled.solve_afresh(&self.problem, &self.off, &mut budget)?,
        };
        Ok(self.outcome.insert(outcome))
    }

    /// The derivative of the last optimal value by each entry of a parameter, which is that of the Lagrangian. Where the
    /// solution or its multipliers are not unique there may be no derivative, and this is one of the slopes that meet there.
    ///
    /// # Errors
    /// If the last solve was not optimal, or the parameter is another problem's.
    #[track_caller]
    pub fn sensitivity(&self, parameter: Parameter) -> Result<DMatrix<f64>> {
        self.problem.model().parameter(parameter.key)?;
        let unsolved = || ModelFault::Argument { function: "sensitivity", needs: "a solve before it" }.here();
        let solution = self.outcome.as_ref().ok_or_else(unsolved)?.as_optimal()?;
        let slopes = match self.compiled.template.slopes(&self.compiled.last, parameter.key.index) {
            Some(slopes) => slopes,
            None => slopes_by_differences(solution, parameter)?,
        };
        let (rows, columns) = parameter.shape();
        Ok(self.problem.sense().sign() * DMatrix::from_vec(rows, columns, slopes))
    }
}

/// For a parameter that weighs a square or an atom, in which the Lagrangian as it was written is smooth.
fn slopes_by_differences(solution: &Solution, parameter: Parameter) -> Result<Vec<f64>> {
    const STEP: f64 = 1e-5;
    let (solved, index) = (solution.point().problem(), parameter.key.index);
    let value_at = |entry: usize, value: f64| {
        let mut moved = solved.clone();
        std::sync::Arc::make_mut(&mut moved.edit().parameters[index].values)[entry] = value;
        moved.lagrangian()?.value(solution.point(), solution.multipliers())
    };
    let slope = |(entry, &value): (usize, &f64)| {
        let step = STEP * if value == 0.0 { 1.0 } else { value.abs() };
        Ok((value_at(entry, value + step)? - value_at(entry, value - step)?) / (2.0 * step))
    };
    solved.model().parameters[index].values.iter().enumerate().map(slope).collect()
}

impl Compiled {
    fn new(problem: &Problem, settings: &Settings, off: &Kept) -> Result<Self> {
        let (budget, threads) = (Budget::new(settings, Hints::default())?, settings.threads);
        if !problem.checked()?.features.is_empty() {
            return Err(Error::Unsupported {
                what: "compiling a problem with a feature vector".into(),
                advice: "compile its dual",
            });
        }
        let (conic, premises) = conic_form_with_premises(problem)?;
        lower(conic.model(), threads)?.convex(conic.model(), threads)?;
        let template = Template::new(conic.model(), &premises, threads)?;
        let stated = template.program();
        let is_quadratic = stated.qp.cones.is_empty() && stated.qp.smooth.is_empty();
        let is_warm = match settings.method {
            Method::Auto => is_quadratic,
            Method::InteriorPoint => false,
            Method::Admm if stated.qp.smooth.is_empty() => true,
            Method::Multipliers if is_quadratic => true,
            method => {
                let advice =
                    "use the interior point, or for cones ADMM; `DualAscent::start` takes multipliers";
                return Err(Error::Unsupported {
                    what: format!("compiling this problem for `Method::{method:?}`"),
                    advice,
                });
            }
        };
        let warm = is_warm.then(|| Scaled::new(stated));
        let warm = warm
            .map(|scaled| Pursuit::new(&scaled.qp, &budget).map(|pursuit| (scaled, pursuit)))
            .transpose()?;
        let (last, checker) = (Candidate::zero(&stated.qp), Checker::default());
        let mut compiled = Self {
            conic,
            template,
            warm,
            is_stale: false,
            is_convex: false,
            last,
            is_near: false,
            is_paused: false,
            checker,
        };
        problem.model().blocks().try_for_each(|(target, ..)| compiled.switch(target, off))?;
        compiled.update(problem, settings)?;
        Ok(compiled)
    }

    fn switch(&mut self, target: Target, off: &Kept) -> Result<()> {
        self.is_paused = false;
        let is_on = [Side::Lower, Side::Upper].map(|side| !off.has(target, side));
        self.template.switch(self.conic.model().locate(target)?.1, is_on);
        Ok(())
    }

    /// Takes the problem's values, and tells whether it could.
    fn update(&mut self, problem: &Problem, settings: &Settings) -> Result<bool> {
        let change = self.template.update(problem.model());
        self.is_stale = change == Change::Everything;
        if let Some((scaled, pursuit)) = self.warm.as_mut().filter(|_| !self.is_stale) {
            scaled.follow_vectors(self.template.program());
            if change == Change::Matrices {
                scaled.follow_matrices(self.template.program());
                pursuit.method.load(&scaled.qp);
                self.is_convex = false;
            }
            self.is_convex = self.is_convex
                || self.template.is_evidently_convex()
                || semidefinite(&scaled.qp.hessian, settings.threads)?.is_ok();
        }
        Ok(!self.is_stale)
    }

    /// `None` if it takes more than a warm method has: a test of convexity, a ray, or the interior point.
    fn solve_warm(
        &mut self,
        problem: &Problem,
        spare: Option<Solution>,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Outcome>> {
        let stated = self.template.program();
        let is_crossed = stated.qp.lower.iter().zip(&stated.qp.upper).any(|(lower, upper)| lower > upper);
        let Some((scaled, pursuit)) = self.warm.as_mut().filter(|_| self.is_convex && !is_crossed) else {
            return Ok(None);
        };
        let unit = objective_unit(stated) * scaled.objective_scale();
        if !std::mem::take(&mut self.is_paused) {
            scaled.carry(stated, &self.last, &mut pursuit.best);
            pursuit.start(
                &scaled.qp,
                self.is_near,
                (budget.settings.method == Method::Auto).then_some(WARM_STEPS),
            );
        }
        let (status, measures) = loop {
            let (status, point) = match pursuit.go_on(&scaled.qp, unit, budget) {
                Pause::Look { .. } => (Status::Optimal, pursuit.method.point()),
                Pause::Stopped(reason) => (reason, &pursuit.best),
                Pause::Suspicion | Pause::Stalled => return Ok(None),
            };
            scaled.restore(point, &mut self.last);
            let measures = self.checker.measure(stated, &self.last)?;
            if status != Status::Optimal || measures.error <= budget.settings.tolerance {
                break (status, measures);
            }
        };
        (self.is_near, self.is_paused) = (true, status != Status::Optimal);
        let mut solution = spare.unwrap_or_else(|| {
            Solution::of_parts(
                Point::zero(problem),
                Multipliers::zero(problem),
                measures,
                budget.statistics(),
            )
        });
        solution.overwrite(problem, &self.last, measures, budget.statistics());
        Ok(Some(if status == Status::Optimal {
            Outcome::Optimal(solution)
        } else {
            Outcome::Stopped(Stopped { reason: status, best: solution })
        }))
    }

    fn solve_afresh(&mut self, problem: &Problem, off: &Kept, budget: &mut Budget<'_>) -> Result<Outcome> {
        let mut conic = self.conic.clone();
        conic.copy_parameters(problem);
        off.restrict(conic.edit(), false);
        let outcome = super::solve(&conic, None, budget)?;
        if let Outcome::Optimal(solution) = &outcome {
            self.last.x.copy_from_slice(solution.point().entries());
            self.last.y.iter_mut().enumerate().for_each(|(k, y)| *y = solution.multipliers().net(k));
            self.is_near = true;
        }
        // The outcome's copy must not share storage with the solver's, which is overwritten in place.
        let mut own = problem.clone();
        own.copy_parameters(problem);
        Ok(outcome.carried(&WayBack { problem: &own, explicit: None }))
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
