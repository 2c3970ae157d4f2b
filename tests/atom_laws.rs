//! The laws of duality on seeded random models, with atoms in their objectives and constraints, and within each other.

use crate::common::*;
use karush::Result;
use karush::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Convex functions of a vector of four entries, which are finite around any point whose entries are within 1 of zero.
const TERMS: [fn(&Expr) -> Expr; 42] = [
    |u| norm_1(u),
    |u| norm(u),
    |u| norm_p(u, 3.0),
    |u| norm_inf(u),
    |u| sum_largest(abs(u), 2),
    |u| max(u),
    |u| sum_largest(u, 3),
    |u| log_sum_exp(u),
    |u| sum_squares(u),
    |u| dot([1.0, 0.0, 2.0, 0.5], square(u)),
    |u| quad_form(u, sines(4, 4) * sines(4, 4) + DMatrix::identity(4, 4)),
    |u| quad_form(u, sines(4, 2) * sines(2, 4)),
    |u| square(u.at(0)) + u.at(0) * u.at(1) + square(u.at(1)),
    |u| dot(u - 1.0, u + 0.5),
    |u| sum(huber(u, 0.5)),
    |u| sum(pos(abs(u) - 0.2)),
    |u| sum_squares(pos(u)),
    |u| sum(maximum(0.3 * u, -u)),
    |u| maximum(norm(u), sum_squares(u - 0.2)),
    |u| sum(exp(u)),
    |u| sum(exp(u).slice(1..3)),
    |u| -log(u + 3.0).at(2),
    |u| sum(logistic(u)),
    |u| -sum(entropy(u + 3.0)),
    |u| sum(rel_entropy(u.slice(..2) + 3.0, u.slice(2..) + 3.0)),
    |u| sum(rel_entropy([1.0, 2.0, 0.5, 1.0], u + 3.0)),
    |u| sum(power(u, 2.5)),
    |u| -sum(sqrt(u + 3.0)),
    |u| sum(power(u + 3.0, -1.5)),
    |u| -weighted_geo_mean(u + 3.0, &[1.0, 2.0, 3.0, 1.0]),
    |u| quad_over_lin(u.slice(1..), u.at(0) + 3.0),
    |u| sum(sqrt(1.0 + square(u))),
    |u| sum(each_row(u.reshape(2, 2)).norm()),
    |u| max(each_column(u.reshape(2, 2)).log_sum_exp()),
    |u| each_row(u.reshape(2, 2)).norm_p(f64::INFINITY).at(1),
    |u| spectral_norm(u.reshape(2, 2)),
    |u| nuclear_norm(u.reshape(2, 2)),
    |u| lambda_max(u.reshape(2, 2)),
    |u| -log_det(u.reshape(2, 2) + 4.0 * DMatrix::identity(2, 2)),
    |u| matrix_fraction(u.slice(..2), u.reshape(2, 2) + 4.0 * DMatrix::identity(2, 2)),
    |u| exp(0.5 * norm(u)),
    |u| inv_pos(min(u) + 3.0),
];

/// A function, whether it is of the variable's own entries, and its weight.
type Term = (usize, bool, f64);

/// The origin is strictly feasible, and the cost is bounded by squares or by a box.
fn model(
    objective: &[Term],
    constraints: &[Vec<Term>],
    (sign, is_boxed): (f64, bool),
) -> Result<(Problem, Vec<Constraint>)> {
    let mut problem = Problem::new();
    let x = problem.vector("x", 4);
    let term = |&(function, is_own, weight): &Term| {
        let mixture = 0.5 * sines(4, 4) * x + 0.8 * x - 0.3;
        weight * TERMS[function](&if is_own { [0.4, -0.7, 0.1, 0.2] - 1.5 * x } else { mixture })
    };
    let mut cost = objective.iter().map(term).sum::<Expr>() + dot([2.0, -1.0, 0.5, 1.5], x);
    if is_boxed {
        problem.set_bounds(x, -0.5, [0.4, 0.5, 0.6, 0.7]);
    } else {
        cost += sum_squares(sines(5, 4) * x - 0.2) + square(sum(x));
    }
    if sign > 0.0 {
        problem.minimize(cost)
    } else {
        problem.maximize(-cost)
    }
    let mut handles = Vec::new();
    for terms in constraints {
        let g = terms.iter().map(term).sum::<Expr>() + 0.1 * x.at(1);
        let limit = Point::zero(&problem).evaluate_scalar(&g)? + 0.2;
        handles.push(
            problem
                .constrain("λ", if sign > 0.0 { constraint!(g <= limit) } else { constraint!(-g >= -limit) }),
        );
    }
    Ok((problem, handles))
}

/// The value of a solve that is optimal, or stops within a hundred times the tolerance.
fn solved(problem: &Problem) -> Result<Solution> {
    let outcome = problem.solve()?;
    let best = outcome.best().filter(|best| best.least_tolerance() < 1e-6);
    Ok(best.unwrap_or_else(|| panic!("{:?}\n{problem}", outcome.status())).clone())
}

