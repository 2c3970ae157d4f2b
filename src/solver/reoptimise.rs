//! Solves a linear program again after its numbers have changed, by the simplex method from the last basis.
//!
//! New limits leave that basis dual feasible, and new costs leave it primal feasible, so a small change takes few steps.

use super::budget::Budget;
use super::solution::Solution;
use super::task::Task;
use super::vertex::{Vertex, limit_behind};
use crate::error::Result;
use crate::program::Candidate;
use crate::simplex::{Basis, Halt, Limits, Simplex, pass};
use crate::status::{Algorithm, Status};

#[derive(Default)]
pub(super) struct Reoptimiser {
    /// Absent until the first warm solve has crossed over from the point before it.
    simplex: Option<Simplex>,
    basis: Basis,
    pub(super) has_new_matrix: bool,
    pub(super) vertex: Vertex,
    /// Of the last run, in passes over the program.
    pub(super) work: f64,
}

impl Reoptimiser {
    /// Has the next run start from its point, and not from the last basis.
    pub(super) fn forget_basis(&mut self) {
        self.simplex = None;
    }

    /// `None` if it has spent its `stake` of passes, or needs a solve from scratch to tell what is wrong.
    pub(super) fn run(
        &mut self,
        task: Task<'_>,
        start: &Candidate,
        stake: f64,
        budget: &mut Budget<'_, Solution>,
    ) -> Result<Option<Status>> {
        let (qp, alarm) = (&task.program.qp, budget.alarm.clone());
        let steps = budget.steps_left(Algorithm::Simplex, qp.lower.len()).unwrap_or(0);
        let limits = Limits { steps, work: (stake * pass(qp) as f64) as usize, ..Limits::of(&alarm) };
        let begun = match (self.simplex.take(), std::mem::take(&mut self.has_new_matrix)) {
            (None, _) => Simplex::crossover(qp, start, &limits),
            (Some(_), true) => Simplex::at(qp, &self.basis, &start.x, &limits),
            (Some(mut simplex), false) => {
                simplex.follow_vectors(qp, &self.basis);
                Ok(simplex)
            }
        };
        self.work = stake;
        let Ok(simplex) = begun.map(|simplex| self.simplex.insert(simplex)) else { return Ok(None) };
        let found = self.vertex.find(simplex, task, &limits, None)?;
        budget.count(Algorithm::Simplex, simplex.steps());
        self.work = simplex.work() as f64 / pass(qp) as f64;
        simplex.write_basis(&mut self.basis);
        let status = match found {
            // A point that passes only by the allowance for rounding needs a closer look.
            Ok(()) => (self.vertex.solution.measures.bare_error <= task.tolerance).then_some(Status::Optimal),
            Err(Halt::Work | Halt::Stuck) => None,
            Err(halt) => {
                self.vertex.read(simplex, task)?;
                limit_behind(halt, budget)
            }
        };
        let solution = &mut self.vertex.solution;
        solution.statistics = budget.statistics();
        solution.is_polished &= found.is_ok();
        match found.is_ok() && budget.settings.vertex {
            true => solution.basis.get_or_insert_default().clone_from(&self.basis),
            false => solution.basis = None,
        }
        Ok(status)
    }
}
