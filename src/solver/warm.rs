//! Solves a program again after its numbers have changed, from the last solution and with the last factorisation.

use super::budget::Budget;
use super::driver::{End, Run, Workspace};
use super::exact::is_testable;
use super::ledger::Ledger;
use super::methods::warm_method;
use super::reoptimise::Reoptimiser;
use super::route::Route;
use super::settings::Settings;
use super::solution::Solution;
use super::task::{Source, Task};
use crate::check::{Rigour, has_nearly_parallel_lines, objective_unit, widest_row};
use crate::error::Result;
use crate::linalg::semidefinite;
use crate::method::{Goal, Proximal};
use crate::presolve::Scaled;
use crate::program::{Candidate, Kind, Program};
use crate::status::{Method, Status};

/// Two rows whose coefficients are further apart than this can magnify the backward error that a warm method is allowed.
const WIDE_ROW: f64 = 1e5;

/// The least that a factorisation of the interior point costs, in the simplex method's passes over a linear program.
const LINEAR_FACTOR: f64 = 2.0;

pub(crate) struct WarmStart {
    /// A linear program has the second, unless the user has chosen the method. With neither, every solve starts from scratch.
    method: Option<(Scaled, Proximal)>,
    reoptimiser: Option<Reoptimiser>,
    /// Absent if the user has chosen the method.
    ledger: Option<Ledger>,
    work: Workspace,
    /// `None` if the program needs an exact test, which only a solve from scratch has.
    rigour: Option<Rigour>,
    is_convex: bool,
    /// The last point, and whether it is anything but the origin.
    last: Candidate,
    is_near: bool,
    /// Whether a limit ended the last run, and nothing has changed since.
    is_paused: bool,
}

impl WarmStart {
    /// Scales and orders the program. It must be told to [`follow`](Self::follow) it before the first solve.
    pub(crate) fn new(program: &Program, settings: &Settings) -> Result<Self> {
        let qp = &program.qp;
        let is_linear = qp.is_polyhedral() && qp.hessian.stored() == 0 && program.squares.weights.is_empty();
        let reoptimiser = (is_linear && settings.method == Method::Auto).then(Reoptimiser::default);
        let build = if reoptimiser.is_some() { None } else { warm_method(settings.method, qp)? };
        let method = build.map(|build| {
            let scaled = Scaled::new(program);
            build(&scaled.qp, settings.threads).map(|method| (scaled, method))
        });
        let (method, work, last) = (method.transpose()?, Workspace::default(), Candidate::zero(qp));
        let chosen = method.as_ref().filter(|_| settings.method == Method::Auto);
        let ledger = chosen.map(|(_, method)| method.factor_work());
        let ledger = ledger.or(reoptimiser.as_ref().map(|_| LINEAR_FACTOR)).map(Ledger::new);
        Ok(Self {
            method,
            reoptimiser,
            ledger,
            work,
            rigour: rigour_for(program),
            is_convex: false,
            last,
            is_near: false,
            is_paused: false,
        })
    }

    /// Takes the program's new numbers, which stand in the same places.
    pub(crate) fn follow(&mut self, program: &Program, has_new_matrices: bool, is_known_convex: bool) {
        if let (Some(reoptimiser), true) = (&mut self.reoptimiser, has_new_matrices) {
            (reoptimiser.has_new_matrix, self.rigour) = (true, rigour_for(program));
        }
        let Some((scaled, method)) = &mut self.method else { return };
        scaled.follow_vectors(program);
        if has_new_matrices {
            scaled.follow_matrices(program);
            method.load(&scaled.qp);
            (self.is_convex, self.rigour) = (false, rigour_for(program));
        }
        self.is_convex |= is_known_convex;
    }

    /// Has the next solve start again, where it would have gone on from a limit.
    pub(crate) fn restart(&mut self) {
        self.is_paused = false;
    }

    /// Where the last solve ended.
    pub(crate) fn last(&self) -> &Candidate {
        &self.last
    }

    /// Where the next solve starts, for the caller to fill.
    pub(crate) fn start_mut(&mut self) -> &mut Candidate {
        self.ledger.iter_mut().filter(|_| !self.is_near).for_each(Ledger::reopen);
        self.reoptimiser.iter_mut().for_each(Reoptimiser::forget_basis);
        (self.is_near, self.is_paused) = (true, false);
        &mut self.last
    }

