//! The Lagrangian, its dual function, and dual ascent.

use std::sync::Arc;

use karush::{DualValue, StepRule, ToExpr};
use pyo3::prelude::*;

use crate::arrays::Numbers;
use crate::error::Result;
use crate::expr::{Constraint, Expr, Variable};
use crate::outcome::{Outcome, Solution};
use crate::problem::Problem;
use crate::settings::{Settings, choose, observer};
use crate::values::{Multipliers, Point};
use crate::worker;

#[pyclass(frozen, module = "karush._native")]
pub struct Lagrangian(pub karush::Lagrangian);

/// The fields of `karush.DualValue`.
#[derive(Default, IntoPyObject)]
struct Infimum {
    value: f64,
    minimizer: Option<Point>,
    direction: Option<Point>,
    forgiven: f64,
}

#[pymethods]
impl Lagrangian {
    #[new]
    fn new(py: Python<'_>, problem: Problem, tolerance: Option<f64>) -> Result<Self> {
        let job = move || {
            tolerance.into_iter().try_fold(problem.0.lagrangian()?, karush::Lagrangian::with_tolerance)
        };
        worker::run(py, job).map(Self)
    }

    fn keeping(&self, constraints: Vec<Constraint>) -> Result<Self> {
        Ok(Self(self.0.clone().keeping(constraints.iter().map(|constraint| constraint.0))?))
    }

    fn relaxing_only(&self, constraints: Vec<Constraint>) -> Result<Self> {
        Ok(Self(self.0.clone().relaxing_only(constraints.iter().map(|constraint| constraint.0))?))
    }

    fn with_minimizer(&self, variable: &Variable, minimizer: Py<PyAny>) -> Result<Self> {
        let minimizer = Arc::new(minimizer);
        let lagrangian = self.0.clone().with_minimizer(variable.0, move |costs, multipliers| {
            let minimizer = Arc::clone(&minimizer);
            let arguments = (Numbers::from(costs.as_slice()), Multipliers(multipliers.clone()));
            let found =
                worker::call_back(move |py| Ok(minimizer.call1(py, arguments)?.extract::<Expr>(py)?));
            // After an exception nobody waits for the job, and a NaN ends it.
            found.map_or_else(|| f64::NAN.to_expr(), |found| found.0)
        });
        Ok(Self(lagrangian?))
    }

    fn value(slf: Py<Self>, py: Python<'_>, point: Point, multipliers: Multipliers) -> Result<f64> {
        worker::run(py, move || slf.get().0.value(&point.0, &multipliers.0))
    }

    fn gradient(slf: Py<Self>, py: Python<'_>, point: Point, multipliers: Multipliers) -> Result<Point> {
        worker::run(py, move || slf.get().0.gradient(&point.0, &multipliers.0).map(Point))
    }

    fn primal_function(slf: Py<Self>, py: Python<'_>, point: Point) -> Result<f64> {
        worker::run(py, move || slf.get().0.primal_function(&point.0))
    }

    fn dual_function(slf: Py<Self>, py: Python<'_>, multipliers: Multipliers) -> Result<Infimum> {
        let found = worker::run(py, move || slf.get().0.dual_function(&multipliers.0))?;
        let bare = Infimum { value: found.value(), ..Infimum::default() };
        Ok(match found {
            DualValue::Finite { minimizer, forgiven, .. } => {
                Infimum { minimizer: Some(Point(minimizer)), forgiven, ..bare }
            }
            DualValue::MinusInfinity { direction, .. } => Infimum { direction: direction.map(Point), ..bare },
            _ => bare,
        })
    }

    /// The outcome, and the primal and dual bounds at each step.
    fn ascend(
        &self,
        py: Python<'_>,
        step: (String, f64),
        start: Option<Multipliers>,
        repair: Option<Py<PyAny>>,
        settings: &Settings,
        callback: Option<Py<PyAny>>,
    ) -> Result<(Outcome, Vec<(f64, f64)>)> {
        let (rule, size) = step;
        let rules = [
            ("auto", StepRule::Auto),
            ("fixed", StepRule::Fixed(size)),
            ("diminishing", StepRule::Diminishing(size)),
            ("polyak", StepRule::Polyak(size)),
            ("bundle", StepRule::Bundle),
            ("augmented", StepRule::Augmented),
        ];
        let mut ascent = self.0.ascent().step_rule(choose("rule", &rule, &rules)?);
        if let Some(start) = start {
            ascent = ascent.start_from(&start.0);
        }
        if let Some(repair) = repair.map(Arc::new) {
            ascent = ascent.repair(move |point| {
                let (repair, given) = (Arc::clone(&repair), Point(point.clone()));
                let repaired =
                    worker::call_back(move |py| Ok(repair.call1(py, (given,))?.extract::<Point>(py)?));
                Ok(repaired.map_or(point, |repaired| repaired.0))
            });
        }
        let run = settings.run(py, move |settings| match callback {
            Some(callback) => ascent.solve_observed(settings, observer(callback, Solution::copy)),
            None => ascent.solve_with(settings),
        })?;
        Ok((Outcome(run.outcome), run.history.iter().map(|step| (step.primal, step.dual)).collect()))
    }

    fn text(slf: Py<Self>, py: Python<'_>) -> Result<String> {
        worker::run(py, move || Ok(slf.get().0.to_string()))
    }

    fn latex(slf: Py<Self>, py: Python<'_>) -> Result<String> {
        worker::run(py, move || Ok(slf.get().0.to_latex()))
    }
}
