//! Shows that the linking constraints cannot be met: at some prices, even the cheapest shares cost more than the limits are worth.

use super::climb::{Climb, ended};
use super::market::Failure;
use crate::check::LEAST_MARGIN;
use crate::compile::conic_form;
use crate::decomposition::block::Block;
use crate::decomposition::verdict::Culprit;
use crate::error::{Error, Result};
use crate::lagrangian::unit_of;
use crate::linalg::vector::{compensated_sum, norm_inf};
use crate::model::Problem;
use crate::model::expr::functions::dot;
use crate::solve::{Outcome, feasibility_of, solve_directly};
use crate::solver::Settings;
use crate::status::{Status, objective_allowance};

/// A price below this share of the largest is taken for noise.
const NOISE: f64 = 1e-9;

/// A block's constraints, and the domain of its objective if that is convex, with no objective.
pub(super) fn constraints_of(Block { problem, .. }: &Block) -> Problem {
    feasibility_of(conic_form(problem).ok().flatten().as_ref().unwrap_or(problem))
}

/// Ends the run as infeasible if these prices show that it is. Each block's least cost counts for as little as its status allows.
pub(super) fn refutes(climb: &mut Climb<'_, '_>, mut prices: Vec<f64>) -> Result<()> {
    let (largest, limits) = (norm_inf(&prices), &climb.market.limits);
    for (k, price) in prices.iter_mut().enumerate() {
        let counts = price.abs() > NOISE * largest && limits[usize::from(*price > 0.0)][k].is_finite();
        *price = if counts { *price / largest } else { 0.0 };
    }
    if norm_inf(&prices) == 0.0 {
        return Ok(());
    }
    let (tolerance, allowance) = (Settings::new().tolerance, climb.budget.allowance().on_one_thread());
    let costs = climb.market.each(|_, member| {
        let mut priced = constraints_of(&member.block);
        priced.minimize(dot(&prices[..], &member.share));
        Ok(match solve_directly(&priced, &allowance.settings(tolerance)) {
            Ok(Outcome::Optimal(least)) if member.share.is_data() => least.objective(),
            Ok(Outcome::Optimal(least)) => {
                least.objective()
                    - 2.0 * objective_allowance(least.objective().abs().max(unit_of(&priced)?), tolerance)
            }
            Ok(_) | Err(Error::Composition { .. } | Error::NotConvex { .. }) => f64::NEG_INFINITY,
            Err(error) => return Err(error),
        })
    })?;
    let least = climb.market.team.total(costs.into_iter().sum());
    let rounding = LEAST_MARGIN * climb.market.support(&prices).map(f64::abs).sum::<f64>();
    if least <= compensated_sum(climb.market.support(&prices)) + rounding {
        return Ok(());
    }
    climb.highest.0 = climb.space.coordinates_of_net(&prices);
    climb.failure =
        Some(Failure { culprit: Culprit::Links, is_infeasible: true, is_unbounded: false, own: None });
    ended(Status::Infeasible)
}
