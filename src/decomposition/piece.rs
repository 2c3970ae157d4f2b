//! A linear or quadratic program in blocks, as numbers.
//!
//! The *master* is a program of its own, whose columns include the linking variables and whose rows include the linking
//! constraints. Each block is a *piece*: a program in which some columns and rows stand for those of the master. The whole
//! problem adds up all the objectives, and all the terms of each linking row.

use std::borrow::Cow;

use crate::program::{Candidate, Qp};

#[derive(Clone, Debug)]
pub(crate) struct Piece {
    /// It has no cone. The columns and rows that are linked have no limits.
    pub(crate) qp: Qp,
    /// Pairs of one of its columns and the master's column that it is a copy of.
    pub(crate) linked_columns: Vec<(usize, usize)>,
    /// Pairs of one of its rows and the master's row that it is a share of.
    pub(crate) linked_rows: Vec<(usize, usize)>,
    /// The size of its costs beside the master's, such as a scenario's probability. It only steers the method.
    pub(crate) weight: f64,
}

/// A problem that gives each of its pieces on demand, to the process that owns it.
pub(crate) trait Pieces: Sync {
    fn master(&self) -> &Qp;

    fn piece(&self, index: usize) -> Cow<'_, Piece>;
}

/// A point with multipliers, or a ray, in the master and in each block of this process.
#[derive(Clone, Default)]
pub(super) struct Answer {
    pub(super) master: Candidate,
    pub(super) blocks: Vec<Candidate>,
}

impl Piece {
    /// A program that is tied to nothing.
    pub(super) fn apart(qp: Qp) -> Self {
        Self { qp, linked_columns: Vec::new(), linked_rows: Vec::new(), weight: 1.0 }
    }

    /// Each linked entry of its `(x, Ax)`, with the place in that of a master with so many columns.
    pub(super) fn links(&self, master_columns: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
        let rows =
            self.linked_rows.iter().map(move |&(i, row)| (self.qp.columns() + i, master_columns + row));
        self.linked_columns.iter().copied().chain(rows)
    }

    /// Gives the linked columns the master's values, and the linked rows its multipliers.
    pub(super) fn follow(&self, master: &Candidate, own: &mut Candidate) {
        for (k, place) in self.links(master.x.len()) {
            match master.x.get(place) {
                Some(&value) => (own.x[k], own.y[k]) = (value, 0.0),
                None => own.y[k] = master.y[place],
            }
        }
    }
}

/// Another problem with the same links, in which each program is changed in the same way.
pub(super) struct Derived<'a> {
    original: &'a dyn Pieces,
    change: fn(&Qp) -> Qp,
    master: Qp,
}

impl<'a> Derived<'a> {
    /// The change must leave the columns and rows in their places, though it may add others after them.
    pub(super) fn new(original: &'a dyn Pieces, change: fn(&Qp) -> Qp) -> Self {
        Self { original, change, master: change(original.master()) }
    }
}

impl Pieces for Derived<'_> {
    fn master(&self) -> &Qp {
        &self.master
    }

    fn piece(&self, index: usize) -> Cow<'_, Piece> {
        let mut piece = self.original.piece(index).into_owned();
        let changed = (self.change)(&piece.qp);
        let old = std::mem::replace(&mut piece.qp, changed);
        // The weight was that of the old costs.
        if piece.qp.linear != old.linear {
            piece.weight = 1.0;
        }
        for (k, _) in Vec::from_iter(piece.links(0)) {
            (piece.qp.lower[k], piece.qp.upper[k]) = (f64::NEG_INFINITY, f64::INFINITY);
        }
        Cow::Owned(piece)
    }
}
