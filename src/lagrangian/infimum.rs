//! Minimises a Lagrangian, or a block of one, whose reduced costs may miss zero by their thresholds.

use super::coefficients::Coefficients;
use crate::compile::lower;
use crate::error::{Error, Result};
use crate::linalg::vector::abs_dot;
use crate::model::expr::functions::stack;
use crate::model::{Bounds, Expander, Expr, Point, Problem, Relation, Target, ToExpr};
use crate::program::Program;
use crate::solve::{Outcome, feasibility_of, solve_directly};
use crate::solver::Allowance;
use crate::status::Status;

/// The tolerances that are tried in turn. With few constraints, accuracy usually comes cheap.
const SOLVE_TOLERANCES: [f64; 2] = [1e-10, 1e-8];

/// The shares of the thresholds that are tried in turn as an ℓ₁ penalty. The least that works moves the minimiser least.
const PENALTY_SHARES: [f64; 6] = [1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1.0];

/// If the penalty beyond the thresholds adds more than this share of the value, it is hiding an unbounded term, such as a
/// logarithm, and not just attaining a finite infimum.
const MAX_EXTRA_PENALTY: f64 = 1e-3;

/// A small penalty leaves the minimiser so far away that rounding may hold the gap open. It need only be this share of the penalty.
const GAP_BESIDE_PENALTY: f64 = 1e-2;

/// How far to go into a minimisation that finds no minimum.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Inquiry {
    /// Far enough to tell which infinity it is, or that the infimum is only far away.
    Full,
    /// No further, since a line search has other multipliers to try. An infinite value may then have the wrong sign.
    Trial,
}

/// A reduced cost that was taken for zero.
#[derive(Clone, Copy)]
pub(crate) struct Forgiven {
    pub(crate) column: usize,
    /// How fast the Lagrangian may fall as the column goes down from the minimiser, and as it goes up.
    pub(super) rates: [f64; 2],
    /// The status of the solve that needed it, unless the Lagrangian is known to fall without end.
    pub(super) unsettled: Option<Status>,
}

impl Forgiven {
    pub(super) fn reduced_cost(column: usize, cost: f64) -> Self {
        Self { column, rates: [cost.max(0.0), (-cost).max(0.0)], unsettled: None }
    }

    pub(crate) fn size(&self) -> f64 {
        self.rates[0].max(self.rates[1])
    }
}

pub(super) struct Minimum {
    /// The Lagrangian at `x`.
    pub(super) value: f64,
    /// How far that may be above the infimum, once the reduced costs are forgiven: the duality gap of a solve.
    pub(super) gap: f64,
    pub(super) x: Vec<f64>,
    pub(super) forgiven: Vec<Forgiven>,
}

impl Minimum {
    /// The forgiven reduced costs that are more than the rounding of their sums.
    pub(super) fn chargeable(&self, at: &Coefficients) -> impl Iterator<Item = &Forgiven> {
        self.forgiven.iter().filter(|cost| cost.size() > at.reduced_costs[cost.column].noise())
    }
}

pub(super) enum Infimum {
    Finite(Minimum),
    /// It falls without end; steadily along this direction, if there is one.
    Unbounded(Option<Vec<f64>>),
    Empty,
}

pub(super) struct Minimisation<'a> {
    pub(super) stated: Problem,
    /// Its conic form, unless it is conic already.
    pub(super) conic: Option<Problem>,
    /// Where its columns lie among those of the coefficients.
    pub(super) columns: &'a [usize],
    pub(super) at: &'a Coefficients,
    /// Whether a column may have no curved term and no bound.
    pub(super) may_be_flat: bool,
    pub(super) inquiry: Inquiry,
    pub(super) allowance: &'a Allowance,
}

