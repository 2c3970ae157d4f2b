//! Kernel classifiers that tell the inner ring from the outer. Only their primals are written, and
//! the printed duals are held against the textbook's.

use approx::assert_abs_diff_eq;
use karush::Error;
use karush::kernel::Standard;
use karush::prelude::*;
use karush::svm::Classifier;

use super::rings::{Expected, Rings, assert_fit, kernels};
use super::{assert_entry, assert_near, assert_prints, assert_starts_with, assert_value, non_zeros};
use crate::common::{assert_all_near, optimum};

/// Minimises `½‖w‖²` plus what `term` makes of the margins `y∘(f + b)`, with each kernel.
/// There is a `b` if the table has one.
fn check(
    noise: f64,
    term: impl Fn(&mut Problem, Expr) -> Expr,
    dual: &[&str],
    table: [Expected; 2],
) -> karush::Result<()> {
    let Rings { points, y, .. } = Rings::new(60, noise);
    for (kernel, expected) in kernels()?.into_iter().zip(table) {
        let mut problem = Problem::new();
        let (w, b) = (problem.feature_vector("w", kernel), expected.1.map(|_| problem.scalar("b")));
        let mut f = w.at(&points);
        if let Some(b) = b {
            f += b;
        }
        let term = term(&mut problem, times(constant("y", &y), f));
        problem.minimize(0.5 * w.norm_squared() + term);
        assert_prints(&problem.dual()?, dual);
        let solution = assert_fit(&problem, &w, b, expected)?;
        if problem.constraint_count() > 0 {
            assert_near(
                problem.lagrangian()?.dual_function(solution.multipliers())?.value(),
                expected.0,
                1e-8,
            );
        }
        let dual = problem.dual()?;
        let of_dual = optimum(dual.problem());
        assert_value(of_dual.objective(), expected.0);
        if let Some(b) = expected.1 {
            assert_near(of_dual.multiplier_scalar(dual.problem().find_constraint("b").unwrap())?, b, 2e-6);
        }
    }
    Ok(())
}

/// The same figures from the built-in classifier.
fn check_built_in(
    noise: f64,
    build: fn(Standard) -> Classifier<Standard, f64>,
    table: [Expected; 2],
) -> karush::Result<()> {
    let Rings { points, y, .. } = Rings::new(60, noise);
    for (kernel, (value, b, at_new_point, support)) in kernels()?.into_iter().zip(table) {
        let (fit, b) = (build(kernel).tolerance(1e-10).fit(&points, y.as_slice())?, b.unwrap());
        assert_value(fit.dual_objective, value);
        assert!(fit.gap >= -1e-11 && fit.gap < 1e-6 * value, "{}", fit.gap);
        assert_near(fit.model.biases()[0], b, 1e-5);
        assert_near(
            fit.model.decision_values(&Dataset::from_rows([[0.5, 1.2]])?)?[0],
            b + at_new_point,
            1e-5,
        );
        assert_eq!(Some(fit.support.len()), support);
    }
    Ok(())
}

#[test]
fn hard_margin() -> karush::Result<()> {
    let term = |problem: &mut Problem, margins| {
        problem.constrain("α", constraint!(margins >= 1.0));
        Expr::from(0.0)
    };
    let rbf = (28.495871353, Some(-1.432715), 2.427354, Some(14));
    let quadratic = (2.7397083095, Some(3.778013), -2.780713, Some(6));
    let dual = ["maximise Σα − 0.5 (y∘α)ᵀ K (y∘α)", "subject to yᵀα = 0 (b)", "α ≥ 0"];
    check_built_in(0.3, |kernel| Classifier::new(kernel).hard_margin(), [rbf, quadratic])?;
    check(0.3, term, &dual, [rbf, quadratic])
}

#[test]
fn soft_margin() -> karush::Result<()> {
    let term = |problem: &mut Problem, margins| {
        let slack = problem.vector("ξ", 60);
        problem.constrain("α", constraint!(margins >= 1.0 - slack));
        problem.constrain("r", constraint!(slack >= 0.0));
        2.0 * sum(slack)
    };
    let rbf = (66.637563078, Some(-0.829471), 1.070246, Some(43));
    let quadratic = (62.462379705, Some(1.924459), -1.386644, Some(35));
    let dual = ["maximise Σα − 0.5 (y∘α)ᵀ K (y∘α)", "subject to yᵀα = 0 (b)", "0 ≤ α ≤ 2 (ξ)"];
    check_built_in(0.7, |kernel| Classifier::new(kernel).cost(2.0), [rbf, quadratic])?;
    check(0.7, term, &dual, [rbf, quadratic])
}

#[test]
fn squared_hinge() -> karush::Result<()> {
    let rbf = (64.872664303, Some(-0.782912), 1.030498, Some(49));
    let quadratic = (70.662045377, Some(1.102409), -0.810736, Some(49));
    let dual = ["maximise Σα − 0.125 ‖α‖² − 0.5 (y∘α)ᵀ K (y∘α)", "subject to yᵀα = 0 (b)", "α ≥ 0"];
    check(0.7, |_, margins| 2.0 * sum_squares(hinge(margins)), &dual, [rbf, quadratic])
}

