//! The program, as a user runs it.
#![cfg(feature = "cli")]

use crate::common::desk::Desk;
use crate::common::*;
use serde_json::Value;

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

#[test]
fn solve_reports_shadow_prices_in_either_sense() {
    let desk = Desk::new();
    let most = desk.json("solve workshop.mps -o answer.json", 0);
    assert_eq!(
        (&most["status"], &most["row_names"][1], &most["column_names"][0]),
        (&"optimal".into(), &"hours".into(), &"chairs".into())
    );
    assert_all_near(&numbers(&most["x"]), &[24.0, 14.0], 1e-6);
    assert_all_near(&numbers(&most["row_duals"]), &[1.0, 4.0, 0.0], 1e-6);
    assert_eq!(serde_json::from_str::<Value>(&desk.get("answer.json")).unwrap(), most);

    let least = desk.json("solve dispatch.lp", 0);
    assert_all_near(&numbers(&least["row_duals"]), &[54.0, -24.0], 1e-6);
    assert_all_near(&numbers(&least["column_duals"]), &[0.0, 0.0, -5.0], 1e-5);
    let (summary, log) = desk.run("solve dispatch.lp -v", 0);
    assert!(summary.starts_with("status          optimal") && log.starts_with("iter"), "{summary}{log}");
}

#[test]
fn rays_and_limits_have_their_exit_statuses() {
    let desk = Desk::new();
    desk.put("none.lp", "max\n x\nst\n floor: x >= 2\nbounds\n x <= 1\nend");
    let none = desk.json("solve none.lp", 0);
    assert_eq!((&none["status"], &none["objective"]), (&"infeasible".into(), &Value::Null));
    let (row, column) = (numbers(&none["row_duals"])[0], numbers(&none["column_duals"])[0]);
    assert!(row > 0.0 && column == -row);
    let explained = desk.run("solve none.lp --explain --method admm", 0).0;
    assert!(
        explained.contains("x ≤ 1\n")
            && explained.contains("floor (≥)\n")
            && explained.contains("1.0000000e0 ≤ 0"),
        "{explained}"
    );
    desk.put("crossed.lp", "min\n x\nbounds\n x <= -1\nend");
    assert!(desk.run("solve crossed.lp", 0).0.contains("lower limit of x is above"));
    desk.put("endless.lp", "max\n x\nend");
    assert!(numbers(&desk.json("solve endless.lp", 0)["x"])[0] > 0.0);
    assert!(desk.run("solve endless.lp --explain", 0).0.contains("run away"));
    assert_eq!(desk.json("solve dispatch.lp --max-iter 1", 1)["status"], "iteration_limit");
    assert_eq!(desk.json("solve dispatch.lp --time-limit 0", 1)["status"], "time_limit");
}

#[test]
fn every_command_that_certifies_encloses_the_optimum() {
    let desk = Desk::new();
    let bounds = |report: &Value| ["lower", "upper"].map(|side| report["certified"][side].as_f64().unwrap());
    for command in ["solve dispatch.lp -o answer.json", "verify dispatch.lp answer.json"] {
        let [lower, upper] = bounds(&desk.json(&format!("{command} --certify"), 0));
        assert!(lower <= 5290.0 && 5290.0 <= upper && upper - lower < 1e-3, "{command}: {lower} {upper}");
    }
    // Two points at distance 2 have the margin 1, and so the objective ½.
    desk.put("pair.txt", "1 1:1\n-1 1:-1\n");
    let [lower, upper] = bounds(&desk.json("svm train -t 0 --certify pair.txt pair.model", 0));
    assert!(lower <= 0.5 && 0.5 <= upper && upper - lower < 1e-2, "{lower} {upper}");
    desk.put("none.lp", "max\n x\nst\n floor: x >= 2\nbounds\n x <= 1\nend");
    assert_eq!(desk.json("solve none.lp --certify", 0)["certified"]["proved"], "infeasible");
}

