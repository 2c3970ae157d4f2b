//! A primal-dual interior-point method for convex quadratic and conic programs.
//!
//! It follows the central path from an infeasible start. Bounds and two-sided rows stay native.

mod accuracy;
mod direction;
mod embedding;
mod newton;
mod nonlinear;
mod polish;
mod regularisation;
mod sides;
mod start;
mod state;
mod stepper;

use embedding::Embedding;
use newton::Newton;
use regularisation::Regularisation;
use sides::Sides;
use state::{Iterate, Optimality, Residuals};
pub(crate) use stepper::{CONVERGED, PathFollowing};

use crate::cone::Space;
use crate::error::Result;
use crate::kkt::Misses;
use crate::linalg::vector::all_finite;
use crate::linalg::{Alarm, Threads};
use crate::method::stepper::Goal;
use crate::program::{Candidate, Qp};

/// The share of the way to the boundary that a step goes: the least, the usual and the most. Without cones it
/// rises as complementarity vanishes. With them it falls as the step to the boundary does, so that the next step is not
/// blocked.
const FRACTION_TO_BOUNDARY: [f64; 3] = [0.9, 0.99, 0.9995];

/// Without cones, a step that is blocked at once stays this much further from the boundary than a full one.
const SHYNESS: f64 = 0.05;

/// The shares of a step that are tried in turn.
const RETREATS: [f64; 6] = [1.0, 0.9, 0.75, 0.5, 0.25, 0.1];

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
    /// The [embedding] takes more steps on most programs, but copes with those that have no interior.
    is_embedded: bool,
}

impl Strategy {
    const FIRST: Self = Self { regularisation: 1e-10, equal_steps: false, is_embedded: false };

    /// What to try when that fails: the embedding, a more exact Newton step, and a more stable one.
    const FALLBACKS: [Self; 3] = [
        Self { equal_steps: true, is_embedded: true, ..Self::FIRST },
        Self { regularisation: 1e-13, equal_steps: true, ..Self::FIRST },
        Self { regularisation: 1e-8, equal_steps: true, ..Self::FIRST },
    ];
}

struct InteriorPoint<'a> {
    qp: &'a Qp,
    /// The tolerance falls if the check asks for more. The unit stands for 1 beside the objective.
    tolerance: f64,
    unit: f64,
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
    /// Whether the cones' residuals are there on purpose.
    is_widened: bool,
    /// How many steps in a row have been blocked at once, and how often that has led to a start further out.
    blocked_steps: usize,
    later_starts: usize,
    trial: Iterate,
    /// The change in `s∘z` that a direction aims for.
    change: Vec<f64>,
    /// Of the linear solve for that direction.
    misses: Misses,
    embedding: Option<Embedding>,
}

impl<'a> InteriorPoint<'a> {
    /// Orders, analyses and allocates. There is no iterate until [`Self::restart`].
    fn new(qp: &'a Qp, goal: Goal, threads: Threads, alarm: Alarm) -> Result<Self> {
        let sides = Sides::of(qp);
        let [point, direction, trial] = [(); 3].map(|()| Iterate::zero(qp, &sides));
        Ok(Self {
            qp,
            tolerance: goal.tolerance,
            unit: goal.unit.min(1.0),
            misses: Misses::default(),
            embedding: None,
            strategy: Strategy::FIRST,
            newton: Newton::new(qp, &sides, threads, alarm)?,
            regularisation: Regularisation::new(Strategy::FIRST.regularisation),
            point,
            residuals: Residuals::new(qp, &sides),
            optimality: Optimality::default(),
            direction,
            has_stepped: false,
            is_widened: false,
            blocked_steps: 0,
            later_starts: 0,
            trial,
            change: vec![0.0; sides.len()],
            sides,
        })
    }

    /// Goes to the starting point. Here and in [`Self::step`], `false` means that the method can go no further,
    /// and an error is the fault of one of the user's functions.
    fn restart(&mut self, strategy: Strategy) -> Result<bool> {
        (self.strategy, self.regularisation) = (strategy, Regularisation::new(strategy.regularisation));
        (self.has_stepped, self.is_widened, self.blocked_steps) = (false, false, 0);
        let has_started = self.start()? && self.assess(f64::INFINITY, 0.0)?;
        let is_embedded = strategy.is_embedded && self.sides.smooth.is_empty() && self.sides.len() > 0;
        self.embedding = is_embedded.then(|| Embedding::new(&self.point, self.optimality.complementarity));
        Ok(has_started)
    }

    fn step(&mut self, aim: Aim) -> Result<bool> {
        self.widen_cones();
        self.newton.scale_cones_at(&self.sides, &self.point);
        self.spare_residuals();
        if !self.find_usable_direction(aim) {
            return Ok(false);
        }
        self.adapt_regularisation();
        let mut lengths = self.step_lengths();
        if self.is_cramped(lengths) {
            self.start_further_out();
            return self.assess(0.0, 0.0);
        }
        if let Some(embedding) = &mut self.embedding {
            let step = embedding.normalise(&self.point, &mut self.direction, lengths.0);
            lengths = (step, step);
        }
        let Some(mut lengths) = self.confirmed(lengths) else { return Ok(false) };
        self.embedding.iter_mut().for_each(|embedding| embedding.advance(lengths.0));
        if !self.sides.smooth.is_empty() {
            let Some(length) = self.trusted(lengths.0)? else { return Ok(false) };
            lengths = (length, length);
        }
        self.has_stepped = true;
        self.point.advance(self.qp.columns(), lengths, &self.direction);
        for (cone, span) in &self.sides.cones {
            cone.keep_inside(&mut self.point.s[span.clone()]);
            cone.keep_inside(&mut self.point.z[span.clone()]);
        }
        self.assess(self.curvature(), lengths.0.min(lengths.1))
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

    /// Shortens the steps until the matrices, whose steps to the boundary are only estimated, agree that they end inside.
    fn confirmed(&mut self, (primal, dual): (f64, f64)) -> Option<(f64, f64)> {
        let ends_inside = |&(primal, dual): &(f64, f64)| {
            self.newton.kkt.blocks.list.iter_mut().zip(&self.sides.cones).all(|(block, (_, span))| {
                let ((s, z), (ds, dz)) = (self.point.sides(span), self.direction.sides(span));
                block.confirms(Space::Primal, s, primal, ds) && block.confirms(Space::Dual, z, dual, dz)
            })
        };
        let mut retreats = RETREATS.into_iter().map(|share| (share * primal, share * dual));
        if self.sides.has_matrix { retreats.find(ends_inside) } else { retreats.next() }
    }

    fn assess(&mut self, decrement: f64, step_length: f64) -> Result<bool> {
        self.linearise()?;
        let optimality =
            self.residuals.update(self.qp, &self.sides, &self.point, &self.newton.kkt.blocks.tangents);
        self.optimality = Optimality {
            decrement: if self.sides.smooth.is_empty() { 0.0 } else { decrement },
            step_length,
            ..optimality
        };
        let is_finite = all_finite(&self.residuals.equations) && self.optimality.gap.is_finite();
        Ok(is_finite)
    }
}
