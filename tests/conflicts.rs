//! Irreducible conflicts and least relaxations.

mod common;

use common::{assert_near, sines, tabulate};
use karush::prelude::*;
use karush::{Conflict, Result};

fn names(conflict: &Conflict) -> Vec<String> {
    conflict.members.iter().map(|(member, _)| member.to_string()).collect()
}

#[test]
fn curved_constraints_cones_and_crossed_bounds_are_named() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    problem.set_bounds(x, -5.0, 5.0);
    problem.constrain("idle", constraint!(exp(x) <= 100.0));
    assert!(
        problem.conflict(&Settings::new())?.is_none()
            && problem.least_relaxation(&Settings::new())?.changes.is_empty()
    );

    problem.constrain("far", constraint!(x.at(0) >= 3.0));
    for ball in [constraint!(norm(x) <= 1.0), Relation::second_order_cone(1.0, x)] {
        let mut problem = problem.clone();
        problem.constrain("ball", ball);
        let conflict = problem.conflict(&Settings::new())?.unwrap();
        assert!(
            conflict.is_irreducible
                && names(&conflict)[0] == "far (≥)"
                && names(&conflict)[1].starts_with("ball"),
            "{conflict}"
        );
        assert!(
            conflict.members.len() == 2 && conflict.shortfall > 0.0 && conflict.shortfall <= 2.0 + 1e-6,
            "{conflict}"
        );
        assert_near(
            problem.least_relaxation(&Settings::new())?.changes.iter().map(|change| change.1).sum(),
            2.0,
            1e-4,
        );
    }
    problem.set_bounds(x, [0.0, 2.0, 0.0], [9.0, 1.0, 9.0]);
    assert_eq!(names(&problem.conflict(&Settings::new())?.unwrap()), ["x[1] ≥ 2", "x[1] ≤ 1"]);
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
        let conflict = problem.conflict(&Settings::new())?.unwrap();
        assert!(conflict.is_irreducible && conflict.members.len() == n + 1, "{conflict}");
        let (mut sum, mut limit) = (DVector::zeros(n), 0.0);
        for (member, weight) in &conflict.members {
            let row = problem.constraint_names().position(|name| name == member.name).unwrap();
            (sum, limit) = (sum + *weight * a.row(row).transpose(), limit + weight * limits[row]);
        }
        assert!(sum.amax() < 1e-10);
        assert_near(conflict.shortfall, -limit, 1e-9);
    }
    Ok(())
}
