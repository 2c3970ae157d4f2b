//! Presolve: removes the rows and columns that can be settled without solving, and records what postsolve needs.
//!
//! No rule changes an entry of a matrix: each removes rows or columns, and moves limits and costs. None decides a status
//! either. At a contradiction they stop, and offer its rows to the checker. A column that would run away is left for the method.

mod columns;
mod parallel;
mod rows;
mod undo;

pub(super) use columns::{LEAST_PIVOT, largest_passed_cost};
pub(super) use undo::Presolved;
use undo::Step;

use crate::linalg::{Groups, Sparse};
use crate::program::Qp;

/// Two numbers count as equal if they differ by no more than this share of the terms in them.
const ROUNDING: f64 = 1e-13;

/// The rules may read each entry of the matrix about this often.
const MOST_PASSES: usize = 12;

/// How far presolve goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presolve {
    /// Only what the methods need: fixed columns, which have no interior, and rows that constrain nothing.
    Least,
    Full,
    /// Also what pays only for the simplex method, whose steps grow in number with the rows.
    Deep,
}

/// A program as it is being reduced. Indices are into `(x, Ax)`.
struct Work {
    /// Its limits, costs and constant are the present ones.
    qp: Qp,
    /// The matrix by rows.
    rows: Sparse,
    is_kept: Vec<bool>,
    /// How many entries each column and row has left.
    lengths: Vec<u32>,
    /// The size of the terms that have been moved into each row's limits.
    shifted: Vec<f64>,
    /// What rounding has taken from those limits since they were set.
    lost: Vec<[f64; 2]>,
    /// Rows of cones, and columns with an entry of the Hessian.
    is_curved: Vec<bool>,
    /// What has changed since the rules last looked at it.
    pending: Vec<u32>,
    is_pending: Vec<bool>,
    /// What has new limits. Its neighbours are woken once in each round, however often that happens.
    moved: Vec<u32>,
    /// How many more entries they may read.
    allowance: usize,
    /// As [`largest_passed_cost`].
    largest_cost: f64,
    steps: Vec<Step>,
    /// As [`Presolved::clash`].
    clash: Vec<(usize, f64)>,
}

pub(super) fn presolve(qp: Qp, extent: Presolve) -> (Qp, Presolved) {
    let mut work = Work::new(qp);
    let (n, is_full) = (work.qp.columns(), extent != Presolve::Least);
    (0..n).for_each(|j| work.fix_if_pinned(j));
    if is_full {
        work.apply_rules();
        work.merge_parallel_lines();
        work.apply_rules();
    }
    (n..work.is_kept.len()).for_each(|k| work.drop_if_idle(k));
    work.finish(is_full)
}

impl Work {
    fn new(qp: Qp) -> Self {
        let (rows, n, total) = (qp.matrix.transpose(), qp.columns(), qp.lower.len());
        let lengths =
            (0..n).map(|j| qp.matrix.span(j).len()).chain((0..qp.rows()).map(|i| rows.span(i).len()));
        let mut is_curved = qp.in_cones();
        (0..n).for_each(|j| is_curved[j] = qp.hessian.column_values(j).iter().any(|&entry| entry != 0.0));
        Self {
            lengths: lengths.map(|length| length as u32).collect(),
            is_kept: vec![true; total],
            shifted: vec![0.0; total],
            pending: (n as u32..total as u32).chain(0..n as u32).collect(),
            is_pending: vec![true; total],
            lost: vec![[0.0; 2]; qp.rows()],
            moved: Vec::new(),
            clash: Vec::new(),
            allowance: 0,
            largest_cost: largest_passed_cost(&qp),
            steps: Vec::new(),
            is_curved,
            rows,
            qp,
        }
    }

    fn apply_rules(&mut self) {
        self.allowance = MOST_PASSES * (2 * self.rows.nonzeros() + self.is_kept.len());
        while !(self.pending.is_empty() && self.moved.is_empty()) && self.allowance > 0 {
            self.moved.sort_unstable();
            self.moved.dedup();
            std::mem::take(&mut self.moved).into_iter().for_each(|k| self.wake_neighbours(k as usize));
            for k in std::mem::take(&mut self.pending).into_iter().map(|k| k as usize) {
                self.is_pending[k] = false;
                if self.is_kept[k] && !self.is_curved[k] && self.allowance > 0 && self.clash.is_empty() {
                    self.allowance =
                        self.allowance.saturating_sub(1 + line(&self.qp.matrix, &self.rows, k).len());
                    if k < self.qp.columns() { self.reduce_column(k) } else { self.reduce_row(k) }
                }
            }
        }
    }

