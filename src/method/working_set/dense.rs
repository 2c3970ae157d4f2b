//! Sequential minimal optimization on a kernel dual so small that its whole Gram matrix is at hand.
//!
//! It takes the steps of the working set, but has none of its set-up, which on twenty variables would cost several times the steps.
//! Each variable is one point's coefficient, has a linear cost, and belongs to a group.

use pulp::{Arch, Simd, WithSimd};

use super::scan::{Extremes, LEAST_CURVATURE, Partner, Update};
use crate::program::GROUPS;

/// The most `f64` in a register. The matrix's rows are padded to a multiple of it.
pub(crate) const DENSE_PADDING: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct DenseVariable {
    pub(crate) lower: f64,
    pub(crate) upper: f64,
    /// The slope of its cost, over the weight of the Gram matrix. All slopes here are in that unit.
    pub(crate) linear: f64,
    pub(crate) group: usize,
}

/// It keeps its storage from one dual to the next.
#[derive(Default)]
pub(crate) struct DenseSmo {
    variables: Vec<DenseVariable>,
    pub(crate) u: Vec<f64>,
    gradient: Vec<f64>,
    diagonal: Vec<f64>,
    places: Vec<f64>,
    /// For each group, what is added to the slope of a move up and of a move down. It is infinite where there is no such move.
    walls: [[Vec<f64>; 2]; GROUPS],
    groups: usize,
    extremes: [Extremes; GROUPS],
    pub(crate) steps: usize,
}

impl DenseSmo {
    /// Starts near the value that comes with each variable, at a point whose groups have these sums. `false` if there is none.
    pub(crate) fn begin(
        &mut self,
        matrix: &[f64],
        variables: impl Iterator<Item = (DenseVariable, f64)>,
        mut missing: [f64; GROUPS],
    ) -> bool {
        self.variables.clear();
        self.u.clear();
        let mut size = missing.iter().map(|total| total.abs()).sum::<f64>();
        (self.groups, self.steps) = (0, 0);
        for (variable, wanted) in variables {
            let u = wanted.max(variable.lower).min(variable.upper);
            (missing[variable.group], size) = (missing[variable.group] - u, size + u.abs());
            self.groups = self.groups.max(variable.group + 1);
            self.variables.push(variable);
            self.u.push(u);
        }
        let (order, negligible) = (self.u.len(), super::start::ROUNDING * size);
        let stride = order.next_multiple_of(DENSE_PADDING);
        let fill = |numbers: &mut Vec<f64>, value: f64| {
            numbers.clear();
            numbers.resize(stride, value);
        };
        fill(&mut self.gradient, 0.0);
        fill(&mut self.diagonal, 0.0);
        for [up, down] in &mut self.walls[..self.groups] {
            fill(up, f64::INFINITY);
            fill(down, f64::NEG_INFINITY);
        }
        self.places.extend((self.places.len()..stride).map(|place| place as f64));
        for j in 0..order {
            let (DenseVariable { lower, upper, linear, group }, mut u) = (self.variables[j], self.u[j]);
            if missing[group].abs() > negligible {
                let moved = (u + missing[group]).max(lower).min(upper);
                missing[group] -= moved - std::mem::replace(&mut u, moved);
            }
            self.place(j, u);
            (self.gradient[j], self.diagonal[j]) = (linear, matrix[j * stride + j]);
        }
        add_dense_product(&mut self.gradient, matrix, &self.u);
        missing.iter().all(|miss| miss.abs() <= negligible)
    }

    #[inline(always)]
    fn place(&mut self, j: usize, u: f64) {
        let DenseVariable { lower, upper, group, .. } = self.variables[j];
        let [up, down] = &mut self.walls[group];
        up[j] = std::hint::select_unpredictable(u < upper, 0.0, f64::INFINITY);
        down[j] = std::hint::select_unpredictable(u > lower, 0.0, f64::NEG_INFINITY);
        self.u[j] = u;
    }

    /// Steps until no two slopes call for a step by more than `tolerance`, and tells whether it got there within `most_steps` in all.
    pub(crate) fn run(&mut self, matrix: &[f64], tolerance: f64, most_steps: usize) -> bool {
        Arch::new().dispatch(Steps { method: self, matrix, tolerance, most_steps })
    }

    pub(crate) fn levels(&self) -> [f64; GROUPS] {
        std::array::from_fn(|group| {
            if group >= self.groups {
                return 0.0;
            }
            let ([up, down], Extremes { rising, falling, .. }) = (&self.walls[group], self.extremes[group]);
            let free = up.iter().zip(down).zip(&self.gradient).filter(|((up, down), _)| up == down);
            super::level(free.map(|(_, &slope)| slope), (rising, falling))
        })
    }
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

struct Steps<'a> {
    method: &'a mut DenseSmo,
    matrix: &'a [f64],
    tolerance: f64,
    most_steps: usize,
}

impl WithSimd for Steps<'_> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> bool {
        let Self { method, matrix, tolerance, most_steps } = self;
        let stride = method.gradient.len();
        let (mut rows, mut length) = ([&matrix[..stride]; 2], 0.0);
        loop {
            let (mut group, mut worst) = (0, f64::NEG_INFINITY);
            for (own, [up, down]) in method.walls[..method.groups].iter().enumerate() {
                let (gradient, places) = (&mut method.gradient[..], &method.places[..stride]);
                let change = if own == 0 { [length, -length] } else { [0.0; 2] };
                let found = Update { gradient, change, rows, up, down, places }.with_simd(simd);
                method.extremes[own] = found;
                if found.falling - found.rising > worst {
                    (group, worst) = (own, found.falling - found.rising);
                }
            }
            if worst <= tolerance || method.steps == most_steps {
                return worst <= tolerance;
            }
            let Extremes { rising, riser, .. } = method.extremes[group];
            let DenseSmo { gradient, diagonal, places, walls, variables, u, .. } = &*method;
            let (row, own, down) = (&matrix[riser * stride..][..stride], diagonal[riser], &walls[group][1]);
            let partner = Partner { gradient, down, rising, row, own, diagonal, places: &places[..stride] };
            let Some(faller) = partner.with_simd(simd) else { return false };
            let curvature = (own + diagonal[faller] - 2.0 * row[faller]).max(LEAST_CURVATURE);
            let (top, bottom, [up, down]) =
                (variables[riser].upper, variables[faller].lower, [u[riser], u[faller]]);
            length = ((gradient[faller] - rising) / curvature).min((top - up).min(down - bottom));
            rows = [row, &matrix[faller * stride..][..stride]];
            method.place(riser, std::hint::select_unpredictable(length < top - up, up + length, top));
            method.place(
                faller,
                std::hint::select_unpredictable(length < down - bottom, down - length, bottom),
            );
            method.steps += 1;
        }
    }
}
