//! Feature vectors and their kernel values.

use super::*;
use crate::enclosure::expand::Expander;

/// Its feature vectors are the numbers 1 and 2.
fn two_points() -> (Dataset<crate::kernel::Sample>, Gram) {
    let points = Dataset::from_rows([[1.0], [2.0]]).unwrap();
    let gram = Gram::sharing(Arc::new(Linear), &points);
    (points, gram)
}

#[test]
fn a_reading_of_one_feature_vector_bounds_the_norm_of_any_other() {
    let (_, gram) = two_points();
    let reading = Reading::new(&gram, &[3.0, 1.0], Threads::All);
    // The bound is attained where the entries of d − 3β have one sign.
    for (d, bound) in [([9.0, 3.0], 225.0), ([12.0, 5.0], 484.0), ([2.0, 1.0], 16.0), ([12.0, 1.0], 244.0)] {
        let (found, is_near) = reading.bound(&gram, &d.map(Interval::from), 3.0);
        assert!((bound..bound + 1e-9).contains(&found.high()) && is_near == (d == [9.0, 3.0]), "{found:?}");
    }
}

#[test]
fn a_feature_vector_is_bounded_at_its_stretched_reading_and_only_under_a_positive_weight() {
    let (points, gram) = two_points();
    let bounds = |weight: f64| {
        let mut problem = Problem::new();
        let w = problem.feature_vector("w", Linear);
        problem.minimize(weight * w.norm_squared() + 2.0 * sum(w.at(&points)));
        let mut proof = Proof::new(Enclosed::new(problem.model(), &[], &|_| None).unwrap());
        let readings = proof.program().read(&[3.0, 1.0], Threads::All);
        proof.try_upper(&[], &readings, &offering(&[3.0, 0.0]));
        proof.try_lower(&[], &readings, &offering(&[]));
        (proof.best().lower.clone(), proof.best().upper.clone())
    };
    // The objective is weight·w² + 6w, and the point is w = 3·5.
    let (lower, upper) = bounds(4.0);
    assert!(
        (-2.25 - 1e-9..=-2.25).contains(&lower.unwrap()) && (990.0..990.0 + 1e-9).contains(&upper.unwrap())
    );
    assert_eq!(bounds(0.0).0, Err(Unproved::Multipliers));
    assert_eq!(bounds(-1.0), (Err(Unproved::Convexity), Err(Unproved::Convexity)));
    assert_eq!(
        proof(|x| -quad_form(x, &gram), 4.0, 3.0).program().confirm_convex(),
        Err(Unproved::Convexity)
    );
}

#[test]
fn each_list_of_points_has_its_own_columns() {
    let mut problem = Problem::new();
    let (_, w) = (problem.vector("x", 3), problem.feature_vector("w", Linear));
    let later = w.at(&Dataset::from_rows([[5.0]]).unwrap());
    problem.minimize(sum(w.at(&two_points().0)));
    problem.constrain("later", Relation::at_most(&later, 1.0));
    let row = Expander::new(problem.model()).affine(&later).unwrap();
    assert_eq!(Vec::from_iter(row.row(0)), [(5, Interval::ONE)]);
}
