//! Whether a symmetric matrix is positive semidefinite, up to rounding.
//!
//! The matrix is scaled to a unit diagonal first, so the answer does not depend on the units of any variable.

use super::{Alarm, DenseLdl, LEAST_DENSE_FLOPS, Pivoting, Sparse, SparseLdl, Symmetric, Threads};
use crate::error::{Error, Result};

/// The size of the eigenvalues that rounding gives a singular matrix with a unit diagonal, and so many entries in a row.
pub(crate) fn eigenvalue_noise(entries: usize) -> f64 {
    (32 + 4 * entries) as f64 * f64::EPSILON
}

/// An index that takes part in a direction of negative curvature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Indefinite(pub(crate) usize);

/// The outer error refuses a matrix too large to factor.
pub(crate) fn semidefinite(matrix: &Symmetric, threads: Threads) -> Result<Result<(), Indefinite>> {
    semidefinite_within(matrix, &|_| 0.0, threads)
}

/// The same once each entry of the diagonal has grown by a share of itself.
pub(crate) fn semidefinite_within(
    matrix: &Symmetric,
    share: &dyn Fn(usize) -> f64,
    threads: Threads,
) -> Result<Result<(), Indefinite>> {
    let diagonal = matrix.diagonal();
    // Indices with no entry off the diagonal need no factorisation.
    let (mut coupled, mut dominant) = (Vec::new(), true);
    for (j, &own) in diagonal.iter().enumerate() {
        let mut others = 0.0;
        matrix.for_column(j, |i, value| others += if i == j { 0.0 } else { value.abs() });
        if own < 0.0 || (own == 0.0 && others > 0.0) {
            return Ok(Err(Indefinite(j)));
        }
        dominant &= others <= own * (1.0 + share(j) + eigenvalue_noise(matrix.column_values(j).len()));
        coupled.extend((others > 0.0).then_some(j));
    }
    if dominant {
        return Ok(Ok(()));
    }
    let grown = Vec::from_iter(coupled.iter().map(|&j| 1.0 + share(j) + eigenvalue_noise(coupled.len())));
    let mut scaled = matrix.select(&coupled);
    scaled.scale(1.0, &coupled.iter().map(|&j| diagonal[j].sqrt().recip()).collect::<Vec<_>>());
    if let Symmetric::Dense(dense) = &scaled
        && (coupled.len() as f64).powi(3) / 6.0 < LEAST_DENSE_FLOPS
    {
        scaled = Symmetric::Sparse(Sparse::from_dense(dense.as_ref()));
    }
    let failure = match scaled {
        Symmetric::Dense(mut dense) => {
            (0..coupled.len()).for_each(|j| dense[(j, j)] = grown[j]);
            let mut ldl = DenseLdl::new(dense, threads);
            let breakdown = ldl.factor(&Alarm::default()).err().map(|_| 0);
            ldl.pivots().position(|pivot| pivot <= 0.0).or(breakdown)
        }
        Symmetric::Sparse(sparse) => {
            let mut upper = Sparse::with_capacity(coupled.len(), coupled.len(), sparse.nonzeros());
            (0..coupled.len()).for_each(|j| upper.push_column(sparse.column(j).filter(|entry| entry.0 <= j)));
            let mut ldl = SparseLdl::analyse(upper, threads).map_err(|error| match error {
                // No other method can do without this one.
                Error::OutOfMemory { needed, available, .. } => {
                    let (what, advice) = ("the test of convexity", "write the quadratic as a sum of squares");
                    Error::OutOfMemory { what, needed, available, advice }
                }
                error => error,
            })?;
            let breakdown = ldl.factor(&grown, Pivoting::Exact).err().map(|_| 0);
            ldl.pivots().find(|pivot| pivot.1 <= 0.0 || pivot.1.is_nan()).map(|(j, _)| j).or(breakdown)
        }
    };
    Ok(failure.map_or(Ok(()), |j| Err(Indefinite(coupled[j]))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdicts(rows: [[f64; 3]; 3]) -> [bool; 2] {
        let triplets: Vec<_> = (0..9).map(|k| (k / 3, k % 3, rows[k as usize / 3][k as usize % 3])).collect();
        let sparse = Sparse::from_triplets(3, 3, &triplets);
        [Symmetric::Dense(sparse.to_dense()), Symmetric::Sparse(sparse)]
            .map(|matrix| semidefinite(&matrix, Threads::All).unwrap().is_ok())
    }

    #[test]
    fn singular_matrices_pass_and_negative_curvature_fails_at_any_scale() {
        assert_eq!(verdicts([[1.0, 2.0, 3.0], [2.0, 4.0, 6.0], [3.0, 6.0, 9.0]]), [true; 2]);
        assert_eq!(verdicts([[1.0, 2.0, 3.0], [2.0, 4.0, 6.0], [3.0, 6.0, 8.9999]]), [false; 2]);
        assert_eq!(verdicts([[1e12, 0.0, 0.0], [0.0, 1e-12, 2e-12], [0.0, 2e-12, 1e-12]]), [false; 2]);
        assert_eq!(verdicts([[0.0, 1e-9, 0.0], [1e-9, 1.0, 0.0], [0.0, 0.0, 1.0]]), [false; 2]);
    }
}
