//! The Newton system as one dense matrix, where the Schur complements of semidefinite cones fill most of it.
//!
//! Ordering and indexing such a matrix as a sparse one would cost more than factoring it. Short inequality rows are
//! folded into their columns, as `Aᵀ|D₂|⁻¹A`, so that they do not add to its order.

use faer::Mat;

use super::blocks::Blocks;
use crate::linalg::dense::fold_down;
use crate::linalg::{
    Alarm, DenseLdl, Doubled, DoubledLdl, MAX_DENSE_ORDER, Pivoting, Sparse, SparseLdl, Threads, ZeroPivot,
    claim_for_factor,
};
use crate::program::Qp;

/// A row of more entries costs less as a row of the matrix than folded in entry by entry.
const LONGEST_FOLDED: usize = 64;

/// The least share of the unknowns that the blocks must touch, and of the triangle that their entries must come to.
const LEAST_SHARE: f64 = 0.7;

/// A factorisation may have so many multiplications in twice the precision, which take a third of a second, or else so many for
/// each that an iteration has anyway.
const ALWAYS_PRECISE: f64 = 1e9;
const MOST_PRECISE: f64 = 1.0;

const ABSENT: usize = usize::MAX;

pub(super) struct ComplementKkt {
    pub(super) ldl: DenseLdl,
    /// The factors instead, if the matrix has turned out sparse. It often is with the cones scaled at their centres.
    sparse: Option<SparseLdl>,
    /// The unknowns of the matrix, how many of them the blocks touch, and the place in it of each. Those come first: any
    /// other may have only the regularisation for a pivot.
    kept: Vec<usize>,
    touched: usize,
    places: Vec<usize>,
    /// Whether the blocks list some entries above the diagonal. Adding them there first keeps to the order of memory.
    is_unordered: bool,
    /// The program's own entries in the lower triangle.
    fixed: Vec<(usize, usize, f64)>,
    /// The rows that are folded in, each with `1/|D₂|`.
    folded: Vec<(usize, f64)>,
    rows: Sparse,
    compact: Vec<f64>,
    threads: Threads,
}

impl ComplementKkt {
    /// `None` if the system is better kept sparse.
    pub(super) fn new(qp: &Qp, blocks: &Blocks<'_>, threads: Threads) -> Option<Self> {
        if blocks.order > qp.lower.len() || blocks.eliminated().next().is_none() {
            return None;
        }
        let (n, rows) = (qp.columns(), qp.matrix.transpose());
        let (mut is_touched, mut is_left, mut entries) =
            (vec![false; blocks.order], vec![true; blocks.order], 0);
        let mut is_unordered = false;
        blocks.entries(|i, j, _| {
            (is_touched[i], is_touched[j], entries) = (true, true, entries + 1_usize);
            is_unordered |= i > j;
        });
        blocks.eliminated().for_each(|k| is_left[k] = false);
        let (mut kept, others): (Vec<usize>, Vec<usize>) =
            (0..blocks.order).filter(|&k| is_left[k]).partition(|&k| is_touched[k]);
        let (folded, others): (Vec<usize>, Vec<usize>) = others
            .into_iter()
            .partition(|&k| k >= n && qp.lower[k] < qp.upper[k] && rows.span(k - n).len() <= LONGEST_FOLDED);
        let (touched, order) = (kept.len(), kept.len() + others.len());
        let share = (touched as f64 / order as f64).min(2.0 * entries as f64 / (order as f64).powi(2));
        if !(1..=MAX_DENSE_ORDER).contains(&order) || share < LEAST_SHARE {
            return None;
        }

        kept.extend(others);
        let (mut places, mut fixed) = (vec![ABSENT; blocks.order], Vec::new());
        kept.iter().enumerate().for_each(|(place, &k)| places[k] = place);
        let mut add = |a: usize, b: usize, value: f64| {
            let (i, j) = (places[a].max(places[b]), places[a].min(places[b]));
            fixed.extend((i != ABSENT).then_some((i, j, value)));
        };
        for j in 0..n {
            qp.hessian.for_column(j, |i, value| {
                if i <= j {
                    add(i, j, value)
                }
            });
            qp.matrix.column(j).for_each(|(i, value)| add(n + i, j, value));
        }
        Some(Self {
            ldl: DenseLdl::new(Mat::zeros(order, order), threads),
            sparse: None,
            is_unordered,
            folded: folded.into_iter().map(|k| (k, 0.0)).collect(),
            compact: vec![0.0; order],
            threads,
            kept,
            touched,
            places,
            fixed,
            rows,
        })
    }

