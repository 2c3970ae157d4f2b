//! Moves the norm of a feature vector out of the constraints, where a free variable can take it along.
//!
//! If every row holds `‖w‖²` in one proportion `k` to a free scalar `ρ`, then `ρ + k‖w‖²` is as free a variable as `ρ`
//! is. In that variable the rows are linear, and the norm has gone to the objective. The enclosing ball's
//! `‖Φ(xᵢ) − w‖² ≤ ρ + ξᵢ` is the usual case. The multipliers do not change.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::model::expr::Op;
use crate::model::{Block, Bounds, Expander, Expr, Model, Problem, Shift, Terms};

/// The problem in such variables, wherever there is one.
pub(super) fn collect_norms(problem: &Problem) -> Result<Problem> {
    let mut collected = problem.clone();
    for feature in 0..problem.model().features.len() {
        let is_norm = |node: &Expr| matches!(node.op(), Op::FeatureNorm(key) if key.index == feature);
        let Some((shift, cost)) = find_shift(collected.model(), feature, &is_norm)? else { continue };
        let model = collected.edit();
        for block in model.constraints.iter_mut().filter(|block| block.body.traits().curved) {
            block.body = block
                .body
                .with_curved_nodes(|node| if is_norm(node) { Expr::default() } else { node.clone() });
        }
        model.objective += model.features[feature].norm_squared().scaled(cost * shift.factor);
        model.shifts.push(shift);
    }
    Ok(collected)
}

/// The shift, and the cost of its variable in the objective.
fn find_shift(
    model: &Model,
    feature: usize,
    is_norm: &dyn Fn(&Expr) -> bool,
) -> Result<Option<(Shift, f64)>> {
    if !model.constraints.iter().any(|block| block.body.traits().curved && block.body.traits().features) {
        return Ok(None);
    }
    let (mut expander, mut rows) = (Expander::new(model), Terms::default());
    model.constraints.iter().try_for_each(|block| expander.expand(&block.body, &mut rows))?;
    let objective = expander.terms(&model.objective)?;
    let of_norm = by_row(
        rows.curved
            .iter()
            .filter(|term| is_norm(&term.0))
            .flat_map(|term| &term.1)
            .map(|weight| (weight.row, weight.value)),
    );
    let Some((first, weight)) = of_norm.iter().next() else { return Ok(None) };

    let curved = rows.curved.iter().chain(&objective.curved);
    let in_curved = Vec::from_iter(curved.flat_map(|term| term.0.variables()).map(|key| key.index));
    let is_free = |block: &&Block| {
        block.body.len() == 1 && matches!(block.bounds, Bounds::None) && !in_curved.contains(&block.key.index)
    };
    for column in model.variables.iter().filter(is_free).map(|block| block.start) {
        let of = |terms: &Terms| {
            by_row(terms.linear.iter().filter(|term| term.1 as usize == column).map(|term| (term.0, term.2)))
        };
        let own = of(&rows);
        let factor = own.get(first).map_or(f64::NAN, |value| -weight / value);
        let cancels = |(row, weight): (&u32, &f64)| {
            own.get(row)
                .is_some_and(|value| (weight + factor * value).abs() <= 4.0 * f64::EPSILON * weight.abs())
        };
        if own.len() == of_norm.len() && of_norm.iter().all(cancels) {
            return Ok(Some((Shift { column, feature, factor }, of(&objective).values().sum())));
        }
    }
    Ok(None)
}

/// The sums that are not zero.
fn by_row(entries: impl Iterator<Item = (u32, f64)>) -> FxHashMap<u32, f64> {
    let mut sums = FxHashMap::default();
    entries.for_each(|(row, value)| *sums.entry(row).or_insert(0.0) += value);
    sums.retain(|_, sum| *sum != 0.0);
    sums
}