fn obeys_the_laws(problem: &Problem, constraints: &[Constraint], sign: f64) -> Result<()> {
    let (solution, dual) = (solved(problem)?, problem.dual()?);
    println!("{problem}{dual}");
    let of_dual = solved(dual.problem())?;
    assert_near(of_dual.objective(), solution.objective(), 1e-5);
    let recovered = dual.recover(&of_dual)?;
    assert_near(problem.objective_at(recovered.point())?, solution.objective(), 1e-4);
    assert!(problem.is_feasible(recovered.point(), 1e-4)?);
    assert_near(solved(dual.problem().dual()?.problem())?.objective(), solution.objective(), 1e-5);

    // With its multipliers fixed anywhere, the dual's best value is the dual function there.
    let (mut fixed, mut multipliers) = (dual.problem().clone(), recovered.multipliers().clone());
    for (&constraint, name) in constraints.iter().zip(["λ", "λ#2"]) {
        let Some(variable) = fixed.find_variable(name) else { return Ok(()) };
        let moved = recovered.multiplier_scalar(constraint)? + 0.3;
        fixed.set_bounds(variable, moved, moved);
        multipliers = multipliers.with(constraint, moved)?;
    }
    let below = problem
        .lagrangian()?
        .relaxing_only(constraints.iter().copied())?
        .dual_function(&multipliers)?
        .value();
    assert!(below <= sign * solution.objective() + 1e-6);
    assert_near(sign * solved(&fixed)?.objective(), below, 1e-5);
    Ok(())
}

#[test]
fn each_atom_obeys_them_in_the_objective_and_in_a_constraint() -> Result<()> {
    for function in 0..TERMS.len() {
        let is_own = function % 2 == 0;
        for (objective, constraint) in
            [(Some((function, is_own, 0.7)), None), (None, Some(vec![(function, !is_own, 1.5)]))]
        {
            let (problem, handles) = model(objective.as_slice(), constraint.as_slice(), (1.0, false))?;
            obeys_the_laws(&problem, &handles, 1.0)?;
        }
    }
    Ok(())
}

/// Convex functions of a matrix of order 3 whose spectral norm is below 3.
const OF_MATRICES: [fn(&Expr) -> Expr; 13] = [
    |u| norm_1(u),
    |u| norm(u),
    |u| norm_inf(u),
    |u| sum_squares(u),
    |u| dot(sines(3, 3).add_scalar(2.0), square(u)),
    |u| dot(DMatrix::from_fn(3, 3, |i, _| 1.0 + i as f64), huber(u, 0.2)),
    |u| sum(exp(u)),
    |u| lambda_max(u),
    |u| nuclear_norm(u),
    |u| -log_det(u + 4.0 * DMatrix::identity(3, 3)),
    |u| matrix_fraction([1.0, 2.0, -1.0], u + 4.0 * DMatrix::identity(3, 3)),
    |u| sum(each_column(u).sum_largest(2)),
    |u| max(each_row(u - [0.1, 0.3, -0.2]).sum_squares()),
];

/// The same with a symmetric variable, under a cost and sometimes an offset that are not symmetric.
fn matrix_model(
    objective: (usize, bool),
    constraint: (usize, bool),
    has_cone: bool,
) -> Result<(Problem, Constraint)> {
    let mut problem = Problem::new();
    let (x, lopsided) =
        (problem.symmetric("X", 3), DMatrix::from_fn(3, 3, |i, j| ((i + 3 * j) as f64).cos()));
    let term = |(function, is_symmetric): (usize, bool)| {
        OF_MATRICES[function](&(0.2 * if is_symmetric { sines(3, 3) } else { lopsided.clone() } - 2.0 * x))
    };
    problem.minimize(term(objective) + 3.0 * dot(&lopsided, x));
    let limit = Point::zero(&problem).evaluate_scalar(term(constraint))? + 0.2;
    let handle = problem.constrain("λ", constraint!(term(constraint) <= limit));
    if has_cone {
        problem.constrain("Y", Relation::semidefinite(x + 0.1 * DMatrix::identity(3, 3)));
        problem.constrain("μ", constraint!(trace(x) == 0.0));
    } else {
        problem.set_bounds(x, -0.3, 0.2);
    }
    Ok((problem, handle))
}

fn terms(least: usize) -> impl Strategy<Value = Vec<Term>> {
    prop::collection::vec((0..TERMS.len(), any::<bool>(), 0.3..2.0), least..3)
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(20), failure_persistence: None, max_shrink_iters: 50, ..Config::default() })]

    #[test]
    fn atoms_of_symmetric_matrices_obey_them(
        [objective, constraint] in [(0..OF_MATRICES.len(), any::<bool>()), (0..OF_MATRICES.len(), any::<bool>())],
        has_cone in any::<bool>(),
    ) {
        let (problem, handle) = matrix_model(objective, constraint, has_cone)?;
        obeys_the_laws(&problem, &[handle], 1.0)?;
    }

    #[test]
    fn mixtures_of_atoms_obey_them(
        objective in terms(0),
        constraints in prop::collection::vec(terms(1), 1..3),
        (sign, is_boxed) in (prop::sample::select(vec![-1.0, 1.0]), any::<bool>()),
    ) {
        let (problem, handles) = model(&objective, &constraints, (sign, is_boxed))?;
        obeys_the_laws(&problem, &handles, sign)?;
    }
}
