//! The optimality conditions at a point with multipliers.
//!
//! Residuals in the largest-entry norm are what solvers report, but with mixed units they hide whole
//! rows. So two more tests must hold, neither of which depends on the units of a row or a column: each
//! residual is small against its own data, and all of them together, weighed by their multipliers and
//! variables, could move the objective only a little.

use super::{ROUNDING, Sums, is_in_dual_cones, refill, support_terms, write_hessian_product, write_readings};
use crate::cone::{Cone, Space, bisect};
use crate::error::Result;
use crate::linalg::vector::{abs_dot, all_finite, compensated_sum, largest, norm_inf};
use crate::program::{Candidate, Program, Qp, Squares};

/// How much looser than the tolerance the test of each residual against its own data is.
pub(crate) const ENTRYWISE_ALLOWANCE: f64 = 1e2;

/// In that test a residual is held against its own limit or cost, and only this share of the terms that
/// cancel in it, which at the default tolerance allows for rounding. Any more, and a large `x` would
/// hide a contradiction between two rows.
pub(crate) const TERMS_SHARE: f64 = 1e-7;

/// In a cone that allowance is at most this many times a row's own size. An infeasible cone lets the iterates run away
/// far faster than rows do.
const MOST_FROM_TERMS: f64 = 1e3;

/// Multipliers of 10⁸ cannot balance a cost of 1 to eight digits. So an entry's rounding is excused in the dual residual,
/// up to so many tolerances.
const ROUNDING_ALLOWANCE: f64 = 50.0;

/// The entries of a large cone, and the share of its size by which a point is far outside it.
const LARGE_CONE: usize = 100_000;
const FAR_OUTSIDE: f64 = 1e-3;

/// At a cone's apex huge multipliers would show no strain, so the largest counts as if it weighed this slack.
const LEAST_SLACK: f64 = 1e-2;

/// How much looser than the tolerance the bound on the objective's error is. It adds up a term for
/// every row and column, none of which may cancel.
pub(crate) const OBJECTIVE_ALLOWANCE: f64 = 1e3;

/// A point's objectives and residuals in a minimisation.
#[derive(Clone, Copy, Debug, Default)]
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
    /// The least tolerance at which the rows outside cones would hold with no rounding allowance.
    pub(crate) bare_error: f64,
    /// The least tolerance at which the point counts as optimal.
    pub(crate) error: f64,
}

impl Measures {
    /// The residuals beside a lower bound from a feasible point of the dual, which needs no stationarity.
    pub(crate) fn with_bound(self, dual_objective: f64) -> Self {
        let gap = (self.objective - dual_objective).abs();
        let relative_gap = gap / (1.0 + self.objective.abs());
        Self {
            dual_objective,
            dual_residual: 0.0,
            gap,
            relative_gap,
            error: self.error.max(relative_gap),
            ..self
        }
    }

    /// The residuals on a problem with the same constraints, whose objective lies above this one's and has this value.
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
    Checker::default().measure(program, candidate)
}

/// The storage of a check. Nothing in it outlasts one, but a second of the same size allocates nothing.
#[derive(Default)]
pub(crate) struct Checker {
    /// The [`objective_unit`] counts as at least this.
    least_unit: f64,
    readings: Vec<f64>,
    activities: Sums,
    violations: Vec<f64>,
    own_sizes: Vec<f64>,
    arguments: Sums,
    curvature: Sums,
    pull: Sums,
    flat: Vec<f64>,
    explained: Vec<f64>,
    residuals: Vec<f64>,
}

impl Checker {
    pub(crate) fn with_least_unit(least_unit: f64) -> Self {
        Self { least_unit, ..Self::default() }
    }

