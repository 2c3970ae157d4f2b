//! Powers, each as one power cone for each entry. The conjugate is a power with the exponent `p/(p − 1)`.

use std::sync::Arc;

use super::perspective::{Homogenised, perspective};
use super::{
    Atom, AtomKind, Conjugator, Curvature, Curve, Domain, Homogeneity, Monotonicity, each, entrywise, unfit,
};
use crate::cone::Cone;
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

/// `x²/y`, entry by entry, for `y` of the same shape.
pub(super) fn squares_over(x: &Expr, y: &Expr) -> Expr {
    perspective(Power(2.0), x, y)
}

/// `√(xy)` likewise.
pub(super) fn root_of_product(x: &Expr, y: &Expr) -> Expr {
    perspective(Power(0.5), x, y)
}

#[derive(Clone, Copy)]
struct Power(f64);

impl Atom for Power {
    fn name(&self) -> &'static str {
        if self.0 == 0.5 { "sqrt" } else { "power" }
    }

    fn settings(&self) -> Vec<f64> {
        Vec::from_iter((self.0 != 0.5).then_some(self.0))
    }

    fn kind(&self) -> Option<AtomKind> {
        Some(if self.0 == 0.5 { AtomKind::SquareRoot } else { AtomKind::Power(self.0) })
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

    fn homogeneity(&self, _: usize) -> Option<Homogeneity> {
        Some(Homogeneity { degree: self.0, is_even: self.0 > 1.0 })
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

    /// `y·(x/y)²` reads better as `x²/y`, `y·√(x/y)` as `√(xy)`, and `y/(x/y)` as `y²/x`.
    fn as_quotient(&self, operands: &[Expr]) -> Option<Expr> {
        match (self.0, operands) {
            (2.0, [x, y]) => Some(x.squared() / y),
            (-1.0, [x, y]) => Some(y.squared().times(&inv_pos(x))),
            (0.5, [x, y]) => Some(sqrt(x.times(y))),
            _ => None,
        }
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        self.conic_form_over(problem, &operands[0], &1.0.into())
    }

    /// Below an exponent of 1 the term decreases, so the slope is on `−x`.
    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        let (x, p) = (&operands[0], self.0);
        let nu = match p {
            1.0.. => of.slope(x, Domain::All),
            0.0.. => of.slope(&-x, Domain::Positive),
            _ => of.slope(&-x, Domain::Nonnegative),
        };
        let ratio = nu.scaled(p.abs().recip());
        of.conjugate.price =
            (p - 1.0).abs().copysign(p) * perspective(Self(p / (p - 1.0)), &ratio, &of.weight);
        of.conjugate.argument = (p < 1.0).then(|| -power(ratio / &of.weight, (p - 1.0).recip()));
    }

    fn curve(&self, _: &[Expr]) -> Option<Curve> {
        let value = |u: f64, p: f64| match p {
            1.0.. => u.abs().powf(p),
            _ if u > 0.0 => f64::INFINITY,
            _ => -p.signum() * u.abs().powf(p),
        };
        let argument = |nu: f64, p: f64| match (nu / p).abs().powf((p - 1.0).recip()) {
            size if p > 1.0 => size.copysign(nu),
            // A negative power only tends to its floor. It is within rounding of that here, if `f64` reaches so far.
            _ if p < 0.0 && nu == 0.0 => {
                Some(-f64::EPSILON.powf(p.recip())).filter(|u| u.is_finite()).unwrap_or(f64::NAN)
            }
            size => -size,
        };
        Some(Curve { settings: self.0.into(), value, argument })
    }
}

impl Homogenised for Power {
    const NAME_OF_PERSPECTIVE: &'static str = "power_perspective";

    fn of(self, x: Expr) -> Expr {
        power(x, self.0)
    }

    fn conic_form_over(self, problem: &mut Problem, x: &Expr, y: &Expr) -> Expr {
        let (p, t) = (self.0, problem.auxiliary(x.dimensions()));
        problem.require(match p {
            2.0 => Relation::in_triples(Cone::SecondOrder(3), [&t + y, &t - y, 2.0 * x]),
            1.0.. => Relation::power_cone(&t, y, x, p.recip()),
            0.0.. => Relation::power_cone(x, y, &t, p),
            _ => Relation::power_cone(&t, x, y, (1.0 - p).recip()),
        });
        t
    }
}
