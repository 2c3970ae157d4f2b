//! Finds the parameters whose present values a derived dual has used up, so that it holds for no others.

use rustc_hash::FxHashSet;

use crate::compile::taken_as_numbers;
use crate::error::Result;
use crate::model::expr::Op;
use crate::model::{Expander, Expr, Model, Problem};

/// Marks those of `primal` in `dual`. They went into a completed square or a norm, or they make some term's weight zero.
pub(super) fn settle_parameters(primal: &Problem, dual: &mut Problem) -> Result<()> {
    let model = primal.model();
    if model.is_conic() || model.parameters.is_empty() {
        return Ok(());
    }
    taken_as_numbers(primal)?.iter().for_each(|expr| settle(expr, dual));
    let present = weighted_entries(model)?;
    let hides_a_term = |indices: &[usize]| {
        let (mut moved, mut random) = (model.clone(), fastrand::Rng::with_seed(0));
        for &index in indices {
            let values = &mut moved.parameters[index].values;
            *values = values.iter().map(|value| value + (1.0 + value.abs()) * (0.5 + random.f64())).collect();
        }
        weighted_entries(&moved).is_ok_and(|entries| !entries.is_subset(&present))
    };
    let all = Vec::from_iter(0..model.parameters.len());
    if hides_a_term(&all) {
        let alone = Vec::from_iter(all.iter().copied().filter(|&index| hides_a_term(&[index])));
        // A product of two zeros needs both to move.
        for index in if alone.is_empty() { all } else { alone } {
            dual.edit().parameters[index].is_settled = true;
        }
    }
    Ok(())
}

/// Marks all the parameters in `expr`.
pub(super) fn settle(expr: &Expr, dual: &mut Problem) {
    for node in expr.nodes_where(|node| node.traits().parameters) {
        if let Op::Parameter(key) = node.op() {
            dual.edit().parameters[key.index].is_settled = true;
        }
    }
}

/// Each entry of a curved node that has a weight, as the expression that holds it, the row there, the node and the entry.
fn weighted_entries(model: &Model) -> Result<FxHashSet<[u64; 4]>> {
    let (mut expander, mut seen, mut entries) =
        (Expander::new(model), FxHashSet::default(), FxHashSet::default());
    let mut waiting =
        Vec::from_iter(model.constraints.iter().map(|block| &block.body).chain([&model.objective]).cloned());
    while let Some(expr) = waiting.pop() {
        if !(expr.traits().curved && expr.traits().parameters && seen.insert(expr.serial())) {
            continue;
        }
        for (node, weights) in expander.terms(&expr)?.curved {
            let weights = weights.iter().filter(|weight| weight.value != 0.0);
            entries
                .extend(weights.map(|own| [expr.serial(), own.row.into(), node.serial(), own.index.into()]));
            waiting.extend(node.op().operands().iter().cloned());
        }
    }
    Ok(entries)
}
