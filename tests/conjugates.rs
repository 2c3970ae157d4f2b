//! Textbook duals through conjugates: the workloads whose primals have atoms in their objectives.

use crate::common::*;
use karush::prelude::*;
use karush::{Dual, Result, Solution};
use proptest::prelude::*;

/// Solves the dual, which must have these many variables and constraints, and recovers the primal's solution.
#[track_caller]
fn through(dual: &Dual, size: (usize, usize), value: f64) -> Result<Solution> {
    assert_eq!((dual.problem().variable_count(), dual.problem().constraint_count()), size, "{dual}");
    let of_dual = dual.problem().solve_with(&Settings::new().tolerance(1e-10))?.optimal()?;
    let recovered = dual.recover(&of_dual)?;
    assert_near(of_dual.objective(), value, 1e-9);
    assert_near(recovered.objective(), value, 1e-6);
    assert!(recovered.least_tolerance() < 1e-6, "{recovered:?}");
    Ok(recovered)
}

#[test]
fn the_lasso_maximum_entropy_and_water_filling() -> Result<()> {
    let (a, mut lasso) = (sines(60, 150), Problem::new());
    let truth = DVector::from(tabulate(150, |j| if j % 15.0 == 0.0 { j.cos() } else { 0.0 }));
    let b = &a * truth + DVector::from(tabulate(60, |i| 0.1 * (i * i).sin()));
    let (x, t) = (lasso.vector("x", 150), lasso.parameter("t", 2.9854957565, Sign::Positive));
    lasso.minimize(0.5 * sum_squares(constant("A", a) * x - constant("b", b)) + t * norm_1(x));
    let sparse = through(&lasso.dual()?, (60, 150), 18.323233557)?.value(x)?;
    assert_eq!(sparse.iter().filter(|entry| entry.abs() > 1e-6).count(), 11);

    let mut spread = Problem::new();
    let x = spread.vector("x", 50);
    spread.minimize(-sum(entropy(x)));
    let limits = spread
        .constrain("λ", constraint!(constant("A", sines(3, 50)) * x <= constant("b", [-0.2, -0.1, 0.3])));
    spread.constrain("μ", constraint!(sum(x) == 1.0));
    let recovered = through(&spread.dual()?, (3, 0), -3.8632281674)?;
    assert_all_near(recovered.multiplier(limits)?.as_slice(), &[0.4034594, 0.1946511, 0.0], 1e-6);

    let mut water = Problem::new();
    let x = water.vector("x", 4);
    water.minimize(-sum(log(constant("a", [0.2, 0.5, 0.8, 2.0]) + x)));
    water.constrain("λ", constraint!(x >= 0.0));
    water.constrain("μ", constraint!(sum(x) == 1.0));
    let levels = through(&water.dual()?, (5, 0), -0.146182510178)?.value(x)?;
    assert_all_near(levels.as_slice(), &[19.0 / 30.0, 1.0 / 3.0, 1.0 / 30.0, 0.0], 1e-6);

    insta::assert_snapshot!(format!("{}\n{}\n{}", lasso.dual()?, spread.dual()?, water.dual()?));
    Ok(())
}

/// A loss of the values `f` and the bias, given the labels and the targets.
type Loss = fn(&Expr, &Expr, &Expr, &Expr) -> Expr;

/// The optimal value, and `⟨w, Φ(0.5, 1.2)⟩`.
type Reference = (f64, f64);

fn in_feature_space<K: Kernel<Input = Sample>>(
    kernel: K,
    loss: Loss,
    size: (usize, usize),
    (value, at_new): Reference,
) -> Result<Dual> {
    let ((points, y), mut problem) = (rings(0.7), Problem::new());
    let z = ring_targets(&points);
    let w = problem.feature_vector("w", kernel);
    let b = if size.1 == 1 { problem.scalar("b").to_expr() } else { Expr::default() };
    problem.minimize(
        0.5 * w.norm_squared() + 2.0 * sum(loss(&w.at(&points), &b, &constant("y", y), &constant("z", z))),
    );
    let dual = problem.dual()?;
    for solution in [through(&dual, size, value)?, problem.solve()?.optimal()?] {
        assert_near(solution.feature_value(&w)?.evaluate(&Sample::dense([0.5, 1.2])?), at_new, 2e-5);
    }
    Ok(dual)
}

fn ranking(f: &Expr, _: &Expr, _: &Expr, z: &Expr) -> Expr {
    let (first, second): (Vec<usize>, Vec<usize>) =
        (0..60).flat_map(|i| (i + 1..60.min(i + 4)).map(move |j| (i, j))).unzip();
    let rise = |of: &Expr| of.select(first.iter().copied()) - of.select(second.iter().copied());
    let empty = Problem::new();
    let order = Point::zero(&empty).evaluate(rise(z)).unwrap().map(f64::signum);
    hinge(times(constant("s", order), rise(f)))
}

