//! A program as it was stated, and the judgment of points and rays on it.

use super::solution::{Solution, Statistics};
use crate::check::{
    BackwardError, Cancellation, Checker, Measures, OBJECTIVE_ALLOWANCE, Rigour, is_farkas_ray,
    is_improving_ray, may_be_slight, objective_unit,
};
use crate::error::Result;
use crate::program::{Candidate, Kind, Program, Qp};
use crate::status::Status;

/// What a program was compiled from. One that was given as matrices has `()`.
pub(crate) trait Source {
    /// The measures of a candidate that passes on the program, corrected for what the program only stands for.
    fn remeasure(&self, _: &Program, _: &Candidate, measures: Measures) -> Result<Measures> {
        Ok(measures)
    }

    /// The dual, if the method is to work on that.
    fn dual(&self) -> Result<Option<DualProgram>> {
        Ok(None)
    }

    /// Whether a claim is worth testing in exact arithmetic.
    fn needs_review(&self) -> bool {
        true
    }

    /// The source of [`Program::feasibility`].
    fn feasibility(&self) -> Box<dyn Source> {
        Box::new(())
    }
}

impl Source for () {}

/// The source of a program whose answer is only a start, and is judged by the caller.
pub(crate) struct Estimate;

impl Source for Estimate {
    fn needs_review(&self) -> bool {
        false
    }
}

pub(crate) struct DualProgram {
    pub(crate) program: Program,
    pub(crate) recover: Box<Recovery>,
}

/// From the primal and a candidate of the dual to one of the primal.
type Recovery = dyn Fn(&Qp, &Candidate, Kind) -> Candidate;

/// A ray of the stated program that has passed the check.
pub(crate) enum Ray {
    Farkas(Vec<f64>),
    Improving(Vec<f64>),
}

/// What the runs on a program have come to.
pub(super) enum Verdict {
    Optimal(Solution),
    /// After an improving ray, whether any point is feasible is still open.
    Ray(Ray),
    Stopped(Status, Solution),
}

#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub(super) program: &'a Program,
    pub(super) source: &'a dyn Source,
    pub(super) tolerance: f64,
    pub(super) rigour: Rigour,
}

impl<'a> Task<'a> {
    pub(super) fn new(program: &'a Program, source: &'a dyn Source, tolerance: f64) -> Self {
        Self { program, source, tolerance, rigour: Rigour::Usual }
    }

    pub(super) fn measure(&self, candidate: &Candidate, checker: &mut Checker) -> Result<Measures> {
        let measures = checker.measure(self.program, candidate)?;
        match measures.error <= self.tolerance {
            true => self.source.remeasure(self.program, candidate, measures),
            false => Ok(measures),
        }
    }

    pub(super) fn solution(&self, candidate: Candidate, statistics: Statistics) -> Result<Solution> {
        let measures = self.measure(&candidate, &mut Checker::default())?;
        Ok(Solution { candidate, measures, statistics, ..Solution::default() })
    }

    pub(super) fn passes(&self, solution: &Solution) -> bool {
        solution.measures.error <= self.tolerance
    }

    /// Whether two objectives are as near as the check holds each to the optimum.
    pub(super) fn agree(&self, one: f64, other: f64) -> bool {
        (one - other).abs()
            <= OBJECTIVE_ALLOWANCE * self.tolerance * other.abs().max(objective_unit(self.program))
    }

    /// Whether a solution that passes has a small backward error too.
    pub(super) fn trusts(&self, solution: &Solution, test: &mut BackwardError) -> Result<bool> {
        // Testing a matrix again is costly. Other programs always take the test, so that no later solve has to allocate for it.
        test.skips_rows = solution.measures.primal_residual == 0.0 && self.program.qp.has_matrix();
        test.is_small(self.program, &solution.candidate, solution.objective(), (self.rigour, self.tolerance))
    }

    /// The ray that a pair of directions holds, if it holds one. `linear` is the program with tangents for its functions.
    pub(super) fn ray(&self, linear: &Program, Candidate { mut x, y }: Candidate) -> Result<Option<Ray>> {
        if linear.qp.smooth.is_empty()
            && is_farkas_ray(linear, &y, Cancellation::FULL)?
            && !(self.rigour == Rigour::Forgiving && may_be_slight(&linear.qp, &y, self.tolerance))
        {
            return Ok(Some(Ray::Farkas(y)));
        }
        x.iter_mut().enumerate().for_each(|(j, step)| *step = self.program.qp.clip_direction(j, *step));
        Ok(is_improving_ray(self.program, &x, Cancellation::FULL).then_some(Ray::Improving(x)))
    }
}
