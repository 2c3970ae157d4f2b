//! Matrix expressions, symmetric variables, and semidefinite programs in each form that the solver tells apart.

use crate::common::*;
use karush::Result;
use karush::nalgebra::dmatrix;
use karush::prelude::*;

#[test]
fn affine_pieces_have_their_values_and_their_duals() -> Result<()> {
    type Piece = fn(&Expr) -> Expr;
    let cases: [(Piece, DMatrix<f64>); 10] = [
        (|x| x.reshape(2, 3), dmatrix![1.0, 9.0, 5.0; 4.0, 2.0, 7.0]),
        (|x| x.diagonal(), dmatrix![1.0; 5.0]),
        (|x| diagonal_matrix(x.row(2)), dmatrix![9.0, 0.0; 0.0, 7.0]),
        (|x| row_sums(x), dmatrix![3.0; 9.0; 16.0]),
        (|x| column_sums(x), dmatrix![14.0; 14.0]),
        (|x| cumulative_sum(x), dmatrix![1.0, 2.0; 5.0, 7.0; 14.0, 14.0]),
        (|x| differences(x), dmatrix![3.0, 3.0; 5.0, 2.0]),
        (|x| hstack([differences(x.row(2)), cumulative_sum(x.row(1))]), dmatrix![-2.0, 4.0, 9.0]),
        (|x| hstack([x.column(1), x.column(0)]), dmatrix![2.0, 1.0; 5.0, 4.0; 7.0, 9.0]),
        (|x| vstack([x.row(2), x.row(0)]), dmatrix![9.0, 7.0; 1.0, 2.0]),
    ];
    for (piece, expected) in cases {
        let (at, mut problem) = (dmatrix![1.0, 2.0; 4.0, 5.0; 9.0, 7.0], Problem::new());
        let x = problem.matrix("x", 3, 2);
        let piece = piece(&x.to_expr());
        assert_eq!(Point::zero(&problem).with(x, &at)?.evaluate_matrix(&piece)?, expected);
        problem.minimize(sum_squares(x - &at));
        problem.constrain("cap", constraint!(piece <= 2.0));
        assert_near(optimum(problem.dual()?.problem()).objective(), optimum(&problem).objective(), 1e-9);
    }
    Ok(())
}

#[test]
fn pieces_that_do_not_fit_are_refused() {
    let mut problem = Problem::new();
    let x = problem.matrix("x", 3, 2).to_expr();
    for (piece, words) in [
        (diagonal_matrix(&x), "a vector or a single row"),
        (x.reshape(4, 2), "reshape between shapes 3×2 and 4×2"),
        (hstack([&x, &x.row(0)]), "side by side shapes 3×2 and 1×2"),
        (vstack([&x, &x.column(0)]), "above the other shapes 3×2 and 3×1"),
        (Problem::new().symmetric("huge", usize::MAX).to_expr(), "over the limit"),
    ] {
        let message = Point::zero(&problem).evaluate_matrix(piece).unwrap_err().to_string();
        assert!(message.contains(words) && message.contains("matrices.rs"), "{message}");
    }
}

#[test]
fn a_symmetric_variable_reads_as_a_whole_matrix() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.symmetric("X", 2);
    problem.minimize(sum_squares(x - dmatrix![0.0, 3.0; 5.0, 0.0]));
    let cap = problem.set_bounds(x, f64::NEG_INFINITY, dmatrix![9.0, 1.0; 1.0, -2.0]);
    assert_eq!(problem.variable_names().collect::<Vec<_>>(), ["X[0,0]", "X[1,0]", "X[1,1]"]);
    for solution in [optimum(&problem), problem.solve_with(&tight().through(Through::Dual))?.optimal()?] {
        assert_all_near(solution.value(x)?.as_slice(), &[0.0, 1.0, 1.0, -2.0], 1e-8);
        assert_all_near(solution.multiplier_matrix(cap)?.as_slice(), &[0.0, 6.0, 6.0, 4.0], 1e-7);
        let again = Multipliers::zero(&problem).with(cap, solution.multiplier_matrix(cap)?)?;
        assert_near(problem.lagrangian()?.dual_function(&again)?.value(), 24.0, 1e-8);
    }
    problem.constrain("Z", Relation::semidefinite(x + x.at((0, 1))));
    assert!(problem.to_string().contains("X + X[1,0] ⪰ 0"), "{problem}");
    problem.set_bounds(x, dmatrix![0.0, 3.0; 0.0, 0.0], 5.0);
    assert!(problem.solve().unwrap_err().to_string().contains("symmetric bounds"));
    Ok(())
}

