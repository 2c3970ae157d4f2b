//! Turns an expression into numbers: its linear terms, its constants and its curved terms.
//!
//! Weights flow from the root down to the leaves, as in reverse-mode differentiation. Each node is
//! visited once, after all its users, and only for the entries that matter. One row of `Ax` thus
//! costs that row, and a sum of `n` terms costs `n` however it was bracketed.

use std::borrow::Cow;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use faer::MatRef;
use rustc_hash::FxHashMap;

use super::Model;
use super::expr::{Entries, Expr, MAX_ENTRIES, Op, Selection};
use crate::error::{ModelFault, Result, within_limit};
use crate::kernel::Gram;
use crate::linalg::vector::{Total, dot};
use crate::linalg::{Sparse, Threads, Triplet};

/// The most coefficients that one expansion may produce: 8 GB of them.
const MAX_COEFFICIENTS: usize = 500_000_000;

/// Output `row` gets `value` times the entry `index` of some node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Weight {
    pub(crate) index: u32,
    pub(crate) row: u32,
    pub(crate) value: f64,
}

/// The sum of these three parts, for each output row.
#[derive(Default)]
pub(crate) struct Terms {
    /// As (row, column, coefficient), with repeats.
    pub(crate) linear: Vec<Triplet>,
    pub(crate) constants: Vec<Total>,
    /// Nodes that are not affine in the problem's columns.
    pub(crate) curved: Vec<(Expr, Vec<Weight>)>,
}

impl Terms {
    /// For each of so many rows, the size of its largest coefficient or weight.
    pub(crate) fn largest_coefficients(&self, rows: usize) -> Vec<f64> {
        let weights = self.curved.iter().flat_map(|term| &term.1).map(|weight| (weight.row, weight.value));
        let mut sizes = vec![0.0_f64; rows];
        for (row, value) in self.linear.iter().map(|term| (term.0, term.2)).chain(weights) {
            sizes[row as usize] = sizes[row as usize].max(value.abs());
        }
        sizes
    }

    /// The linear terms by row and column, with repeats added up.
    pub(crate) fn like_terms(&mut self) -> impl Iterator<Item = Triplet> {
        self.linear.sort_by_key(|&(row, column, _)| (row, column));
        let runs = self.linear.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
        runs.map(|run| (run[0].0, run[0].1, Total::of(run.iter().map(|term| term.2))))
    }

    pub(crate) fn constant_values(&self) -> Vec<f64> {
        self.constants.iter().map(|total| total.value()).collect()
    }
}

/// The map `x ↦ formsᵀx + offsets`: one column of `forms` for each entry of an expression.
pub(crate) struct Affine {
    pub(crate) forms: Sparse,
    pub(crate) offsets: Vec<f64>,
}

/// Expands and evaluates expressions of one model, at its parameters' present values.
pub(crate) struct Expander<'a> {
    model: &'a Model,
    /// The value in each column, if there is a point. For a feature vector these are its coefficients.
    point: &'a [f64],
    /// The model that the point came with. Its Gram matrices may keep a `w` that the coefficients only nearly express.
    origin: &'a Model,
    /// The feature vectors' values at their points, once they are needed.
    readings: Vec<f64>,
    known: FxHashMap<u64, Arc<[f64]>>,
    /// Whether the nodes that take parameters are left as curved terms.
    defers: bool,
}

/// Weights on their way to a node, sorted by index.
struct Pending<'e> {
    node: &'e Expr,
    scale: f64,
    weights: Rc<Vec<Weight>>,
}

/// Waiting nodes, youngest first.
#[derive(Default)]
struct Queue<'e> {
    order: BinaryHeap<(u64, usize)>,
    slots: Vec<Option<Pending<'e>>>,
    vacant: Vec<usize>,
}

impl<'e> Queue<'e> {
    fn push(&mut self, pending: Pending<'e>) {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.order.push((pending.node.serial(), slot));
        self.slots[slot] = Some(pending);
    }

