//! Expressions, evaluation, and mistakes in building.

use crate::common::*;
use karush::nalgebra::{dmatrix, dvector};
use karush::nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};
use karush::prelude::*;
use karush::{Error, ModelFault, Result};

#[test]
fn expressions_agree_with_nalgebra() -> Result<()> {
    let mut problem = Problem::new();
    let (x, m, t) = (problem.vector("x", 3), problem.matrix("m", 2, 3), problem.scalar("t"));
    let (a, b) = (sines(2, 3), sines(3, 2));
    let p = problem.parameter("p", &b, Sign::Any);
    let (x0, m0) = (dvector![1.0, -2.0, 0.5], dmatrix![1.0, 2.0, 3.0; -4.0, 5.0, 6.0]);
    let point = Point::zero(&problem).with(x, &x0)?.with(m, &m0)?.with(t, 2.0)?;
    let (coo, square_matrix) =
        (CooMatrix::from(&a), sines(3, 3) + dmatrix![0.0, 1.0, 0.0; 0.0, 0.0, 0.0; 2.0, 0.0, 0.0]);
    let column = |vector: DVector<f64>| DMatrix::from_column_slice(vector.len(), 1, vector.as_slice());
    let cases = [
        (&a * x - t, column((&a * &x0).add_scalar(-2.0))),
        (&CscMatrix::from(&coo) * x + &CsrMatrix::from(&coo) * x + &coo * x, column(3.0 * &a * &x0)),
        (m * &b, &m0 * &b),
        (p * m / 4.0, &b * &m0 / 4.0),
        (p.transpose() * x, column(b.transpose() * &x0)),
        (m.transpose() - p, m0.transpose() - &b),
        (times(&a, m) * t, a.component_mul(&m0) * 2.0),
        (x.transpose() * x, dmatrix![5.25]),
        (
            quad_form(x + 1.0, &square_matrix),
            column(
                (x0.add_scalar(1.0).transpose() * &square_matrix * x0.add_scalar(1.0))
                    .as_slice()
                    .to_vec()
                    .into(),
            ),
        ),
        (square(square(x)) / [1.0, 2.0, 4.0], dmatrix![1.0; 8.0; 0.015625]),
        (
            stack([m.row(1), m.column(2), x.slice(1..), x.select([2, 2]), m.at((0, 1))]),
            column(dvector![-4.0, 5.0, 6.0, 3.0, 6.0, -2.0, 0.5, 0.5, 0.5, 2.0]),
        ),
        ((0..3).map(|i| x.at(i) * m.at(i)).sum(), dmatrix![10.0]),
    ];
    for (expr, expected) in cases {
        let found = point.evaluate_matrix(&expr)?;
        assert_eq!((expr.shape(), found.shape()), (expected.shape(), expected.shape()));
        assert_all_near(found.as_slice(), expected.as_slice(), 1e-14);
    }
    Ok(())
}

#[test]
fn constraints_are_evaluated_with_the_documented_signs() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    let relations = [
        (constraint!(x <= 1.0), 2.0),
        (constraint!(1.0 <= x), -2.0),
        (constraint!(x >= y), 2.0),
        (constraint!(7.0 >= y), -2.0),
        (constraint!(x == y), -2.0),
        (constraint!(4.0 == x), 1.0),
        (constraint!(10.0 >= x >= 2.0), -1.0),
        (constraint!(square(x) <= y), 4.0),
    ];
    let point = Point::from_entries(&problem, &[3.0, 5.0])?;
    for (relation, expected) in relations {
        let constraint = problem.constrain("c", relation);
        assert_eq!(problem.constraint_at(constraint, &point)?[0], expected);
    }
    let bounds = problem.set_bounds(y, 11.0, 12.0);
    assert_eq!(
        [bounds.lower(), bounds.upper()].map(|side| problem.constraint_at(side, &point).unwrap()[0]),
        [6.0, -7.0]
    );
    assert_eq!(problem.violation_at(&point)?, 6.0);
    assert!(problem.is_feasible(&point, 6.0)? && !problem.is_feasible(&point, 5.9)?);
    Ok(())
}

#[test]
fn entries_are_named_by_their_indices() {
    let mut problem = Problem::new();
    let (t, m) = (problem.scalar("t"), problem.matrix("m", 2, 2));
    problem.constrain("cap", constraint!(m.column(0) <= t));
    problem.constrain_each("ship", [("north", 3)], |_| constraint!(t >= 0.0));
    assert_eq!(problem.variable_names().collect::<Vec<_>>(), ["t", "m[0,0]", "m[1,0]", "m[0,1]", "m[1,1]"]);
    assert_eq!(problem.constraint_names().collect::<Vec<_>>(), ["cap[0]", "cap[1]", "ship[north,3]"]);
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    let (mut base, mut other) = (Problem::new(), Problem::new());
    let (x, stranger) = (base.vector("x", 3), other.vector("x", 3));
    // Only the library can build a fault that has fields, so they are compared as `{:?}` prints them.
    let shapes = |operation: &str, left: (usize, usize), right: (usize, usize)| {
        format!("Shapes {{ operation: {operation:?}, left: {left:?}, right: {right:?} }}")
    };
    let product = "take the matrix product (`times` and `dot` go entry by entry) of";
    let cases = [
        (line!(), sum(x + [1.0, 2.0]), shapes("add or subtract", (3, 1), (2, 1))),
        (line!(), sum(sines(2, 2) * x), shapes(product, (2, 2), (3, 1))),
        (line!(), dot(x, 2.0), shapes("take the inner product of", (3, 1), (1, 1))),
        (line!(), x.at(3), "Index { index: 3, length: 3 }".into()),
        (line!(), sum(x.slice(1..=3)), "Index { index: 3, length: 3 }".into()),
        (line!(), sum(x + [0.0, f64::INFINITY, 0.0]), "NotFinite { value: inf }".into()),
        (line!(), sum(x) / 0.0, "NotFinite { value: inf }".into()),
        (line!(), sum(1.0 / x), "VariableDivisor".into()),
        (line!(), sum(x + stranger), "ForeignHandle".into()),
    ];
    for (line, objective, expected) in cases {
        let mut problem = base.clone();
        problem.minimize(2.0 * objective + 1.0);
        for error in
            [problem.solve().unwrap_err(), problem.dual().unwrap_err(), problem.lagrangian().unwrap_err()]
        {
            let Error::Model { location, fault, .. } = error else { panic!("{error}") };
            assert_eq!((location.file(), location.line(), &format!("{fault:?}")), (file!(), line, &expected));
        }
    }
}

