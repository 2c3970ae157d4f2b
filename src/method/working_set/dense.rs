//! Sequential minimal optimization on a kernel dual whose whole Gram matrix is at hand.
//!
//! It takes the steps of the working set, but has none of its set-up, which on twenty variables would cost several times the steps.
//! Each variable is one point's coefficient, has a linear cost, and belongs to a group.

use std::hint::select_unpredictable;

use pulp::{Arch, Simd, WithSimd};

use super::scan::{Extremes, LEAST_CURVATURE, Partner, Update};
use crate::linalg::aligned::{Aligned, CACHE_LINE};
use crate::linalg::lanes::Real;
use crate::linalg::vector::larger;
use crate::program::GROUPS;

/// The most `f64` in a register.
pub(crate) const DENSE_PADDING: usize = CACHE_LINE / size_of::<f64>();

#[derive(Clone, Copy)]
pub(crate) struct DenseVariable {
    pub(crate) u: f64,
    pub(crate) lower: f64,
    pub(crate) upper: f64,
    /// The slope of its cost, over the weight of the Gram matrix. All slopes here are in that unit.
    pub(crate) linear: f64,
    pub(crate) group: usize,
}

/// Moves the first variables within their intervals until the groups have these sums. `false` if they cannot.
pub(crate) fn meet_sums(variables: &mut [DenseVariable], mut missing: [f64; GROUPS]) -> bool {
    let mut size = missing.iter().map(|total| total.abs()).sum::<f64>();
    for DenseVariable { u, group, .. } in variables.iter().filter(|variable| variable.u != 0.0) {
        (missing[*group], size) = (missing[*group] - u, size + u.abs());
    }
    let is_met = |miss: &f64| miss.abs() <= super::start::ROUNDING * size;
    for DenseVariable { u, lower, upper, group, .. } in variables {
        if !is_met(&missing[*group]) {
            let moved = (*u + missing[*group]).max(*lower).min(*upper);
            missing[*group] -= moved - std::mem::replace(u, moved);
        }
    }
    missing.iter().all(is_met)
}

/// It keeps its storage from one dual to the next. A matrix comes with the distance between its rows, which are padded to whole
/// cache lines.
pub(crate) struct DenseSmo<T> {
    pub(crate) variables: Vec<DenseVariable>,
    /// The gradient and the diagonal. Then, for each group, what is added to the slope of a move up and of a move down, which is
    /// infinite where there is no such move.
    lines: Aligned<T>,
    groups: usize,
    extremes: [Extremes; GROUPS],
    pub(crate) steps: usize,
}

impl<T: Real> Default for DenseSmo<T> {
    fn default() -> Self {
        Self {
            variables: Vec::new(),
            lines: Aligned::zeros(0),
            groups: 0,
            extremes: Default::default(),
            steps: 0,
        }
    }
}

impl<T: Real> DenseSmo<T> {
    fn padded(&self) -> usize {
        self.variables.len().next_multiple_of(CACHE_LINE / size_of::<T>())
    }

    /// Starts from the variables as they are, given what the matrix adds to the slope of each.
    pub(crate) fn begin(
        &mut self,
        (matrix, stride): (&[T], usize),
        pull: impl Fn(usize, &DenseVariable) -> f64,
    ) {
        let length = self.padded();
        self.groups = self.variables.iter().map(|variable| variable.group + 1).max().unwrap_or(0);
        self.lines.clear(2 * (1 + self.groups) * length);
        let (gradient, rest) = self.lines.split_at_mut(length);
        let (diagonal, walls) = rest.split_at_mut(length);
        for group in 0..self.groups {
            walls[2 * group * length..][..length].fill(T::infinity());
            walls[(2 * group + 1) * length..][..length].fill(T::neg_infinity());
        }
        for (j, variable) in self.variables.iter().enumerate() {
            (gradient[j], diagonal[j]) =
                (T::of(variable.linear + pull(j, variable)), matrix[j * (stride + 1)]);
            set_walls(walls, length, j, variable);
        }
    }

    /// Steps until no two slopes call for a step by more than `tolerance`, and tells whether it got there within `most_steps` in all.
    pub(crate) fn run(&mut self, matrix: (&[T], usize), tolerance: f64, most_steps: usize) -> bool {
        Arch::new().dispatch(Steps { method: self, matrix, tolerance, most_steps })
    }

