//! Whole jobs through the public interface. The expected values are closed forms, or were computed by
//! two other solvers at tight tolerances.

mod common;

use common::*;
use karush::prelude::*;
use karush::svm::Classifier;
use karush::{Error, Result};

#[test]
fn a_quadratic_program_small_enough_for_paper() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    problem.minimize(0.5 * quad_form(x, DMatrix::from_diagonal(&vec![1.0, 2.0, 3.0].into())));
    let order = problem.constrain("λ₁", constraint!(x.at(0) - x.at(1) <= -1.0));
    let cap = problem.constrain("λ₂", constraint!(x.at(2) <= 2.0));
    let budget = problem.constrain("μ", constraint!(sum(x) == 3.0));

    let solution = optimum(&problem);
    assert_near(solution.objective(), 11.0 / 3.0, 1e-9);
    assert_near(solution.dual_objective(), 11.0 / 3.0, 1e-9);
    assert_all_near(solution.value(x)?.as_slice(), &[2.0 / 3.0, 5.0 / 3.0, 2.0 / 3.0], 1e-7);
    let found = [order, cap, budget].map(|constraint| solution.multiplier(constraint).unwrap()[0]);
    assert_all_near(&found, &[4.0 / 3.0, 0.0, -2.0], 1e-7);

    let slater = Point::zero(&problem).with(x, [0.0, 2.0, 1.0])?;
    let values =
        [order, cap, budget].map(|constraint| problem.constraint_at(constraint, &slater).unwrap()[0]);
    assert_eq!(values, [-1.0, -1.0, 0.0]);

    let (lagrangian, dual) = (problem.lagrangian()?, problem.dual()?);
    assert_eq!((dual.problem().variable_count(), dual.problem().constraint_count()), (3, 0));
    for (at, expected) in [([1.0, 0.0, -1.0], 17.0 / 6.0), ([1.0, 1.0, -2.0], 25.0 / 12.0)] {
        let multipliers =
            Multipliers::zero(&problem).with(order, at[0])?.with(cap, at[1])?.with(budget, at[2])?;
        assert_near(lagrangian.dual_function(&multipliers)?.value(), expected, 1e-14);
        assert_near(
            dual.problem().objective_at(&Point::from_entries(dual.problem(), &at)?)?,
            expected,
            1e-14,
        );
    }
    Ok(())
}

#[test]
fn economic_dispatch_with_prices() -> Result<()> {
    let ends: Vec<(usize, usize)> = (0..8).map(|l| (l, (l + 1) % 8)).chain([(0, 4), (2, 6)]).collect();
    let incidence = DMatrix::from_fn(10, 8, |l, i| f64::from(ends[l].0 == i) - f64::from(ends[l].1 == i));
    let demand = tabulate(8, |i| 50.0 + 30.0 * (2.0 * i).sin());

    let mut problem = Problem::new();
    let (g, flow, angle) = (problem.vector("g", 8), problem.vector("f", 10), problem.vector("θ", 8));
    problem.minimize(
        dot(tabulate(8, |i| 20.0 + 10.0 * i.sin()), g) + dot(tabulate(8, |i| 0.05 + 0.01 * i), square(g)),
    );
    let prices = problem.constrain("prices", constraint!(&demand + incidence.transpose() * flow - g == 0.0));
    problem.constrain(
        "physics",
        constraint!(flow == times(tabulate(10, |l| 10.0 + 5.0 * l.cos()), &incidence * angle)),
    );
    problem.constrain("reference", constraint!(angle.at(0) == 0.0));
    let lines = problem.constrain("lines", constraint!(-25.0 <= flow <= 25.0));
    problem.set_bounds(g, 0.0, 100.0);

    let through_dual = problem.solve_with(&tight().through(Through::Dual))?.optimal()?;
    for solution in [optimum(&problem), through_dual] {
        assert_near(solution.objective(), 10400.280394, 1e-9);
        let expected =
            [32.568963, 32.959287, 33.585319, 29.155380, 25.832136, 24.664464, 38.293458, 35.989823];
        assert_all_near(solution.multiplier(prices)?.as_slice(), &expected, 1e-6);
        let congested = [0.0, 0.0, 0.0, 0.0, 4.003758, 17.618562, 0.0, 0.0, 0.0, 0.0];
        assert_all_near(solution.multiplier(lines.upper())?.as_slice(), &congested, 1e-5);
        assert_all_near(solution.multiplier(lines.lower())?.as_slice(), &[0.0; 10], 1e-5);
        assert_near(solution.value(flow)?[8], -24.996911, 1e-6);
    }
    Ok(())
}

/// The optimal value, b, `⟨w, Φ(0.5, 1.2)⟩` and the number of support vectors.
type Expected = (f64, f64, f64, usize);

