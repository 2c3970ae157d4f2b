//! Kernels, Gram matrices and feature vectors.

use crate::common::*;
use karush::kernel::{FeatureMap, FnKernel, Gram, Laplacian, Precomputed, Standard};
use karush::prelude::*;
use karush::svm::Classifier;
use karush::{Error, Result};

#[test]
fn kernels_have_their_textbook_values() -> Result<()> {
    let (u, v) = (Sample::dense([1.0, 2.0, 0.0])?, Sample::sparse([(3, 4.0), (1, 3.0)])?);
    assert_eq!(Linear.evaluate(&u, &v), 3.0);
    assert_eq!(Polynomial::quadratic().evaluate(&u, &v), 16.0);
    assert_eq!(Polynomial::homogeneous(3).evaluate(&u, &v), 27.0);
    assert_eq!(Polynomial::new(2, 0.5, -1.0)?.evaluate(&u, &v), 0.25);
    assert_eq!(Rbf::with_sigma(2.0)?.evaluate(&u, &v), (-3.0_f64).exp());
    assert!(Rbf::with_sigma(0.0).is_err() && Rbf::with_gamma(f64::NAN).is_err());
    assert!(
        Sample::sparse([(1, 1.0), (1, 0.0)]).is_err() && Dataset::from_rows([vec![1.0], vec![]]).is_err()
    );
    Ok(())
}

#[test]
fn vectorised_blocks_agree_with_single_values() -> Result<()> {
    // Sparse, with huge indices, and far from the origin, where norms cancel.
    let sample = |i: u32| {
        Sample::sparse(
            (0..9)
                .filter(|j| !(i + j).is_multiple_of(3))
                .map(|j| (j << 27, f64::from(i * j).sin()))
                .chain([(7, 1e7)]),
        )
    };
    let points: Dataset = (0..300).map(sample).collect::<Result<_>>()?;
    for kernel in [Standard::Linear, Polynomial::new(3, 1e-14, 1.0)?.into(), Rbf::with_gamma(0.3)?.into()] {
        let expected = DMatrix::from_fn(300, 300, |i, j| kernel.evaluate(&points[i], &points[j]));
        assert_all_near(Gram::new(kernel, &points).to_matrix()?.as_slice(), expected.as_slice(), 1e-12);
    }
    Ok(())
}

#[test]
fn a_function_that_is_no_kernel_is_found_out() -> Result<()> {
    let (points, y) = rings(0.7);
    assert!(Gram::new(Rbf::with_sigma(1.0)?, &points).is_semidefinite()?);
    let sigmoid = FnKernel::new(|u: &Sample, v: &Sample| (u.dot(v) + 1.0).tanh());
    assert!(!Gram::new(sigmoid.clone(), &points).is_semidefinite()?);
    let Err(Error::IndefiniteKernel { direction, value, .. }) =
        Classifier::new(sigmoid.clone()).fit(&points, &y)
    else {
        panic!()
    };
    let v = DVector::from(direction);
    assert_near(v.dot(&(Gram::new(sigmoid, &points).to_matrix()? * &v)), value, 1e-10);
    assert!(value < 0.0);
    let lopsided = FnKernel::new(|u: &Sample, v: &Sample| u.dot(v) + u.feature(1));
    assert!(Classifier::new(lopsided).fit(&points, &y).unwrap_err().to_string().contains("symmetric"));
    assert!(matches!(
        Classifier::new(Polynomial::inhomogeneous(999)).fit(&points, &y),
        Err(Error::Overflow { .. })
    ));
    Ok(())
}

#[test]
fn a_users_kernel_works_on_any_type() -> Result<()> {
    let shared_letters =
        FnKernel::new(|u: &&str, v: &&str| u.chars().map(|c| v.matches(c).count()).sum::<usize>() as f64);
    let words: Dataset<&str> = vec!["banana", "papaya", "guava", "kiwi", "fig", "lime"].into();
    let fit = Classifier::new(shared_letters).hard_margin().fit(&words, &[7.0, 7.0, 7.0, 2.0, 2.0, 2.0])?;
    assert_eq!(fit.model.predict(&vec!["cassava", "litchi"].into())?, [7.0, 2.0]);
    Ok(())
}

