//! Equilibration: new units for the columns, the rows and the objective.
//!
//! With `x = Cx̃`, rows multiplied by `R` and the objective by `σ`, the program becomes
//! `P̃ = σCPC`, `q̃ = σCq`, `Ã = RAC`. Every factor is a power of two, so nothing is rounded.
//!
//! Geometric-mean passes come first, because where they converge does not depend on the units that the
//! user chose. Ruiz's passes then bring the largest entries to 1, and last the solution and the
//! gradient are each given a typical size of 1, which is what the regularisation is measured against.

use super::Reduction;
use crate::cone::Cone;
use crate::linalg::Sparse;
use crate::linalg::vector::{larger, scale_each};
use crate::program::{Candidate, Kind, Qp};

const GEOMETRIC_PASSES: usize = 4;
const RUIZ_PASSES: usize = 2;

/// An entry below this share of the largest in its line counts as that large. Otherwise one entry of
/// 10⁻⁵⁰, which matters to nothing, would set the scale of its row and column.
const NEGLIGIBLE_ENTRY: f64 = 1e-4;

/// A column whose curvature is this many times the median is scaled by that, not by its rows.
const STIFF: f64 = 1e2;

/// No factor leaves `2^±LARGEST_EXPONENT`, so that products of two or three stay finite.
const LARGEST_EXPONENT: f64 = 200.0;

pub(super) struct Scaling {
    pub(super) columns: Vec<f64>,
    pub(super) rows: Vec<f64>,
    pub(super) objective: f64,
}

pub(super) fn equilibrate(qp: &mut Qp) -> Scaling {
    let mut scaling = Scaling::identity(qp);
    for _ in 0..GEOMETRIC_PASSES {
        scaling.geometric_pass(&qp.matrix, &qp.cones);
    }
    for _ in 0..RUIZ_PASSES {
        scaling.ruiz_pass(qp);
    }
    let size = scaling.solution_size(qp);
    scaling.columns.iter_mut().for_each(|factor| *factor *= size);
    scaling.rows.iter_mut().for_each(|factor| *factor /= size);
    scaling.objective = power_of_two(scaling.gradient_size(qp).recip());
    scaling.scale_lone_columns(qp);
    scaling.columns.iter_mut().chain(&mut scaling.rows).for_each(|factor| *factor = power_of_two(*factor));

    qp.matrix.scale(&scaling.rows, &scaling.columns);
    qp.smooth.iter_mut().for_each(|term| term.scale(&scaling.rows, &scaling.columns));
    qp.hessian.scale(scaling.objective, &scaling.columns);
    qp.linear.iter_mut().zip(&scaling.columns).for_each(|(q, column)| *q *= scaling.objective * column);
    qp.constant *= scaling.objective;
    for limits in [&mut qp.lower, &mut qp.upper] {
        limits.iter_mut().zip(scaling.units()).for_each(|(limit, unit)| *limit *= unit);
    }
    scaling
}

/// What counts as 1 in each column and then each row, if the entries of a matrix are to be about 1.
pub(crate) fn geometric_units(matrix: &Sparse) -> Vec<f64> {
    let mut scaling = Scaling { columns: vec![1.0; matrix.columns()], rows: Vec::new(), objective: 1.0 };
    (0..GEOMETRIC_PASSES).for_each(|_| scaling.geometric_pass(matrix, &[]));
    scaling.units().map(|factor| power_of_two(factor.recip())).collect()
}

impl Scaling {
    pub(super) fn identity(qp: &Qp) -> Self {
        Self { columns: vec![1.0; qp.columns()], rows: vec![1.0; qp.rows()], objective: 1.0 }
    }

    /// Divides each row, then each column, by the geometric mean of its extreme entries.
    fn geometric_pass(&mut self, matrix: &Sparse, cones: &[(usize, Cone)]) {
        let widen = |(least, most): (f64, f64), size: f64| {
            (if size < least { size } else { least }, if size > most { size } else { most })
        };
        let factor = |(least, most): (f64, f64)| {
            if most > 0.0 { (most * larger(least / most, NEGLIGIBLE_ENTRY).sqrt()).recip() } else { 1.0 }
        };
        let mut extremes = vec![(f64::INFINITY, 0.0); matrix.rows()];
        for (j, column) in self.columns.iter().enumerate() {
            matrix.column(j).for_each(|(i, value)| extremes[i] = widen(extremes[i], value.abs() * column));
        }
        share_within_cones(cones, &mut extremes, |a, b| (a.0.min(b.0), a.1.max(b.1)));
        self.rows = extremes.into_iter().map(factor).collect();
        for (j, column) in self.columns.iter_mut().enumerate() {
            let sizes = matrix.column(j).map(|(i, value)| value.abs() * self.rows[i]);
            *column = factor(sizes.fold((f64::INFINITY, 0.0), widen));
        }
    }

