//! The optimality conditions at a point with multipliers.
//!
//! Residuals in the largest-entry norm are what solvers report, but with mixed units they hide whole
//! rows. So two more tests must hold, neither of which depends on the units of a row or a column: each
//! residual is small against its own data, and all of them together, weighed by their multipliers and
//! variables, could move the objective only a little.

use super::{Sums, is_in_dual_cones, readings, support_terms};
use crate::cone::{Cone, Space, bisect};
use crate::error::Result;
use crate::linalg::vector::{abs_dot, all_finite, compensated_sum, norm_inf};
use crate::program::{Candidate, Program, Qp};

/// How much looser than the tolerance the test of each residual against its own data is.
const ENTRYWISE_ALLOWANCE: f64 = 1e2;

/// In that test a residual is held against its own limit or cost, and only this share of the terms that
/// cancel in it, which at the default tolerance is room for rounding. Any more, and a large `x` would
/// hide a contradiction between two rows.
const TERMS_SHARE: f64 = 1e-7;

/// In a cone that room is at most this many times a row's own size. An infeasible cone lets the iterates run away
/// far faster than rows do.
const MOST_FROM_TERMS: f64 = 1e3;

/// How much looser than the tolerance the bound on the objective's error is. It adds up a term for
/// every row and column, none of which may cancel.
const OBJECTIVE_ALLOWANCE: f64 = 1e3;

/// A point's standing in a minimisation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Measures {
    pub(crate) objective: f64,
    pub(crate) dual_objective: f64,
    pub(crate) primal_residual: f64,
    pub(crate) dual_residual: f64,
    pub(crate) gap: f64,
    pub(crate) relative_gap: f64,
    /// The terms that cancel in the cones' complementarity, beside the objective. It grows without end where no
    /// multipliers exist.
    pub(crate) strain: f64,
    /// The least tolerance at which the point counts as optimal.
    pub(crate) error: f64,
}

impl Measures {
    /// The standing on a problem with the same constraints, whose objective lies above this one's and has this value.
    pub(crate) fn with_objective(self, objective: f64, unit: f64) -> Self {
        let gap = self.gap + (objective - self.objective).abs();
        let relative_gap = gap / (unit + objective.abs());
        let error = if gap.is_finite() { self.error.max(relative_gap) } else { f64::INFINITY };
        Self { objective, gap, relative_gap, error, ..self }
    }
}

/// What stands for "1" beside the objective: 1, unless all its coefficients are smaller.
pub(crate) fn objective_unit(program: &Program) -> f64 {
    let squares = &program.squares;
    let of_squares = squares.forms.entries().map(|(_, k, value)| (squares.weights[k] * value * value).abs());
    let others = program.features.iter().map(|feature| feature.weight);
    let linear = norm_inf(&program.qp.linear).max(program.qp.hessian.largest_entry());
    let largest = of_squares.chain(others).fold(linear, f64::max);
    if largest > 0.0 { largest.min(1.0) } else { 1.0 }
}

pub(crate) fn measure(program: &Program, candidate: &Candidate) -> Result<Measures> {
    match program.linearised(&candidate.x)? {
        Some(linear) => measure_conic(&linear, candidate),
        None => Ok(Measures {
            primal_residual: f64::INFINITY,
            error: f64::INFINITY,
            ..measure_conic(program, candidate)?
        }),
    }
}

