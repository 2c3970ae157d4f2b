//! The Newton system of a dense program.
//!
//! The inequality rows are condensed into the first block, as `Aᵀ|D₂|⁻¹A`, by one matrix product. The
//! equalities, whose diagonal is only the regularisation, stay as rows of their own.

use faer::{Mat, Par};

use crate::error::Result;
use crate::linalg::dense::add_lower_product;
use crate::linalg::vector::{add_scaled, dot};
use crate::linalg::{
    Alarm, DenseLdl, LEAST_DENSE_FLOPS, MAX_DENSE_ORDER, Symmetric, Threads, ZeroPivot, claim_for_factor,
};
use crate::program::Qp;

/// Dense arithmetic is about this many times faster than sparse, per multiplication.
const DENSE_ADVANTAGE: f64 = 4.0;

pub(super) struct DenseKkt {
    equalities: Vec<usize>,
    inequalities: Vec<usize>,
    /// One column for each inequality row, and the same divided by `|D₂|`.
    rows: Mat<f64>,
    weighted_rows: Mat<f64>,
    inverse_diagonal: Vec<f64>,
    /// The place among `equalities` of each row that is one.
    equality_place: Vec<Option<usize>>,
    pub(super) ldl: DenseLdl,
    condensed: Vec<f64>,
    par: Par,
}

impl DenseKkt {
    /// Whether the dense method does little more work than the sparse one must.
    pub(super) fn suits(qp: &Qp) -> bool {
        let (n, mut lengths) = (qp.columns(), vec![0.0; qp.rows()]);
        qp.matrix.entries().for_each(|(i, _, _)| lengths[i] += 1.0);
        let equalities = (n..n + qp.rows()).filter(|&k| qp.lower[k] == qp.upper[k]).count();
        let (order, width) = ((n + equalities) as f64, n as f64);
        let dense = order.powi(3) / 6.0 + width * width * (qp.rows() - equalities) as f64 / 2.0;
        // A sparse factorisation works on the Hessian's own fill, and on the product of A with itself,
        // taken by rows or by columns.
        let by_rows: f64 = lengths.iter().map(|length| length * length / 2.0).sum();
        let by_columns: f64 = (0..n).map(|j| (qp.matrix.span(j).len() as f64).powi(2) / 2.0).sum();
        let hessian = (qp.hessian.stored() as f64).powi(2) / width / 6.0;
        n + equalities <= MAX_DENSE_ORDER
            && dense > LEAST_DENSE_FLOPS
            && dense < DENSE_ADVANTAGE * (hessian + by_rows.min(by_columns))
    }

    pub(super) fn new(qp: &Qp, threads: Threads) -> Result<Self> {
        let n = qp.columns();
        let (equalities, inequalities): (Vec<usize>, Vec<usize>) =
            (0..qp.rows()).partition(|&i| qp.lower[n + i] == qp.upper[n + i]);
        claim_for_factor(
            (size_of::<f64>() * ((n + equalities.len()).pow(2) + 2 * n * inequalities.len())) as f64,
        )?;
        let rows = qp.matrix.select(&inequalities, &(0..n).collect::<Vec<_>>()).transpose().to_dense();
        let mut equality_place = vec![None; qp.rows()];
        equalities.iter().enumerate().for_each(|(place, &i)| equality_place[i] = Some(place));
        let order = n + equalities.len();
        Ok(Self {
            weighted_rows: rows.clone(),
            inverse_diagonal: vec![0.0; inequalities.len()],
            ldl: DenseLdl::new(Mat::zeros(order, order), threads),
            condensed: vec![0.0; order],
            par: threads.par((n * n) as f64 * inequalities.len() as f64 / 2.0),
            equalities,
            inequalities,
            rows,
            equality_place,
        })
    }

    pub(super) fn factor(&mut self, qp: &Qp, diagonal: &[f64], alarm: &Alarm) -> Result<(), ZeroPivot> {
        let (n, matrix) = (qp.columns(), &mut self.ldl.matrix);
        for j in 0..n {
            let column = matrix.col_as_slice_mut(j);
            column[j..].fill(0.0);
            match &qp.hessian {
                Symmetric::Dense(hessian) => column[j..n].copy_from_slice(&hessian.col_as_slice(j)[j..]),
                Symmetric::Sparse(hessian) => hessian.column(j).for_each(|(i, value)| column[i] = value),
            }
            column[j] += diagonal[j];
            let in_equalities =
                qp.matrix.column(j).filter_map(|(i, value)| Some((self.equality_place[i]?, value)));
            in_equalities.for_each(|(place, value)| column[n + place] = value);
        }
        for (place, &i) in self.equalities.iter().enumerate() {
            let column = &mut matrix.col_as_slice_mut(n + place)[n + place..];
            column.fill(0.0);
            column[0] = diagonal[n + i];
        }
        for (k, &i) in self.inequalities.iter().enumerate() {
            let weight = -diagonal[n + i].recip();
            self.inverse_diagonal[k] = weight;
            let entries = self.weighted_rows.col_as_slice_mut(k).iter_mut().zip(self.rows.col_as_slice(k));
            entries.for_each(|(weighted, value)| *weighted = weight * value);
        }
        for part in Alarm::parts(self.inequalities.len(), n * n / 2) {
            let [rows, weighted] =
                [&self.rows, &self.weighted_rows].map(|all| all.subcols(part.start, part.len()));
            add_lower_product(matrix.submatrix_mut(0, 0, n, n), rows, weighted, self.par);
            if alarm.has_rung() {
                return Err(ZeroPivot);
            }
        }
        self.ldl.factor(alarm)
    }

    pub(super) fn solve(&mut self, x: &mut [f64]) {
        let n = self.rows.nrows();
        let ((top, bottom), condensed) = (x.split_at_mut(n), &mut self.condensed);
        condensed[..n].copy_from_slice(top);
        for (k, &i) in self.inequalities.iter().enumerate() {
            add_scaled(&mut condensed[..n], bottom[i], self.weighted_rows.col_as_slice(k));
        }
        self.equalities.iter().zip(&mut condensed[n..]).for_each(|(&i, value)| *value = bottom[i]);
        self.ldl.solve(condensed);
        top.copy_from_slice(&condensed[..n]);
        self.equalities.iter().zip(&condensed[n..]).for_each(|(&i, &value)| bottom[i] = value);
        for (k, &i) in self.inequalities.iter().enumerate() {
            bottom[i] = (dot(self.rows.col_as_slice(k), top) - bottom[i]) * self.inverse_diagonal[k];
        }
    }
}