#[test]
fn no_bias() -> karush::Result<()> {
    let rbf = (68.386964780, None, 0.228418, Some(44));
    let quadratic = (64.265721180, None, 0.399513, Some(36));
    let dual = ["maximise Σα − 0.5 (y∘α)ᵀ K (y∘α)", "subject to 0 ≤ α ≤ 2"];
    check(0.7, |_, margins| 2.0 * sum(hinge(margins)), &dual, [rbf, quadratic])
}

#[test]
fn logistic_loss() -> karush::Result<()> {
    let rbf = (63.695444863, Some(-1.001065), 1.260695, Some(60));
    let quadratic = (54.305341453, Some(2.699661), -1.957194, Some(60));
    let dual = [
        "maximise −Σrel_entropy(α, 2) − Σrel_entropy(2 − α, 2) − 0.5 (y∘α)ᵀ K (y∘α)",
        "subject to yᵀα = 0 (b)",
        "0 ≤ α ≤ 2",
    ];
    check(0.7, |_, margins| 2.0 * sum(logistic(-margins)), &dual, [rbf, quadratic])
}

#[test]
fn explicit_weights() -> karush::Result<()> {
    let Rings { points, y, .. } = Rings::new(60, 0.3);
    let kernel = Polynomial::homogeneous(2);
    let mut problem = Problem::new();
    let (w, b) = (problem.feature_vector("w", kernel), problem.scalar("b"));
    problem.minimize(0.5 * w.norm_squared());
    let margins = problem.constrain("α", constraint!(times(&y, w.at(&points) + b) >= 1.0));

    let solution = optimum(&problem);
    assert_value(solution.objective(), 2.7450774741);
    assert_entry(solution.value(b)?, 3.788682);
    let alpha = solution.multiplier(margins)?;
    assert_eq!(non_zeros(&alpha), 4);
    assert_starts_with(&alpha.select_rows(&[5, 10, 15, 42]), &[1.410527, 2.361754, 1.334551, 0.383324]);

    let fit = Classifier::new(kernel).hard_margin().tolerance(1e-10).fit(&points, y.as_slice())?;
    assert_eq!(fit.support, [5, 15, 10, 42]);
    assert_all_near(
        fit.model.weights().next().unwrap().coefficients(),
        &[-1.410527, -1.334551, 2.361754, 0.383324],
        2e-6,
    );
    assert_near(fit.primal_objective, 2.7450774741, 1e-8);
    assert_entry(fit.model.biases()[0], 3.788682);

    // The same problem with its features written out.
    let (features, mut plain) = (kernel.feature_map(2)?.matrix(&points)?, Problem::new());
    let (w, b) = (plain.vector("w", 3), plain.scalar("b"));
    plain.minimize(0.5 * sum_squares(w));
    plain.constrain("α", constraint!(times(&y, &features * w + b) >= 1.0));
    let solution = optimum(&plain);
    assert_value(solution.objective(), 2.7450774741);
    assert_entry(solution.value(b)?, 3.788682);
    for weights in [solution.value(w)?, features.tr_mul(&alpha.component_mul(&y))] {
        assert_starts_with(&weights, &[-1.662949, 0.001904, -1.650683]);
    }
    Ok(())
}

#[test]
fn not_separable() -> karush::Result<()> {
    for (kernel, noise) in [(Standard::Linear, 0.3), (Polynomial::quadratic().into(), 0.7)] {
        let Rings { points, y, .. } = Rings::new(60, noise);
        let mut problem = Problem::new();
        let (w, b) = (problem.feature_vector("w", kernel), problem.scalar("b"));
        problem.minimize(0.5 * w.norm_squared());
        problem.constrain("α", constraint!(times(&y, w.at(&points) + b) >= 1.0));
        assert_eq!(
            Classifier::new(kernel).hard_margin().fit(&points, y.as_slice()).unwrap_err(),
            Error::NotSeparable
        );
        assert_eq!(problem.solve()?.status(), Status::Infeasible);
        assert_eq!(problem.dual()?.problem().solve()?.status(), Status::Unbounded);
    }
    Ok(())
}

#[test]
fn two_thousand_points() -> karush::Result<()> {
    let Rings { points, y, .. } = Rings::new(2000, 0.7);
    let mut problem = Problem::new();
    let (w, b) = (problem.feature_vector("w", Rbf::with_sigma(1.0)?), problem.scalar("b"));
    problem.minimize(0.5 * w.norm_squared() + 2.0 * sum(hinge(times(y, w.at(&points) + b))));
    assert_abs_diff_eq!(problem.solve()?.optimal()?.objective(), 1900.4645, epsilon = 1e-4);
    Ok(())
}
