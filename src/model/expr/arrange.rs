//! Functions that build matrices from pieces.

use super::build::pass_faults;
use super::{Entries, Expr, MAX_ENTRIES, Op, Selection, Shape, ToExpr};
use crate::error::ModelFault;

/// An array of expressions from parts of different types, for [`stack`], [`hstack`] and [`vstack`]. The parts are borrowed.
///
/// ```
/// use karush::prelude::*;
///
/// let mut problem = Problem::new();
/// let (x, t) = (problem.vector("x", 3), problem.scalar("t"));
/// assert_eq!(stack(exprs![x, 2.0 * t, 1.0]).shape(), (5, 1));
/// ```
#[macro_export]
macro_rules! exprs {
    ($($part:expr),+ $(,)?) => { [$($crate::ToExpr::to_expr(&$part)),+] };
}

/// One vector of all the entries of the parts, in order.
#[track_caller]
pub fn stack(parts: impl IntoIterator<Item = impl ToExpr>) -> Expr {
    joined(&collected(parts))
}

/// Matrices with as many rows each, side by side.
#[track_caller]
pub fn hstack(parts: impl IntoIterator<Item = impl ToExpr>) -> Expr {
    let parts = collected(parts);
    match misfit(&parts, |shape| shape.rows) {
        Some((a, b)) => Expr::mismatch("put side by side", a, b),
        None => side_by_side(&parts),
    }
}

/// Matrices with as many columns each, one above another.
#[track_caller]
pub fn vstack(parts: impl IntoIterator<Item = impl ToExpr>) -> Expr {
    let parts = collected(parts);
    match misfit(&parts, |shape| shape.columns) {
        Some((a, b)) => Expr::mismatch("put one above the other", a, b),
        None => side_by_side(&parts.iter().map(Expr::transposed).collect::<Vec<_>>()).transposed(),
    }
}

/// The square matrix that has these entries on its diagonal, and zeros elsewhere.
#[track_caller]
pub fn diagonal_matrix(entries: impl ToExpr) -> Expr {
    let entries = entries.to_expr();
    pass_faults!(entries);
    let order = entries.len();
    if entries.shape().0.min(entries.shape().1) > 1 {
        return Expr::fault(ModelFault::Argument {
            function: "diagonal_matrix",
            needs: "a vector or a single row",
        });
    }
    entries.scattered((0..order).map(|i| i + order * i).collect(), Shape::new(order, order))
}

#[track_caller]
fn collected(parts: impl IntoIterator<Item = impl ToExpr>) -> Vec<Expr> {
    // Not a closure, which would hide the caller's line from a fault.
    let mut pieces = Vec::new();
    for part in parts {
        pieces.push(part.to_expr());
    }
    pieces
}

#[track_caller]
fn joined(pieces: &[Expr]) -> Expr {
    let mut length = 0_usize;
    for piece in pieces {
        pass_faults!(piece);
        length = length.saturating_add(piece.len());
    }
    if length > MAX_ENTRIES {
        return Expr::fault(ModelFault::Limit { what: "the number of entries", limit: MAX_ENTRIES });
    }
    let (shape, mut start) = (Shape::vector(length), 0);
    let mut whole = Expr::zeros(shape);
    for piece in pieces {
        whole += piece.scattered(Selection::Range { start, len: piece.len() }, shape);
        start += piece.len();
    }
    whole
}

/// The shapes of the first part and of one whose `side` differs from it. A part at fault is left to speak for itself.
fn misfit(parts: &[Expr], side: fn(Shape) -> usize) -> Option<(Shape, Shape)> {
    let first = parts.first().filter(|_| parts.iter().all(|part| part.check().is_ok()))?.dimensions();
    parts.iter().map(Expr::dimensions).find(|&shape| side(shape) != side(first)).map(|shape| (first, shape))
}

#[track_caller]
fn side_by_side(parts: &[Expr]) -> Expr {
    joined(parts).reshape(
        parts.first().map_or(0, |part| part.shape().0),
        parts.iter().map(|part| part.shape().1).sum(),
    )
}

impl Expr {
    /// Running sums down each column, or up it.
    #[track_caller]
    pub(crate) fn accumulated(&self, upwards: bool) -> Self {
        Self::node(Op::Accumulate { upwards, operand: self.clone() }, self.dimensions())
    }

    #[track_caller]
    pub(crate) fn identity(order: usize) -> Self {
        diagonal_matrix(Self::uniform(1.0, Shape::vector(order)))
    }

    /// Whether it is an identity matrix that goes by no other name than `I`.
    pub(crate) fn is_identity(&self) -> bool {
        let (order, columns) = self.shape();
        match self.op() {
            Op::Scatter(places, ones) => {
                ones.as_uniform() == Some(1.0) && places.is_diagonal_of(self.dimensions())
            }
            Op::Constant(constant)
                if order == columns
                    && order > 1
                    && constant.name.as_deref().is_none_or(|name| name == "I") =>
            {
                (0..order).all(|i| constant.entries.get(i + order * i) == 1.0)
                    && constant.entries.stored().iter().filter(|&&entry| entry != 0.0).count() == order
            }
            _ => false,
        }
    }

    /// Whether it equals its transpose by its form, or as a constant by its entries.
    pub(crate) fn is_plainly_symmetric(&self) -> bool {
        let (order, columns) = self.shape();
        order == columns
            && match self.op() {
                Op::Uniform(_) | Op::Broadcast(_) | Op::Gram(_) => true,
                Op::Select(selection, _) => *selection == Selection::Mirror(order),
                Op::Scatter(selection, _) => selection.is_diagonal_of(self.dimensions()),
                Op::Constant(constant) => match &constant.entries {
                    Entries::Dense(values) => {
                        (0..values.len()).all(|k| values[k] == values[k / order + order * (k % order)])
                    }
                    Entries::Sparse(matrix) => matrix.by_columns().symmetrised().is_none(),
                },
                _ => false,
            }
    }

    /// That of a square matrix, row by row.
    #[track_caller]
    pub(crate) fn lower_triangle(&self) -> Self {
        let order = self.shape().0;
        self.selected(Selection::Triangle(order), Shape::vector(order * (order + 1) / 2))
    }

    /// The symmetric matrix that has these entries for its [`lower_triangle`](Self::lower_triangle).
    #[track_caller]
    pub(crate) fn mirrored(&self, order: usize) -> Self {
        self.selected(Selection::Mirror(order), Shape::new(order, order))
    }
}
