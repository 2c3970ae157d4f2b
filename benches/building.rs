//! The time and the memory of building a model in a loop. Run with `cargo bench --bench building`.
//!
//! Each sample is a process of its own. In one process a small model would reuse the pages of the last,
//! which a large one has given back, and the sizes could not be compared.

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use karush::prelude::*;

const SAMPLES: usize = 9;

fn main() {
    if let Some(count) = std::env::args().find_map(|argument| argument.parse().ok()) {
        return build(count);
    }
    let [small, large] = [100_000, 1_000_000].map(|count| {
        let mut samples: Vec<(f64, String)> = (0..SAMPLES).map(|_| sample(count)).collect();
        samples.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (seconds, peak) = &samples[SAMPLES / 2];
        println!("{count:>9} constraints: {seconds:.3} s, peak {peak}");
        *seconds
    });
    println!("ten times the constraints take {:.1} times as long", large / small);
}

fn sample(count: usize) -> (f64, String) {
    let output = Command::new(std::env::current_exe().unwrap()).arg(count.to_string()).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let (seconds, peak) = text.split_once(' ').unwrap();
    (seconds.parse().unwrap(), peak.trim().to_owned())
}

/// Two-sided constraints on neighbours, each with limits of its own.
fn build(count: usize) {
    let (started, mut problem) = (Instant::now(), Problem::new());
    let x = problem.vector("x", count + 1);
    for t in 0..count {
        let reach = 1.0 + t as f64;
        problem.constrain("step", constraint!(-reach <= x.at(t + 1) - x.at(t) <= reach));
    }
    let seconds = started.elapsed().as_secs_f64();
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    println!(
        "{seconds} {}",
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown")
    );
    std::mem::forget(black_box(problem));
}
