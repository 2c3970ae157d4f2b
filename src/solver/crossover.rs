//! Takes the solution of a linear program to a vertex, because that was asked for or because polishing has failed.

use super::budget::Budget;
use super::solution::{Outcome, Solution, Statistics};
use super::task::{Source, Task, Verdict};
use super::vertex::{Vertex, is_linear, limit_behind, not_linear};
use super::{cold, exact, refinement};
use crate::error::Result;
use crate::program::Program;
use crate::simplex::{Limits, pass};
use crate::status::{Algorithm, Caveat, Status};

/// The passes over the program that polishing by crossover may take, for each iteration of the interior point. That is a third of
/// what the cheapest iterations cost.
const POLISHING_PASSES: usize = 4;

/// Solves from scratch. The program has no crossed limits.
pub(crate) fn solve(
    program: &Program,
    source: &dyn Source,
    budget: &mut Budget<'_, Solution>,
) -> Result<Outcome> {
    let (is_asked, is_linear) = (budget.settings.vertex, is_linear(program));
    if is_asked && !is_linear {
        return Err(not_linear());
    }
    let task = Task::new(program, source, budget.settings.tolerance);
    let (near, is_optimal) = match cold::solve(program, source, budget)? {
        Outcome::Optimal(near) if is_asked => (near, true),
        Outcome::Stopped { reason: Status::Inaccurate, best } if is_asked => (best, false),
        Outcome::Optimal(near) if is_linear && !near.is_polished => {
            return polish(task, near, budget).map(Outcome::Optimal);
        }
        outcome => return Ok(outcome),
    };
    let (alarm, mut vertex) = (budget.alarm.clone(), Vertex::default());
    let steps = budget.steps_left(Algorithm::Simplex, program.qp.lower.len()).unwrap_or(0);
    let limits = Limits { steps, ..Limits::of(&alarm) };
    let (end, steps) = vertex.cross_over(task, &near, is_optimal, &limits)?;
    budget.count(Algorithm::Simplex, steps);
    let reason = match end {
        Ok(()) => {
            let found = Solution { statistics: budget.statistics(), ..vertex.solution };
            if is_optimal && task.agree(found.objective(), near.objective()) {
                return Ok(Outcome::Optimal(found));
            }
            // A claim of its own gets every test that the interior point's has had.
            let verdict = refinement::confirm(program, found, budget)?;
            match exact::review(task, verdict, budget)? {
                Verdict::Optimal(found) if found.basis.is_some() => return Ok(Outcome::Optimal(found)),
                _ => None,
            }
        }
        Err(halt) => limit_behind(halt, budget),
    };
    let symptom = (is_optimal && reason.is_none()).then_some(Caveat::NoVertex).or(near.symptom);
    let statistics = Statistics { algorithm: near.statistics.algorithm, ..budget.statistics() };
    Ok(Outcome::Stopped {
        reason: reason.unwrap_or(Status::Inaccurate),
        best: Solution { statistics, symptom, ..near },
    })
}

/// A vertex in place of an optimal solution that has no exact zeros, if one is found with little work.
fn polish(task: Task<'_>, near: Solution, budget: &Budget<'_, Solution>) -> Result<Solution> {
    if near.statistics.algorithm != Some(Algorithm::InteriorPoint) {
        return Ok(near);
    }
    let (qp, mut vertex) = (&task.program.qp, Vertex::default());
    let work = POLISHING_PASSES * near.statistics.iterations * pass(qp);
    let limits = Limits { work, ..Limits::of(&budget.alarm) };
    let is_found = vertex.cross_over(task, &near, true, &limits)?.0.is_ok();
    let best = if is_found && task.agree(vertex.solution.objective(), near.objective()) {
        vertex.solution
    } else {
        near
    };
    Ok(Solution { statistics: budget.statistics(), basis: None, ..best })
}
