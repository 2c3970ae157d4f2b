//! Relations that put expressions in a cone.

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::Arc;

use super::expr::functions::stack;
use super::expr::{Expr, Op, Selection, Shape, ToExpr};
use super::{Bounds, Membership, Relation};
use crate::cone::{Cone, MAX_MATRIX_ORDER};
use crate::error::ModelFault;
use crate::linalg::packed::packing;

/// A relation `u ∈ K` adds `−⟨λ, u⟩` to the Lagrangian, with `λ` in the dual cone. Its multiplier has
/// the entries of `u`, in the order that each constructor gives.
impl Relation {
    /// `‖x‖ ≤ t`, for a scalar `t`. Here `u = (t, x)`.
    #[track_caller]
    pub fn second_order_cone(t: impl ToExpr, x: impl ToExpr) -> Self {
        Self::second_order_cones(t.to_expr().broadcast(Shape::SCALAR), x.to_expr())
    }

    /// The same, or for a vector `t` one cone for each row of `x`.
    #[track_caller]
    pub(crate) fn second_order_cones(t: Expr, x: Expr) -> Self {
        let (count, parts) = (t.len(), vec![t, x]);
        let stacked = stack(&parts);
        let dimension = stacked.len() / count;
        let body = if count == 1 { stacked } else { stacked.reshape(count, dimension).transposed() };
        Self::in_cone(Membership { cone: Cone::SecondOrder(dimension), is_rotated: false, parts }, body)
    }

    /// `‖x‖² ≤ 2ab` with `a, b ≥ 0`, for scalars `a` and `b`. Here `u = (a, b, x)`.
    #[track_caller]
    pub fn rotated_cone(a: impl ToExpr, b: impl ToExpr, x: impl ToExpr) -> Self {
        let (a, b, x) =
            (a.to_expr().broadcast(Shape::SCALAR), b.to_expr().broadcast(Shape::SCALAR), x.to_expr());
        let body = stack([&(FRAC_1_SQRT_2 * (&a + &b)), &(FRAC_1_SQRT_2 * (&a - &b)), &x]);
        Self::in_cone(
            Membership { cone: Cone::SecondOrder(body.len()), is_rotated: true, parts: vec![a, b, x] },
            body,
        )
    }

    /// `y·exp(x/y) ≤ z` with `y ≥ 0`, entry by entry. Here `u` has a column `(xᵢ, yᵢ, zᵢ)` for each entry.
    #[track_caller]
    pub fn exponential_cone(x: impl ToExpr, y: impl ToExpr, z: impl ToExpr) -> Self {
        Self::in_triples(Cone::Exponential, [x.to_expr(), y.to_expr(), z.to_expr()])
    }

    /// `x^α·y^(1−α) ≥ |z|` with `x, y ≥ 0`, entry by entry, for `0 < α < 1`. Here `u` has a column
    /// `(xᵢ, yᵢ, zᵢ)` for each entry.
    #[track_caller]
    pub fn power_cone(x: impl ToExpr, y: impl ToExpr, z: impl ToExpr, alpha: f64) -> Self {
        let unfit = ModelFault::Argument { function: "power_cone", needs: "an exponent between 0 and 1" };
        let x = if alpha > 0.0 && alpha < 1.0 { x.to_expr() } else { Expr::fault(unfit) };
        Self::in_triples(Cone::Power(alpha), [x, y.to_expr(), z.to_expr()])
    }

    /// `X ⪰ 0`: the symmetric part of a square matrix is positive semidefinite. Here `u = X`, and the
    /// multiplier is a symmetric matrix.
    ///
    /// This does not make `X` symmetric. A variable that should be is made by
    /// [`Problem::symmetric`](crate::Problem::symmetric), which is also far faster to solve for.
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
            let weights = Expr::vector(packing(order).map(|(_, _, weight)| weight).collect::<Vec<f64>>());
            match x.op() {
                Op::Select(Selection::Mirror(_), triangle) if triangle.len() == weights.len() => {
                    weights.times(triangle)
                }
                _ => weights.times(&(x.transposed() + &x).lower_triangle()).scaled(0.5),
            }
        };
        Self::in_cone(Membership { cone: Cone::Semidefinite(order), is_rotated: false, parts: vec![x] }, body)
    }

    /// The same for a matrix that is already [packed](crate::linalg::packed).
    pub(crate) fn packed_semidefinite(order: usize, body: Expr) -> Self {
        Self::in_cone(
            Membership { cone: Cone::Semidefinite(order), is_rotated: false, parts: Vec::new() },
            body,
        )
    }

    /// One second-order cone, or one of dimension 3, on a vector that holds its operands in turn. It saves stacking them.
    pub(crate) fn on_stacked(cone: Cone, body: Expr) -> Self {
        let parts = match cone {
            Cone::SecondOrder(_) => vec![body.at(0), body.slice(1..)],
            _ => (0..3).map(|k| body.at(k)).collect(),
        };
        Self::in_cone(Membership { cone, is_rotated: false, parts }, body)
    }

    /// One cone of dimension 3 for each entry, with scalars broadcast.
    #[track_caller]
    pub(crate) fn in_triples(cone: Cone, parts: [Expr; 3]) -> Self {
        let (parts, shape) = Expr::broadcast_together(parts);
        let stacked = stack(&parts);
        let body = stacked.selected(Selection::all(stacked.len()), Shape::new(shape.len(), 3)).transposed();
        Self::in_cone(Membership { cone, is_rotated: false, parts: parts.into() }, body)
    }

    /// The body's entries, down the columns, fill one copy of the cone after another.
    fn in_cone(membership: Membership, body: Expr) -> Self {
        Self { body, bounds: Bounds::Cone(Arc::new(membership)) }
    }
}

impl Membership {
    /// The same constraint on other operands.
    pub(crate) fn with_parts(&self, parts: &[Expr]) -> Relation {
        let part = |k: usize| parts[k].clone();
        match self.cone {
            Cone::SecondOrder(_) if self.is_rotated => Relation::rotated_cone(part(0), part(1), part(2)),
            Cone::SecondOrder(_) if parts.len() == 2 => Relation::second_order_cones(part(0), part(1)),
            Cone::Semidefinite(order) if parts[0].shape().1 < order => {
                Relation::packed_semidefinite(order, part(0))
            }
            Cone::Semidefinite(_) => Relation::semidefinite(part(0)),
            Cone::SecondOrder(_) | Cone::Exponential | Cone::Power(_) => {
                Relation::in_triples(self.cone, std::array::from_fn(part))
            }
        }
    }

    /// An operand of `len` entries as a sum of entries of the body, each with its factor.
    pub(crate) fn places(&self, part: usize, len: usize) -> Vec<(f64, Selection)> {
        let run = |start: usize| Selection::Range { start, len };
        match self.cone {
            Cone::SecondOrder(_) if self.is_rotated && part < 2 => {
                vec![(FRAC_1_SQRT_2, run(0)), ([1.0, -1.0][part] * FRAC_1_SQRT_2, run(1))]
            }
            Cone::SecondOrder(dimension) if self.parts.len() == 2 => {
                let count = self.parts[0].len();
                vec![(1.0, (0..len).map(|k| dimension * (k % count) + part + k / count).collect())]
            }
            Cone::SecondOrder(_) if self.is_rotated => vec![(1.0, run(part))],
            Cone::Semidefinite(_) => vec![(1.0, run(part))],
            Cone::SecondOrder(_) | Cone::Exponential | Cone::Power(_) => {
                vec![(1.0, (0..len).map(|k| part + 3 * k).collect())]
            }
        }
    }
}
