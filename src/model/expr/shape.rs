//! The dimensions of an expression, and ways of picking its entries.

use std::ops::Range;
use std::sync::Arc;

use crate::linalg::packed::{packed_place, unpacked_place};

/// Entries are numbered down the columns. A vector is one column, and a scalar one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

impl Shape {
    pub(crate) const SCALAR: Self = Self::vector(1);

    pub(crate) const fn new(rows: usize, columns: usize) -> Self {
        Self { rows, columns }
    }

    pub(crate) const fn vector(rows: usize) -> Self {
        Self::new(rows, 1)
    }

    pub(crate) fn len(self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    pub(crate) fn transposed(self) -> Self {
        Self::new(self.columns, self.rows)
    }

    pub(crate) fn pair(self) -> (usize, usize) {
        (self.rows, self.columns)
    }
}

/// A list of entry numbers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Selection {
    Range {
        start: usize,
        len: usize,
    },
    List(Arc<[usize]>),
    /// The lower triangle of a square matrix of this order, row by row.
    Triangle(usize),
    /// For each entry of a symmetric matrix of this order, its place in that triangle.
    Mirror(usize),
    /// For each entry of a matrix of this shape, its row. That repeats a column.
    RowOf(Shape),
    /// For each entry of a matrix of this shape, its column. That repeats a row.
    ColumnOf(Shape),
}

impl Selection {
    pub(crate) fn all(len: usize) -> Self {
        Self::Range { start: 0, len }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Range { len, .. } => *len,
            Self::List(list) => list.len(),
            Self::Triangle(order) => order * (order + 1) / 2,
            Self::Mirror(order) => order * order,
            Self::RowOf(shape) | Self::ColumnOf(shape) => shape.len(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, position: usize) -> usize {
        match self {
            Self::Range { start, .. } => start + position,
            Self::List(list) => list[position],
            Self::Triangle(order) => {
                let (i, j) = unpacked_place(position);
                i + order * j
            }
            Self::Mirror(order) => packed_place(position % order, position / order).0,
            Self::RowOf(shape) => position % shape.rows,
            Self::ColumnOf(shape) => position / shape.rows,
        }
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = usize> {
        (0..self.len()).map(|position| self.get(position))
    }

    /// The shape of the column or the row that it repeats, if it does.
    pub(crate) fn repeated_line(&self) -> Option<Shape> {
        match self {
            Self::RowOf(shape) => Some(Shape::vector(shape.rows)),
            Self::ColumnOf(shape) => Some(Shape::new(1, shape.columns)),
            _ => None,
        }
    }

    pub(super) fn is_laid_out_in(&self, shape: Shape) -> bool {
        [Self::RowOf(shape), Self::ColumnOf(shape)].contains(self)
    }

    /// For each entry of the transpose of a matrix of this shape, its place in the matrix.
    pub(crate) fn transposing(Shape { rows, columns }: Shape) -> Self {
        (0..rows * columns).map(|k| k / columns + rows * (k % columns)).collect()
    }

    pub(crate) fn is_diagonal_of(&self, Shape { rows, columns }: Shape) -> bool {
        rows > 1
            && rows == columns
            && self.len() == rows
            && self.iter().enumerate().all(|(i, k)| k == i + rows * i)
    }

    /// What stands between the brackets when these entries are picked from `shape`.
    pub(crate) fn describe(&self, shape: Shape) -> String {
        self.spelt_out(shape).unwrap_or_else(|| format!("{} entries", self.len()))
    }

    /// The same, unless they are too many to list.
    pub(crate) fn spelt_out(&self, Shape { rows, columns }: Shape) -> Option<String> {
        let place =
            |k: usize| if columns == 1 { k.to_string() } else { format!("{},{}", k % rows, k / rows) };
        Some(match *self {
            Self::Range { start, len: 1 } => place(start),
            _ if let Some([down, across]) = self.as_block(rows).filter(|_| columns > 1) => {
                let side = |run: Range<usize>, whole: usize| match run.len() {
                    1 => run.start.to_string(),
                    len if len == whole => ":".to_owned(),
                    _ => format!("{run:?}"),
                };
                format!("{},{}", side(down, rows), side(across, columns))
            }
            Self::Range { start, len } => format!("{start}..{}", start + len),
            _ if self.len() <= 8 => self.iter().map(place).collect::<Vec<_>>().join("; "),
            _ => return None,
        })
    }

    /// The rows and the columns of the submatrix that it lists, if it is one, in a matrix of so many `rows`.
    pub(crate) fn as_block(&self, rows: usize) -> Option<[Range<usize>; 2]> {
        let last = self.get(self.len().checked_sub(1)?);
        let (down, across) = (self.get(0) % rows..last % rows + 1, self.get(0) / rows..last / rows + 1);
        let listed = across.clone().flat_map(|j| down.clone().map(move |i| i + rows * j));
        listed.eq(self.iter()).then_some([down, across])
    }

    /// The entries of this selection that `positions` picks.
    pub(crate) fn pick(&self, positions: &Self) -> Self {
        match (self, positions) {
            (Self::Range { start, .. }, &Self::Range { start: offset, len }) => {
                Self::Range { start: start + offset, len }
            }
            _ if *positions == Self::all(self.len()) => self.clone(),
            _ => positions.iter().map(|position| self.get(position)).collect(),
        }
    }
}

impl FromIterator<usize> for Selection {
    fn from_iter<I: IntoIterator<Item = usize>>(entries: I) -> Self {
        let list: Vec<usize> = entries.into_iter().collect();
        if list.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1])) {
            Self::Range { start: list.first().copied().unwrap_or(0), len: list.len() }
        } else {
            Self::List(list.into())
        }
    }
}
