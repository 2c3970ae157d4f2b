//! Dense elimination with partial pivoting, which passes over the columns that depend on earlier ones.

use super::lists::Lists;
use super::steps::Steps;
use super::{Entry, NOISE};
use crate::linalg::vector::add_scaled;
use crate::simplex::limits::{Halt, Limits};

/// So many columns stay in the cache while each earlier step is applied to them.
const PANEL: usize = 24;

/// How many dense multiplications take the time of reading one sparse entry.
const SPEED: usize = 8;

#[derive(Default)]
pub(super) struct Dense {
    /// By columns.
    values: Vec<f64>,
    /// The numbers that the rows and columns have in the sparse matrix.
    rows: Vec<u32>,
    columns: Vec<u32>,
    /// The place here of each row of the sparse matrix.
    places: Vec<Option<u32>>,
    /// The column of each step.
    chosen: Vec<usize>,
}

impl Dense {
    /// Takes the lines that have an entry, from so many columns and rows.
    pub(super) fn load(&mut self, sparse: &Lists<Entry>, columns: usize, rows: usize) {
        self.columns.clear();
        self.columns.extend((0..columns as u32).filter(|&j| !sparse.of(j as usize).is_empty()));
        self.columns.sort_unstable_by_key(|&j| (sparse.of(j as usize).len(), j));
        self.rows.clear();
        self.places.clear();
        self.places.resize(rows, None);
        for &(i, _) in self.columns.iter().flat_map(|&j| sparse.of(j as usize)) {
            self.places[i as usize].get_or_insert_with(|| {
                self.rows.push(i);
                self.rows.len() as u32 - 1
            });
        }
        self.values.clear();
        self.values.resize(self.rows.len() * self.columns.len(), 0.0);
        for (column, &j) in self.values.chunks_exact_mut(self.rows.len()).zip(&self.columns) {
            for &(i, value) in sparse.of(j as usize) {
                column[self.places[i as usize].expect("it was numbered") as usize] = value;
            }
        }
    }

    pub(super) fn eliminate(
        &mut self,
        steps: &mut Steps,
        least: f64,
        limits: &Limits<'_>,
    ) -> Result<(), Halt> {
        let Self { values, rows, columns, chosen, .. } = self;
        let m = rows.len();
        chosen.clear();
        for first in (0..columns.len()).step_by(PANEL) {
            if chosen.len() == m {
                break;
            }
            limits.after(steps.work)?;
            let end = columns.len().min(first + PANEL);
            let mut apply = |values: &mut [f64], step: usize, source: usize, from: usize| {
                let (done, panel) = values[..end * m].split_at_mut(from * m);
                for column in panel.chunks_exact_mut(m).filter(|column| column[step].abs() > NOISE) {
                    let entry = column[step];
                    add_scaled(&mut column[step + 1..], -entry, &done[source * m..][step + 1..m]);
                    steps.work += (m - step) / SPEED;
                }
            };
            chosen.iter().enumerate().for_each(|(step, &source)| apply(values, step, source, first));
            for j in first..end {
                let (step, size) = (chosen.len(), |i: &usize| values[j * m + i].abs());
                let largest = (step..m).max_by(|a, b| size(a).total_cmp(&size(b)));
                let Some(p) = largest.filter(|p| size(p) >= least) else { continue };
                rows.swap(step, p);
                values.chunks_exact_mut(m).for_each(|column| column.swap(step, p));
                let inverse = values[j * m + step].recip();
                values[j * m..][step + 1..m].iter_mut().for_each(|value| *value *= inverse);
                chosen.push(j);
                apply(values, step, j, j + 1);
            }
        }

        let before = steps.pivots.len() as u32;
        for (step, &j) in chosen.iter().enumerate() {
            let column = &values[j * m..][..m];
            steps.pivots.push((rows[step], columns[j], column[step]));
            for (i, &value) in column.iter().enumerate().filter(|entry| entry.1.abs() > NOISE) {
                if i < step {
                    steps.upper.push((columns[j], before + i as u32, value));
                } else if i > step {
                    steps.lower.push((rows[i], before + step as u32, value));
                }
            }
        }
        Ok(())
    }
}