/// Workloads K2b, K2c, K3a, K3b, K5 and K6.
#[test]
fn losses_in_feature_space_get_their_kernel_duals() -> Result<()> {
    let cases: [(Loss, (usize, usize), [Reference; 2]); 6] = [
        (
            |f, b, y, _| square(hinge(times(y, f + b))),
            (60, 1),
            [(64.872664303, 1.030498), (70.662045377, -0.810736)],
        ),
        (|f, _, y, _| hinge(times(y, f)), (60, 0), [(68.386964780, 0.228418), (64.265721180, 0.399513)]),
        (
            |f, b, _, z| pos(abs(z - f - b) - 0.1),
            (60, 1),
            [(11.004613741, 0.939861), (12.896551360, 0.717027)],
        ),
        (
            |f, b, _, z| {
                let error = z - f - b;
                maximum(0.8 * &error, -0.2 * &error)
            },
            (60, 1),
            [(10.282040727, 0.779510), (7.7103993954, 0.773963)],
        ),
        (ranking, (174, 0), [(55.683187617, 1.622503), (43.014315579, 2.362506)]),
        (
            |f, b, y, _| logistic(-times(y, f + b)),
            (60, 1),
            [(63.695444863, 1.260695), (54.305341453, -1.957194)],
        ),
    ];
    let mut printed = Vec::new();
    for (loss, size, [rbf, quadratic]) in cases {
        in_feature_space(Polynomial::quadratic(), loss, size, quadratic)?;
        printed.push(in_feature_space(Rbf::with_sigma(1.0)?, loss, size, rbf)?.to_string());
    }
    insta::assert_snapshot!(printed.join("\n"));
    Ok(())
}

const TERMS: [fn(&Expr) -> Expr; 14] = [
    |u| abs(u),
    |u| pos(u),
    |u| huber(u, 0.5),
    |u| square(pos(u)),
    |u| huber(pos(abs(u) - 0.3), 0.2),
    |u| pos(abs(u) + 0.3),
    |u| maximum(-2.0 * u, 0.5 * u),
    |u| exp(u),
    |u| logistic(u),
    |u| -log(u + 3.0),
    |u| rel_entropy(u + 3.0, 2.0),
    |u| norm(u),
    |u| exp(abs(u)),
    |u| sum_largest(u, 2),
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: proptest::test_runner::RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    /// Each term is an atom, whether it is of the variable's own entries, and its weight.
    #[test]
    fn sums_of_atoms_obey_the_laws_of_duality(
        terms in prop::collection::vec((0..TERMS.len(), any::<bool>(), 0.2..3.0), 1..4),
        (cap, factor, sign) in (0..TERMS.len(), prop::sample::select(vec![-2.0, 1.0, 0.5]), prop::sample::select(vec![-1.0, 1.0])),
        lambdas in [0.0..2.0, 0.0..2.0],
    ) {
        let mut problem = Problem::new();
        let x = problem.vector("x", 3);
        let term = |&(atom, is_own, weight): &(usize, bool, f64)| {
            weight * sum(TERMS[atom](&if is_own { factor * x + [0.4, -0.7, 0.1] } else { sines(4, 3) * x - 0.5 }))
        };
        let objective = terms.iter().map(term).sum::<Expr>() + 0.1 * sum_squares(sines(3, 3) * x - 1.0);
        if sign > 0.0 { problem.minimize(objective) } else { problem.maximize(-objective) }
        let (g, origin) = (sum(TERMS[cap](&x.to_expr())), Point::zero(&problem));
        let limit = problem.constrain("λ", constraint!(g <= origin.evaluate_scalar(&g)? + 0.3));

        let (solution, dual) = (problem.solve()?.optimal()?, problem.dual()?);
        let of_dual = dual.problem().solve()?.optimal()?;
        assert_near(of_dual.objective(), solution.objective(), 1e-6);
        assert_all_near(dual.recover(&of_dual)?.point().entries(), solution.point().entries(), 2e-3);
        assert_near(dual.problem().dual()?.problem().solve()?.optimal()?.objective(), solution.objective(), 1e-6);

        let lagrangian = problem.lagrangian()?;
        let at = |lambda: f64| Multipliers::zero(&problem).with(limit, 0.01 + lambda).unwrap();
        let DualValue::Finite { value, minimizer, .. } = lagrangian.dual_function(&at(lambdas[0]))? else { panic!() };
        let between = lagrangian.value(solution.point(), &at(lambdas[0]))?;
        prop_assert!(value <= between + 1e-7 && between <= lagrangian.primal_function(solution.point())? + 1e-6);
        let tangent = value + problem.constraint_at(limit, &minimizer)?[0] * (lambdas[1] - lambdas[0]);
        prop_assert!(lagrangian.dual_function(&at(lambdas[1]))?.value() <= tangent + 1e-5);
    }
}

