//! The machines of `svm`, and the working-set method under them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::common::*;
use karush::kernel::{FnKernel, Sigmoid, Standard};
use karush::prelude::*;
use karush::svm::{
    AnyModel, AnyTrainer, Classifier, Grid, Loss, Mismatch, OneClass, Regressor, Scaler, Scaling,
};
use karush::{Error, Result, Through};
use proptest::prelude::*;

fn rbf() -> Rbf {
    Rbf::with_sigma(1.0).unwrap()
}

fn new_point() -> Dataset {
    Dataset::from_rows([[0.5, 1.2]]).unwrap()
}

/// Three clouds that overlap a little.
fn clouds(count: usize) -> (Dataset, Vec<&'static str>) {
    let point = |k: usize| {
        let (angle, i) = (2.1 * (k % 3) as f64, k as f64);
        [1.5 * angle.cos() + 1.3 * (i * i).sin(), 1.5 * angle.sin() + 1.3 * (3.0 * i * i).cos()]
    };
    (
        Dataset::from_rows((0..count).map(point)).unwrap(),
        (0..count).map(|k| ["pine", "ash", "oak"][k % 3]).collect(),
    )
}

/// Workloads K3a, K3c and K6.
#[test]
fn the_built_in_regressions_have_their_reference_values() -> Result<()> {
    let (points, y) = rings(0.7);
    let (z, regressor) = (ring_targets(&points), Regressor::new(rbf()).tolerance(1e-9));
    for (regressor, value, at_new_point) in [
        (regressor.clone().cost(2.0).epsilon(0.1), 11.004613741, 0.939861 - 0.092806),
        (regressor.ridge().cost(2.0), 9.3537020777, 0.818835),
    ] {
        let fit = regressor.fit(&points, &z)?;
        assert_all_near(&[fit.primal_objective, fit.dual_objective], &[value; 2], 1e-8);
        assert_near(fit.model.predict(&new_point())?[0], at_new_point, 2e-6);
    }
    let fit = Classifier::new(rbf()).logistic().cost(2.0).tolerance(1e-9).fit(&points, &y)?;
    assert_near(fit.dual_objective, 63.695444863, 1e-9);
    assert_near(
        fit.model.predict_probabilities(&new_point())?[(0, 1)],
        1.0 / (1.0 + f64::exp(1.001065 - 1.260695)),
        2e-6,
    );
    Ok(())
}

/// With a constant diagonal, one class is workload K4's ball: its `ν` is `1/nC`, and its `w` is `C` times the centre's.
#[test]
fn one_class_finds_the_enclosing_ball() -> Result<()> {
    let (points, _) = rings(0.7);
    let fit = OneClass::new(rbf()).nu(1.0 / 4.8).tolerance(1e-9).fit(&points)?;
    assert_eq!(fit.support.len(), 19);
    assert_near(0.08 * fit.model.weights().evaluate(&new_point()[0]), 0.178254, 2e-6);
    assert_eq!(fit.model.predict(&Dataset::from_rows([[9.0, 9.0]])?)?, [false]);
    // However small ν is, it changes only the scale.
    let [small, tiny] =
        [1e-2, 1e-9].map(|nu| OneClass::new(rbf()).nu(nu).fit(&points).unwrap().model.bias() / nu);
    assert_near(tiny, small, 1e-2);
    Ok(())
}

#[test]
fn nu_gives_what_some_c_or_epsilon_does() -> Result<()> {
    let ((points, y), classifier) = (rings(0.7), Classifier::new(rbf()).tolerance(1e-9));
    let nu = classifier.clone().nu(0.6).fit(&points, &y)?.model;
    let largest =
        nu.weights().next().unwrap().coefficients().iter().fold(0.0, |largest, beta| beta.abs().max(largest));
    let plain = classifier.cost(largest).fit(&points, &y)?.model;
    assert_all_near(
        nu.decision_values(&points)?.as_slice(),
        plain.decision_values(&points)?.as_slice(),
        1e-6,
    );

    let (z, regressor) = (ring_targets(&points), Regressor::new(rbf()).tolerance(1e-9));
    let tube = regressor.clone().cost(2.0).epsilon(0.1).fit(&points, &z)?.model;
    let share = tube.weights().coefficients().iter().map(|beta| beta.abs()).sum::<f64>() / 120.0;
    assert_all_near(
        regressor.cost(2.0).nu(share).fit(&points, &z)?.model.predict(&points)?.as_slice(),
        tube.predict(&points)?.as_slice(),
        1e-6,
    );
    Ok(())
}

#[test]
fn a_weight_counts_as_so_many_rows() -> Result<()> {
    let (points, y) = rings(0.7);
    let copies = Vec::from_iter((0..60).flat_map(|row| std::iter::repeat_n(row, row % 3)));
    let (repeated, labels): (Vec<Sample>, Vec<f64>) =
        copies.iter().map(|&row| (points[row].clone(), y[row])).unzip();
    let (repeated, base) = (Dataset::from(repeated), Classifier::new(rbf()).tolerance(1e-9));
    for classifier in
        [base.clone().class_weight(1.0, 3.0), base.clone().nu(0.4), base.clone().logistic().cost(1.0)]
    {
        let weighted =
            classifier.clone().sample_weights((0..60).map(|row| f64::from(row % 3))).fit(&points, &y)?;
        assert_near(weighted.dual_objective, classifier.fit(&repeated, &labels)?.dual_objective, 1e-6);
        assert!(weighted.support.iter().all(|row| row % 3 != 0));
    }
    assert_near(
        base.class_weight(1.0, 2.0).class_weight(-1.0, 2.0).fit(&points, &y)?.dual_objective,
        66.637563078,
        1e-9,
    );
    Ok(())
}

