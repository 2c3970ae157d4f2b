//! The derivation of the dual, step by step.

use super::adjoint::pull_back;
use super::atoms::AtomTerm;
use super::cones::relax_cones;
use super::curvature::Curvature;
use super::sides::sides;
use super::stationarity::{Slope, Stationarity, absorb, curved_columns};
use super::{Dual, Recovery};
use crate::error::Result;
use crate::model::expr::{Op, Shape};
use crate::model::{Expander, Expr, Problem};

impl Dual {
    /// The problem must have been found convex, and be in conic form but for terms of the objective that have conjugates,
    /// and the norms of feature vectors. It takes the handles of an `earlier` dual, as far as the two are alike.
    pub(crate) fn derive(primal: &Problem, earlier: Option<&Self>) -> Result<Self> {
        let (model, mut problem) = (primal.model(), primal.with_same_parameters());
        problem.edit().predecessor = earlier.map(|earlier| earlier.problem.model().clone().into());
        let mut dual = Self {
            primal: primal.clone(),
            extended: primal.clone(),
            problem,
            variables: Vec::new(),
            multipliers: Vec::new(),
            tangents: Vec::new(),
            steps: Vec::new(),
        };
        model.refuse_functions(
            "a derived dual",
            "it has no symbolic conjugate, so use `Lagrangian::dual_function`",
        )?;
        let mut expander = Expander::new(model);

        // The objective: a cost for each variable, quadratic terms and atoms.
        let objective =
            pull_back(model, [(model.objective.clone(), Expr::uniform(model.sense.sign(), Shape::SCALAR))]);
        let (atoms, quadratics): (Vec<_>, Vec<_>) =
            objective.curved.into_iter().partition(|(node, _)| node.traits().beyond_quadratic);
        let curvature = Curvature::sort(&mut expander, quadratics)?;
        let mut value = objective.constant.plus(&curvature.constant);

        // A multiplier for each side, except those that a variable's stationarity will determine.
        let (mut taken, mut seeds) = (curved_columns(&mut expander, &curvature)?, Vec::new());
        let atoms = atoms.iter().map(|(node, weight)| AtomTerm::new(&mut expander, node, weight, &mut taken));
        let atoms: Vec<AtomTerm> = atoms.collect::<Result<_>>()?;
        let cones = relax_cones(&mut expander, &mut taken, &mut dual.problem, &mut seeds)?;
        let all_sides = sides(&mut expander)?;
        let (relaxed, anchors) = absorb(&mut expander, all_sides, &taken)?;
        for side in relaxed {
            let net = side.add_multiplier(&mut dual.problem).stored().scaled(side.kind.sign());
            value -= side.limit().inner_product(&net);
            seeds.push((side.body(), net.clone()));
            dual.multipliers.push(Recovery::new(side.start, side.entries, net));
        }
        atoms.iter().for_each(|atom| value -= atom.relax(&mut dual, &mut seeds));
        let conjugates = curvature.linearise(&mut expander, &mut dual.problem, &mut seeds)?;

        // The Lagrangian is now linear in each variable, but for its separable term. Minimise over each.
        let constraints = pull_back(model, seeds);
        let mut stationarity =
            Stationarity { expander, dual, value: value.plus(&constraints.constant).plus(&conjugates) };
        let pairs = objective.coefficients.into_iter().zip(constraints.coefficients);
        let slopes: Vec<Slope> = pairs.map(|(cost, pull)| Slope { cost, pull }).collect();
        for (index, (block, slope)) in model.variables.iter().zip(&slopes).enumerate() {
            stationarity.of_variable(
                block,
                slope,
                &curvature.own[index],
                &anchors[index],
                &taken[block.span()],
            )?;
        }
        for (index, slope) in slopes[model.variables.len()..].iter().enumerate() {
            let is_norm = |node: &Expr| matches!(node.op(), Op::FeatureNorm(key) if key.index == index);
            let bounds = constraints.curved.iter().filter(|term| is_norm(&term.0));
            let weight = bounds.fold(curvature.norms[index].clone(), |total, term| total.plus(&term.1));
            stationarity.of_feature_vector(index, slope, &weight)?;
        }
        atoms.iter().for_each(|atom| atom.eliminate(&slopes, &mut stationarity));
        cones.iter().for_each(|cone| cone.require(&slopes, &mut stationarity));

        let Stationarity { mut dual, value, .. } = stationarity;
        let sense = model.sense.opposite();
        dual.problem.optimize(sense, value.scaled(model.sense.sign()));
        dual.problem.edit().predecessor = None;
        dual.problem.checked()?;
        Ok(dual)
    }
}
