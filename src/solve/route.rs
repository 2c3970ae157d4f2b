//! The chain from a stated problem to the program that a method works on, and back to the checker.

use super::bridge::Bridge;
use super::{Solution, Statistics};
use crate::check::{
    BackwardError, Cancellation, Rigour, is_farkas_ray, is_improving_ray, is_slight, make_complementary,
    measure, measure_as_stated, objective_unit,
};
use crate::duality::Dual;
use crate::error::Result;
use crate::linalg::Threads;
use crate::linalg::vector::norm_inf;
use crate::model::{Point, Problem};
use crate::program::{Candidate, Kind, Presolve, Program, Qp, Reduced, Reduction, SmoothRow, lower};

/// A computed ray has noise where it should be zero, and an equation made of noise alone does not
/// cancel. So entries below each of these shares of the largest are dropped in turn.
const NOISE_LEVELS: [f64; 5] = [0.0, 1e-13, 1e-11, 1e-9, 1e-6];

/// A ray of the stated problem that has passed the check.
pub(super) enum Ray {
    Farkas(Vec<f64>),
    Improving(Vec<f64>),
}

/// What is being solved, and how its answers are judged.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    /// The user's problem, if it has atoms or quadratic constraints, and its conic form.
    pub(super) curved: Option<&'a Problem>,
    pub(super) conic: &'a Problem,
    pub(super) tolerance: f64,
    /// Whether its limits are known to disagree, by far less than the tolerance.
    pub(super) is_slightly_infeasible: bool,
}

pub(super) struct Route<'a> {
    task: Task<'a>,
    pub(super) stated: Program,
    /// Present if the method works on the dual.
    bridge: Option<Bridge>,
    reduced: Reduced,
    /// What stands for 1 beside the stated objective, in the reduced program's units.
    pub(super) unit: f64,
    /// There is no objective, so every feasible point is optimal with no multipliers.
    pub(super) is_feasibility: bool,
}

impl<'a> Route<'a> {
    pub(super) fn new(
        task: Task<'a>,
        stated: Program,
        dual: Option<&Dual>,
        extent: Presolve,
        threads: Threads,
    ) -> Result<Self> {
        let reduced = match dual {
            // The dual of a convex problem is concave by construction.
            Some(dual) => Reduced::new(&lower(dual.problem().checked()?, threads)?.unchecked(), extent)?,
            None => Reduced::new(&stated, extent)?,
        };
        let is_feasibility = dual.is_none()
            && norm_inf(&stated.qp.linear) == 0.0
            && stated.squares.weights.is_empty()
            && stated.qp.hessian.stored() == 0;
        let unit = objective_unit(&stated) * reduced.objective_scale;
        Ok(Self { task, stated, bridge: dual.map(Bridge::new).transpose()?, reduced, unit, is_feasibility })
    }

    pub(super) fn into_stated(self) -> Program {
        self.stated
    }

    pub(super) fn qp(&self) -> &Qp {
        &self.reduced.qp
    }

    /// Carries a point back, and measures it on the stated problem.
    pub(super) fn assess(&self, candidate: &Candidate, statistics: Statistics) -> Result<Solution> {
        let mut candidate = self.stated_point(candidate);
        let noise = NOISE_LEVELS[1] * norm_inf(&candidate.x);
        let has_noise =
            self.stated.qp.has_matrix() && candidate.x.iter().any(|&x| x != 0.0 && x.abs() <= noise);
        let Some(noisy) = has_noise.then(|| self.measured(candidate.clone(), statistics)).transpose()? else {
            return self.measured(candidate, statistics);
        };
        if noisy.least_tolerance() <= self.task.tolerance {
            return Ok(noisy);
        }
        // A matrix with a zero on its diagonal is semidefinite only if that whole row is exactly zero.
        candidate.x.iter_mut().filter(|x| x.abs() <= noise).for_each(|x| *x = 0.0);
        let cleaned = self.measured(candidate, statistics)?;
        Ok(if cleaned.least_tolerance() < noisy.least_tolerance() { cleaned } else { noisy })
    }

    /// The same for a polished point, unless a multiplier turns out to weigh a limit that is not met.
    pub(super) fn assess_polished(
        &self,
        candidate: &Candidate,
        statistics: Statistics,
    ) -> Result<Option<Solution>> {
        let mut candidate = self.stated_point(candidate);
        // The rows of a feature vector multiply its values, which its columns do not hold.
        let is_polished = self.stated.features.is_empty();
        if is_polished && !make_complementary(&self.stated.qp, &mut candidate) {
            return Ok(None);
        }
        let mut solution = self.measured(candidate, statistics)?;
        solution.is_polished = is_polished;
        Ok(Some(solution))
    }

    fn stated_point(&self, candidate: &Candidate) -> Candidate {
        let (mut candidate, qp) = (self.restore(candidate.clone(), Kind::Point), &self.stated.qp);
        if self.is_feasibility {
            candidate.y.fill(0.0);
        }
        // Undoing presolve rounds, and a bound or a sign gets no allowance.
        candidate.x.iter_mut().enumerate().for_each(|(j, x)| *x = qp.clip(j, *x));
        candidate.y.iter_mut().enumerate().for_each(|(k, y)| *y = qp.clip_multiplier(k, *y));
        candidate
    }

