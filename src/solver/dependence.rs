//! Looks for nearly dependent rows or columns that [refute](crate::check::Neighbourhood) a point with tiny residuals.
//!
//! The system of the face gives a near ray, but knows nothing of signs. So the face is changed, as an active-set method would,
//! until the ray heeds them or no residual is left along it. Lines whose dependence rests on printed decimals prove nothing, but
//! can hide others that do, so they too are taken off the face.

use super::budget::Allowance;
use super::route::Route;
use super::solution::Solution;
use super::task::Task;
use crate::check::{LastDigits, Neighbourhood, Rigour, objective_unit, rounding_along};
use crate::kkt::{Equations, Kkt, NearRay};
use crate::linalg::{Sparse, Symmetric};
use crate::method::Goal;
use crate::presolve::Scaled;
use crate::program::{Candidate, Kind, Program, Qp, Squares};

/// Each change of the face costs a factorisation. There are at most so many, which take the time of at most so many solves.
const MOST_CHANGES: usize = 8;
const MOST_SOLVES: f64 = 100.0;

/// A residual is no sign of dependence if a move across this share of the neighbourhood clears it. No change of the face that
/// follows could make that harder.
const SHORT_MOVE: f64 = 1e-2;

/// A weight below this, in a ray whose largest is 1, is rounding.
const NOISE: f64 = 1e-15;

/// Each round takes off the face the lines whose doubt is at least this share of the mean along a ray. So many rounds reach from
/// the shortest decimals that count as printed to the longest.
const DOUBTFUL: f64 = 0.1;
const MOST_ROUNDS: usize = 10;

pub(super) enum Finding {
    Nothing,
    /// This ray would refute the point, but for the last digits of printed decimals.
    Excused(Candidate),
    Refuted,
}

/// Tries a solution on the program as it was stated. That costs a factorisation, and finds nothing if it does not fit. Each cone
/// counts as its tangent half-space, which shows a dependence of rows but none of columns.
pub(crate) fn is_refuted(
    stated: &Program,
    (candidate, objective): (&Candidate, f64),
    tolerance: f64,
    allowance: &Allowance,
) -> bool {
    if !(stated.qp.smooth.is_empty() && stated.features.is_empty()) {
        return false;
    }
    let relaxed = (!stated.qp.cones.is_empty()).then(|| stated.supported_at(candidate));
    let (program, candidate) =
        relaxed.as_ref().map_or((stated, candidate), |(program, point)| (program, point));
    let (mut scaled, mut point, mut wanted) = (Scaled::new(program), Candidate::default(), Equations::BOTH);
    scaled.carry(program, candidate, &mut point);
    if relaxed.is_some() {
        (scaled.qp.hessian, wanted) = (springs(&stated.qp, scaled.qp.columns()), &[Equations::Rows]);
    }
    let Ok(mut kkt) = Kkt::new(&scaled.qp, allowance.threads, allowance.alarm.clone()) else { return false };
    let unit = objective_unit(program) * scaled.objective_scale();
    let route = Route {
        task: Task::new(program, &(), tolerance),
        qp: &scaled.qp,
        goal: Goal { tolerance, unit, is_feasibility: false },
        postsolve: &|point: &Candidate, _: Kind, stated: &mut Candidate| {
            scaled.restore(program, point, stated)
        },
        may_settle: false,
    };
    let Some(trial) = Trial::new(route, &point, objective) else { return false };
    let mut binds = scaled.qp.binding(&point);
    for _ in 0..MOST_ROUNDS {
        match kkt.factor_on_face(&binds).map(|()| trial.examine(&mut kkt, wanted)) {
            Ok(Finding::Refuted) => return true,
            Ok(Finding::Excused(ray)) => {
                let doubts =
                    LastDigits::Printed.by_line(&program.qp, candidate, &route.restored(&ray, Kind::Ray));
                leave_out(&mut binds, &ray, doubts.split_at(program.qp.columns()));
            }
            Ok(Finding::Nothing) | Err(_) => break,
        }
    }
    false
}

impl Task<'_> {
    /// As [`is_refuted`], for a solution of its program.
    pub(super) fn refutes(&self, solution: &Solution, allowance: &Allowance) -> bool {
        is_refuted(self.program, (&solution.candidate, solution.objective()), self.tolerance, allowance)
    }
}

/// A Hessian of this order that holds each variable of a cone near its value, as the cone's own rows do on the interior point's face.
/// A ray then need not cancel in them.
fn springs(qp: &Qp, order: usize) -> Symmetric {
    let (n, in_cones) = (qp.columns(), qp.in_cones());
    let held = (0..n as u32).filter(|&j| qp.matrix.column(j as usize).any(|(i, _)| in_cones[n + i]));
    Symmetric::Sparse(Sparse::from_triplets(order, order, &Vec::from_iter(held.map(|j| (j, j, 1.0)))))
}

/// Holds the columns, and frees the rows, whose doubts are large for their weights in the ray.
fn leave_out(binds: &mut [bool], ray: &Candidate, (of_columns, of_rows): (&[f64], &[f64])) {
    let weights = ray.x.iter().chain(&ray.y).map(|weight| weight.abs());
    let least = DOUBTFUL * of_columns.iter().chain(of_rows).sum::<f64>() / weights.sum::<f64>();
    let (columns, rows) = binds.split_at_mut(ray.x.len());
    for ((is_held, doubt), step) in columns.iter_mut().zip(of_columns).zip(&ray.x) {
        *is_held |= *doubt > least * step.abs();
    }
    for ((binds, doubt), weight) in rows.iter_mut().zip(of_rows).zip(&ray.y[ray.x.len()..]) {
        *binds &= *doubt <= least * weight.abs();
    }
}

