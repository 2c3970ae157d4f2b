//! Certificates that there is no optimum.
//!
//! Each equation of a ray must cancel against its own terms. The ray is then exact for a matrix whose
//! entries differ from the user's by that share, whatever the units, and a chain of rows that only
//! makes the solution large cannot pass for a contradiction. What does not cancel must also be
//! negligible beside the ray's margin, at the size that the data suggest for what it multiplies. Where even
//! rounding is not, a Farkas ray may show that with twice the digits.

use super::correction::{corrected_pull, correction};
use super::last_digits::{farkas_margin, is_slight};
use super::{Sums, is_in_dual_cones, support_terms};
use crate::cone::{Cone, Space};
use crate::error::Result;
use crate::interval::Interval;
use crate::linalg::vector::{abs_dot, all_finite, compensated_sum, dot, norm_inf};
use crate::program::{Program, Qp, Ranges};

/// The share of its own terms that an equation of a ray may miss by. It does not follow the user's
/// tolerance: asking for a rough optimum is no reason to call a feasible problem infeasible.
#[derive(Clone, Copy)]
pub(crate) struct Cancellation(f64);

impl Cancellation {
    /// Only rounding. Any more, and rows that meet far away would pass for parallel.
    pub(crate) const FULL: Self = Self(32.0 * f64::EPSILON);

    /// What other solvers reach. Such a ray needs confirming.
    pub(crate) const PARTIAL: Self = Self(1e-12);

    fn holds(self, sums: &Sums) -> bool {
        sums.values.iter().zip(&sums.sizes).all(|(&value, &size)| self.covers(value, size))
    }

    fn covers(self, value: f64, size: f64) -> bool {
        value.abs() <= self.0 * size
    }
}

/// The share of the margin that the residual may be, plainly and when weighed.
const PLAIN_RESIDUAL: f64 = 1e-6;
const WEIGHED_RESIDUAL: f64 = 1e-5;

/// A margin must exceed this share of the terms that it is the sum of, or rounding could explain it.
pub(crate) const LEAST_MARGIN: f64 = 1e-12;

/// `‖Σ rᵢΦ(xᵢ)‖` counts as zero below this share of `Σ |rᵢ|‖Φ(xᵢ)‖`. It is the root of a computed
/// quadratic form, so about half the digits are all that can be had.
const FEATURE_CANCELLATION: f64 = 1e-7;

/// That zero must also be below this share of the spread of the points. Far from the origin, kernel
/// values cannot tell the points apart, and nothing can be claimed.
const FEATURE_RESOLUTION: f64 = 1e-4;

/// Whether the constraints, added up with these multipliers, say that zero is negative. The
/// program must have been [linearised](Program::linearised).
pub(crate) fn is_farkas_ray(program: &Program, y: &[f64], cancellation: Cancellation) -> Result<bool> {
    let qp = &program.qp;
    debug_assert!(qp.smooth.is_empty());
    let (terms, margin) = (support_terms(qp, y), farkas_margin(qp, y));
    if !(all_finite(y) && margin.is_finite() && margin > LEAST_MARGIN * terms.map(f64::abs).sum::<f64>()) {
        return Ok(false);
    }
    let mut pull = Sums::of(|sums| sums.set_pull(qp, y));
    for feature in &program.features {
        let r = &mut pull.values[feature.columns.clone()];
        let norms: Vec<f64> = feature.gram.diagonal()?.iter().map(|k| k.abs().sqrt()).collect();
        let resolution = FEATURE_CANCELLATION * abs_dot(r, &norms);
        let spread = feature.gram.spread()? * r.iter().map(|r| r.abs()).sum::<f64>();
        if dot(r, &feature.gram.times(r)?) > resolution.powi(2) || resolution > FEATURE_RESOLUTION * spread {
            return Ok(false);
        }
        r.fill(0.0);
    }
    if !(cancellation.holds(&pull) && is_in_dual_cones(qp, y, Cone::surely_holds, &mut Vec::new())) {
        return Ok(false);
    }
    let sizes = suggested_columns(qp);
    let corrected = || {
        let change = correction(qp, y).filter(|change| keeps_a_ray(qp, y, change, margin))?;
        Some(Vec::from_iter((0..qp.columns()).map(|j| corrected_pull(qp, y, &change, j))))
    };
    Ok(is_small(&pull.values, &sizes, margin)
        || (program.features.is_empty()
            && corrected().is_some_and(|left| is_small(&left, &sizes, margin / 2.0))))
}

