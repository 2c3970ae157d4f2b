//! Building a problem: its variables, parameters, objective and constraints.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::expr::{Expr, MAX_ENTRIES, Numbers, Op, Shape, ToExpr};
use super::store::{Block, Bounds, Model, ParameterData, Sense};
use super::{Constraint, Expander, Key, Name, Parameter, Relation, Sign, Variable};
use crate::error::{Error, ModelFault, Result};

/// An optimization problem: minimise `f(x)` subject to `gᵢ(x) ≤ 0` and `hⱼ(x) = 0`.
///
/// Results are separate values and never change the problem. A clone is cheap, and accepts the
/// handles that the original had given out. A mistake in building is kept, and returned by the next
/// call that can fail.
///
/// ```
/// use karush::prelude::*;
///
/// let mut problem = Problem::new();
/// let x = problem.vector("x", 2);
/// problem.minimize(sum_squares(x - [3.0, 1.0]));
/// let cap = problem.constrain("cap", constraint!(sum(x) <= 2.0));
///
/// let solution = problem.solve()?.optimal()?;
/// assert!((solution.value(x)?[0] - 2.0).abs() < 1e-6);
/// assert!((solution.multiplier_scalar(cap)? - 2.0).abs() < 1e-6);
/// # Ok::<(), karush::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Problem(Arc<Model>);

impl Problem {
    /// A problem with nothing in it, whose objective is 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a scalar variable.
    #[track_caller]
    pub fn scalar(&mut self, name: impl Into<String>) -> Variable<f64> {
        self.add_variable(Name::new(name), Shape::SCALAR)
    }

    /// Adds a vector of variables.
    #[track_caller]
    pub fn vector(&mut self, name: impl Into<String>, length: usize) -> Variable<DVector<f64>> {
        self.add_variable(Name::new(name), Shape::vector(length))
    }

    /// Adds a matrix of variables.
    #[track_caller]
    pub fn matrix(&mut self, name: impl Into<String>, rows: usize, columns: usize) -> Variable<DMatrix<f64>> {
        self.add_variable(Name::new(name), Shape::new(rows, columns))
    }

    /// Adds a symmetric matrix of variables. Its scalar variables are the entries of its lower triangle, row by row.
    #[track_caller]
    pub fn symmetric(&mut self, name: impl Into<String>, order: usize) -> Variable<DMatrix<f64>> {
        self.add_variable(Name::symmetric(name, order), Shape::new(order, order))
    }

    /// Keeps a variable within `lower` and `upper`, in place of any earlier bounds.
    ///
    /// Each is a scalar, a row, a column or of the variable's shape, and may hold parameters or infinite entries. Those
    /// of a symmetric variable must be symmetric.
    #[track_caller]
    pub fn set_bounds<V>(
        &mut self,
        variable: Variable<V>,
        lower: impl ToExpr,
        upper: impl ToExpr,
    ) -> Constraint {
        let (lower, upper, stored) = (
            self.stored_bound(variable, lower.to_expr()),
            self.stored_bound(variable, upper.to_expr()),
            variable.stored(),
        );
        let Relation { body, bounds } = Relation::between(lower, &stored, upper);
        let fits = body.broadcast(stored.dimensions()).check().and(self.0.variable(variable.key).map(drop));
        if self.accept(fits) {
            self.edit().variables[variable.key.index].bounds = bounds;
        }
        variable.bounds()
    }

    /// A bound as written, for the entries that its variable stores.
    #[track_caller]
    fn stored_bound<V>(&self, variable: Variable<V>, written: Expr) -> Expr {
        if !(variable.is_symmetric && written.dimensions() == variable.shape && written.is_data()) {
            return written;
        }
        let order = variable.shape.rows;
        match Expander::new(&self.0).values(&written) {
            Ok(values) if (0..values.len()).all(|k| values[k] == values[k / order + order * (k % order)]) => {
                written.lower_triangle()
            }
            Ok(_) => Expr::fault(ModelFault::Argument {
                function: "set_bounds",
                needs: "symmetric bounds for a symmetric variable",
            }),
            Err(error) => Expr::invalid(error),
        }
    }

    /// Adds a parameter with its first value, which also gives its shape.
    #[track_caller]
    pub fn parameter(&mut self, name: impl Into<String>, value: impl ToExpr, sign: Sign) -> Parameter {
        let (key, value) = (Key::new(self.0.parameters.len()), value.to_expr());
        let data = ParameterData { key, name: name.into(), sign, values: Arc::default(), is_settled: false };
        self.edit().parameters.push(data);
        let parameter = Parameter { key, shape: value.dimensions() };
        let outcome = self.set_parameter(parameter, value);
        self.accept(outcome);
        parameter
    }

