//! The finite limits of a program, as one list, so that no step is spelt out for each kind of bound.

use std::ops::Range;

use crate::cone::Cone;
use crate::program::Qp;

/// Side `k` says `sign[k]·(v[index[k]] − limit[k]) ≥ 0`, where `v = (x, Ax)`. The rows of the cones come
/// last, and there "≥ 0" means lying in the cone together.
pub(super) struct Sides {
    pub(super) index: Vec<u32>,
    pub(super) sign: Vec<f64>,
    pub(super) limit: Vec<f64>,
    /// How many sides come before the cones.
    pub(super) scalars: usize,
    /// Each cone with its sides.
    pub(super) cones: Vec<(Cone, Range<usize>)>,
    /// The side of each row that holds a function.
    pub(super) smooth: Vec<usize>,
    /// `sᵀz/μ` on the central path.
    pub(super) degree: usize,
    /// Indices into `v` of the rows that are equalities, and of those with scalar sides.
    pub(super) equalities: Vec<usize>,
    pub(super) inequalities: Vec<usize>,
}

impl Sides {
    pub(super) fn of(qp: &Qp) -> Self {
        let (n, total, in_cones) = (qp.columns(), qp.lower.len(), qp.in_cones());
        let has_apex = |k: usize| k >= n && qp.lower[k] == qp.upper[k];
        let (equalities, inequalities) = (n..total).filter(|&k| !in_cones[k]).partition(|&k| has_apex(k));
        let mut list: Vec<(usize, f64, f64)> = Vec::new();
        for (limits, sign) in [(&qp.lower, 1.0), (&qp.upper, -1.0)] {
            list.extend(
                (0..total).filter(|&k| limits[k].is_finite() && !has_apex(k)).map(|k| (k, sign, limits[k])),
            );
        }
        let uppers = list.partition_point(|side| side.1 > 0.0);
        let smooth = qp
            .smooth
            .iter()
            .map(|term| uppers + list[uppers..].partition_point(|side| side.0 < n + term.row))
            .collect();
        let (scalars, mut cones) = (list.len(), Vec::new());
        for (cone, span) in qp.cone_spans() {
            cones.push((cone, list.len()..list.len() + span.len()));
            list.extend(span.map(|k| (k, 1.0, qp.lower[k])));
        }
        let (index, (sign, limit)) =
            list.into_iter().map(|(k, sign, limit)| (k as u32, (sign, limit))).unzip();
        let degree = scalars + cones.iter().map(|(cone, _)| cone.degree()).sum::<usize>();
        Self { index, sign, limit, scalars, cones, smooth, degree, equalities, inequalities }
    }

    pub(super) fn len(&self) -> usize {
        self.index.len()
    }

    pub(super) fn is_symmetric(&self) -> bool {
        self.cones.iter().all(|(cone, _)| cone.is_symmetric())
    }

    pub(super) fn has_matrix(&self) -> bool {
        self.cones.iter().any(|(cone, _)| matches!(cone, Cone::Semidefinite(_)))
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
