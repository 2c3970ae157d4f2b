//! Brings a problem to the form in which each curved node has a conjugate, and a weight on every entry.
//!
//! A slope whose weight is always zero could only be zero, which would leave the dual no interior. So a node that is used in
//! part is cut down to that part. Its domain still holds on the other entries, as a constraint.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::compile::disciplined_form;
use crate::error::{Error, Result};
use crate::model::expr::{Op, Selection, Shape};
use crate::model::{Expander, Expr, Model, Problem};

/// The problem must be convex. The result has the same variables, and the same constraints first.
pub(super) fn prepared(primal: &Problem) -> Result<Problem> {
    // Since it is convex, the rules can only fail where coordinates for a feature vector made them hold.
    let mut problem = disciplined_form(primal).map_err(|error| match error {
        Error::Composition { expression, .. } => Error::Unsupported {
            what: format!("`{expression}` in a derived dual"),
            advice: "use the squared norm of a feature vector, not its root",
        },
        other => other,
    })?;
    let uses = uses(problem.model())?;
    if uses.iter().all(|(_, is_used)| !is_used.contains(&false)) {
        return Ok(problem);
    }
    let (mut parts, count) = (FxHashMap::default(), problem.model().constraints.len());
    let replaced = |expr: &Expr, parts: &FxHashMap<u64, Expr>| {
        expr.with_curved_nodes(|node| {
            parts.get(&node.serial()).cloned().unwrap_or_else(|| Expr::zeros(node.dimensions()))
        })
    };
    for (node, is_used) in uses.into_iter().rev() {
        let mut op = node.op().clone();
        op.operands_mut().iter_mut().for_each(|operand| *operand = replaced(operand, &parts));
        let whole = Expr::node(op, node.dimensions());
        let [used, unused] = [true, false]
            .map(|wanted| Selection::from_iter((0..node.len()).filter(|&k| is_used[k] == wanted)));
        if unused.len() == 0 {
            parts.insert(node.serial(), whole);
            continue;
        }
        if let Op::Atom(atom, operands) = restricted(&whole, &unused).op() {
            for relation in atom.domain(operands).into_iter().filter(|relation| !relation.body.is_data()) {
                problem.constrain(format!("domain{}", problem.model().constraints.len()), relation);
            }
        }
        parts.insert(node.serial(), restricted(&whole, &used).scattered(used, node.dimensions()));
    }
    let model = problem.edit();
    model.objective = model.objective.with_curved_nodes(|node| match node.traits().beyond_quadratic {
        true => replaced(node, &parts),
        false => node.clone(),
    });
    model.constraints[..count].iter_mut().for_each(|block| block.body = replaced(&block.body, &parts));
    // The domains may have brought in more uses.
    match model.constraints[count..].iter().any(|block| block.body.traits().curved) {
        true => prepared(&problem),
        false => Ok(problem),
    }
}

/// Each curved node, youngest first, with the entries that have a weight. The objective's own quadratic terms are left out.
fn uses(model: &Model) -> Result<Vec<(Expr, Vec<bool>)>> {
    let (mut expander, mut waiting) = (Expander::new(model), BTreeMap::new());
    let mut note = |waiting: &mut BTreeMap<u64, (Expr, Vec<bool>)>,
                    expr: &Expr,
                    counts: &dyn Fn(&Expr, usize) -> bool| {
        let terms = if expr.traits().curved { expander.terms(expr)?.curved } else { Vec::new() };
        for (node, weights) in terms {
            for weight in
                weights.iter().filter(|weight| weight.value != 0.0 && counts(&node, weight.row as usize))
            {
                let (_, is_used) =
                    waiting.entry(node.serial()).or_insert_with(|| (node.clone(), vec![false; node.len()]));
                is_used[weight.index as usize] = true;
            }
        }
        Ok::<(), Error>(())
    };
    note(&mut waiting, &model.objective, &|node, _| node.traits().beyond_quadratic)?;
    for block in model.constraints.iter().filter(|block| block.body.traits().curved) {
        let [lower, upper] = Expander::new(model).bounds_of(block)?;
        note(&mut waiting, &block.body, &|_, row| lower[row].is_finite() || upper[row].is_finite())?;
    }
    let mut uses = Vec::new();
    while let Some((_, (node, is_used))) = waiting.pop_last() {
        // The domain of an unused entry depends on its operands too.
        let has_domain = matches!(node.op(), Op::Atom(atom, operands) if !atom.domain(operands).is_empty());
        for operand in node.op().operands() {
            note(&mut waiting, operand, &|_, entry| has_domain || is_used[entry % is_used.len()])?;
        }
        uses.push((node, is_used));
    }
    Ok(uses)
}

/// Some entries of a node that acts on each entry, or on each row, of its operands.
fn restricted(node: &Expr, entries: &Selection) -> Expr {
    let mut op = node.op().clone();
    for operand in op.operands_mut() {
        let width = operand.len() / node.len();
        let places = (0..width).flat_map(|j| entries.iter().map(move |i| i + node.len() * j));
        *operand = operand.selected(places.collect(), Shape::new(entries.len(), width));
    }
    Expr::node(op, Shape::vector(entries.len()))
}
