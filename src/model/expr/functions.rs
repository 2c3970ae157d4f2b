//! The functions that expressions are written with.

pub use super::arrange::{diagonal_matrix, hstack, stack, vstack};
use super::build::pass_faults;
use super::{Constant, Entries, Expr, Op, ToExpr};
use crate::error::ModelFault;
use crate::linalg::Sparse;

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

/// The sum of each row, as a vector.
#[track_caller]
pub fn row_sums(x: impl ToExpr) -> Expr {
    x.to_expr().transposed().column_sums()
}

/// The sum of each column, as a vector.
#[track_caller]
pub fn column_sums(x: impl ToExpr) -> Expr {
    x.to_expr().column_sums()
}

/// The running sums `x₀, x₀ + x₁, …` of a vector or a single row, or down each column of a matrix.
///
/// All `n` of them hold `n²/2` coefficients. For thousands of steps, give the sums a variable and constrain its
/// [`differences`].
#[track_caller]
pub fn cumulative_sum(x: impl ToExpr) -> Expr {
    let x = x.to_expr();
    if x.shape().0 == 1 { x.transposed().accumulated(false).transposed() } else { x.accumulated(false) }
}

/// The steps `x₁ − x₀, x₂ − x₁, …` of a vector or a single row, or down each column of a matrix. They print as `Δ x`.
#[track_caller]
pub fn differences(x: impl ToExpr) -> Expr {
    let x = x.to_expr();
    pass_faults!(x);
    if let (1, 2..) = x.shape() {
        return differences(x.transposed()).transposed();
    }
    let (rows, steps) = (x.shape().0, x.shape().0.saturating_sub(1));
    let entries = (0..steps as u32).flat_map(|i| [(i, i, -1.0), (i, i + 1, 1.0)]);
    constant("Δ", Expr::sparse(Sparse::from_triplets(steps, rows, &Vec::from_iter(entries))))
        .product(false, &x)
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
