//! The interval of a scalar parameter over which a quadratic program keeps its active set.
//!
//! With the active constraints held as equalities, the solution is a rational function of the parameter, and an end of the interval
//! is the first zero of a slack or a multiplier. If the parameter enters only the costs and the limits, and linearly, one ratio test
//! finds it. Otherwise Newton's method does, in steps that are kept short and within a bracket. Where the solution is not unique, a
//! linear program takes the place of the ratio test.

use std::sync::Arc;

use super::derivative::Derivative;
use super::variation::absorbed_parameter;
use crate::compile::{Change, Template};
use crate::error::{Error, Result};
use crate::linalg::{Alarm, semidefinite};
use crate::model::{Parameter, Problem};
use crate::presolve::flatten;
use crate::program::Program;
use crate::sensitivity::Linearisation;
use crate::simplex::DataRange;
use crate::solver::{Outcome, Settings, Solver};

/// An end is found to this share of its size.
const ACCURACY: f64 = 1e-10;

/// A step is at most this share of the parameter's size, so that a constraint seldom comes and goes within one.
const STRIDE: f64 = 0.5;

/// An end beyond this many times the parameter's size is taken to be infinite.
const FAR: f64 = 1e7;

/// Enough to go that far, and then to bisect to the accuracy.
const MOST_STEPS: usize = 150;

/// A copy of the compiled problem, whose parameter moves.
struct Search<'a, 'b> {
    at: &'a Derivative<'b>,
    parameter: Parameter,
    problem: Problem,
    template: Template,
    alarm: Alarm,
}

impl Derivative<'_> {
    /// The interval of a scalar parameter over which the same constraints stay active, for a linear or quadratic program.
    ///
    /// If the parameter enters only the costs and the limits, and linearly, the ends are exact, and the solution is linear between
    /// them. Otherwise they are searched for, with a factorisation for each step. That can miss a constraint which becomes active
    /// and inactive again within a step, and it takes an end beyond 10⁷ times the parameter's size for infinite.
    ///
    /// At a [weakly active](crate::Kink::WeaklyActive) constraint the interval can end at the parameter's own value.
    ///
    /// # Errors
    /// If the parameter is not a scalar of this problem, or the problem has a cone or a function of your own.
    /// [`Error::Unfinished`] if the time limit or an interrupt ends the work.
    #[track_caller]
    pub fn parameter_range(&self, parameter: Parameter) -> Result<DataRange> {
        let data = self.problem.model().parameter(parameter.key)?;
        let &[value] = &data.values[..] else {
            let (rows, columns) = parameter.shape();
            return Err(Error::argument(
                format!("the parameter `{}`", data.name),
                "a scalar to have a range",
                format!("{rows}×{columns}"),
            ));
        };
        if !self.template.program().qp.is_polyhedral() {
            let what = "the range of a parameter in a problem with a cone or a function of your own".into();
            return Err(Error::Unsupported {
                what,
                advice: "the derivative tells how the solution moves nearby",
            });
        } else if self.template.absorbed()[parameter.key.index] {
            return Err(absorbed_parameter());
        }
        let (problem, template) = (self.problem.clone(), self.template.clone());
        let mut search = Search { at: self, parameter, problem, template, alarm: self.settings.alarm() };
        let [least, most] = [-1.0, 1.0].map(|way: f64| {
            let edge = if data.sign.allows(way) { way * f64::INFINITY } else { 0.0 };
            search.end(value, way, way * (edge - value))
        });
        Ok(DataRange::around(value, [-least?, most?], 1.0))
    }
}

