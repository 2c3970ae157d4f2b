//! The objective is 5 throughout, so at the usual tolerance it may be off by `ALLOWANCE`.

use super::*;
use crate::check::{BackwardError, Rigour, Side};

const ALLOWANCE: f64 = 5e-5;

/// Beside terms of this size, nothing is harmless in itself.
const HUGE: f64 = 1e20;

fn judged(program: &Program, (x, y): (&[f64], &[f64]), standard: (Rigour, f64), skips_repair: bool) -> bool {
    let mut test = BackwardError::default();
    test.skips_repair = skips_repair;
    test.is_small(program, &program.at(x, y), 5.0, standard).unwrap()
}

fn passes(program: &Program, x: &[f64], y: &[f64]) -> bool {
    judged(program, (x, y), (Rigour::Usual, 1e-8), true)
}

fn passes_repaired(program: &Program, x: &[f64], y: &[f64]) -> bool {
    judged(program, (x, y), (Rigour::Usual, 1e-8), false)
}

/// With a cone that binds nothing.
fn beside(cone: Option<Cone>, costs: &[f64]) -> Program {
    cone.into_iter().fold(minimise(costs), |program, cone| {
        let centre = Vec::from_iter((0..cone.dimension()).map(|k| cone.centre(k)));
        program.cone(cone, &vec![&[][..]; centre.len()], &centre)
    })
}

const ROUND: Option<Cone> = Some(Cone::SecondOrder(2));
const MATRIX: Option<Cone> = Some(Cone::Semidefinite(1));

#[test]
fn each_rigour_excuses_a_share_of_the_terms_and_what_is_harmless_at_a_multiple_of_the_reach() {
    for (rigour, cone, tolerance, share, safety) in [
        (Rigour::Exact, None, 1e-8, 16.0 * EPS, INF),
        (Rigour::Usual, None, 1e-12, 1e-13, INF),
        (Rigour::Usual, None, 1e-6, 1e-9, 1e5),
        (Rigour::Usual, ROUND, 1e-8, 1e-12, 1e6),
        (Rigour::Usual, MATRIX, 1e-8, 1e-8, 1e12),
        (Rigour::Settled, None, 1e-8, 1e-9, 1e9),
        (Rigour::Settled, None, 1e-6, 1e-6, 1e5),
        (Rigour::Settled, ROUND, 1e-8, 1e-8, 1e2),
        (Rigour::Settled, MATRIX, 1e-8, 1e-6, 1e8),
        (Rigour::Settled, MATRIX, 1e-6, 1e-4, 1e4),
        (Rigour::Forgiving, None, 1e-6, 1e-7, 1e2),
    ] {
        let passes =
            |program: Program, x: &[f64], y: &[f64]| judged(&program, (x, y), (rigour, tolerance), true);
        let (free, allowance) = (|n: usize| beside(cone, &vec![0.0; n]), 5e3 * f64::max(tolerance, 1e-8));
        for sign in [1.0, -1.0] {
            holds_up_to(2.0 * HUGE * share, |miss| {
                passes(free(2).row(HUGE, &[1.0, 1.0], HUGE), &[HUGE, sign * miss], &[])
            });
            let twice = |cost| beside(cone, &[cost]).row(0.0, &[1.0], 0.0).row(0.0, &[1.0], 0.0);
            holds_up_to(2.0 * HUGE * share, |cost| passes(twice(sign * cost), &[], &[HUGE, -HUGE]));
            // The multiplier could be 5/4, and the variable 3.
            let in_row = |miss: f64| passes(free(1).row(0.0, &[4.0], 0.0), &[sign * miss / 4.0], &[]);
            let in_column = |miss: f64| passes(free(1).row(3.0, &[1.0], 3.0), &[3.0], &[sign * miss]);
            if safety.is_finite() {
                holds_up_to(allowance / (safety * 1.25), in_row);
                holds_up_to(allowance / (safety * 3.0), in_column);
            } else {
                assert!(!in_row(1e-30) && !in_column(1e-30));
            }
        }
    }
}

#[test]
fn the_strictest_rigour_counts_rounding_against_a_point_and_repairs_nothing() {
    let passes =
        |program: Program, x: &[f64], y: &[f64]| judged(&program, (x, y), (Rigour::Rounding, 1e-8), false);
    holds_from(8.0 * EPS * HUGE, |slack| {
        passes(minimise(&[0.0; 3]).row(0.0, &[1.0, -1.0, 1.0], INF), &[HUGE, HUGE, slack], &[])
    });
    assert!(!passes(minimise(&[0.0]).row(0.0, &[1.0], 0.0), &[], &[1e-3]));
}

