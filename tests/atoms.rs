//! Every atom against its conic form, the cones, and the rules of disciplined convex programming (DCP).

use crate::common::*;
use karush::format::{Format, ProblemReader};
use karush::nalgebra::dmatrix;
use karush::prelude::*;
use karush::{Error, Result};
use proptest::prelude::*;

/// A function of a 2×2 matrix; 1 if it is convex and −1 if concave; and its value at [`AT`], from a
/// formula of its own.
type Case = (fn(&Expr) -> Expr, f64, f64);

/// Down the columns. No atom has a kink here.
const AT: [f64; 4] = [2.0, 0.5, 0.3, 1.2];

fn total(f: impl Fn(f64) -> f64) -> f64 {
    AT.into_iter().map(f).sum()
}

fn cases() -> Vec<Case> {
    let (frobenius, determinant) = (total(|x| x * x), 2.0 * 1.2 - 0.5 * 0.3);
    let (nuclear, spread) = ((frobenius + 2.0 * determinant).sqrt(), (frobenius - 2.0 * determinant).sqrt());
    vec![
        (|x| sum(abs(x - 1.0)), 1.0, 2.4),
        (|x| sum(pos(x - 1.0)), 1.0, 1.2),
        (|x| sum(hinge(x)), 1.0, 1.2),
        (|x| sum(maximum(x, 0.4 * x.transpose() + 0.15)), 1.0, 4.05),
        (|x| sum(minimum(x, 1.0)), -1.0, 2.8),
        (|x| max(x), 1.0, 2.0),
        (|x| min(x), -1.0, 0.3),
        (|x| sum_largest(x, 2), 1.0, 3.2),
        (|x| norm_1(x - 1.0), 1.0, 2.4),
        (|x| norm(x), 1.0, frobenius.sqrt()),
        (|x| norm_inf(x - 1.4), 1.0, 1.1),
        (|x| norm_p(x - 1.0, 3.0), 1.0, total(|x| (x - 1.0).abs().powi(3)).cbrt()),
        (|x| sum_squares(x), 1.0, frobenius),
        (|x| max(square(x - 1.0)), 1.0, 1.0),
        (|x| sum_squares(square(x)), 1.0, total(|x| x.powi(4))),
        (|x| quad_form(x.column(0), dmatrix![-2.0, 1.0; 0.0, -3.0]), -1.0, -7.75),
        (
            |x| sqrt(3.0 * square(x.at(0)) + quad_form(x.column(1), dmatrix![1.0, 1.0; 1.0, 1.0]) + 1.75),
            1.0,
            4.0,
        ),
        (|x| quad_over_lin(x.column(0), x.at(3)), 1.0, 4.25 / 1.2),
        (|x| sum(huber(x, 1.0)), 1.0, 3.0 + 0.25 + 0.09 + 1.4),
        (|x| sum(sqrt(x)), -1.0, total(f64::sqrt)),
        (|x| sum(power(x - 1.0, 2.5)), 1.0, total(|x| (x - 1.0).abs().powf(2.5))),
        (|x| sum(power(x, 0.2)), -1.0, total(|x| x.powf(0.2))),
        (|x| sum(power(x, -2.0)), 1.0, total(|x| x.powi(-2))),
        (|x| sum(inv_pos(sqrt(x))), 1.0, total(|x| x.powf(-0.5))),
        (|x| geo_mean(x), -1.0, 0.36_f64.powf(0.25)),
        (|x| weighted_geo_mean(x.slice(..3), &[1.0, 2.0, 3.0]), -1.0, (0.5 * 0.027_f64).powf(1.0 / 6.0)),
        (|x| sum(exp(x)), 1.0, total(f64::exp)),
        (|x| sum(log(x)), -1.0, 0.36_f64.ln()),
        (|x| sum(entropy(x)), -1.0, total(|x| -x * x.ln())),
        (|x| rel_entropy(x.at(0), x.at(1)), 1.0, 2.0 * 4.0_f64.ln()),
        (|x| kl_div(x.at(0), x.at(1)), 1.0, 2.0 * 4.0_f64.ln() - 1.5),
        (|x| sum(logistic(x)), 1.0, total(|x| x.exp().ln_1p())),
        (|x| log_sum_exp(x), 1.0, total(f64::exp).ln()),
        (|x| lambda_max(x), 1.0, 1.6 + 0.32_f64.sqrt()),
        (|x| lambda_min(x), -1.0, 1.6 - 0.32_f64.sqrt()),
        (|x| log_det(x), -1.0, 2.24_f64.ln()),
        (|x| spectral_norm(x), 1.0, nuclear.midpoint(spread)),
        (|x| nuclear_norm(x), 1.0, nuclear),
    ]
}

