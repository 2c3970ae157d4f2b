//! Expands expressions into terms whose coefficients are numbers on the tape.
//!
//! The ordinary expansion does all but the nodes where a parameter enters. Those are expanded here, oldest first, so
//! nothing recurses.

use rustc_hash::FxHashMap;

use super::tape::{Number, Tape};
use crate::error::{ModelFault, Result, within_limit};
use crate::model::expr::Op;
use crate::model::{Expander, Expr, Model};

/// The most terms in one expansion: 2.4 GB of them.
const MAX_TERMS: usize = 100_000_000;

/// What a coefficient multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Unit {
    One,
    Column(u32),
    /// A node of [`Recorder::curved`], and its entry.
    Curved(u32, u32),
}

pub(super) type Term = (Unit, Number);

/// For each entry of an expression, its terms in order, none repeated.
pub(super) struct Forms {
    starts: Vec<usize>,
    terms: Vec<Term>,
}

impl Forms {
    pub(super) fn of(&self, entry: usize) -> &[Term] {
        &self.terms[self.starts[entry]..self.starts[entry + 1]]
    }

    fn constant(&self, entry: usize) -> Number {
        self.of(entry).first().filter(|term| term.0 == Unit::One).map_or(Number::fixed(0.0), |term| term.1)
    }

    pub(super) fn terms(&self) -> &[Term] {
        &self.terms
    }
}

/// Two affine expressions whose products, entry by entry, are the entries of a quadratic node, or add up to its one entry.
pub(super) fn factors(node: &Expr) -> Option<[Expr; 2]> {
    match node.op() {
        Op::Times(factors) => Some(factors.clone()),
        Op::QuadForm([x, matrix]) => Some([x.clone(), matrix.product(false, x)]),
        _ => None,
    }
}

