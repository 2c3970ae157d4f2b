//! The quasi-definite system under a Newton step:
//!
//! ```text
//! [ P + D₁   Aᵀ ] [ dx ]
//! [   A      D₂ ] [ dy ] = rhs,      D₁ > 0 and D₂ < 0 diagonal.
//! ```
//!
//! Each cone adds a block `−H` to `D₂`. Such a matrix has an `LDLᵀ` factorisation in any order
//! (Vanderbei, 1995), so it is ordered once for sparsity and never pivoted. Iterative refinement recovers
//! the accuracy that this gives up.

mod blocks;
mod dense;

use blocks::Blocks;
use dense::DenseKkt;

use crate::error::Result;
use crate::linalg::vector::{add_scaled, all_finite, norm_inf};
use crate::linalg::{Sparse, SparseLdl, Threads, ZeroPivot};
use crate::program::Qp;

/// Refinement that has not reached its target by now is not going to.
const MAX_REFINEMENTS: usize = 8;

/// A refinement that does not shrink the error by this factor is the last.
const WORTHWHILE_GAIN: f64 = 2.0;

/// What replaces a pivot that cancellation has left zero or of the wrong sign. Refinement then
/// usually makes up for it, which saves a factorisation.
const REPAIRED_PIVOT: f64 = 1e-7;

/// How large a residual may remain in each block of equations.
#[derive(Clone, Copy, Debug)]
pub(super) struct Accuracy {
    pub(super) columns: f64,
    pub(super) rows: f64,
}

enum Factors {
    Sparse {
        ldl: Box<SparseLdl>,
        hessian_diagonal: Vec<f64>,
        /// Room for a vector with the cones' extra rows.
        padded: Vec<f64>,
    },
    Dense(Box<DenseKkt>),
}

pub(super) struct Kkt<'a> {
    qp: &'a Qp,
    factors: Factors,
    /// `D₁` and `D₂`. The caller fills it before [`Self::factor`].
    pub(super) diagonal: Vec<f64>,
    pub(super) blocks: Blocks,
    residual: Vec<f64>,
    trial: Vec<f64>,
}

impl<'a> Kkt<'a> {
    pub(super) fn new(qp: &'a Qp, threads: Threads) -> Result<Self> {
        let mut blocks = Blocks::new(qp);
        let factors = if qp.cones.is_empty() && DenseKkt::suits(qp) {
            Factors::Dense(Box::new(DenseKkt::new(qp, threads)))
        } else {
            let ldl = Box::new(SparseLdl::analyse(&upper_triangle(qp, &blocks), threads)?);
            blocks.locate_in(&ldl);
            Factors::Sparse { ldl, hessian_diagonal: qp.hessian.diagonal(), padded: vec![0.0; blocks.order] }
        };
        let zeros = vec![0.0; qp.columns() + qp.rows()];
        Ok(Self { qp, factors, blocks, diagonal: zeros.clone(), residual: zeros.clone(), trial: zeros })
    }

    pub(super) fn factor(&mut self) -> Result<(), ZeroPivot> {
        match &mut self.factors {
            Factors::Dense(dense) => dense.factor(self.qp, &self.diagonal),
            Factors::Sparse { ldl, hessian_diagonal, padded } => {
                pad(padded, &self.diagonal);
                add_scaled(&mut padded[..hessian_diagonal.len()], 1.0, hessian_diagonal);
                self.blocks.write(ldl, padded);
                ldl.factor(padded, Some(REPAIRED_PIVOT))
            }
        }
    }

    /// Solves and refines. Returns the remaining error as a multiple of `accuracy`.
    pub(super) fn solve(&mut self, rhs: &[f64], solution: &mut Vec<f64>, accuracy: Accuracy) -> f64 {
        solution.copy_from_slice(rhs);
        self.factors.solve(solution);
        let mut error =
            measure(self.qp, (&self.diagonal, &self.blocks), rhs, solution, &mut self.residual, accuracy);
        for _ in 0..MAX_REFINEMENTS {
            if error <= 1.0 || error.is_infinite() {
                break;
            }
            self.factors.solve(&mut self.residual);
            self.trial.copy_from_slice(solution);
            add_scaled(&mut self.trial, 1.0, &self.residual);
            let (before, after) = (
                error,
                measure(
                    self.qp,
                    (&self.diagonal, &self.blocks),
                    rhs,
                    &self.trial,
                    &mut self.residual,
                    accuracy,
                ),
            );
            if after < before {
                std::mem::swap(solution, &mut self.trial);
                error = after;
            }
            if after * WORTHWHILE_GAIN > before {
                break;
            }
        }
        error
    }
}

impl Factors {
    fn solve(&mut self, x: &mut [f64]) {
        match self {
            Self::Sparse { ldl, padded, .. } if padded.len() > x.len() => {
                pad(padded, x);
                ldl.solve(padded);
                x.copy_from_slice(&padded[..x.len()]);
            }
            Self::Sparse { ldl, .. } => ldl.solve(x),
            Self::Dense(dense) => dense.solve(x),
        }
    }
}

fn pad(padded: &mut [f64], values: &[f64]) {
    padded[..values.len()].copy_from_slice(values);
    padded[values.len()..].fill(0.0);
}

/// Fills `residual` with `rhs − K·solution`, and returns its size as a multiple of `accuracy`.
fn measure(
    qp: &Qp,
    (diagonal, blocks): (&[f64], &Blocks),
    rhs: &[f64],
    solution: &[f64],
    residual: &mut [f64],
    accuracy: Accuracy,
) -> f64 {
    let n = qp.columns();
    residual.iter_mut().zip(diagonal).zip(solution).for_each(|((product, d), x)| *product = d * x);
    blocks.subtract_product(residual, solution);
    let ((dx, dy), (top, bottom)) = (solution.split_at(n), residual.split_at_mut(n));
    qp.hessian.add_product(top, dx);
    qp.matrix.add_both_products(bottom, dx, top, dy);
    residual.iter_mut().zip(rhs).for_each(|(product, rhs)| *product = rhs - *product);
    if !all_finite(residual) {
        return f64::INFINITY;
    }
    // A row far from its limits has a huge diagonal and right-hand side, and its error matters less.
    let rows = residual[n..]
        .iter()
        .zip(&diagonal[n..])
        .fold(0.0_f64, |worst, (r, d)| if r.abs() > worst * (1.0 - d) { r.abs() / (1.0 - d) } else { worst });
    (norm_inf(&residual[..n]) / accuracy.columns).max(rows / accuracy.rows)
}

/// The upper triangle of the system, with ones on the diagonal.
fn upper_triangle(qp: &Qp, blocks: &Blocks) -> Sparse {
    let (n, order) = (qp.columns(), blocks.order);
    let mut upper =
        Sparse::with_capacity(order, order, qp.hessian.stored() / 2 + qp.matrix.nonzeros() + order);
    let mut column = Vec::new();
    for j in 0..n {
        qp.hessian.for_column(j, |i, value| column.extend((i < j).then_some((i, value))));
        upper.push_column(column.drain(..).chain([(j, 1.0)]));
    }
    let rows = qp.matrix.transpose();
    let of_cones = Sparse::from_triplets(order, order, &blocks.pattern());
    for k in n..order {
        let of_row = (k - n < qp.rows()).then(|| rows.column(k - n)).into_iter().flatten();
        upper.push_column(of_row.chain(of_cones.column(k).filter(|entry| entry.0 < k)).chain([(k, 1.0)]));
    }
    upper
}
