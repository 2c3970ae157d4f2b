//! Machines whose features are explicit: few and in any units, or wide and sparse.
//!
//! The reference values are those of the primals in standardised columns, with the penalty adjusted to match. They come from
//! Clarabel or, for the smooth losses, from Newton's method.

use crate::common::*;
use karush::Result;
use karush::format::libsvm::{ModelFile, Predictor};
use karush::kernel::FeatureMap;
use karush::prelude::*;
use karush::svm::{Classifier, Fit, OneClass, Regressor, Scaler};

/// 300 rows with columns from 10⁻³ to 10⁶ in size, their targets, and the signs of those.
fn table() -> (Dataset, Vec<f64>, Vec<f64>) {
    let wave = |i: f64, j: usize| (i * i * (j + 1) as f64 + j as f64).sin();
    let row =
        |i: u32| std::array::from_fn::<_, 4, _>(|j| (wave(i.into(), j) + 2.0) * [1e-3, 1.0, 1e3, 1e6][j]);
    let targets = tabulate(300, |i| (0..4).map(|j| wave(i, j)).sum::<f64>() + (7.0 * i * i).sin());
    let labels = targets.iter().map(|target| target.signum()).collect();
    (Dataset::from_rows((1..=300).map(row)).unwrap(), targets, labels)
}

#[track_caller]
fn assert_brackets<M>(fit: &Fit<M>, optimum: f64) {
    let (bounds, slack) = ([fit.dual_objective, fit.primal_objective], 1e-9 * optimum.abs());
    assert!(bounds[0] - slack <= optimum && optimum <= bounds[1] + slack, "{bounds:?}");
    assert!(fit.status == Status::Optimal && fit.gap <= 1e-3 * optimum.abs(), "{} {bounds:?}", fit.status);
}

#[test]
fn a_raw_table_takes_a_few_steps_and_its_file_has_the_reported_loss() -> Result<()> {
    let (points, _, y) = table();
    for (cost, optimum) in [(1.0, 178.020459848), (1000.0, 176524.783585)] {
        let classifier = Classifier::new(Linear).cost(cost);
        let fit = classifier.fit(&points, &y)?;
        assert_brackets(&fit, optimum);
        assert!(fit.statistics.iterations < 100 && fit.support.len() < 220, "{fit:?}");
        assert!(classifier.verify(&points, &y, &fit.model)?.relative_gap < 1e-3);

        let file: ModelFile = ModelFile::new(fit.model).to_string().parse()?;
        let Predictor::Classifier(model) = file.predictor else { panic!() };
        let values = model.decision_values(&points)?;
        let loss: f64 = values.iter().zip(&y).map(|(f, y)| (1.0 - y * f).max(0.0)).sum();
        assert!(cost * loss <= fit.primal_objective && cost * loss > 0.99 * optimum, "{loss}");
    }
    Ok(())
}

#[test]
fn every_kind_of_cost_is_solved_in_the_features() -> Result<()> {
    let (points, z, y) = table();
    assert_brackets(&Regressor::new(Linear).fit(&points, &z)?, 212.270498696);
    assert_brackets(&Regressor::new(Linear).ridge().fit(&points, &z)?, 657.048632194);
    assert_brackets(&Classifier::new(Linear).logistic().fit(&points, &y)?, 155.787854467);
    // Its `w` is the sum of the lower half of the rows, by the largest column.
    assert_brackets(&OneClass::new(Linear).fit(&points)?, -2.274415728928514e16);
    Ok(())
}

/// Nothing in its dual shows the scale, so the working set is tried first. It is the C-SVC whose `C` is its largest coefficient.
#[test]
fn a_working_set_that_stalls_gives_way_to_the_features() -> Result<()> {
    let (points, _, y) = table();
    let fit = Classifier::new(Linear).nu(0.65).fit(&points, &y)?;
    let w = fit.model.weights().next().unwrap();
    let cost = w.coefficients().iter().fold(0.0, |largest, beta| beta.abs().max(largest));
    let found = Classifier::new(Linear).cost(cost).fit(&points, &y)?.model.decision_values(&points)?;
    assert_eq!(fit.status, Status::Optimal);
    assert_all_near(fit.model.decision_values(&points)?.as_slice(), found.as_slice(), 1e-2);
    Ok(())
}

