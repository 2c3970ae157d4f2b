//! Looks for the ray of a problem in blocks on which the interior point has stalled.
//!
//! The master and each block are first tried alone, by the ordinary solver, since a ray of one of them names the place. Then the interior
//! point solves an auxiliary problem in blocks that always has a solution. Whatever is found is checked on the whole problem.

use super::check::Judge;
use super::driver::{Driver, Iterate, PATIENCE};
use super::piece::{Answer, Derived, Piece};
use super::verdict::{Culprit, Verdict};
use crate::error::Result;
use crate::linalg::Symmetric;
use crate::linalg::vector::norm_inf;
use crate::program::auxiliary::{least_violation, steepest_recession};
use crate::program::{Candidate, Program, Qp};
use crate::solver::{self, Allowance, Budget, Outcome};
use crate::status::Status;

/// The tolerances to which an auxiliary problem is solved, one after the other, until its polished solution is a ray.
const TOLERANCES: [f64; 3] = [1e-6, 1e-9, 1e-12];

/// Entries of a ray that are below one of these shares of the largest are taken for noise.
const NOISE: [f64; 3] = [1e-12, 1e-8, 0.0];

#[derive(Clone, Copy, PartialEq)]
enum Sought {
    Farkas,
    Improving,
}

pub(super) struct RaySearch<'a, 'b> {
    pub(super) judge: &'a Judge<'a>,
    pub(super) budget: &'a mut Budget<'b, Iterate>,
}

fn without_objective(qp: &Qp) -> Qp {
    Qp {
        hessian: Symmetric::zeros(qp.columns()),
        linear: vec![0.0; qp.columns()],
        constant: 0.0,
        ..qp.clone()
    }
}

/// The ray that a member has alone, if the ordinary solver finds one. For a contradiction, the linking variables may be anywhere
/// within their bounds. For a direction, all that is linked stays still.
fn ray_of(piece: &Piece, master: &Qp, sought: Sought, allowance: &Allowance) -> Result<Option<Candidate>> {
    let mut qp = if sought == Sought::Farkas { without_objective(&piece.qp) } else { piece.qp.clone() };
    for (k, place) in piece.links(master.columns()) {
        (qp.lower[k], qp.upper[k]) = match sought {
            Sought::Farkas if place < master.columns() => (master.lower[place], master.upper[place]),
            Sought::Farkas => (f64::NEG_INFINITY, f64::INFINITY),
            Sought::Improving => (0.0, 0.0),
        };
    }
    if qp.columns() == 0 {
        return Ok(None);
    } else if sought == Sought::Improving {
        qp.lower
            .iter_mut()
            .chain(&mut qp.upper)
            .filter(|limit| limit.is_finite())
            .for_each(|limit| *limit = 0.0);
    }
    let (program, settings) = (Program::of(qp).without_stored_zeros(), allowance.settings(1e-8));
    Ok(match solver::solve(&program, &(), &mut Budget::new(&settings, None)?)? {
        Outcome::Infeasible { ray } => Some(Candidate { y: ray, ..Candidate::zero(&piece.qp) }),
        Outcome::Unbounded { direction, .. } => {
            Some(Candidate { x: direction, ..Candidate::zero(&piece.qp) })
        }
        _ => None,
    })
}

impl RaySearch<'_, '_> {
    /// That the problem is infeasible or unbounded, if that can be shown.
    pub(super) fn run(&mut self) -> Result<Option<Verdict>> {
        let Judge { team, pieces, .. } = *self.judge;
        let crossed = team.try_indices(|index| Ok(pieces.piece(index).qp.first_crossed().map(|_| index)))?;
        let of_master = pieces.master().first_crossed().map(|_| Culprit::Master);
        if let Some(culprit) =
            of_master.or(team.first(crossed.into_iter().flatten().next()).map(Culprit::Block))
        {
            return Ok(Some(Verdict::Infeasible { ray: self.zero()?, culprit }));
        }
        if let Some((ray, culprit)) = self.find(Sought::Farkas)? {
            return Ok(Some(Verdict::Infeasible { ray, culprit }));
        }
        let Some((direction, culprit)) = self.find(Sought::Improving)? else { return Ok(None) };
        // A ray makes the problem unbounded only if there is a feasible point to start it from.
        let constraints = Derived::new(pieces, without_objective);
        let Ok(mut driver) = Driver::new(team, &constraints, None, self.budget)? else { return Ok(None) };
        let status = self.budget.observed_by(None, |budget| driver.run(PATIENCE, budget))?;
        let is_feasible = status == Status::Optimal || driver.offer_point(self.budget.settings.tolerance)?;
        Ok(match driver.verdict(if is_feasible { Status::Optimal } else { status }) {
            Verdict::Optimal(feasible) => {
                Some(Verdict::Unbounded { point: feasible.answer, direction, culprit })
            }
            _ => None,
        })
    }

    fn zero(&self) -> Result<Answer> {
        let Judge { team, pieces, .. } = *self.judge;
        let blocks = team.try_indices(|index| Ok(Candidate::zero(&pieces.piece(index).qp)))?;
        Ok(Answer { master: Candidate::zero(pieces.master()), blocks })
    }

