//! Recognises an expression whose every entry is a multiple of one entry of one variable.
//!
//! A square or a bound on such a term belongs to that variable alone, so its stationarity equation can
//! be solved for the term's multiplier.

use crate::error::Result;
use crate::model::expr::{Op, Selection, Shape};
use crate::model::{Block, Expander, Expr, Model};

/// A term claims entries only if it has one in this many of its variable's. Each claim takes a slice of the
/// variable's reduced cost, whose cost is that of the whole.
const SMALLEST_CLAIM: usize = 16;

/// `factor ∘ variable[entries] + offset`, in the shape of the expression that it stands for.
#[derive(Clone)]
pub(super) struct SeparableTerm {
    pub(super) variable: usize,
    pub(super) entries: Selection,
    /// Numbers, none of them zero.
    pub(super) factor: Expr,
    pub(super) offset: Expr,
}

/// Marks these entries of a variable as `taken`, if they are distinct, free and enough of it.
pub(super) fn claim(variable: &Block, entries: &Selection, taken: &mut [bool]) -> bool {
    let (taken, mut listed) = (&mut taken[variable.span()], entries.iter().collect::<Vec<usize>>());
    listed.sort_unstable();
    listed.dedup();
    let is_free = listed.len() == entries.len()
        && SMALLEST_CLAIM * listed.len() >= taken.len()
        && !listed.iter().any(|&k| taken[k]);
    listed.into_iter().for_each(|k| taken[k] |= is_free);
    is_free
}

impl SeparableTerm {
    /// Takes its entries, as [`claim`] does, if they have one factor.
    pub(super) fn claim(&self, model: &Model, taken: &mut [bool]) -> bool {
        self.factor.as_uniform().is_some() && claim(&model.variables[self.variable], &self.entries, taken)
    }

    /// Whether it has each entry of a symmetric variable, in its place.
    pub(super) fn is_matrix(&self, model: &Model) -> bool {
        let order = model.variables[self.variable].name.symmetric_order();
        order.is_some_and(|order| {
            self.factor.shape() == (order, order) && self.entries.iter().eq(Selection::Mirror(order).iter())
        })
    }

    /// That of a term which has claimed its entries.
    pub(super) fn uniform_factor(&self) -> f64 {
        self.factor.as_uniform().expect("a claim has one factor")
    }

    /// `r/a`: the weight on the term that would give its entries their part of the variable's `reduced_cost`.
    pub(super) fn multiplier(&self, reduced_cost: &Expr) -> Expr {
        reduced_cost
            .selected(self.entries.clone(), self.factor.dimensions())
            .scaled(self.uniform_factor().recip())
    }

    pub(super) fn of(expander: &mut Expander<'_>, expr: &Expr) -> Result<Option<Self>> {
        let shape: Shape = expr.dimensions();
        let (mut factor, mut offset) = (Expr::uniform(1.0, shape), Expr::zeros(shape));
        let (mut node, mut entries) = (expr, Selection::all(expr.len()));
        loop {
            let here = |data: &Expr| data.selected(entries.clone(), shape);
            match node.op() {
                Op::Variable(key) => {
                    let is_invertible =
                        factor.check().is_ok() && expander.values(&factor)?.iter().all(|a| a.is_normal());
                    return Ok(is_invertible.then_some(Self {
                        variable: key.index,
                        entries,
                        factor,
                        offset,
                    }));
                }
                Op::Add([data, rest] | [rest, data]) if data.is_data() => {
                    (offset, node) = (offset.plus(&factor.times(&here(data))), rest);
                }
                Op::Scale(scale, rest) => (factor, node) = (factor.scaled(*scale), rest),
                Op::Times([data, rest]) if data.is_data() && !data.traits().parameters => {
                    (factor, node) = (factor.times(&here(data)), rest);
                }
                Op::Select(selection, rest) => (entries, node) = (selection.pick(&entries), rest),
                Op::Transpose(rest) => {
                    (entries, node) = (Selection::transposing(rest.dimensions()).pick(&entries), rest)
                }
                _ => return Ok(None),
            }
        }
    }
}
