//! The coefficients of an expression, enclosed. Weights flow from the root to the leaves, youngest node first.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::affine::{Affine, Entry};
use super::{Proved, Unproved};
use crate::interval::Interval;
use crate::model::expr::{Constant, Entries, Op, SparseData};
use crate::model::{Expr, Model};

/// The most intervals in one dense matrix: 400 MB of them.
const MAX_DENSE_ENTRIES: usize = 25_000_000;

const FOREIGN: Unproved = Unproved::Unsupported("a handle of another problem");

/// An expression is `affine` plus, for each curved node, `value` times its entry `column` in the output `row`.
pub(super) struct Terms {
    pub(super) affine: Affine,
    pub(super) curved: Vec<(Expr, Vec<Entry>)>,
}

pub(super) struct Expander<'a> {
    model: &'a Model,
    known: FxHashMap<u64, Rc<[Interval]>>,
}

impl<'a> Expander<'a> {
    pub(super) fn new(model: &'a Model) -> Self {
        Self { model, known: FxHashMap::default() }
    }

    pub(super) fn affine(&mut self, expr: &Expr) -> Proved<Affine> {
        let Terms { affine, curved } = self.terms(expr)?;
        if curved.is_empty() { Ok(affine) } else { Err(Unproved::Unsupported("a curved expression here")) }
    }

    pub(super) fn terms(&mut self, expr: &Expr) -> Proved<Terms> {
        let (mut linear, mut offsets, mut curved) =
            (Vec::new(), vec![Interval::ZERO; expr.len()], Vec::new());
        let identity = Vec::from_iter((0..expr.len()).map(|k| (k, k, Interval::ONE)));
        let mut waiting = BTreeMap::from([(expr.serial(), (expr, identity))]);
        while let Some((_, (node, mut weights))) = waiting.pop_last() {
            if let Some(start) = self.first_column(node)? {
                linear.extend(weights.iter().map(|&(row, k, value)| (row, start + k, value)));
                continue;
            }
            weights.sort_by_key(|&(row, k, _)| (k, row));
            let runs = weights.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
            let weights = Vec::from_iter(runs.map(|run| (run[0].0, run[0].1, run.iter().map(|w| w.2).sum())));
            if let Op::Add(operands) = node.op() {
                for operand in operands {
                    waiting.entry(operand.serial()).or_insert((operand, Vec::new())).1.extend(&weights);
                }
            } else if let Some((operand, mut pulled)) = self.pull(node, &weights)? {
                waiting.entry(operand.serial()).or_insert((operand, Vec::new())).1.append(&mut pulled);
            } else if node.is_data() {
                let values = self.values(node)?;
                weights.iter().for_each(|&(row, k, value)| offsets[row] += value * values[k]);
            } else {
                curved.push((node.clone(), weights));
            }
        }
        Ok(Terms { affine: Affine::new(self.model.columns(), linear.iter().copied(), offsets), curved })
    }

    fn first_column(&self, node: &Expr) -> Proved<Option<usize>> {
        Ok(match node.op() {
            Op::Variable(key) => Some(self.model.variable(*key).or(Err(FOREIGN))?.start),
            Op::FeatureValues(key, points) => {
                let offset =
                    self.model.feature(*key).or(Err(FOREIGN))?.gram.offset_of(points).ok_or(FOREIGN)?;
                Some(self.model.feature_columns(key.index).start + offset)
            }
            _ => None,
        })
    }

