//! Indexing and rearranging, alike for expressions, variables and parameters.

use std::borrow::Borrow;
use std::ops::{Bound, Range, RangeBounds};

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

/// The part of an axis of this length that a range stands for, or the fault.
#[track_caller]
fn span(range: &impl RangeBounds<usize>, length: usize) -> Result<Range<usize>, Expr> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => length,
    };
    match end {
        _ if end > length => Err(out_of_range(end - 1, length)),
        _ if end < start => Err(out_of_range(start, end)),
        _ => Ok(start..end),
    }
}

#[track_caller]
fn slice(expr: &Expr, range: &impl RangeBounds<usize>) -> Expr {
    pass_faults!(expr);
    match span(range, expr.len()) {
        Ok(run) => {
            expr.selected(Selection::Range { start: run.start, len: run.len() }, Shape::vector(run.len()))
        }
        Err(fault) => fault,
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
fn rows(expr: &Expr, range: &impl RangeBounds<usize>) -> Expr {
    pass_faults!(expr);
    let (rows, columns) = expr.shape();
    match span(range, rows) {
        Ok(run) => {
            let entries = (0..columns).flat_map(|j| run.clone().map(move |i| i + rows * j));
            expr.selected(entries.collect(), Shape::new(run.len(), columns))
        }
        Err(fault) => fault,
    }
}

#[track_caller]
fn columns(expr: &Expr, range: &impl RangeBounds<usize>) -> Expr {
    pass_faults!(expr);
    let (rows, columns) = expr.shape();
    match span(range, columns) {
        Ok(run) => expr.selected(
            Selection::Range { start: rows * run.start, len: rows * run.len() },
            Shape::new(rows, run.len()),
        ),
        Err(fault) => fault,
    }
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

            /// A run of entries, as a vector. Those of a matrix are numbered down its columns.
            #[track_caller]
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Expr {
                slice(&self.to_expr(), &range)
            }

            /// The listed entries, as a vector. An index may repeat.
            #[track_caller]
            pub fn select(&self, indices: impl IntoIterator<Item: Borrow<usize>>) -> Expr {
                select(&self.to_expr(), indices.into_iter().map(|index| *index.borrow()).collect())
            }

            /// One row, as a matrix of one row.
            #[track_caller]
            pub fn row(&self, index: usize) -> Expr {
                rows(&self.to_expr(), &(index..=index))
            }

            /// A run of rows, as a matrix.
            #[track_caller]
            pub fn rows(&self, range: impl RangeBounds<usize>) -> Expr {
                rows(&self.to_expr(), &range)
            }

            /// One column, as a vector.
            #[track_caller]
            pub fn column(&self, index: usize) -> Expr {
                columns(&self.to_expr(), &(index..=index))
            }

            /// A run of columns, as a matrix.
            #[track_caller]
            pub fn columns(&self, range: impl RangeBounds<usize>) -> Expr {
                columns(&self.to_expr(), &range)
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
