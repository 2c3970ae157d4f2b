//! What goes into a product with a [`Derivative`](super::Derivative), and what comes out.

use nalgebra::DMatrix;

use crate::error::{Error, Result};
use crate::model::{Constraint, Expr, Multipliers, Parameter, Point, Problem, ToExpr, Value, Variable};

/// A direction in which the parameters change. Those that it does not name stay.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Tangent(pub(super) Vec<(Parameter, Expr)>);

/// The gradient of a loss by the variables and the multipliers. It is zero for those that it does not name.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Cotangent {
    /// Each variable is named by its bounds.
    pub(super) variables: Vec<(Constraint, Expr)>,
    pub(super) multipliers: Vec<(Constraint, Expr)>,
}

/// The rates at which the variables and the multipliers change along a [`Tangent`].
#[derive(Clone, Debug)]
pub struct Variation {
    pub(super) point: Point,
    pub(super) multipliers: Multipliers,
}

/// The gradient of a loss by the parameters.
#[derive(Clone, Debug)]
pub struct Gradient {
    pub(super) problem: Problem,
    /// `None` for a parameter that the conic form has absorbed.
    pub(super) slopes: Vec<Option<Vec<f64>>>,
}

impl Tangent {
    /// No change.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a rate for a parameter, in its shape. A scalar is broadcast.
    #[track_caller]
    pub fn parameter(mut self, parameter: Parameter, rate: impl ToExpr) -> Self {
        self.0.push((parameter, rate.to_expr()));
        self
    }
}

impl Cotangent {
    /// A loss that depends on nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the derivative of the loss by each entry of a variable, in its shape. A scalar is broadcast.
    #[track_caller]
    pub fn variable<V>(mut self, variable: Variable<V>, slopes: impl ToExpr) -> Self {
        self.variables.push((variable.bounds(), slopes.to_expr()));
        self
    }

    /// The same for the [multipliers](crate::Solution::multiplier) of a constraint.
    #[track_caller]
    pub fn multiplier(mut self, constraint: Constraint, slopes: impl ToExpr) -> Self {
        self.multipliers.push((constraint, slopes.to_expr()));
        self
    }
}

impl Variation {
    /// The rate of a variable.
    ///
    /// # Errors
    /// If the variable is another problem's.
    #[track_caller]
    pub fn value<V: Value>(&self, variable: Variable<V>) -> Result<V> {
        self.point.value(variable)
    }

    /// The rates of a constraint's multipliers, in its shape.
    ///
    /// # Errors
    /// If the constraint is another problem's.
    #[track_caller]
    pub fn multiplier(&self, constraint: Constraint) -> Result<DMatrix<f64>> {
        self.multipliers.matrix(constraint)
    }
}

impl Gradient {
    /// The derivative of the loss by each entry of a parameter.
    ///
    /// # Errors
    /// If the parameter is another problem's, or is factored into a cone.
    #[track_caller]
    pub fn by(&self, parameter: Parameter) -> Result<DMatrix<f64>> {
        self.problem.model().parameter(parameter.key)?;
        let (slopes, (rows, columns)) = (self.slopes[parameter.key.index].as_ref(), parameter.shape());
        Ok(DMatrix::from_column_slice(rows, columns, slopes.ok_or_else(absorbed_parameter)?))
    }
}

pub(super) fn absorbed_parameter() -> Error {
    let what = "following a parameter that is an atom's weight of 0, or is factored into a cone,".into();
    Error::Unsupported { what, advice: "use a weight above 0, or write the cone as `norm(m * x)`" }
}