impl Search<'_, '_> {
    /// How far the parameter can go from `start` in this `way`, up to the `edge` of its sign.
    fn end(&mut self, start: f64, way: f64, edge: f64) -> Result<f64> {
        let Some(mut reach) = self.reach(start, way, true)? else { return Ok(0.0) };
        if self.template.is_linear_in(self.parameter.key.index) {
            return Ok(reach.clamp(0.0, edge));
        }
        let size = if start == 0.0 { reach.abs().clamp(ACCURACY, 1.0) } else { start.abs() };
        // The active set holds at `good`, and not at `bad`. The last `reach` was found at `here`.
        let (mut good, mut here, mut bad) = (0.0_f64, 0.0, edge);
        for _ in 0..MOST_STEPS {
            let scale = size.max((start + way * good).abs());
            if reach.abs() <= ACCURACY * scale {
                return Ok((here + reach).clamp(good, bad));
            } else if bad - good <= ACCURACY * scale {
                return Ok(bad);
            } else if good > FAR * size && bad.is_infinite() {
                return Ok(f64::INFINITY);
            }
            let next = (here + reach).min(good + STRIDE * scale);
            here = if good < next && next < bad { next } else { good.midpoint(bad) };
            reach = match self.reach(start + way * here, way, false) {
                // The numbers have overflowed.
                Err(Error::Unfinished { .. }) if !self.alarm.has_rung() => None,
                found => found?,
            }
            .unwrap_or(f64::NEG_INFINITY);
            *(if reach >= 0.0 { &mut good } else { &mut bad }) = here;
        }
        Ok(good)
    }

    /// How far the active set holds from this value, to first order. It is negative, or `None`, if it does not hold here: also if the active constraints
    /// cannot follow the parameter, or the compiled form does not hold there.
    fn reach(&mut self, value: f64, way: f64, is_solved: bool) -> Result<Option<f64>> {
        let (threads, active) = (self.at.settings.threads, &self.at.linearisation.active);
        self.problem.set_parameter(self.parameter, value)?;
        if self.template.follow_parameters(self.problem.model()) == Change::Everything {
            return Ok(None);
        }
        let program = self.template.program();
        if !(is_solved
            || self.template.is_evidently_convex()
            || semidefinite(&flatten(program)?.0.hessian, threads)?.is_ok())
        {
            return Ok(None);
        }
        let mut point = self.at.point.clone();
        let mut held = Linearisation::holding(program, active, threads, &self.alarm)?;
        let is_consistent = held.settle(program, &mut point, &self.alarm)? || is_solved;
        let rates = self.template.rates(&[(self.parameter.key.index, Arc::from([1.0]))]);
        let forcing = self.template.forcing(&point, &rates);
        let (rate, can_follow) = held.forward(&forcing, &self.alarm)?;
        if !(is_consistent && can_follow) {
            return Ok(None);
        }
        let mut reach = active.reach(program, &point, &rate, &forcing, way);
        if held.is_singular() && reach != Some(f64::INFINITY) {
            let step =
                |longest| self.longest_step(active.continuation(program, &point, &forcing, way, longest)?);
            if is_solved || reach >= Some(0.0) || step(0.0)?.is_some() {
                reach = step(self.horizon(value)?)?.into_iter().chain(reach).reduce(f64::max);
            }
        }
        Ok(reach.map(|reach| reach.min(self.template.reach_of_guards(&rates, way))))
    }

    /// The longest step from this value that is of any use. A longer one would only spoil the scaling of a continuation.
    fn horizon(&self, value: f64) -> Result<f64> {
        let start = self.at.problem.model().parameter(self.parameter.key)?.values[0];
        Ok(match self.template.is_linear_in(self.parameter.key.index) {
            true => f64::INFINITY,
            false => value.abs().max(if start == 0.0 { 1.0 } else { start.abs() }),
        })
    }

    /// The optimal step of a continuation, if one is found.
    fn longest_step(&self, continuation: Program) -> Result<Option<f64>> {
        let settings = Settings { threads: self.at.settings.threads, ..Settings::new() };
        match Solver::new(continuation, &settings.until(&self.alarm).vertex(true))?.solve()? {
            Outcome::Optimal(solution) => Ok(Some(solution.x()[0])),
            Outcome::Unbounded { .. } => Ok(Some(f64::INFINITY)),
            _ if self.alarm.has_rung() => Err(Error::unfinished("the range", self.alarm.cut_off())),
            _ => Ok(None),
        }
    }
}
