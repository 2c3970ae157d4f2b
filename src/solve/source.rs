//! Hands a conic form to the solver, and answers what that asks of the model which its program was compiled from.

use super::outcome::{Infeasibility, Outcome};
use super::primal_recovery::PrimalRecovery;
use super::remeasure::measure_as_stated;
use super::solution::Solution;
use crate::check::Measures;
use crate::compile::lower;
use crate::duality::Dual;
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::model::{Multipliers, Point, Problem, Sense};
use crate::program::{Candidate, Program};
use crate::solver::{self, DualProgram, Settings, Source, Through, claim_vectors};

pub(crate) type Budget<'a> = solver::Budget<'a, Solution>;
pub(crate) type Observer<'a> = solver::Observer<'a, Solution>;

/// Lowers the conic form of a problem and hands it to the solver. The outcome is that of the conic form.
pub(crate) fn solve_conic(problem: &Problem, conic: &Problem, budget: &mut Budget<'_>) -> Result<Outcome> {
    let (model, Settings { threads, through, .. }) = (conic.checked()?, budget.settings.clone());
    claim_vectors(model.columns(), model.rows(), model.cones().map(|cone| cone.1))?;
    let program = lower(model, threads)?.convex(model, threads)?;
    if let Some(index) = program.qp.first_crossed() {
        let mut multipliers = Multipliers::zero(conic);
        (multipliers.lower[index], multipliers.upper[index]) = (1.0, 1.0);
        return Ok(Outcome::Infeasible(Infeasibility { multipliers, statistics: budget.statistics() }));
    }
    let source = Compilation { problem: problem.clone(), conic: conic.clone(), through, threads };
    let shown = |iterate: &solver::Solution| Solution::of_program(conic, iterate.clone());
    match budget.converting(&shown, |budget| solver::solve(&program, &source, budget)) {
        Ok(outcome) => Ok(Outcome::of_program(conic, outcome, budget.statistics())),
        Err(Error::NotConvex { cause, .. }) if model.sense == Sense::Maximize => {
            Err(Error::NotConvex { needed: "concave", cause })
        }
        Err(error) => Err(error),
    }
}

/// Whether a conic form has no cone and none of the user's functions.
pub(crate) fn is_quadratic(conic: &Problem) -> bool {
    conic.model().nonlinear_constraint().is_none() && conic.model().epigraphs.is_empty()
}

struct Compilation {
    problem: Problem,
    conic: Problem,
    through: Through,
    threads: Threads,
}

impl Source for Compilation {
    fn remeasure(&self, program: &Program, candidate: &Candidate, measures: Measures) -> Result<Measures> {
        if self.problem.model().is_conic() || !program.features.is_empty() {
            return Ok(measures);
        }
        let point = Point::from_columns(&self.conic, candidate.x.clone()).narrowed(&self.problem);
        measure_as_stated((&self.problem, &point), (program, candidate), measures)
    }

    /// A feature vector has no coordinates to solve for, but its dual has.
    fn dual(&self) -> Result<Option<DualProgram>> {
        if self.through != Through::Dual && self.conic.model().features.is_empty() {
            return Ok(None);
        }
        let dual = Dual::of_conic(&self.conic)?;
        // The dual of a convex problem is concave by construction.
        let (program, recovery) =
            (lower(dual.problem().checked()?, self.threads)?.unchecked(), PrimalRecovery::new(&dual)?);
        Ok(Some(DualProgram {
            program,
            recover: Box::new(move |primal, of_dual, kind| recovery.cross(primal, of_dual, kind)),
        }))
    }

    fn feasibility(&self) -> Box<dyn Source> {
        Box::new(Self { problem: feasibility_of(&self.problem), conic: feasibility_of(&self.conic), ..*self })
    }
}

/// The same constraints under an objective that is bounded below.
pub(crate) fn feasibility_of(problem: &Problem) -> Problem {
    let norms = problem.model().features.iter().map(|feature| feature.norm_squared());
    let mut feasibility = problem.clone();
    feasibility.optimize(Sense::Minimize, norms.sum());
    feasibility
}
