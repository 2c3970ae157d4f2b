//! Replaces each atom by the maximum of its tangents, from the outside in.
//!
//! A term `⟨w, F(u)⟩` becomes `⟨ν, u⟩` less a price, and its slope `ν` a variable of the dual. The weight `w` is a number in the
//! objective, a multiplier in a constraint, and the outer atom's slope in a composition. So one rule serves all three.
//!
//! If `u = a∘x + b` is a variable's own entries, the slope *claims* them. Their stationarity then gives `ν = −r/a`.

use super::adjoint::{Walk, Weighted};
use super::definition::{Definition, Source};
use super::fuse::conjugate;
use super::separable_term::{SeparableTerm, claim};
use super::sides::Kind;
use super::stationarity::{ReducedCost, Stationarity};
use super::symmetry::{has_symmetric_slopes, symmetrised};
use super::{Note, Recovery};
use crate::error::Result;
use crate::model::atom::{Conjugate, Conjugator, Scope, Slope};
use crate::model::expr::{Op, Selection, Shape};
use crate::model::{Bounds, Expander, Expr, Name, Problem, Target, ToExpr};

pub(super) struct AtomTerm {
    /// What it stands for, in the primal's variables.
    pub(super) node: Expr,
    pub(super) conjugate: Conjugate,
    /// For each slope.
    claims: Vec<Option<SeparableTerm>>,
}

/// The atoms within some weighted expressions, oldest first, and the quadratic terms that are left.
pub(super) fn conjugates(
    expander: &mut Expander<'_>,
    dual: &mut Problem,
    seeds: impl IntoIterator<Item = Weighted>,
) -> Result<(Vec<AtomTerm>, Vec<Weighted>)> {
    let (mut walk, mut terms, mut quadratics) = (Walk::new(expander.model()), Vec::new(), Vec::new());
    seeds.into_iter().for_each(|(expr, weight)| walk.pass(&expr, weight));
    while let Some((node, weight)) = walk.next_curved() {
        let weight = if weight.is_data() { weight } else { weight.simplified() };
        if !node.traits().beyond_quadratic {
            quadratics.push((node, weight));
            continue;
        }
        let term = AtomTerm::new(expander, dual, node, &weight)?;
        for (expr, weight) in term.seeds(true).filter(|seed| seed.0.traits().curved) {
            walk.pass(&expr, weight);
        }
        terms.push(term);
    }
    terms.reverse();
    quadratics.reverse();
    Ok((terms, quadratics))
}

impl AtomTerm {
    pub(super) fn new(
        expander: &mut Expander<'_>,
        dual: &mut Problem,
        node: Expr,
        weight: &Expr,
    ) -> Result<Self> {
        let sign = if let Op::Atom(atom, _) = node.op() { atom.curvature().sign() } else { 1.0 };
        let is_symmetric = has_symmetric_slopes(expander.model(), &node, dual.model(), weight)?;
        let is_turned = matches!(node.op(), Op::Atom(atom, operands)
            if matches!(atom.scope(), Scope::Rows(_)) && matches!(operands[0].op(), Op::Transpose(_)));
        let of = Conjugator {
            is_symmetric: is_symmetric && !is_turned,
            is_turned,
            ..Conjugator::new(dual, weight.scaled(sign))
        };
        let conjugate = conjugate(expander, &node, of);
        conjugate.price.check()?;
        Ok(Self::of(node, conjugate))
    }

    pub(super) fn of(node: Expr, conjugate: Conjugate) -> Self {
        Self { node, claims: vec![None; conjugate.slopes.len()], conjugate }
    }

    /// The linear terms that take its place; without those that have claimed entries, unless `all` are wanted.
    pub(super) fn seeds(&self, all: bool) -> impl Iterator<Item = Weighted> {
        let slopes =
            self.conjugate.slopes.iter().zip(&self.claims).filter(move |(_, claim)| all || claim.is_none());
        slopes
            .map(|(slope, _)| (slope.operand.clone(), slope.variable.to_expr()))
            .chain(self.conjugate.remainder.clone())
    }

    /// Lets each slope claim its operand's columns, unless they are `taken`.
    pub(super) fn claim(&mut self, expander: &mut Expander<'_>, taken: &mut [bool]) -> Result<()> {
        let model = expander.model();
        for (slope, own) in self.conjugate.slopes.iter().zip(&mut self.claims) {
            *own = SeparableTerm::of(expander, &slope.operand)?.filter(|term| {
                match slope.variable.is_symmetric() {
                    false => term.claim(model, taken),
                    true => {
                        let block = &model.variables[term.variable];
                        term.is_matrix(model)
                            && term.factor.as_uniform().is_some()
                            && claim(block, &Selection::all(block.body.len()), taken)
                    }
                }
            });
        }
        Ok(())
    }