#[test]
fn your_own_primal_is_solved_in_a_feature_map() -> Result<()> {
    let ((points, _, y), mut problem) = (table(), Problem::new());
    let map = FeatureMap::new(|x: &Sample| (1..=4).map(|k| x.feature(k)).collect());
    let (w, b) = (problem.feature_vector("w", map), problem.scalar("b"));
    problem.minimize(0.5 * w.norm_squared() + sum(square(hinge(times(&y, w.at(&points) + b)))));
    let solution = problem.solve_with(&Settings::new().tolerance(1e-5))?.optimal()?;
    assert_near(solution.objective(), 211.230829162, 1e-5);
    assert_near(problem.objective_at(solution.point())?, solution.objective(), 1e-7);
    Ok(())
}

#[test]
fn a_limit_in_the_features_leaves_a_true_gap() -> Result<()> {
    let (points, _, y) = table();
    let fit = Classifier::new(Linear).max_iterations(3).fit(&points, &y)?;
    assert_eq!((fit.status, fit.statistics.iterations), (Status::IterationLimit, 3));
    assert!(fit.dual_objective < 178.0 && 178.1 < fit.primal_objective, "{fit:?}");
    Ok(())
}

/// Each row has a feature of its own, so the coefficients of a class are equal, and those of the smaller are three times the others.
/// That gives ½ and 3/2, and the optimum 3n/8.
#[test]
fn wide_sparse_rows_meet_their_sum_one_variable_at_a_time() -> Result<()> {
    let points = (0..3200).map(|i| Sample::sparse([(7 * i, 1.0)])).collect::<Result<Dataset>>()?;
    let labels = Vec::from_iter((0..3200).map(|i| i % 4 == 0));
    let fit = Classifier::new(Linear).cost(2.0).fit(&points, &labels)?;
    assert_brackets(&fit, 1200.0);
    assert_near(fit.model.biases()[0], -0.5, 1e-3);
    assert!(fit.statistics.iterations < 30 * 3200, "{:?}", fit.statistics);
    let cut_short = Classifier::new(Linear).cost(2.0).max_iterations(100).fit(&points, &labels)?;
    assert!(cut_short.status == Status::IterationLimit && cut_short.dual_objective < 1200.0);
    Ok(())
}

/// Sixty copies of each row with `C = 1/60` have the optimum of the rows themselves with `C = 1`.
#[test]
fn many_rows_are_sifted_to_the_same_optimum() -> Result<()> {
    let (points, z, y) = table();
    let copies: Dataset = (0..60).flat_map(|_| points.iter().cloned()).collect();
    assert_brackets(&Classifier::new(Linear).cost(1.0 / 60.0).fit(&copies, &y.repeat(60))?, 178.020459848);
    assert_brackets(&Regressor::new(Linear).cost(1.0 / 60.0).fit(&copies, &z.repeat(60))?, 212.270498696);
    Ok(())
}

/// The same few large values recur in every row, so the rounding of a plain sum for `w` does not average out.
#[test]
fn the_reported_loss_is_the_true_one_on_repeated_large_values() -> Result<()> {
    let row = |i: usize| [0, 1, 2, 3].map(|j| if j == 3 { 2024.0 } else { 1000.0 * f64::from(i % 3 == j) });
    let points = Dataset::from_rows((0..6000).map(row))?;
    let y = Vec::from_iter((0..6000).map(|i| if i < 1500 + 500 * (i % 3) { -1.0 } else { 1.0 }));
    for cost in [1e3, 3e3] {
        let classifier = Classifier::new(Linear).cost(cost);
        let fit = classifier.fit(&points, &y)?;
        assert_near(fit.primal_objective, classifier.verify(&points, &y, &fit.model)?.primal_objective, 1e-3);
    }
    Ok(())
}

