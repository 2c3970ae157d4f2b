//! Ways of writing a model: products in constraints, functions of rows and columns, broadcasting, and geometric programs.

use crate::common::*;
use karush::nalgebra::dmatrix;
use karush::nalgebra_sparse::{CooMatrix, CscMatrix, CsrMatrix};
use karush::prelude::*;
use karush::{Error, Result};

/// The optimal value on the primal, through the dual of its conic form, and on the derived dual.
#[track_caller]
fn has_value(problem: &Problem, expected: f64) -> Result<Solution> {
    let (solution, through) = (problem.solve()?.optimal()?, Settings::new().through(Through::Dual));
    for other in
        [&solution, &problem.solve_with(&through)?.optimal()?, &problem.dual()?.problem().solve()?.optimal()?]
    {
        assert_near(other.objective(), expected, 1e-6);
    }
    Ok(solution)
}

#[test]
fn a_convex_quadratic_may_be_spelt_with_products() -> Result<()> {
    let mut base = Problem::new();
    let (x, y) = (base.scalar("x"), base.scalar("y"));
    let with = |objective: Expr, relation: Relation| {
        let mut problem = base.clone();
        problem.minimize(objective);
        (problem.constrain("λ", relation), problem)
    };
    // On x = y the ellipse has 3x² = 1, and 1 + 3λx = 0.
    let (lambda, ellipse) = with(x + y, constraint!(x * x + x * y + y * y <= 1.0));
    assert_near(
        has_value(&ellipse, -2.0 / 3.0_f64.sqrt())?.multiplier_scalar(lambda)?,
        3.0_f64.sqrt().recip(),
        1e-5,
    );
    let (lambda, interval) = with(square(x) + 1.0, constraint!((x - 2.0) * (x - 4.0) <= 0.0));
    assert_near(has_value(&interval, 5.0)?.multiplier_scalar(lambda)?, 2.0, 1e-5);
    has_value(&with(x.to_expr(), constraint!((x - 1000.0) * (1002.0 - x) >= 0.0)).1, 1000.0)?;
    has_value(&with(x + y, constraint!(3.0 * (square(x) + square(y)) - square(x - y) <= 6.0)).1, -2.0)?;
    has_value(&with(y - x, constraint!(x * (x + 2.0) <= y)).1, -0.25)?;
    has_value(&with(x + y, constraint!(exp(x * x + x * y + y * y) <= 3.0_f64.exp())).1, -2.0)?;
    let pair = stack(exprs![x, y]);
    has_value(&with(x - y, constraint!(times(&pair - [1.0, 2.0], &pair - [3.0, 7.0]) <= 0.0)).1, -6.0)?;

    for relation in [
        constraint!(x * y <= 1.0),
        constraint!(x * x + 2.0001 * x * y + y * y <= 1.0),
        constraint!((x - 2.0) * (x - 4.0) >= 0.0),
        constraint!((x - 2.0) * (x - 4.0) == 0.0),
    ] {
        let refused = with(x + y, relation).1;
        assert!(matches!(refused.solve(), Err(Error::Composition { .. })), "{refused}");
        assert!(refused.dual().is_err());
    }
    Ok(())
}

#[test]
fn products_follow_their_parameters() -> Result<()> {
    let mut problem = Problem::new();
    let (x, end) = (problem.scalar("x"), problem.parameter("end", 4.0, Sign::Any));
    problem.maximize(x);
    problem.constrain("within", constraint!((x - 2.0) * (x - end) <= 0.0));
    let mut solver = problem.compile()?;
    for value in [4.0, 7.0, 1.0] {
        solver.set_parameter(end, value)?;
        assert_near(solver.solve()?.as_optimal()?.objective(), value.max(2.0), 1e-6);
    }
    Ok(())
}

