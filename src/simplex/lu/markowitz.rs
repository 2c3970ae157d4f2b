//! Sparse elimination by Markowitz's rule, with threshold pivoting (Suhl and Suhl, 1990).

use super::buckets::Buckets;
use super::dense::Dense;
use super::lists::Lists;
use super::steps::Steps;
use super::{Entry, NOISE};
use crate::linalg::claim;
use crate::linalg::vector::larger;
use crate::simplex::limits::{Halt, Limits};

/// A pivot must be this share of the largest entry in its column. More is safer, and less is sparser.
const THRESHOLD: f64 = 0.1;

/// The search ends after so many lines that have an acceptable pivot.
const SEARCHED: usize = 4;

/// Dense arithmetic is faster once one entry in so many is stored, in a matrix of at least so many rows.
const DENSE_SHARE: usize = 4;
const LEAST_DENSE: usize = 24;

/// Fill cannot be foreseen. Beyond so many entries, memory is claimed each time that they have doubled.
const UNCLAIMED: usize = 1 << 20;
const BYTES_PER_ENTRY: f64 = 100.0;

/// What is left to eliminate.
#[derive(Default)]
pub(super) struct Nucleus {
    columns: Lists<Entry>,
    /// Only the pattern.
    rows: Lists<u32>,
    /// The largest size in each column.
    peaks: Vec<f64>,
    by_count: [Buckets; 2],
    /// How many rows and columns have an entry, and how many entries there are.
    shape: [usize; 2],
    entries: usize,
    /// For each row, its multiplier in the present step, and the last column in which the step has met it.
    multipliers: Vec<(f64, u32)>,
    pivot_row: Vec<u32>,
    dense: Dense,
}

const ROWS: usize = 0;
const COLUMNS: usize = 1;

impl Nucleus {
    pub(super) fn load(
        &mut self,
        (m, n): (usize, usize),
        entries: impl Iterator<Item = (usize, usize, f64)> + Clone,
    ) {
        self.columns.refill(n, entries.clone().map(|(i, j, value)| (j, (i as u32, value))));
        self.rows.refill(m, entries.map(|(i, j, _)| (i, j as u32)));
        self.multipliers.resize(m, (0.0, 0));
        self.peaks.resize(n, 0.0);
        self.by_count[ROWS].reset(m, n);
        self.by_count[COLUMNS].reset(n, m);
        (self.shape, self.entries) = ([m, n], 0);
        (0..m).for_each(|i| self.file(ROWS, i, self.rows.of(i).len()));
        for j in (0..n).rev() {
            let column = self.columns.of(j);
            self.entries += column.len();
            self.peaks[j] = column.iter().fold(0.0, |peak, entry| entry.1.abs().max(peak));
            self.file(COLUMNS, j, column.len());
        }
    }

    /// A line that has no entry left is filed for the last time.
    fn file(&mut self, way: usize, line: usize, count: usize) {
        self.by_count[way].place(line, count);
        self.shape[way] -= usize::from(count == 0);
    }

    pub(super) fn eliminate(
        &mut self,
        steps: &mut Steps,
        least: f64,
        limits: &Limits<'_>,
    ) -> Result<(), Halt> {
        let mut claimed = UNCLAIMED;
        while self.entries > 0 {
            limits.after(steps.work)?;
            if self.entries + steps.lower.len() + steps.upper.len() > claimed {
                claimed *= 2;
                claim("the factors of a basis", BYTES_PER_ENTRY * claimed as f64).map_err(|_| Halt::Stuck)?;
            }
            let [m, n] = self.shape;
            if m >= LEAST_DENSE && DENSE_SHARE * self.entries >= m * n {
                self.dense.load(&self.columns, self.peaks.len(), self.multipliers.len());
                return self.dense.eliminate(steps, least, limits);
            }
            match self.search(least) {
                (Some(p), q) => self.pivot(p, q, steps),
                (None, q) => self.remove_column(q),
            }
        }
        Ok(())
    }

