//! `log(1 + eˣ) ≤ t` is `exp(−t) + exp(x − t) ≤ 1`.

use std::sync::Arc;

use super::{Atom, Conjugate, Curve, Domain, Monotonicity, each, entrywise, log, rel_entropy};
use crate::linalg::scalar::softplus;
use crate::model::{Expr, Problem, Relation, ToExpr};

/// `log(1 + eˣ)`, entry by entry. Convex and increasing.
#[track_caller]
pub fn logistic(x: impl ToExpr) -> Expr {
    entrywise(Logistic, [x.to_expr()])
}

struct Logistic;

impl Atom for Logistic {
    fn name(&self) -> &'static str {
        "logistic"
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::Increasing
    }

    fn is_nonnegative(&self, _: &[bool]) -> bool {
        true
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        each(&operands[0], softplus)
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        vec![each(&operands[0], |x| (1.0 + (-x).exp()).recip())]
    }

    fn conjugate(&self, operands: &[Expr], weight: &Expr) -> Option<Conjugate> {
        let price = |nu: &Expr, w: &Expr| (rel_entropy(nu, w) + rel_entropy(w - nu, w)).summed();
        let smooth = Conjugate::smooth(operands[0].clone(), weight, Domain::Nonnegative, price, |nu, w| {
            log(nu) - log(w - nu)
        });
        Some(Conjugate { lower: Some(Expr::default()), upper: Some(weight.clone()), ..smooth })
    }

    fn curve(&self, _: &[Expr]) -> Option<Curve> {
        Some(Curve { scale: 1.0, value: softplus, argument: |nu| nu.ln() - (-nu).ln_1p() })
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let (t, share) =
            (problem.auxiliary(operands[0].dimensions()), problem.auxiliary(operands[0].dimensions()));
        problem.require(Relation::exponential_cone(-&t, 1.0, &share));
        problem.require(Relation::exponential_cone(&operands[0] - &t, 1.0, 1.0 - share));
        t
    }
}
