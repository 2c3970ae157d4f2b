//! A limit of one thread starts no pool. This is a program of its own, since any other test could start it.

mod common;

use common::*;
use karush::Result;
use karush::prelude::*;
use karush::svm::Classifier;

#[test]
fn kernel_problems_on_one_thread_start_no_pool() -> Result<()> {
    let ((points, y), kernel) = (rings_of(3000, 0.3), Rbf::with_gamma(20.0)?);
    let classifier = Classifier::new(kernel).threads(1);
    for classifier in [
        classifier.clone().hard_margin(),
        classifier.clone().nu(0.5).stop_at_gap(0.01),
        classifier.logistic(),
    ] {
        let model = classifier.fit(&points, &y)?.model;
        assert_eq!(model.predict(&points)?, y);
        assert!(classifier.verify(&points, &y, &model)?.relative_gap < 0.02);
    }
    let mut problem = Problem::new();
    let w = problem.feature_vector("w", kernel);
    problem.minimize(0.5 * w.norm_squared() + sum(logistic(times(&y, w.at(&points)))));
    problem.solve_with(&Settings::new().threads(1).tolerance(1e-3))?.optimal()?;

    // This fails if the pool exists.
    assert!(rayon::ThreadPoolBuilder::new().num_threads(1).build_global().is_ok());
    Ok(())
}
