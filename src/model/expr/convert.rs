//! What may stand in an expression.

use nalgebra::{Dim, Matrix, RawStorage};
use nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};

use super::{Expr, MAX_ENTRIES, Op, Shape};
use crate::error::ModelFault;
use crate::kernel::Gram;
use crate::linalg::Sparse;

/// Anything that can stand in an expression: expressions, variables, parameters, numbers, slices,
/// arrays and `Vec`s (as column vectors), nalgebra's dense and sparse matrices, a [`Gram`] matrix,
/// and references to any of these.
///
/// Numbers are copied. To use a large matrix many times, convert it once with
/// [`constant`](crate::constant).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot stand in a karush expression",
    note = "use an expression, a variable, a parameter, or `f64` data as a number, slice or nalgebra matrix"
)]
pub trait ToExpr {
    /// The expression that this value stands for.
    #[track_caller]
    fn to_expr(&self) -> Expr;
}

impl<T: ToExpr + ?Sized> ToExpr for &T {
    fn to_expr(&self) -> Expr {
        (**self).to_expr()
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
}

impl From<f64> for Expr {
    #[track_caller]
    fn from(value: f64) -> Self {
        value.to_expr()
    }
}

impl ToExpr for i32 {
    fn to_expr(&self) -> Expr {
        f64::from(*self).to_expr()
    }
}

impl ToExpr for [f64] {
    fn to_expr(&self) -> Expr {
        Expr::vector(self)
    }
}

impl<const N: usize> ToExpr for [f64; N] {
    fn to_expr(&self) -> Expr {
        self[..].to_expr()
    }
}

impl ToExpr for Vec<f64> {
    fn to_expr(&self) -> Expr {
        self[..].to_expr()
    }
}

impl<R: Dim, C: Dim, S: RawStorage<f64, R, C>> ToExpr for Matrix<f64, R, C, S> {
    fn to_expr(&self) -> Expr {
        Expr::dense(self.iter().copied().collect::<Vec<f64>>(), Shape::new(self.nrows(), self.ncols()))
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
                Expr::sparse(Sparse::from_triplets(self.nrows(), self.ncols(), &triplets))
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
