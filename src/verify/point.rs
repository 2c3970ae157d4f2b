//! Judges a point: by the optimality conditions if the problem is conic, and otherwise by weak duality.

use super::cancellation::{reduced_cost_noise, row_error};
use super::confirm;
use super::report::{ClaimKind, Miss, Verification, every, ranked, sort_worst_first};
use super::signs::Signed;
use super::stationarity::Stationarity;
use super::weak_duality::{WeakDuality, measure_beside};
use crate::check::{Measures, OBJECTIVE_ALLOWANCE, measure};
use crate::compile::Domains;
use crate::error::{Error, Result};
use crate::lagrangian::{DualValue, unit_of};
use crate::linalg::vector::norm_inf;
use crate::model::{Expander, Expr, Multipliers, Point, Problem};
use crate::program::{Candidate, Program};
use crate::solve::Solution;
use crate::solver::{Allowance, Statistics};
use crate::status::objective_allowance;

pub(super) struct Judge<'a> {
    pub(super) problem: &'a Problem,
    /// The problem in numbers, unless that would take auxiliary variables, whose values no claim holds.
    pub(super) stated: Option<Program>,
    /// As [`Program::concavity`].
    pub(super) concavity: f64,
    pub(super) tolerance: f64,
}

impl Judge<'_> {
    pub(super) fn feasibility(&self, x: &[f64]) -> Result<Verification> {
        let problem = self.problem;
        let (point, multipliers) = (Point::from_columns(problem, x.to_vec()), Multipliers::zero(problem));
        let objective = problem.sense().sign() * problem.objective_at(&point)?;
        let measures = match &self.stated {
            // With no objective, a point is optimal if it is feasible.
            Some(stated) => {
                measure(&stated.feasibility(), &Candidate { x: x.to_vec(), ..Candidate::zero(&stated.qp) })?
            }
            None => {
                let check = WeakDuality::new(problem, 1.0)?;
                check.measure(&check.read(point.clone())?, &multipliers, objective, 0.0)
            }
        };
        let unbounded = Measures { objective, ..measures }.with_bound(f64::NEG_INFINITY);
        let solution = Solution::of_parts(point, multipliers, unbounded, Statistics::default());
        self.report(ClaimKind::Feasible, solution, measures.error)
    }

    pub(super) fn optimality(&self, x: &[f64], rows: &[f64], bounds: Option<&[f64]>) -> Result<Verification> {
        let found = self.conditions(x, rows, bounds)?;
        let Some(solution) = found.solution.as_ref().filter(|_| found.is_verified) else { return Ok(found) };
        let is_confirmed = match &self.stated {
            Some(stated) => confirm::by_conditions(stated, solution, self.tolerance)?,
            None => confirm::by_weak_duality(solution, self.tolerance, &Allowance::default())?,
        };
        if is_confirmed
            && self.concavity
                <= objective_allowance(solution.objective().abs().max(unit_of(self.problem)?), self.tolerance)
        {
            return Ok(found);
        }
        let solution = Some(solution.clone().doubted());
        Ok(Verification { is_verified: false, least_tolerance: None, solution, ..found })
    }

    fn conditions(&self, x: &[f64], rows: &[f64], bounds: Option<&[f64]>) -> Result<Verification> {
        let derived = self.pair(x, rows, None)?;
        let (Some(_), Some(solution)) = (bounds, &derived.solution) else { return Ok(derived) };
        // Given multipliers may leave a reduced cost that passes for stationarity, though it is a gap on the way to a far bound.
        let size = solution.objective().abs().max(unit_of(self.problem)?);
        let (hidden, given) = (solution.gap() / size / OBJECTIVE_ALLOWANCE, self.pair(x, rows, bounds)?);
        let least_tolerance = given.least_tolerance.map(|least_tolerance| least_tolerance.max(hidden));
        Ok(match given.is_verified && hidden > self.tolerance {
            true => Verification { least_tolerance, is_verified: false, ..derived },
            false => Verification { least_tolerance, ..given },
        })
    }

    /// Without multipliers for the bounds, each reduced cost is charged to the bound that it points at, however far that is.
    fn pair(&self, x: &[f64], rows: &[f64], bounds: Option<&[f64]>) -> Result<Verification> {
        let (problem, model) = (self.problem, self.problem.model());
        let (point, lagrangian) = (Point::from_columns(problem, x.to_vec()), problem.lagrangian()?);
        let ([lower, upper], unit) = (Expander::new(model).bounds()?, unit_of(problem)?);
        let mut signed = Signed::new(model, [&lower, &upper], rows, bounds);
        let (sign_error, y) = (signed.residual(unit), &mut signed.multipliers);

        let function: Expr = lagrangian.terms(&Multipliers::from_net(problem, y))?.iter().sum();
        let mut gradient = problem.expander_at(&point)?.gradient(&function)?;
        for (j, cost) in gradient.iter_mut().enumerate().filter(|_| bounds.is_none()) {
            let nearest = if *cost < 0.0 { upper[j] } else { lower[j] };
            let noise =
                self.stated.as_ref().map_or(0.0, |stated| reduced_cost_noise(&stated.qp, j, &y[x.len()..]));
            if cost.is_finite() && nearest.is_finite() && (cost.abs() > noise || nearest == x[j]) {
                y[j] = -std::mem::take(cost);
            }
        }

        let multipliers = Multipliers::from_net(problem, y);
        let measures = match &self.stated {
            Some(stated) => measure(stated, &Candidate { x: x.to_vec(), y: y.clone() })?,
            None => {
                // At a kink the derived multipliers rest on one subgradient, which need not be the right one.
                let kept = model.variables.iter().filter(|_| bounds.is_none()).map(|block| block.bounds());
                let bound = match lagrangian
                    .keeping(kept)?
                    .with_tolerance(self.tolerance)?
                    .dual_function(&multipliers)
                {
                    // An infimum that could not be found is no bound.
                    Err(Error::NotOptimal { .. } | Error::Overflow { .. }) => {
                        DualValue::MinusInfinity { direction: None }
                    }
                    bound => bound?,
                };
                measure_beside(&bound, &point, &multipliers, unit)?
            }
        };
        let gradient = Stationarity { function: &function, point: &point, keeps_bounds: bounds.is_none() }
            .refine(gradient)?;
        let solution = Solution::of_parts(point, multipliers, measures, Statistics::default());
        Ok(Verification {
            dual_feasibility: ranked(model, &signed.faults, every),
            stationarity: ranked(model, &gradient, every),
            ..self.report(ClaimKind::Optimal, solution, measures.error.max(sign_error))?
        })
    }

    /// The verdict on a point with this error in all but its rows' own scales, and the bounds and domains that it misses.
    fn report(&self, kind: ClaimKind, solution: Solution, error: f64) -> Result<Verification> {
        let (model, point) = (self.problem.model(), solution.point());
        let error =
            error.max(self.stated.as_ref().map_or(0.0, |stated| row_error(&stated.qp, point.columns())));
        let [violations, _, products] = self.problem.misses_at(point, solution.multipliers())?;
        let (mut broken, mut expander) =
            (ranked(model, &violations, every), self.problem.expander_at(point)?);
        let domains = Domains::of(self.problem)?;
        // The values do not show that the operand of an unused entry is outside its atom's domain.
        let error = error.max(domains.violation(&mut expander) / (1.0 + norm_inf(point.columns())));
        for block in &domains.constraints {
            broken.extend(every(block, &expander.violations(block)?));
        }
        // The edge of an open domain breaks no bound, and nor does a function's own test.
        if broken.is_empty() && !self.problem.objective_at(point)?.is_finite() {
            broken.push(Miss { name: "the domain of the objective".into(), size: f64::INFINITY });
        }
        sort_worst_first(&mut broken);
        Ok(Verification {
            least_tolerance: Some(error),
            primal_feasibility: broken,
            complementarity: if kind == ClaimKind::Optimal {
                ranked(model, &products, every)
            } else {
                Vec::new()
            },
            ..Verification::new(kind, error <= self.tolerance, Some(solution))
        })
    }
}
