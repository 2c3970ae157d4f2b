//! An entrywise convex term as the maximum of its tangents.

use crate::model::Expr;

/// An expression in the slopes `ν`.
pub(crate) type OfSlopes = Box<dyn Fn(&Expr) -> Expr>;

/// `Σ weight∘F = max over lower ≤ ν ≤ upper of ⟨ν, operand⟩ − price(ν)`, where `price` is the conjugate.
pub(crate) struct Conjugate {
    /// Affine, and of the term's shape.
    pub(crate) operand: Expr,
    pub(crate) lower: Option<Expr>,
    pub(crate) upper: Option<Expr>,
    pub(crate) price: OfSlopes,
    pub(crate) domain: Domain,
    /// The gradient of the price, which is the operand's value wherever `ν` is inside its limits. A price with a
    /// kink has none.
    pub(crate) argument: Option<OfSlopes>,
}

/// A smooth term at a weight of 1, as `scale·value(u)` of its conjugate's operand `u`.
#[derive(Clone, Copy)]
pub(crate) struct Curve {
    pub(crate) scale: f64,
    pub(crate) value: fn(f64) -> f64,
    /// Where `value` has a given slope.
    pub(crate) argument: fn(f64) -> f64,
}

/// Where a price is finite, apart from the limits. The atoms that it is written with say so to a solver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Domain {
    All,
    Nonnegative,
    Positive,
}

/// The atoms that are linear or quadratic in pieces, whose compositions are fused before a conjugate is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Piece {
    Abs,
    Maximum,
    /// With its threshold.
    Huber(f64),
}

impl Conjugate {
    /// Of a smooth term.
    pub(super) fn smooth(
        operand: Expr,
        weight: &Expr,
        domain: Domain,
        price: fn(&Expr, &Expr) -> Expr,
        argument: fn(&Expr, &Expr) -> Expr,
    ) -> Self {
        let (priced, weighed) = (weight.clone(), weight.clone());
        Self {
            operand,
            lower: None,
            upper: None,
            domain,
            price: Box::new(move |nu| price(nu, &priced)),
            argument: Some(Box::new(move |nu| argument(nu, &weighed))),
        }
    }
}
