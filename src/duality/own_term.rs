//! Recognises an expression whose every entry is a multiple of one entry of one variable.
//!
//! A square or a limit on such a term belongs to that variable alone, so its stationarity equation can
//! be solved for the term's multiplier.

use crate::error::Result;
use crate::model::expr::{Op, Selection, Shape};
use crate::model::{Expander, Expr};

/// `factor ∘ variable[entries] + offset`, in the shape of the expression that it stands for.
#[derive(Clone)]
pub(super) struct OwnTerm {
    pub(super) variable: usize,
    pub(super) entries: Selection,
    /// Numbers, none of them zero.
    pub(super) factor: Expr,
    pub(super) offset: Expr,
}

impl OwnTerm {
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
                _ => return Ok(None),
            }
        }
    }
}
