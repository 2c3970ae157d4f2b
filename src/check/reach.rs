//! How large the data suggest that a variable or a multiplier of a solution could be.
//!
//! A residual changes the optimum by its size times that of what it multiplies at the true solution, which may be far
//! from the point at hand. In `10⁹x − y ≤ 1` with `x ≤ 1000`, the row can drive `y` to 10¹² wherever `y` is now.

use super::refill;
use crate::linalg::vector::larger;
use crate::program::Qp;

/// Sizes pass from columns to rows and back this often. Each round multiplies them by the range of the coefficients.
const ROUNDS: usize = 2;

/// One size for each column and each row. It keeps its storage.
#[derive(Default)]
pub(super) struct Reach {
    pub(super) columns: Vec<f64>,
    pub(super) rows: Vec<f64>,
}

impl Reach {
    /// The sizes of the variables, from the first guesses in `columns`. Each may grow until it matches the largest term
    /// or limit of one of its rows, unless its bounds stop it.
    pub(super) fn spread_to_variables(&mut self, qp: &Qp, columns: impl Iterator<Item = f64>) {
        let n = qp.columns();
        let finite = |limit: f64| if limit.is_finite() { limit.abs() } else { 0.0 };
        let of_limits = |k: usize| finite(qp.lower[k]).max(finite(qp.upper[k]));
        let within_bounds = |j: usize, size: f64| size.min(qp.lower[j].abs().max(qp.upper[j].abs()));
        refill(
            &mut self.columns,
            columns.enumerate().map(|(j, size)| within_bounds(j, size.max(of_limits(j)))),
        );
        refill(&mut self.rows, (n..qp.lower.len()).map(of_limits));
        for _ in 0..ROUNDS {
            for (i, j, a) in qp.matrix.entries() {
                self.rows[i] = larger(self.rows[i], a.abs() * self.columns[j]);
            }
            self.pool_cones(qp);
            for (j, size) in self.columns.iter_mut().enumerate() {
                let needs = nonzeros(qp, j).map(|(i, a)| self.rows[i] / a);
                *size = within_bounds(j, needs.fold(*size, larger));
            }
        }
    }

    /// The sizes of the rows' multipliers, which are now `y`. Each may grow until it matches the largest term in one of
    /// its columns' entries of the Lagrangian's gradient, where the objective's term has the size in `columns`.
    pub(super) fn spread_to_multipliers(&mut self, qp: &Qp, columns: impl Iterator<Item = f64>, y: &[f64]) {
        refill(&mut self.columns, columns);
        refill(&mut self.rows, y.iter().map(|y| y.abs()));
        let is_variable = |j: &usize| qp.lower[*j] < qp.upper[*j];
        for _ in 0..ROUNDS {
            for j in (0..qp.columns()).filter(is_variable) {
                self.columns[j] =
                    nonzeros(qp, j).map(|(i, a)| a * self.rows[i]).fold(self.columns[j], larger);
            }
            for j in (0..qp.columns()).filter(is_variable) {
                nonzeros(qp, j).for_each(|(i, a)| self.rows[i] = larger(self.rows[i], self.columns[j] / a));
            }
            self.pool_cones(qp);
        }
    }

    /// A cone ties the sizes of its rows together.
    fn pool_cones(&mut self, qp: &Qp) {
        for &(start, cone) in &qp.cones {
            let rows = &mut self.rows[start..start + cone.dimension()];
            rows.fill(rows.iter().copied().fold(0.0, larger));
        }
    }
}

/// The sizes of a column's entries. A compiled problem stores zeros too.
fn nonzeros(qp: &Qp, column: usize) -> impl Iterator<Item = (usize, f64)> {
    qp.matrix.column(column).filter(|entry| entry.1 != 0.0).map(|(i, a)| (i, a.abs()))
}
