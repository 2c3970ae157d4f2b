//! `LDLᵀ` of a block's matrix, which stops short of its ports and leaves their Schur complement.
//!
//! The columns of `LD` are stored, and not those of `L`. A leaf of the elimination tree then keeps the matrix's own column, which
//! scenarios share, so most of a linear program's factor takes no memory.

use std::ops::Range;

use super::lanes::Lanes;
use crate::error::Result;
use crate::linalg::{Groups, Sparse, claim};

/// The share of its updates by which a pivot grows. One that has cancelled would otherwise magnify the noise in its column.
const GUARD: f64 = 1e-15;

/// The entries below the diagonal, by columns.
#[derive(Default)]
pub(super) struct Pattern {
    starts: Vec<u32>,
    rows: Vec<u32>,
}

impl Pattern {
    pub(super) fn of(matrix: &Sparse) -> Self {
        let ends = (0..matrix.columns()).map(|j| matrix.span(j).end as u32);
        Self {
            starts: [0].into_iter().chain(ends).collect(),
            rows: matrix.entries().map(|e| e.0 as u32).collect(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    pub(super) fn span(&self, column: usize) -> Range<usize> {
        self.starts[column] as usize..self.starts[column + 1] as usize
    }

    #[inline(always)]
    pub(super) fn column<'a, V>(
        &'a self,
        column: usize,
        values: &'a [V],
    ) -> impl Iterator<Item = (usize, &'a V)> {
        let span = self.span(column);
        self.rows[span.clone()].iter().map(|&row| row as usize).zip(&values[span])
    }
}

/// The pattern of the factor.
pub(super) struct Fill {
    pattern: Pattern,
    /// So many of the first columns have no updates.
    leaves: usize,
    /// For each row, the column and the place of each of its entries.
    by_rows: Groups<(u32, u32)>,
    /// The multiplications in a factorisation.
    pub(super) flops: f64,
}

/// A factor's numbers. `matrix` has those of the matrix itself, in the order of its pattern.
pub(super) struct Factor<'a, V> {
    pub(super) fill: &'a Fill,
    pub(super) matrix: &'a [V],
    pub(super) entries: &'a mut [V],
    /// The diagonal before the factorisation, and the inverses of the pivots after it.
    pub(super) pivots: &'a mut [V],
}

impl Fill {
    /// For the elimination of the first `pivots` columns of a matrix with this pattern.
    pub(super) fn new(matrix: &Pattern, pivots: usize) -> Result<Self> {
        let order = matrix.starts.len() - 1;
        let mut pattern = Pattern { starts: vec![0], rows: Vec::new() };
        let (mut children, mut seen) = (vec![Vec::new(); order], vec![usize::MAX; order]);
        let (mut column, mut flops, mut claimed) = (Vec::new(), 0.0, matrix.len());
        for j in 0..pivots {
            let inherited = children[j].iter().flat_map(|&child| &pattern.rows[pattern.span(child)][1..]);
            let rows = matrix.rows[matrix.span(j)].iter().chain(inherited);
            column.extend(rows.filter(|&&row| std::mem::replace(&mut seen[row as usize], j) != j));
            column.sort_unstable();
            column.first().into_iter().for_each(|&parent: &u32| children[parent as usize].push(j));
            flops += (column.len() as f64).powi(2) / 2.0;
            pattern.rows.append(&mut column);
            pattern.starts.push(pattern.len() as u32);
            if pattern.len() > 2 * claimed {
                claimed = pattern.len();
                claim("the factor of a block", 40.0 * claimed as f64)?;
            }
        }
        let leaves = children[..pivots].iter().take_while(|children| children.is_empty()).count();
        let entries = (0..pivots).flat_map(|j| pattern.span(j).map(move |place| (j, place)));
        let by_rows = Groups::new(
            order,
            entries.map(|(j, place)| (pattern.rows[place] as usize, (j as u32, place as u32))),
        );
        Ok(Self { pattern, leaves, by_rows, flops })
    }

    /// The entries that the factor shares with the matrix.
    #[inline(always)]
    fn shared(&self) -> usize {
        self.pattern.starts[self.leaves] as usize
    }

