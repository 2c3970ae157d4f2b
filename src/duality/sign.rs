//! The sign that an expression without variables has for every value of its parameters.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::model::expr::Op;
use crate::model::{Expander, Expr, Sign};

/// Which signs its entries may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Signs {
    pub(super) negative: bool,
    pub(super) zero: bool,
    pub(super) positive: bool,
}

impl Signs {
    fn where_holds(has: impl Fn(f64) -> bool) -> Self {
        Self { negative: has(-1.0), zero: has(0.0), positive: has(1.0) }
    }

    fn of_values(values: &[f64]) -> Self {
        Self::where_holds(|sign| {
            values.iter().any(|&value| value.partial_cmp(&0.0) == sign.partial_cmp(&0.0))
        })
    }

    fn of_declared(sign: Sign) -> Self {
        Self::where_holds(|value| sign.allows(value))
    }

    pub(super) fn is_positive(self) -> bool {
        !self.negative && !self.zero
    }

    fn plus(self, other: Self) -> Self {
        let (negative, positive) = (self.negative || other.negative, self.positive || other.positive);
        Self { negative, zero: (self.zero && other.zero) || (negative && positive), positive }
    }

    fn times(self, other: Self) -> Self {
        Self {
            negative: (self.negative && other.positive) || (self.positive && other.negative),
            zero: self.zero || other.zero,
            positive: (self.positive && other.positive) || (self.negative && other.negative),
        }
    }
}

pub(super) fn signs(expander: &mut Expander<'_>, expr: &Expr) -> Result<Signs> {
    let (model, mut known) = (expander.model(), FxHashMap::default());
    let mut of = |known: &FxHashMap<u64, Signs>, node: &Expr| -> Result<Signs> {
        known
            .get(&node.serial())
            .map_or_else(|| Ok(Signs::of_values(&expander.values(node)?)), |&signs| Ok(signs))
    };
    for node in expr.nodes_where(|node| node.traits().parameters) {
        let signs = match node.op() {
            Op::Parameter(key) => Signs::of_declared(model.parameter(*key)?.sign),
            Op::Add([a, b]) => of(&known, a)?.plus(of(&known, b)?),
            Op::Times([a, b]) => of(&known, a)?.times(of(&known, b)?),
            Op::Scale(factor, a) => Signs::of_values(&[factor.value]).times(of(&known, a)?),
            Op::Broadcast(a) | Op::Select(_, a) | Op::Transpose(a) => of(&known, a)?,
            Op::Reciprocal(a) => Signs { zero: false, ..of(&known, a)? },
            Op::Square(a) => Signs { negative: false, positive: true, ..of(&known, a)? },
            Op::Sum(a) if a.len() > 0 => of(&known, a)?.plus(of(&known, a)?),
            Op::Scatter(_, a) => Signs { zero: true, ..of(&known, a)? },
            _ => Signs::of_declared(Sign::Any),
        };
        known.insert(node.serial(), signs);
    }
    of(&known, expr)
}
