//! Removes variables from a dual, and restores a solution of what is left to one of the whole.
//!
//! A removed variable has its definition for a value. The multiplier of the row that defined it is the one that makes the
//! Lagrangian stationary in that variable. That is how the primal point comes back as the gradient of a conjugate.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::definition::{Definition, Source};
use crate::error::Result;
use crate::model::expr::Op;
use crate::model::{Block, Bounds, Expander, Expr, Model, Problem, Relation, Target, ToExpr};
use crate::program::Candidate;

#[derive(Clone)]
pub(super) struct Reduction {
    pub(super) before: Problem,
    /// None of them holds a variable that another defines.
    pub(super) removed: Vec<Definition>,
    /// Each variable in those that are left: as it is stored, and as it is written.
    values: Vec<[Expr; 2]>,
    /// For each variable's bounds and then each constraint, what stands for it afterwards, and whether that is its negative.
    images: Vec<Option<(Target, bool)>>,
}

impl Reduction {
    /// With the problem that is left, simplified. That takes the handles of a `predecessor`, as far as the two are alike.
    pub(super) fn new(
        before: Problem,
        removed: Vec<Definition>,
        predecessor: Option<Arc<Model>>,
    ) -> Result<(Self, Problem)> {
        let (model, mut after) = (before.model(), before.with_same_parameters());
        after.edit().predecessor = predecessor;
        let gone = FxHashSet::from_iter(removed.iter().map(|definition| definition.variable));
        let (mut values, mut images) =
            (Vec::new(), vec![None; model.variables.len() + model.constraints.len()]);
        for (index, block) in model.variables.iter().enumerate() {
            values.push(if gone.contains(&index) {
                Default::default()
            } else {
                let variable = after.add_variable::<f64>(block.name.clone(), block.layout().shape());
                after.checked()?;
                after.edit().variables[variable.key.index].bounds = block.bounds.map(Expr::simplified);
                images[index] = Some((Target::Bounds(variable.key), false));
                [variable.stored(), variable.to_expr()]
            });
        }
        let mut this = Self { before: before.clone(), removed, values, images };
        for Definition { variable, value, .. } in this.removed.clone() {
            let (value, block) = (this.substituted(&value), &model.variables[variable]);
            this.values[variable] = match block.name.symmetric_order() {
                Some(order) if value.shape().1 < order => [value.clone(), value.mirrored(order)],
                Some(_) => [value.lower_triangle(), value],
                None => [value.clone(), value],
            };
        }
        this.add_constraints(&mut after);
        after.optimize(model.sense, this.substituted(&this.objective()));
        after.edit().predecessor = None;
        after.checked()?;
        Ok((this, after))
    }

    fn add_constraints(&mut self, after: &mut Problem) {
        let (before, removed) = (self.before.clone(), self.removed.clone());
        let by_row = FxHashMap::from_iter(removed.iter().filter_map(|own| Some((own.source.row()?.0, own))));
        let variables = &before.model().variables;
        for (row, block) in before.model().constraints.iter().enumerate() {
            let (place, Block { body, bounds, .. }) = match by_row.get(&row) {
                None => (variables.len() + row, block),
                Some(&&Definition { variable, source: Source::Claim { .. }, .. })
                    if !matches!(variables[variable].bounds, Bounds::None) =>
                {
                    (variable, &variables[variable])
                }
                Some(_) => continue,
            };
            let (mut body, mut bounds) =
                (self.substituted(body), bounds.map(|bound| self.substituted(bound)));
            let mut terms = body.simple_terms().into_iter().filter(|term| !term.1.is_data()).peekable();
            let is_turned = bounds.cone().is_none()
                && !body.traits().curved
                && terms.peek().is_some()
                && terms.all(|term| term.0 < 0.0);
            if is_turned {
                (body, bounds) = ((-body).simplified(), bounds.negated().map(Expr::simplified));
            }
            self.images[place] =
                Some((after.add_constraint(block.name.clone(), Relation { body, bounds }).target, is_turned));
        }
    }

