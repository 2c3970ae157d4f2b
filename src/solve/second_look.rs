//! A second look at a point that passed only by the check's room for rounding.
//!
//! Near 10¹⁴ that room is wider than 1, and could hide rows that contradict each other by as much. So the origin is moved to
//! the point, without rounding, and the limits nearby are tested for feasibility at their own scale.

use super::Solution;
use super::budget::{Budget, Hints};
use super::driver::{self, Verdict};
use super::route::{Ray, Route, Task, complete_farkas_ray};
use crate::check::{Cancellation, ENTRYWISE_ALLOWANCE, is_farkas_ray};
use crate::error::Result;
use crate::interval::{Interval, Precise};
use crate::linalg::vector::{abs_dot, norm_inf};
use crate::model::{Expr, Problem, Relation};
use crate::program::{Presolve, Program, Qp, lower};
use crate::status::Status;

/// Limits over this many violations away are left out, or they would bring the large numbers back.
const NEARBY: f64 = 1e6;

/// A ray is also tried in whole numbers up to this, which 1 to 16 all divide. It then often cancels exactly, as it must beside huge limits.
const COARSE: f64 = 720_720.0;

/// The share of a row's terms by which the last digits of its coefficients could move it.
const LAST_DIGITS: f64 = 4.0 * f64::EPSILON;

/// The solution stands, unless its rows are shown to contradict each other.
pub(super) fn confirm(stated: &Program, solution: Solution, budget: &Budget<'_>) -> Result<Verdict> {
    let (qp, tolerance) = (&stated.qp, budget.settings.tolerance);
    if !(solution.leans_on_rounding(tolerance) && stated.features.is_empty()) {
        return Ok(Verdict::Optimal(solution));
    }
    let x = solution.point().columns();
    let (nearby, unit) = around(qp, x, ENTRYWISE_ALLOWANCE * tolerance);
    let (model, threads) = (nearby.checked()?, budget.settings.threads);
    let task = Task { curved: None, conic: &nearby, tolerance, is_slightly_infeasible: false };
    let route = Route::new(task, lower(model, threads)?.unchecked(), None, Presolve::Full, threads)?;
    let mut budget = Budget::new(&budget.allowance().settings(tolerance), Hints::default())?;
    let ray = match driver::run(&route, &mut budget)? {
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
    let margin = -unit * weighed.map(|(k, &y)| y * route.stated.qp.weighed_bound(k, y)).sum::<f64>();
    let mut terms = vec![0.0; qp.rows()];
    qp.matrix.entries().for_each(|(i, j, a)| terms[i] += (a * x[j]).abs());
    Ok(match margin > LAST_DIGITS * abs_dot(&ray[n..], &terms) {
        true => Verdict::Stopped(Status::Inaccurate, solution),
        false => Verdict::Optimal(solution),
    })
}

/// The linear limits near `x`, on a step from it, and the unit of that step. Each row may miss by `share` of its own size.
fn around(qp: &Qp, x: &[f64], share: f64) -> (Problem, f64) {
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
    let mut problem = Problem::new();
    let step = problem.vector("step", n);
    problem.set_bounds(step, &lower[..n], &upper[..n]);
    problem.constrain(
        "rows",
        Relation::between(
            &lower[n..],
            Expr::sparse(qp.matrix.clone()).matrix_times(&step.stored()),
            &upper[n..],
        ),
    );
    (problem, unit)
}