/// Workload D4's bound on a partition problem, from both sides: a matrix variable, and a matrix inequality.
#[test]
fn each_side_of_a_semidefinite_pair_has_the_other_for_its_multipliers() -> Result<()> {
    let (w, mut relaxation, mut bound) = (sines(10, 10), Problem::new(), Problem::new());
    let x = relaxation.symmetric("X", 10);
    relaxation.minimize(dot(&w, x));
    let unit = relaxation.constrain("μ", constraint!(x.diagonal() == 1.0));
    let cone = relaxation.constrain("Z", Relation::semidefinite(x));
    let mu = bound.vector("μ", 10);
    bound.maximize(-sum(mu));
    let inequality = bound.constrain("X", Relation::semidefinite(&w + diagonal_matrix(mu)));

    let (primal, dual) = (relaxation.solve()?.optimal()?, bound.solve()?.optimal()?);
    assert_all_near(&[primal.objective(), dual.objective()], &[-25.868437856; 2], 1e-8);
    assert_all_near(primal.multiplier(unit)?.as_slice(), dual.value(mu)?.as_slice(), 1e-6);
    assert_all_near(dual.multiplier_matrix(inequality)?.as_slice(), primal.value(x)?.as_slice(), 1e-6);
    let slack = &w + DMatrix::from_diagonal(&dual.value(mu)?);
    assert_all_near(primal.multiplier_matrix(cone)?.as_slice(), slack.as_slice(), 1e-6);
    Ok(())
}

/// Lovász's number of an odd cycle is `n·cos(π/n)/(1 + cos(π/n))`. The order is far beyond a dense block's reach.
#[test]
fn a_large_matrix_variable_costs_only_its_rows() -> Result<()> {
    let (n, mut problem) = (151, Problem::new());
    let x = problem.symmetric("X", n);
    problem.maximize(sum(x));
    problem.constrain("trace", constraint!(trace(x) == 1.0));
    problem.constrain_each("edge", 0..n, |i| constraint!(x.at((i, (i + 1) % n)) == 0.0));
    problem.constrain("cone", Relation::semidefinite(x));
    let cosine = (std::f64::consts::PI / n as f64).cos();
    assert_near(problem.solve()?.optimal()?.objective(), n as f64 * cosine / (1.0 + cosine), 1e-7);
    Ok(())
}

/// The cone keeps its rows, since they are far fewer than its columns.
#[test]
fn a_small_matrix_of_many_variables() -> Result<()> {
    let (count, mut problem) = (60, Problem::new());
    let (cosines, sines) = (tabulate(count, f64::cos), tabulate(count, f64::sin));
    let w = problem.vector("w", count);
    let moment = |a: &[f64], b: &[f64]| dot(times(a, b), w);
    let mixed = moment(&cosines, &sines);
    problem.maximize(lambda_min(
        stack([&moment(&cosines, &cosines), &mixed, &mixed, &moment(&sines, &sines)]).reshape(2, 2),
    ));
    problem.set_bounds(w, 0.0, 1.0);
    problem.constrain("total", constraint!(sum(w) == 1.0));
    assert_near(problem.solve()?.optimal()?.objective(), 0.5, 1e-8);
    Ok(())
}

#[test]
fn semidefinite_problems_have_rays_in_both_forms() -> Result<()> {
    let (mut variable, mut inequality) = (Problem::new(), Problem::new());
    let (x, t) = (variable.symmetric("X", 4), inequality.vector("t", 2));
    variable.constrain("cone", Relation::semidefinite(x));
    variable.maximize(x.at((0, 1)));
    inequality.constrain(
        "cone",
        Relation::semidefinite(t.at(0) * sines(4, 4) + t.at(1) * DMatrix::identity(4, 4) - 1.0),
    );
    inequality.maximize(t.at(0));
    assert_eq!([variable.solve()?.status(), inequality.solve()?.status()], [Status::Unbounded; 2]);
    variable.constrain("unit", constraint!(x.diagonal() == 1.0));
    variable.constrain("far", constraint!(x.at((0, 3)) >= 1.5));
    inequality.constrain("low", constraint!(t.at(1) <= -1.0));
    assert_eq!([variable.solve()?.status(), inequality.solve()?.status()], [Status::Infeasible; 2]);
    Ok(())
}

