//! A first point, which must meet the groups' sums.

use super::choice::chance;
use crate::linalg::vector::{compensated_sum, norm_inf};
use crate::program::{GROUPS, KernelQp};

/// A suggested value that is this close to an end or a kink, beside the largest, is put on it.
const SNAP: f64 = 1e-7;

/// A sum may be missed by this share of its terms.
pub(super) const ROUNDING: f64 = 1e-13;

/// The point nearest to zero, or to the one with the `suggested` coefficients, moved until the sums hold; `None` if they
/// cannot.
pub(super) fn feasible_point(qp: &KernelQp, suggested: Option<&[f64]>) -> Option<Vec<f64>> {
    let near = SNAP * suggested.map_or(0.0, norm_inf);
    let nearest = |j: usize| {
        let (lower, upper) = qp.costs[j].ends();
        let wanted = suggested
            .zip(qp.map.column(j).next())
            .map_or(0.0, |(betas, (point, _))| betas[point] - qp.offsets[point]);
        let snapped = [lower, upper, 0.0]
            .into_iter()
            .find(|end| (wanted - end).abs() <= near && !qp.costs[j].has_entropy());
        snapped.unwrap_or(wanted).max(lower).min(upper)
    };
    with_sums_met(qp, (0..qp.costs.len()).map(nearest).collect())
}

/// A point within the variables' intervals, moved until the sums hold; `None` if they cannot.
pub(crate) fn with_sums_met(qp: &KernelQp, u: Vec<f64>) -> Option<Vec<f64>> {
    // Those that are free already go first, so that no more become so. Data often come sorted, so the rest are shuffled.
    sums_met_in_order(qp, u, |j, u, _| {
        f64::from([0.0, qp.costs[j].lower, qp.costs[j].upper].contains(&u)) + chance(j, 0)
    })
}

/// The same, where variables move in the order of their `rank`. That is told a variable, its value, and what its sum lacks.
pub(super) fn sums_met_in_order(
    qp: &KernelQp,
    mut u: Vec<f64>,
    rank: impl Fn(usize, f64, f64) -> f64,
) -> Option<Vec<f64>> {
    for group in 0..GROUPS {
        let members = (0..u.len()).filter(|&j| usize::from(qp.groups[j]) == group);
        let mut missing = qp.totals[group] - compensated_sum(members.clone().map(|j| u[j]));
        let negligible =
            ROUNDING * (qp.totals[group].abs() + members.clone().map(|j| u[j].abs()).sum::<f64>());
        if missing.abs() <= negligible {
            continue;
        }
        let mut ranked = Vec::from_iter(members.map(|j| (rank(j, u[j], missing), j)));
        ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        ranked.iter().find(|&&(_, j)| {
            let (lower, upper) = qp.costs[j].ends();
            let moved = (u[j] + missing).max(lower).min(upper);
            missing -= moved - std::mem::replace(&mut u[j], moved);
            missing.abs() <= negligible
        })?;
    }
    Some(u)
}