#[test]
fn each_atom_is_the_optimum_of_its_conic_form_with_the_right_multipliers() -> Result<()> {
    for (atom, sign, value) in cases() {
        let mut problem = Problem::new();
        let (x, t) = (problem.matrix("x", 2, 2), problem.scalar("t"));
        let f = atom(&x.to_expr());
        let pin = problem.constrain("pin", constraint!(x == DMatrix::from_column_slice(2, 2, &AT)));
        let shifted = |k: usize, step: f64| {
            let mut at = AT;
            at[k] += step;
            Point::zero(&problem).with(x, at).unwrap().evaluate_scalar(&f).unwrap()
        };
        assert_near(shifted(0, 0.0), value, 1e-13);
        // Stationarity makes the multiplier of the pin minus the gradient.
        let expected: Vec<f64> =
            (0..4).map(|k| -sign * (shifted(k, 1e-6) - shifted(k, -1e-6)) / 2e-6).collect();

        let mut limited = problem.clone();
        problem.minimize(sign * &f);
        limited.minimize(t);
        let limit = limited.constrain("limit", constraint!(t >= sign * &f));
        for problem in [&problem, &limited] {
            println!("{problem}");
            let solution = problem.solve()?.optimal()?;
            assert_near(solution.objective(), sign * value, 1e-7);
            assert_all_near(solution.multiplier(pin)?.as_slice(), &expected, 1e-5);
            assert_eq!(solution.point().entries().len(), 5);

            let dual = problem.dual()?;
            let of_dual = dual.problem().solve()?.optimal()?;
            assert_near(of_dual.objective(), sign * value, 1e-7);
            for recovered in [
                dual.recover(&of_dual)?,
                problem.solve_with(&Settings::new().through(Through::Dual))?.optimal()?,
            ] {
                assert_all_near(recovered.value(x)?.as_slice(), &AT, 1e-6);
                assert_all_near(recovered.multiplier(pin)?.as_slice(), &expected, 1e-5);
            }
            let written = karush::format::to_string(problem, Format::Cbf)?;
            assert_near(
                ProblemReader::new().parse(&written, Format::Cbf)?.solve()?.optimal()?.objective(),
                sign * value,
                1e-7,
            );
        }
        assert_near(limited.solve()?.optimal()?.multiplier(limit)?[0], 1.0, 1e-7);

        // The gradient is the differences', and makes Fenchel's inequality an equality.
        let (lagrangian, at) = (problem.lagrangian()?, Point::zero(&problem).with(x, AT)?);
        let slopes = -lagrangian.gradient(&at, &Multipliers::zero(&problem))?.value(x)?;
        assert_all_near(slopes.as_slice(), &expected, 1e-8);
        assert_near(
            lagrangian.dual_function(&Multipliers::zero(&problem).with(pin, slopes)?)?.value(),
            sign * value,
            1e-6,
        );

        problem.maximize(sign * &f);
        assert!(matches!(problem.solve(), Err(Error::Composition { .. } | Error::NotConvex { .. })));
    }
    Ok(())
}

