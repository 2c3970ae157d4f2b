//! Problems whose small residuals hide a large error, and problems whose small faults should be forgiven.

use crate::common::{assert_near, sines, tabulate};
use karush::format::{Format, ProblemReader};
use karush::prelude::*;
use karush::{Caveat, Claim, Error};

const INF: f64 = f64::INFINITY;
const METHODS: [Method; 4] = [Method::Auto, Method::Admm, Method::AugmentedLagrangian, Method::DualAscent];

fn lp(text: &str) -> Problem {
    ProblemReader::new().parse(text, Format::Lp).unwrap()
}

/// The same optimum, among too many variables for exact arithmetic.
fn padded(problem: Problem) -> Problem {
    with_spares(problem, 2100)
}

fn with_spares(mut problem: Problem, count: usize) -> Problem {
    let spare = problem.vector("spare", count);
    problem.set_bounds(spare, 0.0, 1.0);
    problem
}

#[track_caller]
fn assert_right_or_stopped(problem: &Problem, settings: &Settings, optimum: f64) {
    match problem.solve_with(settings).unwrap() {
        Outcome::Optimal(solution) => assert_near(solution.objective(), optimum, 1e-4),
        outcome => assert!(matches!(outcome, Outcome::Stopped(_)), "{settings:?}: {outcome}"),
    }
}

/// No method claims anything but this optimum.
#[track_caller]
fn assert_never_wrong(problem: &Problem, optimum: f64) {
    for method in METHODS {
        assert_right_or_stopped(problem, &Settings::new().method(method).max_iterations(2000), optimum);
    }
}

#[track_caller]
fn optimum(problem: &Problem) -> f64 {
    problem.solve().unwrap().optimal().unwrap().objective()
}

fn big_m(m: f64) -> Problem {
    lp(&format!("min\n - x + w\nst\n a: {m} x - w - y <= 1\n b: x - y <= 100\nbounds\n x <= 1000\nend"))
}

#[test]
fn a_small_slope_counts_on_a_variable_that_can_move_far() {
    for m in [1e6, 1e9, 1e12] {
        assert_near(optimum(&big_m(m)), -1000.0, 1e-8);
        assert_never_wrong(&big_m(m), -1000.0);
        assert_never_wrong(&padded(big_m(m)), -1000.0);
    }
}

#[test]
fn verify_weighs_a_slope_by_where_its_variable_may_go() {
    for (problem, spare) in [(big_m(1e9), 0), (padded(big_m(1e9)), 2100)] {
        let point = |x: [f64; 3]| [&x[..], &vec![0.0; spare]].concat();
        let found = problem.verify(&Claim::optimal(point([1e-9, 0.0, 0.0]), [1e-9, 0.0]), 1e-6).unwrap();
        assert!(!found.is_verified);
        assert_eq!(found.solution.unwrap().caveat(), Some(Caveat::IllConditioned));
        assert!(
            problem.verify(&Claim::optimal(point([1e3, 0.0, 1e12]), [0.0, 0.0]), 1e-6).unwrap().is_verified
        );
    }
}

#[test]
fn a_small_violation_counts_where_the_true_multiplier_is_huge() {
    // The switch must be off, and a trillionth of it would let the whole flow through.
    let switch =
        lp("max\n flow\nst\n link: flow - 1e12 on <= 0\n off: on + other <= 0\nbounds\n flow <= 1\nend");
    // The rows differ by 2⁻³⁰·y, so y = 1.
    let close = lp(
        "min\n y\nst\n a: x + y = 2\n b: x + 1.000000000931322574615478515625 y = 2.000000000931322574615478515625\nend",
    );
    for (problem, optimum) in [(switch, 0.0), (close, 1.0)] {
        assert_never_wrong(&problem, optimum);
        let wide = padded(problem).solve().unwrap();
        assert!(wide.optimal().map_or(true, |solution| (solution.objective() - optimum).abs() <= 1e-4));
    }
}