    /// The diagonal grows by the share `inflation`. It fails if rounding has left a complement indefinite: such factors
    /// magnify the error in the directions that they get wrong, where inflated ones only leave it.
    pub(super) fn factor(
        &mut self,
        diagonal: &[f64],
        blocks: &Blocks<'_>,
        (inflation, is_precise): (f64, bool),
        alarm: &Alarm,
    ) -> Result<(), ZeroPivot> {
        let (places, n, order) = (&self.places[..], self.rows.rows(), self.kept.len());
        self.folded.iter_mut().for_each(|(k, weight)| *weight = -diagonal[*k].recip());
        let own =
            self.kept.iter().enumerate().map(|(j, &k)| (j, j, diagonal[k])).chain(self.fixed.iter().copied());
        // Each as its place, its row's weight and the row's two entries.
        let of_rows = self.folded.iter().flat_map(|&(k, weight)| {
            let row = self.rows.column(k - n).map(|(j, value)| (places[j], value));
            row.clone().flat_map(move |(j, a)| {
                row.clone().filter(move |&(i, _)| i >= j).map(move |(i, b)| (i, j, [weight, a, b]))
            })
        });
        self.sparse = None;
        if is_precise {
            let mut matrix = DoubledLdl::zeros(order);
            own.for_each(|(i, j, value)| matrix.add(i, j, value.into()));
            blocks.precise_entries(&mut |i, j, value| matrix.add(places[j], places[i], value));
            of_rows
                .for_each(|(i, j, [weight, a, b])| matrix.add(i, j, Doubled::product(a, b).scaled(weight)));
            matrix.factor(inflation, &mut self.ldl.matrix, self.threads, alarm)?;
        } else {
            let matrix = &mut self.ldl.matrix;
            (0..order)
                .for_each(|j| matrix.col_as_slice_mut(j)[if self.is_unordered { 0 } else { j }..].fill(0.0));
            own.for_each(|(i, j, value)| matrix[(i, j)] += value);
            blocks.add_to(matrix, places);
            of_rows.for_each(|(i, j, [weight, a, b])| matrix[(i, j)] += weight * a * b);
            (0..order).for_each(|j| matrix[(j, j)] += inflation * matrix[(j, j)]);
            if self.is_unordered {
                fold_down(matrix.as_mut());
            }
            self.sparse = (self.touched == order).then(|| sparse_factors(matrix)).flatten();
            if self.sparse.is_some() {
                return Ok(());
            }
            self.ldl.factor(alarm)?;
        }
        let has_its_sign = |(pivot, &k): (f64, &usize)| (pivot > 0.0) == (k < n);
        self.ldl.pivots().zip(&self.kept[..self.touched]).all(has_its_sign).then_some(()).ok_or(ZeroPivot)
    }

    /// Whether twice the precision is to be had at a bearable cost.
    pub(super) fn affords_precision(&self, blocks: &Blocks<'_>) -> bool {
        let order = self.kept.len() as f64;
        let [precise, usual] = blocks.flops().fold([order.powi(3) / 6.0; 2], |[a, b], [c, d]| [a + c, b + d]);
        let is_bearable = precise <= ALWAYS_PRECISE.max(MOST_PRECISE * usual);
        is_bearable && claim_for_factor(8.0 * order * order).is_ok()
    }