/// Solves a margin problem as a user writes it, and with the built-in classifier.
fn check_margin(
    kernel: impl Kernel<Input = Sample> + Clone,
    spread: f64,
    c: Option<f64>,
    expected: Expected,
) -> Result<()> {
    let ((points, y), new_point) = (rings(spread), Sample::dense([0.5, 1.2])?);
    let mut problem = Problem::new();
    let (w, b) = (problem.feature_vector("w", kernel.clone()), problem.scalar("b"));
    let (mut objective, mut level) = (0.5 * w.norm_squared(), 1.0.to_expr());
    if let Some(c) = c {
        let slack = problem.vector("ξ", 60);
        problem.constrain("r", constraint!(slack >= 0.0));
        (objective, level) = (objective + c * sum(slack), level - slack);
    }
    problem.minimize(objective);
    let margin = problem.constrain("α", constraint!(times(&y, w.at(&points) + b) >= level));

    let dual = problem.dual()?;
    assert_eq!((dual.problem().variable_count(), dual.problem().constraint_count()), (60, 1));
    let of_dual = optimum(dual.problem());
    assert_near(of_dual.objective(), expected.0, 1e-9);
    assert_near(of_dual.multiplier(dual.problem().find_constraint("b").unwrap())?[0], expected.1, 2e-6);

    let solution = optimum(&problem);
    assert_near(solution.objective(), expected.0, 1e-9);
    assert_near(solution.value(b)?, expected.1, 2e-6);
    assert_near(solution.feature_value(&w)?.evaluate(&new_point), expected.2, 2e-6);
    assert_eq!(solution.multiplier(margin)?.iter().filter(|&&alpha| alpha > 1e-6).count(), expected.3);
    assert_near(problem.lagrangian()?.dual_function(solution.multipliers())?.value(), expected.0, 1e-8);

    let classifier = Classifier::new(kernel).tolerance(1e-10);
    let fit = c.map_or(classifier.clone().hard_margin(), |c| classifier.cost(c)).fit(&points, &y)?;
    assert_near(fit.dual_objective, expected.0, 1e-9);
    assert!(fit.gap >= -1e-11 && fit.gap < 1e-6 * expected.0, "{}", fit.gap);
    assert_near(fit.model.biases()[0], expected.1, 1e-5);
    assert_near(fit.model.decision_values(&vec![new_point].into())?[0], expected.1 + expected.2, 1e-5);
    assert_eq!(fit.support.len(), expected.3);
    Ok(())
}

#[test]
fn hard_margin_on_rings() -> Result<()> {
    check_margin(Rbf::with_sigma(1.0)?, 0.3, None, (28.495871353, -1.432715, 2.427354, 14))?;
    check_margin(Polynomial::quadratic(), 0.3, None, (2.7397083095, 3.778013, -2.780713, 6))
}

#[test]
fn soft_margin_on_rings() -> Result<()> {
    check_margin(Rbf::with_gamma(0.5)?, 0.7, Some(2.0), (66.637563078, -0.829471, 1.070246, 43))?;
    check_margin(Polynomial::quadratic(), 0.7, Some(2.0), (62.462379705, 1.924459, -1.386644, 35))
}

#[test]
fn the_homogeneous_kernel_agrees_with_its_explicit_features() -> Result<()> {
    let (points, y) = rings(0.3);
    let fit = Classifier::new(Polynomial::homogeneous(2)).hard_margin().tolerance(1e-10).fit(&points, &y)?;
    assert_eq!(fit.support, [5, 15, 10, 42]);
    assert_all_near(
        fit.model.weights().next().unwrap().coefficients(),
        &[-1.410527, -1.334551, 2.361754, 0.383324],
        2e-6,
    );
    assert_near(fit.primal_objective, 2.7450774741, 1e-8);

    let features = DMatrix::from_fn(60, 3, |i, j| {
        let (u, v) = (points[i].feature(1), points[i].feature(2));
        [u * u, 2.0_f64.sqrt() * u * v, v * v][j]
    });
    let mut problem = Problem::new();
    let (w, b) = (problem.vector("w", 3), problem.scalar("b"));
    problem.minimize(0.5 * sum_squares(w));
    problem.constrain("α", constraint!(times(&y, &features * w + b) >= 1.0));
    let solution = optimum(&problem);
    assert_near(solution.objective(), 2.7450774741, 1e-9);
    assert_all_near(solution.value(w)?.as_slice(), &[-1.662949, 0.001904, -1.650683], 1e-6);
    assert_all_near(&[solution.value(b)?, fit.model.biases()[0]], &[3.788682; 2], 1e-6);
    Ok(())
}

