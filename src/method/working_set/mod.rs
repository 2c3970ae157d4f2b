//! A working-set method for kernel duals, which never holds the whole Gram matrix.
//!
//! Each round picks the variables that most break the optimality conditions, takes small steps among them on their own
//! block of the matrix, and then updates the rest of the gradient for the variables that ended up changed. Variables that
//! are far from wanting to move are set aside until the rest have converged. It steps, and never decides a status.

mod choice;
mod chunking;
mod dense;
mod estimate;
mod face;
mod pairs;
mod reading;
mod rows;
mod scan;
mod start;

pub(crate) use chunking::Chunking;
pub(crate) use dense::{DENSE_PADDING, DenseSmo, DenseVariable, add_dense_product, meet_sums};
pub(crate) use estimate::estimated_start;
pub(crate) use reading::Reading;
pub(crate) use start::with_sums_met;

use std::ops::Range;

use pairs::{Crawl, Member, Pairs, STEP_COST, STEP_OVERHEAD};
use rows::Rows;

use crate::error::Result;
use crate::kernel::RunningProduct;
use crate::linalg::lanes::{MOST_LANES, Real};
use crate::linalg::vector::{dot, norm_inf};
use crate::linalg::{Alarm, Threads};
use crate::program::{GROUPS, KernelQp, SeparableCost};

/// A round that leaves some variables out ends at this share of the violation that it began with,
const REDUCTION: f64 = 0.1;
/// and any round once its steps have cost this many times the rest of it,
const PATIENCE: f64 = 2.0;
/// provided that it has taken this many for each member.
const LEAST_STEPS: usize = 2;

/// A round that leaves this share of the violation has probably overshot.
const OVERSHOT: f64 = 0.75;

/// Single precision is given up early if its rounding may be this many times the tolerance. The estimate is on the high side.
const HOPELESS: f64 = 10.0;

/// With a linear kernel, updating one slope costs about as much as this many kernel values.
const LINEAR_UPDATE: f64 = 30.0;

/// Variables that a thread surveys at a time, and the multiplications that each is worth.
const SURVEY_JOB: usize = 2048;
const SURVEY_COST: f64 = 400.0;

/// How far a group is from its optimum, given its least slope upwards and its greatest downwards.
fn violation(group: usize, rising: f64, falling: f64) -> f64 {
    if group == GROUPS { (-rising).max(falling) } else { falling - rising }
}

/// Where a group's slopes meet. The mean of its `free` variables' is steadier than the middle of its extremes.
fn level(free: impl Iterator<Item = f64>, (rising, falling): (f64, f64)) -> f64 {
    if rising.is_infinite() || falling.is_infinite() {
        // None is free.
        return [rising, falling].into_iter().find(|level| level.is_finite()).unwrap_or(0.0);
    }
    let (count, sum) = free.fold((0.0, 0.0), |(count, sum), slope| (count + 1.0, sum + slope));
    if count > 0.0 { sum / count } else { rising.midpoint(falling) }
}

/// A guess at the work of a run from zero. A step moves a variable by about the costs' slope over its curvature, and it may have
/// its whole interval to cross. Without a slope or an interval there is no telling, and it counts for nothing.
pub(crate) fn expected_work(qp: &KernelQp) -> Result<f64> {
    let (diagonal, slope) = (
        qp.gram.diagonal()?,
        qp.costs.iter().map(|cost| cost.linear.abs() + cost.entropy[0]).fold(0.0, f64::max),
    );
    let steps = |(j, cost): (usize, &SeparableCost)| {
        let curvature: f64 = qp.map.column(j).map(|(point, factor)| factor * factor * diagonal[point]).sum();
        Some(qp.weight * curvature * ((cost.upper - cost.lower) / slope).min(cost.square.recip()))
            .filter(|steps| steps.is_finite())
    };
    let members = qp.costs.len().min(choice::FIRST_SIZE) + STEP_OVERHEAD;
    Ok(STEP_COST * members as f64 * qp.costs.iter().enumerate().filter_map(steps).sum::<f64>())
}

/// What a round did.
pub(crate) struct Round {
    pub(crate) steps: usize,
    /// In multiplications, roughly.
    pub(crate) work: f64,
}

/// The members of a round, group by group, each group padded to whole vectors.
struct Roster {
    variables: Vec<usize>,
    members: Vec<Member>,
    spans: [Range<usize>; GROUPS + 1],
}

pub(crate) struct WorkingSet<'a, T> {
    qp: &'a KernelQp,
    is_plain: bool,
    product: RunningProduct<'a, T>,
    diagonal: &'a [f64],
    /// The most members, which memory allows.
    capacity: usize,
    /// How many the next round is to have.
    size: usize,
    threads: Threads,
    u: Vec<f64>,
    /// The variables that are not set aside, each with its slopes upwards and downwards.
    active: Vec<(usize, f64, f64)>,
    /// For each group, the least of the first and the greatest of the second.
    extremes: [(f64, f64); GROUPS + 1],
    /// The largest of the terms that slopes are made of.
    scale: f64,
    /// The members that the last round moved and left free.
    kept: Vec<usize>,
    /// Those that it did not move, if it hardly lowered the violation.
    idle: Vec<usize>,
    crawl: Crawl,
    /// Whether that round had every active variable and reached its tolerance, so that its block is worth keeping.
    is_block_useful: bool,
    rounds: u32,
}

