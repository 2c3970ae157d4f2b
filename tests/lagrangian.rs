//! The Lagrangian as an object: textbook dual functions, partial relaxation, the report of a gap, and Slater points.

mod common;

use common::*;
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
    assert_near(report.gap, 1.0, 1e-4);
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
            problem.constrain("row", constraint!(idle <= 1.0)),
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
