//! The dual function by blocks, against a solve of the whole; and its laws on random compositions of atoms.

use crate::common::*;
use karush::prelude::*;
use karush::{Constraint, Error, Result};
use proptest::prelude::*;

const INF: f64 = f64::INFINITY;

/// Convex, of a vector of any length.
const INNER: [fn(&Expr) -> Expr; 15] = [
    |u| u.clone(),
    |u| abs(u),
    |u| square(u),
    |u| huber(u, 0.5),
    |u| pos(abs(u) - 0.3),
    |u| maximum(-2.0 * u, 0.5 * u),
    |u| logistic(u),
    |u| -log(u + 3.0),
    |u| rel_entropy(u + 3.0, 2.0),
    |u| power(u, 1.5),
    |u| -sqrt(u + 3.0),
    |u| norm(u),
    |u| log_sum_exp(u),
    |u| sum_largest(u, 2),
    |u| quad_over_lin(u.slice(1..), u.at(0) + 3.0),
];

/// Convex and increasing.
const OUTER: [fn(Expr) -> Expr; 5] =
    [|v| v, |v| pos(v - 0.2), |v| square(pos(v)), |v| exp(0.3 * v), |v| max(v)];

/// An outer atom, an inner one, and which entries it is of.
type Term = (usize, usize, usize);

fn term() -> impl Strategy<Value = Term> {
    (0..OUTER.len(), 0..INNER.len(), 0..4_usize)
}

fn composed(x: &Expr, (outer, inner, operand): Term) -> Expr {
    let u = match operand {
        0 => 0.5 * x - [0.4, -0.7, 0.1, 0.0],
        1 => x.slice(..2) + 0.2,
        2 => sines(3, 2) * x.slice(2..) - 0.5,
        _ => sines(3, 4) * x,
    };
    sum(OUTER[outer](INNER[inner](&u)))
}

/// With a curved inequality and two equalities, all of which hold at the origin.
fn random(terms: &[Term], limited: Term) -> Result<(Problem, [Constraint; 2])> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 4).to_expr();
    problem
        .minimize(terms.iter().map(|&term| composed(&x, term)).sum::<Expr>() + 0.5 * sum_squares(&x - 0.3));
    let g = composed(&x, limited);
    let limit = Point::zero(&problem).evaluate_scalar(&g)? + 0.3;
    let constraints = [
        problem.constrain("λ", constraint!(g <= limit)),
        problem.constrain("μ", constraint!(sines(2, 4) * &x == 0.0)),
    ];
    Ok((problem, constraints))
}

fn multipliers() -> impl Strategy<Value = [f64; 3]> {
    [0.05..2.0, -1.0..1.0, -1.0..1.0]
}

fn at(problem: &Problem, [g, h]: [Constraint; 2], y: [f64; 3]) -> Result<f64> {
    Ok(problem
        .lagrangian()?
        .dual_function(&Multipliers::zero(problem).with(g, y[0])?.with(h, &y[1..])?)?
        .value())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: proptest::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_dual_function_is_concave(
        terms in prop::collection::vec(term(), 0..3), limited in term(), a in multipliers(), b in multipliers(), share in 0.1..0.9_f64,
    ) {
        let (problem, constraints) = random(&terms, limited)?;
        let between = at(&problem, constraints, [0, 1, 2].map(|k| share * a[k] + (1.0 - share) * b[k]))?;
        let chord = share * at(&problem, constraints, a)? + (1.0 - share) * at(&problem, constraints, b)?;
        prop_assert!(chord.is_finite() && between >= chord - 1e-7 * (1.0 + chord.abs()), "{between} {chord}");
    }

    #[test]
    fn the_derived_dual_at_fixed_multipliers_is_the_dual_function(
        terms in prop::collection::vec(term(), 0..3), limited in term(), y in multipliers(),
    ) {
        let (problem, constraints) = random(&terms, limited)?;
        let mut dual = problem.dual()?.problem().clone();
        // A multiplier that the derivation has eliminated cannot be fixed.
        let (Some(lambda), Some(mu)) = (dual.find_variable("λ"), dual.find_variable("μ")) else {
            return Err(TestCaseError::reject("eliminated"));
        };
        dual.constrain("fixed", constraint!(stack([lambda, mu]) == y));
        assert_near(dual.solve()?.optimal()?.objective(), at(&problem, constraints, y)?, 1e-6);
    }

    #[test]
    fn blocks_agree_with_a_solve_of_the_whole(
        terms in prop::collection::vec(term(), 0..3), limited in term(), y in multipliers(), keeps in any::<bool>(),
    ) {
        let ((problem, [limit, planes]), mut whole) = (random(&terms, limited)?, Problem::new());
        let (own, mut lagrangian) = (whole.vector("x", 4).to_expr(), problem.lagrangian()?);
        let curved = composed(&own, limited);
        let curved = &curved - (Point::zero(&whole).evaluate_scalar(&curved)? + 0.3);
        let rest = terms.iter().map(|&term| composed(&own, term)).sum::<Expr>()
            + 0.5 * sum_squares(&own - 0.3) + dot(&y[1..], sines(2, 4) * &own);
        if keeps {
            lagrangian = lagrangian.keeping([limit])?;
            whole.constrain("λ", constraint!(curved <= 0.0));
        }
        whole.minimize(if keeps { rest } else { rest + y[0] * curved });
        let given = Multipliers::zero(&problem).with(limit, y[0])?.with(planes, &y[1..])?;
        let DualValue::Finite { value, minimizer, .. } = lagrangian.dual_function(&given)? else { panic!() };
        assert_near(value, whole.solve()?.optimal()?.objective(), 1e-6);
        assert_near(lagrangian.value(&minimizer, &given)?, value, 1e-9);
    }
}