#[test]
fn several_classes_are_their_pairs() -> Result<()> {
    let ((points, labels), classifier) = (clouds(90), Classifier::new(rbf()).tolerance(1e-9));
    let fit = classifier.fit(&points, &labels)?;
    assert_eq!(fit.model.classes(), ["ash", "oak", "pine"]);
    let (values, mut total) = (fit.model.decision_values(&points)?, 0.0);
    for (pair, absent) in ["pine", "oak", "ash"].into_iter().enumerate() {
        let rows = (0..90).filter(|&row| labels[row] != absent);
        let alone = classifier.fit(
            &rows.clone().map(|row| points[row].clone()).collect(),
            &Vec::from_iter(rows.map(|row| labels[row])),
        )?;
        assert_all_near(
            values.column(pair).as_slice(),
            alone.model.decision_values(&points)?.as_slice(),
            1e-9,
        );
        total += alone.dual_objective;
    }
    assert_near(fit.dual_objective, total, 1e-12);
    assert!(
        !classifier.class_weight("oak", 0.0).fit(&points, &labels)?.model.predict(&points)?.contains(&"oak")
    );
    Ok(())
}

/// The points close in on the boundary, where single precision cannot tell the side.
#[test]
fn labels_are_those_of_double_precision() -> Result<()> {
    let (points, y) = rings(0.3);
    let model = Classifier::new(rbf()).fit(&points, &y)?.model;
    let (mut inside, mut outside) = (1.0, 2.0);
    for _ in 0..40 {
        let radius = f64::midpoint(inside, outside);
        let point = Dataset::from_rows([[radius, 0.1]])?;
        let value = model.decision_values(&point)?[0];
        assert_eq!(model.predict(&point)?, [value.signum()]);
        *(if value > 0.0 { &mut inside } else { &mut outside }) = radius;
    }
    assert!(1.1 < inside && outside < 1.9);
    Ok(())
}

#[test]
fn probabilities_add_up_and_follow_the_weights() -> Result<()> {
    let ((points, labels), classifier) = (clouds(150), Classifier::new(rbf()).estimate_probabilities(true));
    let at = Dataset::from_rows([[2.0, 0.0], [0.0, 0.0]])?;
    let plain = classifier.fit(&points, &labels)?.model.predict_probabilities(&at)?;
    assert_all_near(plain.column_sum().as_slice(), &[1.0; 2], 1e-12);
    assert!(plain[(0, 2)] > 0.9 && plain.row(1).max() < 0.8, "{plain}");
    let weighted = classifier
        .clone()
        .class_weight("ash", 10.0)
        .fit(&points, &labels)?
        .model
        .predict_probabilities(&at)?;
    assert!(weighted[(1, 0)] > plain[(1, 0)] + 0.2, "{weighted}");
    assert!(
        classifier
            .estimate_probabilities(false)
            .fit(&points, &labels)?
            .model
            .predict_probabilities(&at)
            .is_err()
    );

    // The noise is 0.2·sin of a fast angle, whose mean size is 0.4/π.
    let noise = Regressor::new(rbf())
        .cost(9.0)
        .epsilon(0.1)
        .estimate_noise(true)
        .fit(&points, &ring_targets(&points))?
        .model
        .noise();
    assert!((0.12..0.22).contains(&noise.unwrap()), "{noise:?}");
    Ok(())
}

#[test]
fn folds_are_stratified_and_seeded() -> Result<()> {
    let ((points, labels), seen) = (clouds(45), Arc::new(Mutex::new(Vec::new())));
    let sizes = Arc::clone(&seen);
    let own = Classifier::new(rbf()).own_primal(move |problem, terms| {
        sizes.lock().unwrap().push((terms.targets.len(), terms.targets.iter().sum::<f64>()));
        let b = problem.scalar("b");
        problem.minimize(0.5 * &terms.norm_squared + sum(hinge(times(terms.targets, &terms.values + b))));
        b.to_expr()
    });
    let built_in = Classifier::new(rbf()).tolerance(1e-7);
    assert_eq!(
        own.tolerance(1e-7).cross_validate(&points, &labels, 5)?,
        built_in.cross_validate(&points, &labels, 5)?
    );
    assert_eq!(*seen.lock().unwrap(), [(24, 0.0); 15]);

    let (z, regressor) = (ring_targets(&points), Regressor::new(rbf()));
    let by_seed = [0, 0, 1].map(|seed| regressor.clone().seed(seed).cross_validate(&points, &z, 3).unwrap());
    assert!(by_seed[0] == by_seed[1] && by_seed[0] != by_seed[2]);
    Ok(())
}

