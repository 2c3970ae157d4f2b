use super::*;
use crate::check::{Row, RowwiseProgram};

/// In `(z, ξ₀, ξ₁, f₀, f₁)`: minimise `3‖w‖² + 2·4z + 4ξ₀ + 6ξ₁` subject to `−3f₀ − 2z + ξ₀ ≥ 5` and `2f₁ + 3z + ξ₁ ≥ 7`.
/// The rows are scaled, and one slack has a row for its bound.
fn pair() -> Program {
    let program = minimise(&[8.0, 4.0, 6.0, 0.0, 0.0]).bound(1, 0.0, INF).bound(2, -1.0, INF).row(
        -INF,
        &[0.0, 0.0, -2.0],
        0.0,
    );
    let program =
        program.row(10.0, &[-4.0, 2.0, 0.0, -6.0], INF).row(-INF, &[-12.0, 0.0, -4.0, 0.0, -8.0], -28.0);
    program.feature(3.0, &[1.0, 2.0])
}

/// At `z = −2`, on the points 1, 2 and −1. The coefficients (−1, 2, 1) give `w = 2` and the multipliers (2, 6, 3).
fn bounds(betas: [f64; 3], largest: f64) -> Option<[f64; 2]> {
    let rows = [(0, 2.25), (1, 3.0), (1, 0.5)].map(|(kind, weight)| Row { kind, weight });
    RowwiseProgram::new(&pair()).unwrap().bounds(&rows, (&betas, &[2.0, 4.0, -2.0]), [-2.0, 0.0], largest)
}

#[test]
fn both_objectives_move_outwards_by_their_rounding() {
    let [primal, dual] = bounds([-1.0, 2.0, 1.0], 0.0).unwrap();
    assert_eq!([primal, dual], [170.0 + 510.0 * EPS, 61.0 - 510.0 * EPS]);
    // Each value may now be off by 2.
    let [primal, dual] = bounds([-1.0, 2.0, 1.0], 0.5 / EPS).unwrap();
    assert_near(primal, 170.0 + 2.0 * (12.0 + 69.0));
    assert_near(dual, 61.0 - 2.0 * 12.0);
    assert_eq!(bounds([-1.0, 2.0, 1.0], INF), None);
}

#[test]
fn multipliers_that_are_not_feasible_give_no_bound() {
    holds_up_to(6e-12, |drift| bounds([-1.0, 2.0 + drift, 1.0], 0.0).is_some());
    // The drift adds 9 times itself to the dual objective, and is charged twice that.
    let dual = bounds([-1.0, 2.0 + 4e-12, 1.0], 0.0).unwrap()[1];
    assert_relative_eq!((61.0 - dual) / 4e-12, 9.0, max_relative = 0.01);
    assert!(bounds([-1.0, 2.0 - 2.0 * EPS, 1.0 + 2.0 * EPS], 0.0).is_some());
    assert_eq!(bounds([-1.0, 2.0 - 1e-14, 1.0 + 1e-14], 0.0), None);
    assert_eq!(bounds([-1.0, 3.0, -1e-30], 0.0), None);
}

#[test]
fn any_other_form_is_refused() {
    let changed = |change: fn(&mut Program)| {
        let mut program = pair();
        change(&mut program);
        program
    };
    let others = [
        pair().constant(1.0),
        pair().square(1.0, &[1.0], 0.0),
        pair().hessian(&[&[1.0], &[], &[], &[], &[]]),
        pair().feature(1.0, &[1.0]),
        pair().row(0.0, &[1.0, 1.0], INF),
        pair().bound(0, -INF, 9.0),
        pair().bound(1, 0.0, 9.0),
        pair().bound(3, -9.0, INF),
        pair().row(2.0, &[0.0, 2.0], INF),
        changed(|program| program.qp.linear[4] = 1.0),
        changed(|program| program.qp.upper[6] = 99.0),
        changed(|program| program.qp.lower[6] = -INF),
        changed(|program| program.qp.cones.push((0, Cone::SecondOrder(1)))),
    ];
    for (number, program) in others.iter().enumerate() {
        assert!(RowwiseProgram::new(program).is_none(), "{number}");
    }
}
