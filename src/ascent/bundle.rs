//! The proximal bundle method. Each minimiser gives a plane above the dual function, and the next multipliers maximise
//! the least of those, less a penalty for leaving the best so far. The planes' weights also average the minimisers.

use nalgebra::DMatrix;

use super::space::Tangent;
use super::steps::Climber;
use crate::constraint;
use crate::error::{Error, Result};
use crate::linalg::vector::{add_scaled, dot};
use crate::model::Problem;
use crate::model::expr::functions::sum_squares;
use crate::solve::{Outcome, Stopped, solve_directly};
use crate::status::{Caveat, Status};

/// With more planes than this, the idle ones go, and if need be all are replaced by their weighted sum.
const MOST_PLANES: usize = 100;
const IDLE_WEIGHT: f64 = 1e-7;

/// The centre moves if a step brings the first share of the predicted rise, and the reach doubles from the second on.
const SERIOUS: f64 = 0.1;
const GOOD: f64 = 0.5;

/// What is left of the reach after a step that falls by more than it was to rise.
const RETREAT: f64 = 0.7;

/// The tolerance that the planes' own problem is solved to, and the worst at which its solution still serves.
const PLANES_TOLERANCE: f64 = 1e-11;
const USABLE: f64 = 1e-6;

/// Before the bound is called the best, a reach this many times longer must promise no rise either.
const LAST_REACH: f64 = 100.0;

/// Times that the bound may seem the best while the average of the minimisers catches up.
const ENCORES: usize = 5;

/// A value this many times the objective at any minimiser is taken to be on its way to +∞.
const RUNAWAY: f64 = 1e12;

/// `L(x, ·)`, which is `offset + slopesᵀλ`.
struct Plane {
    offset: f64,
    slopes: Vec<f64>,
    x: Vec<f64>,
}

impl Plane {
    fn of(probe: &Tangent, x: &[f64]) -> Self {
        let offset = probe.value - dot(&probe.supergradient, &probe.lambda);
        Self { offset, slopes: probe.supergradient.clone(), x: x.to_vec() }
    }

    fn at(&self, lambda: &[f64]) -> f64 {
        self.offset + dot(&self.slopes, lambda)
    }

    fn mixture(planes: &[Self], weights: &[f64]) -> Self {
        let mut sum =
            Self { offset: 0.0, slopes: vec![0.0; planes[0].slopes.len()], x: vec![0.0; planes[0].x.len()] };
        for (plane, &weight) in planes.iter().zip(weights) {
            sum.offset += weight * plane.offset;
            add_scaled(&mut sum.slopes, weight, &plane.slopes);
            add_scaled(&mut sum.x, weight, &plane.x);
        }
        sum
    }
}

