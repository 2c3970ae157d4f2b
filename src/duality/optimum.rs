//! Finds the variables of a dual whose best value has a closed form.
//!
//! With the objective as a cost to minimise:
//!
//! | the variable `v` is only in | its value | what is left of the cost |
//! | --- | --- | --- |
//! | `av + s·Σ w·exp((z + kv)/s)` | `s·(log m − log Σ w·exp(z/s))/k`, for `m = −a/k` | `av + ms` |
//! | `aᵀv + Σ w(z + kv)²`, within bounds | the free minimiser, clipped to them | the squared distance to them, and affine terms |
//!
//! A variable is also known if an equality holds it alone, as the multiplier of an epigraph's constraint is. One of the
//! atoms' `slopes` is known from any equality that can be solved for it.

use rustc_hash::FxHashSet;

use super::definition::{Definition, Occurrences, Source};
use crate::error::Result;
use crate::model::atom::{AtomKind, abs, log, log_sum_exp_over, pos};
use crate::model::expr::{Op, sum_of_terms};
use crate::model::{Block, Bounds, Expander, Expr, Model};

pub(super) fn closed_forms(
    expander: &mut Expander<'_>,
    occurrences: &Occurrences,
    slopes: &FxHashSet<&str>,
) -> Result<Vec<Definition>> {
    let (model, mut found) = (expander.model(), Vec::new());
    for (row, block) in model.constraints.iter().enumerate() {
        found.extend(fixed(expander, row, block)?.or_else(|| solved_for_slope(model, row, block, slopes)));
    }
    for (variable, block) in model.variables.iter().enumerate() {
        let (0, &[term], None) =
            (occurrences.rows[variable], &occurrences.curved[variable][..], block.name.symmetric_order())
        else {
            continue;
        };
        let ((node, weight), slope) =
            (&occurrences.cost.curved[term], &occurrences.cost.coefficients[variable]);
        let Some((factor, rest)) = node.op().operands().first().and_then(|operand| split(operand, block))
        else {
            continue;
        };
        if !expander.values(weight)?.iter().all(|&weight| weight > 0.0) {
            continue;
        }
        let term = Term { variable: block, slope: slope.simplified(), weight, factor, rest };
        let best = match node.op() {
            Op::Atom(atom, _) if atom.kind() == Some(AtomKind::Exp) => term.in_exponentials(&1.0.into()),
            Op::Atom(atom, operands) if atom.kind() == Some(AtomKind::ExpPerspective) => {
                let scale =
                    operands[1].as_repeated().filter(|scale| scale.variables().all(|key| key != block.key));
                scale.and_then(|scale| term.in_exponentials(&scale))
            }
            Op::Square(_) => term.in_squares(),
            _ => None,
        };
        let source = |cost: Expr| Source::Optimum { node: node.clone(), cost };
        found.extend(best.map(|(value, cost)| Definition { variable, value, source: source(cost) }));
    }
    Ok(found)
}

fn fixed(expander: &mut Expander<'_>, row: usize, block: &Block) -> Result<Option<Definition>> {
    let (multiple, rest) = block.body.split_scale();
    let (Op::Variable(key), Bounds::Equal(level)) = (rest.op(), &block.bounds) else { return Ok(None) };
    let (variable, value) =
        (&expander.model().variables[key.index], level.broadcast(rest.dimensions()).scaled(multiple.recip()));
    let ([lower, upper], values) = (expander.bounds_of(variable)?, expander.values(&value)?);
    // On a bound, a weight would be zero, and its atom's slopes would have no strictly feasible value.
    let is_inside = values.iter().enumerate().all(|(k, &value)| lower[k] < value && value < upper[k]);
    let bounds = [variable.bounds.lower(), variable.bounds.upper()];
    let may_move =
        bounds.into_iter().flatten().any(|bound| bound.traits().parameters || level.traits().parameters);
    let source = Source::Fixed { row, factor: Expr::uniform(multiple, rest.dimensions()) };
    Ok((is_inside && !may_move).then_some(Definition { variable: key.index, value, source }))
}

