//! Data, tables, ranges and models as files, and models under serde.

use crate::common::*;
use karush::Result;
use karush::format::DataReader;
use karush::format::libsvm::{self, ModelFile, Predictor, Ranges};
use karush::kernel::{Sigmoid, Standard};
use karush::prelude::*;
use karush::svm::{Classifier, Loss, OneClass, Regressor, Scaling};

#[test]
fn libsvm_data() -> Result<()> {
    let data = libsvm::parse_data("# title\n+1 qid:3 2147483647:2 0:1.5 # note\n\n-1.0\t7:0\n")?;
    assert_eq!((data.targets()?, data.largest_index), (&[1.0, -1.0][..], 2147483647));
    assert_eq!(libsvm::data_to_string(&data.points, data.targets()?)?, "1 0:1.5 2147483647:2\n-1\n");
    for broken in ["1:0.5", "1 1:nan", "1 0.5", "1 2:1 2:1", "1 -2:1", "1 2147483648:1", "1 1:"] {
        let error = libsvm::parse_data(&format!("1 1:1\n{broken}")).unwrap_err();
        assert!(error.to_string().starts_with("line 2: "), "{error}");
    }
    Ok(())
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() -> Result<()> {
    for text in [
        "1.5,2,a b\n-3,0,c",
        "\u{feff}x;y;kind\r\n1,5;2;a b\r\n\r\n-3;0;c\r\n;;\r\n",
        "Survey, 2024,,,\nsep=,\n\"x, cm\",y,kind,\n1.5, 2, \"a b\",\n-3,0,c,\n",
        "\"\"\t\"x\"\t\"y\"\t\"kind\"\n\"1\"\t1.5\t2\t\"a b\"\n\"2\"\t-3\t0\t\"c\"\n",
        "x,y,kind\n1,1.5,2,a b\n2,-3,0,c\n",
        "400,410,class\n1.5,2,a b\n-3,0,c\n",
        "x,2024,kind\n1.5,2,a b\n-3,0,c\n",
    ] {
        let data = DataReader::new().parse_table(text)?;
        assert_eq!(libsvm::data_to_string(&data.points, &[0.0; 2])?, "0 1:1.5 2:2\n0 1:-3\n", "{text}");
        assert_eq!(data.labels().unwrap(), ["a b", "c"], "{text}");
        assert!(data.targets().unwrap_err().to_string().contains("`a b`"));
    }
    Ok(())
}

#[test]
fn a_broken_table_is_refused_at_its_line() {
    for (row, cause) in [
        ("1;2", "2 columns"),
        ("1;2;3;4", "4 columns"),
        ("1;;3", "column `y`, a number is missing"),
        ("1;n/a;3", "expected a number"),
        ("1;2;NA", "label is missing"),
        ("1;2;#DIV/0!", "label is missing"),
        ("1.234;2;3", "decimal mark"),
        ("1;2;\"3", "quote"),
    ] {
        let error = DataReader::new()
            .parse_table(&format!("x;y;z\r\n0,5;1;1\r\n2;2;2\r\n\r\n{row}"))
            .unwrap_err()
            .to_string();
        assert!(error.starts_with("line 5: ") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_table_is_matched_to_the_columns_of_training() -> Result<()> {
    let reader =
        DataReader::new().expecting(DataReader::new().parse_table("x,y,kind\n1,2,3")?.columns.unwrap());
    for (text, has_labels) in [
        ("1,2,7", true),
        ("1,2", false),
        ("y,x\n2,1", false),
        ("kind,y,x\n7,2,1", true),
        ("id,x,y\n9,1,2", false),
        ("id,x,kind,y\n9,1,7,2", true),
    ] {
        let data = reader.parse_table(text)?;
        assert_eq!(
            (&data.points[0], data.labels().is_some()),
            (&Sample::dense([1.0, 2.0])?, has_labels),
            "{text}"
        );
    }
    assert!(
        ["1,2,3,7", "x,z,kind\n1,2,7", "x,kind\n1,7"].iter().all(|text| reader.parse_table(text).is_err())
    );
    Ok(())
}

fn outputs(file: &ModelFile, points: &Dataset) -> Result<String> {
    Ok(match &file.predictor {
        Predictor::Classifier(model) => {
            format!("{:?} {}", model.predict(points)?, model.predict_probabilities(points)?)
        }
        Predictor::Regressor(model) => format!("{} {:?}", model.predict(points)?, model.noise()),
        Predictor::OneClass(model) => model.decision_values(points)?.to_string(),
        _ => unreachable!(),
    })
}

#[test]
fn every_model_reads_back_and_predicts_the_same() -> Result<()> {
    let (points, _) = rings(0.7);
    let (labels, z) = (["# 1", "50% \"on\"", "é:\n", "7"].repeat(15), ring_targets(&points));
    for kernel in [
        Standard::Linear,
        Polynomial::new(3, 0.3, 1.0)?.into(),
        Rbf::with_gamma(0.7)?.into(),
        Sigmoid::new(0.1, -1.0)?.into(),
    ] {
        let scaling = Scaling::fit(&points, -1.0, 1.0)?;
        let mut classifier = ModelFile::new(
            Classifier::new(kernel)
                .allow_indefinite(true)
                .estimate_probabilities(true)
                .fit(&scaling.apply(&points)?, &labels)?
                .model
                .with_scaling(scaling),
        );
        classifier.columns = DataReader::new().header(true).parse_table("a b,,c%\n1,2,3")?.columns;
        let regressor = ModelFile::new(
            Regressor::new(kernel)
                .allow_indefinite(true)
                .cost(1.0)
                .nu(0.5)
                .estimate_noise(true)
                .fit(&points, &z)?
                .model,
        );
        for file in [
            classifier,
            regressor,
            ModelFile::new(OneClass::new(kernel).allow_indefinite(true).fit(&points)?.model),
        ] {
            let text = file.to_string();
            let copy: ModelFile = text.parse()?;
            assert_eq!(
                (copy.to_string(), outputs(&copy, &points)?),
                (text.clone(), outputs(&file, &points)?)
            );
            assert_eq!((&copy.scaling, &copy.columns), (&file.scaling, &file.columns));
            assert!(text[..=text.trim_end().rfind('\n').unwrap()].parse::<ModelFile>().is_err());
        }
    }
    Ok(())
}

/// The three functions are `x − 2`, `2x − 1` and `3x + 1`, each in favour of the first of its pair.
#[test]
fn a_model_means_what_libsvm_means() -> Result<()> {
    let header = "svm_type c_svc\nkernel_type linear\nnr_class 3\ntotal_sv 3\nrho 2 1 -1\nlabel 3 8 5\nnr_sv 1 1 1\nSV\n";
    let text = format!("{header}0.5 1 1:3\n-0.5 4 1:1\n-1 -1 1:1\n");
    let (file, points) = (text.parse::<ModelFile>()?, Dataset::from_rows([[2.5], [1.5], [-1.0]])?);
    let Predictor::Classifier(model) = &file.predictor else { panic!() };
    assert_eq!(model.decision_values(&points)?.row(0).transpose().as_slice(), [-0.5, -4.0, -8.5]);
    assert_eq!(model.predict(&points)?, ["3", "8", "5"]);
    assert_eq!(file.to_string(), text);
    Ok(())
}

#[test]
fn ranges_mean_what_svm_scale_means() -> Result<()> {
    let text = "y\n0 1\n10 30\nx\n-1 1\n1 -2 6\n3 0 4\n";
    let ranges: Ranges = text.parse()?;
    let scaled = ranges.features.apply(&libsvm::parse_data("0 2:9 3:3\n0 1:10")?.points)?;
    assert_eq!(libsvm::data_to_string(&scaled, &[0.0; 2])?, "0 1:-0.5 3:0.5\n0 1:2 3:-1\n");
    assert_eq!(ranges.to_string(), text);
    assert!(
        ["-1 1\n1 0 1\n", "x\n-1 1\n1 2 1\n", "x\n1 1\n"].iter().all(|text| text.parse::<Ranges>().is_err())
    );
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn models_pass_through_serde_and_are_checked() -> Result<()> {
    use karush::svm::{Classification, Model, Regression};

    let (points, y) = rings(0.7);
    let model = Classifier::new(Rbf::with_gamma(0.7)?)
        .estimate_probabilities(true)
        .fit(&points, &Vec::from_iter(y.iter().map(|&y| y > 0.0)))?
        .model;
    let text = serde_json::to_string(&model).unwrap();
    let read = |text: &str| serde_json::from_str::<Model<Rbf, Classification<bool>>>(text);
    assert_all_near(
        read(&text).unwrap().predict_probabilities(&points)?.as_slice(),
        model.predict_probabilities(&points)?.as_slice(),
        1e-14,
    );
    for (old, new) in [
        ("\"format_version\":2", "\"format_version\":4"),
        ("\"training\"", "\"other\""),
        ("\"cost\":1.0", "\"cost\":0.0"),
        ("\"hinge\"", "\"squared\""),
        ("\"gamma\":0.7", "\"gamma\":-1"),
        ("[false,true]", "[false]"),
        ("\"coefficients\":[[0,", "\"coefficients\":[[1,"),
    ] {
        assert!(text.contains(old) && read(&text.replace(old, new)).is_err(), "{old}");
    }

    let stored = r#"{"format_version": 1, "task": "regression", "kernel": "linear", "support_vectors": [[[1, 2.0]]],
        "coefficients": [[0, 0, 1.5]], "biases": [1.0], "nu": false, "calibration": {"noise": 0.25}}"#;
    let line: Model<Linear, Regression> = serde_json::from_str(stored).unwrap();
    assert_eq!((line.predict(&Dataset::from_rows([[2.0]])?)?[0], line.noise()), (7.0, Some(0.25)));
    Ok(())
}

#[test]
fn a_lone_column_may_have_decimal_commas_or_row_names() -> Result<()> {
    let reader = DataReader::new().expecting(DataReader::new().parse_table("x,y\n1,2")?.columns.unwrap());
    for text in ["x\n1,5\n2,5\n", ",x\n0,1.5\n1,2.5\n"] {
        let data = reader.parse_table(text)?;
        assert_eq!((data.points[1].feature(1), data.labels()), (2.5, None), "{text}");
    }
    let told = DataReader::new().header(true).label_column("1").parse_table("7,8\n5,6\n")?;
    assert_eq!((told.points[0].feature(1), told.targets()?), (6.0, &[5.0][..]));
    Ok(())
}

#[test]
fn a_model_that_has_lost_its_names_or_meets_other_data_is_refused() -> Result<()> {
    let data = DataReader::new().parse_table("x,kind\n0,a\n4,b\n")?;
    let mut file = ModelFile::new(Classifier::new(Linear).fit(&data.points, &data.labels().unwrap())?.model);
    file.columns = data.columns;
    let text = file.to_string();
    assert!(text[..text.find('#').unwrap()].parse::<ModelFile>().is_err());
    assert!(
        file.prepare(&libsvm::parse_data("1 1:2")?).is_ok()
            && file.prepare(&libsvm::parse_data("1 2:2")?).is_err()
    );
    Ok(())
}

#[test]
fn tables_as_pandas_and_numpy_write_them() -> Result<()> {
    for (text, names) in [
        ("0,1,2,0\n1.5,0,2,7\n", ["0", "1", "2"]),
        (",0,1,2,3\n0,1.5,0,2,7\n", ["0", "1", "2"]),
        (",Unnamed: 0,a,b,c,y\n0,0,1.5,False,2,7\n", ["a", "b", "c"]),
        ("# a,b,c,y\n1.5e+00,0.0e+00,2.0e+00,7.0e+00\n", ["a", "b", "c"]),
    ] {
        let data = DataReader::new().parse_table(text)?;
        assert_eq!((data.points.len(), &data.points[0]), (1, &Sample::dense([1.5, 0.0, 2.0])?), "{text}");
        assert_eq!(
            (data.targets()?, data.columns.clone().unwrap().features),
            (&[7.0][..], names.map(String::from).into())
        );
    }
    assert_eq!(DataReader::new().parse_table("0,1,2,0\n5,0,2,1\n")?.points.len(), 2);
    Ok(())
}

#[test]
fn a_mark_that_may_group_thousands_must_be_named() -> Result<()> {
    let second =
        |reader: DataReader, text: &str| reader.parse_table(text).map(|data| data.points[1].feature(1));
    for (text, mark, other) in [("a\ty\n100\t0\n1,137\t1\n", ',', '.'), ("a;y\n100;0\n1.137;1\n", '.', ',')] {
        assert!(second(DataReader::new(), text).unwrap_err().to_string().contains("thousands"));
        assert_eq!(second(DataReader::new().decimal_mark(mark), text)?, 1.137);
        assert_eq!(second(DataReader::new().decimal_mark(other), text)?, 1137.0);
        assert_eq!(second(DataReader::new(), &text.replace("100", &format!("0{mark}100")))?, 1.137);
    }
    for grouped in [
        "a,y\n\"1,000\",0\n\"-1,234,567.5\",1\n",
        "a;y\n1.000;0\n-1.234.567,5;1\n",
        "a;y\n1;0\n−1\u{a0}234\u{a0}567,5;1\n",
    ] {
        assert_eq!(second(DataReader::new(), grouped)?, -1234567.5, "{grouped}");
    }
    assert!(
        second(DataReader::new(), "a,y\n1.5,0\n\"1,234\",1\n")
            .unwrap_err()
            .to_string()
            .contains("--decimal-mark")
    );
    assert!(second(DataReader::new().decimal_mark('.'), "a;y\n1;0\n1,5;1\n").is_err());
    Ok(())
}

#[test]
fn an_empty_column_of_labels_is_missing_in_training_and_absent_in_prediction() -> Result<()> {
    let text = "a,b,kind\n1,2,\n3,4,\n";
    assert_eq!(DataReader::new().parse_table(text).unwrap_err().to_string(), "line 2: the label is missing");
    let columns = DataReader::new().parse_table("b,a,kind\n0,0,x\n")?.columns.unwrap();
    let data = DataReader::new().expecting(columns).parse_table(text)?;
    assert_eq!((data.labels(), &data.points[1]), (None, &Sample::dense([4.0, 3.0])?));
    Ok(())
}

#[test]
fn names_and_labels_are_the_same_in_any_case_or_encoding_of_accents() -> Result<()> {
    let first = DataReader::new().parse_table("größe,kind\n1,café noir\n")?;
    let second = DataReader::new()
        .expecting(first.columns.clone().unwrap())
        .parse_table("kind,GRO\u{308}SSE\ncafe\u{301}\u{a0}noir,1\n")?;
    assert_eq!((second.labels(), &second.points[0]), (first.labels(), &first.points[0]));
    Ok(())
}

#[test]
fn a_scaling_is_applied_exactly_once() -> Result<()> {
    let raw = Dataset::from_rows([[100.0], [300.0]])?;
    let scaling = Scaling::fit(&raw, -1.0, 1.0)?;
    let mut file = ModelFile::new(Classifier::new(Linear).fit(&scaling.apply(&raw)?, &[0, 1])?.model);
    file.scaling = Some(scaling.clone());
    let values = |file: &ModelFile, points: &Dataset| {
        let Predictor::Classifier(model) = &file.predictor else { panic!() };
        model.decision_values(points)
    };
    // Only the file has been told the scaling, and the model knows just that there was one.
    let new = Dataset::from_rows([[250.0], [0.0]])?;
    assert!(values(&file, &new).unwrap_err().to_string().contains("with_scaling"));
    assert_all_near(values(&file, &file.scale(&new)?)?.as_slice(), &[0.5, -2.0], 1e-9);

    let read: ModelFile = file.to_string().parse()?;
    let scaled = read.scale(&new)?;
    let mixed = Dataset::from(vec![scaled[0].clone(), new[1].clone()]);
    for points in [new.clone(), read.scale(&scaled)?, scaled, scaling.apply(&new)?, mixed] {
        assert_all_near(values(&read, &points)?.as_slice(), &[0.5, -2.0], 1e-9);
    }
    let Predictor::Classifier(model) = read.predictor else { panic!() };
    assert_eq!(model.predict(model.support_vectors())?, ["0", "1"]);
    assert!(model.trainer().unwrap().verify(&raw, &["0".into(), "1".into()], &model)?.relative_gap < 1e-6);
    Ok(())
}

#[test]
fn a_plain_file_keeps_the_width_within_libsvms_format() -> Result<()> {
    for (rows, first_vector) in [
        ([[1.0, 0.0, 0.0], [-1.0, 0.0, 0.0]], "0.5 1:1 +3:0"),
        ([[0.0, 0.0, 1.0], [0.0, 0.0, -1.0]], "0.5 +3:1"),
    ] {
        let text = ModelFile::new(Classifier::new(Linear).fit(&Dataset::from_rows(rows)?, &[1, 2])?.model)
            .to_string();
        assert!(text.contains(&format!("SV\n{first_vector}\n")) && !text.contains('#'), "{text}");
        let Predictor::Classifier(model) = text.parse::<ModelFile>()?.predictor else { panic!() };
        assert_eq!(model.predict(&Dataset::from_rows(rows)?)?, ["1", "2"]);
        assert!(
            model.predict(&Dataset::from_rows([[1.0; 2]])?).is_err()
                && model.predict(&Dataset::from_rows([[1.0; 4]])?).is_err()
        );
    }
    Ok(())
}

#[test]
fn a_file_records_a_loss_that_its_header_cannot_name() -> Result<()> {
    let (points, y) = rings(0.7);
    let text = ModelFile::new(
        Classifier::new(Linear).logistic().cost(3.0).class_weight(1.0, 2.0).fit(&points, &y)?.model,
    )
    .to_string();
    let file: ModelFile = text.parse()?;
    let parameters = file.predictor.parameters().unwrap();
    assert_eq!(
        (parameters.loss, parameters.cost, &parameters.class_weights[..]),
        (Loss::Logistic, Some(3.0), &[1.0, 2.0][..])
    );
    for (old, new) in [
        ("logistic", "squared"),
        ("logistic", "logistic 2"),
        ("cost 3", "cost -3"),
        ("weights 1 2", "weights 1"),
        ("# cost 3\n", ""),
    ] {
        assert!(text.contains(old) && text.replace(old, new).parse::<ModelFile>().is_err(), "{new}");
    }
    Ok(())
}

#[test]
fn a_model_or_ranges_without_the_last_line_end_are_cut() {
    let model = "svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 1\nSV\n1 1:125\n";
    let ranges = "x\n-1 1\n1 0 125\n";
    for end in ["\n", "\r\n", "\r"] {
        assert!(
            model.replace('\n', end).parse::<ModelFile>().is_ok()
                && ranges.replace('\n', end).parse::<Ranges>().is_ok()
        );
    }
    let refusals = [
        model[..model.len() - 2].parse::<ModelFile>().unwrap_err(),
        ranges[..ranges.len() - 2].parse::<Ranges>().unwrap_err(),
    ];
    for (refusal, line) in refusals.iter().zip([7, 3]) {
        assert_eq!(
            refusal.to_string(),
            format!("line {line}: the last line has no end, so the file may be truncated")
        );
    }
}

#[test]
fn a_row_of_numbers_is_a_header_only_if_it_cannot_be_data() {
    for (text, has_header) in [
        (",0,1,2\n0,7,8,9\n1,4,4,6\n", Some(true)),
        (",0,0\n0,7,8\n1,4,4\n", Some(true)),
        (",2020,2021\n0,7,8\n1,4,4\n", Some(true)),
        ("0,1,2\n0.5,3,1\n2,4.5,0\n", Some(true)),
        ("1990,2000,2010\n0.5,3,1\n2,4.5,0\n", Some(true)),
        ("0,1,2,3,4,5\n9,0,0,7,1,1\n0,3,3,2,8,0\n", Some(true)),
        ("0,1,2\n7,8,3\n9,4,6\n", None),
        ("2021,2022,2023\n7,8,3\n9,4,6\n", None),
        ("0,1,2\n1,2,3\n2,3,4\n", Some(false)),
        ("0,1,2\n0,0,2\n3,2,1\n", Some(false)),
        ("0,1\n1.5,0\n2.5,1\n", Some(false)),
        ("2001,2002,1\n1990,1995,0\n2010,2020,1\n", Some(false)),
    ] {
        match DataReader::new().parse_table(text) {
            Ok(data) => {
                assert_eq!(Some(data.layout.unwrap().has_header), has_header, "{text}");
                assert_eq!(data.points.len(), if has_header == Some(true) { 2 } else { 3 });
            }
            Err(error) => {
                assert!(has_header.is_none() && error.to_string().contains("--header yes"), "{text}{error}")
            }
        }
    }
}

#[cfg(feature = "cli")]
#[test]
fn the_program_says_how_it_read_a_table_and_can_be_overruled() {
    let desk = crate::common::desk::Desk::with(&[
        ("sheet.csv", "Survey\n;x;y;kind\n7;1,5;2;a\n8;3;0;b\n"),
        ("bars.csv", "1|2|3|4\nid|x|y|kind\n7|1.5|2|a\n8|3|0|b\n"),
    ]);
    assert_eq!(
        desk.run("svm train sheet.csv first", 0).1,
        "karush: sheet.csv: read 2 rows of 2 features; a header (--header); labels in column 4, `kind` (--label-column); \
         1 title row left out (--title-rows); 1 column of row names left out (--row-name-columns); \
         cells parted by ';' (--separator); decimal commas (--decimal-mark)\n"
    );
    assert_eq!(
        desk.run("svm train -q --separator | --title-rows 1 --row-name-columns 1 bars.csv second", 0).1,
        ""
    );
    assert_eq!(desk.get("first"), desk.get("second"));
}

#[cfg(feature = "cli")]
#[test]
fn bad_bytes_are_refused_in_labels_and_headings_only() {
    let desk = crate::common::desk::Desk::new();
    let put = |name: &str, bytes: &[u8]| std::fs::write(desk.path(name), bytes).unwrap();
    put("labels.csv", b"x,kind\n1,a\n2,r\xe9\n3,r\xe8\n");
    put("heading.csv", b"Title\nl\xe4nge,y,kind\n1,1,a\n2,2,b\n");
    for (name, line) in [("labels", 3), ("heading", 2)] {
        let message = desk.run(&format!("svm train {name}.csv model"), 2).1;
        assert!(
            message.contains(&format!("{name}.csv:{line}")) && message.contains("--encoding"),
            "{message}"
        );
    }
    desk.run("svm train --encoding latin1 labels.csv model", 0);
    assert!(desk.get("model").contains("# label ré\n# label rè\n"));
    put("title.csv", b"Donn\xe9es\nx,y,kind\n1,1,caf\xc3\xa9\n2,2,b\n");
    desk.run("svm train title.csv model", 0);
    assert!(desk.get("model").contains("# label café\n"));
    put("comment.txt", b"# donn\xe9es\r1 1:1\r\n-1 1:2\n");
    assert_eq!(desk.json("svm train comment.txt model", 0)["support_vectors"], 2);
}
