use super::*;
use crate::check::{Checker, Measures, measure, objective_unit};

fn measured(program: &Program, x: &[f64], y: &[f64]) -> Measures {
    measure(program, &program.at(x, y)).unwrap()
}

#[test]
fn each_measure_has_its_textbook_value() {
    let program = minimise(&[3.0, -5.0]).hessian(&[&[2.0, 1.0], &[1.0, 4.0]]).square(3.0, &[2.0, -3.0], 7.0);
    let program = program.constant(7.0).bound(0, -1.0, INF).row(-INF, &[2.0, 3.0], 4.0);
    // The gradient is (34, −27), of which curvature gives (31, −22), and the multipliers add (6, 15).
    let found = measured(&program, &[2.0, 3.0], &[-4.0, 0.0, 5.0]);
    assert_near(found.objective, 38.0);
    assert_near(found.gap, 11.0);
    assert_near(found.dual_objective, 27.0);
    assert_near(found.relative_gap, 11.0 / 39.0);
    assert_near(found.primal_residual, 9.0 / 14.0);
    assert_near(found.dual_residual, 40.0 / 32.0);
    assert_near(found.error, 40.0 / 32.0);

    let bounded = found.with_bound(-40.0);
    assert_eq!((bounded.dual_objective, bounded.dual_residual, bounded.gap), (-40.0, 0.0, 78.0));
    assert_eq!((bounded.relative_gap, bounded.error), (2.0, 2.0));
    let raised = Measures { error: 0.0, ..found }.with_objective(45.0, 3.0);
    assert_near(raised.gap, 18.0);
    assert_eq!(
        (raised.objective, raised.relative_gap, raised.error),
        (45.0, raised.gap / 48.0, raised.gap / 48.0)
    );
    assert_eq!(found.with_objective(INF, 1.0).error, INF);
}

#[test]
fn a_violation_or_a_gap_alone_is_an_error() {
    assert_near(measured(&minimise(&[0.0]).row(-INF, &[2.0], 3.0), &[2.5], &[]).error, 2.0 / 6.0);
    // A constant that cancels the objective does not make the gap count for more.
    let program = minimise(&[4.0]).constant(-10.0).bound(0, 1.0, INF);
    assert_near(measured(&program, &[3.0], &[-4.0]).error, 8.0 / 13.0);
    assert_eq!(measured(&program, &[1.0], &[-4.0]).error, 0.0);
}

#[test]
fn a_large_variable_hides_no_row() {
    let small = measured(&minimise(&[0.0; 2]).row(0.0, &[], 0.0).row(-INF, &[0.5], 3.0), &[8.0, 1e9], &[]);
    assert_near(small.error, 1.0 / 3.5 / 100.0);
    let cancelling = measured(&minimise(&[0.0; 2]).row(-INF, &[1.0, -1.0], 0.0), &[1e8 + 2.0, 1e8], &[]);
    assert_near(cancelling.error, 2.0 / 21.0 / 100.0);
    assert_near(cancelling.bare_error, 2.0 / 100.0);
    let bound = measured(&minimise(&[0.0; 2]).bound(0, 3.0, INF), &[1.0, 1e9], &[]);
    assert_near(bound.error, 2.0 / 4.0 / 100.0);
}

#[test]
fn a_large_cost_hides_no_column() {
    let program = minimise(&[1e9, 3.0]).hessian(&[&[], &[0.0, 2.0]]).constant(1e12).bound(0, 0.0, INF);
    let program = program.row(4.0, &[0.0, 1.0], 4.0).row(4.0, &[0.0, 1.0], 4.0);
    for (y, size) in [(0.0, 12.0), (1e8, 32.0)] {
        assert_near(measured(&program, &[0.0, 4.0], &[-1e9, 0.0, y, -y]).error, 11.0 / size / 100.0);
    }
}

#[test]
fn residuals_are_weighed_by_what_they_multiply() {
    let program = minimise(&[2.0, 2.0]).row(3.0, &[1.0, 1.0], 3.0);
    let found = measured(&program, &[1e4 + 3.0, -1e4], &[-2.0 + 1e-3]);
    assert_near(found.error, 1e-3 * (3.0 + 20_003.0) / 6.0 / 1e3);
    // The gap is 0.1, and the violations weigh 1,000 and 999.9.
    let twice = minimise(&[0.0]).row(0.0, &[1.0], 0.0).row(1e-7, &[1.0], 1e-7);
    assert_near(measured(&twice, &[1e-3], &[1e6, -1e6]).error, 2.0);
}

#[test]
fn rounding_excuses_a_dual_residual_only_so_far() {
    let program = minimise(&[3.0]).row(0.0, &[1.0], 0.0).row(0.0, &[1.0], 0.0);
    let error = |y: f64| measured(&program, &[], &[y / EPS, -y / EPS]).error;
    assert_near(error(0.25), (3.0 - 2.0) / 4.0);
    assert_near(error(1.0), 3.0 / 4.0 / 50.0);
}

#[test]
fn the_rounding_of_a_squares_argument_is_no_residual() {
    let x = 2.0_f64.powi(40);
    let noise = 12.0 * 4.0 * EPS * 4.0 * x;
    for cost in [0.5, -0.5] {
        let found = measured(&minimise(&[cost]).square(3.0, &[2.0], -2.0 * x), &[x], &[]);
        assert_near(found.dual_residual, (0.5 - noise) / 1.5);
        assert_near(found.gap, x * (0.5 - noise));
    }
}

/// As `f64`, 1/3 is too small by the share 2⁻⁵⁴.
#[test]
fn the_objective_keeps_its_digits_far_along_a_flat_direction() {
    let program = minimise(&[0.0; 2]).hessian(&[&[3.0, -1.0], &[-1.0, 1.0 / 3.0]]);
    for x in [1e4, 1e8] {
        assert_near(measured(&program, &[x, 3.0 * x], &[]).objective, -1.5 * x * x * EPS / 4.0);
    }
}

