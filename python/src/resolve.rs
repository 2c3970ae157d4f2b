//! A compiled problem, which is solved again with new parameters.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;

use crate::arrays::Numbers;
use crate::error::Result;
use crate::expr::{Constraint, Expr, Parameter};
use crate::outcome::{Outcome, Solution};
use crate::problem::Problem;
use crate::settings::{Settings, observer};

/// An interrupted job may hold the lock a little longer, so only workers ever wait for it.
#[pyclass(frozen, module = "karush._native")]
pub struct Solver {
    inner: Arc<Mutex<karush::Solver>>,
    settings: Settings,
}

impl Solver {
    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&mut karush::Solver) -> karush::Result<T> + Send + 'static,
    ) -> Result<T> {
        let inner = Arc::clone(&self.inner);
        self.settings.run(py, move |settings| {
            let mut solver = inner.lock().unwrap_or_else(PoisonError::into_inner);
            solver.set_settings(settings);
            job(&mut solver)
        })
    }
}

#[pymethods]
impl Solver {
    #[new]
    fn new(py: Python<'_>, problem: Problem, settings: &Settings) -> Result<Self> {
        let solver = settings.run(py, move |settings| problem.0.compile_with(settings))?;
        Ok(Self { inner: Arc::new(Mutex::new(solver)), settings: settings.clone() })
    }

    fn set_parameter(&self, py: Python<'_>, parameter: &Parameter, value: Expr) -> Result<()> {
        let parameter = parameter.0;
        self.run(py, move |solver| solver.set_parameter(parameter, value))
    }

    fn set_enabled(&self, py: Python<'_>, constraints: Vec<Constraint>, is_enabled: bool) -> Result<()> {
        self.run(py, move |solver| {
            constraints.iter().try_for_each(|each| solver.set_enabled(each.0, is_enabled))
        })
    }

    fn solve(&self, py: Python<'_>, callback: Option<Py<PyAny>>) -> Result<Outcome> {
        self.run(py, move |solver| {
            let outcome = match callback {
                Some(callback) => solver.solve_observed(observer(callback, Solution::copy))?,
                None => solver.solve()?,
            };
            Ok(Outcome(outcome.clone()))
        })
    }

    fn sensitivity(&self, py: Python<'_>, parameter: &Parameter) -> Result<Numbers> {
        let parameter = parameter.0;
        self.run(py, move |solver| Ok(Numbers(solver.sensitivity(parameter)?.data.into())))
    }
}
