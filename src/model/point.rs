//! A value for every variable of a problem.

use std::fmt;
use std::sync::Arc;

use super::expr::{Shape, ToExpr};
use super::{FeatureVector, Model, Problem, Value, Variable};
use crate::error::{ModelFault, Result};
use crate::kernel::{Expansion, Kernel};
use crate::linalg::vector::dot;

/// A value for every variable of a problem: a solution, a direction, or any point of interest.
#[derive(Clone)]
pub struct Point {
    problem: Problem,
    /// One number for each column.
    columns: Vec<f64>,
}

impl Point {
    /// The origin.
    pub fn zero(problem: &Problem) -> Self {
        Self::from_columns(problem, vec![0.0; problem.model().columns()])
    }

    /// The point whose [`entries`](Self::entries) are these. Feature vectors are zero.
    ///
    /// # Errors
    /// If the count is not [`Problem::variable_count`], or an entry is not finite.
    #[track_caller]
    pub fn from_entries(problem: &Problem, entries: &[f64]) -> Result<Self> {
        let (mut point, count) = (Self::zero(problem), problem.variable_count());
        if entries.len() != count {
            return Err(ModelFault::Shapes {
                operation: "match",
                left: (entries.len(), 1),
                right: (count, 1),
            }
            .here());
        }
        point.columns[..count]
            .copy_from_slice(&problem.checked()?.numbers(&entries.to_expr(), Shape::vector(count))?);
        Ok(point)
    }

    /// The same point, but for one variable. A scalar is broadcast, and a symmetric variable takes the
    /// symmetric part.
    ///
    /// # Errors
    /// If the variable is another problem's, or the value has another shape or is not finite.
    #[track_caller]
    pub fn with<V>(mut self, variable: Variable<V>, value: impl ToExpr) -> Result<Self> {
        let model = self.problem.checked()?;
        let span = model.variable(variable.key)?.span();
        self.columns[span]
            .copy_from_slice(&variable.stored_value(&model.numbers(&value.to_expr(), variable.shape)?));
        Ok(self)
    }

    /// The same point, but with `w = Σ βᵢΦ(xᵢ)` for the given coefficients β. The `xᵢ` are the
    /// centres of [`feature_value`](Self::feature_value): all the points at which the problem evaluates `w`.
    ///
    /// # Errors
    /// As for [`with`](Self::with).
    #[track_caller]
    pub fn with_feature_value<K>(mut self, w: &FeatureVector<K>, coefficients: impl ToExpr) -> Result<Self> {
        let model = self.problem.checked()?;
        let shape = Shape::vector(model.feature(w.key)?.gram.order());
        self.columns[model.feature_columns(w.key.index)]
            .copy_from_slice(&model.numbers(&coefficients.to_expr(), shape)?);
        Ok(self)
    }

    /// The value of one variable.
    ///
    /// # Errors
    /// If the variable is another problem's.
    #[track_caller]
    pub fn value<V: Value>(&self, variable: Variable<V>) -> Result<V> {
        let block = self.problem.model().variable(variable.key)?;
        Ok(V::from_entries(variable.shape(), &block.layout().spread(&self.columns[block.span()])))
    }

    /// The value of a feature vector, as a function that can be evaluated on new points.
    ///
    /// # Errors
    /// If the vector is another problem's.
    #[track_caller]
    pub fn feature_value<K: Kernel>(&self, w: &FeatureVector<K>) -> Result<Expansion<K>> {
        let model = self.problem.model();
        let gram = &model.feature(w.key)?.gram;
        Ok(gram.expansion(Arc::clone(&w.kernel), &self.columns[model.feature_columns(w.key.index)]))
    }

    /// Every scalar variable, in the order of [`Problem::variable_names`].
    pub fn entries(&self) -> &[f64] {
        &self.columns[..self.problem.variable_count()]
    }

    pub(crate) fn from_columns(problem: &Problem, columns: Vec<f64>) -> Self {
        debug_assert_eq!(columns.len(), problem.model().columns());
        Self { problem: problem.clone(), columns }
    }

    /// The entries of one variable, without a copy.
    #[track_caller]
    pub(crate) fn entries_of<V>(&self, variable: Variable<V>) -> Result<&[f64]> {
        Ok(&self.columns[self.problem.model().variable(variable.key)?.span()])
    }

    /// Takes the first of these columns, and the values of the problem's parameters, in place.
    pub(crate) fn overwrite(&mut self, problem: &Problem, columns: &[f64]) {
        self.problem.follow(problem);
        self.columns.copy_from_slice(&columns[..problem.model().columns()]);
    }

    /// The point of `problem`, which this one's extends with further variables.
    pub(crate) fn narrowed(mut self, problem: &Problem) -> Self {
        let extended = self.problem.model();
        for shift in extended.shifts.iter().skip(problem.model().shifts.len()) {
            let coefficients = &self.columns[extended.feature_columns(shift.feature)];
            let norm = extended.features[shift.feature]
                .gram
                .times(coefficients)
                .map_or(f64::NAN, |values| dot(coefficients, &values));
            self.columns[shift.column] += shift.factor * norm;
        }
        let mut narrow = problem.clone();
        for (index, feature) in extended.features.iter().enumerate().take(problem.model().features.len()) {
            if feature.gram.kept_weights(&self.columns[extended.feature_columns(index)]).is_some() {
                narrow.edit().features[index].gram = feature.gram.clone();
            }
        }
        self.columns.drain(problem.model().added_columns(self.problem.model()));
        Self::from_columns(&narrow, self.columns)
    }

    pub(crate) fn columns(&self) -> &[f64] {
        &self.columns
    }

    pub(crate) fn problem(&self) -> &Problem {
        &self.problem
    }

    /// The columns, if this is a point of `model`.
    #[track_caller]
    pub(crate) fn columns_in(&self, model: &Model) -> Result<&[f64]> {
        if model.has_columns_of(self.problem.model()) {
            Ok(&self.columns)
        } else {
            Err(ModelFault::ForeignHandle.here())
        }
    }
}

impl fmt::Debug for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let variables = self.problem.model().variables.iter();
        f.debug_map().entries(variables.map(|block| (&block.name.text, &self.columns[block.span()]))).finish()
    }
}
