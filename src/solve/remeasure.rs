//! Judges a point of a conic form on the model that the form was made from.
//!
//! An auxiliary variable may miss its atom by the tolerance, and thousands of such misses add up. A quadratic form is
//! factored with rounding, which a long, thin ellipse magnifies. So the atoms and quadratic forms are evaluated again.

use crate::check::{ENTRYWISE_ALLOWANCE, Measures, OBJECTIVE_ALLOWANCE, Sums, TERMS_SHARE, objective_unit};
use crate::error::Result;
use crate::linalg::vector::norm_inf;
use crate::model::{Point, Problem};
use crate::program::{Candidate, Program};

/// The `measures` of a candidate of the conic `program`, corrected for the problem itself, in which it is `point`.
///
/// The point may lie just outside an atom's domain, as it may outside any constraint. That atom then keeps its conic value.
pub(crate) fn measure_as_stated(
    (problem, point): (&Problem, &Point),
    (program, Candidate { x, y }): (&Program, &Candidate),
    measures: Measures,
) -> Result<Measures> {
    let (model, qp, unit) = (problem.model(), &program.qp, objective_unit(program));
    let mut expander = problem.expander_at(point)?;
    let objective = model.sense.sign() * expander.values(&model.objective)?[0];
    let objective = if objective.is_finite() { objective } else { measures.objective };
    let gap = (objective - measures.dual_objective)
        .abs()
        .min(measures.gap + (objective - measures.objective).abs());
    let relative_gap = gap / (unit + objective.abs().max((objective - qp.constant).abs()));

    let activities = Sums::of(|sums| sums.set_activities(qp, x));
    let (mut largest, mut worst, mut weighed) = (0.0_f64, 0.0_f64, 0.0);
    for block in model.constraints.iter().filter(|block| block.body.traits().curved) {
        let coefficients = expander.terms(&block.body)?.largest_coefficients(block.body.len());
        let Ok(excesses) = expander.excesses(block) else { continue };
        for ((row, (below, above)), coefficient) in block.span().zip(excesses).zip(coefficients) {
            let (k, excess) = (x.len() + row, below.max(above));
            if excess.is_finite() {
                let own = coefficient.min(1.0) + qp.clip(k, activities.values[k]).abs();
                (largest, weighed) = (largest.max(excess), weighed + (y[k] * excess).abs());
                worst = worst.max(excess / (own + TERMS_SHARE * activities.sizes[k]));
            }
        }
    }
    let primal_residual = measures.primal_residual.max(largest / (1.0 + norm_inf(&activities.values)));
    let errors = [
        measures.error,
        primal_residual,
        relative_gap,
        worst / ENTRYWISE_ALLOWANCE,
        (gap + weighed) / objective.abs().max(unit) / OBJECTIVE_ALLOWANCE,
    ];
    Ok(Measures { objective, gap, relative_gap, primal_residual, error: norm_inf(&errors), ..measures })
}