impl Minimisation<'_> {
    pub(super) fn run(&self) -> Result<Infimum> {
        let (model, mut rest) = (self.stated.checked()?, self.conic.as_ref().unwrap_or(&self.stated).clone());
        // A fixed variable is no longer in the objective.
        let is_quadratic = self.conic.is_none()
            && model.blocks().all(|(target, block, _)| {
                matches!((target, &block.bounds), (_, Bounds::None) | (Target::Bounds(_), Bounds::Equal(_)))
            });
        if !(is_quadratic || self.may_be_flat) {
            return self.solve(&rest, Vec::new());
        }
        let threads = self.allowance.threads;
        let program = match lower(rest.checked()?, threads)?.convex(rest.model(), threads) {
            Err(Error::NotConvex { .. }) if is_quadratic && model.features.is_empty() => {
                return Ok(Infimum::Unbounded(None));
            }
            other => other?,
        };

        // Where nothing curves and nothing is bounded, the reduced cost must vanish.
        let (added, mut flat) = (model.added_columns(rest.model()), flat_columns(&program));
        flat[added.clone()].fill(false);
        let (mut forgiven, mut descent) = (Vec::new(), vec![0.0; model.columns()]);
        for (k, j) in (0..flat.len()).filter(|j| !added.contains(j)).enumerate().filter(|&(_, j)| flat[j]) {
            // The conic form can have terms of its own in a reduced cost.
            let threshold =
                self.at.threshold(self.columns[k]).max(self.at.tolerance * program.linear_terms[j]);
            match program.qp.linear[j] {
                0.0 => {}
                cost if cost.abs() <= threshold => forgiven.push(Forgiven::reduced_cost(k, cost)),
                cost => descent[k] = -cost,
            }
        }
        let falls = descent.iter().any(|&step| step != 0.0);
        if is_quadratic && falls {
            return Ok(Infimum::Unbounded(Some(descent)));
        }
        if is_quadratic && let Some(x) = closed_form(&program) {
            let value = self.stated.objective_at(&Point::from_columns(&self.stated, x.clone()))?;
            return Ok(Infimum::Finite(Minimum { value, gap: 0.0, x, forgiven }));
        }
        if falls {
            // That shows −∞ only if there is a point to fall from.
            return Ok(match self.solve_closely(&feasibility_of(&rest))? {
                Outcome::Infeasible(_) => Infimum::Empty,
                other => other.optimal().map(|_| Infimum::Unbounded(Some(descent)))?,
            });
        }
        hold_at_zero(&mut rest, &flat)?;
        self.solve(&rest, forgiven)
    }

    fn solve(&self, rest: &Problem, mut forgiven: Vec<Forgiven>) -> Result<Infimum> {
        let ordinary = &self.columns[..self.stated.variable_count()];
        let mut outcome = self.solve_closely(rest)?;
        // Only the thresholds may excuse a ray. Without one, the infimum may be merely far away.
        let (first, mut penalties, mut extra_penalty) = (outcome.status(), Vec::new(), 0.0);
        let extra = if first == Status::Unbounded { 0.0 } else { self.at.tolerance * self.at.unit };
        let allowed: Vec<f64> = ordinary.iter().map(|&j| self.at.threshold(j) + extra).collect();
        // Most rays are steep, and one more solve shows that no share will stop them.
        let is_hopeless = allowed.iter().all(|&penalty| penalty == 0.0)
            || (self.inquiry == Inquiry::Trial && first != Status::Unbounded)
            || (first == Status::Unbounded
                && self.solve_closely(&with_l1_penalty(rest.clone(), &allowed))?.status() == first);
        let columns =
            |point: Point| point.narrowed(&self.stated).columns_in(self.stated.model()).map(<[f64]>::to_vec);
        for share in PENALTY_SHARES {
            if is_hopeless || matches!(outcome.status(), Status::Optimal | Status::Infeasible) {
                break;
            }
            (penalties, extra_penalty) =
                (allowed.iter().map(|penalty| share * penalty).collect(), share * extra);
            outcome = self.solve_closely(&with_l1_penalty(rest.clone(), &penalties))?;
            if let (Status::Inaccurate, Some(best)) = (outcome.status(), outcome.best())
                && best.primal_residual().max(best.dual_residual()) <= SOLVE_TOLERANCES[0]
                && best.gap().abs()
                    < GAP_BESIDE_PENALTY
                        * abs_dot(&penalties, &columns(best.point().clone())?[..penalties.len()])
            {
                outcome = Outcome::Optimal(best.clone());
            }
        }
        let solution = match outcome {
            Outcome::Unbounded(ray) => return Ok(Infimum::Unbounded(Some(columns(ray.direction)?))),
            Outcome::Infeasible(_) => return Ok(Infimum::Empty),
            other => other.optimal()?,
        };
        let x = columns(solution.point().clone())?;
        // The minimiser may miss an atom's domain by the tolerance.
        let value = self.stated.objective_at(&Point::from_columns(&self.stated, x.clone()))?;
        let value = if value.is_finite() { value } else { solution.objective() };
        let distance: f64 = x[..ordinary.len()].iter().map(|x| x.abs()).sum();
        if extra_penalty * distance > MAX_EXTRA_PENALTY * (self.at.unit + value.abs()) {
            return Err(Error::NotOptimal { status: first, caveat: None });
        }
        let (gap, unsettled) = (
            (value + abs_dot(&penalties, &x[..penalties.len()]) - solution.dual_objective()).max(0.0),
            Some(first).filter(|_| first != Status::Unbounded),
        );
        let chosen = penalties.into_iter().enumerate().filter(|penalty| penalty.1 > 0.0);
        forgiven.extend(chosen.map(|(column, penalty)| Forgiven { column, rates: [penalty; 2], unsettled }));
        Ok(Infimum::Finite(Minimum { value, gap, x, forgiven }))
    }

    fn solve_closely(&self, problem: &Problem) -> Result<Outcome> {
        solve_closely(problem, self.allowance)
    }
}

