"""A model's Lagrangian, dual, proofs and conflicts, against values that were worked out by hand."""

from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013

import karush


@pytest.fixture
def tour():
    """The optimum is 11/3 at x = (2/3, 5/3, 2/3), with λ = 4/3, cap = 0 and μ = −2."""
    problem = karush.Problem()
    x = problem.variable("x", 3)
    problem.minimize(0.5 * ([1, 2, 3] @ x**2))
    problem.constrain("λ", x[0] - x[1] <= -1)
    problem.constrain("cap", x[2] <= 2)
    problem.constrain("μ", x.sum() == 3)
    return problem


def test_the_primal_and_the_dual_agree(tour):
    dual = tour.dual()
    outcome, of_dual = tour.solve(), dual.solve()
    assert [outcome.objective, of_dual.objective] == approx([11 / 3] * 2)
    assert (tour.sense, dual.sense, [x.name for x in dual.variables]) == (
        "minimize",
        "maximize",
        ["λ", "cap", "μ"],
    )
    for name, price in [("λ", 4 / 3), ("cap", 0), ("μ", -2)]:
        assert [outcome.multiplier(name), of_dual.value(name)] == approx([price] * 2, abs=1e-7)
    for solution in [outcome, dual.recover(of_dual), tour.solve(through="dual")]:
        assert_allclose(solution.value("x"), [2 / 3, 5 / 3, 2 / 3])
    assert dual.dual().solve().objective == approx(11 / 3)


def test_two_guesses_bracket_the_optimum(tour):
    lagrangian, point, prices = tour.lagrangian(), {"x": [0, 2, 1]}, {"λ": 1, "μ": -1}
    found = lagrangian.dual_function(prices)
    assert (float(found), lagrangian.primal_function(point), lagrangian(point, prices)) == approx(
        (17 / 6, 5.5, 4.5)
    )
    assert_allclose(found.minimizer["x"], [0, 1, 1 / 3], atol=1e-12)
    assert_allclose(lagrangian.gradient(point, prices)["x"], [0, 2, 2])
    assert lagrangian.primal_function({}) == np.inf
    assert (tour.objective_at(point), tour.violation_at({})) == (5.5, 3)
    report = tour.gap_report(point, prices)
    assert (report.gap, report.complementarity) == (approx(5.5 - 17 / 6), [("λ", 1)])
    assert tour.slater()
    assert lagrangian.relaxing_only("cap").dual_function({}).value == approx(11 / 3)


def test_ascent_closes_the_gap(tour):
    run = tour.lagrangian().ascend("fixed", 0.3, start={"μ": -1}, tolerance=1e-6)
    assert run.outcome.multiplier("μ") == approx(-2, abs=1e-4)
    assert run.dual_bounds[0] == approx(3 - 11 / 12)
    assert run.dual_bounds.max() <= 11 / 3 + 1e-9
    with pytest.raises(karush.ArgumentError, match="size"):
        tour.lagrangian().ascend("fixed")


def test_a_knapsack_is_relaxed_with_a_minimiser_of_your_own():
    problem = karush.Problem()
    take = problem.variable("take", 3)
    problem.maximize([6, 5, 4] @ take)
    problem.constrain("room", [2, 2, 2] @ take <= 3)
    lagrangian = problem.lagrangian().with_minimizer(take, lambda costs, _: costs < 0)
    run = lagrangian.ascend(repair=lambda point: {take: [1, 0, 0]})
    assert run.outcome.status == "best_bound"
    assert (run.primal_bounds.max(), run.dual_bounds.min()) == approx((6, 8.5), rel=1e-5)
    with pytest.raises(ZeroDivisionError):
        problem.lagrangian().with_minimizer(take, lambda *_: 1 / 0).dual_function({})


def test_a_proof_encloses_the_optimum(tour):
    proof = tour.certify()
    assert proof.lower <= 11 / 3 <= proof.upper <= proof.lower + 1e-6
    assert (proof.why_no_lower, proof.proves_infeasible) == (None, False)


def test_an_infeasible_problem_is_explained():
    problem = karush.Problem()
    make = problem.variable("make", 2, lower=0, upper=4)
    problem.constrain("orders", make.sum() >= 7)
    assert problem.conflict() is None
    problem.constrain("hours", 2 * make.sum() <= 12)
    outcome, remedy = problem.solve(), problem.remedy()
    assert outcome.farkas_ray["orders"] > 0
    assert outcome.certify().proves_infeasible
    with pytest.raises(karush.NotOptimalError) as raised:
        outcome.value(make)
    assert raised.value.status == outcome.status == "infeasible"
    orders, hours = karush.Member("orders", False, ">=", 7), karush.Member("hours", False, "<=", 12)
    assert problem.conflict().members == [orders, hours]
    assert (remedy.members, remedy.distances) == ([orders], [approx(1)])


def test_only_an_optimum_is_read_as_one(tour):
    stopped = tour.solve(max_iterations=0)
    assert (stopped.status, stopped.best.value("x").shape) == ("iteration_limit", (3,))
    with pytest.raises(karush.NotOptimalError, match="iteration_limit"):
        _ = stopped.objective
    tour.maximize(tour.find_variable("x")[1])
    assert tour.solve().direction["x"][1] > 0


