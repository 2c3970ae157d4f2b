//! A semidefinite cone, eliminated from the Newton system.
//!
//! Its rows say `A·dx − H·dy = rhs`, and `H` has a quarter of the fourth power of the order in entries.
//!
//! - **Onto the columns:** `dy = H⁻¹(A·dx − rhs)` leaves `AᵀH⁻¹A` among the columns that the cone touches. This
//!   suits a linear matrix inequality in few variables.
//! - **Onto the rows:** if the cone is that of a matrix variable, `A` is diagonal. Those columns' own equations
//!   give `dy`, and the cone's rows give their `dx`, which leaves `−BA⁻¹HA⁻¹Bᵀ` among the rows `B` that use them.
//!
//! The cone is its own dual, so `H⁻¹` is the scaling of the pair with `s` and `z` exchanged.

use std::ops::Range;

use super::schur::Schur;
use crate::cone::{Cone, Scaling};
use crate::error::{Result, within_limit};
use crate::linalg::{Doubled, MAX_DENSE_ORDER, Sparse, Threads, Triplet, claim_for_factor};
use crate::program::Qp;

/// A cone keeps its rows if it touches this many times as many columns. They would fill more than it does.
const WIDEST: usize = 4;

/// For each row of a matrix variable's cone, its column and its coefficient.
type OwnColumns = Vec<(usize, f64)>;

pub(crate) struct Condensed {
    pub(super) schur: Schur,
    /// Empty unless the cone goes onto the rows.
    own: OwnColumns,
    scratch: Vec<f64>,
}

/// What the choice of an elimination needs to know of the program.
pub(super) struct Structure<'a> {
    qp: &'a Qp,
    rows: Sparse,
    in_matrix_cone: Vec<bool>,
    threads: Threads,
    /// The entries of the dense blocks so far.
    entries: usize,
}

impl<'a> Structure<'a> {
    pub(super) fn of(qp: &'a Qp, threads: Threads) -> Self {
        let mut in_matrix_cone = vec![false; qp.lower.len()];
        let matrices = qp.cone_spans().filter(|(cone, _)| matches!(cone, Cone::Semidefinite(_)));
        matrices.for_each(|(_, span)| in_matrix_cone[span].fill(true));
        Self { qp, rows: qp.matrix.transpose(), in_matrix_cone, threads, entries: 0 }
    }

    /// The own columns of the cone at `span`, its matrices, and the unknowns that they multiply.
    fn parts(&self, span: &Range<usize>) -> (OwnColumns, Sparse, Vec<usize>) {
        let row = |k: usize| self.rows.column(k - self.qp.columns());
        let (own, entries) = self.as_variable(span).unwrap_or_else(|| {
            let entries =
                span.clone().zip(0..).flat_map(|(k, at)| row(k).map(move |(j, a)| (at, j as u32, a)));
            (Vec::new(), entries.collect())
        });
        let (forms, unknowns) = gather(span.len(), entries);
        (own, forms, unknowns)
    }

    /// The elimination of the semidefinite cone at `span` that leaves the least, unless it is best kept.
    pub(super) fn condense(&mut self, span: &Range<usize>) -> Result<Option<Condensed>> {
        let (own, forms, unknowns) = self.parts(span);
        let is_kept = unknowns.len() > WIDEST * span.len();
        let order = if is_kept { span.len() } else { unknowns.len() };
        within_limit("the dense block of a semidefinite constraint", order, MAX_DENSE_ORDER)?;
        self.entries += order * order;
        within_limit(
            "the total of the semidefinite constraints' dense blocks",
            self.entries,
            2 * MAX_DENSE_ORDER.pow(2),
        )?;
        // The blocks, the factor that they go into and its workspace; and some thirty matrices of the cone.
        claim_for_factor((size_of::<f64>() * (3 * self.entries + 60 * span.len())) as f64)?;
        let condensed = || Condensed {
            schur: Schur::new(&forms, &unknowns, self.threads),
            own,
            scratch: vec![0.0; span.len()],
        };
        Ok((!is_kept).then(condensed))
    }

    /// The cone's own columns and the entries of `A⁻¹Bᵀ`, if it is a matrix variable that few rows use.
    fn as_variable(&self, span: &Range<usize>) -> Option<(OwnColumns, Vec<Triplet>)> {
        let (qp, mut own, mut entries) = (self.qp, Vec::new(), Vec::new());
        for (k, at) in span.clone().zip(0..) {
            let mut row = self.rows.column(k - qp.columns());
            let (j, a) = row.next().filter(|_| row.len() == 0)?;
            let is_plain = qp.lower[j].is_infinite() && qp.upper[j].is_infinite();
            (is_plain && qp.hessian.column_values(j).is_empty()).then_some(())?;
            for (i, b) in qp.matrix.column(j).map(|(i, b)| (qp.columns() + i, b)).filter(|entry| entry.0 != k)
            {
                (!self.in_matrix_cone[i]).then_some(())?;
                entries.push((at, i as u32, b / a));
            }
            own.push((j, a));
        }
        (distinct_unknowns(&entries).len() < span.len()).then_some((own, entries))
    }
}

