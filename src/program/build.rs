//! A program from a user's matrices, with a check of every number.

use nalgebra_sparse::CscMatrix;

use super::assemble::Quadratic;
use super::{Program, Qp};
use crate::cone::Cone;
use crate::error::{Error, Result};
use crate::linalg::{Sparse, Symmetric};

impl Program {
    /// Minimise `qᵀx`, with one free variable for each cost.
    ///
    /// # Errors
    /// If a cost is not finite.
    pub fn new(costs: &[f64]) -> Result<Self> {
        finite_vector("the costs", costs, costs.len())?;
        Ok(Self::of(Qp { linear: costs.to_vec(), ..Quadratic::new(costs.len()).unconstrained() }))
    }

    /// Adds `½xᵀPx` to the objective, in place of any earlier one. `P` has both its triangles.
    ///
    /// # Errors
    /// If it is not symmetric, has the wrong order, or holds a number that is not finite.
    pub fn with_hessian(mut self, hessian: &CscMatrix<f64>) -> Result<Self> {
        let n = self.qp.columns();
        length("rows of P", hessian.nrows(), n)?;
        let p = self.stacked("P", &Sparse::zeros(0, n), hessian)?;
        if let Some((i, j, value)) =
            p.asymmetry().or_else(|| p.entries().find(|&(i, j, _)| p.slot(j, i).is_none()))
        {
            let name = format!("the entry ({i}, {j}) of P");
            return Err(Error::argument(
                name,
                "stored in the other triangle too, with the same value",
                value,
            ));
        }
        let (mut symmetric, means) =
            (p.clone(), p.entries().map(|(i, j, value)| value.midpoint(p.get(j, i))));
        symmetric.values_mut().iter_mut().zip(means).for_each(|(entry, mean)| *entry = mean);
        self.qp.hessian = Symmetric::Sparse(symmetric);
        Ok(self)
    }

    /// Sets `lower ≤ x ≤ upper`. An absent bound is infinite.
    ///
    /// # Errors
    /// If a length is wrong, or no number lies between a pair of bounds.
    pub fn with_bounds(mut self, lower: &[f64], upper: &[f64]) -> Result<Self> {
        let n = self.qp.columns();
        limits("variable", lower, upper, n)?;
        self.qp.lower[..n].copy_from_slice(lower);
        self.qp.upper[..n].copy_from_slice(upper);
        Ok(self)
    }

    /// Adds the rows `lower ≤ Ax ≤ upper` after any earlier ones. An absent limit is infinite, and an equality has equal limits.
    ///
    /// # Errors
    /// If a size is wrong, an entry of `A` is not finite, or no number lies between a pair of limits.
    pub fn with_rows(mut self, matrix: &CscMatrix<f64>, lower: &[f64], upper: &[f64]) -> Result<Self> {
        limits("row", lower, upper, matrix.nrows())?;
        self.qp.matrix = self.stacked("the constraint matrix", &self.qp.matrix, matrix)?;
        self.qp.lower.extend(lower);
        self.qp.upper.extend(upper);
        Ok(self)
    }

    /// Adds the rows `Gx + h` after any earlier ones. They must lie in these cones, one after another.
    ///
    /// # Errors
    /// If a cone's parameter is out of range, the cones do not have as many entries as `G` has rows, or a number is not finite.
    pub fn with_cones(mut self, matrix: &CscMatrix<f64>, offsets: &[f64], cones: &[Cone]) -> Result<Self> {
        finite_vector("the offsets of the cones", offsets, matrix.nrows())?;
        let mut row = self.qp.rows();
        for &cone in cones {
            cone.validate(offsets.len())?;
            self.qp.cones.push((row, cone));
            row += cone.dimension();
        }
        length("entries of the cones", row - self.qp.rows(), offsets.len())?;
        let apex = Vec::from_iter(offsets.iter().map(|offset| 0.0 - offset));
        self.with_rows(matrix, &apex, &apex)
    }

    /// One matrix above another, with all the entries that are stored.
    fn stacked(&self, name: &str, top: &Sparse, bottom: &CscMatrix<f64>) -> Result<Sparse> {
        length(&format!("columns of {name}"), bottom.ncols(), self.qp.columns())?;
        if let Some((i, j, &value)) = bottom.triplet_iter().find(|entry| !entry.2.is_finite()) {
            return Err(Error::argument(format!("the entry ({i}, {j}) of {name}"), "finite", value));
        }
        let mut whole =
            Sparse::with_capacity(top.rows() + bottom.nrows(), top.columns(), top.nonzeros() + bottom.nnz());
        for (j, column) in bottom.col_iter().enumerate() {
            let rows = column.row_indices().iter().map(|i| top.rows() + i);
            whole.push_column(top.column(j).chain(rows.zip(column.values().iter().copied())));
        }
        Ok(whole)
    }

    /// The Hessian and the constraint matrix of a program that was built here.
    pub(crate) fn matrices(&self) -> [&Sparse; 2] {
        let Symmetric::Sparse(hessian) = &self.qp.hessian else {
            unreachable!("it was given as a sparse one")
        };
        [hessian, &self.qp.matrix]
    }

    pub(crate) fn has_pattern_of(&self, other: &Self) -> bool {
        let places = |matrix| Sparse::entries(matrix).map(|(i, j, _)| (i, j));
        (self.qp.columns(), self.qp.rows(), &self.qp.cones)
            == (other.qp.columns(), other.qp.rows(), &other.qp.cones)
            && self
                .matrices()
                .into_iter()
                .zip(other.matrices())
                .all(|(own, other)| places(own).eq(places(other)))
    }

    pub(crate) fn has_matrices_of(&self, other: &Self) -> bool {
        self.matrices() == other.matrices()
    }

    /// Presolve and scaling divide by the entries.
    pub(crate) fn without_stored_zeros(&self) -> Self {
        let [hessian, matrix] = self.matrices().map(Sparse::without_zeros);
        Self::of(Qp { hessian: Symmetric::Sparse(hessian), matrix, ..self.qp.clone() })
    }
}

fn length(name: &str, found: usize, expected: usize) -> Result<()> {
    match found == expected {
        true => Ok(()),
        false => Err(Error::argument(
            format!("the number of {name}"),
            "as the other sizes imply",
            format!("{found}; they imply {expected}"),
        )),
    }
}

pub(crate) fn finite_vector(name: &str, values: &[f64], expected: usize) -> Result<()> {
    length(&format!("entries of {name}"), values.len(), expected)?;
    match values.iter().position(|value| !value.is_finite()) {
        Some(k) => Err(Error::argument(format!("entry {k} of {name}"), "finite", values[k])),
        None => Ok(()),
    }
}

fn limits(kind: &str, lower: &[f64], upper: &[f64], expected: usize) -> Result<()> {
    length(&format!("lower limits of the {kind}s"), lower.len(), expected)?;
    length(&format!("upper limits of the {kind}s"), upper.len(), expected)?;
    let is_range =
        |k: &usize| lower[*k] <= upper[*k] && lower[*k] < f64::INFINITY && upper[*k] > f64::NEG_INFINITY;
    match (0..expected).find(|k| !is_range(k)) {
        Some(k) if lower[k] < f64::INFINITY => Err(Error::argument(
            format!("the upper limit of {kind} {k}"),
            "a number at or above the lower one",
            upper[k],
        )),
        Some(k) => Err(Error::argument(format!("the lower limit of {kind} {k}"), "finite or −∞", lower[k])),
        None => Ok(()),
    }
}
