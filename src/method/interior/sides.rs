//! The finite limits of a program, as one list, so that no step is spelt out for each kind of bound.

use crate::program::Qp;

/// Side `k` says `sign[k]·(v[index[k]] − limit[k]) ≥ 0`, where `v = (x, Ax)`.
pub(super) struct Sides {
    pub(super) index: Vec<u32>,
    pub(super) sign: Vec<f64>,
    pub(super) limit: Vec<f64>,
    /// Indices into `v` of the rows that are equalities, and of those that are not.
    pub(super) equalities: Vec<usize>,
    pub(super) inequalities: Vec<usize>,
}

impl Sides {
    pub(super) fn of(qp: &Qp) -> Self {
        let (n, total) = (qp.columns(), qp.lower.len());
        let is_equality = |k: usize| k >= n && qp.lower[k] == qp.upper[k];
        let (equalities, inequalities) = (n..total).partition(|&k| is_equality(k));
        let mut sides =
            Self { index: Vec::new(), sign: Vec::new(), limit: Vec::new(), equalities, inequalities };
        for (limits, sign) in [(&qp.lower, 1.0), (&qp.upper, -1.0)] {
            for k in (0..total).filter(|&k| limits[k].is_finite() && !is_equality(k)) {
                sides.index.push(k as u32);
                sides.sign.push(sign);
                sides.limit.push(limits[k]);
            }
        }
        sides
    }

    pub(super) fn len(&self) -> usize {
        self.index.len()
    }

    /// The index and the sign of each side.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, f64)> {
        self.index.iter().zip(&self.sign).map(|(&index, &sign)| (index as usize, sign))
    }

    /// How far `v` is inside each side.
    pub(super) fn distances(&self, v: &[f64]) -> impl Iterator<Item = f64> {
        self.iter().zip(&self.limit).map(|((index, sign), limit)| sign * (v[index] - limit))
    }
}
