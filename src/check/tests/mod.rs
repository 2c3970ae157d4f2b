//! The checker on programs that are small enough to work out by hand, with a point just inside and just outside each test.

mod backward_error;
mod exactness;
mod forward_error;
mod last_digits;
mod optimality;
mod parallel;
mod rays;
mod reach;
mod repair;
mod rowwise;

use std::sync::Arc;

use approx::assert_relative_eq;
use nalgebra::DMatrix;
use nalgebra_sparse::CscMatrix;

use crate::cone::Cone;
use crate::function::{Formula, Smooth, Tape};
use crate::kernel::{Dataset, Gram, Linear};
use crate::program::{Candidate, FeatureColumns, Program, SmoothRow};

const INF: f64 = f64::INFINITY;
const EPS: f64 = f64::EPSILON;

/// With free variables.
fn minimise(costs: &[f64]) -> Program {
    Program::new(costs).unwrap()
}

/// Each row is filled up with zeros.
fn matrix(rows: &[&[f64]], columns: usize) -> CscMatrix<f64> {
    CscMatrix::from(&DMatrix::from_fn(rows.len(), columns, |i, j| rows[i].get(j).copied().unwrap_or(0.0)))
}

impl Program {
    fn bound(mut self, column: usize, lower: f64, upper: f64) -> Self {
        (self.qp.lower[column], self.qp.upper[column]) = (lower, upper);
        self
    }

    fn row(self, lower: f64, entries: &[f64], upper: f64) -> Self {
        let row = matrix(&[entries], self.qp.columns());
        self.with_rows(&row, &[lower], &[upper]).unwrap()
    }

    fn cone(self, cone: Cone, rows: &[&[f64]], offsets: &[f64]) -> Self {
        let rows = matrix(rows, self.qp.columns());
        self.with_cones(&rows, offsets, &[cone]).unwrap()
    }

    fn hessian(self, rows: &[&[f64]]) -> Self {
        self.with_hessian(&matrix(rows, rows.len())).unwrap()
    }

    fn constant(mut self, constant: f64) -> Self {
        self.qp.constant = constant;
        self
    }

    /// Adds `weight·(formᵀx + offset)²`.
    fn square(mut self, weight: f64, form: &[f64], offset: f64) -> Self {
        self.squares.forms.push_column(form.iter().copied().enumerate().filter(|entry| entry.1 != 0.0));
        self.squares.offsets.push(offset);
        self.squares.weights.push(weight);
        self
    }

    /// Adds `weight·w²` for a number `w`, whose values at these points are the last columns.
    fn feature(mut self, weight: f64, points: &[f64]) -> Self {
        let gram = Gram::new(Linear, &Dataset::from_rows(points.iter().map(|&x| [x])).unwrap());
        let columns = self.qp.columns() - points.len()..self.qp.columns();
        self.features.push(FeatureColumns { columns, weight, gram });
        self
    }

    /// Adds to the first row the square of the first column, which must be positive.
    fn function(mut self) -> Self {
        let mut square =
            Smooth::new("f", 1, Formula::Recorded(Tape::record("f", 1, |x| x[0] * x[0]).unwrap()));
        square.lower = vec![0.0];
        self.qp.smooth.push(SmoothRow::new(0, 0, &Arc::new(square), 1.0, &[1.0]));
        self
    }

    /// `y` has the multipliers of the last rows, and the others are zero.
    fn at(&self, x: &[f64], y: &[f64]) -> Candidate {
        let mut point = Candidate::zero(&self.qp);
        point.x[..x.len()].copy_from_slice(x);
        point.y[self.qp.lower.len() - y.len()..].copy_from_slice(y);
        point
    }
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert_relative_eq!(found, expected, epsilon = 0.0, max_relative = 1e-5);
}

#[track_caller]
fn holds_up_to(limit: f64, test: impl Fn(f64) -> bool) {
    assert_eq!([0.95, 1.05].map(|share| test(share * limit)), [true, false], "around {limit:e}");
}

#[track_caller]
fn holds_from(limit: f64, test: impl Fn(f64) -> bool) {
    holds_up_to(limit, |value| !test(value));
}
