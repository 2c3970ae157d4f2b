//! Modules depend one way, in the order of the table in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 31] = [
    "status",
    "error",
    "interval",
    "linalg",
    "kernel",
    "cone",
    "function",
    "program",
    "presolve",
    "kkt",
    "method",
    "simplex",
    "check",
    "sensitivity",
    "solver",
    "model",
    "enclosure",
    "compile",
    "duality",
    "solve",
    "lagrangian",
    "verify",
    "ascent",
    "dispatch",
    "decomposition",
    "geometric",
    "proof",
    "conflict",
    "svm",
    "format",
    "plot",
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The layers that the code of one layer names.
fn uses(layer: &str) -> Vec<&'static str> {
    let files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer));
    let text: String = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    LAYERS
        .into_iter()
        .filter(|other| [':', ';'].iter().any(|end| code.contains(&format!("crate::{other}{end}"))))
        .collect()
}

#[test]
fn no_module_uses_one_below_it() {
    for (place, layer) in LAYERS.iter().enumerate() {
        let later: Vec<_> =
            uses(layer).into_iter().filter(|other| LAYERS[place + 1..].contains(other)).collect();
        assert!(later.is_empty(), "{layer} uses {later:?}");
    }
}

#[test]
fn the_checker_and_the_methods_keep_apart() {
    let is_apart = |layer: &str, others: &[&str]| uses(layer).iter().all(|used| !others.contains(used));
    assert!(is_apart("check", &["presolve", "kkt", "method", "simplex"]));
    assert!(is_apart("duality", &["kkt", "method", "check", "solver"]));
}