    /// Divides each row and each column by the root of its largest entry.
    fn ruiz_pass(&mut self, qp: &Qp) {
        let mut row_norms = vec![0.0_f64; qp.rows()];
        let curvatures: Vec<f64> =
            qp.hessian.diagonal().iter().zip(&self.columns).map(|(p, c)| p * c * c).collect();
        let stiff = STIFF * quantile_size(curvatures.iter().copied(), 0.5).unwrap_or(1.0);
        for (j, column) in self.columns.iter_mut().enumerate() {
            let mut norm = curvatures[j] / stiff;
            for (i, value) in qp.matrix.column(j) {
                let size = value.abs() * self.rows[i] * *column;
                (norm, row_norms[i]) = (larger(norm, size), larger(row_norms[i], size));
            }
            *column /= if !qp.matrix.span(j).is_empty() { norm.sqrt() } else { 1.0 };
        }
        share_within_cones(&qp.cones, &mut row_norms, f64::max);
        self.rows
            .iter_mut()
            .zip(row_norms)
            .filter(|(_, norm)| *norm > 0.0)
            .for_each(|(row, norm)| *row /= norm.sqrt());
    }

    /// A typical size of the solution: that of the limits which keep it from zero, or else of where a
    /// definite objective would take it, unless the other limits stop it sooner.
    fn solution_size(&self, qp: &Qp) -> f64 {
        let forced = self.units().enumerate().map(|(k, unit)| qp.clip(k, 0.0) * unit);
        mean_size(forced).unwrap_or_else(|| {
            let curvatures = qp.hessian.diagonal();
            let drawn = (0..qp.columns()).map(|j| qp.linear[j] / curvatures[j] / self.columns[j]);
            let drawn = mean_size(drawn).filter(|_| curvatures.iter().all(|&curvature| curvature > 0.0));
            // A low quantile, since many of these may be stand-ins for infinity.
            let allowed =
                self.units().enumerate().flat_map(|(k, unit)| [qp.lower[k] * unit, qp.upper[k] * unit]);
            drawn.into_iter().chain(quantile_size(allowed, 0.25)).reduce(f64::min).unwrap_or(1.0)
        })
    }

    /// A typical entry of the gradient, at a solution of size 1.
    fn gradient_size(&self, qp: &Qp) -> f64 {
        let terms = qp.linear.iter().zip(qp.hessian.diagonal()).zip(&self.columns);
        mean_size(terms.map(|((q, p), column)| (q.abs() + p * column) * column)).unwrap_or(1.0)
    }

    /// What each entry of `(x, Ax)` is multiplied by.
    pub(super) fn units(&self) -> impl Iterator<Item = f64> {
        self.columns.iter().map(|column| column.recip()).chain(self.rows.iter().copied())
    }

    /// A column in no row has no unit yet. It gets the one that makes its own objective terms about 1.
    fn scale_lone_columns(&mut self, qp: &Qp) {
        for (j, curvature) in qp.hessian.diagonal().into_iter().enumerate() {
            let stiffness = if curvature > 0.0 {
                (self.objective * curvature).sqrt()
            } else {
                (self.objective * qp.linear[j]).abs()
            };
            if qp.matrix.span(j).is_empty() && stiffness > 0.0 {
                self.columns[j] = stiffness.recip();
            }
        }
    }
}

/// A cone keeps its shape only if all its rows are scaled alike, so they pool their measures.
fn share_within_cones<T: Copy>(cones: &[(usize, Cone)], rows: &mut [T], pool: impl Fn(T, T) -> T) {
    for &(start, cone) in cones {
        let rows = &mut rows[start..start + cone.dimension()];
        rows.fill(rows.iter().copied().fold(rows[0], &pool));
    }
}

/// The mean of the sizes that are neither zero nor infinite.
fn mean_size(values: impl Iterator<Item = f64>) -> Option<f64> {
    let sizes = values.map(f64::abs).filter(|size| size.is_normal());
    let (total, count) = sizes.fold((0.0, 0.0), |(total, count), size| (total + size, count + 1.0));
    Some(total / count).filter(|mean: &f64| mean.is_normal())
}

/// A quantile of the sizes that are neither zero nor infinite.
pub(crate) fn quantile_size(values: impl Iterator<Item = f64>, share: f64) -> Option<f64> {
    let mut sizes: Vec<f64> = values.map(f64::abs).filter(|size| size.is_normal()).collect();
    let place = (sizes.len().checked_sub(1)? as f64 * share) as usize;
    Some(*sizes.select_nth_unstable_by(place, f64::total_cmp).1)
}

/// The power of two nearest to a positive number, within the allowed range.
pub(crate) fn power_of_two(value: f64) -> f64 {
    const EXPONENT_BITS: u64 = 0x7ff << 52;
    let limit = LARGEST_EXPONENT.exp2();
    f64::from_bits((value * std::f64::consts::SQRT_2).max(limit.recip()).min(limit).to_bits() & EXPONENT_BITS)
}

impl Reduction for Scaling {
    /// The term `ỹ·R(Ax)` of `σ·L` is `σ(Rỹ/σ)·Ax`, and likewise for the bounds with `C⁻¹`.
    fn restore(&self, Candidate { mut x, mut y }: Candidate, _: Kind) -> Candidate {
        scale_each(&mut x, &self.columns);
        y.iter_mut().zip(self.units()).for_each(|(y, unit)| *y *= unit / self.objective);
        Candidate { x, y }
    }
}
