//! Presolves a program for the method that was asked for, runs it, and hands over to another if its answer will not do.

use super::budget::Budget;
use super::driver::{End, Run, Workspace};
use super::route::Route;
use super::settings::Method;
use super::solution::Solution;
use super::task::{DualProgram, Task, Verdict};
use crate::check::{Rigour, objective_unit};
use crate::error::{Error, Result};
use crate::method::{Goal, PathFollowing, Proximal, Stepper, Suspect};
use crate::presolve::{Presolve, Reduced, Reduction};
use crate::program::{Candidate, Kind, Qp};
use crate::status::Status;

/// The interior point takes over from a method whose answer cannot be trusted. Presolve can hide the scale of a row, so if the
/// interior point fails it tries again without.
pub(super) fn run(
    task: Task<'_>,
    dual: Option<&DualProgram>,
    budget: &mut Budget<'_, Solution>,
) -> Result<Verdict> {
    let reduced = |extent| Reduced::new(dual.map_or(task.program, |dual| &dual.program), extent);
    let method = budget.settings.method;
    if !matches!(method, Method::Auto | Method::InteriorPoint) {
        match run_once(method, task, dual, &reduced(Presolve::Least)?, budget)? {
            Verdict::Stopped(Status::Inaccurate, best) if best.is_doubted() => {}
            verdict => return Ok(verdict),
        }
    }
    let presolved = reduced(Presolve::Full)?;
    let (reason, best) = match run_once(Method::InteriorPoint, task, dual, &presolved, budget)? {
        Verdict::Stopped(reason @ (Status::Inaccurate | Status::NumericalError), best) => (reason, best),
        verdict => return Ok(verdict),
    };
    let size = presolved.qp.lower.len();
    drop(presolved);
    let plain = reduced(Presolve::Least)?;
    let again =
        (plain.qp.lower.len() > size).then(|| run_once(Method::InteriorPoint, task, dual, &plain, budget));
    Ok(match again.transpose()? {
        Some(Verdict::Stopped(later, other)) if other.least_tolerance() < best.least_tolerance() => {
            Verdict::Stopped(later, other)
        }
        Some(Verdict::Stopped(..)) | None => Verdict::Stopped(reason, best),
        Some(verdict) => verdict,
    })
}

fn run_once(
    method: Method,
    task: Task<'_>,
    dual: Option<&DualProgram>,
    reduced: &Reduced,
    budget: &mut Budget<'_, Solution>,
) -> Result<Verdict> {
    let (stated, qp) = (&task.program.qp, &reduced.qp);
    let is_feasibility = dual.is_none() && !task.program.has_objective();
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
    let route = Route { task, qp, goal, postsolve: &postsolve };
    if let Some(rows) = reduced.contradiction.as_ref().filter(|_| method == Method::InteriorPoint) {
        let x = vec![0.0; qp.columns()];
        if let Some(ray) = route.try_ray(&Suspect::Farkas(Candidate { y: [&x[..], rows].concat(), x }))? {
            return Ok(Verdict::Ray(ray));
        }
    }

    let (threads, alarm, mut work) = (budget.settings.threads, budget.alarm.clone(), Workspace::default());
    let mut drive =
        |method: &mut dyn Stepper, rigour| Run { route, method, rigour, work: &mut work, budget }.pursue();
    let end = match method {
        Method::Auto | Method::InteriorPoint => {
            drive(&mut PathFollowing::new(qp, goal, threads, alarm)?, Rigour::of_newton(stated))
        }
        Method::Admm if !qp.smooth.is_empty() => {
            let advice = "use the interior point, the method of multipliers or dual ascent";
            Err(Error::Unsupported { what: "ADMM with a function of your own".into(), advice })
        }
        Method::Admm => drive(&mut Proximal::admm(qp, threads)?.on(qp, goal, &alarm), Rigour::Scaling),
        Method::AugmentedLagrangian if qp.is_polyhedral() => {
            drive(&mut Proximal::multipliers(qp, threads)?.on(qp, goal, &alarm), Rigour::Scaling)
        }
        Method::AugmentedLagrangian | Method::DualAscent => Err(Error::Unsupported {
            what: format!("`Method::{method:?}` on this program, which needs its Lagrangian,"),
            advice: "state it as a `Problem`",
        }),
    }?;
    Ok(match end {
        End::Optimal => Verdict::Optimal(work.solution),
        End::Ray(ray) => Verdict::Ray(ray),
        End::Stopped(reason) => Verdict::Stopped(reason, work.solution),
    })
}

/// Postsolve rounds, and a bound or a sign gets no allowance. With no objective, no multipliers are needed.
fn settle(qp: &Qp, Candidate { x, y }: &mut Candidate, is_feasibility: bool) {
    x.iter_mut().enumerate().for_each(|(j, x)| *x = qp.clip(j, *x));
    y.iter_mut()
        .enumerate()
        .for_each(|(k, y)| *y = if is_feasibility { 0.0 } else { qp.clip_multiplier(k, *y) });
}
