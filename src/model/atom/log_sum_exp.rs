//! `log Σ exp(xᵢ) ≤ t` is `Σ exp(xᵢ − t) ≤ 1`.

use std::sync::Arc;

use super::{Atom, Monotonicity, each, scalar};
use crate::model::expr::Shape;
use crate::model::{Expr, Problem, Relation, ToExpr};

/// `log Σ exp(xᵢ)` over all entries. Convex and increasing.
#[track_caller]
pub fn log_sum_exp(x: impl ToExpr) -> Expr {
    scalar(LogSumExp, [x.to_expr()])
}

struct LogSumExp;

impl Atom for LogSumExp {
    fn name(&self) -> &'static str {
        "log_sum_exp"
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::Increasing
    }

    fn is_nonnegative(&self, operands: &[bool]) -> bool {
        operands[0]
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        let top = operands[0].iter().copied().fold(f64::NEG_INFINITY, f64::max);
        vec![if top.is_finite() {
            top + operands[0].iter().map(|x| (x - top).exp()).sum::<f64>().ln()
        } else {
            top
        }]
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        let total = self.value(operands)[0];
        vec![each(&operands[0], |x| (x - total).exp())]
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let (t, shares) = (problem.auxiliary(Shape::SCALAR), problem.auxiliary(operands[0].dimensions()));
        problem.require(Relation::exponential_cone(&operands[0] - &t, 1.0, &shares));
        problem.require(Relation::at_most(shares.summed(), 1.0));
        t
    }
}
