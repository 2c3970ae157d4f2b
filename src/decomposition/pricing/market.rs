//! All the blocks together: their answers to the prices, and the sums of those. Every call here is collective.

use std::ops::Range;

use super::subproblem::{Response, Subproblem};
use crate::decomposition::block::Block;
use crate::decomposition::team::Team;
use crate::decomposition::verdict::Culprit;
use crate::error::Result;
use crate::lagrangian::unit_of;
use crate::linalg::vector::{add_scaled, compensated_sum};
use crate::model::Multipliers;
use crate::solver::Settings;
use crate::verify::WeakDuality;

pub(super) struct Market<'a> {
    pub(super) team: Team<'a>,
    /// The blocks of this process, and then the master. Only the leader solves for that.
    pub(super) members: Vec<Subproblem>,
    /// Where each member's columns lie among those of all.
    spans: Vec<Range<usize>>,
    pub(super) limits: [Vec<f64>; 2],
    /// What stands for 1 beside the objective.
    pub(super) unit: f64,
}

/// A point of the whole problem.
pub(super) struct Reading {
    /// The columns of this process's members.
    pub(super) x: Vec<f64>,
    /// Each of their shares.
    pub(super) shares: Vec<Vec<f64>>,
    /// As one to minimise.
    pub(super) objective: f64,
    /// The sum of all the shares, and of their sizes.
    pub(super) total: Vec<f64>,
    pub(super) terms: Vec<f64>,
    /// How far below it the minimum of the blocks' problems may lie.
    pub(super) gap: f64,
}

/// The first member that has no minimum, with its response in the process that has it.
pub(super) struct Failure {
    pub(super) culprit: Culprit,
    pub(super) is_infeasible: bool,
    pub(super) is_unbounded: bool,
    pub(super) own: Option<(usize, Response)>,
}

impl<'a> Market<'a> {
    pub(super) fn new(
        team: Team<'a>,
        master: Block,
        mut blocks: Vec<Block>,
        limits: &[Vec<f64>; 2],
        settings: &Settings,
    ) -> Result<Self> {
        let prepare = |block: Block| {
            let unit = if block.problem.model().objective.is_data() { 0.0 } else { unit_of(&block.problem)? };
            Ok((Subproblem::new(block, limits[0].len(), settings)?, unit))
        };
        let mut prepared = team.try_blocks(&mut blocks, |_, block| prepare(block.clone()))?;
        prepared.push(team.agree(prepare(master))?);
        let (members, units): (Vec<_>, Vec<f64>) = prepared.into_iter().unzip();
        let span = |end: &mut usize, member: &Subproblem| {
            *end += member.block.problem.model().columns();
            Some(*end - member.block.problem.model().columns()..*end)
        };
        let (spans, unit) =
            (members.iter().scan(0, span).collect(), team.largest(units.into_iter().fold(0.0, f64::max)));
        Ok(Self { team, members, spans, limits: limits.clone(), unit: if unit > 0.0 { unit } else { 1.0 } })
    }

    pub(super) fn columns(&self) -> usize {
        self.spans.last().map_or(0, |span| span.end)
    }

    pub(super) fn span(&self, member: usize) -> Range<usize> {
        self.spans[member].clone()
    }

    /// Does the work on each member of this process that counts here, with its place among them.
    pub(super) fn each<R: Send>(
        &mut self,
        work: impl Fn(usize, &mut Subproblem) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (team, first) = (self.team, self.team.own().start);
        let (master, blocks) = self.members.split_last_mut().expect("there is a master");
        let mut results = team.try_blocks(blocks, |index, block| work(index - first, block))?;
        results.extend(team.agree(team.leads().then(|| work(blocks.len(), master)).transpose())?);
        Ok(results)
    }

