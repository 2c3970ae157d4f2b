//! Presolves a program for the method that was asked for, runs it, and hands over to another if its answer will not do.

use super::budget::Budget;
use super::driver::{End, Run, Workspace};
use super::route::Route;
use super::settings::Settings;
use super::simplex_first::SimplexFirst;
use super::solution::Solution;
use super::task::{DualProgram, Task, Verdict};
use super::vertex::{is_linear, rescue};
use crate::check::{Rigour, objective_unit};
use crate::cone::Cone;
use crate::error::{Error, Result};
use crate::kkt::largest_block;
use crate::linalg::Threads;
use crate::method::{Goal, PathFollowing, Proximal, Stepper, Suspect};
use crate::presolve::{Balance, Presolve, Reduced, Reduction};
use crate::program::{Candidate, Kind, Program, Qp};
use crate::status::{Algorithm, Caveat, Method, Status};

/// How often the cones may be balanced anew.
const MOST_BALANCINGS: usize = 3;

/// A dense block of a lower order costs the interior point little.
const COSTLY_BLOCK: usize = 1000;

/// The multiplications in a whole run of the interior point, for the cube of that order; and in a step of ADMM, for the cube of a
/// matrix's order.
const PER_RUN: f64 = 4.0;
const PER_PROJECTION: f64 = 10.0;

/// ADMM is worth a try if that run would pay for so many of its steps.
const WORTHWHILE_STEPS: f64 = 3000.0;

/// The runs on one task, and the best point of those that have failed.
struct Runs<'a, 'b> {
    task: Task<'a>,
    dual: Option<&'a DualProgram>,
    budget: &'a mut Budget<'b, Solution>,
    work: Workspace,
    best: Option<Solution>,
    /// Whether the interior point has stalled, which shows that the sizes of the answer cannot be guessed.
    has_stalled: bool,
}

/// The interior point takes over from a method whose answer cannot be trusted.
pub(super) fn run(
    task: Task<'_>,
    dual: Option<&DualProgram>,
    budget: &mut Budget<'_, Solution>,
) -> Result<Verdict> {
    let (method, mut runs) = (
        budget.settings.method,
        Runs { task, dual, budget, work: Workspace::default(), best: None, has_stalled: false },
    );
    if !matches!(method, Method::Auto | Method::InteriorPoint) {
        let reduced = Reduced::new(runs.program(), Presolve::Least, &Balance::default())?;
        match runs.run(method, &reduced, usize::MAX, &mut |_| false)? {
            Verdict::Stopped(Status::Inaccurate, best) if best.is_doubted() => {}
            Verdict::Optimal(found) if runs.is_refuted(&found) => runs.work.refuted = Some(found.objective()),
            verdict => return Ok(verdict),
        }
    }
    match (runs.run_presolved(), runs.best) {
        (Err(Error::OutOfMemory { .. } | Error::TooLarge { .. }), Some(best)) => {
            Ok(Verdict::Stopped(Status::Inaccurate, best))
        }
        (verdict, _) => verdict,
    }
}

