//! Judges a point: by the optimality conditions if the problem is conic, and otherwise by weak duality.

use super::cancellation::{row_error, slope_noise};
use super::domains::Domains;
use super::gap::{Miss, every, ranked, sort_worst_first};
use super::signs::Signed;
use super::weak_duality::WeakDuality;
use super::{ClaimKind, Judge, Verification, confirm};
use crate::check::{Measures, OBJECTIVE_ALLOWANCE, measure, objective_allowance};
use crate::compile::lower;
use crate::error::{Error, Result};
use crate::lagrangian::{DualValue, Lagrangian, unit_of};
use crate::linalg::Threads;
use crate::model::{Expander, Expr, Multipliers, Point};
use crate::program::Candidate;
use crate::solve::{Solution, feasibility_of};
use crate::solver::{Allowance, Statistics};

impl Judge<'_> {
    pub(super) fn feasibility(&self, x: &[f64]) -> Result<Verification> {
        let problem = self.problem;
        let (point, multipliers) = (Point::from_columns(problem, x.to_vec()), Multipliers::zero(problem));
        let objective = problem.sense().sign() * problem.objective_at(&point)?;
        let measures = match self.stated {
            // With no objective, a point is optimal if it is feasible.
            Some(_) => measure(
                &lower(feasibility_of(problem).checked()?, Threads::All)?.unchecked(),
                &Candidate { x: x.to_vec(), y: vec![0.0; multipliers.lower.len()] },
            )?,
            None => {
                let check = WeakDuality::new(problem, 1.0)?;
                check.measure(&check.read(point.clone())?, &multipliers, objective, 0.0)
            }
        };
        let [violations, ..] = problem.misses_at(&point, &multipliers)?;
        let unbounded = Measures { objective, ..measures }.with_bound(f64::NEG_INFINITY);
        let (least_tolerance, primal_feasibility) =
            (measures.error.max(self.row_error(x)), self.broken(&point, &violations)?);
        Ok(Verification {
            least_tolerance: Some(least_tolerance),
            solution: Some(Solution::of_parts(point, multipliers, unbounded, Statistics::default())),
            primal_feasibility,
            ..Verification::of(ClaimKind::Feasible, least_tolerance <= self.tolerance)
        })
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
        let ([lower, upper], unit) = (Expander::new(model).limits()?, unit_of(problem)?);
        let mut signed = Signed::new(model, [&lower, &upper], rows, bounds);
        let (sign_error, y) = (signed.residual(unit), &mut signed.multipliers);

        let function: Expr = lagrangian.terms(&Multipliers::from_net(problem, y))?.iter().sum();
        let mut slopes = problem.expander_at(&point)?.gradient(&function)?;
        for (j, slope) in slopes.iter_mut().enumerate().filter(|_| bounds.is_none()) {
            let limit = if *slope < 0.0 { upper[j] } else { lower[j] };
            let noise = self.stated.as_ref().map_or(0.0, |stated| slope_noise(&stated.qp, j, &y[x.len()..]));
            if slope.is_finite() && limit.is_finite() && (slope.abs() > noise || limit == x[j]) {
                y[j] = -std::mem::take(slope);
            }
        }

        let multipliers = Multipliers::from_net(problem, y);
        let measures = match &self.stated {
            Some(stated) => measure(stated, &Candidate { x: x.to_vec(), y: y.clone() })?,
            None => {
                // At a kink the derived multipliers rest on one subgradient, which need not be the right one.
                let kept = model.variables.iter().filter(|_| bounds.is_none()).map(|block| block.bounds());
                self.by_weak_duality(lagrangian.keeping(kept)?, &point, &multipliers, unit)?
            }
        };
        let least_tolerance = measures.error.max(sign_error).max(self.row_error(x));
        let [violations, _, products] = problem.misses_at(&point, &multipliers)?;
        let primal_feasibility = self.broken(&point, &violations)?;
        let [dual_feasibility, stationarity, complementarity] =
            [signed.faults, slopes, products].map(|sizes| ranked(model, &sizes, every));
        Ok(Verification {
            least_tolerance: Some(least_tolerance),
            solution: Some(Solution::of_parts(point, multipliers, measures, Statistics::default())),
            primal_feasibility,
            dual_feasibility,
            stationarity,
            complementarity,
            ..Verification::of(ClaimKind::Optimal, least_tolerance <= self.tolerance)
        })
    }

    fn row_error(&self, x: &[f64]) -> f64 {
        self.stated.as_ref().map_or(0.0, |stated| row_error(&stated.qp, x))
    }

    /// The limits with these violations, and the domains that the point is outside, worst first.
    fn broken(&self, point: &Point, violations: &[f64]) -> Result<Vec<Miss>> {
        let (domains, mut expander) = (Domains::of(self.problem)?, self.problem.expander_at(point)?);
        let mut misses = ranked(self.problem.model(), violations, every);
        for block in &domains.limits {
            let excesses =
                expander.excesses(block)?.into_iter().map(|(below, above)| below.max(above).max(0.0));
            misses.extend(every(block, &Vec::from_iter(excesses)));
        }
        // The edge of an open domain breaks no limit, and nor does a function's own test.
        if misses.is_empty() && !self.problem.objective_at(point)?.is_finite() {
            misses.push(Miss { name: "the domain of the objective".into(), size: f64::INFINITY });
        }
        sort_worst_first(&mut misses);
        Ok(misses)
    }

    fn by_weak_duality(
        &self,
        lagrangian: Lagrangian,
        point: &Point,
        multipliers: &Multipliers,
        unit: f64,
    ) -> Result<Measures> {
        let (bound, doubt) = match lagrangian.with_tolerance(self.tolerance)?.dual_function(multipliers) {
            Ok(DualValue::Finite { value, forgiven, .. }) => (value, forgiven),
            Ok(infinite) => (infinite.value(), 0.0),
            // An infimum that could not be found is no bound.
            Err(Error::NotOptimal { .. } | Error::Overflow { .. }) => (f64::NEG_INFINITY, 0.0),
            Err(error) => return Err(error),
        };
        let check = WeakDuality::new(self.problem, unit)?;
        Ok(check.measure(&check.read(point.clone())?, multipliers, bound, doubt))
    }
}
