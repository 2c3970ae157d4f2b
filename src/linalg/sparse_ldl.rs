//! `LDLᵀ` of a sparse quasi-definite matrix whose pattern never changes.
//!
//! The matrix is ordered, permuted and analysed once; a factorisation or a solve allocates nothing.

use faer::Par;
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::cholesky::ldlt::factor::LdltRegularization;
use faer::sparse::linalg::amd;
use faer::sparse::linalg::cholesky::{simplicial, supernodal};

use super::simplicial::Simplicial;
use super::vector::{add_scaled, dot};
use super::{LEAST_DENSE_FLOPS, Sparse, Threads, Triplet, ZeroPivot};
use crate::error::{Error, Result, within_limit};

/// The most non-zeros in a factor: 8 GB of values.
const MAX_FACTOR_ENTRIES: usize = 1_000_000_000;

/// Multiplications per non-zero of the factor, above which dense blocks repay their bookkeeping.
/// On narrow bands the supernodal method is three times slower, on dense factors thirty times faster.
const SUPERNODAL_INTENSITY: f64 = 40.0;

/// How many times faster a multiplication is in dense blocks.
const DENSE_SPEED: f64 = 3.0;

enum Pattern {
    Simplicial(Simplicial),
    /// With the factor's values, and room to work in.
    Supernodal(supernodal::SymbolicSupernodalCholesky<u32>, Vec<f64>, MemBuffer),
}

pub(crate) struct SparseLdl {
    /// The original index of each pivot.
    order: Vec<u32>,
    /// The pivot of each original index.
    position: Vec<u32>,
    /// The permuted lower triangle, and which of its columns have changed since they were factored.
    matrix: Sparse,
    stale: Vec<bool>,
    pattern: Pattern,
    signs: Vec<i8>,
    inverse_pivots: Vec<f64>,
    permuted: Vec<f64>,
    gathered: Vec<f64>,
    par: Par,
    flops: f64,
    solves_per_factorisation: f64,
}

impl SparseLdl {
    /// Analyses a matrix given by its upper triangle, in which every diagonal entry is stored.
    pub(crate) fn analyse(upper: &Sparse, threads: Threads) -> Result<Self> {
        let n = upper.columns();
        let mut scratch = MemBuffer::new(StackReq::any_of(&[
            amd::order_scratch::<u32>(n, upper.nonzeros()),
            simplicial::prefactorize_symbolic_cholesky_scratch::<u32>(n, upper.nonzeros()),
            simplicial::factorize_simplicial_symbolic_cholesky_scratch::<u32>(n),
            supernodal::factorize_supernodal_symbolic_cholesky_scratch::<u32>(n),
        ]));
        let stack = MemStack::new(&mut scratch);
        let too_large = |size| Error::TooLarge { what: "the sparse factor", size, limit: MAX_FACTOR_ENTRIES };

        let (mut order, mut position) = (vec![0; n], vec![0; n]);
        amd::order(&mut order, &mut position, upper.as_faer().symbolic(), amd::Control::default(), stack)
            .map_err(|_| too_large(upper.nonzeros()))?;
        let upper = permute(upper, &position);
        let structure = upper.as_faer().symbolic();
        let (mut parents, mut counts) = (vec![0; n], vec![0_u32; n]);
        let tree = simplicial::prefactorize_symbolic_cholesky(&mut parents, &mut counts, structure, stack);

        let entries: usize = counts.iter().map(|&count| count as usize).sum();
        within_limit("the sparse factor", entries, MAX_FACTOR_ENTRIES)?;
        let flops: f64 = counts.iter().map(|&count| f64::from(count).powi(2) / 2.0).sum();
        let par = threads.par(flops);
        let (pattern, length) = if flops > LEAST_DENSE_FLOPS.max(SUPERNODAL_INTENSITY * entries as f64) {
            let relaxation = Default::default();
            let pattern = supernodal::factorize_supernodal_symbolic_cholesky(
                structure, tree, &counts, stack, relaxation,
            )
            .map_err(|_| too_large(entries))?;
            let needs = supernodal::factorize_supernodal_numeric_ldlt_scratch::<u32, f64>(
                &pattern,
                par,
                Default::default(),
            );
            let length = pattern.len_val();
            (Pattern::Supernodal(pattern, vec![0.0; length], MemBuffer::new(needs)), length)
        } else {
            let pattern = simplicial::factorize_simplicial_symbolic_cholesky(structure, tree, &counts, stack)
                .map_err(|_| too_large(entries))?;
            (Pattern::Simplicial(Simplicial::new(pattern.col_ptr(), pattern.row_idx())), entries)
        };
        let speed = if matches!(pattern, Pattern::Simplicial(_)) { 1.0 } else { DENSE_SPEED };
        Ok(Self {
            order,
            position,
            matrix: upper.transpose(),
            stale: vec![true; n],
            pattern,
            signs: vec![0; n],
            inverse_pivots: vec![0.0; n],
            permuted: vec![0.0; n],
            gathered: vec![0.0; n],
            par,
            flops,
            solves_per_factorisation: 2.0 + flops / (speed * (2 * length + 1) as f64),
        })
    }

