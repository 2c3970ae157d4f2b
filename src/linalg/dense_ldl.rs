//! `LDLᵀ` of a dense quasi-definite matrix, in place and without pivoting.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::ldlt::factor::{
    LdltRegularization, cholesky_in_place, cholesky_in_place_scratch,
};
use faer::{Mat, Par};

use super::vector::{add_scaled, dot};
use super::{Threads, ZeroPivot};

pub(crate) struct DenseLdl {
    /// The caller fills the lower triangle, and [`Self::factor`] overwrites it.
    pub(crate) matrix: Mat<f64>,
    scratch: MemBuffer,
    par: Par,
}

impl DenseLdl {
    pub(crate) fn new(matrix: Mat<f64>, threads: Threads) -> Self {
        let order = matrix.nrows();
        let par = threads.par((order as f64).powi(3) / 6.0);
        let scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(order, par, Default::default()));
        Self { matrix, scratch, par }
    }

    pub(crate) fn factor(&mut self) -> Result<(), ZeroPivot> {
        let (unrepaired, stack) = (LdltRegularization::default(), MemStack::new(&mut self.scratch));
        cholesky_in_place(self.matrix.as_mut(), unrepaired, self.par, stack, Default::default())
            .map(drop)
            .map_err(|_| ZeroPivot)
    }

    pub(crate) fn pivots(&self) -> impl Iterator<Item = f64> {
        (0..self.matrix.nrows()).map(|j| self.matrix[(j, j)])
    }

    pub(crate) fn solve(&self, x: &mut [f64]) {
        for j in 0..x.len() {
            let (column, value) = (self.matrix.col_as_slice(j), x[j]);
            add_scaled(&mut x[j + 1..], -value, &column[j + 1..]);
            x[j] /= column[j];
        }
        for j in (0..x.len()).rev() {
            x[j] -= dot(&x[j + 1..], &self.matrix.col_as_slice(j)[j + 1..]);
        }
    }
}
