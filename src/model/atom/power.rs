//! Powers, each as one power cone for each entry.

use std::sync::Arc;

use super::{Atom, AtomKind, Curvature, Monotonicity, each, entrywise, unfit};
use crate::model::{Expr, Problem, Relation, ToExpr};

/// `xᵖ`, entry by entry.
///
/// | exponent | means | curvature |
/// | --- | --- | --- |
/// | `p > 1` | `\|x\|ᵖ`, for any `x` | convex |
/// | `0 < p < 1` | `xᵖ`, for `x ≥ 0` | concave and increasing |
/// | `p < 0` | `xᵖ`, for `x > 0` | convex and decreasing |
#[track_caller]
pub fn power(x: impl ToExpr, p: f64) -> Expr {
    let x = x.to_expr();
    match p {
        1.0 => x,
        2.0 => x.squared(),
        _ if (1e-15..1e15).contains(&p.abs()) => entrywise(Power(p), [x]),
        _ => unfit("power", "an exponent between 1e-15 and 1e15 in size"),
    }
}

/// `√x`, entry by entry, for `x ≥ 0`. Concave and increasing; but the root of a sum of squares is taken for
/// the norm that it is, and is convex.
#[track_caller]
pub fn sqrt(x: impl ToExpr) -> Expr {
    power(x, 0.5)
}

/// `1/x`, entry by entry, for `x > 0`. Convex and decreasing.
#[track_caller]
pub fn inv_pos(x: impl ToExpr) -> Expr {
    power(x, -1.0)
}

struct Power(f64);

impl Atom for Power {
    fn name(&self) -> &'static str {
        if self.0 == 0.5 { "sqrt" } else { "power" }
    }

    fn settings(&self) -> Vec<f64> {
        Vec::from_iter((self.0 != 0.5).then_some(self.0))
    }

    fn kind(&self) -> Option<AtomKind> {
        Some(if self.0 == 0.5 { AtomKind::SquareRoot } else { AtomKind::Power })
    }

    fn curvature(&self) -> Curvature {
        if (0.0..1.0).contains(&self.0) { Curvature::Concave } else { Curvature::Convex }
    }

    fn monotonicity(&self, _: usize) -> Monotonicity {
        match self.0 {
            1.0.. => Monotonicity::SignDependent,
            0.0.. => Monotonicity::Increasing,
            _ => Monotonicity::Decreasing,
        }
    }

    fn is_nonnegative(&self, _: &[bool]) -> bool {
        true
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        each(&operands[0], |x| {
            if self.0 > 1.0 || x >= 0.0 {
                x.abs().powf(self.0)
            } else {
                self.curvature().sign() * f64::INFINITY
            }
        })
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        vec![each(&operands[0], |x| {
            if self.0 > 1.0 || x >= 0.0 { self.0 * x.abs().powf(self.0 - 1.0) * x.signum() } else { f64::NAN }
        })]
    }

    fn domain(&self, operands: &[Expr]) -> Vec<Relation> {
        Vec::from_iter((self.0 < 1.0).then(|| Relation::at_least(&operands[0], 0.0)))
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let (x, p, t) = (&operands[0], self.0, problem.auxiliary(operands[0].dimensions()));
        problem.require(match p {
            1.0.. => Relation::power_cone(&t, 1.0, x, p.recip()),
            0.0.. => Relation::power_cone(x, 1.0, &t, p),
            _ => Relation::power_cone(&t, x, 1.0, (1.0 - p).recip()),
        });
        t
    }
}
