//! The Cholesky factor `L` of a [packed](super::packed) matrix that changes from step to step.
//!
//! The slack of a matrix inequality is as sparse as its data, and a sparse factor of it saves nearly all the cubic work
//! of a step (Fujisawa, Kojima and Nakata, 1997). The pattern is learnt from the values, and only grows.

use faer::Par;
use faer::dyn_stack::MemStack;
use faer::linalg::cholesky::llt::solve::solve_in_place;

use super::dense::{factor_in_place, write_inverse};
use super::packed::{count_nonzeros, nonzeros, packed_place, write_lower};
use super::padded::{LINE, Line, Padded};
use super::{Alarm, Pivoting, Sparse, SparseLdl, Threads, Triplet};

/// Below this order the bookkeeping of a sparse factor costs more than it saves.
const LEAST_SPARSE_ORDER: usize = 40;

/// A sparse factor pays while it fills less than one in this many entries of its triangle.
const SPARSITY: usize = 3;

/// Above this order a strip of right-hand sides leaves the first cache, and faer's blocked solves are faster.
const LARGEST_BY_STRIPS: usize = 96;

pub(crate) struct Root {
    /// The matrix that was last factored, and whether it was definite.
    matrix: Vec<f64>,
    is_definite: bool,
    factor: Factor,
    inverse_diagonal: Vec<f64>,
    order: usize,
    par: Par,
    /// Once it has rung, divisions and inverses are left unfinished.
    pub(crate) alarm: Alarm,
}

enum Factor {
    /// `L`, with `Lᵀ` above it.
    Dense(Padded),
    Sparse(Box<SparseFactor>),
}

impl Root {
    /// It holds no factor until [`Self::factor`] succeeds.
    pub(crate) fn new(order: usize, par: Par) -> Self {
        let sparse =
            (order >= LEAST_SPARSE_ORDER).then(|| SparseFactor::analyse(order, Vec::new())).flatten();
        let factor = sparse.map_or_else(|| Factor::Dense(Padded::zeros(order, order)), Factor::Sparse);
        let inverse_diagonal = vec![0.0; order.next_multiple_of(LINE)];
        Self {
            matrix: Vec::new(),
            is_definite: true,
            factor,
            inverse_diagonal,
            order,
            par,
            alarm: Alarm::default(),
        }
    }

    /// Returns whether the matrix is positive definite. The same matrix again costs only the comparison.
    pub(crate) fn factor(&mut self, packed: &[f64]) -> bool {
        if self.matrix == packed { self.is_definite } else { self.factor_along(packed, 0.0, packed) }
    }

    /// The same for `point + step·direction`.
    pub(crate) fn factor_along(&mut self, point: &[f64], step: f64, direction: &[f64]) -> bool {
        let mut matrix = std::mem::take(&mut self.matrix);
        matrix.clear();
        matrix.extend(point.iter().zip(direction).map(|(x, dx)| x + step * dx));
        self.is_definite = self.factor_sparsely(&matrix).unwrap_or_else(|| self.factor_densely(&matrix));
        self.matrix = matrix;
        self.is_definite
    }

    pub(crate) fn matrix(&self) -> &[f64] {
        &self.matrix
    }

    pub(crate) fn is_sparse(&self) -> bool {
        matches!(self.factor, Factor::Sparse(_))
    }

    /// `None` if that no longer pays.
    fn factor_sparsely(&mut self, packed: &[f64]) -> Option<bool> {
        let Factor::Sparse(sparse) = &mut self.factor else { return None };
        if !sparse.covers(packed) {
            let added = nonzeros(packed, packed.len() / SPARSITY)?.into_iter().filter(|(i, j, _)| i != j);
            let known = sparse.entries.iter().map(|entry| entry.place);
            *sparse =
                SparseFactor::analyse(self.order, added.map(|(i, j, _)| (j, i)).chain(known).collect())?;
        }
        let is_definite = sparse.factor(packed, &mut self.inverse_diagonal);
        (SPARSITY * sparse.below.nonzeros() <= packed.len()).then_some(is_definite)
    }

    fn factor_densely(&mut self, packed: &[f64]) -> bool {
        let Factor::Dense(factor) = &mut self.factor else {
            self.factor = Factor::Dense(Padded::zeros(self.order, self.order));
            return self.factor_densely(packed);
        };
        write_lower(factor.as_mut(), packed);
        if !factor_in_place(factor.as_mut(), self.par) {
            return false;
        }
        factor.symmetrise(|_, below| below);
        (0..self.order).for_each(|j| self.inverse_diagonal[j] = factor[(j, j)].recip());
        true
    }

