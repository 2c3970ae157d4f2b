//! The Lagrangian as an object: textbook dual functions, partial relaxation, the report of a gap, and Slater points.

use crate::common::*;
use karush::nalgebra::dmatrix;
use karush::prelude::*;
use karush::{Constraint, Error, Lagrangian, Result};

const INF: f64 = f64::INFINITY;

/// The dual function where these constraints have these multipliers, and all others none.
fn bound(problem: &Problem, lagrangian: &Lagrangian, given: &[(Constraint, &[f64])]) -> Result<DualValue> {
    let with = |all: Multipliers, (constraint, value): &(Constraint, &[f64])| all.with(*constraint, value);
    lagrangian.dual_function(&given.iter().try_fold(Multipliers::zero(problem), with)?)
}

#[test]
fn maximum_entropy_by_its_atom_and_by_a_function() -> Result<()> {
    let own =
        Function::convex("negentropy", 6, |x| x.iter().map(|&x| x * x.ln()).sum())?.with_domain(0.0, INF)?;
    let mut problem = Problem::new();
    let x = problem.vector("x", 6);
    let mean = problem.constrain("λ", constraint!(dot(tabulate(6, |i| i), x) >= 4.5));
    let total = problem.constrain("μ", constraint!(sum(x) == 1.0));
    for objective in [-sum(entropy(x)), own.at(x)] {
        problem.minimize(objective);
        let lagrangian = problem.lagrangian()?;
        for (lambda, mu) in [(0.0, 0.0), (0.0, 6.0_f64.ln() - 1.0), (0.3710489381, 2.28330132)] {
            let expected = tabulate(6, |i| (i * lambda - mu - 1.0).exp());
            let DualValue::Finite { value, minimizer, .. } =
                bound(&problem, &lagrangian, &[(mean, &[lambda]), (total, &[mu])])?
            else {
                panic!()
            };
            assert_near(value, 4.5 * lambda - mu - expected.iter().sum::<f64>(), 1e-9);
            assert_all_near(minimizer.entries(), &expected, 1e-6);
        }
    }
    assert!(problem.dual().unwrap_err().to_string().contains("dual_function"));
    Ok(())
}

#[test]
fn water_filling_with_its_signs_relaxed_or_kept() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 4);
    problem.maximize(sum(log(x + [0.2, 0.5, 0.8, 2.0])));
    let signs = problem.set_bounds(x, 0.0, 5.0);
    let budget = problem.constrain("μ", constraint!(sum(x) == 1.0));
    let (all, optimum) = (problem.lagrangian()?, 3.0 * 1.2_f64.ln() - 2.0_f64.ln());
    assert_near(bound(&problem, &all, &[(budget, &[1.0])])?.value(), -0.5, 1e-9);
    assert_near(
        bound(&problem, &all, &[(budget, &[1.2]), (signs.lower(), &[0.0, 0.0, 0.0, 0.7])])?.value(),
        optimum,
        1e-9,
    );
    assert!(matches!(
        bound(&problem, &all, &[(budget, &[-1.0])])?,
        DualValue::MinusInfinity { direction: Some(_), .. }
    ));
    // The logarithm alone falls without end, but along no ray.
    assert!(matches!(bound(&problem, &all, &[])?, DualValue::MinusInfinity { direction: None, .. }));
    for partial in [all.clone().keeping([signs.lower()])?, all.clone().relaxing_only([budget])?] {
        assert_near(
            bound(&problem, &partial, &[(budget, &[1.2]), (signs.lower(), &[9.0; 4])])?.value(),
            optimum,
            1e-9,
        );
    }
    let shown = all.keeping([signs.lower()])?.to_string();
    assert!(
        shown.contains("x.upper") && !shown.contains("x.lower") && shown.contains("x ≥ 0 is kept"),
        "{shown}"
    );

    problem.constrain("low", constraint!(x.at(0) <= -1.0));
    assert_eq!(bound(&problem, &problem.lagrangian()?.relaxing_only([budget])?, &[])?.value(), INF);
    Ok(())
}