/// A point of a route's program that has passed the check.
pub(super) struct Trial<'a> {
    route: Route<'a>,
    point: &'a Candidate,
    nearby: Neighbourhood<'a>,
}

impl<'a> Trial<'a> {
    /// For a point with this stated objective. `None` if the test does not apply.
    pub(super) fn new(route: Route<'a>, point: &'a Candidate, objective: f64) -> Option<Self> {
        let Task { program, tolerance, rigour, .. } = route.task;
        let size = || route.goal.unit * (objective.abs() / objective_unit(program)).max(1.0);
        (rigour != Rigour::Forgiving && program.features.is_empty()).then(|| Self {
            route,
            point,
            nearby: Neighbourhood::new(route.qp, point, size(), tolerance),
        })
    }

    fn judge(&self, ray: &Candidate) -> Finding {
        let y = ray.y.iter().enumerate().map(|(k, &u)| self.route.qp.clip_multiplier(k, u)).collect();
        let ray = Candidate { x: ray.x.clone(), y };
        match self.nearby.closest_miss(&ray) {
            Some(closest) if self.route.misses(&closest, &ray, LastDigits::Printed) => Finding::Refuted,
            Some(closest) if self.route.misses(&closest, &ray, LastDigits::Binary) => Finding::Excused(ray),
            _ => Finding::Nothing,
        }
    }

    /// Given the factors of the point's face, which are spoilt.
    pub(super) fn examine(&self, kkt: &mut Kkt<'_>, wanted: &[Equations]) -> Finding {
        let (face, mut finding) = (kkt.face(), Finding::Nothing);
        for near in kkt.near_rays(self.point, wanted) {
            if !matches!(finding, Finding::Refuted) {
                self.follow(near, face.clone(), kkt, &mut finding);
            }
        }
        finding
    }

    /// Notes what the rays that this one leads to show. `None` if the factors fail, or give no further ray.
    fn follow(
        &self,
        mut near: NearRay,
        mut binds: Vec<bool>,
        kkt: &mut Kkt<'_>,
        finding: &mut Finding,
    ) -> Option<()> {
        let (qp, point) = (self.route.qp, self.point);
        let most = ((MOST_SOLVES / kkt.solves_per_factorisation()) as usize).clamp(1, MOST_CHANGES);
        for changes in 0.. {
            let mut ray = as_candidate(qp, &near);
            let rounding =
                || rounding_along(qp, &Squares::none(qp.columns()), point, &ray, LastDigits::Binary);
            if near.residual <= SHORT_MOVE * self.nearby.clearable(&ray, &binds)
                || near.residual <= rounding()
            {
                break;
            }
            let has_changed = match near.equations {
                Equations::Rows => {
                    kkt.refine_weights(&mut ray.y).ok()?;
                    release(&mut binds, qp, &point.x, &ray.y)
                }
                Equations::Columns => hold(&mut binds, &self.nearby, &ray.x, near.residual),
            };
            match self.judge(&ray) {
                Finding::Nothing => {}
                found => *finding = found,
            }
            if matches!(finding, Finding::Refuted) || !has_changed || changes == most {
                break;
            }
            kkt.factor_on_face(&binds).ok()?;
            near = kkt.near_rays(point, &[near.equations]).pop()?;
        }
        Some(())
    }
}

fn as_candidate(qp: &Qp, NearRay { equations, weights, .. }: &NearRay) -> Candidate {
    match equations {
        Equations::Rows => Candidate { y: weights.clone(), ..Candidate::zero(qp) },
        Equations::Columns => Candidate { x: weights[..qp.columns()].to_vec(), ..Candidate::zero(qp) },
    }
}

/// Frees the limits that the rows' weights `u` would pull away from. Tells whether there were any.
fn release(binds: &mut [bool], qp: &Qp, x: &[f64], u: &[f64]) -> bool {
    let (mut values, mut has_changed) = (vec![0.0; u.len()], false);
    qp.write_activities(&mut values, x);
    for (k, binds) in binds.iter_mut().enumerate().filter(|entry| *entry.1) {
        let weight = if k < x.len() { -qp.matrix.column_dot(k, &u[x.len()..]) } else { u[k] };
        *binds = weight.abs() <= NOISE || qp.weighed_bound(k, weight) == qp.nearer_limit(k, values[k]);
        has_changed |= !*binds;
    }
    has_changed
}

/// Holds the limits that block the direction `d` soon enough to excuse its `residual`. Tells whether there were any.
fn hold(binds: &mut [bool], nearby: &Neighbourhood<'_>, d: &[f64], residual: f64) -> bool {
    let (share, mut has_changed) = (residual / binds.len() as f64, false);
    for (binds, (rate, most)) in binds.iter_mut().zip(nearby.largest_multipliers(d)).filter(|entry| !*entry.0)
    {
        *binds = rate.abs() > NOISE && rate.abs() * most > share;
        has_changed |= *binds;
    }
    has_changed
}