    /// `x ← L⁻¹x`, for a vector that is padded to whole lines.
    pub(crate) fn solve_lower(&self, x: &mut [f64]) {
        match &self.factor {
            Factor::Dense(factor) => sweep::<true>(factor, &self.inverse_diagonal, x),
            Factor::Sparse(sparse) => {
                let pivots = sparse.pivots.iter();
                pivots
                    .for_each(|&j| x[j] = (x[j] - sparse.before.column_dot(j, x)) * self.inverse_diagonal[j]);
            }
        }
    }

    /// `x ← L⁻ᵀx`, likewise.
    pub(crate) fn solve_upper(&self, x: &mut [f64]) {
        match &self.factor {
            Factor::Dense(factor) => sweep::<false>(factor, &self.inverse_diagonal, x),
            Factor::Sparse(sparse) => {
                let pivots = sparse.pivots.iter().rev();
                pivots
                    .for_each(|&j| x[j] = (x[j] - sparse.below.column_dot(j, x)) * self.inverse_diagonal[j]);
            }
        }
    }

    /// `X ← X(LLᵀ)⁻¹`.
    pub(crate) fn divide(&self, x: &mut Padded) {
        let (order, scales, alarm) = (self.order, &self.inverse_diagonal, &self.alarm);
        match &self.factor {
            Factor::Dense(factor) if order > LARGEST_BY_STRIPS => {
                for rows in Alarm::parts(x.as_ref().nrows(), order * order).take_while(|_| !alarm.has_rung())
                {
                    let sides = x.as_mut().subrows_mut(rows.start, rows.len()).transpose_mut();
                    solve_in_place(factor.as_ref(), sides, self.par, MemStack::new(&mut []));
                }
            }
            Factor::Dense(factor) => {
                let entries = |j: usize, rows: std::ops::Range<usize>| {
                    rows.clone().zip(factor.column(j)[rows].iter().copied())
                };
                x.substitute(0..order, scales, alarm, |j| entries(j, 0..j));
                x.substitute((0..order).rev(), scales, alarm, |j| entries(j, j + 1..order).rev());
            }
            Factor::Sparse(sparse) => {
                x.substitute(sparse.pivots.iter().copied(), scales, alarm, |j| sparse.before.column(j));
                x.substitute(sparse.pivots.iter().copied().rev(), scales, alarm, |j| sparse.below.column(j));
            }
        }
    }

    /// Writes the whole of `(LLᵀ)⁻¹`.
    pub(crate) fn write_inverse(&self, inverse: &mut Padded) {
        match &self.factor {
            Factor::Dense(factor) if self.order > LARGEST_BY_STRIPS => {
                write_inverse(inverse.as_mut(), factor.as_ref(), self.par);
            }
            _ => {
                inverse.set_identity();
                self.divide(inverse);
            }
        }
        inverse.symmetrise(|_, below| below);
    }
}

/// Substitution down the lower triangle or up the upper one, a line of unknowns at a time.
fn sweep<const DOWN: bool>(factor: &Padded, inverse_diagonal: &[f64], x: &mut [f64]) {
    let nth = |k: usize, count: usize| if DOWN { k } else { count - 1 - k };
    for first in (0..x.len()).step_by(LINE).map(|k| if DOWN { k } else { factor.height() - LINE - k }) {
        let own = first..first + LINE;
        let mut solved: Line = std::array::from_fn(|j| x[own.clone()][j]);
        for step in 0..LINE {
            let j = nth(step, LINE);
            let column = &factor.column(first + j)[own.clone()];
            solved[j] *= inverse_diagonal[first + j];
            (step + 1..LINE).map(|later| nth(later, LINE)).for_each(|i| solved[i] -= solved[j] * column[i]);
        }
        x[own.clone()].copy_from_slice(&solved);
        let rest = if DOWN { own.end..x.len() } else { 0..first };
        factor.subtract_columns(&mut x[rest.clone()], (rest.start, first), solved);
    }
}

/// An entry above the diagonal.
struct Entry {
    place: (u32, u32),
    /// Where it lies in the packed matrix, and among the values to be factored.
    index: usize,
    slot: usize,
}

/// Its rows and columns keep their numbers, so it is triangular only in the order of `pivots`.
struct SparseFactor {
    ldl: SparseLdl,
    entries: Vec<Entry>,
    pivots: Vec<usize>,
    /// The columns of `L` and its rows, without the diagonal.
    below: Sparse,
    before: Sparse,
}

impl SparseFactor {
    /// For the diagonal and these places above it, which may repeat.
    fn analyse(order: usize, mut places: Vec<(u32, u32)>) -> Option<Box<Self>> {
        places.sort_unstable_by_key(|&(i, j)| (j, i));
        places.dedup();
        let diagonal = (0..order as u32).map(|j| (j, j));
        let ones: Vec<Triplet> = places.iter().copied().chain(diagonal).map(|(i, j)| (i, j, 1.0)).collect();
        let ldl = SparseLdl::analyse(Sparse::from_triplets(order, order, &ones), Threads::AtMost(1)).ok()?;
        let entry = |place: (u32, u32)| {
            let (i, j) = (place.0 as usize, place.1 as usize);
            Entry { place, index: packed_place(i, j).0, slot: ldl.slot(i, j) }
        };
        let (entries, none) = (places.into_iter().map(entry).collect(), Sparse::zeros(order, order));
        Some(Box::new(Self { ldl, entries, pivots: Vec::new(), below: none.clone(), before: none }))
    }