#[test]
fn a_bound_or_a_variables_own_curvature_limits_what_its_reduced_cost_gains() {
    let (each, boxed) = (ALLOWANCE / 2.0, |cost| minimise(&[cost, 0.0]).bound(0, -2.0, 7.0));
    holds_up_to(each / 4.0, |cost| passes(&boxed(cost), &[2.0], &[]));
    holds_up_to(each / 5.0, |cost| passes(&boxed(-cost), &[2.0], &[]));
    for sign in [1.0, -1.0] {
        holds_up_to(3.0, |cost| passes(&boxed(sign * cost), &[2.0], &[-sign * 3.0, 0.0]));
        let costing = |cost: f64| minimise(&[sign * cost, 0.0]);
        holds_up_to((2.0 * 8.0 * each).sqrt(), |cost| {
            passes(&costing(cost).hessian(&[&[8.0], &[]]), &[], &[])
        });
        holds_up_to((2.0 * 54.0 * each).sqrt(), |cost| {
            passes(&costing(cost).square(3.0, &[3.0], 0.0), &[], &[])
        });
        assert!(!passes(&costing(1e-30).hessian(&[&[8.0, 1.0], &[1.0, 8.0]]), &[], &[]));
        assert!(!passes(&costing(1e-30).square(3.0, &[2.0, 1.0], 0.0), &[], &[]));
    }
}

#[test]
fn the_terms_of_a_square_are_those_of_its_argument() {
    let program = |cost| minimise(&[cost, 0.0]).square(5.0, &[3.0, -3.0], 0.0);
    holds_up_to(1e-13 * 30.0 * 6.0 * HUGE, |cost| passes(&program(cost), &[HUGE, HUGE], &[]));
    // They still count once a repair has removed a multiplier.
    let held = |cost: f64| program(-cost).row(HUGE, &[1.0], INF);
    holds_up_to(1e-13 * 30.0 * 6.0 * HUGE, |cost| passes_repaired(&held(cost), &[HUGE, HUGE], &[-1e15]));
}

#[test]
fn a_variable_without_a_cost_is_taken_to_be_worth_the_objective() {
    let program = beside(ROUND, &[0.0]).row(12.0, &[4.0], 12.0);
    let passes = |miss: f64| judged(&program, (&[3.0 + miss / 4.0], &[]), (Rigour::Settled, 1e-8), true);
    holds_up_to(ALLOWANCE / (1e2 * 5.0 / 12.0) + 1e-8 * 24.0, passes);
}

#[test]
fn a_small_cost_is_taken_to_act_over_a_long_way() {
    let program = beside(ROUND, &[1e-6]).row(0.0, &[1.0], 0.0);
    holds_up_to(ALLOWANCE / (1e2 * 5e6) + 1e-8 * 2e-6, |miss| {
        judged(&program, (&[], &[miss - 1e-6]), (Rigour::Settled, 1e-8), true)
    });
}

#[test]
fn a_row_that_is_nearly_a_multiple_of_another_is_excused_less() {
    let rows = |cone, tilt: f64| {
        beside(cone, &[0.0; 3]).row(-INF, &[1.0, -1.0, 1.0], 0.0).row(-INF, &[1.0, -1.0 - tilt, 1.0], 9.0)
    };
    let at = |share: f64| [HUGE, HUGE, 2.0 * HUGE * share];
    holds_up_to(4.0 * EPS, |share| passes(&rows(None, 1e-12), &at(share), &[]));
    assert!(passes(&rows(None, 0.0), &at(1e-14), &[]));
    assert!(judged(&rows(None, 1e-12), (&at(1e-14), &[]), (Rigour::Settled, 1e-8), true));
    // The distance is known only roughly: it is between a tenth of the tilt and all of it.
    assert!(passes(&rows(MATRIX, 1e-5), &at(1e-11), &[]) && !passes(&rows(MATRIX, 1e-5), &at(1e-10), &[]));
    assert!(passes(&rows(ROUND, 1e-7), &[1e-15], &[]) && !passes(&rows(ROUND, 1e-7), &[1e-14], &[]));
}

#[test]
fn columns_are_near_only_in_their_active_rows_and_without_curvature() {
    let (tilt, x) = (4096.0 * EPS, [1.0, -1.0]);
    let columns = |lower: f64| {
        minimise(&[1.0, 1.0, 0.0]).row(0.0, &[1.0, 1.0], 0.0).row(0.0, &[1.0, 1.0], 0.0).row(
            lower,
            &[3.0, 3.0 + 3.0 * tilt],
            -3.0 * tilt,
        )
    };
    // Each reduced cost is 10⁻¹⁴ of its terms.
    let y = |last: f64| [1.0 - 3.0 * last, 4e-14 - 2.0, last];
    assert!(!passes(&columns(-3.0 * tilt), &x, &y(0.0)));
    holds_up_to(4e-6 / 3.0, |last| passes(&columns(-INF), &x, &y(last)));
    assert!(passes(&columns(-3.0 * tilt).hessian(&[&[1.0, 1.0], &[1.0, 1.0], &[]]), &x, &y(0.0)));
}

#[test]
fn each_row_of_a_cone_is_excused_for_itself() {
    let program =
        minimise(&[0.0; 2]).row(0.0, &[], 0.0).cone(Cone::SecondOrder(2), &[&[1.0], &[0.0, 1.0]], &[0.0; 2]);
    holds_up_to(2.0 * HUGE * 1e-12, |miss| passes(&program, &[HUGE - miss, HUGE], &[]));
    holds_up_to(ALLOWANCE / (1e6 * 5.0), |miss| passes(&program, &[-miss], &[]));
}

