//! The dual function, and the shape and the print of derived duals.

use crate::common::*;
use insta::assert_snapshot;
use karush::nalgebra::dmatrix;
use karush::prelude::*;
use karush::svm::Classifier;
use karush::{Error, Result};

#[test]
fn a_linear_dual_function_is_finite_only_where_its_equations_hold() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(dot([-3.0, -5.0], x));
    let rows = dmatrix![1.0, 0.0; 0.0, 2.0; 3.0, 2.0; -1.0, 0.0; 0.0, -1.0];
    let rows = problem.constrain("λ", constraint!(rows * x <= [4.0, 12.0, 18.0, 0.0, 0.0]));
    let lagrangian = problem.lagrangian()?;
    let at = |values: [f64; 5]| Multipliers::zero(&problem).with(rows, values);
    assert_eq!(lagrangian.dual_function(&at([3.0, 2.5, 0.0, 0.0, 0.0])?)?.value(), -42.0);

    let DualValue::MinusInfinity { direction: Some(direction), .. } =
        lagrangian.dual_function(&at([1.0, 1.0, 1.0, 0.0, 0.0])?)?
    else {
        panic!()
    };
    assert_eq!(direction.entries(), [-1.0, 1.0]);

    let nearly = at([3.0 + 1e-9, 2.5, 0.0, 0.0, 0.0])?;
    let DualValue::Finite { forgiven, .. } = lagrangian.dual_function(&nearly)? else { panic!() };
    assert!(forgiven > 0.0 && forgiven < 1e-9);
    assert_eq!(lagrangian.with_tolerance(0.0)?.dual_function(&nearly)?.value(), f64::NEG_INFINITY);
    assert!(matches!(at([-1.0, 0.0, 0.0, 0.0, 0.0]), Err(Error::InvalidArgument { .. })));
    Ok(())
}

#[test]
fn one_large_slope_does_not_excuse_another() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    problem.minimize(1e8 * x + y);
    let floor = problem.constrain("floor", constraint!(x >= 0.0));
    let value = problem.lagrangian()?.dual_function(&Multipliers::zero(&problem).with(floor, 1e8)?)?.value();
    assert_eq!(value, f64::NEG_INFINITY);
    Ok(())
}

#[test]
fn a_dual_follows_its_parameters() -> Result<()> {
    let mut problem = Problem::new();
    let (x, floor) = (problem.scalar("x"), problem.parameter("b", 1.0, Sign::Any));
    problem.minimize(square(x));
    problem.constrain("λ", constraint!(x >= floor));
    let mut dual = problem.dual()?;
    let mut apart = dual.problem().clone();
    apart.set_parameter(floor, 3.0)?;
    let recovered = dual.recover(&optimum(&apart))?;
    assert!(
        recovered.least_tolerance() < 1e-9 && (recovered.objective() - 9.0).abs() < 1e-8,
        "{recovered:?}"
    );
    dual.set_parameter(floor, 2.0)?;
    assert_near(dual.recover(&optimum(dual.problem()))?.value(x)?, 2.0, 1e-8);
    Ok(())
}

#[test]
fn a_model_written_by_entries_prints_its_dual_that_way() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 9);
    problem.minimize(square(x.at(0) - 1.0) + sum(x.slice(1..)));
    problem.set_bounds(x, 0.0, f64::INFINITY);
    problem.constrain_each("pair", 0..3, |k| constraint!(x.at(k) + x.at(k + 6) >= 1.0));
    assert_snapshot!(problem.dual()?);
    Ok(())
}

#[test]
fn quadratic_constraints_can_be_relaxed() -> Result<()> {
    // The trust-region problem, whose dual function is −0.36/(λ − 2) − 10.24/(λ + 1) − λ above 2.
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(dot([-2.0, 1.0], square(x)) - dot([1.2, 6.4], x));
    let ball = problem.constrain("λ", constraint!(sum_squares(x) <= 1.0));
    let lagrangian = problem.lagrangian()?;
    let at = |lambda: f64| {
        lagrangian.dual_function(&Multipliers::zero(&problem).with(ball, lambda)?).map(|d| d.value())
    };
    assert_near(at(4.0)?, -6.228, 1e-14);
    assert_eq!([at(2.0)?, at(1.0)?], [f64::NEG_INFINITY; 2]);
    Ok(())
}

#[test]
fn a_singular_hessian_is_finite_only_in_its_range() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(square(sum(x)));
    let pin = problem.constrain("μ", constraint!(x == [1.0, 2.0]));
    let at = |mu: [f64; 2]| problem.lagrangian()?.dual_function(&Multipliers::zero(&problem).with(pin, mu)?);
    assert_near(at([2.0, 2.0])?.value(), -7.0, 1e-9);
    assert_eq!(at([2.0, 3.0])?.value(), f64::NEG_INFINITY);
    Ok(())
}

