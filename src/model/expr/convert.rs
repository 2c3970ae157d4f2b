//! What may stand in an expression.

use nalgebra::{DMatrix, Dim, Matrix, RawStorage};
use nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};

use super::{Expr, MAX_ENTRIES, Op, Shape};
use crate::error::ModelFault;
use crate::kernel::Gram;

/// Anything that can stand in an expression: expressions, variables, parameters, `f64` numbers, slices,
/// arrays and `Vec`s of them (as column vectors), arrays of rows, nalgebra's dense and sparse matrices, a [`Gram`] matrix,
/// and references to any of these.
///
/// Numbers are copied. To use a large matrix many times, convert it once with
/// [`constant`](crate::atom::constant).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot stand in a karush expression",
    note = "use an expression, a variable, a parameter, or `f64` data as a number, slice, array of rows or nalgebra matrix",
    note = "write `2.0` for `2`, and `n as f64` for `n`; collect an iterator into a `Vec`"
)]
pub trait ToExpr {
    /// The expression that this value stands for.
    #[track_caller]
    fn to_expr(&self) -> Expr;

    /// Copies it if it is plain, dense numbers, and gives their shape. A re-solve then allocates no expression.
    #[doc(hidden)]
    fn copy_numbers(&self, _: &mut Numbers) -> Option<(usize, usize)> {
        None
    }
}

/// Scratch storage for numbers, down their columns. Other crates cannot name it, so the method that takes it is ours alone.
#[derive(Debug)]
pub struct Numbers(pub(crate) Vec<f64>);

impl Numbers {
    fn fill<'a>(
        &mut self,
        numbers: impl IntoIterator<Item = &'a f64>,
        shape: (usize, usize),
    ) -> (usize, usize) {
        self.0.clear();
        self.0.extend(numbers);
        shape
    }
}

impl<T: ToExpr + ?Sized> ToExpr for &T {
    fn to_expr(&self) -> Expr {
        (**self).to_expr()
    }

    fn copy_numbers(&self, scratch: &mut Numbers) -> Option<(usize, usize)> {
        (**self).copy_numbers(scratch)
    }
}

impl ToExpr for Expr {
    fn to_expr(&self) -> Expr {
        self.clone()
    }
}

impl ToExpr for f64 {
    fn to_expr(&self) -> Expr {
        Expr::uniform(*self, Shape::SCALAR)
    }

    fn copy_numbers(&self, scratch: &mut Numbers) -> Option<(usize, usize)> {
        [*self].copy_numbers(scratch)
    }
}

impl From<f64> for Expr {
    #[track_caller]
    fn from(value: f64) -> Self {
        value.to_expr()
    }
}

impl ToExpr for [f64] {
    fn to_expr(&self) -> Expr {
        Expr::vector(self)
    }

    fn copy_numbers(&self, scratch: &mut Numbers) -> Option<(usize, usize)> {
        Some(scratch.fill(self, (self.len(), 1)))
    }
}

impl<const N: usize> ToExpr for [f64; N] {
    fn to_expr(&self) -> Expr {
        self[..].to_expr()
    }

    fn copy_numbers(&self, scratch: &mut Numbers) -> Option<(usize, usize)> {
        self[..].copy_numbers(scratch)
    }
}

/// A matrix, row by row.
impl<const ROWS: usize, const COLUMNS: usize> ToExpr for [[f64; COLUMNS]; ROWS] {
    fn to_expr(&self) -> Expr {
        DMatrix::from_row_slice(ROWS, COLUMNS, self.as_flattened()).to_expr()
    }
}

impl ToExpr for Vec<f64> {
    fn to_expr(&self) -> Expr {
        self[..].to_expr()
    }

    fn copy_numbers(&self, scratch: &mut Numbers) -> Option<(usize, usize)> {
        self[..].copy_numbers(scratch)
    }
}

impl<R: Dim, C: Dim, S: RawStorage<f64, R, C>> ToExpr for Matrix<f64, R, C, S> {
    fn to_expr(&self) -> Expr {
        Expr::dense(self.iter().copied().collect::<Vec<f64>>(), Shape::new(self.nrows(), self.ncols()))
    }

    fn copy_numbers(&self, scratch: &mut Numbers) -> Option<(usize, usize)> {
        Some(scratch.fill(self, self.shape()))
    }
}

macro_rules! sparse_to_expr {
    ($($matrix:ty),+) => {$(
        impl ToExpr for $matrix {
            fn to_expr(&self) -> Expr {
                if self.nrows().max(self.ncols()) > MAX_ENTRIES {
                    return Expr::fault(ModelFault::Limit { what: "the side of a matrix", limit: MAX_ENTRIES });
                }
                let triplets: Vec<_> = self.triplet_iter().map(|(i, j, &value)| (i as u32, j as u32, value)).collect();
                Expr::from_triplets(self.nrows(), self.ncols(), &triplets)
            }
        }
    )+};
}
sparse_to_expr!(CscMatrix<f64>, CsrMatrix<f64>, CooMatrix<f64>);

impl ToExpr for Gram {
    fn to_expr(&self) -> Expr {
        Expr::node(Op::Gram(self.clone()), Shape::new(self.order(), self.order()))
    }
}
