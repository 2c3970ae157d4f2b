use super::*;
use crate::check::{LastDigits, is_slight, may_be_slight, widest_row};

#[test]
fn the_width_of_a_row_leaves_out_its_zeros() {
    let width = |costs: &[f64]| widest_row(&minimise(costs).row(0.0, &[2.0, 0.0, -16.0], INF).qp);
    assert_eq!(
        [width(&[1.0, 4.0, 0.0]), width(&[2.0, -64.0, 0.0]), widest_row(&minimise(&[0.0]).qp)],
        [8.0, 32.0, 1.0]
    );
}

#[test]
fn only_a_long_decimal_is_taken_to_be_printed() {
    let doubt = |digits: LastDigits, value| {
        digits.in_limits(&minimise(&[0.0]).bound(0, value, INF).qp, &[-3.0]) / 3.0
    };
    for exact in [0.5, 123_456_789.0] {
        assert_eq!(doubt(LastDigits::Printed, exact), 0.0);
    }
    for typed in [0.1, 0.333_333_3, 1.000_000_000_01, 3.999_999_99, 1.020_300_5] {
        assert_near(doubt(LastDigits::Printed, typed), 4.0 * (typed.next_up() - typed));
    }
    for (printed, unit) in [(0.333_333_33, 1e-8), (1234.5678, 1e-4), (1.203_040_5, 1e-7)] {
        assert_near(doubt(LastDigits::Printed, printed), unit);
        assert_near(doubt(LastDigits::Binary, printed), 4.0 * (printed.next_up() - printed));
    }
}

#[test]
fn each_rounded_number_is_weighed_by_what_it_multiplies() {
    let third = 0.333_333_33;
    let program = minimise(&[third, 0.0]).hessian(&[&[0.0, third], &[third]]).square(5.0, &[0.0, third], 2.0);
    let Program { qp, squares, .. } = program.row(0.0, &[1.0], INF).row(0.0, &[1.0, third], INF);
    assert_near(LastDigits::Printed.in_rows(&qp, &[2.0, 3.0], &[9.0, 9.0, 9.0, -5.0]), 15e-8);
    assert_near(
        LastDigits::Printed.in_slope(&qp, &squares, &[2.0, 3.0], &[7.0, -11.0]),
        (7.0 + 22.0 + 21.0 + 330.0) * 1e-8,
    );
}

#[test]
fn a_contradiction_is_slight_beside_its_rows_and_beside_one() {
    let program = |lower, upper| {
        minimise(&[0.0; 2]).bound(1, 0.25, INF).row(lower, &[1.0, 1.0], INF).row(-INF, &[1.0, 1.0], upper).qp
    };
    let y = [0.0, 0.0, -3.0, 3.0];
    for (x, size) in [(0.0, 0.5), (0.75, 0.75), (100.0, 1.0)] {
        holds_up_to(2e-7 * size, |gap| is_slight(&program(0.5 + gap, 0.5), &y, &[x, 0.0], 1e-6));
    }
    holds_up_to(2e-7 * 0.5, |gap| may_be_slight(&program(gap, 0.0), &y, 1e-6));
    let by_digits = |lower| is_slight(&program(lower, 0.3), &y, &[0.0; 2], 0.0);
    assert!(by_digits(0.1 + 0.2) && !by_digits(0.3 + 1e-15));
}
