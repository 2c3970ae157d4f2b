//! Removes fixed columns, which have no interior, and rows that constrain nothing.

use super::{Candidate, Kind, Qp, Reduction};
use crate::linalg::Sparse;
use crate::linalg::vector::{compensated_sum, dot};

/// A row left with no entries is satisfied if it misses by no more than this share of its terms.
const ROUNDING: f64 = 1e-12;

/// The way back; `None` if nothing was removed.
pub(super) struct Trimmed(Option<Removed>);

struct Removed {
    kept_columns: Vec<usize>,
    kept_rows: Vec<usize>,
    fixed_columns: Vec<usize>,
    /// The fixed values, and zero in the kept columns.
    base: Vec<f64>,
    /// The fixed columns of `P`, of `q` and of `A`, from which their multipliers follow.
    hessian: Sparse,
    linear: Vec<f64>,
    matrix: Sparse,
}

pub(super) fn trim(qp: Qp) -> (Qp, Trimmed) {
    let (n, m) = (qp.columns(), qp.rows());
    let (fixed_columns, kept_columns): (Vec<usize>, Vec<usize>) =
        (0..n).partition(|&j| qp.lower[j] == qp.upper[j]);
    let mut base = vec![0.0; n];
    let (mut shift, mut size, mut in_use) = (vec![0.0; m], vec![0.0; m], vec![false; m]);
    for &j in &fixed_columns {
        base[j] = qp.lower[j];
        for (i, value) in qp.matrix.column(j) {
            shift[i] += value * base[j];
            size[i] += (value * base[j]).abs();
        }
    }
    kept_columns.iter().for_each(|&j| qp.matrix.column(j).for_each(|(i, _)| in_use[i] = true));
    let in_cones = qp.in_cones();
    let matters = |&i: &usize| match in_use[i] || in_cones[n + i] {
        true => qp.lower[n + i].is_finite() || qp.upper[n + i].is_finite(),
        false => (shift[i] - qp.clip(n + i, shift[i])).abs() > ROUNDING * size[i],
    };
    let kept_rows: Vec<usize> = (0..m).filter(matters).collect();
    if fixed_columns.is_empty() && kept_rows.len() == m {
        return (qp, Trimmed(None));
    }

    let mut pull = vec![0.0; n];
    qp.hessian.add_product(&mut pull, &base);
    let limits = |all: &[f64]| {
        kept_columns.iter().map(|&j| all[j]).chain(kept_rows.iter().map(|&i| all[n + i] - shift[i])).collect()
    };
    let trimmed = Qp {
        hessian: qp.hessian.select(&kept_columns),
        linear: kept_columns.iter().map(|&j| qp.linear[j] + pull[j]).collect(),
        constant: compensated_sum([qp.constant, dot(&qp.linear, &base), dot(&pull, &base) / 2.0]),
        matrix: qp.matrix.select(&kept_rows, &kept_columns),
        lower: limits(&qp.lower),
        upper: limits(&qp.upper),
        cones: qp.cones.iter().map(|&(row, cone)| (kept_rows.partition_point(|&i| i < row), cone)).collect(),
        smooth: qp.smooth.iter().map(|term| term.renumbered(&kept_rows, &kept_columns)).collect(),
    };
    let (mut hessian, mut matrix) = (Sparse::zeros(n, 0), Sparse::zeros(m, 0));
    let mut column = Vec::new();
    for &j in &fixed_columns {
        qp.hessian.for_column(j, |i, value| column.push((i, value)));
        hessian.push_column(column.drain(..));
        matrix.push_column(qp.matrix.column(j));
    }
    let linear = fixed_columns.iter().map(|&j| qp.linear[j]).collect();
    (
        trimmed,
        Trimmed(Some(Removed { kept_columns, kept_rows, fixed_columns, base, hessian, linear, matrix })),
    )
}

impl Reduction for Trimmed {
    /// A fixed column's multiplier is whatever makes it stationary; a dropped row's is zero.
    fn restore(&self, reduced: Candidate, kind: Kind) -> Candidate {
        let Some(removed) = &self.0 else { return reduced };
        let (n, kept) = (removed.base.len(), removed.kept_columns.len());
        let mut x = if kind == Kind::Point { removed.base.clone() } else { vec![0.0; n] };
        let mut y = vec![0.0; n + removed.matrix.rows()];
        for (k, &j) in removed.kept_columns.iter().enumerate() {
            (x[j], y[j]) = (reduced.x[k], reduced.y[k]);
        }
        removed.kept_rows.iter().zip(&reduced.y[kept..]).for_each(|(&i, &multiplier)| y[n + i] = multiplier);
        for (k, &j) in removed.fixed_columns.iter().enumerate() {
            let gradient =
                if kind == Kind::Point { removed.linear[k] + removed.hessian.column_dot(k, &x) } else { 0.0 };
            y[j] = -gradient - removed.matrix.column_dot(k, &y[n..]);
        }
        Candidate { x, y }
    }
}
