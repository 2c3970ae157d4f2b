//! Sequential minimal optimization within one working set: two variables of a group at a time, or one that has none.

use std::ops::Range;

use pulp::Arch;

use super::rows::Rows;
use super::scan::{Extremes, LEAST_CURVATURE, Partner, Update};
use crate::error::Result;
use crate::linalg::aligned::Aligned;
use crate::linalg::lanes::Real;
use crate::program::{GROUPS, SeparableCost};

/// Each halves the bracket at the least.
const MAX_NEWTON_STEPS: usize = 100;

/// A step's multiplications for each member, in units of a kernel's.
pub(super) const STEP_COST: f64 = 12.0;
/// What a step costs besides, in members.
pub(super) const STEP_OVERHEAD: usize = 256;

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
    places: Aligned<T>,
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
            places: Aligned::of((0..n).map(|place| place as f64)),
            extremes: [Extremes { rising: f64::INFINITY, falling: f64::NEG_INFINITY, riser: 0 }; GROUPS + 1],
        };
        (0..n).for_each(|k| pairs.place(k, pairs.u[k]));
        pairs.update(None);
        Ok(pairs)
    }

    /// Steps until no slopes differ by `tolerance`, or `allowed` says no more. Returns the number of steps, and the
    /// work of the rows that they needed.
    pub(super) fn run(
        &mut self,
        tolerance: f64,
        allowed: impl Fn(usize, f64) -> bool,
    ) -> Result<(usize, f64)> {
        let (mut steps, earlier_work) = (0, self.rows.work());
        while let (group, violation) = self.worst()
            && violation > tolerance
            && allowed(steps, self.rows.work() - earlier_work)
            && self.step(group)?
        {
            steps += 1;
        }
        Ok((steps, self.rows.work() - earlier_work))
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
        let (riser, faller) = match group {
            GROUPS if -rising >= falling => (Some(riser), None),
            GROUPS => (None, span.into_iter().find(|&k| (self.gradient[k] + self.down[k]).as_() >= falling)),
            _ => {
                self.rows.fetch(riser)?;
                let partner = self.arch.dispatch(Partner {
                    gradient: &self.gradient[span.clone()],
                    down: &self.down[span.clone()],
                    rising: T::of(rising),
                    row: &self.rows.get(riser)[span.clone()],
                    own: self.diagonal[riser],
                    diagonal: &self.diagonal[span.clone()],
                    places: &self.places[span],
                });
                if partner.is_none() {
                    return Ok(false);
                }
                (Some(riser), partner)
            }
        };
        let (Some(first), Some(second)) = (riser.or(faller), faller.or(riser)) else { return Ok(false) };
        self.rows.fetch(first)?;
        self.rows.fetch(second)?;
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
            changes.map_or([&self.places[..]; 2], |changes| changes.map(|change| self.rows.get(change.0)));
        let change = changes.map_or([T::zero(); 2], |changes| changes.map(|change| T::of(change.1)));
        for (span, extremes) in self.spans.iter().zip(&mut self.extremes).filter(|(span, _)| !span.is_empty())
        {
            *extremes = self.arch.dispatch(Update {
                gradient: &mut self.gradient[span.clone()],
                change,
                rows: rows.map(|row| &row[span.clone()]),
                up: &self.up[span.clone()],
                down: &self.down[span.clone()],
                places: &self.places[span.clone()],
            });
        }
    }
}