#[test]
fn a_grid_with_warm_starts_finds_what_cold_ones_do() -> Result<()> {
    let (points, _) = rings(0.7);
    // Each setting leaves some coefficient off its bounds. Otherwise a whole interval of biases would be optimal.
    let (z, gammas, costs) = (ring_targets(&points), [0.03, 0.3, 30.0], [0.3, 3.0, 30.0]);
    let kernels = gammas.map(|gamma| Rbf::with_gamma(gamma).unwrap());
    let tuning =
        Regressor::new(rbf()).tolerance(1e-8).tune(&points, &z, Grid::new(costs, kernels).folds(3))?;
    let cold = DMatrix::from_fn(3, 3, |cost, kernel| {
        let held_out = Regressor::new(kernels[kernel])
            .tolerance(1e-8)
            .cost(costs[cost])
            .epsilon(0.1)
            .cross_validate(&points, &z, 3);
        (held_out.unwrap() - DVector::from(z.clone())).norm_squared() / 60.0
    });
    assert_all_near(tuning.errors.as_slice(), cold.as_slice(), 1e-5);
    assert_eq!(
        (cold[tuning.best], *tuning.trainer.fit(&points, &z)?.model.kernel()),
        (cold.min(), kernels[tuning.best.1])
    );
    Ok(())
}

/// Workload K2a at size, beyond what one block holds, in both precisions and as a user writes it.
#[test]
fn a_large_problem_needs_little_memory() -> Result<()> {
    let (points, y) = rings_of(2000, 0.7);
    let classifier = Classifier::new(rbf()).cost(2.0).kernel_memory(1 << 18);
    for tolerance in [1e-3, 1e-7] {
        let fit = classifier.clone().tolerance(tolerance).fit(&points, &y)?;
        assert!(
            fit.dual_objective < 1900.4646
                && 1900.4644 < fit.primal_objective
                && fit.gap < 1900.0 * tolerance,
            "{fit:?}"
        );
    }
    let mut problem = Problem::new();
    let (w, b) = (problem.feature_vector("w", rbf()), problem.scalar("b"));
    problem.minimize(0.5 * w.norm_squared() + 2.0 * sum(hinge(times(&y, w.at(&points) + b))));
    let solution = problem.solve_with(&Settings::new().tolerance(1e-4))?.optimal()?;
    assert_near(solution.objective(), 1900.4645, 1e-5);
    // Kernel values are single precision at this tolerance, and the gap allows for that.
    assert!((problem.objective_at(solution.point())? - solution.objective()).abs() < solution.gap());
    Ok(())
}

#[test]
fn a_run_that_is_cut_short_returns_its_model_with_a_true_gap() -> Result<()> {
    let ((points, y), classifier) =
        (rings_of(2000, 0.7), Classifier::new(rbf()).cost(2.0).kernel_memory(1 << 18));
    for (classifier, status) in [
        (classifier.clone().time_limit(Duration::ZERO), Status::TimeLimit),
        (classifier.clone().max_iterations(200), Status::IterationLimit),
        (classifier.stop_at_gap(0.2), Status::Optimal),
    ] {
        let fit = classifier.fit(&points, &y)?;
        assert!(
            fit.status == status && fit.dual_objective < 1900.4 && 1900.5 < fit.primal_objective,
            "{fit:?}"
        );
        assert!(status != Status::Optimal || fit.gap <= 0.2 * (1.0 + fit.primal_objective));
    }
    Ok(())
}

/// Single precision cannot tell these points apart, and kernel values come through a closure.
#[test]
fn far_points_and_other_kernels_get_the_same_answer() -> Result<()> {
    let (points, y) = rings(0.7);
    let far = Dataset::from_rows(points.iter().map(|x| [x.feature(1) + 1e6, x.feature(2) - 1e6]))?;
    let by_closure = FnKernel::new(|u: &Sample, v: &Sample| rbf().evaluate(u, v)).assume_semidefinite();
    assert_near(Classifier::new(rbf()).cost(2.0).fit(&far, &y)?.dual_objective, 66.637563078, 1e-6);
    assert_near(Classifier::new(by_closure).cost(2.0).fit(&points, &y)?.dual_objective, 66.637563078, 1e-6);
    Ok(())
}

#[test]
fn an_indefinite_kernel_is_opted_into_and_only_stationary() -> Result<()> {
    let ((points, y), classifier) = (rings(0.7), Classifier::new(Sigmoid::new(1.0, 1.0)?));
    assert!(matches!(classifier.fit(&points, &y), Err(Error::IndefiniteKernel { .. })));
    let fit = classifier.allow_indefinite(true).fit(&points, &y)?;
    let values = fit.model.decision_values(&points)?;
    assert!(
        fit.status == Status::Stationary
            && (0..60).all(|row| fit.support.contains(&row) || y[row] * values[row] > 0.999)
    );
    Ok(())
}

#[test]
fn progress_rises_to_one() -> Result<()> {
    let ((points, labels), seen) = (clouds(90), Arc::new(Mutex::new(Vec::new())));
    let shares = Arc::clone(&seen);
    Classifier::new(rbf())
        .on_progress(move |share| shares.lock().unwrap().push(share))
        .fit(&points, &labels)?;
    let shares = seen.lock().unwrap();
    assert!(shares.len() > 3 && shares.is_sorted() && shares[shares.len() - 1] > 0.999, "{shares:?}");
    Ok(())
}

