//! Expressions: shared, immutable graphs of vector-valued operations.
//!
//! A node is younger than its operands, so serial numbers order every graph topologically, and
//! walks need a priority queue instead of recursion. A sum of a million terms is no deeper a call
//! than a sum of two.

mod arrange;
mod broadcast;
mod build;
mod constant;
mod convert;
pub(crate) mod functions;
mod methods;
mod operators;
mod rewrite;
mod shape;
mod simplify;
mod terms;

use std::collections::BTreeSet;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use constant::{Constant, Entries, SparseData};
pub(crate) use convert::Numbers;
pub use convert::ToExpr;
pub use methods::EntryIndex;
pub(crate) use shape::{Selection, Shape};
pub(crate) use terms::sum_of_terms;

use super::Key;
use super::atom::{Atom, AtomKind};
use crate::error::{Error, ModelFault, Result};
use crate::interval::Ball;
use crate::kernel::Gram;

/// The most entries in a variable or an expression. A sparse matrix may have more, as a factor.
pub(crate) const MAX_ENTRIES: usize = 100_000_000;

/// How deep products, powers and atoms may nest. Their operands are evaluated by recursion; sums,
/// scalings and matrix products of any length do not count.
const MAX_NESTING: u8 = 128;

/// A scalar, vector or matrix built from variables, parameters and numbers.
///
/// `+` and `-` act entry by entry, and a scalar, a row or a column is broadcast. `*` scales if either
/// side is a scalar, and is the matrix product otherwise; [`times`](crate::atom::times) multiplies entry by
/// entry. Operators take references too, and a clone only copies a pointer.
///
/// Building never fails on the spot. A mismatch of shapes, a NaN or an index out of range stays in
/// the expression, with the line that caused it, and comes out of the next call that returns a
/// `Result`.
#[derive(Clone)]
pub struct Expr(Option<Arc<Node>>);

/// A model may have millions, so it is kept small.
struct Node {
    op: Op,
    shape: [u32; 2],
    traits: Traits,
    serial: u64,
    location: &'static Location<'static>,
}

#[derive(Clone)]
pub(crate) enum Op {
    /// The same number in every entry. Like the factor of a `Scale`, it may have been folded from several.
    Uniform(Ball),
    Constant(Box<Constant>),
    Gram(Gram),
    Parameter(Key),
    Variable(Key),
    /// `⟨w, Φ(xᵢ)⟩` for a feature vector `w` and each point of a list.
    FeatureValues(Key, Box<Gram>),
    /// `‖w‖²` for a feature vector `w`.
    FeatureNorm(Key),
    Add([Expr; 2]),
    Scale(Ball, Expr),
    /// Entry by entry. If only one factor has variables, it is the second.
    Times([Expr; 2]),
    /// A matrix without variables, transposed or not, times an operand.
    Product {
        transposed: bool,
        factors: [Expr; 2],
    },
    /// A scalar repeated.
    Broadcast(Expr),
    Sum(Expr),
    /// Entry `k` is the operand's entry `selection[k]`.
    Select(Selection, Expr),
    /// The operand's entry `k` is added to entry `selection[k]` of a zero: the adjoint of `Select`.
    Scatter(Selection, Expr),
    Transpose(Expr),
    /// Running sums along each column.
    Accumulate {
        upwards: bool,
        operand: Expr,
    },
    /// Entry by entry, of an operand without variables.
    Reciprocal(Expr),
    Square(Expr),
    /// `xᵀQx` of `[x, Q]`, where `Q` has no variables.
    QuadForm([Expr; 2]),
    Atom(Arc<dyn Atom>, Box<[Expr]>),
    Invalid(Box<Error>),
}

/// What an expression holds anywhere within it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub(crate) variables: bool,
    pub(crate) parameters: bool,
    pub(crate) features: bool,
    /// It is not quadratic either.
    pub(crate) beyond_quadratic: bool,
    /// It is not affine in the variables.
    pub(crate) curved: bool,
    /// It is a constant with an infinite entry, and so can only be a bound.
    pub(crate) infinite: bool,
    /// It divides by an expression with variables.
    pub(crate) divides: bool,
    nesting: u8,
}

/// A number that no other node or handle has, and that is larger than all before it.
pub(super) fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

macro_rules! operands {
    ($op:expr, $one:path) => {
        match $op {
            Op::Add(pair) | Op::Times(pair) | Op::Product { factors: pair, .. } | Op::QuadForm(pair) => pair,
            Op::Scale(_, operand)
            | Op::Broadcast(operand)
            | Op::Sum(operand)
            | Op::Select(_, operand)
            | Op::Scatter(_, operand)
            | Op::Transpose(operand)
            | Op::Accumulate { operand, .. }
            | Op::Reciprocal(operand)
            | Op::Square(operand) => $one(operand),
            Op::Atom(_, operands) => operands,
            _ => Default::default(),
        }
    };
}

impl Op {
    pub(crate) fn operands(&self) -> &[Expr] {
        operands!(self, std::slice::from_ref)
    }

