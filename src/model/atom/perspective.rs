//! The perspective `y·F(x/y)` of an atom, for `y ≥ 0`. Duals hold it where the weight of a term is a multiplier.
//!
//! Its conic form is the atom's own, with `y` in the place of 1. It is the maximum of `νx − σy` over `σ ≥ F*(ν)`.

use std::sync::Arc;

use super::{Atom, AtomKind, Conjugator, Curvature, Domain, Homogeneity, Monotonicity};
use crate::model::expr::Op;
use crate::model::{Expr, Problem, Relation};

/// At `y = 0` the perspective is its limit, which this stands in for. It is large enough for the square of `x/y` to stay finite.
const VANISHING: f64 = 1e-150;

/// An atom of one operand that has a perspective. Its price must have the atom's shape.
pub(super) trait Homogenised: Atom + Copy + 'static {
    const NAME_OF_PERSPECTIVE: &'static str;

    fn of(self, x: Expr) -> Expr;

    fn conic_form_over(self, problem: &mut Problem, x: &Expr, y: &Expr) -> Expr;
}

/// `y` has the shape of the atom's value. If it has no variables, it must be positive.
pub(super) fn perspective(atom: impl Homogenised, x: &Expr, y: &Expr) -> Expr {
    match y.is_data() {
        true if y.as_uniform().is_none()
            && let Some(quotient) = atom.as_quotient(&[x.clone(), y.clone()]) =>
        {
            quotient
        }
        true => y.times(&atom.of(x / y)),
        false => {
            Expr::node(Op::Atom(Arc::new(Perspective(atom)), [x.clone(), y.clone()].into()), y.dimensions())
        }
    }
}

struct Perspective<A>(A);

/// `x/y`, and `y`.
fn ratios(operands: &[Arc<[f64]>]) -> (Arc<[f64]>, Vec<f64>) {
    let y = Vec::from_iter(operands[1].iter().map(|y| y.max(VANISHING)));
    (operands[0].iter().zip(y.iter().cycle()).map(|(x, y)| x / y).collect(), y)
}

impl<A: Homogenised> Atom for Perspective<A> {
    fn name(&self) -> &'static str {
        A::NAME_OF_PERSPECTIVE
    }

    fn settings(&self) -> Vec<f64> {
        self.0.settings()
    }

    fn kind(&self) -> Option<AtomKind> {
        (self.0.kind() == Some(AtomKind::Exp)).then_some(AtomKind::ExpPerspective)
    }

    fn curvature(&self) -> Curvature {
        self.0.curvature()
    }

    fn monotonicity(&self, operand: usize) -> Monotonicity {
        if operand == 0 { self.0.monotonicity(0) } else { Monotonicity::Nonmonotonic }
    }

    fn homogeneity(&self, operand: usize) -> Option<Homogeneity> {
        self.0.homogeneity(0).filter(|_| operand == 0)
    }

    fn is_nonnegative(&self, operands: &[bool]) -> bool {
        self.0.is_nonnegative(&operands[..1])
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        let ((ratios, y), outside) = (ratios(operands), self.curvature().sign() * f64::INFINITY);
        let values = self.0.value(&[ratios]).into_iter().zip(y).zip(operands[1].iter());
        values.map(|((value, y), &given)| if given < 0.0 { outside } else { y * value }).collect()
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        let (ratios, y) = ratios(operands);
        let at = [ratios];
        let (by_x, mut by_y) = (self.0.derivatives(&at).swap_remove(0), self.0.value(&at));
        for (k, (slope, ratio)) in by_x.iter().zip(at[0].iter()).enumerate() {
            by_y[k % y.len()] -= slope * ratio;
        }
        vec![by_x, by_y]
    }

    fn as_quotient(&self, operands: &[Expr]) -> Option<Expr> {
        Some(
            self.0
                .as_quotient(operands)
                .unwrap_or_else(|| operands[1].times(&self.0.of((&operands[0] / &operands[1]).simplified()))),
        )
    }

    fn domain(&self, operands: &[Expr]) -> Vec<Relation> {
        [self.0.domain(&operands[..1]), vec![Relation::at_least(&operands[1], 0.0)]].concat()
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        self.0.conic_form_over(problem, &operands[0], &operands[1])
    }

    fn conjugate(&self, operands: &[Expr], of: &mut Conjugator<'_>) {
        self.0.conjugate(&operands[..1], of);
        let (price, sigma) = (std::mem::take(&mut of.conjugate.price), of.slope(&-&operands[1], Domain::All));
        of.conjugate.constraints.push(Relation::at_most(price, sigma));
        of.conjugate.gauge = None;
        (of.conjugate.argument, of.conjugate.divisor) = (None, None);
    }
}