/// Workload K4.
#[test]
fn the_enclosing_ball_collects_its_norm() -> Result<()> {
    fn ball<K: Kernel<Input = Sample>>(kernel: K, value: f64, expected: [f64; 2]) -> Result<Dual> {
        let ((points, _), mut problem) = (rings(0.7), Problem::new());
        let (w, radius, slack) =
            (problem.feature_vector("w", kernel), problem.scalar("ρ"), problem.vector("ξ", 60));
        problem.minimize(radius + 0.08 * sum(slack));
        problem.constrain("β", constraint!(w.distances_squared(&points) <= radius + slack));
        problem.constrain("r", constraint!(slack >= 0.0));
        let dual = problem.dual()?;
        for solution in [through(&dual, (60, 1), value)?, optimum(&problem)] {
            let at_new_point = solution.feature_value(&w)?.evaluate(&Sample::dense([0.5, 1.2])?);
            assert_all_near(&[solution.value(radius)?, at_new_point], &expected, 2e-6);
            assert_near(problem.objective_at(solution.point())?, value, 1e-8);
            assert!(problem.is_feasible(solution.point(), 1e-7)?);
        }
        // A radius with a bound cannot take the norm along, which then stays in the rows.
        problem.set_bounds(radius, 0.0, f64::INFINITY);
        assert_near(problem.solve()?.optimal()?.objective(), value, 1e-7);
        assert_near(problem.dual()?.problem().solve()?.optimal()?.objective(), value, 1e-7);
        Ok(dual)
    }
    ball(Polynomial::quadratic(), 29.470004952, [16.023260, 5.323148])?;
    let dual = ball(Rbf::with_sigma(1.0)?, 0.84171327247, [0.820450, 0.178254])?;
    insta::assert_snapshot!(format!("{}\n{}", dual.steps(), dual.to_latex()));
    Ok(())
}

#[test]
fn names_stay_text_in_latex() {
    let mut problem = Problem::new();
    let x = problem.vector(r"\input{a_b}%$#&^~", 2);
    problem.minimize(2.5e-7 * sum_squares(x));
    let expected = r"2.5\cdot 10^{-7} \|\backslash \mathrm{input}\{\mathrm{a\_b}\}\%\$\#\&\hat{}\sim \|{}^2";
    assert!(problem.to_latex().contains(expected), "{}", problem.to_latex());
}

/// With the penalised optimum's own norm as the bound, the solution is the same and the bound's multiplier is ½.
#[test]
fn a_bound_on_the_norm_gives_what_a_penalty_does() -> Result<()> {
    let ((points, y), mut problem) = (rings(0.7), Problem::new());
    let (w, b) = (problem.feature_vector("w", Rbf::with_sigma(1.0)?), problem.scalar("b"));
    let loss = 2.0 * sum(hinge(times(constant("y", y), w.at(&points) + b)));
    problem.minimize(0.5 * w.norm_squared() + &loss);
    let (size, base) = (optimum(&problem).evaluate(w.norm_squared())?[0], problem.clone());
    let (value, new_point) = (66.637563078 - 0.5 * size, Sample::dense([0.5, 1.2])?);

    problem.minimize(&loss);
    let bound = problem.constrain("λ", constraint!(w.norm_squared() <= size));
    let dual = problem.dual()?;
    for solution in [through(&dual, (61, 1), value)?, problem.solve()?.optimal()?] {
        assert_near(problem.objective_at(solution.point())?, value, 1e-6);
        assert_near(solution.multiplier(bound)?[0], 0.5, 1e-4);
        assert_near(solution.feature_value(&w)?.evaluate(&new_point), 1.070246, 1e-4);
    }
    insta::assert_snapshot!(dual);

    let mut nested = base.clone();
    nested.minimize(&loss + pos(w.norm_squared() - size));
    assert_near(nested.dual()?.problem().solve()?.optimal()?.objective(), value, 1e-6);
    nested.minimize(&loss);
    nested.constrain("root", constraint!(sqrt(w.norm_squared()) <= size.sqrt()));
    assert_near(nested.solve()?.optimal()?.objective(), value, 1e-6);
    assert!(matches!(nested.dual(), Err(karush::Error::Unsupported { .. })));

    let in_coordinates = base.solve_with(&Settings::new().through(karush::Through::Primal))?.optimal()?;
    assert_near(in_coordinates.feature_value(&w)?.evaluate(&new_point), 1.070246, 1e-4);
    Ok(())
}