#[test]
fn a_chain_of_mild_coefficients_hides_no_slope() {
    let chain = String::from_iter((0..30).map(|i| format!(" 10 x{i} - x{} <= 0\n", i + 1)));
    // Each variable is at least the sum of those before it, and so doubles.
    let sums = String::from_iter(
        (1..60)
            .map(|i| format!(" x{i} + w {} >= 0\n", String::from_iter((0..i).map(|j| format!(" - x{j}"))))),
    );
    for rows in [chain, sums] {
        assert_never_wrong(&lp(&format!("min\n - x0 + w\nst\n{rows}bounds\n x0 <= 1\nend")), -1.0);
    }
}

#[test]
fn a_variable_that_is_fixed_at_zero_raises_no_doubt() {
    let problem = padded(lp("min\n x + y\nst\n x + y >= 1\nbounds\n y = 0\nend"));
    let solution = problem.solve_with(&Settings::new().method(Method::Admm)).unwrap().optimal().unwrap();
    assert_eq!(solution.statistics().algorithm, Some(karush::Algorithm::Admm));
}

#[test]
fn the_last_digit_counts_in_a_wide_row() {
    let rows = "x + 1000000 y = 1000000\n x + 1000000.0000000001 y >= 1000000.0000000001";
    let text = format!("min\n 3 x + [ 41 x^2 - 136 x * y + 113 y^2 ] / 2\nst\n {rows}\nend");
    assert_never_wrong(&lp(&text), 56.5);
}

#[test]
fn nearly_parallel_lines_count_at_any_size() {
    for (tilt, ball) in [(1e-9, "[ u^2 + v^2 ] <= 1"), (1e-12, "u <= 1")] {
        let steep = 1.0 + tilt;
        let wedge =
            format!("min\n - y + u\nst\n x - y <= 0\n x - {steep} y >= 0\n {ball}\nbounds\n y <= 1\nend");
        assert_never_wrong(&padded(lp(&wedge)), 0.0);
        let slope = format!("min\n x - {steep} y + u\nst\n x - y >= 1\n y >= -5\n {ball}\nend");
        assert!(padded(lp(&slope)).solve().unwrap().optimal().is_err());
    }
}

#[test]
fn nearly_dependent_lines_count_beside_a_cone() {
    let tiny = 0.5_f64.powi(30);
    // The third column is the sum of the others, and a trace of the target.
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    let columns =
        DMatrix::from_row_slice(4, 3, &[1.0, 0.0, 1.0, 0.0, 1.0, 1.0, 1.0, 1.0, 2.0 + tiny, 0.0, 0.0, 0.0]);
    problem.minimize(norm(&columns * x - [0.0, 0.0, 4.0, 3.0]));
    assert!(
        problem
            .solve()
            .unwrap()
            .optimal()
            .map_or(true, |solution| (solution.objective() - 3.0).abs() <= 1e-4)
    );

    let rows = format!("x + y = 2\n x + {} y = {}\n [ u^2 + v^2 ] <= 1", 1.0 + tiny, 2.0 + tiny);
    let outcome = lp(&format!("min\n y + u\nst\n {rows}\nbounds\n u free\nend")).solve().unwrap();
    assert!(outcome.optimal().map_or(true, |solution| solution.objective().abs() <= 1e-4));
}

#[test]
fn balance_equations_may_be_written_to_twelve_digits() {
    // Each column adds up to zero but for its rounding. The stationary distribution is (7, 3, 3)/13.
    let rows = "- 0.285714285714 a + 0.333333333333 b + 0.333333333333 c = 0\n \
        0.142857142857 a - 0.666666666667 b + 0.333333333333 c = 0\n \
        0.142857142857 a + 0.333333333333 b - 0.666666666667 c = 0\n a + b + c = 1";
    let problem = lp(&format!("min\n a\nst\n {rows}\nend"));
    assert_near(optimum(&problem), 7.0 / 13.0, 1e-8);
    assert_near(optimum(&padded(problem)), 7.0 / 13.0, 1e-8);
}

