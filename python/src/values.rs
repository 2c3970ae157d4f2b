//! Points and multipliers.

use pyo3::prelude::*;

use crate::arrays::{NewMatrix, Numbers, to_numpy};
use crate::error::Result;
use crate::expr::{Constraint, Expr, Variable};
use crate::features::{Expansion, FeatureVector};
use crate::worker;

#[pyclass(frozen, from_py_object, module = "karush._native")]
#[derive(Clone)]
pub struct Point(pub karush::Point);

#[pymethods]
impl Point {
    fn with_values(&self, values: Vec<(PyRef<'_, Variable>, Expr)>) -> Result<Self> {
        Ok(Self(
            values
                .iter()
                .try_fold(self.0.clone(), |point, (variable, value)| point.with(variable.0, value))?,
        ))
    }

    fn with_coefficients(&self, w: &FeatureVector, coefficients: &Expr) -> Result<Self> {
        Ok(Self(self.0.clone().with_feature_value(&w.inner, coefficients)?))
    }

    fn value(&self, variable: &Variable) -> Result<Numbers> {
        Ok(Numbers(self.0.value(variable.0)?.data.into()))
    }

    fn evaluate(slf: Py<Self>, py: Python<'_>, expr: Expr) -> Result<Numbers> {
        worker::run(py, move || Ok(Numbers(slf.get().0.evaluate(expr)?.data.into())))
    }

    fn feature_value(&self, w: &FeatureVector) -> Result<Expansion> {
        Ok(Expansion(self.0.feature_value(&w.inner)?))
    }

    fn entries(&self) -> Numbers {
        self.0.entries().into()
    }
}

#[pyclass(frozen, from_py_object, module = "karush._native")]
#[derive(Clone)]
pub struct Multipliers(pub karush::Multipliers);

#[pymethods]
impl Multipliers {
    /// Testing that a matrix is in its dual cone takes a factorisation, so this is a job.
    fn with_values(&self, py: Python<'_>, values: Vec<(Constraint, Expr)>) -> Result<Self> {
        let start = self.0.clone();
        let job =
            move || values.iter().try_fold(start, |all, (constraint, value)| all.with(constraint.0, value));
        worker::run(py, job).map(Self)
    }

    fn value<'py>(&self, py: Python<'py>, constraint: Constraint) -> Result<NewMatrix<'py>> {
        Ok(to_numpy(py, self.0.matrix(constraint.0)?))
    }
}