/// Two feature vectors whose values add up are one with the sum of their kernels.
#[test]
fn several_feature_vectors_have_their_own_kernels() -> Result<()> {
    let ((points, y), rbf) = (rings(0.7), Rbf::with_sigma(1.0)?);
    let (mut apart, mut joined) = (Problem::new(), Problem::new());
    let (u, v) = (apart.feature_vector("u", rbf), apart.feature_vector("v", Polynomial::quadratic()));
    apart.minimize(
        u.norm_squared() + 4.0 * v.norm_squared() + sum(hinge(times(&y, u.at(&points) + v.at(&points)))),
    );
    let w = joined.feature_vector("w", rbf.plus(Polynomial::quadratic().scaled(0.25)?));
    joined.minimize(w.norm_squared() + sum(hinge(times(&y, w.at(&points)))));
    let (whole, x) = (optimum(&joined), Sample::dense([0.5, 1.2])?);
    for parts in [through(&apart.dual()?, (60, 0), whole.objective())?, optimum(&apart)] {
        let total = parts.feature_value(&u)?.evaluate(&x) + parts.feature_value(&v)?.evaluate(&x);
        assert_near(total, whole.feature_value(&w)?.evaluate(&x), 1e-5);
    }
    Ok(())
}

#[test]
fn a_point_is_recovered_where_an_atom_is_flat_or_at_its_edge() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    let (mut flat, mut edge) = (problem.clone(), problem);
    flat.minimize(sum(logistic(x)));
    flat.constrain("at", constraint!(x == [50.0, 0.0]));
    edge.minimize(sum(square(x - 1.0) - entropy(-x)));
    edge.set_bounds(x, 0.0, f64::INFINITY);
    for (problem, expected) in [(flat, [50.0, 0.0]), (edge, [0.0, 0.0])] {
        let dual = problem.dual()?;
        let recovered = dual.recover(&dual.problem().solve()?.optimal()?)?;
        assert_all_near(recovered.point().entries(), &expected, 1e-6);
        assert!(recovered.least_tolerance() < 1e-5, "{recovered:?}");
    }
    Ok(())
}

/// Workload D4: `x² ≤ 0` has no multiplier, though any larger disc has one.
#[test]
fn a_multiplier_that_does_not_exist_comes_with_a_caveat() -> Result<()> {
    for radius in [0.0, 1e-3, 1.0, 1e3] {
        let mut problem = Problem::new();
        let x = problem.scalar("x");
        problem.minimize(x);
        problem.constrain("λ", constraint!(square(x) <= radius * radius));
        match problem.solve()?.optimal() {
            Ok(solution) => assert_eq!(solution.caveat().is_some(), radius == 0.0, "{radius}"),
            Err(error) => assert!(radius == 0.0 && error.to_string().contains("no Slater point"), "{error}"),
        }
    }
    Ok(())
}

#[test]
fn a_dual_keeps_its_handles_only_while_it_keeps_its_form() -> Result<()> {
    let mut problem = Problem::new();
    let (x, t) = (problem.vector("x", 2), problem.parameter("t", 1.0, Sign::Nonnegative));
    problem.minimize(0.5 * sum_squares(x - [3.0, 1.0]) + t * abs(sum(x)));
    let mut dual = problem.dual()?;
    let beta = dual.problem().find_variable("β").unwrap();
    for value in [0.5, 1.5] {
        dual.set_parameter(t, value)?;
        assert_near(optimum(dual.problem()).value(beta)?[0], value, 1e-8);
    }
    dual.set_parameter(t, 0.0)?;
    let solution = optimum(dual.problem());
    assert_near(solution.objective(), 0.0, 1e-9);
    assert_eq!(solution.value(beta).is_ok(), dual.problem().find_variable("β").is_some());
    Ok(())
}

/// These duals suit the working set too, whose answer is checked through the atoms' tangents.
#[test]
fn atoms_of_whole_vectors_work_in_feature_space() -> Result<()> {
    let ((points, y), mut base) = (rings_of(16, 0.7), Problem::new());
    let w = base.feature_vector("w", Rbf::with_sigma(1.0)?);
    let misses = 1.0 - times(y, w.at(&points));
    let cases: [(Expr, Option<Relation>); 4] = [
        (3.0 * max(&misses), None),
        (3.0 * log_sum_exp(&misses), None),
        (sum_largest(&misses, 3), None),
        (Expr::default(), Some(constraint!(max(&misses) <= 0.5))),
    ];
    for (loss, limit) in cases {
        let mut problem = base.clone();
        problem.minimize(0.5 * w.norm_squared() + loss);
        limit.map(|limit| problem.constrain("λ", limit));
        let in_coordinates = problem.solve_with(&Settings::new().through(Through::Primal))?.optimal()?;
        let solution = problem.solve()?.optimal()?;
        assert_near(problem.objective_at(solution.point())?, in_coordinates.objective(), 1e-6);
        assert_near(solution.dual_objective(), in_coordinates.objective(), 1e-6);
        assert!(problem.is_feasible(solution.point(), 1e-6)?);
    }
    Ok(())
}
