//! From witnesses to bounds and rays.

use super::*;

#[test]
fn poor_witnesses_give_their_own_bounds_and_never_replace_better_ones() {
    // With the multiplier z and the tangent at u, the Lagrangian is Σ(2uᵢ(xᵢ + 1) − uᵢ²) + 7 + z(3 − Σx) on [0, 4]².
    let mut proof = proof(|x| sum(square(x + 1.0)) + 7.0, 4.0, 3.0);
    let steps: [(&[f64], &[f64], _); 3] = [
        (&[3.0, 1.0, 3.0], &[4.0, 0.5], (10.0, 34.25)),
        (&[0.0, 0.0, 0.0], &[4.0, 4.0], (10.0, 34.25)),
        (&[5.0, 2.5, 2.5], &[1.5, 1.5], (19.5, 19.5)),
    ];
    for (dual, primal, (lower, upper)) in steps {
        proof.try_lower(&[], &[], &offering(dual));
        proof.try_upper(&[], &[], &offering(primal));
        assert_eq!((&proof.best().lower, &proof.best().upper), (&Ok(lower), &Ok(upper)));
        assert_eq!(proof.best().gap(), upper - lower);
    }
}

#[test]
fn a_witness_of_the_wrong_sign_or_for_a_concave_objective_gives_no_lower_bound() {
    for multiplier in [-1.0, 1.5] {
        let mut linear = proof(sum, INFINITY, 3.0);
        linear.try_lower(&[], &[], &offering(&[multiplier]));
        assert_eq!(linear.best().lower, Err(Unproved::Multipliers));
    }
    let objectives: [fn(Expr) -> Expr; 3] =
        [|x| -sum(square(x)), |x| x.at(0) * x.at(1), |x| square(x.at(0)) - square(x.at(1))];
    for objective in objectives {
        let mut concave = proof(objective, 4.0, 3.0);
        concave.try_lower(&[], &[], &offering(&[0.0; 3]));
        assert_eq!(concave.best().lower, Err(Unproved::Convexity));
    }
}

#[test]
fn a_ray_must_show_a_strict_contradiction() {
    for (upper, floor, is_infeasible) in
        [(1.0, 2.0, false), (0.0, 0.0, false), (1.0, 2.0_f64.next_up(), true)]
    {
        let mut proof = proof(|x| sum(x) + 5.0, upper, floor);
        proof.try_infeasible(&[], &offering(&[1.0]));
        assert_eq!(
            (proof.best().proves_infeasible(), proof.best().proves_unbounded()),
            (is_infeasible, false)
        );
    }
}

#[test]
fn a_direction_must_descend_from_a_feasible_point_and_meet_nothing() {
    let is_unbounded = |objective: fn(Expr) -> Expr, upper: f64, point: [f64; 2], direction: [f64; 2]| {
        let mut proof = proof(objective, upper, 3.0);
        proof.try_upper(&[], &[], &offering(&point));
        proof.try_unbounded(&offering(&direction));
        proof.best().proves_unbounded()
    };
    let (linear, feasible) = (|x: Expr| 2.0 * x.at(1) - 2.0 * x.at(0), [2.0, 2.0]);
    assert!(is_unbounded(linear, INFINITY, feasible, [1.0, 0.5]));
    assert!(!is_unbounded(linear, INFINITY, [1.0, 1.0], [1.0, 0.5]));
    assert!(!is_unbounded(linear, 1e300, feasible, [1.0, 0.5]));
    assert!(!is_unbounded(|x| 1e-200 * square(x.at(0)) - x.at(0), INFINITY, feasible, [1.0, 0.0]));
    for direction in [[0.0, 0.0], [1.0, 1.0], [0.0, 1.0], [2.0, -1.0]] {
        assert!(!is_unbounded(linear, INFINITY, feasible, direction), "{direction:?}");
    }
}

#[test]
fn a_sum_of_certificates_rounds_outwards() {
    let total = Certificate::exactly(1.0).plus(&Certificate::exactly(1e-20));
    assert_eq!((total.lower, total.upper), (Ok(1.0), Ok(1.0_f64.next_up())));
    let one_sided = Certificate::exactly(INFINITY).plus(&Certificate::exactly(-INFINITY));
    assert!(!one_sided.proves_infeasible() && !one_sided.proves_unbounded());
}