#[test]
fn a_function_of_each_line_is_the_loop_over_them() -> Result<()> {
    type Both = (fn(&Lines) -> Expr, fn(Expr) -> Expr);
    let functions: [Both; 10] = [
        (Lines::sum, sum),
        (Lines::sum_squares, sum_squares),
        (Lines::norm, norm),
        (|lines| lines.norm_p(1.0), norm_1),
        (|lines| lines.norm_p(3.0), |line| norm_p(line, 3.0)),
        (|lines| lines.norm_p(f64::INFINITY), norm_inf),
        (Lines::log_sum_exp, log_sum_exp),
        (Lines::max, max),
        (|lines| -lines.min(), |line| -min(line)),
        (|lines| lines.sum_largest(2), |line| sum_largest(line, 2)),
    ];
    for ((at_once, one), by_rows) in functions.into_iter().flat_map(|both| [(both, true), (both, false)]) {
        let mut base = Problem::new();
        let x = base.matrix("X", 3, 4);
        let (whole, looped) = match by_rows {
            true => (at_once(&each_row(x)), stack((0..3).map(|i| one(x.row(i))))),
            false => (at_once(&each_column(x)), stack((0..4).map(|j| one(x.column(j))))),
        };
        let [problem, reference] = [whole, looped].map(|values| {
            let mut problem = base.clone();
            problem.minimize(
                sum_squares(x - 2.0 * sines(3, 4)) + dot(tabulate(values.shape().0, f64::sqrt), &values),
            );
            problem.constrain("λ", constraint!(values.slice(1..) <= 1.0));
            problem
        });
        let solution = has_value(&problem, reference.solve()?.optimal()?.objective())?;
        let lagrangian = problem.lagrangian()?;
        assert_near(lagrangian.dual_function(solution.multipliers())?.value(), solution.objective(), 1e-6);
        let point =
            Point::zero(&base).with(x, sines(3, 4) + DMatrix::from_fn(3, 4, |i, _| 0.1 * i as f64))?;
        let gradient =
            |problem: &Problem| problem.lagrangian()?.gradient(&point, &Multipliers::zero(problem));
        assert_all_near(gradient(&problem)?.entries(), gradient(&reference)?.entries(), 1e-12);
    }
    Ok(())
}

#[test]
fn the_root_of_a_sum_of_squares_is_a_norm_in_each_entry() -> Result<()> {
    let mut problem = Problem::new();
    let v = problem.vector("v", 3);
    // The least of √(1 + v²) − cv is √(1 − c²).
    problem.minimize(sum(sqrt(1.0 + square(v))) - dot([0.6, 0.0, -0.8], v));
    has_value(&problem, 0.8 + 1.0 + 0.6)?;

    // Isotropic total variation, as one node and as a norm for each pixel.
    let mut whole = Problem::new();
    let image = whole.matrix("U", 4, 5);
    let (down, across) =
        (differences(image).columns(..4), differences(image.transpose()).transpose().rows(..3));
    let (fit, mut by_pixels) = (sum_squares(image - sines(4, 5)), whole.clone());
    whole.minimize(&fit + 0.4 * sum(sqrt(square(&down) + square(&across))));
    by_pixels.minimize(fit + 0.4 * (0..12).map(|k| norm(stack([down.at(k), across.at(k)]))).sum::<Expr>());
    has_value(&whole, by_pixels.solve()?.optimal()?.objective())?;
    Ok(())
}

#[test]
fn a_row_or_a_column_is_broadcast() -> Result<()> {
    let mut problem = Problem::new();
    let (x, row, column) = (problem.matrix("X", 2, 3), problem.matrix("r", 1, 3), problem.vector("c", 2));
    let point =
        Point::from_entries(&problem, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 10.0, 20.0, 30.0, 100.0, 200.0])?;
    for (expr, expected) in [
        (x + row, dmatrix![11.0, 23.0, 35.0; 12.0, 24.0, 36.0]),
        (column - x, dmatrix![99.0, 97.0, 95.0; 198.0, 196.0, 194.0]),
        (times([2.0, -1.0], x), dmatrix![2.0, 6.0, 10.0; -2.0, -4.0, -6.0]),
        (x / [[1.0, 2.0, 4.0]], dmatrix![1.0, 1.5, 1.25; 2.0, 2.0, 1.5]),
        (maximum(x, 0.15 * row), dmatrix![1.5, 3.0, 5.0; 2.0, 4.0, 6.0]),
        ((x + row).transpose().rows(1..2), dmatrix![23.0, 24.0]),
        (x.row(1) - [1.0, 1.0, 2.0], dmatrix![1.0, 3.0, 4.0]),
        (dot(row, [1.0, 0.0, 2.0]), dmatrix![70.0]),
    ] {
        assert_eq!(point.evaluate_matrix(expr)?, expected);
    }
    for ambiguous in [x + row.transpose(), row + column, row + row.transpose(), dot(x, row)] {
        assert!(matches!(point.evaluate(ambiguous), Err(Error::Model { .. })));
    }

    problem.maximize(sum(x));
    problem.set_bounds(x, f64::NEG_INFINITY, [5.0, 6.0]);
    let first = problem.constrain("first", constraint!(x.row(0) <= [1.0, f64::INFINITY, 3.0]));
    problem.constrain("each", constraint!(x <= [[2.0, 9.0, 9.0]]));
    let solution = has_value(&problem, (1.0 + 5.0 + 3.0) + (2.0 + 6.0 + 6.0))?;
    assert_all_near(solution.multiplier(first)?.as_slice(), &[1.0, 0.0, 1.0], 1e-6);
    Ok(())
}