impl<'a, T: Real> WorkingSet<'a, T> {
    /// The variables at which to start, near some coefficients if those can guide it; `None` if the sums cannot be met.
    pub(crate) fn start(qp: &KernelQp, coefficients: Option<&[f64]>) -> Option<Vec<f64>> {
        start::feasible_point(qp, coefficients.filter(|_| qp.is_plain()))
    }

    /// `None` if `T` does not suit the kernel. Blocks get `memory` bytes. It must then [`begin`](Self::begin).
    pub(crate) fn new(qp: &'a KernelQp, u: &[f64], memory: usize, threads: Threads) -> Result<Option<Self>> {
        let Some(product) = RunningProduct::new(&qp.gram, threads) else { return Ok(None) };
        Ok(Some(Self {
            qp,
            is_plain: qp.is_plain(),
            product,
            diagonal: qp.gram.diagonal()?,
            capacity: (memory / size_of::<T>()).isqrt().max(4 * MOST_LANES),
            size: choice::FIRST_SIZE,
            threads,
            u: u.to_vec(),
            active: Vec::new(),
            extremes: Default::default(),
            scale: 0.0,
            kept: Vec::new(),
            idle: Vec::new(),
            crawl: Crawl::default(),
            is_block_useful: false,
            rounds: 0,
        }))
    }

    /// Finds the first slopes, which takes long if many coefficients start off zero. `false` if the alarm cut that short.
    pub(crate) fn begin(&mut self, alarm: &Alarm) -> Result<bool> {
        if !self.add_first_terms(alarm)? {
            return Ok(false);
        }
        self.wake().map(|()| true)
    }

    fn add_first_terms(&mut self, alarm: &Alarm) -> Result<bool> {
        let coefficients = self.qp.coefficients(&self.u);
        let terms = Vec::from_iter(coefficients.into_iter().enumerate().filter(|term| term.1 != 0.0));
        let cost =
            if self.product.is_linear() { 0 } else { self.diagonal.len() * self.product.cost() as usize };
        for part in Alarm::parts(terms.len(), cost) {
            if part.start > 0 && alarm.has_rung() {
                return Ok(false);
            }
            self.product.add(&terms[part])?;
        }
        Ok(true)
    }

    pub(crate) fn variables(&self) -> &[f64] {
        &self.u
    }

    /// The most by which two slopes of a group, or one of no group, call for a step, among the active variables.
    pub(crate) fn violation(&self) -> f64 {
        self.extremes
            .iter()
            .enumerate()
            .map(|(group, &(rising, falling))| violation(group, rising, falling))
            .fold(0.0, f64::max)
    }

    pub(crate) fn scale(&self) -> f64 {
        self.scale
    }

    /// The Gram matrix's term of the objective. All variables must be active.
    pub(crate) fn gram_term(&self) -> f64 {
        0.5 * self.qp.weight * self.product.form()
    }

    /// Whether it crawls in single precision, at coefficients so large that their rounding hides this tolerance.
    pub(crate) fn needs_double_precision(&self, tolerance: f64) -> bool {
        let rounding =
            || self.qp.weight * T::epsilon().as_() * dot(&self.u, &self.u).sqrt() * norm_inf(self.diagonal);
        T::IS_SINGLE && self.crawl.has_taken_newton_step && rounding() > HOPELESS * tolerance
    }

    /// Whether no variable is set aside.
    pub(crate) fn is_awake(&self) -> bool {
        self.active.len() == self.u.len()
    }

    /// Makes every variable active.
    pub(crate) fn wake(&mut self) -> Result<()> {
        self.product.watch_all()?;
        self.active = (0..self.u.len()).map(|j| (j, 0.0, 0.0)).collect();
        self.survey();
        Ok(())
    }

    /// The slope of the Gram matrix's term.
    #[inline]
    fn pull(&self, variable: usize) -> f64 {
        self.qp.weight * self.qp.map.column_dot(variable, self.product.values())
    }