impl<'a> Runs<'a, '_> {
    fn program(&self) -> &'a Program {
        self.dual.map_or(self.task.program, |dual| &dual.program)
    }

    fn can_balance(&self) -> bool {
        self.dual.is_none() && self.program().features.is_empty() && !self.program().qp.cones.is_empty()
    }

    fn is_refuted(&self, found: &Solution) -> bool {
        self.task.rigour != Rigour::Forgiving && self.task.refutes(found, &self.budget.allowance())
    }

    /// Presolve or balancing can hide the scale of a row, so if the method fails it tries last without either.
    fn run_presolved(&mut self) -> Result<Verdict> {
        let program = self.program();
        let balance = if self.can_balance() { Balance::of_data(&program.qp) } else { Balance::default() };
        let mut reduced = Reduced::new(program, Presolve::Full, &balance)?;
        if self.budget.settings.method == Method::Auto
            && let Some(steps) = worthwhile_admm_steps(&reduced.qp)
        {
            let verdict = self.run(Method::Admm, &reduced, steps, &mut |_| true)?;
            if !has_failed(&verdict) {
                return Ok(verdict);
            }
        }
        let verdict = if is_linear(self.task.program) && self.budget.settings.max_iterations.is_none() {
            self.run_with_crossover(&reduced)?
        } else {
            self.run_with_balancing(&mut reduced, balance)?
        };
        if !has_failed(&verdict) {
            return Ok(verdict);
        }
        let (size, is_balanced) = (reduced.qp.lower.len(), reduced.is_balanced);
        drop(reduced);
        let plain = Reduced::new(program, Presolve::Least, &Balance::default())?;
        if is_balanced || plain.qp.lower.len() != size {
            self.run(Method::InteriorPoint, &plain, usize::MAX, &mut |_| is_balanced)
        } else {
            Ok(verdict)
        }
    }

    /// A run that stalls with its cones far out of balance gives way to one in which they are balanced.
    fn run_with_balancing(&mut self, reduced: &mut Reduced, mut balance: Balance) -> Result<Verdict> {
        let (program, mut rounds) = (self.program(), 0..if self.can_balance() { MOST_BALANCINGS } else { 0 });
        loop {
            let mut next = None;
            let verdict = self.run(Method::InteriorPoint, reduced, usize::MAX, &mut |last| {
                next = rounds
                    .next()
                    .map(|_| Balance::at(&program.qp, last))
                    .filter(|next| next.is_far_from(&balance));
                next.is_some()
            })?;
            let Some(next) = next else { return Ok(verdict) };
            (*reduced, balance) = (Reduced::new(program, Presolve::Full, &next)?, next);
        }
    }

    /// A run on a linear program that stalls gives way to crossover. That would only find a refuted point again, so after one the
    /// run is repeated with its own remedies.
    fn run_with_crossover(&mut self, reduced: &Reduced) -> Result<Verdict> {
        let (task, allowance, mut vertex) = (self.task, self.budget.allowance(), None);
        let verdict = self.run(Method::InteriorPoint, reduced, usize::MAX, &mut |last| {
            vertex = rescue(task, last, &allowance.alarm);
            vertex.is_some()
        })?;
        let Some((found, steps)) = vertex else { return Ok(verdict) };
        if self.work.refuted.is_some() || self.is_refuted(&found) {
            return self.run(Method::InteriorPoint, reduced, usize::MAX, &mut |_| false);
        }
        self.budget.count(Algorithm::Simplex, steps);
        Ok(Verdict::Optimal(found))
    }

    /// As [`Run::with_remedies`]. If it stops, it has the best point of all the runs.
    fn run(
        &mut self,
        method: Method,
        reduced: &Reduced,
        most_steps: usize,
        gives_way: &mut dyn FnMut(&Candidate) -> bool,
    ) -> Result<Verdict> {
        let (task, dual, qp) = (self.task, self.dual, &reduced.qp);
        let (stated, is_feasibility) = (&task.program.qp, dual.is_none() && !task.program.has_objective());
        let unit = objective_unit(task.program) * reduced.objective_scale;
        let goal = Goal { tolerance: task.tolerance, unit, is_feasibility };
        let postsolve = |candidate: &Candidate, kind: Kind, restored: &mut Candidate| {
            *restored = reduced.restore(candidate.clone(), kind);
            if let Some(dual) = dual {
                *restored = (dual.recover)(stated, restored, kind);
            }
            if kind == Kind::Point {
                settle(stated, restored, is_feasibility);
            }
        };
        let route = Route { task, qp, goal, postsolve: &postsolve, may_settle: !self.has_stalled };
        if let Some(rows) = reduced.contradiction.as_ref().filter(|_| method == Method::InteriorPoint) {
            let x = vec![0.0; qp.columns()];
            if let Some(ray) = route.try_ray(&Suspect::Farkas(Candidate { y: [&x[..], rows].concat(), x }))? {
                return Ok(Verdict::Ray(ray));
            }
        }

        let (threads, alarm) = (self.budget.settings.threads, self.budget.alarm.clone());
        let Settings { method: asked, max_iterations, .. } = self.budget.settings;
        let may_pivot = asked == Method::Auto && max_iterations.is_none() && !self.has_stalled;
        let mut drive =
            |method: &mut dyn Stepper, budget: &mut Budget<'_, Solution>, work: &mut Workspace| {
                Run { route, method, work, budget }.with_remedies(most_steps, gives_way)
            };
        let (budget, work) = (&mut *self.budget, &mut self.work);
        let mut end = match method {
            Method::Auto | Method::InteriorPoint => {
                let mut interior = PathFollowing::new(qp, goal, threads, alarm.clone())?;
                let flops = interior.sparse_flops().filter(|_| may_pivot);
                let simplex = flops.and_then(|flops| SimplexFirst::new(qp, flops, &alarm));
                let first = simplex
                    .map(|mut simplex| Run { route, method: &mut simplex, work, budget }.attempt(false));
                first.transpose()?.flatten().map_or_else(|| drive(&mut interior, budget, work), Ok)
            }
            Method::Admm if !qp.smooth.is_empty() => {
                let advice = "use the interior point, the method of multipliers or dual ascent";
                Err(Error::Unsupported { what: "ADMM with a function of your own".into(), advice })
            }
            Method::Admm => drive(&mut Proximal::admm(qp, threads)?.on(qp, goal, &alarm), budget, work),
            Method::AugmentedLagrangian if qp.is_polyhedral() => {
                drive(&mut Proximal::multipliers(qp, threads)?.on(qp, goal, &alarm), budget, work)
            }
            Method::AugmentedLagrangian | Method::DualAscent => Err(Error::Unsupported {
                what: format!("`Method::{method:?}` on this program, which needs its Lagrangian,"),
                advice: "state it as a `Problem`",
            }),
        }?;
        let mut solution = std::mem::take(&mut work.solution);
        work.clear();
        // Balancing after a stall can stretch a variable's unit so far that a distant point counts as near.
        if matches!(end, End::Optimal)
            && self.has_stalled
            && reduced.is_balanced
            && self.is_refuted(&solution)
        {
            (self.work.refuted, solution.symptom) =
                (Some(solution.objective()), Some(Caveat::IllConditioned));
            end = End::Stopped(Status::Inaccurate);
        }
        Ok(match end {
            End::Optimal => Verdict::Optimal(solution),
            End::Ray(ray) => Verdict::Ray(ray),
            End::Stopped(reason) => {
                self.has_stalled |= matches!(method, Method::Auto | Method::InteriorPoint);
                let earlier =
                    self.best.take().filter(|best| best.least_tolerance() < solution.least_tolerance());
                let best = self.best.insert(earlier.unwrap_or(solution));
                let is_feasible = best.measures.primal_residual <= task.tolerance;
                // A ray of the dual means the opposite.
                let near_ray = (self.work.near_ray.filter(|_| dual.is_none()))
                    .filter(|&caveat| !(is_feasible && caveat == Caveat::NearlyInfeasible));
                Verdict::Stopped(reason, Solution { symptom: best.symptom.or(near_ray), ..best.clone() })
            }
        })
    }
}

