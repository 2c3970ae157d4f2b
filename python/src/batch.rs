//! Many programs that are solved and differentiated side by side, as a layer of a neural network needs.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use karush::conic::{self, Variation};
use karush::nalgebra_sparse::CscMatrix;
use pyo3::prelude::*;

use crate::arrays::{Numbers, Vector, entries};
use crate::conic::Program;
use crate::error::{Failure, Result};
use crate::settings::Settings;
use crate::worker;

#[pyclass(frozen, module = "karush._native")]
pub struct Batch {
    solvers: Arc<Mutex<karush::Batch<conic::Solver>>>,
    flag: Arc<AtomicBool>,
}

impl Batch {
    /// The first failure is raised with the number of its program.
    fn map<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl Fn(usize, &mut conic::Solver) -> karush::Result<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let solvers = Arc::clone(&self.solvers);
        let job = move || Ok(solvers.lock().unwrap_or_else(PoisonError::into_inner).map(work));
        let noted = |k: usize, error: karush::Error| {
            let error = PyErr::from(Failure::from(error));
            error.add_note(py, format!("This is problem {k} of the batch.")).err().unwrap_or(error)
        };
        let results = worker::run_until(py, &self.flag, job)?.into_iter().enumerate();
        results.map(|(k, result)| Ok(result.map_err(|error| noted(k, error))?)).collect()
    }
}

#[pymethods]
impl Batch {
    #[new]
    fn new(py: Python<'_>, programs: Vec<PyRef<'_, Program>>, settings: &Settings) -> Result<Self> {
        let flag = Arc::<AtomicBool>::default();
        let settings = settings.inner.clone().interrupt_on(Arc::clone(&flag));
        let programs = programs.iter().map(|program| conic::Program::clone(&program.inner)).collect();
        let solvers = worker::run(py, move || conic::Solver::batch(programs, &settings))?;
        Ok(Self { solvers: Arc::new(Mutex::new(solvers)), flag })
    }

    /// Each optimal point, with the multipliers of its rows.
    fn solve(&self, py: Python<'_>) -> Result<Vec<(Numbers, Numbers)>> {
        self.map(py, |_, solver| {
            let solution = solver.solve()?.optimal()?;
            Ok((solution.x().into(), solution.row_multipliers().into()))
        })
    }

    /// From a loss's gradients by what `solve` gave, those by the stored entries of `P`, by `q`, by the stored entries of the
    /// rows, and by the rows' offsets.
    fn reverse(&self, py: Python<'_>, slopes: Vec<(Vector<'_>, Vector<'_>)>) -> Result<Vec<[Numbers; 4]>> {
        let slopes = Vec::from_iter(slopes.iter().map(|(x, rows)| Variation {
            x: entries(x).into_owned(),
            row_multipliers: entries(rows).into_owned(),
            ..Variation::default()
        }));
        let stored = |matrix: Option<CscMatrix<f64>>| matrix.map_or_else(Vec::new, |m| m.disassemble().2);
        self.map(py, move |k, solver| {
            let gradient = solver.derivative()?.reverse(&slopes[k])?;
            Ok([stored(gradient.hessian), gradient.costs, stored(gradient.matrix), gradient.offsets]
                .map(Numbers))
        })
    }
}