    fn checked(&self, mut ray: Answer, sought: Sought) -> Result<Option<Answer>> {
        Ok(self.judge.is_ray(&mut ray, sought == Sought::Farkas)?.then_some(ray))
    }

    fn find(&mut self, sought: Sought) -> Result<Option<(Answer, Culprit)>> {
        if let Some(ray) = self.of_master(sought)? {
            return Ok(Some((ray, Culprit::Master)));
        } else if let Some((ray, index)) = self.of_one_block(sought)? {
            return Ok(Some((ray, Culprit::Block(index))));
        }
        let Some(mut ray) = self.of_whole(sought)? else { return Ok(None) };

        // One block may still contradict the master's rows.
        let Judge { team, pieces, ref master, .. } = *self.judge;
        let is_used = team.try_blocks(&mut ray.blocks, |_, own| Ok(norm_inf(&own.y) > 0.0))?;
        let used = Vec::from_iter(team.own().zip(is_used).filter(|block| block.1).map(|block| block.0));
        let (count, first) = (team.total(used.len() as f64), team.first(used.first().copied()));
        let is_priced =
            master.linked_rows.iter().any(|&(i, _)| ray.master.y[pieces.master().columns() + i] != 0.0);
        let culprit = first.filter(|_| count == 1.0 && !is_priced).map_or(Culprit::Links, Culprit::Block);
        Ok(Some((ray, culprit)))
    }

    fn of_master(&self, sought: Sought) -> Result<Option<Answer>> {
        let Judge { team, ref master, .. } = *self.judge;
        let found = team.leads().then(|| ray_of(master, &master.qp, sought, &self.budget.allowance()));
        let found = team.agree(found.unwrap_or(Ok(None)))?;
        if !team.any(found.is_some()) {
            return Ok(None);
        }
        let mut ray = Answer { master: found.unwrap_or_else(|| Candidate::zero(&master.qp)), ..self.zero()? };
        team.follow_leader(&mut ray.master.x);
        team.follow_leader(&mut ray.master.y);
        self.checked(ray, sought)
    }

    /// Of the first block that has one, with its index.
    fn of_one_block(&self, sought: Sought) -> Result<Option<(Answer, usize)>> {
        let Judge { team, pieces, .. } = *self.judge;
        let (alarm, allowance) = (&self.budget.alarm, self.budget.allowance().on_one_thread());
        let found = team.try_shares(&mut vec![(); team.own().len()], |share, _| {
            let ray = |index| ray_of(&pieces.piece(index), pieces.master(), sought, &allowance);
            let mut rays =
                share.take_while(|_| !alarm.has_rung()).map(|index| Ok(ray(index)?.map(|ray| (index, ray))));
            rays.find_map(Result::transpose).transpose()
        })?;
        let own = found.into_iter().flatten().next();
        let Some(first) = team.first(own.as_ref().map(|own| own.0)) else { return Ok(None) };
        let mut ray = self.zero()?;
        if let Some((index, own)) = own.filter(|own| own.0 == first) {
            ray.blocks[index - team.own().start] = own;
        }
        Ok(self.checked(ray, sought)?.map(|ray| (ray, first)))
    }

    fn of_whole(&mut self, sought: Sought) -> Result<Option<Answer>> {
        let auxiliary = Derived::new(
            self.judge.pieces,
            if sought == Sought::Farkas { least_violation } else { steepest_recession },
        );
        let Ok(mut driver) = Driver::new(self.judge.team, &auxiliary, None, self.budget)? else {
            return Ok(None);
        };
        for tolerance in TOLERANCES {
            let status = self.budget.observed_by(None, |budget| {
                budget.settings.tolerance = tolerance;
                driver.run(PATIENCE, budget)
            })?;
            let solution = driver.method.polished();
            for noise in NOISE {
                if let Some(ray) = self.checked(self.ray_in(&solution, sought, noise)?, sought)? {
                    return Ok(Some(ray));
                }
            }
            if !driver.method.restart_lighter() && status != Status::Optimal {
                break;
            }
        }
        Ok(None)
    }

    /// The part of an auxiliary problem's solution that stands for a ray, without its noise.
    fn ray_in(&self, solution: &Answer, sought: Sought, noise: f64) -> Result<Answer> {
        let mut ray = self.zero()?;
        let mut parts = Vec::new();
        let pairs = ray.blocks.iter_mut().zip(&solution.blocks).chain([(&mut ray.master, &solution.master)]);
        for (Candidate { x, y }, found) in pairs {
            let (part, source) = match sought {
                Sought::Farkas => (&mut y[x.len()..], &found.y[found.x.len()..]),
                Sought::Improving => (&mut x[..], &found.x[..]),
            };
            part.copy_from_slice(&source[..part.len()]);
            parts.push(part);
        }
        let least =
            noise * self.judge.team.largest(parts.iter().map(|part| norm_inf(part)).fold(0.0, f64::max));
        parts.into_iter().flatten().filter(|entry| entry.abs() <= least).for_each(|entry| *entry = 0.0);
        Ok(ray)
    }
}
