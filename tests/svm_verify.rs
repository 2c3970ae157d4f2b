//! The gap of models from elsewhere, against values worked by hand and those of training.

use crate::common::*;
use karush::format::libsvm::{ModelFile, Predictor};
use karush::kernel::Standard;
use karush::prelude::*;
use karush::svm::{Classifier, Fit, Mismatch, OneClass, Regressor, Verification};

/// A linear C-SVC as LIBSVM writes it. Class 1 has the first support vector, and class −1 the second.
fn model_text(rho: f64, vectors: &str) -> String {
    format!(
        "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho {rho}\nlabel 1 -1\nnr_sv 1 1\nSV\n{vectors}\n"
    )
}

fn audit(cost: f64, rows: &[(&str, f64)], rho: f64, vectors: &str) -> Verification {
    let file: ModelFile = model_text(rho, vectors).parse().unwrap();
    let Predictor::Classifier(model) = file.predictor else { unreachable!() };
    let points = Dataset::from_rows(rows.iter().map(|row| [row.1])).unwrap();
    let labels = Vec::from_iter(rows.iter().map(|row| row.0.to_owned()));
    Classifier::new(Standard::Linear).cost(cost).verify(&points, &labels, &model).unwrap()
}

const PAIR: [(&str, f64); 2] = [("1", 1.0), ("-1", -1.0)];

#[test]
fn the_objectives_are_those_of_the_models_own_numbers() {
    // With both α at 1/4, w is 1/2. The primal is 1/8 + 3(1/2 + 1/2), and the dual 1/2 − 1/8.
    let found = audit(3.0, &PAIR, 0.0, "0.25 1:1\n-0.25 1:-1");
    assert_all_near(&[found.primal_objective, found.dual_objective, found.gap], &[3.125, 0.375, 2.75], 1e-9);
    assert_near(found.relative_gap, 0.88, 1e-9);
    // The optimal w of 1, with a bias that costs 3·0.5.
    let found = audit(3.0, &PAIR, 0.5, "0.5 1:1\n-0.5 1:-1");
    assert_all_near(&[found.primal_objective, found.dual_objective], &[2.0, 0.5], 1e-9);
}

#[test]
fn rounded_features_costs_and_repeated_rows_are_matched() {
    let rows = [("1", 1.000000004), ("-1", -1.0), ("1", 0.999999999), ("-1", -1.0)];
    // Each α is twice C, as a single-precision number: the sum of two rows'.
    let found = audit(0.1, &rows, 0.0, "0.200000003 1:1\n-0.200000003 1:-1");
    assert_eq!(found.mismatch, None);
    assert_all_near(&[found.primal_objective, found.dual_objective], &[0.32, 0.32], 1e-7);
}

#[test]
fn a_model_of_other_data_or_settings_has_no_bound() {
    let optimal = "0.5 1:1\n-0.5 1:-1";
    let found = audit(0.25, &PAIR, 0.0, optimal);
    assert!(matches!(
        found.mismatch,
        Some(Mismatch::Coefficient { row: 0, value: -0.5, limits: (-0.25, 0.0), .. })
    ));
    assert_eq!((found.dual_objective, found.relative_gap), (f64::NEG_INFINITY, f64::INFINITY));
    let mismatch = |rows: &[(&str, f64)], vectors: &str| audit(1.0, rows, 0.0, vectors).mismatch.unwrap();
    assert!(matches!(mismatch(&PAIR, "-0.5 1:1\n0.5 1:-1"), Mismatch::Coefficient { .. }));
    assert!(matches!(
        mismatch(&PAIR, "0.5 1:1\n-0.25 1:-1"),
        Mismatch::Sum { found: -0.25, needed: 0.0, .. }
    ));
    assert!(matches!(mismatch(&PAIR, "0.5 1:1\n-0.5 1:-2"), Mismatch::SupportVector { index: 1, .. }));
    assert!(matches!(
        mismatch(&[("1", -1.0), ("-1", 1.0)], optimal),
        Mismatch::SupportVector { index: 0, .. }
    ));
    assert_eq!(mismatch(&[("1", 1.0), ("2", -1.0)], optimal), Mismatch::Classes);
}

#[track_caller]
fn assert_agrees<M>(fit: &Fit<M>, found: Verification) {
    assert_eq!(found.mismatch, None);
    assert_all_near(
        &[found.primal_objective, found.dual_objective],
        &[fit.primal_objective, fit.dual_objective],
        1e-5,
    );
    assert!((-1e-9..1e-5).contains(&found.relative_gap), "{found:?}");
}

