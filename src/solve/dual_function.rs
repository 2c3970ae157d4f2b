//! The dual function: the infimum of the Lagrangian over the variables.
//!
//! At fixed multipliers that is a problem with no constraints. Where its Hessian is diagonal the
//! minimum has a closed form, and otherwise it is solved like any other.

use super::{Outcome, Settings};
use crate::check::objective_unit;
use crate::duality::Lagrangian;
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::linalg::vector::norm_inf;
use crate::model::expr::functions::{dot, stack};
use crate::model::{Expr, Limits, Multipliers, Point, Problem, Relation, Sense};
use crate::program::{Program, lower_objective};
use crate::status::Status;

/// With no constraints a solve is one Newton step, so accuracy comes cheap.
const SOLVE_TOLERANCE: f64 = 1e-10;

/// The shares of the tolerance that are forgiven in turn. The least that works moves the minimiser least.
const FRICTIONS: [f64; 3] = [1e-6, 1e-3, 1.0];

/// The dual function at some multipliers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum DualValue {
    /// The infimum is attained, and is a lower bound on the minimum.
    #[non_exhaustive]
    Finite {
        /// The infimum.
        value: f64,
        /// Where it is attained. The constraints' values there, from [`Problem::constraint_at`], are a
        /// supergradient of the dual function.
        minimizer: Point,
        /// A bound on the slopes that were taken for zero, each over one plus the size of its own terms.
        forgiven: f64,
    },
    /// The Lagrangian has no lower bound.
    #[non_exhaustive]
    MinusInfinity {
        /// A direction along which it falls, where one was found.
        direction: Option<Point>,
    },
}

impl DualValue {
    /// The value, which may be −∞.
    pub fn value(&self) -> f64 {
        if let Self::Finite { value, .. } = self { *value } else { f64::NEG_INFINITY }
    }
}

impl Lagrangian {
    /// `L_D(λ, μ)`, the infimum of the Lagrangian over all values of the variables.
    ///
    /// # Errors
    /// If the multipliers are another problem's, the Lagrangian is not quadratic, or its minimisation
    /// ends without a verdict.
    #[track_caller]
    pub fn dual_function(&self, multipliers: &Multipliers) -> Result<DualValue> {
        let (problem, model) = (&self.problem, self.problem.model());
        let function: Expr = self.terms(multipliers)?.iter().sum();
        let program = match lower_objective(model, &function, Threads::All)?.convex(model, Threads::All) {
            Err(Error::NotConvex { .. }) if model.features.is_empty() => {
                return Ok(DualValue::MinusInfinity { direction: None });
            }
            other => other?,
        };

        // Where nothing curves, the slope must vanish.
        let unit = objective_unit(&lower_objective(model, &model.objective, Threads::All)?.unchecked());
        let (flat, scales): (_, Vec<f64>) =
            (flat_columns(&program), program.linear_terms.iter().map(|size| unit + size).collect());
        let shares: Vec<f64> =
            (0..flat.len()).map(|j| if flat[j] { -program.qp.linear[j] / scales[j] } else { 0.0 }).collect();
        let mut forgiven = norm_inf(&shares);
        if forgiven > self.tolerance {
            let downhill = shares
                .iter()
                .zip(scales)
                .map(|(share, scale)| if share.abs() > self.tolerance { share * scale } else { 0.0 });
            return Ok(DualValue::MinusInfinity {
                direction: Some(Point::from_columns(problem, downhill.collect())),
            });
        }
        let minimizer = match closed_form(&program) {
            Some(columns) => Point::from_columns(problem, columns),
            None => {
                let (free, settings) =
                    (unconstrained(problem, function, &flat), Settings::new().tolerance(SOLVE_TOLERANCE));
                let mut outcome = free.solve_with(&settings)?;
                for friction in FRICTIONS.map(|share| share * self.tolerance) {
                    if outcome.status() != Status::Optimal && friction > 0.0 {
                        outcome = with_friction(free.clone(), friction, &scales).solve_with(&settings)?;
                        forgiven = forgiven.max(friction);
                    }
                }
                if let Outcome::Unbounded(ray) = outcome {
                    let direction = ray.direction.narrowed(problem);
                    return Ok(DualValue::MinusInfinity { direction: Some(direction) });
                }
                outcome.optimal()?.point().clone().narrowed(problem)
            }
        };

        Ok(DualValue::Finite { value: self.value(&minimizer, multipliers)?, minimizer, forgiven })
    }
}

/// For each column, whether it has no curvature.
fn flat_columns(program: &Program) -> Vec<bool> {
    let mut flat: Vec<bool> = program.qp.hessian.diagonal().iter().map(|&entry| entry == 0.0).collect();
    program.squares.forms.entries().for_each(|(j, _, _)| flat[j] = false);
    program
        .features
        .iter()
        .filter(|feature| feature.weight > 0.0)
        .for_each(|feature| flat[feature.columns.clone()].fill(false));
    flat
}

/// The minimiser, with zero in the flat columns, if no two columns interact.
fn closed_form(program: &Program) -> Option<Vec<f64>> {
    let (qp, squares) = (&program.qp, &program.squares);
    let ordinary = program.features.first().map_or(qp.columns(), |feature| feature.columns.start);
    let mut separates =
        squares.forms.entries().all(|(j, k, _)| j < ordinary && squares.forms.span(k).len() == 1);
    qp.hessian.for_each(|i, j, _| separates &= i == j && j < ordinary);
    let (mut curvatures, mut slopes) = (qp.hessian.diagonal(), qp.linear.clone());
    for (j, k, value) in squares.forms.entries() {
        curvatures[j] += 2.0 * squares.weights[k] * value * value;
        slopes[j] += 2.0 * squares.weights[k] * value * squares.offsets[k];
    }
    program
        .features
        .iter()
        .for_each(|feature| curvatures[feature.columns.clone()].fill(2.0 * feature.weight));
    separates
        .then(|| slopes.iter().zip(curvatures).map(|(q, p)| if p > 0.0 { -q / p } else { 0.0 }).collect())
}

/// The minimisation of `function` with no constraint, and with the flat columns held at zero.
fn unconstrained(problem: &Problem, function: Expr, flat: &[bool]) -> Problem {
    let mut free = problem.clone();
    free.edit().constraints.clear();
    for block in &mut free.edit().variables {
        let limit = |far: f64| {
            let limits: Vec<f64> =
                flat[block.span()].iter().map(|&flat| if flat { 0.0 } else { far }).collect();
            Expr::dense(limits, block.body.dimensions())
        };
        block.limits = Limits::Between(limit(f64::NEG_INFINITY), limit(f64::INFINITY));
    }
    free.optimize(Sense::Minimize, function);
    free
}

/// Adds `friction·Σ scalesⱼ|xⱼ|` to the objective. It is then bounded below exactly if changing each slope
/// by that much would make it so, which is what forgiving means where the Hessian is singular.
fn with_friction(mut free: Problem, friction: f64, scales: &[f64]) -> Problem {
    let x = stack(free.model().variables.iter().map(|block| &block.body));
    let (size, objective) = (free.vector("size", x.len()), free.model().objective.clone());
    free.constrain("above", Relation::at_least(size, &x));
    free.constrain("below", Relation::at_least(size, -&x));
    free.minimize(objective + friction * dot(&scales[..x.len()], size));
    free
}
