//! Quadratic terms whose weights are variables of the dual, as in a quadratic constraint.
//!
//! They are grouped with all the other quadratic terms that share a variable with them, the objective's too. A group is then
//! `½xᵀP(λ)x` and an affine rest, and it is minimised in the first of these ways that suits it:
//!
//! - If it has only squares of one variable's own entries, `P(λ)` is diagonal, and the dual gains `−Σ rⱼ²/2Pⱼⱼ(λ)`.
//! - If it is small and `P(λ)` can be definite, the dual gains `−½rᵀP(λ)⁻¹r`.
//! - Otherwise each square gets a slope of its own, as an atom does, and nothing is inverted.

use std::collections::{BTreeMap, BTreeSet};

use super::adjoint::Weighted;
use super::atoms::AtomTerm;
use super::hessian::{at_zero, hessian, linear_part};
use super::separable_term::SeparableTerm;
use super::settled::settle;
use super::sign::signs;
use crate::compile::as_squares;
use crate::error::{Error, Result};
use crate::linalg::Forest;
use crate::model::atom::{Conjugator, Domain, matrix_fraction};
use crate::model::expr::functions::stack;
use crate::model::expr::{Op, Selection};
use crate::model::{Block, Expander, Expr, Problem, ToExpr};

/// What becomes of the quadratic terms.
#[derive(Default)]
pub(super) struct Collected {
    pub(super) terms: Vec<AtomTerm>,
    /// The affine rest of the terms that were multiplied out.
    pub(super) seeds: Vec<Weighted>,
    pub(super) constant: Expr,
    /// The objective's terms that no such group has taken.
    pub(super) left: Vec<Weighted>,
}

#[derive(Default)]
struct Group {
    of_objective: Vec<Weighted>,
    others: Vec<Weighted>,
}

/// `atoms` are the problem's other terms. With `keeps_matrices`, the objective's squares of a whole symmetric variable are taken too.
pub(super) fn collect(
    expander: &mut Expander<'_>,
    dual: &mut Problem,
    [of_objective, others]: [Vec<Weighted>; 2],
    atoms: &[AtomTerm],
    keeps_matrices: bool,
) -> Result<Collected> {
    let model = expander.model();
    let has_matrices =
        keeps_matrices && model.variables.iter().any(|block| block.name.symmetric_order().is_some());
    if others.is_empty() && !has_matrices {
        return Ok(Collected { left: of_objective, ..Collected::default() });
    }
    let mut claimable = BTreeSet::new();
    for slope in atoms.iter().flat_map(|atom| &atom.conjugate.slopes) {
        claimable.extend(SeparableTerm::of(expander, &slope.operand)?.map(|own| own.variable));
    }
    let mut collector = Collector { expander, dual, collected: Collected::default() };
    for Group { of_objective, mut others } in groups(model.variables.len(), of_objective, others) {
        others.retain(|term| !matches!(term.0.op(), Op::FeatureNorm(_)));
        let all = [&of_objective[..], &others[..]].concat();
        let variables = BTreeSet::from_iter(all.iter().flat_map(|term| term.0.variable_indices()));
        let blocks = Vec::from_iter(variables.iter().map(|&index| &model.variables[index]));
        let is_taken = match collector.own_squares(&all)? {
            Some(owns) if !others.is_empty() || (has_matrices && collector.is_of_matrix(&all, &owns)?) => {
                collector.add_diagonal(blocks[0], &all, &owns)?;
                true
            }
            _ if others.is_empty() || all.iter().any(|term| term.0.traits().features) => false,
            // An atom of the variable would lose its claim, which is worth more, as in the lasso's constrained forms.
            _ if !variables.is_disjoint(&claimable)
                && all.iter().all(|term| matches!(term.0.op(), Op::Square(_))) =>
            {
                false
            }
            _ => collector.add_fraction(&blocks, &all)?,
        };
        if !is_taken {
            collector.collected.left.extend(of_objective);
            others.iter().try_for_each(|term| collector.add_slope(term))?;
        }
    }
    collector.collected.left.sort_by_key(|term| term.0.serial());
    Ok(collector.collected)
}

/// The terms, by the sets of variables that they tie together. Those of feature vectors alone form one more.
fn groups(count: usize, of_objective: Vec<Weighted>, others: Vec<Weighted>) -> impl Iterator<Item = Group> {
    let mut forest = Forest::new(count + 1);
    let mut first_of = |term: &Weighted| {
        let variables = term.0.variable_indices();
        let first = variables.first().copied().unwrap_or(count);
        variables.into_iter().for_each(|other| forest.join(first, other));
        first
    };
    let firsts = Vec::from_iter(of_objective.iter().chain(&others).map(&mut first_of));
    let (mut groups, in_objective) = (BTreeMap::<usize, Group>::new(), of_objective.len());
    for (k, (term, first)) in of_objective.into_iter().chain(others).zip(firsts).enumerate() {
        let group = groups.entry(forest.root(first)).or_default();
        if k < in_objective { group.of_objective.push(term) } else { group.others.push(term) }
    }
    groups.into_values()
}

struct Collector<'c, 'a> {
    expander: &'c mut Expander<'a>,
    dual: &'c mut Problem,
    collected: Collected,
}

impl Collector<'_, '_> {
    /// The operands, if the terms are all squares of a variable's own entries.
    fn own_squares(&mut self, terms: &[Weighted]) -> Result<Option<Vec<SeparableTerm>>> {
        let mut own = |(node, _): &Weighted| match node.op() {
            Op::Square(operand) => SeparableTerm::of(self.expander, operand),
            _ => Ok(None),
        };
        let owns: Option<Vec<SeparableTerm>> = terms.iter().map(&mut own).collect::<Result<_>>()?;
        Ok(owns.filter(|owns| !owns.is_empty()))
    }

