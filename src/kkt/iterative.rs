//! Conjugate gradients on `P + BᵀWB`, for a program whose factor would not fit in memory.
//!
//! Each solve starts from the last solution and gains a few digits on it. The errors then shrink as ADMM's steps do, which is
//! all that it needs (Eckstein and Bertsekas, 1992).

use crate::linalg::Alarm;
use crate::linalg::vector::{add_scaled, dot, scale_each};
use crate::program::Qp;

/// The share of its first squared residual that a solve may leave.
const REDUCTION: f64 = 1e-6;

const MOST_STEPS: usize = 1000;

pub(crate) struct Iterative {
    pub(crate) weights: Vec<f64>,
    x: Vec<f64>,
    residual: Vec<f64>,
    direction: Vec<f64>,
    /// The matrix times the direction, and then the weighed rows times it.
    product: Vec<f64>,
    inverse_diagonal: Vec<f64>,
}

impl Iterative {
    pub(crate) fn new(qp: &Qp) -> Self {
        let (columns, all) = (vec![0.0; qp.columns()], vec![0.0; qp.lower.len()]);
        let (x, residual, direction) = (columns.clone(), columns.clone(), columns.clone());
        Self { weights: all.clone(), x, residual, direction, product: all, inverse_diagonal: columns }
    }

    /// As [`WeightedKkt::solve`](super::WeightedKkt::solve). If the alarm rings, the result is only rougher.
    pub(crate) fn solve(&mut self, qp: &Qp, sides: &mut [f64], alarm: &Alarm) {
        let n = qp.columns();
        for (j, inverse) in self.inverse_diagonal.iter_mut().enumerate() {
            let of_rows: f64 =
                qp.matrix.column(j).map(|(i, value)| self.weights[n + i] * value * value).sum();
            *inverse = (qp.hessian.get(j, j) + self.weights[j] + of_rows).recip();
        }
        let (top, bottom) = sides.split_at_mut(n);
        scale_each(bottom, &self.weights[n..]);
        self.direction.copy_from_slice(&self.x);
        self.multiply(qp);
        self.residual.copy_from_slice(top);
        qp.matrix.add_transposed_product(&mut self.residual, bottom);
        add_scaled(&mut self.residual, -1.0, &self.product[..n]);
        bottom.iter_mut().zip(&self.product[n..]).for_each(|(nu, reached)| *nu = reached - *nu);

        let (mut last, mut target) = (f64::INFINITY, None);
        for _ in 0..MOST_STEPS {
            let size: f64 =
                self.residual.iter().zip(&self.inverse_diagonal).map(|(r, inverse)| r * r * inverse).sum();
            if size <= *target.get_or_insert(REDUCTION * size) || size.is_nan() || alarm.has_rung() {
                break;
            }
            let kept = size / std::mem::replace(&mut last, size);
            for (entry, (r, inverse)) in
                self.direction.iter_mut().zip(self.residual.iter().zip(&self.inverse_diagonal))
            {
                *entry = r * inverse + kept * *entry;
            }
            self.multiply(qp);
            let length = size / dot(&self.direction, &self.product[..n]);
            add_scaled(&mut self.x, length, &self.direction);
            add_scaled(&mut self.residual, -length, &self.product[..n]);
            add_scaled(bottom, length, &self.product[n..]);
        }
        top.copy_from_slice(&self.x);
    }

    fn multiply(&mut self, qp: &Qp) {
        let (top, bottom) = self.product.split_at_mut(qp.columns());
        bottom.fill(0.0);
        qp.matrix.add_product(bottom, &self.direction);
        scale_each(bottom, &self.weights[top.len()..]);
        top.copy_from_slice(&self.direction);
        scale_each(top, &self.weights);
        qp.hessian.add_product(top, &self.direction);
        qp.matrix.add_transposed_product(top, bottom);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::{Sparse, Symmetric};

    /// With `A = [1 1]`, `P = diag(1, 0)` and `W = (1, 1, 2)`: `2x₁ + ν = 8`, `x₂ + ν = 8` and `ν = 2(x₁ + x₂ − 4)`.
    #[test]
    fn repeated_solves_reach_the_solution_by_hand() {
        let qp = Qp {
            hessian: Symmetric::Sparse(Sparse::from_triplets(2, 2, &[(0, 0, 1.0)])),
            linear: vec![0.0; 2],
            constant: 0.0,
            matrix: Sparse::row([1.0, 1.0]),
            lower: vec![0.0; 3],
            upper: vec![1.0; 3],
            cones: Vec::new(),
            smooth: Vec::new(),
        };
        let mut iterative = Iterative { weights: vec![1.0, 1.0, 2.0], ..Iterative::new(&qp) };
        for _ in 0..2 {
            let mut sides = [8.0, 8.0, 4.0];
            iterative.solve(&qp, &mut sides, &Alarm::default());
            approx::assert_relative_eq!(sides[..], [2.0, 4.0, 4.0][..], epsilon = 1e-12);
        }
    }
}
