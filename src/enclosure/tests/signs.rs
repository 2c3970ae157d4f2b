//! The exact signs that a conic form rests on.

use super::*;

#[test]
fn a_rest_is_nonnegative_only_without_variables_or_a_negative_constant() {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    for (rest, is_so) in [(1.0.to_expr(), true), ((-1e-300).to_expr(), false), (x + 1.0, false)] {
        assert_eq!(has_nonnegative_rest(problem.model(), &(square(x) + rest)), Ok(is_so));
    }
}

#[test]
fn a_weight_that_may_have_either_sign_has_none() {
    let mut problem = Problem::new();
    let (term, tiny) = (square(problem.scalar("x")), problem.parameter("p", 1e-200, Sign::Any));
    let sign = |expr: Expr| signed_weights(problem.model(), &expr).map(|terms| terms[0].1[0].value);
    assert_eq!([sign(2.0 * &term), sign(-2.0 * &term), sign(&term - &term)], [Ok(1.0), Ok(-1.0), Ok(0.0)]);
    for factor in [1.0, -1.0] {
        assert!(sign(factor * (&term / 3.0 * 3.0 - &term)).is_err());
        // The square underflows, so its enclosure ends at zero.
        assert!(sign(factor * (square(tiny) * &term)).is_err());
    }
}
