//! The functions that expressions are written with.

pub use super::arrange::{
    column_sums, cumulative_sum, diagonal_matrix, differences, hstack, row_sums, stack, vstack,
};
use super::build::pass_faults;
use super::{Constant, Entries, Expr, Op, ToExpr};
use crate::error::ModelFault;

/// Numbers under a name, which printed problems and their duals then use.
///
/// The result shares one copy of the numbers among all its uses.
#[track_caller]
pub fn constant(name: impl Into<String>, values: impl ToExpr) -> Expr {
    let values = values.to_expr();
    let unnamed = match values.op() {
        Op::Constant(constant) => (**constant).clone(),
        Op::Uniform(number) => {
            let (rows, radius) = (values.shape().0, number.radius());
            let rounded = 0..if radius > 0.0 { values.len() } else { 0 };
            let radii = Vec::from_iter(rounded.map(|k| ((k % rows) as u32, (k / rows) as u32, radius)));
            Constant::rounded(
                Entries::Dense(vec![number.value; values.len()].into()),
                values.dimensions(),
                &radii,
            )
        }
        _ if values.is_data() => return values,
        _ => return Expr::fault(ModelFault::NeedsData { role: "a constant" }),
    };
    Expr::constant(Constant { name: Some(name.into().into()), ..unnamed }, values.dimensions())
}

/// The sum of all entries.
#[track_caller]
pub fn sum(x: impl ToExpr) -> Expr {
    x.to_expr().summed()
}

/// The sum of the diagonal of a square matrix.
#[track_caller]
pub fn trace(x: impl ToExpr) -> Expr {
    let x = x.to_expr();
    pass_faults!(x);
    match x.shape() {
        (rows, columns) if rows == columns => x.diagonal().summed(),
        _ => Expr::fault(ModelFault::Argument { function: "trace", needs: "a square matrix" }),
    }
}

/// The product entry by entry, `a ∘ b`. A scalar, a row or a column is broadcast.
#[track_caller]
pub fn times(a: impl ToExpr, b: impl ToExpr) -> Expr {
    a.to_expr().times(&b.to_expr())
}

/// The inner product `Σ aᵢbᵢ` of two operands of one shape.
#[track_caller]
pub fn dot(a: impl ToExpr, b: impl ToExpr) -> Expr {
    let (a, b) = (a.to_expr(), b.to_expr());
    pass_faults!(a, b);
    if a.dimensions() != b.dimensions() && !a.is_list_for(b.dimensions()) && !b.is_list_for(a.dimensions()) {
        return Expr::mismatch("take the inner product of", a.dimensions(), b.dimensions());
    }
    a.times(&b).summed()
}

/// The square of each entry.
#[track_caller]
pub fn square(x: impl ToExpr) -> Expr {
    x.to_expr().squared()
}

/// The sum of the squares of all entries, `‖x‖²`.
#[track_caller]
pub fn sum_squares(x: impl ToExpr) -> Expr {
    x.to_expr().squared().summed()
}

/// `xᵀQx`, for a vector `x` and a square matrix `Q`. Only one of the two may have variables.
///
/// All of `Q` is read, not one triangle, so what counts is its symmetric part.
#[track_caller]
pub fn quad_form(x: impl ToExpr, q: impl ToExpr) -> Expr {
    x.to_expr().quadratic_form(&q.to_expr())
}
