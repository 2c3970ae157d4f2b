//! The quasi-definite system under a Newton step:
//!
//! ```text
//! [ P + D₁   Aᵀ ] [ dx ]
//! [   A      D₂ ] [ dy ] = rhs,      D₁ > 0 and D₂ < 0 diagonal.
//! ```
//!
//! Each cone adds a block `−H` to `D₂`, or is [eliminated](condensed). Such a matrix has an `LDLᵀ` factorisation in any order
//! (Vanderbei, 1995), so it is ordered once for sparsity and never pivoted. Iterative refinement recovers
//! the accuracy that this gives up.

mod batch;
mod blocks;
mod complement;
mod condensed;
mod dense;
mod face;
mod iterative;
mod krylov;
mod outer;
mod precise_schur;
mod rotation;
mod schur;
mod sparse;
mod tangent;
mod weighted;

pub(crate) use blocks::Block;
pub(crate) use condensed::largest_block;
pub(crate) use face::{ABSENT, Equations, FACE_REGULARISATION, NearRay};
pub(crate) use iterative::Iterative;
pub(crate) use tangent::Tangent;
pub(crate) use weighted::WeightedKkt;

use std::borrow::Cow;

use blocks::Blocks;
use complement::ComplementKkt;
use dense::DenseKkt;
use rotation::RotatedRows;
use sparse::SparseKkt;

use crate::error::Result;
use crate::linalg::vector::{add_scaled, all_finite, largest, norm_inf};
use crate::linalg::{Alarm, Threads, ZeroPivot};
use crate::program::Qp;

/// Refinement that has not reached its target by now is not going to.
const MAX_REFINEMENTS: usize = 8;

/// A refinement that does not shrink the error by this factor is the last.
const WORTHWHILE_GAIN: f64 = 2.0;

/// How large a residual may remain in each block of equations.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Accuracy {
    pub(crate) columns: f64,
    pub(crate) rows: f64,
}

impl Accuracy {
    /// Any will do, so the residual, which costs half as much as the solve, is not computed.
    pub(crate) const UNCHECKED: Self = Self { columns: f64::INFINITY, rows: f64::INFINITY };
}

/// The residual that remains in each block, as a multiple of its [`Accuracy`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Misses {
    pub(crate) columns: f64,
    pub(crate) rows: f64,
}

impl Misses {
    pub(crate) const BREAKDOWN: Self = Self { columns: f64::INFINITY, rows: f64::INFINITY };

    pub(crate) fn largest(self) -> f64 {
        self.columns.max(self.rows)
    }
}

enum Factors {
    Sparse(Box<SparseKkt>),
    Dense(Box<DenseKkt>),
    Complement(Box<ComplementKkt>),
}

pub(crate) struct Kkt<'a> {
    qp: &'a Qp,
    factors: Factors,
    /// `D₁` and `D₂`. The caller fills it before [`Self::factor`].
    pub(crate) diagonal: Vec<f64>,
    pub(crate) blocks: Blocks<'a>,
    rotated: Option<RotatedRows>,
    /// With cones: the last right-hand side in the system's own unknowns, and each cone's `H·dy` for the last solution.
    own_rhs: Vec<f64>,
    pub(crate) products: Vec<f64>,
    /// Whether the factors for a step take twice the precision.
    is_precise: bool,
    /// The error of the last solve that was checked, before it was refined.
    pub(crate) unrefined_error: f64,
    /// Whether plain refinement has failed on some solve with dense blocks.
    pub(crate) has_strained: bool,
    /// Whether a [Krylov method](krylov) then takes over even without them, where regularisation is usually the cheaper remedy.
    pub(crate) always_repairs: bool,
    /// Once it has rung, factorisations and solves fail.
    pub(crate) alarm: Alarm,
    residual: Vec<f64>,
    trial: Vec<f64>,
}

