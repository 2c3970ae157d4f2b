//! `t ≤ log x` is `(t, 1, x)` in the exponential cone. `−log x` is the maximum of `log σ + 1 − σx`.

use std::sync::Arc;

use super::{
    Atom, AtomKind, Conjugator, Curvature, Curve, Domain, Monotonicity, each, entrywise, inv_pos, rel_entropy,
};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// The natural logarithm, entry by entry, for `x > 0`. Concave and increasing.
#[track_caller]
pub fn log(x: impl ToExpr) -> Expr {
    entrywise(Log, [x.to_expr()])
}

/// The price of the slopes `σ` on `−x`, in `−w·log x`.
pub(super) fn price_of_log(sigma: &Expr, weight: &Expr) -> Expr {
    let entropy =
        if weight.is_data() { -weight.times(&log(sigma / weight)) } else { rel_entropy(weight, sigma) };
    entropy - weight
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

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let sigma = of.slope(&-&operands[0], Domain::Positive);
        of.conjugate.price = price_of_log(&sigma, &of.weight);
        of.conjugate.argument = Some(-of.weight.times(&inv_pos(sigma)));
    }

    fn curve(&self, _: &[Expr]) -> Option<Curve> {
        let settings = Expr::default();
        Some(Curve { settings, value: |u, _| -(-u).max(0.0).ln(), argument: |sigma, _| -sigma.abs().recip() })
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