    /// The weights on the operand of a node that is linear in it.
    fn pull<'e>(&mut self, node: &'e Expr, weights: &[Entry]) -> Proved<Option<(&'e Expr, Vec<Entry>)>> {
        let ((rows, columns), each) = (node.shape(), weights.iter().copied());
        let moved =
            |place: &dyn Fn(usize) -> usize| each.clone().map(|(row, k, w)| (row, place(k), w)).collect();
        let spread = |places: &dyn Fn(usize) -> std::ops::Range<usize>| {
            each.clone().flat_map(|(row, k, w)| places(k).map(move |k| (row, k, w))).collect()
        };
        Ok(Some(match node.op() {
            Op::Scale(factor, operand) => {
                let factor = factor.interval();
                (operand, each.map(|(row, k, w)| (row, k, w * factor)).collect())
            }
            Op::Times([factor, operand]) if factor.is_data() => {
                let factors = self.values(factor)?;
                (operand, each.map(|(row, k, w)| (row, k, w * factors[k])).collect())
            }
            Op::Product { transposed, factors: [matrix, operand] } => {
                (operand, self.through_product(weights, (matrix, *transposed), rows, operand.shape().0)?)
            }
            Op::Broadcast(operand) => (operand, moved(&|_| 0)),
            Op::Select(selection, operand) => (operand, moved(&|k| selection.get(k))),
            Op::Transpose(operand) => (operand, moved(&|k| k / rows + columns * (k % rows))),
            Op::Sum(operand) => (operand, spread(&|_| 0..operand.len())),
            Op::Accumulate { upwards: true, operand } => (operand, spread(&|k| k..k - k % rows + rows)),
            Op::Accumulate { upwards: false, operand } => (operand, spread(&|k| k - k % rows..k + 1)),
            Op::Scatter(selection, operand) => {
                let at = |(k, place): (usize, usize)| {
                    let from = &weights[weights.partition_point(|w| w.1 < place)..];
                    from.iter().take_while(move |w| w.1 == place).map(move |w| (w.0, k, w.2))
                };
                (operand, selection.iter().enumerate().flat_map(at).collect())
            }
            _ => return Ok(None),
        }))
    }

    /// For a product with so many `rows`, each a sum of `inner` terms.
    fn through_product(
        &mut self,
        weights: &[Entry],
        (matrix, transposed): (&Expr, bool),
        rows: usize,
        inner: usize,
    ) -> Proved<Vec<Entry>> {
        let mut pulled = Vec::new();
        let places = weights.iter().map(|&(row, k, w)| (row, k % rows, k / rows * inner, w));
        if let Op::Constant(constant) = matrix.op()
            && let Entries::Sparse(sparse) = &constant.entries
        {
            for (part, unit) in parts(constant, sparse) {
                let lines = if transposed { part.by_columns() } else { part.by_rows() };
                for (row, i, top, w) in places.clone() {
                    let w = w * unit;
                    pulled.extend(lines.column(i).map(|(j, a)| (row, top + j, w * a)));
                }
            }
        } else {
            let values = self.values(matrix)?;
            for (row, i, top, w) in places {
                let line =
                    (0..inner).map(|j| (j, values[if transposed { j + inner * i } else { i + rows * j }]));
                pulled.extend(
                    line.filter(|entry| entry.1 != Interval::ZERO).map(|(j, a)| (row, top + j, w * a)),
                );
            }
        }
        Ok(pulled)
    }

    /// The entries of a matrix without variables. Repeats add up.
    fn matrix(&mut self, matrix: &Expr) -> Proved<Vec<Entry>> {
        let (factor, rest) = matrix.split_scale();
        if let Op::Constant(constant) = rest.op()
            && let Entries::Sparse(sparse) = &constant.entries
        {
            let entries = parts(constant, sparse).flat_map(|(part, unit)| {
                let factor = factor.interval() * unit;
                part.by_columns().entries().map(move |(i, j, a)| (i, j, factor * a))
            });
            return Ok(entries.collect());
        }
        let rows = matrix.shape().0;
        Ok(self.values(matrix)?.iter().enumerate().map(|(k, &value)| (k % rows, k / rows, value)).collect())
    }

    /// `weight·(Q + Qᵀ)/2`.
    pub(super) fn symmetric_part(&mut self, matrix: &Expr, weight: Interval) -> Proved<Affine> {
        let (entries, order, half) = (self.matrix(matrix)?, matrix.shape().0, weight * 0.5);
        let halves = entries.iter().flat_map(|&(i, j, value)| [(i, j, value * half), (j, i, value * half)]);
        Ok(Affine::new(order, halves, vec![Interval::ZERO; order]))
    }

    /// The entries of an expression without variables, down the columns.
    pub(super) fn values(&mut self, expr: &Expr) -> Proved<Rc<[Interval]>> {
        if let Some(values) = self.known.get(&expr.serial()) {
            return Ok(Rc::clone(values));
        }
        if expr.len() > MAX_DENSE_ENTRIES {
            return Err(Unproved::Unsupported("a dense matrix of over 25 million entries"));
        }
        let values: Rc<[Interval]> = match expr.op() {
            Op::Uniform(value) => vec![value.interval(); expr.len()].into(),
            Op::Constant(constant) => {
                let mut values =
                    Vec::from_iter((0..expr.len()).map(|k| Interval::from(constant.entries.get(k))));
                for (i, j, radius) in constant.radii.iter().flat_map(|radii| radii.by_columns().entries()) {
                    values[i + expr.shape().0 * j] += Interval::within(radius);
                }
                values.into()
            }
            Op::Parameter(key) => {
                self.model.parameter(*key).or(Err(FOREIGN))?.values.iter().map(|&v| v.into()).collect()
            }
            Op::Gram(gram) => (0..gram.order()).flat_map(|j| gram.enclosed_column(j)).collect(),
            Op::Reciprocal(operand) => self.values(operand)?.iter().map(|value| value.recip()).collect(),
            Op::Square(operand) => self.values(operand)?.iter().map(|value| value.squared()).collect(),
            Op::QuadForm([x, matrix]) => {
                let x = self.values(x)?;
                [self.matrix(matrix)?.iter().map(|&(i, j, value)| value * x[i] * x[j]).sum()].into()
            }
            Op::Atom(..) | Op::Invalid(_) => return Err(Unproved::Unsupported("an atom of numbers alone")),
            _ => self.affine(expr)?.offsets.into(),
        };
        self.known.insert(expr.serial(), Rc::clone(&values));
        Ok(values)
    }
}

/// A sparse constant is its entries times 1, plus its radii times numbers from −1 to 1.
fn parts<'c>(
    constant: &'c Constant,
    entries: &'c SparseData,
) -> impl Iterator<Item = (&'c SparseData, Interval)> {
    std::iter::once((entries, Interval::ONE))
        .chain(constant.radii.as_deref().map(|radii| (radii, Interval::within(1.0))))
}