/// Whether the multipliers `y + change` have their signs, lie in their cones, and keep half the margin.
fn keeps_a_ray(qp: &Qp, y: &[f64], change: &[f64], margin: f64) -> bool {
    // The change is mostly below rounding. A convex cone that holds this multiple of it holds it too.
    const VISIBLE: f64 = 1e4;
    let (in_cones, moved) = (qp.in_cones(), || (0..y.len()).filter(|&k| change[k] != 0.0));
    let further = Vec::from_iter(y.iter().zip(change).map(|(y, change)| y + VISIBLE * change));
    moved().all(|k| in_cones[k] || change[k].abs() < y[k].abs())
        && moved().map(|k| (change[k] * qp.weighed_bound(k, y[k])).abs()).sum::<f64>() <= margin / 2.0
        && is_in_dual_cones(qp, &further, Cone::surely_holds, &mut Vec::new())
}

/// Whether the rows' multipliers are a Farkas ray of a polyhedral program in spite of all rounding.
pub(crate) fn is_exact_farkas_ray(qp: &Qp, y: &[f64]) -> bool {
    let n = qp.columns();
    // At least the most that a multiplier times its entry can be, within the limits.
    let support = |k: usize, multiplier: Interval| {
        let at = |y: f64| match qp.weighed_bound(k, y) {
            _ if y == 0.0 => 0.0,
            limit if limit.is_finite() => (Interval::from(y) * limit).high(),
            _ => f64::INFINITY,
        };
        at(multiplier.low()).max(at(multiplier.high()))
    };
    let of_columns = (0..n).map(|j| {
        support(j, -qp.matrix.column(j).map(|(i, a)| Interval::from(a) * y[n + i]).sum::<Interval>())
    });
    let terms = Vec::from_iter(of_columns.chain((n..y.len()).map(|k| support(k, y[k].into()))));
    all_finite(&terms) && terms.into_iter().map(Interval::from).sum::<Interval>().high() < 0.0
}

/// Whether a Farkas ray would be [slight](is_slight) at a point of the size that the data suggest.
pub(crate) fn may_be_slight(qp: &Qp, y: &[f64], tolerance: f64) -> bool {
    is_slight(qp, y, &suggested_columns(qp), tolerance)
}

/// Whether the objective falls without end along this direction, which meets no limit.
pub(crate) fn is_improving_ray(program: &Program, direction: &[f64], cancellation: Cancellation) -> bool {
    let qp = &program.qp;
    let margin = -compensated_sum(direction.iter().zip(&qp.linear).map(|(d, q)| d * q));
    // Nothing is known of how a function or a feature vector behaves far away.
    let mut opaque = program
        .features
        .iter()
        .map(|feature| &feature.columns)
        .chain(qp.smooth.iter().map(|term| &term.columns));
    if opaque.any(|columns| norm_inf(&direction[columns.clone()]) > 0.0)
        || !(all_finite(direction) && margin > LEAST_MARGIN * abs_dot(direction, &qp.linear))
    {
        return false;
    }
    let mut blocked = Sums::of(|sums| sums.set_activities(qp, direction));
    blocked.values.iter_mut().enumerate().for_each(|(k, step)| *step -= qp.clip_direction(k, *step));
    for (cone, span) in qp.cone_spans() {
        // A row that cancels is left to be judged as an equation, and the cone takes the others.
        let rows = blocked.values[span.clone()].iter_mut().zip(&blocked.sizes[span]);
        let taken = rows
            .map(|(step, &size)| if cancellation.covers(*step, size) { 0.0 } else { std::mem::take(step) });
        if !cone.surely_holds(Space::Primal, &Vec::from_iter(taken)) {
            return false;
        }
    }
    let steps = Sums::of(|sums| sums.set_arguments(&program.squares, direction, &[]));
    let curvature = Sums::of(|sums| sums.set_curvature(program, direction, &steps.values));
    let mut sizes = suggested_columns(qp);
    for ((size, q), p) in sizes.iter_mut().zip(&qp.linear).zip(qp.hessian.diagonal()) {
        *size = size.max(if p > 0.0 { q.abs() / p } else { 0.0 });
    }
    // The squares are tested one by one, since their gradients have no terms to cancel against.
    let flat = Sums::of(|sums| sums.set_curvature(program, direction, &vec![0.0; steps.values.len()]));
    [&blocked, &steps, &flat].into_iter().all(|sums| cancellation.holds(sums))
        && is_small(&blocked.values, &suggested_multipliers(qp), margin)
        && is_small(&curvature.values, &sizes, margin)
}

