//! A primal-dual interior-point method for convex quadratic and conic programs.
//!
//! It follows the central path from an infeasible start. Bounds and two-sided rows stay native.

mod direction;
mod newton;
mod nonlinear;
mod polish;
mod regularisation;
mod sides;
mod start;
mod state;
mod stepper;

use direction::USABLE_ERROR;
use newton::Newton;
use regularisation::Regularisation;
use sides::Sides;
use state::{Iterate, Optimality, Residuals};
pub(crate) use stepper::PathFollowing;

use crate::cone::Space;
use crate::error::Result;
use crate::linalg::vector::{abs_dot, all_finite};
use crate::linalg::{Alarm, Threads};
use crate::program::{Candidate, Qp};

/// The share of the way to the boundary that a step goes: the least, the usual and the most. Without cones it
/// rises as complementarity vanishes. With them it falls as the step to the boundary does, so that the next step is not
/// blocked.
const FRACTION_TO_BOUNDARY: [f64; 3] = [0.9, 0.99, 0.9995];

/// Without cones, a step that is blocked at once stays this much further from the boundary than a full one.
const SHYNESS: f64 = 0.05;

/// The shares of a step that are tried in turn, when the step to the boundary was only estimated.
const RETREATS: [f64; 6] = [1.0, 0.9, 0.75, 0.5, 0.25, 0.1];

/// How often one step may raise the regularisation, and after how many it raises both sides alike.
const MAX_RETRIES: usize = 12;
const TILTED_RETRIES: usize = 3;

/// A solve whose error is this large has met pivots of the wrong sign, and not only inaccurate ones.
const BLOWN_UP: f64 = 1e8;

/// Where a step heads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Aim {
    Optimum,
    /// The central path, at the present gap.
    Centre,
}

/// A way to run the method.
#[derive(Clone, Copy, Debug)]
struct Strategy {
    /// The usual level of regularisation, in a program whose entries are about 1.
    regularisation: f64,
    /// Separate steps are longer, but with a Hessian they can raise the dual residual.
    equal_steps: bool,
}

impl Strategy {
    const FIRST: Self = Self { regularisation: 1e-10, equal_steps: false };

    /// What to try when that fails: a more exact Newton step, then a more stable one.
    const FALLBACKS: [Self; 2] =
        [Self { regularisation: 1e-13, equal_steps: true }, Self { regularisation: 1e-8, equal_steps: true }];
}

struct InteriorPoint<'a> {
    qp: &'a Qp,
    tolerance: f64,
    strategy: Strategy,
    sides: Sides,
    newton: Newton<'a>,
    regularisation: Regularisation,
    point: Iterate,
    residuals: Residuals,
    optimality: Optimality,
    direction: Iterate,
    /// Whether that is the direction of the step that led to the point.
    has_stepped: bool,
    trial: Iterate,
    /// The change in `s∘z` that a direction aims for.
    change: Vec<f64>,
}

impl<'a> InteriorPoint<'a> {
    /// Orders, analyses and allocates. There is no iterate until [`Self::restart`].
    fn new(qp: &'a Qp, tolerance: f64, threads: Threads, alarm: Alarm) -> Result<Self> {
        let sides = Sides::of(qp);
        let zero = Iterate::zero(qp, &sides);
        Ok(Self {
            qp,
            tolerance,
            strategy: Strategy::FIRST,
            newton: Newton::new(qp, &sides, threads, alarm)?,
            regularisation: Regularisation::new(Strategy::FIRST.regularisation),
            point: zero.clone(),
            residuals: Residuals::new(qp, &sides),
            optimality: Optimality::default(),
            direction: zero.clone(),
            has_stepped: false,
            trial: zero,
            change: vec![0.0; sides.len()],
            sides,
        })
    }

    /// Goes to the starting point. Here and in [`Self::step`], `false` means that the method can go no further,
    /// and an error is the fault of one of the user's functions.
    fn restart(&mut self, strategy: Strategy) -> Result<bool> {
        (self.strategy, self.regularisation) = (strategy, Regularisation::new(strategy.regularisation));
        self.has_stepped = false;
        if self.start()? { self.assess(f64::INFINITY, false) } else { Ok(false) }
    }

    fn step(&mut self, aim: Aim) -> Result<bool> {
        self.newton.scale_cones_at(&self.sides, &self.point);
        if !self.find_usable_direction(aim) {
            return Ok(false);
        }
        self.adapt_regularisation();
        let Some(mut lengths) = self.confirmed(self.step_lengths()) else { return Ok(false) };
        if !self.sides.smooth.is_empty() {
            let Some(length) = self.trusted(lengths.0)? else { return Ok(false) };
            lengths = (length, length);
        }
        self.has_stepped = true;
        self.point.advance(self.qp.columns(), lengths, &self.direction);
        self.assess(self.curvature(), lengths == (1.0, 1.0))
    }

