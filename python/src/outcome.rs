//! What a model's solve returns.

use pyo3::prelude::*;

use crate::error::Result;
use crate::reports::Certificate;
use crate::settings::Settings;
use crate::values::{Multipliers, Point};

#[pyclass(frozen, module = "karush._native")]
pub struct Solution(pub karush::Solution);

/// The fields of `karush.Solution` that are plain values.
#[derive(IntoPyObject)]
struct Measures {
    objective: f64,
    dual_objective: f64,
    gap: f64,
    primal_residual: f64,
    dual_residual: f64,
    least_tolerance: f64,
    is_polished: bool,
    caveat: Option<String>,
    iterations: usize,
    seconds: f64,
}

impl Solution {
    pub fn copy(solution: &karush::Solution) -> Self {
        Self(solution.clone())
    }
}

#[pymethods]
impl Solution {
    fn point(&self) -> Point {
        Point(self.0.point().clone())
    }

    fn multipliers(&self) -> Multipliers {
        Multipliers(self.0.multipliers().clone())
    }

    fn measures(&self) -> Measures {
        let solution = &self.0;
        Measures {
            objective: solution.objective(),
            dual_objective: solution.dual_objective(),
            gap: solution.gap(),
            primal_residual: solution.primal_residual(),
            dual_residual: solution.dual_residual(),
            least_tolerance: solution.least_tolerance(),
            is_polished: solution.is_polished(),
            caveat: solution.caveat().map(|caveat| caveat.to_string()),
            iterations: solution.statistics().iterations,
            seconds: solution.statistics().elapsed.as_secs_f64(),
        }
    }

    fn certify(slf: Py<Self>, py: Python<'_>, settings: &Settings) -> Result<Certificate> {
        settings.run(py, move |settings| slf.get().0.certify_with(settings).map(Certificate::from))
    }
}

#[pyclass(frozen, module = "karush._native")]
pub struct Outcome(pub karush::Outcome);

#[pymethods]
impl Outcome {
    fn status(&self) -> String {
        self.0.status().to_string()
    }

    /// The iterations, the seconds and the algorithm.
    fn statistics(&self) -> (usize, f64, Option<String>) {
        let karush::Statistics { iterations, elapsed, algorithm, .. } = self.0.statistics();
        (iterations, elapsed.as_secs_f64(), algorithm.map(|algorithm| algorithm.to_string()))
    }

    fn optimal(&self) -> Result<Solution> {
        Ok(Solution::copy(self.0.as_optimal()?))
    }

    fn best(&self) -> Option<Solution> {
        self.0.best().map(Solution::copy)
    }

    fn farkas_ray(&self) -> Option<Multipliers> {
        let karush::Outcome::Infeasible(proof) = &self.0 else { return None };
        Some(Multipliers(proof.multipliers.clone()))
    }

    /// A feasible point, and a direction from it.
    fn improving_ray(&self) -> Option<(Point, Point)> {
        let karush::Outcome::Unbounded(proof) = &self.0 else { return None };
        Some((Point(proof.point.clone()), Point(proof.direction.clone())))
    }

    fn certify(slf: Py<Self>, py: Python<'_>, settings: &Settings) -> Result<Certificate> {
        settings.run(py, move |settings| slf.get().0.certify_with(settings).map(Certificate::from))
    }

    fn text(&self) -> String {
        self.0.to_string()
    }
}
