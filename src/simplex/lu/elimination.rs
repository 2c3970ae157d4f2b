//! Gaussian elimination on any set of columns, which picks a largest independent subset as it goes.
//!
//! Singletons come first, since they need no arithmetic and are most of a basis. The [nucleus](super::markowitz) that they leave
//! is eliminated sparsely until it has filled in, and then [densely](super::dense).

use super::Entry;
use super::lists::Lists;
use super::markowitz::Nucleus;
use super::steps::Steps;
use crate::linalg::Sparse;
use crate::simplex::limits::{Halt, Limits};

#[derive(Default)]
pub(super) struct Elimination {
    pub(super) steps: Steps,
    rows: Lists<Entry>,
    /// The entries that each row and column has left. It is 0 once the line has had its pivot.
    row_counts: Vec<u32>,
    column_counts: Vec<u32>,
    /// Columns, and rows after them, that are down to one entry.
    singletons: Vec<u32>,
    nucleus: Nucleus,
}

impl Elimination {
    /// No pivot is below `least`.
    pub(super) fn run(
        &mut self,
        matrix: &Sparse,
        offered: &[u32],
        least: f64,
        limits: &Limits<'_>,
    ) -> Result<(), Halt> {
        let Self { steps, rows, row_counts, column_counts, singletons, nucleus } = self;
        let column = |j: usize| matrix.column(offered[j] as usize);
        let (m, n) = (matrix.rows(), offered.len());
        [&mut steps.pivots, &mut steps.lower, &mut steps.upper].into_iter().for_each(Vec::clear);
        rows.refill(m, (0..n).flat_map(|j| column(j).map(move |(i, value)| (i, (j as u32, value)))));
        row_counts.clear();
        row_counts.extend((0..m).map(|i| rows.of(i).len() as u32));
        column_counts.clear();
        column_counts.extend((0..n).map(|j| column(j).len() as u32));
        steps.work = 8 * (m + row_counts.iter().sum::<u32>() as usize);

        singletons.clear();
        let counts = column_counts.iter().chain(row_counts.iter());
        singletons.extend(counts.zip(0..).filter(|(count, _)| **count == 1).map(|(_, line)| line));
        let mut next = 0;
        while let Some(line) = singletons.get(next).map(|&line| line as usize) {
            next += 1;
            let pivot = match line.checked_sub(n) {
                None if column_counts[line] == 0 => None,
                None => column(line).find(|&(i, _)| row_counts[i] > 0).map(|(i, value)| (i, line, value)),
                Some(i) if row_counts[i] == 0 => None,
                Some(i) => {
                    let entry = rows.of(i).iter().find(|&&(j, _)| column_counts[j as usize] > 0);
                    entry.map(|&(j, value)| (i, j as usize, value))
                }
            };
            let Some((p, q, pivot)) = pivot.filter(|pivot| pivot.2.abs() >= least) else { continue };
            let step = steps.pivots.len() as u32;
            steps.pivots.push((p as u32, q as u32, pivot));
            (row_counts[p], column_counts[q]) = (0, 0);
            for &(j, value) in rows.of(p) {
                if let count @ 1.. = &mut column_counts[j as usize] {
                    steps.upper.push((j, step, value));
                    *count -= 1;
                    singletons.extend((*count == 1).then_some(j));
                }
            }
            for (i, value) in column(q) {
                if let count @ 1.. = &mut row_counts[i] {
                    steps.lower.push((i as u32, step, value / pivot));
                    *count -= 1;
                    singletons.extend((*count == 1).then_some((n + i) as u32));
                }
            }
        }

        let is_left = |i: usize| row_counts[i] > 0;
        let left = (0..n).filter(|&j| column_counts[j] > 0);
        nucleus
            .load((m, n), left.flat_map(|j| column(j).filter(|e| is_left(e.0)).map(move |e| (e.0, j, e.1))));
        nucleus.eliminate(steps, least, limits)
    }
}