/// Each row of `x` lies in a ball of its own, and only the column sums tie the rows together.
#[test]
fn many_blocks_give_one_result_on_any_number_of_threads() -> Result<()> {
    let (mut problem, count) = (Problem::new(), 300);
    let (x, z) = (problem.matrix("x", count, 2), problem.vector("z", count));
    let costs = sines(count, 2);
    problem.minimize(dot(&costs, x) + sum(power(z, 3.0)) / 3.0);
    problem.constrain("discs", constraint!(row_sums(square(x)) <= 1.0));
    let totals =
        problem.constrain("μ", constraint!(stack([sum(x.column(0)), sum(x.column(1)) + sum(z)]) == 0.0));
    let lagrangian = problem.lagrangian()?.relaxing_only([totals])?;
    for mu in [[0.3, 4.0], [-1.5, 0.25]] {
        let given = Multipliers::zero(&problem).with(totals, mu)?;
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            match pool.install(|| lagrangian.dual_function(&given)) {
                Ok(DualValue::Finite { value, minimizer, .. }) => (value, minimizer.entries().to_vec()),
                other => panic!("{other:?}"),
            }
        });
        assert_eq!(one, three);
        let each = |i: usize| -(costs[(i, 0)] + mu[0]).hypot(costs[(i, 1)] + mu[1]) - mu[1].powf(1.5) / 1.5;
        assert_near(one.0, (0..count).map(each).sum(), 1e-8);
    }
    Ok(())
}

#[test]
fn kept_cones_rows_and_bounds_go_with_their_blocks() -> Result<()> {
    let mut problem = Problem::new();
    let (x, t, s) = (problem.vector("x", 2), problem.vector("t", 2), problem.symmetric("S", 2));
    let (y, scale) = (problem.vector("y", 2), problem.parameter("p", 2.0, Sign::Any));
    let matrix = karush::nalgebra::dmatrix![2.0, 1.0; 1.0, 2.0];
    problem.minimize(sum(t) + dot(&matrix, s) + scale * sum(y));
    problem.constrain("exp", Relation::exponential_cone(x, 1.0, t));
    problem.constrain("psd", Relation::semidefinite(s));
    problem.constrain("trace", constraint!(sum(s.diagonal()) == 1.0));
    problem.constrain("floor", constraint!(1.0 - scale * y <= [0.0, -2.0]));
    let pull = problem.constrain("μ", constraint!(x == 0.0));
    let given = |problem: &Problem, mu: [f64; 2]| {
        problem
            .lagrangian()?
            .relaxing_only([pull])?
            .dual_function(&Multipliers::zero(problem).with(pull, mu)?)
    };
    assert_near(given(&problem, [-1.0, -2.0])?.value(), 1.0 + (2.0 - 2.0 * 2.0_f64.ln()) + 1.0 + 4.0, 1e-8);
    let DualValue::MinusInfinity { direction: Some(direction), .. } = given(&problem, [-1.0, 2.0])? else {
        panic!()
    };
    assert!(direction.value(x)?[1] < 0.0 && direction.value(y)?.iter().all(|&step| step == 0.0));

    // A block with no point outweighs one that falls.
    for relation in
        [constraint!(y.at(0) <= 0.0), constraint!(0.0 * sum(y) >= 1.0), constraint!(sum(y) <= 0.0)]
    {
        let mut problem = problem.clone();
        problem.constrain("never", relation);
        assert_eq!(given(&problem, [-1.0, 2.0])?.value(), INF);
    }
    problem.minimize(-abs(y.at(1)));
    let error = given(&problem, [-1.0, -2.0]).unwrap_err();
    assert!(matches!(error, Error::Composition { .. }) && error.to_string().contains("y[1]"), "{error}");
    Ok(())
}