#[test]
fn an_absent_limit_can_have_no_multiplier() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    let bounds = problem.set_bounds(x, 0.0, f64::INFINITY);
    let error = problem
        .lagrangian()?
        .dual_function(&Multipliers::zero(&problem).with(bounds.upper(), 1.0)?)
        .unwrap_err();
    assert!(error.to_string().contains("absent bound of `x`"), "{error}");
    Ok(())
}

#[test]
fn a_linear_program_gets_the_transposed_one() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 30);
    let (a, b, c) = (
        constant("A", sines(10, 30)),
        constant("b", tabulate(10, f64::cos)),
        constant("c", tabulate(30, f64::sqrt)),
    );
    problem.minimize(dot(c, x));
    problem.constrain("y", constraint!(a * x >= b));
    problem.constrain("s", constraint!(x >= 0.0));
    let dual = problem.dual()?;
    assert_eq!((dual.problem().variable_count(), dual.problem().constraint_count()), (10, 30));
    assert_snapshot!(format!("{problem}\n{}\n{dual}\n{}", problem.lagrangian()?, dual.problem().dual()?));
    Ok(())
}

#[test]
fn each_kind_of_quadratic_term_has_its_textbook_dual() -> Result<()> {
    let dual_with = |length: usize, objective: &dyn Fn(&mut Problem, karush::Variable) -> Expr| {
        let mut problem = Problem::new();
        let x = problem.vector("x", length);
        let objective = objective(&mut problem, x);
        problem.minimize(objective);
        problem.constrain("μ", constraint!(constant("A", sines(2, length)) * x == constant("b", [1.0, 2.0])));
        problem.dual().map(|dual| dual.to_string())
    };
    let definite = |n: usize| constant("Q", sines(n, n) * sines(n, n) + DMatrix::identity(n, n));
    let duals = [
        dual_with(20, &|p, x| p.parameter("γ", 1.0, Sign::Positive) * sum_squares(x))?,
        dual_with(20, &|_, x| 0.5 * quad_form(x, definite(20)))?,
        dual_with(200, &|_, x| 0.5 * quad_form(x, definite(200)))?,
        dual_with(20, &|_, x| {
            0.5 * sum_squares(constant("F", sines(30, 20)) * x - constant("g", [1.0; 30]))
        })?,
    ];
    assert_snapshot!(duals.join("\n"));
    Ok(())
}

#[test]
fn the_classifiers_get_their_duals_from_the_same_rules() -> Result<()> {
    let ((points, y), classifier) = (rings(0.7), Classifier::new(Rbf::with_gamma(1.0)?));
    let (soft, nu) =
        (classifier.clone().cost(2.0).primal(&points, &y)?, classifier.nu(0.5).primal(&points, &y)?);
    assert_snapshot!(format!("{soft}\n{}\n{}\n{}", soft.lagrangian()?, soft.dual()?, nu.dual()?));
    assert_near(
        optimum(soft.dual()?.problem().dual()?.problem()).objective(),
        optimum(&soft).objective(),
        1e-8,
    );
    Ok(())
}

#[test]
fn a_file_prints_entry_by_entry() -> Result<()> {
    let problem = karush::format::read(concat!(env!("CARGO_MANIFEST_DIR"), "/samples/dispatch.lp"))?;
    assert_snapshot!(format!("{problem:#}\n{:#}", problem.dual()?));
    Ok(())
}

#[test]
fn a_copy_of_a_dual_refuses_a_parameter_that_went_into_its_form() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    let cross = problem.parameter("γ", 1.0, Sign::Any);
    let (off, on) =
        (problem.parameter("a", 0.0, Sign::Nonnegative), problem.parameter("b", 0.5, Sign::Nonnegative));
    problem.maximize(x + y - off * abs(x) - on * abs(x + y));
    problem.constrain("λ", constraint!(x * x + cross * x * y + y * y <= 1.0));
    let mut dual = problem.dual()?;

    let mut copy = dual.problem().clone();
    for parameter in [cross, off] {
        assert!(matches!(copy.set_parameter(parameter, 0.5), Err(Error::Unsupported { .. })));
    }
    copy.set_parameter(cross, 1.0)?;
    copy.set_parameter(on, 0.25)?;
    assert_near(optimum(&copy).objective(), 1.5 / 3.0_f64.sqrt(), 1e-6);
    dual.set_parameter(cross, -1.0)?;
    assert_near(optimum(dual.problem()).objective(), 1.0, 1e-6);
    Ok(())
}

#[test]
fn a_dual_follows_a_product_that_is_convex_only_with_the_squares() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y, cross) = (problem.scalar("x"), problem.scalar("y"), problem.parameter("γ", 0.0, Sign::Any));
    problem.minimize(square(x + y) + cross * x * y + x + y);
    let mut dual = problem.dual()?;
    dual.set_parameter(cross, -1.0)?;
    assert_near(optimum(dual.problem()).objective(), -1.0 / 3.0, 1e-7);
    Ok(())
}