#[test]
fn balance_equations_beside_a_cone_may_be_written_to_nine_digits() {
    let rows = "- 0.285714286 a + 0.333333333 b + 0.333333333 c = 0\n \
        0.142857143 a - 0.666666667 b + 0.333333333 c = 0\n \
        0.142857143 a + 0.333333333 b - 0.666666667 c = 0\n a + b + c = 1\n [ u^2 + v^2 ] <= 1";
    let problem = lp(&format!("min\n a + u\nst\n {rows}\nbounds\n u free\nend"));
    let solution = problem.solve().unwrap().optimal().unwrap();
    assert_near(solution.objective(), 7.0 / 13.0 - 1.0, 1e-7);
    assert!(solution.statistics().iterations < 30);
}

#[test]
fn rows_that_meet_far_away_are_not_parallel() {
    let far = 2.0_f64.powi(40);
    let problem = lp(&format!("min\n y\nst\n a: x - y >= 1\n b: x - {} y <= 0\nend", 1.0 + far.recip()));
    assert_never_wrong(&problem, far);
    assert_never_wrong(&padded(problem.clone()), far);
    assert!(!problem.verify(&Claim::infeasible([-1.0, 1.0]), 1e-6).unwrap().is_verified);
}

#[test]
fn a_definite_objective_is_bounded_however_ill_conditioned() {
    // The Hilbert matrix of order 10 in whole numbers. The entries of its inverse add up to 100.
    let (unit, mut problem) = (232_792_560.0, Problem::new());
    let x = problem.vector("x", 10);
    problem.minimize(
        0.5 * quad_form(x, DMatrix::from_fn(10, 10, |i, j| unit / (i + j + 1) as f64)) - unit * sum(x),
    );
    assert_never_wrong(&problem, -50.0 * unit);
}

#[test]
fn a_relaxation_is_not_optimal_in_the_shallow_well() {
    // The moments of the quartic with roots −1, 2, 6 and 11, on [−2, 12].
    let (order, mut problem) = (7, Problem::new());
    let y = problem.vector("y", 2 * order + 1);
    let hankel = |size: usize, shift: usize| {
        y.select((0..size * size).map(|k| k / size + k % size + shift)).reshape(size, size)
    };
    problem.minimize(dot([-132.0, -32.0, 81.0, -18.0, 1.0], y.slice(..5)));
    problem.constrain("mass", constraint!(y.at(0) == 1.0));
    problem.constrain("moments", Relation::semidefinite(hankel(order + 1, 0)));
    problem.constrain(
        "support",
        Relation::semidefinite(24.0 * hankel(order, 0) + 10.0 * hankel(order, 1) - hankel(order, 2)),
    );
    let outcome = problem.solve().unwrap();
    assert!(outcome.optimal().map_or(true, |solution| (solution.objective() + 423.032_70).abs() <= 1e-2));
}

#[test]
fn a_zero_on_a_diagonal_holds_its_row_at_zero() {
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    problem.constrain("face", Relation::semidefinite(stack(exprs![0.0, x, x, y]).reshape(2, 2)));
    assert_eq!(optimum(&problem), 0.0);
    // The dual's optimum is −0.01.
    problem.constrain("floor", constraint!(x >= -0.01));
    problem.minimize(x);
    assert_never_wrong(&problem, 0.0);
}

#[test]
fn a_thin_ellipse_is_judged_as_it_was_written() {
    for (bits, bound) in [(30, "y free"), (44, "y <= 1e8"), (44, "y free")] {
        let row = format!("[ x^2 + 2 x * y + {} y^2 ] <= 1", 1.0 + 0.5_f64.powi(bits));
        let problem = lp(&format!("max\n y\nst\n c: {row}\nbounds\n x free\n {bound}\nend"));
        assert_right_or_stopped(&problem, &Settings::new(), 2.0_f64.powi(bits / 2));
    }
}