#[test]
fn bad_training_input_is_refused_by_name() -> Result<()> {
    let (points, linear) = (Dataset::from_rows([[0.0], [1.0], [2.0]])?, Classifier::new(Linear));
    let refusal = |classifier: Classifier<Linear, f64>, labels: &[f64]| {
        classifier.fit(&points, labels).unwrap_err().to_string()
    };
    assert!(refusal(linear.clone(), &[1.0, 2.0]).contains("number of labels"));
    assert!(refusal(linear.clone(), &[1.0, 1.0, 1.0]).contains("at least two, not 1"));
    assert!(refusal(linear.clone(), &[1.0, f64::NAN, 2.0]).contains("row 1"));
    for (classifier, words) in [
        (linear.clone().cost(0.0), "C must be positive"),
        (linear.clone().nu(0.9), "infeasible beyond 0.6667"),
        (linear.clone().class_weight(3.0, 1.0), "class weight"),
        (linear.clone().sample_weights([1.0, -1.0, 1.0]), "weight of row 1"),
        (linear.clone().own_primal(|_, _| Expr::default()), "this primal"),
    ] {
        assert!(refusal(classifier, &[1.0, 1.0, 2.0]).contains(words), "{words}");
    }
    assert!(
        linear.cross_validate(&points, &[1.0, 1.0, 2.0], 1).is_err()
            && Scaling::fit(&points, 1.0, 1.0).is_err()
    );
    assert!(
        OneClass::new(Linear).nu(1.5).fit(&points).is_err()
            && Regressor::new(Linear).fit(&Vec::new().into(), &[]).is_err()
    );
    Ok(())
}

const LOSSES: [fn(&Expr) -> Expr; 8] = [
    |u| pos(u),
    |u| abs(u),
    |u| pos(abs(u) - 0.3),
    |u| square(pos(u)),
    |u| huber(u, 0.4),
    |u| logistic(u),
    |u| exp(u),
    |u| maximum(-0.3 * u, 2.0 * u),
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 120, rng_seed: proptest::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    /// The other side gives `w` coordinates and takes the interior point, so the two share no method.
    #[test]
    fn any_losses_agree_with_their_primal_in_coordinates(
        terms in prop::collection::vec((0..LOSSES.len(), 0..3_usize, 0.2..3.0, any::<bool>()), 1..3),
        (penalty, has_second_bias) in (0.1..4.0, any::<bool>()),
    ) {
        let ((points, _), mut problem) = (rings_of(20, 0.7), Problem::new());
        let w = problem.feature_vector("w", rbf());
        let (f, mut objective, mut bias) = (w.at(&points), penalty * w.norm_squared(), problem.scalar("b").to_expr());
        for (number, (loss, form, weight, has_bias)) in terms.into_iter().enumerate() {
            bias = if number > 0 && has_second_bias { problem.scalar("c").to_expr() } else { bias };
            let values = [f.clone(), &f - f.select((0..20).map(|i| (i + 3) % 20)), -2.0 * &f][form].clone();
            let shifted = if has_bias { values + &bias } else { values };
            objective += weight * sum(LOSSES[loss](&(times(tabulate(20, |i| (i * i).sin() + 0.1), shifted) + tabulate(20, f64::cos))));
        }
        problem.minimize(objective);
        let solution = problem.solve()?.optimal()?;
        prop_assert!(solution.statistics().iterations > 0);
        assert_near(solution.objective(), problem.solve_with(&Settings::new().through(Through::Primal))?.optimal()?.objective(), 1e-6);
        assert_near(problem.objective_at(solution.point())?, solution.objective(), 1e-7);
    }
}

#[test]
fn the_gap_holds_the_optimum_wherever_training_stops() -> Result<()> {
    let (points, y) = rings(0.7);
    let (z, ridge) = (ring_targets(&points), Regressor::new(rbf()).ridge().cost(2.0));
    for ridge in [
        ridge.clone().max_iterations(0),
        ridge.clone().max_iterations(30),
        ridge.clone().stop_at_gap(0.1),
        ridge,
    ] {
        let fit = ridge.fit(&points, &z)?;
        assert!(
            fit.gap.is_finite() && fit.dual_objective < 9.35371 && 9.35370 < fit.primal_objective,
            "{fit:?}"
        );
    }
    let classifier = Classifier::new(rbf()).kernel_memory(1).stop_at_gap(0.1);
    let (separable, sides) = rings(0.3);
    for fit in [
        classifier.clone().hard_margin().fit(&separable, &sides)?,
        classifier.clone().nu(0.5).fit(&points, &y)?,
    ] {
        assert!(fit.gap <= 0.1 * (1.0 + fit.dual_objective.abs()), "{fit:?}");
    }
    assert!(classifier.stop_at_gap(f64::NAN).fit(&points, &y).is_err());
    Ok(())
}

#[test]
fn a_cost_beyond_rounding_does_not_keep_training_going() {
    let (points, y) = rings(0.3);
    for cost in [1e14, 1e15, 1e20] {
        let fit = Classifier::new(rbf()).cost(cost).fit(&points, &y);
        assert!(fit.map_or_else(
            |error| matches!(error, karush::Error::NotOptimal { .. }),
            |fit| (fit.dual_objective - 28.4959).abs() < 0.1
        ));
    }
}

/// The solver's objective is thousands of times smaller than the one that is reported.
#[test]
fn a_thin_margin_is_optimal_only_at_its_own_scale() -> Result<()> {
    let (points, y) = rings(0.3);
    for gamma in [0.003, 0.01] {
        let classifier = Classifier::new(Rbf::with_gamma(gamma)?).nu(0.05);
        let fit = classifier.fit(&points, &y)?;
        assert!(fit.status == Status::Optimal && fit.gap <= 1e-3 * fit.dual_objective.abs(), "{fit:?}");
        let found = classifier.verify(&points, &y, &fit.model)?;
        assert!(fit.dual_objective < -1e3 && found.relative_gap <= 1e-3, "{found:?}");
        assert_near(found.primal_objective, fit.primal_objective, 1e-5);
    }
    Ok(())
}