    pub(crate) fn levels(&self) -> [f64; GROUPS] {
        std::array::from_fn(|group| {
            if group >= self.groups {
                return 0.0;
            }
            let is_free =
                |own: &DenseVariable| (own.group == group) & (own.lower < own.u) & (own.u < own.upper);
            let free = self.variables.iter().zip(&*self.lines).filter(|(variable, _)| is_free(variable));
            let Extremes { rising, falling, .. } = self.extremes[group];
            super::level(free.map(|(_, slope)| slope.as_()), (rising, falling))
        })
    }
}

#[inline(always)]
fn set_walls<T: Real>(walls: &mut [T], length: usize, j: usize, variable: &DenseVariable) {
    let &DenseVariable { u, lower, upper, group, .. } = variable;
    walls[2 * group * length + j] = select_unpredictable(u < upper, T::zero(), T::infinity());
    walls[(2 * group + 1) * length + j] = select_unpredictable(u > lower, T::zero(), T::neg_infinity());
}

/// Adds the product of a symmetric matrix, whose rows are as long as the sums.
pub(crate) fn add_dense_product(sums: &mut [f64], matrix: &[f64], factors: &[f64]) {
    crate::linalg::vector::vectorised(
        #[inline(always)]
        || {
            for (block, sums) in sums.as_chunks_mut::<DENSE_PADDING>().0.iter_mut().enumerate() {
                let (stride, mut totals) = (factors.len().div_ceil(DENSE_PADDING), *sums);
                let rows = matrix.as_chunks::<DENSE_PADDING>().0;
                for (j, factor) in factors.iter().enumerate() {
                    totals
                        .iter_mut()
                        .zip(&rows[j * stride + block])
                        .for_each(|(total, value)| *total += factor * value);
                }
                *sums = totals;
            }
        },
    );
}

struct Steps<'a, T> {
    method: &'a mut DenseSmo<T>,
    matrix: (&'a [T], usize),
    tolerance: f64,
    most_steps: usize,
}

impl<T: Real> WithSimd for Steps<'_, T> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> bool {
        let Self { method, matrix: (matrix, stride), tolerance, most_steps } = self;
        let length = method.padded();
        let DenseSmo { variables, lines, groups, extremes, steps } = method;
        let (variables, (gradient, rest)) = (&mut variables[..], lines.split_at_mut(length));
        let (diagonal, walls) = rest.split_at_mut(length);
        let (mut rows, mut step) = ([&*diagonal; 2], T::zero());
        loop {
            let (mut group, mut worst) = (0, f64::NEG_INFINITY);
            for own in 0..*groups {
                let (up, down) = walls[2 * own * length..][..2 * length].split_at(length);
                let change = if own == 0 { [step, -step] } else { [T::zero(); 2] };
                let found = Update { gradient, change, rows, up, down }.with_simd(simd);
                extremes[own] = found;
                if found.falling - found.rising > worst {
                    (group, worst) = (own, found.falling - found.rising);
                }
            }
            if worst <= tolerance || *steps >= most_steps {
                return worst <= tolerance;
            }
            let Extremes { rising, riser, .. } = extremes[group];
            let (row, own) = (&matrix[riser * stride..][..length], diagonal[riser]);
            let down = &walls[(2 * group + 1) * length..][..length];
            let partner = Partner { gradient, down, rising: T::of(rising), row, own, diagonal };
            let Some(faller) = partner.with_simd(simd) else { return false };
            let curvature =
                larger(LEAST_CURVATURE, (own + diagonal[faller] - row[faller] - row[faller]).as_());
            let (mut up, mut down) = (variables[riser], variables[faller]);
            let (above, below) = (up.upper - up.u, down.u - down.lower);
            let (best, longest) = ((gradient[faller].as_() - rising) / curvature, above.min(below));
            let taken = select_unpredictable(best < longest, best, longest);
            (rows, step) = ([row, &matrix[faller * stride..][..length]], T::of(taken));
            up.u = select_unpredictable(taken < above, up.u + taken, up.upper);
            down.u = select_unpredictable(taken < below, down.u - taken, down.lower);
            set_walls(walls, length, riser, &up);
            set_walls(walls, length, faller, &down);
            (variables[riser].u, variables[faller].u) = (up.u, down.u);
            *steps += 1;
        }
    }
}