pub(crate) fn run<C: Climber>(climb: &mut C, start: Vec<f64>) -> Result<C::End> {
    if climb.space().has_cones() {
        return Err(Error::Unsupported {
            what: "a bundle on the multipliers of a cone".into(),
            advice: "keep the cone, or use other steps",
        });
    }
    let (tolerance, mut centre) = (climb.tolerance(), climb.finite_probe(start)?);
    let (mut probe, mut planes, mut average) = (centre.clone(), Vec::new(), None);
    // Steps are measured in the objective's units: each multiplier times the largest slope that it has had.
    let (mut units, mut size) = (vec![0.0_f64; centre.lambda.len()], 1.0_f64);
    let (mut reach, mut encores) = (1.0 + centre.value.abs(), if climb.may_have_gap() { 0 } else { ENCORES });
    loop {
        if let Some(outcome) = climb.record(&probe, average.take())? {
            return Ok(outcome);
        }
        let (x, objective) = climb.minimizer(&probe);
        planes.push(Plane::of(&probe, x));
        units.iter_mut().zip(&probe.supergradient).for_each(|(unit, slope)| *unit = unit.max(slope.abs()));
        size = size.max(objective.abs());
        if centre.value > RUNAWAY * size {
            return climb.stop(Status::Inaccurate).map(|end| climb.noting(end, Some(Caveat::StillRising)));
        }
        let is_level = |rise: f64| rise <= 0.1 * tolerance * (1.0 + centre.value.abs());
        let mut proposal = propose(climb, &centre, &planes, &units, reach)?;
        if proposal.as_ref().is_some_and(|proposal| is_level(proposal.rise)) {
            reach = LAST_REACH * reach.max(1.0 + centre.value.abs());
            proposal = propose(climb, &centre, &planes, &units, reach)?;
        }
        let Some(Proposal { lambda, weights, rise }) = proposal else {
            return climb.stall();
        };
        let mixture = Plane::mixture(&planes, &weights);
        average = Some(mixture.x.clone());
        if is_level(rise) && encores > 0 {
            encores -= 1;
        } else if is_level(rise) {
            let reason = if climb.may_have_gap() { Status::BestBound } else { Status::Inaccurate };
            return climb.record(&centre, average)?.map_or_else(|| climb.stop(reason), Ok);
        }
        if planes.len() >= MOST_PLANES {
            let mut weights = weights.iter();
            planes.retain(|_| weights.next().is_some_and(|&weight| weight > IDLE_WEIGHT));
            planes.drain(..planes.len().saturating_sub(MOST_PLANES - 2));
            planes.push(mixture);
        }
        probe = climb.finite_probe(lambda)?;
        match (probe.value - centre.value) / rise {
            share @ SERIOUS.. => {
                (centre, reach) = (probe.clone(), if share >= GOOD { 2.0 * reach } else { reach })
            }
            ..-1.0 => reach *= RETREAT,
            _ => {}
        }
    }
}

struct Proposal {
    lambda: Vec<f64>,
    /// Of the planes. They add up to 1.
    weights: Vec<f64>,
    /// How far above the centre's value their mixture is there. It bounds what any step within reach can gain.
    rise: f64,
}

/// `None` if the planes' own problem could not be solved.
fn propose(
    climb: &impl Climber,
    centre: &Tangent,
    planes: &[Plane],
    units: &[f64],
    reach: f64,
) -> Result<Option<Proposal>> {
    let (mut model, units) =
        (Problem::new(), Vec::from_iter(units.iter().map(|&unit| if unit > 0.0 { unit } else { 1.0 })));
    let (step, rise) = (model.vector("step", centre.lambda.len()), model.scalar("rise"));
    model.set_bounds(
        step,
        Vec::from_iter(
            climb
                .space()
                .floors()
                .zip(&centre.lambda)
                .zip(&units)
                .map(|((floor, lambda), unit)| (floor - lambda) * unit),
        ),
        f64::INFINITY,
    );
    let slopes = DMatrix::from_fn(planes.len(), centre.lambda.len(), |i, j| planes[i].slopes[j] / units[j]);
    let errors =
        Vec::from_iter(planes.iter().map(|plane| (plane.at(&centre.lambda) - centre.value).max(0.0)));
    let below = model.constrain("planes", constraint!(rise - &slopes * step <= errors));
    model.maximize(rise - sum_squares(step) / (2.0 * reach));
    let mut found = vec![0.0; units.len() + planes.len()];
    let is_found = climb.decide(&mut found, |found| {
        let solution = match solve_directly(&model, &climb.allowance().settings(PLANES_TOLERANCE))? {
            Outcome::Optimal(solution) => solution,
            Outcome::Stopped(Stopped { best, .. }) if best.least_tolerance() <= USABLE => best,
            _ => return Ok(false),
        };
        found.copy_from_slice(&[solution.entries(step)?, solution.multiplier(below)?.as_slice()].concat());
        Ok(true)
    })?;
    if !is_found {
        return Ok(None);
    }
    let (step, weights) = found.split_at(units.len());
    let step = Vec::from_iter(step.iter().zip(&units).map(|(step, unit)| step / unit));
    let (lambda, total) = (climb.space().moved(&centre.lambda, 1.0, &step), weights.iter().sum::<f64>());
    let weights = Vec::from_iter(weights.iter().map(|weight| weight / total));
    let rise = planes.iter().zip(&weights).map(|(plane, weight)| weight * plane.at(&lambda)).sum::<f64>()
        - centre.value;
    Ok(Some(Proposal { lambda, weights, rise }))
}
