//! The objective, the constraints and any other expression at a point.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::expr::Shape;
use super::{Block, Bounds, Constraint, Expander, Expr, Model, Point, Problem, Side, ToExpr, Value};
use crate::error::{Error, ModelFault, Result};

impl Point {
    /// The entries of any expression here, down its columns. Parameters are as they were when the point was made.
    ///
    /// # Errors
    /// If the problem or the expression holds a mistake, or the expression another problem's handle.
    #[track_caller]
    pub fn evaluate(&self, expr: impl ToExpr) -> Result<DVector<f64>> {
        self.evaluate_as(expr.to_expr())
    }

    /// The same for an expression of one entry.
    ///
    /// # Errors
    /// As for [`evaluate`](Self::evaluate), or if it has more.
    #[track_caller]
    pub fn evaluate_scalar(&self, expr: impl ToExpr) -> Result<f64> {
        only(self.evaluate(expr)?.as_slice())
    }

    /// The same in the expression's own shape.
    ///
    /// # Errors
    /// As for [`evaluate`](Self::evaluate).
    #[track_caller]
    pub fn evaluate_matrix(&self, expr: impl ToExpr) -> Result<DMatrix<f64>> {
        self.evaluate_as(expr.to_expr())
    }

    #[track_caller]
    fn evaluate_as<V: Value>(&self, expr: Expr) -> Result<V> {
        Ok(V::from_entries(expr.shape(), &self.problem().expander_at(self)?.values(&expr)?))
    }
}

/// The entry of what was asked for as a scalar.
#[track_caller]
pub(super) fn only(entries: &[f64]) -> Result<f64> {
    match entries {
        [entry] => Ok(*entry),
        _ => Err(ModelFault::Shapes { operation: "match", left: (entries.len(), 1), right: (1, 1) }.here()),
    }
}

impl Problem {
    /// The objective `f(x)`, whether or not the point is feasible.
    ///
    /// # Errors
    /// If the problem holds a mistake, or the point is another problem's.
    #[track_caller]
    pub fn objective_at(&self, point: &Point) -> Result<f64> {
        Ok(self.expander_at(point)?.values(&self.model().objective)?[0])
    }

    /// `g(x)` or `h(x)` for each entry of a constraint, with the signs that [`Constraint`] gives.
    ///
    /// # Errors
    /// As for [`objective_at`](Self::objective_at).
    #[track_caller]
    pub fn constraint_at(&self, constraint: Constraint, point: &Point) -> Result<DVector<f64>> {
        let mut expander = self.expander_at(point)?;
        let (block, _) = self.model().locate(constraint.target)?;
        let value = |(below, above): (f64, f64)| match (constraint.side, &block.bounds) {
            (Some(Side::Lower), _) => below,
            (Some(Side::Upper), _) | (None, Bounds::Equal(_)) => above,
            _ => below.max(above),
        };
        Ok(block
            .layout()
            .spread(&expander.excesses(block)?.into_iter().map(value).collect::<Vec<f64>>())
            .into())
    }

    /// The most by which the point breaks any constraint or bound: 0 if it is feasible.
    ///
    /// # Errors
    /// As for [`objective_at`](Self::objective_at).
    #[track_caller]
    pub fn violation_at(&self, point: &Point) -> Result<f64> {
        let (mut expander, mut worst) = (self.expander_at(point)?, 0.0_f64);
        for (_, block, _) in self.model().blocks() {
            worst = expander.violations(block)?.into_iter().fold(worst, f64::max);
        }
        Ok(worst)
    }

    /// Whether no constraint or bound is broken by more than `tolerance`.
    ///
    /// # Errors
    /// As for [`objective_at`](Self::objective_at).
    #[track_caller]
    pub fn is_feasible(&self, point: &Point, tolerance: f64) -> Result<bool> {
        Ok(self.violation_at(point)? <= tolerance)
    }

    #[track_caller]
    pub(crate) fn expander_at<'a>(&'a self, point: &'a Point) -> Result<Expander<'a>> {
        let model = self.checked()?;
        Ok(Expander::at(model, point.columns_in(model)?).with_origin(point.problem().model()))
    }
}

