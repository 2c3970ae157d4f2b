//! Judges a point: by the optimality conditions if the problem is conic, and otherwise by weak duality.

use super::signs::Signed;
use super::{Judge, Subject, Verification};
use crate::check::{BoundCheck, Measures, measure};
use crate::duality::Lagrangian;
use crate::error::{Error, Result};
use crate::linalg::Threads;
use crate::model::{Expander, Expr, Multipliers, Point};
use crate::program::{Candidate, lower};
use crate::solve::dual_function::unit_of;
use crate::solve::gap::{every, ranked};
use crate::solve::{DualValue, Solution, Statistics, feasibility_of};

/// A bound is given a derived multiplier only within this many times one plus the variable's size. Any further, and noise
/// times the distance would pass for a gap. The slope is left to the test of stationarity instead.
const REACH: f64 = 1e3;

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
                let check = BoundCheck::new(problem, 1.0)?;
                check.measure(&check.read(point.clone())?, &multipliers, objective, 0.0)
            }
        };
        let [violations, ..] = problem.misses_at(&point, &multipliers)?;
        let unbounded = Measures { objective, ..measures }.with_bound(f64::NEG_INFINITY);
        Ok(Verification {
            accuracy: Some(measures.error),
            solution: Some(Solution::of_parts(point, multipliers, unbounded, Statistics::default())),
            feasibility: ranked(problem.model(), &violations, every),
            ..Verification::of(Subject::Feasibility, measures.error <= self.tolerance)
        })
    }

    pub(super) fn optimality(&self, x: &[f64], rows: &[f64], bounds: Option<&[f64]>) -> Result<Verification> {
        let (problem, model) = (self.problem, self.problem.model());
        let (point, lagrangian) = (Point::from_columns(problem, x.to_vec()), problem.lagrangian()?);
        let ([lower, upper], unit) = (Expander::new(model).limits()?, unit_of(problem)?);
        let mut signed = Signed::new(model, [&lower, &upper], rows, bounds);
        let (sign_error, y) = (signed.residual(unit), &mut signed.multipliers);

        let function: Expr = lagrangian.terms(&Multipliers::from_net(problem, y))?.iter().sum();
        let mut slopes = problem.expander_at(&point)?.gradient(&function)?;
        for (j, slope) in slopes.iter_mut().enumerate().filter(|_| bounds.is_none()) {
            let limit = if *slope < 0.0 { upper[j] } else { lower[j] };
            if slope.is_finite() && (limit - x[j]).abs() <= REACH * (1.0 + x[j].abs()) {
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
        let accuracy = measures.error.max(sign_error);
        let [violations, _, products] = problem.misses_at(&point, &multipliers)?;
        let [feasibility, signs, stationarity, complementarity] =
            [violations, signed.faults, slopes, products].map(|sizes| ranked(model, &sizes, every));
        Ok(Verification {
            accuracy: Some(accuracy),
            solution: Some(Solution::of_parts(point, multipliers, measures, Statistics::default())),
            feasibility,
            signs,
            stationarity,
            complementarity,
            ..Verification::of(Subject::Optimality, accuracy <= self.tolerance)
        })
    }

    fn by_weak_duality(
        &self,
        lagrangian: Lagrangian,
        point: &Point,
        multipliers: &Multipliers,
        unit: f64,
    ) -> Result<Measures> {
        let (bound, doubt) = match lagrangian.tolerance(self.tolerance)?.dual_function(multipliers) {
            Ok(DualValue::Finite { value, forgiven, .. }) => (value, forgiven),
            Ok(infinite) => (infinite.value(), 0.0),
            // An infimum that could not be found is no bound.
            Err(Error::NotOptimal { .. }) => (f64::NEG_INFINITY, 0.0),
            Err(error) => return Err(error),
        };
        let check = BoundCheck::new(self.problem, unit)?;
        Ok(check.measure(&check.read(point.clone())?, multipliers, bound, doubt))
    }
}
