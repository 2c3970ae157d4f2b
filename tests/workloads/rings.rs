//! What the kernel jobs share: points on two noisy circles, two kernels, and the check of a fitted function.

use karush::kernel::Standard;
use karush::prelude::*;

use super::{assert_near, assert_value, non_zeros};
use crate::common::{optimum, ring_targets, rings_of};

pub struct Rings {
    pub points: Dataset<Sample>,
    /// +1 on the inner circle, and −1 on the outer.
    pub y: DVector<f64>,
    /// A noisy function of the position.
    pub z: DVector<f64>,
}

impl Rings {
    pub fn new(count: usize, noise: f64) -> Self {
        let (points, y) = rings_of(count, noise);
        Self { y: y.into(), z: ring_targets(&points).into(), points }
    }
}

/// `exp(−‖u − v‖²/2)` and `(1 + uᵀv)²`.
pub fn kernels() -> karush::Result<[Standard; 2]> {
    Ok([Rbf::with_sigma(1.0)?.into(), Polynomial::quadratic().into()])
}

/// The optimal value, the offset `b` or `ρ`, the value of `w` at (0.5, 1.2), and the number of support vectors.
pub type Expected = (f64, Option<f64>, f64, Option<usize>);

pub fn assert_fit(
    problem: &Problem,
    w: &FeatureVector<Standard>,
    offset: Option<Variable<f64>>,
    expected: Expected,
) -> karush::Result<Solution> {
    let (value, b, at_new_point, support) = expected;
    let solution = optimum(problem);
    assert_near(problem.solve()?.optimal()?.objective(), value, 1e-8);
    let fitted = solution.feature_value(w)?;
    assert_value(solution.objective(), value);
    assert_near(fitted.evaluate(&Sample::dense([0.5, 1.2])?), at_new_point, 2e-6);
    assert_near(solution.evaluate_scalar(w.at(&Dataset::from_rows([[0.5, 1.2]])?))?, at_new_point, 2e-6);
    if let Some(b) = b {
        assert_near(solution.value(offset.unwrap())?, b, 2e-6);
    }
    if let Some(support) = support {
        assert_eq!(non_zeros(fitted.coefficients()), support);
    }
    Ok(solution)
}
