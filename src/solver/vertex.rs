//! Takes the solution of a linear program to a vertex, because that was asked for or because polishing has failed.

use super::budget::Budget;
use super::solution::{Outcome, Solution, Statistics};
use super::task::{Source, Task, Verdict};
use super::{cold, exact, refinement};
use crate::check::{BackwardError, Checker, make_complementary};
use crate::error::{Error, Result};
use crate::linalg::Alarm;
use crate::program::{Program, Qp};
use crate::simplex::{Basis, Halt, Limits, Ranges, Simplex, TOLERANCES, pass};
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

/// A basic solution, and the storage of its check.
#[derive(Default)]
pub(super) struct Vertex {
    pub(super) solution: Solution,
    checker: Checker,
    backward_error: BackwardError,
}

impl Vertex {
    /// How the search from `near` ended, and the steps of the simplex method that it took.
    fn cross_over(
        &mut self,
        task: Task<'_>,
        near: &Solution,
        is_trusted: bool,
        limits: &Limits<'_>,
    ) -> Result<(Result<(), Halt>, usize)> {
        let mut simplex = match Simplex::crossover(&task.program.qp, &near.candidate, limits) {
            Ok(simplex) => simplex,
            Err(halt) => return Ok((Err(halt), 0)),
        };
        let end = self.find(&mut simplex, task, limits, is_trusted.then_some(near))?;
        simplex.write_basis(self.solution.basis.get_or_insert_default());
        Ok((end, simplex.steps()))
    }

    /// Optimises until the basic solution passes the check. It needs a small backward error too, unless its objective is that of a
    /// solution which is `trusted`.
    pub(super) fn find(
        &mut self,
        simplex: &mut Simplex,
        task: Task<'_>,
        limits: &Limits<'_>,
        trusted: Option<&Solution>,
    ) -> Result<Result<(), Halt>> {
        for tolerance in TOLERANCES {
            if let Err(halt) = simplex.optimise(tolerance, limits) {
                return Ok(Err(halt));
            }
            self.read(simplex, task)?;
            let solution = &mut self.solution;
            if solution.is_polished
                && task.passes(solution)
                && (trusted.is_some_and(|trusted| task.agree(solution.objective(), trusted.objective()))
                    || task.trusts(solution, &mut self.backward_error)?)
            {
                return Ok(Ok(()));
            }
        }
        Ok(Err(Halt::Stuck))
    }

    /// Takes the present basic solution, and measures it on the stated program.
    pub(super) fn read(&mut self, simplex: &Simplex, task: Task<'_>) -> Result<()> {
        let (solution, qp) = (&mut self.solution, &task.program.qp);
        simplex.write_point(qp, &mut solution.candidate);
        solution.is_polished = make_complementary(qp, &mut solution.candidate);
        solution.measures = task.measure(&solution.candidate, &mut self.checker)?;
        Ok(())
    }
}

/// The user's limit that has ended a run, if one has.
pub(super) fn limit_behind(halt: Halt, budget: &Budget<'_, Solution>) -> Option<Status> {
    match halt {
        Halt::Alarm => budget.cut_off(),
        Halt::Steps => Some(Status::IterationLimit),
        Halt::Work | Halt::Stuck => None,
    }
}

fn is_linear(Program { qp, squares, features, .. }: &Program) -> bool {
    qp.is_polyhedral()
        && features.is_empty()
        && squares.weights.iter().all(|&weight| weight == 0.0)
        && qp.hessian.largest_entry() == 0.0
}

pub(crate) fn not_linear() -> Error {
    let what = "a vertex of a problem that is not a linear program".into();
    Error::Unsupported { what, advice: "its optimum need not lie at one, so solve it without asking for one" }
}

pub(crate) fn lacks_basis() -> Error {
    let what = "asking about the basis of a solution that has none".into();
    Error::Unsupported { what, advice: "solve with `Settings::vertex`" }
}

/// The ranges at an optimal basis of this program, whose point is about `x`.
pub(crate) fn ranges(qp: &Qp, basis: &Basis, x: &[f64], alarm: &Alarm) -> Result<Ranges> {
    if (basis.width, basis.statuses.len()) != (qp.columns(), qp.lower.len()) {
        return Err(lacks_basis());
    }
    let found =
        Simplex::at(qp, basis, x, &Limits::of(alarm)).and_then(|mut simplex| simplex.ranges(basis, alarm));
    found.map_err(|_| Error::unfinished("the ranges", alarm.cut_off()))
}