#[test]
fn the_objective_is_that_of_the_point() {
    let (count, mut problem) = (2000, Problem::new());
    let x = problem.vector("x", count);
    let signal = tabulate(count, |t| (t / 150.0).sin().abs() + 0.1 * (t * t).sin());
    problem.minimize(0.5 * sum_squares(x - signal) + 500.0 * norm_1(differences(differences(x))));
    let solution = problem.solve().unwrap().optimal().unwrap();
    assert_eq!(solution.objective(), problem.objective_at(solution.point()).unwrap());
    assert!(solution.gap() <= 1e-8 * (1.0 + solution.objective()));
}

#[test]
fn slight_negative_curvature_is_refused_where_the_range_makes_it_matter() {
    let saddle = |bounds: &str| {
        lp(&format!("min\n [ x^2 + 2 x * y + 0.9999999990686774 y^2 ] / 2\nst\nbounds\n {bounds}\nend"))
            .solve()
    };
    for far in ["-1e6 <= x <= 1e6\n -1e6 <= y <= 1e6", "x free\n y free"] {
        assert!(matches!(saddle(far), Err(Error::NotConvex { .. })));
    }
    assert_near(saddle("-1 <= x <= 1\n -1 <= y <= 1").unwrap().optimal().unwrap().objective(), 0.0, 1e-8);
}

#[test]
fn a_singular_covariance_may_be_written_to_eight_digits() {
    let (assets, returns) = (60, tabulate(60, |i| 0.05 + 0.04 * (i * i).sin()));
    let covariance = sines(8, assets).tr_mul(&sines(8, assets)) / 8.0;
    let written = covariance.map(|entry| format!("{entry:.7e}").parse::<f64>().unwrap());
    let portfolio = |covariance: &DMatrix<f64>, is_limit: bool| {
        let mut problem = Problem::new();
        let w = problem.vector("w", assets);
        problem.set_bounds(w, 0.0, INF);
        problem.constrain("budget", constraint!(sum(w) == 1.0));
        problem.minimize(f64::from(!is_limit) * quad_form(w, covariance) - dot(&returns, w));
        if is_limit {
            problem.constrain("risk", constraint!(quad_form(w, covariance) <= 0.05));
        }
        optimum(&problem)
    };
    for is_limit in [false, true] {
        assert_near(portfolio(&written, is_limit), portfolio(&covariance, is_limit), 1e-6);
    }
}

#[test]
fn limits_that_disagree_by_far_less_than_the_tolerance_are_met() {
    let transport = |size: usize, excess: f64, tolerance: f64| {
        let mut problem = Problem::new();
        let plan = problem.matrix("plan", size, size);
        problem.set_bounds(plan, 0.0, INF);
        problem.minimize(dot(DMatrix::from_fn(size, size, |i, j| (1 + i.abs_diff(j)) as f64), plan));
        problem.constrain("supply", constraint!(row_sums(plan) == 1.0 / size as f64));
        problem.constrain("demand", constraint!(column_sums(plan) == (1.0 + excess) / size as f64));
        problem.solve_with(&Settings::new().tolerance(tolerance)).unwrap()
    };
    for size in [3, 12, 50] {
        for (excess, tolerance) in [(4e-9, 1e-6), (1e-10, 1e-8), (1e-12, 1e-8), (1e-15, 1e-8)] {
            assert_near(transport(size, excess, tolerance).optimal().unwrap().objective(), 1.0, 1e-5);
        }
        assert_eq!(transport(size, 1e-5, 1e-8).status(), Status::Infeasible);
    }
}

#[test]
fn rows_that_are_dependent_in_decimals_are_one_row() {
    for costs in ["x", "y"] {
        let problem =
            lp(&format!("min\n {costs}\nst\n a: 0.1 x + 0.7 y = 0.8\n b: 0.3 x + 2.1 y = 2.4\nend"));
        assert_near(optimum(&problem), 0.0, 1e-8);
    }
}

#[test]
fn a_constraint_that_is_switched_off_is_not_held_against_a_solution() {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.maximize(sum(x));
    problem.constrain("outer", constraint!(norm(x) <= 2.0));
    let inner = problem.constrain("inner", constraint!(norm(x) <= 1.0));
    let mut solver = problem.compile().unwrap();
    solver.set_enabled(inner, false).unwrap();
    assert_near(solver.solve().unwrap().as_optimal().unwrap().objective(), 8.0_f64.sqrt(), 1e-7);
}

