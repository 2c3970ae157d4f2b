//! `x·log(x/y) ≤ t` is `(−t, x, y)` in the exponential cone. It is the maximum of `νx − σy` over `σ ≥ exp(ν − 1)`.

use std::sync::Arc;

use super::exp::Exp;
use super::log::price_of_log;
use super::perspective::perspective;
use super::{Atom, AtomKind, Conjugator, Curve, Domain, Monotonicity, each, entrywise, exp};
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

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let (x, y, weight) = (&operands[0], &operands[1], of.weight.clone());
        if x.is_data() {
            // As in a likelihood, it is `−x·log y` and a constant.
            let sigma = of.slope(&-y, Domain::Nonnegative);
            of.bound(Some(Expr::default()), None);
            of.conjugate.price = x.times(&price_of_log(&sigma, &weight));
            return;
        }
        let nu = of.slope(x, Domain::All);
        let least = perspective(Exp, &(&nu - &weight), &weight);
        if y.is_data() {
            of.conjugate.price = y.times(&least);
            of.conjugate.argument = Some(y.times(&exp(nu / weight - 1.0)));
        } else {
            let sigma = of.slope(&-y, Domain::All);
            of.conjugate.constraints.push(Relation::at_most(least, sigma));
        }
    }

    fn curve(&self, operands: &[Expr]) -> Option<Curve> {
        let settings = Some(operands[1].clone()).filter(Expr::is_data)?;
        Some(Curve {
            settings,
            value: term,
            argument: |nu, y| if y >= 0.0 { y * (nu - 1.0).exp() } else { f64::NAN },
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
