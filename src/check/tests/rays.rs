use super::*;
use crate::check::{Cancellation, is_exact_farkas_ray, is_farkas_ray, is_improving_ray};

/// A tilt that cancels well enough for another solver's ray.
const TILT: f64 = 1024.0 * EPS;

fn refutes(program: &Program, y: &[f64]) -> bool {
    is_farkas_ray(program, &program.at(&[], y).y, Cancellation::PARTIAL).unwrap()
}

fn improves(program: &Program, direction: &[f64]) -> bool {
    is_improving_ray(program, direction, Cancellation::PARTIAL)
}

/// Adds `2x ≥ limit + margin` and `2(1 + tilt)x ≤ limit`.
fn contradict(program: Program, limit: f64, margin: f64, tilt: f64) -> Program {
    program.row(limit + margin, &[2.0], INF).row(-INF, &[2.0 + 2.0 * tilt], limit)
}

#[test]
fn a_farkas_ray_must_cancel_and_have_a_margin_beyond_rounding() {
    let program = |margin, tilt| contradict(minimise(&[0.0]), 2.0, margin, tilt);
    holds_up_to(2e-12, |tilt| refutes(&program(4.0, tilt), &[-3.0, 3.0]));
    holds_up_to(64.0 * EPS, |tilt| {
        is_farkas_ray(&program(4.0, tilt), &[0.0, -1.0, 1.0], Cancellation::FULL).unwrap()
    });
    holds_from(4e-12, |margin| refutes(&program(margin, 0.0), &[-3.0, 3.0]));
    for y in [[0.0, 0.0], [3.0, -3.0], [-INF, INF], [f64::NAN, 3.0]] {
        assert!(!refutes(&program(4.0, 0.0), &y), "{y:?}");
    }
}

#[test]
fn what_a_farkas_ray_leaves_is_weighed_at_the_size_that_the_data_suggest() {
    let (free, far) = (minimise(&[0.0; 3]), |least| minimise(&[0.0; 3]).bound(1, least, INF));
    let in_cone = far(1e3).cone(Cone::SecondOrder(2), &[&[0.0, 1.0], &[1.0]], &[0.0; 2]);
    for (program, limit, size) in [
        // No size counts as less than 10.
        (&free, 0.0, 10.0),
        (&free, 2e9, 1e9),
        (&far(1e6).row(-INF, &[0.5, 4.0], INF), 0.0, 8e6),
        (&in_cone, 0.0, 1e6),
        (&in_cone.clone().bound(1, 1e3, 2e4), 0.0, 2e4),
    ] {
        // With a second variable the rows meet far away, so no correction cancels them.
        let passes = |margin: f64| {
            let first = program.clone().row(limit + margin, &[2.0, 0.0, 2.0], INF);
            refutes(&first.row(-INF, &[2.0 + 2.0 * TILT, 0.0, 2.0], limit), &[-1.0, 1.0])
        };
        holds_from(2.0 * TILT * size / 1e-5, passes);
    }
}

#[test]
fn a_farkas_ray_that_a_correction_cancels_holds_at_any_suggested_size() {
    let far = minimise(&[0.0; 2]).bound(1, 1e12, INF).row(-INF, &[0.5, 4.0], INF);
    assert!(refutes(&contradict(far, 0.0, 1e-3, TILT), &[-1.0, 1.0]));
}

#[test]
fn a_ray_on_the_curved_boundary_of_a_cone_proves_nothing() {
    let rows: [&[f64]; 3] = [&[1.0], &[0.0, 1.0], &[0.0, 0.0, 1.0]];
    let program = minimise(&[-1.0, 0.0, 0.0]).cone(Cone::SecondOrder(3), &rows, &[0.0; 3]);
    let fixed = program.clone().bound(0, 1.0, 1.0).bound(1, 3.0, 3.0).bound(2, 4.0, 4.0);
    for (head, is_sure) in [(5.0, false), (5.000_001, true)] {
        assert_eq!(refutes(&fixed, &[head, -3.0, -4.0, -head, 3.0, 4.0]), is_sure);
        assert_eq!(improves(&program, &[head, 3.0, 4.0]), is_sure);
    }
}

