//! Solves every problem file in a folder beside Clarabel, each on one thread at its defaults.
//!
//! Run with `cargo bench --bench versus -- FOLDER [SECONDS]`. Times include set-up, and leave out reading the file.

mod peer;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use karush::format::{self, Format};
use karush::{Outcome, Settings, Status};

/// A run is repeated, up to `REPEATS` times, while it has taken less than this in all. Its least time counts.
const BRIEF: Duration = Duration::from_millis(500);
const REPEATS: usize = 5;

/// The factors of the best time at which the performance profile is read.
const FACTORS: [f64; 6] = [1.0, 1.5, 2.0, 4.0, 10.0, f64::INFINITY];

/// Objectives further apart than this, relatively, are pointed out.
const AGREEMENT: f64 = 1e-5;

/// What a solver said. Clarabel's word is taken, unchecked.
struct Answer {
    status: Status,
    objective: Option<f64>,
}

fn timed(mut solve: impl FnMut() -> Result<Answer, Box<dyn Error>>) -> Result<(Answer, f64), Box<dyn Error>> {
    let (started, mut least, mut left) = (Instant::now(), f64::INFINITY, REPEATS);
    loop {
        let (before, answer) = (Instant::now(), solve()?);
        (least, left) = (least.min(before.elapsed().as_secs_f64()), left - 1);
        if left == 0 || started.elapsed() > BRIEF {
            return Ok((answer, least));
        }
    }
}

/// Prints one line, and returns each solver's time, which is infinite unless it came to a conclusion.
fn compare(file: &Path, limit: Duration) -> Result<[f64; 2], Box<dyn Error>> {
    let (problem, settings) = (format::read(file)?, Settings::new().threads(1).time_limit(limit));
    let theirs = peer::Form::of(&problem, Format::from_path(file)?)?;
    let ours = timed(|| {
        let Ok(outcome) =
            problem.solve_with(&settings).inspect_err(|error| println!("karush refuses: {error}"))
        else {
            return Ok(Answer { status: Status::NumericalError, objective: None });
        };
        let objective =
            if let Outcome::Optimal(solution) = &outcome { Some(solution.objective()) } else { None };
        Ok(Answer { status: outcome.status(), objective })
    })?;
    let runs = [ours, timed(|| theirs.solve(limit))?];
    print!("{:28}", file.file_name().unwrap_or_default().display());
    for (Answer { status, objective }, seconds) in &runs {
        let word = objective.map_or_else(|| status.to_string(), |objective| format!("{objective:.8e}"));
        print!(" {word:>16} {:10.2}", 1e3 * seconds);
    }
    let is_conclusive =
        |status: Status| matches!(status, Status::Optimal | Status::Infeasible | Status::Unbounded);
    let [(ours, _), (theirs, _)] = &runs;
    let are_apart = |(a, b): (f64, f64)| (a - b).abs() > AGREEMENT * (1.0 + a.abs());
    let differ = ours.status != theirs.status || ours.objective.zip(theirs.objective).is_some_and(are_apart);
    println!(
        "{}",
        if differ && is_conclusive(ours.status) && is_conclusive(theirs.status) {
            "  they disagree"
        } else {
            ""
        }
    );
    Ok(runs.map(|(answer, seconds)| if is_conclusive(answer.status) { seconds } else { f64::INFINITY }))
}

fn summarise(times: &[[f64; 2]]) {
    let logs =
        Vec::from_iter(times.iter().map(|[ours, theirs]| (ours / theirs).ln()).filter(|log| log.is_finite()));
    let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
    println!(
        "\nkarush takes {mean:.2} of Clarabel's time, on the {} of {} that both solve.\n",
        logs.len(),
        times.len()
    );
    println!(
        "solved within {}  times the best",
        String::from_iter(FACTORS.map(|factor| format!("{factor:5}")))
    );
    for (side, name) in ["karush", "Clarabel"].into_iter().enumerate() {
        let is_within = |pair: &[f64; 2], factor: f64| {
            pair[side].is_finite() && pair[side] <= factor * pair[0].min(pair[1])
        };
        let counts = FACTORS
            .map(|factor| format!("{:5}", times.iter().filter(|pair| is_within(pair, factor)).count()));
        println!("{name:13} {}", String::from_iter(counts));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let folder = arguments.next().unwrap_or_else(|| concat!(env!("CARGO_MANIFEST_DIR"), "/samples").into());
    let limit = Duration::try_from_secs_f64(arguments.next().map_or(Ok(10.0), |seconds| seconds.parse())?)?;
    let entries = std::fs::read_dir(&folder).map_err(|error| format!("{folder}: {error}"))?;
    let mut files: Vec<PathBuf> = entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    files.retain(|file| Format::from_path(file).is_ok());
    files.sort();
    println!("{:28} {:>16} {:>10} {:>16} {:>10}", "file", "karush", "ms", "Clarabel", "ms");
    let skip = |file: &Path, error: Box<dyn Error>| println!("{}: skipped: {error}", file.display());
    summarise(&Vec::from_iter(
        files.iter().filter_map(|file| compare(file, limit).map_err(|error| skip(file, error)).ok()),
    ));
    Ok(())
}