    /// Leaves the eliminated unknowns as they are.
    pub(super) fn solve(&mut self, x: &mut [f64]) {
        let n = self.rows.rows();
        for &(k, weight) in &self.folded {
            self.rows.column(k - n).for_each(|(j, value)| x[j] += weight * value * x[k]);
        }
        self.compact.iter_mut().zip(&self.kept).for_each(|(entry, &k)| *entry = x[k]);
        match &mut self.sparse {
            Some(sparse) => sparse.solve(&mut self.compact),
            None => self.ldl.solve(&mut self.compact),
        }
        self.kept.iter().zip(&self.compact).for_each(|(&k, &value)| x[k] = value);
        for &(k, weight) in &self.folded {
            x[k] = weight * (self.rows.column_dot(k - n, x) - x[k]);
        }
    }
}

/// Those of a lower triangle, if they cost far less than dense ones, and each pivot has the sign of its entry.
fn sparse_factors(matrix: &Mat<f64>) -> Option<SparseLdl> {
    let order = matrix.nrows();
    let mut ldl = SparseLdl::instead_of_dense(order, |most| {
        let column =
            |j: usize| (j..).zip(&matrix.col_as_slice(j)[j..]).map(move |(i, &a)| (i as u32, j as u32, a));
        let entries =
            Vec::from_iter((0..order).flat_map(column).filter(|entry| entry.2 != 0.0).take(most + 1));
        (entries.len() <= most).then_some(entries)
    })?;
    let diagonal = Vec::from_iter((0..order).map(|j| matrix[(j, j)]));
    (ldl.factor(&diagonal, Pivoting::Exact).is_ok() && !ldl.is_spoilt()).then_some(ldl)
}

#[cfg(test)]
mod tests {
    use super::super::{Accuracy, Factors, Kkt};
    use super::*;
    use crate::cone::Cone;
    use crate::linalg::Symmetric;

    #[test]
    fn one_solve_meets_every_kind_of_equation() {
        // Fourteen columns in a matrix inequality and one outside it; then an inequality and an equality.
        let (columns, rows, cone) = (15, 12, Cone::Semidefinite(4));
        let entry = |i: usize, j: usize| f64::from(i >= 10 || j > 0) * ((i * j + i + 1) as f64).sin();
        let mut upper = [vec![f64::INFINITY; columns], vec![0.0; rows]].concat();
        upper[columns + 10] = 1.0;
        let qp = Qp {
            hessian: Symmetric::Dense(Mat::from_fn(columns, columns, |i, j| 0.5 + f64::from(i == j))),
            linear: vec![0.0; columns],
            constant: 0.0,
            matrix: Sparse::from_dense(Mat::from_fn(rows, columns, entry).as_ref()),
            lower: vec![0.0; columns + rows],
            upper,
            cones: vec![(0, cone)],
            smooth: Vec::new(),
        };
        let mut kkt = Kkt::new(&qp, Threads::All, Alarm::default()).unwrap();
        assert!(matches!(&kkt.factors, Factors::Complement(dense) if dense.folded.len() == 1));
        let [s, z] = [0.1, -0.2].map(|tilt| Vec::from_iter((0..10).map(|k| cone.centre(k) + tilt)));
        kkt.blocks.list[0].update(&s, &z);
        kkt.diagonal = (0..columns + rows).map(|k| if k < columns { 0.5 } else { -0.25 }).collect();
        let rhs: Vec<f64> = (0..columns + rows).map(|k| (k as f64).cos()).collect();
        for is_first in [true, false] {
            kkt.factor_for_step(0.0).unwrap();
            let (mut solution, mut residual) = (rhs.clone(), rhs.clone());
            kkt.solve_once(&mut solution);
            let accuracy = Accuracy { columns: 1e-12, rows: 1e-12 };
            assert!(kkt.measure(&rhs, &solution, &mut residual, accuracy).largest() < 1.0);
            assert_eq!(kkt.raise_precision(), is_first);
        }
    }
}