#[test]
fn a_small_objective_is_its_own_unit() {
    let program = || minimise(&[0.25, 0.0]);
    assert_eq!([0.0, 8.0].map(|cost| objective_unit(&minimise(&[cost]))), [1.0; 2]);
    assert_eq!(objective_unit(&program()), 0.25);
    assert_eq!(objective_unit(&program().hessian(&[&[0.5], &[]])), 0.5);
    assert_eq!(objective_unit(&program().square(0.0625, &[3.0], 0.0)), 0.5625);
    assert_eq!(objective_unit(&program().feature(0.75, &[1.0])), 0.75);
    let residual = |unit| {
        Checker::with_least_unit(unit).measure(&program(), &program().at(&[], &[])).unwrap().dual_residual
    };
    assert_eq!([0.0, 0.75].map(residual), [0.5, 0.25]);
}

#[test]
fn a_wrong_sign_or_a_nan_meets_no_tolerance() {
    let program = minimise(&[0.0; 2]).bound(0, 0.0, INF).cone(Cone::SecondOrder(2), &[&[], &[]], &[0.0; 2]);
    assert_eq!(measured(&program, &[], &[-1.0, 1.0]).error, 0.0);
    assert_eq!(measured(&program, &[], &[-1.0, 1.001]).error, INF);
    assert_eq!(measured(&program, &[], &[1e-30, 0.0, 0.0, 0.0]).error, INF);
    assert_eq!(measured(&program, &[0.0, f64::NAN], &[]).error, INF);
}

#[test]
fn a_cone_is_missed_along_its_axis() {
    let rows: [&[f64]; 3] = [&[1.0], &[0.0, 1.0], &[0.0, 0.0, 1.0]];
    let program = minimise(&[0.0; 3]).constant(3.0).cone(Cone::SecondOrder(3), &rows, &[-1.0, 0.0, 0.0]);
    let found = measured(&program, &[3.0, 3.0, 4.0], &[-5.0, -3.0, 0.0]);
    assert_eq!((found.primal_residual, found.bare_error), (3.0 / 5.0, 0.0));
    assert_near(found.strain, (5.0 * 2.0 + 3.0 * 3.0) / 4.0);
    assert_near(measured(&program, &[1.0], &[-5.0, -3.0, 0.0]).strain, 5e-2 / 9.0);
}

/// The point (2, 3) misses by 1, and its rows have the sizes 2 and 1. The share is found to a quarter of a binary digit.
#[test]
fn large_terms_excuse_a_cone_only_so_far() {
    let rows: [&[f64]; 2] = [&[1.0, -1.0, 1.0], &[0.0, 0.0, 0.0, 1.0]];
    let program = minimise(&[0.0; 5]).cone(Cone::SecondOrder(2), &rows, &[-1.0, 0.0]);
    for (large, share) in
        [(0.0, 1.0 / 3.0), (3e7, 1.0 / 9.0), (1e11, 1.0 / 2003.0), (0.25 / EPS, 3.0 / 2003.0)]
    {
        let error = measured(&program, &[large, large, 3.0, 3.0, 1e9], &[]).error;
        assert!((share..1.19 * share).contains(&(100.0 * error)), "{large}: {error}");
    }
}

#[test]
fn a_large_cone_that_is_far_outside_is_measured_by_its_axis_alone() {
    let error = |size: usize, head: f64| {
        let offsets = [&[head, 5.0], &vec![0.0; size - 2][..]].concat();
        let program =
            minimise(&[0.0]).with_cones(&CscMatrix::zeros(size, 1), &offsets, &[Cone::SecondOrder(size)]);
        100.0 * measured(&program.unwrap(), &[1e9], &[]).error
    };
    assert_near(error(100_001, 2.0), 3.0 / 2.0);
    assert!(error(100, 2.0) < 1.19 * 3.0 / 7.0 && error(100_001, 4.999) < 1.19 * 1e-4);
}

#[test]
fn a_feature_vector_is_read_at_its_points() {
    // w = 5, so the values are 5 and 10, and the coefficients of the gradient are 8 and 13.
    let found = measured(&minimise(&[2.0, 1.0]).feature(3.0, &[1.0, 2.0]), &[1.0, 2.0], &[]);
    assert_eq!((found.objective, found.gap, found.dual_residual), (95.0, 170.0, 1.0));

    // Far from the origin the kernel's rounding counts, beside two violations that weigh as much each.
    let far = minimise(&[0.0, 6.0, -6.0])
        .row(0.0, &[1.0], 0.0)
        .row(0.0, &[1.0], 0.0)
        .feature(3.0, &[1e6, 1e6 + 1.0]);
    let rounding = far.features[0].gram.rounding_in_form(&[-1.0, 1.0]).unwrap();
    let found = measured(&far, &[rounding / 1e9, -1.0, 1.0], &[1e9, -1e9]);
    assert_eq!((found.objective, found.gap), (-3.0, 0.0));
    assert_near(found.error, (3.0 + 2.0) * rounding / 3.0 / 1e3);
}

#[test]
fn a_function_counts_by_its_tangent_and_only_in_its_domain() {
    let program = minimise(&[-6.0]).row(-INF, &[], 9.0).function();
    assert_eq!(measured(&program, &[3.0], &[1.0]).error, 0.0);
    assert_near(measured(&program, &[4.0], &[1.0]).primal_residual, 7.0 / 33.0);
    let outside = measured(&program, &[-3.0], &[1.0]);
    assert_eq!((outside.primal_residual, outside.error), (INF, INF));
}