def test_multipliers_have_their_constraints_shapes():
    problem, target = karush.Problem(), np.array([[-1.0, 0.5, 3.0], [2.0, -4.0, 0.0]])
    X = problem.variable("X", (2, 3))
    problem.minimize(0.5 * karush.sum_squares(X - target))
    box = problem.constrain("box", karush.between([0, -1, -np.inf], X, 1))
    outcome = problem.solve()
    assert_allclose(outcome.multiplier(box.lower), [[1, 0, 0], [0, 3, 0]], atol=1e-8)
    assert_allclose(outcome.multiplier(box), target - outcome.value(X), atol=1e-8)
    assert_allclose(problem.multipliers({box: target})[box], target)


def test_cones_along_an_axis():
    problem, sides = karush.Problem(), np.array([[3.0, 4.0], [5.0, 12.0], [0.0, 2.0]])
    t = problem.variable("t", 3)
    problem.minimize(t.sum())
    cones = problem.constrain("cones", karush.second_order_cone(t, sides, axis=1))
    expected = np.vstack([np.ones(3), -sides.T / [5, 13, 2]])
    assert_allclose(problem.solve().multiplier(cones), expected, atol=1e-6)
    assert problem.lagrangian().dual_function({cones: expected * [[1], [0.5], [0.5]]}).value == approx(10)


def test_parameters_reach_the_problem_its_dual_and_its_solver():
    problem = karush.Problem()
    x, floor = problem.variable("x", 2), problem.parameter("floor", [1, 2], "positive")
    problem.minimize(karush.sum_squares(x))
    above = problem.constrain("λ", x >= floor)
    for each in [problem.dual(), solver := problem.compile(), problem]:
        assert each.solve().objective == approx(5)
        each.set_parameter(floor, [3, 4])
        assert each.solve().objective == approx(25)
    assert_allclose(solver.sensitivity("floor"), [6, 8])
    solver.set_enabled(above, False)
    assert solver.solve().objective == approx(0, abs=1e-9)


@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
def test_the_kernel_dual_is_derived(layout):
    X, y = layout([[1.0, 1], [-1, -1], [1, -1], [-1, 1]]), np.array([1, 1, -1, -1])
    problem = karush.Problem()
    w, b = problem.feature_vector("w", karush.kernels.Rbf(0.5)), problem.variable("b")
    problem.minimize(0.5 * w.norm_squared())
    problem.constrain("α", karush.constant("y", y) * (w.at(X) + b) >= 1)
    assert "Σα − 0.5 (y∘α)ᵀ K (y∘α)" in str(problem.dual())
    outcome = problem.solve()
    # By symmetry every α is the same, and every margin is 1.
    assert_allclose(outcome.multiplier("α"), (1 - np.exp(-2)) ** -2, rtol=1e-6)
    assert_allclose([outcome.value(w)(X), outcome.value(w.at(X))], [y, y], rtol=1e-6)
    with pytest.raises(karush.ArgumentError, match="2 columns"):
        outcome.value(w)([[1, 2, 3]])


def test_a_mistake_leaves_the_problem_usable(tour):
    x, before = tour.find_variable("x"), str(tour)
    for mistake in [
        lambda: tour.minimize(x),
        lambda: tour.constrain("c", x == np.inf),
        lambda: tour.constrain("c", karush.semidefinite(x)),
        lambda: tour.constrain("c", karush.power_cone(x, 1, 1, [0.5, 0.5, 2])),
        lambda: tour.constrain("c", karush.Problem().variable("y") <= 1),
        lambda: tour.parameter("p", -1, "positive"),
        lambda: tour.variable("y", 10**9),
        lambda: tour.variable("y", 2, lower=[1, 2, 3]),
        lambda: tour.variable("y", 3, lower=x),
        lambda: tour.variable("Y", (2, 2), lower=[[0, 1], [2, 3]], symmetric=True),
        lambda: tour.set_bounds(x, x),
        lambda: tour.find_constraint("nothing"),
        lambda: tour.dual().minimize(0),
    ]:
        with pytest.raises(karush.ModelError):
            mistake()
    assert (str(tour), len(tour.variable_names), tour.solve().objective) == (before, 3, approx(11 / 3))


def test_a_broken_rule_is_named(tour):
    tour.constrain("risk", karush.norm(tour.find_variable("x")) == 1)
    with pytest.raises(karush.NotConvexError) as raised:
        tour.solve()
    assert "risk" in raised.value.part
    assert "x" in raised.value.expression


def test_names_stay_text_in_a_notebook(tour):
    name = r"$\input{x}<script>"
    floor = tour.constrain(name, tour.find_variable("x")[0] >= 0)
    for shown in [tour, tour.lagrangian(), tour.dual()]:
        latex = shown._repr_latex_()
        assert latex.startswith("$$\n\\begin{aligned}")
        assert r"\$\backslash \mathrm{input}\{x\}\lt " in latex
    picture = karush.plot.dual_function(tour.lagrangian(), floor, (0, 2)).title(name)
    assert name in [text.strip() for text in ElementTree.fromstring(picture._repr_svg_()).itertext()]


def test_pictures_of_a_run(tmp_path):
    problem, iterates = karush.Problem(), []
    x = problem.variable("x", 2)
    problem.minimize(karush.sum_squares(x - [3, 2]))
    problem.constrain("cap", x.sum() <= 2)
    problem.solve(callback=iterates.append)
    for picture in [
        karush.plot.bounds(iterates),
        karush.plot.bounds(problem.lagrangian().ascend()),
        karush.plot.region(problem, iterates, window=[(-1, 4), (-1, 4)]),
        karush.plot.tuning([[0.1, 0.2]], [1], ["a", "b"]),
    ]:
        picture.axis_names("across", "up").save(tmp_path / "picture.svg")
        assert "across" in "".join(ElementTree.parse(tmp_path / "picture.svg").getroot().itertext())
