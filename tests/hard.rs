//! Conic programs that are badly scaled, lack an interior, or are too large for a dense Newton system.

use std::f64::consts::PI;

use crate::common::{assert_near, sines, tabulate};
use karush::Algorithm;
use karush::prelude::*;

#[track_caller]
fn solved(problem: &Problem) -> Solution {
    problem.solve().unwrap().optimal().unwrap()
}

#[test]
fn a_sum_of_squares_may_be_bounded_by_a_huge_number() {
    for scale in [1e2, 1e4] {
        let (data, mut problem) =
            (DVector::from_vec(tabulate(200, |i| scale * (i * i).sin())), Problem::new());
        let (level, bound) = (problem.scalar("level"), problem.scalar("bound"));
        problem.minimize(bound);
        problem.constrain("fit", constraint!(sum_squares(level - &data) <= bound));
        assert_near(solved(&problem).objective() / (200.0 * data.variance()), 1.0, 1e-7);
    }
}

#[test]
fn a_geometric_program_may_have_a_huge_coefficient() {
    for exponent in [6, 12, 18] {
        let mut problem = Problem::new();
        let u = problem.scalar("u");
        problem.minimize(2.0 * exp(u) + 2.0 * 10_f64.powi(exponent) * exp(-u));
        assert_near(solved(&problem).objective() / 10_f64.powi(exponent / 2), 4.0, 1e-7);
    }
}

/// The least `p`-norm on `aᵀx = 1` is one over the dual norm of `a`.
#[test]
fn power_cones_near_the_one_norm_do_not_freeze() {
    for p in [1.02, 1.1] {
        let (a, mut problem) = (tabulate(300, |i| 100.0 * (i * i).sin()), Problem::new());
        let x = problem.vector("x", 300);
        problem.minimize(norm_p(x, p));
        problem.constrain("plane", constraint!(dot(&a, x) == 1.0));
        let (solution, q) = (solved(&problem), p / (p - 1.0));
        assert_near(
            solution.objective(),
            a.iter().map(|a| a.abs().powf(q)).sum::<f64>().powf(-q.recip()),
            1e-7,
        );
        assert!(solution.statistics().iterations < 60);
    }
}

/// `‖UᵀV‖*` is the largest trace that the corner beside `UUᵀ` and `VVᵀ` can have. No such matrix is definite.
#[test]
fn a_matrix_inequality_may_have_no_interior() {
    let [u, v] = [1, 2].map(|k| DMatrix::from_fn(4, 2, |i, j| ((i * (j + k) + k * k) % 5) as f64 - 2.0));
    let mut problem = Problem::new();
    let corner = problem.matrix("corner", 4, 4);
    let parts = stack(exprs![
        (&u * u.transpose()).as_slice(),
        (&v * v.transpose()).as_slice(),
        corner.reshape(16, 1)
    ]);
    let place = |(i, j): (usize, usize)| match (i.min(j), i.max(j)) {
        (i, j @ 0..4) => 4 * j + i,
        (i @ 4.., j) => 16 + 4 * (j - 4) + i - 4,
        (i, j) => 32 + 4 * (j - 4) + i,
    };
    problem.maximize(trace(corner));
    problem.constrain(
        "whole",
        Relation::semidefinite(parts.select((0..64).map(|k| place((k % 8, k / 8)))).reshape(8, 8)),
    );
    assert_near(solved(&problem).objective(), u.tr_mul(&v).singular_values().sum(), 1e-4);
}

/// On a tree, the relaxation of a cut is exact, and collects every weight.
#[test]
fn a_sparse_matrix_inequality_is_solved_on_its_cliques() {
    let (n, mut problem) = (400, Problem::new());
    let weights =
        DMatrix::from_fn(n, n, |i, j| if i.abs_diff(j) == 1 { 1.5 + ((i * j) as f64).sin() } else { 0.0 });
    let y = problem.vector("y", n);
    problem.minimize(sum(y));
    let cut = problem.constrain("cut", Relation::semidefinite(diagonal_matrix(y) - &weights));
    let solution = solved(&problem);
    assert_near(solution.objective(), weights.abs().sum(), 1e-7);
    let completed = DMatrix::from_column_slice(n, n, solution.multiplier(cut).unwrap().as_slice());
    assert!(
        completed.diagonal().iter().all(|entry| (entry - 1.0).abs() < 1e-7)
            && completed[(0, n - 1)].abs() > 0.5
    );
}

