//! The Huber function is the least of `u² + 2m|x − u|` over `u`.

use std::sync::Arc;

use super::{Atom, Conjugator, Monotonicity, Piece, Ramp, abs, each, entrywise, unfit};
use crate::model::{Expr, Problem, ToExpr};

/// Entry by entry, `x²` up to `|x| = threshold` and `threshold·(2|x| − threshold)` beyond. Convex.
#[track_caller]
pub fn huber(x: impl ToExpr, threshold: f64) -> Expr {
    if threshold > 0.0 && threshold.is_finite() {
        entrywise(Huber(threshold), [x.to_expr()])
    } else {
        unfit("huber", "a positive, finite threshold")
    }
}

struct Huber(f64);

impl Atom for Huber {
    fn name(&self) -> &'static str {
        "huber"
    }

    fn settings(&self) -> Vec<f64> {
        vec![self.0]
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::SignDependent
    }

    fn is_nonnegative(&self, _: &[bool]) -> bool {
        true
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        each(&operands[0], |x| if x.abs() <= self.0 { x * x } else { self.0 * (2.0 * x.abs() - self.0) })
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        vec![each(&operands[0], |x| 2.0 * x.clamp(-self.0, self.0))]
    }

    fn piece(&self) -> Option<Piece> {
        Some(Piece::Huber(self.0))
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let inner = problem.auxiliary(operands[0].dimensions());
        inner.squared() + 2.0 * self.0 * abs(&operands[0] - &inner)
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        of.ramp(Ramp::abs(&operands[0]), Some(of.weight.scaled(2.0 * self.0)), true);
    }
}
