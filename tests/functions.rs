//! The user's own functions: beside the atoms that they equal, at the edges of their domains, and at fault.

use crate::common::*;
use karush::prelude::*;
use karush::{Error, Result, Traced};

const INF: f64 = f64::INFINITY;

fn softmax<S: Real>(x: &[S]) -> S {
    x.iter().map(|x| x.exp()).sum::<S>().ln()
}

fn message<T>(outcome: Result<T>) -> String {
    outcome.err().expect("it is refused").to_string()
}

#[test]
fn a_function_gives_what_its_atom_gives_in_an_objective_a_constraint_and_another_atom() -> Result<()> {
    type Twin = (fn(&[Traced]) -> Traced, f64, fn(&Expr) -> Expr);
    let twins: [Twin; 5] = [
        (softmax, -INF, |u| log_sum_exp(u)),
        (
            |x| (x.iter().map(|&x| x * x).sum::<Traced>() + 1.0).sqrt(),
            -INF,
            |u| norm(stack([u, &1.0.into()])),
        ),
        (|x| x.iter().map(|&x| x * x.ln()).sum(), 0.0, |u| -sum(entropy(u))),
        (|x| x.iter().map(|x| x.recip()).sum(), 0.0, |u| sum(inv_pos(u))),
        (|x| -x.iter().copied().product::<Traced>().powf(0.25), 0.0, |u| -geo_mean(u)),
    ];
    let mut base = Problem::new();
    let x = base.vector("x", 3);
    let u = sines(4, 3) * x + 1.0;
    for ((formula, lower, atom), start) in twins.into_iter().flat_map(|twin| [(twin, 0.0), (twin, 8.0)]) {
        let function = Function::convex("f", 4, formula)?.with_domain(lower, INF)?.with_start(start)?;
        function.check_derivatives([0.3, 2.0, 1.1, 0.7])?;
        let level = Point::zero(&base).evaluate_scalar(atom(&u))?;
        let [ours, theirs] = [function.at(&u), atom(&u)].map(|f| {
            let mut problem = base.clone();
            problem.minimize(sum_squares(x - [3.0, -2.0, 1.0]) + 0.1 * &f + maximum(&f, x.at(0)));
            let cap = problem.constrain("cap", constraint!(&f + abs(x.at(1)) <= level + 0.2));
            let solution = problem.solve().unwrap().optimal().unwrap();
            [solution.point().entries(), &[solution.objective(), solution.multiplier(cap).unwrap()[0]]]
                .concat()
        });
        assert_all_near(&ours, &theirs, 1e-5);
    }
    assert_near(softmax(&[0.0, 0.0]), 2.0_f64.ln(), 1e-15);
    Ok(())
}

#[test]
fn many_small_functions_of_one_long_vector() -> Result<()> {
    let (count, mut problem) = (2000, Problem::new());
    let link = Function::convex("link", 2, |x| (x[1] - x[0]).cosh())?;
    let x = problem.vector("x", count + 1);
    problem.minimize((0..count).map(|t| link.at(x.slice(t..t + 2))).sum::<Expr>());
    let ends = problem.constrain("ends", constraint!(x.select([0, count]) == [0.0, count as f64]));
    let solution = problem.solve()?.optimal()?;
    assert_near(solution.objective(), count as f64 * 1.0_f64.cosh(), 1e-8);
    assert_all_near(solution.multiplier(ends)?.as_slice(), &[1.0_f64.sinh(), -1.0_f64.sinh()], 1e-6);
    Ok(())
}

#[test]
fn an_optimum_may_lie_on_the_edge_of_a_domain_or_inside_a_barrier() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    let edge = Function::convex("edge", 2, |x| x[0].powf(1.5) + x[1].powf(1.5))?.with_domain(0.0, INF)?;
    problem.minimize(edge.at(x) + dot([1.0, -3.0], x));
    assert_all_near(problem.solve()?.optimal()?.value(x)?.as_slice(), &[0.0, 4.0], 1e-6);

    let barrier = Function::convex("barrier", 2, |x| -(1.0 - x[0] * x[0] - x[1] * x[1]).ln())?;
    problem.minimize(barrier.at(x) - 40.0 * x.at(0));
    assert!(message(problem.solve()).contains("the function `barrier` is NaN; declare its domain"));
    problem.minimize(barrier.defined_where(|x| x[0].hypot(x[1]) < 1.0).at(x) - 40.0 * x.at(0));
    assert_all_near(
        problem.solve()?.optimal()?.value(x)?.as_slice(),
        &[(1601.0_f64.sqrt() - 1.0) / 40.0, 0.0],
        1e-6,
    );
    assert_eq!(problem.objective_at(&Point::zero(&problem).with(x, 1.0)?)?, INF);
    Ok(())
}

