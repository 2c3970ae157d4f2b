//! Brings the operands of an entrywise operation to one shape.
//!
//! A scalar fits any shape, a column fits a matrix with as many rows, and a row one with as many columns. A list of numbers
//! is a column, but it also fits a row of its length. A column never stands for a row of a matrix: for a square one that would
//! be ambiguous.

use super::{Expr, Op, Selection, Shape};

impl Expr {
    /// Whether it is a list of numbers, and the shape is that of a row of its length.
    pub(super) fn is_list_for(&self, row: Shape) -> bool {
        self.is_data() && row.rows == 1 && self.dimensions() == row.transposed()
    }

    fn fits(&self, shape: Shape) -> bool {
        let lines = [shape, Shape::SCALAR, Shape::vector(shape.rows), Shape::new(1, shape.columns)];
        lines.contains(&self.dimensions()) || self.is_list_for(shape)
    }

    /// The shape of one of the two, if the other fits it.
    pub(crate) fn common_shape(&self, other: &Self) -> Option<Shape> {
        let (own, theirs) = (self.dimensions(), other.dimensions());
        other.fits(own).then_some(own).or_else(|| self.fits(theirs).then_some(theirs))
    }

    /// The operands of an entrywise operation, in the shape of the one that the others fit.
    #[track_caller]
    pub(crate) fn broadcast_together<const N: usize>(mut operands: [Self; N]) -> ([Self; N], Shape) {
        let shapes = || operands.iter().map(Self::dimensions);
        let fitting = shapes().find(|&shape| operands.iter().all(|operand| operand.fits(shape)));
        let shape =
            fitting.or_else(|| shapes().find(|&shape| shape != Shape::SCALAR)).unwrap_or(Shape::SCALAR);
        // Not a closure, which would hide the caller's line from a mismatch.
        for operand in &mut operands {
            *operand = operand.stretched(shape);
        }
        (operands, shape)
    }

    /// Repeats a scalar, and leaves an expression that already has the shape alone.
    #[track_caller]
    pub(crate) fn broadcast(&self, shape: Shape) -> Self {
        match self.op() {
            Op::Invalid(_) => self.clone(),
            _ if self.dimensions() == shape => self.clone(),
            _ if self.dimensions() != Shape::SCALAR => Self::mismatch("match", self.dimensions(), shape),
            Op::Uniform(value) => Self::uniform(*value, shape),
            Op::Scale(factor, operand) => Self::node(Op::Broadcast(operand.clone()), shape).scaled(*factor),
            _ => Self::node(Op::Broadcast(self.clone()), shape),
        }
    }

    /// The same for anything that fits the shape.
    #[track_caller]
    pub(crate) fn stretched(&self, shape: Shape) -> Self {
        match self.dimensions() {
            own if own == shape || own == Shape::SCALAR || !self.fits(shape) => self.broadcast(shape),
            _ if self.is_list_for(shape) && self.traits().infinite => {
                self.selected(Selection::all(self.len()), shape)
            }
            _ if self.is_list_for(shape) => self.transposed(),
            Shape { columns: 1, .. } => self.selected(Selection::RowOf(shape), shape),
            _ => self.selected(Selection::ColumnOf(shape), shape),
        }
    }
}
