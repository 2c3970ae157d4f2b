//! The dimensions of an expression, and ways of picking its entries.

use std::sync::Arc;

use crate::linalg::packed::{packed_place, unpacked_place};

/// Entries are numbered down the columns. A vector is one column, and a scalar one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
#[derive(Clone, Debug, PartialEq, Eq)]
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
        }
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = usize> {
        (0..self.len()).map(|position| self.get(position))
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
        let is_row = || self.iter().enumerate().all(|(j, k)| k == self.get(0) + j * rows);
        Some(match *self {
            Self::Range { start, len: 1 } => place(start),
            Self::Range { start, len } if columns > 1 && len == rows && len > 0 && start % len == 0 => {
                format!(":,{}", start / len)
            }
            Self::Range { start, len }
                if columns > 1 && rows > 1 && len > 0 && start % rows == 0 && len % rows == 0 =>
            {
                format!(":,{}..{}", start / rows, (start + len) / rows)
            }
            Self::Range { start, len } => format!("{start}..{}", start + len),
            _ if self.len() == columns && is_row() => format!("{},:", self.get(0)),
            _ if self.len() <= 8 => self.iter().map(place).collect::<Vec<_>>().join("; "),
            _ => return None,
        })
    }

    /// The entries of this selection that `positions` picks.
    pub(crate) fn pick(&self, positions: &Self) -> Self {
        match (self, positions) {
            (Self::Range { start, .. }, &Self::Range { start: offset, len }) => {
                Self::Range { start: start + offset, len }
            }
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
