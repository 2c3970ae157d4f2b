//! `P + BᵀWB`, where `Bx = (x, Ax)` and `W` is diagonal, factored in its quasi-definite form.

use crate::error::Result;
use crate::linalg::vector::add_scaled;
use crate::linalg::{Alarm, Sparse, SparseLdl, Threads, Triplet};
use crate::program::Qp;

/// The weight that stands for none in a row, whose diagonal entry is minus its inverse.
const IDLE: f64 = 1e-30;

pub(super) struct Factored {
    ldl: SparseLdl,
    /// Where each entry off the diagonal is kept, once the program's values have changed.
    slots: Vec<u32>,
    curvatures: Vec<f64>,
    diagonal: Vec<f64>,
    is_factored: bool,
    residual: Vec<f64>,
    /// Spent so far, in units of one solve.
    pub(super) work: f64,
}

fn each_coupling(qp: &Qp, mut visit: impl FnMut(usize, usize, f64)) {
    qp.hessian.for_each(|i, j, value| {
        if i < j {
            visit(i, j, value);
        }
    });
    qp.matrix.entries().for_each(|(i, j, value)| visit(j, qp.columns() + i, value));
}

impl Factored {
    pub(super) fn new(qp: &Qp, threads: Threads) -> Result<Self> {
        let order = qp.lower.len();
        let mut upper: Vec<Triplet> = (0..order as u32).map(|k| (k, k, 1.0)).collect();
        each_coupling(qp, |i, j, _| upper.push((i as u32, j as u32, 1.0)));
        let ldl = SparseLdl::analyse(Sparse::from_triplets(order, order, &upper), threads)?;
        let slots = upper[order..].iter().map(|&(i, j, _)| ldl.slot(i as usize, j as usize) as u32).collect();
        let (curvatures, diagonal) = (vec![0.0; qp.columns()], vec![0.0; order]);
        let mut system = Self {
            ldl,
            slots,
            curvatures,
            diagonal,
            is_factored: false,
            residual: vec![0.0; order],
            work: 0.0,
        };
        system.load(qp);
        Ok(system)
    }

    /// Takes new values of the matrices, in the same places.
    pub(super) fn load(&mut self, qp: &Qp) {
        let (values, mut slots) = (self.ldl.values_mut(), self.slots.iter());
        each_coupling(qp, |_, _, value| {
            values[*slots.next().expect("the pattern is fixed") as usize] = value
        });
        self.curvatures.iter_mut().enumerate().for_each(|(j, curvature)| *curvature = qp.hessian.get(j, j));
        self.is_factored = false;
    }

    pub(super) fn alarm(&mut self) -> &mut Alarm {
        &mut self.ldl.alarm
    }

    /// The cost of a factorisation, in solves.
    pub(super) fn factor_work(&self) -> f64 {
        self.ldl.solves_per_factorisation()
    }

    /// Factors it, unless these weights are the last ones. Those of the columns must be positive.
    pub(super) fn factor(&mut self, weights: impl Iterator<Item = f64>) -> Option<()> {
        for (k, (entry, weight)) in self.diagonal.iter_mut().zip(weights).enumerate() {
            let new =
                self.curvatures.get(k).map_or_else(|| -1.0 / (weight + IDLE), |curvature| curvature + weight);
            self.is_factored &= std::mem::replace(entry, new) == new;
        }
        if !self.is_factored {
            self.work += self.factor_work();
            self.ldl.factor(&self.diagonal, Some(SparseLdl::REPAIRED_PIVOT)).ok()?;
            self.is_factored = true;
        }
        Some(())
    }

    /// As [`System::solve`](super::System::solve).
    pub(super) fn solve(&mut self, sides: &mut [f64]) {
        self.work += 1.0;
        self.ldl.solve(sides);
    }

    /// Improves a solution for `r = top` and `s = 0`.
    pub(super) fn refine(&mut self, qp: &Qp, top: &[f64], solution: &mut [f64]) {
        let (n, residual) = (top.len(), &mut self.residual);
        residual.iter_mut().zip(&self.diagonal).zip(&*solution).for_each(|((entry, d), x)| *entry = d * x);
        let ((x, nu), (columns, rows)) = (solution.split_at(n), residual.split_at_mut(n));
        (0..n).for_each(|j| columns[j] -= self.curvatures[j] * x[j] + top[j]);
        qp.hessian.add_product(columns, x);
        qp.matrix.add_both_products(rows, x, columns, nu);
        self.work += 2.0;
        self.ldl.solve(residual);
        add_scaled(solution, -1.0, residual);
    }
}
