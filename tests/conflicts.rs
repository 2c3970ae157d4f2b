//! Irreducible conflicts and their remedies.

use crate::common::{assert_near, sines, tabulate};
use karush::Result;
use karush::conflict::{Conflict, Limit};
use karush::format::{Format, ProblemReader};
use karush::prelude::*;

fn names(conflict: &Conflict) -> Vec<String> {
    conflict.members.iter().map(ToString::to_string).collect()
}

#[test]
fn curved_constraints_cones_and_crossed_bounds_are_named() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    problem.set_bounds(x, -5.0, 5.0);
    problem.constrain("idle", constraint!(exp(x) <= 100.0));
    assert!(problem.conflict()?.is_none() && problem.remedy()?.changes.is_empty());

    problem.constrain("far", constraint!(x.at(0) >= 3.0));
    for ball in [constraint!(norm(x) <= 1.0), Relation::second_order_cone(1.0, x)] {
        let mut problem = problem.clone();
        problem.constrain("ball", ball);
        let conflict = problem.conflict()?.unwrap();
        assert!(
            conflict.is_irreducible
                && names(&conflict)[0] == "far (≥)"
                && names(&conflict)[1].starts_with("ball"),
            "{conflict}"
        );
        assert!(
            conflict.members.len() == 2
                && conflict.shortfall.is_some_and(|least| least > 0.0 && least <= 2.0 + 1e-6),
            "{conflict}"
        );
        assert_near(problem.remedy()?.changes.iter().map(|change| change.distance).sum(), 2.0, 1e-4);
    }
    problem.set_bounds(x, [0.0, 2.0, 0.0], [9.0, 1.0, 9.0]);
    assert_eq!(names(&problem.conflict()?.unwrap()), ["x[1] ≥ 2", "x[1] ≤ 1"]);
    Ok(())
}

/// By Helly's theorem, rows in general position on `n` free variables conflict in sets of exactly `n + 1`.
#[test]
fn a_conflict_among_many_is_as_small_as_it_can_be() -> Result<()> {
    for n in [2, 5, 9] {
        let (a, mut problem) = (sines(60, n), Problem::new());
        let x = problem.vector("x", n);
        let limits = tabulate(60, |i| (i * i).sin() - 0.5);
        problem.constrain("row", constraint!(&a * x <= limits));
        let conflict = problem.conflict()?.unwrap();
        assert!(conflict.is_irreducible && conflict.members.len() == n + 1, "{conflict}");
        let (mut sum, mut limit) = (DVector::zeros(n), 0.0);
        for (member, &weight) in conflict.members.iter().zip(&conflict.weights) {
            let row = member.entry;
            (sum, limit) = (sum + weight * a.row(row).transpose(), limit + weight * limits[row]);
        }
        assert!(sum.amax() < 1e-10);
        assert_near(conflict.shortfall.unwrap(), -limit, 1e-9);
    }
    Ok(())
}

/// A solve for each of its members would take minutes.
#[test]
fn a_long_chain_is_found_whole_and_without_its_bystanders() -> Result<()> {
    let (n, mut problem) = (5000, Problem::new());
    let x = problem.vector("x", n);
    problem.set_bounds(x, 0.0, n as f64 - 2.0);
    problem.constrain("step", constraint!(differences(x) >= 1.0));
    let conflict = problem.conflict()?.unwrap();
    assert!(conflict.is_irreducible && conflict.members.len() == n + 1);
    assert_eq!(names(&conflict)[..2], ["x[0] ≥ 0", "x[4999] ≤ 4998"]);
    assert_near(conflict.shortfall.unwrap(), 1.0, 1e-6);

    let remedy = problem.remedy()?;
    assert!(remedy.is_least && remedy.changes.len() == 1, "{remedy}");
    assert_near(remedy.changes[0].distance, 1.0, 1e-6);
    Ok(())
}

fn rows(text: &str) -> Problem {
    ProblemReader::new().parse(&format!("min\n x\nst\n{text}\nend"), Format::Lp).unwrap()
}

#[test]
fn each_change_is_judged_at_its_own_scale() -> Result<()> {
    for (text, sizes) in [
        ("a: x <= -2000000\n b: y <= -1", &[1.0, 2e6][..]),
        ("a: x >= 1\n b: 1e-9 x <= 0", &[1e-9]),
        ("a: x + y >= 1\n b: x + y <= 0.9999999", &[1e-7]),
    ] {
        let remedy = rows(text).remedy()?;
        let mut distances = Vec::from_iter(remedy.changes.iter().map(|change| change.distance));
        distances.sort_by(f64::total_cmp);
        assert!(remedy.is_least && distances.len() == sizes.len(), "{text}\n{remedy}");
        assert!(
            distances.iter().zip(sizes).all(|(found, size)| (found / size - 1.0).abs() < 1e-3),
            "{remedy}"
        );
    }
    Ok(())
}

#[test]
fn a_remedy_can_be_applied_however_the_rows_are_scaled() -> Result<()> {
    let (slopes, inf) = ([-1e-9, 3e8, 3e8, 3e-9], f64::INFINITY);
    let (mut lower, mut upper) = ([-3e-9, 100000000.01, -inf, -inf], [-3e-9, 100000000.01, 1e8, -3e-9]);
    let stated = |lower: [f64; 4], upper: [f64; 4]| {
        let mut problem = Problem::new();
        let x = problem.scalar("x");
        let rows = problem.constrain("r", Relation::between(lower, times(slopes, x), upper));
        (problem, rows)
    };
    let (problem, rows) = stated(lower, upper);
    let remedy = problem.remedy()?;
    for change in &remedy.changes {
        assert_eq!(change.member.constraint, rows);
        match change.member.limit {
            Limit::AtLeast(limit) => lower[change.member.entry] = limit - change.distance,
            Limit::AtMost(limit) => upper[change.member.entry] = limit + change.distance,
            other => panic!("{other:?} has no direction"),
        }
    }
    let claim = karush::Claim::feasible(remedy.point.entries());
    assert!(stated(lower, upper).0.verify(&claim, 1e-8)?.is_verified, "{remedy}");
    assert!(!problem.verify(&claim, 1e-8)?.is_verified);
    Ok(())
}

#[test]
fn a_single_member_is_not_called_several() -> Result<()> {
    assert!(rows("a: 0 x >= 1").conflict()?.unwrap().to_string().starts_with("This cannot hold"));
    Ok(())
}

#[cfg(feature = "cli")]
#[test]
fn an_explanation_takes_the_place_of_the_ray() {
    let folder = tempfile::tempdir().unwrap();
    for (text, name) in [("min\n x\nst\n never: x <= -1\nend", "never"), ("max\n runner\nend", "runner")] {
        std::fs::write(folder.path().join("p.lp"), text).unwrap();
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("karush");
        let output =
            command.current_dir(folder.path()).args(["solve", "p.lp", "--explain"]).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        let before_remedy = printed.split("All would hold").next().unwrap();
        assert_eq!(before_remedy.matches(name).count(), 1, "{printed}");
    }
}