#[test]
fn the_examples_in_the_help_run_and_the_completions_know_the_flags() {
    let desk = Desk::new();
    desk.put("plan.mps", &desk.get("workshop.mps"));
    desk.put("plan.lp", &desk.get("dispatch.lp"));
    let rows = String::from_iter((0..20).map(|i| format!("{i},{},{}\n", i % 3, ["low", "high"][i / 10])));
    ["rows.csv", "new.csv"].into_iter().for_each(|name| desk.put(name, &format!("a,b,kind\n{rows}")));
    let help = desk.run("--help", 0).0;
    let examples = help.lines().filter_map(|line| line.strip_prefix("  karush ")?.split("  ").next());
    assert_eq!(Vec::from_iter(examples.map(|example| desk.run(example, 0))).len(), 7);
    assert!(desk.run("completions bash", 0).0.contains("--time-limit"));
}

#[test]
fn duals_and_conversions_keep_the_optimal_value() {
    let desk = Desk::new();
    desk.run("dual dispatch.lp -o dual.qps.gz", 0);
    desk.run("convert dual.qps.gz dual.lp", 0);
    assert!(desk.get("dual.lp").starts_with("\\ The objective's constant is the cost of Constant\nMaximize"));
    assert_near(desk.json("solve dual.lp", 0)["objective"].as_f64().unwrap(), 5290.0, 1e-7);
    assert!(
        desk.run("dual workshop.mps", 0).0.contains("20 wood + 15 hours + tables.upper ≥ 80    (tables)")
    );
}

#[test]
fn a_refusal_names_the_file_and_changes_nothing() {
    let desk = Desk::new();
    desk.put("old.json", "old");
    desk.put("whole.lp", "max\n x\nst\n x <= 1.5\ngeneral\n x\nend");
    desk.put("saddle.lp", "min\n [ x * y ]\nend");
    for (file, words) in [
        ("whole.lp", "whole.lp:6: `x` is an integer"),
        ("saddle.lp", "saddle.lp: the objective is not convex"),
        ("absent.lp", "absent.lp: cannot read"),
    ] {
        let (output, message) = desk.run(&format!("solve {file} --json -o old.json"), 2);
        assert!(output.is_empty() && message.contains(words), "{message}");
    }
    assert_eq!(desk.get("old.json"), "old");
    assert!(desk.run("svm train rings.txt ./rings.txt", 2).1.contains("also reads or writes"));
    assert_near(desk.json("solve whole.lp --relax", 0)["objective"].as_f64().unwrap(), 1.5, 1e-7);
}

#[test]
fn an_svm_trains_and_predicts() {
    let desk = Desk::new();
    desk.put("line.txt", "-1 1:0\n-1 1:1\n1 1:3\n1 1:4\n");
    let hard = desk.json("svm train -t 0 -c inf line.txt", 0);
    assert_near(hard["dual_objective"].as_f64().unwrap(), 0.5, 1e-8);
    assert_eq!(hard["support_vectors"], 2);
    assert_eq!(desk.json("svm predict line.txt line.txt.model labels", 0)["accuracy"], 1.0);
    assert_eq!(desk.get("labels"), "-1\n-1\n1\n1\n");

    let objective = |flags: &str| {
        desk.json(&format!("svm train {flags} rings.txt model"), 0)["dual_objective"].as_f64().unwrap()
    };
    assert_near(objective("-c 9 -c 1 -w-1 3 -w1 3 -h 0 -m 100"), objective("-c 3 -g 0.5"), 1e-8);
    assert!(desk.run("svm train -t 0 -c inf rings.txt none", 1).1.contains("not separable"));
    assert!(!desk.path("none").exists());
}

#[test]
fn a_measurement_taken_for_the_label_is_doubted() {
    let desk = Desk::new();
    let rows = (0..12).map(|row| format!("{},{}\n", row % 2, 150 + row));
    desk.put("first.csv", &format!("label,height\n{}", String::from_iter(rows)));
    assert!(desk.run("svm train first.csv", 0).1.contains("12 classes in only 12 rows"));
    assert!(!desk.run("svm train --label-column label first.csv", 0).1.contains("warning"));
}

