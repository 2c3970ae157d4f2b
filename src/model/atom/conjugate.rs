//! A convex term as the maximum of its tangents:
//!
//! ```text
//! ⟨w, F(u)⟩ = max over ν of ⟨ν, u⟩ − price(ν, w),    with ν subject to some constraints.
//! ```
//!
//! The price is the perspective of the conjugate, `w·F*(ν/w)`. It is convex in `ν` and `w` together, so the weight `w` may be a
//! multiplier, or the slope of an atom around this one. For a concave atom `F` is its negative.

use super::{abs, norm_inf, quad_over_lin, squares_over};
use crate::model::expr::Shape;
use crate::model::{Expr, Name, Problem, Relation, ToExpr, Variable};

/// That form of one term, which an atom fills in. The slopes `ν` become variables of `dual`.
pub(crate) struct Conjugator<'a> {
    pub(crate) dual: &'a mut Problem,
    /// Of the term's shape. If it has no variables it is positive; otherwise the price or the constraints keep it nonnegative.
    pub(crate) weight: Expr,
    /// Whether transposing the operand changes nothing, so that symmetric slopes are enough.
    pub(crate) is_symmetric: bool,
    /// Whether the slope on a transposed matrix is to have the shape of the matrix, as reads best for an atom of its columns.
    pub(crate) is_turned: bool,
    pub(crate) conjugate: Conjugate,
}

#[derive(Default)]
pub(crate) struct Conjugate {
    pub(crate) slopes: Vec<Slope>,
    /// Its entries add up.
    pub(crate) price: Expr,
    pub(crate) constraints: Vec<Relation>,
    /// How the last of the constraints ties the weight to the slopes, if it does.
    pub(crate) gauge: Option<Gauge>,
    /// A part of the term that has been left out, with its weight.
    pub(crate) remainder: Option<(Expr, Expr)>,
    /// The operand at which the term has these slopes, unless it is at a kink.
    pub(crate) argument: Option<Expr>,
    /// A matrix whose inverse multiplies that.
    pub(crate) divisor: Option<Expr>,
}

pub(crate) struct Slope {
    pub(crate) operand: Expr,
    pub(crate) variable: Variable,
    pub(crate) domain: Domain,
}

/// A constraint `size ≤ weight`, `size = weight` or `size ≥ weight`, where the size is never negative.
pub(crate) struct Gauge {
    pub(crate) size: Expr,
    pub(crate) weight: Expr,
    pub(crate) order: std::cmp::Ordering,
}

/// Where a price is finite, apart from the constraints. The atoms that it is written with say so to a solver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Domain {
    All,
    Nonnegative,
    /// The term is unbounded below.
    Positive,
}

/// A smooth entrywise term at a weight of 1, in numbers. Both functions also take the entry's setting.
#[derive(Clone)]
pub(crate) struct Curve {
    /// Data, which are a scalar or have the term's shape.
    pub(crate) settings: Expr,
    /// Of the conjugate's operand.
    pub(crate) value: fn(f64, f64) -> f64,
    /// Where `value` has a given slope.
    pub(crate) argument: fn(f64, f64) -> f64,
}

/// The atoms that are linear or quadratic in pieces, whose compositions are fused before a conjugate is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Piece {
    Abs,
    Maximum,
    /// With its threshold.
    Huber(f64),
    /// The sum of so many of the largest entries.
    Largest(usize),
}

/// `pos(u)`, `|u|` or `pos(|u| − ε)`.
#[derive(Clone, Copy)]
pub(crate) struct Ramp<'a> {
    pub(crate) operand: &'a Expr,
    pub(crate) is_two_sided: bool,
    /// `−ε`.
    pub(crate) dead_zone: Option<&'a Expr>,
}

impl<'a> Ramp<'a> {
    pub(crate) fn abs(operand: &'a Expr) -> Self {
        Self { operand, is_two_sided: true, dead_zone: None }
    }
}

impl<'a> Conjugator<'a> {
    pub(crate) fn new(dual: &'a mut Problem, weight: Expr) -> Self {
        Self { dual, weight, is_symmetric: false, is_turned: false, conjugate: Conjugate::default() }
    }

