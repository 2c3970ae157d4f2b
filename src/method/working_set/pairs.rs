//! Sequential minimal optimization within one working set: two variables of a group at a time, or one that has none.

use std::ops::Range;

use faer::Mat;
use pulp::Arch;

use super::Round;
use super::face::{self, FreeVariable};
use super::rows::Rows;
use super::scan::{Extremes, LEAST_CURVATURE, Partner, Update};
use crate::error::Result;
use crate::linalg::aligned::Aligned;
use crate::linalg::lanes::{Real, add_rows};
use crate::program::{GROUPS, SeparableCost};

/// Each halves the bracket at the least.
const MAX_NEWTON_STEPS: usize = 100;

/// A step's multiplications for each member, in units of a kernel's.
pub(super) const STEP_COST: f64 = 12.0;
/// What a step costs besides, in members.
pub(super) const STEP_OVERHEAD: usize = 256;

/// A first Newton step is taken after this many steps for each free variable, by when most duals are solved. The next takes one each.
const CRAWLING: usize = 10;

/// The steps between two counts of the free variables, and the most of those that a Newton step takes.
const LOOK_EVERY: usize = 256;
const MOST_FREE: usize = 2000;

/// The share by which the Hessian's diagonal grows in double precision. In single it must cover the rounding of the kernel values.
const INFLATION: f64 = 1e-11;

/// The steps since the last Newton step, over all the rounds. The next must not cost more than they did.
#[derive(Default)]
pub(super) struct Crawl {
    steps: usize,
    work: f64,
    pub(super) has_taken_newton_step: bool,
}

/// Slopes are measured from their group's level, and over the weight of the Gram matrix, so that `T` holds their
/// differences well.
pub(super) struct Pairs<'s, 'a, T> {
    rows: Rows<'s, 'a, T>,
    arch: Arch,
    /// The members of each group, and then those of none.
    spans: [Range<usize>; GROUPS + 1],
    weight: f64,
    costs: Vec<SeparableCost>,
    pub(super) u: Vec<f64>,
    gradient: Aligned<T>,
    up: Aligned<T>,
    down: Aligned<T>,
    diagonal: Aligned<T>,
    zeros: Aligned<T>,
    extremes: [Extremes; GROUPS + 1],
}

/// A variable as it joins a working set.
#[derive(Clone, Copy, Default)]
pub(super) struct Member {
    /// With its linear term replaced by what the gradient is to hold. Padding cannot move.
    pub(super) cost: SeparableCost,
    pub(super) u: f64,
}

impl<'s, 'a, T: Real> Pairs<'s, 'a, T> {
    pub(super) fn new(
        mut rows: Rows<'s, 'a, T>,
        members: &[Member],
        spans: [Range<usize>; GROUPS + 1],
        weight: f64,
        of_points: &[f64],
    ) -> Result<Self> {
        let n = members.len();
        // An entropy curves without bound near its ends, but a step soon leaves them.
        let typical =
            |cost: &SeparableCost| cost.curvature(cost.lower.midpoint(cost.upper)).max(cost.square) / weight;
        let diagonal = Aligned::of(
            rows.diagonal(of_points)?
                .into_iter()
                .zip(members)
                .map(|(own, member)| own + typical(&member.cost)),
        );
        let mut pairs = Self {
            rows,
            arch: Arch::new(),
            spans,
            weight,
            costs: members.iter().map(|member| SeparableCost { linear: 0.0, ..member.cost }).collect(),
            u: members.iter().map(|member| member.u).collect(),
            gradient: Aligned::of(members.iter().map(|member| member.cost.linear / weight)),
            up: Aligned::zeros(n),
            down: Aligned::zeros(n),
            diagonal,
            zeros: Aligned::zeros(n),
            extremes: [Extremes { rising: f64::INFINITY, falling: f64::NEG_INFINITY, riser: 0 }; GROUPS + 1],
        };
        (0..n).for_each(|k| pairs.place(k, pairs.u[k]));
        pairs.update(None);
        Ok(pairs)
    }

    /// Steps until no slopes differ by `tolerance`, or `allowed` says no more. That is told what is returned: the steps with their own
    /// work, and the work of the rows that they needed.
    pub(super) fn run(
        &mut self,
        tolerance: f64,
        crawl: &mut Crawl,
        allowed: impl Fn(&Round, f64) -> bool,
    ) -> Result<(Round, f64)> {
        let (mut done, earlier_work) = (Round { steps: 0, work: 0.0 }, self.rows.work());
        let step_cost = STEP_COST * (self.u.len() + STEP_OVERHEAD) as f64;
        while let (group, violation) = self.worst()
            && violation > tolerance
            && allowed(&done, self.rows.work() - earlier_work)
            && self.step(group)?
        {
            (done.steps, done.work) = (done.steps + 1, done.work + step_cost);
            (crawl.steps, crawl.work) = (crawl.steps + 1, crawl.work + step_cost);
            if crawl.steps.is_multiple_of(LOOK_EVERY) {
                done.work += self.newton_step(crawl)?;
            }
        }
        Ok((done, self.rows.work() - earlier_work))
    }