    /// The time of a factorisation over that of a solve, roughly.
    pub(crate) fn solves_per_factorisation(&self) -> f64 {
        self.solves_per_factorisation
    }

    /// Where an entry of the analysed pattern is kept, among [`Self::values_mut`].
    pub(crate) fn slot(&self, i: usize, j: usize) -> usize {
        let (i, j) = (
            self.position[i].min(self.position[j]) as usize,
            self.position[i].max(self.position[j]) as usize,
        );
        self.matrix.slot(j, i).expect("the entry was analysed")
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        self.stale.fill(true);
        self.matrix.values_mut()
    }

    /// Factors the matrix with `diagonal`, given in the original order, in place of its own. A pivot
    /// that lacks the sign of its diagonal entry gets that sign and the size `repaired_pivot`, if given.
    pub(crate) fn factor(&mut self, diagonal: &[f64], repaired_pivot: Option<f64>) -> Result<(), ZeroPivot> {
        for (j, &original) in self.order.iter().enumerate() {
            let (slot, entry) = (self.matrix.span(j).start, diagonal[original as usize]);
            self.stale[j] |= std::mem::replace(&mut self.matrix.values_mut()[slot], entry) != entry;
            self.signs[j] = if entry > 0.0 { 1 } else { -1 };
        }
        let (signs, least) = (&self.signs, f64::MIN_POSITIVE.sqrt());
        match &mut self.pattern {
            Pattern::Simplicial(factor) => {
                let mend = |j: usize, pivot: f64| match repaired_pivot {
                    Some(size) if f64::from(signs[j]) * pivot <= least => f64::from(signs[j]) * size,
                    _ => pivot,
                };
                factor.factor(&self.matrix, &mut self.stale, &mut self.inverse_pivots, mend)?;
            }
            Pattern::Supernodal(pattern, factor, scratch) => {
                let repair = LdltRegularization {
                    dynamic_regularization_signs: Some(signs),
                    dynamic_regularization_delta: repaired_pivot.unwrap_or(0.0),
                    dynamic_regularization_epsilon: least,
                };
                let (matrix, stack, blocking) =
                    (self.matrix.as_faer(), MemStack::new(scratch), Default::default());
                supernodal::factorize_supernodal_numeric_ldlt(
                    factor, matrix, repair, pattern, self.par, stack, blocking,
                )
                .map_err(|_| ZeroPivot)?;
                for block in blocks(pattern, factor) {
                    for (k, column) in block.columns().enumerate() {
                        self.inverse_pivots[block.start + k] = 1.0 / column[k];
                    }
                }
            }
        }
        Ok(())
    }

    /// Each pivot with its original index, in the order of elimination.
    pub(crate) fn pivots(&self) -> impl Iterator<Item = (usize, f64)> {
        self.order.iter().zip(&self.inverse_pivots).map(|(&index, inverse)| (index as usize, inverse.recip()))
    }

    /// The multiplications in a factorisation.
    pub(crate) fn flops(&self) -> f64 {
        self.flops
    }

    /// An `R` with `RᵀR` for the matrix, in its original order. The pivots must be positive.
    pub(crate) fn root(&self) -> Sparse {
        let mut factor = Sparse::zeros(self.order.len(), 0);
        let mut push = |j: usize, below: &mut dyn Iterator<Item = (usize, f64)>| {
            let root = self.inverse_pivots[j].recip().sqrt();
            factor.push_column(
                [(j, 1.0)].into_iter().chain(below).map(|(i, l)| (self.order[i] as usize, l * root)),
            );
        };
        match &self.pattern {
            Pattern::Simplicial(factor) => (0..self.order.len()).for_each(|j| push(j, &mut factor.column(j))),
            Pattern::Supernodal(pattern, factor, _) => {
                for block in blocks(pattern, factor) {
                    let rows = (block.start..block.start + block.width)
                        .chain(block.below.iter().map(|&i| i as usize));
                    for (k, column) in block.columns().enumerate() {
                        push(block.start + k, &mut rows.clone().zip(column.iter().copied()).skip(k + 1));
                    }
                }
            }
        }
        // Its rows are out of order until now.
        factor.transpose()
    }

    pub(crate) fn solve(&mut self, x: &mut [f64]) {
        self.permuted.iter_mut().zip(&self.order).for_each(|(y, &original)| *y = x[original as usize]);
        let y = &mut self.permuted[..];
        match &self.pattern {
            Pattern::Simplicial(factor) => factor.solve(&self.inverse_pivots, y),
            Pattern::Supernodal(pattern, factor, _) => {
                blocks(pattern, factor).for_each(|block| block.forward(y, &mut self.gathered));
                y.iter_mut().zip(&self.inverse_pivots).for_each(|(y, inverse)| *y *= inverse);
                blocks(pattern, factor).rev().for_each(|block| block.backward(y, &mut self.gathered));
            }
        }
        self.permuted.iter().zip(&self.order).for_each(|(&y, &original)| x[original as usize] = y);
    }
}

