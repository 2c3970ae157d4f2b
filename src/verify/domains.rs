//! The limits that a problem's atoms and functions put on their operands.

use rustc_hash::FxHashSet;

use crate::compile::conic_form;
use crate::error::Result;
use crate::linalg::vector::all_finite;
use crate::model::atom::AtomKind;
use crate::model::expr::Op;
use crate::model::{Block, Expander, Expr, Limits, Point, Problem, Relation};

pub(super) struct Domains {
    pub(super) limits: Vec<Block>,
    /// The calls of the user's functions, whose domains may be smaller than their limits.
    pub(super) opaque: Vec<Expr>,
}

impl Domains {
    /// Those of the objective and of the constraints, at any depth.
    pub(super) fn of(problem: &Problem) -> Result<Self> {
        let (model, mut bare) = (problem.checked()?, problem.clone());
        bare.edit().constraints.clear();
        let (mut stated, mut opaque) = (bare.clone(), Vec::new());
        let (mut expander, mut seen) = (Expander::new(model), FxHashSet::default());
        let bodies = model.constraints.iter().map(|block| &block.body);
        let mut waiting: Vec<Expr> = bodies.chain([&model.objective]).cloned().collect();
        while let Some(expr) = waiting.pop() {
            if !expr.traits().beyond_quadratic {
                continue;
            }
            for (node, weights) in expander.terms(&expr)?.curved {
                if weights.iter().all(|weight| weight.value == 0.0) || !seen.insert(node.serial()) {
                    continue;
                }
                waiting.extend_from_slice(node.op().operands());
                let Op::Atom(atom, operands) = node.op() else { continue };
                // A root that can be minimised is a norm, which is defined everywhere.
                if atom.kind() == Some(AtomKind::SquareRoot) && operands[0].traits().curved {
                    bare.minimize(node.summed());
                    if conic_form(&bare).is_ok() {
                        continue;
                    }
                }
                for relation in atom.domain(operands).into_iter().filter(|limit| !limit.body.is_data()) {
                    let name =
                        format!("the domain of {}", atom.given_name().map_or(atom.name(), |given| given.0));
                    stated.constrain(name, without_constants(&mut expander, relation)?);
                }
                opaque.extend(atom.given_name().map(|_| node.clone()));
            }
        }
        Ok(Self { limits: stated.checked()?.constraints.clone(), opaque })
    }

    /// Whether the user's functions are finite at a point.
    pub(super) fn admit(&self, point: &Point) -> Result<bool> {
        let mut at = point.problem().expander_at(point)?;
        self.opaque.iter().try_fold(true, |all, function| Ok(all && all_finite(&at.values(function)?)))
    }
}

/// Leaves out the entries that are numbers within their limits: no point could give them more slack.
fn without_constants(expander: &mut Expander<'_>, relation: Relation) -> Result<Relation> {
    if matches!(relation.limits, Limits::Cone(_)) {
        return Ok(relation);
    }
    let (terms, shape) = (expander.terms(&relation.body)?, relation.body.dimensions());
    let mut limit = |limit: Option<&Expr>, absent: f64| match limit {
        Some(limit) => expander.values(&limit.broadcast(shape)).map(|values| values.to_vec()),
        None => Ok(vec![absent; shape.len()]),
    };
    let mut lower = limit(relation.limits.lower(), f64::NEG_INFINITY)?;
    let mut upper = limit(relation.limits.upper(), f64::INFINITY)?;
    let sizes = terms.largest_coefficients(shape.len());
    for (k, constant) in terms.constant_values().iter().enumerate() {
        if sizes[k] == 0.0 && (lower[k]..=upper[k]).contains(constant) {
            (lower[k], upper[k]) = (f64::NEG_INFINITY, f64::INFINITY);
        }
    }
    Ok(Relation::between(Expr::dense(lower, shape), relation.body, Expr::dense(upper, shape)))
}
