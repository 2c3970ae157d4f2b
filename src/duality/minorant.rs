//! A conic problem that lies below a primal with atoms, and touches it at a solution of the dual.
//!
//! Each atom that entered the dual through its conjugate becomes its tangent `⟨ν, u⟩ − F*(ν)`, and each `‖w‖²` in a
//! constraint its tangent at the recovered `w`. A bound on that problem is a bound on the primal.

use super::fuse::conjugate;
use super::{Dual, Tangent};
use crate::error::Result;
use crate::linalg::vector::dot;
use crate::model::atom::{Conjugate, Domain};
use crate::model::expr::{Op, Shape};
use crate::model::{Expander, Expr, Model, Problem};

impl Dual {
    /// At the columns `of_dual` of the dual. Without the primal's own `columns`, the norms are taken at zero.
    pub(crate) fn minorant(&self, of_dual: &[f64], columns: Option<&[f64]>) -> Result<Problem> {
        let (model, mut minorant) = (self.extended.model(), self.extended.clone());
        if !self.tangents.is_empty() {
            let (mut at, mut expander) = (Expander::at(self.problem.model(), of_dual), Expander::new(model));
            let mut objective =
                model.objective.with_curved_nodes(|node| match node.traits().beyond_quadratic {
                    true => Expr::zeros(node.dimensions()),
                    false => node.clone(),
                });
            for tangent in &self.tangents {
                objective +=
                    tangent.at(&at.values(&tangent.slopes)?, &mut expander)?.scaled(model.sense.sign());
            }
            minorant.optimize(model.sense, objective);
        }
        for (index, block) in
            model.constraints.iter().enumerate().filter(|(_, block)| block.body.traits().curved)
        {
            minorant.edit().constraints[index].body =
                block.body.with_curved_nodes(|node| match (node.op(), columns) {
                    (Op::FeatureNorm(key), Some(columns)) => {
                        tangent_of_norm(model, key.index, columns).unwrap_or_else(Expr::invalid)
                    }
                    _ => Expr::zeros(node.dimensions()),
                });
        }
        Ok(minorant)
    }
}

impl Tangent {
    fn at(&self, slopes: &[f64], expander: &mut Expander<'_>) -> Result<Expr> {
        let Conjugate { operand, lower, upper, price, domain, .. } =
            conjugate(expander, &self.node, &self.weight).expect("it had one when the dual was derived");
        let (shape, least) =
            (operand.dimensions(), if domain == Domain::All { f64::NEG_INFINITY } else { 0.0 });
        let mut limit = |limit: Option<Expr>, absent: f64| {
            expander.values(&limit.unwrap_or_else(|| absent.into()).broadcast(shape))
        };
        let (lower, upper) = (limit(lower, least)?, limit(upper, f64::INFINITY)?);
        let inside: Vec<f64> =
            slopes.iter().enumerate().map(|(k, nu)| nu.max(lower[k]).min(upper[k])).collect();
        let slopes = Expr::dense(inside, shape);
        Ok(slopes.inner_product(&operand).minus(&expander.values(&price(&slopes))?[0].into()))
    }
}

/// `2⟨v, w⟩ − ‖v‖²`, for the value `v` of the feature vector `w`.
fn tangent_of_norm(model: &Model, index: usize, columns: &[f64]) -> Result<Expr> {
    let (feature, mut coefficients) = (&model.features[index], &columns[model.feature_columns(index)]);
    let mut tangent = Expr::from(-dot(coefficients, &feature.gram.times(coefficients)?));
    for part in feature.gram.parts() {
        let (own, shape) =
            (coefficients.split_off(..part.order()).unwrap_or_default(), Shape::vector(part.order()));
        tangent += Expr::vector(own)
            .inner_product(&Expr::node(Op::FeatureValues(feature.key, part.into()), shape))
            .scaled(2.0);
    }
    Ok(tangent)
}