/// Workload D3, as far as it is tabulated.
#[test]
fn a_thousand_steps_of_dual_ascent() -> Result<()> {
    let uses = |l: f64, s: f64| f64::from((l * s + l * l).sin() > 0.4 || (s - l) % 10.0 == 0.0);
    let routes = DMatrix::from_fn(10, 30, |l, s| uses(l as f64 + 1.0, s as f64 + 1.0));
    let mut problem = Problem::new();
    let x = problem.vector("x", 30);
    problem.minimize(-dot(tabulate(30, |s| 2.0 + s.sin()), log(x)));
    problem.constrain("cap", constraint!(x <= 1.0));
    let links = problem.constrain("λ", constraint!(&routes * x <= tabulate(10, |l| 3.0 + 2.0 * l.cos())));
    let lagrangian = problem.lagrangian()?.relaxing_only([links])?;
    let (mut prices, mut values) = (DVector::repeat(10, 1.0), Vec::new());
    for _ in 0..=1000 {
        let given = Multipliers::zero(&problem).with(links, &prices)?;
        let DualValue::Finite { value, minimizer, .. } = lagrangian.dual_function(&given)? else { panic!() };
        prices = (prices + 0.5 * problem.constraint_at(links, &minimizer)?).map(|price| price.max(0.0));
        values.push(value);
    }
    assert_all_near(
        &[10, 100, 1000].map(|step| values[step]),
        &[121.9071530, 126.5935922, 126.6336112],
        1e-9,
    );
    Ok(())
}

/// The dual function of `min F(x)` subject to `x = 0` is `−F*(−μ)`. No solve reaches thirteen digits on these.
#[test]
fn conjugates_give_the_dual_function_in_closed_form() -> Result<()> {
    let of = |function: fn(Expr) -> Expr, slope: [f64; 4]| {
        let mut problem = Problem::new();
        let x = problem.vector("x", 4);
        problem.minimize(function(x.to_expr()));
        let pin = problem.constrain("μ", constraint!(x == 0.0));
        let (lagrangian, at) =
            (problem.lagrangian()?, Multipliers::zero(&problem).with(pin, slope.map(|nu| -nu))?);
        let found = lagrangian.dual_function(&at)?;
        match &found {
            DualValue::Finite { value, minimizer, .. } => {
                assert_near(lagrangian.value(minimizer, &at)?, *value, 1e-13)
            }
            DualValue::MinusInfinity { direction: Some(direction), .. } => {
                let far = Point::zero(&problem).with(x, 1e6 * direction.value(x)?)?;
                assert!(lagrangian.value(&far, &at)? < -1e3);
            }
            other => panic!("{other:?}"),
        }
        Ok::<f64, Error>(-found.value())
    };
    let shares = [0.125, 0.25, 0.125, 0.5];
    let (negated, total) = (shares.map(|nu| -nu), |f: fn(f64) -> f64| shares.map(f).iter().sum::<f64>());
    type Case = (fn(Expr) -> Expr, [f64; 4], f64);
    let finite: [Case; 14] = [
        (|x| sum(power(x, 3.0)) / 3.0, negated, total(|nu| nu.powf(1.5) / 1.5)),
        (|x| -sum(sqrt(x)), negated, total(|nu| 0.25 / nu)),
        (|x| sum(inv_pos(x)), negated, total(|nu| -2.0 * nu.sqrt())),
        (|x| sum(rel_entropy(x, [1.0, 2.0, 1.0, 4.0])), shares, total(|nu| 8.0 * nu * (nu - 1.0).exp())),
        (log_sum_exp, shares, total(|nu| nu * nu.ln())),
        (|x| 0.5 * sum(each_row(x.reshape(2, 2)).log_sum_exp()), [0.25; 4], 0.5_f64.ln()),
        (|x| norm(x - 1.0), shares, 1.0),
        (|x| norm_p(2.0 * x + 1.0, 3.0), shares, -0.5),
        (|x| norm_inf(x - 2.0), [0.25, -0.5, 0.0, 0.125], -0.25),
        (|x| max(x + [0.0, 0.0, 0.0, 3.0]), shares, -1.5),
        (|x| sum_largest(x - 1.0, 2), [0.5; 4], 2.0),
        (|x| -geo_mean(x - 1.0), [-0.5; 4], -2.0),
        (|x| nuclear_norm(x.reshape(2, 2) - 1.0), shares, 1.0),
        (|x| sum(each_column(x.reshape(2, 2) - 1.0).norm()), shares, 1.0),
    ];
    for (function, slope, conjugate) in finite {
        assert_near(of(function, slope)?, conjugate, 1e-13);
    }
    let infinite: [fn(Expr) -> Expr; 6] =
        [norm, norm_inf, log_sum_exp, max, |x| -geo_mean(-x) * 9.0, |x| spectral_norm(x.reshape(2, 2))];
    for function in infinite {
        assert_eq!(of(function, [0.9, 0.8, 0.7, 0.9])?, INF);
    }

    let (mut problem, z) = (Problem::new(), [[2.0, 1.0], [1.0, 3.0]]);
    let x = problem.symmetric("X", 2);
    problem.minimize(-log_det(x));
    let pin = problem.constrain("Z", constraint!(x == 0.0));
    let found = problem.lagrangian()?.dual_function(&Multipliers::zero(&problem).with(pin, z)?)?;
    assert_near(found.value(), 5.0_f64.ln() + 2.0, 1e-13);
    assert_all_near(found.minimizer().unwrap().entries(), &[0.6, -0.2, 0.4], 1e-13);
    Ok(())
}