#[test]
fn a_tiny_objective_is_solved_at_its_own_scale() -> Result<()> {
    let point =
        |i: u32| std::array::from_fn::<_, 12, _>(|j| 100.0 * f64::from(i * i * (j as u32 + 1) + i).sin());
    let points = Dataset::from_rows((0..60).map(point))?;
    let labels = Vec::from_iter(points.iter().map(|x| x.feature(1) + x.feature(2) > 0.0));
    let (soft, hard) = (Classifier::new(Linear), Classifier::new(Linear).hard_margin().tolerance(1e-10));
    let (fit, optimum) = (soft.fit(&points, &labels)?, hard.fit(&points, &labels)?.dual_objective);
    assert!(optimum < 0.01 && (fit.primal_objective / optimum - 1.0).abs() < 1e-3, "{fit:?}");
    assert!(soft.verify(&points, &labels, &fit.model)?.relative_gap < 1e-3);
    Ok(())
}

/// `verify` works in double precision throughout.
#[test]
fn the_objectives_are_bounds_in_spite_of_single_precision() -> Result<()> {
    for (count, noise, cost) in
        [(8, 0.3, 1.0), (60, 0.7, 0.01), (60, 0.3, 1e5), (600, 0.7, 1.0), (600, 0.7, 300.0)]
    {
        let ((points, y), classifier) = (rings_of(count, noise), Classifier::new(rbf()).cost(cost));
        let fit = classifier.fit(&points, &y)?;
        let exact = classifier.verify(&points, &y, &fit.model)?;
        assert!(fit.dual_objective <= exact.dual_objective * (1.0 + 1e-12), "{fit:?} {exact:?}");
        assert!(
            fit.primal_objective >= exact.dual_objective && exact.relative_gap <= 1e-3,
            "{fit:?} {exact:?}"
        );
    }
    Ok(())
}

#[test]
fn a_model_refuses_points_of_another_width() -> Result<()> {
    let rows = Dataset::from_rows([[0.0, 1.0, 0.0], [1.0, 3.0, 0.0]])?;
    let sparse = |index: u32| Dataset::from(vec![Sample::sparse([(index, 1.0)]).unwrap()]);
    let dense = |width: usize| Dataset::from_rows([vec![1.0; width]]).unwrap();
    let model = Regressor::new(rbf()).fit(&rows, &[0.0, 1.0])?.model;
    assert_eq!(
        model.predict(&dense(2)).unwrap_err().to_string(),
        "the features of point 0, counted from 0, must be those that the model was trained on, not 2 in number; it needs 3"
    );
    let taken = [dense(3), sparse(1), sparse(3), dense(4), sparse(4), sparse(0)];
    assert_eq!(
        taken.each_ref().map(|points| model.predict(points).is_ok()),
        [true, true, true, false, false, false]
    );

    // Sparse rows show only that there are at least two features.
    let rows = rows.iter().map(|row| Sample::sparse(row.entries())).collect::<Result<Dataset>>()?;
    let model = Classifier::new(rbf()).fit(&rows, &[0, 1])?.model;
    assert!(model.width().is_none() && model.predict(&dense(1)).is_err());
    assert!(taken.iter().all(|points| model.predict(points).is_ok()));
    Ok(())
}

#[test]
fn a_model_has_the_trainer_that_made_it() -> Result<()> {
    let (points, labels) = clouds(90);
    let fit = Classifier::new(rbf())
        .cost(4.0)
        .class_weight("oak", 3.0)
        .class_weight("oak", 0.5)
        .fit(&points, &labels)?;
    let parameters = fit.model.parameters().unwrap();
    assert_eq!(
        (parameters.loss, parameters.cost, &parameters.class_weights[..]),
        (Loss::Hinge, Some(4.0), &[1.0, 1.5, 1.0][..])
    );
    assert_eq!(fit.model.trainer().unwrap().fit(&points, &labels)?.dual_objective, fit.dual_objective);
    Ok(())
}

#[test]
fn no_pair_of_classes_is_set_up_after_the_time_limit() -> Result<()> {
    let (points, labels) = (clouds(120).0, Vec::from_iter((0..120).map(|row| row % 30)));
    let stated = Arc::new(Mutex::new(0));
    let count = Arc::clone(&stated);
    let classifier = Classifier::new(rbf()).time_limit(Duration::ZERO).own_primal(move |problem, terms| {
        *count.lock().unwrap() += 1;
        let b = problem.scalar("b");
        problem.minimize(0.5 * &terms.norm_squared + sum(hinge(times(terms.targets, &terms.values + b))));
        b.to_expr()
    });
    let fit = classifier.clone().estimate_probabilities(true).fit(&points, &labels)?;
    assert_eq!((fit.status, fit.gap, fit.model.biases().len()), (Status::TimeLimit, f64::INFINITY, 435));
    assert_all_near(fit.model.predict_probabilities(&new_point())?.as_slice(), &[1.0 / 30.0; 30], 1e-12);
    for refusal in [
        classifier.cross_validate(&points, &labels, 4).unwrap_err(),
        classifier.tune(&points, &labels, Grid::new([1.0, 2.0], [rbf()])).unwrap_err(),
    ] {
        assert!(matches!(refusal, Error::NotOptimal { status: Status::TimeLimit, .. }));
    }
    assert_eq!(*stated.lock().unwrap(), 1);
    Ok(())
}

