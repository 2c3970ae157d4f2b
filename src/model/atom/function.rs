//! A function of the user's own, as an atom. `f(x) ≤ t` becomes `u = x` and `f(u) ≤ t`, with the copy `u`
//! starting inside the domain whatever `x` does.

use std::sync::Arc;

use super::{Atom, Conjugator};
use crate::error::{Error, ModelFault, Result};
use crate::function::{Formula, Smooth, Tape, Traced};
use crate::model::expr::{Op, Shape};
use crate::model::store::Epigraph;
use crate::model::{Expander, Expr, Model, Name, Problem, Relation, ToExpr};

/// A smooth function of your own, which you declare convex. It stands in a problem as any atom does.
///
/// ```
/// use karush::prelude::*;
///
/// fn catenary<S: Real>(x: &[S]) -> S {
///     x[0].cosh() + (x[0] - x[1] * 2.0).powi(4)
/// }
///
/// let f = Function::convex("catenary", 2, catenary)?;
/// let mut problem = Problem::new();
/// let x = problem.vector("x", 5);
/// problem.minimize(f.at(x.slice(..2)) + norm(x.slice(2..)));
/// problem.constrain("first", constraint!(x.at(0) >= 1.0));
/// assert!((problem.solve()?.optimal()?.objective() - 1.0_f64.cosh()).abs() < 1e-7);
/// # Ok::<(), karush::Error>(())
/// ```
///
/// A solve that meets negative curvature or a NaN ends with [`Error::Function`]. It looks only at the points
/// on its way, so `optimal` rests on your word that the function is convex.
#[derive(Clone, Debug)]
pub struct Function(Arc<Smooth>);

impl Function {
    /// A function of `arity` arguments, whose exact derivatives are found from its formula.
    ///
    /// The formula is called once, here. It may be a closure, or a function over any [`Real`](crate::Real).
    ///
    /// # Errors
    /// If the formula holds a constant that is not finite, or is past the limits on size.
    pub fn convex(
        name: impl Into<String>,
        arity: usize,
        formula: impl FnOnce(&[Traced]) -> Traced,
    ) -> Result<Self> {
        let name = &name.into();
        Ok(Self(Arc::new(Smooth::new(name, arity, Formula::Recorded(Tape::record(name, arity, formula)?)))))
    }

    /// A function whose derivatives you supply. [`check_derivatives`](Self::check_derivatives) tests them.
    ///
    /// `pattern` lists the Hessian's entries as `(row, column)` in its lower triangle, and `hessian` fills
    /// in one value for each; those of a repeated entry add up. Both `gradient` and `hessian` are handed zeros.
    /// `value` may return +∞ for a point outside the domain.
    ///
    /// ```
    /// use karush::Function;
    ///
    /// let f = Function::convex_with_derivatives(
    ///     "quartic",
    ///     2,
    ///     |x| x[0].powi(4) + x[1],
    ///     |x, gradient| gradient.copy_from_slice(&[4.0 * x[0].powi(3), 1.0]),
    ///     [(0, 0)],
    ///     |x, hessian| hessian[0] = 12.0 * x[0] * x[0],
    /// )?;
    /// f.check_derivatives([0.7, -2.0])?;
    /// # Ok::<(), karush::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an entry of the pattern is out of range or above the diagonal.
    pub fn convex_with_derivatives(
        name: impl Into<String>,
        arity: usize,
        value: impl Fn(&[f64]) -> f64 + Send + Sync + 'static,
        gradient: impl Fn(&[f64], &mut [f64]) + Send + Sync + 'static,
        pattern: impl IntoIterator<Item = (usize, usize)>,
        hessian: impl Fn(&[f64], &mut [f64]) + Send + Sync + 'static,
    ) -> Result<Self> {
        let name = &name.into();
        Expr::zeros(Shape::vector(arity)).check()?;
        let entry = |(i, j): (usize, usize)| match j <= i && i < arity {
            true => Ok((i as u32, j as u32)),
            false => Err(Error::argument(
                format!("an entry of the Hessian of `{name}`"),
                "a (row, column) with column ≤ row < arity",
                format!("({i}, {j})"),
            )),
        };
        let pattern = pattern.into_iter().map(entry).collect::<Result<_>>()?;
        let (value, gradient, hessian) = (Box::new(value), Box::new(gradient), Box::new(hessian));
        Ok(Self(Arc::new(Smooth::new(name, arity, Formula::Supplied { value, gradient, pattern, hessian }))))
    }

    /// Declares the domain to lie within these bounds, which become constraints wherever the function is used.
    /// A solve evaluates it only strictly inside. Each bound is a scalar or has an entry for each argument.
    ///
    /// # Errors
    /// If a bound has another length, or is not strictly below the upper one.
    #[track_caller]
    pub fn with_domain(mut self, lower: impl ToExpr, upper: impl ToExpr) -> Result<Self> {
        let (lower, upper) = (self.numbers(&lower.to_expr())?, self.numbers(&upper.to_expr())?);
        if let Some(j) = (0..lower.len()).find(|&j| lower[j] >= upper[j]) {
            let name = format!("the lower bound of argument {j} of `{}`", self.0.name);
            return Err(Error::argument(name, "below its upper bound", lower[j]));
        }
        let smooth = Arc::make_mut(&mut self.0);
        (smooth.lower, smooth.upper) = (lower, upper);
        Ok(self)
    }