#[test]
fn every_machine_trains_cross_validates_and_predicts() {
    let desk = Desk::new();
    for machine in 0..=6 {
        let (flags, key) = (
            format!("-s {machine} -n 0.2 -g 1"),
            if [3, 4, 6].contains(&machine) { "mean_squared_error" } else { "accuracy" },
        );
        assert_eq!(desk.json(&format!("svm train {flags} rings.txt model"), 0)["status"], "optimal");
        assert!(desk.json("svm predict rings.txt model out", 0)[key].is_f64());
        assert!(
            desk.run(&format!("svm train -q -v 3 {flags} rings.txt"), 0).0.starts_with("Cross Validation ")
        );
    }
    assert_eq!(desk.json("svm train -t 3 rings.txt model", 0)["status"], "stationary");
    assert!(desk.run("svm predict -b 1 rings.txt model out", 2).1.contains("-b 1"));
    assert_eq!(desk.json("svm train --time-limit 0 rings.txt model", 1)["status"], "time_limit");

    desk.put("gram.txt", "-1 0:1 1:1 2:3\n1 0:2 1:3 2:9\n");
    assert_near(
        desk.json("svm train -t 4 gram.txt model", 0)["dual_objective"].as_f64().unwrap(),
        0.5,
        1e-12,
    );
    desk.put("new.txt", "1 0:0 1:2.1 2:6.3\n-1 0:0 1:1.9 2:5.7\n");
    assert_eq!(desk.json("svm predict new.txt model out", 0)["accuracy"], 1.0);
    assert!(desk.run("svm train -t 4 rings.txt model", 2).1.contains("row 1"));
}

#[test]
fn a_tuned_model_predicts_words_from_raw_tables() {
    let desk = Desk::new();
    let row = |i: u32| {
        format!(
            "{};{};{}\n",
            1000 * (i * i % 17),
            f64::from(i % 10) / 100.0,
            if i % 10 < 5 { "thin one" } else { "thick" }
        )
    };
    desk.put("rods.csv", &format!("price;width;kind\n{}", String::from_iter((0..40).map(row))));
    assert!(desk.run("svm train rods.csv", 0).1.contains("badly scaled"));
    assert_eq!(desk.json("svm tune -b 1 -v 3 rods.csv model", 0)["accuracy"], 1.0);
    desk.put("new.csv", "width,price\n0.085,4000\n0.01,9000\n");
    desk.run("svm predict new.csv model out", 0);
    assert_eq!(desk.get("out"), "thick\nthin one\n");
    desk.run("svm predict -b 1 new.csv model out", 0);
    assert!(desk.get("out").starts_with("labels \"thin one\" thick\nthick 0.0"), "{}", desk.get("out"));
}

#[test]
fn training_can_standardise_and_keeps_the_scaling() {
    let desk = Desk::with(&[
        ("raw.txt", "1 1:1000\n1 1:1000\n2 1:5000\n2 1:5000\n"),
        ("new.txt", "1 1:2900\n2 1:3100\n"),
    ]);
    desk.run("svm train --scale standard raw.txt model", 0);
    assert!(desk.get("model").contains("# interval -1 1\n# range 1 1000 5000\n"));
    assert_eq!(desk.json("svm predict new.txt model out", 0)["accuracy"], 1.0);
    assert_eq!(desk.json("svm train --scale standard -v 2 raw.txt", 0)["accuracy"], 1.0);
    desk.run("svm tune --scale standard --no-scaling raw.txt model", 2);
}

#[test]
fn one_class_has_probabilities() {
    let desk = Desk::with(&[("new.txt", "1 1:0 2:0\n-1 1:90 2:90\n")]);
    desk.run("svm train -s 2 -n 0.3 -g 0.05 -b 1 rings.txt model", 0);
    desk.run("svm predict -b 1 new.txt model out", 0);
    assert_eq!(desk.get("out"), "label normal outlier\n1 0.999 0.001\n-1 0.001 0.999\n");
    desk.put("unsorted", &desk.get("model").replace("marks -", "marks 9"));
    assert!(desk.run("svm predict new.txt unsorted out", 2).1.contains("increasing order"));
    assert!(desk.run("svm train -s 2 -b 1 new.txt model", 0).1.contains("no probabilities"));
    desk.run("svm predict -b 1 new.txt model out", 2);
}