    /// Copies the iterate out, with `x` moved inside its bounds.
    fn write_point(&self, candidate: &mut Candidate) {
        candidate.x.clear();
        let (x, limits) = (&self.point.xy[..self.qp.columns()], self.qp.lower.iter().zip(&self.qp.upper));
        candidate.x.extend(x.iter().zip(limits).map(|(x, (&lower, &upper))| x.max(lower).min(upper)));
        candidate.y.clone_from(&self.residuals.multipliers);
    }

    /// The last direction. If there is no optimum, it tends to a ray sooner than the iterate does.
    fn last_direction(&self) -> Candidate {
        let mut y = vec![0.0; self.qp.lower.len()];
        self.direction.net_multipliers(&self.sides, &mut y);
        Candidate { x: self.direction.xy[..self.qp.columns()].to_vec(), y }
    }

    fn find_usable_direction(&mut self, aim: Aim) -> bool {
        let mut retries = 0..=MAX_RETRIES;
        loop {
            let factored = self.newton.factor_at(&self.sides, &self.point, self.regularisation);
            let error = factored.map_or(f64::INFINITY, |()| self.find_direction(aim));
            if error <= USABLE_ERROR || (error.is_finite() && self.regularisation.is_stable()) {
                return true;
            }
            if self.newton.kkt.alarm.has_rung() {
                return false;
            }
            if !(error > BLOWN_UP && self.sides.has_matrix() && self.regularisation.inflate()) {
                let Some(retry) = retries.next() else { return false };
                self.regularisation.raise(retry >= TILTED_RETRIES);
            }
        }
    }

    fn step_lengths(&self) -> (f64, f64) {
        let [least, usual, most] = FRACTION_TO_BOUNDARY;
        if self.sides.cones.is_empty() {
            let fraction = (1.0 - self.optimality.complementarity).clamp(usual, most);
            let step = |longest: f64| ((fraction - SHYNESS * (1.0 - longest.min(1.0))) * longest).min(1.0);
            let (primal, dual) = self.steps_to_boundary(&self.direction, fraction.recip());
            return (step(primal), step(dual));
        }
        let (primal, dual) = self.steps_to_boundary(&self.direction, usual.recip());
        let fraction = least + (usual - least) * primal.min(dual).min(1.0);
        ((fraction * primal).min(1.0), (fraction * dual).min(1.0))
    }

    /// Shortens the steps until the cones agree that they end inside.
    fn confirmed(&mut self, (primal, dual): (f64, f64)) -> Option<(f64, f64)> {
        let ends_inside = |&(primal, dual): &(f64, f64)| {
            self.newton.kkt.blocks.list.iter_mut().zip(&self.sides.cones).all(|(block, (_, span))| {
                let ((s, z), (ds, dz)) = (self.point.sides(span), self.direction.sides(span));
                block.confirms(Space::Primal, s, primal, ds) && block.confirms(Space::Dual, z, dual, dz)
            })
        };
        RETREATS.into_iter().map(|share| (share * primal, share * dual)).find(ends_inside)
    }

    fn adapt_regularisation(&mut self) {
        let (n, point, direction) = (self.qp.columns(), &self.point, &self.direction);
        // The gap that is left, but no less than a tenth of the gap that will do.
        let wanted = 0.1 * self.tolerance * (1.0 + self.optimality.objective.abs());
        let gap = wanted.max(self.optimality.complementarity * self.sides.degree as f64);
        let of_equalities: f64 = self
            .sides
            .equalities
            .iter()
            .map(|rows| abs_dot(&point.xy[rows.clone()], &direction.xy[rows.clone()]))
            .sum();
        let dual_motion = of_equalities + abs_dot(&point.z, &direction.z);
        self.regularisation.adapt(abs_dot(&point.xy[..n], &direction.xy[..n]) / gap, dual_motion / gap);
    }

    fn assess(&mut self, decrement: f64, was_full_step: bool) -> Result<bool> {
        self.linearise()?;
        let optimality =
            self.residuals.update(self.qp, &self.sides, &self.point, &self.newton.kkt.blocks.tangents);
        self.optimality = Optimality {
            decrement: if self.sides.smooth.is_empty() { 0.0 } else { decrement },
            was_full_step,
            ..optimality
        };
        let is_finite = all_finite(&self.residuals.equations) && self.optimality.gap.is_finite();
        Ok(is_finite)
    }
}