pub(crate) fn solve_closely(problem: &Problem, allowance: &Allowance) -> Result<Outcome> {
    let [close, usual] = SOLVE_TOLERANCES;
    match solve_directly(problem, &allowance.settings(close))? {
        Outcome::Stopped(_) => solve_directly(problem, &allowance.settings(usual)),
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
    let (mut curvatures, mut costs) = (qp.hessian.diagonal(), qp.linear.clone());
    for (j, k, value) in squares.forms.entries() {
        curvatures[j] += 2.0 * squares.weights[k] * value * value;
        costs[j] += 2.0 * squares.weights[k] * value * squares.offsets[k];
    }
    program
        .features
        .iter()
        .for_each(|feature| curvatures[feature.columns.clone()].fill(2.0 * feature.weight));
    separates.then(|| {
        (0..costs.len())
            .map(|j| if curvatures[j] > 0.0 { -costs[j] / curvatures[j] } else { qp.clip(j, 0.0) })
            .collect()
    })
}

/// Fixes the flat columns, whose reduced costs are forgiven.
fn hold_at_zero(problem: &mut Problem, flat: &[bool]) -> Result<()> {
    let original = problem.clone();
    let mut expander = Expander::new(original.model());
    for block in problem.edit().variables.iter_mut().filter(|block| flat[block.span()].contains(&true)) {
        let [lower, upper] = expander.bounds_of(block)?.map(|bounds| {
            let held = bounds
                .into_iter()
                .zip(&flat[block.span()])
                .map(|(bound, &flat)| if flat { 0.0 } else { bound });
            Expr::dense(held.collect::<Vec<f64>>(), block.body.dimensions())
        });
        block.bounds = Bounds::Between(lower, upper);
    }
    Ok(())
}

/// Adds `Σ penaltiesⱼ|xⱼ|` over the first columns to the objective. It is then bounded below exactly if changing each
/// reduced cost by that much would make it so, which is what forgiving means where the Hessian is singular.
fn with_l1_penalty(mut problem: Problem, penalties: &[f64]) -> Problem {
    let chosen: Vec<usize> = (0..penalties.len()).filter(|&j| penalties[j] > 0.0).collect();
    let weights = Expr::vector(Vec::from_iter(chosen.iter().map(|&j| penalties[j])));
    let x = stack(problem.model().variables.iter().map(|block| &block.body)).select(chosen);
    let (size, objective) = (problem.vector("size", x.len()), problem.model().objective.clone());
    problem.constrain("above", Relation::at_least(size, &x));
    problem.constrain("below", Relation::at_least(size, -&x));
    problem.minimize(objective + weights.inner_product(&size.to_expr()));
    problem
}
