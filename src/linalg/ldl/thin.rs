//! The short columns at the bottom of the elimination tree, which in most programs are nearly all of them.
//!
//! Their time would go to finding places and to loops that end unforeseeably. So each lists the slots of its
//! products, and columns of one length follow each other in a loop that is compiled for that length.

use std::ops::Range;

use super::partition::LONGEST_THIN;
use super::pivots::Pending;

/// Columns that follow each other with the same number of entries below the diagonal.
struct Run {
    columns: Range<usize>,
    count: usize,
    entries: Range<usize>,
}

/// Among the factor's values their pivots come first, and then their entries.
pub(super) struct Thin {
    pub(super) columns: usize,
    runs: Vec<Run>,
    rows: Vec<u32>,
    /// For each column, the lower triangle of its products, by rows.
    targets: Vec<u32>,
}

/// How far a column's rows and targets have been listed.
pub(super) struct Cursor {
    rows: Range<u32>,
    target: usize,
}

/// Evaluates `$work` with `$count` as a constant, if it is small.
macro_rules! unrolled {
    ($count:ident = $value:expr => $work:expr) => {
        unrolled!($count = $value => $work; 1 2 3 4 5 6)
    };
    ($count:ident = $value:expr => $work:expr; $($small:literal)+) => {
        match $value {
            $($small => { let $count: usize = $small; $work })+
            $count => $work,
        }
    };
}

fn triangle(count: usize) -> usize {
    count * (count + 1) / 2
}

impl Thin {
    /// Allocates columns of these lengths.
    pub(super) fn new(counts: &[u32]) -> (Self, Vec<Cursor>) {
        let (mut runs, mut cursors) = (Vec::new(), Vec::with_capacity(counts.len()));
        let (mut entries, mut targets) = (0, 0);
        for run in counts.chunk_by(|a, b| a == b) {
            let (first, count) = (cursors.len(), run[0] as usize);
            let span = entries..entries + count * run.len();
            runs.push(Run { columns: first..first + run.len(), count, entries: span });
            for _ in run {
                cursors.push(Cursor { rows: entries as u32..entries as u32, target: targets });
                (entries, targets) = (entries + count, targets + triangle(count));
            }
        }
        (Self { columns: counts.len(), runs, rows: vec![0; entries], targets: vec![0; targets] }, cursors)
    }

    /// How many values they have.
    pub(super) fn length(&self) -> usize {
        self.columns + self.rows.len()
    }

    /// Returns the slot of the new entry.
    pub(super) fn push_row(&mut self, cursor: &mut Cursor, row: usize) -> u32 {
        self.rows[cursor.rows.end as usize] = row as u32;
        cursor.rows.end += 1;
        self.columns as u32 + cursor.rows.end - 1
    }

    /// Lists the products of the last row, which has its entry in column `j` at `slot(j)`.
    pub(super) fn push_targets(&mut self, cursor: &mut Cursor, slot: impl Fn(u32) -> u32) {
        let rows = &self.rows[cursor.rows.start as usize..cursor.rows.end as usize];
        self.targets[cursor.target..].iter_mut().zip(rows).for_each(|(target, &j)| *target = slot(j));
        cursor.target += rows.len();
    }

    /// Eliminates them all.
    pub(super) fn factor(&self, values: &mut [f64], pivots: &mut Pending<'_>) {
        let mut targets = &self.targets[..];
        for run in &self.runs {
            let own = targets.split_off(..run.columns.len() * triangle(run.count)).expect("they were listed");
            match run.count {
                0 => run.columns.clone().for_each(|j| _ = pivots.settle(j, values[j])),
                count => unrolled!(count = count => self.eliminate(run, count, own, values, pivots)),
            }
        }
    }

    #[inline(always)]
    fn eliminate(
        &self,
        run: &Run,
        count: usize,
        targets: &[u32],
        values: &mut [f64],
        pivots: &mut Pending<'_>,
    ) {
        let (mut start, mut column) = (self.columns + run.entries.start, [0.0; LONGEST_THIN]);
        let column = &mut column[..count];
        let places =
            self.rows[run.entries.clone()].chunks_exact(count).zip(targets.chunks_exact(triangle(count)));
        for (j, (rows, mut targets)) in run.columns.clone().zip(places) {
            let inverse = pivots.settle(j, values[j]).recip();
            for (own, entry) in column.iter_mut().zip(&mut values[start..start + count]) {
                *own = *entry;
                *entry *= inverse;
            }
            for b in 0..count {
                let (weight, row) = (column[b] * inverse, targets.split_off(..=b).unwrap_or_default());
                row.iter()
                    .zip(&column[..=b])
                    .for_each(|(&slot, entry)| values[slot as usize] -= weight * entry);
            }
            if pivots.are_guarded() {
                rows.iter()
                    .zip(&*column)
                    .for_each(|(&i, entry)| pivots.updates[i as usize] += (entry * inverse * entry).abs());
            }
            start += count;
        }
    }

    /// Each column of a run, with its rows and its entries.
    #[inline(always)]
    fn columns_of<'a>(
        &'a self,
        run: &Run,
        count: usize,
        values: &'a [f64],
    ) -> impl DoubleEndedIterator<Item = (usize, (&'a [u32], &'a [f64]))> + use<'a> {
        let (rows, entries) = (&self.rows[run.entries.clone()], &values[self.columns..][run.entries.clone()]);
        run.columns.clone().zip(rows.chunks_exact(count).zip(entries.chunks_exact(count)))
    }

    /// Visits the row, the column and the value of each entry below the diagonal.
    pub(super) fn entries(&self, values: &[f64], visit: &mut impl FnMut(usize, usize, f64)) {
        for run in self.runs.iter().filter(|run| run.count > 0) {
            for (j, (rows, entries)) in self.columns_of(run, run.count, values) {
                rows.iter().zip(entries).for_each(|(&i, &entry)| visit(i as usize, j, entry));
            }
        }
    }

    /// Along a chain each column waits for the last, so the value that it needs is handed on in a register, not through memory.
    pub(super) fn forward(&self, values: &[f64], x: &mut [f64]) {
        for run in self.runs.iter().filter(|run| run.count > 0) {
            let mut known = x[run.columns.start];
            unrolled!(count = run.count => for (j, (rows, entries)) in self.columns_of(run, count, values) {
                let (first, nearest) = (rows[0] as usize, x[rows[0] as usize] - entries[0] * known);
                x[first] = nearest;
                (1..count).for_each(|k| x[rows[k] as usize] -= entries[k] * known);
                known = if first == j + 1 { nearest } else { x[j + 1] };
            });
        }
    }

    pub(super) fn backward(&self, values: &[f64], x: &mut [f64]) {
        for run in self.runs.iter().rev().filter(|run| run.count > 0) {
            let mut last = x[run.columns.end];
            unrolled!(count = run.count => for (j, (rows, entries)) in self.columns_of(run, count, values).rev() {
                let rest = (1..count).rev().fold(x[j], |rest, k| rest - entries[k] * x[rows[k] as usize]);
                last = rest - entries[0] * if rows[0] as usize == j + 1 { last } else { x[rows[0] as usize] };
                x[j] = last;
            });
        }
    }
}