/// These start with many coefficients off zero, and their first slopes are more work than is done unwatched.
#[test]
fn the_time_limit_holds_before_the_first_step() -> Result<()> {
    let (points, y) = rings_of(24_000, 0.7);
    let classifier = Classifier::new(rbf()).time_limit(Duration::ZERO);
    for classifier in [classifier.clone().nu(0.5), classifier.logistic()] {
        let fit = classifier.fit(&points, &y)?;
        assert!(fit.status == Status::TimeLimit && fit.support.is_empty(), "{fit:?}");
        assert!(fit.primal_objective >= 0.0 && fit.dual_objective <= 0.0, "{fit:?}");
    }
    Ok(())
}

/// Tiny targets under a fixed `C` are the same problem as plain ones under a large `C`.
#[test]
fn a_regression_is_as_accurate_in_any_unit() -> Result<()> {
    let (points, _) = rings(0.7);
    let optimum = |unit: f64| {
        let targets = Vec::from_iter(ring_targets(&points).iter().map(|z| unit * z));
        let fit = Regressor::new(rbf()).nu(0.3).cost(1e3 * unit).fit(&points, &targets).unwrap();
        assert_eq!(fit.status, Status::Optimal);
        fit.primal_objective / (unit * unit)
    };
    assert_near(optimum(1e-4), optimum(1.0), 2e-3);
    Ok(())
}

/// All the rows allow a ν of 6/13, and a fold that holds out one of the three only 4/10.
#[test]
fn probabilities_take_a_nu_that_only_an_inner_fold_cannot_meet() -> Result<()> {
    let points = Dataset::from_rows((0..13).map(|i| [f64::from(i) + if i < 3 { -3.0 } else { 0.0 }]))?;
    let (labels, classifier) = (Vec::from_iter((0..13).map(|i| i < 3)), Classifier::new(Linear).nu(0.45));
    let fit = classifier.clone().estimate_probabilities(true).fit(&points, &labels)?;
    assert_eq!(
        (fit.status, fit.dual_objective),
        (Status::Optimal, classifier.fit(&points, &labels)?.dual_objective)
    );
    let shares = fit.model.predict_probabilities(&points)?;
    assert!(shares[(0, 1)] > 0.5 && shares[(12, 1)] < 0.5, "{shares}");
    assert!(classifier.clone().nu(0.47).estimate_probabilities(true).fit(&points, &labels).is_err());
    assert!(classifier.cross_validate(&points, &labels, 5).is_err());
    Ok(())
}

/// Two points at a distance `d` have the optimum `2/d²`, unless `C` is less than that.
#[test]
fn pairs_of_one_shape_each_get_their_own_answer() -> Result<()> {
    let (places, labels) = ([0.0, 1.0, 3.0, 7.0, 15.0], [3, 0, 4, 1, 2]);
    let points = Dataset::from_rows(places.map(|x| [x]))?;
    let fit =
        Classifier::new(Linear).cost(10.0).class_weight(3, 0.1).tolerance(1e-9).fit(&points, &labels)?;
    let pairs = (1..5).flat_map(|i| (0..i).map(move |j| 2.0 / f64::powi(places[i] - places[j], 2)));
    // The first two are held to a coefficient of 1, and so to 2 − ½.
    assert_all_near(&[fit.primal_objective, fit.dual_objective], &[pairs.sum::<f64>() - 0.5; 2], 1e-8);
    assert_eq!(fit.model.predict(&points)?[1..], labels[1..]);
    Ok(())
}

#[test]
fn standardising_counts_the_zeros_and_drops_a_constant() -> Result<()> {
    // The first feature has the mean 2 and the variance 16.
    let raw = Dataset::from_rows([0.0, 0.0, 10.0, 0.0, 0.0].map(|x| [x, 7.0, 1e300 - 1e299 * x]))?;
    let scaled = Scaling::standardize(&raw)?.apply(&raw)?;
    assert_all_near(&[1, 2, 3].map(|k| scaled[0].feature(k)), &[-0.5, 0.0, 0.5], 1e-14);
    assert_all_near(&[1, 2, 3].map(|k| scaled[2].feature(k)), &[2.0, 0.0, -2.0], 1e-14);
    Ok(())
}

#[test]
fn each_fold_fits_its_own_scaling() -> Result<()> {
    let (places, targets) = ([100.0, 300.0, 400.0, 2000.0], [1.0, 2.0, 0.0, 5.0]);
    let (raw, ridge) =
        (Dataset::from_rows(places.map(|x| [x]))?, Regressor::new(Linear).ridge().tolerance(1e-10));
    let ridge = ridge.scale(Scaler::Standard);
    // On `n` standardised rows, w = 2Σxy/(1 + 2n).
    let predicted = |rows: &[usize], x: f64| {
        let n = rows.len() as f64;
        let mean = rows.iter().map(|&i| places[i]).sum::<f64>() / n;
        let variance = rows.iter().map(|&i| (places[i] - mean).powi(2)).sum::<f64>() / n;
        let product: f64 = rows.iter().map(|&i| (places[i] - mean) * targets[i]).sum();
        2.0 * product * (x - mean) / variance / (1.0 + 2.0 * n)
    };
    let left_out = [0, 1, 2, 3].map(|i| predicted(&Vec::from_iter((0..4).filter(|&j| j != i)), places[i]));
    assert_all_near(ridge.cross_validate(&raw, &targets, 4)?.as_slice(), &left_out, 1e-7);
    let model = ridge.fit(&raw, &targets)?.model;
    assert_near(model.predict(&raw)?[3], predicted(&[0, 1, 2, 3], 2000.0), 1e-7);
    assert!(model.width() == Some(1) && ridge.verify(&raw, &targets, &model)?.relative_gap < 1e-7);
    Ok(())
}