#[test]
fn a_quadratic_objective_on_a_large_matrix_goes_to_admm() {
    let (n, mut problem) = (50, Problem::new());
    let target = sines(n, n) + sines(n, n).transpose();
    let x = problem.symmetric("x", n);
    problem.minimize(sum_squares(x - &target));
    problem.constrain("cone", Relation::semidefinite(x));
    let solution = solved(&problem);
    let clipped: f64 = target.symmetric_eigenvalues().iter().map(|value| value.min(0.0).powi(2)).sum();
    assert_near(solution.objective(), clipped, 1e-7);
    assert_eq!(solution.statistics().algorithm, Some(Algorithm::Admm));
}

/// A balanced cut has `⟨11ᵀ, X⟩ = 0`, so no `X` is definite. On a cycle the bound is `n/4` times the second eigenvalue of its Laplacian.
#[test]
fn the_relaxation_of_a_bisection_is_solved_without_an_interior() {
    let (n, mut problem) = (60, Problem::new());
    let weight = |i: usize, j: usize| match (n + i - j) % n {
        0 => 0.5,
        step if step == 1 || step == n - 1 => -0.25,
        _ => 0.0,
    };
    let (y, balance) = (problem.vector("y", n), problem.scalar("balance"));
    problem.maximize(sum(y));
    let slack = balance * DMatrix::repeat(n, n, 1.0) + DMatrix::from_fn(n, n, weight) - diagonal_matrix(y);
    problem.constrain("cut", Relation::semidefinite(slack));
    let second = 2.0 - 2.0 * (std::f64::consts::TAU / n as f64).cos();
    assert_near(solved(&problem).objective(), n as f64 / 4.0 * second, 1e-6);
}

/// The bounded real lemma gives the peak gain of three oscillators, whose frequencies span three orders. A sweep finds it too.
#[test]
fn a_matrix_inequality_may_need_more_digits_than_its_schur_complement_has() {
    let (frequencies, n) = ([1.0, 30.0, 900.0], 6);
    let (mut dynamics, mut output) = (DMatrix::zeros(n, n + 2), DMatrix::zeros(n + 2, n + 2));
    for (k, w) in [0, 2, 4].into_iter().zip(frequencies) {
        (dynamics[(k, k + 1)], dynamics[(k + 1, k)]) = (1.0, -w * w);
        (dynamics[(k + 1, k + 1)], dynamics[(k + 1, n)]) = (-0.1 * w, w * w);
        (output[(n + 1, k)], output[(k, n + 1)]) = (1.0, 1.0);
    }
    let mut problem = Problem::new();
    let (storage, gain) = (problem.symmetric("storage", n), problem.scalar("gain"));
    let half = DMatrix::identity(n + 2, n) * storage * dynamics;
    let corner = DMatrix::from_fn(n + 2, n + 2, |i, j| f64::from(i == j && i >= n));
    problem.minimize(gain);
    problem.constrain("lemma", Relation::semidefinite(gain * corner - output - half.transpose() - half));
    let response = |at: f64| {
        let modes = frequencies.map(|w| w * w / nalgebra::Complex::new(w * w - at * at, 0.1 * w * at));
        modes.into_iter().sum::<nalgebra::Complex<f64>>().norm_sqr().sqrt()
    };
    let peak = tabulate(40_000, |k| response(0.9 + 5e-6 * k)).into_iter().fold(0.0, f64::max);
    assert_near(solved(&problem).objective(), peak, 1e-6);
}

/// A year, its square and a time stamp are nearly collinear with the constant. Centring and scaling them changes no optimum.
#[test]
fn poisson_regression_takes_raw_columns() {
    let mut random = fastrand::Rng::with_seed(1);
    let rows = Vec::from_iter((0..600).map(|_| [random.f64(), random.f64(), random.f64()]));
    let counts = Vec::from_iter(rows.iter().map(|row| (8.0 * row[0] * random.f64() + 3.0 * row[1]).round()));
    let fit = |features: fn([f64; 3]) -> [f64; 5]| {
        let (data, mut problem) = (DMatrix::from_fn(600, 5, |i, j| features(rows[i])[j]), Problem::new());
        let rates = &data * problem.vector("β", 5);
        problem.minimize(sum(exp(&rates)) - dot(&counts, &rates));
        solved(&problem)
    };
    let raw =
        fit(|[a, b, c]| [1.0, 1990.0 + 33.0 * a, (1990.0 + 33.0 * a).powi(2), 1.7e9 + 3e7 * b, 1e3 * c]);
    assert_near(raw.objective(), fit(|[a, b, c]| [1.0, a, a * a, b, c]).objective(), 1e-3);
    assert!(raw.statistics().iterations < 50);
}

