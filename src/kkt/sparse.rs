//! The Newton system as one sparse matrix: the program's fixed entries, and the varying ones added to them.

use super::blocks::Blocks;
use crate::error::Result;
use crate::linalg::{Alarm, Ordering, Pivoting, Sparse, SparseLdl, Threads, Triplet, ZeroPivot};
use crate::program::Qp;

const ELIMINATED: u32 = u32::MAX;

pub(super) struct SparseKkt {
    pub(super) ldl: SparseLdl,
    /// The unknowns that the matrix has.
    kept: Vec<u32>,
    /// The place in the matrix of each unknown and extra row.
    places: Vec<u32>,
    pub(super) hessian_diagonal: Vec<f64>,
    /// Where each varying entry off the diagonal lies in the factorisation's matrix.
    slots: Vec<u32>,
    /// Each of those slots once, with its fixed part.
    resets: Vec<(u32, f64)>,
    compact: Vec<f64>,
    /// Pivots are guarded beside cones, and otherwise from the first sign that rounding matters.
    pub(super) is_guarded: bool,
}

impl SparseKkt {
    /// `rows` is the program's matrix by rows. `is_bare` tells whose diagonal entry, apart from curvature, is only the
    /// regularisation.
    pub(super) fn new(
        qp: &Qp,
        rows: &Sparse,
        blocks: &Blocks<'_>,
        is_bare: impl Fn(usize) -> bool,
        threads: Threads,
        alarm: Alarm,
    ) -> Result<Self> {
        let mut places = vec![0; blocks.order];
        blocks.eliminated().for_each(|k| places[k] = ELIMINATED);
        let all: Vec<u32> = (0..blocks.order as u32).filter(|&k| places[k as usize] != ELIMINATED).collect();
        all.iter().zip(0..).for_each(|(&k, place)| places[k as usize] = place);

        let curvatures = qp.hessian.diagonal();
        let is_flat = |k: usize| curvatures.get(k).is_none_or(|&curvature| curvature == 0.0);
        let mut is_zero = Vec::from_iter(all.iter().map(|&k| is_bare(k as usize) && is_flat(k as usize)));
        let mut varying: Vec<Triplet> = Vec::new();
        blocks.entries(|i, j, _| match i == j {
            true => is_zero[places[i] as usize] = false,
            false => varying.push((places[i.min(j)], places[i.max(j)], 1.0)),
        });
        let pattern = Sparse::from_triplets(all.len(), all.len(), &varying);
        let upper = upper_triangle(qp, rows, &all, &places, &pattern);
        // A free column before its cone's rows would have only the regularisation for a pivot.
        let first = Vec::from_iter(blocks.rotated().flat_map(|(span, _)| span).map(|k| k as u32));
        first.iter().for_each(|&k| is_zero[k as usize] = false);
        let ordering = Ordering::by_degree(&upper, &first)?.or_dissected(&upper, &alarm);
        let ordering = ordering.with_partners(&upper, &is_zero);
        let mut ldl = SparseLdl::in_order(upper, ordering, threads)?;
        ldl.alarm = alarm;
        let distinct: Vec<u32> = pattern.entries().map(|(i, j, _)| ldl.slot(i, j) as u32).collect();
        let slot =
            |&(i, j, _): &Triplet| distinct[pattern.slot(i as usize, j as usize).expect("it was listed")];
        let fixed = |i: usize, j: usize| {
            let (i, j) = (all[i] as usize, all[j] as usize);
            if j < qp.columns() { qp.hessian.get(i, j) } else { 0.0 }
        };
        Ok(Self {
            slots: varying.iter().map(slot).collect(),
            resets: distinct
                .iter()
                .zip(pattern.entries())
                .map(|(&slot, (i, j, _))| (slot, fixed(i, j)))
                .collect(),
            compact: vec![0.0; all.len()],
            hessian_diagonal: all.iter().map_while(|&k| curvatures.get(k as usize).copied()).collect(),
            kept: all,
            is_guarded: !blocks.is_empty(),
            ldl,
            places,
        })
    }