type BuildWarm = fn(&Qp, Threads) -> Result<Proximal>;

/// What starts warm on this program. If there is nothing, each solve is a cold one.
pub(super) fn warm_method(method: Method, qp: &Qp) -> Result<Option<BuildWarm>> {
    match method {
        Method::Auto | Method::AugmentedLagrangian if qp.is_polyhedral() => Ok(Some(Proximal::multipliers)),
        Method::Admm if qp.smooth.is_empty() => Ok(Some(Proximal::admm)),
        Method::Auto | Method::InteriorPoint => Ok(None),
        Method::AugmentedLagrangian | Method::Admm | Method::DualAscent => Err(Error::Unsupported {
            what: format!("compiling this problem for `Method::{method:?}`"),
            advice: "use the interior point, or for cones ADMM; `DualAscent::start_from` takes multipliers",
        }),
    }
}

fn has_failed(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Stopped(Status::Inaccurate | Status::NumericalError, _))
}

/// A quadratic objective or a determinant on a matrix of order `n` leaves the interior point a dense block of order `n²/2`. ADMM
/// only projects on the cone, so it may have the steps that would cost as much, if those are many.
fn worthwhile_admm_steps(qp: &Qp) -> Option<usize> {
    let block = Some(largest_block(qp, COSTLY_BLOCK))
        .filter(|&order| order >= COSTLY_BLOCK && qp.smooth.is_empty())?;
    let cubes = qp
        .cones
        .iter()
        .map(|(_, cone)| if let Cone::Semidefinite(order) = *cone { (order as f64).powi(3) } else { 0.0 });
    let steps = PER_RUN * (block as f64).powi(3) / (PER_PROJECTION * cubes.sum::<f64>());
    (steps >= WORTHWHILE_STEPS).then_some(steps as usize)
}

/// Postsolve rounds, and a bound or a sign gets no allowance. With no objective, no multipliers are needed.
fn settle(qp: &Qp, Candidate { x, y }: &mut Candidate, is_feasibility: bool) {
    x.iter_mut().enumerate().for_each(|(j, x)| *x = qp.clip(j, *x));
    y.iter_mut()
        .enumerate()
        .for_each(|(k, y)| *y = if is_feasibility { 0.0 } else { qp.clip_multiplier(k, *y) });
}
