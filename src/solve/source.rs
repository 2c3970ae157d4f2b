//! What the solver asks of the model that a program was compiled from.

use super::primal_recovery::PrimalRecovery;
use super::remeasure::measure_as_stated;
use crate::check::Measures;
use crate::compile::lower;
use crate::duality::Dual;
use crate::error::Result;
use crate::linalg::Threads;
use crate::model::expr::{Op, Shape};
use crate::model::{Expr, Point, Problem, Sense};
use crate::program::{Candidate, Program};
use crate::solver::{DualProgram, Source, Through};

pub(super) struct Compilation {
    pub(super) problem: Problem,
    pub(super) conic: Problem,
    pub(super) through: Through,
    pub(super) threads: Threads,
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
        let dual = Dual::derive(&self.conic, None)?;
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
    let norms = problem
        .model()
        .features
        .iter()
        .map(|feature| Expr::node(Op::FeatureNorm(feature.key), Shape::SCALAR));
    let mut feasibility = problem.clone();
    feasibility.optimize(Sense::Minimize, norms.sum());
    feasibility
}