/// Workloads K2a and K3a.
#[test]
fn a_machine_may_be_chosen_at_run_time() -> Result<()> {
    let (points, y) = rings(0.7);
    let (z, trainer) =
        (ring_targets(&points), |loss| AnyTrainer::new(rbf(), loss).unwrap().cost(2.0).tolerance(1e-9));
    let fit = trainer(Loss::Hinge).fit(&points, &y)?;
    assert_near(fit.dual_objective, 66.637563078, 1e-8);
    assert_near(trainer(Loss::EpsilonInsensitive(0.1)).fit(&points, &z)?.dual_objective, 11.004613741, 1e-8);
    assert!(matches!(trainer(Loss::OneClass(0.5)).fit(&points, &[])?.model, AnyModel::OneClass(_)));
    assert_eq!(trainer(Loss::Squared).verify(&points, &z, &fit.model)?.mismatch, Some(Mismatch::Machine));
    assert!(trainer(Loss::Squared).class_weight(1.0, 2.0).fit(&points, &z).is_err());
    assert!(AnyTrainer::new(rbf(), Loss::Own).is_err());
    Ok(())
}

/// Classes of these sizes, mixed together, with a weight of its own on each row.
fn unequal_classes(sizes: &[usize]) -> (Dataset, Vec<usize>, Vec<f64>) {
    let mut labels = Vec::from_iter(sizes.iter().enumerate().flat_map(|(class, &size)| vec![class; size]));
    fastrand::Rng::with_seed(1).shuffle(&mut labels);
    let row = |(i, &class): (usize, &usize)| {
        [1.0, 2.0, 3.0].map(|j| (j * class as f64).sin() + 0.7 * (j * (i * i) as f64).sin())
    };
    let weights = tabulate(labels.len(), |i| 1.0 + 0.5 * (3.0 * i).sin());
    (Dataset::from_rows(labels.iter().enumerate().map(row)).unwrap(), labels, weights)
}

/// An iteration limit gives each pair a dual of its own. The last class is too large for whole Gram matrices.
#[test]
fn the_shared_dual_agrees_with_each_pairs_own() -> Result<()> {
    let (points, labels, weights) = unequal_classes(&[1, 2, 7, 30, 420]);
    let soft =
        Classifier::new(rbf()).cost(3.0).sample_weights(weights).tolerance(1e-5).estimate_probabilities(true);
    let shared = soft.fit(&points, &labels)?;
    let own = soft.clone().max_iterations(1 << 30).fit(&points, &labels)?;
    assert!(
        shared.status == Status::Optimal
            && shared.dual_objective <= own.primal_objective
            && own.dual_objective <= shared.primal_objective
    );
    assert!(soft.verify(&points, &labels, &shared.model)?.relative_gap < 1e-5);
    assert_all_near(shared.model.sigmoids().as_flattened(), own.model.sigmoids().as_flattened(), 1e-3);
    assert_all_near(
        shared.model.decision_values(&points)?.as_slice(),
        own.model.decision_values(&points)?.as_slice(),
        1e-3,
    );

    let (points, labels, weights) = unequal_classes(&[90, 110, 330]);
    let nu = Classifier::new(rbf()).nu(0.3).sample_weights(weights).tolerance(1e-5);
    let (shared, own) = (nu.fit(&points, &labels)?, nu.max_iterations(1 << 30).fit(&points, &labels)?);
    assert_near(shared.primal_objective, own.primal_objective, 1e-3);
    assert_all_near(
        shared.model.decision_values(&points)?.as_slice(),
        own.model.decision_values(&points)?.as_slice(),
        1e-2,
    );
    Ok(())
}