    /// Moves all the free variables at once, if small steps have been crawling. Returns the work.
    fn newton_step(&mut self, crawl: &mut Crawl) -> Result<f64> {
        let is_free = |&k: &usize| self.up[k] == self.down[k] && !self.costs[k].has_entropy();
        let free = Vec::from_iter((0..self.u.len()).filter(is_free).take(MOST_FREE));
        let least_steps = free.len() * if crawl.has_taken_newton_step { 1 } else { CRAWLING };
        if free.len() <= 2 || crawl.steps < least_steps || crawl.work < face::least_work(free.len()) {
            return Ok(0.0);
        }
        *crawl = Crawl { has_taken_newton_step: true, ..Crawl::default() };
        let inflation = INFLATION.max(4.0 * T::epsilon().as_() * (free.len() as f64).sqrt());
        let (mut hessian, mut variables) = (Mat::zeros(free.len(), free.len()), Vec::new());
        self.rows.fetch(&free)?;
        for (j, &k) in free.iter().enumerate() {
            let (row, column, cost, u) =
                (self.rows.get(k), hessian.col_as_slice_mut(j), &self.costs[k], self.u[k]);
            column[j..].iter_mut().zip(&free[j..]).for_each(|(entry, &l)| *entry = row[l].as_());
            column[j] = ((1.0 + inflation) * column[j] + cost.square / self.weight).max(LEAST_CURVATURE);
            variables.push(FreeVariable {
                u,
                ends: [false, true].map(|upwards| cost.stop(u, upwards)),
                slope: (self.gradient[k] + self.up[k]).as_(),
                group: self.spans.partition_point(|span| span.end <= k),
            });
        }
        let work = face::descend(hessian, &mut variables);
        // Large changes cancel in the gradient, so they are added up in double precision.
        let mut sums = vec![0.0; self.u.len()];
        let term = |(&k, variable): (&usize, &FreeVariable)| (self.rows.get(k), variable.u - self.u[k]);
        add_rows::<T, f64>(&mut sums, &Vec::from_iter(free.iter().zip(&variables).map(term)));
        let gain = |(&k, variable): (&usize, &FreeVariable)| {
            let change = variable.u - self.u[k];
            -change * (variable.slope + 0.5 * (sums[k] + change * self.costs[k].square / self.weight))
        };
        if free.iter().zip(&variables).map(gain).sum::<f64>() > 0.0 {
            free.iter().zip(&variables).for_each(|(&k, variable)| self.place(k, variable.u));
            self.gradient.iter_mut().zip(sums).for_each(|(slope, sum)| *slope = T::of(slope.as_() + sum));
            self.update(None);
        }
        Ok(work)
    }

    /// The group that is furthest from its optimum, and how far.
    pub(super) fn worst(&self) -> (usize, f64) {
        let violation =
            |group: usize| super::violation(group, self.extremes[group].rising, self.extremes[group].falling);
        (0..=GROUPS)
            .map(|group| (group, self.weight * violation(group)))
            .fold((0, 0.0), |worst, next| if next.1 > worst.1 { next } else { worst })
    }

    /// Tells whether anything moved.
    #[inline]
    fn step(&mut self, group: usize) -> Result<bool> {
        let (span, Extremes { rising, falling, riser }) = (self.spans[group].clone(), self.extremes[group]);
        let riser = span.start + riser;
        let (riser, faller) = match group {
            GROUPS if -rising >= falling => (Some(riser), None),
            GROUPS => (None, span.into_iter().find(|&k| (self.gradient[k] + self.down[k]).as_() >= falling)),
            _ => {
                self.fetch(riser)?;
                let partner = self.arch.dispatch(Partner {
                    gradient: &self.gradient[span.clone()],
                    down: &self.down[span.clone()],
                    rising: T::of(rising),
                    row: &self.rows.get(riser)[span.clone()],
                    own: self.diagonal[riser],
                    diagonal: &self.diagonal[span.clone()],
                });
                if partner.is_none() {
                    return Ok(false);
                }
                (Some(riser), partner.map(|k| span.start + k))
            }
        };
        let (Some(first), Some(second)) = (riser.or(faller), faller.or(riser)) else { return Ok(false) };
        self.fetch(first)?;
        self.fetch(second)?;
        let movers = [riser.map(|k| (k, 1.0)), faller.map(|k| (k, -1.0))];
        let (length, mut changes) = (self.length(movers), [0.0; 2]);
        for (change, mover) in changes.iter_mut().zip(movers) {
            let Some((k, sign)) = mover else { continue };
            let (old, stop) = (self.u[k], self.costs[k].stop(self.u[k], sign > 0.0));
            self.place(k, if length < sign * (stop - old) { old + sign * length } else { stop });
            *change = self.u[k] - old;
        }
        self.update(Some([(first, changes[0]), (second, changes[1])]));
        Ok(changes != [0.0; 2])
    }