#[test]
fn a_sparse_matrix_may_be_passed_by_value() -> Result<()> {
    let (mut problem, a) = (Problem::new(), dmatrix![1.0, 0.0; 2.0, 3.0]);
    let x = problem.vector("x", 2);
    let point = Point::zero(&problem).with(x, [1.0, 2.0])?;
    for product in
        [CscMatrix::from(&a) * x, CsrMatrix::from(&a) * (x + 0.0), CooMatrix::from(&a) * &x.to_expr()]
    {
        assert_eq!(point.evaluate(product)?.as_slice(), [1.0, 8.0]);
    }
    Ok(())
}

/// The largest box with limits on its walls, its floor and its proportions.
fn largest_box(walls: f64) -> (Problem, Constraint) {
    let mut problem = Problem::new();
    let (h, w, d) = (problem.scalar("h"), problem.scalar("w"), problem.scalar("d"));
    problem.maximize(h * w * d);
    let walls = problem.constrain("walls", constraint!(2.0 * (h * w + h * d) <= walls));
    problem.constrain("floor", constraint!(w * d <= 1000.0));
    problem.constrain("front", constraint!(0.5 <= h / w <= 2.0));
    problem.constrain("plan", constraint!(0.5 <= d / w <= 1.5));
    (problem, walls)
}

#[test]
fn a_geometric_program_is_stated_in_its_own_variables() -> Result<()> {
    // With h = w/2 and d = 1.5w the walls have the area 2.5w², and the volume is 0.75w³.
    let (problem, walls) = largest_box(250.0);
    let geometric = problem.geometric()?;
    let solution = geometric.solve()?;
    assert_all_near(solution.point().entries(), &[5.0, 10.0, 15.0], 1e-5);
    assert_near(solution.objective(), 750.0, 1e-6);
    let wider = largest_box(252.5).0.geometric()?.solve()?.objective();
    assert_near(solution.multiplier_scalar(walls)?, (wider / 750.0).ln() / 1.01_f64.ln(), 1e-4);
    let dual = geometric.problem().dual()?;
    let of_dual = dual.problem().solve()?.optimal()?;
    assert_near(of_dual.objective(), 750.0_f64.ln(), 1e-6);
    assert_near(geometric.recover(&dual.recover(&of_dual)?)?.objective(), 750.0, 1e-5);
    assert!(problem.solve().is_err() && problem.dual().is_err());
    let h = problem.find_variable("h").unwrap();
    assert!((2.0 * sqrt(1.0 / h)).error().is_some_and(|error| error.to_string().contains("divisor")));
    Ok(())
}

#[test]
fn a_geometric_program_takes_vectors_maxima_and_powers_of_sums() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    problem.minimize(sqrt(sum(x)) * max(x) / norm(x));
    assert!(matches!(problem.geometric(), Err(Error::Composition { .. })));
    // By symmetry every x is 2, and the objective has the degree 2.5.
    problem.minimize(sqrt(sum(x)) * max(x) * norm(x));
    let mean = problem.constrain("mean", constraint!(geo_mean(x) == 2.0));
    problem.set_bounds(x, 0.0, 10.0);
    let solution = problem.geometric()?.solve()?;
    assert_near(solution.objective(), 6.0_f64.sqrt() * 2.0 * 12.0_f64.sqrt(), 1e-6);
    assert_near(solution.multiplier_scalar(mean)?, -2.5, 1e-5);

    for objective in [x.at(0) - x.at(1), sum(exp(x)), sqrt(x.at(0) - 1.0)] {
        problem.minimize(objective);
        assert!(matches!(problem.geometric(), Err(Error::Composition { .. })));
    }
    problem.minimize(sum(x));
    problem.constrain("wide", constraint!(sum(x) >= 1.0));
    assert!(problem.geometric().unwrap_err().to_string().contains("`wide`"));
    Ok(())
}
