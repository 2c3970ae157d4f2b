//! A year's production of two goods, where the store is too small to bridge two short months.
//! The conflict names the nine limits at fault, and more storage in month 6 ends it.

use karush::prelude::*;

use super::{assert_entry, assert_near, assert_starts_with, assert_value, matrix, vector};

/// The plan, with its limits on hours and on the store, each keyed by the month.
fn plan(storage_in_june: f64) -> (Problem, Family<usize>, Family<usize>) {
    let demand = matrix(2, 12, |p, t| 40.0 + 10.0 * (t + p).sin());
    let mut problem = Problem::new();
    let (make, stock) = (problem.matrix("make", 2, 12), problem.matrix("stock", 2, 12));
    problem.set_bounds(make, 0.0, f64::INFINITY);
    problem.set_bounds(stock, 0.0, f64::INFINITY);
    problem.minimize(dot(vector(12, |t| 10.0 + t.sin()), column_sums(make)) + 0.5 * sum(stock));
    let keys = (1..=2).flat_map(|p| (1..=12).map(move |t| (p, t)));
    problem.constrain_each("balance", keys, |(p, t)| {
        let now = (p - 1, t - 1);
        let carried = if t == 1 { 0.0.into() } else { stock.at((p - 1, t - 2)) };
        constraint!(carried + make.at(now) - stock.at(now) == demand[now])
    });
    let hours = problem.constrain_each("hours", 1..=12, |t| {
        constraint!(sum(make.column(t - 1)) <= if t == 7 || t == 8 { 60.0 } else { 130.0 })
    });
    let store = problem.constrain_each("store", 1..=12, |t| {
        constraint!(sum(stock.column(t - 1)) <= if t == 6 { storage_in_june } else { 45.0 })
    });
    (problem, hours, store)
}

#[test]
fn conflict_is_named() -> karush::Result<()> {
    let (problem, ..) = plan(45.0);
    assert_eq!(problem.solve()?.status(), Status::Infeasible);

    let conflict = problem.conflict()?.expect("the plan is infeasible");
    assert!(conflict.is_irreducible);
    assert_near(conflict.shortfall.unwrap(), 7.6957411, 1e-7);
    assert_starts_with(&conflict.weights, &[1.0, 1.0, -1.0, -1.0, -1.0, -1.0, 1.0, 1.0, 1.0]);
    let names = Vec::from_iter(conflict.members.iter().map(ToString::to_string));
    // Bounds are named by position, from 0, and the other constraints by their keys.
    assert_eq!(names[..2], ["stock[0,7] ≥ 0", "stock[1,7] ≥ 0"]);
    assert_eq!(names[2..6], ["balance[1,7]", "balance[1,8]", "balance[2,7]", "balance[2,8]"]);
    assert_eq!(names[6..], ["hours[7] (≤)", "hours[8] (≤)", "store[6] (≤)"]);

    let remedy = problem.remedy()?;
    let distances = remedy.changes.iter().map(|change| change.distance);
    assert_near(distances.clone().sum(), 7.6957411, 1e-5);
    assert_entry(problem.violation_at(&remedy.point)?, distances.fold(0.0, f64::max));
    Ok(())
}

#[test]
fn larger_store_ends_it() -> karush::Result<()> {
    let (problem, hours, store) = plan(55.0);
    let solution = problem.solve()?.optimal()?;
    assert_value(solution.objective(), 9465.2798954);
    assert_entry(solution.multiplier_scalar(store[6])?, 0.4364021);
    assert_entry(solution.multiplier_scalar(hours[7])?, 0.0);
    assert_entry(solution.multiplier_scalar(hours[8])?, 0.1676284);
    Ok(())
}