#[test]
fn a_point_is_repaired_if_that_costs_little_enough() {
    let floor = |program: Program| program.row(2.0, &[2.0], INF);
    holds_up_to(ALLOWANCE / 3.0, |miss| passes_repaired(&floor(minimise(&[3.0])), &[1.0 - miss], &[-1.5]));
    assert!(!passes_repaired(&floor(minimise(&[0.0])).bound(0, -INF, 1.0 - 1e-9), &[1.0 - 1e-9], &[]));
    let curved = |x: f64| passes_repaired(&floor(minimise(&[-8.0 * x]).hessian(&[&[8.0]])), &[x], &[]);
    holds_up_to((ALLOWANCE / 8.0).sqrt(), |miss| curved(1.0 - miss));
    let squared = |x: f64| passes_repaired(&floor(minimise(&[0.0]).square(5.0, &[3.0], -3.0 * x)), &[x], &[]);
    holds_up_to((ALLOWANCE / 90.0).sqrt(), |miss| squared(1.0 - miss));

    // It goes as far into a cone as it was outside.
    let cone = minimise(&[3.0, -3.0]).row(0.0, &[], 0.0).cone(
        Cone::SecondOrder(2),
        &[&[1.0], &[0.0, 1.0]],
        &[-2.0, 0.0],
    );
    holds_up_to(ALLOWANCE / 6.0, |miss| passes_repaired(&cone, &[3.0 - miss, 1.0], &[-3.0, 3.0]));
}

#[test]
fn a_multiplier_is_repaired_within_its_sign_at_the_price_of_its_slack() {
    for (sign, lower, upper) in [(1.0, -4.0, 9.0), (-1.0, -5.0, 8.0)] {
        let program = |cost: f64| minimise(&[sign * cost]).row(lower, &[2.0], upper);
        holds_up_to(ALLOWANCE / 6.0, |y| passes_repaired(&program(0.0), &[1.0], &[-sign * y]));
        holds_up_to(ALLOWANCE / 6.0, |y| passes_repaired(&program(2.0 * y), &[1.0], &[]));
        assert!(
            !passes_repaired(&program(-1e-20), &[1.0], &[])
                && !passes_repaired(&program(-1e-20), &[1.0], &[-sign * 1e-20])
        );
        assert!(passes_repaired(&minimise(&[sign]).row(2.0, &[2.0], 2.0), &[1.0], &[]));
    }
}

#[test]
fn a_tangent_is_moved_at_the_price_of_its_curvature() {
    let (costing, idle) =
        (|cost: f64| minimise(&[cost, cost]).row(0.0, &[], 0.0).square(1.0, &[], 0.0), [0.0; 2]);
    holds_up_to(30.0 * (ALLOWANCE / 5.0).sqrt(), |cost| {
        passes_repaired(&costing(cost).square(5.0, &[3.0, 3.0], 0.0), &idle, &[])
    });
    holds_up_to(4.0 * (ALLOWANCE / 4.0).sqrt(), |cost| {
        passes_repaired(&costing(cost).hessian(&[&[4.0; 2], &[4.0; 2]]), &idle, &[])
    });
}

#[test]
fn repaired_multipliers_must_stay_in_the_dual_cone() {
    let rows: [&[f64]; 3] = [&[1.0], &[0.0, 1.0], &[0.0, 0.0, 1.0]];
    let passes = |cone, costs: [f64; 3], y: &[f64]| {
        passes_repaired(&minimise(&costs).cone(cone, &rows, &[0.0; 3]), &[], y)
    };
    holds_up_to(4.0, |last| passes(Cone::SecondOrder(3), [5.0, 3.0, last], &[-4.0, -2.0, -1.0]));
    holds_up_to(1e-12 * (5e6 + 5e6), |excess| {
        passes(Cone::SecondOrder(3), [5e6, 0.0, 5e6 + excess], &[-5e6, 0.0, -1.0])
    });
    holds_from((-1.0_f64).exp(), |last| passes(Cone::Exponential, [-1.0, 0.0, last], &[1.0, 0.0, -1.0]));
}

#[test]
fn a_feature_vector_needs_no_test_and_a_function_needs_its_domain() {
    assert!(passes(&minimise(&[1.0]).feature(1.0, &[1.0]), &[], &[]));
    let program = minimise(&[-6.0]).row(-INF, &[], 9.0).function();
    assert!(passes(&program, &[3.0], &[1.0]) && !passes(&program, &[-3.0], &[1.0]));
}

#[test]
fn rows_and_columns_can_be_tested_apart() {
    let program = minimise(&[3.0]).row(2.0, &[2.0], INF);
    for (x, y, expected) in [(1.0, -1.0, [true, false]), (0.5, -1.5, [false, true])] {
        let (mut test, point, standard) =
            (BackwardError::default(), program.at(&[x], &[y]), (Rigour::Usual, 1e-8));
        test.skips_repair = true;
        let found =
            [Side::Primal, Side::Dual].map(|side| test.is_small_on(side, &program, &point, 5.0, standard));
        assert_eq!(found, expected);
    }
}
