//! What a front end such as the Python package needs of the library.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use karush::conic::{self, Cone, Program};
use karush::kernel::Standard;
use karush::nalgebra_sparse::CscMatrix;
use karush::prelude::*;
use karush::svm::Classifier;

#[test]
fn a_mistake_can_be_taken_back() -> karush::Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(sum(x));
    let floor = problem.constrain("floor", constraint!(x >= 1.0));
    let misfit = x + [1.0, 2.0, 3.0];
    assert!(misfit.error().is_some() && sum(x).error().is_none());
    problem.constrain("misfit", constraint!(misfit <= 0.0));
    assert_eq!((problem.take_error(), problem.take_error()), (misfit.error(), None));

    assert_eq!(Vec::from_iter(problem.constraints()), [("floor", floor)]);
    let (name, found) = problem.variables().next().unwrap();
    assert_eq!((name, problem.solve()?.optimal()?.entries(found)?), ("x", &[1.0; 2][..]));
    Ok(())
}

#[test]
fn an_observer_ends_a_conic_solve() -> karush::Result<()> {
    let first = CscMatrix::from(&DMatrix::from_row_slice(3, 1, &[1.0, 0.0, 0.0]));
    let program = Program::new(&[1.0])?.with_cones(&first, &[0.0, 3.0, 4.0], &[Cone::SecondOrder(3)])?;
    let mut solver = conic::Solver::new(program, &Settings::new())?;
    let after_two = |iterate: &conic::Solution| match iterate.statistics().iterations {
        ..2 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    };
    assert_eq!(solver.solve_observed(after_two)?.status(), Status::Interrupted);
    assert_eq!(solver.statistics().iterations, 2);
    Ok(())
}

#[test]
fn training_is_interrupted() -> karush::Result<()> {
    let points = Dataset::from_rows((0..30).map(|i| [f64::from(i)]))?;
    let labels = Vec::from_iter((0..30).map(|i| i % 3));
    let trainer = Classifier::new(Rbf::with_gamma(1.0)?).interrupt_on(Arc::new(AtomicBool::new(true)));
    let fit = trainer.fit(&points, &labels)?;
    assert_eq!((fit.status, fit.iterations), (Status::Interrupted, vec![0; 3]));
    Ok(())
}

#[test]
fn a_compact_model_keeps_its_function() -> karush::Result<()> {
    // The points 1 and 3 under the linear kernel, whose boundary is x − 2 = (3x − x)/2 − 2.
    let row = |number: f64, x: f64| Sample::sparse([(0, number), (1, x), (2, 3.0 * x)]);
    let points = Dataset::from(vec![row(1.0, 1.0)?, row(2.0, 3.0)?]);
    let model = Classifier::new(Standard::Precomputed).fit(&points, &[0, 1])?.model.compact();
    assert_eq!(model.support_vectors()[1], Sample::sparse([(0, 2.0)])?);
    assert!(
        (DMatrix::from(&model.coefficients()) - DMatrix::from_row_slice(1, 2, &[-0.5, 0.5])).norm() < 1e-3
    );
    assert!((model.decision_values(&Dataset::from_rows([[5.0, 15.0]])?)?[0] - 3.0).abs() < 1e-2);
    Ok(())
}
