//! The interior-point method as the driver sees it: when it polishes, when it centres, and what it tries after a stall.

use super::state::Optimality;
use super::{Aim, InteriorPoint, Strategy};
use crate::error::Result;
use crate::kkt::Kkt;
use crate::linalg::vector::norm_inf;
use crate::linalg::{Alarm, Threads};
use crate::method::stepper::{Goal, Patience, Progress, RAY_SUSPICION, Stepper, Suspect};
use crate::program::{Candidate, Qp};
use crate::status::{Algorithm, objective_allowance};

/// Iterations without progress before rays are sought, and before a later strategy is given up.
const FIRST_PATIENCE: usize = 10;
const LATER_PATIENCE: usize = 20;

/// So many iterates may look like rays and fail the check before one is sought, if the last misses by less than this share.
/// With matrices, early iterates often do.
const FALSE_RAYS: usize = 8;
const STRIKING: f64 = 1e-7;

/// A try is costly with matrices, so unless it misses by as little as that, an iterate must miss by this share of the last one tried.
const NEARER_RAY: f64 = 0.5;

/// The primal residual, the dual residual, complementarity and the functions' decrement are only rounding below these levels.
const NOISE: [f64; 4] = [1e-13, 1e-13, 1e-18, 1e-13];

/// Residuals below this are as small as the linear solves can make them.
pub(crate) const CONVERGED: f64 = 1e-12;

/// Polishing is first tried at this error, again each time that the error has fallen to this share, and last at the
/// tolerance. A try costs most of an iteration, and a success saves about two.
const POLISH_FROM: f64 = 1e-4;
const POLISH_AGAIN: f64 = 1e-2;

/// Once the solves show strain, a gap of up to so many tolerances is closed by extrapolation.
const EXTRAPOLATED: f64 = 100.0;

/// The method's own tolerance falls by this factor each time that the check asks for more, down to this least value.
const TIGHTENING: f64 = 1e-2;
const LEAST_TOLERANCE: f64 = 1e-14;

/// Once near the central path, each squares the distance from it.
const MAX_CENTRING_STEPS: usize = 8;

/// With matrices, this many centred points that fail the check show that the solves have no more digits to give.
const MAX_MATRIX_MISSES: usize = 2;

/// Centring ends once the next step would move by less than this many tolerances.
const SETTLED: f64 = 30.0;

/// These may be long or blocked. Later, a move of more than the root of the tolerance is along a face of optima.
const FIRST_CENTRING_STEPS: usize = 2;

/// A later step that goes less than this share of its way ends the centring.
const BLOCKED: f64 = 0.15;

pub(crate) struct PathFollowing<'a> {
    method: InteriorPoint<'a>,
    goal: Goal,
    /// The error at which polishing is next tried.
    polish_below: f64,
    /// `None` until the first strategy has failed, and then the number of other strategies begun.
    fallbacks: Option<usize>,
    centring: Centring,
    /// The errors below which an iterate is tried as a Farkas ray, and as an improving one.
    suspect_below: [f64; 2],
    /// The larger residual of the polished point, while that is on offer.
    polished_residual: Option<f64>,
}

/// Off the central path, a point on a curved boundary is only as accurate as the root of its gap. Centring recovers most of
/// those digits.
#[derive(Default)]
struct Centring {
    steps: usize,
    misses: usize,
    /// Whether a step was blocked, or fell short because its linear solve had no more digits to give.
    has_run_out: bool,
    /// Residuals may have hidden part of the gap, which the next step must then shrink.
    needs_gap: bool,
    /// The relative length of the last step if it was a full one towards the centre, and of the last such step before it.
    moved: Option<f64>,
    moved_before: Option<f64>,
}

impl<'a> PathFollowing<'a> {
    pub(crate) fn new(qp: &'a Qp, goal: Goal, threads: Threads, alarm: Alarm) -> Result<Self> {
        let method = InteriorPoint::new(qp, goal, threads, alarm)?;
        let polish_below = POLISH_FROM.max(goal.tolerance);
        Ok(Self {
            method,
            goal,
            polish_below,
            fallbacks: None,
            centring: Centring::default(),
            suspect_below: [RAY_SUSPICION; 2],
            polished_residual: None,
        })
    }

