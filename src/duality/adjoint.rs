//! Rewrites `Σ ⟨weightₖ, exprₖ⟩` as `Σ ⟨coefficientᵥ, v⟩ + constant + curved terms`.
//!
//! This is reverse-mode differentiation with expressions for numbers: every linear operation is
//! replaced by its transpose. So `⟨λ, Ax − b⟩` gives `x` the coefficient `Aᵀλ`, in one node.

use std::collections::BTreeMap;

use crate::model::expr::{Op, Selection, Shape};
use crate::model::{Expr, Model};

pub(super) struct Pulled {
    /// One for each variable, of its shape; then one for each feature vector, over its points.
    pub(super) coefficients: Vec<Expr>,
    pub(super) constant: Expr,
    /// Nodes that are not affine, each with its weight, oldest first.
    pub(super) curved: Vec<Weighted>,
}

/// An expression of the primal and a weight of its shape.
pub(super) type Weighted = (Expr, Expr);

/// Each seed is an expression of `model`, already checked.
pub(super) fn pull_back(model: &Model, seeds: impl IntoIterator<Item = Weighted>) -> Pulled {
    let mut walk = Walk::new(model);
    seeds.into_iter().for_each(|(expr, weight)| walk.pass(&expr, weight));
    let mut curved = Vec::from_iter(std::iter::from_fn(|| walk.next_curved()));
    curved.reverse();
    let mut coefficients: Vec<Expr> =
        walk.coefficients.into_iter().map(|(shape, terms)| in_written_order(shape, terms)).collect();
    for (coefficient, block) in coefficients.iter_mut().zip(&model.variables) {
        if let Some(order) = block.name.symmetric_order() {
            *coefficient = coefficient.scattered(Selection::Mirror(order), block.body.dimensions());
        }
    }
    Pulled { coefficients, constant: in_written_order(Shape::SCALAR, walk.constants), curved }
}

/// The walk meets the youngest leaves first, and a reader expects the oldest.
fn in_written_order(shape: Shape, mut terms: Vec<(u64, Expr)>) -> Expr {
    terms.sort_by_key(|term| term.0);
    terms.iter().fold(Expr::zeros(shape), |sum, term| sum.plus(&term.1))
}

pub(super) struct Walk<'a> {
    model: &'a Model,
    waiting: BTreeMap<u64, Weighted>,
    coefficients: Vec<(Shape, Vec<(u64, Expr)>)>,
    constants: Vec<(u64, Expr)>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(model: &'a Model) -> Self {
        // A symmetric variable's terms are gathered as a whole matrix, which is how its cone will print them.
        let variables = model.variables.iter().map(|block| block.layout().shape());
        let shapes =
            variables.chain(model.features.iter().map(|feature| Shape::vector(feature.gram.order())));
        let coefficients = shapes.map(|shape| (shape, Vec::new())).collect();
        Self { model, waiting: BTreeMap::new(), coefficients, constants: Vec::new() }
    }

    /// Walks on to the youngest node that is not affine. All its users have been met, so its weight is complete.
    pub(super) fn next_curved(&mut self) -> Option<Weighted> {
        while let Some((_, (node, weight))) = self.waiting.pop_last() {
            if node.is_curved_node() {
                return Some((node, weight));
            }
            self.visit(node, weight);
        }
        None
    }

    pub(super) fn pass(&mut self, node: &Expr, weight: Expr) {
        if node.is_data() {
            self.constants.push((node.serial(), node.inner_product(&weight)));
        } else if !weight.is_zero() {
            let merged = self
                .waiting
                .remove(&node.serial())
                .map_or(weight.clone(), |(_, earlier)| weight.plus(&earlier));
            self.waiting.insert(node.serial(), (node.clone(), merged));
        }
    }

    fn visit(&mut self, node: Expr, weight: Expr) {
        match node.op() {
            Op::Variable(key) => {
                let (shape, terms) = &mut self.coefficients[key.index];
                let is_whole = *shape == node.dimensions();
                terms.push((
                    node.serial(),
                    if is_whole { weight } else { weight.scattered(Selection::Triangle(shape.rows), *shape) },
                ));
            }
            Op::Select(Selection::Mirror(_), stored)
                if let Op::Variable(key) = stored.op()
                    && self.coefficients[key.index].0 == node.dimensions() =>
            {
                self.coefficients[key.index].1.push((node.serial(), weight))
            }
            Op::FeatureValues(key, points) => {
                let start =
                    self.model.features[key.index].gram.offset_of(points).expect("noted on admission");
                let (shape, terms) = &mut self.coefficients[self.model.variables.len() + key.index];
                terms.push((
                    node.serial(),
                    weight.scattered(Selection::Range { start, len: node.len() }, *shape),
                ));
            }
            Op::Add([left, right]) => {
                self.pass(left, weight.clone());
                self.pass(right, weight);
            }
            Op::Scale(factor, operand) => self.pass(operand, weight.scaled(*factor)),
            Op::Times([factor, operand]) => self.pass(operand, factor.times(&weight)),
            Op::Product { transposed, factors: [matrix, operand] } => {
                self.pass(operand, matrix.product(!transposed, &weight))
            }
            Op::Broadcast(operand) => self.pass(operand, weight.summed()),
            Op::Sum(operand) => self.pass(operand, weight.broadcast(operand.dimensions())),
            Op::Select(selection, operand) => {
                self.pass(operand, weight.scattered(selection.clone(), operand.dimensions()))
            }
            Op::Scatter(selection, operand) => {
                self.pass(operand, weight.selected(selection.clone(), operand.dimensions()))
            }
            Op::Accumulate { upwards, operand } => self.pass(operand, weight.accumulated(!upwards)),
            Op::Transpose(operand) => self.pass(operand, weight.transposed()),
            _ => unreachable!("every other node is curved, or has no variable"),
        }
    }
}
