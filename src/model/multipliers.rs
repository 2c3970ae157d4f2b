//! A multiplier for every side of every constraint and bound.

use std::fmt;

use nalgebra::{DMatrix, DVector};

use super::evaluate::only;
use super::{Constraint, Model, Problem, Side, ToExpr};
use crate::cone::Space;
use crate::error::{Error, ModelFault, Result};

/// The `λ ≥ 0` and `μ` of `L = f + λᵀg + μᵀh`, for all of a problem's constraints and bounds.
/// [`Constraint`] says which is which.
#[derive(Clone)]
pub struct Multipliers {
    problem: Problem,
    /// For all the columns and then all the rows. An equality's `μ` is `upper − lower`.
    pub(crate) lower: Vec<f64>,
    pub(crate) upper: Vec<f64>,
}

impl Multipliers {
    /// All zero.
    pub fn zero(problem: &Problem) -> Self {
        let zeros = vec![0.0; problem.model().columns() + problem.model().rows()];
        Self { problem: problem.clone(), lower: zeros.clone(), upper: zeros }
    }

    /// The same multipliers, but for one constraint. A scalar is broadcast.
    ///
    /// # Errors
    /// If an inequality is given a negative multiplier, the constraint is another problem's, or
    /// the value has another shape or is not finite.
    #[track_caller]
    pub fn with(mut self, constraint: Constraint, value: impl ToExpr) -> Result<Self> {
        let model = self.problem.checked()?;
        let (block, span) = model.locate(constraint.target)?;
        let values =
            block.layout().stored_multipliers(&model.numbers(&value.to_expr(), block.layout().shape())?);
        if let Some(cone) = block.bounds.cone()
            && (constraint.side != Some(Side::Cone)
                || !values.chunks(cone.dimension()).all(|lambda| cone.holds(Space::Dual, lambda)))
        {
            return Err(Error::argument(
                format!("the multiplier of `{}`", block.name.text),
                "in the dual cone",
                "outside it",
            ));
        }
        for (k, (index, &value)) in span.zip(values.iter()).enumerate() {
            match constraint.side {
                Some(Side::Cone) => (self.lower[index], self.upper[index]) = split(-value),
                Some(_) if value < 0.0 => {
                    let name = format!("the multiplier of the inequality `{}`", block.entry_name(k));
                    return Err(Error::argument(name, "at least 0", value));
                }
                Some(Side::Lower) => self.lower[index] = value,
                Some(Side::Upper) => self.upper[index] = value,
                None => (self.lower[index], self.upper[index]) = split(value),
            }
        }
        Ok(self)
    }

    /// The multipliers of one constraint, one for each entry, down the columns.
    ///
    /// # Errors
    /// If the constraint is another problem's.
    #[track_caller]
    pub fn value(&self, constraint: Constraint) -> Result<DVector<f64>> {
        let (block, span) = self.problem.model().locate(constraint.target)?;
        let value = |index: usize| match constraint.side {
            Some(Side::Lower) => self.lower[index],
            Some(Side::Upper) => self.upper[index],
            Some(Side::Cone) => -self.net(index),
            None => self.net(index),
        };
        Ok(block.layout().written_multipliers(span.map(value).collect()).into())
    }

    /// The same for a constraint of one entry.
    ///
    /// # Errors
    /// If the constraint is another problem's, or has more.
    #[track_caller]
    pub fn scalar(&self, constraint: Constraint) -> Result<f64> {
        only(self.value(constraint)?.as_slice())
    }

    /// The same in the constraint's own shape: for `X ⪰ 0`, a symmetric matrix.
    ///
    /// # Errors
    /// If the constraint is another problem's.
    #[track_caller]
    pub fn matrix(&self, constraint: Constraint) -> Result<DMatrix<f64>> {
        let (rows, columns) = self.problem.model().locate(constraint.target)?.0.layout().shape().pair();
        Ok(DMatrix::from_column_slice(rows, columns, self.value(constraint)?.as_slice()))
    }

    /// For every scalar constraint, in the order of [`Problem::constraint_names`], the multiplier of
    /// its upper side less that of its lower. It is negative where a `>=` binds. A cone has minus its
    /// multiplier here, in the coordinates that `docs/atoms.md` gives.
    pub fn net_of_constraints(&self) -> impl ExactSizeIterator<Item = f64> {
        (self.problem.model().columns()..self.lower.len()).map(|index| self.net(index))
    }

    /// The same for the bounds, in the order of [`Problem::variable_names`].
    pub fn net_of_bounds(&self) -> impl ExactSizeIterator<Item = f64> {
        (0..self.problem.variable_count()).map(|index| self.net(index))
    }

    /// From `upper − lower` for all the columns and then all the rows.
    pub(crate) fn from_net(problem: &Problem, net: &[f64]) -> Self {
        let (lower, upper) = net.iter().map(|&value| split(value)).unzip();
        Self { problem: problem.clone(), lower, upper }
    }

    /// Takes the first of the net multipliers of some columns, and of some rows, in place.
    pub(crate) fn overwrite(&mut self, problem: &Problem, (columns, rows): (&[f64], &[f64])) {
        self.problem.follow(problem);
        let nets = columns[..problem.model().columns()].iter().chain(rows);
        for ((lower, upper), &net) in self.lower.iter_mut().zip(&mut self.upper).zip(nets) {
            (*lower, *upper) = split(net);
        }
    }

    /// The multipliers of `problem`, which theirs extends with further variables and constraints.
    pub(crate) fn narrowed(mut self, problem: &Problem) -> Self {
        let model = problem.model();
        for side in [&mut self.lower, &mut self.upper] {
            side.drain(model.added_columns(self.problem.model()));
            side.truncate(model.columns() + model.rows());
        }
        Self { problem: problem.clone(), ..self }
    }

    /// The same multipliers for a problem that has further constraints, where they are zero.
    pub(crate) fn widened(&self, problem: &Problem) -> Self {
        let mut wider = Self::zero(problem);
        wider.lower[..self.lower.len()].copy_from_slice(&self.lower);
        wider.upper[..self.upper.len()].copy_from_slice(&self.upper);
        wider
    }

    pub(crate) fn problem(&self) -> &Problem {
        &self.problem
    }

    pub(crate) fn net(&self, index: usize) -> f64 {
        self.upper[index] - self.lower[index]
    }

    /// Refuses multipliers that are not those of `model`.
    #[track_caller]
    pub(crate) fn check_in(&self, model: &Model) -> Result<()> {
        if model.has_rows_of(self.problem.model()) { Ok(()) } else { Err(ModelFault::ForeignHandle.here()) }
    }
}

fn split(net: f64) -> (f64, f64) {
    if net < 0.0 { (-net, 0.0) } else { (0.0, net.abs()) }
}

impl fmt::Debug for Multipliers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let blocks = self.problem.model().blocks();
        f.debug_map()
            .entries(
                blocks.map(|(_, block, span)| {
                    (&block.name.text, span.map(|k| self.net(k)).collect::<Vec<_>>())
                }),
            )
            .finish()
    }
}
