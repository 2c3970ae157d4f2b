//! The sum of the `k` largest entries is the least of `kt + Σ max(xᵢ − t, 0)` over `t`.

use std::sync::Arc;

use super::{Atom, Monotonicity, pos, scalar, unfit};
use crate::model::expr::Shape;
use crate::model::{Expr, Problem, Relation, ToExpr};

/// The sum of the `count` largest entries. Convex and increasing.
#[track_caller]
pub fn sum_largest(x: impl ToExpr, count: usize) -> Expr {
    let x = x.to_expr();
    if x.check().is_ok() && !(1..=x.len()).contains(&count) {
        unfit("sum_largest", "a count from 1 to the number of entries")
    } else {
        scalar(Largest(count), [x])
    }
}

/// The largest entry. Convex and increasing.
#[track_caller]
pub fn max(x: impl ToExpr) -> Expr {
    scalar(Largest(1), [x.to_expr()])
}

/// The smallest entry. Concave and increasing.
#[track_caller]
pub fn min(x: impl ToExpr) -> Expr {
    -max(-x.to_expr())
}

struct Largest(usize);

impl Atom for Largest {
    fn name(&self) -> &'static str {
        if self.0 == 1 { "max" } else { "sum_largest" }
    }

    fn settings(&self) -> Vec<f64> {
        Vec::from_iter((self.0 > 1).then_some(self.0 as f64))
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::Increasing
    }

    fn is_nonnegative(&self, operands: &[bool]) -> bool {
        operands[0]
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        let mut entries = operands[0].to_vec();
        entries.select_nth_unstable_by(self.0 - 1, |a, b| b.total_cmp(a));
        vec![entries[..self.0].iter().sum()]
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        let (mut places, mut slopes) = (Vec::from_iter(0..operands[0].len()), vec![0.0; operands[0].len()]);
        places.select_nth_unstable_by(self.0 - 1, |&a, &b| operands[0][b].total_cmp(&operands[0][a]));
        places[..self.0].iter().for_each(|&k| slopes[k] = 1.0);
        vec![slopes]
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = problem.auxiliary(Shape::SCALAR);
        if self.0 > 1 {
            return self.0 as f64 * &t + pos(&operands[0] - &t).summed();
        }
        problem.require(Relation::at_most(&operands[0] - &t, 0.0));
        t
    }
}
