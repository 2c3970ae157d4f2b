//! Judges a point by weak duality: it is optimal if it is feasible, and its objective meets a value of the dual function.
//!
//! This needs no multipliers for the constraints that the dual function keeps, and no conic form. The tests of the
//! violations and of the gap are those of the optimality conditions.

use crate::check::{ENTRYWISE_ALLOWANCE, Measures, OBJECTIVE_ALLOWANCE};
use crate::error::Result;
use crate::lagrangian::DualValue;
use crate::linalg::vector::norm_inf;
use crate::model::{Expander, Multipliers, Point, Problem};

/// A point counts as feasible outright if it misses no bound by more than this share of its size.
const ROUNDING: f64 = 1e-12;

pub(crate) struct WeakDuality {
    problem: Problem,
    /// For the columns and then the rows.
    pub(crate) bounds: [Vec<f64>; 2],
    /// What stands for 1 in each: its largest coefficient, if that is smaller.
    floors: Vec<f64>,
    pub(crate) unit: f64,
}

/// The objective and the constraints at a point.
#[derive(Clone)]
pub(crate) struct Reading {
    pub(crate) point: Point,
    /// As one to minimise.
    pub(crate) objective: f64,
    /// For the columns and then the rows.
    pub(crate) activities: Vec<f64>,
    violations: Vec<f64>,
    /// The largest violation, against its own data.
    worst: f64,
}

impl Reading {
    pub(crate) fn is_feasible(&self) -> bool {
        self.worst <= ROUNDING && self.objective.is_finite()
    }
}

/// The residuals of one point beside a value of the dual function.
pub(super) fn measure_beside(
    bound: &DualValue,
    point: &Point,
    multipliers: &Multipliers,
    unit: f64,
) -> Result<Measures> {
    let doubt = if let DualValue::Finite { forgiven, .. } = bound { *forgiven } else { 0.0 };
    let check = WeakDuality::new(point.problem(), unit)?;
    Ok(check.measure(&check.read(point.clone())?, multipliers, bound.value(), doubt))
}

impl WeakDuality {
    /// `unit` stands for 1 beside the objective.
    pub(crate) fn new(problem: &Problem, unit: f64) -> Result<Self> {
        let model = problem.checked()?;
        let mut expander = Expander::new(model);
        let (bounds, mut floors) = (expander.bounds()?, vec![1.0; model.columns() + model.rows()]);
        for (_, block, span) in model.blocks() {
            let sizes = expander.terms(&block.body)?.largest_coefficients(span.len());
            let own = floors[span].iter_mut().zip(sizes);
            own.filter(|(_, size)| *size > 0.0).for_each(|(floor, size)| *floor = size.min(1.0));
        }
        Ok(Self { problem: problem.clone(), bounds, floors, unit })
    }

    pub(crate) fn read(&self, point: Point) -> Result<Reading> {
        let (model, mut expander) = (self.problem.model(), self.problem.expander_at(&point)?);
        let (mut activities, mut violations, mut worst) =
            (vec![0.0; self.floors.len()], vec![0.0; self.floors.len()], 0.0_f64);
        for (_, block, span) in model.blocks() {
            activities[span.clone()].copy_from_slice(&expander.values(&block.body)?);
            match expander.violations(block) {
                Ok(own) => violations[span.clone()].copy_from_slice(&own),
                // A value is NaN.
                Err(_) => violations[span.clone()].fill(f64::INFINITY),
            }
            let width = block.bounds.cone().map_or(1, |cone| cone.dimension());
            for k in span.step_by(width) {
                let nearest = activities[k].max(self.bounds[0][k]).min(self.bounds[1][k]);
                let size = norm_inf(&self.floors[k..k + width])
                    + if nearest.is_finite() { nearest.abs() } else { 0.0 };
                worst = worst.max(violations[k] / size);
            }
        }
        let objective = model.sense.sign() * expander.values(&model.objective)?[0];
        Ok(Reading { point, objective, activities, violations, worst })
    }

    /// The residuals beside `bound`, the dual function at these multipliers, whose own relative error is `doubt`.
    pub(crate) fn measure(
        &self,
        reading: &Reading,
        multipliers: &Multipliers,
        bound: f64,
        doubt: f64,
    ) -> Measures {
        let Reading { objective, ref activities, ref violations, worst, .. } = *reading;
        let (gap, size) = ((objective - bound).abs(), objective.abs().max(self.unit));
        let weighed: f64 = violations
            .iter()
            .enumerate()
            .filter(|entry| *entry.1 != 0.0)
            .map(|(k, violation)| (multipliers.net(k) * violation).abs())
            .sum();
        let largest = activities
            .iter()
            .filter(|value| value.is_finite())
            .fold(0.0_f64, |largest, value| largest.max(value.abs()));
        let (primal_residual, relative_gap) =
            (norm_inf(violations) / (1.0 + largest), gap / (self.unit + objective.abs()));
        let errors = [
            primal_residual,
            doubt,
            relative_gap,
            worst / ENTRYWISE_ALLOWANCE,
            (gap + weighed) / size / OBJECTIVE_ALLOWANCE,
        ];
        let error =
            if errors.iter().all(|error| error.is_finite()) { norm_inf(&errors) } else { f64::INFINITY };
        Measures {
            objective,
            dual_objective: bound,
            primal_residual,
            dual_residual: doubt,
            gap,
            relative_gap,
            strain: 0.0,
            bare_error: worst / ENTRYWISE_ALLOWANCE,
            error,
        }
    }
}