/// Workload D3: only the links are relaxed.
#[test]
fn flows_that_share_links() -> Result<()> {
    let uses = |l: f64, s: f64| f64::from((l * s + l * l).sin() > 0.4 || (s - l) % 10.0 == 0.0);
    let routes = DMatrix::from_fn(10, 30, |l, s| uses(l as f64 + 1.0, s as f64 + 1.0));
    let mut problem = Problem::new();
    let x = problem.vector("x", 30);
    problem.minimize(-dot(tabulate(30, |s| 2.0 + s.sin()), log(x)));
    problem.set_bounds(x, -INF, 1.0);
    let links = problem.constrain("λ", constraint!(&routes * x <= tabulate(10, |l| 3.0 + 2.0 * l.cos())));
    let lagrangian = problem.lagrangian()?.relaxing_only([links])?;
    let DualValue::Finite { value, minimizer, .. } = bound(&problem, &lagrangian, &[(links, &[1.0; 10])])?
    else {
        panic!()
    };
    assert_near(value, 75.0307852, 1e-8);
    let next = problem.constraint_at(links, &minimizer)?.map(|excess| (1.0 + 0.5 * excess).max(0.0));
    assert_near(bound(&problem, &lagrangian, &[(links, next.as_slice())])?.value(), 99.1312495, 1e-7);
    Ok(())
}

#[test]
fn quadratic_constraints_convex_or_not() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(dot([-2.0, 1.0], square(x)) - dot([1.2, 6.4], x));
    let region = problem.constrain("λ", constraint!(sum_squares(x) <= 1.0));
    let lagrangian = problem.lagrangian()?;
    for (lambda, value) in [(3.0, -5.92), (4.0, -6.228)] {
        assert_near(bound(&problem, &lagrangian, &[(region, &[lambda])])?.value(), value, 1e-12);
    }
    for lambda in [2.0, 1.0] {
        assert_eq!(bound(&problem, &lagrangian, &[(region, &[lambda])])?.value(), -INF);
    }
    let report = problem.gap_report(
        &Point::zero(&problem).with(x, [0.6, 0.8])?,
        &Multipliers::zero(&problem).with(region, 3.0)?,
    )?;
    assert!(report.gap.abs() < 1e-12, "{report}");
    // The hard case: at 2 the first unknown has neither curvature nor slope.
    let mut hard = problem.clone();
    hard.minimize(dot([-2.0, 1.0], square(x)) - 3.6 * x.at(1));
    for (lambda, value) in [(2.0, -3.08), (3.0, -3.81)] {
        assert_near(bound(&hard, &hard.lagrangian()?, &[(region, &[lambda])])?.value(), value, 1e-12);
    }
    assert!(matches!(bound(&problem, &lagrangian.keeping([region])?, &[]), Err(Error::NotConvex { .. })));

    // A local minimum of this Lagrangian would show a gap of zero where it is 9/16.
    problem.minimize(square(square(x.at(0))) - 2.0 * square(x.at(0)));
    assert!(bound(&problem, &problem.lagrangian()?, &[]).is_err());
    Ok(())
}

#[test]
fn a_report_names_what_misses_each_condition() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    problem.minimize(0.5 * dot([1.0, 2.0, 3.0], square(x)));
    let order = problem.constrain("order", constraint!(x.at(0) - x.at(1) <= -1.0));
    problem.constrain("cap", constraint!(x <= [9.0, 9.0, 2.0]));
    let total = problem.constrain("total", constraint!(sum(x) == 3.0));
    let multipliers = Multipliers::zero(&problem).with(order, 1.0)?.with(total, -1.0)?;
    let report = problem.gap_report(&Point::zero(&problem).with(x, [0.0, 2.0, 2.5])?, &multipliers)?;
    assert_near(report.dual_objective, 17.0 / 6.0, 1e-14);
    let expected = "primal feasibility  total by 1.5e0, cap[2] by 5.0e-1\ndual feasibility    holds\n\
                    complementarity     order by 1.0e0\nstationarity        x[2] by 6.5e0\n";
    assert!(report.to_string().ends_with(expected), "{report}");
    assert!(!report.is_verified && report.least_tolerance.unwrap() > 0.1);

    problem.constrain("ball", Relation::second_order_cone(1.89, x));
    let solution = problem.solve()?.optimal()?;
    let report = problem.gap_report(solution.point(), solution.multipliers())?;
    let lists =
        [&report.primal_feasibility, &report.dual_feasibility, &report.complementarity, &report.stationarity];
    assert!(report.gap.abs() < 1e-7 && lists.into_iter().flatten().all(|miss| miss.size < 1e-7), "{report}");
    Ok(())
}