    /// Whether they are squares of a whole symmetric matrix, whose weights are positive at all values of the parameters.
    fn is_of_matrix(&mut self, terms: &[Weighted], owns: &[SeparableTerm]) -> Result<bool> {
        let is_whole = owns.iter().all(|own| own.is_matrix(self.expander.model()));
        terms.iter().try_fold(is_whole, |all, term| Ok(all && signs(self.expander, &term.1)?.is_positive()))
    }

    fn add_square(&mut self, operand: &Expr, weight: &Expr) -> Result<()> {
        let (factor, operand) = operand.split_scale();
        let term =
            AtomTerm::new(self.expander, self.dual, operand.squared(), &weight.scaled(factor * factor))?;
        self.collected.terms.push(term);
        Ok(())
    }

    fn add_slope(&mut self, (node, weight): &Weighted) -> Result<()> {
        let Op::QuadForm([x, matrix]) = node.op() else {
            return self.add_square(&node.op().operands()[0], weight);
        };
        settle(matrix, self.dual);
        let (sign, image) =
            as_squares(self.expander.model(), x, matrix, f64::INFINITY)?.ok_or_else(|| Error::NotConvex {
                needed: "convex",
                cause: "a quadratic form is indefinite".into(),
            })?;
        match image.len() {
            0 => Ok(()),
            _ => self.add_square(&image, &weight.scaled(sign).broadcast(image.dimensions())),
        }
    }

    fn add_diagonal(&mut self, block: &Block, terms: &[Weighted], owns: &[SeparableTerm]) -> Result<()> {
        let is_matrix = owns.iter().all(|own| own.is_matrix(self.expander.model()));
        if let ([(node, weight)], [own]) = (terms, owns)
            && own.factor.as_uniform().is_some()
            && (is_matrix || BTreeSet::from_iter(own.entries.iter()).len() == own.entries.len())
        {
            return self.add_square(&node.op().operands()[0], weight);
        }
        let x = if is_matrix { block.variable().to_expr() } else { block.body.clone() };
        let shape = x.dimensions();
        let (mut fixed, mut varying, mut is_curved) =
            (Expr::zeros(shape), Expr::zeros(shape), vec![false; x.len()]);
        for ((_, weight), own) in terms.iter().zip(owns) {
            let entries = if is_matrix { Selection::all(x.len()) } else { own.entries.clone() };
            entries.iter().for_each(|k| is_curved[k] |= !weight.is_data());
            *(if weight.is_data() { &mut fixed } else { &mut varying }) +=
                weight.times(&own.factor.squared()).scattered(entries, shape);
        }
        let values = self.expander.values(&fixed)?;
        let curved = Selection::from_iter((0..x.len()).filter(|&k| is_curved[k] || values[k] != 0.0));
        terms.iter().for_each(|term| self.add_affine_rest(term));
        self.add_square(&x.part(&curved), &(fixed + varying).part(&curved).simplified())
    }

    /// Tells whether the terms suit a matrix fraction.
    fn add_fraction(&mut self, blocks: &[&Block], terms: &[Weighted]) -> Result<bool> {
        let Some(matrix) = hessian(self.expander, self.dual.model(), blocks, terms)? else {
            return Ok(false);
        };
        // A lone form keeps its centre.
        let centred = match (terms, blocks) {
            ([(node, _)], [block]) if let Op::QuadForm([operand, _]) = node.op() => {
                SeparableTerm::of(self.expander, operand)?
                    .filter(|own| {
                        own.factor.as_uniform() == Some(1.0)
                            && own.entries == Selection::all(block.body.len())
                    })
                    .map(|_| vec![operand.clone()])
            }
            _ => None,
        };
        let operands = centred.unwrap_or_else(|| {
            terms.iter().for_each(|term| self.add_affine_rest(term));
            blocks.iter().map(|block| block.body.clone()).collect()
        });
        let mut of = Conjugator::new(self.dual, 1.0.into());
        let nu = stack(Vec::from_iter(operands.iter().map(|operand| of.slope(operand, Domain::All))));
        of.conjugate.price = matrix_fraction(&nu, &matrix).scaled(0.5);
        if operands.len() == 1 && operands[0].dimensions() == nu.dimensions() {
            (of.conjugate.argument, of.conjugate.divisor) = (Some(nu), Some(matrix));
        }
        let node = terms.iter().map(|term| term.0.summed()).sum();
        self.collected.terms.push(AtomTerm::of(node, of.conjugate));
        Ok(true)
    }

    /// Adds a term's value and its gradient at the origin.
    fn add_affine_rest(&mut self, (node, weight): &Weighted) {
        let Collected { seeds, constant, .. } = &mut self.collected;
        let mut add = |operand: &Expr, slope: Expr| seeds.push((linear_part(operand), weight.times(&slope)));
        let value = match node.op() {
            Op::Times([a, b]) => {
                add(a, at_zero(b));
                add(b, at_zero(a));
                at_zero(a).times(&at_zero(b))
            }
            Op::QuadForm([x, _]) | Op::Square(x) if at_zero(x).is_zero() => return,
            Op::QuadForm([x, matrix]) => {
                let (centre, turned) = (at_zero(x), !matrix.is_plainly_symmetric());
                add(x, matrix.product(false, &centre) + matrix.product(turned, &centre));
                centre.quadratic_form(matrix)
            }
            _ => {
                let x = &node.op().operands()[0];
                add(x, at_zero(x).scaled(2.0));
                at_zero(x).squared()
            }
        };
        *constant += weight.inner_product(&value);
    }
}