/// Shares of forty assets whose prices differ widely, with three factors of risk. The first ten have no risk of their own.
fn portfolio(wealth: f64, most_risk: f64, is_long_only: bool) -> Outcome {
    let mut problem = Problem::new();
    let held = DMatrix::from_diagonal(&DVector::from_vec(tabulate(40, |i| 10_f64.powf(1.5 + 1.5 * i.sin()))))
        * problem.vector("shares", 40);
    let risks = DMatrix::from_fn(43, 40, |i, j| match i {
        0..40 => 0.02 * f64::from(i == j && j >= 10),
        40 => 0.01,
        _ => 0.003 * ((i * j * j) as f64).sin(),
    });
    problem.maximize(dot(tabulate(40, |i| 3e-4 * (1.0 + (i * i).cos())), &held));
    problem.constrain("budget", constraint!(sum(&held) == wealth));
    problem.constrain("risk", constraint!(norm(&risks * &held) <= most_risk * wealth));
    if is_long_only {
        problem.constrain("long", constraint!(&held >= 0.0));
    }
    problem.solve().unwrap()
}

/// The first factor alone gives every portfolio a risk of 0.01. With short sales, the first ten assets hedge one another.
#[test]
fn a_portfolio_in_currency_is_found_infeasible_or_unbounded() {
    for wealth in [1.0, 1e4, 1e8] {
        assert_eq!(portfolio(wealth, 0.005, true).status(), Status::Infeasible);
        assert_eq!(portfolio(wealth, 0.02, false).status(), Status::Unbounded);
    }
}

/// The limit is 1% below the least total distance. One tiny coefficient suggests huge variables, beside which even rounding in a
/// ray is not negligible.
#[test]
fn a_limit_just_past_the_optimum_is_infeasible() {
    let mut problem = Problem::new();
    let x = problem.vector("x", 12);
    let distances = problem.vector("distances", 20);
    for k in 0..20 {
        let entry = |i: usize, j: usize| {
            (((3 * k + i) * (j + 2) * (j + 5) + 1) as f64).sin() * if i + j + k == 0 { 1e-6 } else { 1.0 }
        };
        let (rows, target) =
            (DMatrix::from_fn(3, 12, entry), DVector::from_fn(3, |i, _| ((3 * k + i) as f64).cos()));
        problem
            .constrain(format!("near{k}"), Relation::second_order_cone(distances.at(k), &rows * x - &target));
    }
    problem.minimize(sum(distances));
    let least = solved(&problem).objective();
    problem.constrain("limit", constraint!(sum(distances) <= 0.99 * least));
    assert!(matches!(problem.solve().unwrap(), Outcome::Infeasible(_)));
}

/// The bound on the largest cut of a ring of even length is its number of edges, whatever the units of the matrix.
#[test]
fn units_that_show_in_a_matrix_cost_no_steps() {
    const ORDER: usize = 24;
    let steps = [0.0, 2.5].map(|decades| {
        let units = DVector::from_fn(ORDER, |i, _| 10_f64.powf(decades * ((i * i) as f64).sin()));
        let laplacian = |i: usize, j: usize| match i.abs_diff(j) {
            0 => 0.5,
            distance => -0.25 * f64::from(distance == 1 || distance == ORDER - 1),
        };
        let weighted = DMatrix::from_fn(ORDER, ORDER, |i, j| units[i] * units[j] * laplacian(i, j));
        let (squares, mut problem) = (DMatrix::from_diagonal(&units.component_mul(&units)), Problem::new());
        let y = problem.vector("y", ORDER);
        problem.minimize(sum(y));
        problem.constrain("cut", Relation::semidefinite(diagonal_matrix(&squares * y) - &weighted));
        let solution = solved(&problem);
        assert_near(solution.objective(), ORDER as f64, 1e-6);
        solution.statistics().iterations
    });
    assert!(steps[1] <= steps[0] + 4, "{steps:?}");
}

/// A lander burns the least fuel in a thousand steps, above a glide slope. The optimum is Clarabel's.
#[test]
fn a_long_chain_of_equalities_costs_few_steps() {
    let (steps, dt, mut problem) = (1000, 0.08, Problem::new());
    let gravity = [0.0, 0.0, 3.71];
    let [position, velocity, thrust] = ["position", "velocity", "thrust"]
        .map(|name| Vec::from_iter((0..=steps).map(|t| problem.vector(format!("{name}{t}"), 3))));
    problem.constrain("start", constraint!(position[0] == [2000.0, 500.0, 1500.0]));
    problem.constrain("speed", constraint!(velocity[0] == [100.0, 0.0, -75.0]));
    problem.constrain("end", constraint!(position[steps] == 0.0));
    problem.constrain("rest", constraint!(velocity[steps] == 0.0));
    let (ground, up) = (DMatrix::<f64>::identity(2, 3), [0.0, 0.0, 14.0]);
    for t in 0..steps {
        let (speed, next) = (velocity[t], velocity[t + 1]);
        problem.constrain(format!("force{t}"), constraint!(next == speed + dt * (thrust[t] - gravity)));
        problem.constrain(
            format!("move{t}"),
            constraint!(position[t + 1] == position[t] + dt / 2.0 * (speed + next)),
        );
        problem.constrain(format!("engine{t}"), constraint!(norm(thrust[t]) <= 8.0));
        problem
            .constrain(format!("slope{t}"), constraint!(norm(&ground * position[t]) <= dot(up, position[t])));
    }
    problem.minimize(dt * thrust.iter().map(|&thrust| norm(thrust)).sum::<Expr>());
    let solution = solved(&problem);
    assert_near(solution.objective(), 442.7907, 1e-6);
    assert!(solution.statistics().iterations < 32, "{:?}", solution.statistics());
}

