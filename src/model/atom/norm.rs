//! `‖x‖₂ ≤ t` is a second-order cone. For other `p`, `|xᵢ| ≤ rᵢ^(1/p)·t^(1 − 1/p)` with `Σ rᵢ = t`.

use std::sync::Arc;

use super::{Atom, Monotonicity, abs, each, max, scalar, unfit};
use crate::linalg::vector;
use crate::model::expr::Shape;
use crate::model::{Expr, Problem, Relation, ToExpr};

/// The Euclidean norm of all entries, which for a matrix is the Frobenius norm. Convex.
#[track_caller]
pub fn norm(x: impl ToExpr) -> Expr {
    norm_p(x, 2.0)
}

/// `Σ |xᵢ|` over all entries. Convex.
#[track_caller]
pub fn norm_1(x: impl ToExpr) -> Expr {
    abs(x).summed()
}

/// The largest `|xᵢ|`. Convex.
#[track_caller]
pub fn norm_inf(x: impl ToExpr) -> Expr {
    max(abs(x))
}

/// `(Σ |xᵢ|ᵖ)^(1/p)` over all entries, for `1 ≤ p ≤ ∞`. Convex.
#[track_caller]
pub fn norm_p(x: impl ToExpr, p: f64) -> Expr {
    match p {
        1.0 => norm_1(x),
        f64::INFINITY => norm_inf(x),
        1.0.. => scalar(Norm(p), [x.to_expr()]),
        _ => unfit("norm_p", "a p of at least 1"),
    }
}

struct Norm(f64);

impl Atom for Norm {
    fn name(&self) -> &'static str {
        if self.0 == 2.0 { "norm" } else { "norm_p" }
    }

    fn settings(&self) -> Vec<f64> {
        Vec::from_iter((self.0 != 2.0).then_some(self.0))
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        Monotonicity::SignDependent
    }

    fn is_nonnegative(&self, _: &[bool]) -> bool {
        true
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        // Divided by the largest entry, so that no power overflows.
        let top = vector::norm_inf(&operands[0]);
        let powers = operands[0].iter().map(|x| (x.abs() / top).powf(self.0));
        vec![if top.is_normal() { top * powers.sum::<f64>().powf(self.0.recip()) } else { top }]
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        let norm = self.value(operands)[0];
        vec![each(
            &operands[0],
            |x| if x == 0.0 { 0.0 } else { (x.abs() / norm).powf(self.0 - 1.0).copysign(x) },
        )]
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = problem.auxiliary(Shape::SCALAR);
        if self.0 == 2.0 {
            problem.require(Relation::second_order_cone(&t, &operands[0]));
        } else {
            let shares = problem.auxiliary(operands[0].dimensions());
            problem.require(Relation::power_cone(&shares, &t, &operands[0], self.0.recip()));
            problem.require(Relation::equal(shares.summed(), &t));
        }
        t
    }
}
