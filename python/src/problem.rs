//! Building a problem, and asking about it. Each job takes a clone, which shares the model.

use std::path::PathBuf;

use karush::{Sense, Sign};
use pyo3::prelude::*;

use crate::error::Result;
use crate::expr::{Constraint, Expr, Parameter, Variable, relation};
use crate::features::{FeatureVector, Kernel};
use crate::outcome::{Outcome, Solution};
use crate::reports::{Conflict, GapReport, Remedy, Slater};
use crate::settings::{Settings, choose, observer};
use crate::values::{Multipliers, Point};
use crate::worker;

const SIGNS: [(&str, Sign); 5] = [
    ("any", Sign::Any),
    ("positive", Sign::Positive),
    ("nonnegative", Sign::Nonnegative),
    ("nonpositive", Sign::Nonpositive),
    ("negative", Sign::Negative),
];

#[pyclass(from_py_object, module = "karush._native")]
#[derive(Clone, Default)]
pub struct Problem(pub karush::Problem);

impl Problem {
    /// Raises a mistake at once, and leaves the problem usable, as a notebook needs.
    fn edit<T>(&mut self, change: impl FnOnce(&mut karush::Problem) -> T) -> Result<T> {
        let made = change(&mut self.0);
        self.0.take_error().map_or(Ok(made), |error| Err(error.into()))
    }
}

#[pymethods]
impl Problem {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn copy(&self) -> Self {
        self.clone()
    }

    fn add_variable(
        &mut self,
        name: &str,
        rows: usize,
        columns: usize,
        is_symmetric: bool,
    ) -> Result<Variable> {
        self.edit(|problem| match is_symmetric {
            true => Variable(problem.symmetric(name, rows).untyped()),
            false => Variable(problem.matrix(name, rows, columns).untyped()),
        })
    }

    fn add_feature_vector(&mut self, name: &str, kernel: &Kernel) -> Result<FeatureVector> {
        self.edit(|problem| FeatureVector::new(problem.feature_vector(name, kernel.0)))
    }

    fn add_parameter(&mut self, name: &str, value: &Expr, sign: &str) -> Result<Parameter> {
        let sign = choose("sign", sign, &SIGNS)?;
        // A parameter joins its problem even if its value is refused, so it is tried on an empty one first.
        Self::default().edit(|problem| problem.parameter(name, value, sign))?;
        self.edit(|problem| Parameter(problem.parameter(name, value, sign)))
    }

    fn set_parameter(&mut self, parameter: &Parameter, value: &Expr) -> Result<()> {
        Ok(self.0.set_parameter(parameter.0, value)?)
    }

    fn set_bounds(&mut self, variable: &Variable, lower: &Expr, upper: &Expr) -> Result<()> {
        self.edit(|problem| problem.set_bounds(variable.0, lower, upper)).map(drop)
    }

    fn set_objective(&mut self, objective: &Expr, maximizes: bool) -> Result<()> {
        self.edit(|problem| if maximizes { problem.maximize(objective) } else { problem.minimize(objective) })
    }

    fn constrain(
        &mut self,
        name: &str,
        kind: &str,
        operands: Vec<Expr>,
        numbers: Vec<f64>,
    ) -> Result<Constraint> {
        let relation = relation(kind, &operands, &numbers)?;
        self.edit(|problem| Constraint(problem.constrain(name, relation)))
    }

    fn maximizes(&self) -> bool {
        self.0.sense() == Sense::Maximize
    }

    fn variables(&self) -> Vec<(&str, Variable)> {
        self.0.variables().map(|(name, variable)| (name, Variable(variable))).collect()
    }

    fn constraints(&self) -> Vec<(&str, Constraint)> {
        self.0.constraints().map(|(name, constraint)| (name, Constraint(constraint))).collect()
    }

    fn variable_names(&self) -> Vec<String> {
        self.0.variable_names().collect()
    }

    fn constraint_names(&self) -> Vec<String> {
        self.0.constraint_names().collect()
    }

    fn origin(&self) -> Point {
        Point(karush::Point::zero(&self.0))
    }

    fn zero_multipliers(&self) -> Multipliers {
        Multipliers(karush::Multipliers::zero(&self.0))
    }

    fn objective_at(&self, py: Python<'_>, point: Point) -> Result<f64> {
        let problem = self.0.clone();
        worker::run(py, move || problem.objective_at(&point.0))
    }

    fn violation_at(&self, py: Python<'_>, point: Point) -> Result<f64> {
        let problem = self.0.clone();
        worker::run(py, move || problem.violation_at(&point.0))
    }

    fn solve(&self, py: Python<'_>, settings: &Settings, callback: Option<Py<PyAny>>) -> Result<Outcome> {
        let problem = self.0.clone();
        let outcome = settings.run(py, move |settings| match callback {
            Some(callback) => problem.solve_observed(settings, observer(callback, Solution::copy)),
            None => problem.solve_with(settings),
        });
        outcome.map(Outcome)
    }

    fn gap_report(&self, py: Python<'_>, point: Point, multipliers: Multipliers) -> Result<GapReport> {
        let problem = self.0.clone();
        worker::run(py, move || problem.gap_report(&point.0, &multipliers.0).map(GapReport::from))
    }

    fn slater(&self, py: Python<'_>) -> Result<Slater> {
        let problem = self.0.clone();
        worker::run(py, move || problem.slater().map(Slater::from))
    }

    fn conflict(&self, py: Python<'_>, settings: &Settings) -> Result<Option<Conflict>> {
        let problem = self.0.clone();
        settings.run(py, move |settings| Ok(problem.conflict_with(settings)?.map(Conflict::from)))
    }

    fn remedy(&self, py: Python<'_>, settings: &Settings) -> Result<Remedy> {
        let problem = self.0.clone();
        settings.run(py, move |settings| problem.remedy_with(settings).map(Remedy::from))
    }

    fn semidefinite_bound(&self, py: Python<'_>) -> Result<Self> {
        let problem = self.0.clone();
        worker::run(py, move || Ok(Self(problem.semidefinite_bound()?.problem().clone())))
    }

    fn write(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        let problem = self.0.clone();
        worker::run(py, move || karush::format::write(&problem, path))
    }

    fn text(&self, py: Python<'_>) -> Result<String> {
        let problem = self.0.clone();
        worker::run(py, move || Ok(problem.to_string()))
    }

    fn latex(&self, py: Python<'_>) -> Result<String> {
        let problem = self.0.clone();
        worker::run(py, move || Ok(problem.to_latex()))
    }
}
