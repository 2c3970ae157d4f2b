//! The whole problem's iterate and Newton system, spread over the processes. Every call here is collective.
//!
//! Each process holds its own blocks and a copy of the master's vectors. The copies stay equal, since they take only exactly
//! rounded steps from numbers that the leader has sent.

use super::assemble::assemble;
use super::batch::{Batch, Member, Readout};
use super::corner::Corner;
use super::layout::{Graph, Layout, MOST_LINKS};
use super::pass::{Backward, Context, Eliminate, Forward, Operand, Pass, SUMS, Scale, Tally};
use super::survey::Survey;
use super::worker::{Inward, Worker, Yield};
use crate::decomposition::piece::{Answer, Piece, Pieces};
use crate::decomposition::team::{Team, in_parallel};
use crate::error::{Result, within_limit};
use crate::linalg::vector::add_scaled;
use crate::linalg::{Alarm, Threads};
use crate::program::Candidate;
use crate::status::Status;

pub(super) struct System<'a> {
    team: Team<'a>,
    workers: Vec<Worker>,
    layout: Layout,
    master: Batch<f64>,
    /// The master's unknowns that any block is tied to, and the place of each unknown among those.
    coupled: Vec<usize>,
    places: Vec<usize>,
    corner: Option<Corner>,
    pub(super) scale: Scale,
    /// The objective's.
    pub(super) constant: f64,
    pub(super) is_quadratic: bool,
}

impl<'a> System<'a> {
    /// Or the limit that has cut the work short.
    pub(super) fn new(
        team: Team<'a>,
        pieces: &dyn Pieces,
        threads: Threads,
        alarm: &Alarm,
    ) -> Result<Result<Self, Status>> {
        let (mut shares, threads_here) = (team.shares(), team.shares().len());
        let built = in_parallel(&mut shares, |share| {
            assemble(pieces, share.clone(), [threads_here, team.blocks], alarm)
        });
        let (workers, surveys): (Vec<_>, Vec<_>) = team.agree(built.into_iter().collect())?;
        if let Some(reason) = team.stop(alarm.cut_off()) {
            return Ok(Err(reason));
        }
        let mut piece = Piece::apart(pieces.master().clone());
        let mut survey = Survey::total(team, &piece.qp, surveys.into_iter());
        let units = survey.master_units(&piece.qp);
        add_scaled(&mut piece.qp.linear, 1.0, &survey.costs);
        survey.add(&piece, &units, 1.0);

        let mut is_coupled = vec![0.0; units.len()];
        workers.iter().flat_map(Worker::coupled).for_each(|k| is_coupled[k] = 1.0);
        team.maximum(&mut is_coupled);
        let coupled = Vec::from_iter((0..units.len()).filter(|&k| is_coupled[k] > 0.0));
        within_limit("the number of linking variables and constraints", coupled.len(), MOST_LINKS)?;
        let places = (0..units.len()).map(|k| coupled.partition_point(|&other| other < k)).collect();
        let layout = team.agree(Graph::of(&piece).natural_layout())?;
        let master = Batch::new(&layout, &[Member { index: 0, piece, units: units.into() }], None);
        let corner =
            (team.leads() && layout.order() > 0).then(|| Corner::new(&layout, &master, &coupled, threads));
        let (corner, scale) = (team.agree(corner.transpose())?, survey.scale());
        let (constant, is_quadratic) = (survey.constant, survey.is_quadratic());
        Ok(Ok(Self { team, workers, layout, master, coupled, places, corner, scale, constant, is_quadratic }))
    }

    /// What this process's blocks yield.
    fn on_blocks<P: Pass>(&mut self, pass: &P) -> Yield {
        let Self { scale, master, coupled, places, .. } = self;
        let operand = match P::OPERAND {
            Operand::Point => &master.point,
            Operand::Direction => &master.direction,
            Operand::Trial => &master.trial,
        };
        let inward = Inward { scale: *scale, vector: &operand.u, coupled, places };
        let join = |mut sum: Yield, other: Yield| {
            sum.tally.absorb(&other.tally);
            add_scaled(&mut sum.outward, 1.0, &other.outward);
            add_scaled(&mut sum.complement, 1.0, &other.complement);
            sum
        };
        let yields = in_parallel(&mut self.workers, |worker| worker.run(pass, inward));
        yields.into_iter().reduce(join).expect("there is a thread")
    }