    pub(super) fn solves_per_factorisation(&self) -> f64 {
        self.ldl.solves_per_factorisation()
    }

    /// Takes new values of the rows, in the same places. No unknown may be eliminated.
    pub(super) fn load_rows(&mut self, rows: &Sparse) {
        let (n, upper) = (rows.rows(), self.ldl.matrix_mut());
        for i in 0..rows.columns() {
            let (start, row) = (upper.span(n + i).start, &rows.values()[rows.span(i)]);
            upper.values_mut()[start..].iter_mut().zip(row).for_each(|(entry, value)| *entry = *value);
        }
    }

    pub(super) fn factor(
        &mut self,
        diagonal: &[f64],
        blocks: &Blocks<'_>,
        inflation: f64,
    ) -> Result<(), ZeroPivot> {
        self.gather(diagonal);
        self.compact
            .iter_mut()
            .zip(&self.hessian_diagonal)
            .for_each(|(entry, curvature)| *entry += curvature);
        let (values, mut slots) = (self.ldl.matrix_mut().values_mut(), self.slots.iter());
        self.resets.iter().for_each(|&(slot, fixed)| values[slot as usize] = fixed);
        blocks.entries(|i, j, value| match i == j {
            true => self.compact[self.places[i] as usize] += value,
            false => values[*slots.next().expect("the entries come in the same order") as usize] += value,
        });
        if inflation > 0.0 {
            self.compact.iter_mut().for_each(|entry| *entry += inflation * *entry);
        }
        if !self.is_guarded
            && self.ldl.factor(&self.compact, Pivoting::Exact).is_ok()
            && !self.ldl.is_spoilt()
        {
            return Ok(());
        }
        self.is_guarded = true;
        self.ldl.factor(&self.compact, Pivoting::Guarded)
    }

    /// Leaves the eliminated unknowns as they are.
    pub(super) fn solve(&mut self, x: &mut [f64]) {
        if self.compact.len() == self.places.len() {
            return self.ldl.solve(x);
        }
        self.gather(x);
        self.ldl.solve(&mut self.compact);
        self.kept.iter().zip(&self.compact).for_each(|(&k, &value)| x[k as usize] = value);
    }

    fn gather(&mut self, values: &[f64]) {
        match self.compact.len() == self.places.len() {
            true => self.compact.copy_from_slice(values),
            false => {
                self.compact.iter_mut().zip(&self.kept).for_each(|(entry, &k)| *entry = values[k as usize])
            }
        }
    }
}

/// The upper triangle of the system on the `kept` unknowns. Ones stand in for what varies.
fn upper_triangle(qp: &Qp, rows: &Sparse, kept: &[u32], places: &[u32], varying: &Sparse) -> Sparse {
    let (n, order) = (qp.columns(), kept.len());
    let entries = qp.hessian.stored() / 2 + rows.nonzeros() + varying.nonzeros() + order;
    let (mut upper, mut column) = (Sparse::with_capacity(order, order, entries), Vec::new());
    for (place, k) in kept.iter().map(|&k| k as usize).enumerate() {
        let mut add = |i: usize, value: f64| {
            column.extend(((places[i] as usize) < place).then_some((places[i] as usize, value)))
        };
        match k.checked_sub(n) {
            None => qp.hessian.for_column(k, add),
            Some(row) if row < qp.rows() => rows.column(row).for_each(|(j, value)| add(j, value)),
            Some(_) => {}
        }
        if !varying.span(place).is_empty() {
            column.extend(varying.column(place));
            column.sort_by_key(|entry| entry.0);
            column.dedup_by_key(|entry| entry.0);
        }
        upper.push_column(column.drain(..).chain([(place, 1.0)]));
    }
    upper
}