#[test]
fn a_feature_vector_may_be_evaluated_on_several_lists() -> Result<()> {
    let (above, below) = (Dataset::from_rows([[3.0], [4.0]])?, Dataset::from_rows([[0.0], [1.0], [-5.0]])?);
    let mut problem = Problem::new();
    let (w, b) = (problem.feature_vector("w", Linear), problem.scalar("b"));
    problem.minimize(w.norm_squared());
    problem.constrain("above", constraint!(w.at(&above) + b >= 1.0));
    problem.constrain("below", constraint!(w.at(&below) + b <= -1.0));
    let solution = optimum(&problem);
    assert_all_near(&[solution.objective(), solution.value(b)?], &[1.0, -2.0], 1e-8);
    assert_all_near(solution.feature_value(&w)?.evaluate_all(&above).as_slice(), &[3.0, 4.0], 1e-8);

    let free = problem.scalar("free");
    problem.minimize(w.norm_squared() + free);
    assert_eq!(problem.solve()?.status(), Status::Unbounded);
    problem.minimize(b);
    assert!(problem.solve().unwrap_err().to_string().contains("positive weight on ‖w‖²"));
    Ok(())
}

#[test]
fn a_narrow_margin_is_still_a_margin() -> Result<()> {
    let points = Dataset::from_rows([[0.0], [0.999], [1.001], [2.0]])?;
    let fit = Classifier::new(Linear).hard_margin().fit(&points, &[0.0, 0.0, 1.0, 1.0])?;
    assert_near(fit.primal_objective, 5e5, 1e-5);
    let twins = Dataset::from_rows([[1.0], [1.0], [2.0]])?;
    assert_eq!(
        Classifier::new(Rbf::with_gamma(1.0)?).hard_margin().fit(&twins, &[0.0, 1.0, 1.0]).unwrap_err(),
        Error::NotSeparable
    );
    Ok(())
}

#[test]
fn nothing_is_claimed_where_kernel_values_cancel() -> Result<()> {
    for (centre, step) in [(1.7e9, 100.0), (1e6, 2.0)] {
        let points = Dataset::from_rows([-2.0, -1.0, 0.0, 1.0].map(|k| [centre + k * step]))?;
        match Classifier::new(Linear).hard_margin().fit(&points, &[0.0, 0.0, 1.0, 1.0]) {
            Ok(fit) => assert_near(fit.primal_objective * step * step, 2.0, 1e-3),
            Err(error) => assert!(matches!(error, Error::NotOptimal { .. }), "{error}"),
        }
    }
    Ok(())
}

#[test]
fn kernels_combine_and_agree_with_their_explicit_features() -> Result<()> {
    let (points, y) = rings(0.7);
    let same = |a: DMatrix<f64>, b: DMatrix<f64>| assert_all_near(a.as_slice(), b.as_slice(), 1e-12);
    for kernel in [Polynomial::quadratic(), Polynomial::homogeneous(3), Polynomial::new(4, 0.3, 2.0)?] {
        same(kernel.feature_map(2)?.block(&points, &points), kernel.block(&points, &points));
    }
    assert_eq!(Polynomial::quadratic().feature_map(2)?.matrix(&points)?.ncols(), 6);
    assert!(Polynomial::homogeneous(9).feature_map(100).is_err());

    let one = FeatureMap::new(|_: &Sample| vec![1.0]);
    let built = one.plus(Linear.scaled(2.0)?).plus(Linear.times(Linear));
    same(built.block(&points, &points), Polynomial::quadratic().block(&points, &points));
    assert_near(
        Classifier::new(built).cost(2.0).tolerance(1e-9).fit(&points, &y)?.primal_objective,
        62.462379705,
        1e-8,
    );

    let pair = Dataset::from_rows([[3.0, 4.0], [4.0, 0.0], [0.0, 0.0]])?;
    assert_all_near(
        Linear.normalized().block(&pair, &pair).as_slice(),
        &[1.0, 0.6, 0.0, 0.6, 1.0, 0.0, 0.0, 0.0, 0.0],
        1e-15,
    );
    assert_near(Linear.normalized().evaluate(&pair[0], &pair[1]), 0.6, 1e-15);
    assert_eq!(Laplacian::with_gamma(0.5)?.evaluate(&pair[0], &pair[1]), (-2.5_f64).exp());

    let known = Precomputed::new(Gram::new(Rbf::with_sigma(1.0)?, &points).to_matrix()?)?;
    assert_near(
        Classifier::new(known.clone()).cost(2.0).tolerance(1e-9).fit(&known.points(), &y)?.primal_objective,
        66.637563078,
        1e-8,
    );
    assert!(Gram::new(known, &vec![0, 60].into()).to_matrix().is_err());
    Ok(())
}
