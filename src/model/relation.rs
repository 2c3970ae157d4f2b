//! `≤`, `≥`, `=` and two-sided relations between expressions.

use super::Bounds;
use super::expr::{Expr, Shape, ToExpr};
use crate::error::ModelFault;

/// A constraint that has not yet joined a problem. [`constraint!`](crate::constraint) writes one with
/// the usual symbols.
///
/// Relations hold entry by entry, and a side that is a scalar, a row or a column is broadcast. A side that is only numbers may
/// have infinite entries, which constrain nothing.
#[derive(Clone, Debug)]
#[must_use = "a relation does nothing until it is passed to `Problem::constrain`"]
pub struct Relation {
    pub(crate) body: Expr,
    pub(crate) bounds: Bounds,
}

impl Relation {
    /// `left ≤ right`.
    #[track_caller]
    pub fn at_most(left: impl ToExpr, right: impl ToExpr) -> Self {
        let (left, right) = (left.to_expr(), right.to_expr());
        if left.is_data() && (!right.is_data() || left.traits().infinite) {
            return Self::new(right, Bounds::Lower(left));
        }
        let (body, bound) = Self::gather(left, right);
        Self::new(body, Bounds::Upper(bound))
    }

    /// `left ≥ right`.
    #[track_caller]
    pub fn at_least(left: impl ToExpr, right: impl ToExpr) -> Self {
        let (left, right) = (left.to_expr(), right.to_expr());
        if left.is_data() {
            return Self::at_most(right, left);
        }
        let (body, bound) = Self::gather(left, right);
        Self::new(body, Bounds::Lower(bound))
    }

    /// `left = right`.
    #[track_caller]
    pub fn equal(left: impl ToExpr, right: impl ToExpr) -> Self {
        let (body, bound) = Self::gather(left.to_expr(), right.to_expr());
        let bound = bound.check().map_or_else(Expr::invalid, |()| bound);
        Self::new(body, Bounds::Equal(bound))
    }

    /// `lower ≤ middle ≤ upper`, where the outer sides have no variables.
    #[track_caller]
    pub fn between(lower: impl ToExpr, middle: impl ToExpr, upper: impl ToExpr) -> Self {
        let (lower, upper) = (lower.to_expr(), upper.to_expr());
        if !(lower.is_data() && upper.is_data()) {
            let fault = Expr::fault(ModelFault::NeedsData {
                role: "a bound, or an outer side of a two-sided constraint (write two constraints instead),",
            });
            return Self::new(fault, Bounds::Upper(Expr::default()));
        }
        Self::new(middle.to_expr(), Bounds::Between(lower, upper))
    }

    /// Brings the variables of both sides to the left.
    #[track_caller]
    fn gather(left: Expr, right: Expr) -> (Expr, Expr) {
        if right.is_data() { (left, right) } else { (left.minus(&right), Expr::zeros(Shape::SCALAR)) }
    }

    /// Broadcasts the body and the bounds that are not scalars, and leaves any fault of the relation in it.
    #[track_caller]
    fn new(mut body: Expr, mut bounds: Bounds) -> Self {
        if let Err(error) = body.check() {
            return Self { body: Expr::invalid(error), bounds };
        }
        for bound in bounds.lower().into_iter().chain(bounds.upper()) {
            body = match (bound.check_bound(), body.common_shape(bound)) {
                (Err(error), _) => Expr::invalid(error),
                (Ok(()), Some(shape)) => body.stretched(shape),
                (Ok(()), None) => Expr::mismatch("compare", body.dimensions(), bound.dimensions()),
            };
        }
        if body.check().is_ok() {
            bounds =
                bounds.map(
                    |bound| if bound.len() == 1 { bound.clone() } else { bound.stretched(body.dimensions()) },
                );
        }
        Self { body, bounds }
    }
}

/// Writes a [`Relation`] with `<=`, `>=` or `==`, or with two of `<=` or of `>=`.
///
/// The sides are borrowed. A side of more than about a hundred tokens exceeds the compiler's
/// recursion limit: put it in parentheses, or call the methods of [`Relation`].
///
/// ```
/// use karush::prelude::*;
///
/// let mut problem = Problem::new();
/// let x = problem.vector("x", 3);
/// let total = sum(x);
/// problem.constrain("budget", constraint!(total == 1.0));
/// problem.constrain("order", constraint!(x.at(0) >= 2.0 * x.at(1)));
/// problem.constrain("range", constraint!(-1.0 <= &total - x.at(2) <= 1.0));
/// ```
#[macro_export]
macro_rules! constraint {
    (@first [$($a:tt)+] == $($b:tt)+) => { $crate::Relation::equal(&($($a)+), &($($b)+)) };
    (@first [$($a:tt)+] <= $($rest:tt)+) => { $crate::constraint!(@second at_most [$($a)+] [] $($rest)+) };
    (@first [$($a:tt)+] >= $($rest:tt)+) => { $crate::constraint!(@second at_least [$($a)+] [] $($rest)+) };
    (@first [$($a:tt)*] $next:tt $($rest:tt)*) => { $crate::constraint!(@first [$($a)* $next] $($rest)*) };
    (@first [$($a:tt)*]) => { ::core::compile_error!("a constraint needs `<=`, `>=` or `==`") };
    (@second at_most [$($a:tt)+] [$($b:tt)+] <= $($c:tt)+) => {
        $crate::Relation::between(&($($a)+), &($($b)+), &($($c)+))
    };
    (@second at_least [$($a:tt)+] [$($b:tt)+] >= $($c:tt)+) => {
        $crate::Relation::between(&($($c)+), &($($b)+), &($($a)+))
    };
    (@second $relation:ident [$($a:tt)+] [$($b:tt)*] $next:tt $($rest:tt)*) => {
        $crate::constraint!(@second $relation [$($a)+] [$($b)* $next] $($rest)*)
    };
    (@second $relation:ident [$($a:tt)+] [$($b:tt)+]) => { $crate::Relation::$relation(&($($a)+), &($($b)+)) };
    ($($tokens:tt)+) => { $crate::constraint!(@first [] $($tokens)+) };
}