#[test]
fn a_broken_rule_is_shown_with_its_subexpression() {
    type Rule = fn(&Expr) -> Relation;
    let message = |relation: Rule| {
        let mut problem = Problem::new();
        let x = problem.vector("x", 2).to_expr();
        problem.constrain("risk", relation(&x));
        problem.solve().unwrap_err().to_string()
    };
    let cases: [(Rule, &str); 10] = [
        (
            |x| constraint!(norm(x) == 1.0),
            "the constraint `risk` cannot be shown to be convex: `norm(x)` is not affine",
        ),
        (
            |x| constraint!(sum(log(x)) <= 1.0),
            "`log(x)` is concave, but its sign and its place call for a convex term",
        ),
        (|x| constraint!(times([1.0, -1.0], exp(x)) <= 1.0), "`exp(x)` is convex"),
        (
            |x| constraint!(square(abs(x) - 1.0) <= 1.0),
            "`abs(x)` is not affine, and it is inside a function that falls and then rises",
        ),
        (|x| constraint!(sqrt(sum_squares(x) + x.at(0)) <= 1.0), "is concave"),
        (|x| constraint!(x.at(0) * x.at(1) >= 1.0), "or `geo_mean`"),
        (|x| constraint!(log(sum(exp(x))) <= 1.0), "try `log_sum_exp(x)`"),
        (|x| constraint!(dot(x, log(x)) <= 1.0), "try `entropy(x)`"),
        (|x| constraint!(1.0 / x <= 1.0), "`inv_pos(y)`"),
        (|x| Relation::second_order_cone(1.0, exp(x)), "put in a cone"),
    ];
    for (relation, words) in cases {
        assert!(message(relation).contains(words), "{}", message(relation));
    }
}

#[test]
fn a_cones_multiplier_lies_in_the_dual_cone() -> Result<()> {
    let mut problem = Problem::new();
    let (x, t) = (problem.vector("x", 9), problem.scalar("t"));
    problem.minimize(t);
    problem.constrain("plane", constraint!(sum(x) == 9.0));
    let cone = problem.constrain("λ", Relation::second_order_cone(t, x));
    let solution = problem.solve()?.optimal()?;
    let expected: Vec<f64> = [1.0].into_iter().chain([-1.0 / 3.0; 9]).collect();
    assert_all_near(solution.multiplier(cone)?.as_slice(), &expected, 1e-7);

    let lagrangian = problem.lagrangian()?;
    assert_near(lagrangian.dual_function(solution.multipliers())?.value(), 3.0, 1e-7);
    assert_near(
        problem.violation_at(&solution.point().clone().with(x, 1.0)?.with(t, 1.0)?)?,
        2.0_f64.sqrt(),
        1e-15,
    );
    assert!(Multipliers::zero(&problem).with(cone, 1.0).is_err());
    assert_near(problem.dual()?.problem().solve()?.optimal()?.objective(), 3.0, 1e-7);
    Ok(())
}

#[test]
fn the_nearest_semidefinite_matrix_clips_the_eigenvalues() -> Result<()> {
    let (target, mut problem) = (sines(5, 5), Problem::new());
    let x = problem.matrix("X", 5, 5);
    problem.minimize(sum_squares(x - &target));
    problem.constrain("Z", Relation::semidefinite(x));
    let mut eigen = target.symmetric_eigen();
    eigen.eigenvalues.apply(|value| *value = value.max(0.0));
    assert_all_near(problem.solve()?.optimal()?.value(x)?.as_slice(), eigen.recompose().as_slice(), 1e-6);
    Ok(())
}

#[test]
fn conic_problems_have_rays_too() -> Result<()> {
    let mut problem = Problem::new();
    let (x, t) = (problem.vector("x", 2), problem.scalar("t"));
    problem.minimize(x.at(0) - t);
    problem.constrain("cone", constraint!(norm(x) <= t));
    let Outcome::Unbounded(proof) = problem.solve()? else { panic!() };
    assert!(problem.is_feasible(&proof.direction, 1e-9)? && problem.objective_at(&proof.direction)? < 0.0);

    problem.constrain("small", constraint!(exp(t) <= 2.0));
    problem.constrain("far", constraint!(x.at(1) >= 1.0));
    let Outcome::Infeasible(proof) = problem.solve()? else { panic!() };
    assert_eq!(proof.multipliers.net_of_constraints().map(f64::signum).collect::<Vec<_>>(), [1.0, 1.0, -1.0]);
    Ok(())
}

