//! Variables that their user minimises over, because they are combinatorial or their terms are not convex.

use std::ops::Range;
use std::sync::Arc;

use nalgebra::DVector;

use super::Lagrangian;
use crate::error::{Error, Result};
use crate::model::expr::Op;
use crate::model::{Bounds, Expander, Expr, Key, Model, Multipliers, Point, Problem, ToExpr, Variable};

type Minimizer = dyn Fn(&DVector<f64>, &Multipliers) -> Expr + Send + Sync;

#[derive(Clone)]
pub(crate) struct Oracle {
    variable: Variable,
    minimizer: Arc<Minimizer>,
}

impl Lagrangian {
    /// Has the dual function take `variable` from `minimizer`, and minimise only over the others.
    ///
    /// The closure is given the variable's reduced cost, which is the coefficient of its linear terms in `L`, and the
    /// multipliers. A matrix variable's reduced cost comes flat, down the columns; a symmetric one's is the whole symmetric
    /// matrix. The closure must return a global minimiser of all the variable's terms, over whatever set you mean it
    /// to lie in, within its kept constraints. The result is a bound only if it does.
    ///
    /// ```
    /// use karush::prelude::*;
    ///
    /// // A knapsack, whose items are taken or left.
    /// let mut problem = Problem::new();
    /// let x = problem.vector("x", 3);
    /// problem.maximize(dot([6.0, 5.0, 4.0], x));
    /// let weight = problem.constrain("weight", constraint!(dot([3.0, 3.0, 4.0], x) <= 7.0));
    /// let lagrangian = problem.lagrangian()?.with_minimizer(x, |cost, _| cost.map(|r| f64::from(r < 0.0)))?;
    /// assert_eq!(lagrangian.dual_function(&Multipliers::zero(&problem).with(weight, 1.0)?)?.value(), -12.0);
    /// # Ok::<(), karush::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the variable is another problem's. The dual function refuses it later if it shares a nonlinear term or a
    /// kept constraint with another variable.
    #[track_caller]
    pub fn with_minimizer<V, T: ToExpr>(
        mut self,
        variable: Variable<V>,
        minimizer: impl Fn(&DVector<f64>, &Multipliers) -> T + Send + Sync + 'static,
    ) -> Result<Self> {
        self.problem.model().variable(variable.key)?;
        self.oracles.retain(|oracle| oracle.variable.key != variable.key);
        let minimizer = Arc::new(move |reduced_cost: &DVector<f64>, multipliers: &Multipliers| {
            minimizer(reduced_cost, multipliers).to_expr()
        });
        self.oracles.push(Oracle { variable: variable.untyped(), minimizer });
        Ok(Self { prepared: Arc::default(), ..self })
    }
}

impl Oracle {
    pub(crate) fn columns(&self, model: &Model) -> Result<Range<usize>> {
        Ok(model.variable(self.variable.key)?.span())
    }

    /// The same point, with the user's answer to the reduced costs of the variable's columns.
    pub(crate) fn answer(
        &self,
        point: Point,
        reduced_cost: Vec<f64>,
        multipliers: &Multipliers,
    ) -> Result<Point> {
        let written =
            point.problem().model().variable(self.variable.key)?.layout().written_multipliers(reduced_cost);
        point.with(self.variable, (self.minimizer)(&written.into(), multipliers))
    }

    /// Asks for the variable's value, and fixes it there in the minimisation of the Lagrangian.
    pub(crate) fn fix(&self, rest: &mut Problem, multipliers: &Multipliers) -> Result<()> {
        let (original, key) = (rest.clone(), self.variable.key);
        let (model, block) = (original.model(), original.model().variable(key)?);
        let (terms, mut reduced_cost) =
            (Expander::new(model).terms(&model.objective)?, vec![0.0; block.body.len()]);
        let own = terms.linear.iter().filter(|term| block.span().contains(&(term.1 as usize)));
        own.for_each(|&(_, column, value)| reduced_cost[column as usize - block.start] += value);

        let weighed = terms.curved.iter().filter(|term| term.1.iter().any(|weight| weight.value != 0.0));
        let mut parts = weighed.map(|term| &term.0).chain(model.constraints.iter().map(|block| &block.body));
        if parts.any(|part| holds(part, key) == (true, true)) {
            let what = format!(
                "a minimiser for `{}`, which shares a nonlinear term or a kept constraint with another variable,",
                block.name.text
            );
            return Err(Error::Unsupported {
                what,
                advice: "relax that constraint, or make the two one variable",
            });
        }
        let point = self.answer(Point::zero(&original), reduced_cost, multipliers)?;
        let value = Expr::dense(&point.entries()[block.span()], block.body.dimensions());

        let is_it = |node: &Expr| matches!(node.op(), Op::Variable(own) if *own == key);
        let fixed = model.objective.rebuilt(
            |node| !node.is_data() && !is_it(node),
            |leaf| if is_it(leaf) { value.clone() } else { leaf.clone() },
        );
        rest.optimize(model.sense, fixed);
        for block in rest.edit().constraints.iter_mut().filter(|block| holds(&block.body, key).0) {
            (block.body, block.bounds) = (Expr::zeros(block.body.dimensions()), Bounds::None);
        }
        rest.edit().variables[key.index].bounds = Bounds::Equal(value);
        Ok(())
    }
}

/// Whether an expression holds this variable, and whether it holds any other.
fn holds(expr: &Expr, key: Key) -> (bool, bool) {
    expr.nodes_where(|node| !node.is_data()).iter().fold(
        (false, expr.traits().features),
        |(own, other), node| match node.op() {
            Op::Variable(found) => (own || *found == key, other || *found != key),
            _ => (own, other),
        },
    )
}
