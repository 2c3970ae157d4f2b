//! `exp(x) ≤ t` is `(x, 1, t)` in the exponential cone. The conjugate is `ν·log ν − ν`.

use std::sync::Arc;

use super::perspective::Homogenised;
use super::{Atom, AtomKind, Conjugator, Curve, Domain, Monotonicity, each, entrywise, log, rel_entropy};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// `eˣ`, entry by entry. Convex and increasing.
#[track_caller]
pub fn exp(x: impl ToExpr) -> Expr {
    entrywise(Exp, [x.to_expr()])
}

#[derive(Clone, Copy)]
pub(super) struct Exp;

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

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        self.conic_form_over(problem, &operands[0], &1.0.into())
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let nu = of.slope(&operands[0], Domain::Nonnegative);
        of.conjugate.price = rel_entropy(&nu, &of.weight) - &nu;
        of.conjugate.argument = Some(log(nu / &of.weight));
    }

    fn curve(&self, _: &[Expr]) -> Option<Curve> {
        Some(Curve { settings: Expr::default(), value: |u, _| u.exp(), argument: |nu, _| nu.ln() })
    }
}

impl Homogenised for Exp {
    const NAME_OF_PERSPECTIVE: &'static str = "exp_perspective";

    fn of(self, x: Expr) -> Expr {
        exp(x)
    }

    fn conic_form_over(self, problem: &mut Problem, x: &Expr, y: &Expr) -> Expr {
        let t = problem.auxiliary(x.dimensions());
        problem.require(Relation::exponential_cone(x, y, &t));
        t
    }
}
