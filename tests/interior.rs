//! Presolve, polishing and stopping, as a user of the interior point meets them.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::common::*;
use karush::format::{Format, ProblemReader};
use karush::prelude::*;
use karush::{Method, Outcome, Status};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// A sparse program of small whole numbers, full of what presolve looks for: lone entries, repeated lines and tight limits.
fn reducible(rolls: &[u8]) -> Problem {
    let mut rolls = rolls.iter().cycle().map(|&roll| usize::from(roll));
    let mut roll = |count: usize| rolls.next().unwrap() % count;
    let (m, n) = (1 + roll(6), 1 + roll(7));
    let mut a = DMatrix::from_fn(m + 1, n, |_, _| [0.0, 0.0, 0.0, 1.0, -1.0, 2.0, -3.0][roll(7)]);
    a.set_column(roll(n), &(a.column(roll(n)) * [1.0, -1.0, 2.0][roll(3)]));
    a.set_row(1 + roll(m), &(a.row(1 + roll(m)) * [1.0, -2.0][roll(2)]));
    let inside = DVector::from_fn(n, |_, _| roll(5) as f64 - 2.0);
    let mut around = |centre: &DVector<f64>, side: f64| {
        centre.map(|value| value + side * [0.0, 0.0, 1.0, 3.0, f64::INFINITY, f64::INFINITY][roll(6)])
    };
    let (rows, bounds) = (a.rows(1, m).into_owned(), [-1.0, 1.0].map(|side| around(&inside, side)));
    let [lower, upper] = [-1.0, 1.0].map(|side| around(&(&rows * &inside), side));
    let mut problem = Problem::new();
    let x = problem.vector("x", n);
    problem
        .minimize(dot(a.row(0).transpose(), x) + (roll(3) / 2) as f64 * square(x.at(0) - x.at(n - 1) + 1.0));
    problem.set_bounds(x, &bounds[0], &bounds[1]);
    let shift = DVector::from_fn(m, |_, _| f64::from(roll(12) == 0));
    problem.constrain("rows", constraint!(lower <= &rows * x + shift <= upper));
    problem
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    /// Every conclusive status is checked on the stated problem, so a wrong postsolve would end without one.
    #[test]
    fn presolve_keeps_the_status_and_the_value(rolls in prop::collection::vec(any::<u8>(), 120)) {
        let problem = reducible(&rolls);
        let presolved = problem.solve().unwrap();
        let plain = problem.solve_with(&Settings::new().method(Method::AugmentedLagrangian)).unwrap();
        prop_assert!(!matches!(presolved, Outcome::Stopped(_)) && presolved.statistics().iterations < 40, "{problem:#}");
        // The method of multipliers may not settle a problem that has no interior.
        prop_assume!(!matches!(plain, Outcome::Stopped(_)));
        prop_assert_eq!(presolved.status(), plain.status(), "{:#}", problem);
        if let (Outcome::Optimal(presolved), Outcome::Optimal(plain)) = (presolved, plain) {
            assert_near(presolved.objective(), plain.objective(), 1e-6);
        }
    }
}

/// The nearest point of the simplex to `(0.9, 0.6, 0.1, −2)` is `(0.65, 0.35, 0, 0)`.
fn projection() -> (Problem, karush::Variable, [karush::Constraint; 2]) {
    let mut problem = Problem::new();
    let x = problem.vector("x", 4);
    problem.minimize(0.5 * sum_squares(x - [0.9, 0.6, 0.1, -2.0]));
    problem.constrain("total", constraint!(sum(x) == 1.0));
    let loose = problem.constrain("loose", constraint!(x.at(0) + 2.0 * x.at(1) <= 2.0));
    let signs = problem.set_bounds(x, 0.0, f64::INFINITY);
    (problem, x, [signs, loose])
}