/// The order of the largest dense block that a semidefinite cone of at least so many rows leaves.
pub(crate) fn largest_block(qp: &Qp, least_rows: usize) -> usize {
    let mut structure = None;
    let large = qp
        .cone_spans()
        .filter(|(cone, span)| matches!(cone, Cone::Semidefinite(_)) && span.len() >= least_rows);
    let orders = large.map(|(_, span)| {
        structure.get_or_insert_with(|| Structure::of(qp, Threads::All)).parts(&span).2.len().min(span.len())
    });
    orders.max().unwrap_or(0)
}

fn distinct_unknowns(entries: &[Triplet]) -> Vec<usize> {
    let mut unknowns: Vec<usize> = entries.iter().map(|entry| entry.1 as usize).collect();
    unknowns.sort_unstable();
    unknowns.dedup();
    unknowns
}

/// One column for each unknown that has an entry, and those unknowns.
fn gather(dimension: usize, mut entries: Vec<Triplet>) -> (Sparse, Vec<usize>) {
    let unknowns = distinct_unknowns(&entries);
    entries.iter_mut().for_each(|entry| entry.1 = unknowns.partition_point(|&k| k < entry.1 as usize) as u32);
    (Sparse::from_triplets(dimension, unknowns.len(), &entries), unknowns)
}

impl Condensed {
    /// Whether its scaling must be `H⁻¹`.
    pub(super) fn is_onto_columns(&self) -> bool {
        self.own.is_empty()
    }

    /// What its complement is multiplied by in the system.
    pub(super) fn sign(&self) -> f64 {
        if self.is_onto_columns() { 1.0 } else { -1.0 }
    }

    /// The columns that leave the system along with the cone's rows.
    pub(super) fn own_columns(&self) -> impl Iterator<Item = usize> {
        self.own.iter().map(|own| own.0)
    }

    pub(super) fn update(&mut self, scaling: &dyn Scaling) {
        self.schur.update(scaling.congruence().expect("the cone is semidefinite"));
    }

    pub(super) fn entries(&self, mut visit: impl FnMut(usize, usize, f64)) {
        self.schur.entries(|i, j, value| visit(i, j, self.sign() * value));
    }

    pub(super) fn precise_entries(
        &self,
        scaling: &dyn Scaling,
        visit: &mut (dyn FnMut(usize, usize, Doubled) + Send),
    ) {
        let (sign, scaling) = (self.sign(), scaling.congruence().expect("the cone is semidefinite"));
        self.schur.precise_entries(scaling, &mut |i, j, value| visit(i, j, value.scaled(sign)));
    }

    /// `columns += Aᵀy`, for a cone that goes onto them.
    pub(crate) fn add_pull(&self, columns: &mut [f64], y: &[f64]) {
        self.schur.add_inner_products(columns, 1.0, y);
    }

    /// Moves the eliminated part of the right-hand side `x` into the rest.
    pub(super) fn reduce(&mut self, x: &mut [f64], span: &Range<usize>, scaling: &dyn Scaling) {
        let (g, scratch) = (scaling.congruence().expect("the cone is semidefinite"), &mut self.scratch);
        scratch.copy_from_slice(&x[span.clone()]);
        if self.own.is_empty() {
            return self.schur.add_scaled_inner_products(x, 1.0, g, scratch);
        }
        self.schur.add_inner_products(x, -1.0, scratch);
        scratch.iter_mut().zip(&self.own).for_each(|(entry, &(j, a))| *entry = x[j] / a);
        self.schur.add_scaled_inner_products(x, -1.0, g, scratch);
    }

    /// Fills in the eliminated part of the solution `x`, which still holds its right-hand side.
    pub(super) fn expand(&mut self, x: &mut [f64], span: &Range<usize>, scaling: &dyn Scaling) {
        let scratch = &mut self.scratch;
        if self.own.is_empty() {
            scratch
                .iter_mut()
                .zip(&mut x[span.clone()])
                .for_each(|(entry, rhs)| *entry = -std::mem::take(rhs));
            self.schur.add_combination(scratch, 1.0, x);
            return scaling.add_product(&mut x[span.clone()], 1.0, scratch);
        }
        scratch.iter_mut().zip(&self.own).for_each(|(dy, &(j, a))| *dy = x[j] / a);
        self.schur.add_combination(scratch, -1.0, x);
        scaling.add_product(&mut x[span.clone()], 1.0, scratch);
        for ((k, &(j, a)), &dy) in span.clone().zip(&self.own).zip(&*scratch) {
            (x[j], x[k]) = (x[k] / a, dy);
        }
    }
}