    #[inline]
    fn fetch(&mut self, member: usize) -> Result<()> {
        if self.rows.has(member) { Ok(()) } else { self.fetch_batch(member) }
    }

    /// Where rows cost less together, those of the most eager members come with the one that is needed.
    fn fetch_batch(&mut self, member: usize) -> Result<()> {
        let (size, mut eager) = (self.rows.batch_size(), Vec::new());
        if size == 1 {
            return self.rows.fetch(&[member]);
        }
        for (group, span) in self.spans.iter().enumerate() {
            let Extremes { rising, falling, .. } = self.extremes[group];
            let level =
                if group < GROUPS { super::level(std::iter::empty(), (rising, falling)) } else { 0.0 };
            for k in span.clone().filter(|&k| k != member && !self.rows.has(k)) {
                let slope = self.gradient[k].as_() - level;
                let excess = (slope + self.down[k].as_()).max(-slope - self.up[k].as_());
                eager.extend((excess > 0.0).then_some((excess, k)));
            }
        }
        eager.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let batch = [member].into_iter().chain(eager.iter().map(|entry| entry.1));
        self.rows.fetch(&Vec::from_iter(batch.take(size)))
    }

    /// The best step for these variables, each with the sign of its move.
    #[inline]
    fn length(&self, movers: [Option<(usize, f64)>; 2]) -> f64 {
        let each = || movers.into_iter().flatten();
        let longest = each()
            .map(|(k, sign)| sign * (self.costs[k].stop(self.u[k], sign > 0.0) - self.u[k]))
            .fold(f64::INFINITY, f64::min);
        let slope: f64 = each()
            .map(|(k, sign)| {
                sign * (self.gradient[k] + if sign > 0.0 { self.up[k] } else { self.down[k] }).as_()
            })
            .sum();
        let coupling: f64 = each()
            .map(|(k, sign)| each().map(|(l, other)| sign * other * self.rows.get(k)[l].as_()).sum::<f64>())
            .sum();
        let curvature = |length: f64| {
            (coupling
                + each().map(|(k, sign)| self.costs[k].curvature(self.u[k] + sign * length)).sum::<f64>()
                    / self.weight)
                .max(LEAST_CURVATURE)
        };
        let mut length = (-slope / curvature(0.0)).min(longest);
        if !each().any(|(k, _)| self.costs[k].has_entropy()) {
            return length;
        }
        let slope_at = |length: f64| {
            let rise = |(k, sign): (usize, f64)| {
                sign * (self.costs[k].smooth_slope(self.u[k] + sign * length)
                    - self.costs[k].smooth_slope(self.u[k]))
            };
            slope + coupling.max(0.0) * length + each().map(rise).sum::<f64>() / self.weight
        };
        if longest.is_finite() && slope_at(longest) <= 0.0 {
            return longest;
        }
        let (mut short, mut long) = (0.0, longest);
        for _ in 0..MAX_NEWTON_STEPS {
            let left = slope_at(length);
            if left.abs() <= 1e-3 * slope.abs() {
                break;
            }
            *(if left < 0.0 { &mut short } else { &mut long }) = length;
            let newton = length - left / curvature(length);
            length =
                if short < newton && newton < long { newton } else { short.midpoint(long.min(f64::MAX)) };
        }
        length
    }

    #[inline]
    fn place(&mut self, member: usize, u: f64) {
        let (up, down) = self.costs[member].slopes(u);
        (self.u[member], self.up[member], self.down[member]) =
            (u, T::of(up / self.weight), T::of(down / self.weight));
    }

    /// Passes two members' changes on to the gradient, and finds each group's extremes.
    #[inline]
    fn update(&mut self, changes: Option<[(usize, f64); 2]>) {
        let rows =
            changes.map_or([&self.zeros[..]; 2], |changes| changes.map(|change| self.rows.get(change.0)));
        let change = changes.map_or([T::zero(); 2], |changes| changes.map(|change| T::of(change.1)));
        for (span, extremes) in self.spans.iter().zip(&mut self.extremes).filter(|(span, _)| !span.is_empty())
        {
            *extremes = self.arch.dispatch(Update {
                gradient: &mut self.gradient[span.clone()],
                change,
                rows: rows.map(|row| &row[span.clone()]),
                up: &self.up[span.clone()],
                down: &self.down[span.clone()],
            });
        }
    }
}