#[test]
fn an_improving_ray_may_stay_at_the_apex_of_a_cone_if_its_rows_cancel() {
    let hedged = |tilt: f64| {
        minimise(&[-1.0, 0.0]).cone(Cone::SecondOrder(2), &[&[], &[1.0, -1.0 - tilt]], &[1.0, 0.0])
    };
    holds_up_to(2e-12, |tilt| improves(&hedged(tilt), &[1.0, 1.0]));
}

#[test]
fn two_points_contradict_each_other_only_if_the_kernel_shows_them_to_be_one() {
    let are_one = |first: f64, second: f64| {
        let program = minimise(&[0.0; 3]).row(1.0, &[1.0], INF).row(-INF, &[0.0, 1.0], -1.0);
        refutes(&program.feature(1.0, &[first, second, first + 4.0]), &[-3.0, 3.0])
    };
    holds_up_to(6e-7, |distance| are_one(3.0, 3.0 + distance));
    holds_up_to(4000.0, |place| are_one(place, place));
}

#[test]
fn an_exact_ray_forgives_no_rounding() {
    let is_exact = |program: Program, y: &[f64]| is_exact_farkas_ray(&program.qp, &program.at(&[], y).y);
    let rows = |a, b| minimise(&[0.0]).row(1.0, &[a], INF).row(-INF, &[b], 1.0);
    assert!(is_exact(rows(2.0, 6.0), &[-3.0, 1.0]) && !is_exact(rows(2.0, 6.0), &[3.0, -1.0]));
    assert!(
        !is_exact(rows(0.1, 0.3), &[-3.0, 1.0]) && is_exact(rows(0.1, 0.3).bound(0, -1e3, 1e3), &[-3.0, 1.0])
    );
    let capped = |most| is_exact(minimise(&[0.0]).bound(0, -5.0, most).row(6.0, &[2.0], INF), &[-3.0]);
    assert!(capped(3.0 - 1e-14) && !capped(3.0));
}

/// Each makes a program fail to be flat along (1, 1), by this share of one term.
const TILTED: [fn(Program, f64) -> Program; 3] = [
    |program, tilt| program.row(0.0, &[], 0.0).row(-INF, &[2.0 + 2.0 * tilt, -2.0], 0.0),
    |program, tilt| program.hessian(&[&[4.0 + 4.0 * tilt, -4.0], &[-4.0, 4.0]]),
    |program, tilt| program.square(3.0, &[1.0 + tilt, -1.0], 5.0),
];

#[test]
fn an_improving_ray_must_meet_no_row_and_no_curvature() {
    for tilted in TILTED {
        holds_up_to(2e-12, |tilt| improves(&tilted(minimise(&[-3.0, 1.0]), tilt), &[2.0, 2.0]));
    }
    holds_from(2e-12, |margin| improves(&minimise(&[-1.0 - margin, 1.0]), &[3.0, 3.0]));
    let program = minimise(&[-3.0, 0.0]).bound(1, 0.0, INF);
    assert!(improves(&program, &[1.0, 1.0]));
    for direction in [[1.0, -1e-30], [0.0, 1.0], [1.0, INF]] {
        assert!(!improves(&program, &direction), "{direction:?}");
    }
}

#[test]
fn what_an_improving_ray_leaves_is_weighed_at_the_size_that_the_costs_suggest() {
    for tilted in &TILTED[..2] {
        holds_from(TILT * 1e9 / 1e-5, |margin| {
            improves(&tilted(minimise(&[-1e9 - margin, 1e9]), TILT), &[1.0, 1.0])
        });
    }
}

#[test]
fn an_improving_ray_moves_no_function_and_no_feature_vector() {
    let program = minimise(&[-1.0; 3]).row(-INF, &[], 9.0).function().feature(1.0, &[1.0]);
    assert!(improves(&program, &[0.0, 1.0, 0.0]));
    assert!(!improves(&program, &[1e-30, 1.0, 0.0]) && !improves(&program, &[0.0, 1.0, 1e-30]));
}