#[test]
fn a_function_in_pieces_is_solved_from_supplied_derivatives_which_are_checked() -> Result<()> {
    let cubic = |slope: f64, curvature: f64| {
        Function::convex_with_derivatives(
            "cubic",
            2,
            |x| (x[0] - x[1]).max(0.0).powi(3),
            move |x, g| g.copy_from_slice(&[3.0, -slope].map(|c| c * (x[0] - x[1]).max(0.0).powi(2))),
            [(0, 0), (1, 0), (1, 1)],
            move |x, h| h.copy_from_slice(&[6.0, -curvature, 6.0].map(|c| c * (x[0] - x[1]).max(0.0))),
        )
    };
    cubic(3.0, 6.0)?.check_derivatives([2.0, 0.5])?;
    Function::convex("flat", 1, |x| x[0].powi(4))?.check_derivatives(0.0)?;
    Function::convex("steep", 1, |x| x[0] * x[0].ln())?.with_domain(0.0, INF)?.check_derivatives(1e-8)?;
    assert!(message(cubic(3.0, 5.9)?.check_derivatives([2.0, 0.5])).contains("its Hessian entry (1, 0)"));
    assert!(message(cubic(2.9, 5.8)?.check_derivatives([2.0, 0.5])).contains("its gradient entry 1"));

    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.minimize(cubic(3.0, 6.0)?.at(x) - 12.0 * x.at(0));
    let pin = problem.constrain("pin", constraint!(x.at(1) == 1.0));
    let solution = problem.solve()?.optimal()?;
    assert_all_near(&[solution.value(x)?[0], solution.multiplier(pin)?[0]], &[3.0, 12.0], 1e-6);
    Ok(())
}

#[test]
fn negative_curvature_is_an_error_with_the_point_and_rounding_is_not() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 2);
    problem.set_bounds(x, -50.0, 50.0);
    problem.minimize(Function::convex("saddle", 2, |x| 1e-9 * x[0] * x[1])?.with_start([1.0, 2.0])?.at(x));
    let Err(Error::Function { name, point, cause, .. }) = problem.solve() else { panic!() };
    assert_eq!((&name[..], &point[..]), ("saddle", &[1.0, 2.0][..]));
    assert!(cause.starts_with("is not convex"));

    // Out here the terms of the second derivative cancel to their last digit.
    problem.minimize(Function::convex("flat", 2, |x| x[0].exp().ln_1p() - x[0] + softmax(x) - x[1])?.at(x));
    problem.constrain("far", constraint!(x.at(0) == 40.0));
    assert_near(problem.solve()?.optimal()?.objective(), (-10.0_f64).exp().ln_1p(), 1e-8);
    Ok(())
}

#[test]
fn functions_have_rays_where_a_tangent_or_a_fixed_argument_shows_one() -> Result<()> {
    let (disc, mut problem) = (Function::convex("disc", 2, |x| x[0] * x[0] + x[1] * x[1])?, Problem::new());
    let (x, free) = (problem.vector("x", 2), problem.scalar("free"));
    problem.minimize(free);
    problem.constrain("here", constraint!(disc.at(x) <= 1.0));
    assert_eq!(problem.solve()?.status(), Status::Unbounded);
    problem.constrain("there", constraint!(disc.at(x - [3.0, 1.0]) <= 1.0));
    assert_eq!(problem.solve()?.status(), Status::Infeasible);
    Ok(())
}

#[test]
fn a_function_that_is_tiny_throughout_is_solved_at_its_own_scale() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.minimize(Function::convex("tiny", 1, |x| 1e-14 * (1.0 + (x[0] - 7.0).powi(2)).sqrt())?.at(x));
    assert_near(problem.solve()?.optimal()?.value(x)?, 7.0, 1e-5);
    Ok(())
}

#[test]
fn a_function_that_is_flat_only_at_its_start_is_not_taken_for_a_tiny_one() -> Result<()> {
    type Case = (fn(&[Traced]) -> Traced, f64, f64);
    let cases: [Case; 3] = [
        (|x| (x[0] - 25.0).exp(), 1.0, -24.0),
        (|x| (x[0] - 25.0).exp().ln_1p(), 0.5, 2.0_f64.ln() - 12.5),
        (|x| 200.0 * (x[0] / 1000.0).powi(5), 1.0, -800.0),
    ];
    for (formula, price, value) in cases {
        let mut problem = Problem::new();
        let x = problem.scalar("x");
        problem.minimize(Function::convex("f", 1, formula)?.with_domain(0.0, INF)?.at(x) - price * x);
        assert_near(problem.solve()?.optimal()?.objective(), value, 1e-7);
    }
    Ok(())
}

#[test]
fn misuse_is_refused_by_name() -> Result<()> {
    let (f, mut problem) = (Function::convex("f", 2, softmax)?, Problem::new());
    let x = problem.vector("x", 2);
    assert!(message(f.clone().with_domain(1.0, [2.0, 1.0])).contains("argument 1 of `f`"));
    assert!(message(f.clone().with_start([1.0; 3])).contains("3×1 and 2×1"));
    assert!(message(f.clone().with_start(x)).contains("plain numbers"));
    assert!(
        message(Function::convex_with_derivatives("g", 2, |_| 0.0, |_, _| {}, [(0, 1)], |_, _| {}))
            .contains("(0, 1)")
    );
    for (objective, words) in [
        (f.at(x.at(0)), "`f` takes 2 argument(s), not 1"),
        (-f.at(x), "`f(x)` is convex, but"),
        (f.at(exp(x)), "`exp(x)` is not affine"),
        (f.clone().defined_where(|x| x[0] > 5.0).at(x), "give it a start"),
    ] {
        let mut problem = problem.clone();
        problem.minimize(objective);
        assert!(message(problem.solve()).contains(words), "{}", message(problem.solve()));
    }
    Ok(())
}