/// An eigenvalue of the system is √2 − 1. The ray lies on the face of that eigenvector, which no rational matrix spans.
#[test]
fn an_unstable_system_is_said_to_have_no_lyapunov_function() {
    let dynamics = DMatrix::from_row_slice(2, 2, &[-1.0, 2.0, 1.0, -1.0]);
    let (identity, mut problem) = (DMatrix::<f64>::identity(2, 2), Problem::new());
    let storage = problem.symmetric("storage", 2);
    let half = storage * dynamics;
    problem.minimize(trace(storage));
    problem.constrain("positive", Relation::semidefinite(storage - &identity));
    problem.constrain("falling", Relation::semidefinite(-half.transpose() - half - &identity));
    let outcome = problem.solve().unwrap();
    assert!(
        outcome.status() == Status::Infeasible || outcome.to_string().contains("probably infeasible"),
        "{outcome}"
    );
}

/// The dual of that, whose improving ray lies on the same face.
#[test]
fn the_dual_of_an_unstable_system_is_said_to_be_unbounded() {
    let dynamics = DMatrix::from_row_slice(2, 2, &[-1.0, 1.0, 2.0, -1.0]);
    let (identity, mut problem) = (DMatrix::<f64>::identity(2, 2), Problem::new());
    let covariance = problem.symmetric("covariance", 2);
    let half = covariance * dynamics;
    problem.maximize(trace(covariance));
    problem.constrain("positive", Relation::semidefinite(covariance));
    problem.constrain("growing", Relation::semidefinite(half.transpose() + half + &identity));
    let outcome = problem.solve().unwrap();
    assert!(
        outcome.status() == Status::Unbounded || outcome.to_string().contains("probably unbounded"),
        "{outcome}"
    );
}

/// A beam whose curvature is limited follows a sine. Its shape, a double sum of its data, is far larger than they suggest. The
/// best one is the parabola `2.5t(1 − t)`.
#[test]
fn a_start_that_is_far_too_small_is_soon_given_up() {
    let (steps, mut problem) = (400, Problem::new());
    let (shape, curvature) = (problem.vector("shape", steps + 1), problem.vector("curvature", steps - 1));
    let (error, width) = (problem.vector("error", steps - 1), (steps as f64).recip());
    let (inner, sine) = (shape.slice(1..steps), tabulate(steps - 1, |t| (PI * t * width).sin()));
    let bend = shape.slice(..steps - 1) - 2.0 * &inner + shape.slice(2..);
    problem.set_bounds(curvature, -5.0, 5.0);
    problem.constrain("bend", constraint!(bend == width * width * curvature));
    problem.constrain("ends", constraint!(shape.select([0, steps]) == 0.0));
    problem.constrain("error", constraint!(error - inner == -DVector::from_vec(sine)));
    problem.minimize(width * sum(abs(error)));
    let solution = solved(&problem);
    assert_near(
        solution.objective(),
        width / (PI * width / 2.0).tan() - 2.5 / 6.0 * (1.0 - width * width),
        1e-7,
    );
    assert!(solution.statistics().iterations < 40, "{:?}", solution.statistics());
}

/// The second half of the matrix is constant and indefinite, so the ray is zero on the whole first half.
#[test]
fn a_ray_on_a_face_of_a_sparse_matrix_is_found_at_once() {
    let (order, mut problem) = (120, Problem::new());
    let shifts = problem.vector("shifts", order / 2);
    let band = DMatrix::from_fn(order, order, |i, j| [1.0, -0.72, 0.0][i.abs_diff(j).min(2)]);
    problem.minimize(sum(shifts));
    let diagonal = stack([shifts.to_expr(), DVector::<f64>::zeros(order / 2).to_expr()]);
    problem.constrain("definite", Relation::semidefinite(diagonal_matrix(diagonal) + band));
    let outcome = problem.solve().unwrap();
    assert_eq!(outcome.status(), Status::Infeasible);
    assert!(outcome.statistics().iterations < 20, "{:?}", outcome.statistics());
}
