//! The unknowns of a block's Newton system, in their order of elimination. Blocks with the same pattern share one layout.
//!
//! A block's matrix is `K = [P Aᵀ; A 0]`, on its own variables and the multipliers of its own rows. Its *border* `B` ties those to
//! the master's unknowns, and is written as `EG`. The columns of `E` are the block's *ports*, and join `K` as its last unknowns.
//! Either they are the master's unknowns themselves, and `G` selects them. Or they stand for the unknowns that `B` touches, and `G`
//! holds its numbers: that is far cheaper if those are fewer and the blocks share `B`, since `EᵀK⁻¹E` is then added up first.

use std::ops::Range;

use super::fill::{Fill, Pattern};
use crate::decomposition::piece::Piece;
use crate::error::{Result, within_limit};
use crate::linalg::{Ordering, Sparse, Triplet};
use crate::program::Qp;

/// The most linking variables and constraints that the blocks may use. Their Schur complement is dense.
pub(super) const MOST_LINKS: usize = 10_000;

/// Beyond so many ports, the ordering no longer looks at them.
const MOST_ORDERED_PORTS: usize = 1000;

pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Column,
    /// A column whose bounds are equal.
    Fixed,
    Equality,
    Inequality,
    /// A row with no limit.
    Idle,
}

impl Role {
    fn of(qp: &Qp, index: usize) -> Self {
        match (index < qp.columns(), qp.lower[index] == qp.upper[index]) {
            (true, true) => Self::Fixed,
            (true, false) => Self::Column,
            (false, true) => Self::Equality,
            (false, false) if qp.lower[index].is_finite() || qp.upper[index].is_finite() => Self::Inequality,
            (false, false) => Self::Idle,
        }
    }

    #[inline(always)]
    pub(super) fn is_column(self) -> bool {
        matches!(self, Self::Column | Self::Fixed)
    }
}

pub(super) struct Unknown {
    /// Its place in the piece's `(x, Ax)`.
    pub(super) index: u32,
    pub(super) role: Role,
    sides: [u32; 2],
}

impl Unknown {
    /// Its limits that have a barrier.
    #[inline(always)]
    pub(super) fn sides(&self) -> Range<usize> {
        self.sides[0] as usize..self.sides[1] as usize
    }
}

/// What a block's ports stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ports {
    Linked,
    Touched,
}

pub(super) struct Layout {
    pub(super) unknowns: Vec<Unknown>,
    /// For each side, 1 if it is a lower limit and −1 if it is an upper one.
    pub(super) signs: Vec<f64>,
    /// The place in the piece of what each port stands for.
    pub(super) ports: Vec<u32>,
    pub(super) kind: Ports,
    /// Of `K` with its ports. Its values are followed by its diagonal, if it has one.
    pub(super) matrix: Pattern,
    pub(super) has_diagonal: bool,
    /// The place among those values of each of the piece's [entries](for_each_entry). Those of `G` have none.
    pub(super) slots: Vec<u32>,
    /// The places of the ones that tie a port to the unknown that it stands for.
    pub(super) ones: Vec<usize>,
    pub(super) fill: Fill,
    /// The piece's columns, and its columns and rows together.
    pub(super) sizes: (usize, usize),
}

/// Visits the lower triangle of `[P Aᵀ; A 0]`.
#[inline]
pub(super) fn for_each_entry(qp: &Qp, mut visit: impl FnMut(usize, usize, f64)) {
    qp.matrix.entries().for_each(|(i, j, value)| visit(qp.columns() + i, j, value));
    if qp.hessian.stored() > 0 {
        qp.hessian.for_each(|i, j, value| {
            if i >= j {
                visit(i, j, value)
            }
        });
    }
}

/// Writes numbers that are equal for two pieces only if they can share a layout.
pub(super) fn write_signature(signature: &mut Vec<u32>, piece: &Piece) {
    let qp = &piece.qp;
    signature.clear();
    signature.extend(
        [qp.columns(), qp.rows(), piece.linked_columns.len(), piece.linked_rows.len()].map(|n| n as u32),
    );
    piece.links(0).for_each(|(k, place)| signature.extend([k as u32, place as u32]));
    let limits = qp.lower.iter().zip(&qp.upper);
    signature.extend(
        limits.map(|(l, u)| u32::from(l.is_finite()) + 2 * u32::from(u.is_finite()) + 4 * u32::from(l == u)),
    );
    for_each_entry(qp, |i, j, _| signature.extend([i as u32, j as u32]));
}

