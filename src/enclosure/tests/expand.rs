//! A model, read in intervals.

use super::*;
use crate::enclosure::expand::Expander;

/// With small whole numbers the model's own evaluation is exact too, and shares no code with the enclosure's.
#[test]
fn every_linear_operation_is_enclosed_as_the_model_evaluates_it() {
    let mut problem = Problem::new();
    let (t, x) = (problem.scalar("t"), problem.matrix("X", 3, 2).to_expr());
    let numbers = |rows: usize, columns: usize| {
        DMatrix::from_fn(rows, columns, |i, j| (2 + i * i + 5 * j + i * j) as f64)
    };
    let sparse = |dense: &DMatrix<f64>| nalgebra_sparse::CscMatrix::from(dense).to_expr();
    let (wide, tall, square_data) = (numbers(4, 3), numbers(2, 5), numbers(3, 3));
    let v = constant("v", [1.0, 2.0, 4.0]);
    let exprs = [
        cumulative_sum(&x),
        x.accumulated(true),
        &wide * &x,
        &x * &tall,
        3.0 * (sparse(&wide) * &x),
        &x * sparse(&tall),
        times(numbers(3, 2), &x).transpose() + t,
        hstack([x.column(1), 2.0 * x.column(0)]) - sum(&x),
        x.column(0) / &v + square(&v) + quad_form(&v, &square_data) + quad_form(&v, sparse(&square_data)),
    ];
    let entries = [3.0, -1.0, 2.0, 7.0, -4.0, 5.0, 11.0];
    let point = Point::from_columns(&problem, entries.to_vec());
    for (k, expr) in exprs.iter().enumerate() {
        let enclosed =
            Expander::new(problem.model()).affine(expr).unwrap().values(&entries.map(Interval::from));
        assert_eq!(
            enclosed,
            Vec::from_iter(point.evaluate(expr).unwrap().iter().map(|&value| value.into())),
            "{k}"
        );
    }
    for data in [square_data.to_expr(), sparse(&square_data)] {
        let part = Expander::new(problem.model()).symmetric_part(&(3.0 * data), 2.0.into()).unwrap();
        assert_eq!(part.entries().count(), 9);
        assert!(
            part.entries()
                .all(|(i, j, value)| value == (3.0 * (square_data[(i, j)] + square_data[(j, i)])).into())
        );
    }
}

#[test]
fn the_rounding_of_a_repeated_entry_stays_with_that_entry() {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3).to_expr();
    let data = Expr::from_triplets(3, 3, &[(0, 0, 2.0), (1, 2, 1.0), (1, 2, 1e-20)]);
    let mut expander = Expander::new(problem.model());
    let values = expander.values(&data).unwrap();
    assert!((0..9).all(|k| values[k].exact().is_some() == (k != 7)) && values[7].high() > 1.0);
    let product = expander.affine(&(3.0 * (&data * &x))).unwrap();
    let part = expander.symmetric_part(&data, 6.0.into()).unwrap();
    for map in [product, part] {
        assert!(map.row(1).all(|(j, value)| j == 2 && value.high() > 3.0 && value.radius() < 1e-14));
    }
}

#[test]
fn a_readers_rounding_widens_the_rows_and_the_objective() {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.minimize(2.0 * x + 4.0);
    problem.constrain("floor", Relation::at_least(x + 1.0, 3.0));
    problem.edit().rounding = 0.25;
    let mut proof = Proof::new(Enclosed::new(problem.model(), &[], &|_| None).unwrap());
    proof.try_upper(&[], &[], &offering(&[2.9]));
    assert_eq!(proof.best().upper, Err(Unproved::Point));
    proof.try_upper(&[], &[], &offering(&[3.0]));
    assert_eq!(proof.best().upper, Ok(12.5));
}

#[test]
fn an_objective_that_is_convex_only_in_total_keeps_its_value() {
    // This is x₀² − 4x₀ + x₀x₁ + x₁² − 7, whose least value where x ≥ 0 is −11.
    let objective = |x: Expr| {
        2.0 * square(x.at(0) + 1.0) - square(x.at(0) + 3.0) + (x.at(0) + x.at(1)) * x.at(1) - 2.0 * x.at(0)
    };
    let mut proof = proof(objective, INFINITY, 0.0);
    proof.try_upper(&[], &[], &offering(&[3.0, 2.0]));
    proof.try_lower(&[], &[], &offering(&[0.0, 2.0, 0.0]));
    assert_eq!((&proof.best().lower, &proof.best().upper), (&Ok(-11.0), &Ok(0.0)));
}

#[test]
fn each_product_of_an_objective_pairs_its_own_factors() {
    let mut proof = proof(|x| sum(times(&x, &x + 1.0)) + sum(times(&x + 2.0, 2.0 * &x - 1.0)), 4.0, 3.0);
    proof.try_upper(&[], &[], &offering(&[3.0, 2.0]));
    assert_eq!(proof.best().upper, Ok(55.0));
}

#[test]
fn a_function_counts_with_its_weight_from_both_sides() {
    // Over (x, u, t), minimise t subject to u = x and 4u² ≤ t, whose tangent at 2 is 16u − 16 ≤ t.
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.set_bounds(x, 1.5, 5.0);
    let call = Function::convex("square", 1, |u| u[0] * u[0]).unwrap().at(x);
    let Op::Atom(atom, operands) = call.op() else { panic!("a call is an atom") };
    let t = atom.conic_form(&mut problem, operands);
    problem.minimize(t);
    problem.edit().epigraphs[0].weight = 4.0;

    let mut proof = Proof::new(Enclosed::new(problem.model(), &[], &|_| None).unwrap());
    proof.try_upper(&[vec![]], &[], &offering(&[2.0, 2.0, 15.0]));
    assert_eq!(proof.best().upper, Err(Unproved::Point));
    proof.try_upper(&[vec![]], &[], &offering(&[2.0, 2.0, 16.0]));
    proof.try_lower(&[vec![vec![2.0]]], &[], &offering(&[16.0, 0.0, -1.0]));
    assert_eq!((&proof.best().lower, &proof.best().upper), (&Ok(8.0), &Ok(16.0)));
}
