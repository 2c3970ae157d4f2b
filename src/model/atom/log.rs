//! `t ≤ log x` is `(t, 1, x)` in the exponential cone.

use std::sync::Arc;

use super::{Atom, AtomKind, Conjugate, Curvature, Curve, Domain, Monotonicity, each, entrywise, inv_pos};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// The natural logarithm, entry by entry, for `x > 0`. Concave and increasing.
#[track_caller]
pub fn log(x: impl ToExpr) -> Expr {
    entrywise(Log, [x.to_expr()])
}

struct Log;

impl Atom for Log {
    fn name(&self) -> &'static str {
        "log"
    }

    fn kind(&self) -> Option<AtomKind> {
        Some(AtomKind::Log)
    }

    fn curvature(&self) -> Curvature {
        Curvature::Concave
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::Increasing
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        each(&operands[0], |x| x.max(0.0).ln())
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        vec![each(&operands[0], |x| x.max(0.0).recip())]
    }

    /// In `−x`, so that the slopes are positive.
    fn conjugate(&self, operands: &[Expr], weight: &Expr) -> Option<Conjugate> {
        let price = |nu: &Expr, w: &Expr| -(w.inner_product(&log(nu / w)) + w.summed());
        Some(Conjugate::smooth(-&operands[0], weight, Domain::Positive, price, |nu, w| {
            -w.times(&inv_pos(nu))
        }))
    }

    fn curve(&self, _: &[Expr]) -> Option<Curve> {
        Some(Curve { scale: 1.0, value: |u| -(-u).max(0.0).ln(), argument: |nu| -nu.abs().recip() })
    }

    fn domain(&self, operands: &[Expr]) -> Vec<Relation> {
        vec![Relation::at_least(&operands[0], 0.0)]
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = problem.auxiliary(operands[0].dimensions());
        problem.require(Relation::exponential_cone(&t, 1.0, &operands[0]));
        t
    }
}