#[test]
fn overlapping_classes_have_no_hard_margin() {
    let ((apart, y), (overlapping, _)) = (rings(0.3), rings(0.7));
    assert_eq!(Classifier::new(Linear).hard_margin().fit(&apart, &y).unwrap_err(), Error::NotSeparable);
    let by_conic = Classifier::new(Polynomial::quadratic()).hard_margin().fit(&overlapping, &y);
    assert_eq!(by_conic.unwrap_err(), Error::NotSeparable);
}

#[test]
fn kernel_ridge_regression_needs_no_rule_of_its_own() -> Result<()> {
    let (points, _) = rings(0.7);
    let z = ring_targets(&points);
    let mut problem = Problem::new();
    let w = problem.feature_vector("w", Rbf::with_sigma(1.0)?);
    problem.minimize(0.5 * w.norm_squared() + 2.0 * sum_squares(&z - w.at(&points)));
    let solution = optimum(&problem);
    assert_near(solution.objective(), 9.3537020777, 1e-9);
    assert_near(solution.evaluate(w.at(&Dataset::from_rows([[0.5, 1.2]])?))?[0], 0.818835, 1e-6);
    Ok(())
}

#[test]
fn a_portfolio_frontier_from_one_model() -> Result<()> {
    let factors = DMatrix::from_fn(200, 8, |i, k| {
        0.1 * (((i + 1) * (k + 1)) as f64).sin() + if k == 0 { 0.1 } else { 0.0 }
    });
    let returns = tabulate(200, |i| 0.06 + 0.03 * i.sin() + 0.02 * (i * i).sin());
    let mut problem = Problem::new();
    let (w, gamma) = (problem.vector("w", 200), problem.parameter("γ", 1.0, Sign::Positive));
    let risk = sum_squares(factors.transpose() * w)
        + dot(tabulate(200, |i| 0.02 + 0.01 * (3.0 * i).cos()), square(w));
    problem.minimize(gamma * &risk - dot(&returns, w));
    let budget = problem.constrain("budget", constraint!(sum(w) == 1.0));
    problem.set_bounds(w, 0.0, 0.05);

    let mut dual = problem.dual()?.problem().clone();
    for (value, objective, price) in [(0.1, -0.09967686098, 0.0908422), (10.0, -0.04216603717, 0.0307132)] {
        problem.set_parameter(gamma, value)?;
        dual.set_parameter(gamma, value)?;
        let solution = optimum(&problem);
        assert_all_near(&[solution.objective(), optimum(&dual).objective()], &[objective; 2], 1e-9);
        assert_near(solution.multiplier(budget)?[0], price, 1e-6);
    }

    problem.minimize(-dot(&returns, w));
    let cap = problem.constrain("cap", constraint!(sqrt(risk) <= 0.1));
    let solution = problem.solve()?.optimal()?;
    assert_near(solution.objective(), -0.07842977495, 1e-8);
    assert_all_near(
        &[solution.multiplier(budget)?[0], solution.multiplier(cap)?[0]],
        &[0.0478520, 0.3036535],
        1e-6,
    );
    Ok(())
}

#[test]
fn a_plan_that_cannot_be_met_until_the_store_is_larger() -> Result<()> {
    let mut problem = Problem::new();
    let (make, stock) = (problem.matrix("make", 2, 12), problem.matrix("stock", 2, 12));
    let room = problem.parameter("room", [45.0; 12], Sign::Nonnegative);
    problem.set_bounds(make, 0.0, f64::INFINITY);
    problem.set_bounds(stock, 0.0, f64::INFINITY);
    problem.minimize(sum(make * tabulate(12, |t| 10.0 + t.sin())) + 0.5 * sum(stock));
    problem.constrain_each("balance", (0..2).flat_map(|p| (0..12).map(move |t| (p, t))), |(p, t)| {
        let carried = if t == 0 { Expr::default() } else { stock.at((p, t - 1)) };
        constraint!(carried + make.at((p, t)) - stock.at((p, t)) == 40.0 + 10.0 * ((t + p + 2) as f64).sin())
    });
    let hours = problem.constrain_each("hours", 0..12, |t| {
        constraint!(sum(make.column(t)) <= if t == 6 || t == 7 { 60.0 } else { 130.0 })
    });
    let store = problem.constrain_each("store", 0..12, |t| constraint!(sum(stock.column(t)) <= room.at(t)));
    assert_eq!(problem.solve()?.status(), Status::Infeasible);

    // Names count from 0.
    let conflict = problem.conflict()?.unwrap();
    let members =
        Vec::from_iter(conflict.members.iter().map(|each| format!("{:+.6} {}", each.weight, each.member)));
    let balances = ["0,6", "0,7", "1,6", "1,7"].map(|key| format!("-1.000000 balance[{key}]"));
    let [first, second, rest @ ..] =
        ["stock[0,7] ≥ 0", "stock[1,7] ≥ 0", "hours[6] (≤)", "hours[7] (≤)", "store[5] (≤)"]
            .map(|name| format!("+1.000000 {name}"));
    assert_eq!(members, [&[first, second][..], &balances, &rest].concat());
    assert!(conflict.is_irreducible);
    assert_near(conflict.shortfall.unwrap(), 7.6957411, 1e-7);
    let remedy = problem.remedy()?;
    assert_near(remedy.changes.iter().map(|change| change.distance).sum(), 7.6957411, 1e-5);
    assert_near(
        problem.violation_at(&remedy.point)?,
        remedy.changes.iter().map(|change| change.distance).fold(0.0, f64::max),
        1e-6,
    );

    problem.set_parameter(room, tabulate(12, |t| if t == 6.0 { 55.0 } else { 45.0 }))?;
    let solution = optimum(&problem);
    assert_near(solution.objective(), 9465.2798954, 1e-9);
    assert_near(solution.multiplier(store[5])?[0], 0.4364021, 1e-6);
    assert_near(solution.multiplier(hours[7])?[0], 0.1676284, 1e-6);
    Ok(())
}