    pub(crate) fn measure(&mut self, program: &Program, candidate: &Candidate) -> Result<Measures> {
        write_readings(&mut self.readings, program, &candidate.x)?;
        let noise = noise_of_kernels(program, &candidate.x)?;
        Ok(match program.linearised(&candidate.x)? {
            Some(linear) => self.measure_conic(&linear, candidate, noise),
            None => Measures {
                primal_residual: f64::INFINITY,
                error: f64::INFINITY,
                ..self.measure_conic(program, candidate, noise)
            },
        })
    }

    /// Fills the activities and their violations, and returns the largest of those against its own data: with an allowance for
    /// rounding, and without.
    fn measure_rows(&mut self, qp: &Qp) -> (f64, f64) {
        let Self { readings, activities: v, violations, own_sizes, .. } = self;
        v.set_activities(qp, readings);
        refill(violations, v.values.iter().enumerate().map(|(k, &value)| value - qp.clip(k, value)));
        let n = qp.columns();
        refill(own_sizes, (0..violations.len()).map(|k| f64::from(k < n)));
        qp.matrix
            .entries()
            .for_each(|(i, _, value)| own_sizes[n + i] = own_sizes[n + i].max(value.abs().min(1.0)));
        own_sizes.iter_mut().enumerate().for_each(|(k, size)| *size += qp.clip(k, v.values[k]).abs());
        let worst_cone = relax_to_cones(qp, violations, own_sizes, &v.sizes);
        qp.cone_spans().for_each(|(_, span)| own_sizes[span].fill(f64::INFINITY));
        let sizes = own_sizes.iter().zip(&v.sizes).map(|(own, terms)| own + TERMS_SHARE * terms);
        (
            largest_share(violations, sizes).max(worst_cone),
            largest_share(violations, own_sizes.iter().copied()),
        )
    }