    fn pop_if(&mut self, wanted: impl Fn(u64) -> bool) -> Option<Pending<'e>> {
        self.order.peek().filter(|next| wanted(next.0))?;
        let (_, slot) = self.order.pop()?;
        self.vacant.push(slot);
        self.slots[slot].take()
    }

    /// The youngest node, with the weights of all its users added up.
    fn pop(&mut self) -> Option<Pending<'e>> {
        let first = self.pop_if(|_| true)?;
        let (node, mut all) = (first.node, Vec::new());
        while let Some(other) = self.pop_if(|serial| serial == node.serial()) {
            all.extend(scaled(&other.weights, other.scale));
        }
        if all.is_empty() {
            return Some(first);
        }
        all.extend(scaled(&first.weights, first.scale));
        Some(Pending { node, scale: 1.0, weights: Rc::new(tidy(all)) })
    }
}

fn scaled(weights: &[Weight], scale: f64) -> impl Iterator<Item = Weight> {
    weights.iter().map(move |&weight| Weight { value: scale * weight.value, ..weight })
}

/// Sorts by index, and adds up repeats.
fn tidy(mut weights: Vec<Weight>) -> Vec<Weight> {
    weights.sort_by_key(|weight| (weight.index, weight.row));
    let runs = weights.chunk_by(|a, b| (a.index, a.row) == (b.index, b.row));
    runs.map(|run| Weight { value: Total::of(run.iter().map(|weight| weight.value)), ..run[0] }).collect()
}

impl Weight {
    fn moved(self, index: usize, factor: f64) -> Self {
        Self { index: index as u32, row: self.row, value: self.value * factor }
    }

    fn entry(self) -> usize {
        self.index as usize
    }
}

impl<'a> Expander<'a> {
    pub(crate) fn new(model: &'a Model) -> Self {
        Self {
            model,
            origin: model,
            point: &[],
            readings: Vec::new(),
            known: FxHashMap::default(),
            defers: false,
        }
    }

    /// An expander that reads no parameter. Each node that [takes one](Expr::takes_parameters) is among its curved terms.
    pub(crate) fn deferring(model: &'a Model) -> Self {
        Self { defers: true, ..Self::new(model) }
    }

    /// An expander that can also evaluate expressions with variables.
    pub(crate) fn at(model: &'a Model, point: &'a [f64]) -> Self {
        Self { point, ..Self::new(model) }
    }

    /// For a point that came with this model, which has the same columns.
    pub(crate) fn with_origin(self, origin: &'a Model) -> Self {
        Self { origin, ..self }
    }

    /// A feature vector's Gram matrix, and its coefficients at the point.
    fn expansion(&self, index: usize) -> (&'a Gram, &'a [f64]) {
        let coefficients = &self.point[self.model.feature_columns(index)];
        let kept =
            self.origin.features.get(index).filter(|own| own.gram.kept_weights(coefficients).is_some());
        (&kept.unwrap_or(&self.model.features[index]).gram, coefficients)
    }

    fn read_features(&mut self) -> Result<()> {
        if self.readings.is_empty() {
            let of = (0..self.model.features.len()).map(|index| self.expansion(index));
            self.readings = of.map(|(gram, betas)| gram.times(betas)).collect::<Result<Vec<_>>>()?.concat();
        }
        Ok(())
    }

