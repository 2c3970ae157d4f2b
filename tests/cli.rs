//! The program, as a user runs it.
#![cfg(feature = "cli")]

mod common;

use std::fs;

use common::*;
use serde_json::Value;
use tempfile::TempDir;

/// A scratch folder with a copy of the samples.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for sample in
            fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/samples")).unwrap().map(Result::unwrap)
        {
            fs::copy(sample.path(), folder.path().join(sample.file_name())).unwrap();
        }
        Self(folder)
    }

    fn put(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn get(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Standard output and standard error of a run that must end with `status`.
    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> (String, String) {
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("karush");
        let output = command
            .current_dir(self.0.path())
            .args(arguments.split(' '))
            .assert()
            .code(status)
            .get_output()
            .clone();
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    #[track_caller]
    fn json(&self, arguments: &str, status: i32) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"), status).0).unwrap()
    }
}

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
    assert_eq!(Vec::from_iter(examples.map(|example| desk.run(example, 0))).len(), 6);
    assert!(desk.run("completions bash", 0).0.contains("--time-limit"));
}

#[test]
fn duals_and_conversions_keep_the_optimal_value() {
    let desk = Desk::new();
    desk.run("dual dispatch.lp -o dual.qps.gz", 0);
    desk.run("convert dual.qps.gz dual.lp", 0);
    assert!(desk.get("dual.lp").starts_with("Maximize"));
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
    assert!(desk.run("svm train rings.txt ./rings.txt", 2).1.contains("also an input"));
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
    assert!(!desk.0.path().join("none").exists());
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
fn scaling_saves_and_restores_its_ranges() {
    let desk = Desk::new();
    desk.put("train.txt", "10 1:2 2:5\n30 1:6 2:5 3:4\n");
    desk.put("test.txt", "15 1:3 3:2 4:1\n");
    assert_eq!(desk.run("svm scale -y 0 1 -s ranges train.txt", 0).0, "0 1:-1 3:-1\n1 1:1 3:1\n");
    assert_eq!(desk.run("svm scale -r ranges test.txt", 0).0, "0.25 1:-0.5\n");
}