    /// Learns how a solve from scratch ended, and in how many iterations of its own.
    pub(crate) fn note_cold(&mut self, status: Status, iterations: usize) {
        self.ledger.iter_mut().for_each(|ledger| ledger.note_cold(status, iterations));
    }

    /// `None` if a solve from scratch is likely to cost less, or it takes more than a warm method has: a test of convexity, a
    /// ray, or a closer look.
    pub(crate) fn solve(
        &mut self,
        program: &Program,
        source: &dyn Source,
        budget: &mut Budget<'_, Solution>,
    ) -> Result<Option<(Status, &Solution)>> {
        let stake = self.ledger.as_ref().map_or(Some(f64::INFINITY), |ledger| ledger.stake(self.is_near));
        let Some(stake) = stake else { return Ok(None) };
        if self.reoptimiser.is_some() {
            return self.reoptimise(program, source, stake, budget);
        } else if budget.settings.vertex {
            return Ok(None);
        }
        if let (Some((scaled, _)), false) = (&self.method, self.is_convex) {
            self.is_convex = semidefinite(&scaled.qp.hessian, budget.settings.threads)?.is_ok();
        }
        let is_usable = self.is_convex && program.qp.first_crossed().is_none();
        let (Some((scaled, method)), Some(rigour), true) = (&mut self.method, self.rigour, is_usable) else {
            return Ok(None);
        };
        let is_resumed = std::mem::take(&mut self.is_paused);
        if !is_resumed {
            scaled.carry(program, &self.last, &mut method.origin);
            (method.is_near, method.most_work) = (self.is_near, stake);
        }
        let (tolerance, unit) =
            (budget.settings.tolerance, objective_unit(program) * scaled.objective_scale());
        let goal = Goal { tolerance, unit, is_feasibility: false };
        let postsolve =
            |point: &Candidate, _: Kind, stated: &mut Candidate| scaled.restore(program, point, stated);
        let route = Route {
            task: Task { rigour, ..Task::new(program, source, tolerance) },
            qp: &scaled.qp,
            goal,
            postsolve: &postsolve,
            may_settle: false,
        };
        let stepper = &mut method.on(&scaled.qp, goal, &budget.alarm);
        let end = Run { route, method: stepper, work: &mut self.work, budget }.attempt(is_resumed)?;
        let solution = &self.work.solution;
        let status = match end {
            Some(End::Optimal) if solution.measures.bare_error <= tolerance => Some(Status::Optimal),
            Some(End::Stopped(reason)) => Some(reason),
            Some(End::Optimal | End::Ray(_)) | None => None,
        };
        if let (Some(ledger), None | Some(Status::Optimal)) = (&mut self.ledger, status) {
            ledger.note_warm(method.work(), status.is_some());
        }
        let Some(status) = status else { return Ok(None) };
        self.last.copy_from(&solution.candidate);
        (self.is_near, self.is_paused) = (true, status != Status::Optimal);
        Ok(Some((status, solution)))
    }

    /// The same by the simplex method, which is no match for the interior point from afar.
    fn reoptimise(
        &mut self,
        program: &Program,
        source: &dyn Source,
        stake: f64,
        budget: &mut Budget<'_, Solution>,
    ) -> Result<Option<(Status, &Solution)>> {
        let is_usable = self.is_near && program.qp.first_crossed().is_none();
        let (Some(reoptimiser), Some(rigour), true) = (&mut self.reoptimiser, self.rigour, is_usable) else {
            return Ok(None);
        };
        let task = Task { rigour, ..Task::new(program, source, budget.settings.tolerance) };
        let status = reoptimiser.run(task, &self.last, stake, budget)?;
        if let (Some(ledger), None | Some(Status::Optimal)) = (&mut self.ledger, status) {
            ledger.note_warm(reoptimiser.work, status.is_some());
        }
        let Some(status) = status else { return Ok(None) };
        let solution = &reoptimiser.vertex.solution;
        budget.show(solution);
        self.last.copy_from(&solution.candidate);
        Ok(Some((status, solution)))
    }
}

fn rigour_for(program: &Program) -> Option<Rigour> {
    match is_testable(program) {
        true if has_nearly_parallel_lines(&program.qp) => None,
        true if widest_row(&program.qp) > WIDE_ROW => Some(Rigour::Rounding),
        _ => Some(Rigour::Usual),
    }
}