/// The graph of a piece's matrix.
pub(super) struct Graph<'a> {
    qp: &'a Qp,
    is_linked: Vec<bool>,
    edges: Vec<(usize, usize)>,
}

impl<'a> Graph<'a> {
    pub(super) fn of(piece: &'a Piece) -> Self {
        let (mut is_linked, mut edges) = (vec![false; piece.qp.lower.len()], Vec::new());
        piece.links(0).for_each(|(k, _)| is_linked[k] = true);
        for_each_entry(&piece.qp, |i, j, _| edges.push((i, j)));
        Self { qp: &piece.qp, is_linked, edges }
    }

    /// The ends of the edges with a linked end that are on the side which these ports stand for.
    fn ports(&self, kind: Ports) -> Vec<u32> {
        let border = self.edges.iter().filter(|&&(i, j)| self.is_linked[i] || self.is_linked[j]);
        let ends =
            border.flat_map(|&(i, j)| [i, j]).filter(|&k| self.is_linked[k] == (kind == Ports::Linked));
        let mut ports = Vec::from_iter(ends.map(|k| k as u32));
        ports.sort_unstable();
        ports.dedup();
        ports
    }

    /// The kind of ports that is cheaper where blocks share their border.
    pub(super) fn cheaper_ports(&self) -> Ports {
        let has_corner = self.edges.iter().any(|&(i, j)| self.is_linked[i] && self.is_linked[j]);
        match !has_corner && self.ports(Ports::Touched).len() < self.ports(Ports::Linked).len() {
            true => Ports::Touched,
            false => Ports::Linked,
        }
    }

    /// For a block.
    pub(super) fn layout(&self, kind: Ports) -> Result<Layout> {
        let ports = self.ports(kind);
        within_limit("the number of links of a block", ports.len(), MOST_LINKS)?;
        let own = Vec::from_iter((0..self.is_linked.len() as u32).filter(|&k| !self.is_linked[k as usize]));
        let plain = self.arranged(&self.ordered(&own, &[], kind)?, &ports, kind, true)?;
        if ports.is_empty() || ports.len() > MOST_ORDERED_PORTS {
            return Ok(plain);
        }
        let wary = self.arranged(&self.ordered(&own, &ports, kind)?, &ports, kind, true)?;
        Ok(if wary.fill.flops < plain.fill.flops { wary } else { plain })
    }

    /// For the master, whose unknowns keep their order. It is factored elsewhere.
    pub(super) fn natural_layout(&self) -> Result<Layout> {
        self.arranged(&Vec::from_iter(0..self.is_linked.len() as u32), &[], Ports::Linked, false)
    }

    /// The position of each entry of the piece, and the edges between positions, with the later one first.
    fn placed(&self, order: &[u32], ports: &[u32], kind: Ports) -> (Vec<u32>, Vec<Triplet>) {
        let (mut positions, mut edges) = (vec![NONE; self.is_linked.len()], Vec::new());
        order.iter().zip(0..).for_each(|(&k, position)| positions[k as usize] = position);
        for (&k, position) in ports.iter().zip(order.len() as u32..) {
            match kind {
                Ports::Linked => positions[k as usize] = position,
                Ports::Touched => edges.push((position, positions[k as usize], 1.0)),
            }
        }
        let ends =
            self.edges.iter().map(|&(i, j)| (positions[i].max(positions[j]), positions[i].min(positions[j])));
        edges.extend(ends.filter(|&(i, j)| i != j && i != NONE).map(|(i, j)| (i, j, 1.0)));
        (positions, edges)
    }

