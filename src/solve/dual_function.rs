//! The dual function: the infimum of the Lagrangian over the variables.
//!
//! At fixed multipliers that is a problem with only the constraints that are kept. Where it separates entry by entry,
//! the minimum has a closed form; otherwise it is solved like any other.

use super::{Outcome, Settings};
use crate::check::objective_unit;
use crate::duality::{Lagrangian, Separable, minimise_separable};
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::linalg::vector::norm_inf;
use crate::model::expr::functions::{dot, stack};
use crate::model::{Expander, Expr, Limits, Multipliers, Point, Problem, Relation, Sense, Target};
use crate::program::{Program, conic_form, lower, lower_objective};
use crate::status::Status;

/// The tolerances that are tried in turn. With few constraints, accuracy usually comes cheap.
const SOLVE_TOLERANCES: [f64; 2] = [1e-10, 1e-8];

/// The shares of the tolerance that are forgiven in turn. The least that works moves the minimiser least.
const FRICTIONS: [f64; 3] = [1e-6, 1e-3, 1.0];

/// The dual function at some multipliers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum DualValue {
    /// The infimum is finite, and is a lower bound on the minimum.
    #[non_exhaustive]
    Finite {
        /// The infimum.
        value: f64,
        /// Where it is attained, or approached to within the tolerance. The constraints' values there, from [`Problem::constraint_at`], are a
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
    /// No point meets the constraints that are kept, within the domain of the Lagrangian.
    PlusInfinity,
}

impl DualValue {
    /// The value, which may be infinite.
    pub fn value(&self) -> f64 {
        match self {
            Self::Finite { value, .. } => *value,
            Self::MinusInfinity { .. } => f64::NEG_INFINITY,
            Self::PlusInfinity => f64::INFINITY,
        }
    }
}

impl Lagrangian {
    /// `L_D(λ, μ)`, the infimum of the Lagrangian over the variables, subject to the constraints that are kept.
    ///
    /// # Errors
    /// If the multipliers are another problem's, or the minimisation ends without a verdict. A Lagrangian that is
    /// not convex is refused too, unless it is a quadratic with nothing kept: a local minimum would be no bound.
    #[track_caller]
    pub fn dual_function(&self, multipliers: &Multipliers) -> Result<DualValue> {
        let mut rest = self.problem.clone();
        self.kept.restrict(rest.edit(), true);
        rest.optimize(Sense::Minimize, self.terms(multipliers)?.iter().sum());
        self.oracles.iter().try_for_each(|oracle| oracle.fix(&mut rest, multipliers))?;
        // A fixed variable is no longer in the objective.
        let is_fixed = |target: Target| matches!(target, Target::Bounds(key) if matches!(rest.model().variables[key.index].limits, Limits::Equal(_)));
        let is_free = rest
            .model()
            .blocks()
            .all(|(target, block, _)| matches!(block.limits, Limits::None) || is_fixed(target));
        // A free quadratic has a closed form of its own below, which also takes feature vectors.
        if !(is_free && rest.model().is_conic())
            && let Some(value) = self.by_conjugates(&rest, multipliers)?
        {
            return Ok(value);
        }
        self.by_lowering(rest, is_free, multipliers)
    }

    fn by_conjugates(&self, rest: &Problem, multipliers: &Multipliers) -> Result<Option<DualValue>> {
        let point = |columns: Vec<f64>| Point::from_columns(&self.problem, columns);
        Ok(match minimise_separable(rest.checked()?, self.tolerance)? {
            Some(Separable::Attained(columns, forgiven)) => {
                // A kept bound may have clipped it out of an atom's domain.
                let minimizer = point(columns);
                let value = self.value(&minimizer, multipliers)?;
                value.is_finite().then_some(DualValue::Finite { value, minimizer, forgiven })
            }
            Some(Separable::Falling(direction)) => {
                Some(DualValue::MinusInfinity { direction: direction.map(point) })
            }
            None => None,
        })
    }

