//! `max(a, b) ≤ t` is `a ≤ t` and `b ≤ t`. For its conjugate it is `b + pos(a − b)`.

use std::sync::Arc;

use super::{Atom, Conjugator, Monotonicity, Piece, Ramp, each, entrywise};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// The larger of two, entry by entry. Convex and increasing.
#[track_caller]
pub fn maximum(a: impl ToExpr, b: impl ToExpr) -> Expr {
    entrywise(Maximum, [a.to_expr(), b.to_expr()])
}

/// The smaller of two, entry by entry. Concave and increasing.
#[track_caller]
pub fn minimum(a: impl ToExpr, b: impl ToExpr) -> Expr {
    -maximum(-a.to_expr(), -b.to_expr())
}

/// `max(x, 0)`, entry by entry. Convex and increasing.
#[track_caller]
pub fn pos(x: impl ToExpr) -> Expr {
    maximum(x, 0.0)
}

/// `max(1 − x, 0)`, entry by entry. Convex and decreasing.
#[track_caller]
pub fn hinge(x: impl ToExpr) -> Expr {
    pos(1.0 - x.to_expr())
}

struct Maximum;

impl Atom for Maximum {
    fn name(&self) -> &'static str {
        "maximum"
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::Increasing
    }

    fn is_nonnegative(&self, operands: &[bool]) -> bool {
        operands.contains(&true)
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        operands[0].iter().zip(operands[1].iter()).map(|(a, &b)| a.max(b)).collect()
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        let first: Vec<f64> =
            operands[0].iter().zip(operands[1].iter()).map(|(a, b)| f64::from(a > b)).collect();
        let second = each(&first, |slope| 1.0 - slope);
        vec![first, second]
    }

    fn piece(&self) -> Option<Piece> {
        Some(Piece::Maximum)
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = problem.auxiliary(operands[0].dimensions());
        operands.iter().for_each(|operand| problem.require(Relation::at_least(&t, operand)));
        t
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let excess = &operands[0] - &operands[1];
        of.ramp(Ramp { is_two_sided: false, ..Ramp::abs(&excess) }, Some(of.weight.clone()), false);
        of.conjugate.remainder = Some((operands[1].clone(), of.weight.clone()));
    }
}