#[test]
fn every_machine_has_the_objectives_of_its_training() {
    // Each point comes twice, with another weight and target.
    let (once, sides) = rings(0.6);
    let points: Dataset = once.iter().chain(once.iter()).cloned().collect();
    let weights = tabulate(points.len(), |i| (i % 7.0) / 2.0);
    let labels = Vec::from_iter(
        points.iter().zip(sides.iter().cycle()).map(|(x, &y)| if x.feature(1) > 1.0 { 0.0 } else { y }),
    );
    let (targets, kernel) = (ring_targets(&points), Rbf::with_gamma(1.0).unwrap());

    let base = Classifier::new(kernel)
        .cost(2.0)
        .class_weight(1.0, 3.0)
        .sample_weights(weights.clone())
        .tolerance(1e-8);
    let own = base.clone().own_primal(|problem, terms| {
        let b = problem.scalar("b");
        let losses = square(hinge(times(terms.targets, &terms.values + b)));
        problem.minimize(3.0 * &terms.norm_squared + dot(terms.sample_weights, losses));
        b.to_expr()
    });
    for trainer in [base.clone().hard_margin(), base.clone().nu(0.1), base.clone().logistic(), own, base] {
        let fit = trainer.fit(&points, &labels).unwrap();
        assert_agrees(&fit, trainer.verify(&points, &labels, &fit.model).unwrap());
    }
    let base = Regressor::new(kernel).cost(2.0).sample_weights(weights.clone()).tolerance(1e-8);
    for trainer in [base.clone().nu(0.4), base.clone().nu(1.0), base.clone().ridge(), base.clone()] {
        let fit = trainer.fit(&points, &targets).unwrap();
        assert_agrees(&fit, trainer.verify(&points, &targets, &fit.model).unwrap());
    }
    let tube = base.fit(&points, &targets).unwrap().model;
    for other in [base.clone().nu(0.4), base.ridge()] {
        assert_eq!(other.verify(&points, &targets, &tube).unwrap().mismatch, Some(Mismatch::Machine));
    }
    let trainer = OneClass::new(kernel).nu(0.3).sample_weights(weights).tolerance(1e-8);
    let fit = trainer.fit(&points).unwrap();
    assert_agrees(&fit, trainer.verify(&points, &fit.model).unwrap());
    assert!(matches!(
        trainer.nu(0.4).verify(&points, &fit.model).unwrap().mismatch,
        Some(Mismatch::Sum { .. })
    ));
}

#[cfg(feature = "cli")]
#[test]
fn the_program_takes_the_kernel_and_the_scaling_from_the_model() {
    let files = [
        ("pair.txt", "1 1:1\n-1 1:-1\n"),
        ("pair.model", &model_text(0.0, "0.5 1:1\n-0.5 1:-1")),
        ("gram.txt", "1 0:1 1:1 2:-1\n-1 0:2 1:-1 2:1\n"),
        ("gram.model", &model_text(0.0, "0.5 0:1\n-0.5 0:2").replace("linear", "precomputed")),
        ("pets.csv", "size,kind\n100,cat\n120,cat\n400,dog\n450,dog\n900,pony\n950,pony\n"),
    ];
    let desk = crate::common::desk::Desk::with(&files);
    let run = |arguments: &str, status: i32| desk.report(&format!("svm {arguments}"), status);
    for (name, is_assumed) in [("pair", false), ("gram", true)] {
        let (report, _) = run(&format!("verify --json {name}.txt {name}.model"), 0);
        assert!(report["verified"] == true && report["dual_objective"] == 0.5);
        assert_eq!(report["assumes_semidefinite"], is_assumed);
    }
    let (report, message) = run("verify --json -w-1 0.25 pair.txt pair.model", 1);
    assert!(report["verified"] == false && report["gap"].is_null() && message.contains("row number 2"));
    assert!(run("verify -t 2 pair.txt pair.model", 2).1.contains("-t 2 contradicts the model"));
    assert!(run("verify -s 3 pair.txt pair.model", 2).1.contains("-s 3 contradicts the model"));

    run("tune -c 2 -g 1 -v 2 pets.csv pets.model", 0);
    run("verify pets.csv pets.model", 0);
    run("verify -c 2 -g 1 pets.csv pets.model", 0);
    run("verify -c 20 pets.csv pets.model", 1);
    run("verify -c 2 -g 2 pets.csv pets.model", 2);
}

#[cfg(feature = "cli")]
#[test]
fn the_program_needs_no_flags_for_its_own_models() {
    let (points, y) = rings(0.7);
    let rows = points.iter().zip(&y).map(|(x, y)| format!("{},{},{y}\n", x.feature(1), x.feature(2)));
    let text = karush::format::libsvm::data_to_string(&points, &y).unwrap();
    let desk =
        crate::common::desk::Desk::with(&[("rows.csv", &String::from_iter(rows)), ("rows.txt", &text)]);
    for flags in [
        "-s 0 -c 8",
        "-s 0 -c 2 -w-1 0.25",
        "-s 1 -n 0.7",
        "-s 2 -n 0.2",
        "-s 3 -c 4 -p 0.5",
        "-s 4 -c 4 -n 0.2",
        "-s 5 -c 8",
        "-s 6 -c 8",
    ] {
        for data in ["rows.csv", "rows.txt"] {
            desk.run(&format!("svm train -e 1e-6 {flags} {data} model"), 0);
            let report = desk.json(&format!("svm verify {data} model"), 0);
            let is_recorded = desk.get("model").contains("# loss");
            assert_eq!(is_recorded, data == "rows.csv" || flags >= "-s 5");
            assert_eq!(report["flags_implied"], !is_recorded);
            // An implied ε is only as exact as the model.
            let exact = flags.split(" -p").next().unwrap();
            assert!(report["flags"].as_str().unwrap().starts_with(exact), "{flags}: {report}");
        }
    }
    // No setting excuses a model that is not optimal, and one that is given is not second-guessed.
    desk.run("svm train -c 8 rows.txt model", 0);
    desk.run("svm verify -c 1 rows.txt model", 1);
    desk.put(
        "model",
        &desk
            .get("model")
            .lines()
            .map(|line| if line.starts_with("rho") { "rho 3\n".into() } else { format!("{line}\n") })
            .collect::<String>(),
    );
    desk.run("svm verify rows.txt model", 1);
}
