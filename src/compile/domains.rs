//! The constraints that a problem's atoms and functions put on their operands.

use rustc_hash::FxHashSet;

use super::conic_form;
use crate::error::Result;
use crate::linalg::vector::{all_finite, norm_inf};
use crate::model::atom::AtomKind;
use crate::model::expr::Op;
use crate::model::{Block, Bounds, Constraint, Expander, Expr, Point, Problem, Relation, Weight};

pub(crate) struct Domains {
    pub(crate) constraints: Vec<Block>,
    /// The calls of the user's functions, whose domains may be smaller than those say.
    pub(crate) opaque: Vec<Expr>,
}

impl Domains {
    /// Those of the objective and of the constraints, at any depth.
    pub(crate) fn of(problem: &Problem) -> Result<Self> {
        let (model, mut bare) = (problem.checked()?, problem.clone());
        bare.edit().constraints.clear();
        let (mut stated, mut opaque) = (bare.clone(), Vec::new());
        let (mut expander, mut seen) = (Expander::new(model), FxHashSet::default());
        // Each expression comes with the rows that constrain nothing, whose atoms canonicalisation leaves out.
        let mut waiting = Vec::new();
        for block in model.constraints.iter().filter(|block| block.body.traits().beyond_quadratic) {
            let [lower, upper] = expander.bounds_of(block)?;
            let is_free =
                lower.iter().zip(upper).map(|(lower, upper)| lower.is_infinite() && upper.is_infinite());
            waiting.push((block.body.clone(), Vec::from_iter(is_free)));
        }
        waiting.push((model.objective.clone(), Vec::new()));
        while let Some((expr, is_free)) = waiting.pop() {
            let is_idle =
                |weight: &Weight| weight.value == 0.0 || is_free.get(weight.row as usize) == Some(&true);
            if !expr.traits().beyond_quadratic {
                continue;
            }
            for (node, weights) in expander.terms(&expr)?.curved {
                if weights.iter().all(is_idle) || !seen.insert(node.serial()) {
                    continue;
                }
                waiting.extend(node.op().operands().iter().map(|operand| (operand.clone(), Vec::new())));
                let Op::Atom(atom, operands) = node.op() else { continue };
                // A root that can be minimised is a norm, which is defined everywhere.
                if atom.kind() == Some(AtomKind::SquareRoot) && operands[0].traits().curved {
                    bare.minimize(node.summed());
                    if conic_form(&bare).is_ok() {
                        continue;
                    }
                }
                for relation in atom.domain(operands).into_iter().filter(|relation| !relation.body.is_data())
                {
                    let name =
                        format!("the domain of {}", atom.given_name().map_or(atom.name(), |given| given.0));
                    stated.constrain(name, without_constants(&mut expander, relation)?);
                }
                opaque.extend(atom.given_name().map(|_| node.clone()));
            }
        }
        Ok(Self { constraints: stated.checked()?.constraints.clone(), opaque })
    }

    /// Adds them to a problem with the same variables.
    pub(crate) fn impose(&self, problem: &mut Problem) -> Vec<Constraint> {
        let add = |block: &Block| {
            problem.constrain(
                &block.name.text,
                Relation { body: block.body.clone(), bounds: block.bounds.clone() },
            )
        };
        self.constraints.iter().map(add).collect()
    }

    /// The most by which a point violates any of them. It is infinite if an operand is not a number.
    pub(crate) fn violation(&self, at: &mut Expander<'_>) -> f64 {
        let of = |block: &Block| at.violations(block).map_or(f64::INFINITY, |sizes| norm_inf(&sizes));
        self.constraints.iter().map(of).fold(0.0, f64::max)
    }

    /// Whether the user's functions are finite at a point.
    pub(crate) fn admit(&self, point: &Point) -> Result<bool> {
        let mut at = point.problem().expander_at(point)?;
        self.opaque.iter().try_fold(true, |all, function| Ok(all && all_finite(&at.values(function)?)))
    }
}

/// Leaves out the entries that are numbers within their bounds: no point could give them more slack.
fn without_constants(expander: &mut Expander<'_>, relation: Relation) -> Result<Relation> {
    if matches!(relation.bounds, Bounds::Cone(_)) {
        return Ok(relation);
    }
    let (terms, shape) = (expander.terms(&relation.body)?, relation.body.dimensions());
    let mut bound = |bound: Option<&Expr>, absent: f64| match bound {
        Some(bound) => expander.values(&bound.broadcast(shape)).map(|values| values.to_vec()),
        None => Ok(vec![absent; shape.len()]),
    };
    let mut lower = bound(relation.bounds.lower(), f64::NEG_INFINITY)?;
    let mut upper = bound(relation.bounds.upper(), f64::INFINITY)?;
    let sizes = terms.largest_coefficients(shape.len());
    for (k, constant) in terms.constant_values().iter().enumerate() {
        if sizes[k] == 0.0 && (lower[k]..=upper[k]).contains(constant) {
            (lower[k], upper[k]) = (f64::NEG_INFINITY, f64::INFINITY);
        }
    }
    Ok(Relation::between(Expr::dense(lower, shape), relation.body, Expr::dense(upper, shape)))
}