    /// A new slope on an operand. It is named once the whole dual is known.
    pub(crate) fn slope(&mut self, operand: &Expr, domain: Domain) -> Expr {
        let name = if self.is_symmetric { Name::symmetric("", operand.shape().0) } else { Name::new("") };
        let operand = self.turned(operand);
        let variable = self.dual.add_variable(name, operand.dimensions());
        self.conjugate.slopes.push(Slope { operand, variable, domain });
        self.turned(&variable.to_expr())
    }

    fn turned(&self, expr: &Expr) -> Expr {
        if self.is_turned { expr.transposed() } else { expr.clone() }
    }

    /// The same on the symmetric part of a matrix.
    pub(super) fn symmetric_slope(&mut self, operand: &Expr) -> Expr {
        let others = std::mem::replace(&mut self.is_symmetric, true);
        let slope = self.slope(operand, Domain::All);
        self.is_symmetric = others;
        slope
    }

    /// Keeps the newest slope between two expressions. Those without variables are its bounds.
    pub(crate) fn bound(&mut self, lower: Option<Expr>, upper: Option<Expr>) {
        let variable = self.conjugate.slopes.last().expect("a slope comes before its bounds").variable;
        let [lower, upper] = [lower, upper].map(|bound| bound.map(|bound| self.turned(&bound)));
        let mut as_bound =
            |bound: Option<Expr>, absent: f64, relation: fn(Variable, Expr) -> Relation| match bound {
                Some(bound) if bound.is_data() => bound,
                other => {
                    self.conjugate.constraints.extend(other.map(|bound| relation(variable, bound)));
                    absent.into()
                }
            };
        let (lower, upper) = (
            as_bound(lower, f64::NEG_INFINITY, Relation::at_least),
            as_bound(upper, f64::INFINITY, Relation::at_most),
        );
        if !(lower.traits().infinite && upper.traits().infinite) {
            self.dual.set_bounds(variable, lower, upper);
        }
    }

    /// Adds the constraint of a [`Gauge`], which must be the last.
    pub(crate) fn gauge(&mut self, size: Expr, order: std::cmp::Ordering, weight: Expr) {
        let relation: fn(Expr, Expr) -> Relation = match order {
            std::cmp::Ordering::Less => Relation::at_most,
            std::cmp::Ordering::Equal => Relation::equal,
            std::cmp::Ordering::Greater => Relation::at_least,
        };
        self.conjugate.constraints.push(relation(size.clone(), weight.clone()));
        self.conjugate.gauge = Some(Gauge { size, weight, order });
    }

    /// `Σ ν²/4w`, the price of squares.
    pub(crate) fn price_of_squares(&self, nu: &Expr) -> Expr {
        let quotient = match self.weight.is_data() {
            true => self.weight.reciprocal().inner_product(&nu.squared()),
            false => match self.weight.as_repeated() {
                Some(weight) => quad_over_lin(nu, weight),
                None => squares_over(nu, &self.weight).summed(),
            },
        };
        quotient.scaled(0.25)
    }

    /// Of a function of a ramp whose slopes are at most `cap`, and which starts as the ramp's square if it `is_square`. The
    /// ramp decides the signs of `ν`, and its dead zone costs `ε|ν|`.
    pub(crate) fn ramp(&mut self, ramp: Ramp<'_>, cap: Option<Expr>, is_square: bool) {
        let nu = self.slope(ramp.operand, Domain::All);
        match cap {
            _ if !ramp.is_two_sided => self.bound(Some(Expr::default()), cap),
            Some(cap) if !cap.is_data() => {
                match cap.as_repeated().filter(|_| cap.dimensions() != Shape::SCALAR) {
                    Some(cap) => self.gauge(norm_inf(&nu), std::cmp::Ordering::Less, cap),
                    None => self.gauge(abs(&nu), std::cmp::Ordering::Less, cap),
                }
            }
            _ => self.bound(cap.as_ref().map(|cap| -cap), cap),
        }
        let of_squares = if is_square { self.price_of_squares(&nu) } else { Expr::default() };
        let of_zone = ramp.dead_zone.map_or_else(Expr::default, |shift| shift.inner_product(&abs(&nu)));
        self.conjugate.price = of_squares.minus(&of_zone);
        self.conjugate.argument = ramp.dead_zone.is_none().then(|| match is_square {
            true => (&nu / &self.weight).scaled(0.5),
            false => Expr::zeros(nu.dimensions()),
        });
    }
}
