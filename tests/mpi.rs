//! The program under Open MPI's `mpirun`. `.ci/mpi` runs these.

mod common;

use std::process::Command;

use common::assert_near;
use common::desk::Desk;
use common::long_run::{SOLVE, first_iteration, signal, under_way};
use serde_json::Value;

fn launch(desk: &Desk, processes: usize, arguments: &str) -> Command {
    let mut command = Command::new("mpirun");
    // The processes talk through shared memory, and give way to each other if there are fewer cores.
    let options = "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1";
    command.args(options.split(' ')).args(["-n", &processes.to_string(), env!("CARGO_BIN_EXE_karush")]);
    command.args(arguments.split(' ')).current_dir(desk.path(""));
    command
}

/// The one JSON object that a job prints, and its log.
fn report(desk: &Desk, processes: usize, arguments: &str, status: i32) -> (Value, String) {
    let output = launch(desk, processes, &format!("{arguments} --json")).output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{log}");
    (serde_json::from_slice(&output.stdout).unwrap_or_default(), log)
}

fn assert_same_optimum(report: &Value, other: &Value) {
    assert_eq!(report["status"], "optimal");
    assert_near(report["objective"].as_f64().unwrap(), other["objective"].as_f64().unwrap(), 1e-7);
}

#[test]
fn one_process_prints_for_all() {
    let desk = Desk::new();
    for processes in [2, 4] {
        let report = report(&desk, processes, "solve bakery.cor", 0).0;
        assert_same_optimum(&report, &desk.json("solve bakery.cor", 0));
        assert_eq!(report["processes"], processes);
    }
    assert_eq!(report(&desk, 3, "solve bakery.cor --time-limit 0", 1).0["status"], "time_limit");
    assert_eq!(report(&desk, 3, "solve absent.cor", 2).1.matches("absent.cor: cannot read it").count(), 1);
}

#[test]
fn a_process_that_is_killed_ends_the_job_and_another_number_resume_it() {
    let (desk, solve) = (Desk::new(), format!("{SOLVE} --checkpoint state"));
    let (mut job, log) = under_way(&mut launch(&desk, 3, &solve));
    let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", job.id())).unwrap();
    signal("KILL", children.split_whitespace().last().unwrap().parse().unwrap());
    assert!(!job.wait().unwrap().success());
    assert!(log.join().unwrap().contains("exited on signal 9"));

    let (resumed, log) = report(&desk, 2, &format!("{solve} --verbose"), 0);
    assert!(first_iteration(&log) > 0);
    assert_same_optimum(&resumed, &desk.json(SOLVE, 0));
}

#[test]
fn a_warning_from_the_launcher_ends_every_process_with_a_report() {
    let desk = Desk::new();
    let (job, _) = under_way(&mut launch(&desk, 2, &format!("{SOLVE} --json")));
    signal("USR1", job.id());
    let report: Value = serde_json::from_slice(&job.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(report["status"], "interrupted");
}