    /// The objective, with the terms of each variable that is at its optimum replaced by their cost there.
    fn objective(&self) -> Expr {
        let model = self.before.model();
        let (mut nodes, mut variables, mut costs) =
            (FxHashSet::default(), FxHashSet::default(), Expr::default());
        for Definition { variable, source, .. } in &self.removed {
            if let Source::Optimum { node, cost } = source {
                nodes.insert(node.serial());
                variables.insert(*variable);
                costs += cost;
            }
        }
        if nodes.is_empty() {
            return model.objective.clone();
        }
        let zero_if =
            |is_gone: bool, node: &Expr| if is_gone { Expr::zeros(node.dimensions()) } else { node.clone() };
        let rest = model.objective.with_curved_nodes(|node| zero_if(nodes.contains(&node.serial()), node));
        rest.with_variables(|key, node| zero_if(variables.contains(&key.index), node))
            + costs.scaled(model.sense.sign())
    }

    /// An expression in the variables that are left, simplified.
    pub(super) fn substituted(&self, expr: &Expr) -> Expr {
        let replaced = expr.with_variables(|key, node| match (&self.values[key.index], node.op()) {
            ([stored, _], Op::Variable(_)) => stored.clone(),
            ([_, written], _) if written.dimensions() == node.dimensions() => written.clone(),
            ([stored, _], _) => stored.mirrored(node.shape().0),
        });
        replaced.simplified()
    }

    /// The same definition in the problem that is left, unless its variable or its row is gone.
    pub(super) fn carried(
        &self,
        Definition { variable, value, mut source }: Definition,
    ) -> Option<Definition> {
        let Some((Target::Bounds(key), _)) = self.images[variable] else { return None };
        let (Source::Claim { row, factor } | Source::Gauge { row, factor, .. }) = &mut source else {
            return None;
        };
        let Some((Target::Rows(image), is_turned)) = self.images[self.values.len() + *row] else {
            return None;
        };
        (*row, *factor) = (image.index, if is_turned { -&*factor } else { factor.clone() });
        Some(Definition { variable: key.index, value: self.substituted(&value), source })
    }

    /// The point before, within its bounds, from one of the problem `after`.
    pub(super) fn restored_point(&self, after: &Model, columns: &[f64]) -> Result<Vec<f64>> {
        let (mut at, mut x) = (Expander::at(after, columns), Vec::new());
        for [stored, _] in &self.values {
            x.extend_from_slice(&at.values(stored)?);
        }
        let [lower, upper] = Expander::new(self.before.model()).bounds()?;
        Ok(x.into_iter().enumerate().map(|(j, x)| x.max(lower[j]).min(upper[j])).collect())
    }

    /// The same with the multipliers. One that no gradient gives is left at zero, and the check on the primal then tells.
    pub(super) fn restored(&self, after: &Model, Candidate { x, y }: &Candidate) -> Result<Candidate> {
        let (model, x) = (self.before.model(), self.restored_point(after, x)?);
        let mut net = Vec::new();
        for ((.., span), image) in model.blocks().zip(&self.images) {
            match *image {
                Some((target, is_turned)) => {
                    net.extend(y[after.locate(target)?.1].iter().map(|&y| if is_turned { -y } else { y }))
                }
                None => net.resize(span.end, 0.0),
            }
        }
        if !self.removed.is_empty() {
            let mut at = Expander::at(model, &x);
            let gradient = at.gradient(&self.lagrangian(&net))?;
            for Definition { variable, source, .. } in &self.removed {
                let columns = model.variables[*variable].span();
                let (start, factors) = match source.row() {
                    Some((row, factor)) => (x.len() + model.constraints[row].start, at.values(factor)?),
                    None => (columns.start, vec![1.0; columns.len()].into()),
                };
                for (k, j) in columns.enumerate() {
                    net[start + k] =
                        Some(-(gradient[j] + net[j]) / factors[k]).filter(|y| y.is_finite()).unwrap_or(0.0);
                }
            }
        }
        Ok(Candidate { x, y: net })
    }

    /// The terms of the Lagrangian that can hold a removed variable, without those of the bounds.
    fn lagrangian(&self, net: &[f64]) -> Expr {
        let model = self.before.model();
        let gone = FxHashSet::from_iter(self.removed.iter().map(|definition| definition.variable));
        let holds_one = |expr: &Expr| expr.variables().any(|key| gone.contains(&key.index));
        let cost = model.objective.scaled(model.sense.sign());
        let cost = cost.with_curved_nodes(|node| {
            if holds_one(node) { node.clone() } else { Expr::zeros(node.dimensions()) }
        });
        let rows = model.constraints.iter().filter(|block| holds_one(&block.body)).map(|block| {
            let weights = &net[model.columns()..][block.span()];
            Expr::dense(weights, block.body.dimensions()).inner_product(&block.body)
        });
        rows.fold(cost, |sum, term| sum + term)
    }
}
