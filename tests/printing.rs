//! What is printed must be true: one symbol for one thing, and names that stay text.

use karush::Result;
use karush::prelude::*;

#[test]
fn namesakes_get_numbers() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.scalar("x");
    problem.minimize(square(x));
    problem.constrain("a", constraint!(x >= 1.0));
    problem.constrain("a", constraint!(x <= 3.0));
    problem.constrain("x", constraint!(2.0 * x <= 8.0));
    assert!(problem.to_string().contains("(a#2)"), "{problem}");
    assert!(problem.lagrangian()?.to_string().starts_with("L(x; a, a#2, x#2) = "));
    let dual = problem.dual()?;
    assert_eq!(Vec::from_iter(dual.problem().variable_names()), ["a", "a#2", "x#2"]);
    assert!(
        dual.to_string().starts_with("maximise    a − 3 a#2 − 8 x#2 − 0.25 (−a + a#2 + 2 x#2)²"),
        "{dual}"
    );
    assert_eq!(Vec::from_iter(problem.constraint_names()), ["a", "a", "x"]);
    Ok(())
}

#[test]
fn data_share_a_name_only_if_they_are_equal() {
    let mut problem = Problem::new();
    let (x, twin) = (problem.vector("x", 2), problem.vector("x", 2));
    let cost = |values: [f64; 2]| dot(constant("c", values), x);
    problem.minimize(cost([1.0, 2.0]) + cost([1.0, 2.0]) - cost([5.0, 6.0]) + sum(x) - sum(twin));
    assert_eq!(problem.to_string(), "minimise    2 cᵀx − c#2ᵀx + Σx − Σx#2\n");
}

#[test]
fn different_functions_are_not_like_terms() -> Result<()> {
    let (f, namesake) =
        (Function::convex("f", 1, |x| x[0].exp())?, Function::convex("f", 1, |x| x[0].cosh())?);
    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.vector("y", 2));
    problem.minimize(f.at(x) + namesake.at(x) + f.at(x));
    assert_eq!(problem.to_string(), "minimise    2 f(x) + f#2(x)\n");
    problem.maximize(weighted_geo_mean(y, &[1.0, 3.0]) + weighted_geo_mean(y, &[3.0, 1.0]));
    let means = "weighted_geo_mean(y, (0.25, 0.75)) + weighted_geo_mean(y, (0.75, 0.25))";
    assert_eq!(problem.to_string(), format!("maximise    {means}\n"));
    Ok(())
}

#[test]
fn long_lists_of_indices_get_letters() {
    let mut problem = Problem::new();
    let x = problem.vector("x", 40);
    let [even, odd] = [0, 1].map(|first| Vec::from_iter((first..40).step_by(2)));
    problem.minimize(sum_squares(x.select(&even) - x.select(&odd)) + sum(x.select(&even)));
    let expected = "minimise    ‖x[I] − x[J]‖² + Σx[I]\nwhere       I is a list of 20 indices\n";
    assert!(problem.to_string().starts_with(expected), "{problem}");
}

#[test]
fn control_characters_are_not_printed() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.scalar("a\u{1b}[2J\nb");
    problem.minimize(square(x));
    problem.constrain("c\rd", constraint!(x >= 1.0));
    let (lagrangian, dual) = (problem.lagrangian()?, problem.dual()?);
    for text in [format!("{problem}{problem:#}{lagrangian}{dual}{dual:#}"), dual.steps()] {
        assert!(text.contains("a?[2J?b") && !text.contains(['\u{1b}', '\r']), "{text:?}");
    }
    Ok(())
}

#[test]
fn an_error_shows_its_message_when_unwrapped() {
    let error = Rbf::with_gamma(-1.0).unwrap_err();
    assert_eq!(format!("{error:?}"), error.to_string());
}

#[test]
fn latex_has_the_notation_of_the_text() -> Result<()> {
    let mut problem = Problem::new();
    let (x, t) = (problem.symmetric("X", 2), problem.scalar("t"));
    problem.minimize(norm_p(x, 3.0) + power(t, 1.5) + nuclear_norm(x) - log_det(x));
    problem.constrain("Z1", Relation::semidefinite(t * DMatrix::identity(2, 2) - x));
    assert_eq!(
        problem.to_string(),
        "minimise    ‖X‖_3 + |t|^1.5 + ‖X‖_* − log_det(X)\nsubject to  t·I − X ⪰ 0    (Z1)\n"
    );
    let expected = r"\|X\|_{3} + \vert t\vert {}^{1.5} + \|X\|_* - \log\det(X) \\
&\text{subject to} && t\cdot I - X \succeq  0 && (Z{}_{1})";
    assert!(problem.to_latex().contains(expected), "{}", problem.to_latex());
    Ok(())
}

#[test]
fn a_number_in_a_dual_matrix_inequality_is_no_multiple_of_the_identity() -> Result<()> {
    let mut problem = Problem::new();
    let x = problem.symmetric("X", 4);
    problem.maximize(sum(x));
    problem.constrain("t", constraint!(trace(x) == 1.0));
    problem.constrain("Z", Relation::semidefinite(x));
    assert_eq!(problem.dual()?.to_string(), "minimise    t\nsubject to  t·I − (1 1ᵀ) ⪰ 0    (X)\n");
    Ok(())
}

#[test]
fn the_steps_tell_each_slope_and_what_was_removed() -> Result<()> {
    let mut problem = Problem::new();
    let (x, a) = (problem.vector("x", 2), constant("A", [[1.0, 2.0], [0.0, 1.0]]));
    problem.minimize(norm_1(x));
    problem.constrain("λ", constraint!(norm(a * x - constant("b", [1.0, 3.0])) <= 0.5));
    insta::assert_snapshot!(problem.dual()?.steps());
    Ok(())
}

#[test]
fn weights_of_roots_and_reciprocals_appear_once_in_a_dual() -> Result<()> {
    let dual_with = |term: &dyn Fn(Variable) -> Expr| {
        let mut problem = Problem::new();
        let x = problem.vector("x", 2);
        problem.minimize(dot(constant("w", [1.0, 2.0]), term(x)));
        problem.constrain("λ", constraint!(constant("A", [[1.0, 2.0], [3.0, 1.0]]) * x <= 1.0));
        problem.dual().map(|dual| dual.to_string())
    };
    let (roots, reciprocals) = (dual_with(&|x| -sqrt(x))?, dual_with(&inv_pos)?);
    assert!(roots.contains("0.25 Σ(w²/(Aᵀλ))"), "{roots}");
    assert!(reciprocals.contains("2 Σ√(w∘(Aᵀλ))"), "{reciprocals}");
    Ok(())
}

#[test]
fn scalars_in_a_dual_print_as_multiples() -> Result<()> {
    let mut problem = Problem::new();
    let (x, p) = (problem.vector("x", 2), constant("P", [[2.0, 1.0], [1.0, 2.0]]));
    problem.minimize(maximum(sum_squares(x - 1.0), quad_form(x, p)));
    let dual = problem.dual()?.to_string();
    assert!(dual.contains("(α·I + (1 − α)·P)⁻¹"), "{dual}");

    let mut problem = Problem::new();
    let (x, y) = (problem.scalar("x"), problem.scalar("y"));
    problem.maximize(x * y);
    problem.constrain("λ", constraint!(x + y <= 1.0));
    let dual = problem.geometric()?.problem().dual()?.to_string();
    assert!(dual.contains("A2ᵀν = A1ᵀ  "), "{dual}");
    Ok(())
}
