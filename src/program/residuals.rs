//! Residuals that are right to their own last digits, however much their terms cancel.

use super::{Candidate, Qp};
use crate::linalg::vector::vectorised;
use crate::linalg::{Doubled, Symmetric};

impl Qp {
    /// `(x, Ax)`.
    pub(crate) fn precise_activities(&self, x: &[f64]) -> Vec<Doubled> {
        let mut activities = Vec::from_iter(x.iter().map(|&x| Doubled::from(x)));
        activities.resize(self.lower.len(), Doubled::default());
        let rows = &mut activities[x.len()..];
        vectorised(
            #[inline(always)]
            || {
                for (j, &x) in x.iter().enumerate().filter(|entry| *entry.1 != 0.0) {
                    for (i, a) in self.matrix.column(j) {
                        rows[i] = rows[i].plus(Doubled::product(a, x));
                    }
                }
            },
        );
        activities
    }

    /// One entry of the Lagrangian's gradient, `Px + q + y_x + Aᵀy_A`, for each column that is `wanted`, and 0 for the others.
    pub(crate) fn precise_gradient(&self, point: &Candidate, wanted: impl Fn(usize) -> bool) -> Vec<f64> {
        let (Candidate { x, y }, n) = (point, self.columns());
        let mut gradient = vec![0.0; n];
        vectorised(
            #[inline(always)]
            || {
                for j in (0..n).filter(|&j| wanted(j)) {
                    let mut sum = Doubled::from(self.linear[j]);
                    for (i, a) in self.matrix.column(j) {
                        sum = sum.plus(Doubled::product(a, y[n + i]));
                    }
                    match &self.hessian {
                        Symmetric::Dense(hessian) => {
                            for (&entry, &x) in hessian.col_as_slice(j).iter().zip(x) {
                                sum = sum.plus(Doubled::product(entry, x));
                            }
                        }
                        Symmetric::Sparse(hessian) => {
                            for (i, entry) in hessian.column(j) {
                                sum = sum.plus(Doubled::product(entry, x[i]));
                            }
                        }
                    }
                    gradient[j] = sum.above(-y[j]);
                }
            },
        );
        gradient
    }
}