#[test]
fn the_objective_is_right_far_out_along_a_flat_direction() {
    // With z at its bound, x = 2z/3 + 7/81.
    let problem = lp("min\n - 7 x + [ 81 x^2 - 108 x * z + 36 z^2 ] / 2\nst\nbounds\n z <= 2e12\nend");
    for problem in [problem.clone(), padded(problem)] {
        assert_never_wrong(&problem, -28e12 / 3.0);
    }
}

/// The three rows add up to `δx ≥ 101δ`, though no two are nearly parallel.
fn cycle(delta: f64) -> Problem {
    let mut problem = Problem::new();
    let [x, y, z] = ["x", "y", "z"].map(|name| problem.scalar(name));
    problem.minimize(x);
    problem.set_bounds(x, 100.0, 110.0);
    problem.constrain("first", constraint!(x - y >= 0.0));
    problem.constrain("second", constraint!(y - z >= 0.0));
    problem.constrain("third", constraint!(z - (1.0 - delta) * x >= 101.0 * delta));
    problem
}

#[test]
fn three_nearly_dependent_rows_hide_no_error() {
    assert_near(optimum(&cycle(0.5_f64.powi(36))), 101.0, 1e-9);
    let mut beside_a_matrix = cycle(0.5_f64.powi(23));
    let matrix = beside_a_matrix.symmetric("matrix", 2);
    beside_a_matrix.constrain("cone", Relation::semidefinite(matrix));
    beside_a_matrix.constrain("trace", constraint!(trace(matrix) == 1.0));
    match beside_a_matrix.solve().unwrap() {
        Outcome::Optimal(solution) => assert_near(solution.objective(), 101.0, 1e-4),
        outcome => assert!(matches!(outcome, Outcome::Stopped(_)), "{outcome}"),
    }
}

/// The rows add up to `δw ≥ δ`, and `x` is free to drift until that is lost among the residuals.
#[test]
fn nearly_dependent_rows_hide_no_error_in_a_variable_of_a_cone() {
    for delta in [24, 27, 30, 33, 36].map(|bits| 0.5_f64.powi(bits)) {
        let mut problem = Problem::new();
        let ([x, y, z], w) = (["x", "y", "z"].map(|name| problem.scalar(name)), problem.scalar("w"));
        problem.minimize(norm(stack([w.to_expr(), 1.0.to_expr()])));
        problem.constrain("first", constraint!(x - y >= 0.0));
        problem.constrain("second", constraint!(y - z >= 0.0));
        problem.constrain("third", constraint!(z - x + delta * w >= delta));
        problem.constrain("floor", constraint!(x >= w));
        assert_right_or_stopped(&problem, &Settings::new(), 2_f64.sqrt());
    }
}

/// The first three rows add up to `δx ≥ δ`. The last is a third of the one before it, and disagrees with it in the twelfth digit.
#[test]
fn a_printed_copy_of_a_row_hides_no_other_dependence() {
    for (factor, delta) in [("0.999999999", "1e-9"), ("0.9999999999", "1e-10"), ("0.99999999999", "1e-11")] {
        let rows = format!(
            "x - y >= 0\n y - z >= 0\n z - {factor} x >= {delta}\n [ x^2 + one^2 - t^2 ] <= 0\n [ a^2 + b^2 - s^2 ] <= 0\n \
             1.23456788 a + 0.87654322 b = 2.468013579\n 0.411522626667 a + 0.292181073333 b = 0.822671193001"
        );
        let bounds = "x free\n y free\n z free\n a free\n b free\n one = 1";
        let optimum = 2_f64.sqrt() + 2.468_013_579 / 1.234_567_88_f64.hypot(0.876_543_22);
        assert_right_or_stopped(
            &lp(&format!("min\n t + s\nst\n {rows}\nbounds\n {bounds}\nend")),
            &Settings::new(),
            optimum,
        );
    }
}

