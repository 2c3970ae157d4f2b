//! The chain from a stated problem to the program that a method works on, and back to the checker.

use super::bridge::Bridge;
use super::{Solution, Statistics};
use crate::check::{is_farkas_ray, is_improving_ray, measure, objective_unit};
use crate::duality::Dual;
use crate::error::Result;
use crate::linalg::Threads;
use crate::linalg::vector::norm_inf;
use crate::model::Problem;
use crate::program::{Candidate, Kind, Program, Qp, Reduced, Reduction, lower};

/// A computed ray has noise where it should be zero, and an equation made of noise alone does not
/// cancel. So entries below each of these shares of the largest are dropped in turn.
const NOISE_LEVELS: [f64; 5] = [0.0, 1e-13, 1e-11, 1e-9, 1e-6];

/// A ray of the stated problem that has passed the check.
pub(super) enum Ray {
    Farkas(Vec<f64>),
    Improving(Vec<f64>),
}

pub(super) struct Route<'a> {
    problem: &'a Problem,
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
        problem: &'a Problem,
        stated: Program,
        dual: Option<&Dual>,
        threads: Threads,
    ) -> Result<Self> {
        let reduced = match dual {
            // The dual of a convex problem is concave by construction.
            Some(dual) => Reduced::new(&lower(dual.problem().checked()?, threads)?.unchecked())?,
            None => Reduced::new(&stated)?,
        };
        let is_feasibility = dual.is_none()
            && norm_inf(&stated.qp.linear) == 0.0
            && stated.squares.weights.is_empty()
            && stated.qp.hessian.stored() == 0;
        let unit = objective_unit(&stated) * reduced.objective_scale;
        Ok(Self {
            problem,
            stated,
            bridge: dual.map(Bridge::new).transpose()?,
            reduced,
            unit,
            is_feasibility,
        })
    }

    pub(super) fn qp(&self) -> &Qp {
        &self.reduced.qp
    }

    /// Carries a point back, and measures it on the stated problem.
    pub(super) fn assess(&self, candidate: &Candidate, statistics: Statistics) -> Result<Solution> {
        let mut candidate = self.restore(candidate.clone(), Kind::Point);
        if self.is_feasibility {
            candidate.y.fill(0.0);
        }
        let measures = measure(&self.stated, &candidate)?;
        Ok(Solution::new(self.problem, candidate, measures, statistics))
    }

    /// Tries the row multipliers of the reduced program as a Farkas ray of it.
    pub(super) fn try_multipliers(&self, rows: &[f64]) -> Result<Option<Ray>> {
        let qp = self.qp();
        self.try_cleaned(rows, |rows| {
            let mut y = [&vec![0.0; qp.columns()], rows].concat();
            complete_farkas_ray(qp, &mut y);
            Candidate { x: vec![0.0; qp.columns()], y }
        })
    }

    /// Tries a direction as an improving ray of the reduced program.
    pub(super) fn try_direction(&self, direction: &[f64]) -> Result<Option<Ray>> {
        let qp = self.qp();
        let inside: Vec<f64> =
            direction.iter().enumerate().map(|(j, &step)| qp.clip_direction(j, step)).collect();
        self.try_cleaned(&inside, |x| Candidate { x: x.to_vec(), y: vec![0.0; qp.lower.len()] })
    }

    fn try_cleaned(&self, ray: &[f64], complete: impl Fn(&[f64]) -> Candidate) -> Result<Option<Ray>> {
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
            complete_farkas_ray(&self.stated.qp, &mut y);
            if is_farkas_ray(&self.stated, &y)? {
                return Ok(Some(Ray::Farkas(y)));
            }
            x.iter_mut().enumerate().for_each(|(j, step)| *step = self.stated.qp.clip_direction(j, *step));
            if is_improving_ray(&self.stated, &x) {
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
fn complete_farkas_ray(qp: &Qp, y: &mut [f64]) {
    let n = qp.columns();
    (n..y.len()).for_each(|k| y[k] = qp.clip_multiplier(k, y[k]));
    (0..n).for_each(|j| y[j] = qp.clip_multiplier(j, -qp.matrix.column_dot(j, &y[n..])));
}