    fn diagonal<'a>(&self, packed: &'a [f64]) -> impl Iterator<Item = f64> + use<'a> {
        (0..self.below.rows()).map(|j| packed[packed_place(j, j).0])
    }

    /// Whether every non-zero has a place.
    fn covers(&self, packed: &[f64]) -> bool {
        let placed = self.entries.iter().map(|entry| packed[entry.index]).chain(self.diagonal(packed));
        placed.filter(|&value| value != 0.0).count() == count_nonzeros(packed)
    }

    fn factor(&mut self, packed: &[f64], inverse_diagonal: &mut [f64]) -> bool {
        let (diagonal, values): (Vec<f64>, _) =
            (self.diagonal(packed).collect(), self.ldl.matrix_mut().values_mut());
        for entry in &self.entries {
            values[entry.slot] = std::f64::consts::FRAC_1_SQRT_2 * packed[entry.index];
        }
        if self.ldl.factor(&diagonal, Pivoting::Exact).is_err()
            || !self.ldl.pivots().all(|(_, pivot)| pivot > 0.0)
        {
            return false;
        }
        self.pivots = self.ldl.pivots().map(|(j, _)| j).collect();
        let (by_pivot, mut turns) = (self.ldl.root().transpose(), vec![0; diagonal.len()]);
        self.pivots.iter().enumerate().for_each(|(turn, &j)| turns[j] = turn);
        self.below = Sparse::with_capacity(turns.len(), turns.len(), by_pivot.nonzeros());
        for (j, &turn) in turns.iter().enumerate() {
            inverse_diagonal[j] = by_pivot.get(j, turn).recip();
            self.below.push_column(by_pivot.column(turn).filter(|&(i, value)| i != j && value != 0.0));
        }
        self.before = self.below.transpose();
        true
    }
}

#[cfg(test)]
mod tests {
    use faer::Mat;

    use super::*;
    use crate::linalg::packed::packing;
    use crate::linalg::vector::dot;

    /// A ring with chords of every length up to `reach`, and this diagonal.
    fn ring(order: usize, reach: usize, diagonal: f64) -> (Mat<f64>, Vec<f64>) {
        let whole = Mat::from_fn(order, order, |i, j| match i.abs_diff(j).min(order - i.abs_diff(j)) {
            0 => diagonal,
            distance => f64::from(distance <= reach) * ((i * j) as f64).cos() / reach as f64,
        });
        let packed = packing(order).map(|(i, j, weight)| weight * whole[(i, j)]).collect();
        (whole, packed)
    }

    #[test]
    fn a_division_is_left_undone_once_the_alarm_has_rung() {
        for reach in [1, 100] {
            let ((whole, packed), mut root) = (ring(150, reach, 2.5), Root::new(150, Par::Seq));
            assert!(root.factor(&packed));
            root.alarm.deadline = Some(std::time::Instant::now());
            let mut x = Padded::of(&whole);
            root.divide(&mut x);
            assert_eq!((x.as_ref() - &whole).norm_max(), 0.0);
        }
    }

    #[test]
    fn the_factor_inverts_a_matrix_whose_pattern_grows_until_it_is_dense() {
        for (order, sparse_until) in [(3, 0), (21, 0), (90, 2), (150, 2)] {
            let mut root = Root::new(order, Par::Seq);
            for reach in [1, 2, 15, 100] {
                let ((whole, packed), mut inverse) = (ring(order, reach, 2.5), Padded::zeros(order, order));
                assert!(
                    !root.factor(&ring(order, reach, 0.01).1) && root.factor(&packed) && root.factor(&packed)
                );
                assert_eq!(root.is_sparse(), reach <= sparse_until, "{order} {reach}");
                root.write_inverse(&mut inverse);
                assert!((inverse.as_ref() * &whole - Mat::<f64>::identity(order, order)).norm_max() < 1e-13);

                let mut squared = Padded::of(&(&whole * &whole));
                root.divide(&mut squared);
                assert!((squared.as_ref() - &whole).norm_max() < 1e-13);

                let mut x = squared.column(1).to_vec();
                root.solve_lower(&mut x);
                assert!((dot(&x, &x) - 2.5).abs() < 1e-13);
                root.solve_upper(&mut x);
                assert!(x.iter().enumerate().all(|(i, x)| (x - f64::from(i == 1)).abs() < 1e-13));
            }
        }
    }
}
