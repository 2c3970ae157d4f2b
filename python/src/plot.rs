//! Pictures.

use karush::nalgebra::DMatrix;
use karush::plot::{self, Boundary, Region};
use karush::svm::AnyModel;
use pyo3::prelude::*;

use crate::error::Result;
use crate::expr::Constraint;
use crate::features::Points;
use crate::lagrangian::Lagrangian;
use crate::problem::Problem;
use crate::svm::{Machine, unknown_task};
use crate::values::Multipliers;
use crate::worker;

type Span = (f64, f64);

#[pyclass(frozen, module = "karush._native")]
pub struct Picture(plot::Picture);

#[pymethods]
impl Picture {
    #[staticmethod]
    fn bounds(iterates: Vec<(usize, f64, f64)>) -> Result<Self> {
        Ok(Self(plot::bounds(iterates)?))
    }

    #[staticmethod]
    fn dual_function(
        py: Python<'_>,
        lagrangian: Py<Lagrangian>,
        at: Multipliers,
        constraint: Constraint,
        entry: usize,
        span: Span,
    ) -> Result<Self> {
        let job =
            move || plot::dual_function(&lagrangian.get().0, &at.0, constraint.0, entry, span.0..=span.1);
        worker::run(py, job).map(Self)
    }

    #[staticmethod]
    fn region(
        py: Python<'_>,
        problem: Problem,
        path: Vec<(f64, f64)>,
        window: Option<(Span, Span)>,
    ) -> Result<Self> {
        worker::run(py, move || {
            let region = Region::new(&problem.0)?.path(path);
            window
                .into_iter()
                .fold(region, |region, (x, y)| region.window(x.0..=x.1, y.0..=y.1))
                .draw()
                .map(Self)
        })
    }

    /// `classes` names the machine's classes, in the words of `labels`.
    #[staticmethod]
    fn boundary(
        py: Python<'_>,
        machine: &Machine,
        classes: Vec<String>,
        points: Py<Points>,
        labels: Vec<String>,
    ) -> Result<Self> {
        let AnyModel::Classifier(model) = &machine.0 else { return Err(unknown_task()) };
        let model =
            model.clone().map_labels(|class| classes.get(class as usize).cloned().unwrap_or_default());
        worker::run(py, move || Boundary::new(&points.get().0, &labels)?.draw(&model).map(Self))
    }

    #[staticmethod]
    fn tuning(
        errors: numpy::PyReadonlyArray2<'_, f64>,
        costs: Vec<f64>,
        kernels: Vec<String>,
    ) -> Result<Self> {
        let errors = errors.as_array();
        let errors = DMatrix::from_row_iterator(errors.nrows(), errors.ncols(), errors.iter().copied());
        Ok(Self(plot::tuning(&errors, &costs, &kernels)?))
    }

    fn with_title(&self, title: &str) -> Self {
        Self(self.0.clone().title(title))
    }

    fn with_axis_names(&self, horizontal: &str, vertical: &str) -> Self {
        Self(self.0.clone().axis_names(horizontal, vertical))
    }

    fn svg(&self) -> String {
        self.0.to_svg()
    }

    fn save(slf: Py<Self>, py: Python<'_>, path: std::path::PathBuf) -> Result<()> {
        worker::run(py, move || karush::format::write_atomically(path, slf.get().0.to_svg()))
    }
}
