//! `|x| ≤ t` is `−t ≤ x ≤ t`.

use std::sync::Arc;

use super::{Atom, Conjugator, Homogeneity, Monotonicity, Piece, Ramp, each, entrywise};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// `|x|`, entry by entry. Convex.
#[track_caller]
pub fn abs(x: impl ToExpr) -> Expr {
    entrywise(Abs, [x.to_expr()])
}

struct Abs;

impl Atom for Abs {
    fn name(&self) -> &'static str {
        "abs"
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::SignDependent
    }

    fn is_nonnegative(&self, _: &[bool]) -> bool {
        true
    }

    fn homogeneity(&self, _: usize) -> Option<Homogeneity> {
        Some(Homogeneity::OF_NORM)
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        each(&operands[0], f64::abs)
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        vec![each(&operands[0], |x| if x == 0.0 { 0.0 } else { x.signum() })]
    }

    fn piece(&self) -> Option<Piece> {
        Some(Piece::Abs)
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = problem.auxiliary(operands[0].dimensions());
        problem.require(Relation::at_least(&t, &operands[0]));
        problem.require(Relation::at_least(&t, -&operands[0]));
        t
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        of.ramp(Ramp::abs(&operands[0]), Some(of.weight.clone()), false);
    }
}
