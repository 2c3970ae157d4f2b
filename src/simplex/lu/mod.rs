//! A sparse factorisation `B = LU` of a basis, with the updates of Forrest and Tomlin (1972).
//!
//! Each pivot has a slot, and the factors are triangular in the order of the slots. An exchange retires the slot of the column
//! that leaves, and opens one at the end. That adds a row to `L` and a column to `U`, and moves nothing. Callers see no slots:
//! they name the basic columns by their own numbers.

mod buckets;
mod dense;
mod elimination;
mod lists;
mod markowitz;
mod steps;
mod triangle;

use elimination::Elimination;
use triangle::{Sweep, Triangle};

use crate::linalg::Sparse;
use crate::simplex::limits::{Halt, Limits};

/// An index and a value.
pub(super) type Entry = (u32, f64);

/// In a scaled matrix, a computed entry below this is rounding.
const NOISE: f64 = 1e-14;

const NO_SLOT: u32 = u32::MAX;

/// The factors are renewed once solving with them has cost so many factorisations, or the updates hold so many times their entries.
const SOLVES_PER_FACTORISATION: usize = 6;
const MOST_GROWTH: usize = 2;

/// Fewer updates than this have slowed nothing down.
const LEAST_UPDATES: usize = 40;

/// An update whose pivot is below this share of its terms has lost too many digits to build on.
const CANCELLATION: f64 = 1e-7;

#[derive(Default)]
pub(super) struct Lu {
    lower: Triangle,
    /// `Uᵀ`.
    upper: Triangle,
    /// The slot of each row and of each column, and the row and the column of each slot.
    row_slots: Vec<u32>,
    column_slots: Vec<u32>,
    rows: Vec<u32>,
    columns: Vec<u32>,
    /// Whether each column has a slot. A row of the tableau asks at random, and these stay in the cache.
    pub(super) is_basic: Vec<bool>,
    /// The halves of the last two solves that an exchange needs, `L⁻¹a` and `U⁻ᵀe`, each with its column.
    spike: (Option<usize>, Vec<Entry>),
    eta: (Option<usize>, Vec<Entry>),
    sweep: Sweep,
    elimination: Elimination,
    /// The work before the last factorisation's first solve, and the entries that updates have added since.
    work_before: usize,
    added: usize,
    is_inaccurate: bool,
}

impl Lu {
    /// Factors as many of the `offered` columns as have pivots of at least `least`. The matrix must end in `−I`, whose columns
    /// complete the basis. If it is halted, the factors are as they were.
    pub(super) fn factor(
        &mut self,
        matrix: &Sparse,
        offered: &[u32],
        least: f64,
        limits: &Limits<'_>,
    ) -> Result<(), Halt> {
        self.elimination.run(matrix, offered, least, limits)?;
        let (m, steps) = (matrix.rows(), &mut self.elimination.steps);
        for (slots, count) in [(&mut self.row_slots, m), (&mut self.column_slots, matrix.columns())] {
            slots.clear();
            slots.resize(count, NO_SLOT);
        }
        self.rows.clear();
        self.rows.extend(steps.pivots.iter().map(|pivot| pivot.0));
        self.rows.iter().zip(0..).for_each(|(&i, slot)| self.row_slots[i as usize] = slot);
        self.columns.clear();
        self.columns.extend(steps.pivots.iter().map(|pivot| offered[pivot.1 as usize]));
        for (i, slot) in self.row_slots.iter_mut().enumerate().filter(|(_, slot)| **slot == NO_SLOT) {
            *slot = self.rows.len() as u32;
            self.rows.push(i as u32);
            self.columns.push((matrix.columns() - m + i) as u32);
        }
        self.columns.iter().zip(0..).for_each(|(&j, slot)| self.column_slots[j as usize] = slot);
        self.is_basic.clear();
        self.is_basic.extend(self.column_slots.iter().map(|&slot| slot != NO_SLOT));

        steps.lower.iter_mut().for_each(|entry| entry.0 = self.row_slots[entry.0 as usize]);
        steps.upper.retain_mut(|entry| {
            entry.0 = self.column_slots[offered[entry.0 as usize] as usize];
            entry.0 != NO_SLOT
        });
        self.lower.refill(std::iter::repeat_n(1.0, m), &steps.lower);
        let inverses = steps.pivots.iter().map(|pivot| pivot.2.recip());
        self.upper.refill(inverses.chain(std::iter::repeat(-1.0)).take(m), &steps.upper);
        steps.work += 4 * (steps.lower.len() + steps.upper.len());
        self.sweep.work += steps.work;
        (self.spike.0, self.eta.0) = (None, None);
        (self.work_before, self.added, self.is_inaccurate) = (self.sweep.work, 0, false);
        Ok(())
    }

    #[inline]
    pub(super) fn is_basic(&self, column: usize) -> bool {
        self.is_basic[column]
    }

    /// The entries of the factors when they were new.
    fn size(&self) -> usize {
        self.rows.len() + self.elimination.steps.lower.len() + self.elimination.steps.upper.len()
    }

    /// The entries that have been read in all.
    pub(super) fn work(&self) -> usize {
        self.sweep.work
    }

    pub(super) fn updates(&self) -> usize {
        self.columns.len() - self.rows.len()
    }