    /// Declares the domain to lie where `test` holds, which must be an open convex set.
    ///
    /// A solve only shortens its steps to stay there. That suits a function which grows steep towards the edge,
    /// such as a barrier; if the optimum can lie on the edge, state that as a constraint too.
    #[must_use]
    pub fn defined_where(mut self, test: impl Fn(&[f64]) -> bool + Send + Sync + 'static) -> Self {
        Arc::make_mut(&mut self.0).region = Some(Arc::new(test));
        self
    }

    /// The arguments at which a solve first evaluates the function. They need not meet any constraint.
    /// Without them it tries zeros and then ones, each moved inside the bounds of the domain.
    ///
    /// # Errors
    /// If the point has another length, or is not finite.
    #[track_caller]
    pub fn with_start(mut self, point: impl ToExpr) -> Result<Self> {
        let start = self.point(&point.to_expr())?;
        Arc::make_mut(&mut self.0).start = Some(start);
        Ok(self)
    }

    /// The function of the entries of `x`, which must be affine: a scalar expression.
    ///
    /// Its cost follows the number of those entries, not the size of the problem.
    #[track_caller]
    pub fn at(&self, x: impl ToExpr) -> Expr {
        let (x, arity) = (x.to_expr(), self.0.arity());
        if x.check().is_ok() && x.len() != arity {
            return Expr::fault(ModelFault::Arity { name: self.0.name.to_string(), arity, given: x.len() });
        }
        Expr::node(Op::Atom(Arc::new(self.clone()), [x].into()), Shape::SCALAR)
    }

    /// Holds the gradient and the Hessian at a point against differences, and tests that the Hessian is
    /// positive semidefinite there. It takes up to sixteen evaluations for each argument.
    ///
    /// # Errors
    /// [`Error::Function`], with the first entry that disagrees.
    #[track_caller]
    pub fn check_derivatives(&self, point: impl ToExpr) -> Result<()> {
        self.0.check_derivatives(&self.point(&point.to_expr())?)
    }

    #[track_caller]
    fn point(&self, point: &Expr) -> Result<Vec<f64>> {
        point.check().and(self.numbers(point))
    }

    /// One number for each argument.
    #[track_caller]
    fn numbers(&self, given: &Expr) -> Result<Vec<f64>> {
        let arity = self.0.arity();
        let given = if given.len() == arity { given.clone() } else { given.broadcast(Shape::vector(arity)) };
        given.check_bound()?;
        if !given.is_data() || given.traits().parameters {
            return Err(ModelFault::Argument {
                function: "Function",
                needs: "plain numbers for its bounds and points",
            }
            .here());
        }
        Ok(Expander::new(&Model::default()).values(&given)?.to_vec())
    }
}

impl Atom for Function {
    fn name(&self) -> &'static str {
        "Function"
    }

    fn given_name(&self) -> Option<(&str, usize)> {
        Some((&self.0.name, Arc::as_ptr(&self.0).addr()))
    }

    fn value(&self, operands: &[Arc<[f64]>]) -> Vec<f64> {
        vec![self.0.evaluate(&operands[0])]
    }

    fn derivatives(&self, operands: &[Arc<[f64]>]) -> Vec<Vec<f64>> {
        vec![self.0.gradient(&operands[0])]
    }

    fn domain(&self, operands: &[Expr]) -> Vec<Relation> {
        vec![Relation::between(&self.0.lower, operands[0].slice(..), &self.0.upper)]
    }

    fn conic_form(&self, problem: &mut Problem, operands: &[Expr]) -> Expr {
        let start = match self.0.starting_point() {
            Ok(start) => start,
            Err(error) => return Expr::invalid(error),
        };
        let first_column = problem.variable_count();
        let copy =
            problem.add_variable::<f64>(Name::new(problem.auxiliary_name()), Shape::vector(start.len()));
        problem.set_bounds(copy, &self.0.lower, &self.0.upper);
        problem.require(Relation::equal(copy, operands[0].slice(..)));
        let (t, unit, row) =
            (problem.auxiliary(Shape::SCALAR), self.0.unit(&start), problem.constraint_count());
        problem.require(Relation::at_most(-&t, 0.0));
        let function = Arc::clone(&self.0);
        problem.edit().epigraphs.push(Epigraph { row, first_column, function, weight: unit.recip(), start });
        unit * t
    }

    fn conjugate(&self, _: &[Expr], of: &mut Conjugator<'_>) {
        of.conjugate.price = Expr::invalid(Error::Unsupported {
            what: format!("the function `{}` in a derived dual", self.0.name),
            advice: "it has no symbolic conjugate, so use `Lagrangian::dual_function`",
        });
    }
}
