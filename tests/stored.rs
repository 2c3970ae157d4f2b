//! Files that a release wrote keep opening, whole. `tests/stored/N` holds those of format version N, and is never edited.

use std::fs;
use std::path::PathBuf;

use crate::common::*;
use karush::format::libsvm::{ModelFile, Predictor, Ranges};
use karush::format::{self, DataReader, solution};
use karush::prelude::*;
use karush::svm::Loss;
use karush::{ClaimKind, Result};

/// In the folder of version 1, unless the name starts with another.
fn path(name: &str) -> PathBuf {
    let (version, name) = name.split_once('/').unwrap_or(("1", name));
    [env!("CARGO_MANIFEST_DIR"), "tests", "stored", version, name].iter().collect()
}

fn text(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap().replace('\r', "")
}

/// A model, which must write itself as it was stored.
fn model(name: &str) -> Result<ModelFile> {
    let file = ModelFile::read(path(name))?;
    assert_eq!(file.to_string(), text(name));
    Ok(file)
}

fn at(x: f64) -> Dataset {
    Dataset::from_rows([[x]]).unwrap()
}

#[test]
fn solutions_and_rays() -> Result<()> {
    let kinds = [
        ("optimal", ClaimKind::Optimal),
        ("infeasible", ClaimKind::Infeasible),
        ("unbounded", ClaimKind::Unbounded),
    ];
    for (name, kind) in kinds {
        let problem = format::read(path(&format!("{name}.lp")))?;
        let found = problem.verify(&solution::read(path(&format!("{name}.json")), &problem)?, 1e-12)?;
        assert!(found.is_verified && found.kind == kind, "{found}");
        assert_eq!(found.solution.map(|best| best.objective()), (kind == ClaimKind::Optimal).then_some(9.0));
    }
    Ok(())
}

#[test]
fn a_plain_classifier() -> Result<()> {
    let Predictor::Classifier(model) = model("plain.model")?.predictor else { panic!() };
    assert_eq!(model.predict(&at(2.5))?, ["1"]);
    assert_near(model.decision_values(&at(2.5))?[0], -0.5, 1e-6);
    Ok(())
}

#[test]
fn a_classifier_with_names_a_scaling_and_probabilities() -> Result<()> {
    let file = model("tuned.model")?;
    let reader = DataReader::new().expecting(file.columns.clone().unwrap());
    let points = file.prepare(&reader.parse_table("id,width in cm\n7,2.5\n")?)?;
    let Predictor::Classifier(model) = file.predictor else { panic!() };
    assert_eq!(model.predict(&points)?, ["very high"]);
    assert_eq!([model.decision_values(&points)?[0], model.decision_values(&at(2.5))?[0]], [0.5; 2]);
    assert_eq!((model.width(), model.parameters()), (Some(1), None));
    let odds = (0.5 * 0.6410214163426297_f64).exp();
    assert_near(model.predict_probabilities(&points)?[1], odds / (1.0 + odds), 1e-12);
    Ok(())
}

#[test]
fn a_regression_and_a_one_class_machine() -> Result<()> {
    let Predictor::Regressor(line) = model("regression.model")?.predictor else { panic!() };
    assert_eq!((line.predict(&at(2.0))?[0], line.noise()), (20.0, Some(20.0)));
    let Predictor::OneClass(bump) = model("one_class.model")?.predictor else { panic!() };
    assert_near(bump.decision_values(&at(1.0))?[0], (-0.25_f64).exp() - 0.5 * (1.0 + (-1.0_f64).exp()), 1e-7);
    Ok(())
}

#[test]
fn models_with_their_parameters_or_their_width() -> Result<()> {
    let Predictor::Classifier(tuned) = model("2/tuned.model")?.predictor else { panic!() };
    let parameters = tuned.parameters().unwrap();
    assert_eq!(
        (parameters.loss, parameters.cost, &parameters.class_weights[..]),
        (Loss::Hinge, Some(8.0), &[1.0, 2.5][..])
    );
    assert_eq!(tuned.decision_values(&at(2.5))?[0], 0.5);
    let Predictor::Regressor(tube) = model("2/regression.model")?.predictor else { panic!() };
    assert_eq!(tube.parameters().unwrap().loss, Loss::EpsilonInsensitive(0.25));
    let Predictor::Classifier(plain) = model("2/plain.model")?.predictor else { panic!() };
    assert_eq!(plain.width(), Some(3));
    Ok(())
}

#[test]
fn a_linear_model_with_a_remainder() -> Result<()> {
    let Predictor::Regressor(line) = model("3/linear.model")?.predictor else { panic!() };
    assert_eq!(line.predict(&at(2.0))?[0], 7.5);
    for (good, bad) in [("remainder 0", "remainder 1"), ("type linear", "type rbf\ngamma 1")] {
        let refusal = text("3/linear.model").replace(good, bad).parse::<ModelFile>().unwrap_err();
        assert!(refusal.to_string().contains("a remainder needs"), "{refusal}");
    }
    Ok(())
}

#[test]
fn ranges() -> Result<()> {
    let ranges = Ranges::read(path("table.ranges"))?;
    assert_eq!(ranges.to_string(), text("table.ranges"));
    assert_eq!(ranges.features.apply(&at(3.0))?[0].feature(1), 0.5);
    assert_eq!(ranges.targets.unwrap().apply(&at(15.0))?[0].feature(1), 0.25);
    assert_eq!(ranges.columns.unwrap().features, ["width in cm"]);
    Ok(())
}