impl<'a> Kkt<'a> {
    pub(crate) fn new(qp: &'a Qp, threads: Threads, alarm: Alarm) -> Result<Self> {
        let blocks = Blocks::new(qp, threads, &alarm)?;
        let rotated = RotatedRows::new(qp, blocks.rotated().map(|cone| cone.0));
        let factors = if blocks.is_empty() && DenseKkt::suits(qp) {
            Factors::Dense(Box::new(DenseKkt::new(qp, threads)?))
        } else if let Some(complement) = ComplementKkt::new(qp, &blocks, threads) {
            Factors::Complement(Box::new(complement))
        } else {
            let rows = rotated
                .as_ref()
                .map_or_else(|| Cow::Owned(qp.matrix.transpose()), |own| Cow::Borrowed(&own.rows));
            let is_bare = |k: usize| match k < qp.columns() {
                true => qp.lower[k].is_infinite() && qp.upper[k].is_infinite(),
                false => k < qp.lower.len() && qp.lower[k] == qp.upper[k],
            };
            Factors::Sparse(Box::new(SparseKkt::new(qp, &rows, &blocks, is_bare, threads, alarm.clone())?))
        };
        let [diagonal, residual, trial] = [(); 3].map(|()| vec![0.0; blocks.order]);
        let for_cones = || vec![0.0; if blocks.list.is_empty() { 0 } else { blocks.order }];
        Ok(Self {
            own_rhs: for_cones(),
            is_precise: false,
            products: for_cones(),
            rotated,
            qp,
            factors,
            blocks,
            alarm,
            diagonal,
            unrefined_error: 0.0,
            residual,
            trial,
            has_strained: false,
            always_repairs: false,
        })
    }

    pub(crate) fn factor(&mut self) -> Result<(), ZeroPivot> {
        self.factor_with(0.0, false)
    }

    /// For cones that are scaled near their boundaries. Unless the program is dense, the diagonal grows by the share `inflation`
    /// for the factorisation alone.
    pub(crate) fn factor_for_step(&mut self, inflation: f64) -> Result<(), ZeroPivot> {
        self.factor_with(inflation, self.is_precise)
    }

    fn factor_with(&mut self, inflation: f64, is_precise: bool) -> Result<(), ZeroPivot> {
        // An elimination is exact, and admits no regularisation.
        self.blocks.eliminated().for_each(|k| self.diagonal[k] = 0.0);
        match &mut self.factors {
            Factors::Dense(dense) => dense.factor(self.qp, &self.diagonal, &self.alarm),
            Factors::Complement(dense) => {
                dense.factor(&self.diagonal, &self.blocks, (inflation, is_precise), &self.alarm)
            }
            Factors::Sparse(sparse) => {
                if let Some(rotated) = &mut self.rotated {
                    rotated.update(self.blocks.rotated(), &mut self.diagonal);
                    sparse.load_rows(&rotated.rows);
                }
                sparse.factor(&self.diagonal, &self.blocks, inflation)
            }
        }
    }

    /// Has later steps use twice the precision. Tells whether that is new, and is to be had at a bearable cost.
    pub(crate) fn raise_precision(&mut self) -> bool {
        matches!(&self.factors, Factors::Complement(dense) if dense.affords_precision(&self.blocks))
            && !std::mem::replace(&mut self.is_precise, true)
    }

    /// The multiplications in a factorisation, if it is sparse.
    pub(crate) fn sparse_flops(&self) -> Option<f64> {
        if let Factors::Sparse(sparse) = &self.factors { Some(sparse.ldl.flops()) } else { None }
    }

    /// The time of a factorisation over that of a solve, roughly.
    pub(crate) fn solves_per_factorisation(&self) -> f64 {
        match &self.factors {
            Factors::Dense(dense) => dense.ldl.solves_per_factorisation(),
            Factors::Complement(dense) => dense.ldl.solves_per_factorisation(),
            Factors::Sparse(sparse) => sparse.solves_per_factorisation(),
        }
    }

