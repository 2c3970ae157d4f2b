//! Splits constraints and bounds into the `g ≤ 0` and `h = 0` of the textbook.

use crate::error::Result;
use crate::model::expr::{Selection, Shape};
use crate::model::{Block, Bounds, Expander, Expr, Name, Problem, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Equal,
    Lower,
    Upper,
}

impl Kind {
    /// The term of the Lagrangian is `sign·⟨multiplier, body − bound⟩`.
    pub(crate) fn sign(self) -> f64 {
        if self == Self::Lower { -1.0 } else { 1.0 }
    }
}

/// The entries of one block that have a finite bound of one kind.
#[derive(Clone)]
pub(crate) struct Side<'a> {
    pub(crate) block: &'a Block,
    /// The block's place among the columns and then the rows.
    pub(crate) start: usize,
    pub(crate) entries: Selection,
    pub(crate) kind: Kind,
    /// Tells the side from the block's others, in its multiplier's name.
    suffix: &'static str,
}

/// The sides of the constraints that are not cones, then those of the bounds.
pub(crate) fn sides<'a>(expander: &mut Expander<'a>) -> Result<Vec<Side<'a>>> {
    let (model, mut sides) = (expander.model(), Vec::new());
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    let count = model.variables.len();
    for (_, block, span) in model.blocks().skip(count).chain(model.blocks().take(count)) {
        if matches!(block.bounds, Bounds::Cone(_)) {
            continue;
        }
        lower.clear();
        upper.clear();
        expander.push_bounds(block, &mut lower, &mut upper)?;
        // Parameters that are equal today may differ tomorrow.
        let may_be_equal = match &block.bounds {
            Bounds::Between(lower, upper) => !lower.traits().parameters && !upper.traits().parameters,
            bounds => matches!(bounds, Bounds::Equal(_)),
        };
        let has = |kind: Kind, k: usize| match kind {
            _ if may_be_equal && lower[k] == upper[k] => kind == Kind::Equal,
            Kind::Equal => false,
            Kind::Lower => lower[k].is_finite(),
            Kind::Upper => upper[k].is_finite(),
        };
        let is_bound = span.start < model.columns();
        let is_two_sided = |k: &usize| is_bound || (has(Kind::Lower, *k) && has(Kind::Upper, *k));
        for (kind, suffix) in [(Kind::Equal, ".fixed"), (Kind::Lower, ".lower"), (Kind::Upper, ".upper")] {
            let (shared, sole): (Vec<usize>, Vec<usize>) =
                (0..lower.len()).filter(|&k| has(kind, k)).partition(is_two_sided);
            for (entries, suffix) in
                [(sole, ""), (shared, suffix)].into_iter().filter(|part| !part.0.is_empty())
            {
                sides.push(Side {
                    block,
                    start: span.start,
                    entries: entries.into_iter().collect(),
                    kind,
                    suffix,
                });
            }
        }
    }
    Ok(sides)
}

impl Side<'_> {
    pub(crate) fn body(&self) -> Expr {
        self.block.body.part(&self.entries)
    }

    pub(crate) fn bound(&self) -> Expr {
        let bound =
            if self.kind == Kind::Upper { self.block.bounds.upper() } else { self.block.bounds.lower() };
        bound.expect("a side has its bound").broadcast(self.block.body.dimensions()).part(&self.entries)
    }

    /// The side on some of its entries, given by position.
    pub(crate) fn part(&self, positions: &Selection) -> Self {
        Self { entries: self.entries.pick(positions), ..self.clone() }
    }

    pub(crate) fn name(&self) -> Name {
        self.block.name.part(self.block.body.dimensions(), &self.entries, self.suffix)
    }

    /// Adds the side's multiplier to `problem` as a variable, with its sign as a bound.
    pub(crate) fn add_multiplier(&self, problem: &mut Problem) -> Variable {
        let is_whole = self.entries == Selection::all(self.block.body.len());
        let shape = if is_whole { self.block.body.dimensions() } else { Shape::vector(self.entries.len()) };
        let multiplier = problem.add_variable(self.name(), shape);
        if self.kind != Kind::Equal {
            problem.set_bounds(multiplier, 0.0, f64::INFINITY);
        }
        multiplier
    }
}