#[test]
fn a_polished_solution_has_exact_zeros_and_says_what_binds() -> karush::Result<()> {
    let (problem, x, [signs, loose]) = projection();
    let solution = problem.solve()?.optimal()?;
    assert!(solution.is_polished());
    assert_all_near(solution.entries(x)?, &[0.65, 0.35, 0.0, 0.0], 1e-14);
    assert_eq!((&solution.entries(x)?[2..], solution.multiplier(loose)?[0]), (&[0.0; 2][..], 0.0));
    assert_eq!(
        (solution.binding(signs)?, solution.binding(loose)?),
        (vec![false, false, true, true], vec![false])
    );
    Ok(())
}

fn solved(rest: &str) -> Outcome {
    ProblemReader::new().parse(&format!("max\n{rest}\nend"), Format::Lp).unwrap().solve().unwrap()
}

#[test]
fn slacks_that_presolve_took_away_come_back_exact() -> karush::Result<()> {
    let vertex = solved("3 x + 2 y\nst\n 3 x + 7 y + s = 13\n 11 x + 3 y + t = 7").optimal()?;
    assert!(vertex.is_polished() && vertex.point().entries()[2..] == [0.0; 2]);
    assert!(solved("- x - 2 y\nst\n x + y >= 1").optimal()?.is_polished());
    Ok(())
}

#[test]
fn huge_numbers_hide_neither_a_limit_nor_a_contradiction() -> karush::Result<()> {
    let cancelling = solved("x\nst\n x + y - z <= 0.001\nbounds\n y = 1e10\n z = 1e10").optimal()?;
    assert_eq!(cancelling.point().entries()[0], 0.001);
    let crossing = "x - y\nst\n x + y = 3\n 2 x + 2 y <= 5\nbounds\n -1e14 <= x <= 1e14\n -1e14 <= y <= 1e14";
    assert_eq!(solved(crossing).status(), Status::Infeasible);
    Ok(())
}

#[test]
fn a_raised_flag_stops_every_method_at_its_best_point() -> karush::Result<()> {
    for method in [Method::InteriorPoint, Method::Admm, Method::AugmentedLagrangian, Method::DualAscent] {
        let flag = Arc::new(AtomicBool::new(false));
        let settings = Settings::new().method(method).interrupt_on(Arc::clone(&flag));
        let outcome = projection().0.solve_observed(&settings, |_| {
            flag.store(true, Ordering::Relaxed);
            ControlFlow::Continue(())
        })?;
        let Outcome::Stopped(stopped) = outcome else { panic!("{method:?}: {outcome:?}") };
        assert!(stopped.reason == Status::Interrupted && stopped.best.objective().is_finite(), "{method:?}");
    }
    Ok(())
}

/// Around a cycle the rows ask for a rise of `shortfall`, and bounds put every value near `size`.
#[test]
fn large_values_hide_no_contradiction() -> karush::Result<()> {
    for (size, sign, shortfall) in [1e12, 1e14, 1e17]
        .into_iter()
        .flat_map(|size| [(size, 1.0, 0.5), (size, -1.0, 0.5), (size, 1.0, 0.0)])
    {
        let mut problem = Problem::new();
        let x = problem.vector("x", 3);
        problem.minimize(sign * sum(x));
        problem.set_bounds(
            x,
            if sign > 0.0 { size } else { 0.0 },
            if sign > 0.0 { f64::INFINITY } else { size },
        );
        problem.constrain("cycle", constraint!(x - x.select([1, 2, 0]) >= [1.0, 0.0, shortfall - 1.0]));
        let methods = [Method::Auto, Method::Admm, Method::AugmentedLagrangian, Method::DualAscent];
        let statuses = methods.map(|method| {
            problem.solve_with(&Settings::new().method(method).max_iterations(2000)).unwrap().status()
        });
        let compiled = problem.compile()?.solve()?.status();
        let (truth, lie) = if shortfall > 0.0 {
            (Status::Infeasible, Status::Optimal)
        } else {
            (Status::Optimal, Status::Infeasible)
        };
        assert!(
            statuses[0] == truth && !statuses.contains(&lie) && compiled != lie,
            "{size} {sign} {shortfall}: {statuses:?} {compiled}"
        );
    }
    Ok(())
}
