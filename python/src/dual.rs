//! The derived dual.

use pyo3::prelude::*;

use crate::error::Result;
use crate::expr::{Expr, Parameter};
use crate::outcome::Solution;
use crate::problem::Problem;
use crate::worker;

#[pyclass(frozen, module = "karush._native")]
pub struct Dual(karush::Dual);

#[pymethods]
impl Dual {
    #[new]
    fn new(py: Python<'_>, primal: Problem) -> Result<Self> {
        worker::run(py, move || primal.0.dual().map(Self))
    }

    fn problem(&self) -> Problem {
        Problem(self.0.problem().clone())
    }

    fn with_parameter(&self, py: Python<'_>, parameter: &Parameter, value: Expr) -> Result<Self> {
        let (mut dual, parameter) = (self.0.clone(), parameter.0);
        worker::run(py, move || dual.set_parameter(parameter, value).map(|()| Self(dual)))
    }

    fn recover(slf: Py<Self>, py: Python<'_>, solution: Py<Solution>) -> Result<Solution> {
        worker::run(py, move || slf.get().0.recover(&solution.get().0).map(Solution))
    }

    fn steps(slf: Py<Self>, py: Python<'_>) -> Result<String> {
        worker::run(py, move || Ok(slf.get().0.steps()))
    }

    fn text(slf: Py<Self>, py: Python<'_>) -> Result<String> {
        worker::run(py, move || Ok(slf.get().0.to_string()))
    }

    fn latex(slf: Py<Self>, py: Python<'_>) -> Result<String> {
        worker::run(py, move || Ok(slf.get().0.to_latex()))
    }
}
