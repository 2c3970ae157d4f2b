//! `‖x‖²/y ≤ t` is a rotated second-order cone. It is the maximum of `νᵀx − σy` over `σ ≥ ‖ν‖²/4`.

use std::sync::Arc;

use super::{Atom, Conjugator, Domain, Homogeneity, Monotonicity, each, scalar};
use crate::linalg::vector::dot;
use crate::model::expr::Shape;
use crate::model::{Expr, Problem, Relation, ToExpr};

/// `‖x‖²/y`, for a scalar `y > 0`. Convex, and decreasing in `y`.
#[track_caller]
pub fn quad_over_lin(x: impl ToExpr, y: impl ToExpr) -> Expr {
    scalar(QuadOverLin, [x.to_expr(), y.to_expr().broadcast(Shape::SCALAR)])
}

struct QuadOverLin;

impl Atom for QuadOverLin {
    fn name(&self) -> &'static str {
        "quad_over_lin"
    }

    fn monotonicity(&self, operand: usize) -> Monotonicity {
        [Monotonicity::SignDependent, Monotonicity::Decreasing][operand]
    }

    fn is_nonnegative(&self, _: &[bool]) -> bool {
        true
    }

    fn homogeneity(&self, operand: usize) -> Option<Homogeneity> {
        Some(Homogeneity::OF_FRACTION[operand])
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        let (squares, y) = (dot(&operands[0], &operands[0]), operands[1][0]);
        vec![if y > 0.0 {
            squares / y
        } else if squares == 0.0 && y == 0.0 {
            0.0
        } else {
            f64::INFINITY
        }]
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        let y = operands[1][0];
        vec![each(&operands[0], |x| 2.0 * x / y.max(0.0)), vec![-self.value(operands)[0] / y]]
    }

    fn as_quotient(&self, operands: &[Expr]) -> Option<Expr> {
        Some(operands[0].squared().summed() / &operands[1])
    }

    fn domain(&self, operands: &[Expr]) -> Vec<Relation> {
        vec![Relation::at_least(&operands[1], 0.0)]
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = problem.auxiliary(Shape::SCALAR);
        problem.require(Relation::rotated_cone(0.5 * &t, &operands[1], &operands[0]));
        t
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let (nu, sigma) = (of.slope(&operands[0], Domain::All), of.slope(&-&operands[1], Domain::All));
        of.conjugate.constraints.push(Relation::at_most(of.price_of_squares(&nu), sigma));
    }
}
