//! Looks for the ray of a problem in blocks on which the interior point has stalled.
//!
//! The master and each block are first tried alone, by the ordinary solver, since a ray of one of them names the place. Then the interior
//! point solves an auxiliary problem in blocks that always has a solution. Whatever is found is checked on the whole problem.

use super::check::{is_farkas_ray, is_improving_ray};
use super::driver::{Driver, Iterate, PATIENCE};
use super::piece::{Answer, Derived, Piece, Pieces};
use super::team::Team;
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
    pub(super) team: Team<'a>,
    pub(super) pieces: &'a dyn Pieces,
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

/// The ray that a program has alone, if the ordinary solver finds one.
fn ray_of(qp: &Qp, sought: Sought, allowance: &Allowance) -> Result<Option<Candidate>> {
    let program = match sought {
        _ if qp.first_crossed().is_some() || qp.columns() == 0 => return Ok(None),
        Sought::Farkas => without_objective(qp),
        Sought::Improving => {
            let recede = |limits: &[f64]| {
                limits.iter().map(|&limit| if limit.is_finite() { 0.0 } else { limit }).collect()
            };
            Qp { lower: recede(&qp.lower), upper: recede(&qp.upper), ..qp.clone() }
        }
    };
    let (program, settings) = (Program::of(program).without_stored_zeros(), allowance.settings(1e-8));
    Ok(match solver::solve(&program, &(), &mut Budget::new(&settings, None)?)? {
        Outcome::Infeasible { ray } => Some(Candidate { y: ray, ..Candidate::zero(qp) }),
        Outcome::Unbounded { direction, .. } => Some(Candidate { x: direction, ..Candidate::zero(qp) }),
        _ => None,
    })
}

/// For a contradiction, the linking variables may be anywhere within their bounds. For a direction, all that is linked stays still.
fn detached(mut piece: Piece, master: &Qp, sought: Sought) -> Qp {
    for (k, place) in Vec::from_iter(piece.links(master.columns())) {
        (piece.qp.lower[k], piece.qp.upper[k]) = match sought {
            Sought::Farkas if place < master.columns() => (master.lower[place], master.upper[place]),
            Sought::Farkas => continue,
            Sought::Improving => (0.0, 0.0),
        };
    }
    piece.qp
}

impl RaySearch<'_, '_> {
    /// That the problem is infeasible or unbounded, if that can be shown.
    pub(super) fn run(&mut self) -> Result<Option<Verdict>> {
        let (team, pieces) = (self.team, self.pieces);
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
        let pieces = self.pieces;
        let blocks = self.team.try_indices(|index| Ok(Candidate::zero(&pieces.piece(index).qp)))?;
        Ok(Answer { master: Candidate::zero(pieces.master()), blocks })
    }

    fn holds(&self, ray: &mut Answer, sought: Sought) -> Result<bool> {
        match sought {
            Sought::Farkas => is_farkas_ray(self.team, self.pieces, ray),
            Sought::Improving => is_improving_ray(self.team, self.pieces, ray),
        }
    }

    fn find(&mut self, sought: Sought) -> Result<Option<(Answer, Culprit)>> {
        let is_linked = self.linked()?;
        let ray = match self.of_master(sought, &is_linked)? {
            None => self.of_one_block(sought)?,
            found => found,
        };
        let Some(mut ray) = (if ray.is_some() { ray } else { self.of_whole(sought)? }) else {
            return Ok(None);
        };

        let (pieces, n) = (self.pieces, self.pieces.master().columns());
        let is_used = self.team.try_blocks(&mut ray.blocks, |index, own| {
            let mut entries = own.y.clone();
            entries[..own.x.len()].iter_mut().zip(&own.x).for_each(|(entry, step)| *entry += step);
            pieces.piece(index).links(n).for_each(|(k, _)| entries[k] = 0.0);
            Ok(norm_inf(&entries) > 0.0)
        })?;
        let used = Vec::from_iter(self.team.own().zip(is_used).filter(|block| block.1).map(|block| block.0));
        let (count, first) = (self.team.total(used.len() as f64), self.team.first(used.first().copied()));
        let entry = |k: usize| if k < n { ray.master.x[k] } else { ray.master.y[k] };
        let culprit = match first {
            _ if count > 1.0 || (0..is_linked.len()).any(|k| is_linked[k] && entry(k) != 0.0) => {
                Culprit::Links
            }
            Some(index) => Culprit::Block(index),
            None => Culprit::Master,
        };
        Ok(Some((ray, culprit)))
    }

