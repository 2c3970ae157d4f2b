//! The cones' blocks `−H` in the lower right of the Newton system.

use std::ops::Range;

use crate::cone::Scaling;
use crate::linalg::{SparseLdl, Triplet};
use crate::program::Qp;

pub(in crate::method) struct Block {
    /// Its place in the system.
    pub(in crate::method) span: Range<usize>,
    pub(in crate::method) scaling: Box<dyn Scaling>,
    /// Where its extra rows start, after all the program's own.
    extra: usize,
}

pub(in crate::method) struct Blocks {
    pub(in crate::method) list: Vec<Block>,
    /// The order of the system with the extra rows.
    pub(super) order: usize,
    /// Where each entry off the diagonal lies in the factorisation's matrix.
    slots: Vec<usize>,
}

impl Block {
    fn entries(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let place = |k: usize| {
            if k < self.span.len() { self.span.start + k } else { self.extra + k - self.span.len() }
        };
        self.scaling.entries(&mut |i, j, value| visit(place(i), place(j), value));
    }
}

impl Blocks {
    pub(super) fn new(qp: &Qp) -> Self {
        let (mut list, mut order) = (Vec::new(), qp.lower.len());
        for (cone, span) in qp.cone_spans() {
            let (scaling, extra) = (cone.scaling(), order);
            order += scaling.extra_rows();
            list.push(Block { span, scaling, extra });
        }
        Self { list, order, slots: Vec::new() }
    }

    /// Ones wherever a block has an entry in the upper triangle.
    pub(super) fn pattern(&self) -> Vec<Triplet> {
        let mut pattern = Vec::new();
        self.list.iter().for_each(|block| block.entries(|i, j, _| pattern.push((i as u32, j as u32, 1.0))));
        pattern
    }

    pub(super) fn locate_in(&mut self, ldl: &SparseLdl) {
        let off_diagonal = self.pattern().into_iter().filter(|entry| entry.0 != entry.1);
        self.slots = off_diagonal.map(|(i, j, _)| ldl.slot(i as usize, j as usize)).collect();
    }

    /// Adds the blocks' diagonals to `diagonal`, and writes their other entries into `ldl`.
    pub(super) fn write(&self, ldl: &mut SparseLdl, diagonal: &mut [f64]) {
        let mut slots = self.slots.iter();
        for block in &self.list {
            block.entries(|i, j, value| match i == j {
                true => diagonal[i] += value,
                false => ldl.set(*slots.next().expect("the entries come in the same order"), value),
            });
        }
    }

    /// `product −= Hx` on each block.
    pub(super) fn subtract_product(&self, product: &mut [f64], x: &[f64]) {
        self.list.iter().for_each(|block| {
            block.scaling.add_product(&mut product[block.span.clone()], -1.0, &x[block.span.clone()])
        });
    }
}
