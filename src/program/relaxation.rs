//! A polyhedral relaxation of a conic program, which is tight at a solution.

use super::{Candidate, FREE, Program, Qp};
use crate::linalg::Sparse;
use crate::linalg::vector::{dot, norm_inf};

/// A multiplier below this share of its cone's largest would only mislead the scaling, so its row counts as a constant.
const FAINT: f64 = 1e-6;

impl Program {
    /// The program with each cone replaced by the half-space that its multipliers define, and the same point with one multiplier
    /// for that. They must lie in the dual cone.
    pub(crate) fn supported_at(&self, Candidate { x, y }: &Candidate) -> (Self, Candidate) {
        let (qp, n, in_cones) = (&self.qp, x.len(), self.qp.in_cones());
        let kept = Vec::from_iter((0..y.len()).filter(|&k| !in_cones[k]));
        let [mut lower, mut upper, mut multipliers] =
            [&qp.lower, &qp.upper, y].map(|all| Vec::from_iter(kept.iter().map(|&k| all[k])));
        let (spans, mut sizes) = (Vec::from_iter(qp.cone_spans().map(|(_, span)| span)), Vec::new());
        for span in &spans {
            let size = norm_inf(&y[span.clone()]).max(f64::MIN_POSITIVE);
            lower.push(FREE[0]);
            upper.push(dot(&y[span.clone()], &qp.lower[span.clone()]) / size);
            sizes.push(size);
        }
        multipliers.extend(&sizes);
        let mut entries = Vec::with_capacity(qp.matrix.nonzeros());
        for (i, j, a) in qp.matrix.entries() {
            let (place, weight) =
                kept.binary_search(&(n + i)).map(|place| (place, 1.0)).unwrap_or_else(|_| {
                    let cone = spans.partition_point(|span| span.end <= n + i);
                    (kept.len() + cone, y[n + i] / sizes[cone])
                });
            match weight.abs() > FAINT {
                true => entries.push(((place - n) as u32, j as u32, weight * a)),
                false => upper[place] -= weight * a * x[j],
            }
        }
        let matrix = Sparse::from_triplets(lower.len() - n, n, &entries);
        let (hessian, linear) = (qp.hessian.clone(), qp.linear.clone());
        let relaxed =
            Qp { hessian, linear, matrix, lower, upper, cones: Vec::new(), smooth: Vec::new(), ..*qp };
        (
            Self { squares: self.squares.clone(), ..Self::of(relaxed) },
            Candidate { x: x.clone(), y: multipliers },
        )
    }
}
