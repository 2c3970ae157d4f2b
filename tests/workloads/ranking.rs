//! A score in feature space that puts nearby pairs of points in the order of their targets.

use karush::prelude::*;

use super::assert_prints;
use super::rings::{Rings, assert_fit, kernels};

#[test]
fn pairwise_hinge() -> karush::Result<()> {
    let Rings { points, z, .. } = Rings::new(60, 0.7);
    let pairs = Vec::from_iter((0..60).flat_map(|i| (i + 1..60).take(3).map(move |j| (i, j))));
    // Each row of D is eᵢ − eⱼ for one pair.
    let d = DMatrix::from_fn(174, 60, |p, k| f64::from(k == pairs[p].0) - f64::from(k == pairs[p].1));
    let (s, d) = (constant("s", (&d * z).map(f64::signum)), constant("D", d));
    let table = [(55.683187617, None, 1.622503, None), (43.014315579, None, 2.362506, None)];
    for (kernel, expected) in kernels()?.into_iter().zip(table) {
        let mut problem = Problem::new();
        let w = problem.feature_vector("w", kernel);
        problem.minimize(0.5 * w.norm_squared() + 2.0 * sum(hinge(times(&s, &d * w.at(&points)))));
        let dual = ["maximise Σα − 0.5 (Dᵀ(s∘α))ᵀ K (Dᵀ(s∘α))", "subject to 0 ≤ α ≤ 2"];
        assert_prints(&problem.dual()?, &dual);
        assert_fit(&problem, &w, None, expected)?;
    }
    Ok(())
}