#[test]
fn a_huge_optimum_is_not_mistaken_for_none() -> Result<()> {
    let mut base = Problem::new();
    let x = base.scalar("x");
    let cases = [
        (exp(x), constraint!(x >= 25.0), 25.0_f64.exp()),
        (x.to_expr(), constraint!(log(x) >= 25.0), 25.0_f64.exp()),
        (power(x, 4.0), constraint!(x >= 1000.0), 1e12),
        (inv_pos(x), constraint!(x <= 1e-9), 1e9),
        (max(square(x)), constraint!(x >= 1e7), 1e14),
        (max(square(x)), constraint!(x >= 1e9), 1e18),
        (max(square(x)) - 2e8 * x, constraint!(x >= 0.0), -1e16),
        (power(x, 1.5) - 1.5e5 * x, constraint!(x >= 0.0), -5e14),
        (1e-10 * x - sqrt(x), constraint!(x >= 0.0), -2.5e9),
    ];
    for (objective, relation, value) in cases {
        let mut problem = base.clone();
        problem.minimize(objective);
        problem.constrain("c", relation);
        match problem.solve()? {
            Outcome::Optimal(solution) => assert_near(solution.objective(), value, 1e-4),
            outcome => assert!(matches!(outcome, Outcome::Stopped(_)), "{problem}{outcome:?}"),
        }
    }
    Ok(())
}

#[test]
fn a_quadratic_constraint_solves_at_any_radius() -> Result<()> {
    for radius in [1e-4, 1.0, 1e3, 1e6] {
        let mut problem = Problem::new();
        let x = problem.vector("x", 4);
        problem.maximize(sum(x) / radius);
        let ball = problem.constrain("ball", constraint!(sum_squares(x) <= radius * radius));
        let solution = problem.solve()?.optimal()?;
        assert_near(solution.objective(), 2.0, 1e-8);
        assert_near(solution.multiplier(ball)?[0] * radius * radius, 1.0, 1e-5);
    }
    Ok(())
}

#[test]
fn an_objectives_domain_is_a_constraint() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    problem.maximize(log(x) + y);
    problem.set_bounds(x, -2.0, -1.0);
    assert_eq!(problem.solve()?.status(), Status::Infeasible);
    assert_eq!(problem.objective_at(&Point::zero(&problem).with(x, -1.0)?)?, f64::NEG_INFINITY);
    Ok(())
}

#[test]
fn no_wrong_optimum_is_claimed_where_duality_fails() -> Result<()> {
    // The only feasible points have x = 0, so the value is 1, but the dual's is 0.
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    problem.minimize(exp(-x));
    problem.constrain("axis", constraint!(norm(stack([x, y])) - y <= 0.0));
    match problem.solve()? {
        Outcome::Optimal(solution) => assert_near(solution.objective(), 1.0, 1e-4),
        outcome => assert!(matches!(outcome, Outcome::Stopped(_)), "{outcome:?}"),
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    /// The dual function of `min F(x)` subject to `x = 0` is `−F*(−μ)`.
    #[test]
    fn each_atom_obeys_fenchel_and_young(moves in prop::array::uniform2(prop::array::uniform4(0.5..1.6))) {
        for (atom, sign, _) in cases() {
            let mut problem = Problem::new();
            let x = problem.matrix("x", 2, 2);
            problem.minimize(sign * atom(&x.to_expr()));
            let pin = problem.constrain("pin", constraint!(x == 0.0));
            let (lagrangian, zero) = (problem.lagrangian()?, Multipliers::zero(&problem));
            let [u, v] = moves.map(|by| Point::zero(&problem).with(x, [0, 1, 2, 3].map(|k| AT[k] * by[k])).unwrap());
            let nu = lagrangian.gradient(&v, &zero)?.value(x)?;
            let conjugate = -lagrangian.dual_function(&zero.with(pin, -&nu)?)?.value();
            let excess = |at: &Point| Ok::<_, Error>(problem.objective_at(at)? + conjugate - nu.dot(&at.value(x)?));
            let allowed = 1e-6 * (1.0 + problem.objective_at(&v)?.abs());
            prop_assert!(excess(&u)? >= -allowed && excess(&v)?.abs() <= allowed, "{:?} {problem}", [excess(&u), excess(&v)]);
        }
    }
}
