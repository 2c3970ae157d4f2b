//! Indexing and rearranging, alike for expressions, variables and parameters.

use std::ops::{Bound, RangeBounds};

use super::build::pass_faults;
use super::{Expr, Selection, Shape, ToExpr};
use crate::error::ModelFault;
use crate::model::{Parameter, Variable};

mod sealed {
    pub trait Sealed {
        /// The entry's number, or the index at fault and the length of its axis.
        fn locate(self, shape: (usize, usize)) -> Result<usize, (usize, usize)>;
    }
}

/// The place of one entry, counted from 0: `i` down the columns, or `(row, column)`.
pub trait EntryIndex: sealed::Sealed {}

impl EntryIndex for usize {}

impl sealed::Sealed for usize {
    fn locate(self, (rows, columns): (usize, usize)) -> Result<usize, (usize, usize)> {
        if self < rows * columns { Ok(self) } else { Err((self, rows * columns)) }
    }
}

impl EntryIndex for (usize, usize) {}

impl sealed::Sealed for (usize, usize) {
    fn locate(self, (rows, columns): (usize, usize)) -> Result<usize, (usize, usize)> {
        Ok(self.0.locate((rows, 1))? + rows * self.1.locate((columns, 1))?)
    }
}

#[track_caller]
fn out_of_range(index: usize, length: usize) -> Expr {
    Expr::fault(ModelFault::Index { index, length })
}

#[track_caller]
fn entry(expr: &Expr, index: impl EntryIndex) -> Expr {
    pass_faults!(expr);
    match index.locate(expr.shape()) {
        Ok(start) => expr.selected(Selection::Range { start, len: 1 }, Shape::SCALAR),
        Err((index, length)) => out_of_range(index, length),
    }
}

#[track_caller]
fn slice(expr: &Expr, range: &impl RangeBounds<usize>) -> Expr {
    pass_faults!(expr);
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => expr.len(),
    };
    match end.checked_sub(start) {
        _ if end > expr.len() => out_of_range(end - 1, expr.len()),
        None => out_of_range(start, end),
        Some(len) => expr.selected(Selection::Range { start, len }, Shape::vector(len)),
    }
}

#[track_caller]
fn select(expr: &Expr, selection: Selection) -> Expr {
    pass_faults!(expr);
    if let Some(index) = selection.iter().find(|&index| index >= expr.len()) {
        return out_of_range(index, expr.len());
    }
    let shape = Shape::vector(selection.len());
    expr.selected(selection, shape)
}

#[track_caller]
fn row(expr: &Expr, i: usize) -> Expr {
    pass_faults!(expr);
    let (rows, columns) = expr.shape();
    if i >= rows {
        return out_of_range(i, rows);
    }
    expr.selected((0..columns).map(|j| i + rows * j).collect(), Shape::new(1, columns))
}

#[track_caller]
fn column(expr: &Expr, j: usize) -> Expr {
    pass_faults!(expr);
    let (rows, columns) = expr.shape();
    if j >= columns {
        return out_of_range(j, columns);
    }
    expr.selected(Selection::Range { start: rows * j, len: rows }, Shape::vector(rows))
}

#[track_caller]
fn reshape(expr: &Expr, shape: Shape) -> Expr {
    pass_faults!(expr);
    if shape.len() != expr.len() {
        return Expr::mismatch("reshape between", expr.dimensions(), shape);
    }
    expr.selected(Selection::all(expr.len()), shape)
}

#[track_caller]
fn diagonal(expr: &Expr) -> Expr {
    let (rows, columns) = expr.shape();
    select(expr, (0..rows.min(columns)).map(|i| i + rows * i).collect())
}

macro_rules! indexing {
    ($([$($generics:tt)*] $symbol:ty),+) => {$(
        impl<$($generics)*> $symbol {
            /// One entry: `at(i)`, or `at((row, column))` of a matrix. Indices count from 0.
            #[track_caller]
            pub fn at(&self, index: impl EntryIndex) -> Expr {
                entry(&self.to_expr(), index)
            }

            /// A run of entries, as a vector.
            #[track_caller]
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Expr {
                slice(&self.to_expr(), &range)
            }

            /// The listed entries, as a vector. An index may repeat.
            #[track_caller]
            pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Expr {
                select(&self.to_expr(), indices.into_iter().collect())
            }

            /// One row, as a matrix of one row.
            #[track_caller]
            pub fn row(&self, index: usize) -> Expr {
                row(&self.to_expr(), index)
            }

            /// One column, as a vector.
            #[track_caller]
            pub fn column(&self, index: usize) -> Expr {
                column(&self.to_expr(), index)
            }

            /// The entries on the diagonal, as a vector.
            #[track_caller]
            pub fn diagonal(&self) -> Expr {
                diagonal(&self.to_expr())
            }

            /// The same entries, down the columns, in another shape.
            #[track_caller]
            pub fn reshape(&self, rows: usize, columns: usize) -> Expr {
                reshape(&self.to_expr(), Shape::new(rows, columns))
            }

            /// The transpose.
            #[track_caller]
            pub fn transpose(&self) -> Expr {
                self.to_expr().transposed()
            }
        }
    )+};
}
indexing!([] Expr, [V] Variable<V>, [] Parameter);