    fn survey(&mut self) {
        let none = ([(f64::INFINITY, f64::NEG_INFINITY); GROUPS + 1], 0.0_f64);
        let (mut active, qp, u, values) =
            (std::mem::take(&mut self.active), self.qp, &self.u, self.product.values());
        let mut found = vec![none; active.len().div_ceil(SURVEY_JOB)];
        self.threads.share_out(
            SURVEY_COST * active.len() as f64,
            active.chunks_mut(SURVEY_JOB).zip(&mut found),
            |jobs| {
                for (variables, found) in jobs {
                    let (mut extremes, mut scale) = none;
                    for (j, rising, falling) in variables {
                        let (pull, cost) = (qp.weight * qp.map.column_dot(*j, values), &qp.costs[*j]);
                        let ((up, down), extremes) =
                            (cost.slopes(u[*j]), &mut extremes[usize::from(qp.groups[*j])]);
                        (*rising, *falling) = (pull + up, pull + down);
                        if *rising < extremes.0 {
                            extremes.0 = *rising;
                        }
                        if *falling > extremes.1 {
                            extremes.1 = *falling;
                        }
                        if pull.abs() > scale || cost.linear.abs() > scale {
                            scale = pull.abs().max(cost.linear.abs());
                        }
                    }
                    *found = (extremes, scale);
                }
            },
        );
        (self.extremes, self.scale) = found.into_iter().fold(none, |(all, scale), (own, size)| {
            (
                std::array::from_fn(|group| (all[group].0.min(own[group].0), all[group].1.max(own[group].1))),
                scale.max(size),
            )
        });
        self.active = active;
    }

    /// Where a group's slopes will meet, as far as its extremes tell.
    fn level(&self, group: usize) -> f64 {
        if group < GROUPS { level(std::iter::empty(), self.extremes[group]) } else { 0.0 }
    }

    /// Takes at most `most_steps`, towards a violation of `tolerance`.
    pub(crate) fn round(&mut self, tolerance: f64, most_steps: usize) -> Result<Round> {
        if !self.is_block_useful {
            self.set_aside();
        }
        self.rounds = self.rounds.wrapping_add(1);
        let chosen = self.choose();
        let (is_everyone, qp) = (chosen.len() == self.active.len(), self.qp);
        let Roster { variables, members, spans } = self.roster(&chosen);

        // Steps are cheap beside a round, so they may take about as long as the rest of it.
        let values_per_slope = match self.product.is_linear() {
            true => LINEAR_UPDATE,
            false if is_everyone => 0.0,
            false => members.len() as f64 / 2.0,
        };
        let update_cost = self.active.len() as f64 * self.product.cost() * values_per_slope;
        let violation = self.violation();
        let target = if is_everyone { 0.0 } else { REDUCTION * violation };
        let rows = Rows::new(qp, self.is_plain, &variables, &mut self.product);
        let mut pairs = Pairs::new(rows, &members, spans, qp.weight, self.diagonal)?;
        let (done, row_work) = pairs.run(tolerance.max(target), &mut self.crawl, |done, row_work| {
            done.steps < most_steps
                && (done.steps < LEAST_STEPS * members.len()
                    || done.work < PATIENCE * (row_work + update_cost))
        })?;

        self.is_block_useful = is_everyone && pairs.worst().1 <= tolerance;
        let moved = variables.iter().zip(&members).zip(&pairs.u).filter(|((_, member), u)| member.u != **u);
        let moves = Vec::from_iter(moved.map(|((&j, _), &u)| (j, u)));
        self.apply(&moves)?;
        self.resize(row_work + done.work);
        self.idle.clear();
        if !is_everyone && self.violation() > OVERSHOT * violation {
            let mut moved = Vec::from_iter(moves.iter().map(|change| change.0));
            moved.sort_unstable();
            self.idle.extend(chosen.into_iter().filter(|j| moved.binary_search(j).is_err()));
        }
        Ok(Round { work: done.work + update_cost, ..done })
    }

    fn roster(&self, chosen: &[usize]) -> Roster {
        let (mut variables, mut members, mut spans) = (Vec::new(), Vec::new(), [const { 0..0 }; GROUPS + 1]);
        for (group, span) in spans.iter_mut().enumerate() {
            let (start, level) = (members.len(), self.level(group));
            for &j in chosen.iter().filter(|&&j| usize::from(self.qp.groups[j]) == group) {
                let cost = self.qp.costs[j];
                variables.push(j);
                members.push(Member {
                    cost: SeparableCost { linear: cost.linear + self.pull(j) - level, ..cost },
                    u: self.u[j],
                });
            }
            members.resize(members.len().next_multiple_of(MOST_LANES), Member::default());
            variables.resize(members.len(), variables.last().copied().unwrap_or(0));
            *span = start..members.len();
        }
        Roster { variables, members, spans }
    }

    /// Gives some variables new values, and brings the active slopes up to date.
    fn apply(&mut self, moves: &[(usize, f64)]) -> Result<()> {
        let mut changes = Vec::new();
        self.kept.clear();
        for &(j, u) in moves {
            let change = u - std::mem::replace(&mut self.u[j], u);
            changes.extend(self.qp.map.column(j).map(|(point, factor)| (point, factor * change)));
            let (up, down) = self.qp.costs[j].slopes(u);
            self.kept.extend((up == down).then_some(j));
        }
        changes.sort_unstable_by_key(|change| change.0);
        let merged = changes
            .chunk_by(|a, b| a.0 == b.0)
            .map(|run| (run[0].0, run.iter().map(|change| change.1).sum()));
        self.product.add(&Vec::from_iter(merged))?;
        self.survey();
        Ok(())
    }
}
