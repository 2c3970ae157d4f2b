//! The objective has the size 4, so each entry may move by `SHARE` of 1 plus its size, and the gap may grow by `ALLOWANCE`.

use super::*;
use crate::check::{LastDigits, Neighbourhood, misses_as_stated, rounding_along};

const SHARE: f64 = 5e-5;
const ALLOWANCE: f64 = 4.0 * SHARE;

fn closest(program: &Program, point: &Candidate, ray: &Candidate) -> Option<Candidate> {
    Neighbourhood::new(&program.qp, point, 4.0, 1e-8).closest_miss(ray)
}

/// Whether two rows refute the point (2, 3), when their difference says that `tilt·x₁ ≥ 3·tilt + excess`.
fn is_refuted_by_rows(bounds: [f64; 2], tilt: f64, excess: f64) -> bool {
    let program = minimise(&[0.0; 2]).bound(1, bounds[0], bounds[1]).row(-INF, &[3.0, 3.0], 15.0);
    let program = program.row(15.0 + 9.0 * tilt + 3.0 * excess, &[3.0, 3.0 + 3.0 * tilt], INF);
    closest(&program, &program.at(&[2.0, 3.0], &[]), &program.at(&[], &[0.5, -0.5])).is_some()
}

#[test]
fn nearly_dependent_rows_refute_a_point_that_cannot_reach_where_they_meet() {
    holds_from(4.0 * SHARE, |distance| is_refuted_by_rows([-INF, INF], 1e-3, 1e-3 * distance));
}

#[test]
fn dependent_rows_refute_nothing() {
    assert_eq!([4.0, 16.0].map(|tilt| is_refuted_by_rows([-INF, INF], tilt * EPS, 1.0)), [false, true]);
    holds_from(2e-12, |tilt| is_refuted_by_rows([3.0, INF], tilt, 1.0));
    assert!(!is_refuted_by_rows([-INF, 3.0], 1e-3, 1.0));
}

#[test]
fn a_direction_refutes_a_point_if_no_multiplier_nearby_stops_the_descent() {
    for sign in [1.0, -1.0] {
        // The row is `3x ≤ 3 + slack` at `x = 1`, and its multiplier of 2 leaves the reduced cost `−excess`.
        let is_refuted = |slack: f64, curvature: f64, excess: f64| {
            let [lower, upper] = if sign > 0.0 { [-INF, 3.0 + slack] } else { [-3.0 - slack, INF] };
            let program = minimise(&[-6.0 - curvature - excess]).hessian(&[&[curvature]]).row(
                lower,
                &[3.0 * sign],
                upper,
            );
            closest(&program, &program.at(&[1.0], &[2.0 * sign]), &program.at(&[0.5], &[])).is_some()
        };
        holds_from(9.0 * SHARE, |excess| is_refuted(0.0, 0.0, excess));
        holds_from(3e-4, |excess| is_refuted(ALLOWANCE / 2.0001, 0.0, excess));
        holds_from((2.0 * ALLOWANCE * 5.0).sqrt(), |excess| is_refuted(1.0, 5.0, excess));
        assert!(is_refuted(1.0, 0.0, 1e-12) && !is_refuted(1.0, 0.0, 0.0));
    }
}

#[test]
fn a_far_limit_allows_only_a_small_multiplier_and_a_cone_any() {
    let program = minimise(&[0.0]).bound(0, -2.0, 9.0).row(0.0, &[-3.0], INF).cone(
        Cone::SecondOrder(2),
        &[&[-1.0], &[]],
        &[7.0, 0.0],
    );
    let point = program.at(&[-1.0], &[]);
    let found =
        Vec::from_iter(Neighbourhood::new(&program.qp, &point, 4.0, 1e-8).largest_multipliers(&[2.0]));
    assert_eq!([found[0].0, found[1].0, found[2].0], [2.0, -6.0, -2.0]);
    assert_near(found[0].1, ALLOWANCE / 10.0);
    assert_near(found[1].1, ALLOWANCE / 3.0);
    assert!(found[2].1 > 1e300);
}

#[test]
fn printed_digits_excuse_a_miss() {
    let program = minimise(&[0.333_333_33]).row(-INF, &[0.333_333_33], 0.222_222_22);
    let point = program.at(&[2.0], &[5.0]);
    let rounding = |ray| rounding_along(&program.qp, &program.squares, &point, &ray, LastDigits::Printed);
    assert_near(rounding(program.at(&[3.0], &[])), (15.0 + 3.0) * 1e-8);
    assert_near(rounding(program.at(&[], &[7.0])), (14.0 + 7.0) * 1e-8);

    holds_from(1e-6, |descent| {
        let program = minimise(&[-83.333_333]).square(3.0, &[2.0], (83.333_333 - descent) / 12.0 - 2.0);
        misses_as_stated(&program, &program.at(&[1.0], &[]), &program.at(&[0.25], &[]), LastDigits::Printed)
    });
}

#[test]
fn a_residual_is_cleared_by_the_multipliers_that_bind_or_the_variables_that_do_not() {
    let program =
        minimise(&[0.0; 2]).hessian(&[&[5.0], &[]]).row(0.0, &[2.0, 3.0], INF).row(0.0, &[4.0, -1.0], INF);
    let point = program.at(&[2.0, -3.0], &[-5.0, -7.0]);
    let clearable =
        |ray| Neighbourhood::new(&program.qp, &point, 4.0, 1e-8).clearable(&ray, &[false, true, true, false]);
    assert_near(clearable(program.at(&[1.0, 2.0], &[])), SHARE * 6.0 * 8.0 + (2.0 * ALLOWANCE * 5.0).sqrt());
    assert_near(clearable(program.at(&[], &[3.0, -0.5])), SHARE * 3.0 * 4.0);
}
