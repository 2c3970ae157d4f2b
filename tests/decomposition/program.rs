//! The program on stochastic programs.

use serde_json::{Value, json};

use super::smps::{BAKERY, CORE, EVEN, TIME, desk};
use crate::common::assert_near;
use crate::common::desk::Desk;
use crate::common::long_run::{SOLVE, first_iteration, under_way};

fn number(report: &Value, key: &str) -> f64 {
    report[key].as_f64().unwrap()
}

#[test]
fn solve_reports_the_first_stage_and_convert_writes_the_rest() {
    let desk = Desk::new();
    let report = desk.json("solve bakery.cor", 0);
    ["objective", "lower_bound", "upper_bound"]
        .iter()
        .for_each(|key| assert_near(number(&report, key), BAKERY, 1e-7));
    assert_eq!(
        (&report["column_names"], &report["row_names"]),
        (&json!(["BAKEB", "BAKEC"]), &json!(["OVEN", "FLOUR"]))
    );
    assert_eq!(
        (&report["scenarios"], &report["sampled"], &report["processes"]),
        (&json!(9), &json!(false), &json!(1))
    );

    desk.run("convert bakery.cor whole.mps", 0);
    let whole = desk.json("solve whole.mps", 0);
    assert_near(number(&whole, "objective"), BAKERY, 1e-7);
    assert_eq!((&whole["column_names"][37], &whole["column_names"][38]), (&json!("SELLC_9"), &Value::Null));
}

#[test]
fn a_distribution_too_large_to_list_is_sampled_and_says_so() {
    let entries = ["RHS stock", "RHS demand", "sell cost", "RHS cost"];
    let values =
        |entry: &&str| String::from_iter((0..1000).map(|value| format!(" {entry} {value} later 0.001\n")));
    let desk =
        desk(CORE, TIME, &format!("INDEP DISCRETE\n{}", String::from_iter(entries.iter().map(values))));
    for command in ["solve news.cor", "convert news.cor whole.mps"] {
        let message = desk.run(command, 2).1;
        assert!(message.contains("1.000e12 scenarios") && message.contains("--scenarios"), "{message}");
    }
    assert!(
        desk.run("solve news.cor --scenarios 9 --seed 4", 0)
            .0
            .contains("a sample of 9 from 1.00e12 scenarios, with seed 4")
    );
    let (report, notice) = desk.report("solve news.cor --scenarios 9 --seed 4 --json", 0);
    assert!(report["sampled"] == true && report["seed"] == 4 && notice.contains("a sample of 9"));
    desk.run("convert news.cor whole.lp --scenarios 9 --seed 4", 0);
    assert_near(number(&desk.json("solve whole.lp", 0), "objective"), number(&report, "objective"), 1e-7);
}

#[test]
fn a_ray_names_its_scenario() {
    // All the demand must be met, and the second scenario's is beyond the vendor's cash.
    let starved = desk(&CORE.replace("L demand", "E demand"), TIME, &EVEN.replace("20", "101"));
    assert!(
        starved
            .run("solve news.cor", 0)
            .0
            .starts_with("status          infeasible\nscenarios       2\nbecause of      scenario 2\n")
    );
    // Nothing may be left over either, so each scenario alone can be served, but not both.
    let torn = desk(&CORE.replace("L demand", "E demand").replace("L stock", "E stock"), TIME, EVEN);
    assert_eq!(torn.json("solve news.cor", 0)["culprit"], "the first stage and the scenarios together");
    let endless = desk(&CORE.replace("L demand", "G demand").replace("L cash", "G cash"), TIME, EVEN)
        .json("solve news.cor", 0);
    assert!(endless["status"] == "unbounded" && endless["x"][0].as_f64() > Some(0.0));
}

#[test]
fn what_cannot_be_done_is_refused() {
    let desk = Desk::with(&[("alone.cor", CORE)]);
    for (command, cause) in [
        ("solve alone.cor", "alone.tim: cannot read it"),
        ("solve bakery.cor --certify", "need the extensive form"),
        ("solve bakery.cor --method admm", "use the interior point"),
        ("solve bakery.cor --checkpoint bakery.sto", "the command also reads or writes it"),
        ("solve bakery.cor -o bakery.tim", "the command also reads or writes it"),
        ("solve bakery.cor --checkpoint dispatch.lp", "dispatch.lp: it is not a checkpoint"),
        ("solve bakery.cor --scenarios 0", "--scenarios"),
        ("solve dispatch.lp --scenarios 5", "--scenarios is only for"),
        ("solve dispatch.lp --checkpoint state", "--checkpoint is only for"),
    ] {
        let message = desk.run(command, 2).1;
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_run_that_is_killed_resumes_to_the_same_optimum() {
    let desk = Desk::new();
    let (mut child, _) = under_way(&mut desk.command(&format!("{SOLVE} --checkpoint state")));
    child.kill().unwrap();
    child.wait().unwrap();
    let (resumed, log) = desk.report(&format!("{SOLVE} --checkpoint state --threads 1 --verbose --json"), 0);
    assert!(first_iteration(&log) > 0);
    assert_near(number(&resumed, "objective"), number(&desk.json(SOLVE, 0), "objective"), 1e-7);
}

#[test]
fn a_stored_checkpoint_still_resumes() {
    let desk = Desk::new();
    std::fs::write(desk.path("state"), include_bytes!("../stored/1/bakery.checkpoint")).unwrap();
    let (report, log) = desk.report("solve bakery.cor --checkpoint state --verbose --json", 0);
    assert_eq!(first_iteration(&log), 3);
    assert_near(number(&report, "objective"), BAKERY, 1e-7);
}

#[test]
fn a_limit_leaves_bounds_around_the_optimum() {
    let desk = Desk::new();
    let (steps, mut widths) = (number(&desk.json("solve bakery.cor", 0), "iterations") as usize, Vec::new());
    for limit in 0..steps {
        let output =
            desk.command(&format!("solve bakery.cor --tol 1e-6 --max-iter {limit} --json")).output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let [lower, upper] = ["lower_bound", "upper_bound"].map(|key| report[key].as_f64());
        assert!(
            lower.is_none_or(|lower| lower < BAKERY + 1e-3)
                && upper.is_none_or(|upper| upper > BAKERY - 1e-3)
        );
        widths.extend(
            lower
                .zip(upper)
                .filter(|_| report["status"] == "iteration_limit")
                .map(|(lower, upper)| upper - lower),
        );
    }
    assert!(!widths.is_empty() && widths.is_sorted_by(|earlier, later| earlier >= later), "{widths:?}");
    assert!(desk.run("solve bakery.cor --time-limit 0", 1).0.contains("lower bound     none yet"));
}
