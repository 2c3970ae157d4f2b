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
        let point = Candidate { x: x.clone(), y: multipliers };
        (Self { squares: self.squares.clone(), ..Self::of(relaxed) }, point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cone::Cone;
    use crate::linalg::Symmetric;

    /// `‖(a − 1, b)‖ ≤ 5` and `a + b ≥ 0`, at `(4, 4)`. The tangent there is `0.6a + 0.8b ≤ 5.6`.
    #[test]
    fn a_disc_becomes_its_tangent() {
        let program = Program::of(Qp {
            hessian: Symmetric::zeros(2),
            linear: vec![-3.0, -4.0],
            constant: 0.0,
            matrix: Sparse::from_triplets(4, 2, &[(1, 0, 1.0), (2, 1, 1.0), (3, 0, 1.0), (3, 1, 1.0)]),
            lower: vec![FREE[0], FREE[0], -5.0, 1.0, 0.0, 0.0],
            upper: vec![FREE[1], FREE[1], -5.0, 1.0, 0.0, FREE[1]],
            cones: vec![(0, Cone::SecondOrder(3))],
            smooth: Vec::new(),
        });
        let optimum = Candidate { x: vec![4.0, 4.0], y: vec![0.0, 0.0, -5.0, 3.0, 4.0, 0.0] };
        let (Program { qp, .. }, point) = program.supported_at(&optimum);
        assert_eq!(Vec::from_iter(qp.matrix.entries()), [(0, 0, 1.0), (1, 0, 0.6), (0, 1, 1.0), (1, 1, 0.8)]);
        assert_eq!((&qp.lower[2..], &qp.upper[2..]), (&[0.0, FREE[0]][..], &[FREE[1], 5.6][..]));
        assert_eq!(point.y, [0.0, 0.0, 0.0, 5.0]);
    }
}
