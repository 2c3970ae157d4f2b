//! `log(1 + eˣ) ≤ t` is `exp(−t) + exp(x − t) ≤ 1`. The conjugate is the negative binary entropy.

use std::sync::Arc;

use super::{Atom, Conjugator, Curve, Domain, Monotonicity, each, entrywise, log, rel_entropy};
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

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let (nu, weight) = (of.slope(&operands[0], Domain::Nonnegative), of.weight.clone());
        of.conjugate.price = rel_entropy(&nu, &weight) + rel_entropy(&weight - &nu, &weight);
        of.conjugate.argument = Some(log(&nu) - log(&weight - &nu));
        of.bound(Some(Expr::default()), Some(weight));
    }

    fn curve(&self, _: &[Expr]) -> Option<Curve> {
        let settings = Expr::default();
        Some(Curve { settings, value: |u, _| softplus(u), argument: |nu, _| nu.ln() - (-nu).ln_1p() })
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let (t, share) =
            (problem.auxiliary(operands[0].dimensions()), problem.auxiliary(operands[0].dimensions()));
        problem.require(Relation::exponential_cone(-&t, 1.0, &share));
        problem.require(Relation::exponential_cone(&operands[0] - &t, 1.0, 1.0 - share));
        t
    }
}
