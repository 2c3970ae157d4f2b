//! Looks for nearly dependent rows or columns that [refute](crate::check::Neighbourhood) a point with tiny residuals.
//!
//! The system of the face gives a near ray, but knows nothing of signs. So the face is changed, as an active-set method would,
//! until the ray heeds them or no residual is left along it.

use super::budget::Allowance;
use super::route::Route;
use super::task::Task;
use crate::check::{LastDigits, Neighbourhood, Rigour, objective_unit, rounding_along};
use crate::kkt::{Equations, Kkt, NearRay};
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

/// For a solution that no interior point has left its factors for. It costs a factorisation, and finds nothing if that does not
/// fit, or if the program has cones.
pub(crate) fn is_refuted(
    program: &Program,
    (candidate, objective): (&Candidate, f64),
    tolerance: f64,
    allowance: &Allowance,
) -> bool {
    if !(program.qp.is_polyhedral() && program.features.is_empty()) {
        return false;
    }
    let (scaled, mut point) = (Scaled::new(program), Candidate::default());
    scaled.carry(program, candidate, &mut point);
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
    kkt.factor_on_face(&scaled.qp.binding(&point)).is_ok()
        && Trial::new(route, &point, objective).is_some_and(|trial| trial.is_refuted(&mut kkt))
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

    fn is_refuted_by(&self, ray: &Candidate) -> bool {
        let y = ray.y.iter().enumerate().map(|(k, &u)| self.route.qp.clip_multiplier(k, u)).collect();
        let ray = &Candidate { x: ray.x.clone(), y };
        self.nearby.closest_miss(ray).is_some_and(|closest| self.route.misses(&closest, ray))
    }

    /// Given the factors of the point's face, which are spoilt.
    pub(super) fn is_refuted(&self, kkt: &mut Kkt<'_>) -> bool {
        let (face, found) = (kkt.face(), kkt.near_rays(self.point, &[Equations::Rows, Equations::Columns]));
        found.into_iter().any(|near| self.follow(near, face.clone(), kkt).unwrap_or(false))
    }

    /// Whether the ray that this one leads to refutes the point. `None` if it leads to none.
    fn follow(&self, mut near: NearRay, mut binds: Vec<bool>, kkt: &mut Kkt<'_>) -> Option<bool> {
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
                Equations::Rows => release(&mut binds, qp, &point.x, &ray.y),
                Equations::Columns => hold(&mut binds, &self.nearby, &ray.x, near.residual),
            };
            if self.is_refuted_by(&ray) {
                if near.equations == Equations::Rows {
                    kkt.refine_weights(&mut ray.y).ok()?;
                }
                return Some(self.is_refuted_by(&ray));
            }
            (has_changed && changes < most).then_some(())?;
            kkt.factor_on_face(&binds).ok()?;
            near = kkt.near_rays(point, &[near.equations]).pop()?;
        }
        None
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