    pub(super) fn measured(&self, candidate: Candidate, statistics: Statistics) -> Result<Solution> {
        let mut measures = measure(&self.stated, &candidate)?;
        if let Some(problem) = self.task.curved
            && measures.error <= self.task.tolerance
            && self.stated.features.is_empty()
        {
            let point = Point::from_columns(self.task.conic, candidate.x.clone()).narrowed(problem);
            measures = measure_as_stated((problem, &point), (&self.stated, &candidate), measures)?;
        }
        Ok(Solution::new(self.task.conic, candidate, measures, statistics))
    }

    /// Whether a solution that meets the optimality conditions has a small backward error too.
    pub(super) fn can_trust(&self, solution: &Solution, rigour: Rigour) -> Result<bool> {
        let rigour = if self.task.is_slightly_infeasible { Rigour::Scaling } else { rigour };
        let (candidate, objective) = (solution.candidate(), solution.measures().objective);
        BackwardError::default().is_small(&self.stated, &candidate, objective, (rigour, self.task.tolerance))
    }

    /// The ray of the contradiction that presolve met, if it met one and that passes the check.
    pub(super) fn try_contradiction(&self) -> Result<Option<Ray>> {
        self.reduced.contradiction.as_ref().map_or(Ok(None), |rows| self.try_multipliers(rows, &[]))
    }

    /// Tries row multipliers of the reduced program as a Farkas ray of it, with its functions' tangents at `x`.
    pub(super) fn try_multipliers(&self, rows: &[f64], x: &[f64]) -> Result<Option<Ray>> {
        let (qp, zeros) = (self.qp(), vec![0.0; self.qp().columns()]);
        let anchor = (!qp.smooth.is_empty())
            .then(|| self.restore(Candidate { x: x.to_vec(), y: vec![0.0; qp.lower.len()] }, Kind::Point).x);
        let Some(linear) = self.stated.linearised(&anchor.unwrap_or_default())? else { return Ok(None) };
        self.try_cleaned(rows, &linear, |rows| {
            let mut y = [&zeros, rows].concat();
            complete_farkas_ray(qp, &mut y);
            Candidate { x: zeros.clone(), y }
        })
    }

    /// Tries a direction as an improving ray of the reduced program.
    pub(super) fn try_direction(&self, direction: &[f64]) -> Result<Option<Ray>> {
        let qp = self.qp();
        let mut inside: Vec<f64> =
            direction.iter().enumerate().map(|(j, &step)| qp.clip_direction(j, step)).collect();
        qp.smooth.iter().for_each(|term| inside[term.columns.clone()].fill(0.0));
        self.try_cleaned(&inside, &self.stated, |x| Candidate { x: x.to_vec(), y: vec![0.0; qp.lower.len()] })
    }

    fn try_cleaned(
        &self,
        ray: &[f64],
        stated: &Program,
        complete: impl Fn(&[f64]) -> Candidate,
    ) -> Result<Option<Ray>> {
        let (size, mut tried) = (norm_inf(ray), Vec::new());
        for level in NOISE_LEVELS {
            let cleaned: Vec<f64> = ray
                .iter()
                .map(|&entry| if entry.abs() > level * size { entry / size } else { 0.0 })
                .collect();
            if cleaned == tried {
                continue;
            }
            let Candidate { mut x, mut y } = self.restore(complete(&cleaned), Kind::Ray);
            complete_farkas_ray(&stated.qp, &mut y);
            if !self.stated.qp.smooth.is_empty() {
                self.stated.qp.smooth.iter().for_each(|term| balance_arguments(&stated.qp, term, &mut y));
                complete_farkas_ray(&stated.qp, &mut y);
            }
            if stated.qp.smooth.is_empty()
                && is_farkas_ray(stated, &y, Cancellation::FULL)?
                && !(self.task.is_slightly_infeasible && is_slight(&stated.qp, &y, self.task.tolerance))
            {
                return Ok(Some(Ray::Farkas(y)));
            }
            x.iter_mut().enumerate().for_each(|(j, step)| *step = self.stated.qp.clip_direction(j, *step));
            if is_improving_ray(&self.stated, &x, Cancellation::FULL) {
                return Ok(Some(Ray::Improving(x)));
            }
            tried = cleaned;
        }
        Ok(None)
    }

    fn restore(&self, candidate: Candidate, kind: Kind) -> Candidate {
        let restored = self.reduced.restore(candidate, kind);
        match &self.bridge {
            Some(bridge) => bridge.cross(&self.stated.qp, &restored, kind),
            None => restored,
        }
    }
}

/// Gives the rows' multipliers their signs, and lets the bounds cancel what they can of `Aᵀy`.
pub(super) fn complete_farkas_ray(qp: &Qp, y: &mut [f64]) {
    let n = qp.columns();
    (n..y.len()).for_each(|k| y[k] = qp.clip_multiplier(k, y[k]));
    (0..n).for_each(|j| y[j] = qp.clip_multiplier(j, -qp.matrix.column_dot(j, &y[n..])));
}

/// Lets the row that defines each of a function's arguments cancel what the argument's bounds cannot.
fn balance_arguments(linear: &Qp, term: &SmoothRow, y: &mut [f64]) {
    let n = linear.columns();
    for j in term.columns.clone() {
        if let Some((i, value)) = linear.matrix.column(j).find(|entry| entry.0 != term.row) {
            y[n + i] = -(y[j] + linear.matrix.get(term.row, j) * y[n + term.row]) / value;
        }
    }
}
