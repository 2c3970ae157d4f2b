//! The variables of a dual that follow from the others, and so can be removed.

use std::cmp::Ordering;

use super::adjoint::{Pulled, pull_back};
use crate::error::Result;
use crate::model::atom::Gauge;
use crate::model::expr::Op;
use crate::model::{Block, Expander, Expr, Model};

/// `variable = value` at an optimum of the dual.
#[derive(Clone)]
pub(super) struct Definition {
    pub(super) variable: usize,
    pub(super) value: Expr,
    pub(super) source: Source,
}

/// Why it holds. In a `row`, the variable's entries have the coefficients `factor`.
#[derive(Clone)]
pub(super) enum Source {
    /// The stationarity of some entries, solved for a slope. The slope's bounds take the place of that row.
    Claim { row: usize, factor: Expr },
    /// An equality of the variable alone, whose value is within its bounds.
    Fixed { row: usize, factor: Expr },
    /// A constraint on an atom's weight. An inequality holds with equality if the objective presses the weight against it.
    Gauge { row: usize, factor: Expr, order: Ordering },
    /// The variable is only in one curved `node` and in linear terms, which come to this `cost` at their best.
    Optimum { node: Expr, cost: Expr },
}

/// Where each variable of a dual occurs.
pub(super) struct Occurrences {
    /// In how many constraints.
    pub(super) rows: Vec<usize>,
    /// The objective, as a cost to minimise.
    pub(super) cost: Pulled,
    /// In which of its curved terms.
    pub(super) curved: Vec<Vec<usize>>,
}

impl Occurrences {
    pub(super) fn new(model: &Model) -> Self {
        let cost = pull_back(model, [(model.objective.clone(), model.sense.sign().into())]);
        let (mut rows, mut curved) =
            (vec![0; model.variables.len()], vec![Vec::new(); model.variables.len()]);
        model
            .constraints
            .iter()
            .flat_map(|block| block.body.variable_indices())
            .for_each(|index| rows[index] += 1);
        for (k, (node, _)) in cost.curved.iter().enumerate() {
            node.variable_indices().into_iter().for_each(|index| curved[index].push(k));
        }
        Self { rows, cost, curved }
    }
}

impl Source {
    pub(super) fn row(&self) -> Option<(usize, &Expr)> {
        match self {
            Self::Claim { row, factor } | Self::Fixed { row, factor } | Self::Gauge { row, factor, .. } => {
                Some((*row, factor))
            }
            Self::Optimum { .. } => None,
        }
    }

    pub(super) fn in_words(&self) -> &'static str {
        match self {
            Self::Claim { .. } | Self::Fixed { .. } => "by stationarity",
            Self::Gauge { order: Ordering::Equal, .. } => "by the constraint on its atom's slope",
            Self::Gauge { .. } | Self::Optimum { .. } => "at the optimum",
        }
    }
}

impl Definition {
    /// That of the weight in the constraint `row`, if it is a positive multiple of a whole variable.
    pub(super) fn of_gauge(Gauge { size, weight, order }: &Gauge, row: usize) -> Option<Self> {
        let (multiple, variable) = weight.split_scale();
        let (Op::Variable(key), 0.0..) = (variable.op(), multiple.value) else { return None };
        let factor = Expr::uniform(-multiple.value, variable.dimensions());
        let source = Source::Gauge { row, factor, order: *order };
        Some(Self { variable: key.index, value: size.scaled(multiple.recip()), source })
    }

    /// Whether the variable can be given this value without changing the dual's optimum.
    pub(super) fn holds(&self, expander: &mut Expander<'_>, occurrences: &Occurrences) -> Result<bool> {
        let Source::Gauge { order, .. } = self.source else { return Ok(true) };
        if !is_at_most_signed(&expander.model().variables[self.variable]) {
            return Ok(false);
        } else if order == Ordering::Equal {
            return Ok(true);
        }
        let Occurrences { rows, cost, curved } = occurrences;
        let (slopes, terms) = (expander.values(&cost.coefficients[self.variable])?, &curved[self.variable]);
        let is_own_square =
            |&k: &usize| matches!(cost.curved[k].0.op(), Op::Square(x) if x.as_variable().is_some());
        Ok(rows[self.variable] == 1
            && match order {
                Ordering::Less if !terms.is_empty() => {
                    terms.iter().all(is_own_square) && slopes.iter().all(|&slope| slope >= 0.0)
                }
                Ordering::Less => slopes.iter().all(|&slope| slope > 0.0),
                _ => terms.is_empty() && slopes.iter().all(|&slope| slope < 0.0),
            })
    }
}

/// Whether a variable has no bound but perhaps `≥ 0`.
fn is_at_most_signed(variable: &Block) -> bool {
    let is = |bound: Option<&Expr>, allowed: &[f64]| {
        bound.is_none_or(|bound| bound.as_uniform().is_some_and(|value| allowed.contains(&value)))
    };
    is(variable.bounds.lower(), &[0.0, f64::NEG_INFINITY]) && is(variable.bounds.upper(), &[f64::INFINITY])
}