#[test]
fn other_mistakes_are_typed_errors() {
    let fault = |build: fn(&mut Problem, karush::Variable)| {
        let mut problem = Problem::new();
        let x = problem.vector("x", 2);
        build(&mut problem, x);
        problem.solve().unwrap_err().to_string()
    };
    assert!(fault(|p, x| p.minimize(x)).contains("must be a scalar, not 2×1"));
    assert!(fault(|p, x| p.minimize(dot([1.0, f64::NAN], x))).contains("NaN"));
    assert!(fault(|p, x| _ = p.set_bounds(x, [0.0; 3], 1.0)).contains("shapes"));
    assert!(fault(|p, x| _ = p.set_bounds(x, f64::INFINITY, 1.0)).contains("a bound of `x[0]`"));
    assert!(fault(|p, x| _ = p.constrain("c", constraint!(x == f64::INFINITY))).contains("only a bound"));
    assert!(fault(|p, x| _ = p.constrain("c", constraint!(x <= 1.0 <= x))).contains("no variable"));

    assert!(fault(|p, x| p.minimize(norm_p(x, 0.5))).contains("`norm_p` needs a p of at least 1"));
    assert!(
        fault(
            |p, x| _ = p.constrain("big", constraint!([1e200, 1.0] / times([1e-200, 1.0], [1.0, 2.0]) <= x))
        )
        .contains("`big[0]`")
    );
    assert!(fault(|p, _| _ = p.parameter("γ", -1.0, Sign::Positive)).contains("`γ` is declared positive"));
    assert!(fault(|p, _| _ = p.matrix("huge", 1 << 40, 1 << 40)).contains("over the limit"));
}

#[test]
fn a_clone_that_grew_differently_rejects_the_other_branch() {
    let mut first = Problem::new();
    let shared = first.scalar("shared");
    let mut second = first.clone();
    let (own, _) = (first.scalar("a"), second.scalar("b"));
    let point = Point::zero(&second);
    assert_eq!(point.value(shared), Ok(0.0));
    assert!(matches!(point.value(own), Err(Error::Model { fault: ModelFault::ForeignHandle, .. })));
    assert!(first.objective_at(&point).is_err());
}

#[test]
fn long_and_shared_expressions_need_no_recursion() -> Result<()> {
    let count = 100_000;
    let mut problem = Problem::new();
    let x = problem.vector("x", count);
    problem.set_bounds(x, 1.0, 2.0);
    let mut doubled = x.at(0);
    for _ in 0..200 {
        doubled = 0.5 * (&doubled + &doubled);
    }
    problem.minimize((0..count).map(|i| x.at(i)).sum::<Expr>() + doubled);
    let ones = Point::zero(&problem).with(x, 1.0)?;
    assert_eq!(problem.objective_at(&ones)?, count as f64 + 1.0);
    let dual = problem.dual()?;
    assert_near(dual.problem().solve()?.optimal()?.objective(), count as f64 + 1.0, 1e-7);
    assert!(format!("{problem}{dual}").len() < 5000);

    let tower = (0..count).fold(x.at(0), |inner, _| square(inner));
    assert!(ones.evaluate_matrix(tower).unwrap_err().to_string().contains("nesting"));
    Ok(())
}

#[test]
fn problems_and_results_cross_threads() {
    fn shareable<T: Send + Sync>(_: &T) -> bool {
        true
    }
    let problem = Problem::new();
    let (points, labels) = rings(0.3);
    let fit = karush::svm::Classifier::new(Linear).fit(&points, &labels);
    assert!(shareable(&(problem.solve(), problem.dual(), problem.lagrangian(), fit, Expr::default())));
}

#[test]
fn like_terms_that_nearly_cancel_keep_their_difference() -> Result<()> {
    let pairs = [
        (1_000_000_000_000_001.0, 1e15),
        (9_007_199_254_740_991.0, 9_007_199_254_740_990.0),
        (1.0 + f64::EPSILON, 1.0),
    ];
    for (a, b) in pairs {
        let mut problem = Problem::new();
        let x = problem.scalar("x");
        problem.minimize(x);
        problem.constrain("c", constraint!(a * x - b * x >= 1.3 * (a - b)));
        assert_near(optimum(&problem).objective(), 1.3, 1e-9);
        assert_eq!(Point::zero(&problem).with(x, 1.3)?.evaluate_scalar(a * x - b * x)?, 1.3 * (a - b));

        let mut problem = Problem::new();
        let (x, p) = (problem.scalar("x"), problem.parameter("p", a, Sign::Any));
        problem.set_bounds(x, -2.0, 2.0);
        problem.minimize(p * x - b * x);
        assert_near(optimum(&problem).value(x)?, -2.0, 1e-6);
    }
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.minimize(0.1 * x + 0.2 * x - 0.3 * x);
    assert_eq!(optimum(&problem).objective(), 0.0);
    Ok(())
}
