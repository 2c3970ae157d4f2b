//! The bounds that a program's linear rows imply for its variables.

use super::Qp;

/// Each pass can bound a variable by those that the last one bounded.
const PASSES: usize = 3;

pub(crate) struct Ranges {
    /// The lower and the upper bound of each column.
    pub(crate) bounds: Vec<[f64; 2]>,
    /// The row that gave a column its one new bound, if one did.
    sources: Vec<Option<usize>>,
}

impl Ranges {
    pub(crate) fn of(qp: &Qp) -> Self {
        let (n, rows, mut is_linear) = (qp.columns(), qp.matrix.transpose(), qp.in_cones());
        is_linear.iter_mut().for_each(|in_cone| *in_cone = !*in_cone);
        qp.smooth.iter().for_each(|term| is_linear[n + term.row] = false);
        let mut ranges =
            Self { bounds: (0..n).map(|j| [qp.lower[j], qp.upper[j]]).collect(), sources: vec![None; n] };
        for i in (0..PASSES).flat_map(|_| 0..qp.rows()).filter(|i| is_linear[n + i]) {
            let row = rows.column(i).filter(|entry| entry.1 != 0.0);
            ranges.tighten(i, row.clone(), qp.upper[n + i]);
            ranges.tighten(i, row.map(|(j, a)| (j, -a)), -qp.lower[n + i]);
        }
        ranges
    }

    /// By `Σ aⱼxⱼ ≤ limit`.
    fn tighten(&mut self, source: usize, row: impl Iterator<Item = (usize, f64)> + Clone, limit: f64) {
        let least = |bounds: [f64; 2], a: f64| a * bounds[usize::from(a < 0.0)];
        let terms = row.clone().map(|(j, a)| least(self.bounds[j], a));
        let unbounded = terms.clone().filter(|term| term.is_infinite()).count();
        let slack = limit - terms.filter(|term| term.is_finite()).sum::<f64>();
        for (j, a) in row.filter(|_| slack.is_finite() && unbounded <= 1) {
            let (own, side) = (least(self.bounds[j], a), usize::from(a > 0.0));
            let bound = match unbounded {
                0 => (slack + own) / a,
                _ if own.is_infinite() => slack / a,
                _ => continue,
            };
            if a * bound <= a * self.bounds[j][side] {
                (self.bounds[j][side], self.sources[j]) = (bound, (unbounded == 0).then_some(source));
            }
        }
    }

    pub(crate) fn width(&self, column: usize) -> f64 {
        (self.bounds[column][1] - self.bounds[column][0]).max(0.0)
    }

    /// At least `Σ weightⱼ(xⱼ − x'ⱼ)²` for any two feasible points. Variables that share the slack of one row, as those of a
    /// budget do, cannot all cross their ranges at once, so only the two largest of them count.
    pub(crate) fn squared_diameter(&self, weight: impl Fn(usize) -> f64) -> f64 {
        let weighed = (0..self.bounds.len()).filter(|&j| weight(j) > 0.0);
        let mut terms = Vec::from_iter(weighed.map(|j| (self.sources[j], weight(j) * self.width(j).powi(2))));
        terms.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        let counted =
            terms.chunk_by(|a, b| a.0.is_some() && a.0 == b.0).flat_map(|group| group.iter().take(2));
        counted.map(|term| term.1).sum()
    }
}