    /// Gives a parameter a new value. A scalar is broadcast.
    ///
    /// # Errors
    /// If the value has another shape, is not finite or breaks the declared sign, or if this is a
    /// [dual](crate::Dual::problem) that holds for the old value only. The old value stays.
    #[track_caller]
    pub fn set_parameter(&mut self, parameter: Parameter, value: impl ToExpr) -> Result<()> {
        self.0.parameter(parameter.key)?;
        let values = self.0.numbers(&value.to_expr(), parameter.shape)?;
        self.admit_values(parameter, &values)?;
        self.edit().parameters[parameter.key.index].values = values;
        Ok(())
    }

    /// The same by way of `scratch`. Plain numbers then allocate only if the old values are shared.
    #[track_caller]
    pub(crate) fn overwrite_parameter(
        &mut self,
        parameter: Parameter,
        value: impl ToExpr,
        scratch: &mut Numbers,
    ) -> Result<()> {
        let fitting = [(1, 1), (parameter.shape.len(), 1), parameter.shape()];
        if !value.copy_numbers(scratch).is_some_and(|shape| fitting.contains(&shape)) {
            return self.set_parameter(parameter, value);
        }
        let values = &scratch.0;
        self.admit_values(parameter, values)?;
        let stored = Arc::make_mut(&mut self.edit().parameters[parameter.key.index].values);
        stored.iter_mut().zip(values.iter().cycle()).for_each(|(stored, value)| *stored = *value);
        Ok(())
    }

    /// Takes what a compiled solver may have changed in its copy: the switches, and the values of the parameters, which go into
    /// storage that it shares with no other.
    pub(crate) fn follow(&mut self, other: &Self) {
        self.edit().disabled = Arc::clone(&other.0.disabled);
        for (own, given) in self.edit().parameters.iter_mut().zip(&other.0.parameters) {
            Arc::make_mut(&mut own.values).copy_from_slice(&given.values);
        }
    }

    #[track_caller]
    fn admit_values(&self, parameter: Parameter, values: &[f64]) -> Result<()> {
        let data = self.0.parameter(parameter.key)?;
        match values.iter().find(|&&value| !(value.is_finite() && data.sign.allows(value))) {
            Some(&value) if !value.is_finite() => Err(ModelFault::NotFinite { value }.here()),
            Some(&value) => {
                Err(ModelFault::WrongSign { name: data.name.clone(), declared: data.sign.in_words(), value }
                    .here())
            }
            None if data.is_settled
                && data.values.iter().zip(values.iter().cycle()).any(|(old, new)| old != new) =>
            {
                Err(Error::Unsupported {
                    what: format!(
                        "a new value for `{}` in a dual whose form rests on its present one",
                        data.name
                    ),
                    advice: "call `Dual::set_parameter`, which derives the dual again",
                })
            }
            None => Ok(()),
        }
    }

    /// Sets the objective, a scalar, to be minimised.
    #[track_caller]
    pub fn minimize(&mut self, objective: impl ToExpr) {
        self.optimize(Sense::Minimize, objective.to_expr());
    }

    /// Sets the objective, a scalar, to be maximised.
    #[track_caller]
    pub fn maximize(&mut self, objective: impl ToExpr) {
        self.optimize(Sense::Maximize, objective.to_expr());
    }

    /// Adds a constraint. Its multiplier takes the same name in the Lagrangian and the dual.
    #[track_caller]
    pub fn constrain(&mut self, name: impl Into<String>, relation: Relation) -> Constraint {
        self.add_constraint(Name::new(name), relation)
    }

    /// Whether the objective is minimised or maximised.
    pub fn sense(&self) -> Sense {
        self.0.sense
    }

    /// The number of scalar variables, feature vectors left out.
    pub fn variable_count(&self) -> usize {
        self.0.ordinary_columns()
    }

    /// The number of scalar constraints, bounds left out. A two-sided one counts once.
    pub fn constraint_count(&self) -> usize {
        self.0.rows()
    }

    /// The name of every scalar variable in order, such as `x[2]`, or as its file has it.
    pub fn variable_names(&self) -> impl Iterator<Item = String> {
        self.0.variables.iter().flat_map(Block::entry_names)
    }