    /// Whether it is time to factor again.
    pub(super) fn is_worn(&self) -> bool {
        let is_slow = self.sweep.work - self.work_before
            > SOLVES_PER_FACTORISATION * self.elimination.steps.work
            || self.added > MOST_GROWTH * self.size();
        self.is_inaccurate || (is_slow && self.updates() >= LEAST_UPDATES)
    }

    /// `B⁻¹b`, from entries by rows to entries by columns. Nothing is dropped, so `b` may have any scale.
    pub(super) fn solve(&mut self, b: impl Iterator<Item = (usize, f64)>, solution: &mut Vec<Entry>) {
        let b = b.map(|(i, value)| (self.row_slots[i], value));
        self.spike.0 = None;
        self.lower.solve::<false>(b, 0.0, &mut self.sweep, &mut self.spike.1);
        self.finish_solve(0.0, solution);
    }

    /// `B⁻ᵀc`, from entries by basic columns to entries by rows. Nothing is dropped.
    pub(super) fn solve_transposed(
        &mut self,
        c: impl Iterator<Item = (usize, f64)>,
        solution: &mut Vec<Entry>,
    ) {
        let c = c.map(|(j, value)| (self.column_slots[j], value));
        self.eta.0 = None;
        self.upper.solve::<false>(c, 0.0, &mut self.sweep, &mut self.eta.1);
        self.finish_transposed_solve(0.0, solution);
    }

    /// `B⁻¹` times a column of the matrix.
    pub(super) fn column(&mut self, matrix: &Sparse, column: usize, solution: &mut Vec<Entry>) {
        self.find_spike(matrix, column);
        self.finish_solve(NOISE, solution);
    }

    /// The row of `B⁻¹` that belongs to a basic column.
    pub(super) fn row(&mut self, column: usize, solution: &mut Vec<Entry>) {
        self.find_eta(column);
        self.finish_transposed_solve(NOISE, solution);
    }

    fn find_spike(&mut self, matrix: &Sparse, column: usize) {
        if self.spike.0.replace(column) != Some(column) {
            let entries = matrix.column(column).map(|(i, value)| (self.row_slots[i], value));
            self.lower.solve::<false>(entries, NOISE, &mut self.sweep, &mut self.spike.1);
        }
    }

    fn find_eta(&mut self, column: usize) {
        if self.eta.0.replace(column) != Some(column) {
            let slot = self.column_slots[column];
            let noise = NOISE * self.upper.inverses[slot as usize].abs().min(1.0) / 2.0;
            self.upper.solve::<false>([(slot, 1.0)].into_iter(), noise, &mut self.sweep, &mut self.eta.1);
        }
    }

    fn finish_solve(&mut self, noise: f64, solution: &mut Vec<Entry>) {
        self.upper.solve::<true>(self.spike.1.iter().copied(), noise, &mut self.sweep, solution);
        solution.iter_mut().for_each(|entry| entry.0 = self.columns[entry.0 as usize]);
    }

    fn finish_transposed_solve(&mut self, noise: f64, solution: &mut Vec<Entry>) {
        self.lower.solve::<true>(self.eta.1.iter().copied(), noise, &mut self.sweep, solution);
        solution.retain_mut(|entry| self.rows.get(entry.0 as usize).map(|&i| entry.0 = i).is_some());
    }

    /// Replaces a basic column by another, unless its pivot turns out far from the `expected` one. Tells whether it did.
    pub(super) fn exchange(
        &mut self,
        matrix: &Sparse,
        leaving: usize,
        entering: usize,
        expected: f64,
    ) -> bool {
        self.find_spike(matrix, entering);
        self.find_eta(leaving);
        let (slot, spike, eta) = (self.column_slots[leaving], &self.spike.1, &self.eta.1);
        let (pivot, terms) = sorted_dot(eta, spike);
        let (miss, scale) = ((pivot - expected).abs(), self.upper.inverses[slot as usize].recip());
        if !(miss < 0.1 * expected.abs() && (scale * pivot).is_normal()) {
            self.is_inaccurate = true;
            return false;
        }
        self.is_inaccurate = miss > CANCELLATION * pivot.abs() || pivot.abs() < CANCELLATION * terms;

        self.lower.append_row(eta.iter().map(|&(k, value)| (k, -scale * value)), 1.0);
        self.upper.inverses[slot as usize] = 0.0;
        self.spike.1.retain(|entry| self.upper.inverses[entry.0 as usize] != 0.0);
        self.upper.append_row(self.spike.1.iter().copied(), scale * pivot);
        self.added += eta.len() + self.spike.1.len();
        (self.column_slots[leaving], self.column_slots[entering]) = (NO_SLOT, self.columns.len() as u32);
        (self.is_basic[leaving], self.is_basic[entering]) = (false, true);
        self.columns.push(entering as u32);
        (self.spike.0, self.eta.0) = (None, None);
        true
    }
}

/// The inner product of two vectors with increasing indices, and the total size of its terms.
fn sorted_dot(a: &[Entry], b: &[Entry]) -> (f64, f64) {
    let (mut i, mut j, mut sum, mut size) = (0, 0, 0.0, 0.0);
    while let (Some(a), Some(b)) = (a.get(i), b.get(j)) {
        let term = if a.0 == b.0 { a.1 * b.1 } else { 0.0 };
        (sum, size) = (sum + term, size + term.abs());
        (i, j) = (i + usize::from(a.0 <= b.0), j + usize::from(b.0 <= a.0));
    }
    (sum, size)
}

#[cfg(test)]
mod tests;
