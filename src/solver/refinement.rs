//! Refines a point that passed only by the check's allowance for rounding.
//!
//! Near 10¹⁴ that allowance is wider than 1, and could hide rows that contradict each other by as much. So the origin is moved to
//! the point, without rounding, and the limits nearby are tested for feasibility at their own scale.

use super::budget::Budget;
use super::methods;
use super::route::complete_farkas_ray;
use super::solution::Solution;
use super::task::{Ray, Task, Verdict};
use crate::check::{Cancellation, ENTRYWISE_ALLOWANCE, is_farkas_ray};
use crate::error::Result;
use crate::interval::{Interval, Precise};
use crate::linalg::Symmetric;
use crate::linalg::vector::{abs_dot, norm_inf};
use crate::program::{Program, Qp};
use crate::status::Status;

/// Limits over this many violations away are left out, or they would bring the large numbers back.
const NEARBY: f64 = 1e6;

/// A ray is also tried in whole numbers up to this, which 1 to 16 all divide. It then often cancels exactly, as it must beside huge limits.
const COARSE: f64 = 720_720.0;

/// The share of a row's terms by which the last digits of its coefficients could move it.
const LAST_DIGITS: f64 = 4.0 * f64::EPSILON;

/// The solution stands, unless its rows are shown to contradict each other.
pub(super) fn confirm(
    stated: &Program,
    solution: Solution,
    budget: &Budget<'_, Solution>,
) -> Result<Verdict> {
    let (qp, tolerance) = (&stated.qp, budget.settings.tolerance);
    if !(solution.measures.bare_error > tolerance && stated.features.is_empty()) {
        return Ok(Verdict::Optimal(solution));
    }
    let x = solution.x();
    let (nearby, unit) = around(qp, x, ENTRYWISE_ALLOWANCE * tolerance);
    let mut budget = Budget::new(&budget.allowance().settings(tolerance), None)?;
    let ray = match methods::run(Task::new(&nearby, &(), tolerance), None, &mut budget)? {
        Verdict::Ray(Ray::Farkas(ray)) => ray,
        Verdict::Stopped(reason @ (Status::TimeLimit | Status::Interrupted), _) => {
            return Ok(Verdict::Stopped(reason, solution));
        }
        _ => return Ok(Verdict::Optimal(solution)),
    };
    let (n, size) = (qp.columns(), norm_inf(&ray[qp.columns()..]));
    for mut y in [Vec::from_iter(ray.iter().map(|y| (COARSE * y / size).round())), ray.clone()] {
        complete_farkas_ray(qp, &mut y);
        if qp.smooth.is_empty() && is_farkas_ray(stated, &y, Cancellation::FULL)? {
            return Ok(Verdict::Ray(Ray::Farkas(y)));
        }
    }
    let weighed = ray.iter().enumerate().filter(|(_, y)| **y != 0.0);
    let margin = -unit * weighed.map(|(k, &y)| y * nearby.qp.weighed_bound(k, y)).sum::<f64>();
    let mut terms = vec![0.0; qp.rows()];
    qp.matrix.entries().for_each(|(i, j, a)| terms[i] += (a * x[j]).abs());
    Ok(match margin > LAST_DIGITS * abs_dot(&ray[n..], &terms) {
        true => Verdict::Stopped(Status::Inaccurate, solution),
        false => Verdict::Optimal(solution),
    })
}

/// The linear limits near `x`, on a step from it, and the unit of that step. Each row may miss by `share` of its own size.
fn around(qp: &Qp, x: &[f64], share: f64) -> (Program, f64) {
    let n = qp.columns();
    let mut values = Vec::from_iter(x.iter().map(|&x| Precise::sum(x, 0.0)));
    values.resize(n + qp.rows(), Precise::default());
    let mut sizes = vec![0.0_f64; values.len()];
    for (i, j, a) in qp.matrix.entries() {
        let factor = values[j];
        values[n + i].add_product(Interval::from(a), factor);
        sizes[n + i] = sizes[n + i].max(a.abs().min(1.0));
    }
    let mut is_linear = Vec::from_iter(qp.in_cones().into_iter().map(|is_in_cone| !is_in_cone));
    qp.smooth.iter().for_each(|term| is_linear[n + term.row] = false);
    let steps = [(&qp.lower, -1.0), (&qp.upper, 1.0)].map(|(limits, way)| {
        Vec::from_iter(limits.iter().enumerate().map(|(k, &limit)| match is_linear[k] && limit.is_finite() {
            true if k < n => limit - x[k],
            true => way * share * (sizes[k] + limit.abs()) - values[k].above(limit).middle(),
            false => way * f64::INFINITY,
        }))
    });
    let misses = steps[0].iter().copied().chain(steps[1].iter().map(|step| -step));
    let unit = misses.fold(f64::MIN_POSITIVE, f64::max);
    let [lower, upper] = steps.map(|steps| {
        Vec::from_iter(
            steps
                .iter()
                .map(|step| if step.abs() <= NEARBY * unit { step / unit } else { step * f64::INFINITY }),
        )
    });
    let (hessian, linear, matrix) = (Symmetric::zeros(n), vec![0.0; n], qp.matrix.clone());
    let (cones, smooth) = (Vec::new(), Vec::new());
    (Program::of(Qp { hessian, linear, constant: 0.0, matrix, lower, upper, cones, smooth }), unit)
}