    /// What is left of a column or a row.
    #[inline]
    fn entries(&self, k: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        line(&self.qp.matrix, &self.rows, k).filter(|entry| self.is_kept[entry.0])
    }

    fn only_entry(&self, k: usize) -> Option<(usize, f64)> {
        if self.lengths[k] == 1 { self.entries(k).next() } else { None }
    }

    fn limits(&self, k: usize) -> [f64; 2] {
        [self.qp.lower[k], self.qp.upper[k]]
    }

    /// Has the rules look again at everything that this column or row meets.
    fn wake_neighbours(&mut self, k: usize) {
        self.allowance = self.allowance.saturating_sub(line(&self.qp.matrix, &self.rows, k).len() / 2);
        for (other, _) in line(&self.qp.matrix, &self.rows, k) {
            if self.is_kept[other] && !std::mem::replace(&mut self.is_pending[other], true) {
                self.pending.push(other as u32);
            }
        }
    }

    fn set_limits(&mut self, k: usize, [lower, upper]: [f64; 2]) {
        (self.qp.lower[k], self.qp.upper[k]) = (lower, upper);
        k.checked_sub(self.qp.columns()).into_iter().for_each(|row| self.lost[row] = [0.0; 2]);
        self.moved.push(k as u32);
    }

    fn remove(&mut self, k: usize) {
        self.is_kept[k] = false;
        line(&self.qp.matrix, &self.rows, k).for_each(|(other, _)| self.lengths[other] -= 1);
        self.wake_neighbours(k);
    }

    /// If it `sorts`, columns and rows with the same kinds of limit come together, so that loops over limits are unbroken.
    fn finish(self, sorts: bool) -> (Qp, Presolved) {
        let Self { qp, rows, is_kept, is_curved, steps, clash, .. } = self;
        let (n, total) = (qp.columns(), is_kept.len());
        let kind = |k: usize| match (qp.lower[k].is_finite(), qp.upper[k].is_finite()) {
            _ if !sorts => 0,
            _ if k >= n && is_curved[k] => 5,
            _ if qp.lower[k] == qp.upper[k] => 4,
            (false, true) => 0,
            (true, true) => 1,
            (true, false) => 2,
            (false, false) => 3,
        };
        let sorted = |span: std::ops::Range<usize>| {
            Groups::new(6, span.clone().filter(|&k| is_kept[k]).map(|k| (kind(k), k - span.start)))
                .into_items()
        };
        let (kept_columns, kept_rows) = (sorted(0..n), sorted(n..total));
        let kept = Vec::from_iter(kept_columns.iter().copied().chain(kept_rows.iter().map(|i| n + i)));
        let mut new_rows = vec![0; qp.rows()];
        kept_rows.iter().enumerate().for_each(|(new, &old)| new_rows[old] = new);
        let reduced = Qp {
            hessian: qp.hessian.select(&kept_columns),
            linear: kept_columns.iter().map(|&j| qp.linear[j]).collect(),
            constant: qp.constant,
            matrix: rows.select_transposed(&kept_rows, &kept_columns),
            lower: kept.iter().map(|&k| qp.lower[k]).collect(),
            upper: kept.iter().map(|&k| qp.upper[k]).collect(),
            cones: qp.cones.iter().map(|&(row, cone)| (new_rows[row], cone)).collect(),
            smooth: qp.smooth.iter().map(|term| term.renumbered(&kept_rows, &kept_columns)).collect(),
        };
        (reduced, Presolved { columns: qp.matrix, rows, hessian: qp.hessian, kept, steps, clash })
    }
}

/// The column or the row with this index into `(x, Ax)`, with such indices for its entries.
#[inline]
fn line<'a>(
    columns: &'a Sparse,
    rows: &'a Sparse,
    k: usize,
) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + use<'a> {
    let n = columns.columns();
    let (entries, first) = if k < n { (columns.column(k), n) } else { (rows.column(k - n), 0) };
    entries.map(move |(other, value)| (first + other, value))
}

/// The least and the most of `factor·v`, for `v` between two limits.
#[inline]
pub(super) fn scaled([lower, upper]: [f64; 2], factor: f64) -> [f64; 2] {
    if factor > 0.0 { [factor * lower, factor * upper] } else { [factor * upper, factor * lower] }
}

#[cfg(test)]
mod tests;