fn solved_for_slope(
    model: &Model,
    row: usize,
    block: &Block,
    slopes: &FxHashSet<&str>,
) -> Option<Definition> {
    let Bounds::Equal(level) = &block.bounds else { return None };
    block.body.simple_terms().into_iter().find_map(|(_, term)| {
        let Op::Variable(key) = term.op() else { return None };
        let slope =
            Some(&model.variables[key.index]).filter(|slope| slopes.contains(&slope.name.text[..]))?;
        let (multiple, rest) = split(&block.body, slope)?;
        let source = Source::Claim { row, factor: Expr::uniform(multiple, term.dimensions()) };
        Some(Definition { variable: key.index, value: (level - rest) / multiple, source })
    })
}

/// An affine operand as `k·variable + z`, where `z` has other variables and not this one.
fn split(operand: &Expr, variable: &Block) -> Option<(f64, Expr)> {
    let is_it = |term: &Expr| matches!(term.op(), Op::Variable(key) if *key == variable.key);
    let (own, others): (Vec<_>, Vec<_>) = (operand.simple_terms().into_iter())
        .partition(|(_, term)| is_it(term) || matches!(term.op(), Op::Broadcast(scalar) if is_it(scalar)));
    let rest = sum_of_terms(others, operand.dimensions());
    let is_apart =
        !rest.is_data() && !rest.traits().curved && rest.variables().all(|key| key != variable.key);
    own.first().filter(|_| is_apart).map(|&(factor, _)| (factor, rest))
}

/// `⟨slope, v⟩ + ⟨weight, F(factor·v + rest)⟩`. Each rule gives the best `v` and the cost there.
struct Term<'a> {
    variable: &'a Block,
    slope: Expr,
    weight: &'a Expr,
    factor: f64,
    rest: Expr,
}

impl Term<'_> {
    /// For the perspective of `exp` by a scalar.
    fn in_exponentials(&self, scale: &Expr) -> Option<(Expr, Expr)> {
        let is_free_scalar = self.variable.body.len() == 1 && matches!(self.variable.bounds, Bounds::None);
        let slope = self.slope.as_uniform().filter(|_| is_free_scalar)?;
        let total = Some(-slope / self.factor).filter(|&total| total > 0.0)?;
        // What shifts every exponent alike moves outside.
        let exponents = (&self.rest + scale.times(&log(self.weight))).simple_terms().into_iter();
        let (shifts, terms): (Vec<_>, Vec<_>) = exponents.partition(|term| term.1.as_repeated().is_some());
        let [shift, exponents] = [shifts, terms].map(|terms| sum_of_terms(terms, self.rest.dimensions()));
        let value =
            (total.ln() * scale - shift.as_repeated()? - log_sum_exp_over(&exponents, scale)) / self.factor;
        Some((value.clone(), slope * value + total * scale))
    }

    fn in_squares(&self) -> Option<(Expr, Expr)> {
        let bounds =
            if self.factor > 0.0 { self.variable.bounds.clone() } else { self.variable.bounds.negated() };
        let scaled = |bound: Option<&Expr>| match bound {
            Some(bound) if !bound.traits().infinite => Some(Some(bound.scaled(self.factor.abs()))),
            _ => bound.is_none_or(|bound| bound.as_uniform().is_some()).then_some(None),
        };
        let (lower, upper) = (scaled(bounds.lower())?, scaled(bounds.upper())?);
        let shift = (&self.slope / self.weight).scaled(0.5 / self.factor);
        let wanted = Some(-(&self.rest + &shift)).filter(|_| self.variable.body.len() == self.rest.len())?;
        let excess = |over: Option<Expr>| over.map_or_else(Expr::default, pos);
        let (below, above) = (
            excess(lower.as_ref().map(|lower| lower - &wanted)),
            excess(upper.as_ref().map(|upper| &wanted - upper)),
        );
        let squares = match (lower, upper) {
            (Some(lower), Some(upper)) if (&lower + &upper).simple_terms().is_empty() => {
                pos(abs(&wanted) - upper).squared()
            }
            _ => below.squared() + above.squared(),
        };
        let clipped = wanted + below - above;
        let affine =
            self.weight.inner_product(&shift.squared()) + self.slope.inner_product(&self.rest) / self.factor;
        Some((clipped / self.factor, self.weight.inner_product(&squares) - affine))
    }
}