fn is_small(residuals: &[f64], weights: &[f64], margin: f64) -> bool {
    norm_inf(residuals) <= PLAIN_RESIDUAL * margin && abs_dot(residuals, weights) <= WEIGHED_RESIDUAL * margin
}

/// For each column, the largest value that it would need to satisfy one of its limits or rows alone.
fn suggested_columns(qp: &Qp) -> Vec<f64> {
    let n = qp.columns();
    let mut needs: Vec<f64> = (0..n + qp.rows()).map(|k| qp.clip(k, 0.0).abs()).collect();
    qp.matrix.entries().for_each(|(i, j, value)| needs[n + i] = needs[n + i].max(value.abs() * needs[j]));
    let mut sizes: Vec<f64> = (0..n)
        .map(|j| qp.matrix.column(j).map(|(i, value)| needs[n + i] / value.abs()).fold(needs[j], f64::max))
        .collect();
    if !qp.cones.is_empty() {
        // A cone can make one variable the square of another, unless its rows are bounded.
        let (radii, square) = (conic_radii(qp), norm_inf(&sizes).powi(2));
        qp.matrix.entries().for_each(|(i, j, a)| {
            sizes[j] = sizes[j].max(square.min(radii[i] / a.abs().max(f64::MIN_POSITIVE)))
        });
    }
    sizes
}

/// How large each row of a cone can be, roughly, if the linear rows keep it from going far along its axis. Other rows have 0.
fn conic_radii(qp: &Qp) -> Vec<f64> {
    let (n, Ranges { bounds, .. }) = (qp.columns(), Ranges::of(qp));
    let (mut axis, mut radii) = (vec![0.0; qp.rows()], vec![0.0; qp.rows()]);
    for (cone, span) in qp.cone_spans() {
        span.zip(0..).for_each(|(row, k)| axis[row - n] = cone.centre(k));
    }
    for (i, j, rate) in
        qp.matrix.entries().map(|(i, j, a)| (i, j, axis[i] * a)).filter(|entry| entry.2 != 0.0)
    {
        radii[i] += rate * bounds[j][usize::from(rate > 0.0)];
    }
    for (_, span) in qp.cone_spans() {
        let height = span.clone().map(|k| radii[k - n] - axis[k - n] * qp.lower[k]).sum::<f64>();
        span.for_each(|k| radii[k - n] = height.abs() + qp.lower[k].abs());
    }
    radii
}

/// For each column and row, the largest multiplier that it would need to balance one cost alone.
fn suggested_multipliers(qp: &Qp) -> Vec<f64> {
    let n = qp.columns();
    let mut needs: Vec<f64> =
        qp.linear.iter().map(|q| q.abs()).chain(std::iter::repeat_n(0.0, qp.rows())).collect();
    qp.matrix.entries().for_each(|(i, j, value)| needs[n + i] = needs[n + i].max(needs[j] / value.abs()));
    needs
}