#[test]
fn a_later_version_is_refused_as_that() -> Result<()> {
    let later = text("tuned.model").replace("# karush 1", "# karush 4");
    assert!(later.parse::<ModelFile>().unwrap_err().to_string().contains("later release"));
    let later = text("optimal.json").replace("\"format_version\":1", "\"format_version\":2");
    let refusal = solution::parse(&later, &format::read(path("optimal.lp"))?).unwrap_err();
    assert!(refusal.to_string().contains("reads up to 1"), "{refusal}");
    Ok(())
}

#[cfg(feature = "serde")]
mod under_serde {
    use karush::format::solution::Record;
    use karush::kernel::{Laplacian, Sigmoid, Standard};
    use karush::svm::{Classification, Model, Novelty, Regression, Scaling};
    use serde::Serialize;
    use serde::de::DeserializeOwned;
    use serde_json::Value;

    use super::*;

    /// A value, which must write itself as it was stored.
    fn read<T: Serialize + DeserializeOwned>(name: &str) -> T {
        let value: T = serde_json::from_str(&text(name)).unwrap();
        assert_eq!(serde_json::to_string(&value).unwrap(), text(name).trim());
        value
    }

    #[test]
    fn models() -> Result<()> {
        let classifier: Model<Linear, Classification<String>> = read("classifier.json");
        assert_eq!(classifier.predict(&at(2.5))?, ["high"]);
        assert_near(classifier.predict_probabilities(&at(2.5))?[1], 1.0 / (1.0 + (-1.0_f64).exp()), 1e-12);
        let regressor: Model<Polynomial, Regression> = read("regressor.json");
        assert_eq!(
            (regressor.predict(&at(1.0))?[0], regressor.noise(), regressor.has_nu()),
            (7.0, Some(0.25), true)
        );
        let one_class: Model<Standard, Novelty> = read("one_class.json");
        assert_near(one_class.decision_values(&at(1.0))?[0], (-0.25_f64).exp() - 0.75, 1e-12);
        Ok(())
    }

    #[test]
    fn a_model_with_its_training() -> Result<()> {
        let model: Model<Linear, Classification<String>> = read("2/classifier.json");
        assert_eq!((model.decision_values(&at(2.5))?[0], model.width()), (0.5, Some(1)));
        assert_eq!(
            model.parameters().map(|parameters| (parameters.loss, parameters.cost)),
            Some((Loss::Hinge, Some(8.0)))
        );
        Ok(())
    }

    #[test]
    fn one_class_with_probabilities() -> Result<()> {
        let model: Model<Standard, Novelty> = read("3/one_class.json");
        // The value at 1 is 0.029, which is past six marks.
        assert_eq!(model.predict_probabilities(&at(1.0))?[0], 0.6);
        Ok(())
    }

    #[test]
    fn a_model_with_a_remainder() -> Result<()> {
        assert_eq!(read::<Model<Linear, Regression>>("4/regressor.json").predict(&at(2.0))?[0], 7.5);
        let beyond = text("4/regressor.json").replace(r#""remainders":[[0"#, r#""remainders":[[1"#);
        assert!(serde_json::from_str::<Model<Linear, Regression>>(&beyond).is_err());
        Ok(())
    }

    /// As formats that name no fields store them.
    #[test]
    fn models_as_sequences() -> Result<()> {
        let fields = r#""regression", "linear", [[[1, 2.0]]], [[0, 0, 1.5]], [1.0], false, "none""#;
        for (text, width) in
            [(format!("[1, {fields}]"), None), (format!("[2, {fields}, [null, 1, null]]"), Some(1))]
        {
            let line: Model<Linear, Regression> = serde_json::from_str(&text).unwrap();
            assert_eq!((line.predict(&at(2.0))?[0], line.width()), (7.0, width));
        }
        Ok(())
    }

    #[test]
    fn scalings_and_the_other_kernels() -> Result<()> {
        assert_eq!(read::<Scaling>("scaling.json"), Scaling::from_ranges([(1, 0.0, 4.0)], -1.0, 1.0)?);
        let kernels = (Sigmoid::new(0.5, -1.0)?, Laplacian::with_gamma(2.0)?, Standard::Precomputed);
        assert_eq!(read::<(Sigmoid, Laplacian, Standard)>("kernels.json"), kernels);
        Ok(())
    }

    #[test]
    fn a_later_version_is_refused_before_its_fields() {
        let refusal = serde_json::from_str::<Model<Linear, Regression>>(r#"{"format_version":5,"task":7}"#);
        assert!(refusal.unwrap_err().to_string().contains("reads up to 4"));
    }

    #[test]
    fn a_new_solution_has_the_stored_keys_and_reads_back() -> Result<()> {
        let (folder, problem) = (tempfile::tempdir().unwrap(), format::read(path("optimal.lp"))?);
        let file = folder.path().join("new.json");
        Record::new(&problem.solve()?).write(&file)?;
        assert!(problem.verify(&solution::read(&file, &problem)?, 1e-12)?.is_verified);
        let [new, old]: [Value; 2] =
            [fs::read_to_string(file).unwrap(), text("optimal.json")].map(|text| text.parse().unwrap());
        assert!(old.as_object().unwrap().keys().all(|key| key == "certified" || new.get(key).is_some()));
        Ok(())
    }
}
