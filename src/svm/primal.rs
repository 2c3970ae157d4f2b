//! The primal problems of the classifiers. No dual is written here, or anywhere.

use crate::constraint;
use crate::kernel::{Dataset, Kernel};
use crate::model::expr::functions::{constant, dot, sum, times};
use crate::model::{Constraint, Expr, FeatureVector, Problem, ToExpr, Variable};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Margin {
    Hard,
    /// With the price `C` on each unit of slack.
    Soft(f64),
    /// With a share `ν` of the rows as the least that are support vectors.
    Nu(f64),
}

pub(super) struct Primal<K> {
    pub(super) problem: Problem,
    pub(super) w: FeatureVector<K>,
    pub(super) b: Variable<f64>,
    pub(super) slack: Option<Variable>,
    /// `yᵢ(⟨w, Φ(xᵢ)⟩ + b)`, what it must reach, and the constraint that says so.
    pub(super) scores: Expr,
    pub(super) level: Expr,
    pub(super) reaches: Constraint,
}

impl<K: Kernel> Primal<K> {
    /// `y` holds ±1, and `weights` multiply each row's price of slack.
    pub(super) fn new(
        kernel: K,
        margin: Margin,
        points: &Dataset<K::Input>,
        y: &[f64],
        weights: &[f64],
    ) -> Self {
        let mut problem = Problem::new();
        let (w, b) = (problem.feature_vector("w", kernel), problem.scalar("b"));
        let scores = times(constant("y", y), w.at(points) + b);
        let mut objective = 0.5 * w.norm_squared();
        let (slack, level) = match margin {
            Margin::Hard => (None, 1.0.to_expr()),
            Margin::Soft(c) => {
                let slack = problem.vector("ξ", y.len());
                objective += c * dot(weights, slack);
                (Some(slack), 1.0.to_expr())
            }
            Margin::Nu(nu) => {
                let (slack, rho) = (problem.vector("ξ", y.len()), problem.scalar("ρ"));
                objective += sum(slack) - nu * y.len() as f64 * rho;
                (Some(slack), rho.to_expr())
            }
        };
        problem.minimize(objective);
        let reaches = problem.constrain("α", constraint!(scores >= &level - slack.iter().sum::<Expr>()));
        if let Some(slack) = slack {
            problem.constrain("r", constraint!(slack >= 0.0));
        }
        Self { problem, w, b, slack, scores, level, reaches }
    }
}