#[test]
fn slaters_condition_holds_holds_but_for_affine_rows_or_fails() -> Result<()> {
    let mut base = Problem::new();
    let (x, y) = (base.scalar("x"), base.scalar("y"));
    let mut problem = base.clone();
    problem.constrain("disc", constraint!(square(x) + square(y) <= 0.25));
    problem.constrain("cone", Relation::second_order_cone(y, x));
    let Slater::Strict { point, margin, .. } = problem.slater()? else { panic!() };
    assert_near(margin, 0.5_f64.sqrt() - 0.5, 1e-7);
    assert_eq!(problem.violation_at(&point)?, 0.0);
    problem.set_bounds(x, 0.0, 1.0);
    problem.constrain("pinch", constraint!(x <= 0.0));
    assert!(matches!(problem.slater()?, Slater::TightAffine { .. }));

    for relation in [
        constraint!(square(x) <= 0.0),
        constraint!(norm(stack([x, y])) - y <= 0.0),
        constraint!(exp(x) <= -1.0),
    ] {
        let mut problem = base.clone();
        problem.constrain("g", relation);
        assert!(matches!(problem.slater()?, Slater::Fails | Slater::Unknown(_)), "{problem}");
    }
    Ok(())
}

/// Its Lagrangian has two local minima, and only a global search gives a bound.
#[test]
fn a_double_well_with_a_supplied_minimiser() -> Result<()> {
    let mut problem = Problem::new();
    let (x, other) = (problem.scalar("x"), problem.scalar("other"));
    problem.minimize(square(square(x)) - 2.0 * square(x) + square(other - 3.0));
    let above = problem.constrain("above", constraint!(x <= 0.5));
    problem.constrain("below", constraint!(x >= -0.5));
    let deepest = |slope: &DVector<f64>, _: &Multipliers| {
        let newton = |x: f64, _| x - (4.0 * x.powi(3) - 4.0 * x + slope[0]) / (12.0 * x * x - 4.0);
        (0..50).fold(-9.0 * slope[0].signum(), newton)
    };
    let lagrangian = problem.lagrangian()?.with_minimizer(x, deepest)?;
    assert_near(bound(&problem, &lagrangian, &[(above, &[1.5])])?.value(), -3.371005206, 1e-9);
    assert_near(bound(&problem, &lagrangian, &[])?.value(), -1.0, 1e-12);

    problem.minimize(square(x - other));
    assert!(matches!(
        bound(&problem, &problem.lagrangian()?.with_minimizer(x, deepest)?, &[]),
        Err(Error::Unsupported { .. })
    ));
    Ok(())
}

#[test]
fn the_semidefinite_bounds_of_a_partition_and_of_trust_regions() -> Result<()> {
    let value =
        |problem: &Problem| Ok(problem.semidefinite_bound()?.problem().solve()?.optimal()?.objective());
    let mut partition = Problem::new();
    let x = partition.vector("x", 10);
    partition.minimize(quad_form(x, sines(10, 10)));
    partition.constrain("μ", constraint!(square(x) == 1.0));
    assert_near(value(&partition)?, -25.868437856, 1e-8);
    let bound = partition.semidefinite_bound()?;
    assert!(bound.problem().variable_count() == 10 && bound.to_string().contains("only a lower bound"));

    for (slopes, optimum) in [([1.2, 6.4], 5.92), ([0.0, 3.6], 3.08)] {
        let mut region = Problem::new();
        let x = region.vector("x", 2);
        region.maximize(dot([2.0, -1.0], square(x)) + dot(slopes, x));
        region.constrain("λ", constraint!(1.0 >= sum_squares(x)));
        assert_near(value(&region)?, optimum, 1e-7);
    }
    Ok(())
}

