//! A sum as a list of terms, and the factor that they share.

use super::{Expr, Shape};

/// A coefficient and what it multiplies. A number multiplies an expression of ones.
pub(crate) type Term = (f64, Expr);

pub(crate) fn sum_of_terms(terms: impl IntoIterator<Item = Term>, shape: Shape) -> Expr {
    terms.into_iter().fold(Expr::zeros(shape), |sum, (coefficient, term)| sum.plus(&term.scaled(coefficient)))
}

/// The size that all the coefficients have, if they have one. With `takes_sign`, it is negative if they all are.
pub(super) fn common_factor(terms: &[Term], takes_sign: bool) -> f64 {
    let Some((first, _)) = terms.first().filter(|_| terms.iter().any(|term| term.1.as_uniform().is_none()))
    else {
        return 1.0;
    };
    let size = if terms.iter().all(|term| term.0.abs() == first.abs()) { first.abs() } else { 1.0 };
    if takes_sign && terms.iter().all(|term| term.0 < 0.0) { -size } else { size }
}

pub(super) fn divided(terms: &[Term], factor: f64, whole: &Expr) -> Expr {
    sum_of_terms(
        terms.iter().map(|(coefficient, term)| (coefficient / factor, term.clone())),
        whole.dimensions(),
    )
}

/// The common factor of a sum of these terms, and the sum over that.
pub(super) fn without_factor(terms: &[Term], whole: &Expr) -> (f64, Expr) {
    match common_factor(terms, true) {
        1.0 => (1.0, whole.clone()),
        factor => (factor, divided(terms, factor, whole)),
    }
}
