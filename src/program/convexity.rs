//! The test that a quadratic objective is convex, or so nearly that it cannot matter.
//!
//! A singular matrix that was written to eight digits has negative eigenvalues. If `P + S ⪰ 0` for a diagonal `S`, the
//! objective falls below any tangent by at most `½ΣSⱼⱼ(xⱼ − x'ⱼ)²`. Where the variables are bounded, that bounds how far a
//! stationary point can be from the optimum.

use super::Qp;
use super::ranges::Ranges;
use crate::error::Result;
use crate::linalg::{Indefinite, Threads, semidefinite, semidefinite_within};

/// The most that `S` may be, as a share of the diagonal. Six digits leave less.
pub(crate) const MOST_SHIFT: f64 = 1e-5;

/// The search for the least `S` covers this many powers of two, and halves them this often.
const OCTAVES: f64 = 64.0;
const HALVINGS: usize = 6;

/// How far the objective may fall below its tangents within the constraints; zero if it is convex.
pub(crate) fn concavity(qp: &Qp, threads: Threads) -> Result<Result<f64, Indefinite>> {
    if semidefinite(&qp.hessian, threads)?.is_ok() {
        return Ok(Ok(0.0));
    }
    let (ranges, diagonal) = (Ranges::of(qp), qp.hessian.diagonal());
    // Each variable's shift has the same effect over its range, and one with no range gets none.
    let effects = Vec::from_iter((0..qp.columns()).map(|j| diagonal[j] * ranges.width(j).powi(2)));
    let share = |effect: f64, j: usize| (effect / effects[j]).min(MOST_SHIFT);
    let test = |effect: f64| semidefinite_within(&qp.hessian, &|j| share(effect, j), threads);
    let mut enough =
        MOST_SHIFT * effects.iter().copied().filter(|effect| effect.is_finite()).fold(0.0, f64::max);
    if let Err(indefinite) = test(enough)? {
        return Ok(Err(indefinite));
    }
    for halving in 1..=HALVINGS {
        let less = enough / (OCTAVES / f64::from(1 << halving)).exp2();
        enough = if test(less)?.is_ok() { less } else { enough };
    }
    Ok(Ok(0.5 * ranges.squared_diameter(|j| share(enough, j) * diagonal[j])))
}