/// Minimise `exp(−x)` subject to `x²/y ≤ 0`: the value is 1, and the dual function is 0 throughout.
#[test]
fn a_convex_problem_with_a_gap() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    problem.minimize(exp(-x));
    let g = problem.constrain("g", constraint!(quad_over_lin(x, y) <= 0.0));
    match problem.solve()? {
        Outcome::Optimal(solution) => assert_near(solution.objective(), 1.0, 1e-4),
        outcome => assert!(matches!(outcome, Outcome::Stopped(_)), "{outcome:?}"),
    }
    let report = problem
        .gap_report(&Point::zero(&problem).with(y, 1.0)?, &Multipliers::zero(&problem).with(g, 1.0)?)?;
    assert_near(report.gap, 1.0, 1e-7);
    for lambda in [0.0, 0.1, 10.0] {
        assert_near(bound(&problem, &problem.lagrangian()?, &[(g, &[lambda])])?.value(), 0.0, 1e-5);
    }
    Ok(())
}

/// A kept row that never binds sends the same Lagrangian to the solver.
#[test]
fn closed_forms_agree_with_a_solve() -> Result<()> {
    let terms: [fn(&Expr) -> Expr; 9] = [
        |u| abs(u),
        |u| pos(u),
        |u| huber(u, 0.5),
        |u| square(pos(u)),
        |u| square(u),
        |u| exp(u),
        |u| logistic(u),
        |u| -log(u),
        |u| -entropy(u),
    ];
    for (term, (low, high)) in terms.into_iter().flat_map(|term| [(term, (-INF, INF)), (term, (-1.5, 0.2))]) {
        let mut problem = Problem::new();
        let (x, idle) = (problem.vector("x", 2), problem.scalar("idle"));
        problem.minimize(dot([1.0, 3.0], term(&(1.0 - 2.0 * x))));
        let bounds = problem.set_bounds(x, low, high);
        let (pull, row) = (
            problem.constrain("μ", constraint!(x == 0.1)),
            problem.constrain("row", constraint!(idle + sum(x) <= 1.0)),
        );
        let closed = problem.lagrangian()?.keeping([bounds])?;
        let solved = closed.clone().keeping([row])?;
        for slopes in [[0.7, 1.9], [1.5, -0.4], [2.5, 1.0], [-3.0, 7.0]] {
            let [ours, theirs] =
                [&closed, &solved].map(|lagrangian| bound(&problem, lagrangian, &[(pull, &slopes)]));
            match (ours?.value(), theirs?.value()) {
                (ours, theirs) if theirs.is_finite() => assert_near(ours, theirs, 1e-7),
                (ours, theirs) => assert_eq!(ours, theirs),
            }
        }
    }
    Ok(())
}

#[test]
fn the_least_norm_on_two_planes() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    problem.minimize(sum_squares(x));
    let planes =
        problem.constrain("μ", constraint!(dmatrix![1.0, 1.0, 1.0; 1.0, 0.0, -1.0] * x == [3.0, 1.0]));
    let lagrangian = problem.lagrangian()?;
    for (mu, expected) in [([1.0, 1.0], -5.25), ([-1.0, 0.0], 2.25), ([-2.0, -1.0], 3.5)] {
        let DualValue::Finite { value, minimizer, .. } = bound(&problem, &lagrangian, &[(planes, &mu)])?
        else {
            panic!()
        };
        assert_eq!(value, expected);
        assert_eq!(minimizer.entries(), [mu[0] + mu[1], mu[0], mu[0] - mu[1]].map(|slope| -slope / 2.0));
    }
    Ok(())
}

#[test]
fn a_linear_program_with_its_signs_as_bounds() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(dot([-3.0, -5.0], x));
    let rows =
        problem.constrain("λ", constraint!(dmatrix![1.0, 0.0; 0.0, 2.0; 3.0, 2.0] * x <= [4.0, 12.0, 18.0]));
    let signs = problem.set_bounds(x, 0.0, INF);
    let all = problem.lagrangian()?;
    for (lambda, value) in [([3.0, 2.5, 0.0], -42.0), ([1.0, 1.0, 1.0], -INF), ([0.0, 1.5, 1.0], -36.0)] {
        assert_eq!(bound(&problem, &all, &[(rows, &lambda)])?.value(), value);
    }
    // What was prepared for one Lagrangian serves no other that is made from it.
    let beyond = [(rows, &[4.0, 3.0, 0.0][..])];
    assert_eq!(bound(&problem, &all.clone().keeping([signs])?, &beyond)?.value(), -52.0);
    assert_eq!(bound(&problem, &all.clone().relaxing_only([rows])?, &beyond)?.value(), -52.0);
    assert_eq!(bound(&problem, &all.clone().with_minimizer(x, |_, _| 0.0)?, &beyond)?.value(), -52.0);
    assert_eq!(bound(&problem, &all, &beyond)?.value(), -INF);
    Ok(())
}

