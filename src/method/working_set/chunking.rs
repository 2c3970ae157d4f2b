//! Chunking: a dual is solved on a few of its variables, and those that then most want to move join them.
//!
//! Members never leave, so each kernel value is computed once, with the rest of its batch, and only in the rows of points that are
//! likely to be support vectors. The steps are those of [`DenseSmo`], on the members' own matrix.

use super::dense::{DenseSmo, DenseVariable};
use crate::error::Result;
use crate::kernel::{Gram, RunningProduct};
use crate::linalg::aligned::Aligned;
use crate::linalg::lanes::{MOST_LANES, Real};
use crate::linalg::vector::larger;
use crate::linalg::{Alarm, Threads};
use crate::program::GROUPS;

/// A round admits at most this share of the members, or this many if that is more. More would bring in rows that are never used, and
/// fewer would take more rounds.
const GROWTH: (f64, usize) = (0.3, 32);

/// With a linear kernel a row is short, and a round reads all the features, so the share is larger.
const LINEAR_GROWTH: f64 = 0.7;

/// If any must join from one side, so many do, since the next in line often follow.
const LEAST_ADMITTED: usize = 6;

/// A round that admits some ends at this share of the violation that it began with.
const REDUCTION: f64 = 0.2;

/// Reading a kept value back costs more than computing it, once the rows have left the cache. So they may hold this many values for
/// each multiplication in one,
const KEPT_PER_COST: f64 = 22_000.0;
/// and chunking is not begun unless that is enough for so many members.
const LEAST_MEMBERS: usize = 400;

/// The members that the matrix has room for at first. It is copied each time that it doubles.
const FIRST_STRIDE: usize = 256;

/// A variable that is zero, at one of its ends.
#[derive(Clone, Copy)]
struct Outsider {
    point: usize,
    linear: f64,
    /// How far its slope is past the level, in the direction that it can move.
    excess: f64,
}

pub(crate) struct Chunking<'a, T> {
    product: RunningProduct<'a, T>,
    /// As they began, one for each point.
    variables: &'a [DenseVariable],
    /// For each group, those that can only rise, and those that can only fall.
    outsiders: [[Vec<Outsider>; 2]; GROUPS],
    /// The points of the method's variables.
    members: Vec<usize>,
    method: DenseSmo<T>,
    matrix: Aligned<T>,
    stride: usize,
    most_members: usize,
    memory: usize,
    alarm: Alarm,
    pub(crate) levels: [f64; GROUPS],
    pub(crate) violation: f64,
}

impl<'a, T: Real> Chunking<'a, T> {
    /// From variables that meet their sums; `None` if `T` does not suit the kernel, or too few rows can be kept in `memory` bytes
    /// and the cache.
    pub(crate) fn new(
        gram: &'a Gram,
        variables: &'a [DenseVariable],
        (memory, threads): (usize, Threads),
        alarm: Alarm,
    ) -> Result<Option<Self>> {
        let Some(mut product) = RunningProduct::new(gram, threads) else { return Ok(None) };
        let (order, mut most_members) = (variables.len(), usize::MAX);
        if !product.is_linear() {
            most_members = (KEPT_PER_COST * product.cost()) as usize / order.max(1);
            if most_members < LEAST_MEMBERS.min(order) {
                return Ok(None);
            }
            product.focus((0..order).collect());
        }
        let (mut outsiders, mut first) = (<[[Vec<_>; 2]; GROUPS]>::default(), Vec::new());
        for (point, &DenseVariable { u, lower, upper, linear, group }) in variables.iter().enumerate() {
            if u == 0.0 && (lower == 0.0) != (upper == 0.0) {
                outsiders[group][usize::from(upper == 0.0)].push(Outsider { point, linear, excess: 0.0 });
            } else {
                first.push(point);
            }
        }
        let mut this = Self {
            product,
            variables,
            outsiders,
            members: Vec::new(),
            method: DenseSmo::default(),
            matrix: Aligned::zeros(0),
            stride: 0,
            most_members,
            memory,
            alarm,
            levels: [0.0; GROUPS],
            violation: 0.0,
        };
        if !this.admit(&first)? {
            return Ok(None);
        }
        this.pass_on(&vec![0.0; first.len()])?;
        Ok(Some(this))
    }

    pub(crate) fn steps(&self) -> usize {
        self.method.steps
    }

    /// The variables and their product by the Gram matrix, both times a factor.
    pub(crate) fn point(&self, factor: f64) -> (Vec<f64>, Vec<f64>) {
        let values = self.product.values().iter().map(|value| factor * value).collect();
        let mut u = vec![0.0; self.variables.len()];
        self.members.iter().zip(&self.method.variables).for_each(|(&point, own)| u[point] = factor * own.u);
        (u, values)
    }

    /// Takes rounds until the violation is at most `tolerance`, and tells whether it got there, within so many steps for each member.
    pub(crate) fn run(&mut self, tolerance: f64, steps_each: usize) -> Result<bool> {
        while self.violation > tolerance {
            let (chosen, steps) = (self.choose(), self.method.steps);
            if self.alarm.has_rung() || !self.admit(&chosen)? {
                return Ok(false);
            }
            let (matrix, values) = ((&*self.matrix, self.stride), self.product.values());
            // From the level, so that `T` holds their differences well.
            self.method.begin(matrix, |k, variable| values[self.members[k]] - self.levels[variable.group]);
            let before = Vec::from_iter(self.method.variables.iter().map(|variable| variable.u));
            let rough = if chosen.is_empty() { 0.0 } else { REDUCTION * self.violation };
            if !self.method.run(matrix, rough.max(0.9 * tolerance), steps_each * self.members.len())
                || (chosen.is_empty() && self.method.steps == steps)
            {
                return Ok(false);
            }
            self.pass_on(&before)?;
        }
        Ok(true)
    }

