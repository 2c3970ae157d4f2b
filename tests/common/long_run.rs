//! A run of the program that is watched, and cut short.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};

/// It takes some dozens of steps, which are long enough to be caught in.
pub const SOLVE: &str = "solve bakery.cor --scenarios 6000 --seed 1";

/// Starts a command with `--verbose`, and returns once it has logged the first iteration that a checkpoint holds. The thread gives the
/// rest of the log.
pub fn under_way(command: &mut Command) -> (Child, JoinHandle<String>) {
    let mut child = command.arg("--verbose").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap());
    assert!(log.by_ref().lines().any(|line| line.unwrap().starts_with("   1 ")), "the run ended early");
    (child, thread::spawn(move || std::io::read_to_string(log).unwrap()))
}

pub fn signal(name: &str, process: u32) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -s {name} {process}")]).status().unwrap().success()
    );
}

/// The number of the first iteration in a log.
pub fn first_iteration(log: &str) -> usize {
    log.lines().find_map(|line| line.split_whitespace().next()?.parse().ok()).unwrap()
}
