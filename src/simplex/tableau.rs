//! The factored basis: its rows and columns of the tableau `B⁻¹[A −I]`, and its accurate basic solution.

use super::form::Form;
use super::limits::{Halt, Limits};
use super::lu::{Entry, Lu};
use crate::linalg::Doubled;
use crate::linalg::vector::{NoisySum, vectorised};

/// A row of the tableau is built by columns if building it by rows would read one entry of the matrix in so many.
const DENSE_ROW: usize = 3;

/// A sum in the tableau below this is rounding.
const NOISE: f64 = 1e-14;

/// A basis with a smaller pivot is singular, and the columns at fault give way to rows.
const SINGULAR: f64 = 1e-11;

pub(super) struct Tableau {
    pub(super) form: Form,
    pub(super) lu: Lu,
    /// The last column that was asked for, by basic variables, and the last row, by the others.
    pub(super) column: Vec<Entry>,
    pub(super) row: Vec<Entry>,
    /// Of the basis's inverse.
    inverse_row: Vec<Entry>,
    overlapping: Vec<Entry>,
    /// Zero between uses.
    sums: Vec<f64>,
    touched: Vec<u32>,
    residuals: Vec<Doubled>,
    offered: Vec<u32>,
    work: usize,
}

impl Tableau {
    /// It must be factored before any other use.
    pub(super) fn new(form: Form) -> Self {
        let (sums, residuals) = (vec![0.0; form.width()], vec![Doubled::default(); form.matrix.rows()]);
        let (lu, column, row, inverse_row, overlapping, touched, offered) = Default::default();
        Self { form, lu, column, row, inverse_row, overlapping, sums, touched, residuals, offered, work: 0 }
    }

    /// The entries of sparse vectors that have been read in all.
    pub(super) fn work(&self) -> usize {
        self.work + self.lu.work()
    }

    /// Makes a basis of as many of these variables as have pivots of at least `least`, and rows for the rest.
    pub(super) fn choose(
        &mut self,
        is_offered: impl Fn(usize) -> bool,
        least: f64,
        limits: &Limits<'_>,
    ) -> Result<(), Halt> {
        self.offered.clear();
        self.offered.extend((0..self.form.width() as u32).rev().filter(|&k| is_offered(k as usize)));
        self.lu.factor(&self.form.matrix, &self.offered, least, limits)
    }

    /// The same with no more demanded of a pivot than that it is not rounding.
    pub(super) fn adopt(
        &mut self,
        is_basic: impl Fn(usize) -> bool,
        limits: &Limits<'_>,
    ) -> Result<(), Halt> {
        self.choose(is_basic, SINGULAR, limits)
    }

    /// Factors the present basis afresh. Tells whether it is still the same one.
    pub(super) fn refactor(&mut self, limits: &Limits<'_>) -> Result<bool, Halt> {
        self.offered.clear();
        self.offered.extend((0..self.form.width() as u32).rev().filter(|&k| self.lu.is_basic(k as usize)));
        self.lu.factor(&self.form.matrix, &self.offered, SINGULAR, limits)?;
        Ok(self.offered.iter().all(|&k| self.lu.is_basic(k as usize)))
    }

    pub(super) fn find_column(&mut self, variable: usize) {
        self.lu.column(&self.form.matrix, variable, &mut self.column);
        self.work += 2 * self.column.len();
    }

    /// The same for a combination of variables, with these weights.
    pub(super) fn find_combination(&mut self, weights: impl Iterator<Item = (usize, f64)>) {
        let entries = weights
            .flat_map(|(k, weight)| self.form.matrix.column(k).map(move |(i, entry)| (i, weight * entry)));
        self.lu.solve(entries, &mut self.column);
    }