    /// Finds afresh, in double precision, the values that the objectives depend on.
    pub(crate) fn recompute(&mut self) -> Result<()> {
        // The level may move by as much as the slopes.
        let (doubt, mut is_near) = (2.0 * self.product.doubt()?, vec![false; self.variables.len()]);
        for (point, (variable, value)) in self.variables.iter().zip(self.product.values()).enumerate() {
            let slope = value + variable.linear - self.levels[variable.group];
            is_near[point] =
                (variable.upper > 0.0 && slope <= doubt) || (variable.lower < 0.0 && slope >= -doubt);
        }
        self.product.recompute(|point| is_near[point])?;
        self.survey();
        Ok(())
    }

    /// Takes the most eager from each side of each group, so that there are pairs to move.
    fn choose(&mut self) -> Vec<usize> {
        let sides = self.outsiders.as_flattened().iter().filter(|side| !side.is_empty()).count();
        let share = if self.product.is_linear() { LINEAR_GROWTH } else { GROWTH.0 };
        let most = GROWTH.1.max((share * self.members.len() as f64) as usize) / sides.max(1);
        let mut chosen = Vec::new();
        for side in self.outsiders.as_flattened_mut() {
            let eager = side.iter().filter(|outsider| outsider.excess > 0.0).count();
            if eager > 0 {
                let left = side.len().saturating_sub(eager.min(most).max(LEAST_ADMITTED));
                side.select_nth_unstable_by(left, |a, b| a.excess.total_cmp(&b.excess));
                chosen.extend(side.drain(left..).map(|outsider| outsider.point));
            }
        }
        chosen
    }

    /// Extends the members' matrix by these points; `false` if their rows cannot be kept.
    fn admit(&mut self, points: &[usize]) -> Result<bool> {
        let (old, new, is_linear) =
            (self.members.len(), self.members.len() + points.len(), self.product.is_linear());
        let (order, stride) = (self.variables.len(), self.stride);
        // An odd number of cache lines, so that a column does not fill one set of the cache.
        let wider = if new > stride {
            (2 * new).max(FIRST_STRIDE).min(order).next_multiple_of(MOST_LANES) | MOST_LANES
        } else {
            stride
        };
        if new > self.most_members
            || size_of::<T>() * (wider * wider + new * if is_linear { new } else { order }) > self.memory
        {
            return Ok(false);
        }
        if wider > stride {
            let matrix = &self.matrix;
            let mut grown = Aligned::zeros(wider * wider);
            (0..old).for_each(|i| grown[i * wider..][..old].copy_from_slice(&matrix[i * stride..][..old]));
            (self.matrix, self.stride) = (grown, wider);
        }
        self.members.extend(points);
        self.method.variables.extend(points.iter().map(|&point| self.variables[point]));
        if is_linear && new > old {
            // The other points' values come from `w`, so the rows need only the members' columns.
            self.product.focus(self.members.clone());
        }
        self.product.fetch(points.iter().copied())?;
        let stride = self.stride;
        let (earlier, added) = self.matrix.split_at_mut(old * stride);
        for (k, &point) in points.iter().enumerate() {
            let (own, row) =
                (&mut added[k * stride..][..new], self.product.block().row(point).unwrap_or_default());
            if is_linear {
                own.copy_from_slice(row);
            } else {
                own.iter_mut().zip(&self.members).for_each(|(entry, &member)| *entry = row[member]);
            }
        }
        for i in 0..old {
            let own = &mut earlier[i * stride..][old..new];
            own.iter_mut().enumerate().for_each(|(k, entry)| *entry = added[k * stride + i]);
        }
        Ok(true)
    }

    /// Brings every slope up to date with the members' moves from these values.
    fn pass_on(&mut self, before: &[f64]) -> Result<()> {
        let moves = self.members.iter().zip(&self.method.variables).zip(before);
        let changes = moves.map(|((&point, variable), before)| (point, variable.u - before));
        self.product.add(&Vec::from_iter(changes.filter(|change| change.1 != 0.0)))?;
        self.survey();
        Ok(())
    }

    /// Finds the levels from the members, and then the violation of all.
    fn survey(&mut self) {
        let values = self.product.values();
        self.violation = 0.0;
        for (group, sides) in self.outsiders.iter_mut().enumerate() {
            let own = self.members.iter().zip(&self.method.variables).filter(|own| own.1.group == group);
            let slopes =
                own.map(|(&point, own)| (values[point] + own.linear, own.u < own.upper, own.u > own.lower));
            let (mut rising, mut falling) = (f64::INFINITY, f64::NEG_INFINITY);
            for (slope, can_rise, can_fall) in slopes.clone() {
                rising = if can_rise & (slope < rising) { slope } else { rising };
                falling = if can_fall & (slope > falling) { slope } else { falling };
            }
            let level = super::level(slopes.filter(|own| own.1 & own.2).map(|own| own.0), (rising, falling));
            let mut most = [level - rising, falling - level];
            for ((side, sign), most) in sides.iter_mut().zip([-1.0, 1.0]).zip(&mut most) {
                for outsider in side {
                    outsider.excess = sign * (values[outsider.point] + outsider.linear - level);
                    *most = larger(*most, outsider.excess);
                }
            }
            (self.levels[group], self.violation) = (level, self.violation.max(most[0] + most[1]));
        }
    }
}
