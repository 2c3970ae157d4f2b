//! The duals of problems with cones and atoms, and the files that hold them.

use crate::common::*;
use karush::format::{self, Format, ProblemReader};
use karush::prelude::*;
use karush::{Error, Result, Through};

/// One problem for each cone, with the cone on the variables themselves or on a mixture of them.
fn problems() -> Vec<Problem> {
    type Membership = fn(&Expr) -> Relation;
    let cones: [Membership; 5] = [
        |u| Relation::second_order_cone(u.at(0), u.slice(1..)),
        |u| Relation::rotated_cone(u.at(0), 2.0 * u.at(1) + 1.0, u.slice(2..)),
        |u| Relation::exponential_cone(u.slice(4..), u.slice(2..4), 3.0 * u.slice(..2)),
        |u| Relation::power_cone(u.slice(..2), u.slice(2..4), u.slice(4..), 0.3),
        |u| Relation::semidefinite(u.select([0, 3, 4, 3, 1, 5, 4, 5, 2]).reshape(3, 3)),
    ];
    let mut all = Vec::new();
    for (cone, is_mixed) in cones.into_iter().flat_map(|cone| [(cone, false), (cone, true)]) {
        let mut problem = Problem::new();
        let x = problem.vector("x", 6);
        let u = if is_mixed { x + 0.1 * sines(6, 6) * x } else { x.to_expr() };
        problem.constrain("cone", cone(&u));
        problem.constrain(
            "plane",
            constraint!(sines(3, 6) * x == sines(3, 6) * DVector::from(vec![3.0, 2.0, 1.0, 1.0, 0.5, 0.2])),
        );
        problem.maximize(7.0 - dot([9.0, 4.0, 1.0, 2.0, -0.5, 0.3], x));
        all.push(problem);
    }
    let mut problem = Problem::new();
    let x = problem.symmetric("X", 4);
    problem.minimize(dot(constant("W", sines(4, 4)), x));
    problem.constrain("μ", constraint!(x.diagonal() == 1.0));
    problem.constrain("Z", Relation::semidefinite(x));
    all.push(problem);
    all
}

#[test]
fn the_dual_has_the_value_gives_back_the_solution_and_has_the_primal_for_its_dual() -> Result<()> {
    for problem in problems() {
        let (solution, dual) = (problem.solve()?.optimal()?, problem.dual()?);
        let of_dual = dual.problem().solve()?.optimal()?;
        assert_near(of_dual.objective(), solution.objective(), 1e-7);
        assert_near(
            dual.problem().dual()?.problem().solve()?.optimal()?.objective(),
            solution.objective(),
            1e-7,
        );
        for recovered in
            [dual.recover(&of_dual)?, problem.solve_with(&Settings::new().through(Through::Dual))?.optimal()?]
        {
            assert!(recovered.least_tolerance() < 1e-6, "{problem}{dual}{recovered:?}");
            assert_all_near(recovered.point().entries(), solution.point().entries(), 1e-4);
        }
    }
    Ok(())
}

#[test]
fn a_cone_on_a_variable_needs_no_variable_in_the_dual() -> Result<()> {
    let problems = problems();
    for index in [0, 2, 4, 6] {
        assert_eq!(problems[index].dual()?.problem().variable_count(), 3);
    }
    let dual = problems[10].dual()?;
    insta::assert_snapshot!(format!("{dual}\n{}", dual.problem().dual()?));
    Ok(())
}

#[test]
fn both_sides_survive_cbf_and_where_they_fit_sdpa() -> Result<()> {
    for (index, primal) in problems().into_iter().enumerate() {
        let value = primal.solve()?.optimal()?.objective();
        for problem in [primal.dual()?.problem(), &primal] {
            let reread = |format| ProblemReader::new().parse(&format::to_string(problem, format)?, format);
            assert_near(reread(Format::Cbf)?.solve()?.optimal()?.objective(), value, 1e-7);
            let least = if problem.sense() == karush::Sense::Maximize { -value } else { value };
            let written = format::to_string(&format::as_minimization(problem), Format::Sdpa);
            match written.and_then(|text| ProblemReader::new().parse(&text, Format::Sdpa)) {
                Err(Error::Unsupported { .. }) => assert!((4..8).contains(&index)),
                read => assert_near(read?.solve()?.optimal()?.objective(), least, 1e-6),
            }
        }
    }
    Ok(())
}

#[test]
fn a_parameter_of_an_atom_reaches_the_dual() -> Result<()> {
    let mut problem = Problem::new();
    let (x, weight) = (problem.vector("x", 2), problem.parameter("t", 0.0, Sign::Any));
    problem.minimize(0.5 * sum_squares(x - [3.0, 4.0]) + weight * norm(x));
    let mut dual = problem.dual()?;
    dual.set_parameter(weight, 1.0)?;
    assert_near(dual.problem().solve()?.optimal()?.objective(), 4.5, 1e-7);
    assert!(dual.set_parameter(weight, -1.0).is_err());
    Ok(())
}
