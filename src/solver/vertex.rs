//! The basic solutions of a linear program, checked as it was stated.

use super::budget::Budget;
use super::solution::Solution;
use super::task::Task;
use crate::check::{BackwardError, Checker, Measures, make_complementary};
use crate::error::{Error, Result};
use crate::linalg::Alarm;
use crate::program::{Candidate, Program, Qp};
use crate::simplex::{Basis, Halt, Limits, Ranges, Simplex, TOLERANCES, pass};
use crate::status::Status;

/// Crossover may rescue a stalled interior point below this error, in so many passes over the program. The other remedies cost more.
const RESCUED_ERROR: f64 = 1e-2;
const RESCUING_PASSES: usize = 2000;

/// A basic solution, and the storage of its check.
#[derive(Default)]
pub(super) struct Vertex {
    pub(super) solution: Solution,
    checker: Checker,
    backward_error: BackwardError,
}

impl Vertex {
    /// How the search from `near` ended, and the steps of the simplex method that it took.
    pub(super) fn cross_over(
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

/// An optimal vertex near the point at which the interior point has stalled, and the steps that it took. A basis has the digits
/// that the interior point lacks.
pub(super) fn rescue(task: Task<'_>, stalled: &Candidate, alarm: &Alarm) -> Option<(Solution, usize)> {
    let near = is_linear(task.program).then(|| task.solution(stalled.clone(), Default::default()))?.ok()?;
    // Beside huge penalties, one small cost may be far from met though the point is near.
    let Measures { primal_residual, dual_residual, relative_gap, .. } = near.measures;
    (primal_residual.max(dual_residual).max(relative_gap) < RESCUED_ERROR).then_some(())?;
    let limits = Limits { work: RESCUING_PASSES * pass(&task.program.qp), ..Limits::of(alarm) };
    let mut vertex = Vertex::default();
    let (end, steps) = vertex.cross_over(task, &near, false, &limits).ok()?;
    end.ok().map(|()| (Solution { basis: None, ..vertex.solution }, steps))
}

/// The user's limit that has ended a run, if one has.
pub(super) fn limit_behind(halt: Halt, budget: &Budget<'_, Solution>) -> Option<Status> {
    match halt {
        Halt::Alarm => budget.cut_off(),
        Halt::Steps => Some(Status::IterationLimit),
        Halt::Work | Halt::Stuck => None,
    }
}

pub(super) fn is_linear(Program { qp, squares, features, .. }: &Program) -> bool {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::{Sparse, Symmetric};

    /// Maximise `x₁ + x₂` subject to `x₁ + 2x₂ ≤ 4`, `3x₁ + x₂ ≤ 7` and `x ≥ 0`. The rows meet at (2, 1), with prices 2/5 and 1/5.
    #[test]
    fn a_stalled_point_is_rescued_only_near_the_optimum() {
        let program = Program::of(Qp {
            hessian: Symmetric::zeros(2),
            linear: vec![-1.0; 2],
            constant: 0.0,
            matrix: Sparse::from_triplets(2, 2, &[(0, 0, 1.0), (0, 1, 2.0), (1, 0, 3.0), (1, 1, 1.0)]),
            lower: vec![0.0, 0.0, f64::NEG_INFINITY, f64::NEG_INFINITY],
            upper: vec![f64::INFINITY, f64::INFINITY, 4.0, 7.0],
            cones: Vec::new(),
            smooth: Vec::new(),
        });
        let from = |miss: f64| {
            let stalled =
                Candidate { x: vec![2.0 - miss, 1.0 - miss], y: vec![-miss, -miss, 0.4 + miss, 0.2] };
            rescue(Task::new(&program, &(), 1e-8), &stalled, &Alarm::default())
        };
        let vertex = from(1e-4).unwrap().0;
        assert_eq!((vertex.x(), vertex.is_polished), (&[2.0, 1.0][..], true));
        approx::assert_relative_eq!(vertex.candidate.y[..], [0.0, 0.0, 0.4, 0.2][..]);
        assert!(from(0.5).is_none());
    }

    /// Minimise `10⁸p − x` subject to `x − p ≤ 1`. The point has paid no penalty, but has ignored the small cost.
    #[test]
    fn a_small_cost_that_is_unmet_beside_a_penalty_stops_no_rescue() {
        let program = Program::of(Qp {
            hessian: Symmetric::zeros(2),
            linear: vec![1e8, -1.0],
            constant: 1e4,
            matrix: Sparse::from_triplets(1, 2, &[(0, 0, -1.0), (0, 1, 1.0)]),
            lower: vec![0.0, 0.0, f64::NEG_INFINITY],
            upper: vec![f64::INFINITY, f64::INFINITY, 1.0],
            cones: Vec::new(),
            smooth: Vec::new(),
        });
        let stalled = Candidate { x: vec![0.0, 0.5], y: vec![-1e8, -1e2, 0.0] };
        let vertex = rescue(Task::new(&program, &(), 1e-8), &stalled, &Alarm::default()).unwrap().0;
        assert_eq!(vertex.x(), [0.0, 1.0]);
    }
}