/// The first two parts of workload D4.
#[test]
fn a_dual_optimum_that_is_not_attained_and_one_that_falls_short() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    let mut short = problem.clone();
    problem.minimize(x);
    let g = problem.constrain("g", constraint!(square(x) <= 0.0));
    let lagrangian = problem.lagrangian()?;
    for (lambda, value) in [(1.0, -0.25), (1000.0, -0.00025), (1e-9, -2.5e8)] {
        assert_near(bound(&problem, &lagrangian, &[(g, &[lambda])])?.value(), value, 1e-15);
    }
    assert_eq!(bound(&problem, &lagrangian, &[])?.value(), -INF);

    short.minimize(exp(-x));
    let g = short.constrain("g", constraint!(norm(stack([x, y])) - y <= 0.0));
    let lagrangian = short.lagrangian()?;
    for lambda in [0.0, 0.1, 1.0, 10.0] {
        assert_near(bound(&short, &lagrangian, &[(g, &[lambda])])?.value(), 0.0, 1e-5);
    }
    Ok(())
}

#[test]
fn a_cost_is_not_forgiven_for_being_small() -> Result<()> {
    let others: [fn(Expr, Expr) -> Expr; 5] = [
        |_, y| square(y - 1.0),
        |_, y| exp(&y) - y,
        |_, y| power(y, 4.0),
        |x, y| pos(x) + square(y),
        |x, y| square(x - y),
    ];
    for other in others {
        let mut problem = Problem::new();
        let (x, y) = (problem.scalar("x"), problem.scalar("y"));
        problem.minimize(1e-7 * x + other(x.to_expr(), y.to_expr()));
        problem.set_bounds(x, -1e9, 1e9);
        let report = problem.gap_report(&Point::zero(&problem), &Multipliers::zero(&problem))?;
        assert_eq!((report.dual_objective, report.gap), (-INF, INF), "{problem}");
    }
    Ok(())
}

#[test]
fn noise_in_a_multiplier_is_forgiven_and_reported() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.vector("x", 2), problem.scalar("y"));
    problem.minimize(1e-7 * x.at(0) + square(y - 1.0));
    let floor = problem.set_bounds(x, -1e9, 1e9).lower();
    let mut with_feature = problem.clone();
    let w = with_feature.feature_vector("w", Rbf::with_sigma(1.0)?);
    with_feature.minimize(1e-7 * x.at(0) + square(y - 1.0) + w.norm_squared());
    for problem in [problem, with_feature] {
        let at = |lambda: [f64; 2]| {
            problem.gap_report(&Point::zero(&problem), &Multipliers::zero(&problem).with(floor, lambda)?)
        };
        let exact = at([1e-7, 0.0])?;
        assert_near(exact.dual_objective, -100.0, 1e-14);
        assert!(exact.forgiven.is_empty() && !exact.to_string().contains("forgiven"));
        let noisy = at([1e-7, 1e-9])?;
        assert_near(noisy.dual_objective, -101.0, 1e-14);
        assert!(noisy.to_string().ends_with("forgiven            x[1] by 1.0e-9\n"), "{noisy}");
        for lambda in [[0.0, 0.0], [1e-9, 0.0], [1e-7, 1e-5]] {
            assert_eq!(at(lambda)?.dual_objective, -INF);
        }
    }
    Ok(())
}

