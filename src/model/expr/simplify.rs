//! Brings an expression to a normal form: a sum of distinct terms, each with one coefficient.
//!
//! Nodes with the same operation and operands are made one, so that like terms are known by their serial numbers. The
//! coefficients are rounded, so this is for derived expressions, never for those that a user stated.

use std::mem::{Discriminant, discriminant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::rewrite::rewritten;
use super::terms::{Term, sum_of_terms, without_factor};
use super::{Expr, Op, Selection, Shape};
use crate::linalg::vector::Total;

/// A larger expression is left as it is. Nobody reads it, and this bounds the depth of the recursion.
const MOST_NODES: usize = 300;

/// The longest chain of rewrites, each within the result of the last. Sound chains are a few times shorter.
const MOST_NESTED: usize = 64;

#[derive(PartialEq, Eq, Hash)]
struct Signature {
    kind: Discriminant<Op>,
    shape: Shape,
    name: &'static str,
    /// The operands' serial numbers, and the bits of any other numbers.
    numbers: Vec<u64>,
    selection: Option<Selection>,
}

impl Signature {
    fn of(node: &Expr) -> Self {
        let mut numbers = Vec::from_iter(node.op().operands().iter().map(Expr::serial));
        let (mut name, mut selection) = ("", None);
        match node.op() {
            Op::Uniform(number) | Op::Scale(number, _) => numbers.push(number.value.to_bits()),
            Op::Variable(key) | Op::Parameter(key) => numbers.push(key.serial()),
            Op::Product { transposed: flag, .. } | Op::Accumulate { upwards: flag, .. } => {
                numbers.push((*flag).into())
            }
            Op::Select(entries, _) | Op::Scatter(entries, _) => selection = Some(entries.clone()),
            Op::Atom(atom, _) if atom.given_name().is_none() => {
                name = atom.name();
                numbers.extend(atom.settings().into_iter().map(f64::to_bits));
            }
            op if op.operands().is_empty() || matches!(op, Op::Atom(..)) => numbers.push(node.serial()),
            _ => {}
        }
        Self { kind: discriminant(node.op()), shape: node.dimensions(), name, numbers, selection }
    }
}

#[derive(Default)]
struct Simplifier {
    nodes: FxHashMap<Signature, Expr>,
    known: FxHashMap<u64, Vec<Term>>,
    /// How many rewrites are under way.
    nested: usize,
}

impl Simplifier {
    fn unique(&mut self, node: Expr) -> Expr {
        self.nodes.entry(Signature::of(&node)).or_insert(node).clone()
    }

    fn simplified(&mut self, expr: &Expr) -> Expr {
        let (terms, mut sum) = (self.terms(expr), None::<Expr>);
        for (coefficient, term) in &terms {
            let scaled = self.unique(term.scaled(*coefficient));
            sum = Some(self.unique(sum.map_or_else(|| scaled.clone(), |sum| sum.plus(&scaled))));
        }
        let sum = sum.unwrap_or_else(|| self.unique(Expr::zeros(expr.dimensions())));
        self.known.insert(sum.serial(), terms);
        sum
    }

    fn terms(&mut self, node: &Expr) -> Vec<Term> {
        if let Some(terms) = self.known.get(&node.serial()) {
            return terms.clone();
        }
        let mut terms = match node.op() {
            Op::Uniform(number) => vec![(number.value, self.unique(Expr::uniform(1.0, node.dimensions())))],
            Op::Scale(factor, operand) => {
                self.terms(operand).into_iter().map(|(own, term)| (factor.value * own, term)).collect()
            }
            Op::Add([left, right]) => collected(self.terms(left), self.terms(right)),
            _ => self.terms_of_operation(node),
        };
        terms.retain(|term| term.0 != 0.0);
        self.known.insert(node.serial(), terms.clone());
        terms
    }

    fn terms_of_operation(&mut self, node: &Expr) -> Vec<Term> {
        if node.op().operands().is_empty() {
            return vec![(1.0, self.unique(node.clone()))];
        }
        let mut op = node.op().clone();
        op.operands_mut().iter_mut().for_each(|operand| *operand = self.simplified(operand));
        let operands = Vec::from_iter(op.operands().iter().map(|operand| self.terms(operand)));
        let node = Expr::node(op, node.dimensions());
        let other = (self.nested < MOST_NESTED).then(|| rewritten(&node, &operands)).flatten();
        match other.filter(|other| Signature::of(other) != Signature::of(&node)) {
            Some(other) => {
                self.nested += 1;
                let terms = self.terms(&other);
                self.nested -= 1;
                terms
            }
            None => {
                let node = self.unique(node);
                self.known.insert(node.serial(), vec![(1.0, node.clone())]);
                vec![(1.0, node)]
            }
        }
    }
}

fn collected(mut terms: Vec<Term>, more: Vec<Term>) -> Vec<Term> {
    for (coefficient, term) in more {
        match terms.iter_mut().find(|other| other.1.serial() == term.serial()) {
            Some(like) => like.0 = Total::of([like.0, coefficient]),
            None => terms.push((coefficient, term)),
        }
    }
    terms
}

impl Expr {
    fn is_small(&self) -> bool {
        let (mut seen, mut waiting) = (FxHashSet::default(), vec![self]);
        while let Some(node) = waiting.pop().filter(|_| seen.len() <= MOST_NODES) {
            if seen.insert(node.serial()) {
                waiting.extend(node.op().operands());
            }
        }
        seen.len() <= MOST_NODES && self.check().is_ok()
    }

    /// The same function, as one would write it.
    pub(crate) fn simplified(&self) -> Self {
        let simplified = self.is_small().then(|| Simplifier::default().simplified(self));
        simplified.filter(|simplified| simplified.check().is_ok()).unwrap_or_else(|| self.clone())
    }

    /// The terms of that form.
    pub(crate) fn simple_terms(&self) -> Vec<Term> {
        let terms = self.is_small().then(|| Simplifier::default().terms(self));
        let is_sound =
            |terms: &Vec<Term>| terms.iter().all(|term| term.0.is_finite() && term.1.check().is_ok());
        terms.filter(is_sound).unwrap_or_else(|| vec![(1.0, self.clone())])
    }

    /// A number that all its terms share, and the rest.
    pub(crate) fn split_common_factor(&self) -> (f64, Self) {
        without_factor(&self.simple_terms(), self)
    }

    /// The scalar that each of its entries is, if its form shows one.
    pub(crate) fn as_repeated(&self) -> Option<Self> {
        let scalar = |(coefficient, term): Term| match term.op() {
            _ if term.len() == 1 => Some((coefficient, term)),
            Op::Uniform(_) => Some((coefficient, 1.0.into())),
            Op::Broadcast(scalar) => Some((coefficient, scalar.clone())),
            _ => None,
        };
        let terms: Option<Vec<Term>> = self.simple_terms().into_iter().map(scalar).collect();
        Some(sum_of_terms(terms?, Shape::SCALAR))
    }
}
