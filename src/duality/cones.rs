//! The multipliers of cone constraints.
//!
//! `u ∈ K` adds `−⟨m, u⟩` to the Lagrangian and asks `m ∈ K*` of the dual, one part of `u` at a time. A part that is
//! a variable's own entries, `a∘x + b`, *claims* them: their stationarity gives `m = r/a`, so the dual needs no variable
//! for it, and `x` comes back from the multiplier of `m ∈ K*`.

use std::f64::consts::FRAC_1_SQRT_2;

use super::implied::Domains;
use super::separable_term::{SeparableTerm, claim};
use super::stationarity::{ReducedCost, Stationarity};
use super::{Link, Recovery};
use crate::cone::Cone;
use crate::error::Result;
use crate::linalg::packed::packing;
use crate::model::expr::{Op, Selection, Shape};
use crate::model::{Block, Bounds, Expander, Expr, Membership, Name, Problem, Relation, ToExpr};

enum Part {
    /// The dual's variable.
    Relaxed(Expr),
    Claimed(SeparableTerm),
    /// The whole of a symmetric variable, by its index.
    ClaimedMatrix(usize),
}

pub(super) struct ConeTerm<'a> {
    block: &'a Block,
    /// The block's place among the columns and then the rows.
    start: usize,
    set: &'a Membership,
    parts: Vec<Part>,
}

/// Gives each part of each cone a variable in `dual` and a seed, or lets it claim columns that are not yet `taken`.
pub(super) fn relax_cones<'a>(
    expander: &mut Expander<'a>,
    domains: &Domains,
    taken: &mut [bool],
    dual: &mut Problem,
    seeds: &mut Vec<(Expr, Expr)>,
) -> Result<Vec<ConeTerm<'a>>> {
    let mut terms = Vec::new();
    for (_, block, span) in expander.model().blocks() {
        let Bounds::Cone(set) = &block.bounds else { continue };
        if domains.imply_cone(&block.bounds) {
            continue;
        }
        let written = if set.parts.is_empty() { std::slice::from_ref(&block.body) } else { &set.parts };
        let mut parts = Vec::new();
        for (number, part) in written.iter().enumerate() {
            parts.push(claimed(expander, set, part, taken)?.unwrap_or_else(|| {
                let multiplier = match set.cone {
                    Cone::Semidefinite(order) => dual.symmetric(&block.name.text, order).to_expr(),
                    _ => {
                        let name = Name::new(format!("{}.{number}", block.name.text));
                        dual.add_variable::<f64>(name, part.dimensions()).to_expr()
                    }
                };
                let weight = if set.parts.is_empty() {
                    Relation::semidefinite(&multiplier).body
                } else {
                    multiplier.clone()
                };
                seeds.push((part.clone(), -weight));
                Part::Relaxed(multiplier)
            }));
        }
        terms.push(ConeTerm { block, start: span.start, set, parts });
    }
    Ok(terms)
}

fn claimed(
    expander: &mut Expander<'_>,
    set: &Membership,
    part: &Expr,
    taken: &mut [bool],
) -> Result<Option<Part>> {
    let model = expander.model();
    Ok(match (set.cone, part.op()) {
        (Cone::Semidefinite(_), Op::Select(Selection::Mirror(_), stored))
            if let Op::Variable(key) = stored.op() =>
        {
            claim(&model.variables[key.index], &Selection::all(stored.len()), taken)
                .then_some(Part::ClaimedMatrix(key.index))
        }
        (Cone::Semidefinite(_), _) if !set.parts.is_empty() => None,
        _ => SeparableTerm::of(expander, part)?.filter(|term| term.claim(model, taken)).map(Part::Claimed),
    })
}

impl ConeTerm<'_> {
    /// Puts the multipliers in the dual cone, once every variable's reduced cost is known.
    pub(super) fn require(&self, reduced_costs: &[ReducedCost], into: &mut Stationarity<'_>) {
        let multiplier = |part: &Part| match part {
            Part::Relaxed(multiplier) => multiplier.clone(),
            Part::ClaimedMatrix(variable) => reduced_costs[*variable].of_matrix(self.set.parts[0].shape().0),
            Part::Claimed(term) => term.multiplier(&reduced_costs[term.variable].total()),
        };
        let multipliers: Vec<Expr> = self.parts.iter().map(multiplier).collect();
        let (model, dual) = (into.expander.model(), &mut into.dual);
        let name = match self.parts[..] {
            [Part::ClaimedMatrix(variable)] => &model.variables[variable].name.text,
            _ => &self.block.name.text,
        };
        let constraint = dual.problem.constrain(name, self.in_dual_cone(&multipliers));
        let (entries, value) =
            (Selection::all(self.block.body.len()), -self.set.with_parts(&multipliers).body);
        dual.multipliers.push(Recovery::new(self.start, entries, value));

        for (number, (part, multiplier)) in self.parts.iter().zip(&multipliers).enumerate() {
            let mut recover =
                |variable: usize, entries: Selection, value: Expr, link: Option<(f64, Selection)>| {
                    let link =
                        link.map(|(factor, positions)| Link { factor: -factor, constraint, positions });
                    dual.variables.push(Recovery {
                        link,
                        ..Recovery::new(model.variables[variable].start, entries, value)
                    });
                };
            match (part, self.set.cone) {
                (Part::Claimed(term), _) => {
                    into.value -= term.offset.inner_product(multiplier);
                    let factor = term.uniform_factor();
                    recover(term.variable, term.entries.clone(), term.offset.scaled(-factor.recip()), None);
                    for (share, positions) in self.sources(number, multiplier.len()) {
                        let zeros = Expr::zeros(multiplier.dimensions());
                        recover(
                            term.variable,
                            term.entries.clone(),
                            zeros,
                            Some((share / factor, positions)),
                        );
                    }
                }
                (&Part::ClaimedMatrix(variable), Cone::Semidefinite(order)) => {
                    for (is_diagonal, share) in [(true, 1.0), (false, FRAC_1_SQRT_2)] {
                        let chosen =
                            packing(order).enumerate().filter(|(_, (i, j, _))| (i == j) == is_diagonal);
                        let entries: Selection = chosen.map(|(k, _)| k).collect();
                        let zeros = Expr::zeros(Shape::vector(entries.len()));
                        recover(variable, entries.clone(), zeros, Some((share, entries)));
                    }
                }
                _ => {}
            }
        }
    }

    /// The dual cone is the cone itself, or a linear image of it.
    fn in_dual_cone(&self, parts: &[Expr]) -> Relation {
        let Some(map) = self.set.cone.dual_map() else { return self.set.with_parts(parts) };
        let divided = |&(part, divisor): &(usize, f64)| &parts[part] / divisor;
        self.set.with_parts(&map.map(|row| row.iter().map(divided).sum()))
    }

    /// A part of `u` as a sum of entries of the multiplier of [`Self::in_dual_cone`], each with its factor.
    fn sources(&self, part: usize, len: usize) -> Vec<(f64, Selection)> {
        let Some(map) = self.set.cone.dual_map() else { return self.set.places(part, len) };
        let in_row = |(row, terms): (usize, &Vec<(usize, f64)>)| {
            let &(_, divisor) = terms.iter().find(|term| term.0 == part)?;
            Some(self.set.places(row, len).into_iter().map(move |(share, places)| (share / divisor, places)))
        };
        map.iter().enumerate().filter_map(in_row).flatten().collect()
    }
}
