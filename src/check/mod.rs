//! Judges a point or a ray on the problem as it was stated.
//!
//! Every conclusive status passes through here. This module shares only data types with the methods and the reductions. The one
//! thing that it takes on their word is [`Rigour::Settled`].

mod backward_error;
mod correction;
mod exactness;
mod forward_error;
mod last_digits;
mod optimality;
mod parallel;
mod rays;
mod reach;
mod repair;
mod rowwise;
mod separation;
#[cfg(test)]
mod tests;

pub(crate) use backward_error::{BackwardError, Rigour, Side};
pub(crate) use correction::correction;
pub(crate) use exactness::{make_complementary, refit_bound_multipliers};
pub(crate) use forward_error::{Neighbourhood, misses_as_stated, rounding_along};
pub(crate) use last_digits::{LastDigits, PLAIN_ROW, farkas_margin, is_slight, widest_row};
pub(crate) use optimality::{
    Checker, ENTRYWISE_ALLOWANCE, Measures, OBJECTIVE_ALLOWANCE, TERMS_SHARE, measure, objective_unit,
};
pub(crate) use parallel::{SMALL, has_nearly_parallel_lines};
pub(crate) use rays::{
    Cancellation, LEAST_MARGIN, is_exact_farkas_ray, is_farkas_ray, is_improving_ray, may_be_slight,
};
pub(crate) use rowwise::{Row, RowwiseProgram, SHARED};

use crate::cone::{Cone, Space};
use crate::error::Result;
use crate::interval::Precise;
use crate::linalg::vector::{abs_dot, dot};
use crate::program::{Program, Qp, Squares};

/// The share of its terms that rounding leaves in a sum, and by which multiples that were written in decimals differ.
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// Writes what a program's coefficients multiply: `x`, with each feature vector's values in place of its coefficients.
fn write_readings(readings: &mut Vec<f64>, program: &Program, x: &[f64]) -> Result<()> {
    x.clone_into(readings);
    for feature in &program.features {
        readings[feature.columns.clone()].copy_from_slice(&feature.gram.times(&x[feature.columns.clone()])?);
    }
    Ok(())
}

/// Replaces a vector's entries, and keeps its storage.
fn refill<T>(vector: &mut Vec<T>, entries: impl IntoIterator<Item = T>) {
    vector.clear();
    vector.extend(entries);
}

/// A vector of sums, each with the sum of the sizes of its terms. It keeps its storage when it is set again.
#[derive(Default)]
pub(crate) struct Sums {
    pub(crate) values: Vec<f64>,
    pub(crate) sizes: Vec<f64>,
}

impl Sums {
    fn start_from(&mut self, values: &[f64], length: usize) {
        values.clone_into(&mut self.values);
        self.values.resize(length, 0.0);
        refill(&mut self.sizes, self.values.iter().map(|value| value.abs()));
    }

    /// New sums, which `start` begins.
    pub(crate) fn of(start: impl FnOnce(&mut Self)) -> Self {
        let mut sums = Self::default();
        start(&mut sums);
        sums
    }

    #[inline]
    pub(crate) fn add(&mut self, index: usize, term: f64) {
        self.values[index] += term;
        self.sizes[index] += term.abs();
    }

    /// `(x, Ax)`.
    pub(crate) fn set_activities(&mut self, qp: &Qp, x: &[f64]) {
        self.start_from(x, x.len() + qp.rows());
        qp.matrix.entries().for_each(|(i, j, value)| self.add(x.len() + i, value * x[j]));
    }

    /// `y_x + Aᵀy_A`.
    fn set_pull(&mut self, qp: &Qp, y: &[f64]) {
        let n = qp.columns();
        self.start_from(&y[..n], n);
        qp.matrix.entries().for_each(|(i, j, value)| self.add(j, value * y[n + i]));
    }

    /// The squares' arguments at `x`, with these offsets.
    fn set_arguments(&mut self, squares: &Squares, x: &[f64], offsets: &[f64]) {
        self.start_from(offsets, squares.weights.len());
        squares.forms.entries().for_each(|(j, k, value)| self.add(k, value * x[j]));
    }

    /// `Px`, and the gradient of the squares if their arguments are these.
    fn set_curvature(&mut self, program: &Program, x: &[f64], arguments: &[f64]) {
        self.start_from(&[], x.len());
        program.qp.hessian.add_abs_product(&mut self.sizes, x);
        write_hessian_product(&mut self.values, &program.qp, x, &self.sizes);
        let squares = &program.squares;
        squares
            .forms
            .entries()
            .for_each(|(j, k, value)| self.add(j, 2.0 * squares.weights[k] * arguments[k] * value));
    }
}

/// Writes `Px`, given `|P||x|`. Far out along a flat direction its rounding would show in the objective, and it is then
/// computed to twice the digits.
fn write_hessian_product(product: &mut [f64], qp: &Qp, x: &[f64], sizes: &[f64]) {
    const VISIBLE: f64 = 1e-9;
    product.fill(0.0);
    qp.hessian.add_product(product, x);
    if f64::EPSILON * abs_dot(x, sizes) > VISIBLE * (1.0 + dot(x, product).abs() + dot(x, &qp.linear).abs()) {
        for (j, entry) in product.iter_mut().enumerate() {
            let mut sum = Precise::default();
            qp.hessian.for_column(j, |i, value| sum.add_product(value.into(), Precise::sum(x[i], 0.0)));
            *entry = sum.interval().middle();
        }
    }
}

/// Whether minus the multipliers of each cone lie in its dual, by the given test.
fn is_in_dual_cones(
    qp: &Qp,
    y: &[f64],
    holds: fn(Cone, Space, &[f64]) -> bool,
    negated: &mut Vec<f64>,
) -> bool {
    qp.cone_spans().all(|(cone, span)| {
        refill(negated, y[span].iter().map(|y| -y));
        holds(cone, Space::Dual, negated)
    })
}

/// Each multiplier times the bound that it weighs; infinite where a multiplier has the wrong sign.
pub(crate) fn support_terms(qp: &Qp, y: &[f64]) -> impl Iterator<Item = f64> + Clone {
    y.iter().enumerate().filter(|entry| *entry.1 != 0.0).map(|(k, &y)| y * qp.weighed_bound(k, y))
}
