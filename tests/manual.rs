//! The manual holds together: its snippets are run, its links lead somewhere, and the README prints what it says.

use std::fs;
use std::path::{Path, PathBuf};

use karush::prelude::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.is_file()).chain([Path::new(ROOT).join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_page_with_a_snippet_is_a_doctest() {
    for (path, _) in pages().iter().filter(|(_, text)| text.contains("```rust")) {
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(include_str!("../src/lib.rs").contains(&format!("/{name}\")")), "{name}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (path, text) in pages() {
        for link in text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let target = fs::read_to_string(target).unwrap_or_else(|_| panic!("{path:?}: {link}"));
            let mut headings =
                target.lines().filter_map(|line| line.trim_start_matches('#').strip_prefix(' '));
            assert!(heading.is_empty() || headings.any(|own| anchor(own) == heading), "{path:?}: {link}");
        }
    }
}

#[test]
fn the_readme_shows_the_dual_of_its_example() -> karush::Result<()> {
    let points = Dataset::from_rows([[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]])?;
    let (y, mut problem) = (constant("y", [1.0, 1.0, -1.0, -1.0]), Problem::new());
    let w = problem.feature_vector("w", Rbf::with_sigma(1.0)?);
    let (b, slack) = (problem.scalar("b"), problem.vector("ξ", 4));
    problem.minimize(0.5 * w.norm_squared() + 2.0 * sum(slack));
    problem.constrain("α", constraint!(times(y, w.at(&points) + b) >= 1.0 - slack));
    problem.constrain("r", constraint!(slack >= 0.0));
    // By symmetry every α is 1/(1 − e⁻²)², and the optimum is half their sum.
    let optimum = 2.0 / (1.0 - (-2.0_f64).exp()).powi(2);
    assert!((problem.solve()?.optimal()?.objective() - optimum).abs() < 1e-7);
    let printed = format!("```text\n{}optimum     {optimum:.6}\n```", problem.dual()?);
    assert!(include_str!("../README.md").replace('\r', "").contains(&printed), "{printed}");
    Ok(())
}