/// The optimum is −1000, at a `y` of `1000·scale`. At these multipliers only `y` has a slope, which is `−1/scale`.
#[test]
fn a_forgiven_slope_is_charged_for_the_way_to_a_solution() -> Result<()> {
    let cases =
        [1e3, 1e7, 1e9].map(|scale| [(scale, false, false), (scale, true, false), (scale, true, true)]);
    for (scale, keeps_bounds, keeps_row) in cases.into_iter().flatten() {
        let mut problem = Problem::new();
        let (x, w, y) = (problem.scalar("x"), problem.scalar("w"), problem.scalar("y"));
        problem.minimize(w - x);
        let link = problem.constrain("link", constraint!(scale * x - w - y <= 1.0));
        let row = problem.constrain("row", constraint!(x - y <= 100.0));
        let bounds = [
            problem.set_bounds(x, 0.0, 1000.0),
            problem.set_bounds(w, 0.0, INF),
            problem.set_bounds(y, 0.0, INF),
        ];
        let kept = bounds.into_iter().filter(|_| keeps_bounds).chain(keeps_row.then_some(row));
        let given = [(link, &[1.0 / scale][..]), (bounds[1].lower(), &[1.0 - 1.0 / scale])];
        let lagrangian = problem.lagrangian()?.keeping(kept)?.with_tolerance((2.0 / scale).max(1e-6))?;
        let value = bound(&problem, &lagrangian, &given)?.value();
        assert!(value <= -1000.0 + 1e-4, "{value} at {scale}, {keeps_bounds}, {keeps_row}");
        assert!(value.is_finite() || scale > 1e3, "{value} at {scale}");
    }
    Ok(())
}

#[test]
fn nothing_is_forgiven_on_the_way_to_no_solution() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    let (y, cap) = (problem.scalar("y"), problem.constrain("cap", constraint!(x >= 0.0)));
    problem.minimize(x - 1e-7 * y);
    let drift = problem.constrain("drift", constraint!(y <= 1e9 * x));
    let given = [(cap, &[1.0 - 1e-3][..]), (drift, &[1e-12])];
    assert_eq!(bound(&problem, &problem.lagrangian()?.with_tolerance(1.0)?, &given)?.value(), -INF);

    // This problem is not convex, so only bounds can tell how far a solution is.
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    problem.minimize(y);
    problem.constrain("sign", constraint!(square(x) == 1.0));
    let floor = problem.constrain("floor", constraint!(y >= -1e6));
    let given = [(floor, &[1.0 - 1e-7][..])];
    assert_eq!(bound(&problem, &problem.lagrangian()?, &given)?.value(), -INF);
    problem.set_bounds(y, -2e6, 2e6);
    assert_near(bound(&problem, &problem.lagrangian()?, &given)?.value(), -1e6 - 0.1, 1e-12);
    Ok(())
}

#[test]
fn a_logarithm_that_falls_in_a_solve_has_no_value() -> Result<()> {
    let mut problem = Problem::new();
    let (x, y) = (problem.vector("x", 2), problem.scalar("y"));
    problem.minimize(-log(sum(x)));
    let lone = bound(&problem, &problem.lagrangian()?, &[]);
    assert!(matches!(lone, Err(Error::NotOptimal { .. }) | Ok(DualValue::MinusInfinity { .. })), "{lone:?}");
    problem.minimize(y - log(sum(x)));
    assert_eq!(bound(&problem, &problem.lagrangian()?, &[])?.value(), -INF);
    Ok(())
}

#[test]
fn a_symmetric_variable_has_a_symmetric_gradient() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.symmetric("X", 2);
    let (costs, halves) = (dmatrix![1.0, -3.0; 0.0, 2.0], dmatrix![1.0, -1.5; -1.5, 2.0]);
    let at = Point::zero(&problem).with(x, dmatrix![2.0, 1.0; 1.0, 1.0])?;
    for (objective, expected) in [
        (sum(x), dmatrix![1.0, 1.0; 1.0, 1.0]),
        (-log_det(x), dmatrix![-1.0, 1.0; 1.0, -2.0]),
        (dot(&costs, x), halves.clone()),
    ] {
        problem.minimize(objective);
        let gradient = problem.lagrangian()?.gradient(&at, &Multipliers::zero(&problem))?.value(x)?;
        assert_all_near(gradient.as_slice(), expected.as_slice(), 1e-14);
    }
    let echo = problem.lagrangian()?.with_minimizer(x, |slope, _| slope.clone())?;
    let DualValue::Finite { minimizer, .. } = bound(&problem, &echo, &[])? else { panic!() };
    assert_eq!(minimizer.value(x)?, halves);
    Ok(())
}