pub(super) struct Recorder<'a> {
    pub(super) tape: Tape,
    pub(super) expander: Expander<'a>,
    pub(super) curved: Vec<Expr>,
    numbering: FxHashMap<u64, u32>,
    /// Of the nodes where a parameter enters.
    known: FxHashMap<u64, Forms>,
    /// If not, parameters are read at their present values, and every number is fixed.
    follows_parameters: bool,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(model: &'a Model, follows_parameters: bool) -> Self {
        let (tape, expander) = match follows_parameters {
            true => (Tape::new(&model.parameters), Expander::deferring(model)),
            false => (Tape::new(&[]), Expander::new(model)),
        };
        let (numbering, known) = Default::default();
        Self { tape, expander, curved: Vec::new(), numbering, known, follows_parameters }
    }

    /// Whether the numbers of an expression may vary.
    pub(super) fn follows(&self, expr: &Expr) -> bool {
        self.follows_parameters && expr.traits().parameters
    }

    pub(super) fn expand(&mut self, expr: &Expr) -> Result<Forms> {
        let is_new = |node: &Expr| self.follows(node) && !self.known.contains_key(&node.serial());
        let mut nodes = expr.nodes_where(is_new);
        nodes.retain(|node| node.takes_parameters());
        for node in nodes {
            let forms = self.expand_node(node)?;
            self.known.insert(node.serial(), forms);
        }
        self.expand_around(expr)
    }

    /// The entries of an expression without variables.
    pub(super) fn numbers(&mut self, expr: &Expr) -> Result<Vec<Number>> {
        let forms = self.expand(expr)?;
        Ok((0..expr.len()).map(|k| forms.constant(k)).collect())
    }

    /// The nodes within it where a parameter enters must be known.
    fn expand_around(&mut self, expr: &Expr) -> Result<Forms> {
        let terms = self.expander.terms(expr)?;
        let constants =
            (0..).zip(&terms.constants).map(|(row, total)| (row, (Unit::One, Number::fixed(total.value()))));
        let linear =
            terms.linear.iter().map(|&(row, j, value)| (row, (Unit::Column(j), Number::fixed(value))));
        let mut all = Vec::from_iter(constants.chain(linear));
        for (node, weights) in terms.curved {
            if let Some(forms) = self.known.get(&node.serial()) {
                for weight in weights {
                    let own = forms.of(weight.index as usize).iter();
                    all.extend(own.map(|&(unit, number)| (weight.row, (unit, number.scaled(weight.value)))));
                    within_limit("the number of coefficients", all.len(), MAX_TERMS)?;
                }
                continue;
            }
            let next = self.curved.len() as u32;
            let number = *self.numbering.entry(node.serial()).or_insert(next);
            self.curved.extend((number == next).then_some(node));
            all.extend(
                weights.iter().map(|w| (w.row, (Unit::Curved(number, w.index), Number::fixed(w.value)))),
            );
        }
        Ok(self.collect(expr.len(), all))
    }

    fn expand_node(&mut self, node: &Expr) -> Result<Forms> {
        if let (Op::QuadForm(_), Some([x, image])) = (node.op(), factors(node)) {
            return self.expand(&x.inner_product(&image));
        }
        let mut operands = Vec::new();
        for operand in node.op().operands() {
            operands.push(self.expand_around(operand)?);
        }
        let data = |k: usize| {
            (0..node.op().operands()[k].len()).map({
                let forms = &operands[k];
                move |entry| forms.constant(entry)
            })
        };
        let (tape, mut all) = (&mut self.tape, Vec::new());
        let mut add = |tape: &mut Tape, row: usize, factor: Number, terms: &[Term]| {
            all.extend(terms.iter().map(|&(unit, number)| (row as u32, (unit, tape.times(factor, number)))));
            within_limit("the number of coefficients", all.len(), MAX_TERMS)
        };
        let numbers: Vec<Number> = match node.op() {
            Op::Parameter(key) => {
                self.expander.model().parameter(*key).map_err(|_| node.blame(ModelFault::ForeignHandle))?;
                tape.entries_of(key.index).collect()
            }
            Op::Times(_) => {
                data(0).enumerate().try_for_each(|(k, factor)| add(tape, k, factor, operands[1].of(k)))?;
                Vec::new()
            }
            Op::Product { transposed, factors: [matrix, operand] } => {
                let (stored_rows, (inner, columns), rows) =
                    (matrix.shape().0, operand.shape(), node.shape().0);
                for (k, factor) in data(0).enumerate().filter(|entry| !entry.1.is_zero()) {
                    let (i, j) = if *transposed {
                        (k / stored_rows, k % stored_rows)
                    } else {
                        (k % stored_rows, k / stored_rows)
                    };
                    (0..columns)
                        .try_for_each(|c| add(tape, i + rows * c, factor, operands[1].of(j + inner * c)))?;
                }
                Vec::new()
            }
            Op::Reciprocal(_) => data(0).map(|number| tape.reciprocal(number)).collect(),
            Op::Square(_) => data(0).map(|number| tape.times(number, number)).collect(),
            Op::Atom(atom, _) => {
                tape.atom(atom, (0..operands.len()).map(|k| data(k).collect()).collect(), node.len())
            }
            _ => unreachable!("weights pass through every other operation"),
        };
        all.extend((0..).zip(numbers).map(|(row, number)| (row, (Unit::One, number))));
        Ok(self.collect(node.len(), all))
    }

    /// Adds up the terms that have the same entry and unit.
    fn collect(&mut self, entries: usize, mut all: Vec<(u32, Term)>) -> Forms {
        all.sort_by_key(|&(row, (unit, _))| (row, unit));
        let (mut starts, mut terms) = (Vec::with_capacity(entries + 1), Vec::new());
        for run in all.chunk_by(|a, b| (a.0, a.1.0) == (b.0, b.1.0)) {
            let (row, (unit, _)) = run[0];
            starts.resize(row as usize + 1, terms.len());
            let sum = self.tape.sum(run.iter().map(|term| term.1.1));
            terms.extend((!sum.is_zero()).then_some((unit, sum)));
        }
        starts.resize(entries + 1, terms.len());
        Forms { starts, terms }
    }
}