/// The upper triangle after index `i` moves to `position[i]`. Values on the diagonal become 1, so
/// that none is dropped for being zero.
fn permute(upper: &Sparse, position: &[u32]) -> Sparse {
    let mut moved: Vec<Triplet> = Vec::with_capacity(upper.nonzeros());
    upper.entries().for_each(|(i, j, value)| {
        let (i, j) = (position[i], position[j]);
        moved.push((i.min(j), i.max(j), if i == j { 1.0 } else { value }));
    });
    Sparse::from_triplets(position.len(), position.len(), &moved)
}

/// A supernode: `width` adjacent columns from `start`, dense on their own rows and then on `below`.
struct Block<'a> {
    start: usize,
    width: usize,
    below: &'a [u32],
    values: &'a [f64],
}

fn blocks<'a>(
    pattern: &'a supernodal::SymbolicSupernodalCholesky<u32>,
    factor: &'a [f64],
) -> impl DoubleEndedIterator<Item = Block<'a>> {
    (0..pattern.n_supernodes()).map(move |s| {
        let (start, end) = (pattern.supernode_begin()[s] as usize, pattern.supernode_end()[s] as usize);
        let values =
            &factor[pattern.col_ptr_for_val()[s] as usize..pattern.col_ptr_for_val()[s + 1] as usize];
        Block { start, width: end - start, below: pattern.supernode(s).pattern(), values }
    })
}

/// faer's own solves call a matrix routine for each supernode, which dominates when most are tiny.
impl Block<'_> {
    fn columns(&self) -> impl DoubleEndedIterator<Item = &[f64]> + ExactSizeIterator {
        self.values.chunks_exact(self.width + self.below.len())
    }

    fn forward(&self, x: &mut [f64], work: &mut [f64]) {
        if self.width == 1 {
            let value = x[self.start];
            return self.below.iter().zip(&self.values[1..]).for_each(|(&i, l)| x[i as usize] -= l * value);
        }
        let work = self.gather(x, work);
        for (k, column) in self.columns().enumerate() {
            let value = work[k];
            add_scaled(&mut work[k + 1..], -value, &column[k + 1..]);
        }
        x[self.start..][..self.width].copy_from_slice(&work[..self.width]);
        self.below.iter().zip(&work[self.width..]).for_each(|(&i, &value)| x[i as usize] = value);
    }

    fn backward(&self, x: &mut [f64], work: &mut [f64]) {
        if self.width == 1 {
            let terms = self.below.iter().zip(&self.values[1..]);
            x[self.start] -= terms.fold(0.0, |sum, (&i, l)| sum + l * x[i as usize]);
            return;
        }
        let work = self.gather(x, work);
        for (k, column) in self.columns().enumerate().rev() {
            work[k] -= dot(&work[k + 1..], &column[k + 1..]);
        }
        x[self.start..][..self.width].copy_from_slice(&work[..self.width]);
    }

    /// The entries of `x` on the block's rows.
    fn gather<'w>(&self, x: &[f64], work: &'w mut [f64]) -> &'w mut [f64] {
        let work = &mut work[..self.width + self.below.len()];
        work[..self.width].copy_from_slice(&x[self.start..][..self.width]);
        work[self.width..].iter_mut().zip(self.below).for_each(|(value, &i)| *value = x[i as usize]);
        work
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Solves a banded, diagonally dominant system whose diagonal alternates in sign.
    fn solve_band(bandwidth: u32) -> (SparseLdl, f64) {
        let n = 300_u32;
        let entry = |i: u32, j: u32| (i, j, f64::from(i * j + 1).sin());
        let upper: Vec<Triplet> =
            (0..n).flat_map(|j| (j.saturating_sub(bandwidth)..=j).map(move |i| entry(i, j))).collect();
        let diagonal: Vec<f64> = (0..n).map(|j| if j % 2 == 0 { 400.0 } else { -400.0 }).collect();
        let truth: Vec<f64> = (0..n).map(|j| f64::from(j).cos()).collect();
        let mut x: Vec<f64> = diagonal.iter().zip(&truth).map(|(d, t)| d * t).collect();
        for &(i, j, value) in upper.iter().filter(|entry| entry.0 != entry.1) {
            x[i as usize] += value * truth[j as usize];
            x[j as usize] += value * truth[i as usize];
        }
        let upper = Sparse::from_triplets(n as usize, n as usize, &upper);
        let mut ldl = SparseLdl::analyse(&upper, Threads::AtMost(1)).unwrap();
        ldl.factor(&diagonal, None).unwrap();
        ldl.solve(&mut x);
        (ldl, x.iter().zip(&truth).map(|(x, t)| (x - t).abs()).fold(0.0, f64::max))
    }

    #[test]
    fn cost_picks_the_method_and_both_solve() {
        let ((narrow, narrow_error), (wide, wide_error)) = (solve_band(2), solve_band(120));
        assert!(matches!(narrow.pattern, Pattern::Simplicial(_)));
        assert!(matches!(wide.pattern, Pattern::Supernodal(..)));
        assert!(narrow_error < 1e-13 && wide_error < 1e-13, "{narrow_error} {wide_error}");
        assert!(narrow.pivots().chain(wide.pivots()).all(|(j, pivot)| (pivot > 0.0) == (j % 2 == 0)));
    }
}