    /// The entries that it does not.
    pub(super) fn own(&self) -> usize {
        self.pattern.len() - self.shared()
    }
}

impl<V: Lanes> Factor<'_, V> {
    /// The rows and the values of a column, from this place on.
    #[inline(always)]
    fn column_from(&self, column: usize, start: usize) -> (&[u32], &[V]) {
        let (fill, end) = (self.fill, self.fill.pattern.starts[column + 1] as usize);
        let values = match column < fill.leaves {
            true => &self.matrix[start..end],
            false => &self.entries[start - fill.shared()..end - fill.shared()],
        };
        (&fill.pattern.rows[start..end], values)
    }

    #[inline(always)]
    fn column(&self, column: usize) -> (&[u32], &[V]) {
        self.column_from(column, self.fill.pattern.starts[column] as usize)
    }

    /// Writes what the earlier pivots leave of a column below its diagonal into `work`, which is zero there. Returns what they take
    /// from its diagonal, and the total size of that.
    #[inline(always)]
    fn update(&self, matrix: &Pattern, column: usize, work: &mut [V]) -> (V, V) {
        for (i, &value) in matrix.column(column, self.matrix) {
            work[i] = value;
        }
        let (mut taken, mut size) = (V::ZERO, V::ZERO);
        for &(k, place) in self.fill.by_rows.of(column) {
            let (rows, values) = self.column_from(k as usize, place as usize);
            let multiplier = values[0] * self.pivots[k as usize];
            taken += multiplier * values[0];
            size += (multiplier * values[0]).magnitude();
            for (&i, &value) in rows[1..].iter().zip(&values[1..]) {
                work[i as usize] -= multiplier * value;
            }
        }
        (taken, size)
    }

    /// Eliminates the pivots, each of which keeps the sign of its diagonal entry. Adds `mask` times the Schur complement of the
    /// rest, less the matrix's own diagonal, to a lower triangle that is packed by columns.
    #[inline(always)]
    pub(super) fn eliminate(&mut self, matrix: &Pattern, work: &mut [V], mask: V, complement: &mut [V]) {
        let (fill, count) = (self.fill, self.pivots.len());
        work.fill(V::ZERO);
        for pivot in &mut self.pivots[..fill.leaves] {
            *pivot = pivot.inverse();
        }
        for j in fill.leaves..count {
            let ((taken, size), diagonal) = (self.update(matrix, j, work), self.pivots[j]);
            let magnitude = (diagonal - taken).magnitude() + size * GUARD;
            self.pivots[j] = diagonal.choose(magnitude, -magnitude).inverse();
            let span = fill.pattern.span(j);
            let entries = &mut self.entries[span.start - fill.shared()..span.end - fill.shared()];
            for (entry, &i) in entries.iter_mut().zip(&fill.pattern.rows[span]) {
                *entry = std::mem::replace(&mut work[i as usize], V::ZERO);
            }
        }
        let mut sums = complement.iter_mut();
        for j in count..work.len() {
            work[j] = -self.update(matrix, j, work).0;
            for (entry, sum) in work[j..].iter_mut().zip(&mut sums) {
                *sum += mask * std::mem::replace(entry, V::ZERO);
            }
        }
    }

    /// The first half of a solve. It subtracts from the ports' entries what the rest ask of them.
    #[inline(always)]
    pub(super) fn forward(&self, x: &mut [V]) {
        for (j, &inverse) in self.pivots.iter().enumerate() {
            let ((rows, values), multiplier) = (self.column(j), x[j] * inverse);
            for (&i, &value) in rows.iter().zip(values) {
                x[i as usize] -= multiplier * value;
            }
        }
    }

    /// The second half, once the ports' entries hold their solution.
    #[inline(always)]
    pub(super) fn backward(&self, x: &mut [V]) {
        for (j, &inverse) in self.pivots.iter().enumerate().rev() {
            let ((rows, values), mut sum) = (self.column(j), x[j]);
            for (&i, &value) in rows.iter().zip(values) {
                sum -= value * x[i as usize];
            }
            x[j] = sum * inverse;
        }
    }
}