    pub(crate) fn operands_mut(&mut self) -> &mut [Expr] {
        operands!(self, std::slice::from_mut)
    }

    fn traits(&self) -> Traits {
        let mut all = Traits::default();
        for traits in self.operands().iter().map(Expr::traits) {
            all.variables |= traits.variables;
            all.parameters |= traits.parameters;
            all.features |= traits.features;
            all.curved |= traits.curved;
            all.divides |= traits.divides;
            all.beyond_quadratic |= traits.beyond_quadratic;
            all.nesting = all.nesting.max(traits.nesting);
        }
        match self {
            Self::Uniform(number) => all.infinite = number.value.is_infinite(),
            Self::Constant(constant) => {
                all.infinite = constant.entries.stored().iter().any(|v| v.is_infinite())
            }
            Self::Parameter(_) => all.parameters = true,
            Self::Variable(_) => all.variables = true,
            Self::FeatureValues(..) => (all.variables, all.features) = (true, true),
            Self::FeatureNorm(_) => (all.variables, all.features, all.curved) = (true, true, true),
            Self::Times([factor, _]) | Self::Product { factors: [factor, _], .. } if factor.is_data() => {
                all.nesting = all.nesting.max(factor.traits().nesting + 1);
            }
            Self::Times(_) | Self::Square(_) | Self::QuadForm(_) | Self::Reciprocal(_) | Self::Atom(..) => {
                all.beyond_quadratic |= all.curved || (all.variables && matches!(self, Self::Atom(..)));
                all.divides |=
                    matches!(self, Self::Atom(atom, _) if atom.kind() == Some(AtomKind::Reciprocal));
                all.curved = all.variables;
                all.nesting += 1;
            }
            _ => {}
        }
        all
    }
}