    fn on_master(&mut self, pass: &impl Pass, outside: &[f64], tally: Tally<f64>) -> Tally<f64> {
        let mut context = Context {
            layout: &self.layout,
            scale: self.scale,
            inward: &[],
            outward: &mut [],
            outside,
            work: &mut vec![0.0; self.layout.order()],
            complement: &mut [],
            tally,
        };
        pass.run(&mut self.master, &mut context);
        context.tally
    }

    /// Adds up what the blocks of all the processes yield, and has the master add its own.
    fn conclude(&mut self, pass: &impl Pass, Yield { mut tally, mut outward, .. }: Yield) -> Tally<f64> {
        outward.extend(tally.sums);
        self.team.combine(&mut outward, &mut tally.maxima);
        let (outside, sums) = outward.split_last_chunk::<SUMS>().expect("they were appended");
        self.on_master(pass, outside, Tally { sums: *sums, ..tally })
    }

    /// A pass that adds nothing up, and so needs no message.
    pub(super) fn apply(&mut self, pass: &impl Pass) {
        self.on_blocks(pass);
        self.on_master(pass, &[], Tally::ZERO);
    }

    /// Applies `change`, and then a pass that adds something up.
    pub(super) fn tally(&mut self, change: &impl Pass, pass: &impl Pass) -> Tally<f64> {
        self.on_master(change, &[], Tally::ZERO);
        let found = self.on_blocks(&(change, pass));
        self.conclude(pass, found)
    }

    /// Factors the matrix whose diagonal the pass writes. Only the leader knows if that fails, and no other process waits for it:
    /// every solve then gives NaN.
    pub(super) fn factor(&mut self, diagonal: &impl Pass) {
        self.on_master(diagonal, &[], Tally::ZERO);
        let mut complement = self.on_blocks(&(diagonal, &Eliminate)).complement;
        self.team.sum_to_leader(&mut complement);
        if let Some(corner) = &mut self.corner {
            corner.factor(&self.master, &self.coupled, &complement);
        }
    }

    /// Solves for the trial, whose right-hand side the first pass writes, and hands it to the second.
    pub(super) fn solve(&mut self, right_side: &impl Pass, then: &impl Pass) -> Tally<f64> {
        self.on_master(right_side, &[], Tally::ZERO);
        let mut outward = self.on_blocks(&(right_side, &Forward)).outward;
        self.team.sum_to_leader(&mut outward);
        let solution = &mut self.master.trial.u;
        if let Some(corner) = &mut self.corner {
            add_scaled(solution, 1.0, &outward);
            corner.solve(solution);
        }
        self.team.follow_leader(solution);
        let found = self.on_blocks(&(&Backward, then));
        self.conclude(then, Yield { outward: Vec::new(), ..found })
    }

    pub(super) fn master(&self, readout: Readout) -> Candidate {
        self.master.candidate(&self.layout, 0, readout)
    }

    /// The iterate as it stands, with the residuals of the last measurement. This needs no message.
    pub(super) fn answer(&mut self, readout: Readout) -> Answer {
        let blocks = in_parallel(&mut self.workers, |worker| worker.candidates(readout));
        Answer { master: self.master(readout), blocks: blocks.into_iter().flatten().collect() }
    }

    /// Visits each number of the iterate, with its block's place in this process. The master's comes after the last.
    pub(super) fn visit_point(&mut self, mut visit: impl FnMut(usize, &mut f64)) {
        let own = self.team.own();
        self.workers
            .iter_mut()
            .for_each(|worker| worker.visit_points(|index, value| visit(index - own.start, value)));
        self.master.visit_point(&self.layout, &Vec::from_iter(0..self.layout.order()), |value| {
            visit(own.len(), value)
        });
    }
}