    /// The name of every scalar constraint in order.
    pub fn constraint_names(&self) -> impl Iterator<Item = String> {
        self.0.constraints.iter().flat_map(Block::entry_names)
    }

    /// The first variable of this name. Its value comes back as a vector of all its entries.
    pub fn find_variable(&self, name: &str) -> Option<Variable> {
        self.0.variables.iter().find(|block| block.name.text == name).map(Block::variable)
    }

    /// The first constraint of this name.
    pub fn find_constraint(&self, name: &str) -> Option<Constraint> {
        self.0.constraints.iter().find(|block| block.name.text == name).map(Block::handle)
    }

    /// The model, unless a mistake was made in building it.
    pub(crate) fn checked(&self) -> Result<&Model> {
        self.0.fault.clone().map_or(Ok(&*self.0), Err)
    }

    pub(crate) fn model(&self) -> &Model {
        &self.0
    }

    pub(crate) fn edit(&mut self) -> &mut Model {
        Arc::make_mut(&mut self.0)
    }

    /// An empty problem that shares this one's parameters, so that its data mean the same there.
    pub(crate) fn with_same_parameters(&self) -> Self {
        Self(Arc::new(Model { parameters: self.0.parameters.clone(), ..Model::default() }))
    }

    /// Keeps the first fault for later, and tells whether there was none this time.
    fn accept(&mut self, outcome: Result<()>) -> bool {
        outcome.map_err(|error| self.edit().fault.get_or_insert(error).clone()).is_ok()
    }

    /// For the next block of a list: the predecessor's key, if the two lists have been alike up to and including it.
    fn next_key(&self, list: fn(&Model) -> &Vec<Block>, name: &Name, shape: Shape) -> Key {
        let (own, index) = (list(&self.0), list(&self.0).len());
        let inherited = self.0.predecessor.as_ref().and_then(|predecessor| {
            let (block, before) = list(predecessor).get(..=index)?.split_last()?;
            let is_alike = before.last().map(|last| last.key) == own.last().map(|last| last.key)
                && (&block.name.text, block.layout().shape()) == (&name.text, shape);
            is_alike.then_some(block.key)
        });
        inherited.unwrap_or_else(|| Key::new(index))
    }

    #[track_caller]
    pub(crate) fn add_variable<V>(&mut self, name: Name, shape: Shape) -> Variable<V> {
        let (key, start) = (self.next_key(|model| &model.variables, &name, shape), self.0.ordinary_columns());
        let variable = Variable::new(key, &name, shape);
        let body = variable.stored();
        if self.accept(variable.to_expr().check().and(check_entry_count(start, &body))) {
            self.edit().variables.push(Block { key, name, start, body, bounds: Bounds::None });
        }
        variable
    }

    #[track_caller]
    pub(crate) fn add_constraint(&mut self, name: Name, relation: Relation) -> Constraint {
        let key = self.next_key(|model| &model.constraints, &name, relation.body.dimensions());
        let start = self.0.rows();
        let block = Block { key, name, start, body: relation.body, bounds: relation.bounds };
        let handle = block.handle();
        let outcome = self.admit(&block.body).and(check_entry_count(start, &block.body));
        if self.accept(outcome) {
            self.edit().constraints.push(block);
        }
        handle
    }

    #[track_caller]
    pub(crate) fn optimize(&mut self, sense: Sense, mut objective: Expr) {
        if objective.dimensions() != Shape::SCALAR {
            objective = Expr::fault(ModelFault::ObjectiveShape { shape: objective.shape() });
        }
        let outcome = self.admit(&objective);
        if self.accept(outcome) {
            let model = self.edit();
            (model.sense, model.objective) = (sense, objective);
        }
    }

    /// Checks an expression that joins the problem, and notes the points at which it evaluates
    /// feature vectors.
    #[track_caller]
    fn admit(&mut self, expr: &Expr) -> Result<()> {
        expr.check()?;
        if expr.traits().features {
            for node in expr.nodes_where(|node| node.traits().features) {
                if let Op::FeatureValues(key, points) = node.op() {
                    self.0.feature(*key).map_err(|_| node.blame(ModelFault::ForeignHandle))?;
                    self.edit().features[key.index].gram.include(points);
                }
            }
        }
        Ok(())
    }
}

#[track_caller]
fn check_entry_count(start: usize, body: &Expr) -> Result<()> {
    if start.saturating_add(body.len()) > MAX_ENTRIES {
        return Err(
            ModelFault::Limit { what: "the number of variables or constraints", limit: MAX_ENTRIES }.here()
        );
    }
    Ok(())
}