#[test]
fn a_slater_point_lies_inside_the_domains() -> Result<()> {
    let declared = Function::convex("declared", 1, |x| -x[0].ln())?.with_domain(0.0, INF)?;
    let shifted: [&dyn Fn(Expr) -> Expr; 10] = [
        &|u| -log(u),
        &|u| -sqrt(u),
        &|u| inv_pos(u),
        &|u| -entropy(u),
        &|u| rel_entropy(1.0, u),
        &|u| quad_over_lin(1.0, u),
        &|u| -geo_mean(stack([u, 0.0.into()])),
        &|u| -log_det(u),
        &|u| exp(-log(minimum(u, 3.0))),
        &|u| declared.at(u),
    ];
    for (term, in_objective) in shifted.into_iter().flat_map(|term| [(term, true), (term, false)]) {
        for cap in [6.0, 5.0, 4.0] {
            let mut problem = Problem::new();
            let (x, t) = (problem.scalar("x"), problem.scalar("t"));
            problem.constrain("cap", constraint!(x <= cap));
            match in_objective {
                true => problem.minimize(term(x - 5.0)),
                false => drop(problem.constrain("g", constraint!(term(x - 5.0) <= t))),
            }
            match problem.slater()? {
                Slater::Strict { point, margin, .. } if cap == 6.0 => {
                    assert_all_near(&[point.value(x)?, margin], &[5.5, 0.5], 1e-6);
                }
                Slater::Fails if cap < 6.0 => {}
                Slater::Unknown(_) if cap < 6.0 && !in_objective => {}
                other => panic!("{other:?} for {problem}"),
            }
        }
    }

    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.constrain("cap", constraint!(x <= 6.0));
    let hidden = Function::convex("hidden", 1, |x| -(x[0] - 5.0).ln())?
        .defined_where(|x| x[0] > 5.0)
        .with_start(7.0)?;
    problem.minimize(hidden.at(x));
    let Slater::Strict { point, .. } = problem.slater()? else { panic!() };
    assert!(point.value(x)? > 5.0);
    // This root is a norm, whose domain has no edge.
    problem.minimize(sqrt(square(x)));
    problem.constrain("pin", constraint!(x == 0.0));
    assert!(matches!(problem.slater()?, Slater::Strict { .. }));
    Ok(())
}

#[test]
fn a_slater_point_in_feature_space() -> Result<()> {
    fn hard_margin(kernel: impl Kernel<Input = Sample>) -> Result<Slater> {
        let ((points, labels), mut problem) = (rings(0.3), Problem::new());
        let (w, b) = (problem.feature_vector("w", kernel), problem.scalar("b"));
        problem.minimize(0.5 * w.norm_squared());
        problem.constrain("α", constraint!(times(&labels, w.at(&points) + b) >= 1.0));
        let found = problem.slater()?;
        if let Slater::Strict { point, margin, .. } = &found {
            assert!(*margin > 0.9 && problem.violation_at(point)? == 0.0);
        }
        Ok(found)
    }
    assert!(matches!(hard_margin(Rbf::with_sigma(1.0)?)?, Slater::Strict { .. }));
    assert!(matches!(hard_margin(karush::kernel::Linear)?, Slater::Fails | Slater::Unknown(_)));

    let ((points, _), mut ball) = (rings(0.7), Problem::new());
    let (w, radius) = (ball.feature_vector("w", Rbf::with_sigma(1.0)?), ball.scalar("ρ"));
    ball.minimize(radius);
    ball.constrain("β", constraint!(w.distances_squared(&points) <= radius));
    let Slater::Strict { point, .. } = ball.slater()? else { panic!() };
    assert_eq!(ball.violation_at(&point)?, 0.0);
    Ok(())
}

#[test]
fn the_primal_function_is_infinite_outside_a_constraints_domain() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.minimize(x);
    problem.constrain("λ", constraint!(log(x) >= 0.0));
    let at = |value: f64| problem.lagrangian()?.primal_function(&Point::zero(&problem).with(x, value)?);
    assert_eq!([at(-1.0)?, at(0.0)?, at(0.5)?, at(2.0)?], [INF, INF, INF, 2.0]);
    Ok(())
}

/// The report on the solver's own answer, whose objective must be `optimum`.
fn report_at_solution(problem: &Problem, optimum: f64) -> Result<karush::Verification> {
    let solution = problem.solve()?.optimal()?;
    assert!((solution.objective() - optimum).abs() < 1e-6, "{}", solution.objective());
    problem.gap_report(solution.point(), solution.multipliers())
}

