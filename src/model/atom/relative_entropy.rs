//! `x·log(x/y) ≤ t` is `(−t, x, y)` in the exponential cone.

use std::sync::Arc;

use super::{Atom, AtomKind, Conjugate, Curve, Domain, Monotonicity, each, entrywise, exp};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// `x·log(x/y)`, entry by entry, for `x ≥ 0` and `y > 0`. Convex, and decreasing in `y`.
#[track_caller]
pub fn rel_entropy(x: impl ToExpr, y: impl ToExpr) -> Expr {
    entrywise(RelativeEntropy, [x.to_expr(), y.to_expr()])
}

/// `−x·log x`, entry by entry, for `x ≥ 0`. Concave.
#[track_caller]
pub fn entropy(x: impl ToExpr) -> Expr {
    -rel_entropy(x, 1.0)
}

/// `x·log(x/y) − x + y`, entry by entry. Convex.
#[track_caller]
pub fn kl_div(x: impl ToExpr, y: impl ToExpr) -> Expr {
    let (x, y) = (x.to_expr(), y.to_expr());
    rel_entropy(&x, &y) - x + y
}

fn term(x: f64, y: f64) -> f64 {
    match x {
        0.0 if y >= 0.0 => 0.0,
        0.0.. if y > 0.0 => x * (x / y).ln(),
        _ => f64::INFINITY,
    }
}

struct RelativeEntropy;

impl Atom for RelativeEntropy {
    fn name(&self) -> &'static str {
        "rel_entropy"
    }

    fn kind(&self) -> Option<AtomKind> {
        Some(AtomKind::RelativeEntropy)
    }

    fn monotonicity(&self, operand: usize) -> Monotonicity {
        [Monotonicity::Nonmonotonic, Monotonicity::Decreasing][operand]
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        operands[0].iter().zip(operands[1].iter()).map(|(&x, &y)| term(x, y)).collect()
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        let ratios: Vec<f64> =
            operands[0].iter().zip(operands[1].iter()).map(|(x, y)| x / y.max(0.0)).collect();
        vec![each(&ratios, |ratio| ratio.ln() + 1.0), each(&ratios, |ratio| -ratio)]
    }

    /// For a positive number `y`, of which the term is `y` times the same of `x/y` and 1.
    fn conjugate(&self, operands: &[Expr], weight: &Expr) -> Option<Conjugate> {
        let y = operands[1].as_uniform().filter(|&y| y > 0.0)?;
        let price = |nu: &Expr, w: &Expr| w.inner_product(&exp(nu / w - 1.0));
        Some(Conjugate::smooth(&operands[0] / y, &weight.scaled(y), Domain::All, price, |nu, w| {
            exp(nu / w - 1.0)
        }))
    }

    fn curve(&self, operands: &[Expr]) -> Option<Curve> {
        Some(Curve {
            scale: operands[1].as_uniform()?,
            value: |u| term(u, 1.0),
            argument: |nu| (nu - 1.0).exp(),
        })
    }

    fn domain(&self, operands: &[Expr]) -> Vec<Relation> {
        operands.iter().map(|operand| Relation::at_least(operand, 0.0)).collect()
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let t = problem.auxiliary(operands[0].dimensions());
        problem.require(Relation::exponential_cone(-&t, &operands[0], &operands[1]));
        t
    }
}
