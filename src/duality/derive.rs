//! The derivation of the dual, step by step.

use super::adjoint::pull_back;
use super::curvature::Curvature;
use super::sides::sides;
use super::stationarity::{Slope, Stationarity, absorb};
use super::{Dual, Recovery};
use crate::error::{Error, Result};
use crate::model::expr::Shape;
use crate::model::{Expander, Expr, Problem, Sense};

impl Dual {
    /// The problem must already have been lowered, and found convex.
    pub(crate) fn derive(primal: &Problem) -> Result<Self> {
        let (model, problem) = (primal.model(), primal.with_same_parameters());
        let mut dual =
            Self { primal: primal.clone(), problem, variables: Vec::new(), multipliers: Vec::new() };
        if let Some(block) = model.nonlinear_constraint() {
            let what = format!("the dual of a problem with cones, such as `{}`,", block.name.text);
            return Err(Error::Unsupported {
                what,
                advice: "duals are derived for linear and quadratic programs",
            });
        }
        let mut expander = Expander::new(model);

        // The objective: a cost for each variable, and quadratic terms.
        let objective =
            pull_back(model, [(model.objective.clone(), Expr::uniform(model.sense.sign(), Shape::SCALAR))]);
        let curvature = Curvature::sort(&mut expander, objective.curved)?;
        let mut value = objective.constant.plus(&curvature.constant);

        // A multiplier for each side, except those that a variable's stationarity will determine.
        let all_sides = sides(&mut expander)?;
        let (relaxed, anchors) = absorb(&mut expander, all_sides, &curvature)?;
        let mut seeds = Vec::new();
        for side in relaxed {
            let net = side.add_multiplier(&mut dual.problem).stored().scaled(side.kind.sign());
            value -= side.limit().inner_product(&net);
            seeds.push((side.body(), net.clone()));
            dual.multipliers.push(Recovery {
                start: side.start,
                entries: side.entries,
                value: net,
                link: None,
                caption: None,
            });
        }
        let conjugates = curvature.linearise(&mut expander, &mut dual.problem, &mut seeds)?;

        // The Lagrangian is now linear in each variable, but for its own term. Minimise over each.
        let constraints = pull_back(model, seeds);
        let mut stationarity =
            Stationarity { expander, dual, value: value.plus(&constraints.constant).plus(&conjugates) };
        let mut slopes = objective
            .coefficients
            .into_iter()
            .zip(constraints.coefficients)
            .map(|(cost, pull)| Slope { cost, pull });
        for (index, (anchors, slope)) in anchors.iter().zip(slopes.by_ref()).enumerate() {
            stationarity.of_variable(&model.variables[index], &slope, &curvature.own[index], anchors)?;
        }
        for (index, slope) in slopes.enumerate() {
            stationarity.of_feature_vector(index, &slope, &curvature.norms[index])?;
        }

        let Stationarity { mut dual, value, .. } = stationarity;
        let sense = if model.sense == Sense::Minimize { Sense::Maximize } else { Sense::Minimize };
        dual.problem.optimize(sense, value.scaled(model.sense.sign()));
        dual.problem.checked()?;
        Ok(dual)
    }
}