    /// Solves and refines.
    pub(crate) fn solve(&mut self, rhs: &[f64], solution: &mut Vec<f64>, accuracy: Accuracy) -> Misses {
        if self.blocks.list.is_empty() {
            return self.refine(rhs, solution, accuracy);
        }
        let mut own_rhs = std::mem::take(&mut self.own_rhs);
        let is_as_stated = self.rotated.is_none() && own_rhs.len() == rhs.len();
        if !is_as_stated {
            own_rhs[..rhs.len()].copy_from_slice(rhs);
            self.rotated.iter().for_each(|rotated| rotated.rotate(&mut own_rhs));
        }
        solution.resize(own_rhs.len(), 0.0);
        let error = self.refine(if is_as_stated { rhs } else { &own_rhs }, solution, accuracy);
        self.blocks.write_products(&mut self.products, solution);
        self.rotated.iter().for_each(|rotated| rotated.rotate_back(solution, &mut self.products));
        solution.truncate(rhs.len());
        self.own_rhs = own_rhs;
        error
    }

    fn refine(&mut self, rhs: &[f64], solution: &mut Vec<f64>, accuracy: Accuracy) -> Misses {
        solution.copy_from_slice(rhs);
        self.solve_once(solution);
        if accuracy.columns.is_infinite() {
            return if all_finite(solution) { Misses::default() } else { Misses::BREAKDOWN };
        }
        let (mut residual, mut trial) = (std::mem::take(&mut self.residual), std::mem::take(&mut self.trial));
        let mut error = self.measure(rhs, solution, &mut residual, accuracy);
        self.unrefined_error = error.largest();
        if let Factors::Sparse(sparse) = &mut self.factors {
            sparse.is_guarded |= self.unrefined_error > 1.0;
        }
        for _ in 0..MAX_REFINEMENTS {
            let before = error.largest();
            if before <= 1.0 || before.is_infinite() {
                break;
            }
            self.solve_once(&mut residual);
            trial.copy_from_slice(solution);
            add_scaled(&mut trial, 1.0, &residual);
            let after = self.measure(rhs, &trial, &mut residual, accuracy);
            if after.largest() < before {
                std::mem::swap(solution, &mut trial);
                error = after;
            }
            if after.largest() * WORTHWHILE_GAIN > before {
                break;
            }
        }
        (self.residual, self.trial) = (residual, trial);
        let has_dense_blocks = !self.blocks.tangents.is_empty() || self.blocks.eliminated().next().is_some();
        let has_stalled = error.largest() > 1.0 && error.largest().is_finite();
        self.has_strained |= has_stalled && has_dense_blocks;
        if has_stalled && (has_dense_blocks || self.always_repairs) {
            self.minimise_residual(rhs, solution, accuracy)
        } else {
            error
        }
    }

    fn solve_once(&mut self, x: &mut [f64]) {
        match &mut self.factors {
            _ if self.alarm.has_rung() => x.fill(f64::NAN),
            Factors::Sparse(sparse) => self.blocks.solve_around(x, |x| sparse.solve(x)),
            Factors::Complement(dense) => self.blocks.solve_around(x, |x| dense.solve(x)),
            Factors::Dense(dense) => dense.solve(x),
        }
    }

    /// Fills `residual` with `rhs − K·solution`.
    fn measure(&self, rhs: &[f64], solution: &[f64], residual: &mut [f64], accuracy: Accuracy) -> Misses {
        let (qp, n, end, diagonal) = (self.qp, self.qp.columns(), self.qp.lower.len(), &self.diagonal);
        residual.iter_mut().zip(diagonal).zip(solution).for_each(|((product, d), x)| *product = d * x);
        let ((dx, dy), (top, bottom)) = (solution[..end].split_at(n), residual[..end].split_at_mut(n));
        qp.hessian.add_product(top, dx);
        match &self.rotated {
            Some(rotated) => rotated.rows.add_both_products(top, dy, bottom, dx),
            None => qp.matrix.add_both_products(bottom, dx, top, dy),
        }
        residual.iter_mut().zip(rhs).for_each(|(product, rhs)| *product = rhs - *product);
        self.blocks.complete_residual(residual, solution);
        if !all_finite(residual) {
            return Misses::BREAKDOWN;
        }
        // A row far from its limits has a huge diagonal and right-hand side, and its error matters less.
        let rows = largest(&residual[n..end], &diagonal[n..end], |r, d| r.abs() / (1.0 - d));
        Misses { columns: norm_inf(&residual[..n]) / accuracy.columns, rows: rows / accuracy.rows }
    }
}
