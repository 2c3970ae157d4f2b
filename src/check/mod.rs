//! Judges a point or a ray on the problem as it was stated.
//!
//! Every conclusive status passes through here. This module shares only data types with the methods
//! and the reductions, so a fault in them can cost an answer but cannot make a false one.

mod optimality;
mod rays;

pub(crate) use optimality::{Measures, measure, objective_unit};
pub(crate) use rays::{is_farkas_ray, is_improving_ray};

use crate::cone::{Cone, Space};
use crate::error::Result;
use crate::program::{Program, Qp};

/// What a program's coefficients multiply: `x`, with each feature vector's values in place of its
/// coefficients.
fn readings(program: &Program, x: &[f64]) -> Result<Vec<f64>> {
    let mut readings = x.to_vec();
    for feature in &program.features {
        readings[feature.columns.clone()].copy_from_slice(&feature.gram.times(&x[feature.columns.clone()])?);
    }
    Ok(readings)
}

/// A vector of sums, each with the sum of the sizes of its terms.
struct Sums {
    values: Vec<f64>,
    sizes: Vec<f64>,
}

impl Sums {
    fn starting_from(values: &[f64], length: usize) -> Self {
        let mut values = values.to_vec();
        values.resize(length, 0.0);
        Self { sizes: values.iter().map(|value| value.abs()).collect(), values }
    }

    fn add(&mut self, index: usize, term: f64) {
        self.values[index] += term;
        self.sizes[index] += term.abs();
    }

    /// `(x, Ax)`.
    fn activities(qp: &Qp, x: &[f64]) -> Self {
        let mut sums = Self::starting_from(x, x.len() + qp.rows());
        qp.matrix.entries().for_each(|(i, j, value)| sums.add(x.len() + i, value * x[j]));
        sums
    }

    /// `y_x + Aᵀy_A`.
    fn pull(qp: &Qp, y: &[f64]) -> Self {
        let n = qp.columns();
        let mut sums = Self::starting_from(&y[..n], n);
        qp.matrix.entries().for_each(|(i, j, value)| sums.add(j, value * y[n + i]));
        sums
    }

    /// `Px`, and the gradient of the squares if their arguments are these.
    fn curvature(program: &Program, x: &[f64], arguments: &[f64]) -> Self {
        let mut sums = Self::starting_from(&[], x.len());
        program.qp.hessian.add_product(&mut sums.values, x);
        program.qp.hessian.add_abs_product(&mut sums.sizes, x);
        let squares = &program.squares;
        squares
            .forms
            .entries()
            .for_each(|(j, k, value)| sums.add(j, 2.0 * squares.weights[k] * arguments[k] * value));
        sums
    }
}

/// Whether minus the multipliers of each cone lie in its dual, by the given test.
fn is_in_dual_cones(qp: &Qp, y: &[f64], holds: fn(Cone, Space, &[f64]) -> bool) -> bool {
    qp.cone_spans()
        .all(|(cone, span)| holds(cone, Space::Dual, &y[span].iter().map(|y| -y).collect::<Vec<f64>>()))
}

/// Each multiplier times the bound that it weighs; infinite where a multiplier has the wrong sign.
fn support_terms(qp: &Qp, y: &[f64]) -> impl Iterator<Item = f64> + Clone {
    y.iter().enumerate().filter(|entry| *entry.1 != 0.0).map(|(k, &y)| y * qp.weighed_bound(k, y))
}
