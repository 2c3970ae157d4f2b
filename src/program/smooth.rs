//! Rows that hold one of the user's functions.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::Program;
use crate::error::Result;
use crate::function::{Derivatives, Smooth};
use crate::linalg::vector::{compensated_sum, scale_each};
use crate::linalg::{Sparse, Triplet};

/// A row, limited only from above, whose activity has the further term `weight·f(units ∘ x[columns])`. The
/// columns are the function's alone, and the matrix has no entry of theirs in this row.
#[derive(Clone, Debug)]
pub(crate) struct SmoothRow {
    pub(crate) row: usize,
    pub(crate) columns: Range<usize>,
    function: Arc<Smooth>,
    weight: f64,
    units: Vec<f64>,
    /// A point of the domain, in the function's own units.
    start: Vec<f64>,
}

impl SmoothRow {
    /// The function's columns follow `first`, one for each entry of the `start`.
    pub(crate) fn new(row: usize, first: usize, function: &Arc<Smooth>, weight: f64, start: &[f64]) -> Self {
        let (columns, units) = (first..first + start.len(), vec![1.0; start.len()]);
        Self { row, columns, function: Arc::clone(function), weight, units, start: start.to_vec() }
    }

    /// The Hessian's entries, counted from the first of the columns.
    pub(crate) fn pattern(&self) -> &[(u32, u32)] {
        self.function.pattern()
    }

    pub(crate) fn write_start(&self, x: &mut [f64]) {
        let columns = x[self.columns.clone()].iter_mut().zip(self.start.iter().zip(&self.units));
        columns.for_each(|(x, (start, unit))| *x = start / unit);
    }

    /// The term where the function's columns are `u`; +∞ outside its domain.
    pub(crate) fn value(&self, u: &[f64]) -> Result<f64> {
        Ok(self.weight * self.function.value(&self.arguments(u))?)
    }

    /// The term's derivatives, where it is finite and the function shows itself convex.
    pub(crate) fn derivatives(&self, u: &[f64]) -> Result<Derivatives> {
        let (arguments, units) = (self.arguments(u), &self.units);
        let mut derivatives = self.function.derivatives(&arguments)?;
        self.function.confirm_convex(&arguments, &derivatives)?;
        derivatives.gradient.iter_mut().zip(units).for_each(|(slope, unit)| *slope *= self.weight * unit);
        for (entry, &(i, j)) in derivatives.hessian.iter_mut().zip(self.pattern()) {
            *entry *= self.weight * units[i as usize] * units[j as usize];
        }
        Ok(derivatives)
    }

    /// Follows the substitution `x = columns ∘ x̃` and the multiplication of each row.
    pub(crate) fn scale(&mut self, rows: &[f64], columns: &[f64]) {
        self.weight *= rows[self.row];
        scale_each(&mut self.units, &columns[self.columns.clone()]);
    }

    /// The same term, once only these increasing rows and columns are left, which include its own.
    pub(crate) fn renumbered(&self, rows: &[usize], columns: &[usize]) -> Self {
        let first = columns.partition_point(|&j| j < self.columns.start);
        Self {
            row: rows.partition_point(|&i| i < self.row),
            columns: first..first + self.columns.len(),
            ..self.clone()
        }
    }

    fn arguments(&self, u: &[f64]) -> Vec<f64> {
        u.iter().zip(&self.units).map(|(u, unit)| u * unit).collect()
    }
}

impl Program {
    /// The program with each function replaced by its tangent at `x`; `None` if one is not defined there.
    ///
    /// A convex function lies above its tangent. So this is a relaxation, with the same activities and the same
    /// gradient of the Lagrangian at `x`: a point that is optimal here, or a Farkas ray, is so for the program itself.
    pub(crate) fn linearised(&self, x: &[f64]) -> Result<Option<Cow<'_, Self>>> {
        if self.qp.smooth.is_empty() {
            return Ok(Some(Cow::Borrowed(self)));
        }
        let (mut linear, n) = (self.clone(), self.qp.columns());
        let mut entries: Vec<Triplet> =
            self.qp.matrix.entries().map(|(i, j, value)| (i as u32, j as u32, value)).collect();
        for term in std::mem::take(&mut linear.qp.smooth) {
            let u = &x[term.columns.clone()];
            let value @ ..f64::INFINITY = term.value(u)? else { return Ok(None) };
            let gradient = term.derivatives(u)?.gradient;
            linear.qp.upper[n + term.row] +=
                compensated_sum(gradient.iter().zip(u).map(|(g, u)| g * u).chain([-value]));
            entries.extend(term.columns.zip(gradient).map(|(j, slope)| (term.row as u32, j as u32, slope)));
        }
        linear.qp.matrix = Sparse::from_triplets(self.qp.rows(), n, &entries);
        Ok(Some(Cow::Owned(linear)))
    }
}
