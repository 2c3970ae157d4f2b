//! Programs that are given as matrices, against values worked by hand.

use std::f64::consts::{E, SQRT_2};

use crate::common::{assert_all_near, assert_near};
use karush::conic::{Cone, Outcome, Program, Solver};
use karush::nalgebra::{DMatrix, dmatrix};
use karush::nalgebra_sparse::CscMatrix;
use karush::{Algorithm, Error, Method, Result, Settings, Status};

const INF: f64 = f64::INFINITY;

fn sparse(matrix: DMatrix<f64>) -> CscMatrix<f64> {
    CscMatrix::from(&matrix)
}

fn solve(program: Program) -> Result<Outcome> {
    Solver::new(program, &Settings::new())?.solve().cloned()
}

/// Minimise `½‖x‖² − 3x₀ − x₁` with `x ≥ 0` and `weight·x₀ + x₁ ≤ limit`. The weight is stored even if it is zero.
fn nearest(weight: f64, limit: f64) -> Result<Program> {
    let row = CscMatrix::try_from_csc_data(1, 2, vec![0, 1, 2], vec![0, 0], vec![weight, 1.0]).unwrap();
    Program::new(&[-3.0, -1.0])?
        .with_hessian(&CscMatrix::identity(2))?
        .with_bounds(&[0.0; 2], &[INF; 2])?
        .with_rows(&row, &[-INF], &[limit])
}

#[test]
fn every_method_follows_new_numbers_on_the_same_pattern() -> Result<()> {
    for method in [Method::Auto, Method::InteriorPoint, Method::Admm, Method::AugmentedLagrangian] {
        let mut solver = Solver::new(nearest(0.0, 0.5)?, &Settings::new().method(method))?;
        let cases = [
            ((0.0, 0.5), [3.0, 0.5], [0.0, 0.5]),
            ((1.0, 3.0), [2.5, 0.5], [0.0, 0.5]),
            ((1.0, 1.0), [1.0, 0.0], [-1.0, 2.0]),
        ];
        for ((weight, limit), x, [of_bound, of_row]) in cases {
            solver.update(nearest(weight, limit)?)?;
            let solution = solver.solve()?.optimal()?;
            assert_all_near(solution.x(), &x, 1e-6);
            assert_all_near(solution.bound_multipliers(), &[0.0, of_bound], 1e-6);
            assert_all_near(solution.row_multipliers(), &[of_row], 1e-6);
            assert_near(solution.dual_objective(), solution.objective(), 1e-6);
        }
        solver.update(nearest(1.0, -1.0)?)?;
        assert_eq!(solver.solve()?.status(), Status::Infeasible);
    }
    Ok(())
}

#[test]
fn a_result_names_the_algorithm_that_produced_it() -> Result<()> {
    let mut solver = Solver::new(nearest(1.0, 3.0)?, &Settings::new())?;
    let mut algorithm = || solver.solve()?.optimal().map(|solution| solution.statistics().algorithm);
    assert_eq!(
        [algorithm()?, algorithm()?],
        [Algorithm::InteriorPoint, Algorithm::AugmentedLagrangian].map(Some)
    );

    let mut solver = Solver::new(nearest(1.0, 3.0)?, &Settings::new())?;
    solver.start_from(&[2.5, 0.5], &[0.5])?;
    let statistics = solver.solve()?.optimal()?.statistics();
    assert_eq!((statistics.algorithm, statistics.iterations), (Some(Algorithm::AugmentedLagrangian), 1));
    Ok(())
}

#[test]
fn each_cone_has_its_entries_in_the_stated_order() -> Result<()> {
    // The least `t` for which the entries are in the cone, where `t` takes the place of the zero.
    let cases = [
        (Cone::SecondOrder(3), [0.0, 3.0, 4.0], 5.0),
        (Cone::Exponential, [2.0, 2.0, 0.0], 2.0 * E),
        (Cone::Power(0.25), [0.0, 1.0, 2.0], 16.0),
        (Cone::Semidefinite(2), [0.0, 3.0 * SQRT_2, 2.0], 4.5),
    ];
    for (cone, offsets, least) in cases {
        let place = sparse(DMatrix::from_fn(3, 1, |i, _| f64::from(offsets[i] == 0.0)));
        assert_near(
            solve(Program::new(&[1.0])?.with_cones(&place, &offsets, &[cone])?)?.optimal()?.objective(),
            least,
            1e-6,
        );
    }
    Ok(())
}

#[test]
fn rays_come_with_their_claims() -> Result<()> {
    let Outcome::Infeasible { ray, .. } = solve(nearest(1.0, -1.0)?)? else {
        panic!("the sum is at least 0")
    };
    assert_all_near(&Vec::from_iter(ray.iter().map(|y| y / ray[2])), &[-1.0, -1.0, 1.0], 1e-9);

    let falling = Program::new(&[-1.0, 0.0])?.with_rows(&sparse(dmatrix![1.0, -2.0]), &[1.0], &[1.0])?;
    let Outcome::Unbounded { point, direction, .. } = solve(falling)? else {
        panic!("x₀ can grow with x₁")
    };
    assert_all_near(&[point[0] - 2.0 * point[1], direction[0] / direction[1]], &[1.0, 2.0], 1e-9);
    Ok(())
}

#[test]
fn unusable_data_are_refused_by_name() -> Result<()> {
    let two = || Program::new(&[1.0, 1.0]).unwrap();
    let (identity, says) = (CscMatrix::identity(2), |result: Result<Program>, words: &str| {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    });
    says(Program::new(&[0.0, f64::NAN]), "entry 1 of the costs");
    says(two().with_hessian(&sparse(dmatrix![1.0, 1.0; 0.0, 1.0])), "the entry (0, 1) of P");
    says(two().with_bounds(&[0.0, 2.0], &[1.0, 1.0]), "upper limit of variable 1");
    says(two().with_rows(&CscMatrix::identity(3), &[0.0; 3], &[1.0; 3]), "columns of the constraint matrix");
    says(two().with_rows(&identity, &[0.0, f64::NAN], &[1.0; 2]), "lower limit of row 1");
    says(two().with_cones(&identity, &[0.0; 2], &[Cone::Exponential]), "entries of the cones");
    says(two().with_cones(&identity, &[0.0; 2], &[Cone::Power(1.0)]), "exponent");
    assert!(matches!(
        solve(two().with_hessian(&sparse(dmatrix![1.0, 2.0; 2.0, 1.0]))?),
        Err(Error::NotConvex { .. })
    ));
    assert!(matches!(
        Solver::new(two(), &Settings::new())?.update(nearest(1.0, 1.0)?),
        Err(Error::Unsupported { .. })
    ));
    Ok(())
}
