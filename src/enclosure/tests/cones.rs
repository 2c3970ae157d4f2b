//! Membership of cones.

use super::*;
use crate::enclosure::cones::holds;

#[test]
fn a_point_just_outside_a_cone_is_rejected() {
    let e = std::f64::consts::E;
    // On the boundary to the last digit or so, with the entry that takes it inside by rising.
    let boundaries = [
        (Cone::SecondOrder(3), Space::Primal, [5.0, 3.0, -4.0], 0),
        (Cone::Semidefinite(2), Space::Dual, [1.0, std::f64::consts::SQRT_2, 1.0], 2),
        (Cone::Exponential, Space::Primal, [2.0, 2.0, 2.0 * e], 2),
        (Cone::Exponential, Space::Dual, [-1.0, -2.0, e], 2),
        (Cone::Power(0.25), Space::Primal, [16.0, 1.0, -2.0], 1),
        (Cone::Power(0.25), Space::Dual, [4.0, 0.75, 2.0], 1),
    ];
    for (cone, space, mut point, entry) in boundaries {
        point[entry] = point[entry].next_down();
        assert!(!holds(cone, space, &point.map(Interval::from)), "{cone}");
        point[entry] += 1e-10;
        assert!(holds(cone, space, &point.map(Interval::from)), "{cone}");
    }
}

#[test]
fn a_face_of_a_cone_needs_its_signs() {
    let cases = [
        (Cone::Exponential, Space::Primal, [-1.0, 0.0, 0.0], true),
        (Cone::Exponential, Space::Primal, [1e-300, 0.0, 1.0], false),
        (Cone::Exponential, Space::Primal, [-1.0, 0.0, -1e-300], false),
        (Cone::Exponential, Space::Primal, [1.0, -1.0, 1.0], false),
        (Cone::Exponential, Space::Dual, [0.0, 1.0, 0.0], true),
        (Cone::Exponential, Space::Dual, [0.0, -1.0, 1.0], false),
        (Cone::Power(0.5), Space::Primal, [0.0, 1.0, 0.0], true),
        (Cone::Power(0.5), Space::Primal, [-1.0, 1.0, 0.0], false),
        (Cone::Power(0.5), Space::Primal, [1.0, -1.0, 0.0], false),
        (Cone::Power(0.5), Space::Primal, [0.0, 1.0, 1e-300], false),
        (Cone::SecondOrder(3), Space::Primal, [0.1, 0.0, -0.1], true),
        (Cone::SecondOrder(3), Space::Primal, [0.1, 0.0, -0.2], false),
    ];
    for (cone, space, point, is_inside) in cases {
        assert_eq!(holds(cone, space, &point.map(Interval::from)), is_inside, "{cone} {point:?}");
    }
}