    /// The point that the members' responses make up.
    pub(super) fn gather(
        &mut self,
        respond: impl Fn(usize, &mut Subproblem) -> Result<Response> + Sync,
    ) -> Result<Result<Reading, Failure>> {
        let mut responses = self.each(|place, member| {
            let response = respond(place, member)?;
            let values =
                if let Response::Minimum(x, _) = &response { member.read(x)? } else { (0.0, Vec::new()) };
            Ok((response, values))
        })?;
        let (team, own) = (self.team, self.team.own());
        // Infeasibility ends the run, so it comes first. The master follows all the blocks.
        let tests: [fn(&Response) -> bool; 3] = [
            |response| matches!(response, Response::Infeasible(_)),
            |response| matches!(response, Response::Unbounded(_)),
            |response| matches!(response, Response::Unknown),
        ];
        let ranks = responses.iter().enumerate().filter_map(|(place, (response, _))| {
            let index = if place < own.len() { own.start + place } else { team.blocks };
            Some((tests.iter().position(|test| test(response))? * (team.blocks + 1) + index, place))
        });
        let least = ranks.min();
        if let Some(rank) = team.first(least.map(|least| least.0)) {
            let (kind, index) = (rank / (team.blocks + 1), rank % (team.blocks + 1));
            return Ok(Err(Failure {
                culprit: if index < team.blocks { Culprit::Block(index) } else { Culprit::Master },
                is_infeasible: kind == 0,
                is_unbounded: kind == 1,
                own: least
                    .filter(|least| least.0 == rank)
                    .map(|(_, place)| (place, responses.swap_remove(place).0)),
            }));
        }

        let (links, mut x) = (self.limits[0].len(), Vec::with_capacity(self.columns()));
        let mut sums = vec![0.0; 2 + 2 * links];
        sums[0] = compensated_sum(responses.iter().map(|(_, values)| values.0));
        let mut shares = Vec::new();
        for (response, (_, share)) in responses {
            let Response::Minimum(columns, gap) = response else { unreachable!("the others are failures") };
            x.extend(columns);
            sums[1] += gap;
            add_scaled(&mut sums[2..2 + links], 1.0, &share);
            sums[2 + links..].iter_mut().zip(&share).for_each(|(sum, term)| *sum += term.abs());
            shares.push(share);
        }
        x.resize(self.columns(), 0.0);
        team.follow_leader(&mut x[self.span(own.len())]);
        team.sum(&mut sums);
        let (terms, total) = (sums.split_off(2 + links), sums.split_off(2));
        Ok(Ok(Reading { x, shares, objective: sums[0], total, terms, gap: sums[1] }))
    }

    /// The point with these columns.
    pub(super) fn read(&mut self, x: &[f64]) -> Result<Option<Reading>> {
        let spans = self.spans.clone();
        Ok(self.gather(|place, _| Ok(Response::Minimum(x[spans[place].clone()].to_vec(), 0.0)))?.ok())
    }

    /// The least tolerance at which every member meets its own constraints at this point.
    pub(super) fn own_error(&mut self, x: &[f64]) -> Result<f64> {
        let spans = self.spans.clone();
        let errors = self.each(|place, member| {
            let (problem, point) = (&member.block.problem, member.point(&x[spans[place].clone()]));
            let check = WeakDuality::new(problem, 1.0)?;
            let reading = check.read(point)?;
            Ok(check.measure(&reading, &Multipliers::zero(problem), reading.objective, 0.0).error)
        })?;
        Ok(self.team.largest(errors.into_iter().fold(0.0, f64::max)))
    }

    /// How far a total lies beyond the limits of each linking constraint.
    pub(super) fn violations(&self, total: &[f64]) -> Vec<f64> {
        let [lower, upper] = &self.limits;
        total
            .iter()
            .zip(lower.iter().zip(upper))
            .map(|(&sum, (&lower, &upper))| sum - sum.max(lower).min(upper))
            .collect()
    }

    /// The limits that some prices weigh, each times its price.
    pub(super) fn support(&self, prices: &[f64]) -> impl Iterator<Item = f64> {
        let weighed = prices.iter().enumerate().filter(|entry| *entry.1 != 0.0);
        weighed.map(|(k, &price)| price * self.limits[usize::from(price > 0.0)][k])
    }
}
