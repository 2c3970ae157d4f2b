//! `exp(x) ≤ t` is `(x, 1, t)` in the exponential cone.

use std::sync::Arc;

use super::{Atom, AtomKind, Conjugate, Curve, Domain, Monotonicity, each, entrywise, log, rel_entropy};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// `eˣ`, entry by entry. Convex and increasing.
#[track_caller]
pub fn exp(x: impl ToExpr) -> Expr {
    entrywise(Exp, [x.to_expr()])
}

struct Exp;

impl Atom for Exp {
    fn name(&self) -> &'static str {
        "exp"
    }

    fn kind(&self) -> Option<AtomKind> {
        Some(AtomKind::Exp)
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::Increasing
    }

    fn is_nonnegative(&self, _: &[bool]) -> bool {
        true
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        each(&operands[0], f64::exp)
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        vec![self.value(operands)]
    }

    fn conjugate(&self, operands: &[Expr], weight: &Expr) -> Option<Conjugate> {
        Some(Conjugate::smooth(
            operands[0].clone(),
            weight,
            Domain::Nonnegative,
            |nu, w| (rel_entropy(nu, w) - nu).summed(),
            |nu, w| log(nu / w),
        ))
    }

    fn curve(&self, _: &[Expr]) -> Option<Curve> {
        Some(Curve { scale: 1.0, value: f64::exp, argument: f64::ln })
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = problem.auxiliary(operands[0].dimensions());
        problem.require(Relation::exponential_cone(&operands[0], 1.0, &t));
        t
    }
}
