//! Standard problems, each with its textbook dual written by hand. The derived dual must match it, and `docs/gallery.md` shows both
//! sides. Run this with `UPDATE_GALLERY=1` to write that page.

mod data;
mod entropies;
mod matrices;
mod norms;
mod quadratics;

use std::fmt::Write;

use crate::common::assert_near;
use karush::Result;
use karush::prelude::*;

/// A title, and a function that states the primal and then the textbook's dual, whose variables have the derived one's names.
type Pair = (&'static str, fn(&mut Problem, &mut Problem));

const CHAPTERS: [(&str, &[Pair]); 4] = [
    ("Norms", norms::PAIRS),
    ("Linear and quadratic problems", quadratics::PAIRS),
    ("Entropies, logarithms and powers", entropies::PAIRS),
    ("Matrices", matrices::PAIRS),
];

/// These duals end at a kink. Every other primal must come back from the dual's solution alone.
const MAY_SOLVE_AGAIN: [&str; 3] = ["Least ∞-norm", "Half a squared norm", "Robust principal components"];

const MOST_LINES: usize = 8;
const LONGEST_LINE: usize = 110;

fn stated((_, state): &Pair) -> (Problem, Problem) {
    let (mut primal, mut textbook) = (Problem::new(), Problem::new());
    state(&mut primal, &mut textbook);
    (primal, textbook)
}

/// The same point in a problem whose scalar variables have the same names.
fn translated(entries: &[f64], from: &Problem, into: &Problem) -> Result<Point> {
    let names = Vec::from_iter(from.variable_names());
    let entry = |name: String| {
        entries[names.iter().position(|own| *own == name).unwrap_or_else(|| panic!("{name}\n{from}"))]
    };
    Point::from_entries(into, &Vec::from_iter(into.variable_names().map(entry)))
}

fn check(pair: &Pair) -> Result<()> {
    let ((primal, textbook), title) = (stated(pair), pair.0);
    println!("{title}");
    let (dual, value) = (primal.dual()?, primal.solve()?.optimal()?.objective());
    let (derived, text) = (dual.problem(), dual.to_string());
    println!("{primal}{text}");
    assert!(derived.variable_count() <= textbook.variable_count());
    assert!(
        text.lines().count() <= MOST_LINES && text.lines().all(|line| line.chars().count() <= LONGEST_LINE)
    );

    let solution = derived.solve()?.optimal()?;
    let recovered = dual.recover(&solution)?;
    let has_solved_again = format!("{:?}", recovered.statistics()) != format!("{:?}", solution.statistics());
    assert!(!has_solved_again || MAY_SOLVE_AGAIN.contains(&title));
    assert_near(solution.objective(), value, 1e-6);
    assert_near(recovered.objective(), value, 1e-5);
    assert!(primal.is_feasible(recovered.point(), 1e-5)?);
    assert_near(derived.dual()?.problem().solve()?.optimal()?.objective(), value, 1e-6);

    // Around the optimum, at distances from 0.001 to 10, the two have the same objective and violate their constraints alike.
    let (mut random, mut finite) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..40 {
        let (reach, least) = (10.0_f64.powi(round % 5 - 3), if round % 2 == 0 { 0.0 } else { -1.0 });
        let moved = |entry: &f64| entry + reach * (least + (1.0 - least) * random.f64());
        let entries = Vec::from_iter(solution.point().entries().iter().map(moved));
        let (own, other) =
            (Point::from_entries(derived, &entries)?, translated(&entries, derived, &textbook)?);
        let (objective, violation) = (derived.objective_at(&own)?, textbook.violation_at(&other)?);
        assert_near(derived.violation_at(&own)?.min(f64::MAX), violation.min(f64::MAX), 1e-9);
        // Outside the constraints, a formula may have a value where an atom has none.
        if objective.is_finite() || (violation == 0.0 && textbook.objective_at(&other)?.is_finite()) {
            assert_near(objective, textbook.objective_at(&other)?, 1e-9);
            finite += 1;
        }
    }
    assert!(finite >= 8, "{finite}");
    Ok(())
}

#[test]
fn the_duals_of_norms() -> Result<()> {
    norms::PAIRS.iter().try_for_each(check)
}

#[test]
fn the_duals_of_linear_and_quadratic_problems() -> Result<()> {
    quadratics::PAIRS.iter().try_for_each(check)
}

#[test]
fn the_duals_of_entropies_logarithms_and_powers() -> Result<()> {
    entropies::PAIRS.iter().try_for_each(check)
}

#[test]
fn the_duals_of_matrix_problems() -> Result<()> {
    matrices::PAIRS.iter().try_for_each(check)
}

#[test]
fn the_manual_shows_every_pair() -> Result<()> {
    let mut page = String::from(
        "# A gallery of duals

Each entry shows a standard problem as karush prints it, and then the dual that `problem.dual()` derives from it.
[Duality](duality.md#the-derived-dual) gives the rules, and [Modelling](modelling.md#printing-a-problem) the notation.

The programs are in `tests/gallery`, which also writes this page. It states each textbook's dual, and checks that the derived one
has no more variables, agrees with it at random points, has the primal's value, and leads back to the primal's solution.
",
    );
    for (chapter, pairs) in CHAPTERS {
        _ = write!(page, "\n## {chapter}\n");
        for pair in pairs {
            let primal = stated(pair).0;
            _ = write!(page, "\n### {}\n\n```text\n{primal}\n{}```\n", pair.0, primal.dual()?);
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/gallery.md");
    if std::env::var_os("UPDATE_GALLERY").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap().replace('\r', "") == page,
        "the page is out of date:\n{page}"
    );
    Ok(())
}
