//! Where the duality gap closes, and where it does not. Run with `cargo run --example gaps`.

use karush::Result;
use karush::prelude::*;

fn main() -> Result<()> {
    let mut die = Problem::new();
    let p = die.vector("p", 6);
    die.maximize(sum(entropy(p)));
    die.constrain("λ", constraint!(dot(constant("faces", [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]), p) >= 4.5));
    die.constrain("μ", constraint!(sum(p) == 1.0));
    convex("Maximum entropy", &die)?;

    let mut channels = Problem::new();
    let power = channels.vector("x", 4);
    channels.maximize(sum(log(constant("a", [0.2, 0.5, 0.8, 2.0]) + power)));
    channels.constrain("λ", constraint!(power >= 0.0));
    channels.constrain("μ", constraint!(sum(power) == 1.0));
    convex("Water-filling", &channels)?;

    without_a_slater_point()?;
    partition()?;
    trust_region()
}

/// With a Slater point, the gap of a convex problem is zero.
fn convex(title: &str, problem: &Problem) -> Result<()> {
    let solution = problem.solve()?.optimal()?;
    let report = problem.gap_report(solution.point(), solution.multipliers())?;
    println!("{title}\n\n{problem}\n{}\n{report}", problem.dual()?);
    assert!(matches!(problem.slater()?, Slater::Strict { .. }) && report.gap.abs() < 1e-6);
    Ok(())
}

/// Only `x = 0` is feasible, so the value is 1; but no multiplier proves more than 0.
fn without_a_slater_point() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    problem.minimize(exp(-x));
    let axis = problem.constrain("λ", constraint!(quad_over_lin(x, y) <= 0.0));
    let (point, multipliers) =
        (Point::zero(&problem).with(y, 1.0)?, Multipliers::zero(&problem).with(axis, 1.0)?);
    let report = problem.gap_report(&point, &multipliers)?;
    println!("Convex, with no Slater point\n\n{problem}\n{report}");
    assert!(!matches!(problem.slater()?, Slater::Strict { .. }) && (report.gap - 1.0).abs() < 1e-4);
    Ok(())
}

/// Not convex: the best of all 2¹⁰ sign patterns stays above the dual's value.
fn partition() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 10);
    problem.minimize(quad_form(
        x,
        constant("W", DMatrix::from_fn(10, 10, |i, j| (((i + 1) * (j + 1)) as f64).sin())),
    ));
    problem.constrain("μ", constraint!(square(x) == 1.0));
    let mut best = f64::INFINITY;
    for pattern in 0..1 << 10 {
        let signs = DVector::from_fn(10, |i, _| if pattern >> i & 1 == 1 { 1.0 } else { -1.0 });
        best = best.min(problem.objective_at(&Point::zero(&problem).with(x, signs)?)?);
    }
    let bound = problem.semidefinite_bound()?.problem().solve()?.optimal()?.objective();
    println!("A partition\n\n{problem}\nThe optimum is {best:.6}, and the dual bounds it by {bound:.6}.\n");
    assert!(best - bound > 1.8);
    Ok(())
}

/// Not convex either, but with one quadratic constraint there is no gap.
fn trust_region() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(dot([-2.0, 1.0], square(x)) - dot([1.2, 6.4], x));
    let region = problem.constrain("λ", constraint!(sum_squares(x) <= 1.0));
    let bound = problem.semidefinite_bound()?;
    let lambda = bound.problem().solve()?.optimal()?.point().entries()[0];
    let multipliers = Multipliers::zero(&problem).with(region, lambda)?;
    let DualValue::Finite { minimizer, .. } = problem.lagrangian()?.dual_function(&multipliers)? else {
        panic!("the best multiplier makes the Lagrangian convex")
    };
    let report = problem.gap_report(&minimizer, &multipliers)?;
    println!("A trust region\n\n{problem}\n{bound}\n{report}");
    assert!(report.gap.abs() < 1e-5 && problem.is_feasible(&minimizer, 1e-5)?);
    Ok(())
}
