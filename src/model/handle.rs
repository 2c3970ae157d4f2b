//! Small `Copy` handles to a problem's variables, parameters and constraints.

use std::fmt;
use std::marker::PhantomData;

use nalgebra::{DMatrix, DVector};
use rustc_hash::FxHashSet;

use super::Name;
use super::expr::{Expr, Op, Shape, ToExpr, next_serial};
use crate::linalg::packed::packing;

/// A place in one of a problem's lists. The serial number tells its owner from any other problem,
/// even from a clone that has since grown differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) index: usize,
    serial: u64,
}

impl Key {
    pub(super) fn new(index: usize) -> Self {
        Self { index, serial: next_serial() }
    }

    pub(super) fn serial(self) -> u64 {
        self.serial
    }
}

mod sealed {
    pub trait Sealed {
        fn from_entries(shape: (usize, usize), entries: &[f64]) -> Self;
    }
}

/// What a variable's value comes back as: `f64`, `DVector<f64>` or `DMatrix<f64>`.
pub trait Value: sealed::Sealed {}

impl<T: sealed::Sealed> Value for T {}

impl sealed::Sealed for f64 {
    fn from_entries(_: (usize, usize), entries: &[f64]) -> Self {
        entries[0]
    }
}

impl sealed::Sealed for DVector<f64> {
    fn from_entries(_: (usize, usize), entries: &[f64]) -> Self {
        Self::from_column_slice(entries)
    }
}

impl sealed::Sealed for DMatrix<f64> {
    fn from_entries((rows, columns): (usize, usize), entries: &[f64]) -> Self {
        Self::from_column_slice(rows, columns, entries)
    }
}

/// A scalar, vector or matrix variable. `V` is the type of its [`Value`].
pub struct Variable<V = DVector<f64>> {
    pub(crate) key: Key,
    pub(crate) shape: Shape,
    /// It stores only its lower triangle.
    pub(super) is_symmetric: bool,
    value: PhantomData<fn() -> V>,
}

impl<V> Variable<V> {
    /// The handle of a variable that has this name and stores entries of this shape.
    pub(super) fn new(key: Key, name: &Name, stored: Shape) -> Self {
        let order = name.symmetric_order();
        Self {
            key,
            shape: order.map_or(stored, |order| Shape::new(order, order)),
            is_symmetric: order.is_some(),
            value: PhantomData,
        }
    }

    pub(crate) fn is_symmetric(&self) -> bool {
        self.is_symmetric
    }

    /// The same variable, whose value comes back as a vector of all its entries.
    pub fn untyped(self) -> Variable {
        Variable { key: self.key, shape: self.shape, is_symmetric: self.is_symmetric, value: PhantomData }
    }

    /// The stored entries that stand for a value of its shape: of a symmetric variable, for the symmetric part.
    pub(crate) fn stored_value(&self, written: &[f64]) -> Vec<f64> {
        let order = self.shape.rows;
        let mean = |(i, j, _): (usize, usize, f64)| written[i + order * j].midpoint(written[j + order * i]);
        if self.is_symmetric { packing(order).map(mean).collect() } else { written.to_vec() }
    }

    /// The entries that it stores.
    #[track_caller]
    pub(crate) fn stored(&self) -> Expr {
        let order = self.shape.rows;
        Expr::node(
            Op::Variable(self.key),
            if self.is_symmetric {
                Shape::vector(order.saturating_mul(order.saturating_add(1)) / 2)
            } else {
                self.shape
            },
        )
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape.pair()
    }

    /// The variable's bounds, as a two-sided constraint.
    pub fn bounds(&self) -> Constraint {
        Constraint { target: Target::Bounds(self.key), side: None }
    }
}

impl<V> Clone for Variable<V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V> Copy for Variable<V> {}

impl<V> fmt::Debug for Variable<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Variable").field("index", &self.key.index).field("shape", &self.shape()).finish()
    }
}

impl<V> ToExpr for Variable<V> {
    fn to_expr(&self) -> Expr {
        if self.is_symmetric { self.stored().mirrored(self.shape.rows) } else { self.stored() }
    }
}

/// Named data whose value can change after the model is built; see [`Problem::set_parameter`](crate::Problem::set_parameter).
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub(crate) key: Key,
    pub(crate) shape: Shape,
}

impl Parameter {
    /// The number of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape.pair()
    }
}

impl ToExpr for Parameter {
    fn to_expr(&self) -> Expr {
        Expr::node(Op::Parameter(self.key), self.shape)
    }
}

/// The sign that every entry of a parameter is declared to have.
///
/// A derived dual holds for all values of that sign. A `Positive` weight on a square, for one, can
/// be divided by, which gives a simpler dual than a `Nonnegative` one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sign {
    /// No restriction.
    Any,
    /// `> 0`.
    Positive,
    /// `≥ 0`.
    Nonnegative,
    /// `≤ 0`.
    Nonpositive,
    /// `< 0`.
    Negative,
}

impl Sign {
    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Any => "of any sign",
            Self::Positive => "positive",
            Self::Nonnegative => "nonnegative",
            Self::Nonpositive => "nonpositive",
            Self::Negative => "negative",
        }
    }

    pub(crate) fn allows(self, value: f64) -> bool {
        match self {
            Self::Any => true,
            Self::Positive => value > 0.0,
            Self::Nonnegative => value >= 0.0,
            Self::Nonpositive => value <= 0.0,
            Self::Negative => value < 0.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Lower,
    Upper,
    /// The whole of a cone constraint.
    Cone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Rows(Key),
    Bounds(Key),
}

/// Some sides of constraints and bounds. An equality and a cone are in it whole or not at all.
#[derive(Clone, Default)]
pub(crate) struct SideSet(pub(super) FxHashSet<(Target, Side)>);

/// A constraint, or a variable's bounds. It fetches that constraint's value and multiplier.
///
/// | written | value | multiplier |
/// | --- | --- | --- |
/// | `a <= b` | `g = a − b` | `λ ≥ 0` |
/// | `a >= b` | `g = b − a` | `λ ≥ 0` |
/// | `a == b` | `h = a − b` | `μ`, of either sign |
/// | `u` in a cone | the distance from `u` to the cone, in every entry | `λ` in the dual cone |
/// | `l <= a <= u`, or bounds | the larger of `l − a` and `a − u` | that of the upper side less that of the lower |
///
/// [`lower`](Self::lower) and [`upper`](Self::upper) pick one side of a two-sided constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constraint {
    pub(crate) target: Target,
    pub(crate) side: Option<Side>,
}

impl Constraint {
    /// The side `l ≤ a` alone.
    #[must_use]
    pub fn lower(self) -> Self {
        Self { side: Some(Side::Lower), ..self }
    }

    /// The side `a ≤ u` alone.
    #[must_use]
    pub fn upper(self) -> Self {
        Self { side: Some(Side::Upper), ..self }
    }
}
