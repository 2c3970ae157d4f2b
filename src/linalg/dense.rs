//! Products, factors and eigenvalues of dense matrices. A symmetric one is read by its lower triangle.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::cholesky::llt::inverse;
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, ColMut, Mat, MatMut, MatRef, Par};

use super::vector::all_finite;

/// Adds `left·rightᵀ`, which the caller knows to be symmetric, to the lower triangle of `sum`.
pub(crate) fn add_lower_product(
    sum: MatMut<'_, f64>,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    par: Par,
) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    matmul(sum, lower, Accum::Add, left, full, right.transpose(), full, 1.0, par);
}

/// The lower triangle of `left·rightᵀ`, with zeros above it.
pub(crate) fn lower_product(left: MatRef<'_, f64>, right: MatRef<'_, f64>, par: Par) -> Mat<f64> {
    let mut product = Mat::zeros(left.nrows(), right.nrows());
    add_lower_product(product.as_mut(), left, right, par);
    product
}

/// Visits the places above the diagonal, so that they and their mirror images stay in the first cache.
#[inline]
fn each_above(order: usize, mut visit: impl FnMut(usize, usize)) {
    const TILE: usize = 32;
    for top in (0..order).step_by(TILE) {
        (top..order).for_each(|j| (top..j.min(top + TILE)).for_each(|i| visit(i, j)));
    }
}

/// Adds the upper triangle to the lower.
pub(crate) fn fold_down(mut matrix: MatMut<'_, f64>) {
    each_above(matrix.nrows(), |i, j| matrix[(j, i)] += matrix[(i, j)]);
}

/// Copies the lower triangle into the upper.
pub(crate) fn mirrored(mut matrix: Mat<f64>) -> Mat<f64> {
    each_above(matrix.nrows(), |i, j| matrix[(i, j)] = matrix[(j, i)]);
    matrix
}

/// `L` of `LLᵀ`, in the lower triangle, if the matrix is positive definite.
pub(crate) fn cholesky(mut matrix: Mat<f64>, par: Par) -> Option<Mat<f64>> {
    factor_in_place(matrix.as_mut(), par).then_some(matrix)
}

/// The same in place. Returns whether the matrix was positive definite.
pub(crate) fn factor_in_place(matrix: MatMut<'_, f64>, par: Par) -> bool {
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<f64>(matrix.nrows(), par, Default::default()));
    cholesky_in_place(matrix, Default::default(), par, MemStack::new(&mut scratch), Default::default())
        .is_ok()
}

/// Writes the lower triangle of `(LLᵀ)⁻¹`.
pub(crate) fn write_inverse(lower: MatMut<'_, f64>, factor: MatRef<'_, f64>, par: Par) {
    let mut scratch = MemBuffer::new(inverse::inverse_scratch::<f64>(factor.nrows(), par));
    inverse::inverse(lower, factor, par, MemStack::new(&mut scratch));
}

/// The eigenvalues, in increasing order; `None` if an entry is not finite.
pub(crate) fn eigenvalues(matrix: &Mat<f64>, par: Par) -> Option<Vec<f64>> {
    decompose(matrix, None, par)
}

/// The eigenvalues, in increasing order, and their vectors in columns; `None` if an entry is not finite.
pub(crate) fn eigenpairs(matrix: &Mat<f64>, par: Par) -> Option<(Vec<f64>, Mat<f64>)> {
    let mut vectors = Mat::zeros(matrix.nrows(), matrix.nrows());
    Some((decompose(matrix, Some(vectors.as_mut()), par)?, vectors))
}

fn decompose(matrix: &Mat<f64>, vectors: Option<MatMut<'_, f64>>, par: Par) -> Option<Vec<f64>> {
    let (order, mut values) = (matrix.nrows(), vec![0.0; matrix.nrows()]);
    if order == 0 {
        return Some(values);
    }
    (0..order).all(|j| all_finite(&matrix.col_as_slice(j)[j..])).then_some(())?;
    let wanted = if vectors.is_some() { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let mut scratch = MemBuffer::new(self_adjoint_evd_scratch::<f64>(order, wanted, par, Default::default()));
    let (diagonal, stack) =
        (ColMut::from_slice_mut(&mut values).as_diagonal_mut(), MemStack::new(&mut scratch));
    self_adjoint_evd(matrix.as_ref(), diagonal, vectors, par, stack, Default::default()).ok()?;
    Some(values)
}
