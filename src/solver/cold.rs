//! Solves a program from scratch: runs the methods, and then looks harder at what they claim.

use super::budget::Budget;
use super::solution::{Outcome, Solution};
use super::task::{Ray, Source, Task, Verdict};
use super::{exact, methods, refinement};
use crate::check::{Rigour, is_slight, may_be_slight, measure, objective_unit};
use crate::cone::Cone;
use crate::error::{Error, Result};
use crate::linalg::claim;
use crate::program::{Candidate, Program};
use crate::status::objective_allowance;

/// The program has no crossed limits.
pub(crate) fn solve(
    program: &Program,
    source: &dyn Source,
    budget: &mut Budget<'_, Solution>,
) -> Result<Outcome> {
    let (task, dual) = (Task::new(program, source, budget.settings.tolerance), source.dual()?);
    let mut verdict = methods::run(task, dual.as_ref(), budget)?;
    // Limits that disagree by far less than the tolerance were meant to agree. If no point meets them that well, the ray stands.
    if let Verdict::Ray(Ray::Farkas(ray)) = &verdict
        && may_be_slight(&program.qp, ray, task.tolerance)
    {
        let found = methods::run(Task { rigour: Rigour::Forgiving, ..task }, dual.as_ref(), budget)?;
        let is_met = |solution: &Solution| {
            is_slight(&program.qp, ray, solution.x(), task.tolerance)
                && !task.refutes(solution, &budget.allowance())
        };
        match &found {
            Verdict::Optimal(solution) if is_met(solution) => verdict = found,
            Verdict::Ray(Ray::Improving(_)) => verdict = found,
            _ => {}
        }
    }
    if let Verdict::Optimal(solution) = verdict {
        verdict = refinement::confirm(program, solution, budget)?;
    }
    if source.needs_review() {
        verdict = exact::review(task, verdict, budget)?;
    }
    let statistics = budget.statistics();
    Ok(match verdict {
        Verdict::Optimal(solution) => {
            refuse_concavity(task, &solution)?;
            Outcome::Optimal(Solution { statistics, ..solution })
        }
        Verdict::Stopped(reason, best) => Outcome::Stopped { reason, best: Solution { statistics, ..best } },
        Verdict::Ray(Ray::Farkas(ray)) => Outcome::Infeasible { ray },
        // A ray makes the program unbounded only if there is a feasible point to start it from.
        Verdict::Ray(Ray::Improving(direction)) => {
            match budget
                .observed_by(None, |budget| solve(&program.feasibility(), &*source.feasibility(), budget))?
            {
                Outcome::Optimal(feasible) => Outcome::Unbounded { point: feasible.candidate.x, direction },
                Outcome::Stopped { reason, best } => {
                    let candidate = Candidate { x: best.candidate.x, ..Candidate::zero(&program.qp) };
                    let measures = measure(program, &candidate)?;
                    Outcome::Stopped { reason, best: Solution { candidate, measures, ..best } }
                }
                infeasible => infeasible,
            }
        }
    })
}

/// Slight negative curvature is forgiven unless the variables range far enough for it to matter beside the objective.
fn refuse_concavity(Task { program, tolerance, .. }: Task<'_>, solution: &Solution) -> Result<()> {
    let size = solution.objective().abs().max(objective_unit(program));
    if program.concavity <= objective_allowance(size, tolerance) {
        return Ok(());
    }
    let cause = format!(
        "it curves the wrong way only slightly, but over the range of its variables that could be worth {:.1e}",
        program.concavity
    );
    Err(Error::NotConvex { needed: "convex", cause })
}

/// A short file can declare millions of variables. The bytes are measured peaks, without the factor, which has its own claim.
pub(crate) fn claim_vectors(columns: usize, rows: usize, cones: impl Iterator<Item = Cone>) -> Result<()> {
    let (mut in_cones, mut column) = (0.0, 250.0);
    for cone in cones {
        let is_matrix = matches!(cone, Cone::Semidefinite(_));
        in_cones += cone.dimension() as f64 * if is_matrix { 300.0 } else { 1200.0 };
        column = if is_matrix { 550.0 } else { column };
    }
    claim("the solve", column * columns as f64 + 150.0 * rows as f64 + in_cones)
}
