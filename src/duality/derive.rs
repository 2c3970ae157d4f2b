//! The derivation of the dual, step by step.

use super::adjoint::{Weighted, pull_back};
use super::atoms::conjugates;
use super::cones::relax_cones;
use super::curvature::Curvature;
use super::definition::Definition;
use super::implied::Domains;
use super::minorant::Tangents;
use super::quadratic::collect;
use super::sides::{Side, sides};
use super::stationarity::{ReducedCost, Stationarity, absorb, curved_columns};
use super::{Dual, Recovery, names};
use crate::error::Result;
use crate::model::expr::Op;
use crate::model::{Expander, Expr, Problem};

impl Dual {
    /// The dual with a variable for every slope, and the definitions that would remove some. The problem must be convex and
    /// [prepared](super::prepare). Unless the definitions `will_be_used`, squares get no slope that only they would remove.
    pub(super) fn derive(primal: &Problem, will_be_used: bool) -> Result<(Self, Vec<Definition>)> {
        let (model, mut dual) = (primal.model(), Self::empty(primal));
        model.refuse_functions(
            "a derived dual",
            "it has no symbolic conjugate, so use `Lagrangian::dual_function`",
        )?;
        let mut expander = Expander::new(model);

        // The objective: a cost for each variable, quadratic terms and atoms.
        let objective = pull_back(model, [(model.objective.clone(), model.sense.sign().into())]);
        let (of_objective, quadratics): (Vec<_>, Vec<_>) =
            objective.curved.into_iter().partition(|(node, _)| node.traits().beyond_quadratic);
        let mut value = objective.constant;

        // The multipliers of curved constraints weigh their atoms, and each atom becomes the maximum of its tangents.
        let (curved, affine): (Vec<_>, Vec<_>) =
            sides(&mut expander)?.into_iter().partition(|side| side.block.body.traits().curved);
        let rows = Vec::from_iter(curved.iter().map(|side| dual.relax(side, &mut value)));
        let (mut atoms, weighted) =
            conjugates(&mut expander, &mut dual.problem, [of_objective, rows.clone()].concat())?;
        let mut collected =
            collect(&mut expander, &mut dual.problem, [quadratics, weighted], &atoms, will_be_used)?;
        let curvature = Curvature::sort(&mut expander, collected.left.clone())?;
        dual.has_passing_split = curvature.has_passing_split;
        value += curvature.constant.plus(&collected.constant);

        // A smooth term has the first claim on a variable, since its slope tells the variable's value. A cone has the next.
        let (domains, mut taken) =
            (Domains::of(&mut expander, &atoms)?, curved_columns(&mut expander, &curvature)?);
        atoms.splice(..0, std::mem::take(&mut collected.terms));
        let (mut smooth, mut others): (Vec<_>, Vec<_>) =
            atoms.iter_mut().partition(|atom| !atom.conjugate.price.is_zero());
        smooth.iter_mut().try_for_each(|atom| atom.claim(&mut expander, &mut taken))?;
        let mut seeds = [&rows[..], &collected.seeds[..]].concat();
        let cones = relax_cones(&mut expander, &domains, &mut taken, &mut dual.problem, &mut seeds)?;
        others.iter_mut().try_for_each(|atom| atom.claim(&mut expander, &mut taken))?;
        dual.tangents = Tangents::new(&curved, rows, collected, &atoms);

        // A multiplier for each other side, except those that a variable's stationarity will determine.
        let mut needed = Vec::new();
        for side in affine {
            needed.extend((!domains.imply_side(&mut expander, &side)?).then_some(side));
        }
        let (relaxed, anchors) = absorb(&mut expander, needed, &taken)?;
        seeds.extend(relaxed.iter().map(|side| dual.relax(side, &mut value)));
        seeds.extend(atoms.iter().flat_map(|atom| atom.seeds(false)));
        let mut letters: [Vec<(usize, char)>; 2] = Default::default();
        for (index, letter, has_claim) in atoms.iter().flat_map(|atom| atom.letters(&dual.problem)) {
            letters[usize::from(has_claim)].push((index, letter));
        }
        let of_squares =
            curvature.linearise(&mut expander, &mut dual.problem, &mut seeds, &mut letters[0])?;
        names::assign(model, &mut dual.problem, letters);

        // The Lagrangian is now linear in each variable, but for its separable term. Minimise over each.
        let constraints = pull_back(model, seeds);
        let value = value.plus(&constraints.constant).plus(&of_squares);
        let mut stationarity = Stationarity { expander, dual, value, definitions: Vec::new() };
        let pairs = objective.coefficients.into_iter().zip(constraints.coefficients);
        let reduced_costs: Vec<ReducedCost> = pairs.map(|(cost, pull)| ReducedCost { cost, pull }).collect();
        for (index, (block, reduced_cost)) in model.variables.iter().zip(&reduced_costs).enumerate() {
            stationarity.of_variable(
                block,
                reduced_cost,
                &curvature.own[index],
                &anchors[index],
                &taken[block.span()],
            )?;
        }
        atoms.iter().try_for_each(|atom| atom.require(&reduced_costs, &mut stationarity))?;
        for (index, reduced_cost) in reduced_costs[model.variables.len()..].iter().enumerate() {
            let is_norm = |node: &Expr| matches!(node.op(), Op::FeatureNorm(key) if key.index == index);
            let bounds = constraints.curved.iter().filter(|term| is_norm(&term.0));
            let weight = bounds.fold(curvature.norms[index].clone(), |total, term| total.plus(&term.1));
            stationarity.of_feature_vector(index, reduced_cost, &weight)?;
        }
        cones.iter().for_each(|cone| cone.require(&reduced_costs, &mut stationarity));

        let Stationarity { mut dual, value, definitions, .. } = stationarity;
        dual.problem.optimize(model.sense.opposite(), value.scaled(model.sense.sign()));
        dual.problem.checked()?;
        Ok((dual, definitions))
    }

    /// Gives a side its multiplier, adds the term of its bound to `value`, and returns that of its body.
    fn relax(&mut self, side: &Side<'_>, value: &mut Expr) -> Weighted {
        let net = side.add_multiplier(&mut self.problem).stored().scaled(side.kind.sign());
        *value -= side.bound().inner_product(&net);
        self.multipliers.push(Recovery::new(side.start, side.entries.clone(), net.clone()));
        (side.body(), net)
    }
}
