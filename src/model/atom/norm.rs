//! `‖x‖₂ ≤ t` is a second-order cone. For other `p`, `|xᵢ| ≤ rᵢ^(1/p)·t^(1 − 1/p)` with `Σ rᵢ = t`.
//!
//! A norm is the maximum of `νᵀx` over the unit ball of its dual norm, whose exponent is `p/(p − 1)`.

use std::cmp::Ordering;
use std::sync::Arc;

use super::largest::sum_largest_in;
use super::{Atom, AtomKind, Conjugator, Domain, Homogeneity, Monotonicity, Scope, abs, each, unfit};
use crate::linalg::vector;
use crate::model::{Expr, Problem, Relation, ToExpr};

/// The Euclidean norm of all entries, which for a matrix is the Frobenius norm. Convex.
#[track_caller]
pub fn norm(x: impl ToExpr) -> Expr {
    norm_p(x, 2.0)
}

/// `Σ |xᵢ|` over all entries. Convex.
#[track_caller]
pub fn norm_1(x: impl ToExpr) -> Expr {
    norm_p(x, 1.0)
}

/// The largest `|xᵢ|`. Convex.
#[track_caller]
pub fn norm_inf(x: impl ToExpr) -> Expr {
    norm_p(x, f64::INFINITY)
}

/// `(Σ |xᵢ|ᵖ)^(1/p)` over all entries, for `1 ≤ p ≤ ∞`. Convex.
#[track_caller]
pub fn norm_p(x: impl ToExpr, p: f64) -> Expr {
    norm_in(Scope::Whole, x.to_expr(), p)
}

#[track_caller]
pub(super) fn norm_in(scope: Scope, x: Expr, p: f64) -> Expr {
    match p {
        1.0 => scope.sums(&abs(x)),
        f64::INFINITY => sum_largest_in(scope, abs(x), 1),
        1.0.. => scope.apply(Norm { p, scope }, x),
        _ => unfit("norm_p", "a p of at least 1"),
    }
}

struct Norm {
    p: f64,
    scope: Scope,
}

impl Norm {
    fn of(&self, x: &[f64]) -> f64 {
        // Divided by the largest entry, so that no power overflows.
        let top = vector::norm_inf(x);
        let powers = x.iter().map(|x| (x.abs() / top).powf(self.p));
        if top.is_normal() { top * powers.sum::<f64>().powf(self.p.recip()) } else { top }
    }
}

impl Atom for Norm {
    fn name(&self) -> &'static str {
        if self.p == 2.0 { "norm" } else { "norm_p" }
    }

    fn settings(&self) -> Vec<f64> {
        Vec::from_iter((self.p != 2.0).then_some(self.p))
    }

    fn kind(&self) -> Option<AtomKind> {
        (self.p == 2.0).then_some(AtomKind::EuclideanNorm)
    }

    fn scope(&self) -> Scope {
        self.scope
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::SignDependent
    }

    fn homogeneity(&self, _: usize) -> Option<Homogeneity> {
        Some(Homogeneity::OF_NORM)
    }

    fn is_nonnegative(&self, _: &[bool]) -> bool {
        true
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        self.scope.values(&operands[0], |x| self.of(x))
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        self.scope.derivatives(&operands[0], |x| {
            let norm = self.of(x);
            each(x, |x| if x == 0.0 { 0.0 } else { (x.abs() / norm).powf(self.p - 1.0).copysign(x) })
        })
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = problem.auxiliary(self.scope.shape(&operands[0]));
        if self.p == 2.0 {
            problem.require(Relation::second_order_cones(t.clone(), operands[0].clone()));
        } else {
            let shares = problem.auxiliary(operands[0].dimensions());
            problem.require(Relation::power_cone(&shares, &t, &operands[0], self.p.recip()));
            problem.require(Relation::equal(self.scope.sums(&shares), &t));
        }
        t
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let nu = of.slope(&operands[0], Domain::All);
        of.gauge(norm_in(self.scope, nu, self.p / (self.p - 1.0)), Ordering::Less, of.weight.clone());
    }
}