    pub(crate) fn model(&self) -> &'a Model {
        self.model
    }

    pub(super) fn point(&self) -> &'a [f64] {
        self.point
    }

    /// Appends one output row to `terms` for each entry of `expr`.
    pub(crate) fn expand(&mut self, expr: &Expr, terms: &mut Terms) -> Result<()> {
        self.expand_entries(expr, 0..expr.len(), terms)
    }

    /// The same for some of its entries.
    pub(crate) fn expand_entries(
        &mut self,
        expr: &Expr,
        entries: Range<usize>,
        terms: &mut Terms,
    ) -> Result<()> {
        expr.check_bound()?;
        within_limit("an expression", expr.len(), MAX_ENTRIES)?;
        let first = terms.constants.len();
        terms.constants.resize(first + entries.len(), Total::default());
        let identity =
            entries.zip(first..).map(|(k, row)| Weight { index: k as u32, row: row as u32, value: 1.0 });
        let mut queue = Queue::default();
        self.pass(
            Pending { node: expr, scale: 1.0, weights: Rc::new(identity.collect()) },
            &mut queue,
            terms,
        )?;
        while let Some(pending) = queue.pop() {
            self.visit(pending, &mut queue, terms)?;
        }
        within_limit("the number of coefficients", terms.linear.len(), MAX_COEFFICIENTS)
    }

    /// The terms of one expression on its own.
    pub(crate) fn terms(&mut self, expr: &Expr) -> Result<Terms> {
        let mut terms = Terms::default();
        self.expand(expr, &mut terms)?;
        Ok(terms)
    }

    /// An expression that is known not to be curved, as a matrix and a vector.
    pub(crate) fn affine(&mut self, expr: &Expr) -> Result<Affine> {
        let mut terms = self.terms(expr)?;
        debug_assert!(terms.curved.is_empty());
        terms.linear.iter_mut().for_each(|(row, column, _)| std::mem::swap(row, column));
        let forms = Sparse::from_triplets(self.model.columns(), expr.len(), &terms.linear);
        Ok(Affine { forms, offsets: terms.constant_values() })
    }

    /// The non-zeros of a matrix without variables. A sparse constant is not copied.
    pub(crate) fn sparse<'e>(&mut self, matrix: &'e Expr) -> Result<Cow<'e, Sparse>> {
        if let Op::Constant(constant) = matrix.op()
            && let Entries::Sparse(sparse) = &constant.entries
        {
            return Ok(Cow::Borrowed(sparse.by_columns()));
        }
        let ((rows, columns), values) = (matrix.shape(), self.values(matrix)?);
        Ok(Cow::Owned(Sparse::from_dense(MatRef::from_column_major_slice(&values, rows, columns))))
    }

    /// The entries of an expression, down the columns.
    pub(crate) fn values(&mut self, expr: &Expr) -> Result<Arc<[f64]>> {
        match expr.op() {
            Op::Uniform(number) => return Ok(std::iter::repeat_n(number.value, expr.len()).collect()),
            Op::Constant(constant) if let Entries::Dense(values) = &constant.entries => {
                return Ok(Arc::clone(values));
            }
            _ if let Some(values) = self.known.get(&expr.serial()) => return Ok(Arc::clone(values)),
            _ => {}
        }
        if expr.traits().features {
            self.read_features()?;
        }
        let mut terms = self.terms(expr)?;
        let (mut values, ordinary) = (terms.constant_values(), self.model.ordinary_columns());
        for (row, column, coefficient) in terms.like_terms() {
            let column = column as usize;
            let reading =
                if column < ordinary { self.point[column] } else { self.readings[column - ordinary] };
            values[row as usize] += coefficient * reading;
        }
        for (node, weights) in terms.curved {
            let entries = self.apply(&node)?;
            weights
                .iter()
                .filter(|weight| weight.value != 0.0)
                .for_each(|weight| values[weight.row as usize] += weight.value * entries[weight.entry()]);
        }
        let values: Arc<[f64]> = values.into();
        self.known.insert(expr.serial(), Arc::clone(&values));
        Ok(values)
    }

    /// The entries of a node that weights cannot pass through.
    fn apply(&mut self, node: &Expr) -> Result<Arc<[f64]>> {
        if let Some(values) = self.known.get(&node.serial()) {
            return Ok(Arc::clone(values));
        }
        let foreign = |_| node.blame(ModelFault::ForeignHandle);
        let values: Arc<[f64]> = match node.op() {
            Op::Gram(gram) => {
                let matrix = gram.matrix(Threads::All)?;
                (0..gram.order()).flat_map(|j| matrix.column_values(j)).copied().collect()
            }
            Op::Reciprocal(operand) => self.values(operand)?.iter().map(|value| value.recip()).collect(),
            Op::Square(operand) => self.values(operand)?.iter().map(|value| value * value).collect(),
            Op::Times([a, b]) => self.values(a)?.iter().zip(&*self.values(b)?).map(|(a, b)| a * b).collect(),
            Op::QuadForm([x, matrix]) => {
                let entries = self.values(x)?;
                let image = match matrix.op() {
                    Op::Gram(gram) => gram.times(&entries)?.into(),
                    _ => self.values(&matrix.product(true, &Expr::vector(Arc::clone(&entries))))?,
                };
                Arc::new([dot(&entries, &image)])
            }
            Op::Atom(atom, operands) => atom
                .value(&operands.iter().map(|operand| self.values(operand)).collect::<Result<Vec<_>>>()?)
                .into(),
            Op::FeatureNorm(key) => {
                self.model.feature(*key).map_err(foreign)?;
                let (columns, ordinary) =
                    (self.model.feature_columns(key.index), self.model.ordinary_columns());
                let readings = &self.readings[columns.start - ordinary..columns.end - ordinary];
                Arc::new([dot(&self.point[columns], readings)])
            }
            Op::FeatureValues(key, points) => {
                self.model.feature(*key).map_err(foreign)?;
                let (gram, coefficients) = self.expansion(key.index);
                gram.expand_at(coefficients, points).into()
            }
            _ => unreachable!("weights pass through every other operation"),
        };
        self.known.insert(node.serial(), Arc::clone(&values));
        Ok(values)
    }

    /// Hands weights to a node: at once if it is a simple leaf, and otherwise through the queue.
    fn pass<'e>(&mut self, pending: Pending<'e>, queue: &mut Queue<'e>, terms: &mut Terms) -> Result<()> {
        let Pending { node, scale, ref weights } = pending;
        let foreign = |_| node.blame(ModelFault::ForeignHandle);
        let mut add_columns = |start: usize| {
            terms.linear.extend(weights.iter().map(|w| (w.row, start as u32 + w.index, scale * w.value)));
        };
        match node.op() {
            Op::Variable(key) => add_columns(self.model.variable(*key).map_err(foreign)?.start),
            Op::FeatureValues(key, points)
                if let Some(offset) = self.model.feature(*key).map_err(foreign)?.gram.offset_of(points) =>
            {
                add_columns(self.model.feature_columns(key.index).start + offset);
            }
            _ if self.defers && node.takes_parameters() => {
                terms.curved.push((node.clone(), scaled(weights, scale).collect()))
            }
            Op::Uniform(number) => add_constants(terms, &pending, |_| number.value),
            Op::Constant(constant) => add_constants(terms, &pending, |k| constant.entries.get(k)),
            Op::Parameter(key) => {
                let values = &self.model.parameter(*key).map_err(foreign)?.values;
                add_constants(terms, &pending, |k| values[k]);
            }
            _ if weights.is_empty() => {}
            _ => queue.push(pending),
        }
        Ok(())
    }

    fn visit<'e>(&mut self, pending: Pending<'e>, queue: &mut Queue<'e>, terms: &mut Terms) -> Result<()> {
        let Pending { node, scale, ref weights } = pending;
        let each = weights.iter().copied();
        let (operand, pulled): (&Expr, Vec<Weight>) = match node.op() {
            Op::Add([left, right]) => {
                self.pass(Pending { node: left, scale, weights: Rc::clone(weights) }, queue, terms)?;
                return self.pass(Pending { node: right, ..pending }, queue, terms);
            }
            Op::Scale(factor, node) => {
                return self.pass(Pending { node, scale: scale * factor.value, ..pending }, queue, terms);
            }
            Op::Times([factor, operand]) if factor.is_data() => {
                let factors = self.values(factor)?;
                (operand, each.map(|w| w.moved(w.entry(), factors[w.entry()])).collect())
            }
            Op::Product { transposed, factors: [matrix, operand] } => {
                (operand, self.through_product(weights, matrix, *transposed, operand)?)
            }
            Op::Broadcast(operand) => (operand, each.map(|w| w.moved(0, 1.0)).collect()),
            Op::Sum(operand) => {
                within_limit("the number of coefficients", weights.len() * operand.len(), MAX_COEFFICIENTS)?;
                (
                    operand,
                    (0..operand.len()).flat_map(|k| weights.iter().map(move |w| w.moved(k, 1.0))).collect(),
                )
            }
            Op::Select(selection, operand) => {
                within_limit("an indexed matrix", operand.len(), MAX_ENTRIES)?;
                (operand, each.map(|w| w.moved(selection.get(w.entry()), 1.0)).collect())
            }
            Op::Scatter(selection, operand) => (operand, through_scatter(weights, selection)),
            Op::Accumulate { upwards, operand } => {
                let rows = node.shape().0;
                let reach = |w: Weight| {
                    let top = w.entry() / rows * rows;
                    if *upwards { w.entry()..top + rows } else { top..w.entry() + 1 }
                };
                within_limit(
                    "the number of coefficients",
                    each.clone().map(|w| reach(w).len()).sum(),
                    MAX_COEFFICIENTS,
                )?;
                (operand, each.flat_map(|w| reach(w).map(move |k| w.moved(k, 1.0))).collect())
            }
            Op::Transpose(operand) => {
                let (rows, columns) = node.shape();
                (
                    operand,
                    each.map(|w| w.moved(w.entry() / rows + columns * (w.entry() % rows), 1.0)).collect(),
                )
            }
            _ if node.is_data() => {
                let values = self.apply(node)?;
                add_constants(terms, &pending, |k| values[k]);
                return Ok(());
            }
            _ => {
                terms.curved.push((node.clone(), scaled(weights, scale).collect()));
                return Ok(());
            }
        };
        let is_variable = matches!(operand.op(), Op::Variable(_));
        let weights = Rc::new(if is_variable { pulled } else { tidy(pulled) });
        self.pass(Pending { node: operand, scale, weights }, queue, terms)
    }

    fn through_product(
        &mut self,
        weights: &[Weight],
        matrix: &Expr,
        transposed: bool,
        operand: &Expr,
    ) -> Result<Vec<Weight>> {
        let (stored_rows, stored_columns) = matrix.shape();
        let (rows, inner) = (if transposed { stored_columns } else { stored_rows }, operand.shape().0);
        // An entry of the product takes one row of the matrix and one column of the operand.
        let places = weights.iter().map(|&w| (w, w.entry() % rows, inner * (w.entry() / rows)));
        let mut pulled = Vec::new();
        if let Op::Constant(constant) = matrix.op()
            && let Entries::Sparse(sparse) = &constant.entries
        {
            let lines = if transposed { sparse.by_columns() } else { sparse.by_rows() };
            let count = places.clone().map(|(_, i, _)| lines.span(i).len()).sum();
            within_limit("the number of coefficients", count, MAX_COEFFICIENTS)?;
            pulled.reserve_exact(count);
            places
                .for_each(|(w, i, start)| pulled.extend(lines.column(i).map(|(j, a)| w.moved(start + j, a))));
        } else {
            within_limit("the number of coefficients", weights.len() * inner, MAX_COEFFICIENTS)?;
            let values = self.values(matrix)?;
            let (row_step, column_step) = if transposed { (stored_rows, 1) } else { (1, stored_rows) };
            for (w, i, start) in places {
                let line = (0..inner).map(|j| (j, values[i * row_step + j * column_step]));
                pulled.extend(line.filter(|entry| entry.1 != 0.0).map(|(j, a)| w.moved(start + j, a)));
            }
        }
        Ok(pulled)
    }
}

fn add_constants(terms: &mut Terms, pending: &Pending<'_>, entry: impl Fn(usize) -> f64) {
    for weight in pending.weights.iter() {
        terms.constants[weight.row as usize].add(pending.scale * weight.value * entry(weight.entry()));
    }
}

/// Finds each place by bisection, so that many small scatters can share one long list of weights.
fn through_scatter(weights: &[Weight], selection: &Selection) -> Vec<Weight> {
    let at = |(k, place): (usize, usize)| {
        let from = &weights[weights.partition_point(|weight| weight.entry() < place)..];
        from.iter().take_while(move |weight| weight.entry() == place).map(move |weight| weight.moved(k, 1.0))
    };
    selection.iter().enumerate().flat_map(at).collect()
}
