//! Programs that are given as matrices, and their solver.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use karush::Statistics;
use karush::conic::{self, Cone, Outcome};
use pyo3::prelude::*;

use crate::arrays::{Matrix, Numbers, Vector, entries};
use crate::error::{Failure, Result};
use crate::settings::{Settings, observer};
use crate::worker;

/// With this many variables and rows, even a thousand factorisations end before Ctrl-C is missed. Waking a worker would cost
/// as much as a solve.
const TINY: usize = 100;

type Rows<'py> = (Matrix<'py>, Vector<'py>, Vector<'py>);
type Cones<'py> = (Matrix<'py>, Vector<'py>, Vec<(String, f64)>);

#[pyclass(frozen, module = "karush._native")]
pub struct Program {
    pub inner: Arc<conic::Program>,
    variables: usize,
    rows: usize,
}

#[pymethods]
impl Program {
    #[new]
    fn new(
        costs: Vector<'_>,
        hessian: Option<Matrix<'_>>,
        bounds: Option<(Vector<'_>, Vector<'_>)>,
        rows: Vec<Rows<'_>>,
        cones: Option<Cones<'_>>,
    ) -> Result<Self> {
        let costs = entries(&costs);
        let (mut program, mut count) = (conic::Program::new(&costs)?, 0);
        if let Some(hessian) = hessian {
            program = program.with_hessian(&hessian.to_csc()?)?;
        }
        if let Some((lower, upper)) = bounds {
            program = program.with_bounds(&entries(&lower), &entries(&upper))?;
        }
        for (matrix, lower, upper) in rows {
            program = program.with_rows(&matrix.to_csc()?, &entries(&lower), &entries(&upper))?;
            count += lower.as_array().len();
        }
        if let Some((matrix, offsets, cones)) = cones {
            let cones = cones.iter().map(|(kind, number)| cone(kind, *number)).collect::<Result<Vec<_>>>()?;
            program = program.with_cones(&matrix.to_csc()?, &entries(&offsets), &cones)?;
            count += offsets.as_array().len();
        }
        Ok(Self { inner: Arc::new(program), variables: costs.len(), rows: count })
    }
}

fn cone(kind: &str, number: f64) -> Result<Cone> {
    Ok(match kind {
        "second_order" => Cone::SecondOrder(number as usize),
        "exponential" => Cone::Exponential,
        "power" => Cone::Power(number),
        "semidefinite" => Cone::Semidefinite(number as usize),
        _ => return Err(Failure::internal(format!("there is no cone `{kind}`"))),
    })
}

/// The fields of `karush.conic.Result`.
#[derive(Default, IntoPyObject)]
pub struct Report {
    status: String,
    x: Option<Numbers>,
    bound_multipliers: Option<Numbers>,
    row_multipliers: Option<Numbers>,
    direction: Option<Numbers>,
    objective: f64,
    dual_objective: f64,
    primal_residual: Option<f64>,
    dual_residual: Option<f64>,
    least_tolerance: Option<f64>,
    caveat: Option<String>,
    iterations: usize,
    seconds: f64,
    algorithm: Option<String>,
}

impl Report {
    fn of_iterate(solution: &conic::Solution) -> Self {
        Self {
            x: Some(solution.x().into()),
            bound_multipliers: Some(solution.bound_multipliers().into()),
            row_multipliers: Some(solution.row_multipliers().into()),
            objective: solution.objective(),
            dual_objective: solution.dual_objective(),
            primal_residual: Some(solution.primal_residual()),
            dual_residual: Some(solution.dual_residual()),
            least_tolerance: Some(solution.least_tolerance()),
            caveat: solution.caveat().map(|caveat| caveat.to_string()),
            status: "running".into(),
            ..Self::default()
        }
        .after(solution.statistics())
    }

    fn of_outcome(outcome: &Outcome, variables: usize) -> Self {
        let valued = |value| Self { objective: value, dual_objective: value, ..Self::default() };
        let report = match outcome {
            Outcome::Optimal(solution) | Outcome::Stopped { best: solution, .. } => {
                Self::of_iterate(solution)
            }
            Outcome::Infeasible { ray, .. } => Self {
                bound_multipliers: Some(ray[..variables].into()),
                row_multipliers: Some(ray[variables..].into()),
                ..valued(f64::INFINITY)
            },
            Outcome::Unbounded { point, direction, .. } => Self {
                x: Some(point[..].into()),
                direction: Some(direction[..].into()),
                ..valued(f64::NEG_INFINITY)
            },
            _ => valued(f64::NAN),
        };
        Self { status: outcome.status().to_string(), ..report }
    }

    fn after(self, Statistics { iterations, elapsed, algorithm, .. }: Statistics) -> Self {
        let algorithm = algorithm.map(|algorithm| algorithm.to_string());
        Self { iterations, seconds: elapsed.as_secs_f64(), algorithm, ..self }
    }
}

/// What a solve leaves for the next. It is lost if that is interrupted.
struct Kept {
    solver: conic::Solver,
    settings: Settings,
    flag: Arc<AtomicBool>,
}

/// Solves one program after another, and starts warm if the settings and the sparsity pattern are the last one's.
#[pyclass(module = "karush._native")]
#[derive(Default)]
pub struct ConicSolver(Option<Kept>);

#[pymethods]
impl ConicSolver {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn solve(
        &mut self,
        py: Python<'_>,
        program: &Program,
        settings: &Settings,
        start: Option<(Vec<f64>, Vec<f64>)>,
        callback: Option<Py<PyAny>>,
    ) -> Result<Report> {
        let is_tiny = program.variables + program.rows <= TINY;
        let is_brief = is_tiny && settings.is_second_order && callback.is_none();
        let kept = self.0.take().filter(|kept| kept.settings == *settings);
        let flag = kept.as_ref().map_or_else(Arc::default, |kept| Arc::clone(&kept.flag));
        let mut own = settings.inner.clone().interrupt_on(Arc::clone(&flag));
        if is_tiny {
            own = own.threads(1);
        }
        let (variables, program) = (program.variables, Arc::clone(&program.inner));
        let job = move || {
            let copy = || conic::Program::clone(&program);
            let updated = kept.and_then(|mut kept| kept.solver.update(copy()).is_ok().then_some(kept.solver));
            let mut solver = updated.map_or_else(|| conic::Solver::new(copy(), &own), Ok)?;
            start.map_or(Ok(()), |(x, multipliers)| solver.start_from(&x, &multipliers))?;
            let outcome = match callback {
                Some(callback) => solver.solve_observed(observer(callback, Report::of_iterate))?,
                None => solver.solve()?,
            };
            Ok((Report::of_outcome(outcome, variables).after(solver.statistics()), solver))
        };
        let (report, solver) =
            if is_brief { worker::run_here(py, job) } else { worker::run_until(py, &flag, job) }?;
        self.0 = Some(Kept { solver, settings: settings.clone(), flag });
        Ok(report)
    }
}
