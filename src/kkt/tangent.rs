//! What one of the user's functions puts into the Newton system: its gradient into its row, and its Hessian,
//! weighed by the row's multiplier, among its columns.

use crate::error::Result;
use crate::function::Derivatives;
use crate::linalg::vector::{add_scaled, dot};
use crate::program::SmoothRow;

pub(crate) struct Tangent<'a> {
    pub(crate) term: &'a SmoothRow,
    /// The row's place in the system.
    pub(crate) index: usize,
    pub(crate) value: f64,
    pub(crate) multiplier: f64,
    derivatives: Derivatives,
}

impl<'a> Tangent<'a> {
    /// It adds only zeros until it is moved to a point.
    pub(crate) fn flat(term: &'a SmoothRow, columns: usize) -> Self {
        let derivatives =
            Derivatives { gradient: vec![0.0; term.columns.len()], hessian: vec![0.0; term.pattern().len()] };
        Self { term, index: columns + term.row, value: 0.0, multiplier: 0.0, derivatives }
    }

    pub(crate) fn move_to(&mut self, x: &[f64], multiplier: f64) -> Result<()> {
        let u = &x[self.term.columns.clone()];
        (self.value, self.derivatives, self.multiplier) =
            (self.term.value(u)?, self.term.derivatives(u)?, multiplier);
        Ok(())
    }

    /// `∇fᵀdx`.
    pub(crate) fn slope_along(&self, dx: &[f64]) -> f64 {
        dot(&self.derivatives.gradient, &dx[self.term.columns.clone()])
    }

    /// `dxᵀ∇²f·dx`.
    pub(crate) fn curvature_along(&self, dx: &[f64]) -> f64 {
        self.hessian().map(|(i, j, value)| if i == j { 1.0 } else { 2.0 } * value * dx[i] * dx[j]).sum()
    }

    /// `columns += factor·∇f`.
    pub(crate) fn add_gradient(&self, columns: &mut [f64], factor: f64) {
        add_scaled(&mut columns[self.term.columns.clone()], factor, &self.derivatives.gradient);
    }

    /// Visits its entries in the upper triangle.
    pub(super) fn entries(&self, mut visit: impl FnMut(usize, usize, f64)) {
        self.term
            .columns
            .clone()
            .zip(&self.derivatives.gradient)
            .for_each(|(j, &slope)| visit(j, self.index, slope));
        self.hessian().for_each(|(i, j, value)| visit(j, i, self.multiplier * value));
    }

    fn hessian(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let (first, entries) =
            (self.term.columns.start, self.term.pattern().iter().zip(&self.derivatives.hessian));
        entries.map(move |(&(i, j), &value)| (first + i as usize, first + j as usize, value))
    }
}