#[test]
fn points_on_a_lasso_path() -> Result<()> {
    let a = sines(60, 150);
    let truth = DVector::from(tabulate(150, |j| if j % 15.0 == 0.0 { j.cos() } else { 0.0 }));
    let b = &a * truth + DVector::from(tabulate(60, |i| 0.1 * (i * i).sin()));
    let mut problem = Problem::new();
    let (x, t) = (problem.vector("x", 150), problem.parameter("t", 1.0, Sign::Nonnegative));
    let residual = &a * x - &b;
    problem.minimize(0.5 * sum_squares(&residual) + t * norm_1(x));
    for (share, value, nonzeros, first) in [
        (0.5, 63.058866186, 7, 0.3530116),
        (0.1, 18.323233557, 11, 0.0607490),
        (0.01, 2.0256288766, 34, -0.0143963),
    ] {
        problem.set_parameter(t, share * (a.transpose() * &b).amax())?;
        let solution = optimum(&problem);
        assert_near(solution.objective(), value, 1e-9);
        for solution in [&solution, &problem.solve()?.optimal()?] {
            assert_eq!(solution.entries(x)?.iter().filter(|&&entry| entry != 0.0).count(), nonzeros);
        }
        assert_near(solution.evaluate(&residual)?[0], first, 1e-6);
    }
    Ok(())
}

#[test]
fn logistic_regression_in_a_ball() -> Result<()> {
    let a = sines(200, 10);
    let scores = &a * DVector::from(tabulate(10, f64::cos))
        + DVector::from(tabulate(200, |i| 1.5 * (i * i).sin() + 0.3));
    let mut problem = Problem::new();
    let (w, b) = (problem.vector("w", 10), problem.scalar("b"));
    problem.minimize(sum(logistic(-times(scores.map(f64::signum), &a * w + b))));
    let ball = problem.constrain("ball", constraint!(norm(w) <= 1.0));
    let solution = problem.solve()?.optimal()?;
    assert_near(solution.objective(), 113.50650924, 1e-8);
    assert_all_near(
        &[solution.multiplier(ball)?[0], solution.value(b)?, solution.value(w)?[0]],
        &[14.479601, 0.1557281, 0.2682847],
        1e-6,
    );
    Ok(())
}

#[test]
fn maximum_entropy() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 50);
    problem.maximize(sum(entropy(x)));
    let moments = problem.constrain("λ", constraint!(sines(3, 50) * x <= [-0.2, -0.1, 0.3]));
    let total = problem.constrain("μ", constraint!(sum(x) == 1.0));
    let solution = problem.solve()?.optimal()?;
    assert_near(solution.objective(), 3.8632281674, 1e-8);
    assert_all_near(solution.multiplier(moments)?.as_slice(), &[0.4034594, 0.1946511, 0.0], 1e-6);
    assert_near(solution.multiplier(total)?[0], 2.9633852, 1e-6);
    Ok(())
}

#[test]
fn piecewise_losses_in_feature_space() -> Result<()> {
    let (points, y) = rings(0.7);
    let mut problem = Problem::new();
    let (w, b) = (problem.feature_vector("w", Rbf::with_sigma(1.0)?), problem.scalar("b"));
    let losses = [
        (sum_squares(hinge(times(&y, w.at(&points) + b))), 64.872664303),
        (sum(hinge(times(&y, w.at(&points)))), 68.386964780),
    ];
    for (loss, value) in losses {
        problem.minimize(0.5 * w.norm_squared() + 2.0 * loss);
        assert_near(problem.solve()?.optimal()?.objective(), value, 1e-8);
    }
    Ok(())
}