fn measure_conic(program: &Program, Candidate { x, y }: &Candidate) -> Result<Measures> {
    let (qp, squares, unit) = (&program.qp, &program.squares, objective_unit(program));
    let (n, at) = (qp.columns(), readings(program, x)?);

    let v = Sums::activities(qp, &at);
    let mut violations: Vec<f64> =
        v.values.iter().enumerate().map(|(k, &value)| value - qp.clip(k, value)).collect();
    let mut row_units = vec![0.0_f64; qp.rows()];
    qp.matrix.entries().for_each(|(i, _, value)| row_units[i] = row_units[i].max(value.abs().min(1.0)));
    let floors = std::iter::repeat_n(&1.0, n).chain(&row_units);
    let own_sizes: Vec<f64> =
        floors.enumerate().map(|(k, floor)| floor + qp.clip(k, v.values[k]).abs()).collect();
    let (worst_cone, in_cones) = (relax_to_cones(qp, &mut violations, &own_sizes, &v.sizes), qp.in_cones());
    let row_size =
        |k: usize| if in_cones[k] { f64::INFINITY } else { own_sizes[k] + TERMS_SHARE * v.sizes[k] };
    let worst_row = largest_share(&violations, (0..violations.len()).map(row_size)).max(worst_cone);

    let arguments = squares.arguments(&at);
    let (mut curvature, pull) = (Sums::curvature(program, &at, &arguments), Sums::pull(qp, y));
    let mut flat = vec![0.0; n];
    qp.hessian.add_product(&mut flat, &at);
    for feature in &program.features {
        for j in feature.columns.clone() {
            curvature.add(j, 2.0 * feature.weight * x[j]);
            flat[j] += 2.0 * feature.weight * x[j];
        }
    }
    let noise = noise_of_squares(program, &at);
    let raw = |j: usize| curvature.values[j] + qp.linear[j] + pull.values[j];
    let explained: Vec<f64> = (0..n).map(|j| raw(j).max(-noise[j]).min(noise[j])).collect();
    let residuals: Vec<f64> = (0..n).map(|j| raw(j) - explained[j]).collect();
    let column_sizes = (0..n).map(|j| {
        unit + qp.linear[j].abs()
            + curvature.values[j].abs()
            + TERMS_SHARE * (curvature.sizes[j] + pull.sizes[j])
    });
    let worst_column = largest_share(&residuals, column_sizes);

    let of_squares =
        arguments.iter().zip(&squares.weights).map(|(argument, weight)| weight * argument * argument);
    let terms = (0..n).flat_map(|j| [at[j] * qp.linear[j], at[j] * flat[j] / 2.0]);
    let varying = compensated_sum(terms.chain(of_squares));
    // f(x) less the dual objective is xᵀ∇f(x) plus the weighed bounds.
    let along_gradient =
        (0..n).flat_map(|j| [at[j] * qp.linear[j], at[j] * (curvature.values[j] - explained[j])]);
    let gap = compensated_sum(along_gradient.chain(support_terms(qp, y)));
    let objective = varying + qp.constant;

    let primal_residual = norm_inf(&violations) / (1.0 + norm_inf(&v.values));
    let dual_size = norm_inf(&curvature.values).max(norm_inf(&qp.linear)).max(norm_inf(&pull.values));
    let dual_residual = norm_inf(&residuals) / (unit + dual_size);
    let relative_gap = gap.abs() / (unit + varying.abs().max(objective.abs()));
    let objective_error =
        (gap.abs() + abs_dot(y, &violations) + abs_dot(&at, &residuals) + noise_of_kernels(program, x)?)
            / objective.abs().max(unit);
    let errors = [
        primal_residual,
        dual_residual,
        relative_gap,
        worst_row.max(worst_column) / ENTRYWISE_ALLOWANCE,
        objective_error / OBJECTIVE_ALLOWANCE,
    ];
    let is_finite = [&errors[..], &[objective], &violations, &residuals].into_iter().all(all_finite);
    let error =
        if is_finite && is_in_dual_cones(qp, y, Cone::holds) { norm_inf(&errors) } else { f64::INFINITY };
    Ok(Measures {
        objective,
        dual_objective: objective - gap,
        primal_residual,
        dual_residual,
        gap: gap.abs(),
        relative_gap,
        strain: qp
            .cone_spans()
            .flat_map(|(_, span)| span)
            .map(|k| (y[k] * (v.values[k] - qp.lower[k])).abs())
            .sum::<f64>()
            / (unit + objective.abs()),
        error,
    })
}

/// Turns the rows of each cone from their distances to its apex into their distances to the cone, along its axis.
///
/// Returns the share of its own size by which each row must be free to move, for all the cones to hold in spite of
/// rounding. One row's size never excuses another, or an entry that runs away would hide a contradiction.
fn relax_to_cones(qp: &Qp, distances: &mut [f64], own_sizes: &[f64], terms: &[f64]) -> f64 {
    let mut worst = 0.0;
    for (cone, span) in qp.cone_spans() {
        let (point, own, terms) = (&mut distances[span.clone()], &own_sizes[span.clone()], &terms[span]);
        let is_enough = |share: f64| {
            let size = |k: usize| own[k] + (TERMS_SHARE * terms[k]).min(MOST_FROM_TERMS * own[k]);
            cone.holds_within(point, |k| share * size(k) - 4.0 * f64::EPSILON * terms[k])
        };
        if !is_enough(worst) {
            worst = bisect(64.0, -64.0, 9, |exponent| is_enough(exponent.exp2())).exp2().max(worst);
        }
        let miss = cone.miss(Space::Primal, point);
        point.iter_mut().enumerate().for_each(|(k, distance)| *distance = -miss * cone.centre(k));
    }
    worst
}

/// How much of each entry of the gradient comes from rounding the squares' arguments alone. It stands
/// for a change in the last digits of their offsets, so it says nothing against the point, however
/// large `x` is beside the residuals of a fit.
fn noise_of_squares(program: &Program, x: &[f64]) -> Vec<f64> {
    let (squares, mut noise) = (&program.squares, vec![0.0; x.len()]);
    let mut arguments = Sums::starting_from(&squares.offsets, squares.offsets.len());
    squares.forms.entries().for_each(|(j, k, value)| arguments.add(k, value * x[j]));
    for (j, k, value) in squares.forms.entries() {
        noise[j] += (2.0 * squares.weights[k] * value).abs() * 4.0 * f64::EPSILON * arguments.sizes[k];
    }
    noise
}

/// How much the objective is in doubt because kernel values are rounded. On data far from the origin
/// they cancel, and the primal and the dual then agree on a wrong value.
fn noise_of_kernels(program: &Program, x: &[f64]) -> Result<f64> {
    let mut noise = 0.0;
    for feature in &program.features {
        let terms = x[feature.columns.clone()].iter().zip(feature.gram.diagonal()?);
        noise += feature.gram.doubt()
            * feature.weight
            * x[feature.columns.clone()].iter().map(|beta| beta.abs()).sum::<f64>();
        noise += f64::EPSILON * feature.weight * terms.map(|(beta, k)| beta * beta * k.abs()).sum::<f64>();
    }
    Ok(noise)
}

fn largest_share(errors: &[f64], sizes: impl Iterator<Item = f64>) -> f64 {
    errors
        .iter()
        .zip(sizes)
        .filter(|(error, _)| **error != 0.0)
        .map(|(error, size)| error.abs() / size)
        .fold(0.0, f64::max)
}
