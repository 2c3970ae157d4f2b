use super::*;
use crate::check::{make_complementary, refit_bound_multipliers};

#[test]
fn a_bound_that_is_met_cancels_a_reduced_cost_of_its_sign() {
    let program = minimise(&[3.0, -1.0, 1.0]).hessian(&[&[2.0], &[], &[]]).square(3.0, &[2.0], 1.0);
    let program = program.bound(0, 2.0, INF).bound(1, 0.0, 1.0).bound(2, -1.0, INF).row(0.0, &[2.0], INF);
    let mut point = program.at(&[2.0], &[9.0, 9.0, 9.0, -5.0]);
    refit_bound_multipliers(&program, &mut point);
    assert_eq!(point.y, [-(3.0 + 4.0 + 60.0 - 10.0), 0.0, 0.0, -5.0]);
}

#[test]
fn a_variable_moves_onto_a_bound_that_it_all_but_meets() {
    let moved = |limit: f64, x: [f64; 2], y: f64| {
        let program = minimise(&[0.0; 2]).bound(0, limit, 9.0);
        let mut point = program.at(&x, &[y, 0.0]);
        make_complementary(&program.qp, &mut point).then_some(point.x[0] == limit)
    };
    holds_up_to(4e-9, |miss| moved(3.0, [3.0 + miss, 0.0], -2.0) == Some(true));
    holds_up_to(1e-14, |miss| moved(0.25, [0.25 + miss, 5.0], 0.0).unwrap());
    holds_up_to(0.5e-14, |miss| moved(0.0, [miss, 0.5], 0.0).unwrap());
    assert_eq!(moved(3.0, [4.0, 0.0], -2.0), None);
}

#[test]
fn an_inequality_with_a_multiplier_must_be_met() {
    let passes = |[lower, upper]: [f64; 2], x: [f64; 2], y: f64| {
        let program = minimise(&[0.0; 2]).row(lower, &[1.0, -1.0], upper);
        make_complementary(&program.qp, &mut program.at(&x, &[y]))
    };
    holds_up_to(4e-9, |miss| passes([-INF, 3.0], [3.0 - miss, 0.0], 2.0));
    holds_up_to(2e-6, |miss| passes([0.0, INF], [1e6 + miss, 1e6], -2.0));
    assert!(passes([0.0, INF], [1.0, 0.0], 0.0) && passes([0.0, 0.0], [1.0, 0.0], 2.0));
}