    /// The index of each slope in `dual`, the letter that it should go by, and whether it has a claim.
    pub(super) fn letters<'s>(&'s self, dual: &'s Problem) -> impl Iterator<Item = (usize, char, bool)> + 's {
        self.conjugate.slopes.iter().enumerate().map(move |(k, Slope { operand, variable, .. })| {
            let bounds = &dual.model().variables[variable.key.index].bounds;
            let is_entrywise = self.node.traits().beyond_quadratic && self.node.len() == operand.len();
            let letter = match bounds {
                Bounds::None if variable.is_symmetric() => 'Z',
                _ if variable.is_symmetric() => 'U',
                _ if k > 0 => 'σ',
                _ if !is_entrywise => 'ν',
                _ if bounds.lower().is_some_and(Expr::is_zero) => 'α',
                _ => 'β',
            };
            (variable.key.index, letter, self.claims[k].is_some())
        })
    }

    /// Adds its price and its constraints to the dual, and the stationarity of the entries that it claimed.
    pub(super) fn require(&self, costs: &[ReducedCost], into: &mut Stationarity<'_>) -> Result<()> {
        let Conjugate { slopes, price, constraints, gauge, .. } = &self.conjugate;
        into.value -= price.summed();
        let mut label = None;
        for (slope, own) in slopes.iter().zip(&self.claims) {
            if let Some(own) = own {
                label = label.or(self.eliminate(slope, own, &costs[own.variable], into)?);
            }
        }
        let dual = &mut into.dual;
        let stem = dual.problem.model().variables[slopes[0].variable.key.index].name.text.clone();
        for (k, relation) in constraints.iter().enumerate() {
            let name = match (label.take(), constraints.len() - k) {
                (Some(label), _) => label,
                (None, 1) => format!("{stem}{DOMAIN_SUFFIX}"),
                (None, left) => format!("{stem}.{left}{DOMAIN_SUFFIX}"),
            };
            dual.tangents.domain_rows.push(dual.problem.model().constraints.len());
            dual.problem.add_constraint(Name::new(name), relation.clone());
        }
        let row = dual.problem.model().constraints.len().saturating_sub(1);
        into.definitions.extend(gauge.as_ref().and_then(|gauge| Definition::of_gauge(gauge, row)));
        Ok(())
    }

    /// Requires `r + aν = 0`, whose multiplier is the variable, and notes that it defines `ν`. Returns the variable's name, unless
    /// the bounds on `ν` will go by that.
    fn eliminate(
        &self,
        slope: &Slope,
        own: &SeparableTerm,
        cost: &ReducedCost,
        into: &mut Stationarity<'_>,
    ) -> Result<Option<String>> {
        let (block, nu, a) =
            (&into.expander.model().variables[own.variable], slope.variable.to_expr(), own.uniform_factor());
        let order = block.name.symmetric_order().filter(|_| slope.variable.is_symmetric());
        let fold = |whole: Expr| match order {
            Some(order) => whole.scattered(Selection::Mirror(order), block.body.dimensions()),
            None => whole,
        };
        let (entries, part, r) = match order {
            Some(order) => {
                let r = symmetrised(into.dual.problem.model(), &cost.of_matrix(order))?;
                (Selection::all(block.body.len()), cost.clone(), r)
            }
            None => {
                let part = cost.selected(&own.entries, nu.dimensions());
                (own.entries.clone(), part.clone(), part.total())
            }
        };
        let name = block.name.part(block.body.dimensions(), &entries, "");
        let link = into.require(
            name.clone(),
            &ReducedCost { pull: part.pull + fold(nu.scaled(a)), ..part },
            Kind::Equal,
        )?;
        let Target::Rows(row) = link.constraint.target else { unreachable!("an equality is no bound") };
        let factor = fold(Expr::uniform(-link.factor * a, nu.dimensions()));
        into.definitions.push(Definition {
            variable: slope.variable.key.index,
            value: r.scaled(-a.recip()),
            source: Source::Claim { row: row.index, factor },
        });
        into.value += own.offset.inner_product(&nu);
        let zeros = Expr::zeros(Shape::vector(entries.len()));
        into.dual.variables.push(Recovery { link: Some(link), ..Recovery::new(block.start, entries, zeros) });

        let Conjugate { constraints, argument, divisor, .. } = &self.conjugate;
        let is_free =
            matches!(into.dual.problem.model().variables[slope.variable.key.index].bounds, Bounds::None);
        if let Some(argument) = argument.as_ref().filter(|_| is_free && constraints.is_empty()) {
            let (argument, shift) = (argument.scaled(a.recip()), own.offset.scaled(-a.recip()));
            let solved = divisor.clone().map(|matrix| [matrix, argument.clone()]);
            let value = if solved.is_some() { shift } else { argument + shift };
            into.dual.notes.push(Note { solved, ..Note::of_variable(name.clone(), value) });
        }
        Ok(is_free.then_some(name.text))
    }
}

/// Ends the name of a constraint on slopes, which no variable of the primal stands behind.
pub(super) const DOMAIN_SUFFIX: &str = ".domain";