#[test]
fn a_rotated_cones_multiplier_follows_its_operands() -> Result<()> {
    let mut problem = Problem::new();
    let (a, b) = (problem.scalar("a"), problem.scalar("b"));
    problem.minimize(a + 8.0 * b);
    let cone = problem.constrain("λ", Relation::rotated_cone(a, b, 2.0));
    let solution = problem.solve()?.optimal()?;
    assert_all_near(solution.multiplier(cone)?.as_slice(), &[1.0, 8.0, -4.0], 1e-6);
    let inside = Multipliers::zero(&problem).with(cone, [1.0, 8.0, -3.0])?;
    assert_near(problem.lagrangian()?.dual_function(&inside)?.value(), 6.0, 1e-12);
    assert!(inside.with(cone, [1.0, 8.0, -4.1]).is_err());
    Ok(())
}

#[test]
fn rays_on_a_face_of_the_cone_are_found() -> Result<()> {
    let mut base = Problem::new();
    let x = base.symmetric("X", 3);
    base.constrain("cone", Relation::semidefinite(x));
    for (relation, status) in [
        (constraint!(x.at((0, 0)) == -1.0), Status::Infeasible),
        (constraint!(x.select([0, 1, 4]) == [1.0, 2.0, 1.0]), Status::Infeasible),
        (constraint!(x.at((0, 0)) == 1.0), Status::Unbounded),
    ] {
        let mut problem = base.clone();
        problem.constrain("given", relation);
        problem.maximize(trace(x));
        assert_eq!(problem.solve()?.status(), status, "{problem}");
    }
    Ok(())
}

/// The stable part of the matrix lets `P` grow without end, which must not hide that the unstable part has no `P`.
#[test]
fn an_entry_that_runs_away_hides_no_contradiction_in_a_cone() -> Result<()> {
    let systems = [
        dmatrix![1.0, 0.0; 0.0, -1.0],
        dmatrix![1.0, 1.0; 0.0, -1.0],
        dmatrix![0.1, 1.0; 0.0, -3.0],
        dmatrix![0.0, 1.0; 1.0, 0.0],
        dmatrix![-1.0, 2.0; 2.0, -3.0],
    ];
    let mut problems = Vec::new();
    for a in systems {
        let (mut problem, identity) = (Problem::new(), DMatrix::identity(2, 2));
        let p = problem.symmetric("P", 2);
        problem.constrain("decay", Relation::semidefinite(-(a.transpose() * p + p * &a) - &identity));
        problem.constrain("definite", Relation::semidefinite(p - &identity));
        problems.push(problem);
    }
    let mut base = Problem::new();
    let (t, x) = (base.scalar("t"), base.scalar("x"));
    base.set_bounds(x, f64::NEG_INFINITY, -1.0);
    for relation in [
        Relation::rotated_cone(t, x, 0.0),
        Relation::power_cone(t, x, 0.0, 0.5),
        Relation::exponential_cone(-t, 1.0, x),
    ] {
        problems.push(base.clone());
        problems.last_mut().unwrap().constrain("cone", relation);
    }
    for problem in problems {
        let outcome = problem.solve()?;
        assert!(matches!(outcome, Outcome::Infeasible(_) | Outcome::Stopped(_)), "{problem}{outcome:?}");
    }
    Ok(())
}

#[test]
fn runs_of_rows_and_columns_and_scalar_results() -> Result<()> {
    let mut problem = Problem::new();
    let m = problem.matrix("m", 2, 3);
    let point = Point::zero(&problem).with(m, [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])?;
    assert_eq!(point.evaluate_matrix(m.columns(1..))?, DMatrix::from_row_slice(2, 2, &[2.0, 3.0, 5.0, 6.0]));
    assert_eq!(point.evaluate(m.rows(1..).columns(..=1))?.as_slice(), [4.0, 5.0]);
    assert_eq!(point.evaluate_scalar([[1.0, 10.0]] * m.column(2))?, 63.0);
    assert!(point.evaluate_scalar(m.row(0)).is_err());
    assert!(
        [m.rows(..3), m.columns(4..), m.row(usize::MAX)].iter().all(|part| point.evaluate(part).is_err())
    );
    let each = problem.constrain("each", constraint!(m >= 0.0));
    assert!(Multipliers::zero(&problem).scalar(each).is_err());
    Ok(())
}