    /// The readings must have been written. `noise` is what rounded kernel values leave in the objective.
    fn measure_conic(&mut self, program: &Program, Candidate { x, y }: &Candidate, noise: f64) -> Measures {
        let (qp, squares, unit) =
            (&program.qp, &program.squares, objective_unit(program).max(self.least_unit));
        // This goes first and borrows the violations' storage, so that a large matrix is not factored beside all the vectors.
        let has_its_signs = is_in_dual_cones(qp, y, Cone::holds, &mut self.violations);
        let (n, (worst_row, bare_row)) = (qp.columns(), self.measure_rows(qp));
        let Self {
            readings: at,
            activities: v,
            violations,
            arguments,
            curvature,
            pull,
            flat,
            explained,
            residuals,
            ..
        } = self;

        arguments.set_arguments(squares, at, &squares.offsets);
        curvature.set_curvature(program, at, &arguments.values);
        pull.set_pull(qp, y);
        refill(flat, std::iter::repeat_n(0.0, n));
        write_hessian_product(flat, qp, at, &curvature.sizes);
        for feature in &program.features {
            for j in feature.columns.clone() {
                curvature.add(j, 2.0 * feature.weight * x[j]);
                flat[j] += 2.0 * feature.weight * x[j];
            }
        }
        let raw = |j: usize| curvature.values[j] + qp.linear[j] + pull.values[j];
        write_noise_of_squares(explained, squares, &arguments.sizes);
        explained.iter_mut().enumerate().for_each(|(j, noise)| *noise = raw(j).max(-*noise).min(*noise));
        refill(residuals, (0..n).map(|j| raw(j) - explained[j]));
        let column_sizes = (0..n).map(|j| {
            unit + qp.linear[j].abs()
                + curvature.values[j].abs()
                + TERMS_SHARE * (curvature.sizes[j] + pull.sizes[j])
        });
        let worst_column = largest_share(residuals, column_sizes);

        let of_squares = arguments
            .values
            .iter()
            .zip(&squares.weights)
            .map(|(argument, weight)| weight * argument * argument);
        let terms = (0..n).flat_map(|j| [at[j] * qp.linear[j], at[j] * flat[j] / 2.0]);
        let varying = compensated_sum(terms.chain(of_squares));
        // f(x) less the dual objective is xᵀ∇f(x) plus the weighed bounds.
        let along_gradient =
            (0..n).flat_map(|j| [at[j] * qp.linear[j], at[j] * (curvature.values[j] - explained[j])]);
        let gap = compensated_sum(along_gradient.chain(support_terms(qp, y)));
        let objective = varying + qp.constant;

        let primal_residual = norm_inf(violations) / (1.0 + norm_inf(&v.values));
        let dual_size = norm_inf(&curvature.values).max(norm_inf(&qp.linear)).max(norm_inf(&pull.values));
        let dual_residual = norm_inf(residuals) / (unit + dual_size);
        let relative_gap = gap.abs() / (unit + varying.abs().max(objective.abs()));
        let objective_error =
            (gap.abs() + abs_dot(y, violations) + abs_dot(at, residuals) + noise) / objective.abs().max(unit);
        let beyond_rounding =
            largest(residuals, &pull.sizes, |r, terms| r.abs() - ROUNDING * terms) / (unit + dual_size);
        let errors = [
            primal_residual,
            beyond_rounding.max(dual_residual / ROUNDING_ALLOWANCE),
            relative_gap,
            worst_row.max(worst_column) / ENTRYWISE_ALLOWANCE,
            objective_error / OBJECTIVE_ALLOWANCE,
        ];
        let is_finite = [&errors[..], &[objective], violations, residuals].into_iter().all(all_finite);
        let error = if is_finite && has_its_signs { norm_inf(&errors) } else { f64::INFINITY };
        let in_cones = || qp.cone_spans().flat_map(|(_, span)| span);
        let cancelling = in_cones().map(|k| (y[k] * (v.values[k] - qp.lower[k])).abs()).sum::<f64>();
        let at_apex =
            LEAST_SLACK * in_cones().map(|k| y[k].abs()).fold(0.0, f64::max).min(norm_inf(&pull.sizes));
        Measures {
            objective,
            dual_objective: objective - gap,
            primal_residual,
            dual_residual,
            gap: gap.abs(),
            relative_gap,
            strain: (cancelling / (unit + objective.abs()))
                .max(at_apex / (unit + objective.abs() + dual_size)),
            bare_error: bare_row / ENTRYWISE_ALLOWANCE,
            error,
        }
    }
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
            cone.holds_within(point, |k| share * size(k) - ROUNDING * terms[k])
        };
        let miss = cone.miss(Space::Primal, point);
        // Each round of the bisection factors a matrix, which a large one that is far outside is not worth.
        if point.len() > LARGE_CONE && miss > FAR_OUTSIDE * norm_inf(point) {
            worst = own.iter().enumerate().map(|(k, own)| miss * cone.centre(k) / own).fold(worst, f64::max);
        } else if !is_enough(worst) {
            worst = bisect(64.0, -64.0, 9, |exponent| is_enough(exponent.exp2())).exp2().max(worst);
        }
        point.iter_mut().enumerate().for_each(|(k, distance)| *distance = -miss * cone.centre(k));
    }
    worst
}

/// How much of each entry of the gradient comes from rounding the squares' arguments alone. It stands
/// for a change in the last digits of their offsets, so it says nothing against the point, however
/// large `x` is beside the residuals of a fit.
fn write_noise_of_squares(noise: &mut Vec<f64>, squares: &Squares, sizes: &[f64]) {
    refill(noise, std::iter::repeat_n(0.0, squares.forms.rows()));
    for (j, k, value) in squares.forms.entries() {
        noise[j] += (2.0 * squares.weights[k] * value).abs() * ROUNDING * sizes[k];
    }
}

/// How much the objective is in doubt because kernel values are rounded. On data far from the origin
/// they cancel, and the primal and the dual then agree on a wrong value.
fn noise_of_kernels(program: &Program, x: &[f64]) -> Result<f64> {
    let mut noise = 0.0;
    for feature in &program.features {
        noise += feature.weight * feature.gram.rounding_in_form(&x[feature.columns.clone()])?;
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
