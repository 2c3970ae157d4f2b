//! The sum of the `k` largest entries is the least of `kt + Σ max(xᵢ − t, 0)` over `t`. It is also the maximum of `νᵀx` over
//! `0 ≤ ν ≤ 1` with `Σν = k`.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{Atom, Conjugator, Domain, Homogeneity, Monotonicity, Piece, Scope, pos, unfit};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// The sum of the `count` largest entries. Convex and increasing.
#[track_caller]
pub fn sum_largest(x: impl ToExpr, count: usize) -> Expr {
    sum_largest_in(Scope::Whole, x.to_expr(), count)
}

/// The largest entry. Convex and increasing.
#[track_caller]
pub fn max(x: impl ToExpr) -> Expr {
    sum_largest(x, 1)
}

/// The smallest entry. Concave and increasing.
#[track_caller]
pub fn min(x: impl ToExpr) -> Expr {
    -max(-x.to_expr())
}

#[track_caller]
pub(super) fn sum_largest_in(scope: Scope, x: Expr, count: usize) -> Expr {
    if x.check().is_ok() && !(1..=scope.length(x.len()).max(1)).contains(&count) {
        unfit("sum_largest", "a count from 1 to the number of entries")
    } else {
        scope.apply(Largest { count, scope }, x)
    }
}

struct Largest {
    count: usize,
    scope: Scope,
}

impl Atom for Largest {
    fn name(&self) -> &'static str {
        if self.count == 1 { "max" } else { "sum_largest" }
    }

    fn settings(&self) -> Vec<f64> {
        Vec::from_iter((self.count > 1).then_some(self.count as f64))
    }

    fn scope(&self) -> Scope {
        self.scope
    }

    fn piece(&self) -> Option<Piece> {
        Some(Piece::Largest(self.count))
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::Increasing
    }

    fn homogeneity(&self, _: usize) -> Option<Homogeneity> {
        Some(Homogeneity { degree: 1.0, is_even: false })
    }

    fn is_nonnegative(&self, operands: &[bool]) -> bool {
        operands[0]
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        self.scope.values(&operands[0], |x| {
            x.select_nth_unstable_by(self.count - 1, |a, b| b.total_cmp(a));
            x[..self.count].iter().sum()
        })
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        self.scope.derivatives(&operands[0], |x| {
            let (mut places, mut slopes) = (Vec::from_iter(0..x.len()), vec![0.0; x.len()]);
            places.select_nth_unstable_by(self.count - 1, |&a, &b| x[b].total_cmp(&x[a]));
            places[..self.count].iter().for_each(|&k| slopes[k] = 1.0);
            slopes
        })
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = problem.auxiliary(self.scope.shape(&operands[0]));
        if self.count > 1 {
            return self.count as f64 * &t + self.scope.sums(&pos(&operands[0] - &t));
        }
        problem.require(Relation::at_most(&operands[0] - &t, 0.0));
        t
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let nu = of.slope(&operands[0], Domain::All);
        of.bound(Some(Expr::default()), (self.count > 1).then(|| of.weight.clone()));
        of.gauge(self.scope.sums(&nu), Ordering::Equal, of.weight.scaled(self.count as f64));
    }
}
