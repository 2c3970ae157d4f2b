//! Postsolve: undoes presolve for points, multipliers and rays.
//!
//! The steps are undone in reverse. After each, the candidate is as good for the program of that moment as it was for the
//! next: it has the same residuals and the same gap. What had been removed by then still counts as zero.

use super::{line, scaled};
use crate::linalg::{Sparse, Symmetric};
use crate::presolve::Reduction;
use crate::program::{Candidate, Kind};

/// Costs and limits are those of the moment. A dropped row or limit needs no step, since its multiplier is zero.
pub(super) enum Step {
    Fixed {
        column: usize,
        value: f64,
        cost: f64,
    },
    /// A row, which is `ratio` times the `heir`, gave it each limit that `is_tighter`.
    Passed {
        row: usize,
        heir: usize,
        ratio: f64,
        is_tighter: [bool; 2],
    },
    /// The row is at one of its limits, and the steps after this one fix its columns.
    Forced {
        row: usize,
        is_at_upper: bool,
    },
    /// The column's one entry, of this `value`, went into the row's limits.
    Slack {
        column: usize,
        row: usize,
        value: f64,
        cost: f64,
        bounds: [f64; 2],
        limits: [f64; 2],
    },
    /// The heir came to stand for `heir + ratio·column`.
    Merged {
        column: usize,
        heir: usize,
        ratio: f64,
        bounds: [f64; 2],
        heir_bounds: [f64; 2],
    },
}

pub(in crate::presolve) struct Presolved {
    pub(super) columns: Sparse,
    pub(super) rows: Sparse,
    pub(super) hessian: Symmetric,
    /// The old index of each entry of the reduced `(x, Ax)`.
    pub(super) kept: Vec<usize>,
    pub(super) steps: Vec<Step>,
    /// The weights that add some rows up to a contradiction with the bounds, if there are any.
    pub(super) clash: Vec<(usize, f64)>,
}

impl Presolved {
    /// That weight for each row that is left.
    pub(in crate::presolve) fn contradiction(&self) -> Option<impl Iterator<Item = f64>> {
        let rows = self.kept.iter().filter(|&&k| k >= self.columns.columns());
        let weight = |k: &usize| self.clash.iter().find(|entry| entry.0 == *k).map_or(0.0, |entry| entry.1);
        (!self.clash.is_empty()).then(|| rows.map(weight))
    }
}

impl Reduction for Presolved {
    fn restore(&self, reduced: Candidate, kind: Kind) -> Candidate {
        let n = self.columns.columns();
        let (mut x, mut y) = (vec![0.0; n], vec![0.0; n + self.columns.rows()]);
        let mut is_back = vec![false; y.len()];
        self.kept.iter().zip(reduced.x).for_each(|(&j, value)| x[j] = value);
        self.kept.iter().zip(reduced.y).for_each(|(&k, value)| (y[k], is_back[k]) = (value, true));
        // A ray has no costs, and its finite limits are zero.
        let constant = |value: f64| if kind == Kind::Ray && value.is_finite() { 0.0 } else { value };
        for step in self.steps.iter().rev() {
            match *step {
                Step::Fixed { column, value, cost } => {
                    (x[column], is_back[column]) = (constant(value), true);
                    let mut gradient = cost;
                    self.hessian.for_column(column, |j, entry| gradient += entry * x[j]);
                    y[column] = -constant(gradient) - self.columns.column_dot(column, &y[n..]);
                }
                Step::Passed { row, heir, ratio, is_tighter } => {
                    if is_tighter[usize::from(y[heir] > 0.0)] {
                        y[row] = std::mem::take(&mut y[heir]) / ratio;
                    }
                }
                Step::Forced { row, is_at_upper } => {
                    // The least multiplier that gives every column's own the sign of the bound that it is at.
                    let sign = if is_at_upper { 1.0 } else { -1.0 };
                    let entries = line(&self.columns, &self.rows, row).filter(|entry| is_back[entry.0]);
                    y[row] = sign * entries.clone().map(|(j, value)| sign * y[j] / value).fold(0.0, f64::max);
                    entries.for_each(|(j, value)| y[j] -= value * y[row]);
                }
                Step::Slack { column, row, value, cost, bounds, limits } => {
                    let rest = self.rows.column_dot(row - n, &x);
                    let allowed = scaled(limits.map(|limit| constant(limit) - rest), value.recip());
                    (x[column], is_back[column]) =
                        (nearest(nearest(0.0, allowed), bounds.map(constant)), true);
                    y[column] = -value * y[row];
                    y[row] -= constant(cost) / value;
                }
                Step::Merged { column, heir, ratio, bounds, heir_bounds } => {
                    let heir_bounds = heir_bounds.map(constant);
                    let allowed = scaled(heir_bounds.map(|bound| bound - x[heir]), -ratio.recip());
                    (x[column], is_back[column]) =
                        (nearest(nearest(0.0, allowed), bounds.map(constant)), true);
                    (x[heir], y[column]) =
                        (nearest(x[heir] - ratio * x[column], heir_bounds), ratio * y[heir]);
                }
            }
        }
        Candidate { x, y }
    }
}

fn nearest(value: f64, [lower, upper]: [f64; 2]) -> f64 {
    value.max(lower).min(upper)
}
