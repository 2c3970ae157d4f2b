//! Relations that put expressions in a cone.

use super::expr::functions::stack;
use super::expr::{Expr, Selection, Shape, ToExpr};
use super::{Limits, Relation};
use crate::cone::{Cone, MAX_MATRIX_ORDER};
use crate::error::ModelFault;
use crate::linalg::packed::packing;

/// A relation `u ∈ K` adds `−⟨λ, u⟩` to the Lagrangian, with `λ` in the dual cone. Its multiplier has
/// the entries of `u`, in the order that each constructor gives.
impl Relation {
    /// `‖x‖ ≤ t`, for a scalar `t`. Here `u = (t, x)`.
    #[track_caller]
    pub fn second_order_cone(t: impl ToExpr, x: impl ToExpr) -> Self {
        let body = stack([t.to_expr().broadcast(Shape::SCALAR), x.to_expr()]);
        Self::in_cone(Cone::SecondOrder(body.len()), body)
    }

    /// `‖x‖² ≤ 2ab` with `a, b ≥ 0`, for scalars `a` and `b`. Here `u = ((a + b)/√2, (a − b)/√2, x)`, in
    /// the second-order cone.
    #[track_caller]
    pub fn rotated_cone(a: impl ToExpr, b: impl ToExpr, x: impl ToExpr) -> Self {
        let (a, b) =
            (a.to_expr() * std::f64::consts::FRAC_1_SQRT_2, b.to_expr() * std::f64::consts::FRAC_1_SQRT_2);
        Self::second_order_cone(&a + &b, stack([a - b, x.to_expr()]))
    }

    /// `y·exp(x/y) ≤ z` with `y ≥ 0`, entry by entry. Here `u = (x₀, y₀, z₀, x₁, …)`.
    #[track_caller]
    pub fn exponential_cone(x: impl ToExpr, y: impl ToExpr, z: impl ToExpr) -> Self {
        Self::in_triples(Cone::Exponential, [x.to_expr(), y.to_expr(), z.to_expr()])
    }

    /// `x^α·y^(1−α) ≥ |z|` with `x, y ≥ 0`, entry by entry, for `0 < α < 1`. Here `u = (x₀, y₀, z₀, x₁, …)`.
    #[track_caller]
    pub fn power_cone(x: impl ToExpr, y: impl ToExpr, z: impl ToExpr, alpha: f64) -> Self {
        let unfit = ModelFault::Argument { function: "power_cone", needs: "an exponent between 0 and 1" };
        let x = if alpha > 0.0 && alpha < 1.0 { x.to_expr() } else { Expr::fault(unfit) };
        Self::in_triples(Cone::Power(alpha), [x, y.to_expr(), z.to_expr()])
    }

    /// `X ⪰ 0`: the symmetric part of a square matrix is positive semidefinite. Here `u` is that part's
    /// lower triangle, row by row, with the entries off the diagonal multiplied by √2.
    ///
    /// This does not make `X` symmetric. If it should be, also require `X == X.transpose()`.
    #[track_caller]
    pub fn semidefinite(x: impl ToExpr) -> Self {
        let x = x.to_expr();
        let (order, columns) = x.shape();
        let body = if order > MAX_MATRIX_ORDER {
            Expr::fault(ModelFault::Limit {
                what: "the order of a semidefinite cone",
                limit: MAX_MATRIX_ORDER,
            })
        } else if order != columns || order == 0 {
            Expr::fault(ModelFault::Argument {
                function: "semidefinite",
                needs: "a square matrix with an entry",
            })
        } else {
            let halves: Vec<f64> = packing(order).map(|(_, _, weight)| weight / 2.0).collect();
            Expr::vector(halves)
                .times(&(x.transposed() + &x).select(packing(order).map(|(i, j, _)| i + order * j)))
        };
        Self::in_cone(Cone::Semidefinite(order), body)
    }

    /// One cone of dimension 3 for each entry, with scalars broadcast.
    #[track_caller]
    pub(crate) fn in_triples(cone: Cone, parts: [Expr; 3]) -> Self {
        let (parts, shape) = Expr::broadcast_together(parts);
        let stacked = stack(parts);
        Self::in_cone(
            cone,
            stacked.selected(Selection::all(stacked.len()), Shape::new(shape.len(), 3)).transposed(),
        )
    }

    /// The body's entries, down the columns, fill one copy of the cone after another.
    pub(crate) fn in_cone(cone: Cone, body: Expr) -> Self {
        Self { body, limits: Limits::Cone(cone) }
    }
}
