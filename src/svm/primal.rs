//! The primal problem of every machine. No dual is written here, or anywhere.

use std::fmt;
use std::sync::Arc;

use crate::constraint;
use crate::error::{Error, Result, positive};
use crate::model::atom::{abs, logistic, pos};
use crate::model::expr::functions::{constant, dot, square, times};
use crate::model::{Expr, Problem, ToExpr};

/// What a primal is written with: the feature vector `w` on the training rows, and their data.
#[derive(Clone)]
#[non_exhaustive]
pub struct Terms<'a> {
    /// `⟨w, Φ(xᵢ)⟩` for each row.
    pub values: Expr,
    /// `‖w‖²`.
    pub norm_squared: Expr,
    /// −1 or +1 for a classifier's two classes, the targets of a regression, and 1 for a single class.
    pub targets: &'a [f64],
    /// Each row's weight, which is positive. It includes that of the row's class.
    pub sample_weights: &'a [f64],
    /// The trainer's `C`.
    pub cost: f64,
}

pub(super) type Statement = dyn Fn(&mut Problem, &Terms<'_>) -> Expr + Send + Sync;

#[derive(Clone)]
pub(super) enum Primal {
    HardMargin,
    SoftMargin,
    NuMargin { nu: f64 },
    Logistic,
    OneClass { nu: f64 },
    Tube { epsilon: f64 },
    NuTube { nu: f64 },
    Ridge,
    Own(Arc<Statement>),
}

/// The trained function is `(⟨w, Φ(x)⟩ + bias)/unit`.
pub(super) struct Readout {
    pub(super) bias: Expr,
    pub(super) unit: Expr,
}

impl Primal {
    pub(super) fn state(&self, problem: &mut Problem, terms: &Terms<'_>) -> Readout {
        let (Terms { values: f, targets, sample_weights: weights, .. }, c) = (terms, terms.cost);
        let (half_norm, y, rows) =
            (0.5 * &terms.norm_squared, constant("y", *targets), weights.iter().sum::<f64>());
        let mut unit = 1.0.to_expr();
        let bias = match self {
            Self::Own(statement) => statement(problem, terms),
            Self::Ridge => Expr::default(),
            _ => problem.scalar("b").to_expr(),
        };
        let (scores, errors) = (times(&y, f + &bias), &y - f - &bias);
        let slack = |problem: &mut Problem, [name, sign]: [&str; 2]| {
            let slack = problem.vector(name, targets.len());
            problem.constrain(sign, constraint!(slack >= 0.0));
            slack
        };
        match *self {
            Self::HardMargin => {
                problem.minimize(half_norm);
                problem.constrain("α", constraint!(scores >= 1.0));
            }
            Self::SoftMargin => {
                let slack = slack(problem, ["ξ", "r"]);
                problem.minimize(half_norm + c * dot(*weights, slack));
                problem.constrain("α", constraint!(scores >= 1.0 - slack));
            }
            Self::NuMargin { nu } => {
                let (slack, rho) = (slack(problem, ["ξ", "r"]), problem.scalar("ρ"));
                problem.minimize(half_norm + dot(*weights, slack) - nu * rows * rho);
                problem.constrain("α", constraint!(scores >= rho - slack));
                unit = rho.to_expr();
            }
            Self::Logistic => problem.minimize(half_norm + c * dot(*weights, logistic(-scores))),
            Self::OneClass { nu } => {
                let slack = slack(problem, ["ξ", "r"]);
                problem.minimize(half_norm + dot(*weights, slack) + nu * rows * &bias);
                problem.constrain("α", constraint!(f + &bias >= -slack));
            }
            Self::Tube { epsilon } => {
                problem.minimize(half_norm + c * dot(*weights, pos(abs(errors) - epsilon)))
            }
            Self::NuTube { nu } => {
                let (over, under) = (slack(problem, ["ξ", "r"]), slack(problem, ["ξ*", "r*"]));
                let epsilon = problem.scalar("ε");
                problem.minimize(half_norm + c * (nu * rows * epsilon + dot(*weights, over + under)));
                problem.constrain("α", constraint!(errors <= epsilon + over));
                problem.constrain("α*", constraint!(-&errors <= epsilon + under));
            }
            Self::Ridge => problem.minimize(half_norm + c * dot(*weights, square(errors))),
            Self::Own(_) => {}
        }
        Readout { bias, unit }
    }

    /// Refuses settings that are out of range for these rows. An error calls ν by `nu_name`.
    pub(super) fn check(&self, cost: f64, targets: &[f64], weights: &[f64], nu_name: &str) -> Result<()> {
        self.has_cost().then(|| positive("C", cost)).transpose()?;
        match *self {
            Self::NuMargin { nu } => {
                let most = largest_nu(targets, weights);
                let expected =
                    "positive, and at most twice the smaller class's share of each pair of classes";
                let found = || format!("{nu} (it is infeasible beyond {most:.4})");
                if nu > 0.0 && nu <= most { Ok(()) } else { Err(Error::argument(nu_name, expected, found())) }
            }
            Self::OneClass { nu } | Self::NuTube { nu } if !(nu > 0.0 && nu <= 1.0) => {
                Err(Error::argument(nu_name, "above 0 and at most 1", nu))
            }
            Self::Tube { epsilon } if !(epsilon >= 0.0 && epsilon.is_finite()) => {
                Err(Error::argument("epsilon", "finite and at least 0", epsilon))
            }
            _ => Ok(()),
        }
    }

    /// Whether `C` may matter to it.
    pub(super) fn has_cost(&self) -> bool {
        !matches!(self, Self::HardMargin | Self::NuMargin { .. } | Self::OneClass { .. })
    }
}

/// Beyond it, the primal of ν-SVC has no least value.
pub(super) fn largest_nu(targets: &[f64], weights: &[f64]) -> f64 {
    let of =
        |sign: f64| targets.iter().zip(weights).filter(|(y, _)| **y == sign).map(|row| row.1).sum::<f64>();
    2.0 * of(1.0).min(of(-1.0)) / (of(1.0) + of(-1.0))
}

impl fmt::Debug for Terms<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Terms")
            .field("targets", &self.targets)
            .field("sample_weights", &self.sample_weights)
            .field("cost", &self.cost)
            .finish_non_exhaustive()
    }
}
