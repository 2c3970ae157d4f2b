//! The finite limits of a program, as one list, so that no step is spelt out for each kind of bound.

use std::ops::Range;

use crate::cone::Cone;
use crate::kkt::Block;
use crate::program::Qp;

/// Sides that follow each other as their entries of `v` do, with one sign. Loops over these have no indices to look up.
pub(super) struct Run {
    pub(super) sides: Range<usize>,
    pub(super) entries: Range<usize>,
    pub(super) sign: f64,
}

/// Side `k` says `sign·(v[index] − limit[k]) ≥ 0`, where `v = (x, Ax)`. The rows of the cones come
/// last, and there "≥ 0" means lying in the cone together.
pub(super) struct Sides {
    /// Those of the cones are apart from the others, and are `runs[scalar_runs..]`. Each matrix has its own.
    pub(super) runs: Vec<Run>,
    scalar_runs: usize,
    /// The first cone of each conic run.
    heads: Vec<usize>,
    pub(super) is_symmetric: bool,
    pub(super) has_matrix: bool,
    pub(super) limit: Vec<f64>,
    /// How many sides come before the cones.
    pub(super) scalars: usize,
    /// Each cone with its sides.
    pub(super) cones: Vec<(Cone, Range<usize>)>,
    /// The side of each row that holds a function.
    pub(super) smooth: Vec<usize>,
    /// `sᵀz/μ` on the central path.
    pub(super) degree: usize,
    /// The places in `v` of the rows that are equalities, and of those with scalar sides.
    pub(super) equalities: Vec<Range<usize>>,
    pub(super) inequalities: Vec<Range<usize>>,
}

impl Sides {
    pub(super) fn of(qp: &Qp) -> Self {
        let (n, total, in_cones) = (qp.columns(), qp.lower.len(), qp.in_cones());
        let has_apex = |k: usize| k >= n && qp.lower[k] == qp.upper[k];
        let (mut runs, mut limit) = (Vec::new(), Vec::with_capacity(total));
        let mut add = |entries: Range<usize>, sign: f64, limits: &[f64]| {
            limit.extend(&limits[entries.clone()]);
            runs.push(Run { sides: limit.len() - entries.len()..limit.len(), entries, sign });
        };
        for (limits, sign) in [(&qp.lower, 1.0), (&qp.upper, -1.0)] {
            let spans = spans(0..total, |k| limits[k].is_finite() && !has_apex(k));
            spans.into_iter().for_each(|entries| add(entries, sign, limits));
        }
        let is_matrix = |k: usize| matches!(qp.cones[k].1, Cone::Semidefinite(_));
        let (mut conic, mut heads) = (Vec::<Range<usize>>::new(), Vec::new());
        for (k, (_, span)) in qp.cone_spans().enumerate() {
            match conic.last_mut() {
                Some(run) if run.end == span.start && !(is_matrix(k - 1) || is_matrix(k)) => {
                    run.end = span.end
                }
                _ => {
                    conic.push(span);
                    heads.push(k);
                }
            }
        }
        conic.iter().for_each(|entries| add(entries.clone(), 1.0, &qp.lower));
        let scalar_runs = runs.len() - conic.len();
        let scalars = runs[..scalar_runs].last().map_or(0, |run| run.sides.end);
        let upper_side = |entry: usize| {
            let run =
                &runs[runs[..scalar_runs].partition_point(|run| run.sign > 0.0 || run.entries.end <= entry)];
            run.sides.start + entry - run.entries.start
        };
        let cones = Vec::from_iter(qp.cones.iter().scan(scalars, |next, &(_, cone)| {
            Some((cone, std::mem::replace(next, *next + cone.dimension())..*next))
        }));
        Self {
            smooth: qp.smooth.iter().map(|term| upper_side(n + term.row)).collect(),
            degree: scalars + cones.iter().map(|(cone, _)| cone.degree()).sum::<usize>(),
            equalities: spans(n..total, |k| !in_cones[k] && has_apex(k)),
            inequalities: spans(n..total, |k| !has_apex(k)),
            is_symmetric: cones.iter().all(|(cone, _)| cone.is_symmetric()),
            has_matrix: qp.has_matrix(),
            heads,
            runs,
            scalar_runs,
            limit,
            scalars,
            cones,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.limit.len()
    }

    pub(super) fn scalar_runs(&self) -> &[Run] {
        &self.runs[..self.scalar_runs]
    }

    pub(super) fn conic_runs(&self) -> &[Run] {
        &self.runs[self.scalar_runs..]
    }

    /// Each conic run with its first block. Only a matrix is ever condensed, so that block speaks for all.
    pub(super) fn with_blocks<'a>(
        &'a self,
        blocks: &'a [Block],
    ) -> impl Iterator<Item = (&'a Run, &'a Block)> {
        self.conic_runs().iter().zip(self.heads.iter().map(|&k| &blocks[k]))
    }

    /// Whether there is no cone and none of the user's functions.
    pub(super) fn is_polyhedral(&self) -> bool {
        self.cones.is_empty() && self.smooth.is_empty()
    }

    /// The index and the sign of each side.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, f64)> {
        self.runs.iter().flat_map(|run| run.entries.clone().map(|index| (index, run.sign)))
    }

    /// Writes how far `v` is inside each side.
    pub(super) fn write_distances(&self, distances: &mut [f64], v: &[f64]) {
        for Run { sides, entries, sign } in &self.runs {
            let known = v[entries.clone()].iter().zip(&self.limit[sides.clone()]);
            distances[sides.clone()]
                .iter_mut()
                .zip(known)
                .for_each(|(distance, (v, limit))| *distance = sign * (v - limit));
        }
    }
}

/// The stretches of `range` in which every index is `chosen`.
fn spans(range: Range<usize>, chosen: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for k in range.filter(|&k| chosen(k)) {
        match spans.last_mut() {
            Some(span) if span.end == k => span.end += 1,
            _ => spans.push(k..k + 1),
        }
    }
    spans
}