#[test]
fn an_infeasible_nu_names_its_pair_of_classes() {
    let (points, numbers, _) = unequal_classes(&[10, 3, 20]);
    let labels = Vec::from_iter(numbers.iter().map(|&class| ["ash", "elm", "oak"][class]));
    let refusal = Classifier::new(rbf()).nu(0.4).fit(&points, &labels).unwrap_err().to_string();
    assert!(refusal.contains(r#"beyond 0.2609) for the classes "elm" and "oak""#), "{refusal}");
}

#[test]
fn a_kernel_that_goes_untested_may_still_have_no_hard_margin() {
    let line = FnKernel::new(|u: &f64, v: &f64| u * v);
    let classifier = Classifier::new(line).allow_indefinite(true).hard_margin();
    let found = classifier.fit(&Dataset::from(vec![0.0, 1.0, 2.0]), &[true, false, true]);
    assert!(matches!(found, Err(Error::NotSeparable)), "{found:?}");
}

/// Steps of two variables alone take millions here.
#[test]
fn a_large_cost_is_finished_by_newton_steps() -> Result<()> {
    let (points, labels, _) = unequal_classes(&[300, 300]);
    let noisy = Vec::from_iter(labels.iter().enumerate().map(|(i, &class)| (class == 1) != (i % 5 == 0)));
    let classifier = Classifier::new(Rbf::with_gamma(0.5)?).cost(1e6);
    let fit = classifier.fit(&points, &noisy)?;
    assert!(fit.status == Status::Optimal && fit.statistics.iterations < 100_000, "{:?}", fit.statistics);
    assert!(classifier.verify(&points, &noisy, &fit.model)?.relative_gap < 1e-3);
    Ok(())
}

/// The copies share the error of their single-precision values, and its loss adds up.
#[test]
fn the_objectives_are_bounds_with_thousands_of_copies_on_the_margin() -> Result<()> {
    let row = |i: u32| {
        let k = f64::from(if i < 400 { i } else { i % 3 });
        [(k * k).sin(), (3.0 * k * k).cos(), (7.0 * k * k).sin()]
    };
    let points = Dataset::from_rows((0..8000).map(row))?;
    let labels = Vec::from_iter((0..8000).map(|i| (row(i)[0] > 0.0) != (i % 7 == 0)));
    let kernels: [Standard; 2] =
        [Rbf::with_gamma(1.0 / 3.0)?.into(), Polynomial::new(2, 1.0 / 3.0, 1.0)?.into()];
    for classifier in kernels.map(Classifier::new) {
        let fit = classifier.fit(&points, &labels)?;
        let exact = classifier.verify(&points, &labels, &fit.model)?;
        assert!(
            fit.primal_objective >= exact.primal_objective * (1.0 - 1e-9),
            "{} {exact:?}",
            fit.primal_objective
        );
    }
    Ok(())
}

/// There are too many rows for the interior point on the whole Gram matrix.
#[test]
fn one_wrong_label_among_many_rows_leaves_no_hard_margin() -> Result<()> {
    let (rings, mut y) = rings_of(5200, 0.1);
    let conic = Classifier::new(Polynomial::quadratic()).hard_margin();
    assert_eq!(conic.fit(&rings, &y)?.status, Status::Optimal);
    y[777] = -y[777];
    assert!(matches!(conic.fit(&rings, &y), Err(Error::NotSeparable)));

    // The Gaussian kernel separates any distinct points, so the wrong label goes on a copy.
    let points = Dataset::from_iter((0..5200).map(|i| rings[if i == 777 { 1 } else { i }].clone()));
    let mut problem = Problem::new();
    let (w, b) = (problem.feature_vector("w", rbf()), problem.scalar("b"));
    problem.minimize(w.norm_squared());
    problem.constrain("α", constraint!(times(&y, w.at(&points) + b) >= 1.0));
    assert_eq!(problem.solve_with(&Settings::new().tolerance(1e-3))?.status(), Status::Infeasible);
    Ok(())
}

/// From an arbitrary start, nearly each of the support vectors takes a step to come in.
#[test]
fn a_sample_says_where_a_large_nu_should_start() -> Result<()> {
    let (points, machine) = (rings_of(6000, 0.7).0, OneClass::new(Rbf::with_gamma(0.05)?).nu(0.3));
    let fit = machine.fit(&points)?;
    assert!(fit.support.len() >= 1800 && fit.statistics.iterations < 600, "{:?}", fit.statistics);
    assert!(machine.verify(&points, &fit.model)?.relative_gap < 1e-5);
    Ok(())
}

/// Dense rows of many features are read in bands, and wide sparse ones by postings, some of which are whole lines.
#[test]
fn pairs_of_wide_rows_reach_the_optimum_that_is_reported() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(2);
    let labels = Vec::from_iter((0..900).map(|i| i % 3));
    let dense = |&class: &u32| {
        Sample::sparse((0..200).map(|j| (j, 0.3 * (random.f64() - 0.5) + f64::from(j == class) / 4.0)))
    };
    let dense: Dataset = labels.iter().map(dense).collect::<Result<_>>()?;
    let sparse = |&class: &u32| {
        let words = [
            random.u32(class..5),
            random.u32(5..20),
            random.u32(20..200),
            random.u32(200..800),
            random.u32(800..2000),
        ];
        Sample::sparse(words.map(|word| (word, random.f64())))
    };
    let sparse: Dataset = labels.iter().map(sparse).collect::<Result<_>>()?;
    let gaussian = Standard::from(Rbf::with_gamma(0.5)?);
    for (points, kernel) in [(&dense, gaussian), (&sparse, gaussian), (&sparse, Standard::Linear)] {
        let block = kernel.block(points, points);
        let error =
            |i: usize| (block[(i, 7 * i % 900)] - kernel.evaluate(&points[i], &points[7 * i % 900])).abs();
        assert!((0..900).all(|i| error(i) < 1e-13));
        for tolerance in [1e-3, 1e-7] {
            let classifier = Classifier::new(kernel).cost(4.0).tolerance(tolerance);
            let fit = classifier.fit(points, &labels)?;
            let exact = classifier.verify(points, &labels, &fit.model)?;
            assert!(fit.status == Status::Optimal && exact.relative_gap <= tolerance, "{exact:?}");
            let reported = [fit.primal_objective, fit.dual_objective];
            assert_all_near(&reported, &[exact.primal_objective, exact.dual_objective], 1e-5);
        }
    }
    Ok(())
}

/// Nearly all the rows are support vectors, which are too many for chunking to keep.
#[test]
fn noisy_pairs_are_finished_by_the_working_set() -> Result<()> {
    let (points, labels) = (clouds(1500).0, Vec::from_iter((0..1500).map(|row| row / 500)));
    let classifier = Classifier::new(rbf());
    let fit = classifier.fit(&points, &labels)?;
    let exact = classifier.verify(&points, &labels, &fit.model)?;
    assert!(
        fit.status == Status::Optimal && fit.support.len() > 1400 && exact.relative_gap < 1e-3,
        "{exact:?}"
    );
    assert!(fit.dual_objective <= exact.primal_objective && exact.dual_objective <= fit.primal_objective);
    Ok(())
}