    /// The row and column of a pivot that makes little fill, or else a column that has only noise left.
    fn search(&mut self, least: f64) -> (Option<usize>, usize) {
        let (mut best, mut merit, mut searched) = ((None, 0), (usize::MAX, 0.0), 0);
        for count in 1.. {
            for way in [COLUMNS, ROWS] {
                let mut next = self.by_count[way].first(count);
                while let Some(line) = next {
                    next = self.by_count[way].after(line);
                    let mut is_usable = false;
                    let mut offer = |i: usize, j: usize, value: f64| {
                        if value.abs() >= least.max(THRESHOLD * self.peaks[j]) {
                            let fill = (self.rows.of(i).len() - 1) * (self.columns.of(j).len() - 1);
                            is_usable = true;
                            if (fill, -value.abs()) < merit {
                                (best, merit) = ((Some(i), j), (fill, -value.abs()));
                            }
                        }
                    };
                    if way == COLUMNS {
                        self.columns.of(line).iter().for_each(|&(i, value)| offer(i as usize, line, value));
                    } else {
                        for &j in self.rows.of(line) {
                            let entry = self.columns.of(j as usize).iter().find(|e| e.0 as usize == line);
                            offer(line, j as usize, entry.map_or(0.0, |entry| entry.1));
                        }
                    }
                    match (is_usable, way) {
                        (true, _) => searched += 1,
                        (false, COLUMNS) => return (None, line),
                        // It is looked at again once it has changed.
                        (false, _) => self.by_count[ROWS].place(line, 0),
                    }
                    if searched >= SEARCHED || merit.0 <= (count - 1).pow(2) {
                        return best;
                    }
                }
            }
            if merit.0 <= count * count {
                break;
            }
        }
        best
    }

    fn remove_column(&mut self, q: usize) {
        for place in 0..self.columns.of(q).len() {
            let i = self.columns.of(q)[place].0 as usize;
            self.rows.take(i, |&j| j as usize == q);
            self.file(ROWS, i, self.rows.of(i).len());
        }
        self.entries -= self.columns.of(q).len();
        self.columns.truncate(q, 0);
        self.file(COLUMNS, q, 0);
    }

    fn pivot(&mut self, p: usize, q: usize, steps: &mut Steps) {
        let is_in_row = |entry: &Entry| entry.0 as usize == p;
        let (step, first) = (steps.pivots.len() as u32, steps.lower.len());
        self.entries -= self.columns.of(q).len();
        let (_, pivot) = self.columns.take(q, is_in_row).expect("the search found it there");
        steps.pivots.push((p as u32, q as u32, pivot));
        for &(i, value) in self.columns.of(q) {
            steps.lower.push((i, step, value / pivot));
            self.multipliers[i as usize] = (value / pivot, q as u32);
            self.rows.take(i as usize, |&j| j as usize == q);
        }
        self.columns.truncate(q, 0);
        self.file(COLUMNS, q, 0);

        let mut pivot_row = std::mem::take(&mut self.pivot_row);
        pivot_row.extend(self.rows.of(p).iter().filter(|&&j| j as usize != q));
        self.rows.truncate(p, 0);
        self.file(ROWS, p, 0);
        for j in pivot_row.drain(..) {
            let before = self.columns.of(j as usize).len();
            let (_, entry) = self.columns.take(j as usize, is_in_row).expect("the patterns agree");
            steps.upper.push((j, step, entry));
            self.update_column(j, entry, steps.lower[first..].iter().map(|multiplier| multiplier.0));
            let after = self.columns.of(j as usize).len();
            self.entries = self.entries + after - before;
            self.file(COLUMNS, j as usize, after);
            steps.work += 2 * (before + after) + 16;
        }
        self.pivot_row = pivot_row;
        for &(i, ..) in &steps.lower[first..] {
            self.multipliers[i as usize].0 = 0.0;
            self.file(ROWS, i as usize, self.rows.of(i as usize).len());
        }
    }

    /// Takes `entry` times the multipliers, which are in these rows, from column `j`.
    fn update_column(&mut self, j: u32, entry: f64, rows: impl Iterator<Item = u32>) {
        let (column, mut kept, mut peak) = (self.columns.of_mut(j as usize), 0, 0.0_f64);
        for place in 0..column.len() {
            let (i, old) = column[place];
            let (multiplier, seen_in) = &mut self.multipliers[i as usize];
            let new = old - *multiplier * entry;
            *seen_in = j;
            if new.abs() > NOISE * old.abs() {
                (column[kept], kept, peak) = ((i, new), kept + 1, larger(peak, new.abs()));
            } else {
                self.rows.take(i as usize, |&own| own == j);
            }
        }
        self.columns.truncate(j as usize, kept);
        for i in rows {
            let (multiplier, seen_in) = self.multipliers[i as usize];
            let fill = -multiplier * entry;
            if seen_in != j && fill.is_normal() {
                self.columns.push(j as usize, (i, fill));
                self.rows.push(i as usize, j);
                peak = larger(peak, fill.abs());
            }
        }
        self.peaks[j as usize] = peak;
    }
}
