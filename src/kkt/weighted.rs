//! `P + BᵀWB`, where `Bx = (x, Ax)` and `W` is diagonal: the system of the proximal methods, in its quasi-definite form.
//!
//! It follows new values of the program without allocating, and is factored again only when something has changed.

use super::blocks::Blocks;
use super::sparse::SparseKkt;
use crate::error::Result;
use crate::linalg::vector::add_scaled;
use crate::linalg::{Alarm, Threads};
use crate::program::Qp;

/// The weight that stands for none in a row, whose diagonal entry is minus its inverse.
const IDLE: f64 = 1e-30;

pub(crate) struct WeightedKkt {
    factors: SparseKkt,
    columns: usize,
    /// Where each entry of the program off the diagonal is kept.
    slots: Vec<u32>,
    diagonal: Vec<f64>,
    is_factored: bool,
    residual: Vec<f64>,
    /// Spent so far, in units of one solve.
    pub(crate) work: f64,
}

fn each_coupling(qp: &Qp, mut visit: impl FnMut(usize, usize, f64)) {
    qp.hessian.for_each(|i, j, value| {
        if i < j {
            visit(i, j, value);
        }
    });
    qp.matrix.entries().for_each(|(i, j, value)| visit(j, qp.columns() + i, value));
}

impl WeightedKkt {
    pub(crate) fn new(qp: &Qp, threads: Threads) -> Result<Self> {
        let (order, mut slots) = (qp.lower.len(), Vec::new());
        let (rows, blocks) = (qp.matrix.transpose(), Blocks::none(order));
        let mut factors = SparseKkt::new(qp, &rows, &blocks, |_| false, threads, Alarm::default())?;
        factors.is_guarded = true;
        each_coupling(qp, |i, j, _| slots.push(factors.ldl.slot(i, j) as u32));
        let (diagonal, residual) = (vec![0.0; order], vec![0.0; order]);
        Ok(Self { factors, columns: qp.columns(), slots, diagonal, is_factored: false, residual, work: 0.0 })
    }

    /// Takes new values of the matrices, in the same places.
    pub(crate) fn load(&mut self, qp: &Qp) {
        let SparseKkt { ldl, hessian_diagonal, .. } = &mut self.factors;
        let (values, mut slots) = (ldl.matrix_mut().values_mut(), self.slots.iter());
        each_coupling(qp, |_, _, value| {
            values[*slots.next().expect("the pattern is fixed") as usize] = value
        });
        hessian_diagonal.iter_mut().enumerate().for_each(|(j, curvature)| *curvature = qp.hessian.get(j, j));
        self.is_factored = false;
    }

    pub(crate) fn alarm(&mut self) -> &mut Alarm {
        &mut self.factors.ldl.alarm
    }

    /// The cost of a factorisation, in solves.
    pub(crate) fn factor_work(&self) -> f64 {
        self.factors.solves_per_factorisation()
    }

    /// Factors it, unless these weights are the last ones. Those of the columns must be positive.
    pub(crate) fn factor(&mut self, weights: impl Iterator<Item = f64>) -> Option<()> {
        for (k, (entry, weight)) in self.diagonal.iter_mut().zip(weights).enumerate() {
            let new = if k < self.columns { weight } else { -1.0 / (weight + IDLE) };
            self.is_factored &= std::mem::replace(entry, new) == new;
        }
        if !self.is_factored {
            self.work += self.factor_work();
            self.factors.factor(&self.diagonal, &Blocks::none(self.diagonal.len()), 0.0).ok()?;
            self.is_factored = true;
        }
        Some(())
    }

    /// From `(r, s)` to `(x, ν)`, where `(P + W_x)x + Aᵀν = r` and `ν = W_A(Ax − s)`.
    pub(crate) fn solve(&mut self, sides: &mut [f64]) {
        self.work += 1.0;
        self.factors.solve(sides);
    }

    /// Improves a solution for `r = top` and `s = 0`.
    pub(crate) fn refine(&mut self, qp: &Qp, top: &[f64], solution: &mut [f64]) {
        let (n, residual) = (top.len(), &mut self.residual);
        residual.iter_mut().zip(&self.diagonal).zip(&*solution).for_each(|((entry, d), x)| *entry = d * x);
        let ((x, nu), (columns, rows)) = (solution.split_at(n), residual.split_at_mut(n));
        add_scaled(columns, -1.0, top);
        qp.hessian.add_product(columns, x);
        qp.matrix.add_both_products(rows, x, columns, nu);
        self.work += 2.0;
        self.factors.solve(residual);
        add_scaled(solution, -1.0, residual);
    }
}