#[test]
fn scaling_saves_and_restores_its_ranges() {
    let desk = Desk::new();
    desk.put("train.txt", "10 1:2 2:5\n30 1:6 2:5 3:4\n");
    desk.put("test.txt", "15 1:3 3:2 4:1\n");
    assert_eq!(desk.run("svm scale -y 0 1 -s ranges train.txt", 0).0, "0 1:-1 3:-1\n1 1:1 3:1\n");
    assert_eq!(desk.run("svm scale -r ranges test.txt", 0).0, "0.25 1:-0.5\n");
}

#[test]
fn predictions_for_a_spreadsheet_are_a_table_of_text() {
    let desk =
        Desk::with(&[("odd.csv", "x,kind\n0,=1+1\n1,=1+1\n3,\"Smith, J\"\n4,\"Smith, J\"\n8,-1\n9,-1\n")]);
    desk.run("svm train -t 0 -c 100 -b 1 odd.csv model", 0);
    desk.run("svm predict odd.csv model out.csv", 0);
    assert_eq!(desk.get("out.csv"), "'=1+1\n'=1+1\n\"Smith, J\"\n\"Smith, J\"\n-1\n-1\n");
    desk.run("svm predict -b 1 odd.csv model out.TSV", 0);
    assert!(desk.get("out.TSV").starts_with("labels\t'=1+1\tSmith, J\t-1\n"));
    desk.run("svm predict odd.csv model out", 0);
    assert!(desk.get("out").starts_with("=1+1\n=1+1\nSmith, J\n"));
}

#[test]
fn new_data_that_do_not_suit_the_model_are_remarked_on() {
    let desk = Desk::with(&[
        ("train.csv", "x,y,kind\n1,1,True\n3,3,False\n"),
        ("excel.csv", "X,Y,kind\n1,1,TRUE\n3,3,FALSE\n"),
        ("from_zero.txt", "1 0:1 1:1\n1 0:3 1:3\n"),
    ]);
    desk.run("svm train -t 0 train.csv model", 0);
    assert!(!desk.run("svm predict train.csv model out", 0).1.contains("warning"));
    assert!(desk.run("svm predict excel.csv model out", 0).1.contains("no class `FALSE`"));
    assert!(desk.run("svm predict from_zero.txt model out", 2).1.contains("feature 0"));
}

#[test]
fn saved_ranges_follow_a_tables_columns() {
    let desk = Desk::with(&[("first.csv", "a,b,y\n0,0,1\n2,100,2\n"), ("swapped.csv", "b,a,y\n75,0.5,1\n")]);
    desk.run("svm scale -s ranges first.csv", 0);
    assert_eq!(desk.run("svm scale -r ranges swapped.csv", 0).0, "1 1:-0.5 2:0.5\n");
}

#[test]
fn a_summary_has_ten_digits_at_any_size() {
    let desk = Desk::with(&[(
        "far.lp",
        "min\n x\nst\n r: x + y >= 0\nbounds\n x = 1.23456789e15\n y = 9.87654321e-7\nend\n",
    )]);
    let summary = desk.run("solve far.lp", 0).0;
    assert!(summary.contains(" 1.23456789e15\n") && summary.contains(" 9.87654321e-7\n"), "{summary}");
}

#[test]
fn a_gamma_of_zero_is_the_default_and_a_file_may_look_like_a_weight() {
    let desk = Desk::new();
    assert_eq!(numbers(&desk.json("svm tune -c 1 -g 0 rings.txt", 0)["grid"]["gamma"]).len(), 10);
    desk.run("svm train -w1 2 -- rings.txt -weighted", 0);
    assert!(desk.get("-weighted").starts_with("svm_type c_svc"));
}