    /// Minimises `rest`, which `is_free` if it keeps no constraint.
    fn by_lowering(&self, mut rest: Problem, is_free: bool, multipliers: &Multipliers) -> Result<DualValue> {
        let (problem, model) = (&self.problem, self.problem.model());
        let conic = conic_form(&rest)?;
        let lowered = conic.as_ref().unwrap_or(&rest).model();
        let is_quadratic = is_free && conic.is_none();
        let program = match lower(lowered, Threads::All)?.convex(lowered, Threads::All) {
            Err(Error::NotConvex { .. }) if is_quadratic && model.features.is_empty() => {
                return Ok(DualValue::MinusInfinity { direction: None });
            }
            other => other?,
        };

        // Where nothing curves and nothing is limited, the slope must vanish.
        let unit = match model.objective.traits().beyond_quadratic {
            true => 1.0,
            false => objective_unit(&lower_objective(model, &model.objective, Threads::All)?.unchecked()),
        };
        let own = (0..program.qp.columns()).filter(|j| !model.added_columns(lowered).contains(j));
        let is_flat = flat_columns(&program);
        let (mut flat, mut scales, mut shares) = (Vec::new(), Vec::new(), Vec::new());
        for j in own {
            flat.push(is_flat[j]);
            scales.push(unit + program.linear_terms[j]);
            shares.push(if is_flat[j] {
                -program.qp.linear[j] / (unit + program.linear_terms[j])
            } else {
                0.0
            });
        }
        let mut forgiven = norm_inf(&shares);
        let downhill = shares
            .iter()
            .zip(&scales)
            .map(|(share, scale)| if share.abs() > self.tolerance { share * scale } else { 0.0 });
        let falling = (forgiven > self.tolerance).then(|| DualValue::MinusInfinity {
            direction: Some(Point::from_columns(problem, downhill.collect())),
        });
        match (falling, is_quadratic.then(|| closed_form(&program))) {
            (Some(falling), Some(_)) => return Ok(falling),
            // That shows −∞ only if there is a point to fall from, which the solve will find.
            (Some(_), None) => flat.fill(false),
            (None, Some(Some(columns))) => {
                let minimizer = Point::from_columns(problem, columns);
                return Ok(DualValue::Finite {
                    value: self.value(&minimizer, multipliers)?,
                    minimizer,
                    forgiven,
                });
            }
            (None, _) => {}
        }

        hold_at_zero(&mut rest, &flat)?;
        let mut outcome = solve_closely(&rest)?;
        for friction in FRICTIONS.map(|share| share * self.tolerance) {
            if !matches!(outcome.status(), Status::Optimal | Status::Infeasible) && friction > 0.0 {
                outcome = solve_closely(&with_friction(rest.clone(), friction, &scales))?;
                forgiven = forgiven.max(friction);
            }
        }
        let solution = match outcome {
            Outcome::Unbounded(ray) => {
                return Ok(DualValue::MinusInfinity { direction: Some(ray.direction.narrowed(problem)) });
            }
            Outcome::Infeasible(_) => return Ok(DualValue::PlusInfinity),
            other => other.optimal()?,
        };
        let minimizer = solution.point().clone().narrowed(problem);
        // The minimiser may miss an atom's domain by the tolerance.
        let value = Some(self.value(&minimizer, multipliers)?).filter(|value| value.is_finite());
        Ok(DualValue::Finite { value: value.unwrap_or(solution.objective()), minimizer, forgiven })
    }
}

fn solve_closely(problem: &Problem) -> Result<Outcome> {
    let [close, usual] = SOLVE_TOLERANCES.map(|tolerance| Settings::new().tolerance(tolerance));
    match problem.solve_with(&close)? {
        Outcome::Stopped(_) => problem.solve_with(&usual),
        outcome => Ok(outcome),
    }
}

/// For each column, whether it has no curvature, no bound and no row.
fn flat_columns(program: &Program) -> Vec<bool> {
    let qp = &program.qp;
    let is_free =
        |j: usize| qp.matrix.span(j).is_empty() && qp.lower[j].is_infinite() && qp.upper[j].is_infinite();
    let mut flat: Vec<bool> =
        qp.hessian.diagonal().iter().enumerate().map(|(j, &entry)| entry == 0.0 && is_free(j)).collect();
    program.squares.forms.entries().for_each(|(j, _, _)| flat[j] = false);
    program
        .features
        .iter()
        .filter(|feature| feature.weight > 0.0)
        .for_each(|feature| flat[feature.columns.clone()].fill(false));
    flat
}

/// The minimiser, with the other columns at zero or where they are fixed, if no two columns interact.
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
    separates.then(|| {
        (0..slopes.len())
            .map(|j| if curvatures[j] > 0.0 { -slopes[j] / curvatures[j] } else { qp.clip(j, 0.0) })
            .collect()
    })
}

/// Fixes the flat columns, whose slopes are forgiven.
fn hold_at_zero(problem: &mut Problem, flat: &[bool]) -> Result<()> {
    let original = problem.clone();
    let mut expander = Expander::new(original.model());
    for block in &mut problem.edit().variables {
        let (mut lower, mut upper) = (Vec::new(), Vec::new());
        expander.push_limits(block, &mut lower, &mut upper)?;
        let [lower, upper] = [lower, upper].map(|limits| {
            let held = limits
                .into_iter()
                .zip(&flat[block.span()])
                .map(|(limit, &flat)| if flat { 0.0 } else { limit });
            Expr::dense(held.collect::<Vec<f64>>(), block.body.dimensions())
        });
        block.limits = Limits::Between(lower, upper);
    }
    Ok(())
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