    /// Leaves out the fixed variables, which never enter.
    pub(super) fn find_row(&mut self, basic: usize) {
        let Self { form, lu, row, inverse_row, sums, touched, work, .. } = self;
        lu.row(basic, inverse_row);
        row.clear();
        let (is_basic, is_fixed) = (&lu.is_basic[..], &form.is_fixed[..]);
        let may_enter = |k: usize| !(is_basic[k] | is_fixed[k]);
        let reads: usize = inverse_row.iter().map(|entry| form.rows.span(entry.0 as usize).len()).sum();
        if DENSE_ROW * reads > form.rows.nonzeros() + form.width() {
            inverse_row.iter().for_each(|&(i, value)| sums[i as usize] = value);
            let products = (0..form.width())
                .filter(|&k| may_enter(k))
                .map(|k| (k as u32, form.matrix.column_dot(k, sums)));
            row.extend(products.filter(|entry| entry.1.abs() > NOISE));
            inverse_row.iter().for_each(|&(i, _)| sums[i as usize] = 0.0);
        } else {
            // Whether an entry stays cannot be foreseen, so each is written, and the next overwrites one that does not.
            touched.resize(form.rows.nonzeros(), 0);
            let (sums, touched, mut count) = (&mut sums[..], &mut touched[..], 0);
            for &(i, weight) in inverse_row.iter() {
                for (k, value) in form.rows.column(i as usize) {
                    let before = sums[k];
                    (sums[k], touched[count]) = (before + weight * value, k as u32);
                    count += usize::from(before == 0.0);
                }
            }
            row.resize(count, (0, 0.0));
            let (places, mut kept) = (&mut row[..], 0);
            for &k in &touched[..count] {
                let sum = std::mem::take(&mut sums[k as usize]);
                places[kept] = (k, sum);
                kept += usize::from((sum.abs() > NOISE) & may_enter(k as usize));
            }
            row.truncate(kept);
        }
        *work += 2 * (reads + row.len());
    }

    /// Writes the inner products of the inverse's last row with its others, by basic variables, and returns that with itself.
    pub(super) fn find_overlaps(&mut self, overlaps: &mut [f64]) -> f64 {
        let Self { lu, inverse_row, overlapping, work, .. } = self;
        overlapping.iter().for_each(|&(k, _)| overlaps[k as usize] = 0.0);
        lu.solve(inverse_row.iter().map(|&(i, value)| (i as usize, value)), overlapping);
        overlapping.iter().for_each(|&(k, value)| overlaps[k as usize] = value);
        *work += 2 * overlapping.len();
        inverse_row.iter().map(|entry| entry.1 * entry.1).sum()
    }

    /// Tells whether the factors could take it.
    pub(super) fn exchange(&mut self, leaving: usize, entering: usize, pivot: f64) -> bool {
        self.lu.exchange(&self.form.matrix, leaving, entering, pivot)
    }

    /// Corrects the basic values so that the rows hold. Residuals have twice the digits, so repeating this gives nearly every
    /// digit of even a tiny value, and a degenerate one does not seem to cross its limit.
    pub(super) fn correct_values(&mut self, values: &mut [f64]) {
        let Self { form, lu, column, residuals, work, .. } = self;
        residuals.fill(Doubled::default());
        vectorised(
            #[inline(always)]
            || {
                for (k, &value) in values.iter().enumerate().filter(|entry| *entry.1 != 0.0) {
                    for (i, entry) in form.matrix.column(k) {
                        residuals[i] = residuals[i].plus(Doubled::product(entry, -value));
                    }
                }
            },
        );
        lu.solve(residuals.iter().map(|sum| sum.value()).enumerate().filter(|e| e.1 != 0.0), column);
        column.iter().for_each(|&(k, step)| values[k as usize] += step);
        *work += form.matrix.nonzeros();
    }

    /// The same for the rows' prices, which are their own reduced costs, so that no basic variable has one. The reduced costs of
    /// the columns are left to [`Self::price_columns`].
    pub(super) fn correct_prices(&mut self, reduced: &mut [f64]) {
        let Self { form, lu, column, row, work, .. } = self;
        let prices = &mut reduced[form.columns()..];
        column.clear();
        vectorised(
            #[inline(always)]
            || {
                for k in (0..form.width()).filter(|&k| lu.is_basic(k)) {
                    let mut sum = Doubled::from(form.costs[k]);
                    for (i, entry) in form.matrix.column(k) {
                        sum = sum.plus(Doubled::product(entry, -prices[i]));
                    }
                    column.push((k as u32, sum.value()));
                }
            },
        );
        lu.solve_transposed(column.iter().filter(|e| e.1 != 0.0).map(|&(k, value)| (k as usize, value)), row);
        row.iter().for_each(|&(i, step)| prices[i as usize] += step);
        *work += form.matrix.nonzeros();
    }

    /// From the rows' prices to all the reduced costs.
    pub(super) fn price_columns(&self, reduced: &mut [f64]) {
        let n = self.form.columns();
        let (columns, prices) = reduced.split_at_mut(n);
        for (j, own) in columns.iter_mut().enumerate() {
            let terms = self.form.matrix.column(j).map(|(i, entry)| -entry * prices[i]);
            *own = if self.lu.is_basic(j) { 0.0 } else { NoisySum::of(terms.chain([self.form.costs[j]])) };
        }
        (n..).zip(prices).filter(|(k, _)| self.lu.is_basic(*k)).for_each(|(_, price)| *price = 0.0);
    }
}