/// The rows add up to `δx ≥ δ`, and one of them is a cone.
#[test]
fn a_dependence_through_a_cone_hides_no_error() {
    for delta in [27, 30, 33].map(|bits| 0.5_f64.powi(bits)) {
        let mut problem = Problem::new();
        let [x, y, z, e, f] = ["x", "y", "z", "e", "f"].map(|name| problem.scalar(name));
        problem.minimize(norm(stack([x.to_expr(), 1.0.to_expr()])));
        problem.constrain("first", constraint!(norm(stack([e, f])) <= x - y));
        problem.constrain("second", constraint!(y - z >= 0.0));
        problem.constrain("third", constraint!(z - (1.0 - delta) * x >= delta));
        assert_right_or_stopped(&problem, &Settings::new(), 2_f64.sqrt());
    }
}

/// Each chain's balance equations are written to another number of digits, and strictly have no solution. The other rows add up
/// to `δx ≥ δ`.
#[test]
fn many_printed_chains_hide_no_other_dependence() {
    let mut chains = String::new();
    for k in 9..=12 {
        let [seventh, sevenths, third, thirds] =
            [1.0 / 7.0, 2.0 / 7.0, 1.0 / 3.0, 2.0 / 3.0].map(|p| format!("{p:.k$}"));
        chains += &format!(
            "\n - {sevenths} a{k} + {third} b{k} + {third} c{k} = 0\n {seventh} a{k} - {thirds} b{k} + {third} c{k} = 0\n \
             {seventh} a{k} + {third} b{k} - {thirds} c{k} = 0\n a{k} + b{k} + c{k} = 1"
        );
    }
    for (factor, delta) in [("0.999999999", "1e-9"), ("0.9999999999", "1e-10"), ("0.99999999999", "1e-11")] {
        let rows = format!("x - y >= 0\n y - z >= 0\n z - {factor} x >= {delta}{chains}");
        match lp(&format!("min\n x\nst\n {rows}\nbounds\n y free\n z free\nend")).solve().unwrap() {
            Outcome::Optimal(solution) => assert_near(solution.objective(), 1.0, 1e-4),
            outcome => assert_ne!(outcome.status(), Status::Unbounded),
        }
    }
}

/// Sixty variables are too many for a claim to be tested exactly, though not for an answer to be found so once there is none.
#[test]
fn nearly_dependent_rows_and_columns_hide_no_error_in_a_larger_program() {
    for delta in [34, 42].map(|bits| 0.5_f64.powi(bits)) {
        assert_never_wrong(&with_spares(cycle(delta), 60), 101.0);
        assert_near(optimum(&with_spares(cycle(delta), 60)), 101.0, 1e-9);
        // The rows make x = y = z, along which the objective falls by δ.
        let rows = "x - y >= 0\n y - z >= 0\n z - x >= 0";
        for ball in ["u <= 1", "[ u^2 + v^2 ] <= 1"] {
            let (cost, most) = (2.0 + delta, 4.0 / delta);
            let text = format!("min\n x + y - {cost} z + u\nst\n {rows}\n {ball}\nbounds\n x <= {most}\nend");
            let outcome = with_spares(lp(&text), 60).solve().unwrap();
            assert!(outcome.optimal().map_or(true, |solution| (solution.objective() + 4.0).abs() <= 1e-4));
        }
    }
}

#[test]
fn verify_sees_through_nearly_dependent_rows_in_a_larger_program() {
    let (delta, spare) = (0.5_f64.powi(40), [0.0; 60]);
    let claim = |x: f64, y: f64| Claim::optimal([&[x; 3][..], &spare].concat(), [y; 3]);
    assert!(!with_spares(cycle(delta), 60).verify(&claim(100.0, 0.0), 1e-8).unwrap().is_verified);
    assert!(with_spares(cycle(delta), 60).verify(&claim(101.0, -delta.recip()), 1e-6).unwrap().is_verified);
}