impl Expr {
    /// The number of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        self.dimensions().pair()
    }

    /// A new node, unless an operand is at fault or a limit is passed.
    #[track_caller]
    pub(crate) fn node(op: Op, shape: Shape) -> Self {
        if let Some(error) = op.operands().iter().find_map(|operand| operand.check().err()) {
            return Expr::invalid(error);
        }
        let traits = op.traits();
        if traits.nesting > MAX_NESTING {
            let limit = MAX_NESTING.into();
            return Self::fault(ModelFault::Limit {
                what: "the nesting of products, powers and atoms",
                limit,
            });
        }
        let stored = if matches!(op, Op::Constant(_) | Op::Gram(_)) { 0 } else { shape.len() };
        if stored.max(shape.rows).max(shape.columns) > MAX_ENTRIES {
            return Self::fault(ModelFault::Limit { what: "the number of entries", limit: MAX_ENTRIES });
        }
        Self(Some(Arc::new(Node {
            op,
            shape: [shape.rows as u32, shape.columns as u32],
            traits,
            serial: next_serial(),
            location: Location::caller(),
        })))
    }

    /// An expression that reports `error` wherever it is used.
    pub(crate) fn invalid(error: Error) -> Self {
        Self::node(Op::Invalid(Box::new(error)), Shape::SCALAR)
    }

    #[track_caller]
    pub(crate) fn fault(fault: ModelFault) -> Self {
        Self::invalid(fault.here())
    }

    /// The fault that this expression holds, if any. An infinity is one, since this is no bound.
    #[track_caller]
    pub(crate) fn check(&self) -> Result<()> {
        if self.traits().infinite {
            return Err(ModelFault::NotFinite { value: f64::INFINITY }.here());
        }
        self.check_bound()
    }

    pub(crate) fn check_bound(&self) -> Result<()> {
        match self.op() {
            Op::Invalid(error) => Err((**error).clone()),
            _ => Ok(()),
        }
    }

    /// Blames the line that built this expression.
    pub(crate) fn blame(&self, fault: ModelFault) -> Error {
        Error::Model { location: self.inner().location, fault }
    }

    fn inner(&self) -> &Node {
        self.0.as_deref().expect("an expression is empty only while it is dropped")
    }

    pub(crate) fn op(&self) -> &Op {
        &self.inner().op
    }

    pub(crate) fn dimensions(&self) -> Shape {
        let [rows, columns] = self.inner().shape;
        Shape::new(rows as usize, columns as usize)
    }

    pub(crate) fn len(&self) -> usize {
        self.dimensions().len()
    }

    pub(crate) fn traits(&self) -> Traits {
        self.inner().traits
    }

    pub(crate) fn serial(&self) -> u64 {
        self.inner().serial
    }

    /// Whether it holds only numbers and parameters.
    pub(crate) fn is_data(&self) -> bool {
        !self.traits().variables
    }

    /// Whether an expansion would read a parameter's value at this node.
    pub(crate) fn takes_parameters(&self) -> bool {
        match self.op() {
            Op::Times([factor, _]) | Op::Product { factors: [factor, _], .. } => {
                factor.is_data() && factor.traits().parameters
            }
            Op::Parameter(_) | Op::Reciprocal(_) | Op::Square(_) | Op::QuadForm(_) | Op::Atom(..) => {
                self.is_data() && self.traits().parameters
            }
            _ => false,
        }
    }

    /// Its one number, as rounded. What a proof will read must be built from [`Self::as_ball`].
    pub(crate) fn as_uniform(&self) -> Option<f64> {
        self.as_ball().map(|number| number.value)
    }

    fn as_ball(&self) -> Option<Ball> {
        if let Op::Uniform(number) = self.op() { Some(*number) } else { None }
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.as_uniform() == Some(0.0)
    }

    /// Whether this node itself, and not only an operand, is not affine.
    pub(crate) fn is_curved_node(&self) -> bool {
        match self.op() {
            Op::Times([factor, _]) => !factor.is_data(),
            op => {
                !self.is_data()
                    && matches!(op, Op::Square(_) | Op::QuadForm(_) | Op::Atom(..) | Op::FeatureNorm(_))
            }
        }
    }

    /// The same expression with its outermost curved nodes replaced.
    pub(crate) fn with_curved_nodes(&self, replacement: impl Fn(&Self) -> Self) -> Self {
        let is_above = |node: &Self| node.traits().curved && !node.is_curved_node();
        self.rebuilt(is_above, |node| if node.traits().curved { replacement(node) } else { node.clone() })
    }

    /// A copy in which the nodes that `enter` accepts are built anew, over `leaf` of the first that it does not.
    pub(crate) fn rebuilt(&self, enter: impl Fn(&Self) -> bool, leaf: impl Fn(&Self) -> Self) -> Self {
        let mut copies: FxHashMap<u64, Self> = FxHashMap::default();
        for node in self.nodes_where(enter) {
            let mut op = node.op().clone();
            for operand in op.operands_mut() {
                *operand = copies.entry(operand.serial()).or_insert_with(|| leaf(operand)).clone();
            }
            // A leaf may have become zero, which should not be left to clutter a dual.
            let copy = match &op {
                Op::Add([a, b]) => a.plus(b),
                Op::Scale(factor, a) => a.scaled(*factor),
                Op::Broadcast(a) => a.broadcast(node.dimensions()),
                Op::Times([a, b]) if b.is_data() && !a.is_data() => b.times(a),
                _ => Self::node(op, node.dimensions()),
            };
            copies.insert(node.serial(), copy);
        }
        copies.remove(&self.serial()).unwrap_or_else(|| leaf(self))
    }

    /// The same expression with each variable replaced. A symmetric one is met both as its triangle and as a matrix, whose
    /// node is the second argument.
    pub(crate) fn with_variables(&self, replacement: impl Fn(Key, &Self) -> Self) -> Self {
        let enter = |node: &Self| !node.is_data() && node.as_variable().is_none();
        self.rebuilt(enter, |leaf| {
            leaf.as_variable().map_or_else(|| leaf.clone(), |key| replacement(key, leaf))
        })
    }

    /// The variable that it is the whole of: as stored, or as a symmetric matrix.
    pub(crate) fn as_variable(&self) -> Option<Key> {
        match self.op() {
            Op::Variable(key) => Some(*key),
            Op::Select(Selection::Mirror(order), stored)
                if let Op::Variable(key) = stored.op()
                    && self.shape() == (*order, *order) =>
            {
                Some(*key)
            }
            _ => None,
        }
    }

    /// The keys of the variables in it, which may repeat.
    pub(crate) fn variables(&self) -> impl Iterator<Item = Key> {
        let nodes = self.nodes_where(|node| !node.is_data()).into_iter();
        nodes.filter_map(|node| if let Op::Variable(key) = node.op() { Some(*key) } else { None })
    }

    /// The indices of the distinct variables in it.
    pub(crate) fn variable_indices(&self) -> BTreeSet<usize> {
        self.variables().map(|key| key.index).collect()
    }

    /// The same expression without its curved terms.
    pub(crate) fn affine_part(&self) -> Self {
        self.with_curved_nodes(|node| Self::zeros(node.dimensions()))
    }

    /// Every distinct node reached through nodes that `enter` accepts, operands before their users.
    pub(crate) fn nodes_where(&self, enter: impl Fn(&Self) -> bool) -> Vec<&Self> {
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        let mut waiting = vec![self];
        while let Some(node) = waiting.pop() {
            if enter(node) && seen.insert(node.serial()) {
                found.push(node);
                waiting.extend(node.op().operands());
            }
        }
        found.sort_unstable_by_key(|node| node.serial());
        found
    }
}

impl Drop for Node {
    /// Frees a long chain in a loop, where the derived drop would overflow the stack.
    fn drop(&mut self) {
        fn release(op: &mut Op, orphans: &mut Vec<Node>) {
            let operands = op.operands_mut().iter_mut().filter_map(|operand| operand.0.take());
            orphans
                .extend(operands.filter_map(Arc::into_inner).filter(|node| !node.op.operands().is_empty()));
        }
        let mut orphans = Vec::new();
        release(&mut self.op, &mut orphans);
        while let Some(mut orphan) = orphans.pop() {
            release(&mut orphan.op, &mut orphans);
        }
    }
}
