//! Programs with linear objectives that always have a solution, and whose solutions are the rays of another program.

use super::Qp;
use crate::linalg::{Sparse, Symmetric};

/// Minimises the total violation of the rows, within the bounds. If that is positive, the row
/// multipliers are a Farkas ray of `qp`. The columns of `qp` come first.
pub(crate) fn least_violation(qp: &Qp) -> Qp {
    let (n, mut matrix) = (qp.columns(), qp.matrix.clone());
    let in_cones = qp.in_cones();
    for &(start, cone) in &qp.cones {
        matrix.push_column(
            (0..cone.dimension()).map(|k| (start + k, cone.centre(k))).filter(|entry| entry.1 != 0.0),
        );
    }
    for i in (0..qp.rows()).filter(|i| !in_cones[n + i]) {
        for (limit, direction) in [(qp.lower[n + i], 1.0), (qp.upper[n + i], -1.0)] {
            if limit.is_finite() {
                matrix.push_column([(i, direction)]);
            }
        }
    }
    let total = matrix.columns();
    let widen =
        |limits: &[f64], elastic: f64| [&limits[..n], &vec![elastic; total - n], &limits[n..]].concat();
    Qp {
        hessian: Symmetric::zeros(total),
        linear: (0..total).map(|j| if j < n { 0.0 } else { 1.0 }).collect(),
        constant: 0.0,
        matrix,
        lower: widen(&qp.lower, 0.0),
        upper: widen(&qp.upper, f64::INFINITY),
        cones: qp.cones.clone(),
        smooth: qp.smooth.clone(),
    }
}

/// Minimises `qᵀd` over the directions in the unit box that meet no limit and no curvature, and move no function's arguments. If that
/// is negative, `d` is an improving ray of `qp`.
pub(crate) fn steepest_recession(qp: &Qp) -> Qp {
    let (n, m) = (qp.columns(), qp.rows());
    let curvatures = qp.hessian.diagonal();
    let mut matrix = Sparse::with_capacity(m + n, n, qp.matrix.nonzeros() + qp.hessian.stored());
    let mut column = Vec::new();
    for j in 0..n {
        column.extend(qp.matrix.column(j));
        qp.hessian.for_column(j, |i, value| column.push((m + i, value / curvatures[i])));
        matrix.push_column(column.drain(..));
    }
    let limits = |sign: f64| {
        let reach = |k: usize| qp.clip_direction(k, if k < n { sign } else { sign * f64::INFINITY });
        let mut limits: Vec<f64> = (0..n + m).map(reach).chain(std::iter::repeat_n(0.0, n)).collect();
        qp.smooth.iter().for_each(|term| limits[term.columns.clone()].fill(0.0));
        limits
    };
    let linear = qp.linear.clone();
    Qp {
        hessian: Symmetric::zeros(n),
        linear,
        constant: 0.0,
        matrix,
        lower: limits(-1.0),
        upper: limits(1.0),
        cones: qp.cones.clone(),
        smooth: Vec::new(),
    }
}
