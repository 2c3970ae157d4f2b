//! A problem's expressions multiplied out once, so that any of their entries can be read on its own.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::linalg::{Sparse, Triplet};
use crate::model::expr::Op;
use crate::model::{Expander, Expr, Model, Terms};

/// A *line* is an affine form plus a weighted sum of *entries* of curved nodes. The problem's rows come first, then the
/// objective as one to minimise, and then the operands of the curved nodes.
pub(super) struct Table {
    /// For each line, its coefficients on the columns.
    pub(super) forms: Sparse,
    pub(super) offsets: Vec<f64>,
    /// For each line, its weights on the entries.
    pub(super) weights: Sparse,
    pub(super) nodes: Vec<Node>,
}

pub(super) struct Node {
    pub(super) expr: Expr,
    pub(super) first_entry: usize,
    /// The lines of each operand, apart from the matrix of a quadratic form.
    pub(super) operands: Vec<Range<usize>>,
}

impl Table {
    pub(super) fn new(model: &Model) -> Result<Self> {
        let (mut expander, mut terms) = (Expander::new(model), Terms::default());
        model.constraints.iter().try_for_each(|block| expander.expand(&block.body, &mut terms))?;
        expander.expand(&model.objective.scaled(model.sense.sign()), &mut terms)?;
        let (mut nodes, mut firsts, mut count) = (Vec::new(), FxHashMap::default(), 0);
        let mut weights: Vec<Triplet> = Vec::new();
        while !terms.curved.is_empty() {
            for (expr, uses) in std::mem::take(&mut terms.curved) {
                if let Entry::Vacant(first) = firsts.entry(expr.serial()) {
                    let (all, mut operands) = (expr.op().operands(), Vec::new());
                    for operand in if matches!(expr.op(), Op::QuadForm(_)) { &all[..1] } else { all } {
                        let start = terms.constants.len();
                        expander.expand(operand, &mut terms)?;
                        operands.push(start..terms.constants.len());
                    }
                    first.insert(count as u32);
                    nodes.push(Node { expr: expr.clone(), first_entry: count, operands });
                    count += expr.len();
                }
                let first = firsts[&expr.serial()];
                weights.extend(uses.iter().map(|weight| (first + weight.index, weight.row, weight.value)));
            }
        }
        terms.linear.iter_mut().for_each(|(line, column, _)| std::mem::swap(line, column));
        let lines = terms.constants.len();
        Ok(Self {
            forms: Sparse::from_triplets(model.columns(), lines, &terms.linear),
            offsets: terms.constant_values(),
            weights: Sparse::from_triplets(count, lines, &weights),
            nodes,
        })
    }

    pub(super) fn entries(&self) -> usize {
        self.weights.rows()
    }

    /// The index of the node that an entry belongs to.
    pub(super) fn node_of(&self, entry: usize) -> usize {
        self.nodes.partition_point(|node| node.first_entry <= entry) - 1
    }
}

impl Node {
    pub(super) fn entries(&self) -> Range<usize> {
        self.first_entry..self.first_entry + self.expr.len()
    }

    /// The lines of one operand that an entry depends on. A node with several entries acts on each entry or each row.
    pub(super) fn lines(&self, operand: &Range<usize>, entry: usize) -> impl Iterator<Item = usize> + use<> {
        (operand.start + entry - self.first_entry..operand.end).step_by(self.expr.len())
    }
}