    /// Whether any block is linked to each of the master's columns and rows.
    fn linked(&self) -> Result<Vec<bool>> {
        let (pieces, master) = (self.pieces, self.pieces.master());
        let mut is_linked = vec![0.0; master.lower.len()];
        for index in self.team.own() {
            pieces.piece(index).links(master.columns()).for_each(|(_, place)| is_linked[place] = 1.0);
        }
        self.team.maximum(&mut is_linked);
        Ok(is_linked.into_iter().map(|flag| flag > 0.0).collect())
    }

    fn of_master(&self, sought: Sought, is_linked: &[bool]) -> Result<Option<Answer>> {
        let mut alone = self.pieces.master().clone();
        for k in (0..is_linked.len()).filter(|&k| is_linked[k]) {
            (alone.lower[k], alone.upper[k]) = match sought {
                Sought::Farkas if k < alone.columns() => continue,
                Sought::Farkas => (f64::NEG_INFINITY, f64::INFINITY),
                Sought::Improving => (0.0, 0.0),
            };
        }
        let found =
            if self.team.leads() { ray_of(&alone, sought, &self.budget.allowance()) } else { Ok(None) };
        let found = self.team.agree(found)?;
        if !self.team.any(found.is_some()) {
            return Ok(None);
        }
        let mut ray = Answer { master: found.unwrap_or_else(|| Candidate::zero(&alone)), ..self.zero()? };
        self.team.follow_leader(&mut ray.master.x);
        self.team.follow_leader(&mut ray.master.y);
        Ok(self.holds(&mut ray, sought)?.then_some(ray))
    }

    /// Of the first block that has one.
    fn of_one_block(&self, sought: Sought) -> Result<Option<Answer>> {
        let (team, pieces, alarm) = (self.team, self.pieces, &self.budget.alarm);
        let allowance = self.budget.allowance().on_one_thread();
        let found = team.try_shares(&mut vec![(); team.own().len()], |share, _| {
            let ray = |index| {
                ray_of(
                    &detached(pieces.piece(index).into_owned(), pieces.master(), sought),
                    sought,
                    &allowance,
                )
            };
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
        Ok(self.holds(&mut ray, sought)?.then_some(ray))
    }

    fn of_whole(&mut self, sought: Sought) -> Result<Option<Answer>> {
        let auxiliary = Derived::new(
            self.pieces,
            if sought == Sought::Farkas { least_violation } else { steepest_recession },
        );
        let Ok(mut driver) = Driver::new(self.team, &auxiliary, None, self.budget)? else { return Ok(None) };
        for tolerance in TOLERANCES {
            let status = self.budget.observed_by(None, |budget| {
                budget.settings.tolerance = tolerance;
                driver.run(PATIENCE, budget)
            })?;
            let solution = driver.method.polished().0;
            for noise in NOISE {
                let mut ray = self.ray_in(&solution, sought, noise)?;
                if self.holds(&mut ray, sought)? {
                    return Ok(Some(ray));
                }
            }
            if status != Status::Optimal {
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
        let least = noise * self.team.largest(parts.iter().map(|part| norm_inf(part)).fold(0.0, f64::max));
        parts.into_iter().flatten().filter(|entry| entry.abs() <= least).for_each(|entry| *entry = 0.0);
        Ok(ray)
    }
}
