//! What the dual function is charged for forgiven reduced costs, so that its value stays a lower bound.
//!
//! Let `x̂` minimise the Lagrangian once the reduced costs `sⱼ` are taken for zero. Then
//! `L(x) ≥ L(x̂) − Σ|sⱼ|·|xⱼ − x̂ⱼ|` at every `x`, and at a solution `x*` of the problem the left side is at most the
//! optimal value. So the sum at `x*` is subtracted. A reduced cost that is small beside its own terms says nothing of how
//! far away `x*` is: the variable's bounds may, and otherwise a solve does.

use super::coefficients::Coefficients;
use super::infimum::{Forgiven, Minimum, solve_closely};
use super::once::cached;
use super::{Lagrangian, Primal};
use crate::error::{Error, Result};
use crate::model::{Expander, Multipliers, Sense};
use crate::solve::{Outcome, Solution, solve_directly};
use crate::solver::{Allowance, Settings};

/// A charge below this share of the value is not worth a solve to lessen.
const SLIGHT: f64 = 1e-9;

impl Lagrangian {
    /// At least what the reduced costs gain between the minimiser and a solution. It is infinite if no solution is known to
    /// be within reach.
    pub(super) fn charge(&self, minimum: &Minimum, at: &Coefficients, allowance: &Allowance) -> Result<f64> {
        let (minimizer, size) = (&minimum.x, at.unit + minimum.value.abs());
        if minimum.chargeable(at).next().is_none() {
            return Ok(0.0);
        }
        let within = |lower: &[f64], upper: &[f64]| -> f64 {
            let gain = |cost: &Forgiven| {
                let j = cost.column;
                let distances = [minimizer[j] - lower[j], upper[j] - minimizer[j]];
                let sides = cost.rates.into_iter().zip(distances).filter(|side| side.0 > 0.0);
                sides.fold(0.0, |most: f64, (rate, distance)| most.max(rate * distance))
            };
            minimum.chargeable(at).map(gain).sum()
        };
        let [lower, upper] = Expander::new(self.problem.model()).bounds()?;
        let by_bounds = within(&lower, &upper);
        // With a minimiser of the user's, the problem that is meant is not the one that is stated.
        if by_bounds <= SLIGHT * size || !self.oracles.is_empty() {
            return Ok(by_bounds);
        }
        Ok(match cached(&self.primal, || self.solve_primal(allowance))? {
            Primal::Solved(x) => within(x, x),
            // Every number is below an optimal value of +∞.
            Primal::Infeasible => 0.0,
            Primal::Unsolved => by_bounds,
        })
    }

    /// The sum of the infima of the objective and of each constraint's term, if all are found. It is below the infimum of their
    /// sum and forgives nothing, so it serves where no solve finds a solution, as when a problem has a duality gap.
    pub(super) fn termwise_bound(
        &self,
        multipliers: &Multipliers,
        allowance: &Allowance,
    ) -> Result<Option<f64>> {
        let (mut rest, mut total) = (self.problem.clone(), 0.0);
        self.kept.restrict(rest.edit(), true);
        for term in self.terms(multipliers)?.into_iter().filter(|term| !term.is_zero()) {
            rest.optimize(Sense::Minimize, term);
            let Ok(Outcome::Optimal(least)) = solve_closely(&rest, allowance) else { return Ok(None) };
            total += least.objective().min(least.dual_objective());
        }
        Ok(Some(total))
    }

    /// A solve that was cut off is an error, so that it is not remembered.
    fn solve_primal(&self, allowance: &Allowance) -> Result<Primal> {
        Ok(match solve_directly(&self.problem, &allowance.settings(Settings::new().tolerance)) {
            Ok(Outcome::Optimal(solution)) => Primal::Solved(readings(&solution)?),
            Ok(Outcome::Infeasible(_)) => Primal::Infeasible,
            Ok(outcome) if outcome.status().is_cut_off() => {
                return Err(Error::NotOptimal { status: outcome.status(), caveat: None });
            }
            // It is unbounded, not convex, or too hard.
            _ => Primal::Unsolved,
        })
    }
}

/// What each reduced cost multiplies: a variable's entries, and a feature vector's values at its points.
fn readings(solution: &Solution) -> Result<Vec<f64>> {
    let (model, mut x) = (solution.point().problem().model(), solution.point().columns().to_vec());
    for (index, feature) in model.features.iter().enumerate() {
        let own = &mut x[model.feature_columns(index)];
        own.copy_from_slice(&feature.gram.times(own)?);
    }
    Ok(x)
}