    /// The multiplications in each of its factorisations, if they are sparse.
    pub(crate) fn sparse_flops(&self) -> Option<f64> {
        self.method.newton.kkt.sparse_flops()
    }

    pub(crate) fn optimality(&self) -> Optimality {
        self.method.optimality
    }

    fn point(&self) -> Candidate {
        let mut point = Candidate::default();
        self.method.write_point(&mut point);
        point
    }
}

impl Stepper for PathFollowing<'_> {
    fn algorithm(&self) -> Algorithm {
        Algorithm::InteriorPoint
    }

    fn patience(&self) -> Patience {
        let steps = if self.fallbacks.is_none() { FIRST_PATIENCE } else { LATER_PATIENCE };
        let Optimality { farkas_error, improving_error, .. } = self.method.optimality;
        let is_striking = farkas_error.min(improving_error) < STRIKING && !self.method.qp.has_matrix();
        let false_rays = is_striking.then_some(FALSE_RAYS);
        Patience { steps, growth: 0, improvement: 0.8, false_rays }
    }

    fn start(&mut self) -> Result<bool> {
        self.method.restart(Strategy::FIRST)
    }

    fn step(&mut self, _most: usize) -> Result<Option<usize>> {
        Ok(self.method.step(Aim::Optimum)?.then_some(1))
    }

    fn progress(&self) -> Progress {
        let now = &self.method.optimality;
        let measures = [now.primal_residual, now.dual_residual, now.complementarity, now.decrement];
        Progress {
            error: if self.goal.is_feasibility { now.primal_residual } else { now.error(self.goal.unit) },
            measures: std::array::from_fn(|k| measures[k].max(NOISE[k])),
            starts: self.method.later_starts,
        }
    }

    fn write_point(&self, point: &mut Candidate) {
        self.method.write_point(point);
    }

    /// The last direction tends to a ray sooner than the iterate does.
    fn suspected_rays(&mut self) -> Vec<Suspect> {
        let (now, mut suspects) = (&self.method.optimality, Vec::new());
        let errors = [now.farkas_error, now.improving_error];
        let [is_farkas, is_improving] = [0, 1].map(|kind| {
            let is_suspect = errors[kind] < self.suspect_below[kind];
            if is_suspect && self.method.qp.has_matrix() {
                self.suspect_below[kind] = (NEARER_RAY * errors[kind]).max(STRIKING);
            }
            is_suspect
        });
        if is_farkas {
            let step = Candidate { y: self.method.last_direction().y, ..self.point() };
            suspects.extend([self.point(), step].map(Suspect::Farkas));
        }
        if is_improving {
            suspects.extend([self.point().x, self.method.last_direction().x].map(Suspect::Improving));
        }
        suspects
    }

    fn polish(&mut self) -> Option<Candidate> {
        self.polished_residual = None;
        let (error, Goal { tolerance, unit, .. }) = (self.progress().error, self.goal);
        let is_feasible = self.method.optimality.residual() <= tolerance;
        if self.method.newton.kkt.has_strained
            && is_feasible
            && (tolerance..EXTRAPOLATED * tolerance).contains(&error)
        {
            return self.method.extrapolated();
        } else if !(error <= self.polish_below && self.method.can_polish()) {
            return None;
        }
        self.polish_below = if error <= tolerance { -1.0 } else { (POLISH_AGAIN * error).max(tolerance) };
        let reached = self.method.polish().filter(|reached| reached.error(unit) <= tolerance);
        self.polished_residual = reached.map(|reached| reached.residual());
        let polished = reached.map(|_| self.point());
        self.method.unpolish();
        polished
    }

    fn tighten(&mut self) {
        self.method.tolerance =
            (TIGHTENING * self.method.tolerance).max(LEAST_TOLERANCE.min(self.goal.tolerance));
    }

    /// Without cones, Newton's method otherwise takes its residuals down to rounding, and a run that has stalled gets no such
    /// benefit of the doubt. With cones, removing them must not raise the primal objective much, nor lower the dual.
    fn finds_dependence(&mut self, is_real: &dyn Fn(&Candidate, &Candidate) -> bool) -> Option<bool> {
        let (now, Goal { tolerance, unit, .. }) = (self.method.optimality, self.goal);
        if self.method.qp.cones.is_empty() || !self.method.qp.smooth.is_empty() {
            let residual = self.polished_residual.unwrap_or(now.residual());
            return (residual <= CONVERGED && self.fallbacks.is_none()).then_some(false);
        }
        let allowance = objective_allowance(unit.min(1.0) + now.objective.abs(), tolerance);
        let rounding = CONVERGED.max(self.method.dual_rounding());
        let found = self.method.remove_residuals().map(|exact| {
            let primal = exact.objective - now.objective;
            let is_far = primal.max(exact.signed_gap - primal) > allowance && !self.goal.is_feasibility;
            // A wrong guess at the face can leave more than the iterate has, which is then the better witness.
            let stays_in_columns = exact.dual_residual.min(now.dual_residual) > rounding;
            let stays_in_rows = exact.primal_residual.min(now.primal_residual) > CONVERGED
                && is_real(&self.point(), &self.method.violations());
            is_far || stays_in_columns || stays_in_rows
        });
        self.method.unpolish();
        found
    }

    /// With cones, or after polishing, the factors are already those of the face.
    fn lend_face(&mut self, point: &Candidate, borrower: &mut dyn FnMut(&mut Kkt<'_>)) {
        let (qp, kkt) = (self.method.qp, &mut self.method.newton.kkt);
        let is_factored = self.polished_residual.take().is_some() || !qp.cones.is_empty();
        if qp.smooth.is_empty() && (is_factored || kkt.factor_on_face(&qp.binding(point)).is_ok()) {
            borrower(kkt);
        }
    }

    fn wants_centring(&mut self, has_passed: bool) -> bool {
        let (qp, centring) = (self.method.qp, &mut self.centring);
        (centring.needs_gap, centring.misses) = (!has_passed, centring.misses + usize::from(!has_passed));
        let is_settled = centring.moved.take().filter(|_| has_passed).is_some_and(|moved| {
            // The next move would shrink at least as this one did.
            let ratio = centring.moved_before.replace(moved).map(|before| moved / before);
            let is_along_face = ratio >= Some(1.0)
                || (ratio.is_some()
                    && centring.steps > FIRST_CENTRING_STEPS
                    && moved > self.goal.tolerance.sqrt());
            moved * ratio.unwrap_or(1.0) <= SETTLED * self.goal.tolerance || is_along_face
        });
        let is_spent = centring.has_run_out
            || centring.steps == MAX_CENTRING_STEPS
            || (qp.has_matrix() && centring.misses == MAX_MATRIX_MISSES);
        !(qp.is_polyhedral() || is_settled || is_spent)
    }

    fn centre(&mut self) -> Result<bool> {
        let (before, aim) = (self.point(), if self.centring.needs_gap { Aim::Optimum } else { Aim::Centre });
        let has_stepped = self.method.step(aim)?;
        let distance = |old: &[f64], new: &[f64]| {
            old.iter().zip(new).map(|(old, new)| (old - new).abs()).fold(0.0, f64::max)
                / (1.0 + norm_inf(new))
        };
        let (after, length) = (self.point(), self.method.optimality.step_length);
        self.centring.steps += 1;
        self.centring.has_run_out = (length < BLOCKED && self.centring.steps > FIRST_CENTRING_STEPS)
            || (length < 1.0 && self.method.misses.largest() > 1.0);
        self.centring.moved = (aim == Aim::Centre && length == 1.0)
            .then(|| distance(&before.x, &after.x).max(distance(&before.y, &after.y)));
        Ok(has_stepped)
    }

    /// A first stall gets more patience. After that the method starts again with each of the other strategies.
    fn retry(&mut self, has_stalled: bool) -> Result<bool> {
        self.polish_below = POLISH_FROM.max(self.goal.tolerance);
        if self.fallbacks.is_none() && has_stalled {
            self.fallbacks = Some(0);
            return Ok(true);
        }
        for (k, &strategy) in Strategy::FALLBACKS.iter().enumerate().skip(self.fallbacks.unwrap_or(0)) {
            self.fallbacks = Some(k + 1);
            (self.method.tolerance, self.suspect_below) = (self.goal.tolerance, [RAY_SUSPICION; 2]);
            if self.method.restart(strategy)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