#[test]
fn the_domain_of_an_unused_entry_holds_in_the_dual_function() -> Result<()> {
    // Only the domain of the logarithm keeps x[1] from falling.
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(sum(x) - dot([1.0, 0.0], log(x)));
    let report = report_at_solution(&problem, 1.0)?;
    assert!(report.gap.abs() < 1e-6 && report.largest_miss() < 1e-4, "{report}");

    let (outside, zero) = (Point::zero(&problem).with(x, [1.0, -2.0])?, Multipliers::zero(&problem));
    assert_eq!(problem.lagrangian()?.primal_function(&outside)?, INF);
    let miss = &problem.gap_report(&outside, &zero)?.primal_feasibility[0];
    assert!(miss.name.starts_with("the domain of log") && miss.size == 2.0, "{miss:?}");
    assert!(!problem.verify(&karush::Claim::feasible([1.0, -2.0]), 1e-6)?.is_verified);

    // Without the domain the infimum would be finite too, but 4 lower.
    problem.minimize(x.at(0) + square(x.at(1) + 2.0) - dot([1.0, 0.0], log(x)));
    let found = problem.lagrangian()?.dual_function(&zero)?;
    assert!((found.value() - 5.0).abs() < 1e-9);
    assert!(found.minimizer().unwrap().value(x)?[1].abs() < 1e-9);
    Ok(())
}

#[test]
fn a_constraint_keeps_its_domain_at_a_multiplier_of_zero_unless_it_has_no_bound() -> Result<()> {
    for (floor, expected) in [(-1.0, 0.0), (-INF, -INF)] {
        let mut problem = Problem::new();
        let x = problem.scalar("x");
        problem.minimize(x);
        problem.constrain("slack", constraint!(sqrt(x) >= floor));
        assert_eq!(problem.solve()?.status() == Status::Unbounded, expected == -INF);
        assert_eq!(problem.lagrangian()?.dual_function(&Multipliers::zero(&problem))?.value(), expected);
    }
    Ok(())
}

#[test]
fn stationarity_holds_at_a_kink_if_any_subgradient_vanishes() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 3);
    let distance = 0.5 * sum_squares(x - [3.0, 0.5, -2.0]);
    for (penalty, optimum) in [
        (norm_1(x), 4.125),
        (10.0 * norm(x), 6.625),
        (10.0 * norm_1(differences(x)), 6.25),
        (10.0 * norm_inf(x), 6.625),
    ] {
        problem.minimize(&distance + penalty);
        let report = report_at_solution(&problem, optimum)?;
        assert!(report.largest_miss() < 1e-6, "{report}");
    }

    // The subdifferential of the first entry is [−4, −2] at zero. The second is optimal there, and the third is at no kink.
    problem.minimize(&distance + norm_1(x));
    let at = |values: [f64; 3]| {
        problem.gap_report(&Point::zero(&problem).with(x, values)?, &Multipliers::zero(&problem))
    };
    for (values, name, size) in [([0.0, 0.0, -1.0], "x[0]", 2.0), ([2.0, 0.0, -1.25], "x[2]", 0.25)] {
        let miss = &at(values)?.stationarity[0];
        assert!(miss.name == name && (miss.size - size).abs() < 1e-8, "{miss:?}");
    }
    assert_eq!(at([2.0, 0.1, -1.0])?.stationarity[0].size, 0.6);
    let verified = problem.verify(&karush::Claim::optimal([2.0, 0.0, -1.0], [0.0; 0]), 1e-6)?;
    assert!(verified.is_verified && verified.largest_miss() < 1e-8, "{verified}");
    Ok(())
}

#[test]
fn stationarity_holds_on_the_margin_of_a_hinge_loss_in_feature_space() -> Result<()> {
    let points = Dataset::from_rows([[0.0], [2.0], [5.0]])?;
    let mut problem = Problem::new();
    let (w, b) = (problem.feature_vector("w", Linear), problem.scalar("b"));
    problem.minimize(0.5 * w.norm_squared() + 10.0 * sum(hinge(times([-1.0, 1.0, 1.0], w.at(&points) + b))));
    let report = report_at_solution(&problem, 0.5)?;
    assert!(report.largest_miss() < 1e-6, "{report}");
    assert!(problem.gap_report(&Point::zero(&problem), &Multipliers::zero(&problem))?.largest_miss() > 0.1);
    Ok(())
}