/// The coefficients' last digits move a decision value by about 10⁴ here, so the model needs its remainder.
#[test]
fn a_cost_beyond_the_digits_of_the_coefficients_keeps_w() -> Result<()> {
    let ((points, _, y), cost) = (table(), 1e7);
    let classifier = Classifier::new(Linear).cost(cost);
    let fit = classifier.fit(&points, &y)?;
    // The optimum over `C` no longer depends on the units, so standardised columns give it too.
    let scaled =
        Classifier::new(Linear).cost(1e4).scale(Scaler::Standard).tolerance(1e-5).fit(&points, &y)?;
    assert_eq!(fit.status, Status::Optimal);
    assert_near(fit.primal_objective / cost, scaled.primal_objective / 1e4, 1e-3);
    assert!(fit.model.weights().all(|w| w.remainder().is_some()));

    let file: ModelFile = ModelFile::new(fit.model.clone()).to_string().parse()?;
    let Predictor::Classifier(model) = file.predictor else { panic!() };
    let loss: f64 = model.decision_values(&points)?.iter().zip(&y).map(|(f, y)| (1.0 - y * f).max(0.0)).sum();
    assert!(cost * loss <= fit.primal_objective && cost * loss > 0.99 * fit.dual_objective, "{loss}");
    let found = classifier.verify(&points, &y, &fit.model)?;
    assert!(found.mismatch.is_none() && found.relative_gap.abs() < 1e-3, "{found:?}");
    Ok(())
}

#[test]
fn your_own_primal_keeps_w_too() -> Result<()> {
    let ((points, z, _), mut problem) = (table(), Problem::new());
    let map = FeatureMap::new(|x: &Sample| (1..=4).map(|k| x.feature(k)).collect());
    let (matrix, w) = (map.matrix(&points)?, problem.feature_vector("w", map));
    problem.minimize(0.5 * w.norm_squared() + 1e6 * sum_squares(w.at(&points) - &z));
    let solution = problem.solve_with(&Settings::new().tolerance(1e-6))?.optimal()?;

    let normal = matrix.tr_mul(&matrix) + DMatrix::identity(4, 4) * 0.5e-6;
    let expected = &matrix * normal.cholesky().unwrap().solve(&matrix.tr_mul(&DVector::from(z)));
    assert_all_near(solution.feature_value(&w)?.evaluate_all(&points).as_slice(), expected.as_slice(), 1e-6);
    assert_all_near(solution.evaluate(w.at(&points))?.as_slice(), expected.as_slice(), 1e-6);
    Ok(())
}

/// The classes differ only along the smallest column, and lie 10⁻⁵ either side of a plane there.
#[test]
fn a_thin_margin_in_the_smallest_column_is_found() -> Result<()> {
    let (table, _, y) = table();
    let row = |(i, x): (usize, &Sample)| {
        [2e-3 + y[i] * 1e-5 * (1 + i % 7) as f64, x.feature(2), x.feature(3), x.feature(4)]
    };
    let points = Dataset::from_rows(table.iter().enumerate().map(row))?;
    let hard = Classifier::new(Linear).hard_margin().fit(&points, &y)?;
    assert_brackets(&hard, 0.5e10);
    let nu = Classifier::new(Linear).nu(0.05).fit(&points, &y)?;
    assert_eq!(nu.status, Status::Optimal);
    assert_near(nu.primal_objective, -0.5e10, 1e-3);
    assert_eq!([hard.model.predict(&points)?, nu.model.predict(&points)?], [y.clone(), y]);
    Ok(())
}

/// Each row has a feature of its own, and two raw ones. The same primal with `w` as an ordinary vector gives the reference.
#[test]
fn sparse_rows_with_raw_columns_take_few_passes() -> Result<()> {
    let (rows, (table, _, y)) = (300, table());
    let sample =
        |i: usize| Sample::sparse([(0, table[i].feature(3)), (1, table[i].feature(4)), (2 + i as u32, 1.0)]);
    let points = (0..rows).map(sample).collect::<Result<Dataset>>()?;
    let raw = DMatrix::from_fn(rows, 2, |i, j| points[i].feature(j as u32));
    for is_logistic in [false, true] {
        let mut problem = Problem::new();
        let (w, own, b) = (problem.vector("w", 2), problem.vector("own", rows), problem.scalar("b"));
        let scores = times(&y, &raw * w + own + b);
        let loss = if is_logistic { logistic(-scores) } else { hinge(scores) };
        problem.minimize(0.5 * (sum_squares(w) + sum_squares(own)) + 0.5 * sum(loss));

        let classifier = Classifier::new(Linear).cost(0.5);
        let fit = if is_logistic { classifier.logistic() } else { classifier }.fit(&points, &y)?;
        assert_eq!(fit.status, Status::Optimal);
        assert_near(fit.primal_objective, problem.solve()?.optimal()?.objective(), 1e-3);
        assert!((rows..100 * rows).contains(&fit.statistics.iterations), "{:?}", fit.statistics);
    }
    Ok(())
}
