//! `LDLᵀ` of a dense quasi-definite matrix, in place and without pivoting.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::ldlt::factor::{
    LdltRegularization, cholesky_in_place, cholesky_in_place_scratch,
};
use faer::linalg::triangular_solve::solve_unit_lower_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, Par};

use super::dense::add_lower_product;
use super::vector::{add_scaled, dot};
use super::{Alarm, Threads, ZeroPivot};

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

    /// Fails too if the alarm rings. A large matrix is taken some columns at a time, to look at it.
    pub(crate) fn factor(&mut self, alarm: &Alarm) -> Result<(), ZeroPivot> {
        let order = self.matrix.nrows();
        for part in Alarm::parts(order, order * order / 2) {
            let left =
                self.matrix.submatrix_mut(part.start, part.start, order - part.start, order - part.start);
            let (mut corner, _, mut below, rest) = left.split_at_mut(part.len(), part.len());
            let (unrepaired, stack) = (LdltRegularization::default(), MemStack::new(&mut self.scratch));
            cholesky_in_place(corner.rb_mut(), unrepaired, self.par, stack, Default::default())
                .map_err(|_| ZeroPivot)?;
            if part.end == order {
                break;
            }
            solve_unit_lower_triangular_in_place(corner.rb(), below.rb_mut().transpose_mut(), self.par);
            let negated = -below.rb();
            for (j, column) in below.rb_mut().col_iter_mut().enumerate() {
                column.iter_mut().for_each(|entry| *entry /= corner[(j, j)]);
            }
            add_lower_product(rest, below.rb(), negated.as_ref(), self.par);
            if alarm.has_rung() {
                return Err(ZeroPivot);
            }
        }
        Ok(())
    }

    /// The time of a factorisation over that of a solve, roughly. Its multiplications are four times as fast.
    pub(crate) fn solves_per_factorisation(&self) -> f64 {
        2.0 + self.matrix.nrows() as f64 / 24.0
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

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;

    /// `min(i, j) + 1` is the product of the triangle of ones with its transpose. At this order it has two parts.
    #[test]
    fn a_matrix_in_parts_is_factored_unless_the_alarm_rings() {
        let fresh = || DenseLdl::new(Mat::from_fn(2100, 2100, |i, j| (i.min(j) + 1) as f64), Threads::All);
        let mut ldl = fresh();
        assert_eq!(ldl.factor(&Alarm::default()), Ok(()));
        assert!((0..2100).all(|j| ldl.matrix.col_as_slice(j)[j..].iter().all(|&entry| entry == 1.0)));
        assert_eq!(fresh().factor(&Alarm { deadline: Some(Instant::now()), flag: None }), Err(ZeroPivot));
    }
}
