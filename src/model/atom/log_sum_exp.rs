//! `log Σ exp(xᵢ) ≤ t` is `Σ exp(xᵢ − t) ≤ 1`. The conjugate is the negative entropy, on the simplex.

use std::cmp::Ordering;
use std::sync::Arc;

use super::perspective::{Homogenised, perspective};
use super::{Atom, Conjugator, Domain, Monotonicity, Scope, each, rel_entropy};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// `log Σ exp(xᵢ)` over all entries. Convex and increasing.
#[track_caller]
pub fn log_sum_exp(x: impl ToExpr) -> Expr {
    log_sum_exp_in(Scope::Whole, x.to_expr())
}

#[track_caller]
pub(super) fn log_sum_exp_in(scope: Scope, x: Expr) -> Expr {
    scope.apply(LogSumExp(scope), x)
}

/// `y·log Σ exp(x/y)`, for a scalar `y ≥ 0`.
pub(crate) fn log_sum_exp_over(x: &Expr, y: &Expr) -> Expr {
    perspective(LogSumExp(Scope::Whole), x, y)
}

fn total(x: &[f64]) -> f64 {
    let top = x.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if top.is_finite() { top + x.iter().map(|x| (x - top).exp()).sum::<f64>().ln() } else { top }
}

#[derive(Clone, Copy)]
struct LogSumExp(Scope);

impl Atom for LogSumExp {
    fn name(&self) -> &'static str {
        "log_sum_exp"
    }

    fn scope(&self) -> Scope {
        self.0
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::Increasing
    }

    fn is_nonnegative(&self, operands: &[bool]) -> bool {
        operands[0]
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        self.0.values(&operands[0], |x| total(x))
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        self.0.derivatives(&operands[0], |x| {
            let total = total(x);
            each(x, |x| (x - total).exp())
        })
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        self.conic_form_over(problem, &operands[0], &1.0.into())
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let nu = of.slope(&operands[0], Domain::Nonnegative);
        of.bound(Some(Expr::default()), None);
        of.conjugate.price = rel_entropy(&nu, &of.weight).summed();
        of.gauge(self.0.sums(&nu), Ordering::Equal, of.weight.clone());
    }
}

impl Homogenised for LogSumExp {
    const NAME_OF_PERSPECTIVE: &'static str = "log_sum_exp_perspective";

    fn of(self, x: Expr) -> Expr {
        log_sum_exp_in(self.0, x)
    }

    fn conic_form_over(self, problem: &mut Problem, x: &Expr, y: &Expr) -> Expr {
        let (t, shares) = (problem.auxiliary(self.0.shape(x)), problem.auxiliary(x.dimensions()));
        problem.require(Relation::exponential_cone(x - &t, y, &shares));
        problem.require(Relation::at_most(self.0.sums(&shares), y));
        t
    }
}