impl Model {
    /// The finite numbers that a caller passed for something of the given shape. A vector of the
    /// right length serves for a matrix, since values are handed back that way.
    #[track_caller]
    pub(crate) fn numbers(&self, value: &Expr, shape: Shape) -> Result<Arc<[f64]>> {
        let value = if value.dimensions() == Shape::vector(shape.len()) {
            value.clone()
        } else {
            value.broadcast(shape)
        };
        value.check()?;
        if !value.is_data() {
            return Err(ModelFault::NeedsData { role: "a value" }.here());
        }
        let numbers = Expander::new(self).values(&value)?;
        match numbers.iter().find(|number| !number.is_finite()) {
            Some(&value) => Err(ModelFault::NotFinite { value }.here()),
            None => Ok(numbers),
        }
    }
}

impl Expander<'_> {
    /// The lower and the upper bounds of all the columns and then all the rows.
    pub(crate) fn bounds(&mut self) -> Result<[Vec<f64>; 2]> {
        let (model, mut lower, mut upper) = (self.model(), Vec::new(), Vec::new());
        model.variables.iter().try_for_each(|block| self.push_bounds(block, &mut lower, &mut upper))?;
        lower.resize(model.columns(), f64::NEG_INFINITY);
        upper.resize(model.columns(), f64::INFINITY);
        model.constraints.iter().try_for_each(|block| self.push_bounds(block, &mut lower, &mut upper))?;
        Ok([lower, upper])
    }

    /// The lower and upper bound of each of a block's entries, infinite where it has none.
    pub(crate) fn bounds_of(&mut self, block: &Block) -> Result<[Vec<f64>; 2]> {
        let (mut lower, mut upper) = (Vec::new(), Vec::new());
        self.push_bounds(block, &mut lower, &mut upper)?;
        Ok([lower, upper])
    }

    /// The same, appended to those of other blocks.
    pub(crate) fn push_bounds(
        &mut self,
        block: &Block,
        lower: &mut Vec<f64>,
        upper: &mut Vec<f64>,
    ) -> Result<()> {
        // The rows of a cone are measured from its apex, as an equality's are from its value.
        let far = if matches!(block.bounds, Bounds::Cone(_)) { 0.0 } else { f64::INFINITY };
        self.push_bound(block, block.bounds.lower(), -far, lower)?;
        self.push_bound(block, block.bounds.upper(), far, upper)
    }

    fn push_bound(
        &mut self,
        block: &Block,
        bound: Option<&Expr>,
        absent: f64,
        bounds: &mut Vec<f64>,
    ) -> Result<()> {
        let (start, count) = (bounds.len(), block.body.len());
        match bound {
            None => bounds.resize(start + count, absent),
            Some(bound) if let Some(value) = bound.as_uniform() => bounds.resize(start + count, value),
            Some(bound) => bounds.extend(self.values(bound)?.iter().cycle().take(count)),
        }
        // An infinity that the user did not write comes from overflow, and would drop the bound in silence.
        let may_be_absent = bound.is_none_or(|bound| bound.traits().infinite);
        let is_usable = |value: &f64| value.is_finite() || (may_be_absent && *value == absent);
        match bounds[start..].iter().position(|value| !is_usable(value)) {
            Some(k) => {
                let name = format!("a bound of `{}`", block.entry_name(k));
                Err(Error::argument(name, "finite, or infinite on its own side", bounds[start + k]))
            }
            None => Ok(()),
        }
    }

    /// How far each of a block's entries is outside its bounds or its cone.
    pub(crate) fn violations(&mut self, block: &Block) -> Result<Vec<f64>> {
        let excesses = self.excesses(block)?.into_iter().map(|(below, above)| below.max(above));
        Ok(excesses.map(|excess| if excess.is_nan() { f64::INFINITY } else { excess.max(0.0) }).collect())
    }

    /// `(lower − body, body − upper)` for each of a block's entries.
    pub(crate) fn excesses(&mut self, block: &Block) -> Result<Vec<(f64, f64)>> {
        let [lower, upper] = self.bounds_of(block)?;
        let values = self.values(&block.body)?;
        if values.iter().any(|value| value.is_nan()) {
            return Err(Error::Overflow { what: format!("the value of `{}`", block.name.text) });
        }
        if let Some(cone) = block.bounds.cone() {
            let misses = values.chunks(cone.dimension()).map(|u| cone.distance(u));
            return Ok(misses.flat_map(|miss| std::iter::repeat_n((miss, miss), cone.dimension())).collect());
        }
        // An atom outside its domain is infinite, which an absent bound must not turn into NaN.
        let excess = |floor: f64, value: f64| if floor.is_finite() { floor - value } else { floor };
        Ok(values
            .iter()
            .zip(lower.iter().zip(upper))
            .map(|(value, (lower, upper))| (excess(*lower, *value), excess(-upper, -value)))
            .collect())
    }
}