    /// An order by minimum degree, with the leaves of its tree first. Ports count as neighbours, but never go themselves.
    fn ordered(&self, own: &[u32], ports: &[u32], kind: Ports) -> Result<Vec<u32>> {
        let (count, total) = (own.len() as u32, (own.len() + ports.len()) as u32);
        if count == 0 {
            return Ok(Vec::new());
        }
        // Taking bounded columns first gives the normal equations, whose pivots do not rest on the regularisation.
        let is_bounded = |k: usize| self.qp.lower[k].is_finite() || self.qp.upper[k].is_finite();
        let mut is_first =
            Vec::from_iter((0..self.is_linked.len()).map(|k| k < self.qp.columns() && is_bounded(k)));
        for &(i, j) in self.edges.iter().filter(|&&(i, j)| i != j && i < self.qp.columns()) {
            (is_first[i], is_first[j]) = (false, false);
        }
        let first = Vec::from_iter((0..count).filter(|&k| is_first[own[k as usize] as usize]));

        let mut edges = self.placed(own, ports, kind).1;
        let upper = |edges: &[Triplet], size: u32| {
            let upper = edges.iter().map(|&(i, j, one)| (j, i, one)).chain((0..size).map(|k| (k, k, 1.0)));
            Sparse::from_triplets(size as usize, size as usize, &Vec::from_iter(upper))
        };
        edges.extend((count..total).flat_map(|i| (count..i).map(move |j| (i, j, 1.0))));
        let (order, parents, _) = Ordering::by_degree(&upper(&edges, total), &first)?.into_tree();
        let mut is_parent = vec![false; order.len()];
        parents
            .iter()
            .filter(|&&parent| parent != NONE)
            .for_each(|&parent| is_parent[parent as usize] = true);
        let mut pivots = Vec::from_iter(order.into_iter().zip(is_parent).filter(|pivot| pivot.0 < count));
        pivots.sort_by_key(|&(_, is_parent)| is_parent);
        Ok(pivots.into_iter().map(|(k, _)| own[k as usize]).collect())
    }

    fn arranged(&self, order: &[u32], ports: &[u32], kind: Ports, is_factored: bool) -> Result<Layout> {
        let (qp, size, (positions, edges)) =
            (self.qp, order.len() + ports.len(), self.placed(order, ports, kind));
        let lower = Sparse::from_triplets(size, size, &edges);
        let place = |i: u32, j: u32| lower.slot(i.max(j) as usize, i.min(j) as usize).expect("it is an edge");
        let slots = self.edges.iter().map(|&(i, j)| match (positions[i], positions[j]) {
            (NONE, _) | (_, NONE) => NONE,
            (i, j) if i == j => lower.nonzeros() as u32 + i,
            (i, j) => place(i, j) as u32,
        });
        let ties = if kind == Ports::Touched { &edges[..ports.len()] } else { &[] };
        let (mut unknowns, mut signs) = (Vec::new(), Vec::new());
        for &index in order {
            let (k, start) = (index as usize, signs.len() as u32);
            let limits = [(qp.lower[k], 1.0), (qp.upper[k], -1.0)].into_iter();
            signs.extend(
                limits.filter(|side| side.0.is_finite() && qp.lower[k] != qp.upper[k]).map(|side| side.1),
            );
            unknowns.push(Unknown { index, role: Role::of(qp, k), sides: [start, signs.len() as u32] });
        }
        let matrix = Pattern::of(&lower);
        Ok(Layout {
            unknowns,
            signs,
            ports: ports.to_vec(),
            kind,
            has_diagonal: self.edges.iter().any(|(i, j)| i == j),
            slots: slots.collect(),
            ones: ties.iter().map(|&(i, j, _)| place(i, j)).collect(),
            fill: Fill::new(&matrix, if is_factored { order.len() } else { 0 })?,
            matrix,
            sizes: (qp.columns(), qp.lower.len()),
        })
    }
}

impl Layout {
    /// Of `K` with its ports.
    pub(super) fn order(&self) -> usize {
        self.unknowns.len() + self.ports.len()
    }

    /// `Gᵀ`, which has a column for each port and a row for each of the master's unknowns.
    pub(super) fn border(&self, piece: &Piece, master: &Qp) -> Sparse {
        let mut places = vec![NONE; self.sizes.1];
        piece.links(master.columns()).for_each(|(k, place)| places[k] = place as u32);
        let mut entries = Vec::new();
        match self.kind {
            Ports::Linked => {
                entries.extend(self.ports.iter().zip(0..).map(|(&k, port)| (places[k as usize], port, 1.0)))
            }
            Ports::Touched => for_each_entry(&piece.qp, |i, j, value| {
                let (own, place) = if places[i] == NONE { (i, places[j]) } else { (j, places[i]) };
                if place != NONE {
                    entries.push((place, self.ports.partition_point(|&k| (k as usize) < own) as u32, value));
                }
            }),
        }
        Sparse::from_triplets(master.lower.len(), self.ports.len(), &entries)
    }
}
